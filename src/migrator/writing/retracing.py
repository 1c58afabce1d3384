"""Tells whether a step that is defined again at each pass may use the traces of its earlier definitions."""

import ast

from migrator.analysis.trace import Event, Frame, Load, Mark, Note, Trace, cells_of
from migrator.analysis.values import Cell, Node
from migrator.staging.model import Run
from migrator.writing.hosts import Host


def is_defined_again(trace: Trace, run: Run, host: Host) -> bool:
    """Whether a loop defines the step more often than it builds the graph."""
    made = [*(unit.at for unit in run.units), *(node.at for slot in run.parameters for node in slot.placeholders)]
    if host.view.as_method or run.site.stage or not made:
        return False
    places = (at for at in trace.occurrences[host.statement] if at.frame is host.view.frame)
    return any(at.loops() - min(made, key=lambda at: at.start).loops() for at in places)


def depends_only_on_names(trace: Trace, run: Run) -> bool:
    """Whether two executions of a run build the same if the names in its step's text hold the same."""
    beside = run.site.frame.body
    repeated = [unit for unit in run.units if unit.frame is beside and not beside.is_module or unit.at.loops()]
    codes = [*repeated, *(code for _, code in run.items)]
    return all(_is_steady(event, run, code.start) for code in codes for event in trace.events[code.start : code.end])


def _is_steady(event: Event, run: Run, start: int) -> bool:
    match event:
        case Note(mark=mark):
            return mark not in (Mark.IMPURE, Mark.CREATES_STATE)
        case Node(draws=draws):
            return not draws  # With a seed of its own, a new op starts its stream again.
        case Load():
            own, content = cells_of(event)
            is_in_text = isinstance(event.syntax, ast.Name) and event.frame.body is run.site.frame.body
            cells = content if is_in_text else own + content
            return not any(_changes(cell, event, run) for cell in cells if not _is_fresh(cell, run, start))
    return True


def _is_fresh(cell: Cell, run: Run, start: int) -> bool:
    """Whether the step's own code makes the cell."""
    units = (unit for unit in run.units if unit.start <= cell.born < unit.end)
    return cell.born >= start or (not isinstance(cell.owner, Frame) and any(units))


def _changes(cell: Cell, load: Load, run: Run) -> bool:
    loops = {loop for loop in run.site.at.loops() if not loop.covers(cell.born)}
    stores = (store for store in cell.stores if store.at.speculative == load.at.speculative)
    return any(store.time > load.time or loops & {store.at, *store.at.loops()} for store in stores)
