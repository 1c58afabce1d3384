"""Vocabulary tables, which are ready as soon as they are made."""

from typing import Any

import tensorflow as tf

from .lifting import _lift
from .store import once


def _index_table(entries: Any, num_oov_buckets: int, default_value: int) -> Any:
    if num_oov_buckets:
        return tf.lookup.StaticVocabularyTable(entries, num_oov_buckets)
    return tf.lookup.StaticHashTable(entries, default_value)


def index_table_from_tensor(
    mapping: Any,
    num_oov_buckets: int = 0,
    default_value: int = -1,
    hasher_spec: Any = None,
    dtype: Any = tf.string,
    name: Any = None,
) -> Any:
    def make() -> Any:
        keys = tf.convert_to_tensor(_lift(mapping, {}), dtype)
        entries = tf.lookup.KeyValueTensorInitializer(keys, tf.range(len(keys), dtype=tf.int64))
        return _index_table(entries, num_oov_buckets, default_value)

    return once(make)


def index_table_from_file(
    vocabulary_file: Any = None,
    num_oov_buckets: int = 0,
    vocab_size: int | None = None,
    default_value: int = -1,
    hasher_spec: Any = None,
    key_dtype: Any = tf.string,
    name: Any = None,
    key_column_index: int = tf.lookup.TextFileIndex.WHOLE_LINE,
    value_column_index: int = tf.lookup.TextFileIndex.LINE_NUMBER,
    delimiter: str = "\t",
) -> Any:
    def make() -> Any:
        columns = key_dtype, key_column_index, tf.int64, value_column_index
        entries = tf.lookup.TextFileInitializer(_lift(vocabulary_file, {}), *columns, vocab_size, delimiter)
        return _index_table(entries, num_oov_buckets, default_value)

    return once(make)


def index_to_string_table_from_tensor(mapping: Any, default_value: str = "UNK", name: Any = None) -> Any:
    def make() -> Any:
        words = tf.convert_to_tensor(_lift(mapping, {}), tf.string)
        entries = tf.lookup.KeyValueTensorInitializer(tf.range(len(words), dtype=tf.int64), words)
        return tf.lookup.StaticHashTable(entries, default_value)

    return once(make)


def index_to_string_table_from_file(
    vocabulary_file: Any,
    vocab_size: int | None = None,
    default_value: str = "UNK",
    name: Any = None,
    key_column_index: int = tf.lookup.TextFileIndex.LINE_NUMBER,
    value_column_index: int = tf.lookup.TextFileIndex.WHOLE_LINE,
    delimiter: str = "\t",
) -> Any:
    def make() -> Any:
        columns = tf.int64, key_column_index, tf.string, value_column_index
        entries = tf.lookup.TextFileInitializer(_lift(vocabulary_file, {}), *columns, vocab_size, delimiter)
        return tf.lookup.StaticHashTable(entries, default_value)

    return once(make)
