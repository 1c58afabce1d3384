"""Python iterators and files that model code uses up, as each replay needs them again."""

import contextlib
import copy
import itertools
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from .store import first_call, once


def rewound(iterable: Any) -> Any:
    """In each replay of a block, an iterator over the same items as in its build."""
    if not isinstance(iterable, Iterator):
        return iterable
    # The generator does not ask a source again once it has ended; a file may be closed by then.
    return copy.copy(once(lambda: itertools.tee((item for item in iterable), 1)[0]))


@contextlib.contextmanager
def entered_once(make: Callable[[], Any]) -> Iterator[Any]:
    """`with make()` when a block is built. Replays get the same value, and open and close nothing."""
    with contextlib.ExitStack() as stack:
        value = stack.enter_context(make()) if first_call() else None
        if isinstance(value, Mapping) and getattr(value, "mode", "r") == "r":
            stack = stack.pop_all()  # An .npz or HDF5 file stays open, as each replay looks its arrays up again.
        yield once(lambda: (value, stack), make.__code__)[0]
