"""Decides the tests whose outcome is known at one call, such as `activation is None`."""

import ast

from migrator.analysis.machine import Machine
from migrator.analysis.values import Class, Const, External, Function, Node, Object, Partial, Value, options


def decide(machine: Machine, choice: ast.AST, test: ast.expr) -> bool | None:
    """The outcome of `test`, or None when both branches of `choice` have to be followed."""
    known = truth_of(machine.evaluate(test))
    if known is None or choice in machine.settings.unfolded:
        machine.trace.folded[choice] |= {True, False}
        return None
    machine.trace.folded[choice].add(known)
    machine.folds += 1
    return known


def truth_of(value: Value) -> bool | None:
    outcomes = {_truth(option) for option in options(value)}
    return outcomes.pop() if len(outcomes) == 1 else None


def _truth(value: Value) -> bool | None:
    match value:
        case Const(constant):
            return bool(constant)
        case Function() | Class() | Partial():
            return True
    return None


def is_none(value: Value) -> bool | None:
    outcomes = {_is_none(option) for option in options(value)}
    return outcomes.pop() if len(outcomes) == 1 else None


def _is_none(value: Value) -> bool | None:
    match value:
        case Const(constant):
            return constant is None
        case Object(cls=None) | External():
            return None
        case Node() if value.whole or value.details.get("optional"):
            return None
    return False
