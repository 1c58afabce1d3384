"""The layers of tf.keras that hold other layers, or the program's own code, as they were in a session's graph."""

import inspect
from typing import Any

import tensorflow as tf

from .keras_base import _KerasLayer, _mask_of
from .layers import Layer
from .recurrence import _size_of
from .store import current_store


def _distinct(items: Any) -> list[Any]:
    return list({id(item): item for item in items}.values())


class KerasLayer(_KerasLayer):
    """A base class. The variables and layers in its attributes count as its own."""

    def __init__(
        self, trainable: bool = True, name: Any = None, dtype: Any = None, dynamic: bool = False, **kwargs: Any
    ) -> None:
        super().__init__(trainable, name, dtype, **kwargs)

    def __setattr__(self, name: str, value: Any) -> None:
        for part in tf.nest.flatten(value):
            if isinstance(part, tf.Variable):
                self._hold(part)
        super().__setattr__(name, value)

    def _parts(self) -> list[Any]:
        """The layers that it holds, and the variables that were put into its lists later."""
        held = tf.nest.flatten([value for key, value in vars(self).items() if key not in ("_original", "_from_build")])
        own = vars(self).get("_weights", {})
        return _distinct(part for part in held if isinstance(part, (Layer, tf.Variable)) and id(part) not in own)

    def _gathered(self, attribute: str) -> list[Any]:
        return [var for part in self._parts() for var in getattr(part, attribute, [part])]

    def _in_order(self, own: list[Any], nested: list[Any]) -> list[Any]:
        return own + nested

    @property
    def variables(self) -> list[Any]:
        return _distinct([*self.trainable_variables, *self._in_order(self._held(), self._gathered("variables"))])

    @property
    def trainable_variables(self) -> list[Any]:
        every = self._in_order(self._held(), self._gathered("trainable_variables"))
        return [var for var in _distinct(every) if var.trainable and self.trainable]


class KerasModel(KerasLayer):
    """A base class for a model that is only called. It lists its layers' variables ahead of its own."""

    def __init__(self, name: Any = None, trainable: bool = True, **kwargs: Any) -> None:
        super().__init__(trainable, name, **kwargs)

    def _in_order(self, own: list[Any], nested: list[Any]) -> list[Any]:
        return nested + own

    @property
    def variables(self) -> list[Any]:
        return _distinct(self._gathered("variables") + sorted(self._held(), key=lambda var: not var.trainable))


class KerasSequential(KerasModel):
    """If its first layer states the shape of its input, each layer is built as it is added."""

    _kind = "sequential"

    def __init__(self, layers: Any = None, name: Any = None) -> None:
        super().__init__(name)
        self._layers: list[Any] = []
        self._last_output: Any = None
        for layer in tf.nest.flatten(layers or []):
            self.add(layer)

    def add(self, layer: Any) -> None:
        if not self._layers and layer._batch_input_shape:
            self._batch_input_shape, self._dtype = layer._batch_input_shape, layer.dtype
            self._last_output = tf.TensorSpec(layer._batch_input_shape, layer.dtype or tf.float32)
        self._layers.append(layer)
        if self._last_output is not None:
            outputs: list[Any] = []

            def trace(inputs: Any) -> None:
                if not outputs:  # tf.function traces twice when it sees a variable created
                    outputs.append(layer(inputs))

            tf.function(trace, autograph=False).get_concrete_function(self._last_output)
            self._last_output = tf.TensorSpec.from_tensor(outputs[0])

    def call(self, inputs: Any, training: Any = None, mask: Any = None, *args: Any, **kwargs: Any) -> Any:
        if mask is not None and mask is not _mask_of(inputs):
            raise NotImplementedError("a Sequential in a graph takes a mask only from the layer before it")
        for layer in self._layers:
            inputs = layer(inputs, training=training)
        return inputs


class KerasTimeDistributed(_KerasLayer):
    _kind, _keeps_mask = "time_distributed", True

    def __init__(self, layer: Any, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.layer = layer

    def _held(self) -> list[Any]:
        return list(self.layer.variables)

    def _build_for(self, inputs: Any) -> None:
        self.layer._build_for(tf.TensorSpec([None, *inputs.shape[2:]], tf.float32))

    def call(self, inputs: Any, training: Any = None, mask: Any = None, *args: Any, **kwargs: Any) -> Any:
        def sizes(tensor: Any, start: int) -> list[Any]:
            return [_size_of(tensor, axis) for axis in range(start, tensor.shape.rank)]

        rows = tf.reshape(inputs, [-1, *sizes(inputs, 2)])
        rows._keras_mask = None if mask is None else tf.reshape(mask, [-1, *sizes(mask, 2)])
        outputs = self.layer(rows, training=training)
        return tf.reshape(outputs, [-1, _size_of(inputs, 1), *sizes(outputs, 1)])


class KerasLambda(_KerasLayer):
    _kind = "lambda"

    def __init__(
        self, function: Any, output_shape: Any = None, mask: Any = None, arguments: Any = None, **kwargs: Any
    ) -> None:
        if mask is not None:
            raise NotImplementedError("a Lambda in a graph computes no mask")
        super().__init__(**kwargs)
        self.function, self.arguments = function, arguments or {}

    def call(self, inputs: Any, mask: Any = None, training: Any = None, *args: Any, **kwargs: Any) -> Any:
        wanted, count = inspect.getfullargspec(self.function).args, len(current_store().variables)
        extra = {key: value for key, value in (("mask", mask), ("training", training)) if key in wanted}
        outputs = self.function(inputs, **(self.arguments | extra))
        if len(current_store().variables) > count:
            raise NotImplementedError("the function of a Lambda in a graph can't create variables")
        return outputs
