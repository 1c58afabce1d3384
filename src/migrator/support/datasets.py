"""The file helpers of tf.contrib.learn.datasets, and the dataset transformations of tf.contrib.data."""

import csv
import os
import urllib.request
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf


class LabelledData(NamedTuple):
    data: Any
    target: Any


def _labelled(rows: list[list[str]], target_dtype: Any, features_dtype: Any, target_column: int) -> LabelledData:
    targets = [row.pop(target_column) for row in rows]
    return LabelledData(np.array(rows, features_dtype), np.array(targets, target_dtype))


def load_csv_without_header(
    filename: Any, target_dtype: Any, features_dtype: Any, target_column: int = -1
) -> LabelledData:
    with tf.io.gfile.GFile(filename) as file:
        return _labelled(list(csv.reader(file)), target_dtype, features_dtype, target_column)


def load_csv_with_header(
    filename: Any, target_dtype: Any, features_dtype: Any, target_column: int = -1
) -> LabelledData:
    """The header starts with the numbers of rows and of features. Rows that the file lacks are zeros."""
    with tf.io.gfile.GFile(filename) as file:
        header, *rows = csv.reader(file)
    rows += [["0"] * (int(header[1]) + 1) for _ in range(int(header[0]) - len(rows))]
    return _labelled(rows, target_dtype, features_dtype, target_column)


def maybe_download(filename: str, work_directory: Any, source_url: str) -> str:
    path: str = os.path.join(work_directory, filename)
    if not os.path.exists(path):
        _download(source_url, path)
        print("Successfully downloaded", filename, os.path.getsize(path), "bytes.")
    return path


def _download(url: str, path: str) -> None:
    os.makedirs(os.path.dirname(path) or ".", exist_ok=True)
    urllib.request.urlretrieve(url, f"{path}.part")
    os.replace(f"{path}.part", path)


def batch_and_drop_remainder(batch_size: Any) -> Callable[[Any], Any]:
    return lambda dataset: dataset.batch(batch_size, drop_remainder=True)


def padded_batch_and_drop_remainder(
    batch_size: Any, padded_shapes: Any, padding_values: Any = None
) -> Callable[[Any], Any]:
    return lambda dataset: dataset.padded_batch(batch_size, padded_shapes, padding_values, drop_remainder=True)


def as_dequeued(tensors: Any) -> Any:
    """What a batching queue made of its tensors: a list, a dict in the order of its keys, or the only one."""
    if isinstance(tensors, dict):
        return dict(sorted(tensors.items()))
    if not isinstance(tensors, (list, tuple)):
        return tensors
    members = [tf.convert_to_tensor(each) if isinstance(each, (list, tuple)) else each for each in tensors]
    return members if len(members) > 1 else members[0]


def padded_batches(batch_size: Any, drop_remainder: bool = False) -> Callable[[Any], Any]:
    """`padded_batch` for elements that may hold sparse tensors too."""

    def transform(dataset: Any) -> Any:
        def on_sparse(change: Callable[[Any, Any], Any]) -> Callable[..., Any]:
            def one(spec: Any, tensor: Any) -> Any:
                return change(spec, tensor) if isinstance(spec, tf.SparseTensorSpec) else tensor

            specs = dataset.element_spec
            return lambda *parts: tf.nest.map_structure(one, specs, parts if isinstance(specs, tuple) else parts[0])

        packed = dataset.map(on_sparse(lambda _, sparse: tf.io.serialize_sparse(sparse)))
        batches = packed.padded_batch(batch_size, drop_remainder=drop_remainder)
        return batches.map(on_sparse(lambda spec, rows: tf.io.deserialize_many_sparse(rows, spec.dtype)))

    return transform


def with_shapes(shapes: Any) -> Callable[..., Any]:
    """For `Dataset.map`: gives each tensor of an element its shape. Those of a dict go by their sorted keys."""
    is_one = isinstance(shapes, tf.TensorShape) or all(size is None or isinstance(size, int) for size in shapes)

    def shape(*parts: Any) -> Any:
        element = parts if len(parts) > 1 else parts[0]
        pairs = zip(tf.nest.flatten(element), [shapes] if is_one else shapes, strict=True)
        return tf.nest.pack_sequence_as(element, [tf.ensure_shape(tensor, wanted) for tensor, wanted in pairs])

    return shape


def bucketed_batches(boundaries: Any, batch_size: Any, allow_smaller_final_batch: bool = False) -> Callable[[Any], Any]:
    """Turns elements (length, *tensors) into padded batches (lengths, tensors), each from one range of lengths."""
    edges = tf.constant(list(boundaries), tf.int64)

    def size_for(bucket: Any) -> Any:
        return tf.constant(batch_size, tf.int64)[bucket] if isinstance(batch_size, (list, tuple)) else batch_size

    def transform(dataset: Any) -> Any:
        return dataset.map(lambda length, *tensors: (tf.cast(length, tf.int32), tensors)).group_by_window(
            lambda length, _: tf.reduce_sum(tf.cast(edges <= tf.cast(length, tf.int64), tf.int64)),
            lambda bucket, window: window.apply(padded_batches(size_for(bucket), not allow_smaller_final_batch)),
            window_size_func=lambda bucket: tf.cast(size_for(bucket), tf.int64),
        )

    return transform
