"""Cross-entropy summed or averaged along sequences."""

from typing import Any

import tensorflow as tf

from .recurrence import _size_of


def sequence_loss(
    logits: Any,
    targets: Any,
    weights: Any,
    average_across_timesteps: bool = True,
    average_across_batch: bool = True,
    sum_over_timesteps: bool = False,
    sum_over_batch: bool = False,
    softmax_loss_function: Any = None,
    name: Any = None,
) -> Any:
    """Weighted cross-entropy for logits of shape [batch, time, classes]."""
    logits, weights = tf.convert_to_tensor(logits), tf.convert_to_tensor(weights)
    score = softmax_loss_function or tf.nn.sparse_softmax_cross_entropy_with_logits
    losses = score(labels=tf.reshape(targets, [-1]), logits=tf.reshape(logits, [-1, _size_of(logits, 2)]))
    sizes = [_size_of(logits, 0), _size_of(logits, 1)]
    # Like the targets, the weights count in their flat order, whatever their shape.
    losses = tf.reshape(losses, sizes) * tf.reshape(weights, sizes)
    averaged = [axis for axis, wanted in enumerate((average_across_batch, average_across_timesteps)) if wanted]
    summed = [axis for axis, wanted in enumerate((sum_over_batch, sum_over_timesteps)) if wanted]
    if averaged and summed:
        raise ValueError("Choose between the average_across and the sum_over options")
    if not averaged and not summed:
        return losses
    counted = weights if averaged else tf.cast(weights != 0, losses.dtype)
    axis = None if len(averaged + summed) == 2 else averaged + summed
    return tf.math.divide_no_nan(tf.reduce_sum(losses, axis), tf.reduce_sum(counted, axis))


def sequence_loss_by_example(
    logits: Any,
    targets: Any,
    weights: Any,
    average_across_timesteps: bool = True,
    softmax_loss_function: Any = None,
    name: Any = None,
) -> Any:
    """Weighted cross-entropy for lists with a tensor for each step."""
    losses = []
    for logit, target, weight in zip(logits, targets, weights, strict=True):
        if softmax_loss_function is None:
            losses.append(tf.nn.sparse_softmax_cross_entropy_with_logits(tf.reshape(target, [-1]), logit) * weight)
        else:
            losses.append(softmax_loss_function(labels=target, logits=logit) * weight)
    return tf.add_n(losses) / (tf.add_n(list(weights)) + 1e-12) if average_across_timesteps else tf.add_n(losses)


def legacy_sequence_loss(
    logits: Any,
    targets: Any,
    weights: Any,
    average_across_timesteps: bool = True,
    average_across_batch: bool = True,
    softmax_loss_function: Any = None,
    name: Any = None,
) -> Any:
    total = tf.reduce_sum(
        sequence_loss_by_example(logits, targets, weights, average_across_timesteps, softmax_loss_function)
    )
    return total / tf.cast(tf.shape(targets[0])[0], total.dtype) if average_across_batch else total
