"""Uses the function where slim gave an operation and its feed to load variables with.

op, feed = slim.assign_from_checkpoint(path, variables)   ->   op = slim.assign_from_checkpoint_fn(path, variables)
sess.run(op, feed)                                        ->   op(sess)
"""

import ast

from migrator.analysis.syntax import dotted_name, is_from_tensorflow, path_root, scope_of, words
from migrator.edits.editor import Editor
from migrator.project.module import Module
from migrator.project.trees import nodes_of, nodes_under
from migrator.staging.preparation import reparsed

HAVE_A_FUNCTION = words("assign_from_checkpoint assign_from_values")


def with_restores_as_functions(module: Module) -> Module:
    editor = Editor(module)
    for statement in nodes_of(module.tree, ast.Assign) if "assign_from_" in module.text else ():
        match statement:
            case ast.Assign([ast.Tuple([ast.Name(op), ast.Name(feed)]) as both], ast.Call(ast.Attribute() as maker)):
                runs = _runs_of(module, statement, op, feed) if _is_slims(module, maker) else []
                for run, session in runs:
                    editor.replace(run, f"{op}({editor.original(session)})")
                if runs:
                    editor.replace(both, op)
                    editor.rename_attribute(maker, f"{maker.attr}_fn")
    return reparsed(editor)


def _is_slims(module: Module, maker: ast.Attribute) -> bool:
    root = path_root(maker)
    return maker.attr in HAVE_A_FUNCTION and bool(
        root and (root.id == "slim" or is_from_tensorflow(module.tree, root.id))
    )


def _runs_of(module: Module, statement: ast.Assign, op: str, feed: str) -> list[tuple[ast.Call, ast.expr]]:
    """Each run and its session, if the two names have no other use."""
    nodes, runs = nodes_under(scope_of(module.tree, statement)), []
    for call in nodes:
        match call:
            case ast.Call(ast.Attribute(session, "run"), given, keywords):
                arguments = [*given, *(keyword.value for keyword in keywords)]
                if list(map(dotted_name, arguments)) == [op, feed]:
                    runs.append((call, session))
    mentions = [node for node in nodes if type(node) is ast.Name and node.id in (op, feed)]
    return runs if len(mentions) == 2 * (len(runs) + 1) else []
