"""A correct port agrees, and each fault planted in it is caught."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from samples import BLOCKED, SESSION

from migrator.verify import scratch, sides
from migrator.verify.trial import Trial, Verdict, run_trial

ORIGINAL = """
import tensorflow as tf
data = tf.data.Dataset.from_tensor_slices(tf.reshape(tf.range(64.0), [16, 4]) / 64).shuffle(16).batch(4)
x = data.make_one_shot_iterator().get_next()
w = tf.Variable(tf.random_normal([4, 8]), name="w")
loss = tf.reduce_mean(tf.square(tf.nn.dropout(tf.matmul(x, w), keep_prob=0.75) - 1))
train = tf.train.AdamOptimizer(0.1, epsilon=1e-8).minimize(loss)
with tf.Session() as sess, tf.python_io.TFRecordWriter("losses.tfrecords") as writer:
    sess.run(tf.global_variables_initializer())
    for step in range(3):
        value, _ = sess.run([loss, train])
        print(step, value)
        feature = {"loss": tf.train.Feature(float_list=tf.train.FloatList(value=[value]))}
        writer.write(tf.train.Example(features=tf.train.Features(feature=feature)).SerializeToString())
    tf.train.Saver().save(sess, "out/model", global_step=3)
"""

PORT = """
import tensorflow as tf
data = tf.data.Dataset.from_tensor_slices(tf.reshape(tf.range(64.0), [16, 4]) / 64).shuffle(16).batch(4)
w = tf.Variable(tf.random.normal([4, 8]))
optimizer = tf.keras.optimizers.Adam(0.1, epsilon=1e-8)
with tf.io.TFRecordWriter("losses.tfrecords") as writer:
    for step, x in enumerate(data.take(3)):
        with tf.GradientTape() as tape:
            loss = tf.reduce_mean(tf.square(tf.nn.dropout(tf.matmul(x, w), rate=0.25) - 1))
        optimizer.apply_gradients([(tape.gradient(loss, w), w)])
        print(step, loss.numpy())
        feature = {"loss": tf.train.Feature(float_list=tf.train.FloatList(value=[loss]))}
        writer.write(tf.train.Example(features=tf.train.Features(feature=feature)).SerializeToString())
tf.train.Checkpoint(weights=w).save("out/ckpt")
"""

FAULTS = {
    "dropout rate": ("rate=0.25", "rate=0.75", "line 1"),
    "epsilon": ("epsilon=1e-8", "epsilon=1e-3", "line 2"),
    "dropped batch": ("data.take(3)", "data.skip(1)", "line 1"),
    "skipped update": ("optimizer.apply", "if step != 1: optimizer.apply", "line 3"),
    "skipped last update": ("optimizer.apply", "if step != 2: optimizer.apply", "variable w"),
    "no checkpoint": ('.save("out/ckpt")', "", "out/model"),
    "wrong record": ("value=[loss]", "value=[loss * 2]", "record 1, loss"),
    "dropped record": ("writer.write", "if step < 2: writer.write", "record 3"),
}


@pytest.fixture
def against(workspace, tf2):
    def compare(original, port, **options):
        workspace.write({"main.py": original, "port.py": port})
        before = workspace.snapshot()
        files, _ = sides.through_compat(workspace.root / "main.py")
        report = run_trial(Trial(Path("main.py"), Path("port.py"), **options), tf2, tf2, files, {})
        assert workspace.snapshot() == before
        return report

    return compare


def test_a_correct_port_agrees(against):
    report = against(ORIGINAL, PORT)
    assert report.verdict is Verdict.AGREE, report
    assert report.message == "6 printed numbers, 3 TFRecord examples, 1 checkpoint variable compared"
    assert "weaker evidence" in report.details[-1]


def test_a_shuffling_queue_keeps_its_order(against):
    queue = "import tensorflow as tf\nqueue = tf.queue.RandomShuffleQueue(9, 2, tf.int32, [[]])\n"
    original = queue + "s = tf.Session()\ns.run(queue.enqueue_many([range(8)]))\nprint(s.run(queue.dequeue_many(5)))\n"
    report = against(original, "import numpy as np\nprint(np.arange(5))\n")
    assert report.verdict is Verdict.AGREE, report


def test_it_agrees_with_real_tensorflow_1_too(workspace, tf1, tf2):
    workspace.write({"main.py": ORIGINAL, "port.py": PORT})
    report = run_trial(Trial(Path("main.py"), Path("port.py")), tf1, tf2, {}, {})
    assert report.verdict is Verdict.AGREE, report
    assert "weaker" not in str(report.details)


@pytest.mark.parametrize(("right", "wrong", "where"), FAULTS.values(), ids=FAULTS)
def test_a_planted_fault_is_caught(against, right, wrong, where):
    report = against(ORIGINAL, PORT.replace(right, wrong))
    assert report.verdict is Verdict.DIFFER
    assert where in report.difference.where


@pytest.mark.parametrize(
    ("original", "port", "verdict"),
    [
        ("print(1); 1 / 0", "print(1)", Verdict.NO_EVIDENCE),
        ("import os; print(os.getpid())", "print(0)", Verdict.NO_EVIDENCE),
        ("print('done')", "print('done')", Verdict.NO_EVIDENCE),
        ("print(1)\nwhile True: pass", "print(1)", Verdict.NO_EVIDENCE),
        ("print(1)", "print(1); raise SystemExit(3)", Verdict.DIFFER),
        ("print(1)", "print(1)\nwhile True: pass", Verdict.DIFFER),
    ],
)
def test_failures_never_pass(against, original, port, verdict):
    assert against(original, port, seconds=3).verdict is verdict


def test_the_start_of_an_endless_run_can_be_compared(against):
    endless = "import itertools\nfor i in itertools.count():\n    print({})"
    assert against(endless.format("i"), endless.format("min(i, 4)"), lines=5).verdict is Verdict.AGREE
    assert against(endless.format("i"), endless.format("min(i, 4)"), lines=6).verdict is Verdict.DIFFER


def test_large_files_are_linked_and_never_written_through(against, workspace, monkeypatch):
    monkeypatch.setattr(scratch, "MAX_COPIED_FILE_BYTES", 1)
    workspace.write({"data/log": "12", "data/records": "34"})
    script = """
        import os, sys
        import tensorflow as tf
        assert os.path.islink(sys.argv[1])
        with open(sys.argv[1], "a") as log:
            log.write("3")
        tf.io.TFRecordWriter("data/records").close()
        print(open("data/log").read())
    """
    assert against(script, script, args=(str(workspace.root / "data/log"),)).verdict is Verdict.AGREE


def test_the_command_converts_and_compares(workspace):
    workspace.write({"main.py": SESSION + "import sys\nassert sys.argv[1:] == ['--flag']\n", "hard.py": BLOCKED})
    before = workspace.snapshot()
    done = workspace.migrator("verify", "main.py", "--", "--flag")
    assert (done.returncode, workspace.snapshot()) == (0, before), done.stdout
    done = workspace.migrator("verify", "hard.py")
    assert (done.returncode, "MG202" in done.stdout) == (2, True)


def test_an_interpreter_without_tensorflow_is_a_usage_error(workspace):
    workspace.write({"main.py": SESSION})
    done = workspace.migrator("verify", "main.py", "--tf2-python", "absent/python")
    assert (done.returncode, "absent/python" in done.stderr) == (2, True)


def test_ctrl_c_leaves_no_child(workspace, tmp_path):
    # The pipe reaches its end only when the script and the child that it forks are both gone.
    pipe = tmp_path / "pipe"
    os.mkfifo(pipe)
    workspace.write({"main.py": f"import os, time\npipe = open({str(pipe)!r}, 'w')\nos.fork()\ntime.sleep(900)\n"})
    command = [sys.executable, "-m", "migrator", "verify", "main.py", "--against", "main.py"]
    with subprocess.Popen(command, stderr=subprocess.PIPE) as process, pipe.open() as reader:
        time.sleep(0.2)
        process.send_signal(signal.SIGINT)
        assert b"Traceback" not in process.communicate()[1]
        assert reader.read() == ""
    assert process.returncode == 130
