"""Finds the placeholders that stand in for a queue pipeline where a branch doesn't open it.

if training:
    x, y = batches()
else:
    x = tf.placeholder(...)

A run either feeds `x`, whichever it is, or needs the pipeline. So the steps know only the pipeline's tensor, and the
placeholder is its spec in the other mode.
"""

from migrator.analysis.trace import Trace
from migrator.analysis.values import Kind, Node, Union, Value, ancestors, nodes_in, options_but_none


def find_substitutes(trace: Trace) -> dict[Node, frozenset[Node]]:
    """For each tensor that comes from a pipeline, the placeholders that take its name."""
    if not trace.sources:
        return {}
    choices = {id(load.value): load.value for load in trace.reads if type(load.value) is Union}
    keys = [set(nodes_in(feed.key)) for site in trace.sites for feed in site.feeds]
    found: dict[Node, frozenset[Node]] = {}
    for value in choices.values():
        inputs, element = inputs_beside(value)
        if element is None or not all(each.at.excludes(element.at) for each in inputs):
            continue
        is_fed_apart = any(element not in key and not inputs.isdisjoint(key) for key in keys)
        if not is_fed_apart and any(node.source for node in ancestors([element])):
            found[element] = found.get(element, frozenset()) | inputs
    return found


def inputs_beside(value: Value) -> tuple[frozenset[Node], Node | None]:
    """The placeholders that a value may be, and the computed tensor, if that is its only other option."""
    held = options_but_none(value)
    inputs = frozenset(each for each in held if type(each) is Node and each.name == "placeholder")
    match [each for each in held if each not in inputs]:
        case [Node(kind=Kind.TENSOR) as element] if inputs:
            return inputs, element
    return inputs, None
