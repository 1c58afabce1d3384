"""Keeps an update or a read out of the steps that don't need it, by the least change that will do."""

import ast

from migrator.analysis.syntax import FUNCTIONS, independent_pairs, last_word
from migrator.analysis.trace import Blocker
from migrator.analysis.values import Node
from migrator.staging.awaited_updates import is_only_awaited, perform_when_needed
from migrator.staging.branch_cuts import split_controls
from migrator.staging.deferral import can_wait, groups_that_can_wait
from migrator.staging.links import Links
from migrator.staging.loop_cuts import split_loop
from migrator.staging.model import Run, Unit
from migrator.staging.requests import AssignApart, NeedsPruning, Prepare, Replan, cannot_split


def separate_source(links: Links, run: Run, source: Unit) -> None:
    for unit in run.units:
        if any(slot.unit is source for slot in unit.inputs.values()) and take_apart(links, unit, unit.start):
            raise Replan
    _leave_to_the_trace(
        links, run, cannot_split(run.site.at, run.site.syntax, "this run would take a batch that it does not need")
    )


def _leave_to_the_trace(links: Links, run: Run, blocker: Blocker) -> None:
    if run.site.stage:
        raise blocker
    if not links.layout.choices.may_prune:
        raise NeedsPruning(blocker.code, blocker.module, blocker.syntax, blocker.message, blocker.advice)
    run.may_skip_inputs = True


def take_apart(links: Links, unit: Unit, time: int) -> bool:
    choices = links.layout.choices
    if isinstance(unit.statement, ast.Assign) and not unit.source and independent_pairs(unit.statement):
        raise Prepare([AssignApart(unit.at.module, unit.statement)])
    frames = [
        f for f in links.layout.called_by[unit.at] if isinstance(f.syntax, FUNCTIONS) and f.direct and f.end > time
    ]
    candidates: list[ast.AST] = (
        [unit.statement] if isinstance(unit.statement, ast.If | ast.Try) else [f.syntax for f in frames[:1]]
    )
    if isinstance(unit.statement, ast.With) and unit.statement in choices.closed:
        choices.closed.remove(unit.statement)
        candidates = [unit.statement]
    if choices.split and not choices.opened.issuperset(candidates):
        choices.opened.update(candidates)
        choices.cuts[unit.statement] = time
        # What had to move or stay on an object for the sake of the whole may not have to for its parts.
        choices.promoted.clear()
        choices.resident.clear()
        return True
    return False


def users_of(unit: Unit, run: Run) -> list[Unit]:
    """The units of a run that need this one, directly or not."""
    found = {unit: None}
    for later in sorted(run.units, key=lambda each: each.start):
        if any(needed in found for needed in [*later.after, *(slot.unit for slot in later.inputs.values())]):
            found[later] = None
    return [each for each in found if each is not unit]


def defer_with_groups(links: Links, update: Node) -> None:
    if groups := groups_that_can_wait(links, update):
        links.layout.choices.deferred.update(each.syntax for each in [update, *groups])
        raise Replan


def separate(links: Links, unit: Unit, node: Node, run: Run) -> None:
    """Keeps an unwanted update out of a step: by taking the unit apart, or else by making the update a function."""
    choices = links.layout.choices
    if node.syntax in choices.awaited or (choices.may_prune and is_only_awaited(links, node)):
        return perform_when_needed(links, run, [node])
    # Taken apart, a helper with such a loop would hand back a function for each of its lines.
    is_in_helper = node.at.frame is not unit.frame and node.at.loops() - unit.at.loops()
    if is_in_helper:
        defer_with_groups(links, node)
    is_idle = not any(each in run.site.reached for each in links.layout.computed_in(unit.start, unit.end))
    # The run may come to the unit only through a call that builds more than it needs.
    calls = [user for user in users_of(unit, run) if isinstance(user.statement, ast.Assign | ast.Expr)]
    if is_idle and any(take_apart(links, user, user.start) for user in calls[:1]):
        raise Replan
    if take_apart(links, unit, node.time):
        raise Replan
    if request := split_controls(links.layout, unit.statement, node.at):
        raise Prepare([request])
    if can_wait(links, node):
        links.layout.choices.deferred.add(node.syntax)
        raise Replan
    if any(take_apart(links, user, user.start) for user in calls):
        raise Replan
    if loops := split_loop(links.layout.trace, unit.at, node.at):
        raise Prepare([loops])
    defer_with_groups(links, node)
    is_check = "assert" in node.name.lower() and any(node in other.inputs for other in links.layout.computed)
    if not (node.pulls or is_check or is_only_awaited(links, node)):
        raise _inseparable(node)
    return _leave_to_the_trace(links, run, _inseparable(node))


def _inseparable(node: Node) -> Blocker:
    action = "read of an input" if node.pulls else "update"
    message = f"this {action} (`{last_word(node.syntax)}`) is built together with code that other runs need without it"
    return cannot_split(node.at, node.syntax, message)
