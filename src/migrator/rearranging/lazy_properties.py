"""Reads a lazy property in its model's constructor, where only a run would have been the first to read it.

def __init__(self):                       def __init__(self):
    self.optimize                             self.optimize
                                    ->        self.error
sess.run(model.error)                     sess.run(model.error)
"""

import ast

from migrator.analysis.programs import Program
from migrator.analysis.syntax import leaves_early
from migrator.analysis.trace import Frame, Load, Mark, Note, Occurrence, Store, Trace, cells_of
from migrator.analysis.values import Cell, Kind, Node, Object, nodes_in, options
from migrator.edits.editor import Editor
from migrator.staging.preparation import reparsed
from migrator.staging.wiring import self_name


def with_properties_read_early(program: Program, trace: Trace) -> Program | None:
    """None if there is no such property."""
    editors = {module: Editor(module) for module in program.active}
    added: dict[tuple[ast.stmt, str], Frame] = {}
    refused = set()
    for getter in trace.frames:
        if type(getter.call) is ast.Attribute and (cache := _filled_cache(trace, getter)):
            assert isinstance(cache.owner, Object)
            place = _end_of_building(trace, cache.owner)
            if place and place.end <= getter.start and place.module in editors:
                key = place.statement, getter.call.attr
                added[key] = place.frame
                refused.update([key] * (not _is_the_same_earlier(trace, getter, place)))
    for (statement, name), frame in added.items():
        if (statement, name) not in refused and editors[frame.module].owns_lines(statement):
            editors[frame.module].change(statement).after.append(f"{self_name(frame)}.{name}")
    return program.with_modules(map(reparsed, editors.values())) if added.keys() - refused else None


def _filled_cache(trace: Trace, getter: Frame) -> Cell | None:
    """The attribute in which a property has just put the tensors that it gives."""
    first = next(iter(getter.cells.values()), None)
    given = {node for _, value in getter.returns for node in nodes_in(value)}
    if not (first and given and getter.caller) or getter.caller.speculative:
        return None
    stores = (event for event in trace.events[getter.start : getter.end] if type(event) is Store)
    kept = (store for store in stores if store.frame is getter and given.intersection(nodes_in(store.value)))
    return next((s.cell for s in kept if type(s.cell.owner) is Object and s.cell.owner in options(first.value)), None)


def _end_of_building(trace: Trace, model: Object) -> Occurrence | None:
    """The constructor's last statement that only reads a property, or else its last of all."""
    frame = next((f for f in trace.frames if f.receiver is model and getattr(f.syntax, "name", "") == "__init__"), None)
    if frame is None or not frame.caller or any(map(leaves_early, vars(frame.syntax)["body"])):
        return None
    own = [at for at in frame.caller.children if at.frame is frame]
    bare = [at for at in own if isinstance(at.statement, ast.Expr) and isinstance(at.statement.value, ast.Attribute)]
    return (bare or own)[-1]


def _is_the_same_earlier(trace: Trace, getter: Frame, place: Occurrence) -> bool:
    """Whether the getter only computes, and from nothing that is set after `place` but other getters' results."""
    for event in trace.events[getter.start : getter.end]:
        if type(event) is Note and event.mark in (Mark.IMPURE, Mark.CREATES_STATE):
            return False
        if type(event) is Node and (event.effect or event.kind is Kind.VARIABLE):
            return False
        if type(event) is Store and type(event.cell.owner) is Node:
            return False
        cells = (cell for found in cells_of(event) for cell in found) if type(event) is Load else ()
        later = (
            store for cell in cells if cell.born < getter.start for store in cell.stores if store.time >= place.end
        )
        if any(type(store.frame.call) is not ast.Attribute and not store.at.speculative for store in later):
            return False
    return True
