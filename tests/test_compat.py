from importlib.util import find_spec
from pathlib import Path

import pytest
from samples import BLOCKED, SESSION, codes, fix

from migrator import api, compat

V1 = "import tensorflow.compat.v1 as tf\ntf.disable_v2_behavior()\n"
KERAS = 'import os\nos.environ["TF_USE_LEGACY_KERAS"] = "1"\n'


def ported(text):
    return compat.port({Path("a.py"): text}).texts[Path("a.py")]


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("# top\nimport tensorflow as tf  # why\n", "# top\n" + V1.replace("tf\n", "tf  # why\n", 1)),
        ("import sys, tensorflow as tf\n", "import sys\n" + V1),
        ("import tensorflow\n", V1.replace("tf", "tensorflow")),
        ("from tensorflow import nn as n\n", "from tensorflow.compat.v1 import nn as n\n" + V1.replace("tf", "tf_v1")),
        (
            "import tensorflow as tf\nimport tensorflow.contrib.slim as slim\nslim.conv2d\n",
            KERAS + V1 + "import tf_slim as slim\nslim.conv2d\n",
        ),
        (
            "import tensorflow as tf\nw = tf.contrib.layers.xavier_initializer()\n",
            KERAS + V1.replace("tf\n", "tf\nimport tf_slim\n", 1) + "w = tf_slim.xavier_initializer()\n",
        ),
        (
            "import tensorflow as tf\nfrom tensorflow.contrib import rnn\nrnn.static_rnn\n",
            KERAS + V1 + "from tensorflow.compat.v1.nn import rnn_cell as rnn\ntf.nn.static_rnn\n",
        ),
    ],
)
def test_rewrites_once(before, after):
    assert ported(before) == after
    assert ported(after) == after


@pytest.mark.parametrize("name", ["tf.contrib.seq2seq.BasicDecoder", "tf.estimator.Estimator", "tf.mul"])
def test_names_what_compat_lacks(name):
    port = compat.port({Path("a.py"): f"import tensorflow as tf\n\n{name}()\n"})
    assert not port.texts
    assert [(blocker.line, name[2:] in blocker.message) for blocker in port.blockers] == [(3, True)]


def test_only_declined_programs_go_through_compat(workspace, tf2):
    workspace.write({"easy.py": SESSION, "hard.py": BLOCKED})
    done = workspace.migrator("fix", "--write", "--compat")
    assert done.returncode == 0
    assert "hard.py: not native" in done.stdout
    assert b"compat" not in workspace.read("easy.py")
    assert tf2.run("hard.py", workspace.root, seconds=60).stdout == "3.5\n"
    assert "MG202" in codes()
    assert fix(compat=True).changes == []


def test_a_plain_fix_converts_once_the_blocker_is_gone(workspace, tf2):
    workspace.write({"main.py": BLOCKED})
    fix(compat=True)
    text = workspace.read("main.py").replace(b'exec("total = tf.add(1.5, 2.0)")', b"total = tf.add(1.5, 2.0)")
    workspace.write({"main.py": text.replace(b'eval("total")', b"total")})
    assert [program.status for program in fix().programs] == [api.Status.NATIVE]
    assert b"compat" not in workspace.read("main.py")
    assert tf2.run("main.py", workspace.root, seconds=60).stdout == "3.5\n"


@pytest.mark.skipif(not (find_spec("tf_keras") and find_spec("tf_slim")), reason="scripts/test installs these")
def test_layers_and_slim_run(workspace, tf2):
    layers = "x = tf.contrib.layers.flatten(tf.layers.dense(tf.ones([1, 2]), 3))\nprint(x.shape)\n"
    workspace.write({"main.py": BLOCKED + layers})
    assert "pip install tf-keras tf-slim" in workspace.migrator("fix", "--write", "--compat").stdout
    assert tf2.run("main.py", workspace.root, seconds=60).stdout == "3.5\n(1, 3)\n"


def test_a_program_that_compat_cannot_run_is_left(workspace):
    workspace.write({"main.py": BLOCKED + "tf.contrib.seq2seq.BasicDecoder\n"})
    before = workspace.snapshot()
    assert workspace.migrator("fix", "--write", "--compat").returncode == 1
    assert workspace.snapshot() == before


def test_the_mnist_loader_comes_from_the_support_file(workspace, tf2):
    loader = "from tensorflow.examples.tutorials.mnist import input_data\nprint(input_data.read_data_sets.__name__)\n"
    workspace.write({"main.py": BLOCKED + loader})
    fix(compat=True)
    assert tf2.run("main.py", workspace.root, seconds=60).stdout == "3.5\nread_data_sets\n"
    assert fix(compat=True).changes == []


def test_an_old_name_that_the_program_only_tries_is_no_obstacle():
    body = "try:\n    times = tf.mul\nexcept AttributeError:\n    times = tf.multiply\n"
    assert ported("import tensorflow as tf\n" + body) == V1 + body
