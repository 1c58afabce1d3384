"""Finds the local functions that have to move with the graph code that hands them to TensorFlow."""

import ast

from migrator.analysis.trace import Load
from migrator.staging.layout import Layout
from migrator.staging.model import Code, is_internal


def callbacks_of(layout: Layout, code: Code, loads: list[Load]) -> list[ast.stmt]:
    """Local functions that read tensors from around them, and are called by TensorFlow or through a lambda."""
    found: dict[ast.stmt, None] = {}
    for load in loads:
        if load.frame is code.frame:
            continue
        frame = next((scope for scope in load.frame.scopes() if scope.lexical is code.frame), None)
        function = (
            frame.function if frame and not (frame.direct and isinstance(frame.syntax, ast.FunctionDef)) else None
        )
        if (
            function
            and isinstance(load.syntax, ast.Name)
            and function.defined.start < code.start
            and layout.bears(load.value)
            and not is_internal(code, load)
        ):
            statement = function.defined.statement
            if (
                function.syntax in (statement, getattr(statement, "value", None))
                and function.defined.frame is code.frame
            ):
                found[statement] = None
    return list(found)
