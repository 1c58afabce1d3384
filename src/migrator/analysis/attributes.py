"""Reads and writes attributes: instances, classes, modules and properties."""

import ast
from functools import cache, partial

from migrator.analysis import handles, importing, structures, tensorflow
from migrator.analysis.attribute_dicts import attribute_dict
from migrator.analysis.changes import mutate, store_anywhere
from migrator.analysis.collections import cells_for, known, store_item, unlisted_tensors
from migrator.analysis.machine import Arguments, Machine
from migrator.analysis.trace import Mark, Store
from migrator.analysis.unset_attributes import is_never_a_member, role_if_unset, stored_names
from migrator.analysis.values import (
    MISSING,
    NONE,
    Cell,
    Class,
    Const,
    External,
    Function,
    Kind,
    Method,
    Namespace,
    Node,
    Object,
    Partial,
    Property,
    Role,
    Sequence,
    Super,
    Table,
    Value,
    has_kind,
    is_absent,
    is_array,
    is_opaque,
    join,
    may_be_missing,
    nodes_in,
    options,
    options_but_none,
    present,
    without_keywords,
)

SETTLED = frozenset({Node, Const, Object, Sequence, Table})
# Attributes that may mean something else than the field of that name.
SPECIAL = frozenset({"__dict__", "op", "value", "shape", "dims", "T", "flat"})


def read(machine: Machine, owner: Value, name: str, syntax: ast.expr) -> Value:
    if type(owner) is External:
        if member := _member(owner.name, name):
            return tensorflow.mention(machine, member, syntax)
        machine.trace.flags_read_early |= not machine.flags_parsed and not machine.speculating
        owner = machine.flag_values
    if (
        type(owner) is Object
        and (cell := owner.fields.get(name))
        and type(cell.value) in SETTLED
        and name not in SPECIAL
    ):
        return machine.load(cell, syntax, cell.value)  # Most reads are of this kind.
    cells: list[Cell] = []
    owners = machine.possible(options_but_none(owner))
    if len(owners) > 1 and not hasattr(str, name):
        owners = without_keywords(owners)
    if not owners:
        return NONE  # This raises an error, so the program does not get here with these values.
    if len(owners) == 1:
        value = _read(machine, owners[0], name, syntax, cells)
        is_unset = value is MISSING and is_never_a_member(machine, owners[0], name)
        value = Object(role=Role.UNSET) if is_unset else known(value)
    else:
        machine.trace.chooses_models |= sum(type(each) is Object and each.cls is not None for each in owners) > 1
        value = known(machine.either(partial(_read, machine, option, name, syntax, cells) for option in owners))
        value = _without_absent(value)
    if isinstance(value, External) and (tensorflow.is_module(value) or _is_passed_on(value, cells)):
        tensorflow.mention(machine, value, syntax)
    if name == "op" and value is owner:
        return value  # It stands for its tensor, whose read is already on record.
    for cell in cells[:-1]:
        machine.load(cell, syntax, value)
    return machine.load(cells[-1] if cells else None, syntax, value)


def _is_passed_on(value: External, cells: list[Cell]) -> bool:
    """Whether another module only imported this from TensorFlow. That import may go, so the use is renamed."""
    writers = [writer for cell in cells for writer in cell.writers]
    is_imported = bool(writers) and all(type(writer.syntax) is ast.alias for writer in writers)
    return is_imported and tensorflow.owns(value.name) and not tensorflow.is_flags(value)


@cache
def _member(package: str, name: str) -> External | None:
    """None for a flag, which is read like a field."""
    return None if tensorflow.is_flags(External(package)) else External(f"{package}.{name}")


def _without_absent(value: Value) -> Value:
    """With a model that lacks a tensor, the program gets no further than this read."""
    others = [option for option in options(value) if not is_absent(option)]
    is_part_of_a_model = any(nodes_in(option) or (type(option) is Object and option.cls) for option in others)
    return join(others) if is_part_of_a_model and len(others) < len(options(value)) else value


def _read(machine: Machine, owner: Value, name: str, syntax: ast.expr, cells: list[Cell]) -> Value:
    if name == "__dict__":
        return attribute_dict(machine, owner, syntax)
    match owner:
        case Object(cls=Class() as cls):
            cell = owner.fields.get(name)
            if cell and cell.value is not MISSING:
                if may_be_missing(cell.value) and class_cell(cls.lineage(), name) and not _was_set(owner, cell):
                    default = _inherited(machine, cls.lineage(), owner, name, syntax, cells)
                    return join([present(cell.value), default])
                cells.append(cell)
                return present(cell.value)
            if name == "__class__":
                return cls
            return _inherited(machine, cls.lineage(), owner, name, syntax, cells)
        case Object():
            return _opaque(machine, owner, name, syntax, cells)
        case Class():
            return (
                Const(owner.syntax.name)
                if name == "__name__"
                else _inherited(machine, owner.lineage(), owner, name, syntax, cells)
            )
        case Super(after, Object(cls=Class() as cls) as receiver) if after in cls.lineage():
            return _inherited(machine, cls.lineage()[cls.lineage().index(after) + 1 :], receiver, name, syntax, cells)
        case Namespace():
            cell = owner.frame.cells.get(name) if owner.frame else None
            if cell and cell.value is not MISSING:
                cells.append(cell)
                return present(cell.value)
            found = importing.submodule(machine, owner, name)
            return MISSING if owner.frame and is_opaque(found) else found
        case Node():
            return handles.attribute(machine, owner, name, syntax)
        case Sequence() if name in owner.names and owner.items.exact:
            return owner.items.values[owner.names.index(name)]
        case Table(has_attributes=True) if not hasattr(dict, name):
            cells += cells_for(owner, Const(name))
            return present(join(cell.value for cell in cells_for(owner, Const(name))))
        case Sequence() | Table() | Const():
            return Method(owner, name)
        case Function(syntax=ast.FunctionDef(name=defined)) if name == "__name__":
            return Const(defined)
        case Function(attributes=Object(fields=fields)) if name in fields:
            return _opaque(machine, owner.attributes, name, syntax, cells)
        case Property() if name in ("setter", "deleter"):
            return Method(owner, name)
        case External():
            return External(f"{owner.name}.{name}")
    return Object()


def _opaque(machine: Machine, owner: Object, name: str, syntax: ast.expr, cells: list[Cell]) -> Value:
    if name == "value" and owner.role is Role.DIMENSION and isinstance(syntax, ast.Attribute):
        machine.trace.dimension_values[syntax] = machine.frame.module
        return Object()
    if name == "value" and _is_flag_by_key(machine, syntax):
        machine.note(Mark.IMPURE, syntax)
    if name == "shape" or (name == "dims" and owner.role is Role.SHAPE):
        return Object(role=Role.SHAPE) if name == "shape" else machine.sequence([Object()], syntax, exact=False)
    if name in ("T", "flat") and owner.role is Role.ARRAY:
        return owner  # A view changes with its array.
    cell = machine.field(owner, name)
    if cell.value is MISSING:
        machine.preset(cell, Object(role=owner.role if is_absent(owner) else Role.PLAIN))
    cells.append(cell)
    if may_be_missing(cell.value) and any(map(_passes_an_input_on, cell.writers)):
        return join([present(cell.value), Object()])  # It may have had a setting there all along.
    return present(cell.value)


def _is_flag_by_key(machine: Machine, syntax: ast.AST) -> bool:
    match syntax:
        case ast.Attribute(ast.Subscript(flags)):
            return type(held := machine.value_of(flags)) is External and tensorflow.is_flags(held)
    return False


def _passes_an_input_on(store: Store) -> bool:
    return type(store.value) is Node and store.value.kind is Kind.PLACEHOLDER and store.value.at is not store.at


def _was_set(owner: Object, field: Cell) -> bool:
    """What a constructor certainly sets is missing only on the paths where there is no such object."""
    value = field.at(owner.born.end - 1) if owner.born and owner.born.end else MISSING
    return value is not MISSING and not may_be_missing(value)


def class_cell(lineage: list[Class], name: str) -> Cell | None:
    found = (cls.body.cells.get(name) for cls in lineage)
    return next((cell for cell in found if cell and cell.value is not MISSING), None)


def _inherited(
    machine: Machine, lineage: list[Class], receiver: Value, name: str, syntax: ast.expr, cells: list[Cell]
) -> Value:
    cell = class_cell(lineage, name)
    if cell is None:
        if isinstance(receiver, Object) and tensorflow.is_subclass(receiver):
            return tensorflow.inherited_member(machine, receiver, name, syntax)
        if isinstance(receiver, Object):
            # Set by code that was not followed, or later: a store to this cell has to count as a change.
            cells.append(machine.field(receiver, name))
            unknown = Object(role=role_if_unset(receiver.cls, name) if receiver.cls else Role.PLAIN)
            return join([unknown, *unlisted_tensors(receiver)])
        return Object()
    # An attribute of the object may come to hide this, as when `loss()` sets `self.loss`.
    places = [machine.frame.module.tree, *(each.syntax for each in lineage)] if type(cell.value) is Function else []
    may_be_hidden = any(name in stored_names(each) for each in places) if places else type(cell.value) is not Property
    if isinstance(receiver, Object) and may_be_hidden:
        cells.append(machine.field(receiver, name))
    cells.append(cell)
    return join(_bind(machine, member, receiver, syntax) for member in options(cell.value))


def _bind(machine: Machine, member: Value, receiver: Value, syntax: ast.expr) -> Value:
    match member, receiver:
        case Function(binding="class"), Object(cls=Class() as cls) | (Class() as cls):
            return Partial(member, (cls,))
        case Function(binding="instance"), Object():
            return Partial(member, (receiver,))
        case Property(getter), Object():
            return machine.call(getter, Arguments([receiver]), syntax)
    return member


def _setter(cls: Class, name: str) -> Value | None:
    cell = class_cell(cls.lineage(), name)
    return cell.value.setter if cell and isinstance(cell.value, Property) else None


def _forget_earlier_build(machine: Machine, model: Object, old: Value, new: Node) -> None:
    """A model that is built again in another graph can't use the tensors that the earlier build left on it."""
    graphs = {node.graph for node in nodes_in(old)} - {new.graph}
    for cell in model.fields.values() if graphs else ():
        held = options(cell.value)
        if held and all(type(each) is Node and each.kind is Kind.TENSOR and each.graph in graphs for each in held):
            machine.forget(cell)


def write(machine: Machine, owner: Value, name: str, value: Value, syntax: ast.AST) -> None:
    owners = options_but_none(owner)
    if name == "value" and _is_flag_by_key(machine, syntax):
        store_anywhere(machine, machine.flag_values, syntax)
    for option in owners:
        match option:
            case Object(cls=Class() as cls) if setter := _setter(cls, name):
                machine.call(setter, Arguments([option, value]), syntax)
                continue
            case Object(cls=None) if name == "shape" or (name == "flat" and is_array(option)):
                mutate(machine, option, syntax)
                continue
            case Object():
                cell = machine.field(option, name)
                if type(value) is Node and value.kind is Kind.PLACEHOLDER and len(owners) == 1:
                    _forget_earlier_build(machine, option, cell.value, value)
            case Class(body=frame) | Namespace(frame=frame) if frame:
                cell = machine.variable(frame, name)
            case Function():
                cell = machine.field(option.attributes, name)
            case Table(has_attributes=True):
                store_item(machine, option, Const(name), value, syntax)
                continue
            case Node(kind=Kind.CONFIG):
                option.details[name] = value
                continue
            case Node(kind=Kind.GRAPH) if name == "seed" and isinstance(syntax, ast.Attribute):
                machine.trace.graph_seeds[syntax] = machine.frame.module
                continue
            case Node(kind=Kind.LAYER | Kind.CELL) if name == "trainable" and isinstance(syntax, ast.Attribute):
                handles.attribute(machine, option, name, syntax)
                machine.note(Mark.USES_NAMES, syntax)  # Earlier code has to be built before this.
                continue
            case Node(kind=Kind.TENSOR) if isinstance(syntax, ast.Attribute):
                tensors = [each for each in owners if type(each) is Node and each.kind is Kind.TENSOR]
                if option is tensors[0]:
                    structures.change(machine, syntax.value, tensors, [value], syntax)
                continue
            case External() if not tensorflow.is_flags(option):
                continue
            case External():
                cell = machine.field(machine.flag_values, name)
            case _:
                if has_kind(option, Kind.PLACEHOLDER) or not (is_opaque(value) or isinstance(value, Const)):
                    machine.block("MG204", syntax, f"`{name}` is set on an object that can't be followed")
                continue
        machine.store(cell, value, syntax, weak=len(owners) > 1)
