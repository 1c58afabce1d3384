"""Activations that Keras 3 defines in another way."""

from typing import Any

import tensorflow as tf


def hard_sigmoid(x: Any) -> Any:
    """With a slope of 1/5, where Keras 3 has 1/6."""
    return tf.clip_by_value(0.2 * x + 0.5, 0.0, 1.0)
