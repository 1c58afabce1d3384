"""Declines a `__del__` that starts a new graph. A model's steps refer to it, so it is no longer freed at once."""

from migrator.analysis.symbols import canonical
from migrator.analysis.syntax import scope_of
from migrator.analysis.trace import Blocker
from migrator.staging.rewrite import Rewrite


def apply(rewrite: Rewrite) -> None:
    for call, (module, resolved) in rewrite.resolved_calls.items():
        is_reset = resolved.name == canonical("reset_default_graph")
        if is_reset and getattr(scope_of(module.tree, call), "name", "") == "__del__":
            message = "this resets the graph when a model is freed, which would happen at another time"
            raise Blocker("MG205", module, call, message, "Reset it where the next model is made.")
