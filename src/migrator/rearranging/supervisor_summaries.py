"""Brings into sight the summary that a `Supervisor` merged by itself, where the program fetches `sv.summary_op`."""

import ast

from migrator.analysis.syntax import argument, dotted_name, has_starred, last_word
from migrator.edits.editor import Editor
from migrator.project.module import Module
from migrator.project.trees import nodes_of
from migrator.staging.preparation import reparsed

POSITION = 8


def with_summary_in_sight(module: Module) -> Module:
    editor = Editor(module)
    paths = nodes_of(module.tree, ast.Attribute) if "Supervisor(" in module.text else []
    for statement in nodes_of(module.tree, ast.Assign) if paths else ():
        made, name = statement.value, dotted_name(statement.targets[0])
        tf, _, member = (dotted_name(getattr(made, "func", made)) or "").partition(".train.")
        if not (isinstance(made, ast.Call) and last_word(made) == member == "Supervisor" and name):
            continue
        reads = [path for path in paths if dotted_name(path) == f"{name}.summary_op"]
        merged = f"{name}_summary"
        if reads and not has_starred(made) and editor.owns_lines(statement) and merged not in module.text:
            given = argument(made, POSITION, "summary_op")
            if given is None or dotted_name(given) or isinstance(given, ast.Constant):
                source = editor.original(given) if given else f"{tf}.summary.merge_all()"
                editor.change(statement).before.append(f"{merged} = {source}")
                for read in reads:
                    editor.replace(read, merged)
    return reparsed(editor)
