"""Leaves out of a traced step what its results don't need. tf.function does that itself only for stateless ops."""

import functools
import re
from collections.abc import Callable, Iterable
from typing import Any

import tensorflow as tf

# Updates under this name scope happen only in the steps that use the layer's output.
_WHEN_NEEDED = "when_needed"
_READS_IN_USE = "reads_in_use"
_WRITES = re.compile("Assign|MakeIterator|Resource(Apply|SparseApply|Scatter|StridedSliceAssign)")
_HARMLESS = re.compile("ReadVariable|ResourceGather|VariableShape|Random|TruncatedNormal|Multinomial|.*Sampler")


def _scoped(function: Callable[..., Any], scope: str) -> Callable[..., Any]:
    @functools.wraps(function)
    def scoped(*args: Any) -> Any:
        with tf.name_scope(scope):
            return function(*args)

    return scoped


def reads_when_needed(function: Callable[..., Any]) -> Callable[..., Any]:
    """For a step that asks its input only for a shape: it takes no element where the shape is known without one."""
    return _scoped(function, _WHEN_NEEDED)


def reads_what_it_uses(function: Callable[..., Any]) -> Callable[..., Any]:
    """For a step that fills a collection from several inputs: it takes no element that no result or update uses."""
    return _scoped(function, _READS_IN_USE)


def _is_optional(op: Any) -> bool:
    if _READS_IN_USE in op.name and op.type.startswith("IteratorGetNext"):
        return True
    return _WHEN_NEEDED in op.name


def _reachable(start: Iterable[Any], neighbours: Callable[[Any], list[Any]]) -> set[Any]:
    found, waiting = set(), list(start)
    while waiting:
        op = waiting.pop()
        if op not in found:
            found.add(op)
            waiting.extend(neighbours(op))
    return found


def _unneeded_ops(marker: Any, results: list[Any], missing: dict[Any, str]) -> set[str]:
    """The ops to cut from the trace that holds `marker`. Raises if a result or an update needs a missing input."""
    ops = marker.graph.get_operations()
    optional = set(filter(_is_optional, ops))
    if not missing and not optional:
        return set()
    sources = {op: [tensor.op for tensor in op.inputs] + op.control_inputs for op in ops}
    users: dict[Any, list[Any]] = {op: [] for op in ops}
    for op in ops:
        for source in sources[op]:
            users[source].append(op)
    starved = _reachable(missing.keys() & users.keys(), users.__getitem__)
    stateful = {op for op in ops if op.op_def.is_stateful}
    effects = [op for op in stateful - optional if not _HARMLESS.match(op.type)]
    # A check on an element is no reason to take it. It stays if the element is taken.
    effects = [op for op in effects if not (_READS_IN_USE in op.name and "Assert" in op.name)]
    roots = [op for op in effects if op not in starved or _WRITES.match(op.type)]
    roots += [result.op if tf.is_symbolic_tensor(result) else result for result in results]
    needed = _reachable([op for op in roots if op in sources], sources.__getitem__)
    for op in needed & missing.keys():
        raise tf.errors.InvalidArgumentError(None, None, f"You must feed a value for the input {missing[op]}")
    unneeded = _reachable((starved | (optional & stateful)) - needed, users.__getitem__) - needed
    return {op.name for op in unneeded} if unneeded & stateful else set()


def _without_ops(traced: Any, names: set[str], specs: list[Any]) -> Any:
    """A copy of a traced function in which the named ops do nothing but keep the order of the others."""
    body = traced.graph.as_graph_def()
    for node in body.node:
        if node.name in names:
            order = [name for name in node.input if name.startswith("^")]
            node.CopyFrom(type(node)(name=node.name, op="NoOp", input=order))
    inner = [tensor.name for tensor in traced.graph.inputs]

    def pruned(*tensors: Any) -> Any:
        outer = [*tensors, *map(tf.no_op().graph.capture, traced.captured_inputs)]
        wanted = [tensor.name for tensor in traced.graph.outputs]
        return tf.graph_util.import_graph_def(body, dict(zip(inner, outer, strict=True)), wanted or None) or []

    return tf.function(pruned, autograph=False).get_concrete_function(*specs)
