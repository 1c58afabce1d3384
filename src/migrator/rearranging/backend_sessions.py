"""Takes out Keras's `set_session`, which programs call for a session's memory settings, where no graph is shared."""

import ast
import re

from migrator.analysis.keras_in_graphs import runs_models_in_a_graph
from migrator.analysis.programs import Program
from migrator.analysis.syntax import dotted_name, has_call, imported_path
from migrator.edits.editor import Editor
from migrator.project.module import Module
from migrator.project.trees import imports_in, nodes_of
from migrator.staging.preparation import reparsed

SET_SESSION = re.compile(r"(tensorflow\.(compat\.v1\.|python\.)?)?keras\.backend\.(tensorflow_backend\.)?set_session")


def without_backend_sessions(program: Program) -> Program:
    setting = [module for module in program.active if "set_session" in module.text]
    if not setting or runs_models_in_a_graph(program.active):
        return program
    return program.with_modules(map(_without_calls, setting))


def _without_calls(module: Module) -> Module:
    editor = Editor(module)
    reads = [name.id for name in nodes_of(module.tree, ast.Name)]
    for statement in nodes_of(module.tree, ast.Expr):
        call = statement.value
        if not isinstance(call, ast.Call) or len(call.args) != 1 or not editor.owns_lines(statement):
            continue
        if SET_SESSION.fullmatch(imported_path(module.tree, call.func)):
            reads.remove((dotted_name(call.func) or "").partition(".")[0])
            if has_call(call.args[0]):
                editor.replace(call, editor.filled("{}", call.args[0]))
            else:
                editor.remove(statement)
    for line in imports_in(module.tree):
        name = line.names[0].asname or line.names[0].name
        is_for_it = re.search(r"keras\.backend|keras import backend", ast.unparse(line))
        if is_for_it and len(line.names) == 1 and name.isidentifier() and name not in reads:
            editor.remove(line)
    return reparsed(editor)
