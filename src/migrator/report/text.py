"""Findings for people: one line each, or with a code frame."""

import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence

from migrator import catalog
from migrator.report.words import Paint, printable, where
from migrator.results import Diagnostic

FRAME_WIDTH = 160


def concise(diagnostic: Diagnostic, paint: Paint) -> str:
    mark = f"[{paint('*', 'cyan')}] " if diagnostic.fixable else ""
    return f"{paint(where(diagnostic), 'bold')}: {paint(diagnostic.code, 'red')} {mark}{printable(diagnostic.message)}"


def full(diagnostic: Diagnostic, paint: Paint) -> Iterator[str]:
    yield concise(diagnostic, paint)
    digits = len(str(diagnostic.line + 1))
    margin = " " * digits
    # A very long line is shown from just before the finding.
    start = 0 if diagnostic.column < FRAME_WIDTH else diagnostic.column - FRAME_WIDTH // 4
    for place in diagnostic.frame:
        shown = place.text[start : start + FRAME_WIDTH]
        more = "..." if len(place.text) > start + FRAME_WIDTH else ""
        yield f"{paint(f'{place.line:{digits}} |', 'blue')} {_shown(shown)}{more}".rstrip()
        if place.line == diagnostic.line:
            first = diagnostic.column - 1 - start
            last = diagnostic.end_column - 1 - start if diagnostic.end_line == diagnostic.line else len(shown)
            carets = "^" * max(1, _width(shown[first:last]))
            yield f"{paint(f'{margin} |', 'blue')} {' ' * _width(shown[:first])}{paint(carets, 'red')}"
    if diagnostic.advice:
        yield f"{margin} = {paint('help', 'cyan')}: {printable(diagnostic.advice)}"
    yield ""


def statistics(diagnostics: Sequence[Diagnostic], paint: Paint) -> Iterator[str]:
    fixable = Counter(diagnostic.code for diagnostic in diagnostics if diagnostic.fixable)
    for code, number in Counter(diagnostic.code for diagnostic in diagnostics).most_common():
        mark = "*" if fixable[code] == number else "-" if fixable[code] else " "
        yield f"{number:>5}  {paint(code, 'red')}  [{mark}] {catalog.rule(code).title}"


def _shown(text: str) -> str:
    return printable(text.replace("\t", "    "))


def _width(text: str) -> int:
    shown = _shown(text)
    if shown.isascii():
        return len(shown)
    return sum(1 + (unicodedata.east_asian_width(each) in "WF") for each in shown if not unicodedata.combining(each))
