"""Records what tf1_cases.py computes on TensorFlow 1.15, and writes the checkpoint that the tests restore.

PYTHON_WITH_TF1 tests/support/record.py           # rewrites the recording
PYTHON_WITH_TF1 tests/support/record.py --check   # fails if 1.15 no longer agrees with it
"""

import argparse
import importlib
import json
import pathlib
import sys
import tempfile

import numpy as np
import tensorflow as tf

HERE = pathlib.Path(__file__).parent
RECORDING = HERE / "recorded.json"

sys.path.insert(0, str(HERE.parent))
KINDS = ("tf1", "contrib", "keras", "shape")
tf1_cases, contrib_cases, *_ = (importlib.import_module(f"support.{kind}_cases") for kind in KINDS)


class Api:
    """TensorFlow, with the few things that the cases need beside its attributes."""

    def __getattr__(self, name):
        return importlib.import_module("tensorflow." + name) if name in ("examples", "python") else getattr(tf, name)

    def private(self, dotted):
        return importlib.import_module("tensorflow.python." + dotted)

    def base_class(self, dotted):
        return eval("tf." + dotted)


def record(build):
    with tf.Graph().as_default(), tf.Session() as session:
        fetches = build(Api())
        session.run([tf.global_variables_initializer(), tf.local_variables_initializer(), tf.tables_initializer()])
        runs = [session.run(fetches) for _ in range(tf1_cases.RUNS)]
        return {
            "results": tf1_cases.flat([runs[0], runs[-1]] if tf.global_variables() + tf.local_variables() else runs[0]),
            "trainable": [var.name for var in tf.trainable_variables()],
            "variables": {var.name: tf1_cases.flat(session.run(var)) for var in tf.global_variables()},
        }


def write_checkpoint():
    with tf.Graph().as_default(), tf.Session() as session:
        fetches = tf1_cases.CASES["optimizer_adam"](Api())
        session.run(tf.global_variables_initializer())
        session.run(fetches)
        saver = tf.train.Saver(save_relative_paths=True)
        saver.save(session, str(HERE / "tf1_checkpoint" / "model"), 1, write_meta_graph=False)


def agree(old, new):
    if isinstance(old, dict):
        return old.keys() == new.keys() and all(agree(old[key], new[key]) for key in old)
    if isinstance(old, list):
        return len(old) == len(new) and all(map(agree, old, new))
    return np.isclose(old, new, rtol=1e-3, atol=1e-4) if isinstance(old, float) else old == new


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--check", action="store_true")
    check = parser.parse_args().check
    importlib.import_module("tensorflow.examples.tutorials.mnist.input_data")
    importlib.import_module("tensorflow.contrib.slim.python.slim.model_analyzer")
    tf.contrib.slim.nets = importlib.import_module("tensorflow.contrib.slim.nets")
    importlib.import_module("tensorflow.contrib.tensorboard.plugins.projector")
    module, pinned = tf1_cases.pin_draws(tf)
    vars(module).update(pinned)
    found = {name: record(build) for name, build in tf1_cases.CASES.items()}
    with tempfile.TemporaryDirectory() as folder:
        found["without_a_graph"] = tf1_cases.without_a_graph(Api(), folder)
        found["file_helpers"] = contrib_cases.file_helpers(Api(), folder)
    if check:
        recorded = json.loads(RECORDING.read_text())
        differing = [name for name in found if name not in recorded or not agree(recorded[name], found[name])]
        sys.exit("1.15 disagrees with the recording of: " + ", ".join(differing) if differing else 0)
    lines = [json.dumps(name) + ":" + json.dumps(value, separators=(",", ":")) for name, value in found.items()]
    RECORDING.write_text("{\n" + ",\n".join(lines) + "\n}\n")
    write_checkpoint()


if __name__ == "__main__":
    main()
