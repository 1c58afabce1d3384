"""Finds what would go wrong if a unit ran again later: Python effects, and reads of values that change.

Graph-building code ran once. In a step it is traced at the first call, perhaps several times.
"""

import ast
import re
from collections import Counter
from dataclasses import dataclass, field

from migrator.analysis.name_patterns import pattern_of
from migrator.analysis.syntax import has_call, last_word, path_root, words
from migrator.analysis.trace import Event, Frame, Load, Mark, Note, Occurrence, Store, Trace, cells_of
from migrator.analysis.values import (
    ANY_KEY,
    CONTENT,
    NONE,
    Cell,
    Const,
    Container,
    Function,
    Kind,
    Node,
    Object,
    Role,
    Sequence,
    Table,
    Value,
    content_cells,
    has_role,
    is_array,
    is_iterator,
    is_opaque,
    join,
    options,
    walk,
)
from migrator.project.module import Module
from migrator.project.trees import parents_in
from migrator.staging.links import Links
from migrator.staging.model import Code, Run, Unit
from migrator.staging.requests import Hoist, Prepare, cannot_split
from migrator.staging.slot_listings import listed_updates

READ_ALL_FIELDS = words("copy deepcopy vars len str repr format")
READING_METHODS = words("get getint getfloat getboolean values to_json")


@dataclass
class Replay:
    """`once` holds expressions to evaluate only at build time, and `guarded` such statements.

    `walked` holds the reads of Python iterators that the code uses up.

    `snapshots` holds reads whose value is to be put aside where the unit stood. True means that it needs a copy.
    """

    once: dict[ast.expr, tuple[Module, bool]] = field(default_factory=dict)
    walked: dict[ast.expr, Module] = field(default_factory=dict)
    listed_updates: list[Node] = field(default_factory=list)  # Built in place, because their slots are listed later.
    unknown: set[ast.AST] = field(default_factory=set)  # Reads of what may have no `copy` method.
    augmented: dict[ast.expr, Module] = field(
        default_factory=dict
    )  # Kept results that each replay changes, so needs a copy of.
    guarded: dict[ast.stmt, Module] = field(default_factory=dict)
    snapshots: dict[ast.stmt, dict[ast.expr, bool]] = field(default_factory=dict)


def find_replay(links: Links, runs: list[Run]) -> Replay:
    replay, trace = Replay(), links.layout.trace
    sites: dict[Unit, list[Occurrence]] = {}
    for run in runs:
        for unit in run.units:
            sites.setdefault(unit, []).append(run.site.at)
    tags = Counter(node.details["tag"] for node in trace.nodes if "tag" in node.details)
    notes = trace.creations
    optimizers = {node.syntax for node in trace.of_kind(Kind.OPTIMIZER, Kind.EMA, Kind.ITERATOR)}
    last_variable = max(
        (note.time for note in notes if note.syntax not in optimizers and not note.at.speculative), default=0
    )
    listing = set(trace.store_users)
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
                case Node(syntax=ast.expr() as made) if event in links.layout.made_once:
                    unit.stateful = True
                    replay.once[made] = (event.at.module, False)
                case Node(details={"tag": tag, "scoped": scoped}):
                    unit.stateful |= scoped == Const(True) or not isinstance(tag, Const) or tags[tag] > 1
                case Node(name="listed" | "get_collection") if event.syntax in listing:
                    unit.stateful |= (
                        last_variable > unit.end
                        and event.details.get("scope") is not None
                        or event.name == "listed"
                        and last_variable > unit.end
                    )
    for unit in links.units.values():
        _protect_reads(links, replay, unit, sites.get(unit, []))
        _protect_iterators(links, replay, unit)
        _protect_whole_objects(links, replay, unit, sites.get(unit, []))
        _protect_changed_locals(links, replay, unit)
    _protect_kept_results(trace, replay)
    replay.listed_updates = listed_updates(trace)
    for update in replay.listed_updates:
        if maker := links.unit_of(update.at, update.time):
            maker.stateful = True
    for unit in links.units.values():
        unit.built = unit.stateful
    return replay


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


def _only_once(links: Links, replay: Replay, unit: Unit, event: Note | Store) -> None:
    unit.stateful = True
    statement, module = event.at.statement, event.frame.module
    is_whole = isinstance(statement, ast.Expr) and statement.value is event.syntax
    if is_whole or (isinstance(event, Store) and not isinstance(event.syntax, ast.Call)):
        if links.layout.computed_in(event.at.start, event.at.end) and not is_whole:
            raise cannot_split(event.at, statement, "this statement both builds graph code and changes Python state")
        if any(type(each) is Store and each.at is event.at and _is_local(each) for each in _events_of(links, event.at)):
            message = "this statement both sets a local name and changes Python state"
            raise cannot_split(event.at, statement, message, "Give each a statement of its own.")
        replay.guarded[statement] = module
    elif isinstance(event.syntax, ast.expr):
        if not any(links.layout.bears(value) for _, value in links.layout.trace.values.get(event.syntax, ())):
            replay.once[event.syntax] = (module, False)
            results = links.layout.trace.values.get(event.syntax, ())
            if any(is_iterator(value) for _, value in results) and _is_walked(links, module, event.syntax):
                replay.walked[event.syntax] = module
        elif not event.at.speculative:
            raise cannot_split(event.at, event.syntax, "this call builds graph code, and may also change Python state")


def _events_of(links: Links, code: Occurrence | Code) -> list[Event]:
    return links.layout.trace.events[code.start : code.end]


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
    if not store.repeatable or overwritten or isinstance(store.syntax, ast.Subscript | ast.Name):
        # What the statement creates is needed again at each replay, if only to keep the names in step.
        creates = any(isinstance(e, Note) and e.mark is Mark.CREATES_STATE for e in _replayed_with(links, store))
        if creates and store.repeatable and all(other.time < unit.end for other in overwritten):
            return
        if _is_only_value_read(links, store):
            return
        if creates and isinstance(made := [None, *getattr(store.syntax, "args", ())][-1], ast.Call):
            raise Prepare([Hoist(store.at.module, made, last_word(made).lower())])
        if creates and isinstance(store.syntax, ast.Subscript) and (call := _called_for(store)):
            raise Prepare([Hoist(store.at.module, call, "entry")])
        if creates:
            raise cannot_split(
                store.at,
                store.at.statement,
                "this statement both creates a variable and changes Python state",
                "Assign the variable to a name first.",
            )
        _only_once(links, replay, unit, store)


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


def _called_for(store: Store) -> ast.Call | None:
    match store.at.statement:
        case ast.Assign([target], ast.Call() as made) if target is store.syntax:
            return made
    return None


def _is_only_value_read(links: Links, store: Store) -> bool:
    """Whether graph code sets an attribute, and no read ever gets another value from it. Then it may do so again."""
    if not (store.repeatable and links.layout.computed_in(store.at.start, store.at.end)):
        return False
    reads = (load for load in links.layout.trace.reads if load.cell is store.cell and not load.at.speculative)
    return isinstance(store.syntax, ast.Attribute) and all(load.writers == (store,) for load in reads)


def changes_later(stores: list[Store], code: Code, since: int, sites: list[Occurrence]) -> bool:
    horizon = max((site.end for site in sites), default=0)
    loops = {loop for site in sites for loop in site.loops()} - code.at.loops()
    return any(
        store.time > since
        and (store.time < max(horizon, code.end) or bool(loops & store.at.loops()))
        and not (store.at.speculative and not code.at.speculative)
        for store in stores
    )


def _is_guarded(load: Load, replay: Replay) -> bool:
    return bool(replay.guarded) and any(above.statement in replay.guarded for above in load.at.enclosing())


def _protect_reads(links: Links, replay: Replay, unit: Unit, sites: list[Occurrence]) -> None:
    followed = links.layout.followed_calls if unit.stateful else set()
    for load in [*unit.fixed_reads, *unit.helper_reads]:
        if _is_guarded(load, replay):
            continue
        if replay.once and _within(load, replay):
            continue
        if load.writers and all(_defines_inside(unit, writer) for writer in load.writers):
            continue
        if type(load.value) is Node and load.writers and all(_is_repeated(replay, unit, each) for each in load.writers):
            continue
        own, content = cells_of(load)
        rebound = any(_stale(cell, load, unit, sites, replay) for cell in own)
        refilled = any(_stale(cell, load, unit, sites, replay) for cell in content if cell.born < unit.start)
        _require_steady_members(links, replay, unit, load, sites)
        if not rebound and not refilled:
            continue
        expression = _whole_read(links, load) if refilled else load.syntax
        if not isinstance(getattr(expression, "ctx", ast.Load()), ast.Load):
            continue
        needs_copy = refilled and expression is load.syntax
        is_augmented = rebound and _may_change_in_place(load, own)
        if _may_lack_copy(load):
            replay.unknown.update(filter(None, [load.syntax, path_root(load.syntax)]))
        if needs_copy and parents_in(load.frame.module.tree)[expression] in followed:
            continue  # The function that gets the container has its own reads of it protected.
        changed_inside = any(unit.start <= store.time < unit.end for cell in own + content for store in cell.stores)
        if needs_copy and changed_inside and _is_aliased(load):
            continue  # The unit goes on to change the container itself, and its later reads are protected.
        # What an earlier unit sets on an object exists only once their section is being built.
        setters = (links.unit_of(w.at, w.time) for w in load.writers if isinstance(w.syntax, ast.Attribute))
        changed_inside |= any(setter and setter.frame is unit.frame for setter in setters)
        if (
            load in unit.fixed_reads
            and path_root(expression)
            and not changed_inside
            and load.frame is unit.frame
            and _is_outer_path(unit, expression)
        ):
            replay.snapshots.setdefault(unit.statement, {})[expression] = needs_copy or is_augmented
        elif load in unit.fixed_reads and isinstance(load.syntax, ast.Name) and not changed_inside:
            replay.snapshots.setdefault(unit.statement, {})[load.syntax] = refilled or is_augmented
        else:
            unit.stateful = True
            replay.once[expression] = (load.frame.module, needs_copy or is_augmented)


def _defines_inside(unit: Unit, store: Store) -> bool:
    """Each replay has to define such a function anew, since it holds the tensors of its trace."""
    return unit.start <= store.time < unit.end and isinstance(store.at.statement, ast.FunctionDef)


def _is_repeated(replay: Replay, unit: Unit, store: Store) -> bool:
    """Whether each replay makes the store again, and so reads a tensor of its own trace."""
    is_guarded = any(above.statement in replay.guarded for above in store.at.ancestry())
    return unit.start <= store.time < unit.end and not is_guarded


def _is_aliased(load: Load) -> bool:
    statement = load.at.statement
    return (
        isinstance(statement, ast.Assign) and statement.value is load.syntax and type(statement.targets[0]) is ast.Name
    )


def _may_lack_copy(load: Load) -> bool:
    return not all(isinstance(each, Container) or is_array(each) for each in options(load.value))


def _may_change_in_place(load: Load, cells: list[Cell]) -> bool:
    """A value that may be a literal is taken for a number. Any other may be an array."""
    later = (store.at.statement for cell in cells for store in cell.stores if store.time > load.time)
    is_unknown = all(is_opaque(each) and not has_role(each, Role.DIMENSION) for each in options(load.value))
    started = (store.value for cell in cells for store in cell.stores)
    is_number = any(type(value) is Const and value is not NONE for value in started)
    return is_unknown and not is_number and any(isinstance(statement, ast.AugAssign) for statement in later)


def _require_steady_members(links: Links, replay: Replay, unit: Unit, load: Load, sites: list[Occurrence]) -> None:
    """A copy of a container shares the containers in it."""
    if type(load.value) is not Sequence or _whole_read(links, load) is not load.syntax:
        return
    inner = [cell for found in walk(load.value)[1:] for cell in content_cells(found) if cell.born < unit.start]
    is_handed_on = parents_in(load.frame.module.tree)[load.syntax] in links.layout.followed_calls
    if not is_handed_on and any(_stale(cell, load, unit, sites, replay) for cell in inner):
        message = "a list inside this one changes after the graph was built from it"
        raise cannot_split(load.at, load.syntax, message, "Build the graph from a deep copy.")


def _protect_whole_objects(links: Links, replay: Replay, unit: Unit, sites: list[Occurrence]) -> None:
    """`vars(args)`, `len(data)` and `hparams.get(...)` may read any attribute."""
    for load in [event for event in _events_of(links, unit) if type(event) is Load and not unit.source]:
        fields = [*load.value.fields.values()] if type(load.value) is Object else []
        call = _call_on_whole(load) if fields else None
        if call and call not in links.layout.followed_calls and not links.layout.bears(load.value):
            inner = (cell for each in fields for held in options(each.value) for cell in content_cells(held))
            older = (cell for cell in [*fields, *inner] if cell.born < unit.start)
            if any(_stale(cell, load, unit, sites, replay) for cell in older) and not _is_guarded(load, replay):
                unit.stateful = True
                replay.once[call] = (load.frame.module, last_word(call) == "vars")


def _call_on_whole(load: Load) -> ast.Call | None:
    match load.user:
        case ast.Call() as call if last_word(call) in READ_ALL_FIELDS and load.syntax in call.args:
            return call
        case ast.Attribute(attr=name) as method if name in READING_METHODS:
            user = parents_in(load.frame.module.tree)[method]
            return user if isinstance(user, ast.Call) and user.func is method else None
    return None


def _protect_changed_locals(links: Links, replay: Replay, unit: Unit) -> None:
    """Each replay makes a local list anew, and passes over a guarded statement that changed it, such as a shuffle."""
    changed: set[Value] = set()
    for event in _events_of(links, unit) if replay.guarded else ():
        if event.at.statement in replay.guarded:
            target = _changed_by(links, event)
            born = target.born if isinstance(target, Container | Object) else None
            changed.update([target] if target and born and born.start >= unit.start else [])
        elif changed and type(event) is Load and event.value in changed and not _is_guarded(event, replay):
            whole = _whole_read(links, event)
            is_handed_on = event.user in links.layout.followed_calls or _is_aliased(event)
            is_read = isinstance(getattr(whole, "ctx", ast.Load()), ast.Load) and not is_handed_on
            if is_read and not links.layout.bears(event.value):
                replay.once[whole] = (event.frame.module, whole is event.syntax)


def _changed_by(links: Links, event: Event) -> Value | None:
    """A function of a module that has no TensorFlow in it is not followed, and may fill the array that it gets."""
    if type(event) is Store and event.cell.name == CONTENT and isinstance(event.cell.owner, Value):
        return event.cell.owner
    call = event.user if type(event) is Load and is_array(event.value) else None
    callees = links.layout.trace.values.get(call.func, ()) if isinstance(call, ast.Call) else ()
    return event.value if type(event) is Load and any(type(each) is Function for _, each in callees) else None


def _protect_kept_results(trace: Trace, replay: Replay) -> None:
    """`+=` changes an array in place, and the analysis can't tell every array from a number."""
    for load in trace.reads if replay.once else ():
        if getattr(load.at.statement, "target", None) is load.syntax and is_opaque(load.value):
            values = (getattr(writer.at.statement, "value", None) for writer in load.writers)
            kept = [value for value in values if value and _is_from_once(replay, value)]
            replay.augmented.update(dict.fromkeys(() if _is_guarded(load, replay) else kept, load.frame.module))


def _is_from_once(replay: Replay, value: ast.expr) -> bool:
    while isinstance(value, ast.Subscript | ast.Attribute):
        value = value.value
    return isinstance(value, ast.Call) and value in replay.once


def _protect_iterators(links: Links, replay: Replay, unit: Unit) -> None:
    """The first trace would use up a generator, `zip` or `filter` that is older than the unit."""
    for load in links.layout.trace.events[unit.start : unit.end] if not unit.source else ():
        if type(load) is not Load or not is_iterator(load.value) or links.layout.bears(load.value):
            continue
        made = [option.born for option in options(load.value) if isinstance(option, Sequence | Object)]
        is_older = any(born is None or born.start < unit.start for born in made)
        if (
            is_older
            and not _is_guarded(load, replay)
            and _is_walked(links, load.frame.module, load.syntax)
            and not _within(load, replay)
        ):
            unit.stateful = True
            replay.walked[load.syntax] = load.frame.module


def _is_walked(links: Links, module: Module, iterator: ast.expr) -> bool:
    match parents_in(module.tree)[iterator]:
        case ast.For() | ast.comprehension() | ast.Starred() | ast.keyword() | ast.AugAssign():
            return not isinstance(getattr(iterator, "ctx", None), ast.Store)
        case ast.Assign(targets=[ast.Tuple() | ast.List()]):
            return True
        case ast.Call() as call:
            return call not in links.layout.followed_calls and last_word(call) != "next"
    return False


def _is_outer_path(unit: Unit, expression: ast.expr) -> bool:
    root = path_root(expression)
    return root is not None and root.id not in unit.outputs


def _within(load: Load, replay: Replay) -> bool:
    parents = parents_in(load.frame.module.tree)
    node: ast.AST = load.syntax
    while isinstance(node, ast.expr | ast.keyword):
        node = parents[node]
        if node in replay.once:
            return True
    return False


def _stale(cell: Cell, load: Load, unit: Unit, sites: list[Occurrence], replay: Replay) -> bool:
    if any(start <= unit.start < end for start, end in cell.set_during):
        return True
    if not cell.stores or cell.stores[-1].time < unit.start:
        return False
    skipped = (store for store in cell.stores if unit.start <= store.time and store.at.statement in replay.guarded)
    is_own_output = isinstance(cell.owner, Frame) and any(slot.cell is cell for slot in unit.outputs.values())
    outside = [store for store in cell.stores if not (is_own_output and store.time < unit.end)]
    return changes_later(outside, unit, load.time, sites) or any(store.time < load.time for store in skipped)


def _whole_read(links: Links, load: Load) -> ast.expr:
    """The read together with the subscripts and method calls that pick something out of its value."""
    parents = parents_in(load.frame.module.tree)
    expression = load.syntax
    while True:
        parent = parents[expression]
        picks = isinstance(parent, ast.Subscript | ast.Attribute) and parent.value is expression
        calls = (
            isinstance(parent, ast.Call)
            and isinstance(expression, ast.Attribute)
            and parent.func is expression
            and expression is not load.syntax
        )
        if not (picks or calls) or any(
            links.layout.bears(value) for _, value in links.layout.trace.values.get(parent, ())
        ):
            return expression
        assert isinstance(parent, ast.expr)
        expression = parent
