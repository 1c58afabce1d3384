"""Printing, colour and the progress bar."""

import contextlib
import os
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from typing import TextIO

from migrator.report.words import Paint

QUIET_SECONDS = 0.5


def paint_for(stream: TextIO) -> Paint:
    capable = stream.isatty() and os.environ.get("TERM") != "dumb"
    return Paint(not os.environ.get("NO_COLOR") and (capable or bool(os.environ.get("FORCE_COLOR"))))


@contextlib.contextmanager
def tolerating_closed(stream: TextIO) -> Iterator[None]:
    """A reader that has seen enough, as `head` does, changes neither the work nor the exit status."""
    try:
        yield
        stream.flush()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def emit(lines: Iterable[str], stream: TextIO | None = None) -> None:
    stream = stream or sys.stdout
    with tolerating_closed(stream):
        stream.write("".join(f"{line}\n" for line in lines))


@contextlib.contextmanager
def progress_bar(label: str) -> Iterator[Callable[[int, int], None] | None]:
    """A bar on standard error, if that is a terminal and the run turns out to be long."""
    if not sys.stderr.isatty():
        yield None
        return
    from rich.console import Console
    from rich.progress import Progress

    bar = Progress(console=Console(stderr=True), transient=True, auto_refresh=False)
    task = bar.add_task(label)
    next_draw = time.monotonic() + QUIET_SECONDS

    def advance(done: int, total: int) -> None:
        nonlocal next_draw
        if time.monotonic() >= next_draw:
            next_draw = time.monotonic() + 0.1
            bar.start()
            bar.update(task, completed=done, total=total, refresh=True)

    try:
        yield advance
    finally:
        if bar.live.is_started:
            bar.stop()
