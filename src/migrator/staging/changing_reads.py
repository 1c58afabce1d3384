"""Finds the reads that would give a replay another value than the build got."""

import ast

from migrator.analysis.syntax import last_word, own_nodes, path_root, text_of, words
from migrator.analysis.trace import Event, Frame, Load, Occurrence, Store, Trace, cells_of
from migrator.analysis.values import (
    CONTENT,
    Cell,
    Const,
    Container,
    Function,
    Node,
    Object,
    Sequence,
    Value,
    cells_changed_in_place,
    content_cells,
    is_array,
    is_iterator,
    is_opaque,
    options,
    walk,
)
from migrator.project.module import Module
from migrator.project.trees import nodes_under, parents_in
from migrator.staging.aliases import (
    is_aliased,
    is_changed_by_rows,
    is_filled_by_a_callee,
    is_way_to_graph_code,
    may_be_a_view,
    may_change_in_place,
    may_lack_copy,
    past_getters,
    require_unchanged_if_returned,
)
from migrator.staging.filled_members import is_filled_outside_the_steps
from migrator.staging.links import Links
from migrator.staging.model import Code, Replay, Unit
from migrator.staging.plain_containers import changes_to
from migrator.staging.requests import cannot_split

READ_ALL_FIELDS = words("copy deepcopy vars len str repr format")
READING_METHODS = words("get getint getfloat getboolean values to_json")


def protect_changing_reads(links: Links, replay: Replay, sites: dict[Unit, list[Occurrence]]) -> None:
    """`sites` has the runs that need each unit. The guarded statements must be known already."""
    for unit in links.units.values():
        _protect_reads(links, replay, unit, sites.get(unit, []))
        for load in unit.input_reads:  # A list of inputs may hold arrays too.
            if isinstance(load.value, Container) and not links.unit_of(load.value.born, load.value.born.end - 1):
                _require_steady_members(links, replay, unit, load, sites.get(unit, []))
        _protect_iterators(links, replay, unit)
        _protect_whole_objects(links, replay, unit, sites.get(unit, []))
        _protect_changed_locals(links, replay, unit)
    _protect_kept_results(links.layout.trace, replay)


def _changes_later(stores: list[Store], code: Code, since: int, sites: list[Occurrence]) -> bool:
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
    for load in [*unit.fixed_reads, *(past_getters(links, unit, load) for load in unit.helper_reads)]:
        if _is_right_at_each_replay(replay, unit, load):
            continue
        if is_filled_outside_the_steps(links, unit, load):
            unit.stateful = True
            replay.once[_whole_read(links, load)] = (load.frame.module, False)
        own, content = cells_of(load)
        rebound = any(_stale(cell, load, unit, sites, replay) for cell in own)
        refilled = any(_stale(cell, load, unit, sites, replay) for cell in content if _is_kept(cell, unit, rebound))
        refilled = refilled and not _only_leads_elsewhere(links, unit, load)
        _require_steady_members(links, replay, unit, load, sites)
        if rebound or refilled:
            _put_aside(links, replay, unit, load, rebound=rebound, refilled=refilled)


def _is_right_at_each_replay(replay: Replay, unit: Unit, load: Load) -> bool:
    """Whether a replay passes over the read, or has itself just made what the read gets."""
    if _is_guarded(load, replay) or (replay.once and _within(load, replay)):
        return True
    is_defined_anew = all(_defines_inside(unit, writer) for writer in load.writers)
    is_new = type(load.value) is Node or _is_only_filled(unit, load)
    is_built_anew = is_new and all(_is_repeated(replay, unit, writer) for writer in load.writers)
    return bool(load.writers) and (is_defined_anew or is_built_anew)


def _is_only_filled(unit: Unit, load: Load) -> bool:
    """Whether this reads a list that the unit made, just to add to it."""
    is_own = type(load.value) is Sequence and load.value.born.start >= unit.start
    return is_own and isinstance(load.at.statement, ast.Expr) and getattr(load.user, "attr", "") in ("append", "extend")


def _only_leads_elsewhere(links: Links, unit: Unit, load: Load) -> bool:
    """Whoever gets a container may change it, and has its own reads of it protected."""
    is_passed = unit.stateful and load.user in links.layout.followed_calls
    is_handed_on = is_passed or is_aliased(links, load) or is_filled_by_a_callee(load, cells_of(load)[1])
    whole = _whole_read(links, load)
    is_handed_on = (is_handed_on and whole is load.syntax) or is_changed_by_rows(unit, load, whole)
    return is_handed_on or is_way_to_graph_code(links, load)


def _put_aside(links: Links, replay: Replay, unit: Unit, load: Load, *, rebound: bool, refilled: bool) -> None:
    """Keeps what the build read: under a name before the statement if it can be read there, or else with `once`."""
    expression = _whole_read(links, load) if refilled else _with_its_call(load)
    if not isinstance(getattr(expression, "ctx", ast.Load()), ast.Load):
        return
    is_whole = refilled and expression is load.syntax
    is_view = refilled and may_be_a_view(load, expression)
    is_shared = is_view or (rebound and may_change_in_place(load, cells_of(load)[0]))
    if may_lack_copy(load) or is_view:
        replay.unknown.update(filter(None, [load.syntax, expression, path_root(load.syntax)]))
    is_settled = load in unit.fixed_reads and not _is_set_by_its_section(links, unit, load)
    if is_settled and _can_be_read_before(unit, load, expression):
        kept = replay.snapshots.setdefault(unit.statement, {})
        kept[expression] = is_whole or is_shared or kept.get(expression, False)  # Each link of a path has a say.
    elif is_settled and isinstance(load.syntax, ast.Name):
        replay.snapshots.setdefault(unit.statement, {})[load.syntax] = refilled or is_shared
    else:
        _require_always_plain(links, load, expression)
        if is_whole:
            require_unchanged_if_returned(links, load)
        elif expression is load.syntax:
            _require_no_repeated_change(links, replay, unit, load)
        unit.stateful = True
        is_copied = expression in replay.once and replay.once[expression][1]
        replay.once[expression] = (load.frame.module, is_whole or is_shared or is_copied)


def _with_its_call(load: Load) -> ast.expr:
    """A method that is put aside would still read its object late."""
    call = load.user
    is_method = type(load.syntax) is ast.Attribute and is_opaque(load.value)
    if is_method and isinstance(call, ast.Call) and call.func is load.syntax and not (call.args or call.keywords):
        return call
    return load.syntax


def _is_set_by_its_section(links: Links, unit: Unit, load: Load) -> bool:
    """What this unit or an earlier one sets on an object, or in a container, is there only in their build."""
    own, content = cells_of(load)
    if any(unit.start <= store.time < unit.end for cell in own + content for store in cell.stores):
        return True
    earlier = [each for each in load.writers if not isinstance(each.syntax, ast.Name | ast.stmt | ast.arg | ast.alias)]
    earlier += [store for cell in content for store in cell.stores if store.time < load.time]
    setters = (links.unit_of(each.at, each.time) for each in earlier)
    return any(setter and setter.frame is unit.frame for setter in setters)


def _can_be_read_before(unit: Unit, load: Load, expression: ast.expr) -> bool:
    root = path_root(expression)
    is_outer = root is not None and root.id not in unit.outputs and load.frame is unit.frame
    return is_outer and not _may_be_passed_over(unit, load, expression)


def _is_kept(content: Cell, unit: Unit, is_rebound: bool) -> bool:
    """Whether a replay gets the very container that the build had, and not one that it makes anew."""
    return content.born < unit.start or is_rebound


def _require_always_plain(links: Links, load: Load, expression: ast.expr) -> None:
    """Put aside, a tensor would be that of the build."""
    is_tested = isinstance(load.user, ast.Compare | ast.If | ast.UnaryOp)
    seen = () if is_tested else links.layout.trace.values.get(expression, ())
    given = (
        each for at, value in seen if not at.speculative and links.unit_of(at, at.start) for each in options(value)
    )
    if any(type(each) is Node and links.layout.bears(each) for each in given):
        message = f"`{text_of(expression)}` is a tensor at some calls of this code, and a changing value at others"
        raise cannot_split(load.at, expression, message, "Test for the one, and read the other, in different places.")


def _require_no_repeated_change(links: Links, replay: Replay, unit: Unit, load: Load) -> None:
    """Every replay gets the list of the build from this read, so none may add to it."""
    changes = (each for each in changes_to(links.layout, load.value, unit.end) if load.time < each.time < unit.end)
    if any(not each.repeatable and each.at.statement not in replay.guarded for each in changes):
        message = f"graph code replaces `{text_of(load.syntax)}`, which is also changed in place"
        raise cannot_split(load.at, load.syntax, message)


def _defines_inside(unit: Unit, store: Store) -> bool:
    """Each replay has to define such a function anew, since it holds the tensors of its trace."""
    return unit.start <= store.time < unit.end and isinstance(store.at.statement, ast.FunctionDef)


def _is_repeated(replay: Replay, unit: Unit, store: Store) -> bool:
    """Whether each replay makes the store again, and so reads a tensor of its own trace."""
    is_guarded = any(above.statement in replay.guarded for above in store.at.ancestry())
    return unit.start <= store.time < unit.end and not is_guarded


def _require_steady_members(links: Links, replay: Replay, unit: Unit, load: Load, sites: list[Occurrence]) -> None:
    """A copy of a container shares the containers and arrays in it."""
    if not isinstance(load.value, Container) or load.user in links.layout.followed_calls:
        return
    whole = _whole_read(links, load)
    is_listed = last_word(whole) in ("values", "items") if type(whole) is ast.Call else False
    if not is_listed and (whole is not load.syntax or type(load.value) is not Sequence):
        return
    members = [found for found in walk(load.value)[1:] if not links.layout.bears(found)]
    inner = [cell for found in members for cell in cells_changed_in_place(found)]
    if any(_stale(cell, load, unit, sites, replay) for cell in inner if cell.born < unit.start):
        message = "a list or array inside this one changes after the graph was built from it"
        raise cannot_split(load.at, load.syntax, message, "Build the graph from a deep copy.")


def _protect_whole_objects(links: Links, replay: Replay, unit: Unit, sites: list[Occurrence]) -> None:
    """`vars(args)`, `len(data)` and `hparams.get(...)` may read any attribute."""
    events = [] if unit.source else links.layout.trace.events[unit.start : unit.end]
    for load in [event for event in events if type(event) is Load]:
        fields = [*load.value.fields.values()] if type(load.value) is Object else []
        call = _call_on_whole(load) if fields else None
        if call and _is_plain_read(links, load, call):
            inner = (cell for each in fields for held in options(each.value) for cell in content_cells(held))
            older = (cell for cell in [*fields, *inner] if cell.born < unit.start)
            if any(_stale(cell, load, unit, sites, replay) for cell in older) and not _is_guarded(load, replay):
                unit.stateful = True
                replay.once[call] = (load.frame.module, last_word(call) in ("vars", "__dict__"))


def _is_plain_read(links: Links, load: Load, call: ast.expr) -> bool:
    results = (each for _, value in links.layout.trace.values.get(call, ()) for each in options(value))
    gives_data = last_word(call) != "getattr" or all(is_opaque(each) or type(each) is Const for each in results)
    return gives_data and call not in links.layout.followed_calls and not links.layout.bears(load.value)


def _call_on_whole(load: Load) -> ast.expr | None:
    match load.user:
        case ast.Attribute(attr="__dict__") as fields:
            return fields if type(parents_in(load.frame.module.tree)[fields]) is ast.keyword else None
        case ast.Call(ast.Name("getattr"), [owner, name, *_]) as call if type(name) is not ast.Constant:
            return call if owner is load.syntax else None
        case ast.Call() as call if last_word(call) in READ_ALL_FIELDS and load.syntax in call.args:
            return call
        case ast.Attribute(attr=name) as method if name in READING_METHODS:
            user = parents_in(load.frame.module.tree)[method]
            return user if isinstance(user, ast.Call) and user.func is method else None
    return None


def _protect_changed_locals(links: Links, replay: Replay, unit: Unit) -> None:
    """Each replay makes a local list anew, and passes over a guarded statement that changed it, such as a shuffle."""
    changed: set[Value] = set()
    edited: set[Value | None] = set()
    augmenting: Occurrence | None = None
    for event in links.layout.trace.events[unit.start : unit.end] if replay.guarded else ():
        if event.at.statement in replay.guarded:
            edited.add(target := _changed_by(links, event))
            born = target.born if isinstance(target, Container | Object) else None
            changed.update([target] if target and born and born.start >= unit.start else [])
        elif type(event) is Load and getattr(event.at.statement, "target", None) is event.syntax:
            augmenting = event.at if event.value in edited or event.value in changed else None
        elif type(event) is Store and event.at is augmenting:
            changed.add(event.value)  # What `*=` makes of it lacks the change too.
        elif changed and type(event) is Load and event.value in changed and not _is_guarded(event, replay):
            whole = _whole_read(links, event)
            is_handed_on = event.user in links.layout.followed_calls or is_aliased(links, event)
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
            and is_walked(links, load.frame.module, load.syntax)
            and not _within(load, replay)
        ):
            unit.stateful = True
            replay.walked[load.syntax] = load.frame.module


def is_walked(links: Links, module: Module, iterator: ast.expr) -> bool:
    match parents_in(module.tree)[iterator]:
        case ast.For() | ast.comprehension() | ast.Starred() | ast.keyword() | ast.AugAssign():
            return not isinstance(getattr(iterator, "ctx", None), ast.Store)
        case ast.Assign(targets=[ast.Tuple() | ast.List()]):
            return True
        case ast.Call() as call:
            return call not in links.layout.followed_calls and last_word(call) != "next"
    return False


def _may_be_passed_over(unit: Unit, load: Load, expression: ast.expr) -> bool:
    """An item that is read only under a condition, as in `sizes[-1] if sizes else 1`, may not be there to put aside."""
    if not any(isinstance(part, ast.Subscript) for part in nodes_under(expression)):
        return False
    is_in_choice = any(isinstance(part, ast.IfExp | ast.BoolOp) for part in own_nodes([load.at.statement]))
    return is_in_choice or load.at is not unit.at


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
    return _changes_later(outside, unit, load.time, sites) or any(store.time < load.time for store in skipped)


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
