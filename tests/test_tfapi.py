"""The symbol tables, and the text of rewritten calls. tests/support runs such calls on both versions."""

import ast
import inspect

import pytest

from migrator import bundle
from migrator.tfapi import TF_ALIAS, exists_in_tf2, lookup, rewrite_call, tf2_keywords
from migrator.tfapi.tables import table, tf1_rows


def rewritten(source):
    call = ast.parse(source, mode="eval").body
    keywords = {keyword.arg: ast.unparse(keyword.value) for keyword in call.keywords if keyword.arg}
    starred = len(keywords) < len(call.keywords)
    found = rewrite_call(lookup(ast.unparse(call.func)), [ast.unparse(arg) for arg in call.args], keywords, starred)
    if found is None:
        return None
    arguments = ", ".join(f"{key}={text}" if key else text for key, text in found.arguments)
    return f"{found.callee or found.piece}({arguments})".replace(TF_ALIAS, "tf")


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("matmul(a, b, name='m')", "tf.matmul(a, b, name='m')"),
        ("nn.sigmoid(x)", "tf.nn.sigmoid(x)"),
        ("compat.v1.log(x)", "tf.math.log(x)"),
        ("python.ops.array_ops.concat(xs, 1)", "tf.concat(xs, 1)"),
        ("reduce_sum(x, reduction_indices=1, keep_dims=True)", "tf.reduce_sum(x, axis=1, keepdims=True)"),
        ("argmax(x, 1, 'best')", "tf.argmax(x, 1, name='best')"),
        ("to_float(x)", "tf.cast(x, tf.float32)"),
        ("nn.dropout(x, keep)", "tf.nn.dropout(x, rate=1 - keep)"),
        ("nn.dropout(x, keep_prob=1 - p)", "tf.nn.dropout(x, rate=1 - (1 - p))"),
        ("nn.dropout(x, **options)", "keep_prob_dropout(x)"),
        ("nn.in_top_k(p, t, 1)", "tf.nn.in_top_k(predictions=p, targets=t, k=1)"),
        ("nn.conv2d(x, w, s, 'SAME', True)", "tf.nn.conv2d(x, w, s, 'SAME')"),
        (
            "nn.softmax_cross_entropy_with_logits(logits=z, labels=y)",
            "tf.nn.softmax_cross_entropy_with_logits(logits=z, labels=tf.stop_gradient(y))",
        ),
        ("image.per_image_standardization(x)", "per_image_standardization(x)"),
        (
            "image.per_image_standardization(tf.cast(x, tf.float32))",
            "tf.image.per_image_standardization(tf.cast(x, tf.float32))",
        ),
        ("contrib.data.TextLineDataset(files)", "tf.data.TextLineDataset(files)"),
        ("contrib.data.Dataset.range(3)", "tf.data.Dataset.range(3)"),
        ("contrib.framework.nest.is_sequence(x)", "tf.nest.is_nested(x)"),
        ("contrib.linalg.LinearOperatorTriL(m)", "tf.linalg.LinearOperatorLowerTriangular(m)"),
        ("python.framework.tensor_shape.scalar()", "tf.TensorShape([])"),
        ("python.framework.tensor_shape.matrix(2, n)", "tf.TensorShape([2, n])"),
        ("python.lib.io.file_io.FileIO(path, mode='r')", "tf.io.gfile.GFile(path, mode='r')"),
        ("python.ops.rnn_cell_impl._linear(x, 3, True)", "rnn_linear(x, 3, True)"),
        ("constant([1, 2], shape=[4])", "padded_constant([1, 2], shape=[4])"),
        ("constant([[1, 2]], shape=[2, 1])", "tf.constant([[1, 2]], shape=[2, 1])"),
        ("case([(p, lambda: x)], f)", "tf.case([(p, lambda: x)], f)"),
        ("case(pairs, f)", "first_case(pairs, f)"),
        ("device(None)", "tf.device(None)"),
        ("flags.DEFINE_float('a', default_value=1)", "absl.flags.DEFINE_float('a', default=1)"),
        ("contrib.layers.one_hot_encoding(y, 3, scope='s')", "tf.one_hot(y, 3)"),
        ("test.main()", "tf.test.main()"),
        ("where(c)", "tf.where(c)"),
        ("where(c, x, y)", "where(c, x, y)"),
        ("while_loop(c, b, [i, j])", "tf.while_loop(c, b, [i, j])"),
        ("while_loop(c, b, [i])", "while_loop(c, b, [i])"),
        ("cond(p, f, lambda: x)", "tf.cond(p, f, lambda: x)"),
        ("cond(p, f, g)", "cond(p, f, g)"),
        ("FIFOQueue(3, types)", "tf.queue.FIFOQueue(3, types)"),
        ("train.NewCheckpointReader(path)", "checkpoint_reader(path)"),
        ("python.ops.math_ops.reduce_max(x)", "tf.reduce_max(x)"),
        ("python.util.nest.is_sequence(x)", "tf.nest.is_nested(x)"),
        ("app.run()", "run_app()"),
        ("flags.DEFINE_string('a', 'b', 'c')", "absl.flags.DEFINE_string('a', 'b', 'c')"),
        ("logging.info('%d %d', 1, 2)", "absl.logging.info('%d %d', 1, 2)"),
        ("gfile.Exists(filename=p)", "tf.io.gfile.exists(path=p)"),
        ("contrib.slim.conv2d(x, 3, 3)", "slim_conv2d(x, 3, 3)"),
        ("keras.layers.Dense(3, activation='relu')", "tf.keras.layers.Dense(3, activation='relu')"),
        ("data.TFRecordDataset(files, 'GZIP')", "tf.data.TFRecordDataset(files, 'GZIP')"),
        ("nn.embedding_lookup([a, b], ids)", "embedding_lookup([a, b], ids)"),
        ("python.ops.gen_nn_ops.relu(x)", "tf.nn.relu(x)"),
        ("python.pywrap_tensorflow.NewCheckpointReader(path)", "checkpoint_reader(path)"),
        ("contrib.framework.list_variables(checkpoint_dir=path)", "tf.train.list_variables(ckpt_dir_or_file=path)"),
        ("contrib.signal.stft(x, 4, 2)", "tf.signal.stft(x, 4, 2)"),
        ("contrib.data.unbatch()", "tf.data.experimental.unbatch()"),
        ("python.framework.tensor_shape.unknown_shape()", "tf.TensorShape(None)"),
        ("python.framework.tensor_shape.unknown_shape(2)", None),
        ("nn.nce_loss([a, b], biases, labels, x, 1, 2)", None),
        ("metrics.mean(x, updates_collections=key)", None),
        ("contrib.slim.batch_norm(x, updates_collections=key)", "slim_batch_norm(x, updates_collections=key)"),
        ("contrib.rnn.CoupledInputForgetGateLSTMCell(3, layer_norm=True)", None),
        ("nn.conv2d(x, **options)", None),
        ("reduce_sum(x, no_such_option=1)", None),
        ("layers.batch_normalization(x, renorm=True)", None),
        ("train.import_meta_graph(path)", None),
    ],
)
def test_calls(before, after):
    assert rewritten(before) == after


def test_spellings_share_a_name():
    spellings = ["contrib.rnn.GRUCell", "python.ops.rnn_cell.GRUCell", "compat.v1.nn.rnn_cell.GRUCell"]
    assert {lookup(spelling).name for spelling in spellings} == {"nn.rnn_cell.GRUCell"}
    assert lookup("python.framework.ops.reset_default_graph").name == "reset_default_graph"
    assert lookup("contrib.slim").is_module
    assert lookup("no_such_name") is None


@pytest.mark.parametrize(
    "name",
    [
        *("Variable", "name_scope", "where", "gradients", "nn.dropout", "nn.ctc_loss", "summary.scalar"),
        *("losses.mean_squared_error", "losses.Reduction", "metrics.mean", "initializers.random_normal"),
        *("random_normal_initializer", "image.resize", "strings.split", "Graph"),
    ],
)
def test_a_namesake_with_another_meaning_never_passes_as_unchanged(name):
    assert not lookup(name).same_call


def test_traits():
    assert lookup("nn.relu").traits == set()
    assert lookup("random.normal").traits == {"random"}
    assert lookup("float32").traits == lookup("io.FixedLenFeature").traits == {"python"}
    assert lookup("contrib.slim.batch_norm").traits == {"variables", "writes:update_ops"}


def test_what_exists_on_tf2():
    assert all(map(exists_in_tf2, ["tf.math.log", "nn", "float32.max", "tf.data.Dataset.from_tensor_slices"]))
    assert not any(map(exists_in_tf2, ["tf.log", "tf.compat.v1", "tf.nn.rnn_cell", "data.Dataset.output_types"]))
    assert "rate" in tf2_keywords("tf.nn.dropout") and "keep_prob" not in tf2_keywords("tf.nn.dropout")


def test_the_hand_kept_tables_use_canonical_names_and_real_targets():
    renames = table("renames.toml")
    traits = [name for listing in table("traits.toml").values() for name in listing.split() if "*" not in name]
    listed = [*renames["canonical"], *renames["compatible"], *renames["names"], *table("calls.toml")["calls"]]
    assert [name for name in [*listed, *table("pieces.toml"), *traits] if lookup(name).name != name] == []
    assert set(table("pieces.toml").values()) <= bundle.piece_names()
    targets = {lookup(name).target or "tf" for name in tf1_rows() if not name.startswith("compat.v")}
    assert [target for target in targets if target.startswith("tf.") and not exists_in_tf2(target)] == []


def test_pieces_take_tf1s_parameters_in_order():
    from support.harness import support

    def parameters(piece):
        value = getattr(support, piece)
        signature = inspect.signature(value.__init__ if inspect.isclass(value) else value)
        return [each for each in signature.parameters.values() if each.name != "self"]

    differing = []
    for name, piece in table("pieces.toml").items():
        # The loss is given to ScipyOptimizer's `objective` instead.
        expected = lookup(name).params[piece == "ScipyOptimizer" :]
        if expected and piece not in ("Dimension", "VariableScope", "slim_linear"):
            found = tuple(each.name for each in parameters(piece))
            # A piece that takes only keywords has no order to get wrong, but they have to be TensorFlow 1's.
            is_by_keyword = all(each.kind is each.KEYWORD_ONLY for each in parameters(piece))
            if not (set() < set(found) <= set(expected) if is_by_keyword else found[: len(expected)] == expected):
                differing.append((name, expected, found))
    assert differing == []
