"""The library interface. Nothing here imports TensorFlow, runs the user's code or prints."""

from collections.abc import Iterable
from os import PathLike
from pathlib import Path

from migrator.catalog import Rule, rule, rules
from migrator.engine.options import Options
from migrator.engine.run import Progress, run, write
from migrator.errors import UsageError
from migrator.project.config import Settings, load_settings
from migrator.project.writing import Change
from migrator.results import Diagnostic, Program, Result, Status

__all__ = [
    "Change",
    "Diagnostic",
    "Program",
    "Result",
    "Rule",
    "Settings",
    "Status",
    "UsageError",
    "check",
    "fix",
    "load_settings",
    "rule",
    "rules",
    "write",
]

StrPath = str | PathLike[str]


def check(
    paths: StrPath | Iterable[StrPath], settings: Settings | None = None, *, progress: Progress | None = None
) -> Result:
    """The findings in files and folders, and which of their programs `fix` converts."""
    return run(_listed(paths), Options(settings or Settings()), progress)


def fix(
    paths: StrPath | Iterable[StrPath],
    settings: Settings | None = None,
    *,
    compat: bool = False,
    python2: bool = False,
    progress: Progress | None = None,
) -> Result:
    """Convert in memory. The result's `changes` hold the new files, and `write(result)` stores them."""
    return run(_listed(paths), Options(settings or Settings(), fixing=True, compat=compat, python2=python2), progress)


def _listed(paths: StrPath | Iterable[StrPath]) -> list[Path]:
    return [Path(paths)] if isinstance(paths, str | PathLike) else [Path(path) for path in paths]
