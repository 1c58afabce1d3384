"""Evaluates expressions abstractly."""

import ast
import builtins
from functools import partial

from migrator.analysis import collections, definitions, operators, tensorflow, truth
from migrator.analysis.machine import Arguments, Flow, Machine
from migrator.analysis.syntax import COMPREHENSIONS, children, dotted_name, names_bound_by, nodes_under, path_root
from migrator.analysis.trace import Frame
from migrator.analysis.values import (
    ANY_KEY,
    MISSING,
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


def evaluate(machine: Machine, syntax: ast.expr) -> Value:
    match syntax:
        case ast.Name():
            return _name(machine, syntax)
        case ast.Constant(value=constant):
            return Const(constant)
        case ast.Attribute(value=owner, attr=name):
            return machine.attribute(machine.evaluate(owner), name, syntax)
        case ast.Call():
            return _call(machine, syntax)
        case ast.Subscript():
            return collections.subscript(machine, syntax)
        case ast.List(elts=items) | ast.Tuple(elts=items) | ast.Set(elts=items):
            values, exact = _spread(machine, items, syntax)
            return machine.sequence(values, syntax, exact=exact and not isinstance(syntax, ast.Set))
        case ast.Dict():
            return _dict(machine, syntax)
        case ast.BinOp(left=left, op=operator, right=right):
            return operators.binary(machine, operator, machine.evaluate(left), machine.evaluate(right), syntax)
        case ast.UnaryOp():
            return _unary(machine, syntax)
        case ast.BoolOp():
            return _boolean(machine, syntax.op, syntax.values)
        case ast.Compare():
            return operators.compare(machine, syntax)
        case ast.IfExp(body=body, orelse=orelse):
            known = truth.decide(machine, syntax)
            sides = [body, orelse] if known is None else [body if known else orelse]
            return machine.either(partial(machine.evaluate, side) for side in sides)
        case ast.Lambda():
            return definitions.function_value(machine, syntax)
        case ast.ListComp() | ast.SetComp() | ast.GeneratorExp() | ast.DictComp():
            return _comprehension(machine, syntax)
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
        case ast.Slice():
            parts = [machine.evaluate(part) for part in (syntax.lower, syntax.upper, syntax.step) if part]
            return machine.sequence(parts, syntax, exact=False)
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
    for node in nodes_under(run):
        root = path_root(node) if isinstance(node, ast.Attribute) else None
        cell = find_cell(machine, root.id) if root else None
        for name in (dotted_name(node) or "").split(".")[1:]:
            held = options(cell.value) if cell else ()
            if sum(isinstance(option, Object) and option.cls is not None for option in held) > 1:
                return cell
            cell = held[0].fields.get(name) if len(held) == 1 and isinstance(held[0], Object) else None
    return None


def find_cell(machine: Machine, name: str, *, writing: bool = False) -> Cell | None:
    scopes = list(machine.frame.scopes())
    for frame in scopes:
        if name in frame.global_names:
            return machine.variable(scopes[-1], name)
        if name in frame.local_names:
            return machine.variable(frame, name)
        if frame.is_module or isinstance(frame.syntax, ast.ClassDef):
            cell = frame.cells.get(name)
            if writing or (cell and cell.value is not MISSING):
                return machine.variable(frame, name)
    return None


def _name(machine: Machine, syntax: ast.Name) -> Value:
    cell = find_cell(machine, syntax.id)
    if cell is None:
        if hasattr(builtins, syntax.id) and not syntax.id.startswith(("__name", "__doc")):
            return External(f"builtins.{syntax.id}")
        for package in list(machine.frame.scopes())[-1].star_imports:
            if tensorflow.exports(package, syntax.id):
                return tensorflow.mention(machine, External(f"{package}.{syntax.id}"), syntax)
        return External("builtins.range") if syntax.id == "xrange" else Object()
    value = machine.load(cell, syntax)
    if isinstance(value, External):
        imported = all(isinstance(writer.syntax, ast.alias) for writer in cell.writers)
        if imported or tensorflow.is_module(value):
            tensorflow.mention(machine, value, syntax)
    return collections.known(value)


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
    # The other operands are evaluated even when they'd be skipped, so that their code is converted too.
    rest = machine.either([partial(_boolean, machine, operator, operands[1:]), lambda: MISSING])
    stops_on = isinstance(operator, ast.Or)
    stopping = [option for option in options(first) if truth.truth_of(option) in (None, stops_on)]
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
    if isinstance(syntax, ast.DictComp):
        return machine.table(pairs, syntax)
    return machine.sequence([value for _, value in pairs], syntax, exact=False)
