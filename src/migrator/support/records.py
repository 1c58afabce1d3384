"""Reads records from files."""

from collections.abc import Callable, Iterator
from typing import Any

import tensorflow as tf


class TFRecordCompressionType:
    NONE, ZLIB, GZIP = "", "ZLIB", "GZIP"


def tf_record_iterator(path: Any, options: Any = None) -> Iterator[bytes]:
    compression = tf.io.TFRecordOptions.get_compression_type_string(options)
    yield from tf.data.TFRecordDataset(path, compression).as_numpy_iterator()


def keyed_records(files: Any, open_file: Callable[[Any], Any], kind: str, skipped: Any = 0) -> Any:
    """A dataset of (key, record). `open_file` makes the dataset of one file's records.

    A key is 'file:position'. For the kind 'line' that counts from 1 and includes the `skipped` header lines, for
    'fixed' it counts from 0, and for 'tfrecord' it is the record's offset in the uncompressed file.
    """
    first = tf.cast({"line": skipped + 1, "fixed": 0, "tfrecord": 0}[kind], tf.int64)
    framing = 16  # a TFRecord's length and two checksums

    def read(name: Any) -> Any:
        def advance(position: Any, record: Any) -> Any:
            size = tf.cast(tf.strings.length(record), tf.int64) + framing if kind == "tfrecord" else 1
            return position + size, (name + ":" + tf.strings.as_string(position), record)

        return open_file(name).scan(first, advance)

    return files.flat_map(read)
