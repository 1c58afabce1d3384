"""Writes the updates that only some steps want, and metrics, as functions that are called where they are used."""

import ast
from functools import partial

from migrator.analysis.values import Kind, nodes_in, options
from migrator.edits.editor import Editor
from migrator.project.module import Module
from migrator.project.trees import nodes_under, parents_in
from migrator.staging.deferral import is_from_the_queue
from migrator.staging.effects import is_deferred
from migrator.staging.requests import Prepare, SpellOut, cannot_split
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
    _call_where_used(rewrite, waiting)


def _call_where_used(rewrite: Rewrite, waiting: set[ast.AST]) -> None:
    """`waiting` holds the calls that take functions as they are."""
    trace, links = rewrite.trace, rewrite.plan.links
    functions = {node for node in trace.nodes if node.kind is Kind.METRIC or is_deferred(links, node)}
    consumers = {node.syntax for node in trace.nodes if not functions.isdisjoint(node.inputs)}
    fetches = {fetch.syntax for site in trace.sites for fetch in site.fetches}
    for syntax, seen in trace.values.items() if functions else ():
        if not (held := functions.intersection(node for _, value in seen for node in nodes_in(value))):
            continue
        module = seen[0][0].module
        editor, user = rewrite.editor(module), _user_of(module, syntax)
        callee = (
            rewrite.resolved_calls[user][1].name
            if isinstance(user, ast.Call) and user in rewrite.resolved_calls
            else ""
        )
        is_function = all(option in functions for _, value in seen for option in options(value))
        is_written_so = syntax in rewrite.plan.layout.choices.deferred and syntax not in waiting
        if isinstance(user, ast.Call) and callee == "add_to_collection":
            rewrite.claimed.add(user.func)
            editor.replace(user.func, rewrite.piece(module, "add_update"))
        elif is_written_so or user in waiting or callee.startswith(SORTS_METRICS):
            continue
        elif isinstance(user, ast.AugAssign) and user.target is syntax and is_function:
            raise Prepare([SpellOut(module, user)])
        elif is_function and _needs_the_tensor(rewrite, module, user):
            if any(node.kind is not Kind.METRIC for node in held):
                message = "this update would be performed only when this code is"
                raise cannot_split(seen[0][0], syntax, message, "Use the metric's value here.")
            editor.replace(syntax, editor.filled("{}()", syntax))
        elif syntax in fetches or user in rewrite.resolved_calls or user in consumers:
            if is_function:
                editor.replace(syntax, editor.filled("{}()", syntax))
            elif syntax in fetches or not isinstance(syntax, ast.List | ast.Tuple | ast.Starred):
                # A generator that is the only argument shares the brackets of the call.
                is_alone = (
                    isinstance(syntax, ast.GeneratorExp) and user and editor.span(user)[1] == editor.span(syntax)[1]
                )
                template = "({}{{}})" if is_alone else "{}({{}})"
                editor.replace(syntax, editor.filled(template.format(rewrite.piece(module, "called")), syntax))


def _user_of(module: Module, syntax: ast.AST) -> ast.AST | None:
    parents = parents_in(module.tree)
    user = parents.get(syntax)
    while isinstance(user, ast.List | ast.Tuple | ast.keyword | ast.Starred):
        user = parents[user]
    return user


def _needs_the_tensor(rewrite: Rewrite, module: Module, user: ast.AST | None) -> bool:
    """Whether a branch of TensorFlow's gives the value, or code asks for its type or shape."""
    if isinstance(user, ast.Lambda):
        return _user_of(module, user) in rewrite.resolved_calls
    return isinstance(user, ast.Attribute) and user.attr in ("dtype", "shape", "get_shape")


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
