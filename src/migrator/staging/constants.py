"""Finds the constants that a unit makes and other code reads. As they stand, they exist only in that unit's traces."""

from migrator.analysis.values import MAY_BE_NODES, Kind, Node, ancestors, nodes_in
from migrator.staging.layout import Layout
from migrator.staging.requests import cannot_split

OF_A_TRACE = (Kind.TENSOR, Kind.DATASET, Kind.DISTRIBUTION)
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
    escaping: set[Node] = set()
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


def _is_always_constant(layout: Layout, node: Node) -> bool:
    values = [value for _, value in layout.trace.values.get(node.syntax, ())]
    return node in values and not any(map(layout.bears, [*values, *node.inputs]))
