"""Declines a regularizer that depends on an input. Its penalty is set up once, with its variable, before any step."""

import ast

from migrator.analysis.machine import Arguments, Machine
from migrator.analysis.syntax import dotted_name
from migrator.analysis.values import MISSING, Function, Kind, Node, Object, Value, ancestors, nodes_in, walk
from migrator.project.trees import nodes_under


def require_fixed_regularizers(machine: Machine, arguments: Arguments, syntax: ast.AST) -> None:
    given = [value for keyword, value in arguments.keywords.items() if keyword.endswith("regularizer")]
    read = [node for value in given for found in walk(value) for node in _read_by(found)]
    if read and any(node.kind is Kind.PLACEHOLDER for node in ancestors(read)):
        message = "this regularizer depends on a placeholder"
        machine.block("MG205", syntax, message, "Give it a scale of 1, and multiply the sum of the penalties instead.")


def _read_by(regularizer: Value) -> list[Node]:
    if type(regularizer) is not Function:
        return nodes_in(regularizer)
    paths = filter(None, map(dotted_name, nodes_under(regularizer.syntax)))
    return [node for path in paths for node in nodes_in(_value_around(regularizer, path))]


def _value_around(function: Function, path: str) -> Value:
    root, *names = path.split(".")
    if any(parameter.arg == root for parameter in function.syntax.args.args):
        return MISSING
    cell = next((scope.cells[root] for scope in function.closure.scopes() if root in scope.cells), None)
    for name in names:
        cell = cell.value.fields.get(name) if cell and isinstance(cell.value, Object) else None
    return cell.value if cell else MISSING
