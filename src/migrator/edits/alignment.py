"""Keeps continuation lines under their opening bracket when an edit moves the bracket."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import count

from migrator.edits.spans import STRINGS_AND_COMMENTS

BRACKETS = re.compile(r"[][(){}]")
# A line that is indented by more than this, against the one that it continues, was meant to stand under a bracket.
WIDEST_HANGING_INDENT = 8


@dataclass
class _Bracket:
    """An open bracket. `shift` is how far the lines inside it move; with `column`, the first of them decides that."""

    margin: int
    shift: int
    column: int | None


def realigned(text: str, source_lines: Sequence[str]) -> str:
    """`text` has no line ends inside its strings. Only brackets on lines that are not in the source are looked at."""
    numbers = dict(zip(map(str.strip, source_lines), count()))
    lines = text.split("\n")
    opened: list[_Bracket] = []
    for index, line in enumerate(lines):
        code = line.strip()
        is_new = code not in numbers
        if not code or not (opened or is_new):
            continue
        margin = _margin(line)
        shift = 0
        if opened and "\t" not in line[:margin]:
            inner = opened[-1]
            if inner.column is not None and code[0] not in "#)]}":
                is_aligned = _was_aligned(source_lines, numbers.get(code), margin - inner.margin)
                inner.shift, inner.column = inner.column - margin if is_aligned else inner.shift, None
            shift = max(inner.shift, -margin)
            lines[index] = " " * (margin + shift) + line[margin:]
        masked = STRINGS_AND_COMMENTS.sub(_mask, line) if "'" in line or '"' in line or "#" in line else line
        if not opened and _closes_all(masked):
            continue
        for found in BRACKETS.finditer(masked):
            if found[0] in "([{":
                rest = masked[found.end() :]
                can_move = (is_new or shift) and rest.strip(" \\") and line.isascii() and "\t" not in line
                opened.append(_Bracket(margin, shift, found.end() + _margin(rest) + shift if can_move else None))
            elif opened:
                opened.pop()
    return "\n".join(lines)


def _closes_all(code: str) -> bool:
    depth = 0
    for bracket in BRACKETS.findall(code):
        if bracket in "([{":
            depth += 1
        elif depth:
            depth -= 1
    return not depth


def _margin(line: str) -> int:
    return len(line) - len(line.lstrip())


def _mask(found: re.Match[str]) -> str:
    return "" if found[0].startswith("#") else "_" * len(found[0])


def _was_aligned(source_lines: Sequence[str], number: int | None, indent: int) -> bool:
    """Whether the author put a line under a bracket. For a line that was edited too, its indent has to tell."""
    if number is None:
        return indent > WIDEST_HANGING_INDENT
    margin = _margin(source_lines[number])
    above = (source_lines[index] for index in reversed(range(number)))
    opening = next((line for line in above if line[:margin].strip()), "")
    return len(opening) > margin and opening[:margin].rstrip().endswith(("(", "[", "{"))
