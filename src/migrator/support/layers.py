"""Layers whose variables live in the store, under the names that tf.layers gave them."""

import contextlib
import copy
import re
from collections.abc import Iterator
from typing import Any

import tensorflow as tf

from .activations import hard_sigmoid
from .collected import GraphKeys, _collect_penalty, add_to_collection
from .initializers import zeros_initializer
from .kernels import _add_bias, _dense, _drop, _flatten
from .lineage import _variables_behind
from .nests import _map_nest
from .scopes import name_scope, variable_scope
from .store import _context, _naming, current_store, first_call, once
from .templates import _FirstUse
from .variables import get_variable, variable_name


def _weight(name: str, shape: Any, dtype: Any, initializer: Any, regularizer: Any = None, **options: Any) -> Any:
    """A layer's variable. Its regularizer comes on top of the scope's, where get_variable's would replace it."""
    store = current_store()
    count = len(store.variables)
    initializer = tf.keras.initializers.get(initializer) if isinstance(initializer, str) else initializer
    regularizer = tf.keras.regularizers.get(regularizer) if isinstance(regularizer, str) else regularizer
    var = get_variable(
        name, shape if callable(initializer) or initializer is None else None, dtype, initializer, **options
    )
    if regularizer and (source := _cast_variable(var)) is not None:
        # Each step casts the variable anew. TensorFlow 1 added this penalty again at each reuse.
        if first_call():
            _collect_penalty(variable_name(source), lambda held: regularizer(tf.cast(held, var.dtype)), source)
    elif regularizer and len(store.variables) > count:
        _collect_penalty(variable_name(var), regularizer, var)
    return var


def _cast_variable(weight: Any) -> Any:
    """The variable that a custom getter gave in another dtype, as those for mixed precision do; or else None."""
    is_cast = tf.is_symbolic_tensor(weight) and weight.op.type == "Cast"
    if not is_cast or weight.op.inputs[0].op.type != "ReadVariableOp":
        return None
    behind = _variables_behind(weight)
    return next((var for var in current_store().variables.values() if id(var.handle) in behind), None)


def _activation(function: Any, default: Any = tf.identity) -> Any:
    if function == "hard_sigmoid":
        return hard_sigmoid
    return tf.keras.activations.get(function) if isinstance(function, str) else function or default


def _numbered(kind: str) -> str:
    """Keras's name for the next layer of a kind. It counts through the whole graph, whatever the scope."""
    return _naming().unique(f"layer {kind}").removeprefix("layer ")


class Layer:
    """Chooses a variable scope and creates its variables when it is first called."""

    # Class attributes, because subclasses written for early releases don't call __init__.
    trainable = True
    built = _is_called = False
    scope_name = ""
    _name: Any = None
    _dtype: Any = None
    _scope: Any = None
    _given_scope: Any = None
    _reuse: Any = None
    _activity_regularizer: Any = None
    _original: Any = None  # in a replay, the layer that the build made in this one's place

    def __init__(self, trainable: bool = True, name: Any = None, dtype: Any = None, **kwargs: Any) -> None:
        self.trainable, self._name, self._dtype = trainable, name, dtype
        self._given_scope, self._reuse = kwargs.get("_scope"), kwargs.get("_reuse")
        self._activity_regularizer = kwargs.get("activity_regularizer")
        self._original = once(lambda: self, type(self))
        if not name:
            _numbered(self.name)  # Keras's layers count this one too.

    @property
    def name(self) -> str:
        return self._name or re.sub("(?<=.)(?=[A-Z][a-z0-9])|(?<=[a-z])(?=[A-Z])", "_", type(self).__name__).lower()

    @property
    def dtype(self) -> Any:
        return self._dtype

    @property
    def variables(self) -> list[Any]:
        return sorted(self._held(), key=lambda var: not var.trainable)

    @property
    def trainable_variables(self) -> list[Any]:
        return [var for var in self.variables if var.trainable]

    @property
    def non_trainable_variables(self) -> list[Any]:
        return [var for var in self.variables if not var.trainable]

    weights, trainable_weights, non_trainable_weights = variables, trainable_variables, non_trainable_variables

    def _held(self) -> list[Any]:
        return list(vars(self).get("_weights", {}).values())

    def _hold(self, var: Any) -> Any:
        vars(self).setdefault("_weights", {})[id(var)] = var
        return var

    def _getter(self) -> Any:
        """The custom getter of the layer's scope."""

    def add_weight(
        self,
        name: str,
        shape: Any,
        dtype: Any = None,
        initializer: Any = None,
        regularizer: Any = None,
        trainable: Any = None,
        constraint: Any = None,
    ) -> Any:
        trainable = self.trainable and trainable is not False
        var = _weight(
            name, shape, dtype or self._dtype, initializer, regularizer, trainable=trainable, constraint=constraint
        )
        return self._hold(var)

    add_variable = add_weight

    def __deepcopy__(self, memo: dict[int, Any]) -> "Layer":
        """A copy made before the first call gets variables of its own. Tensors are shared."""
        twin = memo[id(self)] = copy.copy(self)
        state = vars(self) | {"_original": None}
        vars(twin).update(_map_nest(lambda part: part if tf.is_tensor(part) else copy.deepcopy(part, memo), state))
        return twin

    def build(self, input_shape: Any) -> None:
        """Creates the variables."""

    def call(self, inputs: Any, *args: Any, **kwargs: Any) -> Any:
        return inputs

    def _was_first_called_elsewhere(self) -> bool:
        """Whether this step has left out the block in which the layer chose its scope."""
        original, visit = self._original, _context.visit
        if original is None or original is self or not original.built:
            return False
        return visit is None or visit.recorded is not original._first_use.block

    @contextlib.contextmanager
    def _in_own_scope(self, scope: Any) -> Iterator[bool]:
        """Tells whether the variables are still to be created."""
        first = needs_build = vars(self).setdefault("_first_use", _FirstUse())()
        if first and self._was_first_called_elsewhere():
            first, self._scope, self.scope_name = False, self._original._scope, self._original.scope_name
        if first:
            chosen = self._given_scope or scope or (self.name if self._reuse else None)
            with variable_scope(chosen, self.name) as self._scope:
                self.scope_name = self._scope.name
        reuse, getter = self._reuse or not first, self._getter()
        entered = variable_scope(self._scope, reuse=reuse, custom_getter=getter, auxiliary_name_scope=False)
        with entered, name_scope(self._scope.original_name_scope):
            yield needs_build

    def __call__(self, inputs: Any, *args: Any, scope: Any = None, **kwargs: Any) -> Any:
        if not isinstance(inputs, (list, tuple, dict, tf.SparseTensor)):
            inputs = tf.convert_to_tensor(inputs)
        with self._in_own_scope(scope) as needs_build:
            if needs_build:
                self._dtype = self._dtype or getattr(tf.nest.flatten(inputs)[0], "dtype", None)
                self._is_called = True
                self.build(tf.nest.map_structure(lambda value: getattr(value, "shape", None), inputs))
                self.built = True
            outputs = self.call(inputs, *args, **kwargs)
            if self._activity_regularizer:
                batch_size = tf.cast(tf.shape(outputs)[0], outputs.dtype)
                add_to_collection(GraphKeys.REGULARIZATION_LOSSES, self._activity_regularizer(outputs) / batch_size)
        return outputs

    def apply(self, inputs: Any, *args: Any, **kwargs: Any) -> Any:
        return self(inputs, *args, **kwargs)


def _as_function(layer: type[Layer], inputs: Any, arguments: dict[str, Any], **call_arguments: Any) -> Any:
    """Makes a layer and calls it. The name of a function's layer is its scope as it stands, never numbered."""
    others = ("layer", "inputs", "reuse", *call_arguments)
    settings = {key: value for key, value in arguments.items() if key not in others}
    return layer(**settings, _scope=arguments["name"], _reuse=arguments["reuse"])(inputs, **call_arguments)


class _Affine(Layer):
    """A kernel, a bias and an activation."""

    def __init__(self, size: int, arguments: dict[str, Any]) -> None:
        regularizer = arguments["activity_regularizer"]
        super().__init__(
            arguments["trainable"], arguments["name"], activity_regularizer=regularizer, **arguments["kwargs"]
        )
        self._size, self._arguments = int(size), arguments
        self._channels_first = arguments.get("data_format") == "channels_first"
        self.use_bias, self.activation = arguments["use_bias"], _activation(arguments["activation"])

    def _add(self, role: str, shape: list[int], name: str | None = None) -> Any:
        initializer, regularizer, constraint = (
            self._arguments[f"{role}_{part}"] for part in ("initializer", "regularizer", "constraint")
        )
        return self.add_weight(name or role, shape, None, initializer, regularizer, constraint=constraint)

    def build(self, input_shape: Any) -> None:
        channels = input_shape[1 if self._channels_first else -1]
        if channels is None:
            raise ValueError(f"The channel dimension of the inputs to {self.scope_name} should be defined")
        self._add_kernels(channels)
        self.bias = self._add("bias", [self._size]) if self.use_bias else None

    def _add_kernels(self, channels: int) -> None:
        self.kernel = self._add("kernel", [channels, self._size])

    def _transform(self, inputs: Any) -> Any:
        return _dense(inputs, self.kernel)

    def call(self, inputs: Any, *args: Any, **kwargs: Any) -> Any:
        outputs = _add_bias(self._transform(inputs), self.bias, self._channels_first)
        return (self.activation or tf.identity)(outputs)


class Dense(_Affine):
    def __init__(
        self,
        units: int,
        activation: Any = None,
        use_bias: bool = True,
        kernel_initializer: Any = None,
        bias_initializer: Any = zeros_initializer,
        kernel_regularizer: Any = None,
        bias_regularizer: Any = None,
        activity_regularizer: Any = None,
        kernel_constraint: Any = None,
        bias_constraint: Any = None,
        trainable: bool = True,
        name: Any = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(units, dict(locals()))
        self.units = int(units)

    def build(self, input_shape: Any) -> None:
        """A program may call this itself, in order to use the kernel before the layer's first call."""
        with contextlib.nullcontext(True) if self._is_called else self._in_own_scope(None) as needs_build:
            if needs_build:
                super().build(tf.TensorShape(input_shape))
                self.built = True


def dense(
    inputs: Any,
    units: int,
    activation: Any = None,
    use_bias: bool = True,
    kernel_initializer: Any = None,
    bias_initializer: Any = zeros_initializer,
    kernel_regularizer: Any = None,
    bias_regularizer: Any = None,
    activity_regularizer: Any = None,
    kernel_constraint: Any = None,
    bias_constraint: Any = None,
    trainable: bool = True,
    name: Any = None,
    reuse: Any = None,
) -> Any:
    return _as_function(Dense, inputs, locals())


def dropout(
    inputs: Any,
    rate: Any = 0.5,
    noise_shape: Any = None,
    seed: int | None = None,
    training: Any = False,
    name: Any = None,
) -> Any:
    return _drop(inputs, rate, noise_shape, seed, training)


class Dropout(Layer):
    def __init__(
        self, rate: Any = 0.5, noise_shape: Any = None, seed: int | None = None, name: Any = None, **kwargs: Any
    ) -> None:
        super().__init__(name=name, **kwargs)
        self.rate, self.noise_shape, self.seed = rate, noise_shape, seed

    def call(self, inputs: Any, training: Any = False, *args: Any, **kwargs: Any) -> Any:
        return _drop(inputs, self.rate, self.noise_shape, self.seed, training)


def flatten(inputs: Any, name: Any = None, data_format: str = "channels_last") -> Any:
    return _flatten(inputs, data_format == "channels_first")


class Flatten(Layer):
    def __init__(self, data_format: str | None = None, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self._channels_first = data_format == "channels_first"

    def call(self, inputs: Any, *args: Any, **kwargs: Any) -> Any:
        return _flatten(inputs, self._channels_first)
