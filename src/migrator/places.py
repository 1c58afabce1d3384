"""Puts findings at their places in the user's own text, which preparation may have rearranged."""

import ast
import difflib
from collections.abc import Sequence

from migrator.analysis.programs import Program
from migrator.analysis.trace import Blocker
from migrator.findings import Finding
from migrator.project.module import Module


class Places:
    def __init__(self, original: Program) -> None:
        self.original = original
        self._matches: dict[Module, Sequence[tuple[str, int, int, int, int]]] = {}

    def blocker(self, blocker: Blocker) -> Finding:
        return self.finding(
            blocker.module, blocker.syntax, blocker.code, blocker.message, blocker.advice, fixable=False
        )

    def finding(
        self, module: Module, syntax: ast.AST, code: str, message: str, advice: str, *, fixable: bool
    ) -> Finding:
        original = self.original.modules[module.path]
        line, start = getattr(syntax, "lineno", 1), getattr(syntax, "col_offset", 0)
        lines, theirs = module.lines, original.lines
        encoded = lines[line - 1].encode()
        end = getattr(syntax, "end_col_offset", None) if getattr(syntax, "end_lineno", None) == line else None
        column, excerpt = len(encoded[:start].decode(errors="ignore")), encoded[start:end].decode(errors="ignore")
        if module is not original:
            line = self._original_line(module, original, line, excerpt)
            if theirs[line - 1][column : column + len(excerpt)] != excerpt:
                column = max(theirs[line - 1].find(excerpt[:20]), 0)
        return Finding(
            module.path,
            line,
            column + 1,
            code,
            message,
            advice,
            fixable,
            line,
            min(column + len(excerpt), len(theirs[line - 1])) + 1,
        )

    def _original_line(self, module: Module, original: Module, line: int, excerpt: str) -> int:
        theirs = original.lines
        if module not in self._matches:
            self._matches[module] = difflib.SequenceMatcher(None, theirs, module.lines).get_opcodes()
        kind, low, high, start, _ = next(code for code in self._matches[module] if code[3] < line <= code[4])
        if kind == "equal":
            return low + line - start
        return min(next((index for index in range(low, high) if excerpt[:20] in theirs[index]), low) + 1, len(theirs))
