"""slim's default arguments, which hold for the length of a `with` block."""

import contextlib
import functools
from collections.abc import Callable, Iterator
from typing import Any

from .store import _naming


@contextlib.contextmanager
def arg_scope(list_ops_or_scope: Any, **kwargs: Any) -> Iterator[dict[Any, dict[str, Any]]]:
    """Sets default arguments for the listed functions, or brings back a scope that was kept."""
    naming = _naming()
    outer = naming.arg_scope
    if isinstance(list_ops_or_scope, dict):
        naming.arg_scope = list_ops_or_scope
    else:
        naming.arg_scope = outer | {op: outer.get(op, {}) | kwargs for op in list_ops_or_scope}
    try:
        yield naming.arg_scope
    finally:
        naming.arg_scope = outer


def add_arg_scope(func: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(func)
    def with_defaults(*args: Any, **kwargs: Any) -> Any:
        return func(*args, **(_naming().arg_scope.get(with_defaults, {}) | kwargs))

    return with_defaults


def current_arg_scope() -> dict[Any, dict[str, Any]]:
    return _naming().arg_scope
