"""Fetches that race on TensorFlow 1 have no output to record. The conversion takes the order that usually won."""

import pytest
from samples import fix

CLIPPED_CRITIC = """
    import tensorflow as tf

    x = tf.placeholder(tf.float32, [])
    weight = tf.Variable(3.0)
    loss = tf.square(weight * x)
    train_op = tf.train.GradientDescentOptimizer(0.125).minimize(loss)
    clip = [weight.assign(tf.clip_by_value(weight, -0.5, 0.5))]
    with tf.Session() as sess:
        sess.run(tf.global_variables_initializer())
        print(sess.run([train_op, clip, loss], {x: 1.0})[2], sess.run(weight))
"""


def test_weights_are_clipped_before_the_loss_and_the_update(workspace, tf2):
    workspace.write({"main.py": CLIPPED_CRITIC})
    fix()
    assert tf2.run("main.py", workspace.root, seconds=60).stdout.split() == ["0.25", "0.375"]


LATE_READ = """
    import tensorflow as tf

    x = tf.placeholder(tf.float32, [])
    weight = tf.Variable(3.0)

    def descent():
        return tf.train.GradientDescentOptimizer(0.125).minimize(tf.square(weight * x))

    def training():
        train_op = descent()
        size = tf.abs(weight)
        return train_op, size

    both = {both}
    with tf.Session() as sess:
        sess.run(tf.global_variables_initializer())
        print(sess.run(both, {{x: 1.0}})[1], sess.run(weight))
"""


@pytest.mark.parametrize("both", ["training()", "(descent(), tf.abs(weight))"])
def test_a_read_comes_before_the_update_that_was_built_ahead_of_it(workspace, tf2, both):
    workspace.write({"main.py": LATE_READ.format(both=both)})
    fix()
    assert tf2.run("main.py", workspace.root, seconds=60).stdout.split() == ["3.0", "2.25"]
