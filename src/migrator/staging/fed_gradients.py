"""Finds the fed tensors that a gradient goes through. A feed replaced the value, and not the way back from it."""

import ast

from migrator.analysis.syntax import argument
from migrator.analysis.trace import Trace
from migrator.analysis.values import NONE, Kind, Node, Value, ancestors, is_any_listed, literal_text, nodes_in, options
from migrator.project.trees import nodes_under
from migrator.staging.layout import Layout
from migrator.staging.model import Run, Slot
from migrator.staging.requests import cannot_split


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
    layers = layout.trace.creating
    owners = {node for node in layout.trace.nodes if node.kind is Kind.VARIABLE or node.syntax in layers}
    reached = owners & {fed, *behind}
    lists = _variable_lists(layout.trace, gradient) if reached else []
    return not behind.isdisjoint(gradient.inputs) or any(_may_hold(layout.trace, x, reached, owners) for x in lists)


def _variable_lists(trace: Trace, gradient: Node) -> list[Value]:
    """What the gradient is taken for. None stands for all the trainable variables."""
    call, position = gradient.syntax, 2 if gradient.name == "minimize" else 1
    chosen = argument(call, position, "var_list") or argument(call, -1, "xs") if isinstance(call, ast.Call) else None
    return [each for _, value in trace.values.get(chosen, ()) for each in options(value)] if chosen else [NONE]


def _may_hold(trace: Trace, variables: Value, wanted: set[Node], owners: set[Node]) -> bool:
    """A list that is picked by a text leaves the wanted ones out if only the names of others show that text."""
    listed = [node for node in nodes_in(variables, ever=True) if is_any_listed(node)]
    if not listed:
        return variables is NONE
    codes = [getattr(variables, "syntax", listed[0].syntax), *(node.syntax for node in listed)]
    parts = [part for code in codes for part in nodes_under(code)]
    texts = {literal_text(value).strip("/") for part in parts for _, value in trace.values.get(part, ())}
    texts |= {part.value.strip("/") for part in parts if isinstance(part, ast.Constant) and isinstance(part.value, str)}
    shown = {owner for owner in owners if any(text and text in _known_name(owner) for text in texts)}
    return any(map(_says_not, parts)) or not shown or not shown.isdisjoint(wanted)


def _says_not(part: ast.AST) -> bool:
    operator = part.ops[0] if isinstance(part, ast.Compare) else getattr(part, "op", None)
    return isinstance(operator, ast.Not | ast.NotIn | ast.NotEq)


def _known_name(node: Node) -> str:
    return f"{_known_name(node.scope)}/{node.given_name}" if node.scope else node.given_name
