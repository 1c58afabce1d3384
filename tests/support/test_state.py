"""Checkpoints, iterators, training loops, event files, and updates that happen only when needed."""

import numpy as np
import pytest

from support.harness import support, tf


@pytest.fixture(autouse=True)
def fresh_store():
    support.reset_store()


def adam_program():
    support.reset_store()
    w, optimizer = support.variable(1.0, name="w"), support.AdamOptimizer(0.1)
    count = support.get_or_create_global_step()
    return w, support.step_function()(lambda: optimizer.minimize(w * w, count))


def test_saver_keeps_the_newest_checkpoints(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    support.variable(1.0)
    saver = support.Saver(max_to_keep=2)
    assert [saver.save("runs/model", step) for step in range(3)][-1] == "runs/model-2"
    assert list(tf.train.get_checkpoint_state("runs").all_model_checkpoint_paths) == ["runs/model-1", "runs/model-2"]
    assert not list(tmp_path.glob("runs/model-0*"))


def test_restore_names_the_variable_in_the_way_and_loads_nothing(tmp_path):
    a = support.variable(1.0, name="a")
    path = support.Saver().save(tmp_path / "model")
    a.assign(2.0)
    with pytest.raises(tf.errors.NotFoundError, match="Key b not found"):
        support.Saver([a, support.variable(1.0, name="b")]).restore(path)
    with pytest.raises(tf.errors.InvalidArgumentError, match=r"a is float32 \(\)"):
        support.Saver({"a": support.variable([1.0, 2.0])}).restore(path)
    with pytest.raises(ValueError, match="not a valid checkpoint"):
        support.Saver().restore(tmp_path / "absent")
    assert a.numpy() == 2


def test_missing_slots_are_an_error_unless_training_had_not_begun(tmp_path):
    adam_program()
    untrained = support.Saver().save(tmp_path / "untrained")
    weights_only = support.Saver(list(support.global_variables())).save(tmp_path / "weights")
    w, train = adam_program()
    support.Saver().restore(untrained)
    train()
    assert w.numpy() == pytest.approx(0.9)
    _, train = adam_program()
    support.Saver().restore(weights_only)
    with pytest.raises(tf.errors.NotFoundError, match="beta1_power"):
        train()


def program_that_updates_under_a_scope():
    support.reset_store()
    w, optimizer = support.variable(1.0, name="w"), support.MomentumOptimizer(0.1, 0.9)
    with support.variable_scope("train"):
        update = support.block(lambda: optimizer.minimize(w * w))
        update.build()
    return w, support.step_function()(lambda: update())


def test_slots_that_were_named_after_their_optimizer_are_read_without_the_new_call(tmp_path, monkeypatch):
    w, train = program_that_updates_under_a_scope()
    train()
    path = support.Saver().save(tmp_path / "model")
    train()
    expected = w.numpy()
    with monkeypatch.context() as patch:
        for switch in ("slots_at_build", "slot_names_at_build"):
            patch.setattr(support._Context, switch, False)  # So that they are put back.
        support.name_slots_at_build()
        program_that_updates_under_a_scope()
        with pytest.warns(match="leave that call out"), pytest.raises(tf.errors.NotFoundError, match="train/w/Mom"):
            support.Saver().restore(path)
    w, train = program_that_updates_under_a_scope()
    support.Saver().restore(path)
    train()
    assert w.numpy() == expected


def test_init_from_checkpoint_outlasts_initialization(tmp_path):
    support.variable(3.0, name="old/w")
    path = support.Saver().save(tmp_path / "model")
    w = support.get_variable("new/w", [])
    support.init_from_checkpoint(path, {"old/": "new/"})
    support.initialize_variables()
    assert w.numpy() == 3


def test_a_training_loop_resumes_where_it_stopped(tmp_path):
    def train_until(last_step, folder):
        w, train = adam_program()
        with support.TrainingLoop(checkpoint_dir=str(folder), hooks=[support.StopAtStepHook(None, last_step)]) as loop:
            while not loop.should_stop():
                train()
        return w.numpy()

    train_until(2, tmp_path / "twice")
    assert train_until(5, tmp_path / "twice") == train_until(5, tmp_path / "once")
    assert tf.train.latest_checkpoint(tmp_path / "twice").endswith("model.ckpt-5")


def test_a_supervisor_restores_and_ends_with_the_data(tmp_path):
    w, _ = adam_program()
    w.assign(7.0)
    support.Saver().save(tmp_path / "model")
    w, _ = adam_program()
    supervisor, rows = support.Supervisor(logdir=str(tmp_path)), support.DataIterator(tf.data.Dataset.range(2))
    seen = []
    with supervisor.managed():
        while not supervisor.should_stop():
            seen.append(int(rows.get_next()))
    assert (w.numpy(), seen, supervisor.should_stop()) == (7, [0, 1], True)


def test_a_step_sees_its_iterator_restart(mode):
    rows = support.DataIterator.from_structure((tf.int64, {"a": tf.int64}), ([], {"a": []}))
    step = support.step_function()(lambda: rows.get_next())
    for start in (0, 5):
        rows.restart(tf.data.Dataset.range(start, start + 1).map(lambda i: (i, {"a": -i})))
        assert step() == (start, {"a": -start})
        with pytest.raises(tf.errors.OutOfRangeError):
            step()


def test_an_iterator_in_a_block_reads_what_a_step_was_given(mode):
    source = support.block(lambda x: support.DataIterator(tf.data.Dataset.from_tensor_slices(x).batch(2)))
    x = support.input_spec(tf.float32, [None])
    assert source.build(x).output_shapes.as_list() == [None]
    start = support.step_function(x)(lambda x: source(x).restart())
    read = support.step_function(x)(lambda x: source(x).get_next())
    start([1, 2, 3])
    assert [read().tolist(), read().tolist()] == [[1, 2], [3]]


def test_an_iterator_in_a_block_starts_by_itself_and_gives_sparse_tensors(mode):
    def rows():
        dataset = tf.data.Dataset.from_tensor_slices([[0, 1], [2, 0]]).map(tf.sparse.from_dense)
        return support.DataIterator(dataset).get_next()

    source = support.block(rows)
    source.build()
    read = support.step_function()(lambda: source())
    assert [read().values.tolist(), read().values.tolist()] == [[1], [2]]


def test_written_summaries_can_be_read_back(tmp_path, mode):
    step = support.step_function()(lambda: (support.scalar_summary("loss", 2.0), support.merge_all_summaries())[1])
    with support.FileWriter(tmp_path) as writer:
        writer.add_summary(step(), np.int64(3))
        writer.add_summary(step(), 4)
        writer.add_summary(support.Summary(value=[support.Summary.Value(tag="own", simple_value=1)]))
    events = list(support.summary_iterator(str(next(tmp_path.iterdir()))))
    found = [(event.step, value.tag, value.simple_value) for event in events for value in event.summary.value]
    assert found == [(3, "loss", 2), (4, "loss", 2), (0, "own", 1)]


def test_inline_statistics_change_only_in_steps_that_use_the_result():
    model = support.block(lambda x: (x + 1, support.slim_batch_norm(x, decay=0.5, updates_collections=None)))
    x = support.input_spec(tf.float32, [None, 1])
    model.build(x)
    mean = support.get_variables_by_name("moving_mean")[0]
    for index, expected in ((0, 0), (1, 1)):
        support.step_function(x)(lambda x: model(x)[index])([[1], [3]])  # noqa: B023
        assert mean.numpy() == [expected]


def test_an_average_of_a_tensor_is_shared_by_the_branches_of_a_cond(mode):
    @support.block
    def smooth(x, training):
        ema, mean = support.ExponentialMovingAverage(0.5), tf.reduce_mean(x)

        def update():
            with tf.control_dependencies([ema.apply([mean])]):
                return tf.identity(mean)

        return tf.cond(training, update, lambda: tf.identity(ema.average(mean)))

    specs = support.input_spec(tf.float32, [None]), support.input_spec(tf.bool, [])
    smooth.build(*specs)
    step = support.step_function(*specs)(lambda x, training: smooth(x, training))
    assert [step([2, 6], True), step([9], False), step([9], False)] == [4, 2, 2]


def test_an_average_made_in_a_step_starts_from_the_value_before_it(mode):
    w, ema = support.variable(1.0), support.ExponentialMovingAverage(0.5)
    assert support.step_function()(lambda: (w.assign(3.0), ema.apply([w]), ema.average(w))[2])() == 2


def test_a_fed_state_and_a_batch_of_any_size_go_through_a_cell_made_outside_the_block(mode):
    cell = support.MultiRNNCell([support.BasicLSTMCell(2)])

    @support.block
    def model(x, state):
        outputs, state = support.dynamic_rnn(cell, x, initial_state=state)
        return support.dense(outputs[:, -1], 1), state

    x = support.input_spec(tf.float32, [None, None, 3])
    state = (support.LSTMStateTuple(*(support.input_spec(tf.float32, [None, 2]) for _ in "ch")),)
    model.build(x, state)
    step = support.step_function(x, state)(lambda x, state: model(x, state))
    values, zeros = np.random.rand(2, 4, 3), [np.zeros((2, 2, 2))]
    _, halfway = step(values[:, :2], zeros)
    np.testing.assert_allclose(step(values[:, 2:], halfway)[0], step(values, zeros)[0], atol=1e-6)


def test_slim_restores_the_variables_that_a_checkpoint_has(tmp_path, capsys):
    support.reset_store()
    old = support.variable([1.0, 2.0], name="old")
    path = support.Saver().save(tmp_path / "model")
    new = support.variable(1, name="new")
    old.assign([0, 0])
    assert support.assign_from_checkpoint_fn(path, [new], ignore_missing_vars=True) is None
    support.assign_from_checkpoint_fn(path, [old, new], ignore_missing_vars=True)()
    assert old.numpy().tolist() == [1, 2]
    support.analyze_vars([old, new], print_info=True)
    assert "old:0 (float32_ref 2) [2, bytes: 8]\nnew:0 (int32_ref ) [1, bytes: 4]\n" in capsys.readouterr().out


@pytest.mark.parametrize("prefix", ["weights/", "weights"])
def test_a_prefix_may_be_the_name_of_a_folder(prefix, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "weights").mkdir()
    level, saver = support.variable(3.0, name="level"), support.Saver()
    saver.save(prefix)
    level.assign(4.0)
    saver.save("weights/later")
    saver.restore(prefix)
    assert level.numpy() == support.checkpoint_reader(prefix).get_tensor("level") == 3.0


def scoped_program():
    support.reset_store()
    with support.variable_scope("net"):
        w = support.get_variable("w", initializer=1.0)
    other, optimizer = support.variable(1.0, name="other"), support.MomentumOptimizer(0.1, 0.9)
    step = support.step_function()(lambda: [optimizer.minimize(w * w + other * other), w, other][1:])
    return step, support.global_variables("net")


def test_the_variables_of_a_scope_bring_their_slots(tmp_path):
    step, listed = scoped_program()
    first, path, second = step(), support.Saver(listed).save(tmp_path / "net"), step()
    assert [name for name, _ in tf.train.list_variables(path)] == ["net/w", "net/w/Momentum"]
    support.initializer(listed)()
    assert step()[0] == first[0]
    step, listed = scoped_program()
    support.Saver(listed).restore(path)
    assert step() == [second[0], first[1]]
    step, listed = scoped_program()
    support.Saver(listed).restore(path)
    support.initialize_variables(listed)
    assert step() == first


def test_a_scope_can_be_restored_from_a_checkpoint_without_slots(tmp_path):
    step, listed = scoped_program()
    first, path = step(), support.Saver(list(listed)).save(tmp_path / "net")
    step()
    support.Saver(listed).restore(path)
    assert listed[0].numpy() == first[0]


def test_a_marked_step_leaves_an_unused_input_alone(mode):
    used, unused = (support.DataIterator(tf.data.Dataset.range(5)) for _ in range(2))

    @support.step_function()
    @support.reads_what_it_uses
    def step():
        tf.while_loop(lambda total: total < 0, lambda total: total + unused.get_next(), [unused.get_next()])
        return used.get_next()

    assert [step(), step()] == [0, 1]
    assert unused.get_next() == 0


def test_a_step_keeps_a_check_that_nothing_waits_for():
    @support.step_function(tf.TensorSpec([], tf.float32))
    def step(x):
        tf.debugging.assert_positive(x)

    with pytest.raises(tf.errors.InvalidArgumentError):
        step(-1.0)


@pytest.mark.parametrize("name", ["images", "_images"])
def test_mnist_batches_come_from_images_that_the_program_has_replaced(name):
    split = support.MnistSplit(np.arange(4.0), np.arange(4))
    setattr(split, name, split.images * 2)
    assert split.next_batch(3, shuffle=False)[0].tolist() == [0, 2, 4]
