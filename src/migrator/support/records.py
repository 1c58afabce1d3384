"""Reads TFRecord files from Python."""

from collections.abc import Iterator
from typing import Any

import tensorflow as tf


class TFRecordCompressionType:
    NONE, ZLIB, GZIP = "", "ZLIB", "GZIP"


def tf_record_iterator(path: Any, options: Any = None) -> Iterator[bytes]:
    compression = tf.io.TFRecordOptions.get_compression_type_string(options)
    yield from tf.data.TFRecordDataset(path, compression).as_numpy_iterator()
