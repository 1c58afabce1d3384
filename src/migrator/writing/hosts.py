"""Chooses where each step is defined: in which class or function, and before or after which statement."""

import ast
import operator
from dataclasses import dataclass, replace
from functools import partial

from migrator.analysis.syntax import block_of, dotted_name
from migrator.analysis.trace import LOOPS, Event, Frame, Load, Mark, Note, Occurrence, cells_of
from migrator.analysis.values import (
    NONE,
    Const,
    Container,
    Kind,
    Node,
    Object,
    Union,
    Value,
    is_any_listed,
    is_same_choice,
    may_be_missing,
    nodes_in,
    options,
    plain_options,
)
from migrator.project.trees import nodes_under, parents_in
from migrator.staging.model import Code, Run, Section, Slot, Unit
from migrator.staging.requests import cannot_split
from migrator.staging.residue import stands_for
from migrator.staging.rewrite import Rewrite
from migrator.staging.sections import signature
from migrator.staging.slots import is_repeated
from migrator.staging.wiring import Thing, View, call_stack
from migrator.writing.code import is_operation
from migrator.writing.routines import Call


@dataclass(frozen=True)
class Host:
    """A step is a local of `view.frame` or, if `view.as_method`, a method of that frame's object."""

    view: View
    statement: ast.stmt
    before: bool
    renames: dict[ast.AST, str]
    volatile: bool = False


def is_method(rewrite: Rewrite, section: Section) -> bool:
    """Code that only its own function runs stays a local function there."""
    if not all(rewrite.wiring.can_own(frame) for frame in section.units):
        return False
    uses = [(run.site, unit) for run in rewrite.plan.runs for unit in run.units if unit.section is section]
    # A loop that builds and runs in turn needs a step for each pass, where a method is traced once.
    if any(not site.at.loops().isdisjoint(unit.at.enclosing()[1:]) for site, unit in uses):
        return False
    sites = {(site.frame, unit.frame) for site, unit in uses}
    runs_here = any(
        frame in run.site.frame.scopes() for run in rewrite.plan.runs for frame in section.units if not run.is_eager
    )
    return any(frame not in site.scopes() for site, frame in sites) or not (sites or runs_here)


def _only_reuses_variables(events: list[Event], start: int) -> bool:
    """A run can't read a variable that its own fetch creates, so layers there find the ones that exist.

    They do in a step too, unless their default names count on from those in a scope that is open around the run.
    """
    creating = {event.syntax for event in events if isinstance(event, Note) and event.mark is Mark.CREATES_STATE}
    made = [event for event in events if isinstance(event, Node) and event.syntax in creating]
    is_new = any(node.name == "Variable" or node.kind in (Kind.OPTIMIZER, Kind.EMA, Kind.METRIC) for node in made)
    is_new |= any("needs_build" in node.details for node in made)
    scopes = {event.scope for event in events if isinstance(event, Node) and event.scope}
    return not made or not (is_new or any(node.effect for node in made) or any(scope.time < start for scope in scopes))


def matches_input(slot: Slot, value: Value) -> bool:
    if slot.substitutes:
        return stands_for(value, slot.value) and slot.substitutes <= set(nodes_in(value))
    if value is slot.value:
        return True
    if type(value) is not Union and type(slot.value) is not Union:
        return False
    if slot.is_choice:
        return getattr(value, "origin", None) is getattr(slot.value, "origin", None) and stands_for(value, slot.value)
    if plain_options(value) and not slot.unit and not any(node.sides for node in slot.placeholders):
        return False  # The placeholder is always made, so this name may lack it.
    mine, theirs = options(slot.value), options(value)
    if any(isinstance(option, Container | Object) for option in (*mine, *theirs)):
        alike = [o for o in mine if not isinstance(o, Const)] == [o for o in theirs if not isinstance(o, Const)]
        return alike and is_same_choice(value, slot.value)
    return stands_for(value, slot.value)


def owner_thing(unit: Unit) -> Thing:
    section = unit.section
    assert section
    owner = unit.frame.receiver if section.is_method else unit.frame
    assert owner
    return Thing(section.name, owner, section.units[unit.frame][-1].at)


def routine_thing(call: Call) -> Thing:
    return replace(owner_thing(call.units[-1]), name=call.routine.name)


class HostFinder:
    def __init__(self, rewrite: Rewrite, run: Run) -> None:
        self.rewrite, self.run, self.site, self.wiring = rewrite, run, run.site, rewrite.wiring
        self.stack = [frame for frame in call_stack(run.site.frame) if not isinstance(frame.syntax, ast.ClassDef)]
        self.reads = [load for _, code in run.items for load in code.fixed_reads]
        self.ready = max([0, *(unit.end for unit in run.units), *(self._defined(slot) for slot in run.parameters)])
        self.only_names = not any(rewrite.plan.layout.computed_in(code.start, code.end) for _, code in run.items)
        self.volatile = any(self._is_volatile(code) for _, code in run.items)

    def _defined(self, slot: Slot) -> int:
        return slot.unit.end if slot.unit else max(node.at.end for node in slot.placeholders)

    def _is_volatile(self, code: Code) -> bool:
        """Whether the fetch is built from Python values that differ between executions of the run."""
        events = self.rewrite.trace.events[code.start : code.end]
        if not _only_reuses_variables(events, code.start):
            raise cannot_split(code.at, code.syntax, "this fetch creates variables", "Build it before the run.")
        loops = self.site.at.loops()
        for load in [*code.fixed_reads, *code.helper_reads]:
            if self._is_replaced(load):
                return True
            stores = [store for cells in cells_of(load) for cell in cells for store in cell.stores]
            if any(
                store.time > load.time or loops & {store.at, *store.at.loops()} for store in stores
            ) and not self._is_rebuilt(load):
                return True
        return any(isinstance(event, Note) and event.mark is Mark.IMPURE for event in events)

    def _is_rebuilt(self, load: Load) -> bool:
        """A variable or model that is made anew with the graph, and not changed between runs of it."""
        value = load.value
        if value is NONE or (isinstance(value, Object) and value.cls and value.born):
            return True
        nodes = nodes_in(value)
        if isinstance(value, Container):
            # What is filled after the graph is built may still be the same at each run.
            is_settled = self.only_names and not value.born.loops() & self.site.at.loops()
            return (
                bool(nodes)
                and (value.born.start < self.ready or is_settled)
                and not any(s.time > load.time for cell in cells_of(load)[1] for s in cell.stores)
            )
        is_one = isinstance(value, Node) and value.name != "listed" and not is_repeated(value, self.site.at)
        return is_one and (
            is_operation(value) or nodes[0].time < self.ready or not nodes[0].at.loops() & self.site.at.loops()
        )

    def _is_replaced(self, load: Load) -> bool:
        """Whether another run of the same units finds something else in the attribute that this one reads."""
        if not load.cell or len(load.cell.stores) < 2 or not isinstance(load.cell.owner, Object):
            return False
        alike = (code for run in self.rewrite.plan.runs if run.units == self.run.units for _, code in run.items)
        reads = (read for code in alike for read in [*code.fixed_reads, *code.helper_reads])
        return any(read.cell is load.cell and nodes_in(read.value) != nodes_in(load.value) for read in reads)

    def find(self, *, outside: bool = False) -> Host:
        """With `outside`, the run's own function is a last resort: it is given other tensors at other calls."""
        last = max(self.run.own_units, key=lambda unit: unit.start, default=None)
        if self.run.selector:
            return self._for_selector(self.run.selector)
        if last and last.section and not self.volatile and not (self.site.stage and last.frame not in self.stack):
            as_method = last.section.is_method and not self.site.stage
            reaches_site = (
                as_method or last.frame in self.stack or last.frame.is_module or last.frame in self.site.frame.scopes()
            )
            reaches_site &= last.frame.receiver not in self.wiring.holders
            home = self._own_class(last.frame) if as_method and outside else last.frame
            if reaches_site and (host := self._host(home, as_method=as_method, exporting=False)):
                return host
        frames = self.stack[:1] if self.volatile else self.stack[1:] + self.stack[:1] if outside else self.stack
        host = next(filter(None, (self._host(frame, as_method=False, exporting=False) for frame in frames)), None)
        # Names come up as results and go down as parameters; the fewer that have to travel, the better.
        earliest = min([self.site.time, *(unit.start for unit in self.run.units)])
        meeting = [frame for frame in frames if frame.start <= earliest][:1]
        if meeting and self._sees_owners(self.stack[0]) and not self._sees_owners(meeting[0]):
            meeting = []  # There, the model is one of several.
        host = host or next(
            filter(None, (self._host(frame, as_method=False, exporting=True) for frame in meeting + self.stack[:1])),
            None,
        )
        if host is None:
            raise cannot_split(
                self.site.at,
                self.site.syntax,
                "this fetch is built from names that are out of reach wherever its step could stand",
                "Fetch the tensors where the model is at hand, and not through a lambda, a comprehension or a helper.",
            )
        return host

    def _own_class(self, frame: Frame) -> Frame:
        """A method of the object's very class, so that models of different classes can each have a step of one name."""
        assert frame.receiver
        own = (
            f
            for f in self.rewrite.trace.frames
            if f.receiver is frame.receiver and f.function and f.function.owner is frame.receiver.cls
        )
        return next(own, frame)

    def _for_selector(self, slot: Slot) -> Host:
        """The step takes the place of the tensor, so it has to exist where the tensor did."""
        unit = slot.unit
        assert unit and unit.section
        first_use = min(
            (
                load.time
                for load in self.rewrite.plan.residue.static_loads
                if load.cell is slot.cell and load.time > unit.end
            ),
            default=self.site.time,
        )
        view = View(unit.frame, first_use, unit.section.is_method)
        renames = self._renames(view)
        specs = max([unit.end, *(self._defined(parameter) for parameter in self.run.parameters)])
        anchor = self._statement_at(unit.frame, specs - 1)
        if renames is None or self.volatile or specs > first_use or anchor is None:
            raise cannot_split(
                self.site.at,
                self.site.syntax,
                "the fetch is chosen at run time, before all that it needs is built",
                "Use one run for each choice.",
            )
        return Host(view, anchor.statement, False, renames)

    def _renames(self, view: View) -> dict[ast.AST, str] | None:
        """How the fixed parts of the fetch are written in the host; None if it can't see them."""
        renames: dict[ast.AST, str] = {}
        scopes = list(view.frame.scopes())[view.as_method :]
        items = {fetch.syntax: fetch.value for fetch, _ in self.run.items}
        for load in sorted(self.reads, key=lambda load: load.syntax not in items):
            if any(load.syntax is inner for outer in renames for inner in nodes_under(outer)):
                continue
            root = next(
                (
                    other
                    for other in self.reads
                    if isinstance(other.syntax, ast.Name) and other.syntax in nodes_under(load.syntax)
                ),
                None,
            )
            hidden = (
                isinstance(root and root.syntax, ast.Name)
                and root
                and root.cell
                and root.cell.name in view.frame.local_names
                and root.cell.owner is not view.frame
                and not view.as_method
            )
            is_self = view.as_method and root and root.value is view.frame.receiver
            if (
                root is None
                or (root.cell and root.cell.owner in scopes and not hidden and not is_self)
                or not (load is root or load.syntax in items)
            ):
                continue
            value = load.value
            is_known = (
                (bool(nodes_in(value)) and not is_any_listed(value))
                or (isinstance(value, Object) and value.cls)
                or str(getattr(value, "name", "")) == "tensorflow"
            )
            path = self.wiring.path_to(view, partial(operator.eq, value)) if is_known else None
            if load.syntax in items and all(is_operation(option) or option is NONE for option in options(value)):
                path = "None"
            if path:
                renames[load.syntax] = path
            elif load is root:
                return None
        return renames

    def _host(self, frame: Frame, *, as_method: bool, exporting: bool) -> Host | None:
        view = View(frame, self.site.time, as_method)
        renames = self._renames(view)
        things = [owner_thing(unit) for unit in self.run.own_units]
        # A function that is still running has not returned its names yet.
        running = self.stack[: self.stack.index(frame)] if frame in self.stack and not as_method else []
        if (
            renames is None
            or not self._sees_model(view)
            or any(thing.owner in running and not self._sees(thing, view) for thing in things)
            or not (exporting or all(self._sees(thing, view) for thing in things))
        ):
            return None
        if as_method:
            assert isinstance(frame.syntax, ast.stmt)
            specs_here = all(self.spec_path(slot, view) or self._is_local(slot, frame) for slot in self.run.parameters)
            return Host(view, frame.syntax, False, renames) if specs_here else None
        for statement, before, time in self._places(frame):
            placed = View(frame, time)
            if (
                self._sees_model(placed)
                and all(self.spec_path(slot, placed) for slot in self.run.parameters)
                and all(self._sees(t, placed) or not self._sees(t, view) for t in things)
            ):
                return Host(placed, statement, before, renames, self.volatile)
        places = self._places(frame)
        if not exporting or not places:
            return None
        statement, before, time = places[0]
        return Host(View(frame, time), statement, before, renames, self.volatile)

    def _sees(self, thing: Thing, view: View) -> bool:
        return self.wiring.direct(thing, view, dry_run=True) is not None

    def _sees_owners(self, frame: Frame) -> bool:
        """Whether a frame has a name for each object whose methods the step calls."""
        things = (owner_thing(unit) for unit in self.run.own_units)
        return all(self._sees(each, View(frame, self.site.time)) for each in things if isinstance(each.owner, Object))

    def _sees_model(self, view: View) -> bool:
        return not self.run.dispatch or self.wiring.path_to(view, self.run.dispatch.is_choice) is not None

    def _is_local(self, slot: Slot, frame: Frame) -> bool:
        return self.spec_path(slot, View(frame, frame.end)) is not None

    def spec_path(self, slot: Slot, view: View) -> str | None:
        if (dispatch := self.run.dispatch) and slot in dispatch.paths:
            model, (path, is_in_all) = self.wiring.path_to(view, dispatch.is_choice), dispatch.paths[slot]
            if model and not is_in_all:
                return f'getattr({model}, "{path[1:]}", None)' if path[1:].isidentifier() else None
            return model and model + path
        exact = self.wiring.path_to(view, lambda value: matches_input(slot, value) and not plain_options(value))
        found = exact or self.wiring.path_to(view, lambda value: matches_input(slot, value))
        owner, _, name = (found or "").partition(".")
        if view.as_method and name.isidentifier() and self._may_be_unset(slot, view, name):
            return f'getattr({owner}, "{name}", None)'
        return found

    def _may_be_unset(self, slot: Slot, view: View, name: str) -> bool:
        """Whether a model may be without an input that this run is not sure to feed or to read."""
        cell = view.frame.receiver.fields.get(name) if view.frame.receiver else None
        if cell is None or slot.unit or not may_be_missing(cell.at(self.site.time)):
            return False
        if any(feed.certain and not slot.placeholders.isdisjoint(nodes_in(feed.key)) for feed in self.site.feeds):
            return False
        return not any(load.cell is cell for code in self.run.codes for load in code.input_reads)

    def _statement_at(self, frame: Frame, time: int) -> Occurrence | None:
        """The statement of a frame that is running at a time, as deep inside compound statements as stays in place."""
        events, layout = self.rewrite.trace.events, self.rewrite.plan.layout
        return next((at for at in layout.level(events[time].at).ancestry() if at.frame is frame and at.parent), None)

    def _places(self, frame: Frame) -> list[tuple[ast.stmt, bool, int]]:
        """Where the step could go, best first: out of loops, once all that it needs is there."""
        written = [writer.time + 1 for load in self.reads for writer in load.writers if writer.frame is frame]
        needed = [unit.end for unit in self.run.units if not self._only_lists(unit)]
        ready = max([0, *needed, *map(self._defined, self.run.parameters), *written])
        chain = [at for at in self.site.at.ancestry() if at.frame is frame and at.parent]
        defined = (
            self.site.frame.function.defined
            if self.site.frame.function and self.site.frame.body is not self.site.frame
            else None
        )
        if defined and defined.frame is frame:
            chain = [at for at in defined.enclosing() if at.parent]
        if self.volatile and chain:
            if isinstance(chain[0].statement, ast.While):
                raise cannot_split(chain[0], self.site.syntax, "the test of this loop builds new graph code each time")
            return [(chain[0].statement, True, chain[0].start)]
        usable = [at for at in chain if at.start >= ready and not self._is_elif(at)]
        if self.site.stage and usable and self.site.frame is frame:
            alike = [run.site for run in self.rewrite.plan.runs if run.site.frame is frame and self._is_alike(run)]
            usable = [at for at in usable if all(at.covers(site.time) for site in alike)][:1] or usable[:1]
        places = [(at.statement, True, at.start) for at in reversed(usable)]
        if usable and (earlier := self._after_graph_code(usable[-1], ready)):
            places.insert(0, (earlier.statement, False, earlier.end))
        after = self._statement_at(frame, ready - 1) if ready else None
        if after and (not places or frame is not self.site.frame.body) and not any(after is at for at in chain):
            while (
                after.parent
                and after.parent.frame is frame
                and after.parent.parent
                and isinstance(after.parent.statement, (ast.With, *LOOPS))
                and not after.parent.covers(self.site.time)
                and not any(after.parent.covers(exit.start) for exit, _ in frame.returns)
            ):
                after = after.parent
            if not isinstance(after.statement, ast.Return) and not (places and self._in_branch(after)):
                places.insert(0, (after.statement, False, after.end))
        return places

    def _is_alike(self, other: Run) -> bool:
        return other.units == self.run.units and signature(other) == signature(self.run)

    def _only_lists(self, unit: Unit) -> bool:
        """Whether a loop only collects the same fetches at each pass, so that their step can be defined before it."""
        value = unit.statement.value if isinstance(unit.statement, ast.Assign) else None
        loops = unit.at.loops()
        if not loops or self.volatile or unit.built or not isinstance(value, ast.List | ast.Tuple | ast.Dict):
            return False
        members = value.values if isinstance(value, ast.Dict) else value.elts
        cells = (cell for load in unit.fixed_reads for found in cells_of(load) for cell in found)
        own = [at for at in unit.at.enclosing() if at in loops]
        changes = (
            any(store.time > min(at.start for at in own) for cell in cells for store in cell.stores) if own else True
        )
        return all(map(dotted_name, members)) and not changes and all(at.covers(self.site.time) for at in own)

    def _after_graph_code(self, user: Occurrence, ready: int) -> Occurrence | None:
        """The last statement of graph code before `user`. A step there parts no comment from what it describes."""
        plan = self.rewrite.plan
        # A step keeps the store and the scope of the place where it is defined.
        if self.site.stage or plan.lifetimes.keeps_graphs or not self.only_names or not user.parent:
            return None
        end = max([ready, *(unit.end for unit in plan.links.units.values() if unit.end <= user.start)])
        block = block_of(user.module.tree, user.statement)
        before = (at for at in user.parent.children if at.frame is user.frame and at.start < end <= at.end)
        found = next((at for at in before if at.statement in block and at.end <= user.start), None)
        return found if found and self.rewrite.editor(found.module).owns_lines(found.statement) else None

    def _in_branch(self, at: Occurrence) -> bool:
        return any(
            isinstance(above.statement, ast.If) and not above.covers(self.site.time) for above in at.enclosing()[1:]
        )

    def _is_elif(self, at: Occurrence) -> bool:
        parent = parents_in(at.module.tree)[at.statement]
        return isinstance(parent, ast.If) and self.rewrite.editor(at.module).original(at.statement).startswith("elif")
