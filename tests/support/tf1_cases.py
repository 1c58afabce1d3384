"""Programs in TensorFlow 1's API. Each builds on `tf`, and returns what to fetch.

record.py runs them on 1.15, so this file keeps to Python 3.7. test_against_tf1.py runs them on the support pieces.
"""

import functools

import numpy as np

CASES = {}
RUNS = 3


def case(function):
    CASES[function.__name__] = function
    return function


def data(*shape):
    return np.sin(np.arange(1, np.prod(shape) + 1) * 1.7).reshape(shape).astype(np.float32)


def pin_draws(tf):
    """Makes a draw depend on its kind, shape and dtype alone, so that both versions draw the same."""
    from tensorflow.python.ops import gen_random_ops as ops
    from tensorflow.python.ops import gen_stateless_random_ops as stateless

    def fixed(op):
        return lambda shape, dtype=tf.float32, *_, **__: op(shape, [3, 5], dtype=dtype)

    def choose(logits, count, *_, output_dtype=None, **__):
        return stateless.stateless_multinomial(logits, count, [3, 5], output_dtype or tf.int64)

    return ops, {
        "random_standard_normal": fixed(stateless.stateless_random_normal),
        "truncated_normal": fixed(stateless.stateless_truncated_normal),
        "random_uniform": fixed(stateless.stateless_random_uniform),
        "multinomial": choose,
    }


def flat(value):
    """The leaves of a result, each as its dtype, shape and values."""
    if isinstance(value, dict):
        return [leaf for key in sorted(value) for leaf in flat(value[key])]
    if isinstance(value, (list, tuple)):
        return [leaf for item in value for leaf in flat(item)]
    if value is None:
        return []
    array = np.asarray(value)
    if array.dtype.kind in "OS":
        return [["bytes", list(array.shape), [bytes(item).hex() for item in np.ravel(np.asarray(value, object))]]]
    values = [float(f"{item:.6g}") for item in array.astype(np.float64).ravel()]
    return [[array.dtype.name, list(array.shape), values]]


def trained(tf, outputs):
    """The outputs, and a step that trains on them and performs the queued updates."""
    loss = tf.add_n([tf.reduce_mean(tf.square(output - 0.3)) for output in outputs])
    loss += tf.losses.get_regularization_loss()
    updates = tf.group(tf.get_collection(tf.GraphKeys.UPDATE_OPS))
    with tf.control_dependencies([loss]):
        return outputs, loss, updates, tf.train.GradientDescentOptimizer(0.1).minimize(loss)


def optimizer_case(make, tf):
    dense, table = tf.Variable(data(3, 2), name="dense"), tf.get_variable("table", initializer=data(5, 3))
    step = tf.train.get_or_create_global_step()
    loss = tf.reduce_sum(tf.square(tf.matmul(tf.nn.embedding_lookup(table, [0, 3, 3]), dense) - 1))
    return loss, make(tf, step).minimize(loss, step)


for _name, _make in {
    "descent": lambda tf, step: tf.train.GradientDescentOptimizer(tf.train.exponential_decay(0.05, 2, 2, 0.5)),
    "momentum": lambda tf, step: tf.train.MomentumOptimizer(0.02, 0.8),
    "nesterov": lambda tf, step: tf.train.MomentumOptimizer(0.02, 0.8, use_nesterov=True),
    "adam": lambda tf, step: tf.train.AdamOptimizer(0.1, beta1=0.5),
    "lazy_adam": lambda tf, step: tf.contrib.opt.LazyAdamOptimizer(0.1),
    "adagrad": lambda tf, step: tf.train.AdagradOptimizer(0.1),
    "adagrad_da": lambda tf, step: tf.train.AdagradDAOptimizer(0.1, step, l1_regularization_strength=0.01),
    "adadelta": lambda tf, step: tf.train.AdadeltaOptimizer(50.0),
    "rmsprop": lambda tf, step: tf.train.RMSPropOptimizer(0.05, momentum=0.3),
    "centered_rmsprop": lambda tf, step: tf.train.RMSPropOptimizer(0.05, centered=True),
    "ftrl": lambda tf, step: tf.train.FtrlOptimizer(0.1, l1_regularization_strength=0.01),
    "ftrl_shrinkage": lambda tf, step: tf.train.FtrlOptimizer(0.1, l2_shrinkage_regularization_strength=0.1),
    "proximal": lambda tf, step: tf.train.ProximalGradientDescentOptimizer(0.05, 0.1, 0.1),
    "proximal_adagrad": lambda tf, step: tf.train.ProximalAdagradOptimizer(0.05, 0.2, 0.1, 0.1),
}.items():
    CASES["optimizer_" + _name] = functools.partial(optimizer_case, _make)


@case
def names(tf):
    for _ in range(2):
        with tf.name_scope("a"):
            tf.Variable(1.0), tf.Variable(2.0), tf.Variable(3.0, name="W"), tf.Variable(4.0, name="w")
        with tf.variable_scope("a", reuse=tf.AUTO_REUSE, initializer=tf.constant_initializer(5)) as outer:
            tf.get_variable("v", [1]), tf.Variable(6.0, name="v")
            for _ in range(2):
                with tf.variable_scope(None, "part"):
                    tf.get_variable("v", [], tf.int32, trainable=False)
    with tf.variable_scope("b"), tf.variable_scope(outer):
        tf.get_variable("again", [2]), tf.Variable(7.0)
    templates = [tf.make_template("t", lambda: tf.get_variable("w", [2]) * 1) for _ in range(2)]
    with tf.variable_scope("c"):
        results = [template() for template in templates * 2]
    with tf.variable_scope("d"), tf.name_scope("e"):
        loss = tf.reduce_sum(results)
        first = tf.train.AdamOptimizer().minimize(loss, var_list=tf.trainable_variables("c/t/"))
        second = tf.train.AdamOptimizer().minimize(loss, var_list=tf.trainable_variables("c/t_1"))
    return first, second


@case
def initializers(tf):
    layers = tf.contrib.layers
    for index, initializer in enumerate([
        None, tf.zeros_initializer, tf.ones_initializer(), tf.constant_initializer([1, 2, 3]),
        tf.random_normal_initializer(), tf.random_uniform_initializer(), tf.truncated_normal_initializer(1, 0.1),
        tf.glorot_normal_initializer(), tf.variance_scaling_initializer(), tf.orthogonal_initializer(2.0),
        tf.variance_scaling_initializer(2, "fan_out", "untruncated_normal"), tf.uniform_unit_scaling_initializer(),
        tf.variance_scaling_initializer(distribution="normal"), tf.initializers.he_normal(),
        tf.initializers.he_uniform(), tf.initializers.lecun_normal(), tf.initializers.lecun_uniform(),
        layers.xavier_initializer(), layers.xavier_initializer_conv2d(False), layers.variance_scaling_initializer(),
    ]):  # fmt: skip
        tf.get_variable(f"v{index}", [2, 1, 2, 3], initializer=initializer)
    tf.get_variable("vector", [3]), tf.get_variable("scalar", []), tf.Variable(layers.xavier_initializer()([2, 3]))
    tf.get_variable("eye", [2, 3], initializer=tf.initializers.identity())
    return []


@case
def schedules(tf):
    train = tf.train
    return [
        [
            train.exponential_decay(0.1, step, 3, 0.5), train.exponential_decay(0.1, step, 3, 0.5, True),
            train.natural_exp_decay(0.1, step, 3, 0.5), train.inverse_time_decay(0.1, step, 3, 0.5, True),
            train.polynomial_decay(0.1, step, 5, power=2), train.polynomial_decay(0.1, step, 3, cycle=True),
            train.piecewise_constant(step, [2, 4], [1.0, 0.5, 0.1]), train.cosine_decay(0.1, step, 5, 0.1),
            train.cosine_decay_restarts(0.1, step, 3, m_mul=0.5), train.linear_cosine_decay(0.1, step, 5),
        ]
        for step in (tf.constant(0), tf.constant(4), tf.constant(7))
    ]  # fmt: skip


@case
def moving_averages(tf):
    w, plain = tf.Variable([1.0, 2.0], name="w"), tf.Variable(0.0)
    debiased = tf.python.training.moving_averages.assign_moving_average(tf.Variable(0.0, name="d"), 2.0, 0.7)
    ema = tf.train.ExponentialMovingAverage(0.9, 3)
    with tf.control_dependencies([tf.assign_add(w, [1.0, 2.0])]):
        return (
            debiased,
            ema.apply([w]),
            tf.python.training.moving_averages.assign_moving_average(plain, 2.0, 0.7, False),
        )


@case
def core_layers(tf):
    layers, x = tf.layers, tf.constant(data(2, 5, 5, 2))
    l2 = tf.contrib.layers.l2_regularizer(0.1)
    shared = layers.Dense(2, name="shared")
    with tf.variable_scope("net", regularizer=tf.contrib.layers.l1_l2_regularizer(0.01, 0.02)):
        outputs = [
            layers.dense(x, 2, "tanh", kernel_regularizer=l2, activity_regularizer=l2), shared(shared(x)),
            layers.dense(layers.flatten(x), 1, name="head"),
            layers.dense(layers.flatten(x), 1, name="head", reuse=True),
            layers.Dense(2, name="shared", use_bias=False)(x), layers.conv2d(x, 2, 3, 2, "same", activation=tf.nn.relu),
            layers.conv2d(x, 1, (2, 1), dilation_rate=2), layers.conv1d(x[0], 2, 2), layers.conv3d(x[None], 1, 2),
            layers.conv2d_transpose(x, 1, 3, 2), layers.conv2d_transpose(x, 1, 3, 2, "same"),
            layers.separable_conv2d(x, 2, 2, depth_multiplier=2), layers.max_pooling2d(x, 2, 2, "same"),
            layers.average_pooling2d(x, 3, 2, "same"), layers.max_pooling1d(x[0], 2, 1), layers.Flatten()(x),
            layers.dropout(x, 0.3, training=tf.constant(True)), layers.Dropout(0.3)(x), layers.MaxPooling2D(2, 1)(x),
        ]  # fmt: skip
    return trained(tf, outputs)


@case
def batch_normalization(tf):
    x, normalize = tf.constant(data(3, 2, 2, 2)) + 1, functools.partial(tf.layers.batch_normalization, momentum=0.5)
    on, off = tf.cast(tf.constant(1), tf.bool), tf.cast(tf.constant(0), tf.bool)
    outputs = [
        normalize(x, training=True), normalize(x, training=on, fused=False), normalize(x, training=off), normalize(x),
        normalize(x[0], training=on, scale=False), normalize(x[:, 0, 0], training=True, epsilon=1e-7),
        normalize(x, training=on, center=False, epsilon=1e-7), normalize(x, training=True, trainable=False),
        normalize(x, axis=2, training=True),
    ]  # fmt: skip
    return trained(tf, outputs)


@case
def slim_layers(tf):
    slim, x = tf.contrib.slim, tf.constant(data(3, 4, 4, 2))
    with slim.arg_scope([slim.conv2d, slim.fully_connected], weights_regularizer=slim.l2_regularizer(0.1)) as kept:
        with slim.arg_scope([slim.conv2d], normalizer_fn=slim.batch_norm, normalizer_params={"decay": 0.5}):
            net = slim.repeat(x, 2, slim.conv2d, 2, [2, 2])
        net = slim.stack(slim.flatten(slim.max_pool2d(net, 2)), slim.fully_connected, [3, 2], scope="fc")
    with slim.arg_scope(kept):
        outputs = [net, slim.conv2d(x, 1, 3, stride=2, padding="VALID", activation_fn=None, scope="last")]
    return trained(tf, outputs + [
        slim.conv2d_transpose(x, 1, 3, 2), slim.separable_conv2d(x, 2, 2), slim.separable_conv2d(x, None, 2, 2),
        slim.avg_pool2d(x, [2, 2]), slim.dropout(x, 0.7), slim.layer_norm(x), slim.instance_norm(x),
        slim.softmax(x), slim.one_hot_encoding([1, 0], 3), slim.embed_sequence([[1, 2]], 3, 2), slim.linear(x, 1),
        slim.model_variable("extra", [2], regularizer=slim.l1_regularizer(0.1)) * 1, slim.conv1d(x[0], 1, 2),
    ])  # fmt: skip


@case
def slim_batch_norm(tf):
    x, normalize = tf.constant(data(3, 2, 2, 2)) + 1, functools.partial(tf.contrib.layers.batch_norm, decay=0.5)
    outputs = [
        normalize(inputs, scale=True, updates_collections=updates, is_training=training, fused=fused)
        for inputs in (x, x[0], x[:, 0, 0])
        for updates in (None, tf.GraphKeys.UPDATE_OPS)
        for training, fused in ((True, None), (tf.cast(1, tf.bool), False))
    ]
    outputs += [normalize(x, trainable=False), normalize(x[:, 0, 0], trainable=False)]
    return trained(tf, outputs)


@case
def losses(tf):
    losses, x, hot = tf.losses, data(3, 2), np.eye(2, dtype=np.float32)[[0, 1, 1]]
    rows = np.array([[2.0], [0.0], [0.5]], np.float32)
    reductions = (
        losses.Reduction.NONE,
        losses.Reduction.SUM,
        losses.Reduction.MEAN,
        losses.Reduction.SUM_OVER_BATCH_SIZE,
    )
    x = tf.constant(x)
    return [
        losses.mean_squared_error(hot, x, rows), losses.absolute_difference(hot, x), losses.log_loss(hot, tf.abs(x)),
        losses.huber_loss(hot, x, delta=0.5), losses.hinge_loss(hot, x), losses.cosine_distance(hot, x, 1),
        losses.sigmoid_cross_entropy(hot, x, label_smoothing=0.2),
        losses.softmax_cross_entropy(hot, x, rows[:, 0], 0.1),
        losses.sparse_softmax_cross_entropy([[0], [1], [1]], x, rows), losses.mean_squared_error(hot, x, 0.0),
        tf.contrib.layers.apply_regularization(tf.contrib.layers.l2_regularizer(0.5), [x]), losses.get_total_loss(),
        [losses.compute_weighted_loss(x, rows, reduction=reduction) for reduction in reductions],
    ]  # fmt: skip


@case
def metrics(tf):
    metrics, labels, weights = tf.metrics, tf.constant([1, 0, 1, 1, 0]), [1.0, 2.0, 0.0, 1.0, 0.5]
    scores, guesses = tf.constant([0.9, 0.6, 0.2, 0.4, 0.1]), tf.constant([1, 1, 0, 0, 0])
    truth = tf.cast(labels, tf.float32)
    pairs = [
        metrics.accuracy(labels, guesses[:, None], weights), metrics.mean(scores), metrics.precision(labels, guesses),
        metrics.recall(labels, guesses, weights), metrics.auc(labels, scores, num_thresholds=9),
        metrics.auc(labels, scores, weights, 9, curve="PR"), metrics.mean_absolute_error(truth, scores),
        metrics.mean_squared_error(truth, scores), metrics.root_mean_squared_error(truth, scores),
        metrics.true_positives(labels, guesses), metrics.true_negatives(labels, guesses),
        metrics.false_positives(labels, guesses), metrics.false_negatives(labels, guesses),
        metrics.mean_iou(labels, guesses, 3),
    ]  # fmt: skip
    return [update() if callable(update) else update for _, update in pairs]


def rnn_case(make, tf):
    x = tf.constant(data(2, 3, 2))
    outputs, state = tf.nn.dynamic_rnn(make(tf, tf.nn.rnn_cell), x, [3, 2], dtype=tf.float32)
    return state, trained(tf, [outputs])


def own_cell(tf, cells):
    class Leaky(tf.base_class("nn.rnn_cell.RNNCell")):
        state_size = output_size = property(lambda self: 2)

        def call(self, inputs, state):
            state = 0.5 * state + tf.layers.dense(inputs, 2) * tf.get_variable("gain", [2])
            return state, state

    return Leaky()


for _name, _make in {
    "basic": lambda tf, cells: cells.BasicRNNCell(2),
    "gru": lambda tf, cells: cells.ResidualWrapper(cells.GRUCell(2)),
    "lstm": lambda tf, cells: cells.LSTMCell(3, True, 0.2, num_proj=2, proj_clip=0.05),
    "flat_state": lambda tf, cells: cells.MultiRNNCell([cells.BasicLSTMCell(2, 0.5, False)] * 2, False),
    "stacked": lambda tf, cells: cells.MultiRNNCell(
        [cells.DropoutWrapper(cells.BasicLSTMCell(size), 0.9, 0.8, 0.7) for size in (3, 2)]
    ),
    "block": lambda tf, cells: tf.contrib.rnn.LSTMBlockCell(2, 0.5, 0.2, True),
    "nas": lambda tf, cells: tf.contrib.rnn.NASCell(2, 2, True),
    "projected": lambda tf, cells: tf.contrib.rnn.OutputProjectionWrapper(cells.GRUCell(2), 1),
    "own": own_cell,
}.items():
    CASES["rnn_" + _name] = functools.partial(rnn_case, _make)


@case
def sequences(tf):
    x, cells = tf.constant(data(2, 3, 2)), tf.contrib.rnn
    steps, lengths, targets = tf.unstack(x, axis=1), tf.constant([2, 3]), tf.constant([[0, 1, 1], [1, 0, 0]])
    both, _ = tf.nn.bidirectional_dynamic_rnn(cells.GRUCell(2), cells.GRUCell(2), x, lengths, dtype=tf.float32)
    static, _ = cells.static_rnn(cells.BasicLSTMCell(2), steps, dtype=tf.float32, sequence_length=lengths)
    pair = cells.BasicRNNCell(1), cells.BasicRNNCell(1)
    joined, _, _ = cells.static_bidirectional_rnn(*pair, steps, dtype=tf.float32, sequence_length=lengths, scope="two")
    cell, legacy, weights = cells.GRUCell(2), tf.contrib.legacy_seq2seq, tf.constant([[1.0, 2.0, 0.0]] * 2)
    decoded, _ = legacy.rnn_decoder(steps, cell.zero_state(2, tf.float32), cell, lambda last, index: last * index)
    listed = decoded, tf.unstack(targets, axis=1), tf.unstack(weights, axis=1)
    scores = [
        tf.contrib.seq2seq.sequence_loss(both[0], targets, weights, *options)
        for options in ((), (False,), (True, False), (False, False), (False, False, True, True))
    ]
    return trained(
        tf, [*both, *static, *joined, *scores, legacy.sequence_loss_by_example(*listed), legacy.sequence_loss(*listed)]
    )


@case
def summaries(tf):
    x = tf.constant(data(1, 2, 2, 1))
    for _ in range(2):
        with tf.name_scope("stats"):
            tf.summary.scalar("mean value", 1.5), tf.summary.histogram("w:0", x)
        tf.summary.scalar("loss", 2, family="all")
        tf.summary.image("pixels", tf.reshape(tf.range(4.0), [1, 2, 2, 1]))
    alone = tf.summary.text("note", tf.constant("hi"), collections=[])
    return tf.summary.merge_all(), tf.summary.merge([alone])


@case
def distributions(tf):
    x, kinds = tf.constant(data(2, 3)), tf.distributions
    results = []
    for one, other, value in (
        (kinds.Normal(x, 0.5), kinds.Normal(0.0, 2.0), x * x),
        (kinds.Categorical(x), kinds.Categorical(probs=tf.nn.softmax(-x)), [2, 0]),
        (kinds.Bernoulli(x), kinds.Bernoulli(probs=tf.abs(x)), 1.0),
    ):
        results += [one.sample(), one.sample(2), one.prob(value), one.entropy(), kinds.kl_divergence(one, other)]
    return results


@case
def rewritten_calls(tf):
    x, image, kernel = tf.constant(data(2, 3)), tf.constant(data(1, 4, 4, 4)), tf.constant(data(2, 2, 4, 1))
    sparse, window, nn = tf.SparseTensor([[0, 1], [1, 0]], [2, 1], [2, 2]), [1, 2, 2, 1], tf.nn
    labels = nn.softmax(x, dim=1)
    loss = nn.softmax_cross_entropy_with_logits(labels=labels, logits=x * 2, dim=-1)
    samples = ([0], [[0.5]], [0.3])
    return [
        tf.argmax(x, dimension=1), tf.arg_max(x, 1), tf.arg_min(x, dimension=0), tf.argmin(x, 1, "n", None, tf.int32),
        tf.reduce_sum(x, reduction_indices=[1], keep_dims=True), tf.reduce_mean(x, 0, True, "n"),
        tf.norm(x, keep_dims=True),
        tf.to_float([1]), tf.to_int32(x * 3), tf.to_int64(x=x), tf.to_double(x, "n"), tf.div(7, 2), tf.div(x, 2),
        tf.div(2.0, x), tf.floor_div(x, 0.3), tf.mod(-7, 3), tf.where([True, False], x, -x), tf.where(x > 0),
        tf.where_v2([True, False, True], x, 0.0), tf.expand_dims(x, dim=0), tf.squeeze(image, squeeze_dims=[0]),
        tf.gather(x, [1], None, "n", 1), tf.transpose(x, [1, 0], "n"), tf.pad(x, [[1, 0], [0, 0]], "CONSTANT", "n", 3),
        tf.shape(x, "n", tf.int64), tf.zeros_like(tensor=x, optimize=False), tf.boolean_mask(x, [True, False], "n"),
        tf.count_nonzero(x, reduction_indices=1), tf.confusion_matrix([0, 1], [1, 1], 2, tf.int64), tf.diag([1, 2]),
        tf.batch_gather(x, [[2], [0]]), tf.reverse_sequence(x, [2, 3], seq_dim=1),
        tf.batch_gather(tf.stack([x, -x]), [[1], [0]]), tf.batch_gather(x, [1, 0]),
        tf.multinomial(x, 2, 1, "n", tf.int32),
        tf.sparse_to_dense([1, 2], [4], 1.0, 0.5), tf.setdiff1d([1, 2, 3], [2])[0], tf.string_split(["a b,c"], ", "),
        tf.batch_to_space(tf.space_to_batch(image, [[0, 0]] * 2, 2), [[0, 0]] * 2, 2), tf.depth_to_space(image, 2, "n"),
        tf.extract_image_patches(image, ksizes=window, strides=window, rates=[1] * 4, padding="VALID"),
        tf.sparse_reduce_sum(sparse, reduction_axes=1), tf.sparse_tensor_to_dense(sparse), tf.string_to_number(["1"]),
        tf.decode_raw(bytes=b"ab", out_type=tf.uint8), tf.decode_csv("1,x", [[0], [2]], ",", True, "n", "x"),
        tf.verify_tensor_all_finite(t=x, msg="m"), tf.assert_equal(1, 1, [x]), tf.Print(x, [x], first_n=0),
        tf.cond(x[0, 0] > 0, lambda: [x], lambda: [-x]) * 2, tf.while_loop(lambda i: i < 3, lambda i: i + 2, [0]) * 2,
        tf.py_func(lambda v: -v, [x], [tf.float32])[0], nn.dropout(x, 0.6), nn.dropout(x, keep_prob=tf.constant(0.6)),
        nn.dropout(x, rate=0.6), loss, nn.l2_normalize(x, dim=1), nn.in_top_k(x, [0, 0], 1),
        nn.softmax_cross_entropy_with_logits_v2(labels, x, dim=1), nn.moments(x, [0], None, "n", True),
        nn.weighted_cross_entropy_with_logits(targets=labels, logits=x, pos_weight=2),
        nn.xw_plus_b(x, data(3, 1), [1.0]),
        nn.sigmoid_cross_entropy_with_logits(None, labels, x), nn.relu_layer(x, data(3, 1), [1.0]),
        nn.conv2d(image, filter=kernel, strides=window, padding="SAME", use_cudnn_on_gpu=True),
        nn.conv1d(value=image[0], filters=kernel[0], stride=2, padding="SAME"), nn.convolution(image, kernel, "VALID"),
        nn.conv2d_transpose(value=image[..., :1], filter=kernel, output_shape=[1, 8, 8, 4], strides=window),
        nn.depthwise_conv2d(image, kernel, [1] * 4, "SAME", rate=[2, 2]), nn.pool(image, [2, 2], "AVG", "SAME"),
        nn.separable_conv2d(image, kernel, kernel[:1, :1], window, "SAME"), nn.crelu(x, "n", 0),
        nn.max_pool(value=image, ksize=window, strides=window, padding="SAME"),
        nn.avg_pool(image, window, window, "SAME"),
        nn.dilation2d(image, kernel[..., 0], window, [1] * 4, "SAME"),
        nn.embedding_lookup(x, [1], "mod", "n", True, 0.5),
        nn.erosion2d(image, kernel[..., 0], window, [1] * 4, "SAME"), nn.fused_batch_norm(image, [1.0] * 4, [0.0] * 4),
        nn.embedding_lookup_sparse(data(3, 2), sparse, None, combiner="sum"),
        nn.batch_norm_with_global_normalization(image, *[tf.fill([4], 0.5)] * 4, 0.1, True),
        nn.ctc_loss(sparse, image[0, :, :2], [4, 3]),
        nn.ctc_beam_search_decoder(image[0], [4] * 4, merge_repeated=False),
        nn.nce_loss(x, x[:, 0], tf.constant([[1]], tf.int64), x[:1], 1, 2, sampled_values=samples),
        nn.sampled_softmax_loss(x, x[:, 0], tf.constant([[1]], tf.int64), x[:1], 1, 2, sampled_values=samples),
        [tf.image.resize_images(image[0, ..., :1], [3, 5], method) for method in range(4)],
        tf.image.resize_images(tf.cast(image, tf.uint8), [4, 4]), tf.image.resize_bilinear(image, [2, 3], True),
        tf.image.resize_images(image[:, :2], [2, 2], preserve_aspect_ratio=True),
        tf.image.resize_nearest_neighbor(image, [3, 1]), tf.image.per_image_standardization(image[0]),
        tf.image.crop_and_resize(image, [[0, 0, 1, 1]], box_ind=[0], crop_size=[2, 2]),
        tf.image.draw_bounding_boxes(image, [[[0.0, 0.0, 0.9, 0.9]]]),
    ]  # fmt: skip


@case
def compatible_calls(tf):
    x, image, nn, math = tf.constant(data(2, 3)), tf.constant(data(1, 4, 4, 2)), tf.nn, tf.math
    sparse, window = tf.SparseTensor([[0, 1], [1, 0]], [2.0, 1.0], [2, 2]), [1, 2, 2, 1]
    record = b"\n\x0c\n\n\n\x01a\x12\x05\x1a\x03\n\x01\x07"  # an Example in which a is 7
    features = {"a": tf.FixedLenFeature([], tf.int64)}
    return [
        tf.bincount([1, 1, 3], None, 5), tf.bincount([0, 2], [0.5, 2.0], maxlength=3),
        tf.case([(x[0, 0] > 0, lambda: x)], lambda: -x, True), tf.convert_to_tensor(1, None, "n", tf.float32),
        tf.foldl(lambda a, b: a - b, x), tf.foldr(lambda a, b: a - b, x, x[0]), tf.scan(lambda a, b: a * b, x),
        tf.map_fn(lambda row: row > 0, x, tf.bool), tf.gather_nd(x, [[1], [0]], "n", 1),
        tf.image.extract_patches(image, window, window, [1] * 4, "SAME"), tf.ones_like(x, tf.int32, "n", False),
        math.bessel_i0(x), math.bessel_i0e(x), math.bessel_i1(x), math.bessel_i1e(x), math.multiply_no_nan(x, x),
        math.reciprocal_no_nan(x), math.reduce_euclidean_norm(x, 1), math.reduce_std(x, 0), math.reduce_variance(x),
        nn.conv3d_transpose(image[None], data(1, 2, 2, 1, 2), [1, 1, 4, 4, 1], [1] * 5),
        nn.fractional_avg_pool(image, [1.0, 2.0, 2.0, 1.0])[0], nn.fractional_max_pool(image, [1.0, 2.0, 2.0, 1.0])[0],
        nn.leaky_relu(x), nn.log_softmax(x, dim=0), nn.max_pool_with_argmax(image, window, window, "SAME"),
        nn.relu6(x * 9), nn.softplus(x), nn.swish(x), nn.sufficient_statistics(x, [0], x[:1], True),
        nn.weighted_moments(x, [1], x * x, "n", True), tf.parse_example([record], features, "n"),
        tf.parse_single_example(record, features, "n"), tf.reduce_all(x > 0, 1), tf.reduce_any(x > 0, keep_dims=True),
        tf.reduce_join([["a", "b"]], 1, True, "-"), tf.reduce_logsumexp(x, 0), tf.reduce_max(x, reduction_indices=1),
        tf.reduce_min(x, 0, True), tf.reduce_prod(x), tf.scalar_mul(2.0, x), tf.size(x, "n", tf.int64),
        tf.serialize_sparse(sparse, "n"), tf.serialize_many_sparse(sparse, "n"), tf.space_to_depth(image, 2, "n"),
        tf.sparse_add(sparse, sparse, thresh=3), tf.sparse_concat(1, [sparse, sparse]), tf.sparse_reduce_max(sparse, 0),
        tf.sparse_segment_mean(x, [0, 1], [0, 0]), tf.sparse_segment_sqrt_n(x, [0, 1], [0, 0], "n"),
        tf.sparse_segment_sum(x, [1], [1], "n", 3), tf.sparse_split(sp_input=sparse, num_split=2, axis=0),
        tf.string_to_hash_bucket(["a", "b"], 100), tf.strings.length("é", "n", "UTF8_CHAR"),
        tf.strings.substr("abcd", 1, 2, "n"), tf.tuple([x, -x], "n"), tf.assert_type(x, tf.float32),
    ]  # fmt: skip


@case
def slim_losses_and_metrics(tf):
    losses, metrics = tf.contrib.slim.losses, tf.contrib.slim.metrics
    x, hot = tf.constant(data(3, 3)), tf.constant(np.eye(3, dtype=np.float32)[[0, 1, 1]])
    rows, labels, guesses = tf.constant([2.0, 0.0, 0.5]), tf.constant([1, 0, 1, 1]), tf.constant([1, 1, 0, 0])
    pairs = [
        metrics.streaming_accuracy(guesses, labels), metrics.streaming_precision(guesses, labels),
        metrics.streaming_recall(guesses, labels), metrics.streaming_mean(x),
        metrics.streaming_mean_squared_error(x, hot),
    ]  # fmt: skip
    return [update() if callable(update) else update for _, update in pairs], [
        losses.mean_squared_error(x, hot, rows), losses.absolute_difference(x, hot, rows[:, None]),
        losses.log_loss(tf.abs(x), hot), losses.hinge_loss(x, hot), losses.sigmoid_cross_entropy(x, hot, hot, 0.2),
        losses.softmax_cross_entropy(x, hot, rows[:, None], 0.1),
        losses.sparse_softmax_cross_entropy(x, tf.constant([[0], [1], [1]]), rows), losses.get_total_loss(),
    ]  # fmt: skip


@case
def slim_train_op(tf):
    slim = tf.contrib.slim
    net = slim.batch_norm(slim.embed_sequence([1, 2, 1], 3, 2), decay=0.5)
    loss = tf.reduce_sum(tf.square(slim.linear(net, 1, scope="head") - 3))
    options = {"clip_gradient_norm": 2.0, "gradient_multipliers": {"head/biases": 0.05}}
    return slim.learning.create_train_op(loss, tf.train.MomentumOptimizer(0.1, 0.5), **options)


@case
def conditional_random_fields(tf):
    crf, scores, lengths = tf.contrib.crf, tf.tanh(tf.Variable(data(4, 4, 3))), tf.constant([4, 2, 1, 0])
    tags = tf.constant([[0, 2, 1, 1], [1, 0, 2, 2], [2, 0, 0, 0], [1, 1, 1, 1]])
    likelihood, transitions = crf.crf_log_likelihood(scores, tags, lengths)
    single, _ = crf.crf_log_likelihood(scores[:2, :1], tags[:2, :1], tf.constant([1, 1]), transitions)
    best = crf.crf_decode(tf.constant(data(4, 4, 3)), tf.constant(data(3, 3)), lengths)
    slopes = [tf.convert_to_tensor(slope) for slope in tf.gradients(likelihood, tf.trainable_variables())]
    return best, likelihood, single, slopes


@case
def tables(tf):
    lookup, words = tf.contrib.lookup, tf.constant(["b", "x", "a", "y"])
    path = __file__.replace("tf1_cases.py", "vocabulary.txt")
    return [
        lookup.index_table_from_tensor(["a", "b"]).lookup(words), lookup.index_table_from_file(path, 5).lookup(words),
        lookup.index_table_from_tensor(tf.constant(["a", "b"]), 7).lookup(words),
        lookup.index_to_string_table_from_tensor(words).lookup(tf.constant([1, 9], tf.int64)),
    ]  # fmt: skip


@case
def gradients(tf):
    x, unused = tf.Variable(data(2, 3)), tf.Variable(1.0)
    loss = tf.nn.softmax_cross_entropy_with_logits(labels=tf.nn.softmax(x), logits=x * 2)
    first = tf.gradients([loss, x * x], [x, unused], [tf.constant([1.0, 2.0]), None])
    return first[0], tf.constant(first[1] is None), tf.gradients(first[0], x)


@case
def scatters(tf):
    def table():
        return tf.Variable(data(3, 2))

    return [
        tf.scatter_update(table(), [1], [[1, 2]]), tf.scatter_add(table(), [0, 0], [[1, 2]] * 2),
        tf.scatter_sub(table(), 2, [1, 2]), tf.scatter_nd_update(table(), [[0, 1]], [5]),
        tf.scatter_nd_add(table(), [[0, 1]], [5]),
    ]  # fmt: skip


@case
def standardized_images(tf):
    pixels = np.arange(12).reshape(2, 2, 3) ** 2
    dtypes = (tf.uint8, tf.int32, tf.float32, tf.float64)
    return [tf.image.per_image_standardization(tf.constant(pixels, dtype)) for dtype in dtypes]


@case
def keras_initializers(tf):
    kinds = ["he_normal", "glorot_uniform", "RandomNormal", "TruncatedNormal", "RandomUniform", "Orthogonal", "Ones"]
    return [tf.get_variable(kind, [3, 2], initializer=getattr(tf.keras.initializers, kind)()) for kind in kinds]


def attention_cell(tf, kind, memory, lengths):
    seq2seq, cell = tf.contrib.seq2seq, tf.nn.rnn_cell.LSTMCell(3)
    if kind == "plain":
        return cell
    if kind == "luong":
        return seq2seq.AttentionWrapper(cell, seq2seq.LuongAttention(3, memory, lengths, scale=True), 4)
    if kind == "bahdanau":
        return seq2seq.AttentionWrapper(cell, seq2seq.BahdanauAttention(2, memory, lengths), output_attention=False)
    both = [seq2seq.BahdanauAttention(2, memory, lengths, normalize=True), seq2seq.LuongAttention(3, memory)]
    return seq2seq.AttentionWrapper(cell, both, [2, 3], alignment_history=True)


def decoding_case(kind, tf):
    seq2seq, table = tf.contrib.seq2seq, tf.get_variable("table", initializer=data(5, 2))
    cell = attention_cell(tf, kind, tf.nn.embedding_lookup(table, [[1, 2, 3], [4, 0, 0]]), tf.constant([3, 1]))
    start, layer = cell.zero_state(2, tf.float32), tf.layers.Dense(5)
    helper = seq2seq.TrainingHelper(tf.nn.embedding_lookup(table, [[0, 1, 2, 3], [3, 2, 0, 0]]), [2, 3])
    with tf.variable_scope("decode"):
        decoder = seq2seq.BasicDecoder(cell, helper, start, layer)
        outputs, state, lengths = seq2seq.dynamic_decode(decoder, impute_finished=kind != "luong")
    if kind == "both":
        state = state._replace(alignment_history=[history.stack() for history in state.alignment_history])
    with tf.variable_scope("decode", reuse=True):
        decoder = seq2seq.BasicDecoder(cell, seq2seq.GreedyEmbeddingHelper(table, [0, 3], 1), start, layer)
        greedy, _, greedy_lengths = seq2seq.dynamic_decode(decoder, True, maximum_iterations=4)
    slopes = tf.gradients(tf.square(outputs.rnn_output - 0.3), tf.trainable_variables())
    return outputs, state, lengths, greedy, greedy_lengths, [tf.convert_to_tensor(slope) for slope in slopes]


for _kind in ("plain", "luong", "bahdanau", "both"):
    CASES["decoding_" + _kind] = functools.partial(decoding_case, _kind)


@case
def beam_search(tf):
    seq2seq, table = tf.contrib.seq2seq, tf.get_variable("table", initializer=3 * data(5, 2))
    memory, lengths = seq2seq.tile_batch((tf.constant(data(2, 3, 2)), tf.constant([3, 2])), 3)
    cell, layer = attention_cell(tf, "luong", memory, lengths), tf.layers.Dense(5)
    results = []
    for end, penalty in ((1, 0.0), (2, 0.8), (4, 2.0)):
        decoder = seq2seq.BeamSearchDecoder(cell, table, [0, 3], end, cell.zero_state(6, tf.float32), 3, layer, penalty)
        results.append(seq2seq.dynamic_decode(decoder, maximum_iterations=5))
    return results


@case
def contrib_cells(tf):
    rnn, inputs = tf.contrib.rnn, tf.constant(data(2, 3, 2))
    cells = {
        "normalized": rnn.LayerNormBasicLSTMCell(3, norm_gain=0.5, norm_shift=0.1, dropout_keep_prob=0.8),
        "plain": rnn.LayerNormBasicLSTMCell(3, layer_norm=False),
        "attending": rnn.AttentionCellWrapper(rnn.LSTMCell(3), 2, 4, 5),
        "flat": rnn.AttentionCellWrapper(rnn.GRUCell(3), 2, state_is_tuple=False),
        "projected": rnn.InputProjectionWrapper(rnn.GRUCell(3), 4, tf.tanh),
    }
    outputs = [tf.nn.dynamic_rnn(cells[name], inputs, dtype=tf.float32, scope=name)[0] for name in sorted(cells)]
    forward, backward = ([rnn.GRUCell(2), rnn.GRUCell(3)] for _ in range(2))
    stacked = rnn.stack_bidirectional_dynamic_rnn(forward, backward, inputs, dtype=tf.float32, sequence_length=[3, 2])
    return trained(tf, outputs + tf.nest.flatten(stacked))


@case
def rarer_slim_layers(tf):
    layers, images = tf.contrib.layers, tf.constant(data(2, 2, 4, 6))
    with tf.op_scope([], None, "old"):
        shift = tf.contrib.eager.Variable(1.0)
    outputs = [
        layers.group_norm(images, 3), layers.group_norm(images, 2, 2, (1, -1), scale=False),
        layers.bias_add(images, tf.nn.relu), layers.maxout(images + shift, 2), layers.maxout(images, 2, 2),
    ]  # fmt: skip
    sizes = tf.contrib.slim.model_analyzer.analyze_vars(tf.trainable_variables())
    return trained(tf, outputs), tf.constant([*sizes, tf.Dimension(3).value])


def optimize_loss_case(options, tf):
    weights, step = tf.Variable(data(3, 2), name="weights"), tf.train.get_or_create_global_step()
    loss = tf.reduce_sum(tf.square(tf.gather(weights, [0, 2]) - 1))
    return tf.contrib.layers.optimize_loss(loss, step, 0.1, **options)


for _name, _options in {
    "adam": {"optimizer": "Adam", "clip_gradients": 1.0},
    "momentum": {"optimizer": "Momentum", "gradient_multipliers": {"weights:0": 0.5}, "name": "fit"},
    "descent": {"optimizer": "SGD", "learning_rate_decay_fn": lambda rate, _: rate / 2, "gradient_noise_scale": 0.1},
}.items():
    CASES["optimize_loss_" + _name] = functools.partial(optimize_loss_case, _options)


@case
def more_distributions(tf):
    kinds, values = tf.contrib.distributions, np.abs(data(2, 3)) * 0.9
    normal = kinds.MultivariateNormalDiag(data(2, 3), [0.5, 1.0, 2.0], [0.1, 0.2])
    beta, uniform = kinds.Beta(values + 1.5, [2.0, 3.0, 4.0]), kinds.Uniform([0.0, 0.5, -1.0], 2.0)
    return [
        [[each.log_prob(values), each.prob(values), each.entropy(), each.mean(), each.stddev(), each.variance()]
         for each in (normal, beta, uniform)],
        normal.sample(2), uniform.sample([2]), tf.shape(beta.sample(4)), beta.mode(), uniform.cdf(values),
        kinds.kl_divergence(normal, kinds.MultivariateNormalDiag(values)), beta.kl_divergence(kinds.Beta(2.0, 0.5)),
    ]  # fmt: skip


@case
def rarer_layers(tf):
    series, volume = tf.constant(data(2, 6, 2)), tf.constant(data(1, 2, 2, 1, 2))
    cell = tf.nn.rnn_cell.DeviceWrapper(tf.nn.rnn_cell.GRUCell(2), "/cpu:0")
    with tf.variable_op_scope([series], None, "old"):
        outputs = [
            tf.layers.conv3d_transpose(volume, 2, 3, 2), tf.layers.conv3d_transpose(volume, 1, 2, 2, "same"),
            tf.layers.separable_conv1d(series, 3, 2, 2, depth_multiplier=2),
            tf.layers.separable_conv1d(series, 2, 2, padding="same", dilation_rate=2),
            tf.nn.dynamic_rnn(cell, series, dtype=tf.float32)[0],
        ]  # fmt: skip
    return trained(tf, outputs)


@case
def rarer_ops(tf):
    images, kernel, ones = tf.constant(data(1, 3, 5, 2)), tf.constant(data(2, 2, 2, 2)), [1, 1, 1, 1]
    scatters = (tf.scatter_mul, tf.scatter_div, tf.scatter_max, tf.scatter_min)
    return [
        tf.image.resize_image_with_pad(images, 7, 7), tf.image.resize_image_with_pad(images[0], 2, 6, 1),
        tf.nn.conv2d_backprop_input([1, 4, 6, 2], kernel, images, ones, "VALID"),
        tf.nn.depthwise_conv2d_native(images, kernel, ones, "SAME"), tf.substr(["abcd"], 1, 2),
        [scatter(tf.Variable(data(3, 2)), [1], [[0.5, -2]]) for scatter in scatters],
        tf.scatter_nd_sub(tf.Variable(data(3, 2)), [[0, 1]], [5]),
    ]  # fmt: skip


@case
def short_constants_and_single_cases(tf):
    x = tf.constant(data(2))
    chosen = tf.case([(x[0] > 0, lambda: [x])], lambda: [-x])
    return tf.constant([1, 2, 3], shape=[2, 3]), tf.constant([1, 2], tf.float64, [3]), chosen * 2


@case
def sizes_that_are_floats(tf):
    def ones(shape, **options):
        return tf.ones(shape) * len(options)

    outputs, _ = tf.nn.dynamic_rnn(tf.nn.rnn_cell.LSTMCell(4 / 2), tf.constant(data(2, 3, 2)), dtype=tf.float32)
    return outputs, tf.get_variable("w", [4 / 2], initializer=ones)


@case
def variables_of_cells(tf):
    class Own(tf.base_class("nn.rnn_cell.RNNCell")):
        state_size = output_size = 2

        def call(self, inputs, state):
            output = inputs * tf.get_variable("frozen", [2], trainable=False) + state * tf.get_variable("gain", [2])
            return output, output

    cells = tf.nn.rnn_cell
    inner = [cells.GRUCell(2), Own(), cells.DropoutWrapper(cells.BasicRNNCell(2))]
    stack = cells.MultiRNNCell(inner)
    tf.nn.dynamic_rnn(stack, tf.constant(data(2, 3, 2)), dtype=tf.float32)
    lists = [stack.variables, stack.trainable_weights, stack.non_trainable_variables, *(c.weights for c in inner)]
    return [tf.constant(" ".join(var.name for var in each)) for each in lists]


@case
def settings_of_layers(tf):
    layer = tf.layers.Conv2D(2, 3, (2, 1), "SAME", kernel_regularizer="l2")
    layer(tf.constant(data(1, 4, 4, 1)))
    settings = str([layer.filters, layer.kernel_size, layer.strides, layer.padding, layer.use_bias])
    halves = tf.layers.batch_normalization(tf.constant([[1, 0], [3, 4]], tf.float16), epsilon=0.0, training=True)
    tail = tf.distributions.Normal(0.5, 2.0).survival_function(data(3))
    draws = tf.distributions.Normal(data(3), 2.0)._sample_n(1)
    return tf.constant(settings), tf.losses.get_regularization_loss(), halves, tail, draws


@case
def keras_functions_that_changed(tf):
    x, keras = tf.constant(data(2, 3) * 3), tf.keras
    squashed = [keras.activations.hard_sigmoid(x), keras.backend.hard_sigmoid(x), tf.layers.dense(x, 2, "hard_sigmoid")]
    return squashed, keras.losses.cosine_similarity(x, x + 1)


def without_a_graph(tf, folder):
    """The pieces that are plain Python. Returns values that JSON can hold."""
    import gzip

    for part, count in (("train", 7), ("t10k", 2)):
        for kind, shape in (("images-idx3", (count, 2, 2)), ("labels-idx1", (count,))):
            with gzip.open(f"{folder}/{part}-{kind}-ubyte.gz", "wb") as file:
                values = (np.arange(np.prod(shape)) * 7 % 10).astype(np.uint8)
                file.write(bytes([0, 0, 8, len(shape)]) + np.array(shape, ">u4").tobytes() + values.tobytes())
    tf.set_random_seed(4)
    mnist = tf.examples.tutorials.mnist.input_data.read_data_sets(folder, one_hot=True, validation_size=2)
    documents = ["the cat sat on the TVStand", "a cat's hat, the Big-Cat", "sat a cat"]
    words = [tf.contrib.learn.preprocessing.VocabularyProcessor(5, least) for least in (0, 1)]
    settings = tf.contrib.training.HParams(rate=0.1, sizes=[1], name="a", on=False)
    with tf.python_io.TFRecordWriter(f"{folder}/records", tf.python_io.TFRecordCompressionType.GZIP) as writer:
        writer.write(b"one")
    options = tf.python_io.TFRecordOptions(tf.python_io.TFRecordCompressionType.GZIP)
    return {
        "mnist": flat([[mnist.train.next_batch(3) for _ in range(4)], mnist.validation.labels, mnist.test.images]),
        "words": [[flat(list(each.fit_transform(documents))), len(each.vocabulary_)] for each in words],
        "viterbi": flat(tf.contrib.crf.viterbi_decode(data(5, 3), data(3, 3))),
        "hparams": settings.parse("rate=2,sizes=[3,4],on=true").override_from_dict({"name": "b"}).values(),
        "records": flat(list(tf.python_io.tf_record_iterator(f"{folder}/records", options))),
    }
