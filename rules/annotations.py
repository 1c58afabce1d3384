"""Annotations that name TensorFlow 1's classes get the new names, or go where the class is gone."""

import ast
from collections.abc import Iterator
from contextlib import suppress

from migrator import tfapi
from migrator.analysis.definitions import defaults_of
from migrator.analysis.symbols import Resolved, resolve
from migrator.analysis.syntax import FUNCTIONS, imported_path, scope_of
from migrator.analysis.values import Kind, has_kind
from migrator.edits.editor import Editor
from migrator.project.module import Module
from migrator.project.trees import functions_in, nodes_of, nodes_under, parents_in
from migrator.staging.rewrite import Rewrite

Annotated = ast.arg | ast.AnnAssign | ast.FunctionDef | ast.AsyncFunctionDef


def apply(rewrite: Rewrite) -> None:
    for module in rewrite.program.active:
        for holder, annotation in _annotations(module):
            outdated = dict(_outdated_names(module, annotation))
            is_lost = not all(_has_successor(resolved) for resolved in outdated.values())
            if is_lost or (outdated and isinstance(annotation, ast.Constant)) or _holds_spec(rewrite, holder):
                _drop(rewrite.editor(module), holder, annotation)
                continue
            for path, resolved in outdated.items():
                rewrite.editor(module).replace(path, _successor(rewrite, module, resolved))


def _holds_spec(rewrite: Rewrite, holder: Annotated) -> bool:
    """What was a placeholder is no longer a `tf.Tensor`."""
    value = holder.value if isinstance(holder, ast.AnnAssign) else None
    return isinstance(value, ast.Call) and any(has_kind(each, Kind.PLACEHOLDER) for each in rewrite.values(value))


def _annotations(module: Module) -> Iterator[tuple[Annotated, ast.expr]]:
    holders: list[Annotated] = [
        *nodes_of(module.tree, ast.arg),
        *nodes_of(module.tree, ast.AnnAssign),
        *functions_in(module.tree),
    ]
    for holder in holders:
        if annotation := holder.returns if isinstance(holder, FUNCTIONS) else holder.annotation:
            yield holder, annotation


def _outdated_names(module: Module, annotation: ast.expr) -> Iterator[tuple[ast.expr, Resolved]]:
    if isinstance(annotation, ast.Constant) and isinstance(annotation.value, str):
        with suppress(SyntaxError, ValueError):
            annotation = ast.parse(annotation.value, mode="eval").body
    paths = [node for node in nodes_under(annotation) if isinstance(node, ast.Name | ast.Attribute)]
    inner = {path.value for path in paths if isinstance(path, ast.Attribute)}
    for path in (path for path in paths if path not in inner):
        resolved = resolve(imported_path(module.tree, path))
        if resolved and (resolved.through_v1 or not tfapi.exists_in_tf2(resolved.spelling)):
            yield path, resolved


def _has_successor(resolved: Resolved) -> bool:
    """People also annotate with a function, as in `x: tf.placeholder`, which names no type."""
    symbol = resolved.symbol
    is_class = resolved.spelling.rpartition(".")[2][:1].isupper() and not resolved.rest
    return bool(symbol and is_class and (symbol.target or (symbol.piece or "")[:1].isupper()))


def _successor(rewrite: Rewrite, module: Module, resolved: Resolved) -> str:
    assert resolved.symbol
    target, piece = resolved.symbol.target, resolved.symbol.piece or ""
    return rewrite.dotted(module, target) if target else rewrite.piece(module, piece)


def _drop(editor: Editor, holder: Annotated, annotation: ast.expr) -> None:
    tree = editor.module.tree
    start, end = editor.span(annotation)
    if isinstance(holder, FUNCTIONS):
        arrow = editor.text.rindex("->", 0, start)
        editor.replace_span(editor.text.rindex(")", 0, arrow) + 1, editor.text.index(":", end), "")
    elif isinstance(holder, ast.arg):
        editor.replace(holder, holder.arg)
        function = scope_of(tree, holder)
        assert isinstance(function, FUNCTIONS)
        if default := dict(defaults_of(function)).get(holder.arg):
            gap = editor.span(holder)[1], editor.span(default)[0]
            if editor.text[slice(*gap)] == " = ":
                editor.replace_span(*gap, "=")
    elif holder.value and not isinstance(parents_in(tree)[holder], ast.ClassDef):
        editor.replace_span(editor.span(holder.target)[1], editor.text.index("=", end), " ")
    else:
        editor.replace(annotation, "object")  # Without an annotation, a field or a declaration would not be one.
