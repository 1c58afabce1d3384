"""Declines graph code whose reads a step would not repeat faithfully."""

import ast
from collections import defaultdict

from migrator.analysis.collections import unlisted_tensors
from migrator.analysis.structures import wholes_of
from migrator.analysis.syntax import text_of
from migrator.analysis.trace import Load, Occurrence, Store, cells_of
from migrator.analysis.values import (
    NONE,
    Container,
    Kind,
    Node,
    Object,
    Value,
    content_cells,
    has_kind,
    nodes_in,
)
from migrator.project.trees import parents_in
from migrator.staging.default_arguments import require_tensors_given
from migrator.staging.early_inputs import request_inputs_first
from migrator.staging.layout import Layout
from migrator.staging.model import Code, Run, Section, Slot, Unit
from migrator.staging.promotion import Promoter
from migrator.staging.requests import cannot_split
from migrator.staging.slots import is_repeated


def require_no_later_inputs(links: Promoter, load: Load) -> None:
    """A step gets a container of placeholders as it is in the end, and not as this code saw it."""
    if not isinstance(load.value, Container) or _is_only_indexed(links.layout, load):
        return
    later = (store for cell in content_cells(load.value) for store in cell.stores if store.time > load.time)
    added = (store for store in later if not store.at.speculative and not links.unit_of(store.at, store.time))
    if any(node.kind is Kind.PLACEHOLDER and node.time > load.time for s in added for node in nodes_in(s.value)):
        request_inputs_first(links.layout, load.at.loops())
        message = f"placeholders are added to `{text_of(load.syntax)}` after the graph was built from it"
        raise cannot_split(load.at, load.syntax, message, "Build the graph from a copy.")


def require_no_later_removals(links: Promoter, run: Run) -> None:
    """A step makes a list of tensors as it was at the first pass of a loop, whatever later passes take out."""
    loops = run.site.at.loops()
    held = (slot.value for code in run.codes for slot in code.inputs.values() if slot.unit) if loops else ()
    for container in (each for each in held if isinstance(each, Container)):
        for store in (store for cell in content_cells(container) for store in cell.stores):
            is_between_runs = loops & store.at.loops() - container.born.loops() and not store.at.speculative
            if is_between_runs and not links.unit_of(store.at, store.time):
                message = "this changes a container of tensors between the runs that use it"
                raise cannot_split(store.at, store.syntax, message, "Make the container anew at each pass.")


def require_no_carried_fetches(links: Promoter, run: Run) -> None:
    """A step starts from what was set before its loop, and would forget what an earlier pass put in its place."""
    loops, trace = run.site.at.loops(), links.layout.trace
    for code in run.codes if loops and not run.site.at.speculative else ():
        for loop in (loop for loop in loops if loop.covers(code.start)):
            reads = (each for each in trace.events[code.start : code.end] if type(each) is Load)
            for load in (load for load in reads if load.cell and any(w.time < loop.start for w in load.writers)):
                if store := _replacement_in(links.layout, loop, load):
                    message = f"`{text_of(load.syntax)}` gets other tensors here, in the loop that runs it"
                    raise cannot_split(store.at, store.syntax, message, "Pick them by an index in the run itself.")


def _replacement_in(layout: Layout, loop: Occurrence, load: Load) -> Store | None:
    if not layout.bears(load.value):
        return None
    own, content = cells_of(load)
    stores = (store for cell in [*own, *content] if cell.born < loop.start for store in cell.stores)
    for store in (each for each in stores if loop.covers(each.time) and not each.at.speculative):
        is_same = store.value is load.value and type(store.value) is Node and not is_repeated(store.value, load.at)
        if layout.bears(store.value) and not is_same:
            return store
    return None


def require_no_change_in_a_fetch(links: Promoter, run: Run) -> None:
    """A fetch is evaluated when its step is traced, and no longer at each run."""
    for fetch, _ in run.items if not run.site.stage and not run.is_eager else ():
        for store in links.layout.trace.events[fetch.start : fetch.end]:
            if type(store) is Store and not store.repeatable and store.cell.born < fetch.start:
                message = "this changes Python state while it works out what to fetch"
                raise cannot_split(store.at, store.syntax, message, "Do that in a statement before the run.")


def require_no_probed_inputs(load: Load) -> None:
    """A step names its inputs, so each has to be there, if only as None."""
    match load.syntax:
        case ast.Call(ast.Name("hasattr")) | ast.Call(ast.Name("getattr"), [_, ast.Constant(), _]) if load.cell:
            if has_kind(load.cell.at(load.time), Kind.PLACEHOLDER):
                message = "graph code asks whether a placeholder was made"
                raise cannot_split(load.at, load.syntax, message, "Set the attribute to None first, and test for that.")


def _is_only_indexed(layout: Layout, load: Load) -> bool:
    match parents_in(load.frame.module.tree).get(load.syntax):
        case ast.Subscript(slice=index):
            return not isinstance(index, ast.UnaryOp | ast.Slice)
        case ast.Assign() | ast.keyword():
            return True
        case parent:
            return parent in layout.followed_calls


def require_no_stale_structures(layout: Layout) -> None:
    """A change to a list or dict that TensorFlow returned reaches only the name through which it was made."""
    changes = [node for node in layout.computed if node.name == "changed"]
    readers: dict[Value, list[Load]] = defaultdict(list)  # Of each node, and of the later versions of each.
    for load in [load for load in layout.trace.reads if not load.at.speculative] if changes else ():
        for node in nodes_in(load.value):
            for known_as in {node, node.details.get("original", node)}:
                readers[known_as].append(load)
    for change in changes:
        original, maker = change.details["original"], layout.level(change.at)
        assert isinstance(original, Node)
        near = {load for whole in [original, *wholes_of(original)] for load in readers[whole] if load.time >= maker.end}
        for load in sorted(near, key=lambda load: load.time):
            held = nodes_in(load.value)
            versions = [node for node in held if node.details.get("original") is original]
            is_current = any(node.time >= maker.start for node in versions)
            is_older = versions or not set(held).isdisjoint(wholes_of(original))
            if is_older and not is_current and not load.at.excludes(change.at):
                message = f"`{text_of(load.syntax)}` was changed under another name"
                raise cannot_split(load.at, load.syntax, message, "Change a copy, and use that.")


def require_no_lost_defaults(links: Promoter, section: Section) -> None:
    """A build binds all of its section's results, even at a call whose branch left one of them as it was."""
    for column in section.columns if section.built else ():
        carried = {key for unit in column for key in [*unit.inputs, *unit.seeds]}
        kept = [slot for unit in column for slot in unit.outputs.values() if slot.kept and slot.key not in carried]
        for slot in kept:
            for unit in (unit for unit in column if slot.key not in unit.outputs):
                if any(_is_still_needed(links, store, unit) for store in _last_store(slot, unit)):
                    message = f"`{slot.key}` is replaced here at some calls, and keeps its earlier value at others"
                    raise cannot_split(unit.at, unit.statement, message)


def _last_store(slot: Slot, unit: Unit) -> list[Store]:
    """What last set, before a unit, the place that is the slot's at another call."""
    assert slot.cell and slot.unit
    is_local = slot.cell.owner is slot.unit.frame
    is_own = slot.cell.owner is slot.unit.frame.receiver
    cells = unit.frame.cells if is_local else unit.frame.receiver.fields if is_own and unit.frame.receiver else {}
    cell = cells.get(slot.cell.name)
    return [store for store in (cell.stores if cell else ()) if store.time < unit.start][-1:]


def _is_still_needed(links: Promoter, store: Store, unit: Unit) -> bool:
    if maker := links.unit_of(store.at, store.time):
        return any(slot.kept for slot in maker.outputs.values() if slot.cell is store.cell)
    reader = links.layout.trace.last_reads.get(store)
    return store.value is not NONE and reader is not None and reader.time >= unit.end


def require_all_linked(layout: Layout, code: Code, loads: list[Load]) -> None:
    """Tensors can also arrive as default arguments, or inside objects that TensorFlow made."""
    for frame in dict.fromkeys(load.frame for load in loads):
        if frame.start >= code.start and frame.function and frame.function.defaults:
            require_tensors_given(layout, frame)
    values = {id(load.value): load.value for load in loads}.values()
    seen = {node for value in values for node in nodes_in(value, ever=True)}
    seen.update(node for value in values if type(value) is Object for node in unlisted_tensors(value))
    for node in layout.computed_in(code.start, code.end):
        for given in node.inputs:
            if given.time < code.start and given in layout.varying and given not in seen:
                raise cannot_split(node.at, node.syntax, "a tensor reaches this code by a way that can't be followed")
