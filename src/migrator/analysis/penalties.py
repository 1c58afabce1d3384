"""Declines a regularizer or a constraint that reads a varying tensor. Each is set up once, with its variable."""

import ast

from migrator.analysis.machine import Arguments, Machine
from migrator.analysis.syntax import changed_from_outside, declared_names, dotted_name, last_word
from migrator.analysis.values import MISSING, Function, Kind, Node, Object, Value, ancestors, nodes_in, varies, walk
from migrator.project.trees import nodes_under

ADVICE = {
    "regularizer": "Give it a scale of 1, and multiply the sum of the penalties instead.",
    "constraint": "Assign the constrained value in an update of its own.",
}


def require_fixed_regularizers(machine: Machine, arguments: Arguments, syntax: ast.AST) -> None:
    for keyword, value in arguments.keywords.items():
        if (role := keyword.rpartition("_")[2]) in ADVICE:
            read = ancestors(node for found in walk(value) for node in read_by(found))
            if any(node.kind is Kind.PLACEHOLDER for node in read):
                machine.block("MG205", syntax, f"this {role} depends on a placeholder", ADVICE[role])
            elif varies(node for node in read if node.kind is Kind.TENSOR):
                machine.block("MG205", syntax, f"this {role} depends on a tensor that changes", ADVICE[role])
            elif role == "regularizer" and any(map(acts, walk(value))):  # It is now called when penalties are read.
                advice = "Do that after the model is built, for each of its variables."
                machine.block("MG205", syntax, f"this {role} also adds to a collection or a list", advice)


def acts(callback: Value) -> bool:
    """Whether a function plainly hands something on beside its result."""
    if type(callback) is not Function:
        return False
    calls = (node for node in nodes_under(callback.syntax) if isinstance(node, ast.Call))
    adds = any(last_word(call).startswith(("add_to_collection", "add_loss")) for call in calls)
    return adds or bool(changed_from_outside(callback.syntax) - declared_names(callback.syntax)[0])


def read_by(callback: Value) -> list[Node]:
    """What a function reads from around it, without calling it."""
    if type(callback) is not Function:
        return nodes_in(callback)
    paths = filter(None, map(dotted_name, nodes_under(callback.syntax)))
    return [node for path in paths for node in nodes_in(_value_around(callback, path))]


def _value_around(function: Function, path: str) -> Value:
    root, *names = path.split(".")
    if root in declared_names(function.syntax)[0]:
        return MISSING
    cell = next((scope.cells[root] for scope in function.closure.scopes() if root in scope.cells), None)
    for name in names:
        cell = cell.value.fields.get(name) if cell and isinstance(cell.value, Object) else None
    return cell.value if cell else MISSING
