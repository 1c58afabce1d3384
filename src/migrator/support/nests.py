"""Walks nests of lists, tuples and dicts. Unlike tf.nest, it keeps a dict's order and takes any kind of key."""

import copy
from collections.abc import Callable, Iterator, ValuesView
from typing import Any


def _map_nest(function: Callable[[Any], Any], nest: Any) -> Any:
    """A nest of the same shape, with `function` applied to each leaf."""
    if isinstance(nest, dict):
        mapped = copy.copy(nest)
        if getattr(nest, "__dict__", None) is nest:  # Its entries are its attributes.
            mapped.__dict__ = mapped
        for key, value in nest.items():
            mapped[key] = _map_nest(function, value)
        return mapped
    if isinstance(nest, (list, tuple)):
        items = [_map_nest(function, item) for item in nest]
        return type(nest)(*items) if hasattr(nest, "_fields") else type(nest)(items)
    return function(nest)


def _leaves(nest: Any) -> list[Any]:
    found: list[Any] = []
    _map_nest(found.append, nest)
    return found


def _pack(nest: Any, leaves: list[Any]) -> Any:
    """The inverse of _leaves."""
    remaining = iter(leaves)
    return _map_nest(lambda _: next(remaining), nest)


def _as_list(value: Any) -> list[Any]:
    return list(value) if isinstance(value, (list, tuple)) else [value]


def called(structure: Any) -> Any:
    """The same structure, with each function in it replaced by its result."""
    structure = list(structure) if isinstance(structure, (ValuesView, Iterator)) else structure
    results: dict[int, Any] = {}  # A run performs an update once, however often it is listed.

    def result_of(leaf: Any) -> Any:
        if callable(leaf) and id(leaf) not in results:
            results[id(leaf)] = leaf()
        return results.get(id(leaf), leaf)

    return _map_nest(result_of, structure)
