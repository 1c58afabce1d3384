"""A method that sets an attribute may be called twice. A replay of its first call must not undo the second."""

import ast
import math
from functools import partial
from typing import TypeGuard

from migrator.analysis.syntax import argument, last_word
from migrator.analysis.trace import Event, Load, Mark, Store
from migrator.analysis.values import Function, Kind, Node
from migrator.staging.links import Links
from migrator.staging.model import Run, Unit
from migrator.staging.plain_containers import changes_to
from migrator.staging.requests import cannot_split


def is_superseded(links: Links, unit: Unit, store: Store) -> bool:
    """Whether the same statement later stores something else in this place, and other code relies on that."""
    later = (each for each in store.cell.stores if each.syntax is store.syntax and each.time >= unit.end)
    return any(
        _is_read_elsewhere(links, each) and not each.at.excludes(store.at) and not _is_alike(links, store, each)
        for each in later
        if not each.at.speculative
    )


def require_steady_shapes(links: Links, runs: list[Run]) -> None:
    """Each trace leaves its own tensor in an attribute, so after a run it may be that of any of the calls."""
    first_run = min((run.site.time for run in runs if run.units and not run.site.at.speculative), default=math.inf)
    for load in links.layout.trace.reads:
        if load.time < first_run or type(load.value) is not Node or load.value.kind is not Kind.TENSOR:
            continue
        is_of_shape = getattr(load.user, "attr", "") in ("shape", "get_shape") and type(load.syntax) is ast.Attribute
        if is_of_shape and load.cell and not load.at.speculative and not links.unit_of(load.at, load.time):
            setters = {links.unit_of(each.at, each.time) for each in load.cell.stores if not each.at.speculative}
            if len(setters - {None}) > 1 and len({each.syntax for each in load.cell.stores}) == 1:
                message = "several calls set this tensor, and its shape is read after a run"
                raise cannot_split(load.at, load.syntax, message, "Read the shape before the first run.")


def _is_read_elsewhere(links: Links, store: Store) -> bool:
    read, unit = links.layout.trace.last_real_reads.get(store), links.unit_of(store.at, store.time)
    return read is not None and (unit is None or read.time >= unit.end)


def _is_alike(links: Links, first: Store, second: Store) -> bool:
    """Whether both computed their value from the same things."""
    if first.value == second.value:
        return True
    stores, trace = (first, second), links.layout.trace
    if type(first.value) is Function or any(changes_to(links.layout, each.value, each.at.end) for each in stores):
        return False
    if any(note.mark is Mark.IMPURE for note in trace.notes_in(second.at.start, second.time)):
        return False
    reads, repeated = ([each.value for each in _leading_to(links, store) if type(each) is Load] for store in stores)
    made = [[each for each in _leading_to(links, store) if _is_variable(each)] for store in stores]
    return reads == repeated and len(made[0]) == len(made[1]) and all(map(partial(_is_same, links), *made))


def _leading_to(links: Links, store: Store) -> list[Event]:
    return links.layout.trace.events[store.at.start : store.time]


def _is_variable(event: Event) -> TypeGuard[Node]:
    return type(event) is Node and event.kind is Kind.VARIABLE


def _is_same(links: Links, first: Node, second: Node) -> bool:
    """A scope that is entered again gives the variables that it has, whereas `tf.Variable` always adds one."""
    if first.name != "listed":
        return first.name == "get_variable" and first.label == second.label != ""
    between = links.layout.trace.events[first.time : second.time]
    call = first.syntax
    is_scoped = isinstance(call, ast.Call) and bool(argument(call, last_word(call) == "get_collection", "scope"))
    return is_scoped and not any(_is_variable(each) and each.name == "Variable" for each in between)
