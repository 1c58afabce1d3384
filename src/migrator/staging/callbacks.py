"""Finds the local functions that have to move with the graph code that hands them to TensorFlow."""

import ast

from migrator.analysis.trace import Frame, Load
from migrator.analysis.values import Function, Kind, has_kind
from migrator.project.trees import nodes_under
from migrator.staging.layout import Layout
from migrator.staging.model import Code, is_internal
from migrator.staging.requests import cannot_split


def callbacks_of(layout: Layout, code: Code, loads: list[Load]) -> list[ast.stmt]:
    """Local functions that read tensors from around them, and are called by TensorFlow or through a lambda."""
    found: dict[ast.stmt, None] = {}
    for load in loads:
        # A computed tensor in an attribute can stay there, but an input is only ever a parameter.
        if load.frame is code.frame or not (type(load.syntax) is ast.Name or has_kind(load.value, Kind.PLACEHOLDER)):
            continue
        shared = _sharing_outputs(load, code)
        function = shared or _callback_around(load.frame, code)
        if (
            function
            and function.defined.start < code.start
            and not layout.bears(function)
            and layout.bears(load.value)
            and (shared or not is_internal(code, load))
        ):
            statement = function.defined.statement
            if (
                function.syntax in (statement, getattr(statement, "value", None))
                and function.defined.frame is code.frame
            ):
                found[statement] = None
    return list(found)


def closure_of(layout: Layout, code: Code, load: Load) -> Function | None:
    """The function that an earlier unit handed on, if this read is of a name that it holds from that unit."""
    frame = next((scope for scope in load.frame.scopes() if load.cell and scope.lexical is load.cell.owner), None)
    function = frame.function if frame else None
    if not function or function.defined.start >= code.start or load.syntax not in layout.captured_by(function):
        return None
    maker = layout.level(function.defined)
    if any(writer.time >= maker.end for writer in load.writers):
        raise cannot_split(load.at, load.syntax, "this is set again after the function that reads it was defined")
    return function


def _sharing_outputs(load: Load, code: Code) -> Function | None:
    """The local function that a read is in, if the code sets that name as it goes and is the function's only user."""
    function = load.frame.body.function
    if not function or function.closure is not code.frame or not isinstance(function.syntax, ast.FunctionDef):
        return None
    if not is_internal(code, load) or all(slot.cell is not load.cell for slot in code.outputs.values()):
        return None
    names = (node for node in nodes_under(code.frame.syntax) if type(node) is ast.Name)
    uses = {name for name in names if name.id == function.syntax.name}
    return function if uses <= set(nodes_under(code.syntax)) else None


def _callback_around(reader: Frame, code: Code) -> Function | None:
    """The local function that a read is in or, if that is called by name, the one that calls it."""
    frame = next((scope for scope in reader.scopes() if scope.lexical is code.frame), None)
    if frame is None or frame.start < code.start:  # A decorator or factory that has already run stays where it is.
        return None
    if not (frame.direct and isinstance(frame.syntax, ast.FunctionDef)):
        return frame.function
    caller = frame.calling_frame
    return _callback_around(caller, code) if caller and caller.start > code.start else None
