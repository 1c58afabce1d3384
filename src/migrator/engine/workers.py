"""Reviews groups on a deep stack, and on every core when the input is worth it."""

import gc
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

from migrator.engine.options import Options
from migrator.engine.review import Review, failed, raised_at, review
from migrator.project.groups import Group
from migrator.project.locator import Locator

STACK_BYTES = 255 * 1024 * 1024  # The most that every platform grants.
RECURSION_LIMIT = 60_000
PARALLEL_FROM_CHARACTERS = 150_000
MAX_WORKERS = 8
SECONDS_PER_GROUP = 60.0  # Far above what real code takes; this only ends an analysis that would never finish.

T = TypeVar("T")
Task = tuple[Group, Locator]

_tasks: Sequence[Task] = ()


class Overdue(BaseException):
    """Raised inside work that has run out of time. Not an Exception, so that the work can't swallow it."""


def on_deep_stack(work: Callable[[], T], seconds: float | None = None) -> T:
    """The analysis recurses as deeply as the user's code nests and chains."""
    results: list[T] = []
    errors: list[BaseException] = []

    def run() -> None:
        try:
            results.append(work())
        except BaseException as error:
            errors.append(error)

    limit, stack, thresholds = sys.getrecursionlimit(), threading.stack_size(STACK_BYTES), gc.get_threshold()
    sys.setrecursionlimit(max(limit, RECURSION_LIMIT))
    gc.set_threshold(200_000, 20, 20)  # Syntax trees are many small objects, and few of them are garbage.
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


def review_all(tasks: Sequence[Task], options: Options) -> Iterator[tuple[int, Review]]:
    """Each task's index and review, as they finish."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    workers = min(cores, len(tasks), MAX_WORKERS)
    if workers < 2 or sum(group.size for group, _ in tasks) < PARALLEL_FROM_CHARACTERS:
        return ((index, _review(task, options)) for index, task in enumerate(tasks))
    largest_first = sorted(range(len(tasks)), key=lambda index: -tasks[index][0].size)
    return _in_processes(tasks, largest_first, options, workers)


def _review(task: Task, options: Options) -> Review:
    group, locator = task
    # A folder of scripts that share one helper is one group, so the allowance grows with the files.
    seconds = SECONDS_PER_GROUP * (1 + len(group.sources) / 60)
    try:
        return on_deep_stack(lambda: review(group, locator, options), seconds)
    except Overdue as error:
        return failed(group, f"the analysis didn't finish in {seconds:.0f} s ({raised_at(error)})")


def _in_processes(
    tasks: Sequence[Task], indices: list[int], options: Options, workers: int
) -> Iterator[tuple[int, Review]]:
    from concurrent.futures import BrokenExecutor, ProcessPoolExecutor, as_completed

    while indices:
        pool = ProcessPoolExecutor(workers, initializer=_start_worker, initargs=(tasks,))
        done = set()
        try:
            futures = {pool.submit(_review_in_worker, index, options): index for index in indices}
            for future in as_completed(futures):
                if not isinstance(future.exception(), BrokenExecutor):
                    done.add(futures[future])
                    yield futures[future], future.result()
        except BrokenExecutor:
            pass  # A worker died before every task was handed over.
        finally:
            pool.shutdown(cancel_futures=True)
        indices = [index for index in indices if index not in done]
        # A worker that dies takes the pool with it. With one worker, the first unfinished group is the cause.
        if indices and workers == 1:
            yield indices[0], failed(tasks[indices[0]][0], "the analysis crashed or ran out of memory")
            indices = indices[1:]
        workers = 1


def _start_worker(tasks: Sequence[Task]) -> None:
    global _tasks
    _tasks = tasks
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # Ctrl-C ends a worker without a traceback.
    gc.freeze()


def _review_in_worker(index: int, options: Options) -> Review:
    return _review(_tasks[index], options)
