"""Asks for placeholders to be made ahead of a branch or loop, so that the graph code in it can move as a whole."""

import ast
from collections.abc import Iterable

from migrator.analysis.syntax import dotted_name, has_call
from migrator.analysis.trace import Load, Occurrence, Store, Trace
from migrator.analysis.values import MISSING, Kind, Node, Sequence, may_be_missing
from migrator.project.trees import nodes_under
from migrator.staging.layout import Layout
from migrator.staging.requests import Declare, InputsFirst, Prepare


def request_inputs_first(layout: Layout, candidates: Iterable[Occurrence]) -> None:
    """Raises `Prepare` for the outermost candidate that only its placeholders keep in place, if there is one."""
    trace = layout.trace
    for compound in sorted(candidates, key=lambda at: at.start):
        statement = compound.statement
        if not isinstance(statement, ast.If | ast.For) or not layout.is_open(compound):
            continue
        inputs: dict[ast.Assign, None] = {}
        for occurrence in trace.occurrences[statement]:
            anchored = [(at, syntax) for at, syntax in trace.anchors if occurrence.covers(at.start)]
            if not all(_can_go_first(trace, occurrence, at, syntax) for at, syntax in anchored):
                break
            inputs |= {at.statement: None for at, _ in anchored if isinstance(at.statement, ast.Assign)}
        else:
            if inputs and not compound.module.lines[statement.lineno - 1].lstrip().startswith("elif"):
                raise Prepare([InputsFirst(compound.module, statement, tuple(inputs))])


def _can_go_first(trace: Trace, compound: Occurrence, at: Occurrence, syntax: ast.AST) -> bool:
    statement, events = at.statement, trace.events[at.start : at.end]
    if not (isinstance(statement, ast.Assign) and statement.value is syntax and at.frame is compound.frame):
        return False
    made = [event.kind for event in events if isinstance(event, Node)]
    stores = [event for event in events if isinstance(event, Store)]
    if made != [Kind.PLACEHOLDER] or len(stores) != 1 or not dotted_name(statement.targets[0]):
        return False
    around = [above for above in at.enclosing()[1:] if compound.covers(above.start)]
    choosing = [above for above in around if not isinstance(above.statement, ast.With)]
    if isinstance(compound.statement, ast.For):
        return choosing == [compound] and _can_walk_twice(trace, compound) and _reads_older(trace, at, compound)
    cell = stores[0].cell
    rivals = (store for store in cell.stores if compound.covers(store.time))
    earlier_reads = (e for e in trace.events[compound.start : at.start] if isinstance(e, Load) and e.cell is cell)
    return (
        all(isinstance(above.statement, ast.If) and not has_call(above.statement.test) for above in choosing)
        and all(_reads_older(trace, each, compound) for each in [at, *choosing])
        and all(isinstance(store.value, Node) and store.value.at is store.at for store in rivals)
        and all(load.at.excludes(at) for load in earlier_reads)
    )


def _reads_older(trace: Trace, at: Occurrence, compound: Occurrence) -> bool:
    """Whether a statement, or the header of one, reads nothing that the body of `compound` sets."""
    loads = (event for event in trace.events[at.start : at.end] if isinstance(event, Load) and event.at is at)
    stores = (store for load in loads if load.cell for store in load.cell.stores)
    return not any(compound.covers(store.time) and store.at is not compound for store in stores)


def _can_walk_twice(trace: Trace, loop: Occurrence) -> bool:
    assert isinstance(loop.statement, ast.For)
    iterable = loop.statement.iter
    called = {dotted_name(node.func) for node in nodes_under(iterable) if isinstance(node, ast.Call)}
    if isinstance(iterable, ast.Call) and dotted_name(iterable.func) == "enumerate" and iterable.args:
        iterable = iterable.args[0]
    is_listed = all(
        isinstance(value, Sequence) and isinstance(value.syntax, ast.List | ast.Tuple | ast.ListComp)
        for _, value in trace.values[iterable]
    )
    is_range = isinstance(iterable, ast.Call) and dotted_name(iterable.func) in ("range", "xrange")
    is_pure = called <= {"range", "xrange", "len", "enumerate"}
    return is_pure and (is_range or is_listed) and _reads_older(trace, loop, loop)


def is_conditional(load: Load, reader: Occurrence) -> bool:
    """Whether a statement may pass over a read of something that may never have been set."""
    if not (load.cell and load.writers and may_be_missing(load.cell.at(load.time))):
        return False
    around = (at for at in load.at.ancestry()[1:] if reader.covers(at.start))
    is_in_expression = any(isinstance(node, ast.IfExp) for node in nodes_under(load.at.statement))
    return is_in_expression or any(isinstance(at.statement, ast.If) for at in around)


def declaration_for(load: Load, reader: Occurrence) -> Declare | None:
    """Code that reads an input only under a condition is handed it under any, so the name has to exist."""
    cell = load.cell
    if cell is None or not is_conditional(load, reader):
        return None
    store = min(load.writers, key=lambda writer: writer.time)
    branches = [at for at in store.at.ancestry() if isinstance(at.statement, ast.If) and not at.covers(load.time)]
    for branch in reversed(branches):
        is_same_object = branch.frame.receiver is cell.owner and store.frame.receiver is cell.owner
        target = dotted_name(store.syntax)
        if target and (branch.frame is store.frame or is_same_object) and cell.born <= branch.start:
            is_probed = f"attr({target.rpartition('.')[0]}, " in branch.module.text
            is_new = cell.at(branch.start) is MISSING and all(loop.start <= cell.born for loop in branch.loops())
            if is_new and not is_probed:
                return Declare(branch.module, branch.statement, target)
    return None
