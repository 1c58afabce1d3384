"""Updates that only tensors wait for, as in spectral normalization. A trace can tell whether a step needs them."""

import ast
from collections.abc import Iterable

from migrator.analysis.syntax import words
from migrator.analysis.values import Kind, Node
from migrator.staging.links import Links
from migrator.staging.model import Run
from migrator.staging.requests import Replan

AWAITABLE = words("assign assign_add assign_sub apply")


def is_only_awaited(links: Links, update: Node) -> bool:
    """Whether no run asks for an update itself, but only for tensors that wait for it."""
    trace = links.layout.trace
    if not (isinstance(update.syntax, ast.Call) and update.effect and update.name in AWAITABLE):
        return False
    if any(site.stage and update in site.reached for site in trace.sites):
        return False  # Nothing is cut from the functions of a dataset.
    carriers = {node for node in links.layout.computed if node.syntax is update.syntax}
    is_awaited = False
    for node in trace.nodes:
        if not carriers.isdisjoint(node.inputs):
            if node.name in ("control_dependencies", "cond"):
                carriers.add(node)
            elif node.kind is not Kind.TENSOR or node.name in ("add_to_collection", "get_collection"):
                return False
            is_awaited |= node.name == "control_dependencies"
    fetched = (node for site in trace.sites for fetch in site.fetches for node in fetch.nodes)
    return is_awaited and carriers.isdisjoint(fetched)


def perform_when_needed(links: Links, run: Run, updates: Iterable[Node]) -> None:
    awaited, lines = links.layout.choices.awaited, {update.syntax for update in updates}
    run.may_skip_inputs |= bool(lines)
    if not lines <= awaited:
        awaited |= lines
        raise Replan
