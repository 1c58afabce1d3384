"""Computes a variable's initial value eagerly, also when it was written inside a traced block."""

import inspect
from collections.abc import Callable
from typing import Any

import numpy as np
import tensorflow as tf


def _lift(tensor: Any, done: dict[Any, list[Any]]) -> Any:
    if not tf.is_symbolic_tensor(tensor):
        return tensor
    for outer, inner in tensor.graph.captures:
        if inner is tensor:
            return _lift(outer, done)
    op = tensor.op
    if op.type == "Const":
        return tf.constant(tf.make_ndarray(op.get_attr("value")), tensor.dtype)
    if op.type == "ParseTensor" or any(tensor is given for given in tensor.graph.inputs):
        raise ValueError("An initial value cannot depend on an input of its block")
    if op not in done:
        kernel = getattr(tf.raw_ops, op.type)
        names = list(inspect.signature(kernel).parameters)
        inputs = [_lift(value, done) for value in op.inputs]
        arguments = {name: op.get_attr(name) for name in names if name in op.node_def.attr}
        for name, declared in zip(names, op.op_def.input_arg, strict=False):
            if declared.number_attr:
                arguments[name] = [inputs.pop(0) for _ in range(op.get_attr(declared.number_attr))]
            elif declared.type_list_attr:
                arguments[name] = [inputs.pop(0) for _ in op.get_attr(declared.type_list_attr)]
            else:
                arguments[name] = inputs.pop(0)
        done[op] = tf.nest.flatten(kernel(**arguments))
    return done[op][tensor.value_index]


def _initial_value(source: Any, dtype: Any) -> tuple[Any, Callable[[], Any]]:
    """A variable's first value, and a function that computes it afresh."""
    members = tf.nest.flatten(source) if dtype is None and isinstance(source, (list, tuple)) else []
    if members and isinstance(members[0], np.float64) and not any(map(tf.is_tensor, members)):
        dtype = tf.float32  # as in a graph; eagerly such a list stays float64

    def compute(done: dict[Any, list[Any]] | None = None) -> Any:
        with tf.init_scope():
            value = source() if callable(source) else source
            return tf.convert_to_tensor(_lift(value, {} if done is None else done), dtype)

    if not tf.executing_eagerly():
        if callable(source):
            try:
                return compute(), compute
            except TypeError:  # the function uses a tensor of the trace
                source = source()
        if isinstance(source, (list, tuple)):
            source = tf.convert_to_tensor(source, dtype)
    if not callable(source) and not tf.is_tensor(source):
        source = tf.identity(compute()) if tf.executing_eagerly() else compute()  # the caller may change its array
    if not tf.is_symbolic_tensor(source):
        return compute(), compute
    source.graph.lifted = getattr(source.graph, "lifted", {})  # Variables that start from one draw get the same.
    return compute(source.graph.lifted), compute
