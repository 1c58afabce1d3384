"""Follows a `custom_getter`, which may give a computed tensor for a variable, or build more beside it."""

import ast

from migrator.analysis.machine import Arguments, Machine
from migrator.analysis.values import NONE, Function, Kind, Node, Object, Partial, Value, nodes_in, options


def through_getters(machine: Machine, arguments: Arguments, variable: Value, syntax: ast.AST) -> Value:
    """What the program gets for a variable, innermost getter last."""
    for getter in _getters_in_force(machine, arguments):
        plain = machine.node(Kind.OTHER, syntax, name="getter")
        plain.details["gives"] = variable
        result = machine.call(getter, Arguments([plain, Object()], rest=Object()), syntax)
        variable = result if nodes_in(result) else variable
    return variable


def built_by_getters(machine: Machine, syntax: ast.AST) -> list[Node]:
    """What a layer's result depends on, beside its arguments."""
    if not _getters_in_force(machine, Arguments()):
        return []
    return nodes_in(through_getters(machine, Arguments(), machine.node(Kind.VARIABLE, syntax, name="listed"), syntax))


def _getters_in_force(machine: Machine, arguments: Arguments) -> list[Value]:
    given = [scope.details["getter"] for scope in machine.open_scopes if "getter" in scope.details]
    given.append(arguments.keywords.get("custom_getter", NONE))
    found = (option for value in given for option in options(value) if isinstance(option, Function | Partial))
    # A getter may ask for variables of its own.
    return [each for each in dict.fromkeys(found) if getattr(each, "callee", each) not in machine.active]
