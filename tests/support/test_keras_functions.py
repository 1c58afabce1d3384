"""The pieces for Keras's functions also serve programs that stay Keras's own."""

import numpy as np
import pytest

from migrator import api
from support.harness import support, tf

PRODUCT = """\
import tensorflow as tf
{imports}

tf.set_random_seed(1)
scores = Lambda(lambda heads: {backend}.batch_dot(heads, heads, axes=3))
"""
HANDED_ON = """\
import tensorflow as tf

x = tf.random_uniform([2, 2])
model = tf.keras.Sequential()
measure = tf.keras.metrics.binary_accuracy
{use}
"""
STANDALONE = "from keras import backend as K\nfrom keras.layers import Lambda"


def test_a_model_trains_on_them(mode):
    def loss(y_true, y_pred):
        errors = support.binary_crossentropy(y_true, y_pred)
        return support.keras_switch(support.binary_accuracy(y_true, y_pred) > 0.5, errors, 2 * errors)

    model = tf.keras.Sequential([tf.keras.Input([2]), tf.keras.layers.Dense(2, "sigmoid", kernel_initializer="zeros")])
    model.compile("sgd", loss)
    first, second = model.fit(np.eye(2), np.eye(2), epochs=2, verbose=0).history["loss"]
    assert second < first == pytest.approx(2 * np.log(2))


def test_accuracy_takes_the_tensors_of_a_functional_model():
    assert support.binary_accuracy(tf.keras.Input([3]), tf.keras.Input([3])).shape == (None,)


@pytest.mark.parametrize(
    ("imports", "backend", "callee"),
    [
        (STANDALONE, "K", "K.batch_dot"),
        (STANDALONE, "tf.keras.backend", "batch_dot"),
        (STANDALONE.replace("keras", "tensorflow.keras"), "K", "batch_dot"),
    ],
)
def test_only_the_product_of_tf_keras_changes(workspace, imports, backend, callee):
    workspace.write({"main.py": PRODUCT.format(imports=imports, backend=backend)})
    api.write(api.fix(workspace.root))
    text = (workspace.root / "main.py").read_text()
    assert "tf.random.set_seed" in text and f"heads: {callee}(heads" in text


@pytest.mark.parametrize(
    ("use", "is_piece"), [("print(measure(x, x))", True), ("model.compile(metrics=[measure])", False)]
)
def test_a_function_that_is_only_handed_to_keras_stays_its_own(workspace, use, is_piece):
    workspace.write({"main.py": HANDED_ON.format(use=use)})
    api.write(api.fix(workspace.root))
    assert ("measure = binary_accuracy" in (workspace.root / "main.py").read_text()) == is_piece
