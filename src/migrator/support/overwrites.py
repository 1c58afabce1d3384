"""TensorFlow 1 updated a variable in place, so a read that was made earlier showed the new value from then on."""

from typing import Any

import tensorflow as tf

from .store import _context


def _shares_memory(op: Any) -> bool:
    if op.type == "Transpose":
        return op.inputs[0].shape.rank is not None and sum(size != 1 for size in op.inputs[0].shape) < 2
    return op.type in ("Identity", "StopGradient", "Reshape", "Squeeze", "ExpandDims")


def _redirect_reads(variable: Any, new: Any) -> None:
    graph = tf.no_op().graph
    if new.graph is not graph:
        return
    handle = graph.capture(variable.handle)
    waiting, stale = set(), set()
    for op in graph.get_operations():
        sources = [given.op for given in op.inputs]
        if op is new.op:
            waiting.add(op)
        elif not waiting.isdisjoint([*sources, *op.control_inputs]):
            waiting.add(op)
            for index, source in enumerate(sources):
                if source in stale:
                    op._update_input(index, tf.reshape(new, tf.shape(source.outputs[0])))
        elif op.type == "ReadVariableOp":
            if not waiting and op.inputs[0] is handle:
                stale.add(op)
        elif _shares_memory(op) and sources[0] in stale:
            stale.add(op)


def seen_by_gradients(variable: Any, update: Any) -> Any:
    """Gives the updated value to the gradients that wait for `update`, though the forward pass read the old one.

    That is what TensorFlow 1 computed. For the true gradient, use `update` alone.
    """
    new = tf.convert_to_tensor(update)
    if _context.step is not None and tf.is_symbolic_tensor(new):
        # First in line, so that the last of several updates has the last word.
        _context.step.at_end.insert(0, lambda: _redirect_reads(variable, new))
    return new
