"""The home of variables and their names, and the record of what this thread is in the middle of."""

import contextlib
import copy
import threading
from collections import abc
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any, TypeVar

import tensorflow as tf

_T = TypeVar("_T")


@dataclass
class _Naming:
    """All that decides the next name: the open scopes and the names already given."""

    prefix: str = ""
    scope: Any = None
    arg_scope: dict[Any, dict[str, Any]] = field(default_factory=dict)
    used: dict[str, int] = field(default_factory=dict)
    opened: dict[str, int] = field(default_factory=dict)

    def unique(self, name: str) -> str:
        """Takes `name`, or else `name_1`, `name_2`... Case does not tell names apart."""
        count = self.used.get(name.lower(), 0)
        self.used[name.lower()] = count + 1
        if count:
            while f"{name}_{count}".lower() in self.used:
                count += 1
            name = f"{name}_{count}"
            self.used[name.lower()] = 1
        return name

    def fork(self) -> "_Naming":
        return _Naming(self.prefix, copy.copy(self.scope), self.arg_scope, dict(self.used), dict(self.opened))


class VariableStore:
    """Holds a model's variables under their TensorFlow 1 names, with their initializers and collections."""

    def __init__(self) -> None:
        self.variables: dict[str, Any] = {}
        self.shared: dict[str, Any] = {}  # those that get_variable can find
        self.initializers: dict[int, Callable[[], Any]] = {}  # by id(variable)
        self.collections: dict[Any, list[Any]] = {}
        self.optimizers: list[Any] = []
        self.naming = _Naming()

    @contextlib.contextmanager
    def as_default(self) -> Iterator["VariableStore"]:
        with _entered(store=self, naming=_context.naming if self is current_store() else None):
            yield self


@dataclass
class _Visit:
    """One pass through a block: its build, or a replay."""

    recorded: dict[Any, list[Any]]
    replaying: bool
    counts: dict[Any, int] = field(default_factory=dict)


@dataclass
class _StepCall:
    """What belongs to one trace of a step, or to one eager call of it."""

    collections: dict[Any, list[Any]] = field(default_factory=dict)
    unfed: dict[Any, str] = field(default_factory=dict)
    tape: Any = None
    batch_size: int = 1
    values_before: dict[int, Any] = field(default_factory=dict)  # in an eager call, by id(variable)
    at_end: list[Callable[[], Any]] = field(default_factory=list)


class _Context(threading.local):
    default_store = VariableStore()
    store: VariableStore | None = None
    naming: _Naming | None = None
    visit: _Visit | None = None
    step: _StepCall | None = None
    inputs: dict[int, Any] | None = None  # the tensors of the running step or build, by id(spec)
    building = False
    slots_at_build = False
    slot_names_at_build = False


_context = _Context()


@contextlib.contextmanager
def _entered(**fields: Any) -> Iterator[None]:
    before = {name: getattr(_context, name) for name in fields}
    vars(_context).update(fields)
    try:
        yield
    finally:
        vars(_context).update(before)


def current_store() -> VariableStore:
    return _context.store or _context.default_store


def reset_store() -> None:
    """Starts again with no variables and no names taken."""
    _Context.default_store = VariableStore()


def _naming() -> _Naming:
    return _context.naming or current_store().naming


def _start_tensorflow() -> None:
    """Started inside a trace, by `tf.device` for one, it would never put an operation on the CPU for want of a GPU."""
    with tf.init_scope():
        tf.constant(0)


def first_call() -> bool:
    """False while a block is replayed."""
    return _context.visit is None or not _context.visit.replaying


def _building() -> bool:
    return _context.building and not tf.executing_eagerly()


def _settled(value: Any) -> Any:
    """A view of a dict would go on to show its later entries."""
    if isinstance(value, abc.ItemsView):
        return dict(value).items()
    if isinstance(value, abc.KeysView):
        return dict.fromkeys(value).keys()
    return list(value) if isinstance(value, abc.ValuesView) else value


def once(make: Callable[[], _T], topic: Any = None) -> _T:
    """Calls `make` when a block is built. Replays of the block get the same result without the call.

    Calls are matched up by their order among those with the same code and `topic`. An error is raised again too.
    """
    visit = _context.visit
    if visit is None:
        return make()
    key = getattr(make, "__code__", make), topic
    results: list[tuple[_T] | Exception] = visit.recorded.setdefault(key, [])
    if visit.replaying and results:
        index = visit.counts.get(key, 0)
        visit.counts[key] = index + 1
        outcome = results[index % len(results)]  # a tf.while_loop body is built once, but eagerly it runs many times
    else:
        try:
            with tf.init_scope():
                outcome = (_settled(make()),)
        except Exception as error:
            outcome = error
        results.append(outcome)
    if isinstance(outcome, Exception):
        raise outcome
    return outcome[0]
