"""A gradient that a graph's map replaced becomes a `tf.custom_gradient` around each op in the block."""

import ast

from migrator.analysis.gradient_overrides import ADVICE, OPS, overridden_calls
from migrator.analysis.trace import Blocker
from migrator.analysis.values import Kind, literal_text
from migrator.project.trees import nodes_under, parents_in
from migrator.staging.rewrite import Rewrite


def apply(rewrite: Rewrite) -> None:
    overrides = list(rewrite.methods(Kind.GRAPH, "gradient_override_map"))
    for module, override, _, _ in overrides:
        parents, editor = parents_in(module.tree), rewrite.editor(module)
        block = parents[parents[override]]
        assert isinstance(block, ast.With)
        calls = overridden_calls(module.tree, override) or {}
        inner = [node for statement in block.body for node in nodes_under(statement) if isinstance(node, ast.Call)]
        borrowed = {literal_text(value) for name in calls.values() for value in rewrite.values(name)}
        # Those of TensorFlow's own gradients that the support code does not know.
        is_foreign = not borrowed.isdisjoint(OPS[1:]) or not (borrowed <= {"Identity"} or _registers(rewrite))
        if is_foreign or not all(call in rewrite.resolved_calls for call in inner):
            raise Blocker("MG203", module, override, "this replaced gradient can't be followed", ADVICE)
        rewrite.replaced.add(override)
        editor.change(block).unwrapped = True
        for call, name in calls.items():
            piece = rewrite.piece(module, "with_gradient")
            editor.replace(call, editor.filled(piece + "({}, {}, {})", name, call.func, call.args[0]))
    for module, call, _ in rewrite.calls("RegisterGradient") if overrides else ():
        rewrite.editor(module).replace(call.func, rewrite.piece(module, "register_gradient"))


def _registers(rewrite: Rewrite) -> bool:
    return any(node.name == "RegisterGradient" for node in rewrite.trace.of_kind(Kind.OTHER))
