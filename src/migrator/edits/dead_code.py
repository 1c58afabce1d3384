"""Tidies new functions: takes out what only made sense while operations were kept for later runs."""

import ast
from collections.abc import Iterator

from migrator.analysis.syntax import declared_names, last_word, own_statements, words
from migrator.edits.editor import Editor
from migrator.edits.plain_forms import as_a_loop, return_from_inside
from migrator.project.module import Module
from migrator.project.trees import functions_in, nodes_under

# What these give is of no use once they have run.
UPDATES = words("minimize apply_gradients assign assign_add assign_sub group")
READ_BY_TEXT = words("locals vars eval exec")


def tidy_new_functions(editor: Editor, before: Module) -> None:
    old = {function.name for function in functions_in(before.tree)}
    for function in (each for each in functions_in(editor.module.tree) if each.name not in old):
        read = set(_names_needed(function))
        unread = declared_names(function)[0] - read if read.isdisjoint(READ_BY_TEXT) else frozenset()
        for statement in own_statements(function.body):
            _tidy(editor, statement, unread)
            as_a_loop(editor, function, statement)
        return_from_inside(editor, function)


def _names_needed(function: ast.AST) -> Iterator[str]:
    for node in nodes_under(function):
        if type(node) is ast.Name and type(node.ctx) is not ast.Store:
            yield node.id
        elif type(node) is ast.AugAssign:
            yield last_word(node.target)
        elif type(node) is ast.Nonlocal:
            yield from node.names


def _tidy(editor: Editor, statement: ast.stmt, unread: frozenset[str]) -> None:
    match statement:
        case ast.Assign([ast.Name(name)], ast.Name(same)) if name == same:
            _remove(editor, statement)
        case ast.Assign([ast.Name(name)], ast.Constant(None)) if name in unread:
            _remove(editor, statement)
        case ast.Assign([ast.Name(name)], ast.Call() as call) if name in unread and last_word(call) in UPDATES:
            if editor.span(call)[1] == editor.span(statement)[1]:  # No brackets stand around it.
                editor.replace_span(editor.span(statement)[0], editor.span(call)[0], "")


def _remove(editor: Editor, statement: ast.stmt) -> None:
    if editor.owns_lines(statement) and "#" not in editor.moved_text(statement):
        editor.remove(statement)
