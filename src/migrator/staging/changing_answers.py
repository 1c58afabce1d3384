"""Finds the questions that TensorFlow's own objects would answer otherwise at a replay than at the build."""

import ast
from collections.abc import Iterator

from migrator.analysis.handles import VARIABLE_LISTS
from migrator.analysis.syntax import text_of
from migrator.analysis.trace import MethodUse, Trace
from migrator.analysis.values import Kind, Node
from migrator.staging.links import Links
from migrator.staging.model import Replay


def protect_changing_answers(links: Links, replay: Replay) -> None:
    for question, asked in [*_about_objects(links), *_about_the_global_step(links.layout.trace)]:
        unit = links.unit_of(asked.at, asked.time)
        if unit and not unit.source and not asked.at.speculative:
            unit.stateful = True
            replay.once[question] = (asked.at.module, False)


def _about_objects(links: Links) -> Iterator[tuple[ast.expr, MethodUse | Node]]:
    methods = links.layout.trace.methods
    changes = [use for uses in methods.values() for use in uses if use.name in ("reuse_variables", "trainable")]
    starts = [use for uses in methods.values() for use in uses if use.name == "apply"]
    for syntax, uses in methods.items():
        for use in uses:
            if use.name == "average" and type(syntax) is ast.Call:
                times = [start.time for start in starts if start.receiver is use.receiver]
                yield from [(syntax, use)] * (min(times, default=0) > use.time)
            elif type(syntax) is ast.Attribute and _changes_later(links, use, changes):
                yield syntax, use


def _changes_later(links: Links, read: MethodUse, changes: list[MethodUse]) -> bool:
    if read.name in VARIABLE_LISTS:
        return any(each.time > read.time and each.receiver is read.receiver for each in changes)
    later = [each.receiver for each in changes if each.time > read.time] if read.name == "reuse" else []
    unit = links.unit_of(read.at, read.time) if later or read.name == "built" else None
    # A replay opens its own scopes anew.
    return unit is not None and any(each.time < unit.start for each in [read.receiver, *later])


def _about_the_global_step(trace: Trace) -> Iterator[tuple[ast.expr, MethodUse | Node]]:
    """It is None until it is made, and an optimizer that got None never counts."""
    lookups = [node for node in trace.of_kind(Kind.VARIABLE) if node.name.endswith(".get_global_step")]
    candidates = trace.of_kind(Kind.VARIABLE, Kind.SUPERVISOR) if lookups else []
    first = min((node.time for node in candidates if node not in lookups and _makes_global_step(node)), default=0)
    yield from ((node.syntax, node) for node in lookups if node.time < first and isinstance(node.syntax, ast.Call))


def _makes_global_step(node: Node) -> bool:
    is_named = isinstance(node.syntax, ast.Call) and "global_step" in text_of(node.syntax).lower()
    return not node.at.speculative and (node.kind is Kind.SUPERVISOR or is_named)
