"""`==` and hashing as TensorFlow 1 had them."""

from typing import Any

import tensorflow as tf


def is_same(left: Any, right: Any) -> Any:
    """Compares plain values as usual. A tensor is equal to itself alone."""
    has_tensor = any(tf.is_tensor(side) or isinstance(side, tf.TypeSpec) for side in (left, right))
    return left is right if has_tensor else left == right


def is_given(value: Any) -> bool:
    """`bool(value)`, where a variable is true whatever it holds."""
    return isinstance(value, tf.Variable) or bool(value)


def same_shape(left: Any, right: Any) -> bool:
    """`left == right`, where an unknown size is equal to no other."""
    return left is right or bool(left == right and (left.rank is None or left.is_fully_defined()))


def make_variables_hashable() -> None:
    """Lets variables be keys of dicts and members of sets, by identity."""
    tf.Variable.__hash__ = object.__hash__


def make_tensors_hashable() -> None:
    """Lets tensors, such as summaries, be members of sets, by identity."""
    tf.Tensor.__hash__ = object.__hash__


def is_among(value: Any, members: Any) -> bool:
    """`value in members`, by `is_same`."""
    return any(is_same(value, member) for member in members)
