"""Updates of variables, which return the new value as a tensor."""

from typing import Any

import tensorflow as tf


def _updated(ref: Any, method: str, *arguments: Any) -> Any:
    """`ref` is a variable, or the result of an earlier update of one."""
    variable = getattr(ref, "updated_variable", ref)
    new = tf.convert_to_tensor(getattr(variable, method)(*arguments))
    new.updated_variable = variable
    return new


def assign(ref: Any, value: Any, validate_shape: Any = None, use_locking: Any = None, name: Any = None) -> Any:
    return _updated(ref, "assign", value)


def assign_add(ref: Any, value: Any, use_locking: Any = None, name: Any = None) -> Any:
    return _updated(ref, "assign_add", value)


def assign_sub(ref: Any, value: Any, use_locking: Any = None, name: Any = None) -> Any:
    return _updated(ref, "assign_sub", value)


def _rows(ref: Any, indices: Any, updates: Any) -> Any:
    return tf.IndexedSlices(tf.convert_to_tensor(updates, ref.dtype), tf.convert_to_tensor(indices))


def scatter_update(ref: Any, indices: Any, updates: Any, use_locking: bool = True, name: Any = None) -> Any:
    return _updated(ref, "scatter_update", _rows(ref, indices, updates))


def scatter_add(ref: Any, indices: Any, updates: Any, use_locking: bool = False, name: Any = None) -> Any:
    return _updated(ref, "scatter_add", _rows(ref, indices, updates))


def scatter_sub(ref: Any, indices: Any, updates: Any, use_locking: bool = False, name: Any = None) -> Any:
    return _updated(ref, "scatter_sub", _rows(ref, indices, updates))


def scatter_mul(ref: Any, indices: Any, updates: Any, use_locking: bool = False, name: Any = None) -> Any:
    return _updated(ref, "scatter_mul", _rows(ref, indices, updates))


def scatter_div(ref: Any, indices: Any, updates: Any, use_locking: bool = False, name: Any = None) -> Any:
    return _updated(ref, "scatter_div", _rows(ref, indices, updates))


def scatter_max(ref: Any, indices: Any, updates: Any, use_locking: bool = False, name: Any = None) -> Any:
    return _updated(ref, "scatter_max", _rows(ref, indices, updates))


def scatter_min(ref: Any, indices: Any, updates: Any, use_locking: bool = False, name: Any = None) -> Any:
    return _updated(ref, "scatter_min", _rows(ref, indices, updates))


def scatter_nd_update(ref: Any, indices: Any, updates: Any, use_locking: bool = True, name: Any = None) -> Any:
    return _updated(ref, "scatter_nd_update", indices, updates)


def scatter_nd_add(ref: Any, indices: Any, updates: Any, use_locking: bool = False, name: Any = None) -> Any:
    return _updated(ref, "scatter_nd_add", indices, updates)


def scatter_nd_sub(ref: Any, indices: Any, updates: Any, use_locking: bool = False, name: Any = None) -> Any:
    return _updated(ref, "scatter_nd_sub", indices, updates)
