"""Enters the context managers that change what later TensorFlow calls mean."""

import ast
from contextlib import ExitStack

from migrator.analysis.collections import element_of, special_method
from migrator.analysis.machine import Arguments, Machine
from migrator.analysis.syntax import last_word, own_nodes
from migrator.analysis.trace import Occurrence, Store
from migrator.analysis.values import Cell, Kind, Node, Object, Sequence, Value, options


def enter(machine: Machine, expression: ast.expr, stack: ExitStack) -> Value:
    start, value = machine.time, machine.evaluate(expression)
    if type(value) is Sequence and value.is_lazy:  # A generator that `contextmanager` has wrapped.
        changed = {e.cell for e in machine.events[start:] if type(e) is Store and e.cell.born < start}
        stack.callback(_note_restored, machine, changed, machine.time)
        return element_of(machine, value, expression)
    if type(value) is Object and (entering := special_method(value, "__enter__")):
        if leaving := special_method(value, "__exit__"):
            stack.callback(machine.call, leaving, Arguments(rest=Object()), expression)
        return machine.call(entering, Arguments(), expression)
    for context in [option for option in options(value) if isinstance(option, Node)][:1]:
        if (context.kind is Kind.GRAPH or context.name == "control_dependencies") and _lends(machine.at):
            message = "this context is left open across a `yield`"
            machine.block("MG205", expression, message, "Write the `with` statement where it applies.")
        if context.kind is Kind.SESSION:
            machine.anchor(expression)
            machine.sessions.append(context)
            stack.callback(machine.sessions.remove, context)
        if context.kind is Kind.GRAPH or (context.kind is Kind.SESSION and context.name != "as_default"):
            stack.callback(setattr, machine, "graph", machine.graph)
            machine.graph = context.graph or context
        if context.kind is Kind.SCOPE:
            machine.open_scopes.append(context)
            stack.callback(machine.open_scopes.pop)
        if context.name == "control_dependencies":
            stack.callback(setattr, machine, "controls", machine.controls)
            machine.controls = [*machine.controls, *context.inputs] if context.inputs else []
    return value


def _note_restored(machine: Machine, cells: set[Cell], since: int) -> None:
    """The code after the `yield` was followed with the rest, but it runs only now."""
    for cell in cells:
        cell.set_during += ((since, machine.time),)


def _lends(at: Occurrence) -> bool:
    """Whether a `with` statement is in a context manager, whose caller's block runs inside it."""
    is_wrapped = any(last_word(each) == "contextmanager" for each in getattr(at.frame.syntax, "decorator_list", ()))
    return is_wrapped and any(type(node) is ast.Yield for node in own_nodes([at.statement]))
