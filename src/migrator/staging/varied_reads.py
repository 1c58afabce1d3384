"""Finds the reads in helpers for which one argument can't stand, as they give several things under one call."""

import ast
from collections import defaultdict
from collections.abc import Iterator

from migrator.analysis.trace import Frame, Load
from migrator.analysis.values import Node, plain_options
from migrator.staging.links import Links, Thread
from migrator.staging.model import Code


def varied_reads(links: Links) -> set[ast.expr]:
    """Such as `self.dropout`, where a loop calls one layer that has a placeholder there and another that has 0."""
    by_code: dict[tuple[Code, ast.expr], set[Load]] = defaultdict(set)
    carrying: set[tuple[ast.expr, ast.AST]] = set()
    for thread in links.threads:
        by_code[thread.code, thread.load.syntax].add(thread.load)
        carrying.update((thread.load.syntax, call) for call in _calls(thread.load, thread.code))
    varied = {thread.load.syntax for thread in links.threads if _is_choice(thread)}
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


def _is_choice(thread: Thread) -> bool:
    """Whether Python decides between the step's input and a plain value."""
    slot = thread.code.inputs[thread.key]
    return slot.unit is None and type(slot.value) is Node and bool(plain_options(thread.load.value))
