"""Variables: their creation, assignment, names and initializers."""

import ast
from collections.abc import Callable
from functools import partial

from migrator.analysis.syntax import ATOMS, argument, has_starred, statement_of
from migrator.analysis.trace import Site
from migrator.analysis.values import Kind, Node, Value, has_kind, nodes_in, options
from migrator.edits.spans import Text
from migrator.project.trees import nodes_under, parents_in
from migrator.staging.requests import GroupOne, Prepare, RunApart, cannot_split
from migrator.staging.rewrite import Rewrite
from migrator.staging.runs import only_initializes
from migrator.writing.fetches import underscored_fetches

# What only TensorFlow 1's constructor takes, or acts on.
OLD_KEYWORDS = frozenset({"collections", "expected_shape", "use_resource", "validate_shape"})


def apply(rewrite: Rewrite) -> None:
    for module, call, _ in rewrite.calls("Variable"):
        is_plain = len(call.args) < 3 and not OLD_KEYWORDS & {keyword.arg for keyword in call.keywords}
        plain = is_plain and not rewrite.plan.lifetimes.uses_store
        rewrite.editor(module).replace(
            call.func, f"{rewrite.tf(module)}.Variable" if plain else rewrite.piece(module, "variable")
        )
    for module, call, name in rewrite.calls("assign", "assign_add", "assign_sub"):
        target, value = argument(call, 0, "ref"), argument(call, 1, "value")
        is_plain = isinstance(target, ATOMS) and not has_starred(call) and not argument(call, 2, "validate_shape")
        if is_plain and target and value and not any(has_kind(each, Kind.TENSOR) for each in rewrite.values(target)):
            rewrite.editor(module).replace(call, rewrite.editor(module).filled(f"{{}}.{name}({{}})", target, value))
        else:
            rewrite.claimed.discard(call.func)
    for module, attribute, _ in rewrite.attributes(Kind.VARIABLE, "initialized_value", "load"):
        rewrite.editor(module).rename_attribute(attribute, "assign" if attribute.attr == "load" else "read_value")
    for kind in (Kind.TENSOR, Kind.OPERATION, Kind.LOADER):
        for module, attribute, use in rewrite.attributes(kind, "op"):
            is_whole = not isinstance(parents_in(module.tree)[attribute], ast.Attribute)
            if is_whole and kind is Kind.TENSOR and _has_result_read(rewrite, use.receiver):
                raise Prepare([GroupOne(module, attribute)])
            rewrite.editor(module).replace(attribute, partial(rewrite.editor(module).render, attribute.value))
    _initializers(rewrite)


def _has_result_read(rewrite: Rewrite, tensor: Node) -> bool:
    """Whether the program keeps what some run gives for a tensor."""
    for run in (run for run in rewrite.plan.runs if tensor in run.fetched):
        unread = underscored_fetches(run)
        is_bare = isinstance(parents_in(run.site.frame.module.tree)[run.site.syntax], ast.Expr)
        if not is_bare and any(tensor in fetch.nodes and fetch.syntax not in unread for fetch, _ in run.items):
            return True
    return False


def _initializers(rewrite: Rewrite) -> None:
    restarts = rewrite.plan.lifetimes.restarts
    needed = {node.syntax: node for node in restarts}
    sites = {site.syntax: site for site in rewrite.trace.sites if any(_starts(fetch.value) for fetch in site.fetches)}
    inline = (
        {fetch.syntax for site in sites.values() for fetch in site.fetches}
        if not rewrite.plan.lifetimes.keeps_graphs
        else set()
    )
    for syntax, node in needed.items():
        rewrite.replaced.add(syntax)
        rewrite.claimed.update(nodes_under(syntax.func) if isinstance(syntax, ast.Call) else ())
        rewrite.editor(node.at.module).replace(syntax, _restart(rewrite, node, syntax in inline, set(needed)))
    shared = {site.syntax for site in rewrite.trace.sites if site.syntax in sites and _only_evaluates(site)}
    for site in sites.values():
        if site.syntax not in shared:
            _replace_run(rewrite, site, set(needed), inline)
        elif any(node.syntax in needed for value in rewrite.values(site.fetch) for node in _starts(value)):
            message = "this run initializes variables at some calls, and fetches other things at others"
            raise cannot_split(site.at, site.syntax, message, "Use one run for each.")


def _only_evaluates(site: Site) -> bool:
    nodes = [node for fetch in site.fetches for node in fetch.nodes]
    return bool(nodes) and not site.at.speculative and all(node.kind is not Kind.INITIALIZER for node in nodes)


def _starts(value: Value) -> list[Node]:
    return [node for node in nodes_in(value) if node.kind is Kind.INITIALIZER]


def _restart(rewrite: Rewrite, node: Node, now: bool, needed: set[ast.AST]) -> Text:
    """An initializer is a function. Where it is made only to be run at once, it is a plain call."""
    module, syntax = node.at.module, node.syntax
    editor = rewrite.editor(module)
    if node.name == "group":
        assert isinstance(syntax, ast.Call)
        members = [
            m
            for arg in syntax.args
            for m in getattr(arg, "elts", [arg])
            if any(n.syntax in needed for v in rewrite.values(m) for n in _starts(v))
        ]
        return editor.filled(("" if now else "lambda: ") + f"({', '.join(['{}()'] * len(members))})", *members)
    if node.name == "local":
        return rewrite.piece(module, "initialize_local_variables" if now else "local_initializer") + "()"
    piece = rewrite.piece(module, "initialize_variables" if now else "initializer")
    if isinstance(syntax, ast.Attribute):
        return editor.filled(piece + "([{}])", syntax.value)
    assert isinstance(syntax, ast.Call)
    listed = argument(syntax, 0, "var_list") if node.name == "listed" else None
    return editor.filled(piece + "({})", listed) if listed else piece + "()"


def _replace_run(rewrite: Rewrite, site: Site, needed: set[ast.AST], inline: set[ast.expr]) -> None:
    module = site.frame.module
    editor, statement = rewrite.editor(module), parents_in(module.tree)[site.syntax]
    others = [fetch for fetch in site.fetches if len(_starts(fetch.value)) < len(fetch.nodes)]
    if not only_initializes(rewrite.plan.layout, site):
        starts = [fetch for fetch in site.fetches if fetch not in others]
        if not any(node.syntax in needed for fetch in site.fetches for node in _starts(fetch.value)):
            for fetch in starts:
                editor.replace(fetch.syntax, "None")
                rewrite.claimed.update(nodes_under(fetch.syntax))
            return
        raise Prepare(
            [RunApart(module, statement_of(module.tree, site.syntax), site.syntax, tuple(f.syntax for f in starts))]
        )
    # The call that makes a feed may also move on through the data.
    is_followed = site.feed_syntax in rewrite.plan.layout.followed_calls and isinstance(statement, ast.Expr)
    calls: list[Callable[[], str]] = [editor.filled("{}", site.feed_syntax)] if site.feed_syntax and is_followed else []
    for fetch in site.fetches:
        if any(node.syntax in needed for value in rewrite.values(fetch.syntax) for node in _starts(value)):
            if not all(isinstance(option, Node) for option in options(fetch.value)):
                calls.append(editor.filled(rewrite.piece(module, "called") + "({})", fetch.syntax))
            else:
                is_call = fetch.syntax in needed and fetch.syntax in inline
                calls.append(editor.filled("{}" if is_call else "{}()", fetch.syntax))
    if isinstance(statement, ast.Expr) and not calls:
        editor.remove(statement)
    separator = (
        "\n" + editor.indentation(site.syntax)
        if isinstance(statement, ast.Expr) and editor.owns_lines(statement)
        else " or "
    )
    if not isinstance(statement, ast.Expr) and isinstance(site.fetch, ast.List | ast.Tuple):
        results = repr([None] * len(site.fetch.elts))
        editor.replace(
            site.syntax, lambda: f"({' or '.join(call() for call in calls)} or {results})" if calls else results
        )
    else:
        editor.replace(site.syntax, lambda: separator.join(call() for call in calls) or "None")
    rewrite.claimed.update(fetch.syntax for fetch in site.fetches)
