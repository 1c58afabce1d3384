"""Has slots made at the build where a program lists them among its variables, or where that gets their names right."""

from migrator.analysis.trace import Blocker
from migrator.analysis.values import Kind
from migrator.staging.effects import is_deferred
from migrator.staging.rewrite import Rewrite


def apply(rewrite: Rewrite) -> None:
    for update in rewrite.plan.replay.listed_updates:
        if is_deferred(rewrite.plan.links, update):
            message = "this update is built only by the steps that pick it, but its slots are listed before"
            raise Blocker("MG205", update.at.module, update.syntax, message, "Give it a name and a run of its own.")
    misnamed = rewrite.plan.replay.misnamed_updates
    # An optimizer has to know, as it is made, that its updates will name its slots.
    optimizers = rewrite.trace.of_kind(Kind.OPTIMIZER) if misnamed else []
    first = {node.at.module: node for node in reversed(optimizers or rewrite.plan.replay.listed_updates)}
    for module, node in first.items():
        rewrite.call_ahead(module, node.syntax, "name_slots_at_build" if misnamed else "make_slots_at_build")
