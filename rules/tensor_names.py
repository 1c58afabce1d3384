"""Names of tensors: as labels for summaries and messages, and as the way to a variable."""

import ast

from migrator.analysis.graph_collections import knows_its_name
from migrator.analysis.values import Kind, Role, has_role
from migrator.project.trees import parents_in
from migrator.staging.rewrite import Rewrite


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
    for module, attribute, use in rewrite.attributes(Kind.TENSOR, "name"):
        if knows_its_name(use.receiver) and attribute not in rewrite.trace.labels:
            editor = rewrite.editor(module)
            editor.replace(attribute, editor.filled(rewrite.piece(module, "collected_name") + "({})", attribute.value))
    for module, call, _, _ in rewrite.methods(Kind.GRAPH, "get_tensor_by_name"):
        if all(getattr(value, "name", "") == "by_name" for value in rewrite.values(call)):
            rewrite.replaced.add(call)
            editor = rewrite.editor(module)
            editor.replace(call, editor.filled(rewrite.piece(module, "variable_named") + "({})", call.args[0]))
    fetches = {fetch.syntax: (site.frame.module, fetch) for site in rewrite.trace.sites for fetch in site.fetches}
    for syntax, (module, fetch) in fetches.items():
        if has_role(fetch.value, Role.VARIABLE_NAME):
            editor = rewrite.editor(module)
            editor.replace(syntax, editor.filled(rewrite.piece(module, "variable_named") + "({})", syntax))
