"""More of tf1_cases.py: shapes that only a run knows, or that don't quite match."""

import numpy as np

from support.contrib_cases import slopes
from support.tf1_cases import case, data


def any_batch(tf, array):
    """The array as a tensor whose first size a graph doesn't know."""
    return tf.boolean_mask(array, [True] * len(array))


def any_rank(tf, array):
    return tf.reshape(array, any_batch(tf, np.shape(array)))


@case
def metrics_of_unknown_rank(tf):
    ids, column, scores = np.array([2, 0, 1, 2], np.int64), data(4, 1), data(4, 3)
    metrics = [
        tf.metrics.accuracy(any_batch(tf, ids[:, None]), any_rank(tf, ids[::-1])),
        tf.metrics.mean_squared_error(any_rank(tf, column), scores[:, 1]),
        tf.metrics.mean_absolute_error(column, any_rank(tf, column * 2)),
        tf.metrics.precision(any_rank(tf, ids[:, None] > 0), scores[:, 0] > 0),
        tf.metrics.mean(any_rank(tf, scores[:, 0]), abs(column)),
        tf.metrics.mean(scores, any_rank(tf, abs(column[:, 0]))),
        tf.metrics.mean(scores[:, 0], any_rank(tf, np.ones([4], np.float32))),
        tf.metrics.recall_at_k(any_rank(tf, ids), scores, 2),
    ]
    loss = tf.losses.sparse_softmax_cross_entropy
    losses = [loss(ids, any_rank(tf, scores), column), loss(any_rank(tf, ids[:, None]), scores, any_rank(tf, column))]
    return [update() if callable(update) else update for _, update in metrics], losses


@case
def padding_past_the_longest_sequence(tf):
    cells, seq2seq, series, lengths = tf.nn.rnn_cell, tf.contrib.seq2seq, data(2, 4, 3), any_batch(tf, [3, 2])
    series[:, 3] = np.nan
    inputs = any_batch(tf, series) * tf.get_variable("gain", initializer=1.0, trainable=False)
    attending = seq2seq.AttentionWrapper(
        cells.GRUCell(2), seq2seq.LuongAttention(2, tf.constant(data(2, 3, 2))), alignment_history=True
    )
    attended, state = tf.nn.dynamic_rnn(attending, inputs, lengths, dtype=tf.float32, scope="attending")
    both, _ = tf.nn.bidirectional_dynamic_rnn(cells.GRUCell(2), cells.LSTMCell(1), inputs, lengths, dtype=tf.float32)
    empty, _ = tf.nn.dynamic_rnn(cells.BasicRNNCell(2), inputs, [0, 0], dtype=tf.float32, scope="empty")
    shifted = tf.get_variable("shift", [3]) + any_batch(tf, data(4, 2, 3))
    by_time, last = tf.nn.dynamic_rnn(cells.GRUCell(1), shifted, [1, 2], dtype=tf.float32, time_major=True)
    outputs = [attended, *both, empty, by_time, last]
    return outputs, state.alignment_history.stack(), slopes(tf, outputs)


@case
def sequence_weights_of_another_shape(tf):
    loss, targets, weights = tf.contrib.seq2seq.sequence_loss, np.arange(6, dtype=np.int32) % 3, abs(data(6))
    return [
        loss(tf.constant(data(6, 1, 3)), tf.constant(targets[None]), tf.constant(weights[None])),
        loss(tf.constant(data(2, 3, 3)), tf.constant(targets[:, None]), tf.constant(weights[:, None]), False),
        loss(tf.constant(data(2, 3, 3)), tf.constant(targets.reshape(2, 3)), tf.constant(weights.reshape(3, 2))),
    ]


@case
def keras_constants_of_another_shape(tf):
    values = {"short": [1, 2, 3], "turned": data(3, 2), "single": 0.5}
    constant = tf.keras.initializers.Constant
    return [tf.get_variable(name, [2, 3], initializer=constant(value)) for name, value in values.items()]


@case
def sizes_that_are_partly_known(tf):
    images, resize = any_batch(tf, data(2, 4, 6, 1)), tf.image.resize_images
    count, pixels = tf.shape(images)[0], tf.cast(abs(images) * 255, tf.uint8)
    rows = [
        tf.layers.flatten(resize(images, [2, 9], preserve_aspect_ratio=True)),
        tf.layers.flatten(resize(images, tf.shape(any_batch(tf, data(2, 3, 2)))[1:3])),
        resize(images[0], [count, 3])[..., 0],
        tf.distributions.Normal(0.0, 1.0).sample([count, 3]),
        tf.distributions.Normal(data(3), 1.0).sample(count),
    ]
    same = resize(pixels, tf.shape(pixels)[1:3]), resize(pixels, [4, 9], preserve_aspect_ratio=True)
    return [tf.layers.dense(each, 1) for each in rows], same


@case
def states_of_unknown_shape(tf):
    series, cells = any_batch(tf, data(2, 3, 2)), tf.nn.rnn_cell
    outputs, _ = tf.nn.dynamic_rnn(cells.BasicRNNCell(2), series, initial_state=any_rank(tf, data(2, 2)))
    return outputs, cells.BasicLSTMCell(3).zero_state(tf.shape(series)[:1], tf.float32)


@case
def causal_separable_convolution(tf):
    series = any_batch(tf, data(2, 5, 2))
    return [tf.layers.separable_conv1d(series, 2, 3, padding="causal", dilation_rate=rate) for rate in (1, 2)]


@case
def divergence_of_unlike_normals(tf):
    kinds, divergence = tf.contrib.distributions, tf.distributions.kl_divergence
    diagonal = kinds.MultivariateNormalDiag(data(2, 3), abs(data(2, 3)) + 0.5)
    lower = kinds.MultivariateNormalTriL(data(3), np.tril(data(3, 3)) + 2 * np.eye(3, dtype=np.float32))
    full = kinds.MultivariateNormalFullCovariance(data(3), np.eye(3, dtype=np.float32) + 0.1)
    return [divergence(*pair) for other in (lower, full) for pair in ((diagonal, other), (other, diagonal))]
