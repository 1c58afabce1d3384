"""The parts of TFLearn that programs import without the rest. TFLearn itself no longer imports."""

from typing import Any

import numpy as np
import tensorflow as tf


def global_avg_pool(incoming: Any, name: Any = None) -> Any:
    return tf.reduce_mean(tf.ensure_shape(incoming, [None] * 4), [1, 2])


def global_max_pool(incoming: Any, name: Any = None) -> Any:
    return tf.reduce_max(tf.ensure_shape(incoming, [None] * 4), [1, 2])


def tflearn_to_categorical(y: Any, nb_classes: int) -> Any:
    """Gives float64."""
    labels = np.asarray(y, "int32")
    rows = np.zeros((len(labels), nb_classes or labels.max() + 1))
    rows[np.arange(len(labels)), labels] = 1.0
    return rows


def tflearn_pad_sequences(
    sequences: Any,
    maxlen: Any = None,
    dtype: Any = "int32",
    padding: str = "post",
    truncating: str = "post",
    value: Any = 0.0,
) -> Any:
    """Unlike Keras's, it pads and cuts at the end by default."""
    if not {padding, truncating} <= {"pre", "post"}:
        raise ValueError("padding and truncating must be 'pre' or 'post'")
    maxlen = max(map(len, sequences)) if maxlen is None else maxlen
    rows = np.full((len(sequences), maxlen), value, float).astype(dtype)
    for row, sequence in zip(rows, sequences, strict=True):
        kept = sequence[-maxlen:] if truncating == "pre" else sequence[:maxlen]
        start = maxlen - len(kept) if padding == "pre" else 0
        row[start : start + len(kept)] = kept
    return rows
