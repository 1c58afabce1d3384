"""Sizes of axes, which TensorFlow 2 gives as plain numbers."""

from typing import Any

import numpy as np
import tensorflow as tf


class Dimension(int):
    """A known size. An unknown one is None, as it is in a shape."""

    def __new__(cls, value: Any) -> Any:
        return None if value is None else super().__new__(cls, value)

    @property
    def value(self) -> int:
        return int(self)


def whole_sizes(shape: Any) -> Any:
    """A shape with 4 for 4.0, as `8 / 2` gives, or for "4" from a file. TensorFlow 2 refuses such sizes."""
    if isinstance(shape, (list, tuple)) or (isinstance(shape, np.ndarray) and shape.ndim):
        return [whole_sizes(size) for size in shape]
    is_whole = isinstance(shape, (float, np.floating)) and shape == int(shape)
    return int(shape) if is_whole or isinstance(shape, str) else shape


def _known_sizes(sizes: Any) -> Any:
    """The static shape that a vector stands for. `tf.get_static_value` knows either all of the sizes or none."""
    return tf.fill(sizes, False).shape


def shape_text(shape: Any) -> str:
    """A shape as TensorFlow 1 printed it."""
    return str(shape).replace("None", "?")
