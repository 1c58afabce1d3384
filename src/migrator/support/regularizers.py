"""Penalties on weights. Unlike Keras's, the L2 penalty is half the sum of squares."""

from collections.abc import Callable
from typing import Any

import tensorflow as tf

from .collected import GraphKeys, add_to_collection, get_collection


def _scaled(scale: Any, size: Callable[[Any], Any], op_name: str) -> Callable[..., Any]:
    def penalty(weights: Any, name: Any = None) -> Any:
        if not tf.is_tensor(scale) and scale == 0:
            return None
        weights = tf.convert_to_tensor(weights)
        return tf.convert_to_tensor(scale, weights.dtype) * size(weights)

    vars(penalty)["op_name"] = op_name
    return penalty


def l1_regularizer(scale: Any, scope: Any = None) -> Callable[..., Any]:
    return _scaled(scale, lambda weights: tf.reduce_sum(tf.abs(weights)), scope or "l1_regularizer")


def l2_regularizer(scale: Any, scope: Any = None) -> Callable[..., Any]:
    return _scaled(scale, tf.nn.l2_loss, scope or "l2_regularizer")


def sum_regularizer(regularizer_list: Any, scope: Any = None) -> Callable[..., Any]:
    def penalty(weights: Any) -> Any:
        parts = [regularizer(weights) for regularizer in regularizer_list if regularizer is not None]
        parts = [part for part in parts if part is not None]
        return tf.add_n(parts) if parts else None

    vars(penalty)["op_name"] = scope or "sum_regularizer"
    return penalty


def l1_l2_regularizer(scale_l1: Any = 1.0, scale_l2: Any = 1.0, scope: Any = None) -> Callable[..., Any]:
    return sum_regularizer([l1_regularizer(scale_l1), l2_regularizer(scale_l2)], scope or "l1_l2_regularizer")


def apply_regularization(regularizer: Callable[..., Any], weights_list: Any = None) -> Any:
    """The summed penalty, which also joins the regularization losses."""
    parts = [regularizer(weights) for weights in weights_list or get_collection(GraphKeys.WEIGHTS)]
    total = tf.add_n([tf.constant(0.0) if part is None else part for part in parts])
    add_to_collection(GraphKeys.REGULARIZATION_LOSSES, total)
    return total


def no_regularizer(_: Any) -> None:
    """Keeps the scope's regularizer from a variable."""
