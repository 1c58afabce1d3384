"""Models `gradient_override_map` around plain ops, as in gradient reversal and straight-through estimators."""

import ast

from migrator.analysis.machine import Arguments, Machine
from migrator.analysis.syntax import last_word
from migrator.analysis.values import Kind, Node, Value
from migrator.project.trees import nodes_under, parents_in

# Ops with one input, each made only by the function of its name. Other functions make the first two as well.
COMMON_OPS = ("Identity", "Relu")
OPS = (*COMMON_OPS, "Sign", "Round", "Floor", "Ceil", "Rint")
ADVICE = "Write them in a function with `tf.custom_gradient`."


def register_gradient(machine: Machine, arguments: Arguments, syntax: ast.AST) -> Value:
    return machine.node(Kind.OTHER, syntax, name="RegisterGradient")


def registered(machine: Machine, function: Value, syntax: ast.AST) -> Value:
    """The function is followed where it is defined, so that the tensors which it reads are needed there."""
    machine.call(function, Arguments(rest=machine.node(Kind.TENSOR, syntax)), syntax)
    return function


def overridden_calls(tree: ast.Module, override: ast.AST) -> dict[ast.Call, ast.expr] | None:
    """The calls in the `with` block whose gradient is replaced, each with the new one's name. None if unclear."""
    match override, parents_in(tree).get(parents_in(tree)[override]):
        case ast.Call(args=[ast.Dict(keys, names)]), ast.With([_], body):
            by_op = {getattr(key, "value", None): name for key, name in zip(keys, names, strict=True)}
        case _:
            return None
    calls = [node for statement in body for node in nodes_under(statement) if isinstance(node, ast.Call)]
    found = {call: by_op[op] for call in calls if (op := last_word(call).capitalize()) in by_op and call.args}
    is_clear = len(found) == len(calls) or by_op.keys().isdisjoint(COMMON_OPS)
    is_repeatable = all(isinstance(name, ast.Name | ast.Constant | ast.Attribute) for name in by_op.values())
    return found if by_op.keys() <= set(OPS) and is_clear and is_repeatable else None


def override(machine: Machine, graph: Node, syntax: ast.AST) -> Value:
    if overridden_calls(machine.frame.module.tree, syntax) is None:
        return machine.block("MG203", syntax, "the ops whose gradient this replaces can't be told", ADVICE)
    return graph
