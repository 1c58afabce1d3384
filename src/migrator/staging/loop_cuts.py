"""Gives a statement of a loop a loop of its own, where a step needs the updates of one and not of the other."""

import ast

from migrator.analysis.syntax import jumps, last_word
from migrator.analysis.trace import Load, Mark, Occurrence, Store, Trace, cells_of
from migrator.analysis.values import Cell
from migrator.staging.early_inputs import can_walk_twice
from migrator.staging.requests import SplitLoop


def split_loop(trace: Trace, loop: Occurrence, inner: Occurrence) -> SplitLoop | None:
    """None unless the member of the loop around `inner` shares nothing with the others but the loop's names."""
    statement = loop.statement
    if not isinstance(statement, ast.For) or statement.orelse or len(statement.body) < 2:
        return None
    member = next((at.statement for at in inner.ancestry() if at.parent is loop and at.frame is loop.frame), None)
    if member is None or isinstance(statement.iter, ast.Tuple) or any(map(jumps, statement.body)):
        return None
    for each in trace.occurrences[statement]:
        passes = [at for at in each.children if at.frame is each.frame]
        own, others = ([at for at in passes if (at.statement is member) == side] for side in (True, False))
        (reads, writes), (other_reads, other_writes) = _cells(trace, own), _cells(trace, others)
        notes = (note for at in own for note in trace.notes_in(at.start, at.end) if note.mark is not Mark.END)
        if reads & other_writes or writes & (other_reads | other_writes) or any(notes):
            return None
    is_steady = all(can_walk_twice(trace, each) for each in trace.occurrences[statement])
    listed = "" if is_steady else "pairs" if last_word(statement.iter) == "zip" else "members"
    return SplitLoop(loop.module, statement, member, listed)


def _cells(trace: Trace, executions: list[Occurrence]) -> tuple[set[Cell], set[Cell]]:
    """What these read, and what they write."""
    events = [event for at in executions for event in trace.events[at.start : at.end]]
    read = {cell for event in events if type(event) is Load for found in cells_of(event) for cell in found}
    return read, {event.cell for event in events if type(event) is Store}
