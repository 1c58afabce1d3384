"""Derives src/migrator/tfapi/tf1.json and tf2.json from the two installed TensorFlows.

    python scripts/derive_symbols.py PYTHON_WITH_TF1 PYTHON_WITH_TF2

The script runs itself under each interpreter to list its API, so it keeps to Python 3.7.
"""

import argparse
import collections
import importlib
import inspect
import json
import pathlib
import subprocess
import sys
import tempfile
import types

TABLES = pathlib.Path(__file__).resolve().parent.parent / "src" / "migrator" / "tfapi"
SKIPPED = {
    *["compat.v1", "compat.v2", "compiler", "contrib", "core", "examples", "python", "pywrap_tensorflow", "tools"],
    *["app.flags", "flags", "experimental.numpy"],
}
# Not public, or not loaded with the package, but often imported.
EXTRA_TF1_MODULES = """
    contrib.crf contrib.crf.python.ops.crf contrib.cudnn_rnn contrib.data contrib.distributions contrib.eager
    contrib.framework contrib.framework.python.ops contrib.framework.python.ops.variables contrib.image contrib.layers
    contrib.layers.python.layers contrib.layers.python.layers.initializers contrib.layers.python.layers.layers
    contrib.layers.python.layers.normalization contrib.layers.python.layers.optimizers
    contrib.layers.python.layers.regularizers contrib.layers.python.layers.utils contrib.learn contrib.learn.datasets
    contrib.learn.preprocessing contrib.learn.python.learn.datasets.base contrib.learn.python.learn.datasets.mnist
    contrib.legacy_seq2seq contrib.legacy_seq2seq.python.ops.seq2seq contrib.lookup contrib.losses
    contrib.losses.metric_learning contrib.metrics contrib.nn contrib.opt contrib.rnn
    contrib.rnn.python.ops.core_rnn_cell contrib.rnn.python.ops.gru_ops contrib.rnn.python.ops.lstm_ops
    contrib.rnn.python.ops.rnn contrib.rnn.python.ops.rnn_cell contrib.seq2seq
    contrib.seq2seq.python.ops.attention_wrapper contrib.seq2seq.python.ops.basic_decoder
    contrib.seq2seq.python.ops.beam_search_decoder contrib.seq2seq.python.ops.decoder contrib.seq2seq.python.ops.helper
    contrib.seq2seq.python.ops.loss contrib.signal contrib.slim contrib.slim.initializers contrib.slim.learning
    contrib.slim.losses contrib.stateless contrib.training contrib.training.python.training.hparam contrib.util
    core.example.example_pb2 core.example.feature_pb2 core.framework.summary_pb2 core.protobuf.config_pb2
    core.util.event_pb2 examples.tutorials.mnist.input_data python.client.session python.data.ops.dataset_ops
    python.data.ops.iterator_ops python.data.ops.readers python.eager.backprop python.eager.context
    python.framework.constant_op python.framework.dtypes python.framework.errors python.framework.errors_impl
    python.framework.ops python.framework.random_seed python.framework.sparse_tensor python.framework.tensor_shape
    python.framework.tensor_spec python.framework.tensor_util python.layers.base python.layers.convolutional
    python.layers.core python.layers.layers python.layers.normalization python.layers.pooling python.lib.io.python_io
    python.lib.io.tf_record python.ops.array_ops python.ops.candidate_sampling_ops python.ops.check_ops
    python.ops.clip_ops python.ops.confusion_matrix python.ops.control_flow_ops python.ops.ctc_ops
    python.ops.custom_gradient python.ops.data_flow_ops python.ops.distributions.bernoulli
    python.ops.distributions.categorical python.ops.distributions.kullback_leibler python.ops.distributions.normal
    python.ops.embedding_ops python.ops.functional_ops python.ops.gen_array_ops python.ops.gen_image_ops
    python.ops.gen_io_ops python.ops.gen_linalg_ops python.ops.gen_math_ops python.ops.gen_nn_ops
    python.ops.gen_random_ops python.ops.gen_sparse_ops python.ops.gen_string_ops python.ops.gradients
    python.ops.gradients_impl python.ops.histogram_ops python.ops.image_ops python.ops.image_ops_impl
    python.ops.init_ops python.ops.io_ops python.ops.linalg_ops python.ops.logging_ops python.ops.lookup_ops
    python.ops.losses.losses python.ops.losses.losses_impl python.ops.manip_ops python.ops.map_fn python.ops.math_ops
    python.ops.metrics python.ops.metrics_impl python.ops.nn python.ops.nn_impl python.ops.nn_ops python.ops.numerics
    python.ops.parsing_ops python.ops.random_ops python.ops.rnn python.ops.rnn_cell python.ops.rnn_cell_impl
    python.ops.script_ops python.ops.sort_ops python.ops.sparse_ops python.ops.special_math_ops python.ops.standard_ops
    python.ops.state_ops python.ops.string_ops python.ops.template python.ops.tensor_array_ops python.ops.variable_scope
    python.ops.variables python.platform.app python.platform.gfile python.platform.test python.platform.tf_logging
    python.summary.summary python.summary.writer.writer python.training.adadelta python.training.adagrad
    python.training.adam python.training.checkpoint_management python.training.checkpoint_utils
    python.training.coordinator python.training.ftrl python.training.gradient_descent python.training.input
    python.training.learning_rate_decay python.training.momentum python.training.monitored_session
    python.training.moving_averages python.training.optimizer python.training.queue_runner
    python.training.queue_runner_impl python.training.rmsprop python.training.saver python.training.supervisor
    python.training.training python.training.training_util python.util.compat python.util.nest
"""
NOT_PUBLIC = ("python.", "core.", "contrib.", "raw_ops.")
CLASSES_WITH_LISTED_MEMBERS = ("data.Dataset", "data.Iterator", "data.TFRecordDataset", "data.TextLineDataset")


def parameters(value):
    """The names that a callable takes by position, then '*' and those that it takes by keyword; None if unknown."""
    if not callable(value):
        return None
    try:
        found = list(inspect.signature(value.__init__ if inspect.isclass(value) else value).parameters.values())
    except (TypeError, ValueError):
        return None
    names = [p.name for p in found if p.kind <= p.POSITIONAL_OR_KEYWORD and p.name != "self"]
    names += ["*"] * any(p.kind in (p.VAR_POSITIONAL, p.KEYWORD_ONLY) for p in found)
    names += [p.name for p in found if p.kind == p.KEYWORD_ONLY]
    return names + ["**"] * any(p.kind == p.VAR_KEYWORD for p in found)


def members(owner):
    for name in dir(owner):
        if not name.startswith("_") or name == "__version__":
            try:
                yield name, getattr(owner, name)
            except (AttributeError, ImportError):
                continue


def walk(module, prefix="", depth=0):
    """Yields (dotted name, value) for the public API under a module."""
    for name, value in members(module):
        dotted = prefix + name
        if dotted in SKIPPED:
            continue
        if not isinstance(value, types.ModuleType):
            yield dotted, value
            if dotted in CLASSES_WITH_LISTED_MEMBERS:
                yield from ((dotted + "." + member, found) for member, found in members(value) if callable(found))
        elif depth < 3 and value.__name__.startswith(("tensorflow", "keras")):
            yield dotted, value
            yield from walk(value, dotted + ".", depth + 1)


def resolve(root, dotted):
    for part in dotted.split("."):
        root = getattr(root, part, None)
    return root


def describe(value):
    kind = "module" if isinstance(value, types.ModuleType) else "callable" if callable(value) else "constant"
    return {"kind": kind, "id": id(value), "params": parameters(value)}


def list_api(tf1_names):
    import tensorflow as tf

    values = dict(walk(tf))
    if tf1_names is None:
        for path in EXTRA_TF1_MODULES.split():
            module = resolve(tf, path)  # first, because the attribute contrib.eager is not the package of that name
            if not isinstance(module, types.ModuleType):
                module = importlib.import_module("tensorflow." + path)
            parts = path.split(".")
            values.update({".".join(parts[:end]): module for end in range(1, len(parts) + 1)})
            public = {id(value) for name, value in values.items() if not name.startswith(NOT_PUBLIC)}
            for name, value in members(module):
                # Of the private modules, only other spellings of public names, and the moving averages.
                is_private = path.startswith(("python.", "core."))
                wanted = not is_private or id(value) in public or path.endswith("moving_averages")
                if wanted and callable(value):
                    values[path + "." + name] = value
    listing = {name: describe(value) for name, value in values.items()}
    legacy = {name: resolve(tf.compat.v1, name) for name in tf1_names or ()}
    return {"api": listing, "legacy": {name: id(value) for name, value in legacy.items() if value is not None}}


def ask(python, tf1_names):
    with tempfile.TemporaryDirectory() as folder:
        exchange = pathlib.Path(folder) / "api.json"
        exchange.write_text(json.dumps(tf1_names))
        subprocess.run([python, __file__, "--list", str(exchange)], check=True)
        return json.loads(exchange.read_text())


def rank(name):
    private = name.startswith(("python.", "core.", "contrib.", "examples.", "keras.", "raw_ops."))
    return private, "experimental" in name, name.count("."), len(name), name


def tf1_rows(old, new, legacy):
    """One row for each object: 'its names|its parameters|the TF2 names of the very same object'."""
    groups, same_object = collections.defaultdict(list), collections.defaultdict(list)
    for name, found in new.items():
        if found["kind"] == "callable" and not name.startswith(("raw_ops.", "keras.")):
            same_object[found["id"]].append(name)
    for name, found in old.items():
        if found["kind"] != "module" and not name.startswith(("keras.", "raw_ops.")):
            shareable = found["kind"] == "callable" and name.rpartition(".")[0] not in CLASSES_WITH_LISTED_MEMBERS
            groups[found["id"] if shareable else name].append(name)
    for names in groups.values():
        names.sort(key=rank)
        if old[names[0]]["kind"] == "constant":
            targets = [name for name in names if name in new]
        else:
            targets = sorted({target for name in names for target in same_object.get(legacy.get(name), ())}, key=rank)
        params = old[names[0]]["params"]
        yield "|".join([" ".join(names), "?" if params is None else " ".join(params), " ".join(targets)])


def write(name, table):
    table = {"made by": "scripts/derive_symbols.py", **table}
    (TABLES / name).write_text(json.dumps(table, indent=0, separators=(",", ":")) + "\n")


def main():
    if sys.argv[1:2] == ["--list"]:
        exchange = pathlib.Path(sys.argv[2])
        exchange.write_text(json.dumps(list_api(json.loads(exchange.read_text()))))
        return
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("tf1_python")
    parser.add_argument("tf2_python")
    arguments = parser.parse_args()
    old = ask(arguments.tf1_python, None)["api"]
    answer = ask(arguments.tf2_python, sorted(old))
    new = answer["api"]
    modules = sorted(name for name, found in old.items() if found["kind"] == "module" and not name.startswith("keras."))
    write("tf1.json", {"modules": modules, "symbols": sorted(tf1_rows(old, new, answer["legacy"]))})

    def signature(name, found):
        if found["kind"] == "module":
            return "."
        return "?" if found["params"] is None or name.startswith(("raw_ops.", "keras.")) else " ".join(found["params"])

    write("tf2.json", {"symbols": {name: signature(name, found) for name, found in sorted(new.items())}})


if __name__ == "__main__":
    main()
