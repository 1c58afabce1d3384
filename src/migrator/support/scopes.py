"""Name scopes and variable scopes, which give variables the names that TensorFlow 1 gave them."""

import contextlib
import copy
import enum
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import tensorflow as tf

from .collected import get_collection
from .store import _naming


class _Reuse(enum.Enum):
    AUTO_REUSE = 1


AUTO_REUSE = _Reuse.AUTO_REUSE


@dataclass(eq=False)
class VariableScope:
    """A prefix for get_variable, with the defaults that hold under it."""

    reuse: Any = False
    name: str = ""
    initializer: Any = None
    regularizer: Any = None
    custom_getter: Any = None
    constraint: Any = None
    dtype: Any = tf.float32
    original_name_scope: str = ""
    caching_device = None

    def reuse_variables(self) -> None:
        self.reuse = True

    def set_initializer(self, initializer: Any) -> None:
        self.initializer = initializer

    def set_regularizer(self, regularizer: Any) -> None:
        self.regularizer = regularizer

    def set_dtype(self, dtype: Any) -> None:
        self.dtype = dtype

    def set_custom_getter(self, custom_getter: Any) -> None:
        self.custom_getter = custom_getter

    def set_caching_device(self, caching_device: Any) -> None:
        """TensorFlow 2 keeps no copies of variables."""

    def set_partitioner(self, partitioner: Any) -> None:
        if partitioner is not None:
            raise NotImplementedError("Partitioned variables are not supported")

    def set_use_resource(self, use_resource: Any) -> None:
        """Every variable is a resource."""

    def local_variables(self) -> list[Any]:
        return self.get_collection("local_variables")

    def trainable_variables(self) -> list[Any]:
        return self.get_collection("trainable_variables")

    def global_variables(self) -> list[Any]:
        return self.get_collection("variables")

    def get_collection(self, name: str) -> list[Any]:
        return get_collection(name, self.name + "/")


def get_variable_scope() -> VariableScope:
    naming = _naming()
    if naming.scope is None:
        naming.scope = VariableScope()
    scope: VariableScope = naming.scope
    return scope


@contextlib.contextmanager
def name_scope(name: str | None, default_name: str | None = None, values: Any = None) -> Iterator[str]:
    """Prefixes the names of `variable`s and summaries. A name that ends in a slash is taken whole."""
    naming = _naming()
    name = default_name if name is None else name
    outer = naming.prefix
    if name and not name.endswith("/"):
        name = naming.unique(outer + name) + "/"
    naming.prefix = name or ""
    try:
        yield naming.prefix
    finally:
        naming.prefix = outer


def op_scope(values: Any, name: str | None, default_name: str | None = None) -> Any:
    return name_scope(name, default_name)


def _join(prefix: str, name: str) -> str:
    return f"{prefix}/{name}" if prefix else name


def _unopened_scope(name: str) -> str:
    opened, outer = _naming().opened, get_variable_scope().name
    candidate, count = name, 0
    while opened.get(_join(outer, candidate)):
        count += 1
        candidate = f"{name}_{count}"
    return candidate


def _chain_getters(inner: Any, outer: Any) -> Any:
    if inner is None or outer is None:
        return inner or outer
    return lambda getter, *args, **kwargs: inner(lambda *a, **k: outer(getter, *a, **k), *args, **kwargs)


@contextlib.contextmanager
def variable_scope(
    name_or_scope: Any,
    default_name: str | None = None,
    values: Any = None,
    initializer: Any = None,
    regularizer: Any = None,
    caching_device: Any = None,
    partitioner: Any = None,
    custom_getter: Any = None,
    reuse: Any = None,
    dtype: Any = None,
    use_resource: Any = None,
    constraint: Any = None,
    auxiliary_name_scope: bool = True,
) -> Iterator[VariableScope]:
    """Opens a scope under the current one, given a name, or goes back into one, given a scope."""
    if partitioner is not None:
        raise NotImplementedError("partitioned variables are not supported")
    naming, outer = _naming(), get_variable_scope()
    reentered = isinstance(name_or_scope, VariableScope)
    if reentered:
        scope, label = copy.copy(name_or_scope), name_or_scope.name.split("/")[-1]
    elif name_or_scope is None:
        if default_name is None:
            raise TypeError("variable_scope needs a name or a default_name")
        scope, label = copy.copy(outer), default_name
        scope.name = _join(outer.name, _unopened_scope(default_name))
    else:
        scope, label = copy.copy(outer), name_or_scope
        scope.name = _join(outer.name, name_or_scope)
    scope.reuse = reuse or scope.reuse
    scope.custom_getter = _chain_getters(custom_getter, scope.custom_getter)
    scope.constraint = constraint  # Unlike the other defaults, it reached no inner scope, and so no layer.
    given = {"initializer": initializer, "regularizer": regularizer, "dtype": dtype}
    vars(scope).update({key: value for key, value in given.items() if value is not None})

    with name_scope(label if label and auxiliary_name_scope else naming.prefix) as prefix:
        if not reentered:
            scope.original_name_scope = prefix
        naming.opened[scope.name] = naming.opened.get(scope.name, 0) + 1
        opened_before = dict(naming.opened) if reentered else {}
        naming.scope = scope
        try:
            yield scope
        finally:
            # Default names start again from the first each time that a scope is opened, so that reuse finds them.
            inside = scope.name + "/"
            still_open = {name: count for name, count in naming.opened.items() if not name.startswith(inside)}
            naming.opened = opened_before if reentered else still_open
            naming.scope = outer


def variable_op_scope(
    values: Any,
    name_or_scope: Any,
    default_name: str | None = None,
    initializer: Any = None,
    regularizer: Any = None,
    caching_device: Any = None,
    partitioner: Any = None,
    custom_getter: Any = None,
    reuse: Any = None,
    dtype: Any = None,
    use_resource: Any = None,
    constraint: Any = None,
) -> Any:
    return variable_scope(**locals())


def get_name_scope() -> str:
    return _naming().prefix.removesuffix("/")
