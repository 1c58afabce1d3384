"""Ops on sparse tensors that TensorFlow 2 dropped, or that now give another kind of result."""

from typing import Any

import tensorflow as tf

from .nests import _as_list
from .results import SparseTensorValue


def as_sparse(value: Any) -> Any:
    """A sparse tensor for the value of one, which TensorFlow 1's ops took in its place. Also for a list of them."""
    if isinstance(value, SparseTensorValue):
        return tf.SparseTensor(*value)
    return [as_sparse(member) for member in value] if isinstance(value, list) else value


def split_strings(
    input: Any = None,
    sep: Any = None,
    maxsplit: int = -1,
    result_type: str = "SparseTensor",
    source: Any = None,
    name: Any = None,
) -> Any:
    """tf.strings.split, with a sparse result."""
    parts = tf.strings.split(source if input is None else input, sep, maxsplit)
    return parts.to_sparse() if result_type == "SparseTensor" else parts


def sparse_merge(sp_ids: Any, sp_values: Any, vocab_size: Any, name: Any = None, already_sorted: bool = False) -> Any:
    """Puts each value at its id, in the place of the last axis."""
    ids = _as_list(sp_ids)
    columns = [tf.cast(each.values, tf.int64)[:, tf.newaxis] for each in ids]
    shape = tf.concat([ids[0].dense_shape[:-1], tf.cast(_as_list(vocab_size), tf.int64)], 0)
    merged = tf.SparseTensor(tf.concat([ids[0].indices[:, :-1], *columns], 1), sp_values.values, shape)
    return merged if already_sorted else tf.sparse.reorder(merged)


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
