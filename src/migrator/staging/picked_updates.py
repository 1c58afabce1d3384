"""A step that builds several updates performs them all, whichever of them it goes on to pick, as in `ops[phase]`."""

import ast
from itertools import permutations

from migrator.analysis.syntax import text_of
from migrator.analysis.trace import Load, Occurrence, Trace
from migrator.analysis.values import Node, Union, Value, ancestors, nodes_in, options
from migrator.staging.awaited_updates import is_only_awaited, perform_when_needed
from migrator.staging.deferral import can_wait
from migrator.staging.links import Links
from migrator.staging.model import Run
from migrator.staging.picks import leaves_tensors_out
from migrator.staging.requests import Replan, cannot_split
from migrator.staging.separation import defer_with_groups


def separate_picked_updates(links: Links, run: Run, wanted: set[Node], acting: set[Node]) -> None:
    trace = links.layout.trace
    for at, syntax, value in _picks_in(trace, run) if acting else ():
        alternatives = [wanted.intersection(nodes_in(option)) for option in options(value)]
        effects = {frozenset(acting & ancestors(nodes)) for nodes in alternatives}
        is_indexed = isinstance(syntax, ast.Subscript) and text_of(syntax.slice) != "-1"
        if len(effects) > 1 and is_indexed:
            # The passes of a loop that come after the member that is picked may update too.
            uneven = frozenset.union(*effects) - frozenset.intersection(*effects)
            repeated = (node for node in uneven if node.at.loops() - run.site.at.loops())
            perform_when_needed(links, run, [node for node in repeated if is_only_awaited(links, node)])
        is_keyed = isinstance(syntax, ast.Subscript) and not isinstance(syntax.slice, ast.Constant | ast.UnaryOp)
        for chosen, other in permutations(effects, 2):
            more = [node for node in other - chosen if not any(map(node.excludes, chosen - other))]
            if not chosen - other:
                run.may_skip_inputs |= is_keyed and not run.site.stage and any(node.pulls for node in more)
                more = [node for node in more if not node.pulls and not node.at.speculative]
                more = [node for node in more if is_keyed or not _is_up_to_a_branch(trace, node, alternatives)]
            if more:
                _separate(links, run, chosen ^ other, at, syntax)


def _picks_in(trace: Trace, run: Run) -> list[tuple[Occurrence, ast.AST, Value]]:
    events = (event for code in run.codes for event in trace.events[code.start : code.end])
    reads = (e for e in events if type(e) is Load and type(e.syntax) is ast.Subscript and type(e.value) is Union)
    picks = [(read.at, read.syntax, read.value) for read in reads if leaves_tensors_out(trace, read)]
    fetches = (fetch for fetch, _ in run.items if type(fetch.value) is Union)
    return [*picks, *((run.site.at, fetch.syntax, fetch.value) for fetch in fetches)]


def _is_up_to_a_branch(trace: Trace, update: Node, alternatives: list[set[Node]]) -> bool:
    """Whether the alternatives that lack an update come from the other side of a test. Those are seen to elsewhere."""
    other_sides: list[set[Node]] = []
    for choice in (choice for choice in trace.choices if choice.time > update.time):
        lacking = [{*nodes} for nodes in choice.alternatives if update not in ancestors(nodes)]
        other_sides += lacking * (len(lacking) < len(choice.alternatives))
    lacking = [nodes for nodes in alternatives if update not in ancestors(nodes)]
    return all(any(nodes <= side for side in other_sides) for nodes in lacking)


def _separate(links: Links, run: Run, updates: frozenset[Node], at: Occurrence, pick: ast.AST) -> None:
    if all(can_wait(links, node) for node in updates):
        links.layout.choices.deferred.update(node.syntax for node in updates)
        raise Replan
    if all(is_only_awaited(links, node) for node in updates):
        return perform_when_needed(links, run, updates)
    for node in sorted(updates, key=lambda node: node.time):
        defer_with_groups(links, node)
    message = "this picks one of several updates, and a step that builds them would perform them all"
    raise cannot_split(at, pick, message, "Give each update a name and a run of its own.")
