"""Turns tensors into the NumPy values that a step returns."""

from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf

from .nests import _map_nest


class SparseTensorValue(NamedTuple):
    indices: Any
    values: Any
    dense_shape: Any


class IndexedSlicesValue(NamedTuple):
    values: Any
    indices: Any
    dense_shape: Any


def _dense_parts(value: Any) -> Any:
    """A result as a nest of dense tensors and plain values."""
    if isinstance(value, tf.SparseTensor):
        return SparseTensorValue(value.indices, value.values, value.dense_shape)
    if isinstance(value, tf.IndexedSlices):
        return IndexedSlicesValue(value.values, value.indices, value.dense_shape)
    if isinstance(value, tf.Variable):
        return tf.convert_to_tensor(value)
    return None if isinstance(value, tf.Operation) else value


def to_numpy(structure: Any) -> Any:
    """The same structure, with NumPy values for its tensors and variables."""
    parts = _map_nest(_dense_parts, structure)
    return _map_nest(lambda value: value.numpy() if isinstance(value, tf.Tensor) else value, parts)


def as_number(value: Any) -> Any:
    """The element of an array that has just one. NumPy no longer takes the array itself for a number."""
    return np.asarray(value).item() if np.size(value) == 1 else value


def array_of_rows(rows: Any) -> Any:
    """`np.array`, which used to make an array of objects from rows whose parts differ in length.

    Among numbers, it took an array of one element for a number.
    """
    try:
        return np.array(rows)
    except ValueError:
        if all(np.isscalar(row) or getattr(row, "size", 0) == 1 for row in rows):
            return np.array([as_number(row) for row in rows])
        return np.array(rows, dtype=object)


def as_index(members: list[Any]) -> Any:
    """NumPy used to take a list that holds an array or a sequence for one index for each axis."""
    is_several = any(isinstance(each, (np.ndarray, list, tuple, range, slice)) for each in members)
    return tuple(members) if is_several else members
