"""slim's losses, streaming metrics and training op. Predictions come before labels, and weights match leading axes."""

from collections.abc import Callable
from typing import Any

import tensorflow as tf

from .collected import apply_updates
from .losses import (
    Reduction,
    absolute_difference_loss,
    compute_weighted_loss,
    hinge_loss,
    log_loss,
    mean_squared_error_loss,
    sigmoid_cross_entropy_loss,
    softmax_cross_entropy_loss,
    sparse_softmax_cross_entropy_loss,
)
from .metrics import _Metric, metric_accuracy, metric_mean_squared_error, metric_precision, metric_recall
from .variables import get_or_create_global_step, variable_name


def _slim_loss(loss: Callable[..., Any], labels: Any, predictions: Any, weights: Any, **options: Any) -> Any:
    losses = loss(labels, predictions, loss_collection=None, reduction=Reduction.NONE, **options)
    weights = tf.cast(weights, tf.float32)
    padding = tf.ones([tf.maximum(tf.rank(losses) - tf.rank(weights), 0)], tf.int32)
    shape = tf.concat([tf.shape(weights), padding], 0)[: tf.rank(losses)]
    return compute_weighted_loss(losses, tf.reshape(weights, shape))


def slim_absolute_difference(predictions: Any, labels: Any = None, weights: Any = 1.0, scope: Any = None) -> Any:
    return _slim_loss(absolute_difference_loss, labels, predictions, weights)


def slim_mean_squared_error(predictions: Any, labels: Any = None, weights: Any = 1.0, scope: Any = None) -> Any:
    return _slim_loss(mean_squared_error_loss, labels, predictions, weights)


def slim_log_loss(
    predictions: Any, labels: Any = None, weights: Any = 1.0, epsilon: float = 1e-7, scope: Any = None
) -> Any:
    return _slim_loss(log_loss, labels, predictions, weights, epsilon=epsilon)


def slim_hinge_loss(logits: Any, labels: Any = None, scope: Any = None) -> Any:
    """Unlike the others, it is not reduced and joins no collection."""
    return hinge_loss(labels, logits, loss_collection=None, reduction=Reduction.NONE)


def slim_sigmoid_cross_entropy(
    logits: Any, multi_class_labels: Any, weights: Any = 1.0, label_smoothing: float = 0, scope: Any = None
) -> Any:
    return _slim_loss(sigmoid_cross_entropy_loss, multi_class_labels, logits, weights, label_smoothing=label_smoothing)


def slim_softmax_cross_entropy(
    logits: Any, onehot_labels: Any, weights: Any = 1.0, label_smoothing: float = 0, scope: Any = None
) -> Any:
    return _slim_loss(softmax_cross_entropy_loss, onehot_labels, logits, weights, label_smoothing=label_smoothing)


def slim_sparse_softmax_cross_entropy(logits: Any, labels: Any, weights: Any = 1.0, scope: Any = None) -> Any:
    return _slim_loss(sparse_softmax_cross_entropy_loss, tf.reshape(labels, [-1]), logits, weights)


def _predictions_first(metric: Callable[..., _Metric]) -> Callable[..., _Metric]:
    def streaming(
        predictions: Any,
        labels: Any,
        weights: Any = None,
        metrics_collections: Any = None,
        updates_collections: Any = None,
        name: str | None = None,
    ) -> _Metric:
        return metric(labels, predictions, weights, metrics_collections, updates_collections, name)

    return streaming


streaming_accuracy = _predictions_first(metric_accuracy)
streaming_mean_squared_error = _predictions_first(metric_mean_squared_error)
streaming_precision = _predictions_first(metric_precision)
streaming_recall = _predictions_first(metric_recall)


def _scaled_gradient(grad: Any, scale: Callable[[Any], Any]) -> Any:
    if isinstance(grad, tf.IndexedSlices):
        return tf.IndexedSlices(scale(grad.values), grad.indices, grad.dense_shape)
    return scale(grad)


def create_train_op(
    total_loss: Any,
    optimizer: Any,
    global_step: Any = "default",
    update_ops: Any = None,
    variables_to_train: Any = None,
    clip_gradient_norm: float = 0,
    summarize_gradients: bool = False,
    gate_gradients: int = 1,
    aggregation_method: Any = None,
    colocate_gradients_with_ops: bool = False,
    gradient_multipliers: Any = None,
    check_numerics: bool = True,
) -> Any:
    """Performs the queued updates and one step of the optimizer. Returns the loss from before them."""
    step = get_or_create_global_step() if isinstance(global_step, str) else global_step
    if update_ops is None:
        apply_updates()
    if check_numerics:
        total_loss = tf.debugging.check_numerics(total_loss, "LossTensor is inf or nan")

    def adjusted(grad: Any, var: Any) -> Any:
        factor = (gradient_multipliers or {}).get(variable_name(var))
        if factor is not None:
            grad = _scaled_gradient(grad, lambda values: values * factor)
        if clip_gradient_norm > 0:
            grad = _scaled_gradient(grad, lambda values: tf.clip_by_norm(values, clip_gradient_norm))
        return grad

    pairs = optimizer.compute_gradients(total_loss, variables_to_train)
    optimizer.apply_gradients([(adjusted(grad, var), var) for grad, var in pairs if grad is not None], step)
    return total_loss
