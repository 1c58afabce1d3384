"""Models an object whose attributes are treated as a dict's entries."""

import ast

from migrator.analysis.machine import Machine
from migrator.analysis.values import (
    CONTENT,
    Const,
    Object,
    Value,
    is_opaque,
    nodes_in,
    options,
)
from migrator.project.trees import parents_in


def store_anywhere(machine: Machine, owner: Object, syntax: ast.AST) -> None:
    """An attribute is set by a computed name, so any that holds a plain value may have changed."""
    for cell in [machine.field(owner, CONTENT), *owner.fields.values()]:
        if all(type(held) is Const or is_opaque(held) for held in options(cell.value)):
            machine.store(cell, Object(), syntax, weak=True)


def attribute_dict(machine: Machine, owner: Value, syntax: ast.AST) -> Value:
    """`vars(owner)` and `owner.__dict__`."""
    view = Object()
    for option in [option for option in options(owner) if type(option) is Object]:
        match parents_in(machine.frame.module.tree).get(syntax):
            case ast.Subscript(ctx=ast.Store()) | ast.Attribute(attr="update"):
                store_anywhere(machine, option, syntax)
                view.fields[CONTENT] = machine.field(option, CONTENT)
            case ast.Subscript() if any(nodes_in(cell.value) for cell in option.fields.values()):
                machine.block("MG202", syntax, "this attribute is chosen at run time", "Keep such tensors in a dict.")
    return view
