"""Checks that a step updates and consumes no more than its run did, and asks for a finer plan where it would."""

import ast
from collections import defaultdict

from migrator.analysis.symbols import canonical_set
from migrator.analysis.syntax import own_nodes, statements_above
from migrator.analysis.trace import Blocker, Choice, Occurrence
from migrator.analysis.values import NONE, Kind, Node, ancestors, nodes_in, options, outermost
from migrator.staging.deferral import is_from_the_queue
from migrator.staging.early_inputs import can_test_again
from migrator.staging.effect_limits import (
    require_no_bypassed_effects,
    require_no_unpicked_members,
    require_single_updates,
    require_whole_batches_fed,
    require_whole_containers_fed,
)
from migrator.staging.links import Links
from migrator.staging.model import Run, Unit
from migrator.staging.overtaken_reads import separate_overtaken_reads
from migrator.staging.picked_updates import separate_picked_updates
from migrator.staging.requests import Replan, cannot_split
from migrator.staging.separation import separate, separate_source, take_apart, users_of
from migrator.staging.variation import of_rival_models

MAY_GIVE_THEIR_INPUT = canonical_set("cast to_float to_int32 to_int64 convert_to_tensor")
NEED_ONLY_A_SHAPE = frozenset({"shape", "size", "rank", "zeros_like", "ones_like"})


def is_deferred(links: Links, node: Node) -> bool:
    return "deferred" in node.details or node.syntax in links.layout.choices.deferred


def is_update(links: Links, unit: Unit) -> bool:
    return any(_updates(links, node) for node in links.layout.computed_in(unit.start, unit.end))


def check_effects(links: Links, run: Run) -> None:
    """A unit may compute more than a run asks for, but must not update or consume more."""
    fed = frozenset(node for slot in run.parameters if slot not in run.optional for node in nodes_in(slot.value))
    wanted = ancestors([*run.fetched, *(node for slot in run.checks for node in nodes_in(slot.value))], stop=fed)
    _require_feeds_used(links, run, wanted)
    _keep_objects_with_state(links, wanted)
    acting = {node for node in wanted if node.pulls or _updates(links, node)}
    run.may_skip_inputs = not run.site.stage and _may_not_use_an_input(links, run, wanted, fed)
    run.may_skip_inputs |= bool(run.passed_through)
    run.awaits_updates = any(node.syntax in links.layout.choices.awaited for node in acting)
    require_no_bypassed_effects(run, wanted, acting)
    require_no_unpicked_members(links, run, wanted, acting)
    require_single_updates(run, {node for node in run.fetched if is_deferred(links, node)})
    keys = [node for feed in run.site.feeds for node in nodes_in(feed.key)]
    require_whole_batches_fed(run, wanted, keys)
    require_whole_containers_fed(run, wanted, keys)
    separate_picked_updates(links, run, wanted, acting)
    _separate_uncertain_effects(links, run, acting)
    # An input that is not wanted is often read only for an update that is not either.
    _separate_unwanted(links, run, wanted, pulls=False)
    for unit in run.units:
        if unit.source and not any(node.source is unit.source for node in wanted):
            separate_source(links, run, unit)
    _separate_unwanted(links, run, wanted, pulls=True)
    separate_overtaken_reads(links, run, wanted, acting)


def _keep_objects_with_state(links: Links, wanted: set[Node]) -> None:
    """A `py_func` has to call the method of the program's one object, and not of one that its trace made."""
    for node in sorted((node for node in wanted if "state_of" in node.details), key=lambda node: node.time):
        born = getattr(node.details["state_of"], "born", None)
        if born and (unit := links.unit_of(born, born.end - 1)):
            if take_apart(links, unit, born.start):
                raise Replan
            message = "each step would make its own copy of the object whose method this calls"
            raise cannot_split(node.at, node.syntax, message, "Make the object before the graph.")


def _may_not_use_an_input(links: Links, run: Run, wanted: set[Node], fed: frozenset[Node]) -> bool:
    """A known shape needs no element, and what a collection may hold is known only roughly."""
    reads, collected = {node for node in wanted if node.pulls}, links.layout.trace.collected
    has_several = len({node.inputs[0] if node.inputs else node for node in reads}) > 1
    readers = {node for node in wanted - fed if collected.get(node.syntax)} if has_several else set()
    given = [each for node in readers for each in node.inputs if each not in collected[node.syntax]]
    doubtful = readers | {node for node in wanted if node.name in NEED_ONLY_A_SHAPE} if reads else set()
    return bool(doubtful) and not reads <= ancestors([*run.fetched, *given], stop=fed | doubtful)


def _separate_unwanted(links: Links, run: Run, wanted: set[Node], *, pulls: bool) -> None:
    # A unit of which nothing is wanted may drop out once the one that reads it has been taken apart.
    computed = {unit: links.layout.computed_in(unit.start, unit.end) for unit in run.units}
    for unit, nodes in sorted(computed.items(), key=lambda pair: wanted.isdisjoint(pair[1])):
        acting = [node for node in nodes if (node.pulls if pulls else _acts(links, node, wanted))]
        reached: dict[ast.AST, list[Node]] = defaultdict(list)
        for node in wanted.intersection(nodes) if acting else ():
            reached[node.syntax].append(node)
        for node in acting:
            if (
                node.at.speculative == unit.at.speculative
                and node not in wanted
                and (not _stands_for(node, reached[node.syntax]) or _is_superseded(node, nodes, wanted))
                and not is_deferred(links, node)
            ):
                if wanted.isdisjoint(nodes):
                    _separate_branch_that_uses(links, unit, run, wanted)
                separate(links, unit, node, run)


def _stands_for(node: Node, wanted_alike: list[Node]) -> bool:
    """Whether a node is only another pass, or another side, of one that is wanted. A helper updates at every call."""
    if not node.effect or "assert" in node.name.lower():
        return bool(wanted_alike)  # A trace leaves it out if it has no use.
    beside = [other for other in wanted_alike if not node.excludes(other)]
    return _calls_to(node) in map(_calls_to, beside) if beside else bool(wanted_alike)


def _calls_to(node: Node) -> list[ast.AST | None]:
    return [frame.call for frame in dict.fromkeys(at.frame for at in node.at.ancestry())]


def _updates_called_by(links: Links, node: Node) -> set[Node]:
    """An operation that uses queued updates which were made functions calls them, and so acts in their place."""
    deferred = links.layout.choices.deferred
    given = node.inputs if deferred and node.name != "control_dependencies" else ()
    return {each for each in given if each.syntax in deferred and is_from_the_queue(links, each)}


def _acts(links: Links, node: Node, wanted: set[Node]) -> bool:
    is_update = node.effect or "updates_inline" in node.details or "acts" in node.details
    return is_update or not _updates_called_by(links, node) <= wanted


def _separate_branch_that_uses(links: Links, unit: Unit, run: Run, wanted: set[Node]) -> None:
    """The run may come to a unit only through a part of a branch that it has no use for."""
    for user in (user for user in users_of(unit, run) if isinstance(user.statement, ast.If)):
        computed = links.layout.computed_in(user.start, user.end)
        idle = next((node for node in computed if node not in wanted and not node.at.speculative), None)
        if idle and not wanted.isdisjoint(computed) and take_apart(links, user, idle.time):
            raise Replan


def _is_superseded(node: Node, made: list[Node], wanted: set[Node]) -> bool:
    """Whether the same line builds the update again, as in a loop, and only that later one is asked for."""
    again = [other for other in made if other.syntax is node.syntax and other in wanted]
    return "updates_inline" not in node.details and not any(map(node.excludes, again))


def _separate_uncertain_effects(links: Links, run: Run, acting: set[Node]) -> None:
    """Python in a step may leave an update out of what is fetched, but by then the step has performed it."""
    doubtful: dict[Node, set[Node]] = defaultdict(set)  # Each update, with the values through which it may be wanted.
    made = ((code, choice) for code in run.codes for choice in links.layout.trace.choices_in(code.start, code.end))
    first_time = min((node.time for node in acting), default=0)
    for code, choice in made if acting else ():
        # What is built later can't be left out here, and the updates of most steps come last.
        if code.at.covers(choice.at.start) and first_time < choice.since:
            reached = [acting & ancestors(nodes) for nodes in choice.alternatives]
            uncertain = set.union(*reached) - set.intersection(*reached)
            for node in uncertain - _absent_if_skipped(links, choice) if uncertain else ():
                others = (nodes for nodes, found in zip(choice.alternatives, reached, strict=True) if node not in found)
                if all(nodes and all(of_rival_models(node, each) for each in nodes) for nodes in others):
                    continue  # Where it is left out, its model was never made.
                if node.time < choice.since and node.at.speculative == choice.at.speculative:
                    doubtful[node].update(*choice.alternatives)
    for node in sorted(doubtful, key=lambda node: node.time):
        is_wanted_anyway = node in ancestors(run.fetched, stop=frozenset(doubtful[node])) - doubtful[node]
        if not is_wanted_anyway and (unit := links.unit_of(node.at, node.time)):
            separate(links, unit, node, run)


def _absent_if_skipped(links: Links, choice: Choice) -> set[Node]:
    """`if updates:` and `if batch is not None:` leave out only what was never built."""
    statement = choice.at.statement
    tests = [statement.test] if isinstance(statement, ast.If) else []
    tests = tests or [node.test for node in own_nodes([statement]) if isinstance(node, ast.IfExp)]
    match tests:
        case [ast.Compare(ast.Call(ast.Name("len"), [tested]), [ast.Gt() | ast.NotEq()], [ast.Constant(0)])]:
            pass
        case [ast.Call(ast.Name("len"), [tested]) | ast.Compare(tested, [ast.Is() | ast.IsNot()]) | tested]:
            pass
        case _:
            return set()
    absent = _made_under_the_same_test(links, choice.at)
    for value in links.layout.trace.values_at(tested, choice.at):
        for node in nodes_in(value):
            if node.name == "get_collection":
                absent |= ancestors([node])
            elif node.sides and len(options(value)) == 2 and NONE in options(value):
                absent |= {source for source in ancestors([node]) if source.sides == node.sides}
    return absent


def _made_under_the_same_test(links: Links, branch: Occurrence) -> set[Node]:
    """What the `if`s just above this one built, as far as they ask the same question, and have no `else`."""
    trace, made = links.layout.trace, set[Node]()
    statement = branch.statement
    if not isinstance(statement, ast.If) or statement.orelse or not branch.parent:
        return made
    siblings = {
        at.statement: at for at in branch.parent.children if at.frame is branch.frame and at.end <= branch.start
    }
    for above in statements_above(branch.module.tree, statement):
        if not isinstance(above, ast.If) or above.orelse or ast.dump(above.test) != ast.dump(statement.test):
            break
        if above not in siblings or not can_test_again(trace, siblings[above], above):
            break
        made.update(links.layout.computed_in(siblings[above].start, siblings[above].end))
    return made


def _updates(links: Links, node: Node) -> bool:
    is_update = node.effect or bool(_updates_called_by(links, node))
    return is_update and not is_deferred(links, node) and "assert" not in node.name.lower()


def _require_feeds_used(links: Links, run: Run, wanted: set[Node]) -> None:
    """A fed tensor is replaced where it leaves its unit, so no code may get at it by another way."""
    codes = run.codes
    for feed in run.site.feeds:
        for node in (node for node in nodes_in(feed.key) if node.kind is not Kind.PLACEHOLDER):
            if node.name in MAY_GIVE_THEIR_INPUT and not wanted.isdisjoint(node.inputs[:1]):
                message = "the tensor fed here may be its own operand, which this run also reads"
                where = feed.key_syntax or run.site.syntax
                raise Blocker("MG204", run.site.at.module, where, message, "Feed that operand, or a placeholder.")
            whole = outermost(node)
            maker = links.unit_of(whole.at, whole.time)
            if maker is None or maker not in run.units:
                continue
            related = {whole} if node is whole or whole.structured else {node}
            inside = links.layout.computed_in(whole.time + 1, maker.end)
            used_inside = any(user in wanted and related.intersection(user.inputs) for user in inside)
            other_name = any(
                slot.unit is maker and slot not in run.parameters and related.intersection(nodes_in(slot.value))
                for code in codes
                for slot in code.inputs.values()
            )
            if used_inside and take_apart(links, maker, whole.time):
                raise Replan
            if used_inside or other_name:
                message = "the tensor fed here is also used where it is built, and a step can't replace it there"
                where = feed.key_syntax or run.site.syntax
                raise Blocker("MG204", run.site.at.module, where, message, "Feed a placeholder instead.")
