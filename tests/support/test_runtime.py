"""Blocks, steps and collections: the behaviour that generated code relies on, traced and eager."""

import collections
import concurrent.futures

import numpy as np
import pytest

from support.harness import support, tf


@pytest.fixture(autouse=True)
def fresh_store(mode):
    support.reset_store()


def names(variables):
    return [var.name for var in variables]


def test_a_replay_finds_the_variables_of_the_build():
    shared = support.make_template("shared", lambda x: x * support.get_variable("w", initializer=2.0))
    calls = []

    @support.block
    def model(x):
        support.once(lambda: calls.append("once"))
        if support.first_call():
            calls.append("first")
        for _ in range(2):
            with support.name_scope("layer"):
                initial = tf.random.normal([x.shape[1], 3], stddev=0.1) + tf.concat([tf.ones([1]), [1.0, 1.0]], 0)
                x = tf.matmul(x, support.variable(initial)) + support.variable(lambda: initial[0] * 0)  # noqa: B023
        with support.variable_scope(None, "shared"):
            return shared(shared(x))

    x = support.input_spec(tf.float32, [None, 2])
    assert model.build(x).get_shape().as_list() == [None, 3]
    step = support.step_function(x)(lambda x: model(x))
    first, _, second, *_ = support.global_variables()
    np.testing.assert_allclose(step([[1, 2]]), 4 * np.array([[1, 2]]) @ first.numpy() @ second.numpy(), rtol=1e-5)
    assert step(np.ones((5, 2))).shape == (5, 3)
    expected = ["layer/Variable", "layer/Variable_1", "layer_1/Variable", "layer_1/Variable_1", "shared/shared/w"]
    assert names(support.global_variables()) == [f"{name}:0" for name in expected]
    assert calls == ["once", "first"]
    before = first.numpy()
    support.initialize_variables()
    assert not np.array_equal(before, first.numpy())


def test_a_replay_cannot_create_a_variable():
    model = support.block(lambda name: support.get_variable(name, [1]))
    model.build("a")
    with pytest.raises(ValueError, match="Variable b was not created"):
        model("b")


def test_results_keep_their_structure():
    pair = collections.namedtuple("pair", "c h")
    counter = tf.Variable(0)
    state, sparse = (
        pair(support.input_spec(tf.float32), support.input_spec(tf.int64, name="h")),
        support.sparse_input_spec(tf.float32),
    )

    @support.step_function(state, sparse)
    def step(state, sparse):
        return {"count": counter, "rest": [tf.group(counter.assign_add(1)), state, sparse, tf.constant("a")]}

    result = step([[1], 2.5], ([[0, 1]], [3], [2, 2]))
    nothing, fed, sparse_value, text = result["rest"]
    assert (result["count"], nothing, fed.h, text) == (1, None, 2, b"a")
    assert fed.c.dtype == np.float32 and fed.c.flags.writeable
    assert sparse_value.dense_shape.tolist() == [2, 2]
    assert step.with_inputs({state: (1, 2), sparse: sparse_value})["rest"][1] == (1, 2)
    assert step.with_inputs({state.c: 3, "h:0": 4, sparse: sparse_value, "extra:0": 0})["rest"][1] == (3, 4)


def test_an_assigned_argument_does_not_share_memory_with_the_caller():
    var = tf.Variable(tf.zeros([64]))
    step = support.step_function(support.input_spec(tf.float32))(lambda x: tf.group(var.assign(x)))
    for array in [np.ones(64, np.float32) for _ in range(20)]:
        step(array)
        array[:] = 5
        assert var.numpy().max() == 1


def test_missing_arguments_and_wrong_shapes():
    @support.step_function(
        support.input_spec(tf.float32, [2]), support.input_spec(None, [], default=3.0), support.input_spec(tf.float32)
    )
    def step(x, scale, shift=None):
        return x * scale + (0 if shift is None else shift)

    assert step([1, 2]).tolist() == [3, 6]
    assert step([1, 2], shift=1, scale=1).tolist() == [2, 3]
    with pytest.raises(ValueError, match=r"shape \(3,\)"):
        step([1, 2, 3])


def test_what_depends_on_a_missing_input_is_left_out(mode):
    table, count = tf.Variable([[1.0], [2.0]]), tf.Variable(0.0)

    @support.step_function(support.input_spec(tf.float32, [None]), support.input_spec(tf.int32, [None], "ids"))
    def step(x, ids):
        rows = tf.nn.dropout(tf.gather(table, ids), 0.5)
        tf.debugging.assert_equal(tf.shape(ids), tf.shape(x))
        rows = tf.cond(ids[0] > 0, lambda: rows * table[0], lambda: rows)
        tf.while_loop(lambda i: i < tf.reduce_sum(rows), lambda i: [i + table[0, 0]], [0.0])
        table.assign_add([[1.0], [1.0]])
        count.assign_add(1.0)
        return tf.cond(x[0] > 0, lambda: x + table[0], lambda: x), count

    assert [value.tolist() for value in step([1, 2])] == [[3, 4], 1]
    assert [value.tolist() for value in step([1, 2])] == [[4, 5], 2]
    if mode == "traced":
        needs_it = support.step_function(support.input_spec(tf.float32, [], "rate"))(
            lambda rate: [count.assign(rate), 1][1]
        )
        with pytest.raises(tf.errors.InvalidArgumentError, match="must feed a value for the input rate"):
            needs_it()


def test_a_step_is_a_plain_function_inside_another():
    x = support.input_spec(tf.float32, [])

    @support.step_function(x)
    @support.block
    def model(x):
        return x * support.get_variable("w", initializer=3.0)

    model.build(x)
    slope = support.step_function(x)(lambda x: support.gradients(model(x), support.trainable_variables()))
    assert (model(2), slope(5)) == (6, [5])


def test_collected_tensors_belong_to_their_step():
    @support.block
    def model(x):
        with support.variable_scope("m", regularizer=tf.reduce_sum):
            support.add_to_collection("losses", x * support.get_variable("w", initializer=3.0))

    total = support.block(
        lambda: tf.add_n(support.get_collection("losses") + support.get_collection("regularization_losses"))
    )
    x = support.input_spec(tf.float32, [])
    model.build(x)
    assert total.build().shape == []
    step = support.step_function(x)(lambda x: (model(x), total())[1])
    assert [step(1), step(2)] == [6, 9]


def test_an_optimizer_in_a_block_keeps_its_state_and_takes_the_new_rate():
    w = support.variable(1.0, name="w")
    train = support.block(lambda loss, rate: support.AdamOptimizer(rate).minimize(loss))
    rate = support.input_spec(tf.float32, [])
    train.build(support.input_spec(tf.float32, []), rate)
    assert names(support.global_variables()) == ["w:0"]
    step = support.step_function(rate)(lambda rate: (train(w * w, rate), w)[1])
    values = [step(0.0), step(0.1)]
    assert values == pytest.approx([1.0, 0.9])
    assert names(support.global_variables()) == ["w:0", "beta1_power:0", "beta2_power:0", "w/Adam:0", "w/Adam_1:0"]
    support.initialize_variables()
    assert [step(0.0), step(0.1)] == values


def test_plain_variables_are_trained_and_second_gradients_work():
    a, b = tf.Variable(1.0), tf.Variable(2.0)
    optimizer = support.GradientDescentOptimizer(0.1)

    @support.step_function(support.input_spec(tf.float32, []))
    def step(x):
        curvature = support.gradients(support.gradients(b * a * x**3, x)[0], x)[0]
        pairs = optimizer.compute_gradients(curvature)
        return curvature, [grad for grad, _ in pairs], optimizer.apply_gradients(pairs), a

    assert step(1) == (12, [12, 6], None, pytest.approx(-0.2))


def test_methods_bind_to_their_instance_and_its_store_in_any_thread():
    class Model:
        def __init__(self, start):
            self.x = support.input_spec(tf.float32, [])
            with support.VariableStore().as_default():
                self.forward.build(self.x, start)

        @support.block
        def forward(self, x, start=None):
            return x * support.get_variable("w", initializer=start)

        @support.step_method(lambda self: [self.x])
        def predict(self, x):
            return self.forward(x), len(support.trainable_variables())

    models = [Model(2.0), Model(3.0)]
    with concurrent.futures.ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda model: model.predict(2), models * 2)) == [(4, 1), (6, 1)] * 2
    assert support.global_variables() == []


def test_strings_and_booleans_can_be_given():
    specs = support.input_spec(tf.string), support.input_spec(tf.bool, [])
    step = support.step_function(*specs)(lambda text, flag: (text, flag))
    assert step("é", 1) == ("é".encode(), True)
    assert step([b"a", "b"], False)[0].tolist() == [b"a", b"b"]


def test_a_replay_sees_the_variables_that_its_build_saw():
    support.variable(1.0, name="early")

    @support.block
    def count():
        support.apply_updates()
        return len(support.trainable_variables()), len(support.local_variables())

    count.build()
    support.variable(1.0, name="late")
    assert support.step_function()(lambda: count())() == (1, 0)


def test_a_cell_keeps_its_variables_in_a_step_that_skips_its_first_use():
    make = support.block(lambda keep: support.DropoutWrapper(support.MultiRNNCell([support.GRUCell(2)]), keep))
    first, second = (
        support.block(lambda cell, x, scope=scope: support.dynamic_rnn(cell, x, dtype=tf.float32, scope=scope)[0])
        for scope in ("first", "second")
    )
    x = support.input_spec(tf.float32, [1, 3, 2])
    cell = make.build(1.0)
    first.build(cell, x)
    second.build(cell, x)
    assert all(name.startswith("first/") for name in names(support.global_variables()))
    steps = [support.step_function(x, use)(lambda x, use: use(make(1.0), x)) for use in (second, first)]
    np.testing.assert_allclose(*(step(np.ones((1, 3, 2))) for step in steps))
