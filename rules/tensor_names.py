"""Names of tensors: as labels for summaries and messages, and as the way to a variable."""

import ast
import operator
from functools import partial

from migrator.analysis.graph_collections import knows_its_name
from migrator.analysis.trace import Blocker, Load
from migrator.analysis.values import Kind, Role, has_kind, has_role
from migrator.project.module import Module
from migrator.project.trees import parents_in
from migrator.staging.residue import passes_by_position
from migrator.staging.rewrite import Rewrite
from migrator.staging.wiring import View

PLACING = ("device", "colocate_with")


def apply(rewrite: Rewrite) -> None:
    for attribute, module in rewrite.trace.labels.items():
        editor, owner = rewrite.editor(module), attribute.value
        is_of_op = isinstance(owner, ast.Attribute) and owner.attr == "op"
        template = rewrite.piece(module, "op_name") + "({})"
        tensor = owner.value if isinstance(owner, ast.Attribute) and is_of_op else owner
        editor.replace(attribute, editor.filled(template if is_of_op else f'({template} + ":0")', tensor))
    for module, attribute, _ in rewrite.attributes(Kind.VARIABLE, "op"):
        parent = parents_in(module.tree)[attribute]
        if isinstance(parent, ast.Attribute) and parent.attr == "name" and parent not in rewrite.trace.labels:
            editor = rewrite.editor(module)
            editor.replace(parent, editor.filled(rewrite.piece(module, "variable_name") + "({})", attribute.value))
        elif isinstance(parent, ast.Attribute) and parent.attr == "device":
            _replace_device(rewrite, module, parent)
    for module, attribute, use in rewrite.attributes(Kind.TENSOR, "name"):
        if knows_its_name(use.receiver) and attribute not in rewrite.trace.labels:
            editor = rewrite.editor(module)
            editor.replace(attribute, editor.filled(rewrite.piece(module, "collected_name") + "({})", attribute.value))
    for module, call, _, _ in rewrite.methods(Kind.GRAPH, "get_tensor_by_name"):
        if all(getattr(value, "name", "") == "by_name" for value in rewrite.values(call)):
            rewrite.replaced.add(call)
            editor = rewrite.editor(module)
            editor.replace(call, editor.filled(rewrite.piece(module, "variable_named") + "({})", call.args[0]))
    for lookups in rewrite.trace.lookups.values():
        _replace_lookup(rewrite, lookups)
    fetches = {fetch.syntax: (site.frame.module, fetch) for site in rewrite.trace.sites for fetch in site.fetches}
    for syntax, (module, fetch) in fetches.items():
        if has_role(fetch.value, Role.VARIABLE_NAME):
            editor = rewrite.editor(module)
            editor.replace(syntax, editor.filled(rewrite.piece(module, "variable_named") + "({})", syntax))


def _replace_device(rewrite: Rewrite, module: Module, read: ast.Attribute) -> None:
    """An operation knew only the device that was asked for, where a variable now tells the one that it is on."""
    if any(resolved.name in PLACING for _, resolved in rewrite.resolved_calls.values()):
        message = "the device that was asked for a variable is not kept in TensorFlow 2"
        raise Blocker("MG201", module, read, message, "Read the variable's own `device`.")
    rewrite.editor(module).replace(read, '""')


def _replace_lookup(rewrite: Rewrite, lookups: list[Load]) -> None:
    """A step gets the tensors that vary from its sections. Anything else has to be found where it is."""
    module, syntax = lookups[0].frame.module, lookups[0].syntax
    if any(rewrite.plan.layout.bears(load.value) for load in lookups):
        if any(syntax in code.mentions for code in rewrite.plan.codes):
            rewrite.replaced.add(syntax)
            return
        is_gone = all(rewrite.plan.residue.is_gone(load.value) for load in lookups)
        if not isinstance(syntax, ast.Call) or is_gone or _is_dropped_key(rewrite, syntax):
            return
    editor, name = rewrite.editor(module), syntax.args[0] if isinstance(syntax, ast.Call) and syntax.args else syntax
    views = ((View(load.frame, load.time), partial(operator.is_, load.value)) for load in lookups)
    rewrite.replaced.add(syntax)
    if all(has_kind(load.value, Kind.VARIABLE) for load in lookups):
        editor.replace(syntax, editor.filled(rewrite.piece(module, "variable_named") + "({})", name))
    elif len(paths := {rewrite.wiring.path_to(*view) for view in views}) == 1 and (path := paths.pop()):
        editor.replace(syntax, path)
    else:
        message = "the tensor that has this name is out of sight here"
        raise Blocker("MG203", module, syntax, message, "Keep it in a variable, and use that.")


def _is_dropped_key(rewrite: Rewrite, syntax: ast.expr) -> bool:
    runs = [run for run in rewrite.plan.runs if any(feed.key_syntax is syntax for feed in run.site.feeds)]
    return bool(runs) and all(map(passes_by_position, runs))
