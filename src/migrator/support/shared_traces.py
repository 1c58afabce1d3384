"""Lets a step that is defined again and again, in a loop or a method, be traced once for each choice that it makes."""

import dis
import functools
import types
from collections.abc import Callable
from typing import Any

import numpy as np

from .store import _naming, current_store

_MOST_KEPT = 64


@functools.cache
def _global_names(code: types.CodeType) -> list[str]:
    inner = [name for held in code.co_consts if isinstance(held, types.CodeType) for name in _global_names(held)]
    return [each.argval for each in dis.get_instructions(code) if each.opname == "LOAD_GLOBAL"] + inner


def _fingerprint(value: Any, alive: list[Any]) -> Any:
    """Equal for equal plain values, and for the very same object. `alive` keeps its id from being used again."""
    if isinstance(value, (int, float, str, bytes, np.generic)):
        return type(value), repr(value)
    if isinstance(value, np.ndarray) and value.dtype != object:
        return value.dtype, value.shape, value.tobytes()
    if type(value) in (list, tuple, dict):
        members = value.items() if isinstance(value, dict) else value
        return type(value), *(_fingerprint(member, alive) for member in members)
    alive.append(value)
    return id(value)


def reusing_traces(function: Callable[..., Any]) -> Callable[..., Any]:
    """A step of this function takes over the traces of an earlier one that found the same in the names it reads."""

    def shared_traces(specs: list[Any]) -> dict[Any, Any]:
        code, store = function.__code__, current_store()
        named = [function.__globals__.get(name) for name in _global_names(code)]
        alive: list[Any] = []
        try:
            named += [cell.cell_contents for cell in function.__closure__ or ()]
        except ValueError:  # A name is unbound.
            return {}
        key = _fingerprint([specs, named, _naming().prefix], alive)
        known = vars(store).setdefault("traces", {}).setdefault(code, {})
        known[key] = known.pop(key, None) or ({}, alive)
        if len(known) > _MOST_KEPT:
            del known[next(iter(known))]
        traces: dict[Any, Any] = known[key][0]
        return traces

    vars(function)["shared_traces"] = shared_traces
    return function
