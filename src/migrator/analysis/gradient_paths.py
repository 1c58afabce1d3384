"""Where the gradients of a finished trace flow."""

import ast

from migrator.analysis.trace import Trace
from migrator.analysis.values import Kind, Node, ancestors, nodes_in


def is_differentiated_twice(trace: Trace, call: ast.Call) -> bool:
    takers = [node for node in trace.nodes if node.name in ("gradients", "minimize")]
    given = ancestors(given for taker in takers for given in taker.inputs)
    return any(node.syntax is call for node in ancestors(node for node in given if node.name == "gradients"))


def takes_no_gradient(trace: Trace, tensor: ast.expr | None) -> bool:
    """Whether an expression is seen to be made of inputs alone, and nothing asks for the gradient of those."""
    seen = trace.values.get(tensor, ()) if tensor else ()
    # Unused code has unknown arguments, and a late pass of a loop may hand on more than the first ones did.
    if not (seen and trace.sites) or any(at.speculative or at.loops() or not nodes_in(value) for at, value in seen):
        return False
    inputs = frozenset(node for node in trace.nodes if node.pulls)
    behind = ancestors((node for _, value in seen for node in nodes_in(value)), stop=inputs)
    takers = (node for node in trace.nodes if node.name == "gradients" or "GradientTape" in node.name)
    if any(node.name != "gradients" or not behind.isdisjoint(node.inputs) for node in takers):
        return False
    return all(node.pulls or _is_data(node) for node in behind) and behind.isdisjoint(trace.in_subgraphs)


def _is_data(node: Node) -> bool:
    """A root may be a layer, with weights of its own."""
    return node.kind is Kind.PLACEHOLDER or (node.kind is Kind.TENSOR and not node.root)
