"""Streaming metrics over several thresholds, or over the k best classes."""

from collections.abc import Callable
from typing import Any

import tensorflow as tf

from .metrics import _even_thresholds, _Metric, _streaming, _threshold_counts, _with_last_axis


def _thresholds_function(default_name: str, misses: str) -> Callable[..., _Metric]:
    def share(
        labels: Any,
        predictions: Any,
        thresholds: Any,
        weights: Any = None,
        metrics_collections: Any = None,
        updates_collections: Any = None,
        name: str | None = None,
    ) -> _Metric:
        counts = _threshold_counts(labels, predictions, weights, thresholds)
        amounts = {key: counts[key] for key in ("true_positives", misses)}
        return _streaming(name, default_name, amounts, lambda hit, missed: hit / (1e-7 + hit + missed))

    return share


metric_precision_at_thresholds = _thresholds_function("precision_at_thresholds", "false_positives")
metric_recall_at_thresholds = _thresholds_function("recall_at_thresholds", "false_negatives")


def metric_f1_score(
    labels: Any,
    predictions: Any,
    weights: Any = None,
    num_thresholds: int = 200,
    metrics_collections: Any = None,
    updates_collections: Any = None,
    name: str | None = None,
) -> _Metric:
    """The best score that any threshold gives."""
    counts = _threshold_counts(labels, predictions, weights, _even_thresholds(num_thresholds))
    del counts["true_negatives"]

    def best(tp: Any, fn: Any, fp: Any) -> Any:
        precision, recall = tp / (1e-7 + tp + fp), tp / (1e-7 + tp + fn)
        return tf.reduce_max(2 * precision * recall / (precision + recall + 1e-7))

    return _streaming(name, "f1", counts, best)


def _top_k_function(kind: str, misses: str) -> Callable[..., _Metric]:
    def share(
        labels: Any,
        predictions: Any,
        k: int,
        class_id: int | None = None,
        weights: Any = None,
        metrics_collections: Any = None,
        updates_collections: Any = None,
        name: str | None = None,
    ) -> _Metric:
        if class_id is not None:
            raise NotImplementedError("class_id is not supported")
        best = tf.cast(tf.math.top_k(predictions, k).indices, tf.int64)
        if not isinstance(labels, tf.SparseTensor):
            labels = _with_last_axis(tf.convert_to_tensor(labels, tf.int64), best)
        hits = tf.cast(tf.sets.size(tf.sets.intersection(best, labels)), tf.float64)
        candidates = k if kind == "precision" else tf.sets.size(tf.sets.union(best[..., :0], labels))
        scale = tf.cast(1.0 if weights is None else weights, tf.float64)
        amounts = {"true_positive": hits, misses: tf.cast(candidates, tf.float64) - hits}
        amounts = {f"{key}_at_{k}": tf.reduce_sum(amount * scale) for key, amount in amounts.items()}
        return _streaming(name, f"{kind}_at_{k}", amounts, lambda hit, missed: hit / (hit + missed))

    return share


metric_precision_at_k = _top_k_function("precision", "false_positive")
metric_recall_at_k = _top_k_function("recall", "false_negative")
