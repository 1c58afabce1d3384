"""Moves graph code ahead of a loop whose every pass builds it alike, so that a run after the loop can have it.

for batch in batches:                    hits = tf.equal(guess, y)
    hits = tf.equal(guess, y)     ->     for batch in batches:
    sess.run(hits, ...)                      sess.run(hits, ...)
sess.run(hits, ...)                      sess.run(hits, ...)
"""

import ast
from itertools import takewhile

from migrator.analysis.trace import LOOPS, Load, Mark, Note, Occurrence, Store, Trace, cells_of
from migrator.analysis.values import NONE, Kind, Node, may_be_missing, options
from migrator.staging.requests import MoveAhead, Prepare


def request_move_ahead(trace: Trace, at: Occurrence, run: Occurrence) -> None:
    """Raises `Prepare` if a statement can go before the outermost of its loops that has ended by the time of a run."""
    around = list(takewhile(lambda above: not above.covers(run.start), at.enclosing()[1:]))
    while around and not isinstance(around[-1].statement, LOOPS):
        around.pop()
    if not around or not all(isinstance(above.statement, (*LOOPS, ast.If)) for above in around):
        return
    loop = around[-1].statement
    passes = ((each, inner) for each in trace.occurrences[loop] for inner in trace.occurrences[at.statement])
    if type(at.statement) is ast.Assign and all(
        _is_invariant(trace, *pair) for pair in passes if pair[0].covers(pair[1].start)
    ):
        raise Prepare([MoveAhead(at.module, at.statement, loop)])


def _is_invariant(trace: Trace, loop: Occurrence, at: Occurrence) -> bool:
    for event in trace.events[at.start : at.end]:
        match event:
            case Load() if not _is_there_before(loop, at, event):
                return False
            case Store(cell=cell) if event.frame is at.frame or cell.born < at.start:
                rivals = (store for store in cell.stores if store.time < loop.end)
                if type(event.syntax) is not ast.Name or any(
                    store.at.statement is not at.statement for store in rivals
                ):
                    return False
            case Node() if event.kind is not Kind.TENSOR or event.root or event.effect or event.pulls:
                return False
            case Note() if event.mark is not Mark.END:
                return False
    return True


def _is_there_before(loop: Occurrence, at: Occurrence, load: Load) -> bool:
    """A test in the loop may be what keeps a statement from reading a name that is unset, or None."""
    cells = [cell for found in cells_of(load) for cell in found if cell.born < at.start or cell.owner is at.frame]
    is_changed = any(loop.covers(store.time) for cell in cells for store in cell.stores)
    is_unsure = load.cell in cells and (NONE in options(load.value) or may_be_missing(load.cell.at(loop.start)))
    return not is_changed and not is_unsure
