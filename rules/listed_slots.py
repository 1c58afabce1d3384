"""A program that lists the global variables finds its optimizers' slots among them, so those are made at the build."""

from migrator.analysis.trace import Blocker
from migrator.staging.effects import is_deferred
from migrator.staging.rewrite import Rewrite


def apply(rewrite: Rewrite) -> None:
    for update in rewrite.plan.replay.listed_updates:
        if is_deferred(rewrite.plan.links, update):
            message = "this update is built only by the steps that pick it, but its slots are listed before"
            raise Blocker("MG205", update.at.module, update.syntax, message, "Give it a name and a run of its own.")
    first_updates = {update.at.module: update for update in reversed(rewrite.plan.replay.listed_updates)}
    for module, update in first_updates.items():
        rewrite.call_ahead(module, update.syntax, "make_slots_at_build")
