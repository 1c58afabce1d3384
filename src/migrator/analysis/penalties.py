"""Declines a regularizer or a constraint that reads a varying tensor. Each is set up once, with its variable."""

import ast

from migrator.analysis.machine import Arguments, Machine
from migrator.analysis.syntax import declared_names, dotted_name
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
