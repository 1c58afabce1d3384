"""A default is evaluated where its function is defined, and there a tensor is only a spec. So calls have to pass it."""

import ast
from collections.abc import Iterator

from migrator.analysis.syntax import argument, has_starred, parameters
from migrator.analysis.trace import Frame
from migrator.staging.layout import Layout
from migrator.staging.requests import PassDefault, Preparation, Prepare, cannot_split


def require_tensors_given(layout: Layout, frame: Frame) -> None:
    if name := next(_left_to_defaults(layout, frame), None):
        assert frame.caller
        if any(each.syntax is frame.call for each in _requests(layout, frame)):
            raise Prepare([request for other in layout.trace.frames for request in _requests(layout, other)])
        message = f"the tensor `{name}` comes from a default argument"
        raise cannot_split(frame.caller, frame.call or frame.syntax, message, "Pass it in the call.")


def _left_to_defaults(layout: Layout, frame: Frame) -> Iterator[str]:
    function, call = frame.function, frame.call
    if not function or not function.defaults or layout.is_unit(layout.level(function.defined)):
        return
    positions = [parameter.arg for parameter in parameters(function.syntax.args)]
    for name, default in function.defaults.items():
        is_given = isinstance(call, ast.Call) and argument(call, positions.index(name) - frame.shift, name)
        if layout.bears(default) and frame.cells[name].stores[0].value is default and not is_given:
            yield name


def _requests(layout: Layout, frame: Frame) -> Iterator[Preparation]:
    call, caller = frame.call, frame.calling_frame
    if isinstance(call, ast.Call) and caller and frame.direct and not has_starred(call):
        for parameter in _left_to_defaults(layout, frame):
            names = {_name_in_sight(each, parameter) for each in layout.frames_at[call]}
            if len(names) == 1 and (name := names.pop()):
                yield PassDefault(caller.module, call, parameter, name)


def _name_in_sight(frame: Frame, parameter: str) -> str | None:
    """A name that holds the parameter's default, and has held nothing else, where the call stands."""
    assert frame.function and frame.calling_frame
    default, hidden = frame.function.defaults.get(parameter), set[str]()
    if any(each.arg == parameter for each in frame.function.syntax.args.posonlyargs):
        return None
    for scope in frame.calling_frame.scopes():
        for name, cell in scope.cells.items():
            is_steady = all(store.value is default for store in cell.stores)
            if name not in hidden and is_steady and cell.at(frame.start) is default:
                return name
        hidden |= {*scope.local_names, *scope.cells}
    return None
