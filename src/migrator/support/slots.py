"""An optimizer's own variables, which are made when it first updates something."""

from collections.abc import Callable
from typing import Any

import tensorflow as tf

from .store import _naming, current_store
from .variables import _create_variable, variable_name


class _Slots:
    """The state of one optimizer, which all replays of its block share."""

    def __init__(self, name: str, counters: dict[str, str]) -> None:
        scope = _naming().scope
        self.name, self.counters = name, counters
        self.prefix = f"{scope.name}/" if scope is not None and scope.name else ""
        self.store = current_store()
        self.made: dict[tuple[Any, str], Any] = {}
        self.restored: Callable[[str, Any], None] | None = None  # set by a Saver, for slots not made yet
        self.store.optimizers.append(self)

    def slot(self, var: Any, key: str, fill: float = 0.0) -> Any:
        if (var.ref(), key) not in self.made:
            base = name = f"{self.prefix}{variable_name(var)}/{self.name}"
            count = 0
            while name in self.store.variables:
                count += 1
                name = f"{base}_{count}"
            self.made[var.ref(), key] = self._make(name, lambda: tf.fill(tf.shape(var), tf.constant(fill, var.dtype)))
        return self.made[var.ref(), key]

    def counter(self, key: str, start: Any) -> Any:
        if (None, key) not in self.made:
            self.made[None, key] = self._make(self.counters[key], start)
        return self.made[None, key]

    def _make(self, name: str, start: Any) -> Any:
        with self.store.as_default():
            var = _create_variable(name, start, None, False, None)
        if self.restored is not None:
            with tf.init_scope():
                self.restored(name, var)
        return var
