"""Models the methods of lists, sets and dicts."""

import ast

from migrator.analysis.collections import (
    acts_together,
    cells_for,
    is_set,
    items_of,
    known,
    pairs_of,
    refuse_picking,
    remove_entries,
    store_item,
)
from migrator.analysis.machine import Arguments, Machine
from migrator.analysis.syntax import words
from migrator.analysis.trace import Mark
from migrator.analysis.values import (
    ANY_KEY,
    NONE,
    TENSOR_KINDS,
    Const,
    Items,
    Method,
    Object,
    Sequence,
    Table,
    Value,
    has_kind,
    join,
    may_be_missing,
    nodes_in,
    options,
    pick,
    present,
)

QUESTIONS = words("index count issubset issuperset isdisjoint __len__ __contains__")
MAX_ROWS = 40  # One row stands for all the items of a larger dict, as code may walk it for each entry that it adds.


def call_method(machine: Machine, method: Method, arguments: Arguments, syntax: ast.AST) -> Value:
    receiver = method.receiver
    if isinstance(receiver, Sequence):
        return _list_method(machine, receiver, method.name, arguments, syntax)
    assert isinstance(receiver, Table)
    return _dict_method(machine, receiver, method.name, arguments, syntax)


def _list_method(machine: Machine, receiver: Sequence, name: str, arguments: Arguments, syntax: ast.AST) -> Value:
    values, exact = receiver.items.values, receiver.items.exact
    given = arguments.positional
    if name in ("remove", "index", "count") and given and has_kind(given[0], *TENSOR_KINDS) and not is_set(receiver):
        machine.trace.searches[syntax] = machine.frame.module
    match name:
        case "__next__" | "send" if not nodes_in(receiver):
            machine.note(Mark.IMPURE, syntax)
            return Object()
        case "append" | "add" if given:
            changed = Items((*values, given[0]), exact)
        case "extend" | "update" if given:
            added = items_of(machine, given[0], syntax)
            changed = Items(values + added.values, exact and added.exact)
        case "insert" | "appendleft" | "put":
            changed = Items((*values, *given[-1:]), False)
        case "pop" | "popleft" | "remove" | "discard" | "reverse" | "sort" | "rotate" | "clear":
            changed = Items(values, False)
            if name in ("pop", "popleft") and acts_together(receiver):
                return refuse_picking(machine, syntax)
            if name not in ("reverse", "sort", "rotate"):
                machine.choice([changed, NONE], machine.time)
        case "copy":
            return machine.sequence(values, syntax, exact=exact)
        case "union" | "difference" | "intersection" | "symmetric_difference":
            others = (value for other in given for value in items_of(machine, other, syntax).values)
            return machine.sequence([*values, *others], syntax, exact=False)
        case "_replace" if exact and receiver.names:
            pairs = zip(receiver.names, values, strict=False)
            record = machine.sequence([arguments.keywords.get(field, value) for field, value in pairs], syntax)
            record.names = receiver.names
            return record
        case "_asdict" if exact and receiver.names:
            return machine.table(zip(map(Const, receiver.names), values, strict=False), syntax)
        case _ if name in QUESTIONS or not nodes_in(join([receiver, *given])):
            return Object()
        case _:
            changed = Items((*values, *(node for value in given for node in nodes_in(value))), False)
    machine.store(receiver.content, changed, syntax, repeatable=False)
    return known(pick(values)) if name.startswith("pop") else NONE


def _dict_method(machine: Machine, receiver: Table, name: str, arguments: Arguments, syntax: ast.AST) -> Value:
    given = arguments.positional
    pairs = [
        (Object() if key is ANY_KEY else key, present(value)) for key, value in pairs_of(machine, receiver, syntax)
    ]
    match name:
        case "items" | "iteritems" if len(pairs) > MAX_ROWS:
            row = machine.sequence(map(pick, zip(*pairs, strict=True)), syntax)
            return machine.sequence([row], syntax, exact=False)
        case "items" | "iteritems":
            return machine.sequence([machine.sequence(pair, syntax) for pair in pairs], syntax, exact=False)
        case "values" | "itervalues":
            return machine.sequence([value for _, value in pairs], syntax, exact=False)
        case "keys" | "iterkeys":
            return machine.sequence([key for key, _ in pairs], syntax, exact=False)
        case "copy":
            return machine.table(pairs_of(machine, receiver, syntax), syntax)
        case "get" | "setdefault" if given and _is_keyword_passed(machine, receiver, given[0]):
            return receiver.entries[given[0]].value
        case "get" | "pop" | "setdefault" if given:
            found = pick([*(cell.value for cell in cells_for(receiver, given[0])), given[1] if given[1:] else NONE])
            machine.note_pick(given[0], [*getattr(syntax, "args", ()), syntax][0], found)
            if name == "get" and type(given[0]) is not Const:
                machine.choice([*options(found)], machine.time)
            elif name != "get":
                machine.choice([found, NONE], machine.time)
                store_item(machine, receiver, given[0], found, syntax)
            if name == "pop":
                remove_entries(machine, receiver, given[0], syntax)
            return present(found)
        case "update":
            added = [pair for source in given for pair in pairs_of(machine, source, syntax)]
            for key, value in [*added, *((Const(key), value) for key, value in arguments.entries())]:
                store_item(machine, receiver, key, value, syntax)
            return NONE
        case "clear" | "popitem":
            remove_entries(machine, receiver, ANY_KEY, syntax)
            if name == "popitem" and pairs:
                return machine.sequence(map(join, zip(*pairs, strict=True)), syntax)
        case "move_to_end":
            for cell in receiver.entries.values():
                machine.store(cell, cell.value, syntax, repeatable=False)
    return Object()


def _is_keyword_passed(machine: Machine, receiver: Table, key: Value) -> bool:
    """Whether the dict is a function's `**kwargs`, and its call is known to have given this keyword."""
    call = machine.frame.call
    if receiver.syntax is not call or not isinstance(call, ast.Call) or ANY_KEY in receiver.entries:
        return False
    is_written = any(keyword.arg and Const(keyword.arg) == key for keyword in call.keywords)
    return is_written and key in receiver.entries and not may_be_missing(receiver.entries[key].value)
