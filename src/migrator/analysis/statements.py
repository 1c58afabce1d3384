"""Executes statements abstractly. Both sides of a branch run unless its test is known."""

import ast
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from typing import Any

from migrator.analysis import changes, collections, contexts, definitions, importing, truth
from migrator.analysis.assumptions import Assumption, tested_option
from migrator.analysis.machine import Flow, Machine
from migrator.analysis.operators import binary
from migrator.analysis.steady_tests import skip_again
from migrator.analysis.syntax import FUNCTIONS, is_main_guard, jumps, last_word, names_in
from migrator.analysis.trace import LOOPS, Load, Store
from migrator.analysis.unset_attributes import is_never_set
from migrator.analysis.values import (
    MISSING,
    NONE,
    TENSOR_KINDS,
    Const,
    Items,
    Kind,
    Node,
    Object,
    Sequence,
    Value,
    has_kind,
    is_array,
    is_opaque,
    join,
    nodes_in,
    options,
    options_but_none,
)
from migrator.project.trees import children, remembered


def _assign(machine: Machine, statement: ast.Assign) -> Flow | None:
    result = machine.evaluate(statement.value)
    if machine.failed_call is statement.value or (type(result) is not Node and _raises(machine, statement, result)):
        return _fail(machine)
    for target in statement.targets:
        machine.assign(target, result)
    return Flow.EXIT if type(result) is Sequence and _is_for_another_count(machine, statement, result) else None


def _raises(machine: Machine, statement: ast.Assign, result: Value) -> bool:
    """Whether the statement unpacks None, or reads a name that nothing sets."""
    if machine.speculating:
        return False
    if type(statement.value) is ast.Name:
        return is_opaque(result) and is_never_set(machine, statement.value)
    return result is NONE and type(statement.targets[0]) is ast.Tuple and type(statement.value) is ast.Call


def _is_for_another_count(machine: Machine, statement: ast.Assign, results: Sequence) -> bool:
    """Code for several releases asks how many results it got. Unpacking another number of them is an error."""
    match statement.targets, machine.at.parent and machine.at.parent.statement:
        case [ast.Tuple(targets)], ast.If(test) if results.is_tuple and "len" in names_in(test):
            is_fixed = results.items.exact and ast.Starred not in map(type, targets)
            return is_fixed and len(results.items.values) != len(targets)
    return False


def _expression(machine: Machine, statement: ast.Expr) -> Flow | None:
    machine.evaluate(statement.value)
    return _fail(machine) if machine.failed_call is statement.value else None


def _fail(machine: Machine) -> Flow:
    machine.failed_call = None
    return Flow.EXIT


def _return(machine: Machine, statement: ast.Return) -> Flow:
    result = machine.evaluate(statement.value) if statement.value else NONE
    machine.frame.returns.append((machine.at, result))
    return Flow.EXIT


def _with(machine: Machine, statement: ast.With | ast.AsyncWith) -> Flow:
    with ExitStack() as stack:
        for item in statement.items:
            entered = contexts.enter(machine, item.context_expr, stack)
            if item.optional_vars:
                machine.assign(item.optional_vars, entered)
        start, flow = machine.time, machine.execute(statement.body)
        if any(last_word(item.context_expr) == "suppress" for item in statement.items):
            machine.interrupt(start)
            machine.forget_order_of_settings(start)
        return flow


def _other(machine: Machine, statement: ast.stmt) -> Flow:
    match statement:
        case ast.AnnAssign(target=target, value=ast.expr() as value):
            machine.assign(target, machine.evaluate(value))
        case ast.Match(subject=subject, cases=cases):
            machine.evaluate(subject)
            return machine.branch([*(partial(machine.execute, case.body) for case in cases), lambda: Flow.NEXT])
        case ast.Break() | ast.Continue():
            machine.jumps += [] if machine.speculating else [machine.at]
            return Flow.JUMP
        case ast.Raise() | ast.Assert():
            for part in children(statement):
                if isinstance(part, ast.expr):
                    machine.evaluate(part)
            return Flow.EXIT if isinstance(statement, ast.Raise) else Flow.NEXT
        case ast.Delete(targets=targets):
            for deleted in targets:
                held = machine.evaluate(deleted)
                if isinstance(deleted, ast.Subscript):
                    machine.choice([held, NONE], machine.time)
                    owner, index = machine.value_of(deleted.value), machine.value_of(deleted.slice)
                    collections.remove_entries(machine, owner, index, statement)
                    changes.disarrange(machine, owner, statement)
                    changes.mutate(machine, join(filter(is_opaque, options(owner))), statement)
                elif isinstance(deleted, ast.Name | ast.Attribute) and not nodes_in(held):
                    _unbind(machine, deleted)
    return Flow.NEXT


def _unbind(machine: Machine, path: ast.expr) -> None:
    read = machine.events[-1]
    if type(read) is Load and read.syntax is path and read.cell:
        machine.store(read.cell, MISSING, machine.at.statement, repeatable=False)


def _augment(machine: Machine, statement: ast.AugAssign) -> None:
    old, operand = machine.evaluate(statement.target), machine.evaluate(statement.value)
    lists = [option for option in options(old) if type(option) is Sequence]
    if has_kind(old, Kind.VARIABLE) and not (lists and type(operand) is Sequence):
        machine.trace.variable_sums[statement] = machine.frame.module
    if lists and isinstance(statement.op, ast.Add):
        is_new = all(each.is_tuple for each in lists) and (nodes_in(old) or nodes_in(operand))
        if not is_new:
            _grow(machine, statement, old, lists, operand)
            return
    result = binary(machine, statement.op, old, operand, statement)
    extends = is_opaque(old) and type(operand) is Sequence and not operand.is_tuple
    is_row = type(statement.target) is ast.Name and changes.may_be_a_row(old)
    if (is_array(old) or is_row or extends) and not nodes_in(result):
        changes.mutate(machine, old, statement)
        result = old
    elif lists and not nodes_in(result):
        changes.disarrange(machine, old, statement)
    start = machine.time
    machine.assign(statement.target, result)
    if not nodes_in(result):
        changes.mark_cumulative(machine, start)


def _grow(machine: Machine, statement: ast.AugAssign, old: Value, lists: list[Sequence], operand: Value) -> None:
    """`+=` changes a list in place. Where a branch chose a tensor or a number instead, the sum is a new value."""
    for grown in lists:
        added = collections.items_of(machine, operand, statement)
        items = Items(grown.items.values + added.values, grown.items.exact and added.exact)
        machine.store(grown.content, items, statement, repeatable=False, weak=len(lists) > 1)
    others = [option for option in options_but_none(old) if type(option) is not Sequence]
    if others and any(has_kind(side, *TENSOR_KINDS) for side in [*others, operand]):
        total = binary(machine, statement.op, join(others), operand, statement)
        machine.assign(statement.target, join([*lists, total]))


def _branch(machine: Machine, statement: ast.If) -> Flow:
    if is_main_guard(statement) and machine.frame.is_module:
        if machine.frame.caller is None:
            return machine.execute(statement.body)
        machine.scripts.append(machine.frame.module)
        return machine.execute(statement.orelse)
    known = truth.decide(machine, statement)
    if known is not None:
        return machine.execute(statement.body if known else statement.orelse)
    sides = [partial(machine.execute, statement.body), partial(machine.execute, statement.orelse)]
    if assumed := _assumption(machine, statement.test):
        pairs = zip([assumed, assumed.negated()], sides, strict=True)
        sides = [partial(machine.assuming, (assumption,), side) for assumption, side in pairs]
    if machine.repeating and not statement.orelse:
        sides[1] = partial(skip_again, machine)
    return machine.branch(sides)


_tested_option = remembered(tested_option)


def _assumption(machine: Machine, test: ast.expr) -> Assumption | None:
    """Only for a name that is set once, outside any loop: an abstract value may otherwise stand for several."""
    if not (tested := _tested_option(test)):
        return None
    path, texts, holds = tested
    read = machine.events[machine.spans[path][1] - 1]
    if type(read) is not Load or read.syntax is not path or read.cell is None or type(read.value) is Const:
        return None
    is_steady = len(read.cell.stores) < 2 and not any(store.at.loops() or _is_loop(store) for store in read.cell.stores)
    is_one = read.cell.owner is machine.flag_values or not machine.at.loops()
    return Assumption(id(read.cell), texts, holds, len(read.cell.stores)) if is_steady and is_one else None


def _is_loop(store: Store) -> bool:
    return isinstance(store.at.statement, LOOPS)


def _for(machine: Machine, statement: ast.For | ast.AsyncFor) -> Flow:
    iterable = machine.evaluate(statement.iter)

    def iteration() -> Flow:
        machine.assign(statement.target, collections.element_of(machine, iterable, statement.iter))
        return machine.execute(statement.body)

    if any(map(jumps, statement.body)):
        machine.may_skip(iterable)
    machine.repeat(iteration)
    return _maybe(machine, partial(machine.execute, statement.orelse)) if statement.orelse else Flow.NEXT


def _while(machine: Machine, statement: ast.While) -> Flow:
    def iteration() -> Flow:
        machine.evaluate(statement.test)
        return machine.execute(statement.body)

    machine.repeat(iteration)
    return _maybe(machine, partial(machine.execute, statement.orelse)) if statement.orelse else Flow.NEXT


def _maybe(machine: Machine, run: Callable[[], Flow]) -> Flow:
    return machine.branch([run, lambda: Flow.NEXT])


def _try(machine: Machine, statement: ast.Try | ast.TryStar) -> Flow:
    def handle(handler: ast.ExceptHandler) -> Flow:
        machine.interrupt(start)
        machine.forget_order_of_settings(start)
        if handler.type:
            machine.evaluate(handler.type)
        if handler.name:
            machine.store(machine.variable(machine.frame, handler.name), Object(), handler)
        return machine.execute(handler.body)

    start = machine.time
    flow = machine.execute(statement.body)
    if flow is not Flow.NEXT and statement.orelse:
        machine.pass_over(statement.orelse)
    succeed = partial(machine.execute, statement.orelse) if flow is Flow.NEXT else lambda: flow
    outcome = machine.branch([succeed, *(partial(handle, handler) for handler in statement.handlers)])
    final = machine.execute(statement.finalbody)
    return outcome if final is Flow.NEXT else final


EXECUTORS: dict[type[ast.stmt], Callable[[Machine, Any], Flow | None]] = {
    **dict.fromkeys(ast.stmt.__subclasses__(), _other),
    ast.Expr: _expression,
    ast.Assign: _assign,
    ast.AugAssign: _augment,
    ast.Return: _return,
    ast.If: _branch,
    ast.While: _while,
    ast.ClassDef: definitions.define_class,
    ast.Import: importing.import_modules,
    ast.ImportFrom: importing.import_names,
    **dict.fromkeys([ast.For, ast.AsyncFor], _for),
    **dict.fromkeys([ast.With, ast.AsyncWith], _with),
    **dict.fromkeys([ast.Try, ast.TryStar], _try),
    **dict.fromkeys(FUNCTIONS, definitions.define_function),
}
