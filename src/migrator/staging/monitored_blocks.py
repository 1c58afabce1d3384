"""Finds the `with` block of a monitored session, and the runs in it, which its hooks take part in."""

import ast

from migrator.analysis.syntax import has_starred, last_word, statement_of
from migrator.edits.editor import Editor
from migrator.project.trees import nodes_under, parents_in
from migrator.staging.inlining import RUNNING, first_run


def session_call(block: ast.With) -> ast.Call | None:
    match block.items:
        case [ast.withitem(ast.Call() as call, ast.Name())] if last_word(call) == "MonitoredTrainingSession":
            return None if has_starred(call) else call
    return None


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
