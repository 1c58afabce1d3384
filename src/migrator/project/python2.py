"""Turns Python 2 into Python 3 with fissix."""

import ast
import difflib
import functools
import logging
import re
from collections.abc import Sequence
from typing import Any

from migrator.errors import SourceError
from migrator.project.module import Module
from migrator.project.parsing import parse

# Enough to make the text parse. They leave lines where they are.
SYNTAX_FIXERS = ("print", "except", "exec", "raise", "repr", "ne", "numliterals", "unicode", "paren", "tuple_params")
# `import` guesses from the disk, `future` would undo a true division, and the rest only restyle.
SKIPPED_FIXERS = frozenset({"import", "future", "idioms", "set_literal", "ws_comma", "buffer", "sorted"})
PYTHON2_NAMES = re.compile(
    r"\b(?:xrange|raw_input|cPickle|basestring|urllib2)\b|\.(?:iter(?:items|keys|values)|has_key)\("
)
STRAY_TABS = re.compile(r"^[ \t]+", re.MULTILINE)


def port(text: str, *, syntax_only: bool) -> str | None:
    """The text as Python 3, or None if it isn't Python 2 either."""
    from fissix.pgen2.parse import ParseError
    from fissix.pgen2.tokenize import TokenError

    # Python 3 refuses a mix of tabs and spaces that Python 2 read with tab stops of eight.
    expanded = STRAY_TABS.sub(lambda indent: indent[0].expandtabs(), text)
    for candidate in dict.fromkeys((text, expanded)):
        for print_function in (False, True):
            try:
                ported = str(_tool(syntax_only, print_function).refactor_string(candidate, "<module>"))
                parse(ported)
            except (ParseError, TokenError, SyntaxError, SourceError):
                continue
            return ported
    return None


def port_names(text: str) -> str:
    """For a module of a Python 2 program that happens to parse as Python 3."""
    if not PYTHON2_NAMES.search(text) or re.search(r"\bsix\b", text):
        return text
    return str(_tool(False, True).refactor_string(text, "<module>"))


def original_line(original: str, ported: str, line: int) -> int:
    """The line of the original that a line of the ported text came from."""
    old, new = original.split("\n"), ported.split("\n")
    if len(old) == len(new):
        return line
    for tag, start, end, new_start, new_end in _alignment(original, ported):
        if new_start < line <= new_end:
            if tag == "equal":
                return start + line - new_start
            scores = [
                difflib.SequenceMatcher(None, each.strip(), new[line - 1].strip()).ratio() for each in old[start:end]
            ]
            return start + 1 + (scores.index(max(scores)) if scores else 0)
    return line


@functools.lru_cache(maxsize=8)
def _alignment(original: str, ported: str) -> Sequence[tuple[str, int, int, int, int]]:
    return difflib.SequenceMatcher(None, original.split("\n"), ported.split("\n")).get_opcodes()


def divisions(module: Module) -> list[ast.BinOp | ast.AugAssign]:
    """The `/` operations that may have been between integers, which Python 2 rounded down."""
    found: list[ast.BinOp | ast.AugAssign] = []
    for node in ast.walk(module.tree):
        match node:
            case ast.ImportFrom(module="__future__", names=names) if any(name.name == "division" for name in names):
                return []
            case ast.BinOp(op=ast.Div()) | ast.AugAssign(op=ast.Div()) if not any(map(_is_float, ast.walk(node))):
                found.append(node)
    return found


def _is_float(node: ast.AST) -> bool:
    match node:
        case ast.Constant(value=float()) | ast.Name(id="float"):
            return True
    return False


@functools.cache
def _tool(syntax_only: bool, print_function: bool) -> Any:
    from fissix import refactor

    logging.getLogger("RefactoringTool").disabled = True
    names = SYNTAX_FIXERS if syntax_only else set(refactor.get_all_fix_names("fissix.fixes")) - SKIPPED_FIXERS
    fixers = [f"fissix.fixes.fix_{name}" for name in sorted(names) if not (print_function and name == "print")]
    return refactor.RefactoringTool(fixers, {"print_function": print_function})
