"""`migrator fix`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from migrator import api
from migrator.cli import options
from migrator.cli.terminal import emit, paint_for, progress_bar, tolerating_closed
from migrator.report import diff, summary


def fix(
    paths: options.Paths = None,
    write: Annotated[bool, typer.Option("--write", help="Change the files instead of printing a diff.")] = False,
    compat: Annotated[
        bool, typer.Option("--compat", help="Make the programs that can't be converted run through compat.v1.")
    ] = False,
    python2: Annotated[bool, typer.Option("--python2", help="Port Python 2 programs to Python 3 too.")] = False,
    select: options.Select = None,
    extend_select: options.ExtendSelect = None,
    ignore: options.Ignore = None,
    exclude: options.Exclude = None,
    config: options.Config = None,
    isolated: options.Isolated = False,
    gitignore: options.Gitignore = None,
) -> None:
    """Convert programs to TensorFlow 2, each whole or not at all. Prints a diff unless --write is given.

    Exits 0 if the changes leave no TensorFlow 1 program, 1 if they do, 2 for a usage error or a file that can't be
    read, parsed or written.
    """
    paths = paths or [Path()]
    settings = options.settings_for(paths, config, isolated, select, extend_select, ignore, exclude, gitignore)
    with progress_bar("Converting") as progress:
        result = api.fix(paths, settings, compat=compat, python2=python2, progress=progress)
    if write:
        result = api.write(result)
    elif sys.stdout.isatty():
        emit(line for change in result.changes for line in diff.for_terminal(change, paint_for(sys.stdout)))
    else:
        with tolerating_closed(sys.stdout):
            sys.stdout.buffer.writelines(map(diff.unified, result.changes))
    stream = sys.stdout if write else sys.stderr
    emit(summary.fix_summary(result, paint_for(stream), written=write), stream)
    raise typer.Exit(2 if result.errors else 1 if result.having(api.Status.LEFT) else 0)
