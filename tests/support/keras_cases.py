"""More of tf1_cases.py: the layers of tf.keras as parts of a graph."""

import numpy as np

from support.contrib_cases import slopes
from support.tf1_cases import case, data, trained


@case
def keras_names_and_collections(tf):
    layers, x = tf.keras.layers, tf.constant(data(3, 2))
    shared = layers.Dense(2, "tanh", kernel_regularizer=tf.keras.regularizers.l2(5.0), activity_regularizer="l1")
    outputs = [tf.layers.dense(x, 1)]
    for _ in range(2):
        with tf.variable_scope("net", reuse=tf.AUTO_REUSE, initializer=tf.ones_initializer()):
            outputs += [layers.Dense(1, bias_initializer="normal")(shared(x)), layers.Dense(1, name="head")(x)]
    frozen = layers.Dense(2, trainable=False, kernel_initializer="he_normal", bias_initializer=None)
    bounded = layers.Dense(2, kernel_constraint="non_neg", kernel_initializer=tf.keras.initializers.lecun_uniform())
    wide = layers.Dense(1, kernel_initializer=tf.truncated_normal_initializer(stddev=0.3))
    outputs += [frozen(x), bounded.apply(x), wide(tf.constant(data(2, 2, 3)))]
    counts = [len(frozen.trainable_weights), len(frozen.non_trainable_weights), len(shared.trainable_variables)]
    precise = layers.Dense(1, "hard_sigmoid", kernel_initializer="ones")(tf.constant(data(2, 2), tf.float64))
    return trained(tf, outputs), tf.constant(counts), precise


@case
def keras_layers_with_weights(tf):
    layers, image, series = tf.keras.layers, tf.constant(data(2, 4, 4, 2)), tf.constant(data(2, 5, 2))
    outputs = [
        layers.Conv2D(2, 3, 2, "same", activation="relu")(image),
        layers.Convolution2D(1, (2, 1), dilation_rate=2, use_bias=False)(image),
        layers.Conv1D(1, 2, padding="causal", activation=layers.LeakyReLU())(series),
        layers.Conv3D(1, 2)(tf.constant(data(1, 2, 2, 3, 1))),
        layers.Conv2DTranspose(1, 3, 2, "valid", None, None, 1, "elu")(image),
        layers.Conv2DTranspose(1, 2, strides=2, padding="same")(image),
        layers.SeparableConv2D(1, 2, depth_multiplier=2)(image),
        layers.SeparableConv1D(1, 2)(series),
        layers.Embedding(4, 2)(tf.constant([[0.0, 3.0]])),
        layers.PReLU("ones", shared_axes=[1, 2])(image),
        layers.PReLU()(series),
        layers.LayerNormalization()(series),
        layers.LayerNormalization([1, 2], center=False)(series),
        layers.BatchNormalization()(image),
        layers.BatchNormalization(momentum=0.5)(image, training=True),
        layers.BatchNormalization(1, scale=False)(series, training=tf.constant(True)),
    ]
    return trained(tf, outputs)


@case
def keras_layers_without_weights(tf):
    layers, image, series = tf.keras.layers, tf.constant(data(1, 3, 4, 2)), tf.constant(data(2, 3, 2))
    rows, volume, signed = tf.constant(data(2, 2)), tf.constant(data(1, 2, 2, 2, 2)), tf.constant(data(2, 4) * 8)
    activations = [
        layers.LeakyReLU(), layers.LeakyReLU(alpha=0.1), layers.ReLU(), layers.ReLU(6), layers.ReLU(2.0, 0.1, 1.0),
        layers.ReLU(negative_slope=0.2), layers.ELU(0.5), layers.Softmax(0), layers.Dropout(0.5),
        *map(layers.Activation, ["selu", "softmax", "softsign", "hard_sigmoid", "linear", tf.abs]),
    ]  # fmt: skip
    on_images = [
        layers.Flatten(), layers.Flatten("channels_first"), layers.Reshape((-1, 4)), layers.Permute((3, 1, 2)),
        layers.UpSampling2D(), layers.UpSampling2D((1, 3), "channels_first"), layers.ZeroPadding2D(),
        layers.UpSampling2D(interpolation="bilinear"), layers.ZeroPadding2D(((0, 1), 2), "channels_first"),
        layers.MaxPool2D(), layers.AveragePooling2D(3, 1, "same"), layers.GlobalAveragePooling2D(),
        layers.GlobalMaxPool2D("channels_first"), layers.Cropping2D(((0, 1), 1)),
        layers.Cropping2D((1, 0), "channels_first"),
    ]  # fmt: skip
    on_series = [
        layers.UpSampling1D(), layers.ZeroPadding1D((1, 0)), layers.MaxPooling1D(), layers.AvgPool1D(2, 1),
        layers.GlobalAvgPool1D(), layers.GlobalMaxPooling1D(), layers.Cropping1D(), layers.Cropping1D((1, 0)),
    ]  # fmt: skip
    on_volumes = [
        layers.MaxPool3D(), layers.AvgPool3D(), layers.GlobalAvgPool3D(), layers.GlobalMaxPool3D(),
        layers.UpSampling3D((1, 2, 3)), layers.UpSampling3D(2, "channels_first"), layers.ZeroPadding3D((1, 0, (0, 2))),
        layers.Cropping3D(((1, 0), 0, (0, 1))),
    ]  # fmt: skip
    merges = [layers.Add, layers.Subtract, layers.Multiply, layers.Average, layers.Maximum, layers.Minimum]
    results = [
        *(layer(signed) for layer in activations),
        *(layer(image) for layer in on_images),
        *(layer(series) for layer in on_series),
        *(layer(volume) for layer in on_volumes),
        *(merge()([series, rows]) for merge in merges),
        layers.GlobalAvgPool1D()(series, mask=tf.constant([[1, 1, 0], [0, 1, 0]])),
        layers.RepeatVector(2)(rows),
        layers.Concatenate(1)([rows, signed]),
        layers.concatenate([rows, signed]),
        layers.average([rows, rows * 2, rows * rows]),
        layers.LeakyReLU(0.2).call(signed),
        layers.Dropout(0.5)(signed, training=True),
        tf.keras.activations.relu(signed, alpha=0.1, max_value=3.0),
    ]
    return results, [tf.constant(result.shape.as_list()) for result in results]


@case
def keras_recurrence(tf):
    layers, x, start = tf.keras.layers, tf.constant(data(2, 3, 2)), tf.constant(data(2, 2))
    mask = tf.constant(np.array([[True, True, False], [False, True, True]]))
    outputs = [
        layers.LSTM(2)(x),
        *layers.LSTM(2, return_sequences=True, return_state=True, unit_forget_bias=False)(x, [start, -start]),
        layers.GRU(2, go_backwards=True, return_sequences=True)(x, mask=mask, initial_state=start),
        layers.GRU(1, recurrent_activation="sigmoid", reset_after=True, bias_initializer="uniform")(x),
        layers.SimpleRNN(2, "relu", unroll=True)(x),
        *layers.Bidirectional(layers.LSTM(1, return_sequences=True, return_state=True))(x, mask=mask),
        layers.Bidirectional(layers.GRU(2), "sum")(x, initial_state=[start, -start], mask=mask),
        *layers.Bidirectional(layers.SimpleRNN(1), None)(x),
    ]
    for cell in (layers.LSTMCell(2), layers.GRUCell(2), layers.SimpleRNNCell(2)):
        sequence, state = tf.nn.dynamic_rnn(cell, x, [3, 2], dtype=tf.float32)
        outputs += [sequence, *(state if isinstance(state, list) else [state])]
    return outputs, slopes(tf, outputs)


@case
def keras_masks(tf):
    layers, ids = tf.keras.layers, tf.constant([[1, 2, 0], [0, 3, 0]])
    words = layers.Embedding(4, 2, "glorot_normal", mask_zero=True)(ids)
    others = layers.Embedding(4, 2, "he_uniform", mask_zero=True)(ids[::-1])
    plain, reader, mean = tf.constant(data(2, 3, 2)), layers.SimpleRNN(2), layers.GlobalAveragePooling1D()
    series = [
        layers.Dense(2, bias_initializer="ones")(layers.Dropout(0.5)(words)),
        layers.ReLU()(words),
        words + 1,
        layers.add([words, others, plain]),
        layers.Dense(2)(layers.Concatenate()([words, plain])),
        layers.GRU(2, return_sequences=True)(words),
        layers.Bidirectional(layers.SimpleRNN(1, return_sequences=True))(words),
        layers.TimeDistributed(layers.Dense(2, bias_initializer="ones"))(words),
    ]
    return [reader(each) for each in series], mean(words)


@case
def keras_containers(tf):
    keras, layers, x = tf.keras, tf.keras.layers, tf.constant(data(3, 2))

    class ScaledBlock(tf.base_class("keras.layers.Layer")):
        def __init__(self):
            super().__init__()
            self.inner = [layers.Dense(2), layers.BatchNormalization()]
            self.shift = self.add_weight(shape=[2], initializer="ones")

        def build(self, input_shape):
            self.inner.append(layers.Dense(2, trainable=False))
            self.scale = tf.get_variable(self.name + "_scale", [input_shape[-1]])

        def call(self, inputs):
            for layer in self.inner:
                inputs = layer(inputs)
            return inputs * self.scale + self.shift

    class Net(tf.base_class("keras.Model")):
        def __init__(self):
            super().__init__()
            self.gain = tf.Variable(2.0)
            self.first, self.second = ScaledBlock(), ScaledBlock()

        def call(self, inputs, training=False):
            return layers.Dense(1)(self.second(self.first(inputs))) * self.gain

    net = Net()
    with tf.name_scope("early"):
        early = keras.Sequential([layers.Dense(2, input_dim=2), layers.Lambda(tf.square)])
    early.add(layers.BatchNormalization())
    late = keras.Sequential([layers.Dense(1), layers.BatchNormalization()])
    outputs = [net(x, training=True), net(x), early(x, training=True), late(x), late(x, True)]
    lists = [net.trainable_variables, net.weights, net.first.weights, net.first.non_trainable_weights, early.weights]
    return trained(tf, outputs), [tf.constant([var.name for var in each]) for each in lists]


@case
def keras_backend_functions(tf):
    backend, x, labels = tf.keras.backend, tf.constant(data(3, 3)), tf.constant(np.eye(3, dtype=np.float32))
    heads, capsules = tf.constant(data(2, 2, 3, 2)), tf.constant(data(2, 2, 3))
    losses = [
        backend.binary_crossentropy(labels, tf.sigmoid(x)),
        backend.binary_crossentropy(labels, tf.sigmoid(x), from_logits=True),
        backend.categorical_crossentropy(labels, tf.nn.softmax(x)),
        backend.categorical_crossentropy(labels, tf.abs(x), axis=0),
        backend.sparse_categorical_crossentropy(tf.constant([2, 0, 1]), tf.nn.softmax(x)),
    ]
    products = [
        backend.batch_dot(x, x, 1),
        backend.batch_dot(capsules, capsules, [2, 2]),
        backend.batch_dot(heads, heads, 3),
        backend.batch_dot(heads, tf.transpose(heads, [0, 1, 3, 2])),
        backend.batch_dot(capsules, heads, [2, 2]),
        backend.batch_dot(capsules[..., :2], heads, [2, 3]),
    ]
    chosen = [backend.switch(condition, lambda: x, -x) for condition in (x[0, 0] > 0, x[0] > 0, x[:, :1] > 0, labels)]
    chosen += [backend.switch(x[0, 1:] > -0.5, heads, lambda: -heads), backend.switch(labels[0], x[0], x[1])]
    accuracy = tf.keras.metrics.binary_accuracy
    return losses, products, chosen, accuracy(labels, x), accuracy(labels[0], x[0], 0.0)


@case
def keras_penalties_left_out(tf):
    l1_l2, x = tf.keras.regularizers.l1_l2, tf.constant(data(2, 3))
    return [penalty(x) for penalty in (l1_l2(), l1_l2(0.1), l1_l2(l2=0.1), l1_l2(0.2, 0.0))]
