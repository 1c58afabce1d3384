"""The base of the program's own optimizers, and an optimizer that wraps another."""

from typing import Any

import tensorflow as tf

from .optimizers import _Optimizer, _SlottedOptimizer, _sum_repeated_rows
from .store import _building, _context
from .variables import variable_name


class Optimizer(_SlottedOptimizer):
    """A subclass writes `apply_gradients`, or else `_apply_dense` and the other parts that this one calls."""

    def apply_gradients(  # type: ignore[override]
        self, grads_and_vars: Any, global_step: Any = None, name: str | None = None
    ) -> Any:
        pairs = [(grad, var) for grad, var in grads_and_vars if grad is not None]
        if not (pairs or _building()):
            raise ValueError("No gradients provided for any variable")
        if pairs and (_context.slots_at_build or not _building()):
            with tf.init_scope():
                self._create_slots([var for _, var in pairs])
        if _building():
            return tf.no_op()
        self._prepare()
        updates = [
            self._apply_sparse_duplicate_indices(grad, var)
            if isinstance(grad, tf.IndexedSlices)
            else self._apply_dense(tf.convert_to_tensor(grad), var)
            for grad, var in pairs
        ]
        updates += [var.assign(var.constraint(var)) for _, var in pairs if var.constraint is not None]
        finished = self._finish(updates, name or self._name)
        return finished if global_step is None else tf.group(finished, global_step.assign_add(1))

    def _create_slots(self, var_list: list[Any]) -> None:
        """Makes the state of each variable. It is called at each trace, and finds what it made before."""

    def _prepare(self) -> None:
        """Computes what all the updates share."""

    def _apply_dense(self, grad: Any, var: Any) -> Any:
        return self._resource_apply_dense(grad, var)

    def _resource_apply_dense(self, grad: Any, handle: Any) -> Any:
        raise NotImplementedError

    def _apply_sparse_duplicate_indices(self, grad: Any, var: Any) -> Any:
        values, rows = _sum_repeated_rows(grad.values, grad.indices)
        return self._apply_sparse(tf.IndexedSlices(values, rows, grad.dense_shape), var)

    def _apply_sparse(self, grad: Any, var: Any) -> Any:
        return self._resource_apply_sparse(grad.values, var, grad.indices)

    def _resource_apply_sparse(self, grad: Any, handle: Any, indices: Any) -> Any:
        raise NotImplementedError

    def _finish(self, update_ops: list[Any], name_scope: str) -> Any:
        return tf.group(update_ops)

    def _get_or_make_slot(self, var: Any, val: Any, slot_name: str, op_name: str) -> Any:
        return self._slots.beside(var.ref(), variable_name(var), slot_name, val, title=op_name)

    def _zeros_slot(self, var: Any, slot_name: str, op_name: str) -> Any:
        return self._get_or_make_slot(var, lambda: tf.zeros_like(var), slot_name, op_name)

    def _create_non_slot_variable(self, initial_value: Any, name: str, colocate_with: Any) -> Any:
        return self._slots.counter(name, initial_value)

    def _get_non_slot_variable(self, name: str, graph: Any = None) -> Any:
        return self._slots.made.get((None, name))

    def _call_if_callable(self, param: Any) -> Any:
        return param() if callable(param) else param


class ClippingOptimizer(_Optimizer):
    """Clips the gradients by their global norm, and hands them to `optimizer`."""

    def __init__(self, optimizer: Any, clip_norm: Any) -> None:
        super().__init__(False, f"ClipByNorm{optimizer.get_name()}")
        self._optimizer, self._clip_norm = optimizer, clip_norm

    def apply_gradients(  # type: ignore[override]
        self, grads_and_vars: Any, global_step: Any = None, name: str | None = None
    ) -> Any:
        grads, variables = zip(*grads_and_vars, strict=True)
        clipped, _ = tf.clip_by_global_norm(grads, self._clip_norm)
        return self._optimizer.apply_gradients(zip(clipped, variables, strict=True), global_step, name)

    def get_slot(self, var: Any, name: str) -> Any:
        return self._optimizer.get_slot(var, name)

    def get_slot_names(self) -> list[str]:
        return list(self._optimizer.get_slot_names())
