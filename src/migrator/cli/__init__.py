"""The command line: it parses arguments and prints."""

import gc
import io
import os
import sys
from typing import Annotated

import typer

from migrator import __version__
from migrator.cli import check, fix, rules, verify
from migrator.engine.deep_stack import OBJECTS_PER_COLLECTION
from migrator.errors import UsageError

app = typer.Typer(
    help="Turns TensorFlow 1 programs into native TensorFlow 2 that computes the same numbers.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in (check.check, fix.fix, verify.verify, rules.rules, rules.explain):
    app.command()(command)


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"migrator {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", "-V", help="Show the version and exit.", callback=_show_version, is_eager=True)
    ] = False,
) -> None:
    pass


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    gc.set_threshold(OBJECTS_PER_COLLECTION)  # Loading the converter makes many objects, and no garbage.
    try:
        app(prog_name="migrator")
    except Exception as error:
        if os.environ.get("MIGRATOR_DEBUG"):
            raise
        from migrator.report.words import printable

        ours = not isinstance(error, UsageError | OSError)
        message = f"internal error: {error!r}; set MIGRATOR_DEBUG=1 for details" if ours else f"error: {error}"
        print(f"migrator: {printable(message)}", file=sys.stderr)
        sys.exit(2)
    finally:
        gc.freeze()  # The closing collection would take longer than checking a file does.
