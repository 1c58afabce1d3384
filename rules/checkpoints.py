"""Savers, summary writers and `write_graph` no longer take a session or a graph."""

import ast

from migrator.analysis.syntax import argument
from migrator.analysis.values import Kind, has_kind
from migrator.project.module import Module
from migrator.project.trees import nodes_under, parents_in
from migrator.staging.rewrite import Rewrite


def apply(rewrite: Rewrite) -> None:
    for kind, names in ((Kind.SAVER, ("save", "restore")), (Kind.SUPERVISOR, ("summary_computed",))):
        for module, call, _, _ in rewrite.methods(kind, *names):
            _drop(rewrite, module, call, 0, "sess")
    for module, call, _, _ in rewrite.methods(Kind.VARIABLE, "load"):
        _drop(rewrite, module, call, 1, "session")
    for call, (module, resolved) in rewrite.resolved_calls.items():
        if resolved.name == "summary.FileWriter":
            _drop(rewrite, module, call, 1 if len(call.args) == 2 else -1, "graph", "graph_def")
    for module, call, _, _ in rewrite.methods(Kind.WRITER, "add_graph", "add_run_metadata"):
        if isinstance(statement := parents_in(module.tree)[call], ast.Expr):
            rewrite.editor(module).remove(statement)
    for module, call, _ in rewrite.calls("train.write_graph"):
        graph = argument(call, 0, "graph_or_graph_def")
        if graph and any(has_kind(value, Kind.GRAPH) for value in rewrite.values(graph)):
            _drop(rewrite, module, call, 0, "graph_or_graph_def")
            rewrite.editor(module).replace(call.func, rewrite.piece(module, "write_steps"))
        else:
            rewrite.claimed.discard(call.func)
    for module, call, _ in rewrite.calls("train.global_step"):
        step, editor = [*call.args, *(keyword.value for keyword in call.keywords)][-1], rewrite.editor(module)
        if all(has_kind(value, Kind.VARIABLE) for value in rewrite.values(step)):
            editor.replace(call, editor.filled(rewrite.builtin(module, call, "int") + "({})", step))
        else:
            rewrite.claimed.discard(call.func)


def _drop(rewrite: Rewrite, module: Module, call: ast.Call, position: int, *names: str) -> None:
    given: list[ast.AST] = [call.args[position]] if 0 <= position < len(call.args) else []
    for member in given or [keyword for keyword in call.keywords if keyword.arg in names]:
        rewrite.editor(module).drop(call, member)
        rewrite.claimed.update(nodes_under(member))
        rewrite.replaced.add(member)
