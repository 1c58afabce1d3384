"""Jacobians of tensors that are already computed."""

from typing import Any

import tensorflow as tf

from .gradients import gradients
from .store import _building


def _gradient_rows(columns: Any, x: Any) -> Any:
    """For each column of a matrix, the gradient of its sum. None if `x` plays no part."""
    count = tf.shape(columns)[1]
    whole = gradients(columns, x)[0]
    if whole is None:
        return None
    if _building():
        return tf.repeat(whole[None], count, 0)

    def row(index: Any) -> Any:
        return tf.convert_to_tensor(gradients(tf.gather(columns, index, axis=1), x)[0])

    indices = tf.range(count)
    return tf.stack(list(map(row, indices))) if tf.executing_eagerly() else tf.vectorized_map(row, indices)


def _in_shape(rows: Any, y: Any, x: Any, shared_axes: int = 0) -> Any:
    result = tf.reshape(rows, tf.concat([tf.shape(y), tf.shape(x)[shared_axes:]], 0))
    return tf.ensure_shape(result, y.shape.concatenate(x.shape[shared_axes:]))


def jacobian(output: Any, inputs: Any, use_pfor: bool = True, parallel_iterations: Any = None) -> Any:
    """The derivative of each element of `output` by each element of each of `inputs`."""

    def by(x: Any) -> Any:
        rows = _gradient_rows(tf.reshape(output, [1, -1]), x)
        return None if rows is None else _in_shape(rows, output, x)

    return tf.nest.map_structure(by, inputs)


def batch_jacobian(output: Any, inp: Any, use_pfor: bool = True, parallel_iterations: Any = None) -> Any:
    """The Jacobian of each example of `output` by the same example of `inp`."""
    rows = _gradient_rows(tf.reshape(output, [tf.shape(output)[0], -1]), inp)
    return None if rows is None else _in_shape(tf.experimental.numpy.swapaxes(rows, 0, 1), output, inp, 1)
