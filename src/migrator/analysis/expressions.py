"""Evaluates expressions abstractly."""

import ast
import builtins
from collections.abc import Callable
from functools import partial
from typing import Any

from migrator.analysis import attributes, collections, definitions, operators, tensorflow, truth
from migrator.analysis.machine import Arguments, Flow, Machine
from migrator.analysis.syntax import COMPREHENSIONS, dotted_name, imported_names, names_bound_by, path_root
from migrator.analysis.trace import Frame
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
    Value,
    has_kind,
    join,
    nodes_in,
    options,
)
from migrator.project.trees import children, nodes_under


def _constant(machine: Machine, syntax: ast.Constant) -> Value:
    return NONE if syntax.value is None else Const(syntax.value)


def _attribute(machine: Machine, syntax: ast.Attribute) -> Value:
    return attributes.read(machine, machine.evaluate(syntax.value), syntax.attr, syntax)


def _listing(machine: Machine, syntax: ast.List | ast.Tuple | ast.Set) -> Value:
    values, exact = _spread(machine, syntax.elts, syntax)
    return machine.sequence(values, syntax, exact=exact and not isinstance(syntax, ast.Set))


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
        case ast.Yield(value=ast.expr() as value):
            machine.frame.yields.append(machine.evaluate(value))
        case ast.YieldFrom(value=value):
            machine.frame.yields.append(collections.element_of(machine, machine.evaluate(value), syntax))
        case _:
            for child in children(syntax):
                if isinstance(child, ast.expr):
                    machine.evaluate(child)
    return Object()


def _call(machine: Machine, syntax: ast.Call) -> Value:
    if (
        isinstance(syntax.func, ast.Attribute)
        and syntax.func.attr in ("run", "eval")
        and (cell := _choice_of_models(machine, syntax))
    ):
        return machine.narrowed(cell, partial(_call, machine, syntax))
    callee = machine.evaluate(syntax.func)
    return machine.call(callee, _arguments(machine, syntax), syntax, direct=True)


def _choice_of_models(machine: Machine, run: ast.Call) -> Cell | None:
    """A name in a run, such as `model` or `self.model`, that may be any of several objects. Each needs its own step."""
    for node in [node for node in nodes_under(run) if type(node) is ast.Attribute]:
        root = path_root(node)
        cell = find_cell(machine, root.id) if root else None
        for name in (dotted_name(node) or "").split(".")[1:]:
            held = options(cell.value) if cell else ()
            if sum(isinstance(option, Object) and option.cls is not None for option in held) > 1:
                return cell
            cell = held[0].fields.get(name) if len(held) == 1 and isinstance(held[0], Object) else None
    return None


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
    frame = machine.frame
    cell = frame.cells.get(syntax.id) if syntax.id in frame.local_names else None
    if cell is None and (cell := find_cell(machine, syntax.id)) is None:
        if hasattr(builtins, syntax.id) and not syntax.id.startswith(("__name", "__doc")):
            return External(f"builtins.{syntax.id}")
        for package in machine.frame.scopes()[-1].star_imports:
            if tensorflow.exports(package, syntax.id):
                return tensorflow.mention(machine, External(f"{package}.{syntax.id}"), syntax)
        return External("builtins.range") if syntax.id == "xrange" else Object()
    value = machine.load(cell, syntax)
    if type(value) is External:
        imported = all([type(writer.syntax) is ast.alias for writer in cell.writers])
        # Another module's own name for the flags is converted where it is assigned.
        imported &= not tensorflow.is_flags(value) or _is_from_tensorflow(machine, syntax.id)
        if imported or tensorflow.is_module(value):
            tensorflow.mention(machine, value, syntax)
    return Object() if value is MISSING else value


def _is_from_tensorflow(machine: Machine, name: str) -> bool:
    return imported_names(machine.frame.module.tree).get(name, "").startswith("tensorflow")


def _spread(machine: Machine, items: list[ast.expr], syntax: ast.AST) -> tuple[list[Value], bool]:
    values: list[Value] = []
    exact = True
    for item in items:
        value = machine.evaluate(item)
        if isinstance(item, ast.Starred):
            spread = collections.items_of(machine, value, syntax)
            values += spread.values
            exact &= spread.exact
        else:
            values.append(value)
    return values, exact


def _arguments(machine: Machine, call: ast.Call) -> Arguments:
    arguments = Arguments()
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
                arguments.keywords[key.value] = held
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
    if isinstance(syntax.op, ast.Not):
        known = truth.truth_of(operand)
        return Object() if known is None else Const(not known)
    if has_kind(operand, *TENSOR_KINDS):
        return machine.node(Kind.TENSOR, syntax, nodes_in(operand))
    if isinstance(syntax.op, ast.USub) and isinstance(operand, Const) and isinstance(operand.value, int | float):
        return Const(-operand.value)
    return Object()


def _boolean(machine: Machine, operator: ast.boolop, operands: list[ast.expr]) -> Value:
    first = machine.evaluate(operands[0])
    if len(operands) == 1:
        return first
    start = machine.time
    # The other operands are evaluated even when they'd be skipped, so that their code is converted too.
    rest = machine.either([partial(_boolean, machine, operator, operands[1:]), lambda: MISSING])
    stops_on = isinstance(operator, ast.Or)
    stopping = [option for option in options(first) if truth.truth_of(option) in (None, stops_on)]
    machine.choice([*stopping, rest], start)
    return first if truth.truth_of(first) is stops_on else join([*stopping, rest])


def _comprehension(machine: Machine, syntax: ast.ListComp | ast.SetComp | ast.GeneratorExp | ast.DictComp) -> Value:
    assert isinstance(syntax, COMPREHENSIONS)
    names = {
        name for clause in syntax.generators for node in nodes_under(clause.target) for name in names_bound_by(node)
    }
    first = machine.evaluate(syntax.generators[0].iter)
    frame = Frame(machine.frame.module, syntax, machine.frame, machine.at, frozenset(names))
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
    if any(clause.ifs for clause in syntax.generators):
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
