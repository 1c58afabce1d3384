"""Ops whose TensorFlow 2 namesakes behave differently, or are gone."""

import contextlib
import sys
from collections.abc import Callable
from typing import Any

import numpy as np
import tensorflow as tf

from .pruning import _WHEN_NEEDED


def div(x: Any, y: Any, name: str | None = None) -> Any:
    """Python 2's division: rounds down for integers."""
    x = tf.convert_to_tensor(x)
    y = tf.convert_to_tensor(y, x.dtype)
    return x // y if x.dtype.is_integer else x / y


def batch_gather(params: Any, indices: Any, name: str | None = None) -> Any:
    """Gathers along the last axis of `indices`. With `batch_dims=-1`, tf.gather would take that of `params`."""
    indices = tf.convert_to_tensor(indices)
    return tf.gather(params, indices, batch_dims=indices.shape.rank - 1, name=name)


def where(condition: Any, x: Any = None, y: Any = None, name: str | None = None) -> Any:
    """A vector condition chooses whole rows; tf.where would broadcast it along the last axis."""
    if x is None and y is None:
        return tf.where(condition)
    return tf.raw_ops.Select(condition=condition, x=x, y=y)


def _unwrap_single(result: Any) -> Any:
    return result[0] if isinstance(result, (list, tuple)) and len(result) == 1 else result


def cond(
    pred: Any,
    true_fn: Any = None,
    false_fn: Any = None,
    strict: bool = False,
    name: str | None = None,
    fn1: Any = None,
    fn2: Any = None,
) -> Any:
    """tf.cond, but a list of one result becomes that result."""
    first, second = true_fn or fn1, false_fn or fn2
    if strict:
        return tf.cond(pred, first, second)
    return tf.cond(pred, lambda: _unwrap_single(first()), lambda: _unwrap_single(second()))


def first_case(
    pred_fn_pairs: Any, default: Any = None, exclusive: bool = False, strict: bool = False, name: Any = None
) -> Any:
    """tf.case, but a list of one result becomes that result."""

    def unwrapped(branch: Any) -> Any:
        return branch if strict or branch is None else lambda: _unwrap_single(branch())

    return tf.case([(pred, unwrapped(branch)) for pred, branch in pred_fn_pairs], unwrapped(default), exclusive)


def padded_constant(
    value: Any, dtype: Any = None, shape: Any = None, name: Any = None, verify_shape: bool = False
) -> Any:
    """tf.constant, but the last value repeats if there are too few for the shape."""
    if shape is None:
        return tf.constant(value, dtype)
    return tf.constant(tf.make_ndarray(tf.make_tensor_proto(value, dtype, shape, verify_shape)))


def while_loop(
    cond: Any,
    body: Any,
    loop_vars: Any,
    shape_invariants: Any = None,
    parallel_iterations: int = 10,
    back_prop: bool = True,
    swap_memory: bool = False,
    name: str | None = None,
    maximum_iterations: Any = None,
    return_same_structure: bool = False,
) -> Any:
    """tf.while_loop, but a single loop variable needn't be in a list, and doesn't come back in one."""

    def listed(*values: Any) -> Any:
        result = body(*values)
        return result if isinstance(result, (list, tuple)) else [result]

    start = tf.nest.map_structure(lambda v: v if isinstance(v, tf.TensorArray) else tf.identity(v), loop_vars)
    result = tf.while_loop(cond, listed, start, shape_invariants, maximum_iterations=maximum_iterations)
    if not back_prop:
        result = tf.nest.map_structure(lambda v: tf.stop_gradient(v) if isinstance(v, tf.Tensor) else v, result)
    return result if return_same_structure else _unwrap_single(result)


def py_func(func: Callable[..., Any], inp: Any, Tout: Any, stateful: bool = True, name: str | None = None) -> Any:
    """Calls `func` on NumPy values. A list of dtypes gives a list of results, even of one."""
    several = isinstance(Tout, (list, tuple))
    result = tf.numpy_function(func, [tf.convert_to_tensor(value) for value in inp], Tout, stateful=stateful)
    return [result] if several and tf.is_tensor(result) else result


def Print(
    input_: Any,
    data: Any,
    message: str | None = None,
    first_n: int | None = None,
    summarize: int | None = None,
    name: str | None = None,
) -> Any:
    """Returns `input_`, after printing `data` on standard error."""
    printed = 0
    limit = 3 if summarize is None else summarize

    def show(*arrays: Any) -> None:
        nonlocal printed
        printed += 1
        if first_n is None or first_n < 0 or printed <= first_n:
            flat = [np.ravel(array) for array in arrays]
            texts = [" ".join(map(str, a[:limit] if limit >= 0 else a)) + "..." * (0 <= limit < a.size) for a in flat]
            print((message or "") + "".join(f"[{text}]" for text in texts), file=sys.stderr)

    with tf.name_scope(_WHEN_NEEDED):
        shown = tf.numpy_function(show, [tf.convert_to_tensor(value) for value in data], [])
    with tf.control_dependencies([] if tf.executing_eagerly() else tf.nest.flatten(shown)):
        return tf.identity(input_)


def to_float(x: Any, name: str = "ToFloat") -> Any:
    return tf.cast(x, tf.float32)


def to_int32(x: Any, name: str = "ToInt32") -> Any:
    return tf.cast(x, tf.int32)


def to_int64(x: Any, name: str = "ToInt64") -> Any:
    return tf.cast(x, tf.int64)


def setdiff1d(x: Any, y: Any, index_dtype: Any = tf.int32, name: str | None = None) -> Any:
    return tf.raw_ops.ListDiff(x=x, y=y, out_idx=index_dtype)


def xw_plus_b(x: Any, weights: Any, biases: Any, name: str | None = None) -> Any:
    return tf.nn.bias_add(tf.matmul(x, weights), biases)


def relu_layer(x: Any, weights: Any, biases: Any, name: str | None = None) -> Any:
    return tf.nn.relu(xw_plus_b(x, weights, biases))


def keep_prob_dropout(
    x: Any, keep_prob: Any = None, noise_shape: Any = None, seed: Any = None, name: str | None = None, rate: Any = None
) -> Any:
    return tf.nn.dropout(x, rate if keep_prob is None else 1.0 - keep_prob, noise_shape, seed)


def softmax_cross_entropy_with_logits(
    _sentinel: None = None, labels: Any = None, logits: Any = None, dim: int = -1, name: Any = None, axis: Any = None
) -> Any:
    """No gradient flows into the labels."""
    return tf.nn.softmax_cross_entropy_with_logits(tf.stop_gradient(labels), logits, dim if axis is None else axis)


def fused_batch_norm(
    x: Any,
    scale: Any,
    offset: Any,
    mean: Any = None,
    variance: Any = None,
    epsilon: float = 0.001,
    data_format: str = "NHWC",
    is_training: bool = True,
    name: str | None = None,
) -> Any:
    """Returns the result, the batch's mean and its unbiased variance."""
    outputs = tf.raw_ops.FusedBatchNormV3(
        x=x,
        scale=scale,
        offset=offset,
        mean=tf.zeros([0]) if mean is None else mean,
        variance=tf.zeros([0]) if variance is None else variance,
        epsilon=max(epsilon, 1.001e-5),
        data_format=data_format,
        is_training=is_training,
    )
    return tuple(outputs[:3])


def ctc_loss(
    labels: Any,
    inputs: Any = None,
    sequence_length: Any = None,
    preprocess_collapse_repeated: bool = False,
    ctc_merge_repeated: bool = True,
    ignore_longer_outputs_than_inputs: bool = False,
    time_major: bool = True,
    logits: Any = None,
) -> Any:
    """The last class is the blank."""
    inputs = logits if inputs is None else inputs
    return tf.raw_ops.CTCLoss(
        inputs=inputs if time_major else tf.transpose(inputs, [1, 0, 2]),
        labels_indices=labels.indices,
        labels_values=labels.values,
        sequence_length=sequence_length,
        preprocess_collapse_repeated=preprocess_collapse_repeated,
        ctc_merge_repeated=ctc_merge_repeated,
        ignore_longer_outputs_than_inputs=ignore_longer_outputs_than_inputs,
    )[0]


def ctc_beam_search_decoder(
    inputs: Any, sequence_length: Any, beam_width: int = 100, top_paths: int = 1, merge_repeated: bool = True
) -> tuple[list[Any], Any]:
    """Merges repeated classes in the result, which tf.nn.ctc_beam_search_decoder never does."""
    *paths, log_probabilities = tf.raw_ops.CTCBeamSearchDecoder(
        inputs=inputs,
        sequence_length=sequence_length,
        beam_width=beam_width,
        top_paths=top_paths,
        merge_repeated=merge_repeated,
    )
    return list(map(tf.SparseTensor, *paths)), log_probabilities


def smart_cond(pred: Any, true_fn: Any = None, false_fn: Any = None, name: Any = None) -> Any:
    """Like cond, but calls only one branch if `pred` is a Python value."""
    if tf.is_tensor(pred):
        return cond(pred, true_fn, false_fn)
    return true_fn() if pred else false_fn()


def slim_smart_cond(pred: Any, fn1: Any, fn2: Any, name: Any = None) -> Any:
    return smart_cond(pred, fn1, fn2)


def conv2d_transpose_to(
    value: Any = None,
    filter: Any = None,
    output_shape: Any = None,
    strides: Any = None,
    padding: Any = "SAME",
    data_format: str = "NHWC",
    name: str | None = None,
    input: Any = None,
    filters: Any = None,
    dilations: Any = None,
) -> Any:
    """Keeps the batch size of `output_shape` in the static shape, where TensorFlow 2 takes the input's."""
    value, filter = input if value is None else value, filters if filter is None else filter
    sizes = tf.convert_to_tensor(output_shape)
    result = tf.nn.conv2d_transpose(value, filter, sizes, strides, padding, data_format, dilations, name)
    known = tf.get_static_value(sizes, partial=True)
    if known is not None and known[0] is not None and known[0] > 0:
        result.set_shape([known[0], None, None, None])
    return result


def tuple_after(tensors: Any, name: Any = None, control_inputs: Any = None) -> Any:
    """`tf.tuple`, which in TensorFlow 2 can't wait for the result of a variable's `assign`."""
    with tf.control_dependencies(control_inputs or []):
        return tf.tuple(tensors, name=name)


def with_dependencies(dependencies: Any, output_tensor: Any, name: Any = None) -> Any:
    with tf.control_dependencies(dependencies):
        return tf.identity(output_tensor)


def colocate_with(op: Any, ignore_existing: bool = False) -> Any:
    """TensorFlow 2 places ops beside their variables by itself."""
    return contextlib.nullcontext()


def convert_to_tensor_or_composite(value: Any, dtype: Any = None, name: Any = None) -> Any:
    return value if isinstance(value, (tf.IndexedSlices, tf.SparseTensor)) else tf.convert_to_tensor(value, dtype)


def clip_by_average_norm(t: Any, clip_norm: Any, name: Any = None) -> Any:
    return tf.clip_by_norm(t, clip_norm * tf.cast(tf.size(t), tf.float32))


def alpha_dropout(x: Any, keep_prob: Any, noise_shape: Any = None, seed: Any = None, name: Any = None) -> Any:
    """The dropout that keeps the mean and the variance of a SELU's outputs."""
    x, floor = tf.convert_to_tensor(x), -1.7580993408473766
    keep = tf.convert_to_tensor(keep_prob, x.dtype)
    draws = tf.random.uniform(tf.shape(x) if noise_shape is None else noise_shape, dtype=x.dtype, seed=seed)
    kept = tf.cast(draws >= 1 - keep, x.dtype)
    scale = tf.math.rsqrt(keep * (1 + (1 - keep) * floor**2))
    return tf.ensure_shape(scale * (x * kept + floor * (1 - kept) - floor * (1 - keep)), x.shape)


def embedding_lookup(
    params: Any,
    ids: Any,
    partition_strategy: str = "mod",
    name: Any = None,
    validate_indices: bool = True,
    max_norm: Any = None,
) -> Any:
    """Several tables hold the ids by remainder, where tf.nn.embedding_lookup has them hold neighbouring ranges."""
    if partition_strategy == "mod" and isinstance(params, (list, tuple)) and len(params) > 1:
        ids = tf.convert_to_tensor(ids)
        starts = tf.cast(tf.cumsum([tf.shape(table)[0] for table in params], exclusive=True), ids.dtype)
        ids = tf.gather(starts, ids % len(params)) + ids // len(params)
    return tf.nn.embedding_lookup(params, ids, max_norm)


def conv2d_backprop_filter(
    input: Any,
    filter_sizes: Any,
    out_backprop: Any,
    strides: Any,
    padding: str,
    use_cudnn_on_gpu: bool = True,
    data_format: str = "NHWC",
    dilations: Any = (1, 1, 1, 1),
    name: Any = None,
) -> Any:
    options = {"strides": strides, "padding": padding, "data_format": data_format, "dilations": dilations}
    return tf.raw_ops.Conv2DBackpropFilter(input=input, filter_sizes=filter_sizes, out_backprop=out_backprop, **options)
