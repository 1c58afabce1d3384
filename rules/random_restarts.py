"""An initializer that runs again draws new random values, so those initial values become functions."""

import ast

from migrator.analysis.trace import Blocker
from migrator.analysis.values import Kind, Node, ancestors
from migrator.project.trees import nodes_under
from migrator.staging.rewrite import Rewrite


def apply(rewrite: Rewrite) -> None:
    variables = rewrite.trace.of_kind(Kind.VARIABLE) if rewrite.plan.lifetimes.restarts else []
    deferred: set[ast.AST] = set()
    for variable in variables:
        draws = [node for node in ancestors(variable.inputs) if node.draws]
        if draws and variable.inputs[0].syntax not in deferred:
            deferred.add(variable.inputs[0].syntax)
            _defer(rewrite, variable, draws)


def _defer(rewrite: Rewrite, variable: Node, draws: list[Node]) -> None:
    initial = variable.inputs[0]
    inside = set(nodes_under(initial.syntax))
    is_only_use = len(variable.inputs) == 1 and not any(
        initial in other.inputs for other in rewrite.trace.nodes if other is not variable
    )
    if not is_only_use or not all(draw.syntax in inside for draw in draws):
        if variable.at.speculative:
            return
        message = "this random initial value has to be drawn again each time the variables are initialized"
        raise Blocker(
            "MG205",
            draws[0].at.module,
            draws[0].syntax,
            message,
            "Write the whole expression inside the variable's constructor.",
        )
    editor = rewrite.editor(initial.at.module)
    editor.replace(initial.syntax, editor.filled("lambda: {}", initial.syntax))
