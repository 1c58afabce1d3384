"""Writes a feed dict or a fetch list into the run that follows it, where nothing else uses it."""

import ast
from collections import Counter
from functools import partial

from migrator.analysis.syntax import FUNCTIONS, blocks_of, has_call, nodes_under, own_nodes
from migrator.edits.editor import Editor


def inline_literals(editor: Editor) -> None:
    tree = editor.module.tree
    for scope in [tree, *(node for node in nodes_under(tree) if isinstance(node, FUNCTIONS))]:
        blocks = [
            block
            for node in [scope, *own_nodes(scope.body)]
            if node is scope or isinstance(node, ast.stmt) and not isinstance(node, (*FUNCTIONS, ast.ClassDef))
            for block in blocks_of(node)
        ]
        pairs = [pair for block in blocks for index in range(len(block)) for pair in _pairs(editor, block, index)]
        if not pairs:
            continue
        inlined = Counter(name.id for _, name in pairs)
        reads = Counter(
            node.id for node in nodes_under(scope) if isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Store)
        )
        for assignment, name in pairs:
            if reads[name.id] == inlined[name.id]:
                editor.remove(assignment)
                editor.replace(name, partial(editor.render, assignment.value))


def _pairs(editor: Editor, block: list[ast.stmt], index: int) -> list[tuple[ast.Assign, ast.Name]]:
    """The assignments of literals just above a run, each with the argument of the run that reads it."""
    run = getattr(block[index], "value", None)
    while isinstance(run, ast.Subscript):
        run = run.value
    if not (isinstance(run, ast.Call) and isinstance(run.func, ast.Attribute) and run.func.attr in ("run", "eval")):
        return []
    given = {
        node.id: node
        for node in [*run.args, *(keyword.value for keyword in run.keywords)]
        if isinstance(node, ast.Name)
    }
    pairs: list[tuple[ast.Assign, ast.Name]] = []
    for statement in reversed(block[max(0, index - 2) : index]):
        match statement:
            case ast.Assign(targets=[ast.Name(id=name)], value=ast.Dict() | ast.List() as literal) if (
                name in given and _is_for_run(literal)
            ):
                in_order = not (has_call(literal) and any(has_call(other.value) for other, _ in pairs))
                if (
                    in_order
                    and editor.owns_lines(statement)
                    and "#" not in editor.moved_text(statement).partition("=")[2]
                ):
                    pairs.append((statement, given.pop(name)))
                    continue
        break
    return pairs


def _is_for_run(literal: ast.Dict | ast.List) -> bool:
    members = literal.elts if isinstance(literal, ast.List) else [*literal.keys, *literal.values]
    return bool(members) and None not in members
