"""Replaces spans of a module's text. Replacements nest, and are computed last, so one can quote another."""

import ast
import re
from bisect import bisect_left
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import accumulate

from migrator.project.module import Module

Text = str | Callable[[], str]

# Stands for a line end inside a string literal, so that indenting code leaves the string alone.
STRING_BREAK = "\ue000"
STRINGS_AND_COMMENTS = re.compile(
    r"""\#[^\n]*|\"\"\"(?:[^\\"]++|\\.|")*?\"\"\"|'''(?:[^\\']++|\\.|')*?'''"""
    r"""|"(?:[^"\\\n]++|\\.)*+"|'(?:[^'\\\n]++|\\.)*+'""",
    re.DOTALL,
)


def resolve(text: Text) -> str:
    return text if isinstance(text, str) else text()


@lru_cache(maxsize=16)  # One text has several editors in a row.
def _with_string_breaks(text: str) -> str:
    if '"""' not in text and "'''" not in text and "\\\n" not in text:
        return text
    return STRINGS_AND_COMMENTS.sub(lambda found: found[0].replace("\n", STRING_BREAK), text)


def standalone(expression: str) -> str:
    """An expression that was cut out of brackets needs its own if it goes on over several lines."""
    if "\n" not in expression:
        return expression
    try:
        ast.parse(expression.replace(STRING_BREAK, ""), mode="eval")
    except SyntaxError:
        return f"({expression})"
    return expression


@dataclass(eq=False, slots=True)
class Edit:
    start: int
    end: int
    order: int
    text: Text
    active: bool = False


class Spans:
    def __init__(self, module: Module) -> None:
        self.module = module
        self.source_lines = module.lines
        self._edits: list[Edit] = []
        self._starts: list[int] = []

    @cached_property
    def line_starts(self) -> list[int]:
        return [0, *accumulate([len(line) + 1 for line in self.source_lines])]

    @cached_property
    def text(self) -> str:
        return _with_string_breaks(self.module.text)

    @property
    def has_edits(self) -> bool:
        return bool(self._edits)

    def offset(self, line: int, byte_column: int) -> int:
        text = self.source_lines[line - 1]
        column = byte_column if text.isascii() else len(text.encode()[:byte_column].decode(errors="ignore"))
        return self.line_starts[line - 1] + column

    def span(self, node: ast.AST) -> tuple[int, int]:
        position = vars(node)
        return self.offset(position["lineno"], position["col_offset"]), self.offset(
            position["end_lineno"], position["end_col_offset"]
        )

    def original(self, node: ast.AST) -> str:
        start, end = self.span(node)
        return self.text[start:end]

    def replace(self, node: ast.AST, text: Text) -> None:
        """Inside `text`, `render(node)` gives the node with the earlier edits only."""
        self.replace_span(*self.span(node), text)

    def replace_span(self, start: int, end: int, text: Text) -> None:
        self._edits.append(Edit(start, end, len(self._edits), text))

    def filled(self, template: str, *nodes: ast.AST) -> Callable[[], str]:
        """Text for an edit: `template` with each `{}` filled by a node, as it is once all edits are made."""
        return lambda: template.format(*map(self.render, nodes))

    def render(self, node: ast.AST) -> str:
        return self.render_span(*self.span(node))

    def render_span(self, start: int, end: int) -> str:
        if len(self._starts) != len(self._edits):
            self._edits.sort(key=lambda edit: (edit.start, -edit.end, -edit.order))
            self._starts = [edit.start for edit in self._edits]
        parts, position = [], start
        for edit in self._edits[bisect_left(self._starts, start) : bisect_left(self._starts, end)]:
            if edit.start >= position and edit.end <= end and not edit.active:
                edit.active = True
                parts += [self.text[position : edit.start], resolve(edit.text)]
                edit.active, position = False, edit.end
        return "".join([*parts, self.text[position:end]])
