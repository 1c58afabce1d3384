"""Steps whose inputs exist only under some settings."""

import functools
from collections.abc import Callable
from typing import Any

from .steps import step_function
from .store import _entered, current_store


class _OptionalStep:
    def __init__(self, make: Callable[[], Any]) -> None:
        self._make = functools.cache(make)

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self._make()(*args, **kwargs)

    def with_inputs(self, mapping: Any) -> Any:
        return self._make().with_inputs(mapping)


def is_open(iterator: Callable[[], Any]) -> bool:
    """Whether the branch that opens an input was taken."""
    try:
        return iterator() is not None
    except (AttributeError, NameError):
        return False


def optional_step(specs: Callable[[], list[Any]]) -> Callable[[Callable[..., Any]], _OptionalStep]:
    """step_function, but `specs` is a function that is not called until the step is."""
    store = current_store()

    def make(function: Callable[..., Any]) -> Any:
        with _entered(store=store):
            return step_function(*specs())(function)

    return lambda function: _OptionalStep(functools.partial(make, function))
