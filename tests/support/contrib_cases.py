"""More of tf1_cases.py: the rarer parts of tf.contrib, and their neighbours in the core."""

import functools
import os
import zlib

import numpy as np

from support.tf1_cases import CASES, case, data, flat, optimizer_case, trained


def slopes(tf, outputs):
    loss = tf.add_n([tf.reduce_mean(tf.square(output - 0.3)) for output in outputs])
    return [tf.convert_to_tensor(slope) for slope in tf.gradients(loss, tf.trainable_variables()) if slope is not None]


for _name, _make in {
    "nadam": lambda tf, step: tf.contrib.opt.NadamOptimizer(0.1),
    "adamax": lambda tf, step: tf.contrib.opt.AdaMaxOptimizer(0.1, beta2=0.7),
    "lars": lambda tf, step: tf.contrib.opt.LARSOptimizer(0.05, 0.8, 0.1, 2.0),
}.items():
    CASES["optimizer_" + _name] = functools.partial(optimizer_case, _make)


@case
def weight_decay(tf):
    results = []
    for optimizer in (tf.contrib.opt.AdamWOptimizer(0.2, 0.1), tf.contrib.opt.MomentumWOptimizer(0.2, 0.02, 0.8)):
        dense, table = tf.Variable(data(3, 2)), tf.Variable(data(5, 3))
        loss = tf.reduce_sum(tf.square(tf.matmul(tf.gather(table, [0, 3, 3]), dense) - 1))
        pairs = optimizer.compute_gradients(loss, [dense, table])
        with tf.control_dependencies([loss, *(grad * tf.ones([]) for grad, _ in pairs)]):  # or the decay races
            results.append([loss, optimizer.apply_gradients(pairs)])
    return results


@case
def chosen_weight_decay(tf):
    a, b, c, d = (tf.Variable(data(2) + shift) for shift in range(4))
    first, second = (tf.contrib.opt.MomentumWOptimizer(0.3, 0.1, 0.5) for _ in range(2))
    pairs = second.compute_gradients(tf.reduce_sum(c + d), [c, d])
    pairs = tf.contrib.slim.learning.multiply_gradients(pairs, {"Variable_3": 0.1})
    return [
        first.minimize(tf.reduce_sum(a + b), var_list=[a, b], decay_var_list=[a]),
        second.apply_gradients(tf.contrib.training.clip_gradient_norms(pairs, 0.5), decay_var_list=[c]),
    ]


@case
def variant_cells(tf):
    rnn, inputs, outputs = tf.contrib.rnn, tf.constant(data(2, 2, 2)), []
    for index, cell in enumerate([
        rnn.GRUBlockCell(2), rnn.GRUBlockCellV2(cell_size=2), tf.contrib.cudnn_rnn.CudnnCompatibleLSTMCell(2),
        rnn.CoupledInputForgetGateLSTMCell(3, True, num_proj=2, proj_clip=0.1), rnn.CoupledInputForgetGateLSTMCell(2),
        rnn.UGRNNCell(2), rnn.SRUCell(2), rnn.IndRNNCell(2), rnn.HighwayWrapper(rnn.GRUCell(2)),
        rnn.MultiRNNCell([rnn.HighwayWrapper(rnn.BasicRNNCell(2), False, 0.5)]),
    ]):  # fmt: skip
        outputs += tf.nn.static_rnn(cell, tf.unstack(inputs), dtype=tf.float32, scope=f"rnn{index}")[0]
    stacked = rnn.stack_bidirectional_rnn([rnn.GRUCell(1)], [rnn.GRUCell(1)], tf.unstack(inputs), dtype=tf.float32)
    return outputs, stacked, rnn.transpose_batch_time(inputs), slopes(tf, outputs)


@case
def convolutional_and_fused_cells(tf):
    rnn, series, lengths = tf.contrib.rnn, tf.constant(data(3, 2, 2)), tf.constant([3, 1])
    flat_cell = rnn.Conv1DLSTMCell(input_shape=[2, 1], output_channels=1, kernel_shape=[2], use_bias=False)
    square_cell = rnn.Conv2DLSTMCell(input_shape=[2, 1, 1], output_channels=2, kernel_shape=[2, 1], forget_bias=0.5)
    cube_cell = rnn.Conv3DLSTMCell(input_shape=[2, 1, 1, 1], output_channels=1, kernel_shape=[2, 1, 1])
    outputs = [
        tf.nn.dynamic_rnn(flat_cell, series[..., None], dtype=tf.float32)[0],
        tf.nn.dynamic_rnn(square_cell, series[..., None, None], dtype=tf.float32)[0],
        cube_cell(series[..., None, None, None][0], cube_cell.zero_state(2, tf.float32)),
        rnn.LSTMBlockFusedCell(2, 0.5, 0.2, True)(series, dtype=tf.float32, sequence_length=lengths),
        rnn.TimeReversedFusedRNN(rnn.LSTMBlockFusedCell(2))(series, dtype=tf.float32, sequence_length=lengths),
    ]
    return outputs, slopes(tf, tf.nest.flatten(outputs))


@case
def raw_rnn(tf):
    cell, series, lengths = tf.nn.rnn_cell.LSTMCell(2), tf.constant(data(4, 2, 2)), tf.constant([3, 1])

    def loop(time, output, state, total):
        if output is None:
            return time >= lengths, series[time], cell.zero_state(2, tf.float32), None, tf.constant(0.0)
        return time >= lengths, series[time] + output, state, 2 * output, total + tf.reduce_sum(output)

    emitted, state, total = tf.nn.raw_rnn(cell, loop)
    return emitted.stack(), state, total, slopes(tf, [state.h, total])


def legacy_case(build, tf):
    symbols = tf.unstack(tf.constant([[0, 1], [2, 1], [1, 2]]))
    outputs, state = build(tf, tf.contrib.legacy_seq2seq, symbols, tf.nn.rnn_cell.BasicLSTMCell(2))
    return state, outputs, slopes(tf, outputs)


def vectors(tf):
    return tf.unstack(tf.constant(data(2, 2, 2)))


def projection(tf):
    return tf.get_variable("w", [2, 3]), tf.get_variable("b", [3])


for _name, _build in {
    "basic": lambda tf, models, ids, cell: models.basic_rnn_seq2seq(vectors(tf), vectors(tf), cell),
    "embedding": lambda tf, models, ids, cell: models.embedding_rnn_seq2seq(ids, ids, cell, 4, 3, 2, None, True),
    "tied": lambda tf, models, ids, cell: models.embedding_tied_rnn_seq2seq(
        ids, ids, cell, 3, 2, None, projection(tf), tf.constant(True)
    ),
    "attention": lambda tf, models, ids, cell: models.embedding_attention_seq2seq(
        ids, ids, cell, 4, 3, 2, 2, feed_previous=tf.constant(False)
    ),
    "attention_first": lambda tf, models, ids, cell: models.embedding_attention_seq2seq(
        ids, ids, cell, 4, 3, 2, 1, projection(tf), True, initial_state_attention=True
    ),
}.items():
    CASES["legacy_" + _name] = functools.partial(legacy_case, _build)


@case
def buckets(tf):
    models, ids = tf.contrib.legacy_seq2seq, tf.unstack(tf.constant([[0, 1], [2, 1]]))

    def model(source, target):
        return models.embedding_attention_seq2seq(source, target, tf.nn.rnn_cell.GRUCell(2), 3, 3, 2)

    return models.model_with_buckets(ids, ids, ids[::-1], [tf.constant([1.0, 0.5])] * 2, [(1, 1), (2, 2)], model)


@case
def more_helpers(tf):
    seq2seq, table = tf.contrib.seq2seq, tf.get_variable("table", initializer=data(3, 3))
    cell, start = tf.nn.rnn_cell.GRUCell(3), tf.constant(data(4, 3))
    helpers = [
        seq2seq.ScheduledEmbeddingTrainingHelper(data(4, 3, 3), [3, 2, 3, 3], table, 0.6),
        seq2seq.InferenceHelper(seq2seq.hardmax, [3], tf.float32, start, lambda hot: hot[:, 0] > 0),
        seq2seq.CustomHelper(
            lambda: (tf.zeros([4], tf.bool), start),
            lambda time, outputs, state: tf.argmin(outputs, 1, output_type=tf.int32),
            lambda time, outputs, state, sample_ids: (sample_ids > 1, -outputs, state),
        ),
    ]
    decoders = [seq2seq.BasicDecoder(cell, helper, start) for helper in helpers]
    return [seq2seq.dynamic_decode(decoder, maximum_iterations=3) for decoder in decoders]


@case
def end_points(tf):
    slim, volume = tf.contrib.slim, tf.constant(data(1, 2, 2, 2, 2))
    layers = [slim.conv2d, slim.batch_norm, slim.max_pool2d, slim.avg_pool3d, slim.dropout, slim.flatten]
    with tf.variable_scope("net"), slim.arg_scope(layers, outputs_collections="ends"):
        net = slim.repeat(volume[0], 2, slim.conv2d, 2, 1, normalizer_fn=slim.batch_norm, scope="conv")
        net = slim.flatten(slim.dropout(slim.max_pool2d(slim.max_pool2d(net, 1, 1, scope="pool"), 2)))
        net = slim.utils.collect_named_outputs("ends", "net/sum/", slim.relu6(net, 2) + slim.relu(net, 2))
        rest = [slim.max_pool3d(slim.conv3d_transpose(volume, 1, 2, 2), 2), slim.avg_pool3d(volume, 2)]
        place = tf.contrib.framework.get_name_scope()
    ends = slim.utils.convert_collection_to_dict("ends", clear_collection=True)
    sizes = slim.utils.last_dimension(net.shape, 2), *slim.utils.two_element_tuple(3), len(tf.get_collection("ends"))
    return ends, tf.constant([*ends, place]), rest, tf.constant([*sizes, *slim.utils.n_positive_integers(2, [4, 5])])


@case
def slim_lists_of_variables(tf):
    slim = tf.contrib.slim
    with tf.variable_scope("a", regularizer=slim.l2_regularizer(1.0)):
        slim.add_model_variable(tf.get_variable("weights", [2]))
        tf.get_variable("free", [2], regularizer=tf.no_regularizer)
        (
            tf.get_local_variable("seen", [], tf.int32, regularizer=tf.no_regularizer),
            slim.local_variable(1.0, name="last"),
        )
    lists = [
        slim.get_local_variables(), slim.get_model_variables(), slim.get_variables_by_suffix("free"),
        [slim.get_unique_variable("a/weights")], slim.filter_variables(tf.global_variables(), ["e"], ["ts"]),
    ]  # fmt: skip
    with slim.arg_scope([slim.conv2d], stride=3):
        defaults = [sorted(each) for each in slim.current_arg_scope().values()]
    names = [" ".join(var.name for var in each) for each in lists]
    return tf.constant(names + defaults[0]), tf.losses.get_regularization_losses()


@case
def more_metrics(tf):
    metrics, old, scores = tf.metrics, tf.contrib.metrics, tf.constant(np.abs(data(4, 3)))
    classes, guesses, weights = (
        tf.constant([0, 2, 2, 1], tf.int64),
        tf.constant([0, 2, 1, 0], tf.int64),
        tf.constant([1.0, 2, 0.5, 0]),
    )
    truth, several = scores[:, 1] > 0.5, tf.constant([[0, 0], [1, 2], [2, 0], [0, 1]], tf.int64)
    pairs = [
        metrics.mean_per_class_accuracy(classes, guesses, 4, weights), metrics.mean_tensor(scores, weights[:, None]),
        metrics.mean_relative_error(scores[:, 0], scores[:, 1], weights), metrics.percentage_below(scores, 0.5),
        metrics.mean_cosine_distance(scores, scores**2, 1), metrics.precision_at_k(classes, scores, 2, None, weights),
        metrics.recall_at_k(several, scores, 2), metrics.sparse_precision_at_k(several, scores, 1),
        metrics.precision_at_thresholds(truth, scores[:, 0], [0.2, 0.7]),
        metrics.recall_at_thresholds(truth, scores[:, 0], [0.2, 0.7], weights),
        old.f1_score(truth, scores[:, 0], None, 5),
        old.streaming_pearson_correlation(scores[:, 0], scores[:, 1], weights),
        old.streaming_auc(scores[:, 0], truth, None, 9), old.streaming_mean_iou(guesses, classes, 3),
        old.streaming_recall_at_k(scores, classes, 2), old.streaming_mean_absolute_error(scores, scores**2),
        old.streaming_root_mean_squared_error(scores, scores**2), old.streaming_mean_tensor(scores),
        old.streaming_true_positives(guesses, classes), old.streaming_true_negatives(guesses, classes),
        old.streaming_false_positives(guesses, classes), old.streaming_false_negatives(guesses, classes),
    ]  # fmt: skip
    plain = (
        old.accuracy(guesses, classes),
        old.accuracy(guesses, classes, weights),
        old.confusion_matrix(classes, guesses),
    )
    return [update() if callable(update) else update for _, update in pairs], plain


@case
def more_losses(tf):
    x, labels, kinds = tf.Variable(data(6, 3) ** 3), tf.constant([0, 1, 0, 2, 1, 0]), tf.contrib.losses.metric_learning
    losses = [
        kinds.triplet_semihard_loss(labels, x), kinds.npairs_loss(labels, x, x[::-1], 0.1),
        kinds.contrastive_loss(labels % 2, x, x[::-1], 2.0), tf.losses.mean_pairwise_squared_error(x * x, x),
        tf.losses.mean_pairwise_squared_error(x * x, x, labels[:, None]),
        tf.contrib.losses.compute_weighted_loss(x, tf.to_float(labels)),
    ]  # fmt: skip
    return losses, tf.losses.get_total_loss(), [slopes(tf, [loss]) for loss in losses]


@case
def warps(tf):
    image, images, flow = (
        tf.contrib.image,
        tf.Variable(data(2, 4, 5, 1)),
        tf.Variable(np.round(data(2, 4, 5, 2) * 4) / 2),
    )
    pixels, warped = tf.cast(abs(images[0]) * 200, tf.uint8), image.dense_image_warp(images, flow)
    moved = image.rotate(images, [0.4, -2.0], "BILINEAR")
    return [
        moved, warped, image.rotate(pixels, 0.7), image.rotate(pixels[..., 0], 0.7, "BILINEAR"),
        image.translate(images, [1, -2]), image.translate(images, [[0.5, 0.2]] * 2, "BILINEAR"),
        image.transform(images[0], [1, 0.2, 0, 0.1, 1, 0, 0.1, 0], "BILINEAR", [2, 3]), slopes(tf, [moved, warped]),
        tf.image.extract_glimpse(images, [2, 2], [[0.1, -0.2], [0.3, 0.0]]),
        tf.image.extract_glimpse(images, [2, 2], [[1.0, 2.0], [2.0, 2.0]], False, False),
    ]  # fmt: skip


@case
def rarer_distributions(tf):
    kinds, x, results = tf.contrib.distributions, tf.constant(data(2, 3)), []
    shares, factor = tf.nn.softmax(x), tf.constant(data(3, 3) + 2 * np.eye(3, dtype=np.float32))
    triangular = kinds.MultivariateNormalTriL(x, factor)
    full = kinds.MultivariateNormalFullCovariance(-x, tf.matmul(factor, factor, True))
    for one, other, value in (
        (kinds.OneHotCategorical(x), kinds.OneHotCategorical(probs=shares[::-1]), tf.one_hot([2, 0], 3)),
        (kinds.Gamma(shares + 1, 2.0), kinds.Gamma(2.0, shares), shares),
        (kinds.Exponential(shares), kinds.Exponential(2.0), shares),
        (kinds.Dirichlet(shares + 1), kinds.Dirichlet([1.0, 2.0, 3.0]), shares),
        (triangular, full, shares),
        (kinds.Independent(kinds.Normal(x, 2.0)), kinds.Independent(kinds.Normal(shares, 1.0), 1), shares),
    ):
        results += [one.log_prob(value), one.entropy(), kinds.kl_divergence(one, other), tf.shape(one.sample(4))]
    relaxed = kinds.RelaxedOneHotCategorical(0.7, x), kinds.RelaxedBernoulli(0.7, probs=shares)
    drawn = [
        *relaxed,
        kinds.OneHotCategorical(x),
        kinds.Exponential(shares),
        full,
        kinds.Independent(kinds.Normal(x, 2.0)),
    ]
    gamma = kinds.Gamma(shares, 2.0)
    return [
        results, [each.log_prob(shares) for each in relaxed], [each.sample(2) for each in drawn], full.covariance(),
        gamma.cdf(shares), gamma.mean(), gamma.variance(), gamma.stddev(), kinds.Dirichlet(shares).mean(),
        kinds.OneHotCategorical(x).mode(), kinds.percentile(x, 50), kinds.percentile(x, 30, 1, "higher", True),
        kinds.percentile(x, 70, [0], "lower"),
    ]  # fmt: skip


@case
def remaining_ops(tf):
    x, images, layers = tf.constant(data(3, 2)), tf.constant(data(1, 3, 3, 2)), tf.contrib.layers
    ids, logits = layers.dense_to_sparse([[3, 1], [2, 0]]), tf.one_hot([[0], [2], [0], [1]], 3) * 9
    words = tf.contrib.lookup.index_to_string_table_from_file(os.path.join(os.path.dirname(__file__), "vocabulary.txt"))
    table = tf.contrib.lookup.HashTable(tf.contrib.lookup.KeyValueTensorInitializer(["a"], [4]), -1, "shared")
    with tf.colocate_with(x):
        doubled = tf.private("ops.control_flow_ops").with_dependencies([tf.no_op()], x * 2)
    return [
        doubled, tf.clip_by_average_norm(x, 0.1), tf.contrib.nn.alpha_dropout(x, 0.6), layers.unit_norm(x, 1, 0.1),
        layers.softmax(x, scope="p"), ids, tf.sparse_merge(ids, ids, 5), tf.strings.split(["a  b", "c"]),
        tf.strings.split(["a,,b,c"], ",", 2), tf.nn.ctc_beam_search_decoder(logits, [4], top_paths=2),
        tf.nn.conv2d_backprop_filter(images, [2, 2, 2, 2], images, [1] * 4, "SAME"),
        tf.convert_to_tensor_or_sparse_tensor(ids), tf.convert_to_tensor_or_indexed_slices([1], tf.float32),
        tf.contrib.framework.smart_cond(x[0, 0] < 0, lambda: x, lambda: -x),
        tf.contrib.slim.utils.smart_cond(True, lambda: x, lambda: 1 / 0), words.lookup(tf.constant([1, 5], tf.int64)),
        table.lookup(tf.constant(["a", "b"])), tf.nn.embedding_lookup([x, x[:2] * 5], [[4, 1], [3, 2]]),
        tf.private("ops.rnn_cell_impl")._zero_state_tensors((2, 1), 2, tf.int32),
    ]  # fmt: skip


@case
def simple_and_mixed_distributions(tf):
    kinds, x = tf.contrib.distributions, tf.constant(data(2, 3))
    choice, coin, shares = kinds.Categorical(x), kinds.Bernoulli(x), tf.nn.softmax(x)
    laplace, logistic = kinds.Laplace(x, 0.5), kinds.Logistic(x, [0.5, 1.0, 2.0])
    counts = kinds.Multinomial([4.0, 2.0], probs=shares)
    together = kinds.MixtureSameFamily(choice, kinds.MultivariateNormalDiag(data(2, 3, 4)))
    apart = kinds.Mixture(
        choice, [kinds.Normal(x[:, 0], 1e-6), kinds.Normal(x[:, 1], 1e-6), kinds.Laplace(x[:, 2], 1e-6)]
    )
    return [
        [[each.log_prob(shares), each.cdf(shares), each.entropy(), each.sample(2)] for each in (laplace, logistic)],
        laplace.stddev(), kinds.Poisson(shares).log_prob(2.0), kinds.Poisson(log_rate=x).mean(), counts.mean(),
        counts.log_prob([[1.0, 0, 3], [1, 1, 0]]), tf.reduce_sum(counts.sample(3), -1), coin.mode(), coin.variance(),
        kinds.Multinomial(1.0, 99 * x).sample(), tf.shape(kinds.Poisson(shares).sample(4)), together.mean(),
        together.log_prob(data(2, 4)), together.sample(2), apart.mean(), apart.sample(3), apart.log_prob(x[:, 1]),
        choice.cross_entropy(kinds.Categorical(-x)), kinds.Normal(x, 2.0).quantile(shares),
    ]  # fmt: skip


@case
def audio_features(tf):
    audio = tf.private("ops.gen_audio_ops")
    sound = audio.decode_wav(audio.encode_wav(data(80, 1) ** 3, 8000))
    spectrogram = audio.audio_spectrogram(sound.audio, 64, 16, True)
    features = audio.mfcc(spectrogram, sound.sample_rate, filterbank_channel_count=4, dct_coefficient_count=3)
    return features, tf.sparse_matmul(data(2, 3), data(2, 1), True)


@case
def contrib_train_op(tf):
    training = tf.contrib.training
    loss = tf.reduce_sum(tf.square(tf.layers.batch_normalization(tf.constant(data(3, 2)), training=True) - 1))
    clip = functools.partial(training.clip_gradient_norms, max_norm=0.5)
    return training.create_train_op(loss, tf.train.MomentumOptimizer(0.1, 0.5), transform_grads_fn=clip)


def file_helpers(tf, folder):
    """Needs the MNIST files that `without_a_graph` leaves in `folder`."""
    datasets, projector = tf.contrib.learn.datasets, tf.contrib.tensorboard.plugins.projector
    with open(f"{folder}/train-images-idx3-ubyte.gz", "rb") as file:
        images = datasets.mnist.extract_images(file)
    with open(f"{folder}/train-labels-idx1-ubyte.gz", "rb") as file:
        labels = datasets.mnist.extract_labels(file, True)
    with open(f"{folder}/flowers.csv", "w") as file:
        file.write("3,2,0\n1.5,2,1\n3,4.25,0\n")
    path = datasets.base.maybe_download("copy.csv", f"{folder}/new", f"file://{folder}/flowers.csv")
    config = projector.ProjectorConfig()
    config.embeddings.add().tensor_name = "table:0"
    projector.visualize_embeddings(tf.summary.FileWriter(folder), config)
    with open(f"{folder}/projector_config.pbtxt") as file:
        written = file.read()
    devices = tf.private("client.device_lib").list_local_devices()
    seeds = [tf.get_seed(-1), tf.get_seed(None)[0]]
    for seed in (0, None):
        tf.set_random_seed(seed)
        seeds.append(tf.get_seed(0))
    return {
        "seeds": flat(seeds + [tf.get_seed(None)]),
        "batch": flat(datasets.mnist.DataSet(images, labels, seed=3).next_batch(2)),
        "header": flat(datasets.base.load_csv_with_header(path, np.int64, np.float32)),
        "plain": flat(datasets.base.load_csv_without_header(path, np.float64, np.float32, 0)),
        "projector": written,
        "devices": [device.name for device in devices if device.device_type == "CPU"],
    }


@case
def monotonic_attention(tf):
    seq2seq, memory, outputs = tf.contrib.seq2seq, tf.constant(data(2, 3, 2)), []
    for index, make in enumerate([
        lambda: seq2seq.BahdanauMonotonicAttention(2, memory, [3, 2], True, sigmoid_noise=0.5, score_bias_init=-1.0),
        lambda: seq2seq.BahdanauMonotonicAttention(2, memory, mode="hard"),
        lambda: seq2seq.LuongMonotonicAttention(2, memory, [1, 3], scale=True, mode="recursive"),
    ]):  # fmt: skip
        with tf.variable_scope(f"decoder{index}"):
            cell = seq2seq.AttentionWrapper(tf.contrib.rnn.BasicRNNCell(2), make())
            outputs += tf.nn.static_rnn(cell, tf.unstack(tf.constant(data(2, 2, 1))), dtype=tf.float32)[0]
    return outputs, slopes(tf, outputs)


@case
def eager_networks(tf):
    class SmallNet(tf.base_class("contrib.eager.Network")):
        def __init__(self, inner=None):
            super().__init__()
            self.last, self.first = (self.track_layer(tf.layers.Dense(2)) for _ in range(2))
            self.inner = inner and self.track_layer(inner)

        def call(self, inputs):
            return self.last(self.first(self.inner(inputs) if self.inner else inputs))

    x, nets = tf.constant(data(2, 2)), [SmallNet(SmallNet()), SmallNet()]
    return [net(x) for net in nets + nets], tf.constant([var.name for var in nets[0].variables])


@case
def small_resnets(tf):
    slim, outputs = tf.contrib.slim, []
    v1, v2 = slim.nets.resnet_v1, slim.nets.resnet_v2
    for network, block in [(v1.resnet_v1, v1.resnet_v1_block), (v2.resnet_v2, v2.resnet_v2_block)]:
        with slim.arg_scope(v1.resnet_arg_scope(0.1, 0.5, 0.1)):
            blocks = [block("first", 1, 2, 2), block("second", 1, 1, 2), block("third", 1, 1, 1)]
            images = tf.constant(data(2, 6, 6, 2))
            outputs.append(network(images, blocks, 2, output_stride=2, include_root_block=False)[0])
    return trained(tf, outputs)


def large_network(module, name, defaults, side, tf):
    """Too large to record its variables, so each is a pattern that depends on its name."""
    names = []

    def pattern(getter, name, shape=None, *args, **kwargs):
        shape = [int(size) for size in shape]
        names.append(f"{name}{shape}")
        phase = zlib.crc32(name.encode()) % 7
        if len(shape) == 1:
            return 0.1 * tf.constant(data(shape[0] + phase)[phase:]) + float(name.endswith(("variance", "gamma")))
        rows = (1 + 0.5 * data(*shape[:3], 1)) / np.prod(shape[:3], dtype=np.float32)
        return tf.constant(rows) * tf.constant(0.5 + data(shape[3] + phase)[phase:])

    module = getattr(tf.contrib.slim.nets, module)
    # With constant images too, TensorFlow's optimizer moves a convolution's scale to its input.
    images = tf.constant(data(1, side, side, 1)) * tf.Variable(1.0)
    with tf.variable_scope("outer", custom_getter=pattern), tf.contrib.slim.arg_scope(getattr(module, defaults)()):
        logits, end_points = getattr(module, name)(images, 3, is_training=False)
    digests = [zlib.crc32(" ".join(listing).encode()) % 10000 for listing in (names, end_points)]
    return logits, tf.stack([tf.reduce_mean(point) for point in end_points.values()]), tf.constant(str(digests))


for _module, _name, _defaults, _side in [
    ("resnet_v1", "resnet_v1_50", "resnet_arg_scope", 33),
    ("resnet_v2", "resnet_v2_101", "resnet_arg_scope", 32),
    ("inception", "inception_v3", "inception_v3_arg_scope", 107),
    ("vgg", "vgg_16", "vgg_arg_scope", 224),
]:
    CASES["network_" + _name] = functools.partial(large_network, _module, _name, _defaults, _side)


@case
def scattered_helpers(tf):
    layers, images = tf.contrib.layers, tf.constant(data(2, 2, 3, 2))
    sparse = tf.SparseTensor([[0, 0], [0, 2], [2, 1]], [1.0, -2.0, -3.0], [3, 3])
    reduced = [tf.sparse_reduce_sum_sparse(sparse, 1), tf.sparse_reduce_max_sparse(sparse, axis=0, keep_dims=True)]
    cell = tf.contrib.cudnn_rnn.CudnnCompatibleGRUCell(2)
    outputs = [
        layers.spatial_softmax(images, 0.5),
        layers.spatial_softmax(images, trainable=False, data_format="NCHW"),
        *tf.nn.static_rnn(cell, tf.unstack(images[0]), dtype=tf.float32)[0],
    ]
    known = [tf.contrib.slim.utils.constant_value(value) for value in (True, tf.constant(False))]
    rows = tf.data.TextLineDataset("unread").batch(3)
    known += [tf.data.get_output_types(rows) == tf.string, tf.data.get_output_shapes(rows).as_list() == [None]]
    known.append(tf.data.get_output_classes(rows).__name__ == "Tensor")
    return trained(tf, outputs), [(each.indices, each.values) for each in reduced], tf.constant(known)


@case
def debiased_batch_norm(tf):
    norm = functools.partial(tf.contrib.layers.batch_norm, decay=0.8, scale=True, zero_debias_moving_mean=True)
    images, series = tf.constant(data(2, 2, 2, 2) + 1), tf.constant(data(2, 3, 2) - 1)
    flags = [tf.Variable(value, trainable=False) for value in (True, False)]
    outputs = [norm(images), norm(series), norm(series[0], is_training=False)]
    outputs += [norm(images, is_training=tf.identity(flag), updates_collections=None) for flag in flags]
    return trained(tf, outputs)


@case
def mixed_precision_getter(tf):
    def stored_in_full(getter, **kwargs):
        if not kwargs["trainable"] or kwargs["name"].endswith(("gamma", "beta")):
            return getter(**kwargs)
        return tf.cast(getter(**dict(kwargs, dtype=tf.float32)), kwargs["dtype"])

    def dense():
        return tf.layers.dense(rows, 2, kernel_regularizer=lambda w: tf.reduce_sum(tf.cast(w, tf.float32)), name="d")

    rows = tf.constant(np.eye(2, dtype=np.float16))
    with tf.variable_scope("half", custom_getter=stored_in_full, reuse=tf.AUTO_REUSE):
        outputs = [dense(), dense(), tf.get_variable("w", [2], tf.float16, tf.ones_initializer())]
    return outputs, tf.losses.get_regularization_losses()


@case
def batch_norm_in_half_precision(tf):
    rows, norm = tf.constant([[1, 2], [3, 6]], tf.float16), tf.contrib.layers.batch_norm
    outputs = [norm(rows, scale=True), norm(rows, fused=False), norm(rows, fused=False, updates_collections=None)]
    return [tf.round(each) for each in outputs], tf.group(tf.get_collection(tf.GraphKeys.UPDATE_OPS))


@case
def constraint_of_a_scope(tf):
    with tf.variable_scope("critic", constraint=lambda w: tf.clip_by_value(w, -0.1, 0.1)):
        outputs = [tf.get_variable("clipped", [2]), tf.layers.dense(tf.constant(data(3, 2)), 2)]
        with tf.variable_scope("inner"):
            outputs.append(tf.get_variable("free", [2]))
    return trained(tf, outputs)


@case
def initial_state_with_a_history(tf):
    series, seq2seq = tf.constant(data(2, 3, 2)), tf.contrib.seq2seq
    attention = seq2seq.LuongAttention(2, series)
    cell = seq2seq.AttentionWrapper(tf.nn.rnn_cell.GRUCell(2), attention, alignment_history=True)
    start = cell.zero_state(2, tf.float32).clone(cell_state=series[:, 0])
    outputs, state = tf.nn.dynamic_rnn(cell, series, initial_state=start, dtype=tf.float32)
    return outputs, state.alignment_history.stack()


@case
def restarts_with_a_tensor_factor(tf):
    factors = [tf.identity(tf.Variable(factor, trainable=False)) for factor in (1.0, 2.0)]
    return [tf.train.cosine_decay_restarts(0.1, step, 4, each, 0.5) for each in factors for step in (0, 3, 5, 13)]
