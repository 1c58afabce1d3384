"""Finds, or lays, a way from one piece of code to a name defined in another: by a path, a result or a parameter."""

import ast
from collections import defaultdict, deque
from collections.abc import Callable, Collection, Hashable, Iterator
from copy import copy
from dataclasses import dataclass
from functools import partial
from itertools import tee

from migrator.analysis.syntax import FUNCTIONS, last_word
from migrator.analysis.trace import Frame, Occurrence
from migrator.analysis.values import (
    NONE,
    Cell,
    Class,
    Const,
    Container,
    Items,
    Kind,
    Namespace,
    Object,
    Sequence,
    Table,
    Value,
    has_kind,
    options,
)
from migrator.project.module import Module
from migrator.project.trees import nodes_of, nodes_under
from migrator.staging.links import Links
from migrator.staging.model import Owner, Run
from migrator.staging.names import Names
from migrator.staging.requests import Hoist, Prepare, cannot_split

MAX_DEPTH = 4
SPELLINGS = ("id", "attr", "name", "value")  # The fields in which a node may hold a name.
Function = ast.FunctionDef | ast.AsyncFunctionDef


@dataclass(frozen=True)
class Thing:
    """A name that the statement `at` defines in a frame, or as an attribute of an instance."""

    name: str
    owner: Owner
    at: Occurrence


@dataclass(frozen=True)
class View:
    """What code in `frame` sees at `time`. A new method sees the frame's `self`, but none of its other locals."""

    frame: Frame
    time: int
    as_method: bool = False
    preferred: frozenset[str] = frozenset()


def self_name(frame: Frame) -> str:
    assert isinstance(frame.syntax, FUNCTIONS)
    return [*frame.syntax.args.posonlyargs, *frame.syntax.args.args][0].arg


def call_stack(frame: Frame) -> list[Frame]:
    """The frames with statements that are running while `frame` is, innermost first."""
    stack = []
    current: Frame | None = frame
    while current:
        stack.append(current.body)
        current = current.calling_frame or (current.caller.frame if current.caller else None)
    return list(dict.fromkeys(stack))


def model_around(at: Occurrence, models: Collection[Object]) -> Object | None:
    """The one of the models whose method is running when a statement is."""
    return next((frame.receiver for frame in call_stack(at.frame) if frame.receiver in models), None)


class Wiring:
    def __init__(self, links: Links, kept: set[int], names: Names) -> None:
        self.kept = kept
        self.links, self.layout, self.names = links, links.layout, names
        self.parameters: dict[Function, dict[Hashable, str]] = defaultdict(dict)
        self.arguments: dict[ast.Call, dict[str, str]] = defaultdict(dict)
        self.results: dict[Function, list[str]] = defaultdict(list)
        self.targets: dict[ast.stmt, dict[str, str]] = defaultdict(dict)
        self.attributes: dict[ast.stmt, dict[str, str]] = defaultdict(dict)
        self.imports: dict[ast.ImportFrom, set[str]] = defaultdict(set)
        self.defined_at: dict[tuple[ast.AST, str], set[ast.stmt]] = defaultdict(set)
        self.moved_down: dict[ast.stmt, ast.stmt] = {}  # The block after which a statement's function is defined.
        self.lost: set[Object] = set()  # Objects whose graph code outlives them.
        self.holders: dict[Object, Thing] = {}  # For objects that would be lost, the local that has to be kept.
        self.varying: set[Hashable] = set()
        self.modules: dict[ast.AST, Module] = {}
        self._paths: dict[View, Iterator[tuple[str, Value]]] = {}

    def can_own(self, frame: Frame) -> bool:
        """Whether what a frame defines can live on its `self`: it must not run twice for the same object."""
        if frame.receiver is None or frame.receiver in self.lost or self.layout.runs_twice(frame) or not frame.caller:
            return False
        if frame.receiver.cls and all("__slots__" in each.body.cells for each in frame.receiver.cls.lineage()):
            return False
        born = frame.receiver.born
        # A guard such as `if not self.built` has kept the second pass of any loop from coming here.
        is_guarded = any(at in self.layout.trace.decided for at in frame.caller.ancestry())
        return is_guarded or frame.caller.loops() <= (born.loops() if born else set())

    def find_lost(self, runs: list[Run]) -> None:
        for run in (run for run in runs if not run.site.stage and not run.site.at.speculative):
            views = [View(frame, run.site.time) for frame in call_stack(run.site.frame)]
            for owner in {unit.frame.receiver for unit in run.own_units} - {view.frame.receiver for view in views}:
                if owner and not any(self.path_to(view, partial(_may_be, owner)) for view in views):
                    if holder := self._holder_of(owner):
                        self.holders[owner] = holder
                    else:
                        self.lost.add(owner)

    def _holder_of(self, made: Object) -> Thing | None:
        """The local that an object is assigned to as it is made, if its function sets that nowhere else."""
        at = made.born
        targets = at.statement.targets if at and isinstance(at.statement, ast.Assign) else []
        if not at or len(targets) != 1 or not isinstance(targets[0], ast.Name) or not self.layout.is_open(at):
            return None
        cell = at.frame.cells.get(targets[0].id)
        is_steady = cell and [store.value for store in cell.stores] == [made] and not at.frame.is_module
        return Thing(targets[0].id, at.frame, at) if is_steady else None

    def path_to(self, view: View, matches: Callable[[Value], bool]) -> str | None:
        """The shortest expression, in the code that stays in place, that gives a value."""
        return next((text for text, value in self.paths(view) if matches(value)), None)

    def paths(self, view: View) -> Iterator[tuple[str, Value]]:
        if view not in self._paths:
            (self._paths[view],) = tee(self._paths_from(view), 1)
        return copy(self._paths[view])

    def _paths_from(self, view: View) -> Iterator[tuple[str, Value]]:
        """The expressions that give anything but a literal, shortest first."""
        pending: deque[tuple[str, Cell, int]] = deque()
        seen: set[object] = set()
        for scope in view.frame.scopes():
            hidden = view.as_method and scope is view.frame
            visible = {
                name: cell
                for name, cell in scope.cells.items()
                if name not in seen and (not hidden or name == self_name(scope))
            }
            pending.extend((name, visible[name], 0) for name in sorted(visible, key=lambda n: n not in view.preferred))
            seen.update(() if hidden else scope.local_names, visible)
            if hidden:
                # What a method finds through its own object is right for every object, unlike a global.
                yield from self._paths_through(pending, view, seen)
        yield from self._paths_through(pending, view, seen)

    def _paths_through(
        self, pending: deque[tuple[str, Cell, int]], view: View, seen: set[object]
    ) -> Iterator[tuple[str, Value]]:
        while pending:
            text, cell, depth = pending.popleft()
            value = cell.at(view.time)
            if type(value) is Const and value is not NONE:
                continue
            held = (
                option for option in options(value) if isinstance(option, Container) and id(option) not in self.kept
            )
            if not self._stays(cell, view.time) or any(self.links.unit_of(o.born, o.born.end - 1) for o in held):
                continue
            for path, found in _items_under(text, value) if isinstance(value, Items) else [(text, value)]:
                yield path, found
                choices = [option for option in options(found) if not isinstance(option, Const)]
                if depth < MAX_DEPTH and len(choices) == 1 and id(choices[0]) not in seen:
                    seen.add(id(choices[0]))
                    pending.extend((path + step, inner, depth + 1) for step, inner in _members(choices[0], view.frame))

    def _stays(self, cell: Cell, time: int) -> bool:
        store = next((store for store in reversed(cell.stores) if store.time <= time), None)
        unit = self.links.unit_of(store.at, store.time) if store else None
        return unit is None or (unit.built and all(slot.kept for slot in unit.outputs.values() if slot.cell is cell))

    def direct(self, thing: Thing, view: View, *, dry_run: bool = False) -> str | None:
        owner = thing.owner
        if isinstance(owner, Object):
            path = self.path_to(view, lambda value: [o for o in options(value) if not isinstance(o, Const)] == [owner])
            return path and f"{path}.{thing.name}"
        if owner in view.frame.scopes():
            return None if view.as_method and owner is view.frame else thing.name
        if not owner.is_module:
            return None
        if path := self.path_to(view, lambda value: isinstance(value, Namespace) and value.frame is owner):
            return f"{path}.{thing.name}"
        return self._import(thing, owner, view.frame.scopes()[-1], dry_run)

    def _import(self, thing: Thing, origin: Frame, importer: Frame, dry_run: bool) -> str | None:
        for statement in importer.module.tree.body:
            if isinstance(statement, ast.ImportFrom) and statement.module:
                occurrences = self.layout.trace.occurrences[statement]
                is_origin = origin.module.path.stem == statement.module.rpartition(".")[2]
                if is_origin and any(at.frame is importer and thing.at.end <= at.end for at in occurrences):
                    if statement.names[0].name != "*" and not dry_run:
                        self.imports[statement].add(thing.name)
                        self.modules[statement] = importer.module
                    return thing.name
        return None

    def reach(self, thing: Thing, view: View, blame: Occurrence, purpose: Hashable = None) -> str:
        """An expression for `thing`, after adding the results and parameters that carry it to `view`."""
        stack = call_stack(view.frame)
        shared = purpose and len(self.layout.frames_of[view.frame.syntax]) > 1
        if shared and thing.owner in stack[1:] and purpose in self.varying:
            return self._hand_thing_down(thing, view, purpose, blame)
        while not (text := self.direct(thing, view)):
            owner = thing.owner
            if view.as_method and owner is view.frame:
                return f"{self_name(view.frame)}.{self.on_self(thing).name}"
            if isinstance(owner, Object) and owner in self.holders:
                return f"{self.reach(self.holders[owner], view, blame)}.{thing.name}"
            is_unused = blame.speculative and not thing.at.speculative and self._never_named(view.frame)
            if isinstance(owner, Object) or owner.is_module or owner in stack or is_unused:
                key = purpose if shared else (thing.name, thing.at.statement)
                return self._hand_thing_down(thing, view, key, blame)
            thing = self._hand_up(thing, owner)
        return text

    def _hand_thing_down(self, thing: Thing, view: View, key: Hashable, blame: Occurrence) -> str:
        parameter = self.hand_down(
            view.frame, key, thing.name, lambda frame: self.direct(thing, View(frame, view.time)), blame
        )
        if not view.as_method:
            return parameter
        # A new method doesn't see the parameters of the one that it came from.
        caller = view.frame.caller
        own = [at for at in (caller.children if caller else ()) if at.frame is view.frame]
        first = next(
            (at for at in own if not (type(at.statement) is ast.Expr and type(at.statement.value) is ast.Constant)),
            None,
        )
        if first is None or isinstance(first.statement, ast.Return) or not self.can_own(view.frame):
            raise cannot_split(blame, blame.statement, f"`{thing.name}` can't be handed to a method that runs it later")
        return f"{self_name(view.frame)}.{self.on_self(Thing(parameter, view.frame, first)).name}"

    def on_self(self, thing: Thing) -> Thing:
        """Also keeps a local of a method on its `self`."""
        frame = thing.at.frame
        assert frame.receiver
        kept = self.attributes[thing.at.statement]
        if thing.name not in kept:
            kept[thing.name] = self.names.attribute(frame, last_word(ast.parse(thing.name, mode="eval").body))
        self.modules[thing.at.statement] = frame.module
        return Thing(kept[thing.name], frame.receiver, thing.at)

    def _hand_up(self, thing: Thing, frame: Frame) -> Thing:
        function = frame.syntax
        others = (other for other in self.layout.frames_of[function] if other.caller and not other.caller.speculative)
        if self.can_own(frame) and all(map(self.can_own, others)):
            return self.on_self(thing)
        if not isinstance(function, FUNCTIONS) or frame.caller is None or frame.yields:
            raise cannot_split(
                thing.at, thing.at.statement, "what this builds can't be handed to the code that runs it"
            )
        self.defined_at[function, thing.name].add(thing.at.statement)
        if thing.name not in self.results[function]:
            self.results[function].append(thing.name)
            self.modules[function] = frame.module
            for activation in self.layout.frames_of[function]:
                if activation.caller and activation.caller.parent:
                    self._receive(activation, thing.name)
        return Thing(self.targets[frame.caller.statement][thing.name], frame.caller.frame, frame.caller)

    def _receive(self, frame: Frame, name: str) -> None:
        at = frame.caller
        assert at and frame.call
        statement = at.statement
        others = {other.syntax for other in self.layout.frames_at[frame.call]}
        if (
            not frame.direct
            or frame.calling_frame is not at.frame
            or len(others) > 1
            or getattr(frame.syntax, "name", "") == "__init__"
        ):
            raise cannot_split(at, frame.call, "what this call builds can't be handed to the code that runs it")
        is_chained = len(getattr(statement, "targets", ())) > 1
        if is_chained or not (isinstance(statement, ast.Assign | ast.Expr) and statement.value is frame.call):
            assert isinstance(frame.call, ast.expr)
            raise Prepare([Hoist(at.module, frame.call, last_word(frame.call).strip("_") + "_result")])
        if name not in self.targets[statement]:
            self.targets[statement][name] = self.names.local(at.frame, name, same_as=frame.syntax)
            self.modules[statement] = at.module

    def can_hand_down(self, frame: Frame, resolve: Callable[[Frame], str | None]) -> bool:
        """False if a library, and not a call in the program, enters one of the functions on the way."""
        scope = called_by_name(frame)
        if scope is None or scope.calling_frame is None:
            return False
        is_in_sight = all(other.direct for other in self.layout.frames_at[scope.call])
        return is_in_sight and bool(resolve(scope.calling_frame) or self.can_hand_down(scope.calling_frame, resolve))

    def hand_down(
        self, frame: Frame, key: Hashable, name: str, resolve: Callable[[Frame], str | None], blame: Occurrence
    ) -> str:
        """Adds a parameter to the function around `frame`, and to its callers, up to one where `resolve` answers."""
        scope = called_by_name(frame)
        if scope is None and (unused := self._never_named(frame)):
            assert isinstance(unused.syntax, FUNCTIONS)
            self.modules[unused.syntax] = unused.module
            known = self.parameters[unused.syntax]
            return known.get(key) or known.setdefault(key, self.names.parameter([unused], name, key))
        if scope is None or scope.calling_frame is None or not isinstance(scope.call, ast.Call):
            raise cannot_split(
                blame, blame.statement, f"`{name}` can't be handed to this code, which is called indirectly"
            )
        caller, call = scope.calling_frame, scope.call
        given = resolve(caller) or self.hand_down(caller, key, name, resolve, blame)
        functions = {other.syntax: other for other in self.layout.frames_at[call]}
        existing = next(
            (self.parameters[f][key] for f in functions if isinstance(f, FUNCTIONS) and key in self.parameters[f]), None
        )
        parameter = existing or self.names.parameter(list(functions.values()), name, key)
        for function, other in functions.items():
            if (
                not isinstance(function, FUNCTIONS)
                or not other.direct
                or self.parameters[function].setdefault(key, parameter) != parameter
            ):
                raise cannot_split(blame, call, f"`{name}` can't be handed down through this call")
            self.modules[function] = other.module
        if self.arguments[call].setdefault(parameter, given) != given:
            raise cannot_split(
                scope.caller or blame, call, "this call is made with different tensors at different times"
            )
        self.modules[call] = caller.module
        return parameter

    def _never_named(self, frame: Frame) -> Frame | None:
        """The function around a frame, if nothing mentions it or its class, so that no caller can miss a parameter."""
        function = next((scope for scope in reversed(frame.scopes()) if isinstance(scope.syntax, FUNCTIONS)), None)
        if function is None or getattr(function.syntax, "decorator_list", None):
            return None
        owner = _class_around(function)
        named, inside = (owner.syntax, {*nodes_under(owner.syntax)}) if owner else (function.syntax, set())
        trees = [module.tree for module in self.names.modules]
        uses = (node for tree in trees for node in nodes_of(tree, ast.Name, ast.Attribute, ast.alias, ast.Constant))
        spelled = (getattr(use, field, None) for use in uses if use not in inside for field in SPELLINGS)
        return None if vars(named)["name"] in spelled else function


def called_by_name(frame: Frame) -> Frame | None:
    return next((scope for scope in frame.scopes() if isinstance(scope.syntax, FUNCTIONS) and scope.direct), None)


def _may_be(owner: Object, value: Value) -> bool:
    return owner in options(value)


def _items_under(path: str, items: Items) -> list[tuple[str, Value]]:
    return [(f"{path}[{index}]", item) for index, item in enumerate(items.values) if items.exact]


def _members(value: Value, reader: Frame) -> list[tuple[str, Cell]]:
    match value:
        case Object(fields=fields, cls=cls):
            inherited = {name: cell for name, cell in _inputs_of(cls) if not (name in fields and fields[name].stores)}
            return [
                (f".{name}", cell)
                for name, cell in (fields | inherited).items()
                if name.isidentifier() and cell.stores and not _is_hidden(cell, reader)
            ]
        case Class():
            return [(f".{name}", cell) for name, cell in _inputs_of(value) if not _is_hidden(cell, reader)]
        case Namespace(frame=Frame(cells=cells)):
            return [(f".{name}", cell) for name, cell in cells.items()]
        case Table(entries=entries):
            return [(f"[{key.value!r}]", cell) for key, cell in entries.items() if isinstance(key, Const)]
        case Sequence():
            return [("", value.content)]
    return []


def _inputs_of(cls: Class | None) -> list[tuple[str, Cell]]:
    """The placeholders in the body of a class."""
    cells = {name: cell for each in (cls.lineage()[::-1] if cls else ()) for name, cell in each.body.cells.items()}
    return [(name, cell) for name, cell in cells.items() if has_kind(cell.value, Kind.PLACEHOLDER)]


def _is_hidden(attribute: Cell, reader: Frame) -> bool:
    """Python renames `__name` after the class whose code it stands in."""
    if not attribute.name.startswith("__") or attribute.name.endswith("__"):
        return False
    return any(_class_around(store.frame) is not _class_around(reader) for store in attribute.stores)


def _class_around(frame: Frame) -> Class | None:
    return next((scope.function.owner for scope in frame.scopes() if scope.function and scope.function.owner), None)
