"""Which findings the user wants to hear of: selectors, per-file ignores and `noqa` comments."""

import contextlib
import io
import re
import tokenize
from collections.abc import Iterable
from functools import cache

from migrator import catalog
from migrator.errors import UsageError
from migrator.findings import Finding
from migrator.project.config import Settings
from migrator.project.patterns import Patterns
from migrator.project.source import Source

NOQA = re.compile(r"#\s*(?P<tool>migrator:\s*)?noqa\b(?::\s*(?P<codes>[A-Z]+\d+(?:[,\s]+[A-Z]+\d+)*))?", re.IGNORECASE)
WHOLE_FILE = 0


class Selection:
    def __init__(self, settings: Settings) -> None:
        self._select = _prefixes((*settings.select, *settings.extend_select))
        self._ignore = _prefixes(settings.ignore)
        self._per_file = [
            (Patterns(settings.base, [pattern]), _prefixes(codes))
            for pattern, codes in settings.per_file_ignores.items()
        ]
        self._comments: dict[str, list[tuple[int, tuple[str, ...]]]] = {}

    def enabled(self, code: str) -> bool:
        """As in ruff, the longer of two prefixes wins, and `ignore` wins a tie."""
        return _longest(self._select, code) > _longest(self._ignore, code)

    def wants(self, finding: Finding, source: Source | None) -> bool:
        code = finding.code
        if code.startswith("MG9"):
            return True
        if not self.enabled(code):
            return False
        if any(code.startswith(codes) and patterns.verdict(finding.path) for patterns, codes in self._per_file):
            return False
        if source is None:
            return True
        if source.text not in self._comments:
            self._comments[source.text] = _comments(source.text)
        lines = (WHOLE_FILE, finding.line, finding.end_line)
        return not any(line in lines and code.startswith(codes) for line, codes in self._comments[source.text])


def _prefixes(selectors: Iterable[str]) -> tuple[str, ...]:
    prefixes = tuple("" if selector.upper() == "ALL" else selector.upper() for selector in selectors)
    for prefix in prefixes:
        if not any(code.startswith(prefix) for code in catalog.codes()):
            raise UsageError(f"unknown rule selector `{prefix}`; `migrator rules` lists the codes")
    return prefixes


@cache
def _longest(prefixes: tuple[str, ...], code: str) -> int:
    return max((len(prefix) for prefix in prefixes if code.startswith(prefix)), default=-1)


def _comments(text: str) -> list[tuple[int, tuple[str, ...]]]:
    """Each `noqa` comment's line, and the code prefixes that it silences."""
    found: list[tuple[int, tuple[str, ...]]] = []
    if "noqa" not in text.lower():
        return found
    with contextlib.suppress(tokenize.TokenError, SyntaxError):  # A dependency file need not be Python.
        for token in tokenize.generate_tokens(io.StringIO(text).readline):
            if token.type == tokenize.COMMENT and (noqa := NOQA.search(token.string)):
                codes = tuple(re.split(r"[,\s]+", (noqa["codes"] or "").upper()))
                alone = token.line.lstrip().startswith("#")
                found.append((WHOLE_FILE if noqa["tool"] and alone else token.start[0], codes))
    return found
