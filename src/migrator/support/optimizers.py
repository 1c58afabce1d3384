"""Optimizers that apply TensorFlow 1's update kernels. Keras's differ in epsilon, start values and sparse updates."""

import copy
from collections.abc import ValuesView
from typing import Any

import tensorflow as tf

from .collected import GraphKeys, _entries
from .gradients import _variables_read, gradients
from .nests import _leaves
from .slots import _Slots
from .store import _building, _context, _naming, once


def _setting(value: Any, dtype: Any) -> Any:
    """A hyperparameter, given as a number, a tensor, a variable or a function, in a variable's dtype."""
    return tf.cast(tf.convert_to_tensor(value() if callable(value) else value), dtype)


def _tf_variable(var: Any) -> Any:
    """A weight of a Keras 3 layer holds its variable."""
    return var.value if hasattr(var, "path") else var


class _Optimizer:
    """The base class. A subclass names its kernels and gives their arguments."""

    GATE_NONE, GATE_OP, GATE_GRAPH = range(3)
    _kernel = ""

    def __init__(self, use_locking: bool, name: str, **settings: Any) -> None:
        self._name = name
        self._use_locking, self._settings = use_locking, settings
        self._older = {id(entry.value) for entry in _entries(GraphKeys.TRAINABLE_VARIABLES, None)}

    def minimize(
        self,
        loss: Any,
        global_step: Any = None,
        var_list: Any = None,
        gate_gradients: int = 1,
        aggregation_method: Any = None,
        colocate_gradients_with_ops: bool = False,
        name: str | None = None,
        grad_loss: Any = None,
        tape: Any = None,
        learning_rate: Any = None,
    ) -> Any:
        pairs = self.compute_gradients(loss, var_list, grad_loss=grad_loss, tape=tape)
        return self._at_rate(learning_rate).apply_gradients(pairs, global_step)

    def _at_rate(self, learning_rate: Any) -> "_Optimizer":
        """The same optimizer, with the same slots, for an update that brings its own rate."""
        if learning_rate is None:
            return self
        other = copy.copy(self)
        other._settings = self._settings | {"lr": learning_rate}
        return other

    def compute_gradients(
        self,
        loss: Any,
        var_list: Any = None,
        gate_gradients: int = 1,
        aggregation_method: Any = None,
        colocate_gradients_with_ops: bool = False,
        grad_loss: Any = None,
        tape: Any = None,
    ) -> list[tuple[Any, Any]]:
        if callable(loss):
            with tf.GradientTape() as tape:
                loss = loss()
        if var_list is not None:
            variables = [*map(_tf_variable, _leaves(list(var_list) if isinstance(var_list, ValuesView) else var_list))]
        else:
            stored = [entry.value for entry in _entries(GraphKeys.TRAINABLE_VARIABLES, None)]
            read = _variables_read() if tape is None else [var for var in tape.watched_variables() if var.trainable]
            variables = list({id(var): var for var in [*stored, *read]}.values())
        # A tape doesn't watch a frozen variable, which may still have been listed for training.
        is_frozen = _context.step is not None and not all(getattr(var, "trainable", True) for var in variables)
        if tape is None or is_frozen or _building():
            found = gradients(loss, variables, grad_loss)
        else:
            found = tape.gradient(loss, variables, grad_loss)
        # A loop that counts in an integer variable gives it a gradient of zeros.
        found = [None if var.dtype.is_integer else grad for grad, var in zip(found, variables, strict=True)]
        # A step is traced late, when the store may also hold the variables of models that came afterwards.
        pairs = zip(found, variables, strict=True)
        return [
            (grad, var) for grad, var in pairs if grad is not None or var_list is not None or id(var) in self._older
        ]

    def apply_gradients(
        self, grads_and_vars: Any, global_step: Any = None, name: str | None = None, learning_rate: Any = None
    ) -> Any:
        if learning_rate is not None:
            return self._at_rate(learning_rate).apply_gradients(grads_and_vars, global_step)
        given = [(grad, var) for grad, var in grads_and_vars if grad is not None]
        pairs = [(grad, _tf_variable(var)) for grad, var in given]
        if _building():
            if _context.slot_names_at_build:
                self._name_slots()
            for _, var in pairs if _context.slots_at_build else ():
                self._read_settings(var.dtype)
                self._state(var)
            return tf.no_op()
        if not pairs:
            raise ValueError("No gradients provided for any variable")
        # Everything is read before anything is written: a gradient or a setting may itself be a variable.
        pairs = [
            (grad if isinstance(grad, tf.IndexedSlices) else tf.convert_to_tensor(grad), var) for grad, var in pairs
        ]
        settings = {dtype: self._read_settings(dtype) for dtype in dict.fromkeys(var.dtype for _, var in pairs)}
        updates = []
        for (grad, var), constraint in zip(pairs, [var.constraint for _, var in given], strict=True):
            self._before_update(var, grad)
            if isinstance(grad, tf.IndexedSlices):
                updates.append(self._update_rows(var, grad.values, grad.indices, settings[var.dtype]))
            else:
                updates.append(self._update(var, grad, settings[var.dtype]))
            if constraint is not None:
                updates.append(var.assign(constraint(var), read_value=False))
        with tf.control_dependencies(updates):
            updates += self._after_updates()
            if global_step is not None:
                updates.append(global_step.assign_add(1, read_value=False))
        return tf.group(updates)

    def get_name(self) -> str:
        return self._name

    def variables(self) -> list[Any]:
        return []

    def get_slot(self, var: Any, name: str) -> Any:
        return None

    def get_slot_names(self) -> list[str]:
        return []

    def _read_settings(self, dtype: Any) -> dict[str, Any]:
        return {key: _setting(value, dtype) for key, value in self._settings.items()}

    def _name_slots(self) -> None:
        """Takes the names for the optimizer's own variables from the scopes around an update."""

    def _before_update(self, var: Any, grad: Any) -> None:
        """What happens to a variable just before its update."""

    def _state(self, var: Any) -> dict[str, Any]:
        """The kernel's arguments beside the variable, the gradient and the settings."""
        return {}

    def _update(self, var: Any, grad: Any, settings: dict[str, Any]) -> Any:
        kernel = getattr(tf.raw_ops, f"ResourceApply{self._kernel}")
        return kernel(var=var.handle, grad=grad, use_locking=self._use_locking, **self._state(var), **settings)

    def _update_rows(self, var: Any, grad: Any, indices: Any, settings: dict[str, Any]) -> Any:
        kernel = getattr(tf.raw_ops, f"ResourceSparseApply{self._kernel}")
        grad, indices = _sum_repeated_rows(grad, indices)
        return kernel(var=var.handle, grad=grad, indices=indices, **self._state(var), **settings)

    def _after_updates(self) -> list[Any]:
        return []


class _SlottedOptimizer(_Optimizer):
    """An optimizer that has variables of its own."""

    _counters: tuple[str, ...] = ()

    def __init__(self, use_locking: bool, name: str, **settings: Any) -> None:
        super().__init__(use_locking, name, **settings)
        naming = _naming()
        keys = () if _context.slot_names_at_build else self._counters
        counters = {key: naming.unique(naming.prefix + key) for key in keys}
        self._slots = once(lambda: _Slots(name, counters))

    def _name_slots(self) -> None:
        self._slots.name_here(self._counters)

    def get_slot(self, var: Any, name: str) -> Any:
        return self._slots.made.get((var.ref(), name))

    def get_slot_names(self) -> list[str]:
        return sorted({key for owner, key in self._slots.made if owner is not None})

    def variables(self) -> list[Any]:
        return sorted(self._slots.made.values(), key=lambda var: var.name)


def _sum_repeated_rows(values: Any, indices: Any) -> tuple[Any, Any]:
    rows, positions = tf.unique(indices)
    return tf.math.unsorted_segment_sum(values, positions, tf.shape(rows)[0]), rows


class GradientDescentOptimizer(_Optimizer):
    def __init__(self, learning_rate: Any, use_locking: bool = False, name: str = "GradientDescent") -> None:
        super().__init__(use_locking, name, lr=learning_rate)
        self._learning_rate = learning_rate

    def _update(self, var: Any, grad: Any, settings: dict[str, Any]) -> Any:
        return tf.raw_ops.ResourceApplyGradientDescent(var=var.handle, alpha=settings["lr"], delta=grad)

    def _update_rows(self, var: Any, grad: Any, indices: Any, settings: dict[str, Any]) -> Any:
        return tf.raw_ops.ResourceScatterSub(resource=var.handle, indices=indices, updates=grad * settings["lr"])


class MomentumOptimizer(_SlottedOptimizer):
    _kernel = "Momentum"

    def __init__(
        self,
        learning_rate: Any,
        momentum: Any,
        use_locking: bool = False,
        name: str = "Momentum",
        use_nesterov: bool = False,
    ) -> None:
        super().__init__(use_locking, name, lr=learning_rate, momentum=momentum)
        self._learning_rate, self._use_nesterov = learning_rate, use_nesterov

    def _state(self, var: Any) -> dict[str, Any]:
        return {"accum": self._slots.slot(var, "momentum").handle, "use_nesterov": self._use_nesterov}


class AdamOptimizer(_SlottedOptimizer):
    _kernel = "Adam"
    _counters: tuple[str, ...] = ("beta1_power", "beta2_power")

    def __init__(
        self,
        learning_rate: Any = 0.001,
        beta1: Any = 0.9,
        beta2: Any = 0.999,
        epsilon: Any = 1e-8,
        use_locking: bool = False,
        name: str = "Adam",
    ) -> None:
        super().__init__(use_locking, name, lr=learning_rate, beta1=beta1, beta2=beta2, epsilon=epsilon)
        self._lr = learning_rate

    def _power(self, beta: str) -> Any:
        start = self._settings[beta]
        return self._slots.counter(f"{beta}_power", start if tf.is_tensor(start) or callable(start) else float(start))

    def _powers(self) -> dict[str, Any]:
        return {beta: self._power(beta) for beta in ("beta1", "beta2") if f"{beta}_power" in self._counters}

    def _read_settings(self, dtype: Any) -> dict[str, Any]:
        powers = {f"{beta}_power": _setting(power, dtype) for beta, power in self._powers().items()}
        return super()._read_settings(dtype) | powers

    def _state(self, var: Any) -> dict[str, Any]:
        return {key: self._slots.slot(var, key).handle for key in ("m", "v")}

    def _update_rows(self, var: Any, grad: Any, indices: Any, settings: dict[str, Any]) -> Any:
        # The moments of every row decay, and every row moves, as if the other rows had a gradient of zero.
        return self._update(var, tf.math.unsorted_segment_sum(grad, indices, tf.shape(var)[0]), settings)

    def _after_updates(self) -> list[Any]:
        return [
            power.assign(power * _setting(self._settings[beta], power.dtype), read_value=False)
            for beta, power in self._powers().items()
        ]


class AdagradOptimizer(_SlottedOptimizer):
    _kernel = "Adagrad"

    def __init__(
        self,
        learning_rate: Any,
        initial_accumulator_value: float = 0.1,
        use_locking: bool = False,
        name: str = "Adagrad",
    ) -> None:
        super().__init__(use_locking, name, lr=learning_rate)
        self._learning_rate, self._start = learning_rate, initial_accumulator_value

    def _state(self, var: Any) -> dict[str, Any]:
        return {"accum": self._slots.slot(var, "accumulator", self._start).handle}


class AdadeltaOptimizer(_SlottedOptimizer):
    _kernel = "Adadelta"

    def __init__(
        self,
        learning_rate: Any = 0.001,
        rho: Any = 0.95,
        epsilon: Any = 1e-8,
        use_locking: bool = False,
        name: str = "Adadelta",
    ) -> None:
        super().__init__(use_locking, name, lr=learning_rate, rho=rho, epsilon=epsilon)
        self._lr = learning_rate

    def _state(self, var: Any) -> dict[str, Any]:
        return {key: self._slots.slot(var, key).handle for key in ("accum", "accum_update")}


class RMSPropOptimizer(_SlottedOptimizer):
    def __init__(
        self,
        learning_rate: Any,
        decay: Any = 0.9,
        momentum: Any = 0.0,
        epsilon: Any = 1e-10,
        use_locking: bool = False,
        centered: bool = False,
        name: str = "RMSProp",
    ) -> None:
        super().__init__(use_locking, name, lr=learning_rate, rho=decay, momentum=momentum, epsilon=epsilon)
        self._learning_rate, self._centered = learning_rate, centered
        self._kernel = "CenteredRMSProp" if centered else "RMSProp"

    def _state(self, var: Any) -> dict[str, Any]:
        state = {"ms": self._slots.slot(var, "rms", 1.0).handle}
        if self._centered:
            state["mg"] = self._slots.slot(var, "mg").handle
        return state | {"mom": self._slots.slot(var, "momentum").handle}


class FtrlOptimizer(_SlottedOptimizer):
    _kernel = "Ftrl"

    def __init__(
        self,
        learning_rate: Any,
        learning_rate_power: float = -0.5,
        initial_accumulator_value: float = 0.1,
        l1_regularization_strength: float = 0.0,
        l2_regularization_strength: float = 0.0,
        use_locking: bool = False,
        name: str = "Ftrl",
        accum_name: str | None = None,
        linear_name: str | None = None,
        l2_shrinkage_regularization_strength: float = 0.0,
    ) -> None:
        penalties = {"l1": l1_regularization_strength, "l2": l2_regularization_strength}
        if l2_shrinkage_regularization_strength > 0:
            self._kernel, penalties["l2_shrinkage"] = "FtrlV2", l2_shrinkage_regularization_strength
        super().__init__(use_locking, name, lr=learning_rate, lr_power=learning_rate_power, **penalties)
        self._start = initial_accumulator_value

    def _state(self, var: Any) -> dict[str, Any]:
        accum = self._slots.slot(var, "accum", self._start)
        return {"accum": accum.handle, "linear": self._slots.slot(var, "linear").handle}


class ProximalGradientDescentOptimizer(_Optimizer):
    _kernel = "ProximalGradientDescent"

    def __init__(
        self,
        learning_rate: Any,
        l1_regularization_strength: float = 0.0,
        l2_regularization_strength: float = 0.0,
        use_locking: bool = False,
        name: str = "ProximalGradientDescent",
    ) -> None:
        l1, l2 = l1_regularization_strength, l2_regularization_strength
        super().__init__(use_locking, name, alpha=learning_rate, l1=l1, l2=l2)

    def _update(self, var: Any, grad: Any, settings: dict[str, Any]) -> Any:
        return tf.raw_ops.ResourceApplyProximalGradientDescent(var=var.handle, delta=grad, **settings)


class ProximalAdagradOptimizer(_SlottedOptimizer):
    _kernel = "ProximalAdagrad"

    def __init__(
        self,
        learning_rate: Any,
        initial_accumulator_value: float = 0.1,
        l1_regularization_strength: float = 0.0,
        l2_regularization_strength: float = 0.0,
        use_locking: bool = False,
        name: str = "ProximalAdagrad",
    ) -> None:
        l1, l2 = l1_regularization_strength, l2_regularization_strength
        super().__init__(use_locking, name, lr=learning_rate, l1=l1, l2=l2)
        self._start = initial_accumulator_value

    def _state(self, var: Any) -> dict[str, Any]:
        return {"accum": self._slots.slot(var, "accumulator", self._start).handle}


class AdagradDAOptimizer(_SlottedOptimizer):
    _kernel = "AdagradDA"

    def __init__(
        self,
        learning_rate: Any,
        global_step: Any,
        initial_gradient_squared_accumulator_value: float = 0.1,
        l1_regularization_strength: float = 0.0,
        l2_regularization_strength: float = 0.0,
        use_locking: bool = False,
        name: str = "AdagradDA",
    ) -> None:
        l1, l2 = l1_regularization_strength, l2_regularization_strength
        super().__init__(use_locking, name, lr=learning_rate, l1=l1, l2=l2)
        self._global_step, self._start = global_step, initial_gradient_squared_accumulator_value

    def _read_settings(self, dtype: Any) -> dict[str, Any]:
        return super()._read_settings(dtype) | {"global_step": tf.cast(self._global_step, tf.int64) + 1}

    def _state(self, var: Any) -> dict[str, Any]:
        starts = {"gradient_accumulator": 0.0, "gradient_squared_accumulator": self._start}
        return {key: self._slots.slot(var, key, start).handle for key, start in starts.items()}
