"""Evaluates expressions abstractly."""

import ast
import builtins
from collections.abc import Callable
from functools import cache, partial
from typing import Any

from migrator import tfapi
from migrator.analysis import attributes, collections, definitions, operators, tensorflow, truth
from migrator.analysis.machine import Arguments, Flow, Machine
from migrator.analysis.symbols import resolve
from migrator.analysis.syntax import COMPREHENSIONS, dotted_name, is_from_tensorflow, names_bound_by
from migrator.analysis.trace import Frame, Store
from migrator.analysis.values import (
    ANY_KEY,
    MISSING,
    NONE,
    TENSOR_KINDS,
    Cell,
    Const,
    External,
    Kind,
    Object,
    Table,
    Union,
    Value,
    has_kind,
    join,
    may_be_missing,
    nodes_in,
    options,
    present,
)
from migrator.project.trees import children, nodes_under, remembered

Comprehension = ast.ListComp | ast.SetComp | ast.GeneratorExp | ast.DictComp


def _constant(machine: Machine, syntax: ast.Constant) -> Value:
    return NONE if syntax.value is None else Const(syntax.value)


def _attribute(machine: Machine, syntax: ast.Attribute) -> Value:
    return attributes.read(machine, machine.evaluate(syntax.value), syntax.attr, syntax)


def _listing(machine: Machine, syntax: ast.List | ast.Tuple | ast.Set) -> Value:
    values, exact = _spread(machine, syntax.elts, syntax)
    return machine.sequence(values, syntax, exact=exact and type(syntax) is not ast.Set)


def _binary(machine: Machine, syntax: ast.BinOp) -> Value:
    return operators.binary(machine, syntax.op, machine.evaluate(syntax.left), machine.evaluate(syntax.right), syntax)


def _conditional(machine: Machine, syntax: ast.IfExp) -> Value:
    known = truth.decide(machine, syntax)
    sides = [syntax.body, syntax.orelse] if known is None else [syntax.body if known else syntax.orelse]
    return machine.either(partial(machine.evaluate, side) for side in sides)


def _slice(machine: Machine, syntax: ast.Slice) -> Value:
    parts = [machine.evaluate(part) for part in (syntax.lower, syntax.upper, syntax.step) if part]
    return machine.sequence(parts, syntax, exact=False)


def _other(machine: Machine, syntax: ast.expr) -> Value:
    match syntax:
        case ast.NamedExpr(target=target, value=value):
            result = machine.evaluate(value)
            machine.assign(target, result)
            return result
        case ast.Await(value=value) | ast.Starred(value=value):
            return machine.evaluate(value)
        case ast.Yield(value=given):
            machine.frame.yields.append(machine.evaluate(given) if given else NONE)
        case ast.YieldFrom(value=value):
            machine.frame.yields.append(collections.element_of(machine, machine.evaluate(value), syntax))
        case _:
            for child in children(syntax):
                if isinstance(child, ast.expr):
                    machine.evaluate(child)
    match syntax:
        case ast.JoinedStr([ast.Constant(str(start)), *_]):
            return Object(prefix=start)
    return Object()


def _call(machine: Machine, syntax: ast.Call) -> Value:
    func = syntax.func
    if type(func) is ast.Attribute and func.attr in ("run", "eval") and (cell := _choice_of_models(machine, syntax)):
        return machine.narrowed(cell, partial(_call, machine, syntax))
    callee = machine.evaluate(func)
    return machine.call(callee, _arguments(machine, syntax), syntax, direct=True)


def _choice_of_models(machine: Machine, run: ast.Call) -> Cell | None:
    """A name in a run, such as `model` or `self.model`, that may be any of several objects. Each needs its own step."""
    for root, names in _paths_in(run) if machine.settings.run_per_model else ():
        cell = find_cell(machine, root)
        for name in names:
            held = cell.value if cell else MISSING
            if type(held) is Union and sum(type(one) is Object and one.cls is not None for one in held.members) > 1:
                return cell
            held = present(held)
            cell = held.fields.get(name) if type(held) is Object else None
    return None


@remembered
def _paths_in(call: ast.Call) -> list[tuple[str, list[str]]]:
    """The first name and the attributes of each dotted name."""
    paths = (dotted_name(node) for node in nodes_under(call) if type(node) is ast.Attribute)
    return [(root, names) for root, *names in (path.split(".") for path in dict.fromkeys(paths) if path)]


def find_cell(machine: Machine, name: str, *, writing: bool = False) -> Cell | None:
    for frame in machine.frame.scopes():
        if name in frame.local_names:
            return frame.cells.get(name) or machine.variable(frame, name)
        if name in frame.global_names:
            return machine.variable(frame.scopes()[-1], name)
        if frame.lexical is None or type(frame.syntax) is ast.ClassDef:
            cell = frame.cells.get(name)
            if writing or (cell and cell.value is not MISSING):
                return cell or machine.variable(frame, name)
    return None


def _name(machine: Machine, syntax: ast.Name) -> Value:
    frame, name = machine.frame, syntax.id
    cell = frame.cells.get(name) if name in frame.local_names else None
    if cell is None and (cell := find_cell(machine, name)) is None:
        return _unbound_name(machine, syntax)
    if cell.value is MISSING:
        machine.recall(cell)
    value = machine.load(cell, syntax)
    if type(value) is External and (_is_import(machine, cell, value, name) or tensorflow.is_module(value)):
        tensorflow.mention(machine, value, syntax)
    elif type(value) is Union and any(map(_imports_from_tf1, cell.writers)):
        message = f"`{name}` may be imported from TensorFlow 1, or be something else"
        machine.block("MG201", syntax, message, "Give the import a name of its own.")
    return Object() if value is MISSING else value


def _imports_from_tf1(store: Store) -> bool:
    """Such an import goes, so each use of its name has to be renamed."""
    found = resolve(store.value.name) if type(store.syntax) is ast.alias and type(store.value) is External else None
    return bool(found and found.symbol and found.spelling and not tfapi.exists_in_tf2(found.spelling))


def _unbound_name(machine: Machine, syntax: ast.Name) -> Value:
    if builtin := _builtin(syntax.id):
        return builtin
    for package in machine.frame.scopes()[-1].star_imports:
        if tensorflow.exports(package, syntax.id):
            return tensorflow.mention(machine, External(f"{package}.{syntax.id}"), syntax)
    return External("builtins.range") if syntax.id == "xrange" else Object()


@cache
def _builtin(name: str) -> External | None:
    is_builtin = hasattr(builtins, name) and not name.startswith(("__name", "__doc"))
    return External(f"builtins.{name}") if is_builtin else None


def _is_import(machine: Machine, cell: Cell, value: External, name: str) -> bool:
    for writer in cell.writers:
        if type(writer.syntax) is not ast.alias:
            return False
    # Another module's own name for the flags is converted where it is assigned.
    return not tensorflow.is_flags(value) or is_from_tensorflow(machine.frame.module.tree, name)


def _spread(machine: Machine, items: list[ast.expr], syntax: ast.AST) -> tuple[list[Value], bool]:
    values: list[Value] = []
    exact = True
    for item in items:
        value = machine.evaluate(item)
        if type(item) is ast.Starred:
            spread = collections.items_of(machine, value, syntax)
            values += spread.values
            exact &= spread.exact
        else:
            values.append(value)
    return values, exact


def _arguments(machine: Machine, call: ast.Call) -> Arguments:
    arguments = Arguments([], {})
    for item in call.args:
        if type(item) is not ast.Starred and arguments.rest is None:
            arguments.positional.append(machine.evaluate(item))
            continue
        values, exact = _spread(machine, [item], call)
        if exact and arguments.rest is None:
            arguments.positional += values
        else:
            arguments.rest = join([*values, *([arguments.rest] if arguments.rest else [Object()][: not values])])
    for keyword in call.keywords:
        value = machine.evaluate(keyword.value)
        if keyword.arg:
            arguments.keywords[keyword.arg] = value
            continue
        for key, held in collections.pairs_of(machine, value, call):
            if isinstance(key, Const) and isinstance(key.value, str):
                earlier = arguments.keywords.get(key.value, held)
                arguments.unsure |= {key.value} if may_be_missing(held) else set()
                is_certain = not may_be_missing(held) and len(options(value)) == 1
                # Where the key is absent, the parameter has its default.
                is_doubtful = not is_certain and all(type(each) is Const for each in options(held))
                arguments.keywords[key.value] = join([present(earlier), present(held), *[Object()] * is_doubtful])
            else:
                arguments.rest = join([held, arguments.rest or held])
    return arguments


def _dict(machine: Machine, syntax: ast.Dict) -> Table:
    pairs: list[tuple[Value, Value]] = []
    for key, value in zip(syntax.keys, syntax.values, strict=True):
        if key is None:
            pairs += collections.pairs_of(machine, machine.evaluate(value), syntax)
        else:
            keys, held = collections.keys_for(machine.evaluate(key)), machine.evaluate(value)
            pairs += [(entry, held) for entry in keys]
    return machine.table(pairs, syntax)


def _unary(machine: Machine, syntax: ast.UnaryOp) -> Value:
    operand = machine.evaluate(syntax.operand)
    if type(syntax.op) is ast.Not:
        truth.note_test(machine, syntax.operand)
        count = truth.count_of_extras(machine, operand)
        known = truth.truth_of(operand) if count is None else bool(count)
        return Object() if known is None else Const(not known)
    if type(operand) is Const and type(syntax.op) is ast.USub and isinstance(operand.value, (int, float)):
        return Const(-operand.value)
    return machine.node(Kind.TENSOR, syntax, nodes_in(operand)) if has_kind(operand, *TENSOR_KINDS) else Object()


def _boolean(machine: Machine, operator: ast.boolop, operands: list[ast.expr]) -> Value:
    first = machine.evaluate(operands[0])
    if len(operands) == 1:
        return first
    truth.note_test(machine, operands[0])
    start = machine.time
    # The other operands are evaluated even when they'd be skipped, so that their code is converted too.
    rest = machine.either([partial(_boolean, machine, operator, operands[1:]), lambda: MISSING])
    stops_on = isinstance(operator, ast.Or)
    stopping = [option for option in options(first) if truth.truth_of(option) in (None, stops_on)]
    # `updates or []` passes by its first operand only if there is nothing in it.
    machine.choice([join([first, rest]), first] if stops_on else [*stopping, rest], start)
    return first if truth.truth_of(first) is stops_on else join([*stopping, rest])


@remembered
def _loop_names(syntax: Comprehension) -> frozenset[str]:
    targets = (node for clause in syntax.generators for node in nodes_under(clause.target))
    return frozenset(name for node in targets for name in names_bound_by(node))


def _repeats_one(syntax: Comprehension) -> bool:
    """`[train_op for _ in range(count)]` may hold nothing."""
    return dotted_name(getattr(syntax, "elt", syntax)) is not None


def _comprehension(machine: Machine, syntax: Comprehension) -> Value:
    first = machine.evaluate(syntax.generators[0].iter)
    frame = Frame(machine.frame.module, syntax, machine.frame, machine.at, _loop_names(syntax))
    pairs: list[tuple[Value, Value]] = []

    def iteration() -> Flow:
        for index, clause in enumerate(syntax.generators):
            iterable = machine.evaluate(clause.iter) if index else first
            machine.assign(clause.target, collections.element_of(machine, iterable, clause.iter))
            for test in clause.ifs:
                machine.evaluate(test)
        if isinstance(syntax, ast.DictComp):
            keys, held = collections.keys_for(machine.evaluate(syntax.key)), machine.evaluate(syntax.value)
            pairs.extend((key, held) for key in keys)
        else:
            pairs.append((ANY_KEY, machine.evaluate(syntax.elt)))
        return Flow.NEXT

    with machine.inside(frame):
        machine.repeat(iteration, at_least_once=True)
    if any(clause.ifs for clause in syntax.generators) or (type(first) is Object and _repeats_one(syntax)):
        machine.choice([*(value for _, value in pairs), NONE], frame.start)
    if isinstance(syntax, ast.DictComp):
        return machine.table(pairs, syntax)
    return machine.sequence([value for _, value in pairs], syntax, exact=False, lazy=type(syntax) is ast.GeneratorExp)


EVALUATORS: dict[type[ast.expr], Callable[[Machine, Any], Value]] = {
    **dict.fromkeys(ast.expr.__subclasses__(), _other),
    **dict.fromkeys([ast.List, ast.Tuple, ast.Set], _listing),
    **dict.fromkeys(COMPREHENSIONS, _comprehension),
    ast.Name: _name,
    ast.Constant: _constant,
    ast.Attribute: _attribute,
    ast.Call: _call,
    ast.Subscript: collections.subscript,
    ast.Dict: _dict,
    ast.BinOp: _binary,
    ast.UnaryOp: _unary,
    ast.BoolOp: lambda machine, syntax: _boolean(machine, syntax.op, syntax.values),
    ast.Compare: operators.compare,
    ast.IfExp: _conditional,
    ast.Lambda: definitions.function_value,
    ast.Slice: _slice,
}
