"""Brings into sight the runs that `ScipyOptimizerInterface` made by itself, so that they can become a step."""

import ast

from migrator.analysis.syntax import argument, dotted_name, has_starred, last_word
from migrator.edits.editor import Editor
from migrator.project.module import Module
from migrator.project.trees import nodes_of
from migrator.staging.preparation import reparsed

INTERFACE = "ScipyOptimizerInterface"
CALLBACKS = {"step_callback": 3, "loss_callback": 4}


def with_scipy_runs_in_sight(module: Module) -> Module:
    editor = Editor(module)
    names = set()
    for statement in nodes_of(module.tree, ast.Assign) if INTERFACE in module.text else ():
        made, name = statement.value, dotted_name(statement.targets[0])
        if not (isinstance(made, ast.Call) and last_word(made) == INTERFACE and name and len(made.args) < 2):
            continue
        loss = argument(made, 0, "loss")
        if loss and not has_starred(made) and editor.owns_lines(statement) and f"{name}_objective" not in module.text:
            names.add(name)
            editor.drop(made, next((keyword for keyword in made.keywords if keyword.value is loss), loss))
            editor.change(statement).after.append(f"{name}_objective = {name}.objective({editor.original(loss)})")
    for call in nodes_of(module.tree, ast.Call) if names else ():
        name, _, method = (dotted_name(call.func) or "").rpartition(".")
        if name in names and method == "minimize" and (session := argument(call, 0, "session")):
            editor.replace(call, _search(editor, call, name, session))
    return reparsed(editor)


def _search(editor: Editor, call: ast.Call, name: str, session: ast.expr) -> str:
    feed, watched = argument(call, 1, "feed_dict"), argument(call, 2, "fetches")
    fetches = ", ".join([f"{name}_objective", *map(editor.original, filter(None, [watched]))])
    run = ", ".join([f"[{fetches}]", *map(editor.original, filter(None, [feed]))])
    given = {keyword: argument(call, position, keyword) for keyword, position in CALLBACKS.items()}
    callbacks = "".join(f", {keyword}={editor.original(value)}" for keyword, value in given.items() if value)
    return f"{name}.search(lambda: {editor.original(session)}.run({run}){callbacks})"
