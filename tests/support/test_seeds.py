"""Under a global seed, draws are independent of each other and the same from run to run."""

import itertools

import numpy as np
import pytest

from support.harness import support, tf

SIZE = 4000


@pytest.fixture(autouse=True)
def seeded(mode):
    support.reset_store()
    tf.random.set_seed(4)
    yield
    tf.random.set_seed(None)


def draw():
    return tf.random.normal([SIZE], 3.0, 0.5)


def assert_independent(samples):
    for first, second in itertools.combinations(samples, 2):
        assert abs(np.corrcoef(first, second)[0, 1]) < 0.08
    for sample in samples:
        np.testing.assert_allclose([np.mean(sample), np.std(sample)], [3, 0.5], atol=0.04)


def draws_of_two_steps():
    def everywhere(flag):
        looped = tf.while_loop(lambda i, _: i < 1, lambda i, _: (i + 1, draw()), (0, tf.zeros([SIZE])))[1]
        return [draw(), tf.cond(flag, draw, draw), tf.cond(flag, draw, draw), looped]

    first, second = (support.step_function(tf.TensorSpec([], tf.bool))(everywhere) for _ in range(2))
    return [*first(True), *second(True), *first(True)]


def test_steps_branches_and_loops_draw_independently_and_reproducibly():
    samples = draws_of_two_steps()
    assert_independent(samples)
    tf.random.set_seed(4)
    np.testing.assert_array_equal(draws_of_two_steps(), samples)


def test_variables_of_different_builds_and_initializations_are_independent():
    shared = [support.random_normal_initializer(3.0, 0.5), tf.keras.initializers.RandomNormal(3.0, 0.5)]

    def model(name):
        support.variable(draw())
        for index, initializer in enumerate(shared):
            support.get_variable(f"{name}{index}", [SIZE], initializer=initializer)

    for name in "ab":
        support.block(model).build(name)
    samples = [var.numpy() for var in support.global_variables()]
    support.initialize_variables()
    assert_independent([*samples, *(var.numpy() for var in support.global_variables())])


def test_ops_and_initializers_that_share_a_seed_draw_alike(mode):
    if mode == "eager":
        pytest.skip("eager ops with one seed share a stream")
    pair = support.step_function()(lambda: [tf.random.normal([9], seed=1) for _ in range(2)])()
    np.testing.assert_array_equal(*pair)
    initializer = support.random_normal_initializer(3.0, 0.5, seed=1)
    first, second = (support.get_variable(name, [SIZE], initializer=initializer) for name in "ab")
    before = first.numpy()
    np.testing.assert_array_equal(before, second.numpy())
    support.initialize_variables()
    assert_independent([before, first.numpy()])


def test_a_seeded_dropout_wrapper_drops_inputs_and_outputs_apart():
    class Passing(support.RNNCell):
        def call(self, inputs, state):
            return inputs, state

    cell = support.DropoutWrapper(Passing(), 0.5, 0.5, seed=1)
    output = support.step_function()(lambda: cell(tf.ones([1, SIZE]), tf.zeros([1, 1]))[0])()
    assert np.mean(output > 0) == pytest.approx(0.25, abs=0.04)  # as on 1.15
