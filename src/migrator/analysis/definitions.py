"""Defines functions and classes, and applies their decorators."""

import ast

from migrator.analysis.machine import Arguments, Machine
from migrator.analysis.trace import Frame
from migrator.analysis.values import Class, Function, Value, is_opaque, options
from migrator.project.trees import remembered


@remembered
def defaults_of(syntax: ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda) -> list[tuple[str, ast.expr]]:
    arguments = syntax.args
    positional = [*arguments.posonlyargs, *arguments.args]
    given = [
        *zip(positional[len(positional) - len(arguments.defaults) :], arguments.defaults, strict=True),
        *zip(arguments.kwonlyargs, arguments.kw_defaults, strict=True),
    ]
    return [(parameter.arg, default) for parameter, default in given if default]


def function_value(machine: Machine, syntax: ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda) -> Function:
    defaults = {name: machine.evaluate(default) for name, default in defaults_of(syntax)}
    function = machine.functions[syntax] = Function(syntax, machine.frame, machine.at, defaults)
    for scope in machine.frame.scopes():
        scope.is_captured = True
    return function


def define_function(machine: Machine, syntax: ast.FunctionDef | ast.AsyncFunctionDef) -> None:
    _bind(machine, syntax, function_value(machine, syntax))


def define_class(machine: Machine, syntax: ast.ClassDef) -> None:
    bases = tuple(machine.evaluate(base) for base in syntax.bases)
    body = Frame(machine.frame.module, syntax, machine.frame, machine.at)
    with machine.inside(body):
        machine.execute(syntax.body)
    cls = Class(syntax, body, bases)
    for statement in syntax.body:
        if statement in machine.functions:
            machine.functions[statement].owner = cls
    _bind(machine, syntax, cls)


def _bind(machine: Machine, syntax: ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef, defined: Value) -> None:
    for decorator in reversed(syntax.decorator_list):
        wrapper = machine.evaluate(decorator)
        if is_opaque(wrapper) and decorator is not syntax.decorator_list[0]:
            continue  # Only the outermost may go on to run the function.
        decorated = machine.call(wrapper, Arguments([defined]), decorator)
        # A decorator that is not modelled is taken to keep the function's meaning.
        if any(not is_opaque(option) for option in options(decorated)):
            defined = decorated
    frame = machine.frame
    owner = frame.scopes()[-1] if syntax.name in frame.global_names else frame
    machine.store(machine.variable(owner, syntax.name), defined, syntax)
