"""Mini-batch k-means. On 1.15 its reading of the counts raced with their update, so it can't be a recorded case."""

import numpy as np
import pytest

from support.harness import support, tf

POINTS = np.sin(np.arange(24.0) ** 2).reshape(12, 2).astype(np.float32)


# The mean distances are 1.15's, with a control dependency from the reading to the update.
@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"distance_metric": "cosine"}, [0.3914114, 0.22801271, 0.23572841]),
        ({"initial_clusters": POINTS[5:8]}, [0.17686424, 0.18330751, 0.16743855]),
    ],
)
def test_a_mini_batch_reads_the_counts_before_it_adds_to_them(options, expected):
    support.reset_store()
    spec = tf.TensorSpec([None, 2])
    model = support.block(lambda x: support.KMeans(x, 3, use_mini_batch=True, **options).training_graph())
    model.build(spec)
    support.step_function(spec)(lambda x: model(x)[4]())(POINTS[:3])

    @support.step_function(spec)
    def train(x):
        _, _, scores, _, _, update = model(x)
        update()
        return tf.reduce_mean(scores)

    np.testing.assert_allclose([train(POINTS[start : start + 8]) for start in (0, 4, 2)], expected, rtol=1e-5)
