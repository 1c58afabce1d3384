"""Losses that draw the embeddings of one class together."""

import math
from typing import Any

import tensorflow as tf


def contrastive_loss(labels: Any, embeddings_anchor: Any, embeddings_positive: Any, margin: Any = 1.0) -> Any:
    distances = tf.sqrt(tf.reduce_sum(tf.square(embeddings_anchor - embeddings_positive), 1))
    alike = tf.cast(labels, distances.dtype)
    return tf.reduce_mean(alike * tf.square(distances) + (1 - alike) * tf.square(tf.maximum(margin - distances, 0)))


def triplet_semihard_loss(labels: Any, embeddings: Any, margin: Any = 1.0) -> Any:
    """Sets each pair of one class against the nearest outsider beyond it, or else against the farthest outsider."""
    labels, squares = tf.convert_to_tensor(labels), tf.reduce_sum(tf.square(embeddings), 1)
    others = 1 - tf.eye(tf.size(labels))
    distances = others * tf.nn.relu(
        squares + squares[:, tf.newaxis] - 2 * tf.matmul(embeddings, embeddings, transpose_b=True)
    )
    outsider = labels != labels[:, tf.newaxis]
    rivals = distances[:, tf.newaxis]  # by anchor, partner and outsider
    beyond = outsider[:, tf.newaxis] & (rivals > distances[..., tf.newaxis])
    nearest = tf.reduce_min(tf.where(beyond, rivals, math.inf), 2)
    farthest = tf.reduce_max(tf.where(outsider, distances, 0.0), 1, keepdims=True)
    pairs = others * tf.cast(~outsider, tf.float32)
    excess = margin + distances - tf.where(tf.reduce_any(beyond, 2), nearest, farthest)
    return tf.reduce_sum(tf.maximum(excess * pairs, 0)) / tf.reduce_sum(pairs)


def npairs_loss(
    labels: Any, embeddings_anchor: Any, embeddings_positive: Any, reg_lambda: float = 0.002, print_losses: bool = False
) -> Any:
    labels = tf.convert_to_tensor(labels)
    alike = tf.cast(labels == labels[:, tf.newaxis], tf.float32)
    similarity = tf.matmul(embeddings_anchor, embeddings_positive, transpose_b=True)
    surprise = tf.nn.softmax_cross_entropy_with_logits(alike / tf.reduce_sum(alike, 1, keepdims=True), similarity)
    sizes = tf.reduce_sum(tf.square(embeddings_anchor) + tf.square(embeddings_positive), 1)
    return tf.reduce_mean(surprise + reg_lambda / 4 * sizes)
