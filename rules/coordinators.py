"""Removes the polling of a coordinator that only looked after queue runners, and ports the training supervisors."""

import ast

from migrator.analysis.syntax import argument
from migrator.analysis.trace import Blocker
from migrator.analysis.values import Kind
from migrator.edits.spans import Text
from migrator.project.module import Module
from migrator.project.trees import parents_in
from migrator.staging.restarts import has_local_variables
from migrator.staging.rewrite import Rewrite


def apply(rewrite: Rewrite) -> None:
    for at in {each.at.statement: each.at for each in rewrite.plan.lifetimes.managed_restarts}.values():
        starts = ["initialize_variables", *["initialize_local_variables"] * has_local_variables(rewrite.trace)]
        lines = (f"{rewrite.piece(at.module, start)}()" for start in starts)
        rewrite.editor(at.module).change(at.statement).before.extend(lines)
    for module, call, _, use in rewrite.methods(Kind.COORDINATOR, "should_stop"):
        if use.receiver in rewrite.plan.lifetimes.erased:
            _assume(rewrite, module, call, False)
    for module, call, method, use in rewrite.methods(Kind.SUPERVISOR, "managed_session", "prepare_or_wait_for_session"):
        editor = rewrite.editor(module)
        is_managed = use.name == "managed_session"
        if use.receiver not in rewrite.plan.lifetimes.erased:
            text: Text = editor.filled(f"{{}}.{'managed' if is_managed else 'start'}()", method.value)
        else:
            text = _until_data_ends(rewrite, module)
        rewrite.claimed.add(call)
        rewrite.replaced.add(call)
        statement = parents_in(module.tree)[call]
        if isinstance(statement, ast.Assign):
            rewrite.claimed.add(statement)
        editor.replace(statement if isinstance(statement, ast.Assign) else call, text)
    for module, call, _ in rewrite.calls("train.MonitoredSession", "train.SingularMonitoredSession"):
        if call.args or call.keywords or not isinstance(parents_in(module.tree)[call], ast.withitem):
            raise Blocker(
                "MG201",
                module,
                call,
                "this monitored session has no TensorFlow 2 equal",
                "Use MonitoredTrainingSession.",
            )
        rewrite.claimed.add(call)
        rewrite.replaced.add(call)
        rewrite.editor(module).replace(call, _until_data_ends(rewrite, module))
    for module, call, _, use in rewrite.methods(Kind.SESSION, "should_stop"):
        if use.receiver in rewrite.plan.lifetimes.erased:
            _assume(rewrite, module, call, False)
    for module, call, _ in rewrite.calls("train.Supervisor", "train.MonitoredTrainingSession"):
        rewrite.claimed.discard(call.func)
        if argument(call, -1, "init_feed_dict"):
            message = "`init_feed_dict` has no TensorFlow 2 equal"
            raise Blocker("MG201", module, call, message, "Do that work before the loop.")


def _until_data_ends(rewrite: Rewrite, module: Module) -> str:
    """A managed or monitored session ended its block quietly when the data ran out."""
    return f"{rewrite.standard(module, 'contextlib')}.suppress({rewrite.tf(module)}.errors.OutOfRangeError)"


def _assume(rewrite: Rewrite, module: Module, test: ast.expr, value: bool) -> None:
    """Simplifies the code around a test whose value is now known."""
    editor, parent = rewrite.editor(module), parents_in(module.tree)[test]
    rewrite.replaced.add(test)
    match parent:
        case ast.UnaryOp(op=ast.Not()):
            _assume(rewrite, module, parent, not value)
        case ast.Compare(ops=[operator], comparators=[ast.Constant(value=bool(other))]):
            _assume(rewrite, module, parent, (value == other) == isinstance(operator, ast.Is | ast.Eq))
        case ast.BoolOp(op=operator, values=[left, right]) if value == isinstance(operator, ast.And):
            editor.replace(parent, lambda: editor.render(right if left is test else left))
        case ast.If(orelse=[]) if not value:
            editor.remove(parent)
        case _:
            editor.replace(test, str(value))
