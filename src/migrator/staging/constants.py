"""Finds the constants that a unit makes and other code reads. As they stand, they exist only in that unit's traces."""

import ast

from migrator.analysis.syntax import last_word
from migrator.analysis.trace import Frame, Store
from migrator.analysis.values import CONTENT, MAY_BE_NODES, Function, Items, Kind, Node, Sequence, ancestors, nodes_in
from migrator.staging.layout import Layout
from migrator.staging.requests import cannot_split

OF_A_TRACE = (Kind.TENSOR, Kind.DATASET, Kind.DISTRIBUTION)
CACHES = ("lru_cache", "cache")
MADE_IN_TRACES = frozenset({*OF_A_TRACE, Kind.OPTIMIZER})


def require_fixed_initial_values(layout: Layout) -> None:
    """TensorFlow 1 could fold the shape of a varying tensor into an initial value. Code that stays has only a spec."""
    for node in layout.trace.of_kind(Kind.TENSOR):
        is_fixed = node not in layout.varying and not node.inside_dataset and not node.at.speculative
        if is_fixed and not layout.varying.isdisjoint(node.inputs) and not layout.is_unit(layout.level(node.at)):
            message = "a variable starts from this, which is computed from a tensor that differs from run to run"
            raise cannot_split(node.at, node.syntax, message, "Use that tensor's `shape` attribute.")


def settle_constants(layout: Layout) -> set[Node]:
    """Has those that can be made once, outside any trace, made so. Returns the rest, which have to count as varying."""
    makers = {
        node: level
        for node in layout.trace.nodes
        if node not in layout.varying and node.kind in MADE_IN_TRACES and not node.inside_dataset
        if node.syntax not in layout.choices.in_place and layout.is_unit(level := layout.level(node.at))
    }
    held: dict[int, list[Node]] = {}
    escaping = _cached(layout) & makers.keys()
    for load in layout.trace.reads if makers else ():
        value = load.value
        if type(value) not in MAY_BE_NODES or (type(value) is Node and value not in makers) or layout.bears(value):
            continue
        if not (load.at.speculative and layout.level(load.at).parent is None):
            if id(value) not in held:
                held[id(value)] = [node for node in nodes_in(value, ever=True) if node in makers]
            for node in held[id(value)]:
                if load.time >= makers[node].end:
                    escaping.add(node)
    for store in layout.trace.writes if makers else ():
        # Only the build makes such a store, and each replay reads what it left.
        for node in _put_away(layout, store):
            if (maker := makers.get(node)) and store.cell.born < maker.start:
                escaping.update([node] if store.frame is not maker.frame or store.cell.name == CONTENT else [])
    traced = set()
    for constant in escaping:
        parts = [
            node for node in ancestors([constant]) if node in makers and node.kind in OF_A_TRACE and not node.whole
        ]
        if all(_is_always_constant(layout, part) for part in parts):
            layout.made_once.update(parts)
        else:
            traced.add(constant)
    return traced


def _put_away(layout: Layout, store: Store) -> list[Node]:
    """What a store gives to a variable, or puts into a container that steps don't make anew."""
    if store.at.speculative or type(store.value) not in (Node, Items):
        return []
    if type(store.cell.owner) is Sequence:
        return [] if layout.bears(store.cell.owner) else nodes_in(store.value)
    return nodes_in(store.value) if type(store.syntax) in (ast.Name, ast.Subscript) else []


def _runs_its_own_graph(layout: Layout, frames: list[Frame]) -> bool:
    """A function that opens a session and hands back functions is no part of any trace, and gives no tensor away."""
    sessions = layout.trace.of_kind(Kind.SESSION)
    return all(
        any(frame.start <= session.time < frame.end for session in sessions)
        and all(type(value) is Function for _, value in frame.returns)
        for frame in frames
    )


def _cached(layout: Layout) -> set[Node]:
    """What is built under `functools.lru_cache` outlives the trace that built it."""
    found: set[Node] = set()
    for function, frames in layout.frames_of.items():
        is_cached = any(last_word(each) in CACHES for each in getattr(function, "decorator_list", ()))
        if is_cached and not _runs_its_own_graph(layout, frames):
            events = (event for frame in frames for event in layout.trace.events[frame.start : frame.end])
            found.update(event for event in events if type(event) is Node and not event.at.speculative)
    # A step that finds a variable in the cache would give its name to the next one that it asks for.
    named = (node for node in found if node.name == "Variable" and layout.is_unit(layout.level(node.at)))
    if found and (node := next((node for node in layout.computed if node in found), None) or next(named, None)):
        message = "a cache keeps this tensor, which each step has to compute anew"
        raise cannot_split(node.at, node.syntax, message, "Remove the cache.")
    return found


def _is_always_constant(layout: Layout, node: Node) -> bool:
    values = [value for _, value in layout.trace.values.get(node.syntax, ())]
    return node in values and not any(map(layout.bears, [*values, *node.inputs]))
