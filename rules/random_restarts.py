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
    # The function runs later, when a loop may have moved on: it keeps the locals' present values.
    reads = {node.id for node in inside if isinstance(node, ast.Name)}
    cells = [scope.cells[name] for scope in initial.at.frame.scopes() for name in sorted(reads) if name in scope.cells]
    changing = [cell.name for cell in cells if len(cell.stores) > 1 or any(s.at.loops() for s in cell.stores)]
    clauses = (node for node in nodes_under(initial.at.statement) if isinstance(node, ast.comprehension))
    targets = (node for clause in clauses if clause not in inside for node in nodes_under(clause.target))
    changing += [node.id for node in targets if isinstance(node, ast.Name) and node.id in reads]
    bound = ", ".join(f"{name}={name}" for name in dict.fromkeys(changing))
    editor.replace(initial.syntax, lambda: f"lambda{' ' * bool(bound)}{bound}: {editor.render(initial.syntax)}")
