"""Ops whose TensorFlow 2 namesakes behave differently, or are gone."""

import sys
from collections.abc import Callable
from typing import Any

import numpy as np
import tensorflow as tf


def div(x: Any, y: Any, name: str | None = None) -> Any:
    """Python 2's division: rounds down for integers."""
    x = tf.convert_to_tensor(x)
    y = tf.convert_to_tensor(y, x.dtype)
    return x // y if x.dtype.is_integer else x / y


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

    with tf.name_scope("when_needed"):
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


def sparse_to_dense(
    sparse_indices: Any,
    output_shape: Any,
    sparse_values: Any,
    default_value: Any = 0,
    validate_indices: bool = True,
    name: str | None = None,
) -> Any:
    values = tf.convert_to_tensor(sparse_values)
    return tf.raw_ops.SparseToDense(
        sparse_indices=sparse_indices,
        output_shape=output_shape,
        sparse_values=values,
        default_value=tf.convert_to_tensor(default_value, values.dtype),
        validate_indices=validate_indices,
    )


def string_split(
    source: Any,
    sep: Any = None,
    skip_empty: bool = True,
    delimiter: Any = None,
    result_type: str = "SparseTensor",
    name: str | None = None,
) -> Any:
    """Splits at each of the separator's characters, and gives a sparse result."""
    separators = next(text for text in (sep, delimiter, " ") if text is not None)
    parts = tf.SparseTensor(*tf.raw_ops.StringSplit(input=source, delimiter=separators, skip_empty=skip_empty))
    return parts if result_type == "SparseTensor" else tf.RaggedTensor.from_sparse(parts)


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
