"""More forms of each pitfall than its text shows, and the look-alikes that must stay quiet."""

import ast
from pathlib import Path

import pytest

from migrator.project.module import Module
from migrator.rules import pitfalls

HEAD = "import numpy as np\nimport tensorflow as tf\nfrom tensorflow import keras\n"
DATA = "ds = tf.data.Dataset.range(9).batch(3)\n"
PARSE = "def parse(r):\n  x = tf.io.parse_single_example(r, SPEC)\n  return {}\n"

FAULTS = [
    ("MG301", "x = tf.compat.v1.placeholder(tf.float32)"),
    ("MG301", "import tensorflow.compat.v1 as old\ndef main(_):\n  old.train.string_input_producer([])\nold.app.run()"),
    ("MG301", "a = tf.constant(1)\nb = a * 2\ns = tf.compat.v1.Session()\ns.run(b)"),
    ("MG302", "for _ in range(9):\n  ds = tf.data.TextLineDataset('a').batch(2)\n  it = iter(ds)\n  step(next(it))"),
    ("MG302", DATA + "while go():\n  for x in ds.take(1):\n    step(x)"),
    ("MG302", DATA + "def batch():\n  return next(iter(ds))\nfor _ in range(9):\n  step(batch())"),
    ("MG302", "def load():\n  return tf.data.Dataset.range(9)\nfor _ in range(9):\n  x = next(iter(load()))"),
    ("MG303", "BUFFER = 0\n" + DATA + "ds = ds.shuffle(buffer_size=BUFFER)"),
    ("MG304", "D = [[0]] + [[0.0]] * 3\ndef f(line):\n  c = tf.io.decode_csv(line, D)\n  return tf.stack(c[:-1])"),
    ("MG304", "a, b = tf.io.decode_csv(line, [[0], ['']])\nc = a * 0.5"),
    ("MG305", "x = keras.Input((3,))\ndense = keras.layers.Dense(2)\ny = dense(x) + 1\nz = tf.concat([y, y], 1)"),
    ("MG306", "def f(x):\n  y = x * 2\n  print(y.numpy())\ng = tf.function(f)"),
    ("MG307", "class M:\n  @tf.function(jit_compile=True)\n  def f(self):\n    self.w = tf.Variable(1.0)"),
    ("MG308", "y = tf.nn.dropout(x, self.keep_prob)"),
    ("MG308", "y = keras.layers.Dropout(dropout_keep_prob)"),
    ("MG401", "def _int64s(v):\n  return tf.train.Int64List(value=v)\nf = _int64s(img.reshape(-1).tolist())"),
    ("MG402", PARSE.format("x") + "ds = ds.map(parse)\nds = ds.shuffle(9)\nds = ds.batch(2)"),
]

FINE = [
    "tf.compat.v1.disable_eager_execution()\nx = tf.compat.v1.placeholder(tf.float32)",
    "with tf.compat.v1.Session() as s:\n  x = tf.compat.v1.placeholder(tf.float32)\n  s.run(x, {x: 1})",
    "def serving_input():\n  return tf.compat.v1.placeholder(tf.float32)",
    DATA + "for epoch in range(3):\n  it = iter(ds)\n  for _ in range(3):\n    step(next(it))",
    DATA + "for epoch in range(3):\n  model.fit(ds)\n  show(next(iter(ds)))",
    DATA + "for _ in range(9):\n  try:\n    x = next(it)\n  except StopIteration:\n    it = iter(ds)\n    x = next(it)",
    DATA + "it = iter(ds)\nfor _ in range(3):\n  step(next(it))",
    "for name in names:\n  ds = tf.data.TFRecordDataset(name)\n  print(next(iter(ds)))",
    "for _ in range(3):\n  print(next(iter(table)))",
    DATA + "ds = ds.shuffle(9)\nfor _ in range(3):\n  step(next(iter(ds)))",
    "BUFFER = 0\n" + DATA + "if BUFFER:\n  ds = ds.shuffle(BUFFER)",
    "a, b = tf.io.decode_csv(line, [[0], [0.0]])\na = tf.cast(a, tf.float32)\nx = tf.stack([a, b])",
    "c = tf.io.decode_csv(line, [[0.0]] * 3 + [[0]])\nx = tf.stack(c[:-1])",
    "x = keras.Input((3,))\ny = keras.layers.Lambda(lambda x: tf.square(x))(x)",
    "x = keras.Input((3,))\nmodel = keras.Model(x, x)\nx = model(data)\ny = tf.square(x)",
    "@tf.function\ndef f(x):\n  def eager(y):\n    return y.numpy()\n  return tf.py_function(eager, [x], x.dtype)",
    "SCALE = tf.constant(2)\n@tf.function\ndef f(x):\n  return x * SCALE.numpy()",
    "@tf.function\ndef f(self):\n  if self.w is None:\n    self.w = tf.Variable(1.0)",
    "y = tf.nn.dropout(x, 1 - keep_prob)",
    "y = tf.compat.v1.nn.dropout(x, keep_prob)",
    "f = tf.train.Int64List(value=image.shape)\ng = tf.train.Int64List(value=[image_id])",
    PARSE.format("tf.io.decode_jpeg(x['image'])") + "ds = ds.map(parse).batch(2)",
]


def found(code, *, tensorflow1=False):
    text = f"{HEAD}{code}\n"
    return pitfalls.find([Module(Path("/main.py"), text, ast.parse(text))], lambda _: True, tensorflow1=tensorflow1)


@pytest.mark.parametrize(("code", "source"), FAULTS)
def test_reports_once(code, source):
    assert [finding.code for finding in found(source)] == [code]


@pytest.mark.parametrize("source", FINE)
def test_leaves_alone(source):
    assert found(source) == []


def test_keep_prob_is_right_in_a_tensorflow_1_program():
    assert found("y = tf.nn.dropout(x, keep_prob)", tensorflow1=True) == []


def test_columns_count_characters():
    (finding,) = found("é = tf.nn.dropout(x, keep)")
    assert (finding.column, finding.end_column) == (22, 26)
