"""Writes the updates that only some steps want, and metrics, as functions that are called where they are used."""

import ast
from functools import partial

from migrator.analysis.values import Kind, nodes_in, options
from migrator.edits.editor import Editor
from migrator.project.trees import nodes_under, parents_in
from migrator.staging.deferral import is_from_the_queue
from migrator.staging.effects import is_deferred
from migrator.staging.rewrite import Rewrite

SORTS_METRICS = "contrib.metrics.aggregate_"


def call_deferred(rewrite: Rewrite) -> None:
    """An update that not every step wants, and a metric, are functions: they are called where they are used."""
    links, waiting = rewrite.plan.links, set[ast.AST]()
    for node in {
        node.syntax: node for node in rewrite.trace.nodes if node.syntax in rewrite.plan.layout.choices.deferred
    }.values():
        editor = rewrite.editor(node.at.module)
        if is_from_the_queue(links, node) and isinstance(node.syntax, ast.Call):
            rewrite.claimed.update(nodes_under(node.syntax.func))
            piece = rewrite.piece(node.at.module, "group_later" if node.name == "group" else "updates_later")
            editor.replace(node.syntax.func, piece)
            waiting.add(node.syntax)
        elif node.name == "group":  # Its members are functions too, and must not be called yet.
            editor.replace(node.syntax, editor.filled("lambda: {}", node.syntax))
        elif node.name == "apply" and isinstance(method := getattr(node.syntax, "func", None), ast.Attribute):
            editor.rename_attribute(method, "apply_later")
        elif node.name.endswith("assign_moving_average") and (moving := getattr(node.syntax, "func", None)):
            rewrite.claimed.add(moving)
            editor.replace(moving, rewrite.piece(node.at.module, "assign_moving_average_later"))
        else:
            functools = rewrite.standard(node.at.module, "functools")
            editor.replace(node.syntax, partial(_postponed, editor, node.syntax, functools))
    functions = {node for node in rewrite.trace.nodes if node.kind is Kind.METRIC or is_deferred(links, node)}
    consumers = {node.syntax for node in rewrite.trace.nodes if not functions.isdisjoint(node.inputs)}
    fetches = {fetch.syntax for site in rewrite.trace.sites for fetch in site.fetches}
    for syntax, seen in rewrite.trace.values.items() if functions else ():
        if functions.isdisjoint(node for _, value in seen for node in nodes_in(value)):
            continue
        module = seen[0][0].module
        parents = parents_in(module.tree)
        user = parents.get(syntax)
        while isinstance(user, ast.List | ast.Tuple | ast.keyword | ast.Starred):
            user = parents[user]
        callee = (
            rewrite.resolved_calls[user][1].name
            if isinstance(user, ast.Call) and user in rewrite.resolved_calls
            else ""
        )
        if isinstance(user, ast.Call) and callee == "add_to_collection":
            rewrite.claimed.add(user.func)
            rewrite.editor(module).replace(user.func, rewrite.piece(module, "add_update"))
        elif (
            (syntax in rewrite.plan.layout.choices.deferred and syntax not in waiting)
            or user in waiting
            or callee.startswith(SORTS_METRICS)
        ):
            continue
        elif syntax in fetches or user in rewrite.resolved_calls or user in consumers:
            if all(option in functions for _, value in seen for option in options(value)):
                rewrite.editor(module).replace(syntax, rewrite.editor(module).filled("{}()", syntax))
            elif syntax in fetches or not isinstance(syntax, ast.List | ast.Tuple | ast.Starred):
                piece = rewrite.piece(module, "called")
                rewrite.editor(module).replace(syntax, rewrite.editor(module).filled(piece + "({})", syntax))


def _postponed(editor: Editor, call: ast.AST, functools: str) -> str:
    """`f(x)` as `functools.partial(f, x)`: the arguments are still computed where they were."""
    text = editor.render(call)
    openings = (index for index in reversed(range(len(text))) if text[index] == "(")
    opening = next((index for index in openings if text.count("(", index) == text.count(")", index)), None)
    if opening is None or not text.endswith(")"):
        return f"lambda: {text}"
    arguments = text[opening + 1 : -1]
    gap = "," if arguments.startswith("\n") else ", " * bool(arguments)
    return f"{functools}.partial({text[:opening]}{gap}{arguments})"
