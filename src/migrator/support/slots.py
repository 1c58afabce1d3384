"""The variables that an optimizer or a moving average keeps for itself, which are made when first used."""

import itertools
import re
import warnings
from typing import Any

import tensorflow as tf

from .store import _Context, _naming, current_store
from .variables import _create_variable, variable_name


def _scope_prefix() -> str:
    scope = _naming().scope
    return f"{scope.name}/" if scope is not None and scope.name else ""


class _Slots:
    """The state of one optimizer, which all replays of its block share."""

    def __init__(self, name: str, counters: dict[str, str]) -> None:
        scope = _naming().scope
        self.name, self.counters = name, counters
        self.prefix = _scope_prefix()
        self.store = current_store()
        self.made: dict[tuple[Any, str], Any] = {}
        self.restored: dict[str, Any] | None = None  # what a Saver found for the slots that aren't made yet
        self.waiting: dict[str, Any] = {}  # the same from the Savers of single scopes; None for "start afresh"
        self.store.optimizers.append(self)
        # Slots are numbered afresh each time that their scope is opened, so under reuse they find earlier ones.
        self.opening = _naming().opened.setdefault(f"{self.prefix}<slots>", len(self.store.optimizers))
        self.reuses = scope is not None and bool(scope.reuse)
        self.names: set[str] = set()

    def name_here(self, counters: tuple[str, ...]) -> None:
        """Names the slots that are still to be made, and the counters, after the scopes that are open now."""
        naming, self.prefix = _naming(), _scope_prefix()
        self.counters = self.counters or {key: naming.unique(naming.prefix + key) for key in counters}

    def under(self, scope: str) -> dict[str, Any]:
        """The slots that are made, and whose names match `scope`."""
        return {variable_name(var): var for var in self.made.values() if re.match(scope, var.name)}

    def pending(self, scope: str) -> dict[str, Any]:
        """The restored values of the matching slots."""
        values = (self.restored or {}) | self.waiting
        return {name: value for name, value in values.items() if value is not None and re.match(scope, f"{name}:0")}

    def forget(self, scope: str) -> None:
        if scope:
            self.waiting |= dict.fromkeys(self.pending(scope))
        else:
            self.restored, self.waiting = None, {}

    def slot(self, var: Any, key: str, fill: float = 0.0) -> Any:
        return self.beside(
            var.ref(), variable_name(var), key, lambda: tf.fill(tf.shape(var), tf.constant(fill, var.dtype)), True
        )

    def beside(
        self, owner: Any, owner_name: str, key: str, start: Any, may_share: bool = False, title: str = ""
    ) -> Any:
        if (owner, key) not in self.made:
            base = name = f"{self.prefix}{owner_name}/{title or self.name}"
            count = 0
            while name in self.store.variables and not (may_share and self._shares(name)):
                count += 1
                name = f"{base}_{count}"
            self.made[owner, key] = (
                self.store.variables[name] if name in self.store.variables else self._make(name, start)
            )
            self.names.add(name)
        return self.made[owner, key]

    def _shares(self, name: str) -> bool:
        holders = [other for other in self.store.optimizers if name in other.names]
        is_free = bool(holders) and all(other.opening != self.opening for other in holders)
        return is_free and any(each.reuses for each in [self, *holders])

    def counter(self, key: str, start: Any) -> Any:
        if (None, key) not in self.made:
            names = (self.prefix + key + f"_{count}" * bool(count) for count in itertools.count())
            name = self.counters.get(key) or next(name for name in names if name not in self.store.variables)
            self.made[None, key] = self._make(name, start)
        return self.made[None, key]

    def _make(self, name: str, start: Any) -> Any:
        if self.restored is not None and name not in self.restored and name not in self.waiting:
            if not self.restored:
                raise tf.errors.NotFoundError(None, None, f"Key {name} not found in the restored checkpoint")
            warnings.warn(f"{name} is not in the restored checkpoint, so it starts afresh", stacklevel=2)
        with self.store.as_default():
            var = _create_variable(name, start, None, False, None)
        value = self.waiting.get(name, (self.restored or {}).get(name))
        if value is not None:
            with tf.init_scope():
                var.assign(value)
        return var


def make_slots_at_build() -> None:
    """Has optimizers make their slots when a block is built, so that `global_variables()` lists them from then on."""
    _Context.slots_at_build = True


def name_slots_at_build() -> None:
    """As `make_slots_at_build`, and names them after the place of their first update, not that of their optimizer."""
    _Context.slots_at_build = _Context.slot_names_at_build = True
