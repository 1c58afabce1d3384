"""Streaming metrics. Each returns two functions: one reads the metric, one adds the batch to it and then reads it."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
import tensorflow as tf

from .collected import GraphKeys
from .losses import _without_last_axis
from .scopes import variable_scope
from .store import _context
from .variables import variable

_Metric = tuple[Callable[[], Any], Callable[[], Any]]


def _streaming(name: Any, default_name: str, amounts: dict[str, Any], result: Callable[..., Any]) -> _Metric:
    """Keeps a running total of each amount in a local variable. `result` computes the metric from the totals."""
    keys = [GraphKeys.LOCAL_VARIABLES, GraphKeys.METRIC_VARIABLES]
    with variable_scope(name, default_name):
        totals = [
            variable(np.zeros(amount.shape, amount.dtype.as_numpy_dtype), False, keys, name=key)
            for key, amount in amounts.items()
        ]

    def value() -> Any:
        return result(*map(tf.convert_to_tensor, totals))

    def update() -> Any:
        # A count of a known size needs no batch, and must not grow at the end of the data.
        with tf.control_dependencies(list(amounts.values())):
            for total, amount in zip(totals, amounts.values(), strict=True):
                total.assign_add(amount)
        return value()

    # However often a step uses the result, as `2 * p * r / (p + r)` does, the batch counts once.
    return value, update if _context.step is None else functools.cache(update)


def _same_rank(labels: Any, predictions: Any) -> tuple[Any, Any]:
    labels, predictions = tf.convert_to_tensor(labels), tf.convert_to_tensor(predictions)
    return _without_last_axis(labels, predictions), _without_last_axis(predictions, labels)


def _with_last_axis(tensor: Any, other: Any) -> Any:
    """Adds a last axis to a tensor that has one axis fewer than `other`, unless it is known to be a scalar."""
    rank = tensor.shape.rank
    if rank == 0:
        return tensor
    if rank is not None and other.shape.rank is not None:
        return tensor[..., tf.newaxis] if rank + 1 == other.shape.rank else tensor
    added = tf.ones([tf.cast(tf.rank(tensor) + 1 == tf.rank(other), tf.int32)], tf.int32)
    return tf.reshape(tensor, tf.concat([tf.shape(tensor), added], 0))


def _weights_like(values: Any, weights: Any) -> Any:
    weights = _without_last_axis(tf.cast(1.0 if weights is None else weights, tf.float32), values)
    return _with_last_axis(weights, values) * tf.ones_like(values, tf.float32)


def _outcomes(labels: Any, predictions: Any, weights: Any) -> dict[str, Any]:
    labels, predictions = (tf.cast(value, tf.bool) for value in _same_rank(labels, predictions))
    weights = _weights_like(predictions, weights)
    cases = {
        "true_positives": labels & predictions,
        "false_negatives": labels & ~predictions,
        "true_negatives": ~labels & ~predictions,
        "false_positives": ~labels & predictions,
    }
    return {f"{key}/count": tf.reduce_sum(tf.cast(case, tf.float32) * weights) for key, case in cases.items()}


def _share(name: Any, default_name: str, outcomes: dict[str, Any], misses: str) -> _Metric:
    amounts = {key: outcomes[key] for key in ("true_positives/count", f"{misses}/count")}
    return _streaming(name, default_name, amounts, lambda hit, missed: tf.math.divide_no_nan(hit, hit + missed))


def metric_mean(
    values: Any,
    weights: Any = None,
    metrics_collections: Any = None,
    updates_collections: Any = None,
    name: str | None = None,
) -> _Metric:
    values = tf.cast(values, tf.float32)
    weights = _weights_like(values, weights)
    amounts = {"total": tf.reduce_sum(values * weights), "count": tf.reduce_sum(weights)}
    return _streaming(name, "mean", amounts, tf.math.divide_no_nan)


def metric_accuracy(
    labels: Any,
    predictions: Any,
    weights: Any = None,
    metrics_collections: Any = None,
    updates_collections: Any = None,
    name: str | None = None,
) -> _Metric:
    labels, predictions = _same_rank(labels, predictions)
    return metric_mean(tf.equal(tf.cast(predictions, labels.dtype), labels), weights, name=name or "accuracy")


def metric_mean_absolute_error(
    labels: Any,
    predictions: Any,
    weights: Any = None,
    metrics_collections: Any = None,
    updates_collections: Any = None,
    name: str | None = None,
) -> _Metric:
    labels, predictions = _same_rank(labels, predictions)
    return metric_mean(tf.abs(predictions - labels), weights, name=name or "mean_absolute_error")


def metric_mean_squared_error(
    labels: Any,
    predictions: Any,
    weights: Any = None,
    metrics_collections: Any = None,
    updates_collections: Any = None,
    name: str | None = None,
) -> _Metric:
    labels, predictions = _same_rank(labels, predictions)
    return metric_mean(tf.square(predictions - labels), weights, name=name or "mean_squared_error")


def metric_root_mean_squared_error(
    labels: Any,
    predictions: Any,
    weights: Any = None,
    metrics_collections: Any = None,
    updates_collections: Any = None,
    name: str | None = None,
) -> _Metric:
    value, update = metric_mean_squared_error(labels, predictions, weights, name=name or "root_mean_squared_error")
    return lambda: tf.sqrt(value()), lambda: tf.sqrt(update())


def _count_function(outcome: str) -> Callable[..., Any]:
    def count(
        labels: Any,
        predictions: Any,
        weights: Any = None,
        metrics_collections: Any = None,
        updates_collections: Any = None,
        name: str | None = None,
    ) -> _Metric:
        amount = _outcomes(labels, predictions, weights)[f"{outcome}/count"]
        return _streaming(name, outcome, {"count": amount}, tf.identity)

    return count


metric_true_positives = _count_function("true_positives")
metric_true_negatives = _count_function("true_negatives")
metric_false_positives = _count_function("false_positives")
metric_false_negatives = _count_function("false_negatives")


def metric_precision(
    labels: Any,
    predictions: Any,
    weights: Any = None,
    metrics_collections: Any = None,
    updates_collections: Any = None,
    name: str | None = None,
) -> _Metric:
    return _share(name, "precision", _outcomes(labels, predictions, weights), "false_positives")


def metric_recall(
    labels: Any,
    predictions: Any,
    weights: Any = None,
    metrics_collections: Any = None,
    updates_collections: Any = None,
    name: str | None = None,
) -> _Metric:
    return _share(name, "recall", _outcomes(labels, predictions, weights), "false_negatives")


def _even_thresholds(count: int) -> list[float]:
    return [-1e-7, *np.arange(1, count - 1) / (count - 1), 1 + 1e-7]


def _threshold_counts(labels: Any, predictions: Any, weights: Any, thresholds: Any) -> dict[str, Any]:
    labels, predictions = _same_rank(labels, predictions)
    weights = tf.reshape(_weights_like(predictions, weights), [-1])
    positive = tf.reshape(tf.cast(labels, tf.bool), [-1])
    above = tf.reshape(tf.cast(predictions, tf.float32), [-1]) > tf.constant(thresholds, tf.float32)[:, tf.newaxis]
    cases = {
        "true_positives": positive & above,
        "false_negatives": positive & ~above,
        "true_negatives": ~positive & ~above,
        "false_positives": ~positive & above,
    }
    return {key: tf.reduce_sum(tf.cast(case, tf.float32) * weights, 1) for key, case in cases.items()}


def _interpolated_pr_area(hits: Any, predicted: Any, actual: Any) -> Any:
    """Between two thresholds, hits are linear in the number predicted (Davis and Goadrich, 2006)."""
    gained, wide, narrow = hits[:-1] - hits[1:], predicted[:-1], predicted[1:]
    slope = tf.math.divide_no_nan(gained, wide - narrow)
    growth = tf.math.log(tf.where(narrow > 0, tf.math.divide_no_nan(wide, narrow), 1.0))
    return tf.reduce_sum(tf.math.divide_no_nan(slope * (gained + (hits[1:] - slope * narrow) * growth), actual[1:]))


def metric_auc(
    labels: Any,
    predictions: Any,
    weights: Any = None,
    num_thresholds: int = 200,
    metrics_collections: Any = None,
    updates_collections: Any = None,
    curve: str = "ROC",
    name: str | None = None,
    summation_method: str = "trapezoidal",
    thresholds: Any = None,
) -> _Metric:
    cuts = _even_thresholds(num_thresholds) if thresholds is None else [-1e-7, *sorted(thresholds), 1 + 1e-7]

    def area(tp: Any, fn: Any, tn: Any, fp: Any) -> Any:
        if summation_method == "careful_interpolation" and curve == "PR":
            return _interpolated_pr_area(tp, tp + fp, tp + fn)
        recall = (tp + 1e-6) / (tp + fn + 1e-6)
        x, y = (fp / (fp + tn + 1e-6), recall) if curve == "ROC" else (recall, (tp + 1e-6) / (tp + fp + 1e-6))
        bound = {"minoring": tf.minimum, "majoring": tf.maximum}.get(summation_method)
        return tf.reduce_sum((x[:-1] - x[1:]) * (bound(y[:-1], y[1:]) if bound else (y[:-1] + y[1:]) / 2))

    return _streaming(name, "auc", _threshold_counts(labels, predictions, weights, cuts), area)


def metric_mean_iou(
    labels: Any,
    predictions: Any,
    num_classes: int,
    weights: Any = None,
    metrics_collections: Any = None,
    updates_collections: Any = None,
    name: str | None = None,
) -> _Metric:
    """The update returns the confusion matrix so far, not the metric."""
    labels, predictions = (tf.reshape(tf.cast(value, tf.int64), [-1]) for value in (labels, predictions))
    weights = None if weights is None else tf.reshape(weights, [-1])
    batch = tf.math.confusion_matrix(labels, predictions, num_classes, weights, tf.float64)
    amounts = {"total_confusion_matrix": tf.ensure_shape(batch, [num_classes, num_classes])}
    matrix, update = _streaming(name, "mean_iou", amounts, tf.identity)

    def value() -> Any:
        counts = tf.cast(matrix(), tf.float32)
        shared = tf.linalg.diag_part(counts)
        union = tf.reduce_sum(counts, 0) + tf.reduce_sum(counts, 1) - shared
        present = tf.reduce_sum(tf.cast(union != 0, tf.float32))
        return tf.math.divide_no_nan(tf.reduce_sum(tf.math.divide_no_nan(shared, union)), present)

    return value, update


def metric_mean_per_class_accuracy(
    labels: Any,
    predictions: Any,
    num_classes: int,
    weights: Any = None,
    metrics_collections: Any = None,
    updates_collections: Any = None,
    name: str | None = None,
) -> _Metric:
    """The update returns each class's accuracy, not their mean."""
    labels, predictions = (tf.reshape(tf.cast(value, tf.int64), [-1]) for value in (labels, predictions))
    weights = _weights_like(labels, None if weights is None else tf.reshape(weights, [-1]))
    parts = {"total": weights, "count": weights * tf.cast(labels == predictions, tf.float32)}
    amounts = {key: tf.math.unsorted_segment_sum(part, labels, num_classes) for key, part in parts.items()}
    shares, update = _streaming(name, "mean_accuracy", amounts, lambda total, hit: tf.math.divide_no_nan(hit, total))
    return lambda: tf.reduce_mean(shares()), update


def metric_mean_tensor(
    values: Any,
    weights: Any = None,
    metrics_collections: Any = None,
    updates_collections: Any = None,
    name: str | None = None,
) -> _Metric:
    values = tf.cast(values, tf.float32)
    weights = _weights_like(values, weights)
    return _streaming(name, "mean", {"total_tensor": values * weights, "count_tensor": weights}, tf.math.divide_no_nan)


def metric_mean_relative_error(
    labels: Any,
    predictions: Any,
    normalizer: Any,
    weights: Any = None,
    metrics_collections: Any = None,
    updates_collections: Any = None,
    name: str | None = None,
) -> _Metric:
    labels, predictions = _same_rank(labels, predictions)
    errors, normalizer = _same_rank(tf.abs(labels - predictions), normalizer)
    return metric_mean(tf.math.divide_no_nan(errors, normalizer), weights, name=name or "mean_relative_error")


def metric_mean_cosine_distance(
    labels: Any,
    predictions: Any,
    dim: int,
    weights: Any = None,
    metrics_collections: Any = None,
    updates_collections: Any = None,
    name: str | None = None,
) -> _Metric:
    products = tf.reduce_sum(tf.multiply(*_same_rank(labels, predictions)), dim, keepdims=True)
    value, update = metric_mean(products, weights, name=name or "mean_cosine_distance")
    return lambda: 1 - value(), lambda: 1 - update()


def metric_percentage_below(
    values: Any,
    threshold: Any,
    weights: Any = None,
    metrics_collections: Any = None,
    updates_collections: Any = None,
    name: str | None = None,
) -> _Metric:
    return metric_mean(tf.less(values, threshold), weights, name=name or "percentage_below_threshold")
