"""Turns the dotted names of imported things into TensorFlow 1 symbols."""

import re
from dataclasses import dataclass
from functools import cache, cached_property

from migrator import tfapi

PREFIX = re.compile(r"tensorflow(?:_core)?(\.compat\.v1)?(?:\.|$)")

TFLEARN = re.compile(r"tflearn\.(?:layers\.(?:conv\.)?|data_utils\.)?(\w+)")
IN_GRAPH = "keras_in_graph."  # In the tables, this stands for `keras.layers.` where a session runs the layer.


@dataclass(frozen=True)
class Resolved:
    """`spelling` is the part of the name that means `symbol`; `rest` holds the attributes read from it."""

    symbol: tfapi.Symbol | None
    spelling: str
    rest: tuple[str, ...]
    through_v1: bool

    @cached_property
    def name(self) -> str:
        return ".".join([self.symbol.name if self.symbol else self.spelling, *self.rest])

    @cached_property
    def is_module(self) -> bool:
        return not self.rest and (not self.spelling or bool(self.symbol and self.symbol.is_module))


@cache
def resolve(dotted: str) -> Resolved | None:
    """None for a name outside TensorFlow, or under `compat.v2`. A few of TFLearn's count as TensorFlow's."""
    if found := TFLEARN.fullmatch(dotted):
        symbol = tfapi.lookup(f"tflearn.{found[1]}")
        return Resolved(symbol, dotted, (), False) if symbol else None
    prefix = PREFIX.match(dotted)
    if not prefix or dotted.startswith("tensorflow.compat.v2"):
        return None
    parts = dotted[prefix.end() :].split(".")
    for count in range(len(parts), 0, -1):
        symbol = tfapi.lookup(".".join(parts[:count]))
        if symbol and (count == len(parts) or not symbol.is_module):
            spelling = ".".join(parts[:count]).replace(IN_GRAPH, "keras.layers.")
            return Resolved(symbol, spelling, tuple(parts[count:]), bool(prefix[1]))
    return Resolved(None, ".".join(parts), (), bool(prefix[1]))


@cache
def canonical(spelling: str) -> str:
    """The one name that all spellings of a symbol share."""
    resolved = resolve(f"tensorflow.{spelling}")
    return resolved.name if resolved else spelling


@cache
def position_of(function: str, parameter: str) -> int:
    """Where a function of TensorFlow 1 takes a parameter; -1 if not by position."""
    resolved = resolve(f"tensorflow.{function}")
    parameters = resolved.symbol.params if resolved and resolved.symbol else ()
    return parameters.index(parameter) if parameter in parameters else -1


def canonical_set(spellings: str) -> frozenset[str]:
    return frozenset(map(canonical, spellings.split()))
