"""A switch that the steps would ignore raises an error once it is changed, so that no wrong model trains."""

import ast

from migrator.analysis.syntax import has_call
from migrator.analysis.trace import Occurrence
from migrator.analysis.truth import truth_of
from migrator.analysis.values import Object, nodes_in
from migrator.project.trees import nodes_under
from migrator.staging.rewrite import Rewrite
from migrator.staging.switches import bypassed_tests

MESSAGE = "Change this setting in the TensorFlow 1 code, and convert it again"


def apply(rewrite: Rewrite) -> None:
    guarded: list[tuple[str, Occurrence]] = []
    for switch, at in sorted(bypassed_tests(rewrite.plan.layout).items(), key=lambda found: found[1].start):
        outcomes = {truth_of(value) for value in rewrite.values(switch.test)}
        if outcomes in ({True}, {False}) and _can_be_asked_first(rewrite, switch, at):
            editor = rewrite.editor(at.module)
            changed = _opposite(switch.test) if outcomes == {True} else switch.test
            guard = f'if {ast.unparse(changed)}:\n{editor.step}raise NotImplementedError("{MESSAGE}")'
            if not any(guard == other and _always_precedes(earlier, at) for other, earlier in guarded):
                guarded.append((guard, at))
                editor.change(at.statement).before.append(guard)


def _always_precedes(earlier: Occurrence, later: Occurrence) -> bool:
    is_in_no_branch = not any(isinstance(above.statement, ast.If) for above in earlier.enclosing()[1:])
    return earlier.frame is later.frame and is_in_no_branch


def _opposite(test: ast.expr) -> ast.expr:
    return test.operand if isinstance(test, ast.UnaryOp) and type(test.op) is ast.Not else ast.UnaryOp(ast.Not(), test)


def _can_be_asked_first(rewrite: Rewrite, switch: ast.If | ast.IfExp, at: Occurrence) -> bool:
    """Whether the test is the first thing that its statement does, and only reads settings."""
    is_first = switch in (at.statement, getattr(at.statement, "value", None))
    is_clause = at.module.is_on_elif_line(at.statement)
    parts = (value for node in nodes_under(switch.test) for value in rewrite.values(node))
    reads_tensors = any(nodes_in(value) for value in parts if type(value) is not Object)
    return is_first and not is_clause and not has_call(switch.test) and not reads_tensors
