"""`==` as TensorFlow 1 had it."""

from typing import Any

import tensorflow as tf


def is_same(left: Any, right: Any) -> Any:
    """Compares plain values as usual. A tensor is equal to itself alone."""
    has_tensor = any(tf.is_tensor(side) or isinstance(side, tf.TypeSpec) for side in (left, right))
    return left is right if has_tensor else left == right
