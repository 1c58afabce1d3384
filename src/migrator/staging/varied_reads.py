"""Finds the reads in helpers for which one argument can't stand, as they give several things under one call."""

import ast
from collections import defaultdict
from collections.abc import Iterator

from migrator.analysis.syntax import COMPREHENSIONS
from migrator.analysis.trace import Frame, Load, Store
from migrator.analysis.values import Node, Union, options
from migrator.staging.links import Links
from migrator.staging.model import Code


def varied_reads(links: Links) -> set[ast.expr]:
    """Such as `self.dropout`, where a loop calls one layer that has a placeholder there and another that has 0."""
    by_code: dict[tuple[Code, ast.expr], set[Load]] = defaultdict(set)
    carrying: set[tuple[ast.expr, ast.AST]] = set()
    for thread in links.threads:
        by_code[thread.code, thread.load.syntax].add(thread.load)
        carrying.update((thread.load.syntax, call) for call in _calls(thread.load, thread.code))
    varied = {thread.load.syntax for thread in links.threads if _differs_by_pass(thread.load)}
    for code in dict.fromkeys(code for code, _ in by_code):
        for load in links.layout.trace.events[code.start : code.end]:
            if type(load) is Load and (threaded := by_code.get((code, load.syntax))) and not load.at.speculative:
                is_other = all(load.value is not each.value for each in threaded)
                if is_other and all((load.syntax, call) in carrying for call in _calls(load, code)):
                    varied.add(load.syntax)
    return varied


def _calls(load: Load, code: Code) -> Iterator[ast.AST]:
    frame: Frame | None = load.frame
    while frame and frame.start >= code.start:
        yield from filter(None, [frame.call])
        frame = frame.calling_frame or frame.lexical


def _differs_by_pass(load: Load) -> bool:
    """Whether a loop fills the place, with a tensor at some passes and a plain value at others."""
    is_mixed = type(load.value) is Union and any(type(option) is not Node for option in options(load.value))
    return is_mixed and any(each.at.loops() - load.at.loops() or _is_in_comprehension(each) for each in load.writers)


def _is_in_comprehension(store: Store) -> bool:
    frame: Frame | None = store.frame
    while frame and not isinstance(frame.syntax, COMPREHENSIONS):
        frame = frame.calling_frame
    return frame is not None
