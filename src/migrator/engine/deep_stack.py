"""Runs work in a thread that is set up for the analysis: a deep stack, few collections, and a time limit."""

import gc
import sys
import threading
from collections.abc import Callable
from typing import TypeVar

STACK_BYTES = 255 * 1024 * 1024  # The most that every platform grants.
RECURSION_LIMIT = 60_000
# Trees and traces are a great many live objects, which the collector would go through again and again.
OBJECTS_PER_COLLECTION = 4_000_000

T = TypeVar("T")


class Overdue(BaseException):
    """Raised inside work that has run out of time. Not an Exception, so that the work can't swallow it."""


def _with_room(work: Callable[[], T]) -> T:
    return work()


# CPython keeps frames in small blocks, and maps a new one at each call that crosses a block's end. A frame of this
# size makes it take one large block, whose rest serves the calls below: a fifth of the analysis's time.
_with_room.__code__ = _with_room.__code__.replace(co_stacksize=1 << 17)


def on_deep_stack(work: Callable[[], T], seconds: float | None = None) -> T:
    """The analysis recurses as deeply as the user's code nests and chains."""
    results: list[T] = []
    errors: list[BaseException] = []

    def run() -> None:
        try:
            results.append(_with_room(work))
        except BaseException as error:
            errors.append(error)

    limit, stack, thresholds = sys.getrecursionlimit(), threading.stack_size(STACK_BYTES), gc.get_threshold()
    sys.setrecursionlimit(max(limit, RECURSION_LIMIT))
    gc.set_threshold(OBJECTS_PER_COLLECTION)
    thread = threading.Thread(target=run, daemon=True)
    try:
        thread.start()
    finally:
        threading.stack_size(stack)
    thread.join(seconds)
    if thread.is_alive():
        import ctypes

        ctypes.pythonapi.PyThreadState_SetAsyncExc(ctypes.c_ulong(thread.ident or 0), ctypes.py_object(Overdue))
        thread.join()
    sys.setrecursionlimit(limit)
    gc.set_threshold(*thresholds)
    if errors:
        raise errors[0]
    return results[0]
