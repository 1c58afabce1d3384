"""Linear-chain conditional random fields. Scores are [batch, time, tags]; transitions are [from, to]."""

from typing import Any

import numpy as np
import tensorflow as tf

from .variables import get_variable


def crf_sequence_score(inputs: Any, tag_indices: Any, sequence_lengths: Any, transition_params: Any) -> Any:
    inputs, tags = tf.convert_to_tensor(inputs), tf.cast(tag_indices, tf.int32)
    mask = tf.sequence_mask(sequence_lengths, tf.shape(tags)[1], inputs.dtype)
    emitted = tf.reduce_sum(inputs * tf.one_hot(tags, tf.shape(inputs)[2], dtype=inputs.dtype), 2)
    moves = tags[:, :-1] * tf.shape(inputs)[2] + tags[:, 1:]
    moved = tf.gather(tf.reshape(transition_params, [-1]), moves)
    return tf.reduce_sum(emitted * mask, 1) + tf.reduce_sum(moved * mask[:, 1:], 1)


def _crf_forward(inputs: Any, lengths: Any, transitions: Any, combine: Any) -> Any:
    """The score of the paths that end in each tag, as [time, batch, tags]. Past its length a row stays as it is."""
    steps, lengths = tf.transpose(inputs, [1, 0, 2]), tf.cast(lengths, tf.int32)

    def advance(scores: Any, time: Any) -> Any:
        extended = steps[time] + combine(scores[:, :, None] + transitions, 1)
        is_inside = (time > 0) & (time < lengths)
        return tf.ensure_shape(tf.where(is_inside[:, None], extended, scores), scores.shape)

    return tf.scan(advance, tf.range(tf.shape(steps)[0]), steps[0])


def crf_log_norm(inputs: Any, sequence_lengths: Any, transition_params: Any) -> Any:
    last = _crf_forward(inputs, sequence_lengths, transition_params, tf.reduce_logsumexp)[-1]
    return tf.reduce_logsumexp(last, 1) * tf.cast(tf.greater(sequence_lengths, 0), last.dtype)


def crf_log_likelihood(
    inputs: Any, tag_indices: Any, sequence_lengths: Any, transition_params: Any = None
) -> tuple[Any, Any]:
    """Each sequence's log-likelihood, and the transitions, which are a new variable unless they are given."""
    if transition_params is None:
        transition_params = get_variable("transitions", [inputs.shape[2]] * 2)
    score = crf_sequence_score(inputs, tag_indices, sequence_lengths, transition_params)
    return score - crf_log_norm(inputs, sequence_lengths, transition_params), transition_params


def crf_decode(potentials: Any, transition_params: Any, sequence_length: Any) -> tuple[Any, Any]:
    """The best tags, with zeros past each sequence's end, and their scores."""
    scores = _crf_forward(potentials, sequence_length, transition_params, tf.reduce_max)
    lengths = tf.maximum(tf.cast(sequence_length, tf.int32), 1)

    def choose(following: Any, time: Any) -> Any:
        onward = tf.gather(tf.transpose(transition_params), following)
        best = tf.argmax(scores[time] + tf.where((time + 1 < lengths)[:, None], onward, 0), 1, tf.int32)
        return tf.ensure_shape(tf.where(time < lengths, best, 0), following.shape)

    tags = tf.scan(choose, tf.range(tf.shape(scores)[0]), tf.zeros_like(lengths), reverse=True)
    return tf.transpose(tags), tf.reduce_max(scores[-1], 1)


def viterbi_decode(score: Any, transition_params: Any) -> tuple[list[Any], Any]:
    """The best tags of one sequence and their score, in NumPy."""
    best, origins = score[0], []
    for emitted in score[1:]:
        extended = best[:, None] + transition_params
        origins.append(extended.argmax(0).astype(np.int32))
        best = emitted + extended.max(0)
    tags = [best.argmax()]
    for origin in reversed(origins):
        tags.append(origin[tags[-1]])
    return tags[::-1], best.max()
