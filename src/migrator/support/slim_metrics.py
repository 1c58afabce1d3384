"""The streaming metrics of tf.contrib.metrics, which take predictions before labels."""

from collections.abc import Callable
from typing import Any

from .metrics import _Metric, metric_accuracy, metric_mean_squared_error, metric_precision, metric_recall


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
