"""Minimizes a loss with one of SciPy's methods, such as L-BFGS."""

from collections.abc import Callable
from typing import Any

import numpy as np
import tensorflow as tf

from .collected import trainable_variables
from .gradients import gradients


class ScipyOptimizer:
    """Trains `var_list`, or else the trainable variables that exist now. `options` go to scipy.optimize.minimize."""

    def __init__(
        self,
        var_list: Any = None,
        equalities: None = None,
        inequalities: None = None,
        var_to_bounds: None = None,
        method: str = "L-BFGS-B",
        **options: Any,
    ) -> None:
        self._variables = list(trainable_variables() if var_list is None else var_list)
        self._options = {"method": method, **options}

    def objective(self, loss: Any) -> tuple[Any, Any]:
        """The loss, and its gradient as one vector."""
        found = gradients(loss, self._variables)
        parts = [tf.zeros_like(var) if grad is None else grad for grad, var in zip(found, self._variables, strict=True)]
        return loss, tf.concat([tf.reshape(part, [-1]) for part in parts], 0)

    def search(
        self,
        evaluate: Callable[[], Any],
        step_callback: Callable[[Any], Any] | None = None,
        loss_callback: Callable[..., Any] | None = None,
    ) -> None:
        """`evaluate` gives the objective's value, and then the arguments for `loss_callback`."""
        import scipy.optimize

        def at(point: Any) -> tuple[Any, Any]:
            self._move_to(point)
            (loss, gradient), *watched = evaluate()
            if loss_callback:
                loss_callback(*(watched[0] if watched else ()))
            return loss, gradient.astype(np.float64)

        start = np.concatenate([var.numpy().ravel() for var in self._variables]).astype(np.float64)
        self._move_to(scipy.optimize.minimize(at, start, jac=True, callback=step_callback, **self._options).x)

    def _move_to(self, point: Any) -> None:
        ends = np.cumsum([var.shape.num_elements() for var in self._variables])
        for var, part in zip(self._variables, np.split(point, ends[:-1]), strict=True):
            var.assign(part.reshape(var.shape).astype(var.dtype.as_numpy_dtype))
