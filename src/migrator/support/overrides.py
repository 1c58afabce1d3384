"""Calls a step with other values in the place of some variables'."""

import threading
from collections.abc import Callable
from typing import Any

import numpy as np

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
