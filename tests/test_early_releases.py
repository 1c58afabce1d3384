"""Code for releases older than 1.15. It doesn't run there, so it can't be a fixture."""

import pytest
from samples import codes, fix

from migrator import api

BEFORE_1_0 = """
    import tensorflow as tf

    x = tf.placeholder(tf.float32, [2, 2])
    left, right = tf.split(1, 2, tf.mul(x, 2.0))
    swapped = tf.concat(1, [right, tf.neg(left)])
    loss = tf.nn.softmax_cross_entropy_with_logits(swapped, tf.pack([[1.0, 0.0], [0.0, 1.0]]))
    tf.scalar_summary("loss", tf.reduce_mean(loss))
    with tf.Session() as sess:
        print(sess.run([swapped, loss, tf.merge_all_summaries()], {x: [[0.0, 0.5], [1.0, -1.0]]})[:2])
"""

STANDALONE_KERAS = """
    import keras
    import keras.backend as K
    from keras.layers.core import Dense
    from keras.models import Model
    from keras.preprocessing.text import Tokenizer
    from keras.utils import np_utils

    inputs = keras.layers.Input([2])
    hidden = Dense(1, kernel_initializer="ones")(inputs)
    model = Model(input=inputs, output=keras.layers.core.Activation("relu")(hidden))
    model.compile(keras.optimizers.SGD(lr=0.25, decay=0.0), "mse")
    model.fit(np_utils.to_categorical([0, 1]), K.zeros([2, 1]), nb_epoch=1, verbose=0)
    print(model.get_weights()[0].ravel(), Tokenizer().texts_to_sequences([""]))
"""


def converted_output(workspace, tf2, text):
    workspace.write({"main.py": text})
    assert [program.status for program in fix().programs] == [api.Status.NATIVE]
    assert codes() == set()
    run = tf2.run("main.py", workspace.root, seconds=60)
    assert run.ok, run.stderr
    return " ".join(run.stdout.split())


def test_names_and_orders_from_before_1_0(workspace, tf2):
    printed = converted_output(workspace, tf2, BEFORE_1_0)
    assert "[[ 1., -0.], [-2., -2.]]" in printed
    assert "0.3132" in printed and "0.6931" in printed


@pytest.mark.parametrize(
    "line",
    [
        "tf.nn.rnn_cell.MultiRNNCell([first, second] * 2)",
        "tf.nn.weighted_cross_entropy_with_logits(left, right, 2.0)",
        "tf.concat(axis, parts)",
    ],
)
def test_what_may_have_meant_something_else_is_declined(workspace, line):
    workspace.write({"main.py": f"{BEFORE_1_0}    {line}\n"})
    assert "MG201" in codes()
    assert fix().changes == []


STACKED = """
    import tensorflow as tf

    {old}
    keep = tf.placeholder(tf.float32)
    cell = tf.nn.rnn_cell.DropoutWrapper(tf.nn.rnn_cell.BasicRNNCell(2), output_keep_prob=keep)
    stack = tf.nn.rnn_cell.MultiRNNCell([cell] * 2)
    outputs, _ = tf.nn.dynamic_rnn(stack, tf.ones([1, 4, 3]), dtype=tf.float32)
    with tf.Session() as sess:
        sess.run(tf.initialize_all_variables())
        print(sess.run(outputs, {{keep: 1.0}}).shape, [v.shape.as_list() for v in tf.trainable_variables()])
"""


def test_a_cell_that_is_listed_twice_gets_weights_for_each_layer(workspace, tf2):
    printed = converted_output(workspace, tf2, STACKED.format(old="tf.mul(1, 2)"))
    assert printed == "(1, 4, 2) [[5, 2], [2], [4, 2], [2]]"


def test_an_old_name_that_may_never_run_does_not_date_the_cells(workspace):
    workspace.write({"main.py": STACKED.format(old="def unused(): return tf.mul(1, 2)")})
    assert "MG201" in codes()
    assert fix().changes == []


def test_a_split_that_only_1_0_accepts_keeps_its_order(workspace, tf2):
    lines = """
    ones, count = tf.ones([4, 6]), 2
    print(tf.split(ones, count, axis=1)[0].shape.as_list(), tf.split(ones, count)[0].shape.as_list())
    """
    assert converted_output(workspace, tf2, BEFORE_1_0 + lines).endswith("[4, 3] [2, 6]")


@pytest.mark.parametrize("more", ["", "print(tf.compat.v1.log(1.0))"])
def test_tensorflow_2_keeps_its_own_order_of_arguments(workspace, more):
    loss = "tf.nn.softmax_cross_entropy_with_logits(labels, logits)"
    workspace.write({"main.py": f"import tensorflow as tf\n\nlabels = logits = [[0.0, 1.0]]\nprint({loss})\n{more}\n"})
    fix()
    assert loss.encode() in workspace.read("main.py")


def test_standalone_keras(workspace, tf2):
    assert converted_output(workspace, tf2, STANDALONE_KERAS) == "[0.75 0.75] [[]]"


KERAS_1_LAYERS = """
    import numpy as np
    from keras.layers import Convolution2D, Dense, Dropout, Flatten, MaxPooling2D
    from keras.models import Sequential

    model = Sequential()
    model.add(Convolution2D(1, 2, 3, init="one", dim_ordering="tf", input_shape=(5, 6, 1)))
    model.add(MaxPooling2D((3, 3), border_mode="same"))
    model.add(Dropout(p=0.5))
    model.add(Flatten())
    model.add(Dense(output_dim=1, init="one", bias=False))
    print(model.predict(np.ones((1, 5, 6, 1)), verbose=0))
"""


def test_layers_written_as_in_keras_1(workspace, tf2):
    # A kernel of 2 by 3 gives 4 by 4 sixes, of which the pooling leaves four.
    assert converted_output(workspace, tf2, KERAS_1_LAYERS) == "[[24.]]"


def test_a_number_that_may_be_a_kernels_width_or_its_stride_is_left(workspace):
    workspace.write({"main.py": "from keras.layers.convolutional import Conv2D\n\nConv2D(2, 3, 3)\n"})
    assert "MG211" in codes()
    assert fix().changes == []


@pytest.mark.parametrize(
    "line",
    [
        "keras.layers.LSTM(2)",
        "keras.layers.CuDNNGRU(2)",
        "keras.layers.Conv2D(2, nb_row=3, nb_col=3)",
    ],
)
@pytest.mark.parametrize("compat", [False, True])
def test_keras_with_no_equal_is_left(workspace, line, compat):
    workspace.write({"main.py": f"{STANDALONE_KERAS}    {line}\n"})
    assert "MG211" in codes()
    result = fix(compat=compat)
    assert ([program.status for program in result.programs], result.changes) == ([api.Status.LEFT], [])


@pytest.mark.parametrize("method", ["predict_classes", "predict_proba"])
@pytest.mark.parametrize("compat", [False, True])
def test_sequentials_predictions_stay_reported_in_a_program_that_is_left(workspace, method, compat):
    lines = f"model = tf.keras.Sequential()\nmodel.{method}([])\nprint(tf.GraphDef())\n"
    workspace.write({"main.py": f"import tensorflow as tf\n\n{lines}"})
    assert "MG113" in codes()
    result = fix(compat=compat)
    assert ([program.status for program in result.programs], result.changes) == ([api.Status.LEFT], [])


def test_the_programs_own_predict_classes_is_left_alone(workspace):
    own = "class Rule:\n    def predict_classes(self, x):\n        return x\n"
    workspace.write({"rule.py": f"import keras\n\n{own}", "main.py": "import rule\n\nrule.Rule().predict_classes(1)\n"})
    assert codes() == set()


def test_keras_3_is_left_alone(workspace):
    text = "import keras\nfrom keras import backend\n\nkeras.layers.LSTM(2)\nbackend.clear_session()\n"
    workspace.write({"main.py": text})
    assert codes() == set()


EARLY_LINEAR = """
    import tensorflow as tf
    from tensorflow.python.ops import rnn_cell

    x = tf.placeholder(tf.float32, [1, 2])
    with tf.variable_scope("gate", initializer=tf.ones_initializer()):
        y = rnn_cell._linear([x, 2 * x], 1, True, 0.5) + rnn_cell._linear(x, 1, False, scope="Other")
    with tf.Session() as sess:
        sess.run(tf.initialize_all_variables())
        print(sess.run(y, {x: [[1.0, 2.0]]}), *[v.name for v in tf.trainable_variables()])
"""


def test_the_linear_map_of_cells_before_1_0(workspace, tf2):
    printed = converted_output(workspace, tf2, EARLY_LINEAR)
    assert printed == "[[12.5]] gate/Linear/Matrix:0 gate/Linear/Bias:0 gate/Other/Matrix:0"


PARTS_OF_TFLEARN = """
    import tensorflow as tf
    import tflearn
    from tflearn.data_utils import pad_sequences, to_categorical
    from tflearn.layers.conv import global_max_pool

    x = tf.placeholder(tf.float32, [None, 2, 2, 1])
    pooled = [tflearn.global_avg_pool(x, name="mean"), global_max_pool(x)]
    rows = pad_sequences([[1, 2, 3], [4], []], maxlen=2, value=9.0)
    with tf.Session() as sess:
        print(*sess.run(pooled, {x: rows[:2].reshape(1, 2, 2, 1)}), to_categorical([1], 2))
    print(pad_sequences([[1, 2, 3], [4], []], 2, padding="pre", truncating="pre").tolist())
"""


def test_parts_of_tflearn_that_are_used_alone(workspace, tf2):
    """It prints this with TFLearn 0.3.2 on 1.15."""
    assert converted_output(workspace, tf2, PARTS_OF_TFLEARN) == "[[4.]] [[9.]] [[0. 1.]] [[2, 3], [0, 4], [0, 0]]"
