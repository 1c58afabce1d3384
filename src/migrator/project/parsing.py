"""Reads and parses files within the documented limits."""

import ast
import warnings
from itertools import accumulate
from pathlib import Path

from migrator.errors import LimitError, SourceError
from migrator.project.notebook import read_notebook
from migrator.project.source import Source, read_script
from migrator.project.trees import children, nodes_under

MAX_CODE_BYTES = 2_000_000
MAX_NOTEBOOK_BYTES = 100_000_000
MAX_DEPTH = 1_000


def read_bytes(path: Path) -> bytes:
    """The file's bytes, cut just past the limit so that `decode` can refuse it."""
    try:
        with path.open("rb") as file:
            return file.read(min(path.stat().st_size, _size_limit(path)) + 1)
    except OSError as error:
        raise SourceError(f"the file can't be read: {error.strerror}") from error


def decode(path: Path, raw: bytes) -> Source:
    if len(raw) > _size_limit(path):
        raise LimitError(f"the file is larger than the limit of {_size_limit(path) // 1_000_000} MB")
    source = read_notebook(path, raw) if path.suffix == ".ipynb" else read_script(path, raw)
    if len(source.text) > MAX_CODE_BYTES + 1:
        raise LimitError(f"the code is larger than the limit of {MAX_CODE_BYTES // 1_000_000} MB")
    return source


def parse(text: str) -> ast.Module:
    try:
        with warnings.catch_warnings(action="ignore"):  # Invalid escapes in the user's strings.
            tree = ast.parse(text)
    except SyntaxError as error:
        kind = LimitError if error.msg.startswith("too many") else SourceError
        raise kind(f"the file can't be parsed: {error.msg}", error.lineno or 1, error.offset or 1) from error
    except ValueError as error:
        raise SourceError(f"the file can't be parsed: {error}") from error
    except (RecursionError, MemoryError) as error:
        raise _too_deep(1) from error
    _check_depth(tree, text)
    return tree


def _size_limit(path: Path) -> int:
    return MAX_NOTEBOOK_BYTES if path.suffix == ".ipynb" else MAX_CODE_BYTES


def _check_depth(tree: ast.Module, text: str) -> None:
    if len(nodes_under(tree)) <= MAX_DEPTH:
        return
    starts = [0, *accumulate(len(line) + 1 for line in text.split("\n"))]
    pending: list[tuple[ast.AST, int, int]] = [(tree, 0, 1)]
    while pending:
        node, depth, line = pending.pop()
        if depth > MAX_DEPTH:
            raise _too_deep(line)
        if isinstance(node, ast.stmt):
            line = node.lineno
            # Each level takes at least a character, so short statements need no visit.
            if depth + starts[node.end_lineno or line] - starts[line - 1] < MAX_DEPTH:
                continue
        pending.extend((child, depth + 1, line) for child in children(node))


def _too_deep(line: int) -> LimitError:
    return LimitError(f"the code is nested more deeply than the limit of {MAX_DEPTH:,} levels", line)
