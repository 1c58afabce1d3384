"""Reviews groups, on every core when the input is worth it."""

import gc
import os
import signal
from collections import deque
from collections.abc import Iterator, Sequence
from typing import Any

from migrator.engine.deep_stack import Overdue, on_deep_stack
from migrator.engine.options import Options
from migrator.engine.review import Review, failed, raised_at, review
from migrator.project.groups import Group
from migrator.project.locator import Locator

PARALLEL_FROM_CHARACTERS = 150_000
MAX_WORKERS = 8
SECONDS_PER_GROUP = 120.0  # Eight scripts on a ResNet-101 take half of this; it ends an analysis that never would.
# A trace is full of cycles. Replacing a worker that holds this much garbage is far quicker than collecting it.
OBJECTS_PER_WORKER = 2_500_000

Task = tuple[Group, Locator]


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
    from multiprocessing import Pipe, Process, connection

    from migrator import conversion

    conversion.preload()
    pending = deque(indices)
    busy: dict[Any, tuple[Process, int]] = {}
    try:
        while pending or busy:
            while pending and len(busy) < workers:
                ours, theirs = Pipe()
                process = Process(target=_work, args=(theirs, tasks, pending[0], options), daemon=True)
                process.start()
                theirs.close()
                busy[ours] = process, pending.popleft()
            pipe: Any = connection.wait(list(busy))[0]
            process, index = busy[pipe]
            try:
                result, is_spent = pipe.recv()
            except (EOFError, OSError):
                result, is_spent = failed(tasks[index][0], "the analysis crashed or ran out of memory"), True
            if pending and not is_spent:
                pipe.send(pending[0])
                busy[pipe] = process, pending.popleft()
            else:
                process.kill()
                pipe.close()
                del busy[pipe]
            yield index, result
    finally:
        for process, _ in busy.values():
            process.kill()


def _work(pipe: Any, tasks: Sequence[Task], index: int, options: Options) -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # Ctrl-C ends a worker without a traceback.
    gc.freeze()
    gc.set_threshold(0)
    while True:
        pipe.send((_review(tasks[index], options), gc.get_count()[0] > OBJECTS_PER_WORKER))
        index = pipe.recv()
