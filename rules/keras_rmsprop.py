"""Keras's RMSprop added its epsilon to a root, and now adds it under the root. There its square has that effect."""

import ast
import re

from migrator.analysis.syntax import argument, has_starred, imported_path, last_word
from migrator.project.module import Module
from migrator.project.trees import nodes_of
from migrator.staging.rewrite import Rewrite

CLASS = re.compile(r"(tensorflow\.)?keras\.optimizers\.RMSprop")
SQUARED_DEFAULT = "epsilon=1e-14"


def apply(rewrite: Rewrite) -> None:
    for module in rewrite.program.active if rewrite.program.uses_keras else ():
        for call in nodes_of(module.tree, ast.Call) if "rmsprop" in module.text.lower() else ():
            named = argument(call, 0, "optimizer") if last_word(call) == "compile" else None
            if named and str(getattr(named, "value", "")).lower() == "rmsprop":
                made = f"{rewrite.tf(module)}.keras.optimizers.RMSprop({SQUARED_DEFAULT})"
                rewrite.editor(module).replace(named, made)
            elif CLASS.fullmatch(imported_path(module.tree, call.func)):
                _square_epsilon(rewrite, module, call)


def _square_epsilon(rewrite: Rewrite, module: Module, call: ast.Call) -> None:
    """With momentum, it was under the root already."""
    momentum, epsilon = argument(call, 2, "momentum"), argument(call, 3, "epsilon")
    if has_starred(call) or (momentum and getattr(momentum, "value", None) != 0):
        return
    editor = rewrite.editor(module)
    match epsilon:
        case None:
            editor.append(call, SQUARED_DEFAULT)
        case ast.Constant(float(value)):
            editor.replace(epsilon, f"{value**2:.6g}")
        case _:
            editor.replace(epsilon, editor.filled("({}) ** 2", epsilon))
