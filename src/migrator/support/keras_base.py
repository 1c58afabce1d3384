"""What all layers of tf.keras did in a session's graph.

Their variables are in the store and its collections, where optimizers and savers look for them.
"""

import contextvars
import inspect
from typing import Any

import tensorflow as tf

from .layers import Layer, _numbered
from .nests import _leaves
from .scopes import name_scope
from .store import _entered, once
from .variables import _initializer_call, variable

_TRAINING: contextvars.ContextVar[Any] = contextvars.ContextVar("training", default=None)


def _keras_initializer(given: Any) -> Any:
    given = "glorot_uniform" if given is None else given
    return tf.keras.initializers.get(given) if isinstance(given, str) else given


def _mask_of(inputs: Any) -> Any:
    masks = tf.nest.map_structure(lambda part: getattr(part, "_keras_mask", None), inputs)
    return masks if any(mask is not None for mask in tf.nest.flatten(masks)) else None


class _KerasLayer(Layer):
    """Unlike a layer of tf.layers, it takes no notice of variable scopes, and never shares variables by name.

    Its penalties and updates joined no collection, so a session that didn't ask the layer for them ignored them.
    """

    _is_called = True  # Only a call builds it.
    _kind = ""  # The name of the first such layer in a graph, if it is not the class's.
    _keeps_mask = False
    _batch_input_shape: Any = None

    def __init__(self, trainable: bool = True, name: Any = None, dtype: Any = None, **kwargs: Any) -> None:
        if kwargs.get("weights") is not None:
            raise NotImplementedError("a Keras layer in a graph takes no `weights`")
        self.trainable, self._dtype = trainable, dtype and tf.as_dtype(dtype)
        kind = self._kind or self.name
        self._original, self._name = once(lambda: (self, name or _numbered(kind)), kind)
        if "input_dim" in kwargs:
            kwargs.setdefault("input_shape", [kwargs["input_dim"]])
        if "input_shape" in kwargs:
            kwargs.setdefault("batch_input_shape", [kwargs.get("batch_size"), *kwargs["input_shape"]])
        self._batch_input_shape = kwargs.get("batch_input_shape")

    @property
    def trainable_variables(self) -> list[Any]:
        return [var for var in self._held() if var.trainable and self.trainable]

    @property
    def non_trainable_variables(self) -> list[Any]:
        trained = set(map(id, self.trainable_variables))
        return [var for var in self.variables if id(var) not in trained]

    weights = property(lambda self: self.variables)
    trainable_weights = property(lambda self: self.trainable_variables)
    non_trainable_weights = property(lambda self: self.non_trainable_variables)

    def add_weight(
        self,
        name: Any = None,
        shape: Any = (),
        dtype: Any = None,
        initializer: Any = None,
        regularizer: Any = None,
        trainable: Any = None,
        constraint: Any = None,
    ) -> Any:
        """Even a frozen layer's variables are among the store's trainable ones."""
        dtype = tf.as_dtype(dtype or self._dtype or tf.float32)
        initializer = _keras_initializer("zeros" if initializer is None and not dtype.is_floating else initializer)
        source = _initializer_call(name, initializer, tf.TensorShape(shape or ()), dtype)
        constraint = tf.keras.constraints.get(constraint) if isinstance(constraint, str) else constraint
        return self._hold(variable(source, trainable, name=name, dtype=dtype, constraint=constraint))

    add_variable = add_weight

    def _build_for(self, inputs: Any) -> None:
        """Builds once. A layer that a replay makes again takes over what the build gave the original."""
        original = self._original or self
        if "_from_build" not in vars(original):
            before = {key: _leaves(value) for key, value in vars(original).items()}  # This keeps their ids taken.
            original._dtype = original._dtype or getattr(tf.nest.flatten(inputs)[0], "dtype", None)
            if not original.built:
                with _entered(visit=None), tf.init_scope():
                    original.build(tf.nest.map_structure(lambda value: getattr(value, "shape", None), inputs))
            original.built = True
            vars(original)["_from_build"] = {
                key: value
                for key, value in vars(original).items()
                if key not in before or [*map(id, before[key])] != [*map(id, _leaves(value))]
            }
        if not self.built:
            vars(self).update(vars(original)["_from_build"])

    def _output_mask(self, inputs: Any, mask: Any) -> Any:
        return mask if self._keeps_mask else None

    def __call__(self, inputs: Any, *args: Any, **kwargs: Any) -> Any:
        """A call that is given no `training` takes that of the layer around it, and no `mask` that of its inputs."""
        inputs = tf.nest.map_structure(lambda x: tf.convert_to_tensor(x) if hasattr(x, "__array__") else x, inputs)
        parameters = inspect.signature(self.call).parameters
        takes_any = any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values())
        given = dict(zip(list(parameters)[1:], args, strict=False)) | kwargs
        implied = {"training": _TRAINING.get(), "mask": _mask_of(inputs)}
        for key, value in implied.items():
            if key not in given and value is not None and (takes_any or key in parameters):
                kwargs[key] = value
        if not takes_any and "training" not in parameters:
            kwargs.pop("training", None)
        settled = implied | given
        outer = _TRAINING.set(settled["training"])
        try:
            with name_scope(self.name):
                self._build_for(inputs)
                outputs = self.call(inputs, *args, **kwargs)
        finally:
            _TRAINING.reset(outer)
        if (mask := self._output_mask(inputs, settled["mask"])) is not None:
            tf.nest.flatten(outputs)[0]._keras_mask = mask
        return outputs
