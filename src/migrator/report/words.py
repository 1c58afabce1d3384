"""Small pieces of wording and colour. All of the user's text passes through `printable`."""

import functools
import os
import re
from dataclasses import dataclass
from pathlib import Path

from migrator.results import Diagnostic, Program

# Control characters, line separators, direction overrides, and the stand-ins for undecodable bytes in file names.
UNPRINTABLE = re.compile("[\x00-\x08\x0a-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
COLORS = {"bold": 1, "dim": 2, "red": 31, "green": 32, "yellow": 33, "blue": 34, "cyan": 36}


@dataclass(frozen=True)
class Paint:
    enabled: bool = False

    def __call__(self, text: str, color: str) -> str:
        return f"\x1b[{COLORS[color]}m{text}\x1b[0m" if self.enabled else text


def printable(text: str) -> str:
    return UNPRINTABLE.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


def relative(path: Path) -> str:
    """The path from the working folder if it is under it, else in full."""
    return _relative(path, os.getcwd())


@functools.cache
def _relative(path: Path, folder: str) -> str:
    return (path.relative_to(folder) if path.is_relative_to(folder) else path).as_posix()


def where(diagnostic: Diagnostic) -> str:
    cell = f"cell {diagnostic.cell}:" if diagnostic.cell else ""
    return f"{printable(relative(diagnostic.path))}:{cell}{diagnostic.line}:{diagnostic.column}"


def name(program: Program) -> str:
    first, *others = program.entries
    extra = len({*program.paths, *others} - {first})
    return printable(relative(first)) + (f" (+{count(extra, 'file')})" if extra else "")


def count(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"
