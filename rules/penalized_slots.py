"""Declines a penalty that also covered an optimizer's slots, which took the regularizer of the scope around them."""

from migrator import tfapi
from migrator.analysis.trace import Blocker
from migrator.analysis.values import Kind, Node, ancestors, literal_text
from migrator.staging.rewrite import Rewrite
from migrator.staging.slot_listings import HAS_NO_SLOTS

PENALTIES = "regularization_losses"


def apply(rewrite: Rewrite) -> None:
    updates = [node for node in rewrite.trace.of_kind(Kind.OPERATION) if _makes_slots(node) and _is_regularized(node)]
    fetched = ancestors(node for run in rewrite.plan.runs for node in run.fetched) if updates else ()
    for read in sorted(filter(_reads_penalties, fetched), key=lambda node: node.time):
        if any(each.time < read.time and each.graph is read.graph and not each.excludes(read) for each in updates):
            message = "these penalties include those of an optimizer's slots, made under a scope's regularizer"
            raise Blocker("MG205", read.at.module, read.syntax, message, "Call the optimizer outside that scope.")


def _makes_slots(update: Node) -> bool:
    is_training = update.name in ("minimize", "apply_gradients") and not update.at.speculative
    return is_training and not HAS_NO_SLOTS.search(update.inputs[0].name)


def _is_regularized(node: Node) -> bool:
    return node.scope is not None and ("regularizes" in node.scope.details or _is_regularized(node.scope))


def _reads_penalties(node: Node) -> bool:
    symbol = tfapi.lookup(node.name) if node.name else None
    is_read = literal_text(node.details.get("key")) == PENALTIES or (symbol and f"reads:{PENALTIES}" in symbol.traits)
    return bool(is_read) and not node.at.speculative
