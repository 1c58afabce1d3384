"""Declines the runs that would update or consume more than they did, in ways that no finer plan can mend."""

import ast
from collections import Counter
from itertools import combinations

from migrator.analysis.syntax import text_of
from migrator.analysis.trace import Fetch
from migrator.analysis.values import Container, Kind, Node, ancestors, is_undecided, nodes_in, options
from migrator.staging.links import Links
from migrator.staging.model import Run
from migrator.staging.requests import cannot_split
from migrator.staging.slots import is_repeated

# The gradients of these don't need their inputs' values.
LINEAR = frozenset({"add", "add_n", "identity", "reduce_mean", "reduce_sum"})


def require_no_bypassed_effects(run: Run, wanted: set[Node], acting: set[Node]) -> None:
    """The gradient of an identity does not need its value, so training alone never ran the updates tied to a loss."""
    ties = [node for node in wanted if node.name.endswith(("identity", "with_dependencies")) and len(node.inputs) > 1]
    for tie in ties if acting else ():
        passing, users = {tie}, set[str]()
        for node in sorted(wanted, key=lambda node: node.time):
            if not passing.isdisjoint(node.inputs):
                is_linear = node.name in LINEAR or isinstance(getattr(node.syntax, "op", None), ast.Add | ast.Sub)
                if is_linear:
                    passing.add(node)
                else:
                    users.add(node.name)
        if passing.isdisjoint(run.fetched) and users and users <= {"minimize", "gradients"}:
            loss = tie.inputs[0 if tie.name == "identity" else -1]
            if not acting <= ancestors([*run.fetched, loss], stop=frozenset([tie])):
                message = "the updates tied to this loss run only where the loss itself is fetched"
                raise cannot_split(tie.at, tie.syntax, message, "Put `minimize` under the control dependencies.")


def require_no_unpicked_members(links: Links, run: Run, wanted: set[Node], acting: set[Node]) -> None:
    """A loop that updates or reads at each pass does so for all members of its list, whichever the run takes."""
    acting = acting | {node for node in wanted if "updates_inline" in node.details}
    site = run.site.at
    repeated = {n for n in acting if not n.source and (is_repeated(n, site) or n.at.loops() - site.loops())}
    message = "this takes members of a list one by one, and building any of them updates or reads input for all"
    advice = "Build each member in a statement of its own."
    match run.items:
        case [(Fetch(syntax=ast.Subscript(slice=ast.Constant(int()))) as fetch, _)] if is_undecided(fetch.value):
            if repeated and not any(node.effect or node.kind is not Kind.TENSOR for node in fetch.nodes):
                raise cannot_split(site, fetch.syntax, message, advice)
    for unit in run.units if repeated else ():
        reads = {node for node in links.layout.computed_in(unit.start, unit.end) if node.pulls} & repeated
        match unit.statement:
            case ast.Assign([ast.Tuple() | ast.List()]) if reads:
                members = [slot.value for slot in unit.outputs.values() if is_undecided(slot.value)]
                for one, other in combinations(members, 2):
                    if options(one) == options(other) and reads & ancestors(nodes_in(one)):
                        raise cannot_split(unit.at, unit.statement, message, advice)


def require_single_updates(run: Run, deferred: set[Node]) -> None:
    """An update that has become a function is performed as often as the fetch mentions it."""
    mentions = Counter(node for fetch, _ in run.items for node in deferred.intersection(fetch.nodes))
    for fetch, _ in run.items:
        if isinstance(fetch.value, Container) and any(mentions[node] > 1 for node in fetch.nodes):
            message = "an update in this container is also fetched beside it, and would be performed twice"
            raise cannot_split(run.site.at, fetch.syntax, message, "Fetch it once.")


def require_whole_batches_fed(run: Run, wanted: set[Node], fed: list[Node]) -> None:
    """`batch[0]` may be a slice or a member. A member is the same tensor wherever it is written."""
    for node in (node for node in fed if isinstance(node.syntax, ast.Subscript) and not node.whole):
        batch = node.inputs[0] if node.inputs else None
        users = [other for other in wanted if other is not node and batch in other.inputs]
        is_unseen = node not in wanted or any(text_of(user.syntax) == text_of(node.syntax) for user in users)
        if batch and batch.pulls and users and is_unseen:
            message = "this feeds a member of a batch, which graph code takes from the batch for itself"
            raise cannot_split(run.site.at, node.syntax, message, "Unpack the batch once, and use and feed that name.")


def require_whole_containers_fed(run: Run, wanted: set[Node], fed: list[Node]) -> None:
    """A step takes a list of computed tensors in place of the code that makes it, so it can't make the rest."""
    for slot in run.parameters:
        members = nodes_in(slot.value) if slot.unit and isinstance(slot.value, Container) else []
        unfed = (node for node in members if node.kind is Kind.TENSOR and not node.whole and node not in fed)
        if slot not in run.optional and not wanted.isdisjoint(unfed):
            message = f"this feeds one member of `{slot.name}`, and needs others to be computed"
            raise cannot_split(run.site.at, run.site.syntax, message, "Give the fed tensor a name of its own.")
