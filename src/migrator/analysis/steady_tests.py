"""A test that reads nothing which its loop changes goes the same way at every pass."""

import ast
from itertools import takewhile

from migrator.analysis.machine import Flow, Machine
from migrator.analysis.syntax import has_call
from migrator.analysis.trace import Load, Occurrence, Store, cells_of
from migrator.analysis.values import MISSING, Object, nodes_in, options


def skip_again(machine: Machine) -> Flow:
    """No clause of an `if` is taken, so none was at the pass before: the models that those made are not there."""
    chain = [machine.at]
    while (above := chain[-1].parent) and getattr(above.statement, "orelse", None) == [chain[-1].statement]:
        if not isinstance(above.statement, ast.If):
            break
        chain.append(above)
    head = chain[-1]
    recent = takewhile(lambda at: at.start >= head.frame.start, reversed(machine.trace.occurrences[head.statement]))
    passes = (at for at in reversed([*recent]) if at.frame is head.frame)
    earlier = next(at for at in passes if at.loops() == head.loops())
    if earlier is not head and all(_is_steady(machine, at, earlier) for at in chain):
        stores = (event for event in machine.events[earlier.start : earlier.end] if type(event) is Store)
        for cell in dict.fromkeys(store.cell for store in stores if store.frame is head.frame):
            is_theirs = all(earlier.covers(writer.time) for writer in cell.writers)
            is_graph = any(nodes_in(each) or (type(each) is Object and each.cls) for each in options(cell.value))
            if is_graph and is_theirs and cell.at(earlier.start) is MISSING:
                machine.forget(cell)
    return Flow.NEXT


def _is_steady(machine: Machine, branch: Occurrence, earlier: Occurrence) -> bool:
    test = vars(branch.statement)["test"]
    reads = [event for event in machine.events[slice(*machine.spans[test])] if type(event) is Load]
    first = min((loop.start for loop in earlier.loops()), default=earlier.start)
    cells = [cell for load in reads for found in cells_of(load) for cell in found]
    is_followed = all(load.cell and load.frame is branch.frame for load in reads) and not has_call(test)
    return is_followed and all(store.time < first for cell in cells for store in cell.stores)
