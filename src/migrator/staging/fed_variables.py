"""A variable that starts from a placeholder starts from zeros instead, and is loaded after it is initialized."""

import ast

from migrator.analysis.syntax import argument, dotted_name, last_word
from migrator.analysis.trace import Site, Trace
from migrator.analysis.values import Kind, Node, ancestors, has_kind
from migrator.staging.requests import LoadLater, Preparation, StartEmpty


def loads_for(trace: Trace, variable: Node) -> list[Preparation]:
    """The rearrangements; none if they might change what the program computes."""
    statement, call = variable.at.statement, variable.syntax
    if not (isinstance(statement, ast.Assign) and statement.value is call and isinstance(call, ast.Call)):
        return []
    start = argument(call, 0, "initial_value") if variable.name == "Variable" else argument(call, 3, "initializer")
    seeds_others = any(variable in ancestors(other.inputs) for other in trace.of_kind(Kind.VARIABLE))
    is_averaged = any(node.kind is Kind.EMA for node in trace.nodes)
    is_direct = [node.kind for node in variable.inputs] == [Kind.PLACEHOLDER]
    if not (start and dotted_name(start) and dotted_name(statement.targets[0]) and is_direct):
        return []
    if seeds_others or is_averaged:
        return []
    keywords = {keyword.arg for keyword in call.keywords if ast.unparse(keyword) != "validate_shape=True"}
    if keywords & {"validate_shape", "shape", None} or variable.at.loops():
        return []
    loads = [_load_at(trace, site, variable, start) for site in trace.sites if _initializes(site, variable)]
    starting = (site for site in trace.sites if any(has_kind(fetch.value, Kind.INITIALIZER) for fetch in site.fetches))
    feeding = [site for site in starting if any(feed.key is variable.inputs[0] for feed in site.feeds)]
    if not loads or None in loads or len(feeding) > len(loads):
        return []
    return [StartEmpty(variable.at.module, statement, start), *filter(None, loads)]


def _initializes(site: Site, variable: Node) -> bool:
    is_unlisted = "collections" in (keyword.arg for keyword in getattr(variable.syntax, "keywords", ()))
    starts = ancestors(node for fetch in site.fetches for node in fetch.nodes if node.kind is Kind.INITIALIZER)
    return any(
        variable in start.inputs or (start.name == "global" and start.time > variable.time and not is_unlisted)
        for start in starts
        if start.graph is variable.graph
    )


def _load_at(trace: Trace, site: Site, variable: Node, start: ast.expr) -> LoadLater | None:
    feed = next((feed for feed in site.feeds if feed.key is variable.inputs[0]), None)
    statement, run = site.at.statement, site.syntax
    is_plain = isinstance(statement, ast.Expr) and statement.value is run
    if not (is_plain and isinstance(run, ast.Call) and site.fetch in run.args and feed and feed.key_syntax):
        return None
    # The update is kept beside the placeholder, so the run has to find the placeholder in that same place.
    kept, found = ({load.cell for load in trace.reads if load.syntax is path} for path in (start, feed.key_syntax))
    is_alike = dotted_name(feed.key_syntax) and last_word(feed.key_syntax) == last_word(start) and found <= kept
    return LoadLater(site.at.module, run, feed.key_syntax) if is_alike else None
