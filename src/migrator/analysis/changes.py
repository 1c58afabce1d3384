"""Records changes in place, also for the other objects through which they show: rows, views and `vars(...)`."""

import ast

from migrator.analysis.machine import Machine
from migrator.analysis.trace import Store
from migrator.analysis.values import (
    CONTENT,
    MISSING,
    Cell,
    Class,
    Const,
    Items,
    Namespace,
    Object,
    Sequence,
    Value,
    is_array,
    is_opaque,
    options,
)

MEMBER = "[*]"


def mutate(machine: Machine, target: Value, syntax: ast.AST, added: Value = MISSING) -> None:
    for option in options(target):
        if isinstance(option, Object):
            store_content(machine, option, added, syntax, repeatable=False)
            if is_array(option) and MEMBER in option.fields:  # A row is a view of its array.
                mutate(machine, option.fields[MEMBER].value, syntax)
        elif isinstance(option, Sequence):
            machine.store(option.content, option.items, syntax, repeatable=False)


def store_content(machine: Machine, owner: Object, value: Value, syntax: ast.AST, *, repeatable: bool) -> None:
    machine.store(machine.field(owner, CONTENT), value, syntax, repeatable=repeatable, weak=True)
    if owner.overlaps:  # A new entry in a collection leaves its other members as they were.
        whole = owner.overlaps[0]
        shown = (each for each in owner.overlaps if each is whole or is_array(whole) or is_array(each))
        _may_change(machine, [each for each in shown if each is not owner])
    for listed in owner.attributes_of:
        store_anywhere(machine, listed, syntax)


def view_of(whole: Value, view: Object) -> Object:
    """Notes that a change of either may show in the other."""
    for option in options(whole):
        if type(option) is Object and option.cls is None:
            view.overlaps = option.overlaps = option.overlaps or [option]
            view.overlaps.append(view)
    return view


def may_be_a_row(value: Value) -> bool:
    """`+=` changes a row of an array in place. A number from the array can't be told from a row, so it counts too."""
    return any(type(each) is Object and each.overlaps and is_array(each.overlaps[0]) for each in options(value))


def _may_change(machine: Machine, objects: list[Object]) -> None:
    """What was built from these until now has to keep its own copy. Nothing else follows from that."""
    for cell in () if machine.speculating else (machine.field(each, CONTENT) for each in objects):
        cell.set_during = ((0, machine.at.start),)


def store_anywhere(machine: Machine, owner: Value, syntax: ast.AST) -> None:
    """An attribute is set by a computed name, so any that holds a plain value may have changed."""
    match owner:
        case Object(cls=cls):
            defaults = (cell for each in (cls.lineage() if cls else ()) for cell in each.body.cells.values())
            names = [CONTENT, *owner.fields, *(cell.name for cell in defaults if _is_plain(cell))]
            cells = [machine.field(owner, name) for name in dict.fromkeys(names)]
        case Class(body=frame) | Namespace(frame=frame) if frame:
            cells = list(frame.cells.values())
        case _:
            cells = []
    for cell in filter(_is_plain, cells):
        machine.store(cell, Object(), syntax, weak=True)


def _is_plain(cell: Cell) -> bool:
    return all(type(held) is Const or is_opaque(held) for held in options(cell.value))


def disarrange(machine: Machine, owner: Value, syntax: ast.AST) -> None:
    for listed in [option for option in options(owner) if type(option) is Sequence]:
        machine.store(listed.content, Items(listed.items.values, False), syntax, repeatable=False)


def mark_cumulative(machine: Machine, since: int) -> None:
    for event in machine.trace.events[since:]:
        if isinstance(event, Store):
            event.repeatable = False
