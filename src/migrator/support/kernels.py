"""The arithmetic that tf.layers and slim share."""

import copy
import math
from collections.abc import Callable
from typing import Any

import tensorflow as tf

from .moments import moments


def _sizes(value: Any, rank: int) -> list[int]:
    return [int(size) for size in value] if hasattr(value, "__len__") else [int(value)] * rank


def _channels_last(function: Callable[[Any], Any], inputs: Any, channels_first: bool) -> Any:
    """Applies a function that wants the channels last, which is the only order that every CPU kernel takes."""
    inputs = tf.convert_to_tensor(inputs)
    if not channels_first:
        return function(inputs)
    rank = inputs.shape.rank
    return tf.transpose(function(tf.transpose(inputs, [0, *range(2, rank), 1])), [0, rank - 1, *range(1, rank - 1)])


def _choose(flag: Any, if_true: Callable[[], Any], if_false: Callable[[], Any]) -> Any:
    if tf.is_tensor(flag):
        return tf.cond(tf.cast(flag, tf.bool), if_true, if_false)
    return if_true() if flag else if_false()


def _dense(inputs: Any, kernel: Any) -> Any:
    return (
        tf.matmul(inputs, kernel)
        if inputs.shape.rank == 2
        else tf.tensordot(inputs, kernel, [[inputs.shape.rank - 1], [0]])
    )


def _add_bias(outputs: Any, bias: Any, channels_first: bool) -> Any:
    return outputs if bias is None else tf.nn.bias_add(outputs, bias, "NCHW" if channels_first else None)


def _padded_if_causal(x: Any, kernel: Any, padding: str, rates: list[int]) -> tuple[Any, str]:
    """The input, and the padding that is left to the op."""
    if padding.lower() != "causal":
        return x, padding.upper()
    return tf.pad(x, [[0, 0], [rates[0] * (kernel.shape[0] - 1), 0], [0, 0]]), "VALID"


def _convolve(
    inputs: Any, kernel: Any, strides: list[int], padding: str, rates: list[int], channels_first: bool
) -> Any:
    def convolve(x: Any) -> Any:
        x, rest = _padded_if_causal(x, kernel, padding, rates)
        return tf.nn.convolution(x, kernel, strides, "SAME" if rest == "SAME" else "VALID", dilations=rates)

    return _channels_last(convolve, inputs, channels_first)


def _convolve_back(inputs: Any, kernel: Any, strides: list[int], padding: str, channels_first: bool) -> Any:
    def convolve(x: Any) -> Any:
        sizes = [tf.shape(x)[axis] if x.shape[axis] is None else x.shape[axis] for axis in range(len(strides) + 1)]
        for axis, stride in enumerate(strides):
            overhang = max(kernel.shape[axis] - stride, 0) if padding.upper() == "VALID" else 0
            sizes[axis + 1] = sizes[axis + 1] * stride + overhang
        shape = [*sizes, kernel.shape[-2]]
        transposed = tf.nn.conv2d_transpose if len(strides) == 2 else tf.nn.conv3d_transpose
        outputs = transposed(x, kernel, tf.stack(shape), [1, *strides, 1], padding.upper())
        return tf.ensure_shape(outputs, [None if tf.is_tensor(size) else size for size in shape])

    return _channels_last(convolve, inputs, channels_first)


def _separable(
    inputs: Any, kernels: tuple[Any, Any], strides: list[int], padding: str, rates: list[int], channels_first: bool
) -> Any:
    def convolve(x: Any) -> Any:
        if len(strides) == 1:
            x, rest = _padded_if_causal(x, kernels[0], padding, rates)
            flat = kernels[0][tf.newaxis], kernels[1][tf.newaxis]
            return _separable(x[:, tf.newaxis], flat, strides * 2, rest, [1, *rates], False)[:, 0]
        x = tf.nn.depthwise_conv2d(x, kernels[0], [1, *strides, 1], padding.upper(), dilations=rates)
        return x if kernels[1] is None else tf.nn.conv2d(x, kernels[1], 1, "VALID")

    return _channels_last(convolve, inputs, channels_first)


def _pool(kind: str, inputs: Any, size: Any, strides: Any, padding: str, channels_first: bool) -> Any:
    def pool(x: Any) -> Any:
        rank, function = x.shape.rank - 2, tf.nn.max_pool if kind == "MAX" else tf.nn.avg_pool
        return function(x, _sizes(size, rank), _sizes(size if strides is None else strides, rank), padding.upper())

    return _channels_last(pool, inputs, channels_first)


def _flatten(inputs: Any, channels_first: bool) -> Any:
    inputs = tf.convert_to_tensor(inputs)
    if channels_first:
        inputs = tf.transpose(inputs, [0, *range(2, inputs.shape.rank), 1])
    if inputs.shape[1:].is_fully_defined():
        return tf.reshape(inputs, [-1, math.prod(inputs.shape[1:])])
    return tf.reshape(inputs, [tf.shape(inputs)[0], -1])


def _drop(inputs: Any, rate: Any, noise_shape: Any, seed: int | None, training: Any) -> Any:
    inputs = tf.convert_to_tensor(inputs)
    if isinstance(noise_shape, (list, tuple)):
        noise_shape = [tf.shape(inputs)[axis] if size is None else size for axis, size in enumerate(noise_shape)]
    return _choose(training, lambda: tf.nn.dropout(inputs, rate, noise_shape, seed), lambda: inputs)


def _update_from_branch(average: Any, change: Any) -> Callable[[], Any]:
    """A tensor can't leave its branch of a `cond`, so the change waits in a variable. It is zero if not taken."""
    with tf.init_scope():
        waiting = copy.deepcopy(average)  # tf.function would refuse a `tf.Variable(...)` at each trace.
        waiting.assign(tf.zeros_like(waiting))
    vars(average).setdefault("waiting_changes", []).append(waiting)  # A trace doesn't keep its variables alive.
    waiting.assign(change)

    def update() -> Any:
        updated = tf.convert_to_tensor(average.assign_sub(waiting))
        waiting.assign(tf.zeros_like(waiting))
        return updated

    return update


def _normalize(
    inputs: Any,
    weights: tuple[Any, ...],
    axes: list[int],
    training: Any,
    momentum: Any,
    epsilon: float,
    fused: bool,
    debiasing: Any = None,
) -> tuple[Any, list[Callable[[], Any]]]:
    """Batch normalization's result, and the functions that would update its moving statistics.

    The fused kernel has a floor for epsilon, and reports the unbiased variance where the other reports the biased.
    `debiasing` holds the raw average and the count of updates, for a mean that is corrected for starting at zero.
    """
    rank = inputs.shape.rank
    gamma, beta, *moving = (None if weight is None else tf.convert_to_tensor(weight) for weight in weights)
    epsilon = max(epsilon, 1.001e-5) if fused else epsilon
    shape = [size if axis in axes else 1 for axis, size in enumerate(inputs.shape)]

    def scaled(mean: Any, variance: Any) -> Any:
        parts = [None if part is None else tf.reshape(part, shape) for part in (mean, variance, beta, gamma)]
        parts = [None if part is None else tf.cast(part, inputs.dtype) for part in parts]
        return tf.nn.batch_normalization(inputs, *parts, epsilon)

    def with_batch() -> tuple[Any, ...]:
        if fused and axes == [3] and inputs.dtype == tf.float32:
            scale = tf.ones(shape[-1:]) if gamma is None else gamma
            offset = tf.zeros(shape[-1:]) if beta is None else beta
            outputs = tf.raw_ops.FusedBatchNormV3(
                x=inputs, scale=scale, offset=offset, mean=[], variance=[], epsilon=epsilon
            )
            return tuple(outputs[:3])
        mean, variance = (tf.nn.moments if fused else moments)(
            tf.cast(inputs, weights[2].dtype),
            [axis for axis in range(rank) if axis not in axes],
            keepdims=len(axes) > 1,
        )
        count = tf.cast(tf.size(inputs) // tf.size(mean), mean.dtype)
        return scaled(mean, variance), mean, variance * count / tf.maximum(count - 1, 1) if fused else variance

    outputs, *statistics = _choose(training, with_batch, lambda: (scaled(*moving), *moving))

    def updater(average: Any, value: Any) -> Callable[[], Any]:
        rate = tf.cast(1.0 - momentum, average.dtype) * tf.cast(training, average.dtype)
        if tf.is_symbolic_tensor(value) and value.graph.is_control_flow_graph:
            return _update_from_branch(average, (average - value) * rate)
        return lambda: tf.convert_to_tensor(average.assign_sub((average - value) * rate))

    def update_debiased_mean() -> Any:
        (raw, count), mean = debiasing, weights[2]
        share = 1 - tf.cast(momentum, mean.dtype) ** count.assign_add(tf.cast(training, count.dtype))
        corrected = updater(raw, statistics[0])() / share
        return tf.convert_to_tensor(mean.assign(tf.where(tf.cast(training, tf.bool), corrected, moving[0])))

    if not (tf.is_tensor(training) or training):
        return outputs, []
    update_mean = update_debiased_mean if debiasing else updater(weights[2], statistics[0])
    return outputs, [update_mean, updater(weights[3], statistics[1])]
