"""Finds what would go wrong if a unit ran again later: Python effects, and reads of values that change.

Graph-building code ran once. In a step it is traced at the first call, perhaps several times.
"""

import ast
import re
from collections import Counter

from migrator.analysis.name_patterns import pattern_of
from migrator.analysis.syntax import dotted_name, has_call, last_word, names_in
from migrator.analysis.trace import Event, Load, Mark, Note, Occurrence, Store, Trace
from migrator.analysis.values import (
    ANY_KEY,
    Cell,
    Const,
    Kind,
    Node,
    Table,
    Value,
    is_iterator,
    join,
)
from migrator.project.module import Module
from migrator.project.trees import parents_in
from migrator.staging.changing_answers import protect_changing_answers
from migrator.staging.changing_reads import is_walked, protect_changing_reads
from migrator.staging.effects import is_deferred
from migrator.staging.filled_members import require_no_stale_members
from migrator.staging.links import Links
from migrator.staging.model import Replay, Run, Unit
from migrator.staging.plain_containers import changes_to, is_changed_within
from migrator.staging.repeated_stores import is_superseded, require_steady_shapes
from migrator.staging.requests import Hoist, Preparation, Prepare, UnpackLater, cannot_split
from migrator.staging.slot_listings import listed_updates, lists_before_slots
from migrator.staging.slot_names import misnamed_updates


def find_replay(links: Links, runs: list[Run]) -> Replay:
    replay, trace = Replay(), links.layout.trace
    sites: dict[Unit, list[Occurrence]] = {}
    for run in runs:
        for unit in run.units:
            sites.setdefault(unit, []).append(run.site.at)
    tags = Counter(node.details["tag"] for node in trace.nodes if "tag" in node.details)
    last_addition, listing = _last_addition(trace), set(trace.store_users)
    outside: list[tuple[Unit, Store]] = []
    for unit in links.units.values():
        if unit.source:
            continue
        for event in [event for event in trace.events[unit.start : unit.end] if type(event) is not Load]:
            match event:
                case Note(mark=Mark.CREATES_STATE):
                    unit.stateful = True
                case Note(mark=Mark.IMPURE):
                    _only_once(links, replay, unit, event)
                case Store() if _is_outside(links, unit, event):
                    _protect_store(links, replay, unit, event)
                    outside.append((unit, event))
                case Node(syntax=ast.expr() as made) if event in links.layout.made_once:
                    unit.stateful = True
                    replay.once[made] = (event.at.module, False)
                case Node(details={"tag": tag, "scoped": scoped}):
                    unit.stateful |= scoped == Const(True) or not isinstance(tag, Const) or tags[tag] > 1
                case Node(name="listed" | "get_collection") | Node(details={"lists_store": _}):
                    unit.stateful |= event.syntax in listing and last_addition > unit.end
                    unit.stateful |= lists_before_slots(trace, event)
    for unit, store in outside:
        _protect_container(links, replay, unit, store)
    protect_changing_answers(links, replay)
    protect_changing_reads(links, replay, sites)
    require_no_stale_members(links, runs)
    require_steady_shapes(links, runs)
    replay.listed_updates = listed_updates(trace)
    misnamed = misnamed_updates(trace)
    replay.misnamed_updates = [] if any(is_deferred(links, update) for update in misnamed) else misnamed
    for update in [*replay.listed_updates, *replay.misnamed_updates]:
        if maker := links.unit_of(update.at, update.time):
            maker.stateful = True
    for unit in links.units.values():
        unit.built = unit.stateful
    return replay


def _last_addition(trace: Trace) -> int:
    """When the store last gains a member that every trace would see. Code that lists it before then needs a build."""
    optimizers = {node.syntax for node in trace.of_kind(Kind.OPTIMIZER, Kind.EMA, Kind.ITERATOR)}
    variables = (note for note in trace.creations if note.syntax not in optimizers)
    return max([trace.last_lasting_member, *(note.time for note in variables if not note.at.speculative)])


def _is_outside(links: Links, unit: Unit, store: Store) -> bool:
    """Whether the unit changes plain Python state that outlives it."""
    if store.cell.born >= unit.start or store.syntax in unit.mentions or isinstance(store.cell.owner, Node):
        return False
    choices = links.layout.choices
    is_local = store.cell.owner is store.frame is unit.frame and store.syntax not in choices.still_global
    if is_local or store.syntax in choices.resident:
        return False
    owner = store.cell.owner
    return not links.layout.bears(store.value) and not (isinstance(owner, Value) and links.layout.bears(owner))


def _attributes_set_apart(module: Module, statement: ast.stmt) -> list[Preparation]:
    """For `self.names, weight = make(...)`, where the attribute can take its value on the next line."""
    match statement:
        case ast.Assign([ast.Tuple(targets)]) if all(map(dotted_name, targets)):
            owners = {name for each in targets if isinstance(each, ast.Attribute) for name in names_in(each)}
            if owners.isdisjoint(map(dotted_name, targets)):
                return [UnpackLater(module, each) for each in targets if isinstance(each, ast.Attribute)]
    return []


def _only_once(links: Links, replay: Replay, unit: Unit, event: Note | Store) -> None:
    unit.stateful = True
    statement, module = event.at.statement, event.frame.module
    is_whole = isinstance(statement, ast.Expr) and statement.value is event.syntax
    if is_whole or (isinstance(event, Store) and not isinstance(event.syntax, ast.Call)):
        if links.layout.computed_in(event.at.start, event.at.end) and not is_whole:
            raise cannot_split(event.at, statement, "this statement both builds graph code and changes Python state")
        events = links.layout.trace.events[event.at.start : event.at.end]
        stores = (each for each in events if type(each) is Store and each.at is event.at)
        if any(_is_local(each) or links.layout.bears(each.value) for each in stores):
            if requests := _attributes_set_apart(module, statement):
                raise Prepare(requests)
            message = "this statement both sets a name and changes Python state"
            raise cannot_split(event.at, statement, message, "Give each a statement of its own.")
        replay.guarded[statement] = module
    elif isinstance(event.syntax, ast.expr):
        if not any(links.layout.bears(value) for _, value in links.layout.trace.values.get(event.syntax, ())):
            replay.once[event.syntax] = (module, False)
            results = links.layout.trace.values.get(event.syntax, ())
            if any(is_iterator(value) for _, value in results) and is_walked(links, module, event.syntax):
                replay.walked[event.syntax] = module
        elif not event.at.speculative:
            raise cannot_split(event.at, event.syntax, "this call builds graph code, and may also change Python state")


def _is_local(store: Store) -> bool:
    is_unpacked = type(parents_in(store.frame.module.tree).get(store.syntax)) is ast.Tuple
    return is_unpacked and store.cell.owner is store.frame and not (store.frame.is_module or store.at.speculative)


def _protect_store(links: Links, replay: Replay, unit: Unit, store: Store) -> None:
    unit.stateful = True
    overwritten = [
        other
        for cell in _places_of(links, store)
        for other in cell.stores
        if other.time > store.time and other.syntax is not store.syntax
        if not other.at.speculative and not other.at.excludes(store.at)
    ]
    if store.repeatable and _starts_a_sum(links, unit, store, overwritten):
        return
    superseded = is_superseded(links, unit, store)
    if not store.repeatable or overwritten or superseded or isinstance(store.syntax, ast.Subscript | ast.Name):
        # What the statement creates is needed again at each replay, if only to keep the names in step.
        creates = any(isinstance(e, Note) and e.mark is Mark.CREATES_STATE for e in _replayed_with(links, store))
        if creates and store.repeatable and not superseded and all(other.time < unit.end for other in overwritten):
            return
        if _is_only_value_read(links, store):
            return
        if creates and isinstance(made := [None, *getattr(store.syntax, "args", ())][-1], ast.Call):
            raise Prepare([Hoist(store.at.module, made, last_word(made).lower().removeprefix("get_"))])
        if creates and (value := _made_for(store)):
            raise Prepare([Hoist(store.at.module, value, getattr(store.syntax, "attr", "entry"))])
        if creates:
            raise cannot_split(
                store.at,
                store.at.statement,
                "this statement both creates a variable and changes Python state",
                "Assign the variable to a name first.",
            )
        _only_once(links, replay, unit, store)


def _starts_a_sum(links: Links, unit: Unit, store: Store, later: list[Store]) -> bool:
    """Whether graph code goes on to put tensors in this place. Then each trace has to start it again."""
    read = links.last_reads.get(store)
    is_read = read is not None and links.unit_of(read.at, read.time) is not None
    return any(links.layout.bears(other.value) and (is_read or other.time < unit.end) for other in later)


def _protect_container(links: Links, replay: Replay, unit: Unit, store: Store) -> None:
    """A replay must not put a new list or object in the place of one that has been changed since."""
    if store.at.statement in replay.guarded or store.at.speculative:
        return
    changes = [each for each in changes_to(links.layout, store.value, unit.end) if each.time > store.time]
    made_once = [each for each in changes if each.time >= unit.end or each.at.statement in replay.guarded]
    if made_once or is_changed_within(links.layout, store.value, unit.end) or _is_advanced_later(links, unit, store):
        for change in [store, *(each for each in changes if each not in made_once)]:
            _only_once(links, replay, unit, change)


def _is_advanced_later(links: Links, unit: Unit, store: Store) -> bool:
    """Whether this keeps an iterator that only other code takes from."""
    if not is_iterator(store.value) or links.layout.bears(store.value):
        return False
    reads = [load for load in links.layout.trace.reads if load.cell is store.cell]
    inside = (load for load in reads if unit.start <= load.time < unit.end)
    return bool(reads) and not any(is_walked(links, load.frame.module, load.syntax) for load in inside)


def _replayed_with(links: Links, store: Store) -> list[Event]:
    """What a guard of the change would also keep from running again. `widths.pop()` can be guarded by itself."""
    is_bare = isinstance(store.syntax, ast.Call) and all(type(each) is ast.Constant for each in store.syntax.args)
    is_plain = is_bare and not has_call(vars(store.syntax)["func"])
    return [] if is_plain else links.layout.trace.events[store.at.start : store.at.end]


def _places_of(links: Links, store: Store) -> list[Cell]:
    """A store under a computed key may also land on an entry that other code spells out."""
    table, values = store.cell.owner, links.layout.trace.values
    if type(table) is not Table or table.entries.get(ANY_KEY) is not store.cell:
        return [store.cell]
    key = getattr(store.syntax, "slice", None)
    pattern = pattern_of(key, lambda part: join(value for _, value in values.get(part, ()))) if key else ".*"
    spelled = (cell for k, cell in table.entries.items() if type(k) is Const and re.fullmatch(pattern, str(k.value)))
    return [store.cell, *spelled]


def _made_for(store: Store) -> ast.expr | None:
    match store.at.statement:
        case ast.Assign([target], ast.Call() | ast.Dict() | ast.List() as made) if target is store.syntax:
            return made
    return None


def _is_only_value_read(links: Links, store: Store) -> bool:
    """Whether graph code sets an attribute, and no read ever gets another value from it. Then it may do so again."""
    if not (store.repeatable and links.layout.computed_in(store.at.start, store.at.end)):
        return False
    # A read in a loop does not list what the pass before it stored.
    loops = {
        loop for other in store.cell.stores if other.time > store.time for loop in other.at.loops()
    } - store.at.loops()
    reads = (load for load in links.layout.trace.reads if load.cell is store.cell and not load.at.speculative)
    is_alone = all(load.writers == (store,) and loops.isdisjoint(load.at.loops()) for load in reads)
    return isinstance(store.syntax, ast.Attribute) and is_alone
