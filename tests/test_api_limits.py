"""Uses of the API that a renaming would break, each beside the nearest use that converts."""

import textwrap

import pytest
from samples import codes, fix

from migrator import api

PROGRAM = """\
import functools
import tensorflow as tf

x = tf.placeholder(tf.float32, [None, 3, 2])
w = tf.get_variable("w", [2])
loss = tf.reduce_mean(x * w)
y = loss
{building}
with tf.Session() as sess:
    sess.run(tf.global_variables_initializer())
    sess.run(y, {{x: [[[1, 2]] * 3]}})
{afterwards}
"""
TRAINING = "y = tf.train.{}.minimize(loss)\nsome = [v for v in tf.global_variables() if {}]\n"
SLOTS = TRAINING.format("AdamOptimizer()", "'w' in v.name")
UPDATE = "y = tf.train.AdamOptimizer().minimize(loss)\n"
OWN_LAYER = "class Own(tf.keras.layers.Layer):\n    def call(self, x): return x\nown = Own()\ny = own(x)\n"
OWN_OPTIMIZER = "class Own(tf.train.AdamOptimizer):\n    def {}(self, *pair):\n        pass\n"
OWN_HELPER = "class Own(tf.contrib.seq2seq.TrainingHelper):\n    def first(self): return self.{}\n"
RESUMES = "saver.restore(sess, saver.save(sess, './model'))"


def write(workspace, building, afterwards=""):
    workspace.write({"main.py": PROGRAM.format(building=building, afterwards=textwrap.indent(afterwards, "    "))})


@pytest.mark.parametrize(
    ("code", "template", "declined", "converted"),
    [
        ("MG201", "total = tf.reduce_sum\ny = total(x, {}=True)", "keep_dims", "keepdims"),
        ("MG201", "y = functools.partial(tf.reduce_sum, {}=1)(x)", "reduction_indices", "axis"),
        ("MG201", "options = dict({}=1)\ny = tf.nn.softmax(x, **options)", "dim", "axis"),
        ("MG201", "y = functools.partial(tf.layers.batch_normalization, renorm={})(x)", "True", "False"),
        ("MG201", "layer = tf.layers.Dense(2)\ny = layer(x)\nprint(layer.{})", "losses", "units"),
        ("MG201", "y = tf.distributions.Normal(x, 1.0).{}(0.0)", "log_cdf", "cdf"),
        ("MG201", "y = tf.distributions.Normal({}, 1.0)._sample_n(1)", "0.0", "x"),
        ("MG201", "def run(f, **k): return f(x, **k)\ny = run(tf.argmax, {}=1), run(tf.abs)", "dimension", "axis"),
        ("MG201", "print(tf.get_variable_scope().{})", "partitioner", "reuse"),
        ("MG201", "print(tf.GraphKeys.{})", "QUEUE_RUNNERS", "LOSSES"),
        ("MG201", "print(w.op.{})", "type", "name"),
        ("MG201", "v = tf.Variable(w.{})", "initial_value", "initialized_value()"),
        ("MG209", "import tflearn\ny = tflearn.{}(x[None])", "flatten", "global_avg_pool"),
        ("MG201", OWN_OPTIMIZER + "y = Own().minimize(loss)", "_apply_dense", "describe"),
        ("MG205", "y = tf.layers.dense(x, 1, kernel_regularizer=lambda k: k * {})", "loss", "0.1"),
        ("MG201", OWN_HELPER + "y = x[:, 0] + Own(x, [3]).first()", "_input_tas.read(0)", "inputs[:, 0]"),
        ("MG208", "with tf.device({}):\n    y = x * 2", "tf.train.replica_device_setter(1)", "lambda op: '/cpu:0'"),
        ("MG201", "y = tf.contrib.factorization.KMeans(x[0], 2, {}).training_graph()[0]", "'kmc2'", "'random'"),
        ("MG201", "y = tf.train.AdamOptimizer({}0.1).minimize(loss)", "lambda: ", ""),
        ("MG201", "v = tf.Variable(0.0{})\ny = tf.assign(v, x, validate_shape=False)", "", ", validate_shape=False"),
        ("MG201", "{}x.shape[1].merge_with(3)", "size = ", ""),
        ("MG209", "y = tf.nn.dynamic_rnn(tf.keras.layers.{}Cell(2), x, dtype=tf.float32)", "AbstractRNN", "GRU"),
        ("MG209", "y = tf.keras.layers.{}(1)(x)", "GaussianNoise", "Dense"),
        ("MG209", "keras = tf.keras\nnet = keras.Sequential([keras.layers.Dense(1)])\ny = net(x){}", "\nnet.fit()", ""),
        ("MG209", "net = tf.keras.Sequential()\nnet.add(tf.keras.layers.Dropout({}))\ny = net(x)", "loss", "0.5"),
        ("MG209", OWN_LAYER + "print(own.{})", "losses", "weights"),
        ("MG209", OWN_LAYER + "{}", "own.supports_masking = True", ""),
        ("MG204", "import keras\ny = keras.layers.{}(1)(x)", "Dense", "LeakyReLU"),
        ("MG201", "y = tf.keras.layers.GRU(2, stateful={})(x)", "True", "False"),
        ("MG201", "y = tf.keras.layers.Embedding(1, 1{})(x)", ", weights=[[[1.0]]]", ""),
        ("MG201", "y = tf.keras.layers.LSTM(2, {}=0.5)(x)", "dropout", "implementation"),
        ("MG201", "norm = tf.keras.layers.BatchNormalization()\ny = norm(x)\nprint(norm.{})", "updates", "epsilon"),
        ("MG201", "layer = tf.keras.layers.Dense(2)\ny = layer(x)\nprint(layer.{})", "losses", "units"),
    ],
)
def test_only_the_use_with_no_equal_is_declined(workspace, code, template, declined, converted):
    write(workspace, template.format(declined))
    assert code in codes()
    assert [program.status for program in fix().programs] == [api.Status.LEFT]
    write(workspace, template.format(converted))
    assert [program.status for program in fix().programs] == [api.Status.NATIVE]


@pytest.mark.parametrize(
    ("building", "afterwards", "is_early"),
    [
        (SLOTS, "sess.run(tf.variables_initializer(some))", True),
        (UPDATE, "sess.run(tf.variables_initializer(tf.global_variables('w')))", False),
        (TRAINING.format("GradientDescentOptimizer(1.0)", "v"), "sess.run(tf.variables_initializer(some))", False),
        (SLOTS + "saver = tf.train.Saver(some)", RESUMES, True),
        (SLOTS + "saver = tf.train.Saver({v.op.name: v for v in some})", RESUMES, True),
        (UPDATE + "saver = tf.train.Saver(tf.contrib.slim.get_variables_to_restore(['w']))", RESUMES, True),
        (UPDATE + "saver = tf.train.Saver(tf.contrib.slim.get_variables_to_restore())", RESUMES, False),
        (SLOTS + "saver = tf.train.Saver(some)", "saver.restore(sess, './pretrained')", True),
    ],
)
def test_slots_are_made_at_the_build_where_a_list_would_lack_them(workspace, building, afterwards, is_early):
    write(workspace, building, afterwards)
    (script,) = [change.after for change in fix().changes if change.path.name == "main.py"]
    assert (b"make_slots_at_build()" in script) == is_early


AVERAGES = """
on = tf.placeholder(tf.bool)
ema = tf.train.ExponentialMovingAverage(0.5)
mean = tf.reduce_mean(x)
{outside}
def updated():
    with tf.control_dependencies([{inside}]):
        return tf.identity(mean)
z = tf.cond(on, updated, lambda: ema.average(mean))
y = x + 1
"""


@pytest.mark.parametrize(
    ("outside", "inside", "is_on", "is_declined"),
    [
        ("update = ema.apply([mean])", "update", False, True),
        ("update = ema.apply([mean])", "update", True, False),
        ("", "ema.apply([mean])", False, False),
    ],
)
def test_an_average_that_races_with_its_update_is_declined(workspace, outside, inside, is_on, is_declined):
    write(workspace, AVERAGES.format(outside=outside, inside=inside), f"sess.run(z, {{x: [[1.0, 2.0]], on: {is_on}}})")
    assert [program.status for program in fix().programs] == [api.Status.LEFT if is_declined else api.Status.NATIVE]
