"""Things that choose their variable scope when first called, and share its variables from then on."""

import functools
from collections.abc import Callable
from typing import Any

from .scopes import variable_scope
from .store import _context


class _FirstUse:
    """Tells an object's first call from its later ones.

    A replay of the block that held the first call has a first call too, so that it takes the same names.
    """

    def __init__(self) -> None:
        self._used = False
        self.block: Any = None

    def _is_due(self) -> bool:
        visit = _context.visit
        return not self._used or (visit is not None and visit.recorded is self.block and self not in visit.counts)

    def __deepcopy__(self, memo: dict[int, Any]) -> "_FirstUse":
        twin = _FirstUse()
        twin._used = not self._is_due()
        return twin

    def __call__(self) -> bool:
        visit, first = _context.visit, self._is_due()
        if first and visit is not None:
            self.block, visit.counts[self] = visit.recorded, 1
        self._used = True
        return first


class _Template:
    def __init__(self, name: str, function: Callable[..., Any], now: bool, unique_name: Any, getter: Any) -> None:
        self.name, self.func = name, function
        self._open = functools.partial(variable_scope, unique_name, name, custom_getter=getter)
        self._first_use, self._scoped_at_once = _FirstUse(), now
        self.variable_scope: Any = None
        if now:
            with self._open(auxiliary_name_scope=False) as self.variable_scope:
                pass

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        first = self._first_use()
        if first and not self._scoped_at_once:
            with self._open() as self.variable_scope:
                return self.func(*args, **kwargs)
        with variable_scope(self.variable_scope, reuse=not first):
            return self.func(*args, **kwargs)

    @property
    def trainable_variables(self) -> list[Any]:
        return self.variable_scope.trainable_variables() if self.variable_scope else []

    @property
    def global_variables(self) -> list[Any]:
        return self.variable_scope.global_variables() if self.variable_scope else []

    variables = global_variables


def make_template(
    name_: str,
    func_: Callable[..., Any],
    create_scope_now_: bool = False,
    unique_name_: str | None = None,
    custom_getter_: Any = None,
    **kwargs: Any,
) -> _Template:
    """Wraps a function so that its first call creates its variables and later calls reuse them."""
    return _Template(name_, functools.partial(func_, **kwargs), create_scope_now_, unique_name_, custom_getter_)
