"""Gives variables other values for a while."""

import contextlib
import threading
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from .store import current_store

_overriding = threading.RLock()


def with_values(pairs: list[tuple[Any, Any]], step: Callable[[], Any]) -> Any:
    """Calls `step` while each variable holds the value that it is paired with."""
    with _overriding:
        before = [(variable, variable.read_value()) for variable, _ in pairs]
        try:
            for variable, value in pairs:
                variable.assign(np.asarray(value, variable.dtype.as_numpy_dtype))
            return step()
        finally:
            for variable, value in before:
                variable.assign(value)


@contextlib.contextmanager
def variables_put_back() -> Iterator[None]:
    """Undoes what the block does to the variables, such as restoring a checkpoint in order to evaluate it."""
    store = current_store()
    before = {name: variable.numpy() for name, variable in store.variables.items()}
    pending = [(slots, slots.restored, dict(slots.waiting)) for slots in store.optimizers]
    try:
        yield
    finally:
        for slots, restored, waiting in pending:
            slots.restored, slots.waiting = restored, waiting
            before = slots.pending("") | before  # The block may have made a slot that was still to be filled.
        for name, variable in store.variables.items():
            variable.assign(before[name] if name in before else store.initializers[id(variable)]())
