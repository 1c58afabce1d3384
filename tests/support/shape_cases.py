"""More of tf1_cases.py: shapes that only a run knows, or that don't quite match."""

import numpy as np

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
