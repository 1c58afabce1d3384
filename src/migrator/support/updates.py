"""Updates that don't happen where they are written."""

from collections.abc import Callable
from typing import Any

import tensorflow as tf

from .collected import _collect, _Entry
from .store import _context, _naming


def add_update(name: Any, value: Callable[[], Any]) -> None:
    """Like add_to_collection, but `value` performs the update, and is called when the collection is read."""
    _collect(name, _Entry(_naming().prefix, compute=value))


def assign_last(variable: Any, value: Any) -> Any:
    """Assigns at the end of the step, so that all its other code reads the value from before."""
    if _context.step is None:
        return variable.assign(value)
    _context.step.at_end.append(lambda: variable.assign(value))
    return tf.identity(value)
