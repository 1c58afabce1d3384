"""Finds the fed tensors that a gradient goes through. A feed replaced the value, and not the way back from it."""

import ast

from migrator.analysis.syntax import argument, text_of
from migrator.analysis.values import NONE, Kind, Node, ancestors, nodes_in
from migrator.staging.layout import Layout
from migrator.staging.model import Run, Slot
from migrator.staging.requests import cannot_split

ALL_VARIABLES = ".trainable_variables()"


def passed_by_gradients(layout: Layout, run: Run, fed: dict[Slot, bool]) -> set[Slot]:
    """`fed` says of each computed tensor among the feeds whether it is certainly fed."""
    if not fed:
        return set()
    keys = frozenset(node for feed in run.site.feeds for node in nodes_in(feed.key))
    gradients = [node for node in ancestors(run.fetched, stop=keys) if node.name in ("minimize", "gradients")]
    if not gradients:
        return set()
    stops = frozenset(node for node in layout.computed if node.name == "stop_gradient")
    found = set()
    for slot, is_certain in fed.items():
        nodes = nodes_in(slot.value)
        if not any(_is_passed(layout, gradient, node, keys, stops) for gradient in gradients for node in nodes):
            continue
        is_one_tensor = is_certain and type(slot.value) is Node
        if not is_one_tensor or any(node.pulls or node.effect for node in ancestors(nodes)):
            message = "a gradient goes through the tensor that is fed here, to what that is computed from"
            raise cannot_split(run.site.at, run.site.syntax, message, "Feed a difference, and add it to the tensor.")
        found.add(slot)
    return found


def _is_passed(layout: Layout, gradient: Node, fed: Node, keys: frozenset[Node], stops: frozenset[Node]) -> bool:
    if fed not in keys or fed.whole or fed not in ancestors(gradient.inputs, stop=stops):
        return False
    behind = ancestors([fed], stop=stops) - {fed}
    # Where the way back needs an input that is not fed, the run can't have taken it.
    if any(node.name == "placeholder" and node not in keys for node in behind):
        return False
    layers = {note.syntax for note in layout.trace.creations}
    has_variables = any(node.kind is Kind.VARIABLE or node.syntax in layers for node in [fed, *behind])
    return (has_variables and _is_for_all_variables(layout, gradient)) or not behind.isdisjoint(gradient.inputs)


def _is_for_all_variables(layout: Layout, gradient: Node) -> bool:
    call, position = gradient.syntax, 2 if gradient.name == "minimize" else 1
    chosen = argument(call, position, "var_list") or argument(call, -1, "xs") if isinstance(call, ast.Call) else None
    lists = [value for _, value in layout.trace.values.get(chosen, ())] if chosen else []
    return all(each is NONE or text_of(getattr(each, "syntax", call)).endswith(ALL_VARIABLES) for each in lists)
