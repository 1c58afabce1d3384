"""Gradients of tensors that are already computed, in a traced step or an eager one."""

from typing import Any

import tensorflow as tf

from .lineage import _ANY_VARIABLE, _variables_behind
from .nests import _as_list
from .store import _building, _context


def _stand_in(x: Any, reached: set[int]) -> Any:
    """A gradient in a build. It depends on the variables that its `ys` do, as a gradient penalty needs."""
    zeros = tf.identity(tf.zeros_like(x))
    zeros.op.variables_behind = frozenset(reached)
    return zeros


def gradients(
    ys: Any,
    xs: Any,
    grad_ys: Any = None,
    name: str = "gradients",
    colocate_gradients_with_ops: bool = False,
    gate_gradients: bool = False,
    aggregation_method: Any = None,
    stop_gradients: Any = None,
    unconnected_gradients: Any = "none",
) -> list[Any]:
    """The gradient of the sum of `ys` with respect to each of `xs`; None where there is no path."""
    ys, xs = [tf.convert_to_tensor(y) for y in _as_list(ys)], _as_list(xs)
    if grad_ys is not None:
        pairs = zip(ys, _as_list(grad_ys), strict=True)
        grad_ys = [tf.ones_like(y) if grad is None else tf.convert_to_tensor(grad, y.dtype) for y, grad in pairs]
    if _building():
        # Only shapes matter here, and the path from xs to ys may lie in another block.
        reached = {handle for y in ys if tf.is_symbolic_tensor(y) for handle in _variables_behind(y)}
        apart = [isinstance(x, tf.Variable) and not reached & {id(x.handle), _ANY_VARIABLE} for x in xs]
        is_real = [x.dtype.is_floating or x.dtype.is_complex for x in xs]
        triples = zip(xs, is_real, apart, strict=True)
        return [_stand_in(x, reached) if real and not cut else None for x, real, cut in triples]
    if not tf.executing_eagerly():
        graph = tf.no_op().graph
        traced = [x if isinstance(x, tf.Variable) or tf.is_symbolic_tensor(x) else graph.capture(x) for x in xs]
        # Nothing lies behind a variable or a constant, so there is nothing to stop.
        stops = [*filter(tf.is_symbolic_tensor, _as_list(stop_gradients))]
        options = {"stop_gradients": stops, "unconnected_gradients": unconnected_gradients}
        return list(tf.gradients(ys, traced, grad_ys, **options))
    if _context.step is None:
        raise RuntimeError("gradients() works only inside a step; use tf.GradientTape elsewhere")
    if stop_gradients is not None:
        raise NotImplementedError("stop_gradients needs a traced step; use tf.stop_gradient")
    return list(_context.step.tape.gradient(ys, xs, grad_ys, unconnected_gradients))


def hessians(
    ys: Any,
    xs: Any,
    name: str = "hessians",
    colocate_gradients_with_ops: bool = False,
    gate_gradients: bool = False,
    aggregation_method: Any = None,
) -> list[Any]:
    """tf.hessians takes its rows in a loop of the graph, which can't differentiate by a variable."""

    def hessian(x: Any) -> Any:
        if not (isinstance(x, tf.Variable) or tf.executing_eagerly() or _building()):
            return tf.hessians(ys, x)[0]
        shape = tf.concat([tf.shape(x)] * 2, 0)
        if _building():
            return tf.ensure_shape(tf.zeros(shape, x.dtype), x.shape.concatenate(x.shape))
        slopes = tf.unstack(tf.reshape(gradients(ys, x)[0], [-1]))
        return tf.reshape([tf.convert_to_tensor(gradients(slope, x)[0]) for slope in slopes], shape)

    return [hessian(x) for x in _as_list(xs)]


def _variables_read() -> list[Any]:
    """The trainable variables that the current step has read, oldest first."""
    if not tf.executing_eagerly():
        read = sorted(tf.no_op().graph._watched_variables, key=lambda var: var.handle._id)
    else:
        read = _context.step.tape.watched_variables() if _context.step else []
    return [var for var in read if var.trainable]
