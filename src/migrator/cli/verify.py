"""`migrator verify`."""

import shutil
import signal
import sys
from pathlib import Path
from typing import Annotated

import typer

from migrator.cli.terminal import emit, paint_for


def verify(
    script: Annotated[Path, typer.Argument(metavar="SCRIPT", help="The TensorFlow 1 script.")],
    args: Annotated[list[str] | None, typer.Argument(metavar="[-- ARGS...]", help="Passed to both sides.")] = None,
    against: Annotated[
        Path | None, typer.Option(metavar="SCRIPT", help="A port to compare with, instead of converting.")
    ] = None,
    tf1_python: Annotated[
        str | None, typer.Option(metavar="PYTHON", help="An interpreter with TensorFlow 1.  [default: use compat.v1]")
    ] = None,
    tf2_python: Annotated[
        str | None, typer.Option(metavar="PYTHON", help="An interpreter with TensorFlow 2.  [default: migrator's]")
    ] = None,
    rtol: Annotated[float, typer.Option(min=0, metavar="X", help="Relative tolerance.")] = 1e-3,
    atol: Annotated[float, typer.Option(min=0, metavar="X", help="Absolute tolerance.")] = 1e-5,
    timeout: Annotated[float, typer.Option(min=0, metavar="SECONDS", help="Time limit for each side.")] = 600,
    lines: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Stop each side after N printed lines, and compare those.")
    ] = None,
    files: Annotated[bool, typer.Option(help="Compare the TFRecords and checkpoints written.")] = True,
) -> None:
    """Run a script and its conversion, and compare them. This is the only command that runs your code.

    Both run in scratch copies of the project, with random draws and shuffles pinned. Exits 0 if they agree, 1 if they
    differ or the conversion fails, 2 if there is no evidence either way.
    """
    from migrator.report import verdict
    from migrator.verify import trial
    from migrator.verify.outputs import Tolerance

    signal.signal(signal.SIGTERM, signal.default_int_handler)  # So that the scratch copies are removed.
    request = trial.Trial(script, against, tuple(args or ()), Tolerance(rtol, atol), timeout, lines, files)
    report = trial.verify(request, tf1_python, tf2_python)
    emit(verdict.lines(report, paint_for(sys.stdout), shutil.get_terminal_size().columns))
    raise typer.Exit(report.verdict.value)
