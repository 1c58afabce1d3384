"""The base of an optimizer that writes its whole update itself, as BERT's does, and one that wraps another."""

from typing import Any

import tensorflow as tf

from .optimizers import _Optimizer

Optimizer = _Optimizer


class ClippingOptimizer(_Optimizer):
    """Clips the gradients by their global norm, and hands them to `optimizer`."""

    def __init__(self, optimizer: Any, clip_norm: Any) -> None:
        super().__init__(False, f"ClipByNorm{optimizer.get_name()}")
        self._optimizer, self._clip_norm = optimizer, clip_norm

    def apply_gradients(self, grads_and_vars: Any, global_step: Any = None, name: str | None = None) -> Any:
        grads, variables = zip(*grads_and_vars, strict=True)
        clipped, _ = tf.clip_by_global_norm(grads, self._clip_norm)
        return self._optimizer.apply_gradients(zip(clipped, variables, strict=True), global_step, name)

    def get_slot(self, var: Any, name: str) -> Any:
        return self._optimizer.get_slot(var, name)

    def get_slot_names(self) -> list[str]:
        return list(self._optimizer.get_slot_names())
