"""Updates that don't happen where they are written."""

import functools
from collections.abc import Callable
from typing import Any

import tensorflow as tf

from .collected import _collect, _entries, _Entry, _performed
from .nests import called
from .store import _building, _context, _naming


def add_update(name: Any, value: Callable[[], Any]) -> None:
    """Like add_to_collection, but `value` performs the update, and is called when the collection is read."""
    _collect(name, _Entry(_naming().prefix, compute=value))


def updates_later(key: Any, scope: str | None = None) -> list[Callable[[], Any]]:
    """A function for each update that is queued by now. However often it is called, its update happens once."""
    if _building():
        return [tf.no_op for _ in _entries(key, scope)]
    return [functools.partial(_as_operation, entry) for entry in _entries(key, scope) if not entry.from_build]


def group_later(*updates: Any, name: Any = None) -> Callable[[], Any]:
    """Like tf.group, as a function that calls those of `updates_later`."""
    return lambda: tf.group(*called(list(updates)), name=name)


def _as_operation(update: _Entry) -> Any:
    result = _performed(update)
    return tf.no_op() if result is None else result


def assign_last(variable: Any, value: Any) -> Any:
    """Assigns at the end of the step, so that all its other code reads the value from before."""
    if _context.step is None:
        return variable.assign(value)
    _context.step.at_end.append(lambda: variable.assign(value))
    return tf.identity(value)
