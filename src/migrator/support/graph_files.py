"""A file to look at in TensorBoard or Netron, in the place of the program's one graph."""

import atexit
import functools
import os
import re
from typing import Any

import tensorflow as tf

from .steps import _latest_traces


def _write_traces(logdir: str, name: str, as_text: bool) -> None:
    joined = tf.function(lambda: None, autograph=False).get_concrete_function().graph.as_graph_def()
    functions = {}
    for step, graph in _latest_traces.items():
        part = graph.as_graph_def()
        for node in part.node:
            node.name = f"{step}/{node.name}"
            node.input[:] = [re.sub(r"^\^?", rf"\g<0>{step}/", given) for given in node.input]
            node.attr.pop("_class", None)
        joined.node.extend(part.node)
        functions.update({function.signature.name: function for function in part.library.function})
    joined.library.function.extend(functions.values())
    tf.io.write_graph(joined, logdir, name, as_text)


@functools.cache
def _write_at_exit(logdir: str, name: str, as_text: bool) -> None:
    atexit.register(_write_traces, logdir, name, as_text)


def write_steps(logdir: Any, name: str, as_text: bool = True) -> str:
    """Writes the graph of each step that has run, under the step's name: now, and again when the program ends."""
    _write_traces(os.fspath(logdir), name, as_text)
    _write_at_exit(os.path.abspath(logdir), name, as_text)
    return str(os.path.join(logdir, name))
