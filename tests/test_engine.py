"""Whole or not at all, whatever happens around the conversion."""

import os
import sys
import time

import pytest
from samples import BLOCKED, SESSION, TWO_MODULES, codes, fix

import migrator.conversion as conversion
from migrator import api
from migrator.engine import workers

NEEDS_SUPPORT = """
import tensorflow as tf
w = tf.Variable(1.0)
step = tf.train.{}Optimizer(0.1).minimize(w * w)
with tf.Session() as sess:
    sess.run(tf.global_variables_initializer())
    sess.run(step)
    print(sess.run(w))
"""


def blockers(result):
    return [blocker.code for program in result.programs for blocker in program.blockers]


@pytest.mark.parametrize("given", list(TWO_MODULES))
def test_one_file_of_a_program_changes_nothing(workspace, given):
    workspace.write(TWO_MODULES)
    before = workspace.snapshot()
    (program,) = fix(given).programs
    assert [blocker.code for blocker in program.blockers] == ["MG297"]
    assert all(name in program.blockers[0].advice for name in TWO_MODULES)
    assert workspace.snapshot() == before
    assert {change.path.name for change in fix(*TWO_MODULES).changes} >= set(TWO_MODULES)


def test_an_excluded_or_opted_out_file_holds_its_program_back(workspace):
    workspace.write(TWO_MODULES)
    assert blockers(api.fix(".", api.Settings(exclude=("network.py",)))) == ["MG297"]
    workspace.write({"network.py": "# migrator: noqa\n" + TWO_MODULES["network.py"]})
    assert blockers(api.fix(".")) == ["MG297"]


@pytest.mark.parametrize(("importer", "code"), [("def f(:", "MG296"), ("print 'x'", "MG298")])
def test_an_importer_that_cannot_be_converted_holds_the_program_back(workspace, importer, code):
    workspace.write({**TWO_MODULES, "tools/old.py": f"import network\n{importer}\n", "other.py": SESSION})
    result = fix()
    assert blockers(result) == [code]
    assert [change.path.name for change in result.changes] == ["other.py"]


def test_a_module_that_cannot_be_read_is_the_one_blocker_of_its_users(workspace):
    script = "import tensorflow as tf\nimport helpers\nprint(tf.Session().run(helpers.twice(tf.constant(1))))\n"
    workspace.write({"main.py": script, "helpers.py": "def twice(:\n"})
    assert blockers(fix()) == ["MG296"]


def test_a_module_that_only_its_package_imports_is_converted(workspace):
    workspace.write(
        {
            "fitting/__init__.py": "from .run import fit\n",
            "fitting/run.py": "import tensorflow as tf\nfrom . import Line\nfit = lambda x: tf.log(Line.line(x))\n",
            "fitting/Line.py": "from .parts import half\ndef line(x):\n    return half(x) + 1\n",
            "fitting/parts.py": "import tensorflow as tf\ndef half(x):\n    return tf.to_float(x) / 2\n",
        }
    )
    assert {change.path.name for change in fix().changes} == {"run.py", "parts.py"}


def test_a_failed_write_puts_the_program_back(workspace, monkeypatch):
    workspace.write(TWO_MODULES)
    before, replace, calls = workspace.snapshot(), os.replace, []

    def fail_second(source, target):
        calls.append(target)
        if len(calls) == 2:
            raise OSError(28, "No space left on device", str(target))
        replace(source, target)

    monkeypatch.setattr(os, "replace", fail_second)
    result = fix()
    assert [error.code for error in result.errors] == blockers(result) == ["MG903"]
    assert workspace.snapshot() == before


def test_a_file_edited_during_the_run_is_not_overwritten(workspace):
    workspace.write({"main.py": SESSION})
    result = api.fix(".")
    workspace.write({"main.py": SESSION + "print(1)\n"})
    assert blockers(api.write(result)) == ["MG903"]
    assert workspace.read("main.py").endswith(b"print(1)\n")


def failing_on(name, failure):
    convert = conversion.convert
    return lambda modules, imports: failure() if modules[0].path.name == name else convert(modules, imports)


def test_an_internal_error_stops_only_its_group(workspace, monkeypatch):
    workspace.write({"a.py": SESSION, "b.py": SESSION})
    monkeypatch.setattr(conversion, "convert", failing_on("a.py", lambda: 1 / 0))
    result = fix()
    assert [(error.code, error.path.name) for error in result.errors] == [("MG900", "a.py")]
    assert [change.path.name for change in result.changes] == ["b.py"]


def test_an_endless_analysis_is_ended(workspace, monkeypatch):
    def forever():
        while True:
            time.sleep(0.01)

    workspace.write({"a.py": SESSION})
    monkeypatch.setattr(workers, "SECONDS_PER_GROUP", 0.2)
    monkeypatch.setattr(conversion, "convert", failing_on("a.py", forever))
    (error,) = fix().errors
    assert (error.code, "didn't finish" in error.message) == ("MG900", True)


@pytest.mark.skipif(
    sys.platform != "linux" or sys.version_info >= (3, 14) or len(os.sched_getaffinity(0)) < 2,
    reason="the patch reaches workers only through fork",
)
def test_a_dead_worker_stops_only_its_group(workspace, monkeypatch):
    workspace.write({f"{name}.py": SESSION for name in "abcd"})
    monkeypatch.setattr(workers, "PARALLEL_FROM_CHARACTERS", 0)
    monkeypatch.setattr(conversion, "convert", failing_on("b.py", lambda: os._exit(1)))
    result = fix()
    assert [error.path.name for error in result.errors] == ["b.py"]
    assert [change.path.name for change in result.changes] == ["a.py", "c.py", "d.py"]


def test_a_script_that_imports_its_own_package_finds_the_support_file_as_a_module(workspace, tf2):
    script = "from lab import settings\n" + NEEDS_SUPPORT.format("Adam")
    workspace.write({"lab/__init__.py": "", "lab/settings.py": "", "lab/fit.py": script})
    fix()
    workspace.write({"start.py": "import runpy\nrunpy.run_module('lab.fit', run_name='__main__')\n"})
    assert tf2.run("start.py", workspace.root, seconds=60).ok


def test_programs_in_one_folder_share_a_support_file(workspace, tf2):
    workspace.write({f"{name}.py": NEEDS_SUPPORT.format(name) for name in ("RMSProp", "Adagrad")})
    fix()
    workspace.write({"Adam.py": NEEDS_SUPPORT.format("Adam")})
    fix()
    assert (workspace.root / "tf2_support.py").exists()
    assert all(tf2.run(f"{name}.py", workspace.root, seconds=60).ok for name in ("RMSProp", "Adagrad", "Adam"))
    assert codes() == set()


def test_the_users_own_support_file_is_not_replaced(workspace):
    workspace.write({"main.py": NEEDS_SUPPORT.format("RMSProp"), "tf2_support.py": "mine = 1\n"})
    before = workspace.snapshot()
    assert blockers(fix()) == ["MG299"]
    assert workspace.snapshot() == before


def test_the_pin_rises_only_when_nothing_needs_it(workspace):
    pins = b"six\r\ntensorflow-gpu >=1.4, <2  # old\r\n# tensorflow==1.2\r\ntensorflow-hub==0.7\r\n"
    workspace.write({"requirements.txt": pins, "a.py": SESSION, "b.py": BLOCKED})
    fix()
    fix("a.py", "requirements.txt")
    assert workspace.read("requirements.txt") == pins
    (workspace.root / "b.py").unlink()
    fix()
    assert workspace.read("requirements.txt") == pins.replace(b"tensorflow-gpu >=1.4, <2", b"tensorflow>=2.22")


@pytest.mark.parametrize("pin", ["tensorflow", "tensorflow>=1.11", "tensorflow==2.4", "tensorflow<2.16"])
def test_a_pin_that_allows_2_is_fine(workspace, pin):
    workspace.write({"requirements.txt": pin})
    assert codes() == set()


def test_python2_is_reported_with_its_lines_and_ported_only_on_request(workspace, tf2):
    head = "def f((a, b)):\n\treturn a / b\nfor i in xrange(1):\n        print 'go',\n\tprint f((6, 3))\n"
    workspace.write({"main.py": "# coding: utf-8\n" + head + SESSION})
    result = fix()
    lines = {diagnostic.code: diagnostic.source for diagnostic in result.diagnostics}
    assert "sess" in lines["MG101"]
    assert (blockers(result), result.changes) == (["MG298"], [])
    result = fix(python2=True)
    assert [each.line for each in result.diagnostics if each.code == "MG309"] == [3]
    assert tf2.run("main.py", workspace.root, seconds=60).stdout == "go 2.0\n3.5\n"


def test_a_hand_made_runner_is_not_reported_as_the_stage_that_replaces_it(workspace):
    source = """
import tensorflow as tf
queue = tf.FIFOQueue(4, [tf.int32], shapes=[[]])
tf.train.add_queue_runner(tf.train.QueueRunner(queue, [queue.enqueue([1])]))
pair = queue.dequeue_many(2)
with tf.Session() as sess:
    tf.train.start_queue_runners(sess)
    print(sess.run(pair))
"""
    workspace.write({"main.py": source})
    assert [each.message for each in api.check(".").diagnostics if each.code == "MG103"] == [
        "this queue runner is TensorFlow 1 only",
        "`tf.train.start_queue_runners` is TensorFlow 1 only",
    ]
