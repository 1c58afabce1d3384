"""The pieces around a program's steps: initializers, readers' keys, iterator handles, flags and devices."""

import os
import sys

import pytest

from support.harness import support, tf


@pytest.fixture(autouse=True)
def fresh_store(mode):
    support.reset_store()


def test_initializers_stay_with_their_store():
    with support.VariableStore().as_default():
        a, b = support.variable(1), support.variable(2)
        local = support.variable(3, trainable=False, collections=[support.GraphKeys.LOCAL_VARIABLES])
        starts = [support.initializer(iter([a])), support.initializer(), support.local_initializer()]
    outside = support.variable(4)
    seen = []
    for start in [starts[0], *starts]:
        for var in (a, b, local, outside):
            var.assign(0)
        start()
        seen.append(support.to_numpy([a, b, local, outside]))
    assert seen == [[1, 0, 0, 0], [1, 0, 0, 0], [1, 2, 0, 0], [0, 0, 3, 0]]


def test_called_calls_the_functions_in_a_nest():
    assert support.called({"b": [lambda: 1, 2], "a": (lambda: [3],)}) == {"b": [1, 2], "a": ([3],)}


def test_keys_are_those_of_tf1s_readers(tmp_path, monkeypatch):
    def keys(name, *arguments, **options):
        found = list(support.keyed_records(tf.data.Dataset.from_tensor_slices([name] * 2), *arguments, **options))
        assert len(found) == 6
        return [(key.decode(), record) for key, record in support.to_numpy(found[3:])]

    monkeypatch.chdir(tmp_path)
    (tmp_path / "t").write_text("header\nx\n\ny")
    (tmp_path / "f").write_text("HHaabbccF")
    with tf.io.TFRecordWriter("r", "GZIP") as writer:
        for record in (b"a", b"bbb", b""):
            writer.write(record)
    lines = keys("t", lambda name: tf.data.TextLineDataset(name).skip(1), "line", skipped=1)
    assert lines == [("t:2", b"x"), ("t:3", b""), ("t:4", b"y")]
    fixed = keys("f", lambda name: tf.data.FixedLengthRecordDataset(name, 2, 2, 1), "fixed")
    assert fixed == [("f:0", b"aa"), ("f:1", b"bb"), ("f:2", b"cc")]
    records = keys("r", lambda name: tf.data.TFRecordDataset(name, "GZIP"), "tfrecord")
    assert records == [("r:0", b"a"), ("r:17", b"bbb"), ("r:36", b"")]


def test_a_fed_handle_picks_the_iterator():
    def numbers(start):
        return tf.data.Dataset.range(start, start + 3).map(lambda n: {"n": n}).batch(2)

    types, shapes = support.output_types(numbers(0)), support.output_shapes(numbers(0))
    assert (types, shapes["n"].as_list()) == ({"n": tf.int64}, [None])
    read = support.block(lambda handle: support.DataIterator.from_string_handle(handle, types, shapes).get_next())
    handle = support.input_spec(tf.string, [])
    assert read.build(handle)["n"].shape.as_list() == [None]
    step = support.step_function(handle)(lambda handle: read(handle)["n"])
    first = support.DataIterator(numbers(0)).string_handle().numpy()
    assert step(first).tolist() == [0, 1]
    later = support.DataIterator(numbers(10))
    second = later.string_handle().numpy()
    assert [step(name).tolist() for name in (second, first, second)] == [[10, 11], [2], [12]]
    with pytest.raises(tf.errors.OutOfRangeError):
        step(second)
    later.restart()
    assert step(second).tolist() == [10, 11]
    with pytest.raises(tf.errors.InvalidArgumentError):
        step(b"unknown")


def test_a_plain_value_in_the_place_of_a_spec_is_passed_on():
    x = support.input_spec(tf.float32, [])

    @support.step_function(x, None, 0.5)
    def step(x, mask, keep=None):
        return x * keep, mask is None

    assert step(4) == step(4, None, 0.5) == step.with_inputs({x: 4, None: 1}) == (2, True)


def test_memory_growth_leaves_the_gpus_unlisted(monkeypatch):
    monkeypatch.setattr(os, "environ", {})
    monkeypatch.delattr(tf.config, "list_physical_devices")
    support.configure_devices(allow_growth=True)
    assert os.environ == {"TF_FORCE_GPU_ALLOW_GROWTH": "true"}


def test_late_device_settings_warn():
    tf.constant(0)
    with pytest.warns(UserWarning, match="too late"):
        support.configure_devices(intra_op_threads=97)
    assert tf.config.threading.get_intra_op_parallelism_threads() != 97


@pytest.fixture
def flags(monkeypatch):
    from absl import flags

    monkeypatch.setattr(flags, "FLAGS", flags.FlagValues())
    monkeypatch.setattr(sys, "argv", ["script", "--size=5", "--unknown=1"])
    flags.DEFINE_integer("size", 3, "", flag_values=flags.FLAGS)


def test_flags_parse_when_first_read(flags):
    assert support.LAZY_FLAGS.flag_values_dict() == {"size": 3}  # As in TensorFlow 1, a method parses nothing.
    assert support.LAZY_FLAGS.size == 5
    assert support.LAZY_FLAGS.flag_values_dict() == {"size": 5}
    support.LAZY_FLAGS._parse_flags()
    assert support.LAZY_FLAGS.__flags["size"].value == 5


def test_flags_can_be_listed(flags):
    listed = type(support.LAZY_FLAGS)()
    assert dir(listed) == list(vars(listed)["__wrapped"]) == ["size"]
    assert len(listed) == 1 and "--size" in str(listed)


def test_run_app_passes_unknown_flags_to_the_scripts_main(flags, monkeypatch):
    monkeypatch.setattr(support.app, "run", lambda main, argv, parse: sys.exit(main(parse(argv or sys.argv))))
    monkeypatch.setattr(sys.modules["__main__"], "main", lambda argv: (argv, support.LAZY_FLAGS.size), raising=False)
    with pytest.raises(SystemExit) as stop:
        support.run_app()
    assert stop.value.code == (["script", "--unknown=1"], 5)
