"""Brings a converted module's imports in line with its code."""

import ast
import textwrap
from dataclasses import dataclass, field

from migrator import tfapi
from migrator.analysis.symbols import resolve
from migrator.analysis.syntax import own_statements
from migrator.edits.editor import BLANK, Editor
from migrator.project.trees import imports_in, nodes_of

SUPPORT_MODULE = "tf2_support"
STANDARD = ("import builtins", "import contextlib", "import copy", "import functools")


@dataclass
class Needs:
    """What a module's new code relies on: pieces of the support module, import lines, and calls to make first."""

    pieces: set[str] = field(default_factory=set)
    lines: set[str] = field(default_factory=set)
    calls: list[str] = field(default_factory=list)


def _full_name(statement: ast.Import | ast.ImportFrom, alias: ast.alias) -> str:
    name = f"{statement.module}.{alias.name}" if isinstance(statement, ast.ImportFrom) else alias.name
    return name.replace("tf_slim", "tensorflow.contrib.slim", 1).removesuffix(".*")


def _survives(name: str) -> bool:
    resolved = resolve(name)
    return resolved is None or (
        not resolved.through_v1 and (not resolved.spelling or tfapi.exists_in_tf2(resolved.spelling))
    )


def tidy_imports(editor: Editor, needs: Needs, used_before: set[str], exports: bool) -> str:
    """`exports` says that other modules may take names from this one, so an import that looks unused can be needed."""
    module = editor.module
    used = {node.id for node in nodes_of(module.tree, ast.Name)}
    used |= {call.partition("(")[0].partition(".")[0] for call in needs.calls}
    statements = sorted(imports_in(module.tree), key=lambda n: n.lineno)
    on_tensorflow = [
        s for s in statements if not getattr(s, "level", 0) and any(resolve(_full_name(s, a)) for a in s.names)
    ]
    lines = {line for line in needs.lines if line.split()[-1] in used}
    for statement in on_tensorflow:
        kept = []
        for alias in statement.names:
            name, bound = _full_name(statement, alias), alias.asname or alias.name.partition(".")[0]
            is_dead = bound not in used and bound in used_before and not exports
            if name == "tensorflow.compat.v1" and bound == "tf" and not is_dead:
                editor.replace(statement, "import tensorflow as tf")
                kept = statement.names
            elif resolve(name) is None or (_survives(name) and not is_dead):
                kept.append(alias)
        if not kept:
            editor.remove(statement)
        elif len(kept) < len(statement.names):
            head = f"from {statement.module} import" if isinstance(statement, ast.ImportFrom) else "import"
            editor.replace(statement, f"{head} {', '.join(map(ast.unparse, kept))}")
    present = {ast.unparse(s) for s in statements if lines and s in module.tree.body and s not in editor.changes}
    added = sorted(
        lines - present - set(STANDARD), key=lambda line: (SUPPORT_MODULE in line, line.startswith("from"), line)
    )
    if pieces := sorted(needs.pieces & used):
        added.append(_from_support(pieces, editor.step))
    standard = sorted((lines - present) & set(STANDARD))
    first = next((s for s in module.tree.body if s in statements and getattr(s, "module", "") != "__future__"), None)
    if (
        standard
        and first
        and editor.owns_lines(first)
        and all(map(_is_header, module.tree.body[: module.tree.body.index(first)]))
    ):
        editor.change(first).before.extend(standard)
        editor.change(first).keeps_comments_above = True
    else:
        added[:0] = standard
    _insert(editor, on_tensorflow, added + ([BLANK, *needs.calls, BLANK] if needs.calls else []))
    editor.clear_empty_blocks(module.tree)
    for cramped in editor.cramped():
        # Only a statement with lines of its own can be taken out; the last check reports one that had to go.
        editor.change(cramped).removed = False
    editor.seal()
    return editor.result()


def _is_header(statement: ast.stmt) -> bool:
    return isinstance(statement, ast.ImportFrom) or isinstance(getattr(statement, "value", None), ast.Constant)


def _from_support(pieces: list[str], step: str) -> str:
    line = f"from {SUPPORT_MODULE} import {', '.join(pieces)}"
    wrapped = textwrap.fill(", ".join(pieces) + ",", 96, initial_indent=step, subsequent_indent=step)
    return line if len(line) <= 100 else f"from {SUPPORT_MODULE} import (\n{wrapped}\n)"


def _insert(editor: Editor, on_tensorflow: list[ast.Import | ast.ImportFrom], lines: list[str]) -> None:
    """New imports follow the run of imports that holds TensorFlow's, which may come after settings that it needs."""
    body = editor.module.tree.body
    if not lines or not body:
        return
    top = [s for s in body if any(node in on_tensorflow for node in own_statements([s]))]
    is_header = [
        isinstance(s, ast.Import | ast.ImportFrom) or (i == 0 and ast.get_docstring(editor.module.tree) is not None)
        for i, s in enumerate(body)
    ]
    index = body.index(top[0]) if top and is_header[body.index(top[0])] else 0
    if not is_header[index]:
        editor.change(body[0]).before.extend([*lines, BLANK])
        return
    while (
        index + 1 < len(body)
        and is_header[index + 1]
        and editor.owns_lines(body[index + 1])
        and body[index + 1].lineno - (body[index].end_lineno or 0) <= 2
    ):
        index += 1
    editor.change(body[index]).after.extend(lines)
