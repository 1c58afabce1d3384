"""Finds what the functions that a unit defines read from around it, when later code calls them."""

import ast

from migrator.analysis.trace import Load
from migrator.project.trees import nodes_under
from migrator.staging.links import Links
from migrator.staging.model import Unit
from migrator.staging.requests import cannot_split


def late_reads(links: Links, unit: Unit) -> list[Load]:
    """Those of plain local names. In a method of its own, the unit no longer has them in sight."""
    functions = [node for node in nodes_under(unit.statement) if isinstance(node, ast.FunctionDef | ast.Lambda)]
    frames = (frame for function in functions for frame in links.layout.frames_of.get(function, ()))
    later = (frame for frame in frames if frame.start >= unit.end and unit.frame in frame.scopes())
    own, found = set(nodes_under(unit.statement)) if functions else (), []
    for event in (event for frame in later for event in links.layout.trace.events[frame.start : frame.end]):
        if type(event) is not Load or not event.cell or event.cell.owner is not unit.frame or event.syntax not in own:
            continue
        stores = event.cell.stores
        if links.layout.bears(event.value) or any(links.unit_of(store.at, store.time) for store in stores):
            continue
        if any(store.time > unit.start for store in stores):
            raise cannot_split(event.at, event.syntax, "this is set after the function that reads it was defined")
        found.append(event)
    return found
