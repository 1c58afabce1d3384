"""Python iterators that model code walks through at each replay."""

import copy
import itertools
from collections.abc import Iterator
from typing import Any

from .store import once


def rewound(iterable: Any) -> Any:
    """In each replay of a block, an iterator over the same items as in its build."""
    if not isinstance(iterable, Iterator):
        return iterable
    # The generator does not ask a source again once it has ended; a file may be closed by then.
    return copy.copy(once(lambda: itertools.tee((item for item in iterable), 1)[0]))
