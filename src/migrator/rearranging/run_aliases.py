"""Spells out a run that goes by another name, as after `run = sess.run` or `now = global_step.eval`."""

import ast
import re

from migrator.analysis.syntax import dotted_name, names_bound_by, scope_of
from migrator.edits.editor import Editor
from migrator.project.module import Module
from migrator.project.trees import nodes_of, nodes_under, parents_in
from migrator.staging.preparation import reparsed

ALIAS = re.compile(r"= *[\w.]+\.(run|eval)\b(?! *[(.])")


def without_run_aliases(module: Module) -> Module:
    if not ALIAS.search(module.text):
        return module
    editor = Editor(module)
    for statement in nodes_of(module.tree, ast.Assign):
        match statement:
            case ast.Assign([ast.Name() as alias], ast.Attribute(ast.Name() as owner, "run" | "eval") as method):
                if editor.owns_lines(statement) and (uses := _calls_by(module, alias, owner)):
                    editor.remove(statement)
                    for use in uses:
                        editor.replace(use, dotted_name(method) or "")
    return reparsed(editor)


def _calls_by(module: Module, alias: ast.Name, owner: ast.Name) -> list[ast.Name]:
    """The uses of the alias, if each is a call, and both names keep their meaning from here on."""
    scope, parents = scope_of(module.tree, alias), parents_in(module.tree)
    nodes = nodes_under(scope)
    binders = [
        [node for node in nodes if name in names_bound_by(node) or getattr(node, "arg", None) == name]
        for name in (alias.id, owner.id)
    ]
    uses = [node for node in nodes if type(node) is ast.Name and node.id == alias.id and node is not alias]
    is_steady = binders[0] == [alias] and len(binders[1]) == 1 and not isinstance(scope, ast.ClassDef)
    is_called = all(getattr(parents[use], "func", None) is use for use in uses)
    return uses if is_steady and is_called and (scope is not module.tree or _is_a_script(module, alias)) else []


def _is_a_script(module: Module, alias: ast.Name) -> bool:
    """A global that is set in a block, such as that of its session, is not there for other modules to import."""
    return parents_in(module.tree)[alias] not in module.tree.body
