"""Keras's RMSprop added its epsilon to a root, and now adds it under the root.

A squared epsilon gives the old step for all gradients but those of about its own size. That does for a tiny one.
"""

import ast
import re

from migrator.analysis.syntax import argument, dotted_name, has_call, has_starred, imported_path
from migrator.analysis.trace import Blocker
from migrator.analysis.values import Const, literal_text
from migrator.project.module import Module
from migrator.project.trees import nodes_of
from migrator.staging.rewrite import Rewrite

CLASS = re.compile(r"(tensorflow\.)?keras\.optimizers\.RMSprop")
SQUARED_DEFAULT = "epsilon=1e-14"
LARGEST_EPSILON = 1e-6


def apply(rewrite: Rewrite) -> None:
    modules = rewrite.program.active if rewrite.program.uses_keras else []
    for module in modules if any("rmsprop" in module.text.lower() for module in modules) else ():
        for call in nodes_of(module.tree, ast.Call):
            if getattr(call.func, "attr", "") == "compile" and dotted_name(call.func) != "re.compile":
                _make_the_named(rewrite, module, argument(call, 0, "optimizer"))
            elif CLASS.fullmatch(imported_path(module.tree, call.func)) and not has_starred(call):
                _square_epsilon(rewrite, module, call)


def _make_the_named(rewrite: Rewrite, module: Module, given: ast.expr | None) -> None:
    names = [literal_text(value) for value in rewrite.options_of(given)] if given else []
    name = next((name for name in names if name.lower() == "rmsprop"), None)
    if given and name and not has_call(given):
        editor, made = rewrite.editor(module), f"{rewrite.tf(module)}.keras.optimizers.RMSprop({SQUARED_DEFAULT})"
        written = editor.original(given) if dotted_name(given) else f"({editor.original(given)})"
        unless_other = f" if {written} == {name!r} else {written}" * (type(given) is not ast.Constant)
        editor.replace(given, made + unless_other)


def _square_epsilon(rewrite: Rewrite, module: Module, call: ast.Call) -> None:
    momentum, epsilon = argument(call, 2, "momentum"), argument(call, 3, "epsilon")
    momenta = _numbers(rewrite, momentum) if momentum else [0.0]
    if momenta and all(momenta):
        return  # With momentum, it was under the root already.
    epsilons = _numbers(rewrite, epsilon) if epsilon else [0.0]
    editor = rewrite.editor(module)
    if not momenta or any(momenta) or not epsilons or max(epsilons) > LARGEST_EPSILON:
        message = "Keras 3's RMSprop adds its `epsilon` in another place"
        raise Blocker("MG211", module, call, message, f"Give it a plain `epsilon` of {LARGEST_EPSILON} or less.")
    if epsilon is None:
        editor.append(call, SQUARED_DEFAULT)
    elif type(epsilon) is ast.Constant:
        editor.replace(epsilon, f"{epsilons[0] ** 2:.6g}")
    else:
        editor.replace(epsilon, editor.filled("({}) ** 2", epsilon))


def _numbers(rewrite: Rewrite, setting: ast.expr) -> list[float]:
    """All that a setting may be. Nothing if that is not known."""
    values = [value.value if type(value) is Const else None for value in rewrite.options_of(setting)]
    numbers = [value for value in values if isinstance(value, int | float)]
    return numbers if len(numbers) == len(values) else []
