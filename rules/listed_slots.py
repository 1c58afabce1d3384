"""A program that lists the global variables finds its optimizers' slots among them, so those are made at the build."""

from migrator.staging.rewrite import Rewrite


def apply(rewrite: Rewrite) -> None:
    first_updates = {update.at.module: update for update in reversed(rewrite.plan.replay.listed_updates)}
    for module, update in first_updates.items():
        rewrite.call_ahead(module, update.syntax, "make_slots_at_build")
