"""The optimizers of tf.contrib.opt."""

from typing import Any

import tensorflow as tf

from .optimizers import AdamOptimizer, MomentumOptimizer, _setting, _SlottedOptimizer, _sum_repeated_rows


class NadamOptimizer(AdamOptimizer):
    """Under a sparse gradient every row's moments decay, but only the rows that it mentions move."""

    def _state(self, var: Any) -> dict[str, Any]:
        return super()._state(var) | {"use_nesterov": True}

    def _update_rows(self, var: Any, grad: Any, indices: Any, settings: dict[str, Any]) -> Any:
        grad, rows = _sum_repeated_rows(grad, indices)
        beta1, moments = settings["beta1"], []
        for key, beta, sample in (("m", beta1, grad), ("v", settings["beta2"], tf.square(grad))):
            slot = self._slots.slot(var, key)
            slot.assign(tf.tensor_scatter_nd_add(beta * slot, rows[:, tf.newaxis], (1 - beta) * sample))
            moments.append(tf.gather(slot, rows))
        rate = settings["lr"] * tf.sqrt(1 - settings["beta2_power"]) / (1 - settings["beta1_power"])
        change = rate * (beta1 * moments[0] + (1 - beta1) * grad) / (tf.sqrt(moments[1]) + settings["epsilon"])
        return tf.raw_ops.ResourceScatterSub(resource=var.handle, indices=rows, updates=change)


class AdaMaxOptimizer(AdamOptimizer):
    _kernel = "AdaMax"
    _counters = ("beta1_power",)

    def __init__(
        self,
        learning_rate: Any = 0.001,
        beta1: Any = 0.9,
        beta2: Any = 0.999,
        epsilon: Any = 1e-8,
        use_locking: bool = False,
        name: str = "AdaMax",
    ) -> None:
        super().__init__(learning_rate, beta1, beta2, epsilon, use_locking, name)

    def _update_rows(self, var: Any, grad: Any, indices: Any, settings: dict[str, Any]) -> Any:
        grad, rows = _sum_repeated_rows(grad, indices)
        means, peaks = (self._slots.slot(var, key) for key in ("m", "v"))
        mean = settings["beta1"] * tf.gather(means, rows) + (1 - settings["beta1"]) * grad
        peak = tf.maximum(settings["beta2"] * tf.gather(peaks, rows), tf.abs(grad))
        means.scatter_update(tf.IndexedSlices(mean, rows))
        peaks.scatter_update(tf.IndexedSlices(peak, rows))
        change = settings["lr"] / (1 - settings["beta1_power"]) * mean / (peak + settings["epsilon"])
        return tf.raw_ops.ResourceScatterSub(resource=var.handle, indices=rows, updates=change)


class _WeightDecay(_SlottedOptimizer):
    """Shrinks each variable, or the rows that a sparse gradient mentions, before the update."""

    _weight_decay: Any
    _decayed: set[int]

    def minimize(self, *args: Any, decay_var_list: Any = None, **kwargs: Any) -> Any:
        """Decays every variable: the original lost `decay_var_list` on the way to apply_gradients."""
        return super().minimize(*args, **kwargs)

    def apply_gradients(
        self, grads_and_vars: Any, global_step: Any = None, name: str | None = None, decay_var_list: Any = None
    ) -> Any:
        self._decayed = {id(var) for var in decay_var_list or ()}
        return super().apply_gradients(grads_and_vars, global_step)

    def _before_update(self, var: Any, grad: Any) -> None:
        if self._decayed and id(var) not in self._decayed:
            return
        rate = _setting(self._weight_decay, var.dtype)
        if isinstance(grad, tf.IndexedSlices):
            rows = tf.unique(grad.indices)[0]
            var.scatter_sub(tf.IndexedSlices(rate * tf.gather(var, rows), rows))
        else:
            var.assign_sub(rate * var)


class AdamWOptimizer(_WeightDecay, AdamOptimizer):
    def __init__(
        self,
        weight_decay: Any,
        learning_rate: Any = 0.001,
        beta1: Any = 0.9,
        beta2: Any = 0.999,
        epsilon: Any = 1e-8,
        use_locking: bool = False,
        name: str = "AdamW",
    ) -> None:
        AdamOptimizer.__init__(self, learning_rate, beta1, beta2, epsilon, use_locking, name)
        self._weight_decay = weight_decay


class MomentumWOptimizer(_WeightDecay, MomentumOptimizer):
    def __init__(
        self,
        weight_decay: Any,
        learning_rate: Any,
        momentum: Any,
        use_locking: bool = False,
        name: str = "MomentumW",
        use_nesterov: bool = False,
    ) -> None:
        MomentumOptimizer.__init__(self, learning_rate, momentum, use_locking, name, use_nesterov)
        self._weight_decay = weight_decay


class LARSOptimizer(MomentumOptimizer):
    """Scales each dense gradient by the ratio of its variable's norm to its own."""

    def __init__(
        self,
        learning_rate: Any,
        momentum: Any = 0.9,
        weight_decay: float = 0.0001,
        eeta: float = 0.001,
        epsilon: float = 0.0,
        name: str = "LARSOptimizer",
        skip_list: Any = None,
        use_nesterov: bool = False,
    ) -> None:
        super().__init__(learning_rate, momentum, False, name, use_nesterov)
        self._weight_decay, self._trust, self._epsilon, self._skipped = weight_decay, eeta, epsilon, skip_list or ()

    def _update(self, var: Any, grad: Any, settings: dict[str, Any]) -> Any:
        if not any(part in var.name for part in self._skipped):
            size, slope = tf.norm(var), tf.norm(grad)
            ratio = self._trust * size / (slope + self._weight_decay * size + self._epsilon)
            grad = tf.where((size > 0) & (slope > 0), ratio, 1.0) * (grad + self._weight_decay * var)
        return super()._update(var, grad * settings["lr"], settings | {"lr": tf.ones([], var.dtype)})


class LazyAdamOptimizer(AdamOptimizer):
    """Adam that leaves alone the rows that a sparse gradient doesn't mention."""

    def _update_rows(self, var: Any, grad: Any, indices: Any, settings: dict[str, Any]) -> Any:
        grad, rows = _sum_repeated_rows(grad, indices)
        moments = []
        for key, beta, sample in (("m", settings["beta1"], grad), ("v", settings["beta2"], tf.square(grad))):
            slot = self._slots.slot(var, key)
            moments.append(beta * tf.gather(slot, rows) + (1 - beta) * sample)
            slot.scatter_update(tf.IndexedSlices(moments[-1], rows))
        rate = settings["lr"] * tf.sqrt(1 - settings["beta2_power"]) / (1 - settings["beta1_power"])
        change = rate * moments[0] / (tf.sqrt(moments[1]) + settings["epsilon"])
        return tf.raw_ops.ResourceScatterSub(resource=var.handle, indices=rows, updates=change)
