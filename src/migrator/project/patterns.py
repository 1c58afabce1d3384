"""Patterns in .gitignore syntax."""

import os
from collections.abc import Iterable
from pathlib import Path

from migrator.errors import UsageError


class Patterns:
    def __init__(self, base: Path | str, lines: Iterable[str]) -> None:
        from pathspec import GitIgnoreSpec  # Slow to import, and most runs on one file need none.

        self._prefix = os.path.join(base, "")
        try:
            self._spec = GitIgnoreSpec.from_lines(lines)
        except ValueError as error:
            raise UsageError(f"{base}: {error}") from error

    def verdict(self, path: Path | str, *, folder: bool = False) -> bool | None:
        """True if the patterns match, False if one with `!` takes the path back, None if none speaks of it."""
        relative = str(path).removeprefix(self._prefix)
        return self._spec.check_file(relative + "/" if folder else relative).include
