"""Models changes to the lists and dicts that TensorFlow returns, as in `rows = tf.unstack(x)` and `rows.append(y)`.

One node stands for such a structure, so a change is a new node that takes the old one's name.
"""

import ast

from migrator.analysis.machine import Machine
from migrator.analysis.syntax import path_root
from migrator.analysis.values import Kind, Node, Value, nodes_in


def change(machine: Machine, holder: ast.expr, structures: list[Node], added: list[Value], syntax: ast.AST) -> Node:
    """`holder` is the expression that gave one of the `structures`."""
    inputs = [*structures, *(node for value in added for node in nodes_in(value))]
    changed = machine.node(Kind.TENSOR, syntax, inputs, name="changed")
    changed.structured, changed.details["original"] = True, structures[0].details.get("original", structures[0])
    for structure in structures:
        # Each trace has to start from a structure of its own, even of constants.
        for node in wholes_of(structure):
            node.root = True
    if path_root(holder) or isinstance(holder, ast.Subscript):
        machine.assign(holder, changed)
    return changed


def wholes_of(part: Node) -> list[Node]:
    """A node, and the structures that it was taken from."""
    return [part, *wholes_of(part.whole)] if part.whole else [part]
