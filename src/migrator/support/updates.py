"""Updates that a model puts in a collection, to be run only by the steps that read it."""

from collections.abc import Callable
from typing import Any

from .collected import _collect, _Entry
from .store import _naming


def add_update(name: Any, value: Callable[[], Any]) -> None:
    """Like add_to_collection, but `value` performs the update, and is called when the collection is read."""
    _collect(name, _Entry(_naming().prefix, compute=value))
