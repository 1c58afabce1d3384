"""A graph's seed counted only for the operations built after it. TensorFlow 2's would start their draws again."""

import ast

from migrator.analysis.symbols import canonical
from migrator.analysis.syntax import has_call
from migrator.analysis.trace import Occurrence, Trace
from migrator.analysis.values import Kind
from migrator.project.trees import parents_in
from migrator.staging.rewrite import Rewrite

SEEDED = (Kind.VARIABLE, Kind.DATASET, Kind.PRODUCER)


def apply(rewrite: Rewrite) -> None:
    for call, (module, resolved) in rewrite.resolved_calls.items():
        statement = parents_in(module.tree)[call] if resolved.name == canonical("set_random_seed") else None
        if isinstance(statement, ast.Expr) and not any(map(has_call, call.args)):
            places = rewrite.trace.occurrences[statement]
            if all(_seeds_nothing(rewrite.trace, at) for at in places) and any(
                _is_between_runs(rewrite.trace, at) for at in places
            ):
                rewrite.editor(module).remove(statement)


def _seeds_nothing(trace: Trace, at: Occurrence) -> bool:
    since = min([at.start, *(loop.start for loop in at.loops())])
    later = (node for node in trace.nodes if node.time >= since)
    return not at.speculative and not any(
        node.kind in SEEDED or (node.root and node.kind is Kind.TENSOR) for node in later
    )


def _is_between_runs(trace: Trace, at: Occurrence) -> bool:
    return any(site.time < at.start or site.at.loops() & at.loops() for site in trace.sites if not site.at.speculative)
