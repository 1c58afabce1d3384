"""Finds the optimizers whose slots would get other names than a checkpoint has for them.

Slots are named after the place where their optimizer is made, and numbered in the order of their first use.
TensorFlow 1 went by the place and the order of the updates, whether they ran or not.
"""

import ast
from itertools import combinations

from migrator.analysis.syntax import argument
from migrator.analysis.trace import Trace
from migrator.analysis.values import Kind, Node, ancestors
from migrator.staging.own_sessions import ANY_VARIABLES
from migrator.staging.slot_listings import makes_slots


def misnamed_updates(trace: Trace) -> list[Node]:
    """All updates with slots of a program that restores them, if the slots of any would be misnamed."""
    restores = any(each.method == "restore" and not each.at.speculative for each in trace.transfers)
    updates = [node for node in trace.of_kind(Kind.OPERATION) if restores and makes_slots(node)]
    updates = [update for update in updates if not update.at.speculative]
    first = {given: each for each in reversed(updates) for given in each.inputs if given.kind is Kind.OPTIMIZER}
    is_elsewhere = any(_scopes_of(optimizer) != _scopes_of(update) for optimizer, update in first.items())
    rivals = (
        pair for pair in combinations(first, 2) if _are_alike(*pair) and not first[pair[0]].excludes(first[pair[1]])
    )
    is_mixed_up = any(
        (one.time < other.time) != (first[one].time < first[other].time) or _share(trace, first[one], first[other])
        for one, other in rivals
    )
    idle = [each for each in trace.of_kind(Kind.OPTIMIZER) if each not in first and not each.at.speculative]
    is_mixed_up |= any(
        one.time < other.time and _are_alike(one, other) and not one.excludes(other) for one in idle for other in first
    )
    return updates if is_elsewhere or is_mixed_up else []


def _scopes_of(node: Node) -> list[object]:
    scope = node.scope
    return [*_scopes_of(scope), scope.given_name or scope] if scope else []


def _are_alike(one: Node, other: Node) -> bool:
    is_again = one.syntax is other.syntax and one.at.loops() and one.at.loops() == other.at.loops()
    return one.name == other.name and one.graph is other.graph and _scopes_of(one) == _scopes_of(other) and not is_again


def _may_overlap(one: Node, other: Node) -> bool:
    """What a list from the store holds is known only at run time."""
    first, second = ({node for node in update.inputs if node.kind is Kind.VARIABLE} for update in (one, other))
    return not first.isdisjoint(second) or any(node.name in ANY_VARIABLES for node in first | second)


def _run_reversed(trace: Trace, one: Node, other: Node) -> bool:
    """Whether the later of two updates may be the first to run."""
    earlier, later = sorted([one, other], key=lambda update: update.time)
    sites = [site for site in trace.sites if not site.at.speculative]
    first, second = (next((site for site in sites if update in site.reached), None) for update in (earlier, later))
    if first is None or second is None:
        return second is not None
    branches = (at for at in first.at.ancestry() if isinstance(at.statement, ast.If) and not at.covers(second.time))
    return second.time < first.time or any(branches)


def _share(trace: Trace, one: Node, other: Node) -> bool:
    """Whether two updates are seen to train the same variable."""
    lists = [
        argument(each.syntax, 2, "var_list") if isinstance(each.syntax, ast.Call) else None for each in (one, other)
    ]
    if one.name != "minimize" or other.name != "minimize":
        return False
    if lists[0] and lists[1]:
        is_alike = one.at.frame is other.at.frame and ast.dump(lists[0]) == ast.dump(lists[1])
        return (is_alike and one.syntax is not other.syntax) or (
            _may_overlap(one, other) and _run_reversed(trace, one, other)
        )
    common = ancestors([one]) & ancestors([other])
    return any(node.syntax in trace.creating and node.kind is not Kind.OPTIMIZER for node in common)
