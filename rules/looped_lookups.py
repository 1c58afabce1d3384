"""Declines a lookup in a loop of the graph where it matters that its gradient was sparse. A loop now makes it dense."""

import re

from migrator.analysis.trace import Blocker
from migrator.analysis.values import Kind, Node, ancestors
from migrator.staging.rewrite import Rewrite

LOOKUPS = ("nn.embedding_lookup", "gather")
# A norm counted each lookup of a row by itself, and these optimizers left the other rows alone.
SEES_ROWS = re.compile(r"norm$|clip_by_value|Momentum|RMSProp|Adadelta|Ftrl|Lazy")


def apply(rewrite: Rewrite) -> None:
    lookups = {node for node in rewrite.trace.in_loops if _reads_rows(node)}
    fetched = ancestors(node for run in rewrite.plan.runs for node in run.fetched) if lookups else ()
    for user in sorted(filter(_depends_on_sparsity, fetched), key=lambda node: node.time):
        if lookup := min(lookups & ancestors([user]), key=lambda node: node.time, default=None):
            message = "the gradient of a lookup in this loop would be dense, which changes its clipping or its update"
            raise Blocker("MG205", lookup.at.module, lookup.syntax, message, "Look the rows up before the loop.")


def _reads_rows(node: Node) -> bool:
    table = node.inputs[0] if node.name in LOOKUPS and node.inputs else None
    return table is not None and table.kind is Kind.VARIABLE and not node.at.speculative


def _depends_on_sparsity(node: Node) -> bool:
    if node.name in ("minimize", "apply_gradients"):
        return bool(SEES_ROWS.search(node.inputs[0].name))
    return bool(SEES_ROWS.search(node.name)) and any(given.name == "gradients" for given in node.inputs)
