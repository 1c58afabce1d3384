"""The layers of tf.keras that merge several inputs, as they were in a session's graph."""

import functools
import operator
from collections.abc import Callable
from typing import Any

import tensorflow as tf

from .keras_base import _KerasLayer


def _merged(operation: Callable[[Any, Any], Any], inputs: Any) -> Any:
    """An input of lower rank gains its axes after the batch's, and not before it as in broadcasting."""
    parts = [tf.convert_to_tensor(part) for part in inputs]
    rank = max(part.shape.rank for part in parts)
    for index in range(len(parts)):
        while parts[index].shape.rank < rank:
            parts[index] = tf.expand_dims(parts[index], 1)
    return functools.reduce(operation, parts)


class _KerasMerge(_KerasLayer):
    _operation: Any

    def _output_mask(self, inputs: Any, mask: Any) -> Any:
        masks = [tf.cast(each, tf.bool) for each in mask or () if each is not None]
        return functools.reduce(tf.logical_and, masks) if masks else None

    def call(self, inputs: Any, *args: Any, **kwargs: Any) -> Any:
        return _merged(self._operation, inputs)


class KerasAdd(_KerasMerge):
    _kind, _operation = "add", staticmethod(operator.add)


class KerasSubtract(_KerasMerge):
    _kind, _operation = "subtract", staticmethod(operator.sub)


class KerasMultiply(_KerasMerge):
    _kind, _operation = "multiply", staticmethod(operator.mul)


class KerasMaximum(_KerasMerge):
    _kind, _operation = "maximum", staticmethod(tf.maximum)


class KerasMinimum(_KerasMerge):
    _kind, _operation = "minimum", staticmethod(tf.minimum)


class KerasAverage(KerasAdd):
    _kind = "average"

    def call(self, inputs: Any, *args: Any, **kwargs: Any) -> Any:
        return super().call(inputs) / len(inputs)


class KerasConcatenate(_KerasMerge):
    _kind = "concatenate"

    def __init__(self, axis: int = -1, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.axis = axis

    def _output_mask(self, inputs: Any, mask: Any) -> Any:
        if mask is None or self.axis in (-1, inputs[0].shape.rank - 1):
            return super()._output_mask(inputs, mask)
        kept = [
            tf.ones_like(x[..., 0], tf.bool) if each is None else each for x, each in zip(inputs, mask, strict=True)
        ]
        return tf.concat(kept, self.axis % inputs[0].shape.rank)

    def call(self, inputs: Any, *args: Any, **kwargs: Any) -> Any:
        return tf.concat(inputs, self.axis)


def keras_concatenate(inputs: Any, axis: int = -1, **kwargs: Any) -> Any:
    return KerasConcatenate(axis, **kwargs)(inputs)


def keras_add(inputs: Any, **kwargs: Any) -> Any:
    return KerasAdd(**kwargs)(inputs)


def keras_subtract(inputs: Any, **kwargs: Any) -> Any:
    return KerasSubtract(**kwargs)(inputs)


def keras_multiply(inputs: Any, **kwargs: Any) -> Any:
    return KerasMultiply(**kwargs)(inputs)


def keras_average(inputs: Any, **kwargs: Any) -> Any:
    return KerasAverage(**kwargs)(inputs)


def keras_maximum(inputs: Any, **kwargs: Any) -> Any:
    return KerasMaximum(**kwargs)(inputs)


def keras_minimum(inputs: Any, **kwargs: Any) -> Any:
    return KerasMinimum(**kwargs)(inputs)
