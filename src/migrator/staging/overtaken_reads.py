"""Keeps a read of the weights ahead of the training that it is fetched beside, where one unit builds both.

The read waited for nothing, and the update for the whole backward pass. Between units, their order in the step does it.
"""

import ast

from migrator.analysis.syntax import last_word
from migrator.analysis.values import Kind, Node, ancestors
from migrator.staging.links import Links
from migrator.staging.model import Run, Unit
from migrator.staging.preparation import can_hoist
from migrator.staging.requests import Hoist, Prepare, Replan, cannot_split
from migrator.staging.separation import take_apart

TRAINING = ("minimize", "apply_gradients")


def separate_overtaken_reads(links: Links, run: Run, wanted: set[Node], acting: set[Node]) -> None:
    updates = [node for node in acting if node.name in TRAINING and not node.at.speculative]
    for update in sorted(updates, key=lambda node: node.time):
        unit = links.unit_of(update.at, update.time)
        later = links.layout.computed_in(update.time + 1, unit.end) if unit else []
        reads = [node for node in later if node in wanted and not node.effect and not node.excludes(update)]
        trained = {weight for node in ancestors([update]) for weight in _weights_of(node)} if reads else set()
        reads = [node for node in reads if not trained.isdisjoint(_weights_of(node))]
        shown = _shown(run, wanted) if reads else set()
        if unit and any(node in shown and update not in ancestors([node]) for node in reads):
            _separate(links, unit, update)


def _weights_of(node: Node) -> list[object]:
    """Those that it reads. Where a module reuses variables, all that one line gets by name may be the same."""
    variables = [given for given in node.inputs if given.kind is Kind.VARIABLE]
    by_name = [each for each in variables if each.name != "Variable"] + [node] * (node.root and "layers." in node.name)
    return [*variables, *(each.syntax for each in by_name if "reuse" in each.at.module.text)]


def _shown(run: Run, wanted: set[Node]) -> set[Node]:
    """What the values that a run gives back are computed from. A summary may as well show the new weights."""
    unseen = frozenset(node for node in wanted if node.effect or "summary" in node.name)
    return ancestors(run.fetched, stop=unseen) - unseen


def _separate(links: Links, unit: Unit, update: Node) -> None:
    match unit.statement:
        case ast.Assign(value=ast.Tuple(members) | ast.List(members) | ast.Dict(values=members)):
            built = [each for each in members if not isinstance(each, ast.Name | ast.Constant | ast.Starred)]
            if built and can_hoist(unit.at.module, built[0]):
                raise Prepare([Hoist(unit.at.module, each, f"{last_word(each)}_tensor") for each in built])
    if take_apart(links, unit, update.time):
        raise Replan
    message = "the weights are read after this update is built, and both are fetched together"
    raise cannot_split(update.at, update.syntax, message, "Build the update last.")
