"""Fetches that race on TensorFlow 1 have no output to record. The conversion takes the order that usually won."""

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
