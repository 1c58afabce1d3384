"""Leaves out of a traced step what its results don't need. tf.function does that itself only for stateless ops."""

import re
from collections.abc import Callable, Iterable
from typing import Any

import tensorflow as tf

# Updates under this name scope happen only in the steps that use the layer's output.
_WHEN_NEEDED = "when_needed"
_WRITES = re.compile("Assign|MakeIterator|Resource(Apply|SparseApply|Scatter|StridedSliceAssign)")
_HARMLESS = re.compile("ReadVariable|ResourceGather|VariableShape|Random|TruncatedNormal|Multinomial|.*Sampler")
_FOR_THEIR_VALUES = re.compile("IteratorGetNext|QueueDequeue|CheckNumerics|(Eager)?PyFunc|LookupTable(Find|Size)")
_REMARKS = frozenset({"Assert", "PrintV2"})


def reads_what_it_uses(function: Any) -> Any:
    """For a step that is given more input than it may use. Only a trace can tell, so it is never run eagerly."""
    function.stays_traced = True
    return function


def reads_when_needed(function: Any) -> Any:
    """Another name for reads_what_it_uses."""
    return reads_what_it_uses(function)


def when_needed(update: Callable[[], Any]) -> Any:
    """Builds an update that a step performs only if one of its results or other updates waits for it."""
    with tf.name_scope(_WHEN_NEEDED):
        return update()


def _effects_of(op: Any) -> set[str]:
    """The types of the ops that do more than read a variable or draw: this one, or those in its branches or body."""
    if not op.op_def.is_stateful or _HARMLESS.match(op.type):
        return set()
    if op.type not in ("If", "Case", "While", "StatefulPartitionedCall"):
        return {_WHEN_NEEDED if _WHEN_NEEDED in op.name else op.type}
    names = [function.name for each in op.node_def.attr.values() for function in [each.func, *each.list.func]]
    bodies = [op.graph._get_function(name).graph for name in names if name]
    return {effect for body in bodies for inner in body.get_operations() for effect in _effects_of(inner)}


def _is_optional(op: Any, effects: set[str], is_attached: bool) -> bool:
    """Whether TensorFlow 1 ran such an op only for the sake of others. A check that nothing waits for was fetched."""
    return _WHEN_NEEDED in op.name or all(
        is_attached if effect in _REMARKS else op.outputs and _FOR_THEIR_VALUES.match(effect)
        for effect in effects - {_WHEN_NEEDED}
    )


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
    effects = {op: found for op in ops if (found := _effects_of(op))}
    sources = {op: [tensor.op for tensor in op.inputs] + op.control_inputs for op in ops}
    users: dict[Any, list[Any]] = {op: [] for op in ops}
    for op in ops:
        for source in sources[op]:
            users[source].append(op)
    waited_for = (source for op in ops if "assert" not in op.name.lower() for source in sources[op])
    attached = _reachable(waited_for, sources.__getitem__)
    optional = {op for op, found in effects.items() if _is_optional(op, found, op in attached)}
    starved = _reachable(missing.keys() & users.keys(), users.__getitem__)
    groups = [op for op in ops if op.type == "NoOp" and not users[op] and _WHEN_NEEDED not in op.name]
    roots = [op for op in [*effects.keys() - optional, *groups] if op not in starved or _WRITES.match(op.type)]
    roots += [result.op if tf.is_symbolic_tensor(result) else result for result in results]
    needed = _reachable([op for op in roots if op in sources], sources.__getitem__)
    for op in needed & missing.keys():
        raise tf.errors.InvalidArgumentError(None, None, f"You must feed a value for the input {missing[op]}")
    unneeded = _reachable((starved | optional) - needed, users.__getitem__) - needed
    return {op.name for op in unneeded} if any(op.op_def.is_stateful for op in unneeded) else set()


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
