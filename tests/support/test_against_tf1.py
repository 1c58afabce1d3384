"""The bundled pieces and the rewritten calls compute what TensorFlow 1.15 computed."""

import json
from pathlib import Path

import numpy as np
import pytest

from support import contrib_cases, keras_cases, shape_cases, tf1_cases  # noqa: F401 (each adds to the cases)
from support.harness import Api, support, tf

HERE = Path(__file__).parent
RECORDED = json.loads((HERE / "recorded.json").read_text())


@pytest.fixture(autouse=True)
def fresh_store_and_pinned_draws(monkeypatch):
    support.reset_store()
    module, pinned = tf1_cases.pin_draws(tf)
    for name, draw in pinned.items():
        monkeypatch.setattr(module, name, draw)
    yield
    tf.random.set_seed(None)


def assert_same(found, expected, label):
    assert len(found) == len(expected), label
    for index, (leaf, (dtype, shape, values)) in enumerate(zip(found, expected, strict=True)):
        assert leaf[:2] == [dtype, shape], f"{label} {index}"
        if dtype == "bytes":
            assert leaf[2] == values, f"{label} {index}"
        else:
            np.testing.assert_allclose(leaf[2], values, rtol=2e-4, atol=2e-5, err_msg=f"{label} {index}")


def assert_variables_as_recorded(name):
    variables = {var.name: tf1_cases.flat(var.numpy()) for var in support.global_variables()}
    assert sorted(variables) == sorted(RECORDED[name]["variables"])
    for key, expected in RECORDED[name]["variables"].items():
        assert_same(variables[key], expected, key)


def step_of(name):
    model = support.block(lambda: tf1_cases.CASES[name](Api()))
    model.build()
    return support.step_function()(lambda: model())


@pytest.mark.parametrize("name", tf1_cases.CASES)
def test_case(name, mode):
    step = step_of(name)
    assert [var.name for var in support.trainable_variables()] == RECORDED[name]["trainable"]
    stateful = support.global_variables() + support.local_variables()
    runs = [step() for _ in range(tf1_cases.RUNS if stateful else 1)]
    assert_same(tf1_cases.flat([runs[0], runs[-1]] if stateful else runs), RECORDED[name]["results"], "result")
    assert_variables_as_recorded(name)


def test_plain_python_pieces(tmp_path):
    assert tf1_cases.without_a_graph(Api(), str(tmp_path)) == RECORDED["without_a_graph"]
    assert contrib_cases.file_helpers(Api(), str(tmp_path)) == RECORDED["file_helpers"]


@pytest.mark.parametrize("saved_again", [False, True])
def test_training_resumes_from_a_tf1_checkpoint(mode, saved_again, tmp_path):
    step = step_of("optimizer_adam")
    saver = support.Saver()
    saver.restore(tf.train.latest_checkpoint(HERE / "tf1_checkpoint"))
    if saved_again:  # the slots, not yet made, pass through to the new checkpoint
        path = saver.save(tmp_path / "again")
        support.initialize_variables()
        saver.restore(path)
    for _ in range(tf1_cases.RUNS - 1):
        step()
    assert_variables_as_recorded("optimizer_adam")
