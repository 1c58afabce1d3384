"""Lists, tuples and dicts: iteration, unpacking, and reading and changing their items."""

import ast

from migrator.analysis import structures
from migrator.analysis.axes import axes_after
from migrator.analysis.changes import MEMBER, store_content, view_of
from migrator.analysis.first_members import leading_input
from migrator.analysis.machine import Arguments, Machine
from migrator.analysis.symbols import resolve
from migrator.analysis.syntax import dotted_name, last_word
from migrator.analysis.trace import Mark
from migrator.analysis.unset_attributes import is_never_set
from migrator.analysis.values import (
    ANY_KEY,
    CONTENT,
    MISSING,
    NONE,
    TENSOR_KINDS,
    Cell,
    Const,
    External,
    Function,
    Items,
    Kind,
    Namespace,
    Node,
    Object,
    Partial,
    Role,
    Sequence,
    Table,
    Union,
    Value,
    has_kind,
    has_role,
    is_any_listed,
    join,
    may_be_missing,
    nodes_in,
    options,
    options_but_none,
    pick,
    present,
    walk,
)

PAIR: list[ast.expr] = [ast.Name("first"), ast.Name("second")]


def keys_for(key: Value) -> list[Value]:
    """The dict entries that a key may mean. A name that a loop or branch rebinds is still one key."""
    if isinstance(key, Union) and all(isinstance(o, Node) and o.kind is Kind.TENSOR for o in key.members):
        return [key]
    if type(key) is Object and has_role(key, Role.UNSET):
        return [NONE]  # No run gets this far, as none does with None for a key.
    return list(dict.fromkeys(map(_as_key, options(key))))


def _as_key(key: Value) -> Value:
    if type(key) is Sequence and type(key.syntax) in (ast.List, ast.ListComp):
        return NONE  # A list can't be a key, so no run gets this far.
    return key if isinstance(key, Const) or _is_nest_of_nodes(key) else ANY_KEY


def _is_nest_of_nodes(value: Value) -> bool:
    is_tuple = type(value) is Sequence and value.is_tuple and bool(nodes_in(value))
    return type(value) is Node or (is_tuple and all(type(each) in (Node, Sequence) for each in walk(value)))


def is_set(members: Sequence) -> bool:
    return isinstance(members.syntax, ast.Set | ast.SetComp) or dotted_name(
        getattr(members.syntax, "func", members.syntax)
    ) in ("set", "frozenset")


def known(value: Value) -> Value:
    return Object() if value is MISSING else value


def special_method(instance: Object, name: str) -> Value | None:
    cells = (cls.body.cells.get(name) for cls in instance.cls.lineage()) if instance.cls else ()
    return next((Partial(cell.value, (instance,)) for cell in cells if cell), None)


def unlisted_tensors(holder: Object) -> list[Node]:
    """What was put into an object under no name that is known. Any read that finds nothing else may get these."""
    return nodes_in(holder.fields[CONTENT].value) if CONTENT in holder.fields else []


def items_of(machine: Machine, iterable: Value, syntax: ast.AST) -> Items:
    found = [_items(machine, option, syntax) for option in options_but_none(iterable)]
    joined = join(found)
    return joined if isinstance(joined, Items) else Items((), False)


def _items(machine: Machine, iterable: Value, syntax: ast.AST) -> Items:
    match iterable:
        case Sequence():
            return iterable.items
        case Table():
            return Items(tuple(Object() if key is ANY_KEY else key for key in iterable.entries), False)
        case Function() | Partial() | External() if _is_function(iterable):
            return Items((), False)  # A function has no members, so the program does not get here with this value.
        case Node(kind=Kind.THREADS):
            return Items((iterable,), False)
        case Node() if iterable.kind in TENSOR_KINDS:
            return Items((machine.part(iterable, syntax),), False)
        case Object(role=Role.SHAPE):
            return Items((Object(role=Role.DIMENSION),), False)
        case Object() if walker := special_method(iterable, "__iter__"):
            walked = machine.call(walker, Arguments(), syntax)
            return walked.items if type(walked) is Sequence else Items((Object(),), False)
        case Object():
            member = Object(born=iterable.born, axes=max(iterable.axes - 1, 0), is_fetched=iterable.is_fetched)
            return Items((view_of(iterable, member), *unlisted_tensors(iterable)), False)
    return Items((Object(),), False)


def _is_function(value: Value) -> bool:
    resolved = resolve(value.name) if type(value) is External else None
    return type(value) is not External or bool(resolved and resolved.symbol and resolved.symbol.params)


def element_of(machine: Machine, iterable: Value, syntax: ast.AST) -> Value:
    return known(pick(items_of(machine, iterable, syntax).values))


def unpack(machine: Machine, value: Value, targets: list[ast.expr], syntax: ast.AST) -> list[Value]:
    starred = any(isinstance(target, ast.Starred) for target in targets)
    rows: list[list[Value]] = []
    for option in options(value):
        if type(option) is Sequence and len(targets) > 1 and acts_together(option):
            refuse_picking(machine, syntax)
        if isinstance(option, Sequence) and option.items.exact and not starred:
            if len(option.items.values) == len(targets):
                rows.append(_fields(option))
        elif isinstance(option, Sequence) and option.items.exact and len(option.items.values) >= len(targets):
            rows.append(_around_the_star(_fields(option), targets))
        elif option is not NONE:
            machine.may_skip(option if len(targets) > 1 else NONE)  # Any of the names may be any member.
            rows.append([_told_apart(machine, option, element_of(machine, option, syntax), syntax) for _ in targets])
    columns = [join(column) for column in zip(*rows, strict=True)] or [Object() for _ in targets]
    return [
        machine.sequence([column], syntax, exact=False) if isinstance(target, ast.Starred) else column
        for target, column in zip(targets, columns, strict=True)
    ]


def _around_the_star(members: list[Value], targets: list[ast.expr]) -> list[Value]:
    start = [type(target) for target in targets].index(ast.Starred)
    end = len(members) - len(targets[start + 1 :])
    return [*members[:start], pick(members[start:end]), *members[end:]]


def acts_together(members: Sequence) -> bool:
    """Whether this is a collection whose members don't all update, or read, the same things."""
    held = members.items.values
    return len(held) == 1 and type(held[0]) is Node and "acts_together" in held[0].details and not members.items.exact


def refuse_picking(machine: Machine, syntax: ast.AST) -> Value:
    message = "this picks some of a collection's updates, which are performed together when it is read"
    return machine.block("MG205", syntax, message, "Keep them in variables, or ask for the updates of a scope.")


def _told_apart(machine: Machine, members: Value, member: Value, syntax: ast.AST) -> Value:
    """One node may stand for all that TensorFlow listed, but two members of that list are not the same tensor."""
    is_any = type(members) is Sequence and not members.items.exact
    if not (is_any and type(member) is Node and member.kind is Kind.TENSOR and not member.effect):
        return member
    made = machine.part(member, syntax)
    made.details = {key: value for key, value in member.details.items() if key == "optional"}
    return made


def _fields(row: Sequence) -> list[Value]:
    """One tuple stands for all those that `zip`, `enumerate` or `items` gives."""
    is_any_row = isinstance(row.syntax, ast.Call) and last_word(row.syntax) in ("zip", "enumerate", "items")
    return [pick([value]) if is_any_row else value for value in row.items.values]


def subscript(machine: Machine, syntax: ast.Subscript) -> Value:
    owner, index = machine.evaluate(syntax.value), machine.evaluate(syntax.slice)
    results = [_subscript(machine, option, index, syntax) for option in options_but_none(owner)]
    value = present(join(result for result, _ in results))
    is_lacking = value is MISSING and machine.speculating and type(owner) is Table
    value = Object(role=Role.UNSET) if is_lacking else known(value)
    machine.note_pick(index, syntax.slice, value)
    return machine.load(results[0][1] if len(results) == 1 else None, syntax, value)


def _subscript(machine: Machine, owner: Value, index: Value, syntax: ast.Subscript) -> tuple[Value, Cell | None]:
    sliced = isinstance(syntax.slice, ast.Slice)
    match owner:
        case Sequence() if acts_together(owner):
            return refuse_picking(machine, syntax), None
        case Sequence(items=Items(values, exact)):
            if sliced:
                bounds = _bounds(syntax.slice) if exact else None
                if not bounds and (getattr(syntax.slice, "lower", None) or getattr(syntax.slice, "upper", None)):
                    machine.choice([owner, NONE], machine.time)
                part = values[bounds] if bounds else values
                return machine.sequence(part, syntax, exact=bool(bounds), fixed=owner.is_tuple), None
            if exact and isinstance(index, Const) and isinstance(index.value, int):
                return join(_fields(owner)[index.value :][:1]), owner.content
            if index == Const(0) and (first := leading_input(owner)):
                return first, None
            return _told_apart(machine, owner, pick(values), syntax) if type(index) is Const else pick(values), None
        case Table(entries=entries):
            cells = cells_for(owner, index)
            own = entries.get(index) if len(cells) == 1 else None
            if type(index) is not Const and last_word(owner.syntax) == "defaultdict":
                machine.may_skip(owner)  # The key may be new.
            if own:
                machine.recall(own)
            return own.value if own else pick(cell.value for cell in cells), own
        case Node() if owner.kind in TENSOR_KINDS:
            if owner.structured and not sliced and not isinstance(syntax.slice, ast.Tuple):
                return machine.part(owner, syntax), None
            return machine.node(Kind.TENSOR, syntax, [owner, *nodes_in(index)]), None
        case Object(role=Role.DIMENSION) if type(syntax.value) is ast.Subscript:  # One of several `output_shapes`.
            return owner, None
        case Object(role=Role.SHAPE):
            return Object(role=Role.SHAPE if sliced else Role.DIMENSION), None
        case Object(role=Role.ARRAY) if sliced or any(type(i) is ast.Slice for i in getattr(syntax.slice, "elts", ())):
            return owner, None  # A view changes with its array.
        case External("sys.modules") if dotted_name(syntax.slice) == "__name__":
            module = machine.frame.scopes()[-1]
            return Namespace(module, module, module.module.path.stem, 0), None
        case External("os.environ"):
            machine.note(Mark.IMPURE, syntax)
        case Object(cls=None):
            cell = owner.fields.get(CONTENT)
            held = [found for found in options(cell.value) if nodes_in(found)] if cell else []
            return pick(held) if held else _member(machine, owner, axes_after(syntax.slice, owner.axes)), None
        case Object() if getter := special_method(owner, "__getitem__"):
            return machine.call(getter, Arguments([index]), syntax), None
        case Object():  # A subclass of dict or list, whose attributes may be its entries.
            return join([Object(), *(node for cell in owner.fields.values() for node in nodes_in(cell.value))]), None
    return Object(), None


def _member(machine: Machine, owner: Object, axes: int) -> Value:
    """One object stands for all the members of one that is not modelled, so that changes to them are seen."""
    cell = machine.field(owner, MEMBER)
    if cell.value is MISSING:
        machine.preset(cell, view_of(owner, Object(born=owner.born, axes=axes, is_fetched=owner.is_fetched)))
    return cell.value


def _bounds(index: ast.expr) -> slice | None:
    assert isinstance(index, ast.Slice)
    try:
        return slice(*(ast.literal_eval(part) if part else None for part in (index.lower, index.upper, index.step)))
    except ValueError:
        return None


def cells_for(table: Table, index: Value) -> list[Cell]:
    keys = keys_for(index)
    if ANY_KEY in keys:
        return list(table.entries.values())
    variables = [key for key in keys if has_kind(key, Kind.VARIABLE)]
    return [
        cell
        for key, cell in table.entries.items()
        if key in keys or key is ANY_KEY or (variables and any(_may_be_one(key, other) for other in variables))
    ]


def _may_be_one(key: Value, variable: Value) -> bool:
    return has_kind(key, Kind.VARIABLE) and (is_any_listed(key) or is_any_listed(variable))


def store_item(machine: Machine, owner: Value, index: Value, value: Value, syntax: ast.AST) -> None:
    owners = options(owner)
    if isinstance(syntax, ast.Subscript):
        if is_never_set(machine, syntax.slice):
            return
        if returned := _returned_structures(owner):
            structures.change(machine, syntax.value, returned, [index, value], syntax)
    for option in owners:
        match option:
            case Table():
                keys = keys_for(index)
                for key in keys:
                    cell = option.entries.setdefault(key, Cell(option, CONTENT, option.born.start))
                    if cell.value is MISSING and isinstance(key, Node | Union):
                        machine.rebound.append(cell)
                    is_weak = key is ANY_KEY or len(keys) * len(owners) > 1
                    is_unsure = type(value) is Union and may_be_missing(value)
                    machine.store(cell, present(value), syntax, weak=is_weak or is_unsure)
            case Sequence(items=Items(values, exact)):
                position = index.value if isinstance(index, Const) else None
                if exact and isinstance(position, int) and -len(values) <= position < len(values):
                    position %= len(values)
                    changed = Items((*values[:position], value, *values[position + 1 :]), True)
                else:
                    machine.may_skip(NONE if machine.at.loops() else option)  # A loop fills in one place after another.
                    changed = Items((*values, value), False)
                machine.store(option.content, changed, syntax, weak=len(owners) > 1)
            case Object() if setter := special_method(option, "__setitem__"):
                machine.call(setter, Arguments([index, value]), syntax)
            case Object():
                store_content(machine, option, value, syntax, repeatable=True)


def _returned_structures(owner: Value) -> list[Node]:
    return [option for option in options(owner) if type(option) is Node and option.kind is Kind.TENSOR]


def remove_entries(machine: Machine, owner: Value, index: Value, syntax: ast.AST) -> None:
    for target in getattr(syntax, "targets", ()) if (returned := _returned_structures(owner)) else ():
        if isinstance(target, ast.Subscript) and machine.value_of(target.value) is owner:
            structures.change(machine, target.value, returned, [index], syntax)
    for table in [option for option in options(owner) if type(option) is Table]:
        for cell in cells_for(table, index):
            machine.store(cell, MISSING, syntax, repeatable=False, weak=True)


def pairs_of(machine: Machine, source: Value, syntax: ast.AST) -> list[tuple[Value, Value]]:
    """What `dict(source)` would hold."""
    pairs: list[tuple[Value, Value]] = []
    for option in options(source):
        if isinstance(option, Table):
            held = [(key, cell.value) for key, cell in option.entries.items() if options(cell.value)]
            others = [other for other in options(source) if isinstance(other, Table)]
            lacking = {key for key, _ in held if any(key not in other.entries for other in others)}
            pairs += [(key, join([value, MISSING]) if key in lacking else value) for key, value in held]
        elif option is not NONE:
            for item in items_of(machine, option, syntax).values:
                key, value = unpack(machine, item, PAIR, syntax)
                pairs += [(entry, value) for entry in keys_for(key)]
    return pairs
