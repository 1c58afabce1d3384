"""Works out, for each run, the units that it needs and the inputs that it takes. Needs the links."""

import ast
from collections import Counter
from collections.abc import Iterator
from itertools import combinations

from migrator.analysis.syntax import text_of
from migrator.analysis.trace import LOOPS, Blocker, Fetch, Load, Site, Store
from migrator.analysis.values import (
    NONE,
    Kind,
    Node,
    Table,
    Union,
    ancestors,
    content_cells,
    has_kind,
    nodes_in,
    options,
    outermost,
)
from migrator.project.trees import parents_in
from migrator.staging.certainty import Certainty
from migrator.staging.chosen_runs import require_one_step_per_choice, without_first_choices
from migrator.staging.early_inputs import request_feeds_first, request_inputs_first
from migrator.staging.effects import check_effects, is_update
from migrator.staging.fed_gradients import passed_by_gradients
from migrator.staging.layout import Layout
from migrator.staging.link_checks import (
    require_no_carried_fetches,
    require_no_change_in_a_fetch,
    require_no_later_removals,
    require_no_stale_structures,
)
from migrator.staging.links import Links
from migrator.staging.loop_invariants import request_move_ahead
from migrator.staging.model import Code, Run, Slot, Unit
from migrator.staging.requests import Prepare, Replan, RunTogether, cannot_split
from migrator.staging.separation import take_apart
from migrator.staging.slots import has_other_owners, is_repeated
from migrator.staging.variation import of_rival_models


def find_runs(links: Links) -> list[Run]:
    require_no_stale_structures(links.layout)
    runs = [run for site in links.layout.trace.sites for run in _runs_at(links, site)]
    runs = without_first_choices(runs)
    links.finish()
    _keep_models_in_place(links)
    _mark_late(links)
    for run in runs:
        _close(links, run)
    require_one_step_per_choice(runs)
    for run in runs:
        check_effects(links, run)
        require_no_later_removals(links, run)
        require_no_carried_fetches(links, run)
        require_no_change_in_a_fetch(links, run)
    return runs


def _keep_models_in_place(links: Links) -> None:
    """A step can't make an object anew if a method that stays has gone on to fill it in."""
    for unit in links.units.values():
        for slot in unit.inputs.values():
            if slot.unit and slot.value is unit.frame.receiver:
                if take_apart(links, slot.unit, slot.unit.start):
                    raise Replan
                message = "each step would make this object anew, without what its methods did to it afterwards"
                raise cannot_split(slot.unit.at, slot.unit.statement, message)


def only_initializes(layout: Layout, site: Site) -> bool:
    """Whether a run has initializers, and nothing else that takes a step or that the program looks at."""
    kinds = {node.kind for fetch in site.fetches for node in fetch.nodes}
    is_unread = isinstance(parents_in(site.frame.module.tree)[site.syntax], ast.Expr)
    needs_no_step = not any(layout.bears(fetch.value) for fetch in site.fetches)
    return Kind.INITIALIZER in kinds and needs_no_step and (is_unread or len(kinds) == 1)


def _runs_at(links: Links, site: Site) -> Iterator[Run]:
    _require_one_run(links, site)
    _require_feeds_in_place(links, site)
    choosing = [(fetch, slots) for fetch in site.fetches if not site.stage and (slots := _alternatives(links, fetch))]
    choosing = choosing if len(choosing) == 1 else []  # Among several, the step itself has to pick.
    # A metric's value is a function that its build leaves, in whatever container.
    only_looks_up = not site.stage and not any(_needs_a_trace(links, fetch) for fetch in site.fetches)
    items = []
    for fetch in site.fetches:
        code = Code(site.at, site.frame, fetch.syntax, fetch.start, fetch.end)
        is_passed_on = site.stage and any(source.syntax is fetch.syntax for source in links.layout.trace.sources)
        if only_looks_up and any(node.kind is Kind.METRIC for node in fetch.nodes):
            code.fixed_reads = [e for e in links.layout.trace.events[fetch.start : fetch.end] if type(e) is Load]
        elif not is_passed_on and not (choosing and fetch is choosing[0][0]):
            links.link(code)
        items.append((fetch, code))
    if not choosing:
        yield Run(site, items)
        return
    chosen, slots = choosing[0]
    for slot in slots:
        key = text_of(chosen.syntax)
        code = Code(
            site.at, site.frame, chosen.syntax, chosen.end, chosen.end, {key: slot}, mentions={chosen.syntax: key}
        )
        variant = (Fetch(chosen.syntax, slot.value, chosen.start, chosen.end), code)
        yield Run(site, [variant if fetch is chosen else (fetch, other) for fetch, other in items], selector=slot)


def _needs_a_trace(links: Links, fetch: Fetch) -> bool:
    return not links.layout.varying.isdisjoint(fetch.nodes) or bool(links.layout.computed_in(fetch.start, fetch.end))


def request_feeds_apart(links: Links) -> None:
    """Comes before the links are made, as those of a statement that fills a feed dict may fail for that reason."""
    for site in links.layout.trace.sites:
        fills = _fills_for(links, site)
        for unit in filter(None, dict.fromkeys(links.unit_of(fill.at, fill.time) for fill in fills)):
            request_feeds_first(links.layout.trace, unit.at, fills)
        for feed in _feed_dicts(links, site):
            maker = links.unit_of(feed.born, feed.born.end - 1)
            is_keyed = any(has_kind(key, Kind.PLACEHOLDER) for key in feed.entries)
            if maker and is_keyed and not feed.born.speculative and take_apart(links, maker, feed.born.start):
                raise Replan


def _feed_dicts(links: Links, site: Site) -> list[Table]:
    fed = links.layout.trace.values_at(site.feed_syntax, site.at) if site.feed_syntax and not site.literal_feed else []
    return [table for value in fed for table in options(value) if type(table) is Table]


def _fills_for(links: Links, site: Site) -> list[Store]:
    cells = (cell for table in _feed_dicts(links, site) for cell in content_cells(table))
    return [store for cell in cells for store in cell.stores]


def _require_feeds_in_place(links: Links, site: Site) -> None:
    """A feed dict is keyed by specs, so no code that moves into steps may fill it."""
    for store in _fills_for(links, site):
        if links.unit_of(store.at, store.time):
            message = "this fills a feed dict in a statement that also builds or collects graph code"
            raise cannot_split(store.at, store.syntax, message, "Fill the feed dict in a statement of its own.")


def _require_one_run(links: Links, site: Site) -> None:
    """`for op in updates: sess.run(op)` is one step, if the updates share nothing that they compute."""
    loop = site.at.parent.statement if site.at.parent else None
    if not (
        isinstance(loop, ast.For)
        and loop.body == [site.at.statement]
        and getattr(site.at.statement, "value", None) is site.syntax
    ):
        return
    updates = site.fetches[0].nodes if site.fetches else []
    is_plain = (
        isinstance(site.at.statement, ast.Expr)
        and not site.feed_syntax
        and text_of(site.fetch) == ast.unparse(loop.target)
    )
    if (
        is_plain
        and updates
        and all(node.name == "assign" for node in updates)
        and not loop.orelse
        and "run(" + text_of(site.fetch) in text_of(site.syntax)
    ):
        computed = [node for update in updates for node in ancestors([update]) if node in links.layout.varying]
        if len(computed) == len(set(computed)) and not any(
            links.find_value(node) for node in updates if not is_repeated(node, site.at)
        ):
            raise Prepare([RunTogether(site.at.module, loop)])


def _alternatives(links: Links, fetch: Fetch) -> list[Slot]:
    """The outputs among which the program picks a fetch at run time, if it does."""
    events = links.layout.trace.events[fetch.start : fetch.end]
    load = events[-1] if events and isinstance(events[-1], Load) and events[-1].syntax is fetch.syntax else None
    if (
        not isinstance(fetch.value, Union)
        or links.layout.computed_in(fetch.start, fetch.end)
        or (load and (links.find(load) or has_other_owners(load)))
    ):
        return []
    slots = [links.find_value(option) for option in options(fetch.value) if option is not NONE]
    found = [slot for slot in slots if slot and slot.unit and not slot.unit.source]
    # Each of several models gets a method for its part, whichever of its tensors are asked for.
    is_dispatched = all(of_rival_models(*pair) for pair in combinations(fetch.nodes, 2))
    if not len(found) == len(slots) > 1 or is_dispatched:
        return []
    # A step stands in for each of the outputs, and moved code can't pass that on.
    for writer in load.writers if load else ():
        unit = links.unit_of(writer.at, writer.time)
        if unit and all(slot.unit is not unit for slot in found):
            message = "this names a fetch that is chosen at run time, among graph code"
            raise cannot_split(writer.at, writer.syntax, message, "Name it in a statement of its own.")
    return found


def _fed_slots(links: Links, site: Site) -> dict[Slot, bool]:
    """The computed tensors that a site overrides, and whether it certainly does."""
    fed: dict[Slot, bool] = {}
    for feed in site.feeds:
        nodes = nodes_in(feed.key)
        if all(node.kind is Kind.PLACEHOLDER for node in nodes):
            continue
        if all(node.kind is Kind.VARIABLE for node in nodes):
            message = "variables are fed together, under one key"
            raise Blocker("MG204", site.at.module, site.syntax, message, "Give each an entry of its own.")
        slot = links.find_value(feed.key)
        holders = [] if slot else [*dict.fromkeys(_holder(links, node) for node in nodes)]
        if isinstance(feed.key, Union) and len(holders) > 1 and all(each and each.unit for each in holders):
            # The key is one model's tensor or another's, so each step looks for its own in the feed.
            fed |= {each: fed.get(each, False) for each in holders if each}
            continue
        slot = slot or next(filter(None, holders), None)
        later = (node for node in nodes if slot and not node.whole and node not in slot.substitutes)
        if slot and slot.unit and any(node.time >= slot.unit.end for node in later):
            slot = None  # The container is made empty, and filled by code that would run after the feed.
        if slot is None or slot.unit is None:
            computed = outermost(next(node for node in nodes if node.kind is not Kind.PLACEHOLDER))
            maker = links.unit_of(computed.at, computed.time)
            if maker and take_apart(links, maker, computed.time):
                raise Replan
            request_inputs_first(links.layout, computed.at.enclosing())
            message = "the tensor fed here is built inside a function, where a step can't replace it"
            raise Blocker(
                "MG204", site.at.module, feed.key_syntax or site.syntax, message, "Feed a placeholder instead."
            )
        is_the_choice = site.literal_feed and (feed.key is slot.value or bool(slot.substitutes))
        fed[slot] = fed.get(slot, False) or feed.certain or is_the_choice
    return fed


def _idle_elements(links: Links, run: Run, fed: dict[Slot, bool]) -> list[Slot]:
    """What a step may be handed but has no use for, of a pipeline that one mode lacks. It gets a stand-in."""
    if not links.layout.substitutes or run.site.stage:
        return []
    wanted = ancestors(run.fetched, stop=frozenset(node for slot in fed for node in nodes_in(slot.value)))
    slots = (slot for slot in links.by_value.values() if slot.substitutes and slot not in fed)
    return [slot for slot in slots if slot.value not in wanted]


def _holder(links: Links, node: Node) -> Slot | None:
    whole: Node | None = node
    while whole:
        if slot := links.find_value(whole):
            return slot
        whole = whole.whole
    return next((slot for slot in links.by_value.values() if outermost(node) in nodes_in(slot.value)), None)


def _close(links: Links, run: Run) -> None:
    fed = _fed_slots(links, run.site)
    run.passed_through = passed_by_gradients(links.layout, run, fed)
    fed |= dict.fromkeys(_idle_elements(links, run, fed), True)
    for hook in run.site.session.inputs if run.site.session else ():
        watched = links.find_value(hook.details["watched"])
        if watched is None:
            raise cannot_split(hook.at, hook.syntax, "the tensor that this hook watches can't be followed")
        run.checks.append(watched)
    needed: set[Unit] = set()
    parameters: set[Slot] = set()
    absent: set[Slot] = set()
    pending: list[Code] = [code for _, code in run.items]
    pending.append(
        Code(
            run.site.at, run.site.frame, run.site.syntax, 0, 0, dict(zip(map(str, range(99)), run.checks, strict=False))
        )
    )
    certainty = Certainty(links.layout, run, fed)
    while pending:
        code = pending.pop()
        wanted = {unit for unit in code.after if unit not in code.if_present or not certainty.rules_out(unit)}
        wanted = {unit for unit in wanted if not _never_ran(run, unit)}
        for slot in code.inputs.values():
            if slot.unit and slot not in fed and _never_ran(run, slot.unit):
                absent.add(slot)
                continue
            if slot.unit is None or slot in fed:
                parameters.add(slot)
            if slot.unit and (not fed.get(slot) or slot in run.passed_through):
                wanted.add(slot.unit)
        for unit in {unit.merged_into or unit for unit in wanted} - needed:
            needed.add(unit)
            pending.append(unit)
    run.absent = sorted(absent, key=lambda slot: (slot.unit and slot.unit.start, slot.key))
    run.optional = {slot for slot in parameters if slot.unit in needed and not fed[slot]}
    run.parameters = sorted(
        parameters,
        key=lambda slot: (slot in run.optional, min(node.time for node in nodes_in(slot.value, ever=True)), slot.name),
    )
    run.units = sorted(needed, key=lambda unit: (not unit.early, unit.late, unit.start))
    if run.site.stage and run.parameters:
        raise Blocker(
            "MG206",
            run.site.at.module,
            run.site.syntax,
            "what is batched here depends on a placeholder",
            "Apply it after the batch.",
        )
    certainty.require(links)
    executions = Counter((unit.statement, unit.frame) for unit in run.units)
    if again := next((unit for unit in run.units if executions[unit.statement, unit.frame] > 1), None):
        _leave_assignments_in_place(links, again)
        request_inputs_first(links.layout, again.at.loops() - run.site.at.loops())
        raise cannot_split(again.at, again.statement, "each pass of a loop adds to the graph that the pass before ran")
    loops = run.site.at.loops()
    for unit in run.units:
        own = [above for above in unit.at.ancestry() if above.frame.receiver is None or above.frame is unit.frame]
        repeated = [
            a for a in (unit.at.enclosing() if unit.frame.receiver else own)[1:] if isinstance(a.statement, LOOPS)
        ]
        if not set(repeated) <= loops:
            request_inputs_first(links.layout, repeated)
            request_move_ahead(links.layout.trace, unit.at, run.site.at)
            raise cannot_split(
                unit.at,
                repeated[0].statement,
                "this loop creates inputs or runs, and also builds graph code that is run after it",
            )


def _never_ran(run: Run, unit: Unit) -> bool:
    """Whether a unit is in code that the program does not reach, while the run is not."""
    return unit.at.speculative and not run.site.at.speculative and not unit.source


def _leave_assignments_in_place(links: Links, unit: Unit) -> None:
    """Giving a variable a Python value needs no step: the update can be a function, made where it stands."""
    layout = links.layout
    made = {node.syntax for node in layout.computed_in(unit.start, unit.end)}
    updates = {node for node in layout.computed if node.syntax in made}
    is_plain = all(
        node.name == "assign" and len(node.inputs) == 1 and node.inputs[0].kind is Kind.VARIABLE for node in updates
    )
    beside = ({node for fetch in site.fetches for node in fetch.nodes} for site in layout.trace.sites)
    is_alone = all(fetched <= updates for fetched in beside if fetched & updates)
    if updates and is_plain and is_alone and all(updates.isdisjoint(node.inputs) for node in layout.trace.nodes):
        layout.choices.in_place |= made
        layout.choices.deferred |= made
        layout.choices.promoted.clear()
        layout.choices.resident.clear()
        raise Replan


def _clips_weights(links: Links, unit: Unit) -> bool:
    """WGAN's clipping has nothing to wait for, so it won its race with the loss that it is fetched beside."""
    names = {node.name for node in links.layout.computed_in(unit.start, unit.end)}
    return names - {"group"} == {"assign", "clip_by_value"}


def _precedes_queued_updates(links: Links, unit: Unit) -> bool:
    """Read any later, the collection of updates would also hold those that were queued after it."""
    reads = [node for node in links.layout.computed_in(unit.start, unit.end) if node.effect]
    if not reads or any(node.name != "get_collection" for node in reads) or not reads[0].graph:
        return False
    queued = (node for cell in reads[0].graph.cells.get("update_ops", ()) for node in nodes_in(cell.stores[0].value))
    return any(node.time >= unit.end for node in queued)


def _lists_summaries_of_training(links: Links, unit: Unit) -> bool:
    """`optimize_loss` adds its summaries only as it updates."""
    made = links.layout.computed_in(unit.start, unit.end)
    if not made or not all(node.name in ("get_collection", "summary.merge_all") for node in made):
        return False
    is_of_summaries = made[0].name != "get_collection" or "SUMMARIES" in ast.unparse(made[0].syntax)
    return is_of_summaries and any(
        node.name.endswith("optimize_loss") for node in links.layout.computed_in(0, unit.start)
    )


def _mark_late(links: Links) -> None:
    """Updates go last in a step, with all that needs them: what is fetched beside an update is computed before it."""
    for unit in sorted(links.units.values(), key=lambda unit: unit.start):
        needs = unit.after | {slot.unit for slot in unit.inputs.values() if slot.unit}
        unit.early = not needs and _clips_weights(links, unit)
        waits = is_update(links, unit) and not unit.early and not _precedes_queued_updates(links, unit)
        unit.late = waits or any(other.late for other in needs) or _lists_summaries_of_training(links, unit)
    late = {unit.statement for unit in links.units.values() if unit.late}
    for unit in links.units.values():
        unit.late = unit.statement in late
