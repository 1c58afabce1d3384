"""Optimizers find every variable behind a loss: with a tape, without one, and in a build."""

import numpy as np
import pytest

from support.harness import support, tf

PATHS = {
    "cond": lambda x, w: tf.cond(tf.reduce_sum(x) > 0, lambda: x * w, lambda: x),
    "while": lambda x, w: tf.while_loop(lambda i, _: i < 1, lambda i, y: (i + 1, y * w), (0, x))[1],
    "map_fn": lambda x, w: tf.map_fn(lambda item: item * w[0], x),
    "scan": lambda x, w: tf.scan(lambda _, item: item * w[0], x, 0.0),
    "nested": lambda x, w: tf.map_fn(lambda item: tf.cond(item > 0, lambda: item * w[0], lambda: item), x),
    "embedding": lambda x, w: x * tf.nn.embedding_lookup(w, [0, 0]),
    "embedding in a loop": lambda x, w: tf.map_fn(lambda item: item * tf.nn.embedding_lookup(w, 0), x),
}
X = tf.TensorSpec([2], tf.float32)


@pytest.fixture(autouse=True)
def fresh_store(mode):
    support.reset_store()


def train(compute_loss, taped):
    optimizer = support.GradientDescentOptimizer(1.0)

    @support.step_function(X)
    def step(x):
        with tf.GradientTape() as tape:
            loss = compute_loss(x)
        optimizer.minimize(loss, tape=tape if taped else None)

    step([1, 2])


@pytest.mark.parametrize("taped", [True, False])
@pytest.mark.parametrize("path", PATHS)
def test_a_variable_is_trained_wherever_it_is_read(path, taped):
    weight, bias = tf.Variable([5.0]), tf.Variable(0.0)
    train(lambda x: tf.reduce_sum(PATHS[path](x, weight)) + bias, taped)
    assert (weight.numpy(), bias.numpy()) == (2, -1)


@pytest.mark.parametrize("taped", [True, False])
def test_the_variables_of_a_recurrent_cell_are_trained(taped):
    @support.block
    def loss(x):
        return tf.reduce_sum(support.dynamic_rnn(support.GRUCell(2), x[None, :, None], dtype=tf.float32)[0])

    loss.build(X)
    before = [var.numpy() for var in support.trainable_variables()]
    train(loss, taped)
    assert not any(map(np.array_equal, before, support.trainable_variables()))


def test_a_frozen_variable_that_joins_the_trainable_ones_is_trained():
    weight, bias = support.variable(5.0, trainable=False), support.variable(0.0)
    support.add_to_collection(support.GraphKeys.TRAINABLE_VARIABLES, weight)
    train(lambda x: tf.reduce_sum(x * weight) + bias, taped=True)
    assert weight.numpy() == 2


@pytest.mark.parametrize(
    "path",
    [
        *PATHS.values(),
        lambda x, w: tf.SparseTensor([[0], [1]], x * w, [2]),
        lambda x, w: support.gradients(x * x * w, x)[0],
    ],
)
def test_a_build_knows_which_variables_an_earlier_one_read(path):
    used, stopped, unused = (support.variable([1.0]) for _ in range(3))
    result, other = support.block(lambda x: (path(x, used), tf.stop_gradient(x * stopped))).build(X)

    def missing(result, other):
        loss = getattr(result, "values", result) + other
        return [grad is None for grad in support.gradients(loss, [used, stopped, unused])]

    assert support.block(missing).build(result, other) == [False, True, True]


def test_a_gradient_in_a_loop_body_of_a_build_sees_outer_variables():
    weight = support.variable(1.0)
    model = support.block(lambda x: tf.map_fn(lambda item: support.gradients(item * weight, weight)[0], x))
    assert model.build(X).shape == [2]


def test_specs_of_a_dataset_build_a_block():
    sparse = tf.SparseTensor([[0, 0]], [1.0], [2, 3])
    dataset = tf.data.Dataset.from_tensor_slices({"x": tf.ones([2, 3]), "s": sparse}).batch(2)
    specs = support.specs_of(support.DataIterator(dataset))
    assert isinstance(specs["s"], tf.SparseTensorSpec)
    assert support.block(lambda batch: support.dense(batch["x"], 4)).build(specs).shape.as_list() == [None, 4]
