"""slim's ways to create variables and to list them."""

import re
from typing import Any

import tensorflow as tf

from .arg_scopes import add_arg_scope
from .collected import GraphKeys, _AllVariables, add_to_collection, get_collection
from .variables import get_variable, variable, variable_name


@add_arg_scope
def slim_variable(
    name: str,
    shape: Any = None,
    dtype: Any = None,
    initializer: Any = None,
    regularizer: Any = None,
    trainable: bool = True,
    collections: Any = None,
    caching_device: Any = None,
    device: Any = None,
    partitioner: Any = None,
    custom_getter: Any = None,
    use_resource: Any = None,
    synchronization: Any = None,
    aggregation: Any = None,
) -> Any:
    options = {"partitioner": partitioner, "custom_getter": custom_getter}
    return get_variable(name, shape, dtype, initializer, regularizer, trainable, collections, **options)


@add_arg_scope
def model_variable(
    name: str,
    shape: Any = None,
    dtype: Any = tf.float32,
    initializer: Any = None,
    regularizer: Any = None,
    trainable: bool = True,
    collections: Any = None,
    caching_device: Any = None,
    device: Any = None,
    partitioner: Any = None,
    custom_getter: Any = None,
    use_resource: Any = None,
    synchronization: Any = None,
    aggregation: Any = None,
) -> Any:
    keys = [*(collections or ()), GraphKeys.GLOBAL_VARIABLES, GraphKeys.MODEL_VARIABLES]
    options = {"partitioner": partitioner, "custom_getter": custom_getter}
    return get_variable(name, shape, dtype, initializer, regularizer, trainable, keys, **options)


def get_variables(
    scope: Any = None, suffix: str | None = None, collection: Any = GraphKeys.GLOBAL_VARIABLES
) -> list[Any]:
    pattern = getattr(scope, "name", scope)
    if suffix is not None:
        pattern = f"{pattern or ''}.*{suffix}{'' if ':' in suffix else ':'}"
    return get_collection(collection, pattern)


def get_model_variables(scope: Any = None, suffix: str | None = None) -> list[Any]:
    return get_variables(scope, suffix, GraphKeys.MODEL_VARIABLES)


def get_trainable_variables(scope: Any = None, suffix: str | None = None) -> list[Any]:
    return get_variables(scope, suffix, GraphKeys.TRAINABLE_VARIABLES)


def get_variables_by_name(given_name: str, scope: Any = None) -> list[Any]:
    return get_variables(scope, f"/{given_name}:|^{given_name}:")


def get_variables_to_restore(include: Any = None, exclude: Any = None) -> list[Any]:
    chosen = get_variables() if include is None else [var for scope in include for var in get_variables(scope)]
    excluded = {id(var) for scope in exclude or () for var in get_variables(scope)}
    kept = [var for var in chosen if id(var) not in excluded]
    return _AllVariables(kept) if include is None and not exclude else kept


def analyze_vars(variables: Any, print_info: bool = False) -> tuple[int, int]:
    """The number of values in the variables, and of bytes. Prints the table that slim printed, if asked to."""
    lines = ["---------", "Variables: name (type shape) [size]", "---------"]
    total_size = total_bytes = 0
    for var in variables:
        size, shape = var.shape.num_elements() or 0, "x".join(map(str, var.shape))
        total_size, total_bytes = total_size + size, total_bytes + size * var.dtype.size
        lines.append(f"{var.name} ({var.dtype.name}_ref {shape}) [{size}, bytes: {size * var.dtype.size}]")
    if print_info:
        print(*lines, f"Total size of variables: {total_size}", f"Total bytes of variables: {total_bytes}", sep="\n")
    return total_size, total_bytes


def get_local_variables(scope: Any = None, suffix: str | None = None) -> list[Any]:
    return get_variables(scope, suffix, GraphKeys.LOCAL_VARIABLES)


def get_variables_by_suffix(suffix: str, scope: Any = None) -> list[Any]:
    return get_variables(scope, suffix)


def get_unique_variable(var_op_name: str) -> Any:
    for var in get_variables():
        if variable_name(var) == var_op_name:
            return var
    raise ValueError(f"Couldn't find variable {var_op_name}")


def filter_variables(
    var_list: Any, include_patterns: Any = None, exclude_patterns: Any = None, reg_search: bool = True
) -> list[Any]:
    def matches(var: Any, patterns: Any) -> bool:
        return any((re.search if reg_search else re.match)(pattern, var.name) for pattern in patterns)

    included = [var for var in var_list if include_patterns is None or matches(var, include_patterns)]
    return [var for var in included if not matches(var, exclude_patterns or ())]


def local_variable(
    initial_value: Any, validate_shape: bool = True, name: str | None = None, use_resource: Any = None
) -> Any:
    return variable(initial_value, False, [GraphKeys.LOCAL_VARIABLES], validate_shape, name=name)


def add_model_variable(var: Any) -> None:
    if not any(var is known for known in get_model_variables()):
        add_to_collection(GraphKeys.MODEL_VARIABLES, var)
