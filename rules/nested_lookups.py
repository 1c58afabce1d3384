"""Declines a lookup in a `cond` or a loop of the graph, whose gradient is now dense, where that changes results."""

import re

from migrator.analysis.trace import Blocker
from migrator.analysis.values import Kind, Node, ancestors
from migrator.staging.rewrite import Rewrite

LOOKUPS = ("nn.embedding_lookup", "gather")
DECODES_BY_LOOKUP = re.compile("Embedding(Training)?Helper$")
# A norm counted each lookup of a row by itself, and these optimizers left the other rows alone.
SEES_ROWS = re.compile(r"norm$|clip_by_value|Momentum|RMSProp|Adadelta|Ftrl|Lazy")


def apply(rewrite: Rewrite) -> None:
    lookups = {node for node in rewrite.trace.in_subgraphs if _reads_rows(node)}
    if wrappers := {cell for cell in rewrite.trace.of_kind(Kind.CELL) if cell.name.endswith("EmbeddingWrapper")}:
        loops = (node for node in rewrite.trace.nodes if node.name.endswith("dynamic_rnn"))
        lookups.update(loop for loop in loops if wrappers & ancestors([loop]))
    lookups.update(node for node in rewrite.trace.nodes if DECODES_BY_LOOKUP.search(node.name))
    fetched = ancestors(node for run in rewrite.plan.runs for node in run.fetched) if lookups else ()
    for user in sorted(filter(_depends_on_sparsity, fetched), key=lambda node: node.time):
        if lookup := min(lookups & ancestors([user]), key=lambda node: node.time, default=None):
            message = "in a loop or `cond`, this lookup would get a dense gradient, and be clipped or updated otherwise"
            raise Blocker("MG205", lookup.at.module, lookup.syntax, message, "Look the rows up outside.")


def _reads_rows(node: Node) -> bool:
    table = node.inputs[0] if node.name in LOOKUPS and node.inputs else None
    return table is not None and table.kind is Kind.VARIABLE and not node.at.speculative


def _depends_on_sparsity(node: Node) -> bool:
    if node.name in ("minimize", "apply_gradients"):
        return bool(SEES_ROWS.search(node.inputs[0].name))
    return bool(SEES_ROWS.search(node.name)) and any(given.name == "gradients" for given in node.inputs)
