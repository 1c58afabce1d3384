"""Weighted losses. By default they average over the elements whose weight isn't zero, and join a collection."""

import functools
from collections.abc import Callable
from typing import Any

import tensorflow as tf

from .collected import GraphKeys, add_to_collection, get_collection


class Reduction:
    NONE = "none"
    SUM = "weighted_sum"
    MEAN = "weighted_mean"
    SUM_OVER_BATCH_SIZE = "weighted_sum_over_batch_size"
    SUM_BY_NONZERO_WEIGHTS = SUM_OVER_NONZERO_WEIGHTS = "weighted_sum_by_nonzero_weights"


def add_loss(loss: Any, loss_collection: Any = GraphKeys.LOSSES) -> None:
    if loss_collection:
        add_to_collection(loss_collection, loss)


def get_losses(scope: str | None = None, loss_collection: Any = GraphKeys.LOSSES) -> list[Any]:
    return get_collection(loss_collection, scope)


def get_regularization_losses(scope: str | None = None) -> list[Any]:
    return get_collection(GraphKeys.REGULARIZATION_LOSSES, scope)


def get_regularization_loss(scope: str | None = None, name: Any = None) -> Any:
    return tf.add_n(get_regularization_losses(scope) or [tf.constant(0.0)])


def get_total_loss(add_regularization_losses: bool = True, name: Any = None, scope: str | None = None) -> Any:
    return tf.add_n(get_losses(scope) + (get_regularization_losses(scope) if add_regularization_losses else []))


def compute_weighted_loss(
    losses: Any,
    weights: Any = 1.0,
    scope: Any = None,
    loss_collection: Any = GraphKeys.LOSSES,
    reduction: str = Reduction.SUM_BY_NONZERO_WEIGHTS,
) -> Any:
    losses = tf.convert_to_tensor(losses)
    weights = tf.cast(weights, tf.float32)
    loss = weighted = tf.cast(losses, tf.float32) * weights
    if reduction != Reduction.NONE:
        loss = tf.reduce_sum(weighted)
    counted: dict[str, Callable[[], Any]] = {
        Reduction.MEAN: lambda: weights,
        Reduction.SUM_BY_NONZERO_WEIGHTS: lambda: tf.cast(weights != 0, tf.float32),
        Reduction.SUM_OVER_BATCH_SIZE: lambda: 1.0,
    }
    if reduction in counted:
        loss = tf.math.divide_no_nan(loss, tf.reduce_sum(tf.ones_like(weighted) * counted[reduction]()))
    elif reduction not in (Reduction.NONE, Reduction.SUM):
        raise ValueError(f"Invalid reduction: {reduction}")
    loss = tf.cast(loss, losses.dtype)
    add_loss(loss, loss_collection)
    return loss


def _float_pair(labels: Any, predictions: Any) -> tuple[Any, Any]:
    labels, predictions = tf.cast(labels, tf.float32), tf.cast(predictions, tf.float32)
    predictions.shape.assert_is_compatible_with(labels.shape)
    return labels, predictions


def _without_last_axis(tensor: Any, other: Any, excess: int = 1) -> Any:
    """Drops a last axis of size 1 from a tensor that has `excess` axes more than `other`."""
    rank = tensor.shape.rank
    if rank == 0 or (rank is not None and tensor.shape[-1] not in (1, None)):
        return tensor
    if rank is not None and other.shape.rank is not None:
        return tf.squeeze(tensor, -1) if rank == other.shape.rank + excess else tensor
    # Only the run knows the ranks. Left as it is, [N, 1] would broadcast against [N].
    kept = tf.rank(tensor) - tf.cast(tf.rank(tensor) == tf.rank(other) + excess, tf.int32)
    return tf.reshape(tensor, tf.shape(tensor)[:kept])


def absolute_difference_loss(
    labels: Any,
    predictions: Any,
    weights: Any = 1.0,
    scope: Any = None,
    loss_collection: Any = GraphKeys.LOSSES,
    reduction: str = Reduction.SUM_BY_NONZERO_WEIGHTS,
) -> Any:
    labels, predictions = _float_pair(labels, predictions)
    return compute_weighted_loss(tf.abs(predictions - labels), weights, scope, loss_collection, reduction)


def mean_squared_error_loss(
    labels: Any,
    predictions: Any,
    weights: Any = 1.0,
    scope: Any = None,
    loss_collection: Any = GraphKeys.LOSSES,
    reduction: str = Reduction.SUM_BY_NONZERO_WEIGHTS,
) -> Any:
    labels, predictions = _float_pair(labels, predictions)
    losses = tf.math.squared_difference(predictions, labels)
    return compute_weighted_loss(losses, weights, scope, loss_collection, reduction)


def log_loss(
    labels: Any,
    predictions: Any,
    weights: Any = 1.0,
    epsilon: float = 1e-7,
    scope: Any = None,
    loss_collection: Any = GraphKeys.LOSSES,
    reduction: str = Reduction.SUM_BY_NONZERO_WEIGHTS,
) -> Any:
    labels, predictions = _float_pair(labels, predictions)
    losses = -labels * tf.math.log(predictions + epsilon) - (1 - labels) * tf.math.log(1 - predictions + epsilon)
    return compute_weighted_loss(losses, weights, scope, loss_collection, reduction)


def huber_loss(
    labels: Any,
    predictions: Any,
    weights: Any = 1.0,
    delta: Any = 1.0,
    scope: Any = None,
    loss_collection: Any = GraphKeys.LOSSES,
    reduction: str = Reduction.SUM_BY_NONZERO_WEIGHTS,
) -> Any:
    labels, predictions = _float_pair(labels, predictions)
    error = tf.abs(predictions - labels)
    near = tf.minimum(error, delta)
    return compute_weighted_loss(0.5 * near * near + delta * (error - near), weights, scope, loss_collection, reduction)


def hinge_loss(
    labels: Any,
    logits: Any,
    weights: Any = 1.0,
    scope: Any = None,
    loss_collection: Any = GraphKeys.LOSSES,
    reduction: str = Reduction.SUM_BY_NONZERO_WEIGHTS,
) -> Any:
    labels, logits = _float_pair(labels, logits)
    return compute_weighted_loss(tf.nn.relu(1 - (2 * labels - 1) * logits), weights, scope, loss_collection, reduction)


def cosine_distance_loss(
    labels: Any,
    predictions: Any,
    axis: Any = None,
    weights: Any = 1.0,
    scope: Any = None,
    loss_collection: Any = GraphKeys.LOSSES,
    reduction: str = Reduction.SUM_BY_NONZERO_WEIGHTS,
    dim: Any = None,
) -> Any:
    labels, predictions = _float_pair(labels, predictions)
    losses = 1 - tf.reduce_sum(predictions * labels, dim if axis is None else axis, keepdims=True)
    return compute_weighted_loss(losses, weights, scope, loss_collection, reduction)


def sigmoid_cross_entropy_loss(
    multi_class_labels: Any,
    logits: Any,
    weights: Any = 1.0,
    label_smoothing: float = 0,
    scope: Any = None,
    loss_collection: Any = GraphKeys.LOSSES,
    reduction: str = Reduction.SUM_BY_NONZERO_WEIGHTS,
) -> Any:
    logits = tf.convert_to_tensor(logits)
    labels = tf.cast(multi_class_labels, logits.dtype)
    if label_smoothing > 0:
        labels = labels * (1 - label_smoothing) + 0.5 * label_smoothing
    losses = tf.nn.sigmoid_cross_entropy_with_logits(labels, logits)
    return compute_weighted_loss(losses, weights, scope, loss_collection, reduction)


def softmax_cross_entropy_loss(
    onehot_labels: Any,
    logits: Any,
    weights: Any = 1.0,
    label_smoothing: float = 0,
    scope: Any = None,
    loss_collection: Any = GraphKeys.LOSSES,
    reduction: str = Reduction.SUM_BY_NONZERO_WEIGHTS,
) -> Any:
    logits = tf.convert_to_tensor(logits)
    labels = tf.cast(onehot_labels, logits.dtype)
    if label_smoothing > 0:
        labels = labels * (1 - label_smoothing) + label_smoothing / tf.cast(tf.shape(labels)[-1], logits.dtype)
    losses = tf.nn.softmax_cross_entropy_with_logits(tf.stop_gradient(labels), logits)
    return compute_weighted_loss(losses, weights, scope, loss_collection, reduction)


def sparse_softmax_cross_entropy_loss(
    labels: Any,
    logits: Any,
    weights: Any = 1.0,
    scope: Any = None,
    loss_collection: Any = GraphKeys.LOSSES,
    reduction: str = Reduction.SUM_BY_NONZERO_WEIGHTS,
) -> Any:
    logits = tf.convert_to_tensor(logits)
    labels, weights = (_without_last_axis(tf.convert_to_tensor(value), logits, excess=0) for value in (labels, weights))
    losses = tf.nn.sparse_softmax_cross_entropy_with_logits(labels, logits)
    return compute_weighted_loss(losses, weights, scope, loss_collection, reduction)


def mean_pairwise_squared_error(
    labels: Any, predictions: Any, weights: Any = 1.0, scope: Any = None, loss_collection: Any = GraphKeys.LOSSES
) -> Any:
    """Compares the differences between the elements of each example, and sums over the batch."""
    labels, predictions = _float_pair(labels, predictions)
    errors, weights = predictions - labels, tf.cast(weights, tf.float32)
    total = functools.partial(tf.reduce_sum, axis=tf.range(1, tf.rank(errors)), keepdims=True)
    count = total(tf.ones_like(errors) * tf.cast(weights != 0, tf.float32))
    spread = total(tf.square(errors)) - tf.math.divide_no_nan(tf.square(total(errors)), count)
    loss = tf.reduce_sum(2 * tf.math.divide_no_nan(spread, tf.maximum(count - 1, 0)) * weights)
    add_loss(loss, loss_collection)
    return loss


def cosine_similarity(y_true: Any, y_pred: Any, axis: int = -1) -> Any:
    """Keras 3's loss of this name has the opposite sign."""
    return tf.reduce_sum(tf.math.l2_normalize(y_true, axis) * tf.math.l2_normalize(y_pred, axis), axis)
