"""Finds the switches that steps would ignore if a user changed them after conversion.

    if self.use_l2:  # Always False, as the program stands.
        self.loss += penalty

With the test taken as it is set, later code gets the first loss and no step runs this statement.
"""

import ast

from migrator.analysis.settings import Switch
from migrator.analysis.trace import Occurrence, Store, Trace
from migrator.analysis.truth import switch_at
from migrator.analysis.values import CONTENT, Cell, Node, nodes_in
from migrator.project.trees import nodes_under
from migrator.staging.layout import Layout


def tests_to_open(layout: Layout) -> list[frozenset[Switch]]:
    """What to analyse both ways, most first."""
    pipelines = _choices_of_pipeline(layout.trace)
    return [pipelines | _bypassed_switches(layout), pipelines]


def _choices_of_pipeline(trace: Trace) -> frozenset[Switch]:
    """In `if shuffle: ... else: ...`, both sides have to give their datasets one name, whichever a call takes."""
    around = (at for source in trace.sources for at in source.at.enclosing() if at in trace.decided)
    choices = ((at.frame, at.statement) for at in around if not at.speculative)
    return frozenset(switch_at(frame, test) for frame, test in choices if isinstance(test, ast.If) and test.orelse)


def _bypassed_switches(layout: Layout) -> frozenset[Switch]:
    inner = ((at, node) for switch, at in bypassed_tests(layout).items() for node in nodes_under(switch))
    return frozenset(switch_at(at.frame, node) for at, node in inner if isinstance(node, ast.If | ast.IfExp))


def bypassed_tests(layout: Layout) -> dict[ast.If | ast.IfExp, Occurrence]:
    """The tests in builders that always go one way, and whose other way no step would follow."""
    trace = layout.trace
    # A test that goes both ways is no switch: it tells one model of a class from another.
    switches = [test for test, taken in trace.taken.items() if len(taken) == 1 and test in trace.explored]
    last_read = {load.cell: load.time for load in trace.reads} if switches else {}
    found: dict[ast.If | ast.IfExp, Occurrence] = {}
    for switch in switches:
        for at, _ in trace.values[switch.test]:
            if at.speculative or layout.level(at) is not at:
                continue
            if isinstance(switch, ast.IfExp):
                is_bypassed = not layout.is_unit(at) and _picks_a_computed_tensor(layout, switch, at)
            else:
                cells = _set_if_switched(layout, at)
                is_bypassed = any(_is_shared(cell) or last_read.get(cell, 0) >= at.end for cell in cells)
            if is_bypassed:
                found[switch] = at
    return found


def _picks_a_computed_tensor(layout: Layout, choice: ast.IfExp, at: Occurrence) -> bool:
    given = (value for side in (choice.body, choice.orelse) for value in layout.trace.values_at(side, at))
    return any(node in layout.computed for value in given for node in nodes_in(value))


def _is_shared(cell: Cell) -> bool:
    """A container's content, or an entry of a collection."""
    return cell.name == CONTENT or type(cell.owner) is Node


def _set_if_switched(layout: Layout, branch: Occurrence) -> set[Cell]:
    """Where the untaken side puts tensors, unless the taken side computes one for the same place."""
    stores = [event for event in layout.trace.events[branch.start : branch.end] if type(event) is Store]
    lasting = (store for store in stores if store.cell.born < branch.start or type(store.cell.owner) is Node)
    untaken = {store.cell for store in lasting if store.at.speculative and layout.bears(store.value)}
    return untaken - {store.cell for store in stores if not store.at.speculative and layout.is_unit(branch)}
