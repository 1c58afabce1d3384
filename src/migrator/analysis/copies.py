"""Models `copy.copy` and `copy.deepcopy`: a change to the copy leaves the original alone."""

import ast

from migrator.analysis.machine import Machine
from migrator.analysis.values import Kind, Object, Sequence, Table, Value, join, nodes_in, options, present


def copy_of(machine: Machine, original: Value, syntax: ast.AST, depth: int) -> Value:
    """`depth` is the number of levels below the original that are copied too."""
    return join(_copy(machine, option, syntax, depth) for option in options(original))


def _copy(machine: Machine, original: Value, syntax: ast.AST, depth: int) -> Value:
    def member(value: Value) -> Value:
        return copy_of(machine, value, syntax, depth - 1) if depth else value

    match original:
        case Sequence(items=items):
            listed = machine.sequence(map(member, items.values), syntax, exact=items.exact)
            listed.names = original.names
            return listed
        case Table(entries=entries):
            keyed = machine.table([(key, member(cell.value)) for key, cell in entries.items()], syntax)
            keyed.has_attributes = original.has_attributes
            return keyed
        case Object(fields=fields):
            made = Object(original.cls, machine.at, original.role)
            for name, value in [(name, present(cell.value)) for name, cell in fields.items() if cell.stores]:
                if any(node.kind in (Kind.TENSOR, Kind.OPERATION) for node in nodes_in(value)):
                    return machine.block("MG204", syntax, "this copies an object that holds tensors", "Build another.")
                machine.store(machine.field(made, name), member(value), syntax)
            return made
    return original
