"""The streaming metrics of tf.contrib.metrics, which take predictions before labels."""

import math
from collections.abc import Callable
from typing import Any

import tensorflow as tf

from .metrics import (
    _Metric,
    _same_rank,
    _streaming,
    _weights_like,
    metric_accuracy,
    metric_auc,
    metric_false_negatives,
    metric_false_positives,
    metric_mean,
    metric_mean_absolute_error,
    metric_mean_iou,
    metric_mean_squared_error,
    metric_precision,
    metric_recall,
    metric_root_mean_squared_error,
    metric_true_negatives,
    metric_true_positives,
)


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
streaming_mean_absolute_error = _predictions_first(metric_mean_absolute_error)
streaming_root_mean_squared_error = _predictions_first(metric_root_mean_squared_error)
streaming_true_positives = _predictions_first(metric_true_positives)
streaming_true_negatives = _predictions_first(metric_true_negatives)
streaming_false_positives = _predictions_first(metric_false_positives)
streaming_false_negatives = _predictions_first(metric_false_negatives)


def streaming_auc(
    predictions: Any,
    labels: Any,
    weights: Any = None,
    num_thresholds: int = 200,
    metrics_collections: Any = None,
    updates_collections: Any = None,
    curve: str = "ROC",
    name: str | None = None,
) -> _Metric:
    return metric_auc(labels, predictions, weights, num_thresholds, curve=curve, name=name)


def streaming_mean_iou(
    predictions: Any,
    labels: Any,
    num_classes: int,
    weights: Any = None,
    metrics_collections: Any = None,
    updates_collections: Any = None,
    name: str | None = None,
) -> _Metric:
    return metric_mean_iou(labels, predictions, num_classes, weights, name=name)


def streaming_recall_at_k(
    predictions: Any,
    labels: Any,
    k: int,
    weights: Any = None,
    metrics_collections: Any = None,
    updates_collections: Any = None,
    name: str | None = None,
) -> _Metric:
    return metric_mean(tf.math.in_top_k(labels, predictions, k), weights, name=name or f"recall_at_{k}")


def batch_accuracy(predictions: Any, labels: Any, weights: Any = None, name: Any = None) -> Any:
    """The accuracy of one batch, with no running total."""
    hits = tf.cast(tf.equal(predictions, labels), tf.float32)
    weights = tf.ones_like(hits) * (1.0 if weights is None else weights)
    return tf.reduce_sum(hits * weights) / tf.reduce_sum(weights)


def streaming_pearson_correlation(
    predictions: Any,
    labels: Any,
    weights: Any = None,
    metrics_collections: Any = None,
    updates_collections: Any = None,
    name: str | None = None,
) -> _Metric:
    """Sums in float64, where the moments lose little to cancellation."""
    labels, predictions = _same_rank(labels, predictions)
    x, y, weights = (tf.cast(part, tf.float64) for part in (predictions, labels, _weights_like(predictions, weights)))
    terms = {"count": 1, "x": x, "y": y, "xx": x * x, "xy": x * y, "yy": y * y}

    def correlation(count: Any, x: Any, y: Any, xx: Any, xy: Any, yy: Any) -> Any:
        value = (count * xy - x * y) / tf.sqrt((count * xx - x * x) * (count * yy - y * y))
        return tf.where(count > 1, tf.cast(value, tf.float32), math.nan)

    return _streaming(
        name, "pearson_r", {key: tf.reduce_sum(weights * term) for key, term in terms.items()}, correlation
    )


def aggregate_metrics(*value_update_tuples: _Metric) -> tuple[list[Any], list[Any]]:
    return [value for value, _ in value_update_tuples], [update for _, update in value_update_tuples]


def aggregate_metric_map(names_to_tuples: dict[Any, _Metric]) -> tuple[dict[Any, Any], dict[Any, Any]]:
    values, updates = aggregate_metrics(*names_to_tuples.values())
    return dict(zip(names_to_tuples, values, strict=True)), dict(zip(names_to_tuples, updates, strict=True))
