"""The outputs that slim's layers collect under their scopes' names, and the small helpers beside them."""

from typing import Any

import tensorflow as tf

from .collected import _collect, _entries, _Entry, get_collection
from .kernels import _sizes
from .specs import _spec_of
from .store import _building, _context, _naming, current_store


def collect_named_outputs(collections: Any, alias: str, outputs: Any) -> Any:
    for key in tf.nest.flatten(collections or ()):
        value = _spec_of(outputs) if _building() else outputs
        _collect(key, _Entry(_naming().prefix, value, alias=alias.removesuffix("/")))
    return outputs


def convert_collection_to_dict(collection: Any, clear_collection: bool = False) -> dict[str, Any]:
    outputs = {}
    for entry, value in zip(_entries(collection, None), get_collection(collection), strict=True):
        if entry.alias is None:
            raise ValueError(f"A member of {collection} has no name; add it with collect_named_outputs")
        outputs[entry.alias] = value
    if clear_collection:
        (_context.step or current_store()).collections.pop(collection, None)
    return outputs


def last_dimension(shape: Any, min_rank: int = 1) -> int:
    size: int | None = shape.with_rank_at_least(min_rank)[-1]
    if size is None:
        raise ValueError("The last dimension must be known")
    return size


def two_element_tuple(int_or_tuple: Any) -> tuple[int, int]:
    first, second = _sizes(int_or_tuple, 2)
    return first, second


def n_positive_integers(n: int, value: Any) -> tuple[int, ...]:
    sizes = _sizes(value, n)
    if len(sizes) != n or min(sizes) < 1:
        raise ValueError(f"Expected {n} positive integers, but received {value!r}")
    return tuple(sizes)
