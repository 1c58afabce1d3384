"""What the code around a run does with its results."""

import ast
import re

from migrator.analysis.syntax import names_in
from migrator.analysis.values import ancestors, options
from migrator.project.trees import nodes_of, parents_in, remembered
from migrator.staging.model import Run
from migrator.writing.code import is_operation

ONLY_WHEN_NEEDED = re.compile("py_func|numpy_function|check_numerics|finite|assert|print", re.IGNORECASE)


def dropped_fetches(run: Run, runs: list[Run]) -> set[ast.AST]:
    """The operations in a fetch whose result, None, nobody looks at, whichever of its site's `runs` is meant."""
    alike = (
        other
        for other in runs
        if other.site.syntax is run.site.syntax and (other is run or not other.site.at.speculative)
    )
    return set.intersection(*map(_unwanted, alike))


def _unwanted(run: Run) -> set[ast.AST]:
    site = run.site
    parent = parents_in(site.frame.module.tree)[site.syntax]
    operations = {fetch.syntax for fetch, _ in run.items if all(map(is_operation, options(fetch.value)))}
    if site.stage or (run.selector and not isinstance(parent, ast.Expr)):
        return set()
    if isinstance(parent, ast.Expr):
        return set() if _acts_only_for_results(run, operations) else {fetch.syntax for fetch, _ in run.items}
    return set() if _reads_underscore(site.frame.module.tree) else {*operations & underscored_fetches(run)}


def underscored_fetches(run: Run) -> set[ast.expr]:
    """The members of a fetch whose results are unpacked into `_`."""
    targets = unpacking_targets(run)
    pairs = zip(getattr(run.site.fetch, "elts", ()), targets.elts if targets else (), strict=False)
    return {item for item, target in pairs if isinstance(target, ast.Name) and target.id == "_"}


def _acts_only_for_results(run: Run, operations: set[ast.expr]) -> bool:
    """A step leaves out reads, checks, Python calls and the updates inside a layer, unless its results need them."""
    behind = ancestors(node for fetch, _ in run.items if fetch.syntax not in operations for node in fetch.nodes)
    if run.awaits_updates or (not operations and any("updates_inline" in node.details for node in behind)):
        return True
    if behind and not any(node.effect for node in run.site.reached):
        return True  # It is run to be timed, or to see whether it fails.
    return any(node.pulls or ONLY_WHEN_NEEDED.search(node.name) for node in behind)


@remembered
def _reads_underscore(tree: ast.Module) -> bool:
    """Whether `_` may be read for what a run gave it. A comprehension or loop that reads it has bound it itself."""
    parents = parents_in(tree)

    def is_bound_nearby(node: ast.AST) -> bool:
        clauses = [node] if isinstance(node, ast.For) else getattr(node, "generators", [])
        return any("_" in names_in(clause.target) for clause in clauses) or (
            node in parents and is_bound_nearby(parents[node])
        )

    reads = (name for name in nodes_of(tree, ast.Name) if name.id == "_" and isinstance(name.ctx, ast.Load))
    return not all(map(is_bound_nearby, reads))


def unpacking_targets(run: Run) -> ast.Tuple | ast.List | None:
    parent = parents_in(run.site.frame.module.tree)[run.site.syntax]
    match parent, run.site.fetch:
        case ast.Assign(targets=[ast.Tuple(elts=targets) | ast.List(elts=targets) as whole]), ast.List(
            elts=items
        ) | ast.Tuple(elts=items):
            is_plain = not any(isinstance(node, ast.Starred) for node in [*targets, *items])
            return whole if is_plain and len(targets) == len(items) > 1 else None
    return None
