"""Functions of tf.keras whose namesakes in Keras 3 compute something else."""

from typing import Any

import tensorflow as tf


def _logits_if_known(activation: str, output: Any, from_logits: bool) -> tuple[Any, bool]:
    """Keras 3 clips probabilities, which caps the loss of a confident mistake and leaves it no gradient."""
    if not from_logits and tf.is_symbolic_tensor(output) and output.op.type == activation:
        return output.op.inputs[0], True
    return output, from_logits


def binary_crossentropy(target: Any, output: Any, from_logits: bool = False) -> Any:
    return tf.keras.backend.binary_crossentropy(target, *_logits_if_known("Sigmoid", output, from_logits))


def categorical_crossentropy(target: Any, output: Any, from_logits: bool = False, axis: int = -1) -> Any:
    return tf.keras.backend.categorical_crossentropy(target, *_logits_if_known("Softmax", output, from_logits), axis)


def sparse_categorical_crossentropy(target: Any, output: Any, from_logits: bool = False, axis: int = -1) -> Any:
    output, from_logits = _logits_if_known("Softmax", output, from_logits)
    return tf.keras.backend.sparse_categorical_crossentropy(target, output, from_logits, axis)


def binary_accuracy(y_true: Any, y_pred: Any, threshold: float = 0.5) -> Any:
    """The mean along the last axis, which Keras 3 leaves out."""
    return tf.keras.ops.mean(tf.keras.metrics.binary_accuracy(y_true, y_pred, threshold), -1)


def batch_dot(x: Any, y: Any, axes: Any = None) -> Any:
    """All axes but the last two are batch axes. For Keras 3 only the first is."""
    x_rank, rank = len(x.shape), len(y.shape)
    if rank < 4 or x_rank > rank:  # Here Keras 3 agrees, or 1.15 raised an error.
        return tf.keras.backend.batch_dot(x, y, axes)
    axes = (x_rank - 1, rank - 2) if axes is None else axes
    x_axis, y_axis = (axes, axes) if isinstance(axes, int) else axes
    padded = tf.convert_to_tensor(x)[(..., *[tf.newaxis] * (rank - x_rank))]
    product = tf.matmul(padded, y, adjoint_a=x_axis != rank - 1, adjoint_b=y_axis == rank - 1)
    return product if x_rank == rank else tf.squeeze(product, list(range(x_rank - 1, rank - 1)))


def keras_switch(condition: Any, then_expression: Any, else_expression: Any) -> Any:
    """A vector condition chooses whole rows; Keras 3 would broadcast it along the last axis."""
    if len(getattr(condition, "shape", None) or ()) == 1:
        then_expression = then_expression() if callable(then_expression) else then_expression
        rank = tf.convert_to_tensor(then_expression).shape.rank
        condition = condition[(..., *[tf.newaxis] * (rank - 1))]
    return tf.keras.backend.switch(condition, then_expression, else_expression)
