"""An assignment of a placeholder that can't be a step becomes a loader, and its run a call that loads values."""

import ast

from migrator.analysis.loaders import ADVICE
from migrator.analysis.syntax import argument
from migrator.analysis.trace import Blocker
from migrator.analysis.values import Kind, Node, has_kind, nodes_in
from migrator.staging.rewrite import Rewrite


def apply(rewrite: Rewrite) -> None:
    loaders = rewrite.trace.of_kind(Kind.LOADER)
    if loaders:
        _require_only_loads(rewrite, loaders)
    for loader in loaders:
        rewrite.plan.residue.inspected.update(nodes_in(loader.details.get("value", loader)))
    for loader in {loader.syntax: loader for loader in loaders}.values():
        _replace_loader(rewrite, loader)
    for site in {site.syntax: site for site in rewrite.trace.loader_runs}.values():
        assert site.feed_syntax
        editor, piece = rewrite.editor(site.frame.module), rewrite.piece(site.frame.module, "load_variables")
        editor.replace(site.syntax, editor.filled(piece + "({}, {})", site.fetch, site.feed_syntax))


def _require_only_loads(rewrite: Rewrite, loaders: list[Node]) -> None:
    """A loader is no tensor, and each piece of code has to be the same thing at every call."""
    trace, made = rewrite.trace, {loader.syntax for loader in loaders}
    others = (node for node in trace.nodes if node.kind is not Kind.LOADER)
    users = (node for node in others if node.syntax in made or any(has_kind(each, Kind.LOADER) for each in node.inputs))
    runs = {site.syntax for site in trace.loader_runs}
    if mixed := next(users, None) or next((site for site in trace.sites if site.syntax in runs), None):
        raise Blocker("MG205", mixed.at.module, mixed.syntax, "variables are loaded as part of other work", ADVICE)


def _replace_loader(rewrite: Rewrite, loader: Node) -> None:
    module, call = loader.at.module, loader.syntax
    assert isinstance(call, ast.Call)
    editor = rewrite.editor(module)
    if loader.name == "group":
        rewrite.claimed.add(call.func)
        editor.replace(call, editor.filled(f"[{', '.join(['{}'] * len(call.args))}]", *call.args))
        return
    is_method = call not in rewrite.resolved_calls
    target = getattr(call.func, "value", None) if is_method else argument(call, 0, "ref")
    value = argument(call, int(not is_method), "value") or argument(call, -1, "delta")
    assert target and value
    editor.replace(call, editor.filled(f"{rewrite.piece(module, 'Loader')}({{}}.{loader.name}, {{}})", target, value))
