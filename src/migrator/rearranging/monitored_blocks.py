"""Finds the `with` block of a monitored session, and the runs in it, which its hooks take part in."""

import ast

from migrator.analysis.syntax import (
    argument,
    has_starred,
    last_word,
    list_appended_to,
    names_in,
    statement_of,
    statements_above,
)
from migrator.edits.editor import Editor
from migrator.project.trees import nodes_under, parents_in
from migrator.rearranging.inlining import RUNNING, first_run


def session_call(block: ast.With) -> ast.Call | None:
    match block.items:
        case [ast.withitem(ast.Call() as call, ast.Name())] if last_word(call) == "MonitoredTrainingSession":
            return None if has_starred(call) else call
    return None


def hooks_of(tree: ast.Module, block: ast.With) -> list[ast.expr]:
    """What its lists of hooks certainly hold."""
    call = session_call(block)
    lists = [argument(call, 4, "hooks"), argument(call, 5, "chief_only_hooks")] if call else []
    return [member for hooks in lists for member in _members(tree, block, hooks)]


def _members(tree: ast.Module, block: ast.With, hooks: ast.expr | None) -> list[ast.expr]:
    """The list is a literal, or a name for one that is only appended to."""
    if not isinstance(hooks, ast.Name):
        return hooks.elts if isinstance(hooks, ast.List) else []
    members: list[ast.expr] = []
    for statement in statements_above(tree, block):
        match statement:
            case ast.Assign([ast.Name(hooks.id)], ast.List(listed)):
                return listed + members
            case ast.Expr(ast.Call(args=[added])) if list_appended_to(statement) == hooks.id:
                members.insert(0, added)
            case _ if hooks.id in names_in(statement):
                break
    return []


def runs_in(editor: Editor, block: ast.With) -> list[ast.Call]:
    """None of them unless the session is only run, in plain statements, and asked whether to stop."""
    tree, name = editor.module.tree, last_word(block.items[0].optional_vars or block)
    reads = (node for node in nodes_under(block) if type(node) is ast.Name and node.id == name)
    users = [parents_in(tree)[node] for node in reads if type(node.ctx) is ast.Load]
    runs = []
    for user in [user for user in users if getattr(user, "attr", "") != "should_stop"]:
        statement = statement_of(tree, user)
        run = first_run(getattr(statement, "value", None)) if isinstance(statement, RUNNING) else None
        if not (run and run.func is user and run.args and editor.owns_lines(statement)) or has_starred(run):
            return []
        runs.append(run)
    return runs
