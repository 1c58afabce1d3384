"""The mean and variance, with TensorFlow 1's second derivatives. A gradient penalty trains on those."""

from typing import Any

import tensorflow as tf


def moments(
    x: Any, axes: Any, shift: Any = None, name: Any = None, keep_dims: Any = None, keepdims: Any = None
) -> tuple[Any, Any]:
    """The variance takes the mean for a constant. tf.nn.moments now corrects for that."""
    x, keepdims = tf.convert_to_tensor(x), bool(keepdims or keep_dims)
    wide = tf.cast(x, tf.float32) if x.dtype == tf.float16 else x
    centre = tf.reduce_mean(wide, axes, keepdims=True)
    variance = tf.reduce_mean(tf.math.squared_difference(wide, tf.stop_gradient(centre)), axes, keepdims)
    return tf.cast(centre if keepdims else tf.squeeze(centre, axes), x.dtype), tf.cast(variance, x.dtype)
