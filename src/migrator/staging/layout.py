"""Sorts statements into those that stay where they are and those that may move into steps.

A statement is *open* if it holds something that must happen once, in place: a placeholder, a session, a run. A
function with an open statement is a *builder*. The other statements of builders are *leaves*; a leaf moves, or stays,
as a whole, with every function that it calls.
"""

import ast
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property

from migrator.analysis.syntax import FUNCTIONS, declared_names, is_main_guard, leaves_early, names_in
from migrator.analysis.trace import Frame, Occurrence, Store, Trace
from migrator.analysis.values import HOLDERS, Function, Kind, Node, Object, Sequence, Value, nodes_in, walk
from migrator.project.trees import nodes_under
from migrator.staging.acting_calls import acting_calls
from migrator.staging.requests import Choices
from migrator.staging.substitutes import find_substitutes


class Layout:
    def __init__(self, trace: Trace, varying: frozenset[Node], choices: Choices) -> None:
        self.trace, self.varying, self.choices = trace, varying, choices
        self.computed = [
            n for n in trace.nodes if n in varying and not n.whole and n.kind is not Kind.PLACEHOLDER and not n.source
        ]
        self._times = [node.time for node in self.computed]
        self.open: set[ast.stmt] = set()
        self.made_once: set[Node] = set()
        self.builders: set[ast.AST] = set()
        self.frames_of: dict[ast.AST, list[Frame]] = defaultdict(list)
        self.called_by: dict[Occurrence | None, list[Frame]] = defaultdict(list)
        self.frames_at: dict[ast.AST | None, list[Frame]] = defaultdict(list)
        for frame in trace.frames:
            if frame.function:
                self.frames_at[frame.call].append(frame)
            self.frames_of[frame.syntax].append(frame)
            self.called_by[frame.caller].append(frame)
        self.followed_calls = {frame.call for frame in trace.frames if frame.function and frame.direct}
        self._levels: dict[Occurrence, Occurrence] = {}
        self._runs_twice: dict[Frame, bool] = {}
        self._bearing: dict[int, bool] = {}
        self._find_open_statements()

    @cached_property
    def acting_calls(self) -> dict[ast.AST, Frame]:
        return acting_calls(self.trace)

    @cached_property
    def substitutes(self) -> dict[Node, frozenset[Node]]:
        return find_substitutes(self.trace)

    @cached_property
    def models_in_place(self) -> set[Object | None]:
        """The objects that have a method which is taken apart."""
        return {frame.receiver for syntax in self.builders for frame in self.frames_of[syntax]} - {None}

    def runs_twice(self, frame: Frame) -> bool:
        """Whether a method is called more than once on the same object."""
        if frame not in self._runs_twice:
            alike = (other for other in self.frames_of[frame.syntax] if other.receiver is frame.receiver)
            # An unused function is another way to use the object, and not a later use of it.
            root = frame.caller.ancestry()[-1] if frame.caller and frame.caller.speculative else None
            callers = (other.caller for other in alike if other is not frame and (not root or root.covers(other.start)))
            self._runs_twice[frame] = any(
                at and frame.caller and not at.speculative and not at.excludes(frame.caller) for at in callers
            )
        return self._runs_twice[frame]

    def conditions(self, occurrence: Occurrence, time: int) -> set[tuple[Occurrence, bool]]:
        """What must have happened for a statement to have run by a later time: branches taken, and returns not."""
        found: set[tuple[Occurrence, bool]] = set()
        for at in occurrence.ancestry():
            if at.covers(time) or at.speculative or not (parent := at.parent):
                continue
            if at.frame is not parent.frame:
                earlier = (exit for exit, _ in at.frame.returns if exit.end <= occurrence.start)
                found |= {(exit, False) for exit in earlier if not exit.speculative and not exit.excludes(occurrence)}
            elif isinstance(parent.statement, ast.If) and not is_main_guard(parent.statement):
                found |= set() if parent in self.trace.decided else {(parent, at.statement in parent.statement.body)}
        return found

    def computed_in(self, start: int, end: int) -> list[Node]:
        return self.computed[bisect_left(self._times, start) : bisect_left(self._times, end)]

    def _computes(self, code: Occurrence | Frame) -> bool:
        index = bisect_left(self._times, code.start)
        return index < len(self._times) and self._times[index] < code.end

    def level(self, occurrence: Occurrence) -> Occurrence:
        """The leaf that an occurrence belongs to or, if there is none, the nearest open statement."""
        level = self._levels.get(occurrence)
        if level is None:
            parent = occurrence.parent
            is_level = parent is None or (parent.statement in self.open and occurrence.frame.syntax in self.builders)
            level = self._levels[occurrence] = self.level(parent) if parent and not is_level else occurrence
        return level

    def is_open(self, occurrence: Occurrence) -> bool:
        return occurrence.statement in self.open

    def leaves(self) -> Iterator[Occurrence]:
        pending = self.trace.roots[::-1]
        while pending:
            occurrence = pending.pop()
            if occurrence.statement in self.open:
                pending += [child for child in reversed(occurrence.children) if child.frame.syntax in self.builders]
            else:
                yield occurrence

    def bears(self, value: Value) -> bool:
        """Whether a value is, or ever holds, something that varies from run to run."""
        if type(value) is Node:
            return value in self.varying
        if type(value) is Function:
            return self._holds_from_a_trace(value)
        if not (value.fields if type(value) is Object else type(value) in HOLDERS):
            return False
        key = id(value)
        if key not in self._bearing:
            self._bearing[key] = False
            for found in walk(value, ever=True):
                if (
                    self._fills(found)
                    if type(found) is Object
                    else type(found) in (Node, Function) and self.bears(found)
                ):
                    self._bearing[key] = True
                    break
        return self._bearing[key]

    def _holds_from_a_trace(self, function: Function) -> bool:
        """Whether a unit defines a function around values that only one trace of it has."""
        key = id(function)
        if key not in self._bearing:
            maker, self._bearing[key] = self.level(function.defined), False
            if maker is not function.defined and self.is_unit(maker):
                scopes = (scope for scope in function.closure.scopes() if scope.start >= maker.start)
                cells = (scope.cells.get(name) for scope in scopes for name in names_in(function.syntax))
                held = [*function.defaults.values(), *(store.value for cell in cells if cell for store in cell.stores)]
                self._bearing[key] = bool(self.captured_by(function)) or any(map(self.bears, held))
        return self._bearing[key]

    def captured_by(self, function: Function) -> list[ast.Name]:
        """Where a function that a unit defines reads what that unit sets. Each trace has to define it afresh."""
        maker = self.level(function.defined)
        if maker is function.defined or function.closure is not maker.frame or not self.is_unit(maker):
            return []
        own = declared_names(function.syntax)[0]
        names = (node for node in nodes_under(function.syntax) if type(node) is ast.Name and node.id not in own)
        cells = ((name, maker.frame.cells.get(name.id)) for name in names)
        return [name for name, cell in cells if cell and any(maker.covers(store.time) for store in cell.stores)]

    def _fills(self, made: Object) -> bool:
        """Whether a step makes the object afresh, with something that varies. It stands or falls with that step."""
        if not (made.born and made.fields and self.is_unit(self.level(made.born))):
            return False
        return any(self.bears(store.value) for cell in made.fields.values() for store in cell.stores)

    def is_unit(self, occurrence: Occurrence) -> bool:
        return occurrence.statement in self.unit_statements

    def _open(self, first: Occurrence) -> None:
        pending = [first]
        while pending:
            occurrence = pending.pop()
            if occurrence.statement not in self.open:
                self.open.add(occurrence.statement)
                pending += [same.parent for same in self.trace.occurrences[occurrence.statement] if same.parent]
                # A callback that nothing is seen to call is no reason to take apart the helper that defines it.
                if occurrence.parent or occurrence.frame.is_module:
                    pending += self._become_builder(occurrence.frame.syntax)

    def _become_builder(self, syntax: ast.AST) -> list[Occurrence]:
        if syntax in self.builders:
            return []
        self.builders.add(syntax)
        return [frame.caller for frame in self.frames_of[syntax] if frame.caller]

    def _split(self, function: ast.AST) -> None:
        for caller in self._become_builder(function):
            self._open(caller)

    def _find_open_statements(self) -> None:
        for occurrence in [*self.trace.roots, *(at for at, _ in self.trace.anchors)]:
            self._open(occurrence)
        # The closure around a run keeps its names, as a module does.
        closures = {scope for site in self.trace.sites for scope in site.frame.scopes()[1:] if scope.end < site.time}
        for frame in self.trace.frames:
            if (frame.is_module or frame in closures) and self._computes(frame):
                self._split(frame.syntax)
        asked_for = {frame.caller for syntax in self.choices.opened for frame in self.frames_of.get(syntax, ())}
        count = -1
        while count != len(self.open):
            count = len(self.open)
            receivers = {frame.receiver for frame in self.trace.frames if frame.syntax in self.builders} - {None}
            for leaf in list(self.leaves()):
                is_asked_for = leaf in asked_for or (
                    type(leaf.statement) is ast.With and leaf.statement in self.choices.opened
                )
                if is_asked_for or self._computes(leaf):
                    self._open_if_needed(leaf, receivers)
            for occurrence in [at for at in asked_for if at and at.statement in self.open]:
                for frame in self.called_by[occurrence]:
                    if frame.syntax in self.choices.opened:
                        self._split(frame.syntax)
        computing = {leaf.statement for leaf in self.leaves() if self._computes(leaf)}
        self.unit_statements = (computing | self.choices.promoted) - self.open

    def _open_if_needed(self, leaf: Occurrence, receivers: set[Object | None]) -> None:
        statement = leaf.statement
        if statement in self.choices.opened or leaves_early(statement) or self._is_plain_with(leaf):
            self._open(leaf)
        for frame in self.called_by.get(leaf, ()):
            if isinstance(frame.syntax, FUNCTIONS) and (
                frame.syntax in self.choices.opened or self._is_builder_method(leaf, frame, receivers)
            ):
                self._split(frame.syntax)
        # Each pass of a loop may make a model and fill it in.
        for inner in leaf.children if type(statement) is ast.For else ():
            for frame in self.called_by.get(inner, ()):
                born = frame.receiver and frame.receiver.born
                if born and leaf.covers(born.start) and self._is_builder_method(inner, frame, receivers):
                    self._split(frame.syntax)

    def _is_plain_with(self, leaf: Occurrence) -> bool:
        """A scope or device block is looked into, so that its statements can go to different steps."""
        if type(leaf.statement) is not ast.With or leaf.statement in self.choices.closed:
            return False
        body = [child for child in leaf.children if child.frame is leaf.frame]
        header = self.trace.events[leaf.start : body[0].start]
        return not any(isinstance(e, Node) and (e in self.varying or e.name == "control_dependencies") for e in header)

    def _is_builder_method(self, leaf: Occurrence, frame: Frame, receivers: set[Object | None]) -> bool:
        """A method that fills in an object whose graph is run from elsewhere, such as `_build_model`."""
        if frame.receiver not in receivers or not frame.direct or self.runs_twice(frame):
            return False
        if getattr(frame.syntax, "name", "") == "__init__":
            return self._computes(frame)
        if not self.choices.split or not isinstance(leaf.statement, ast.Expr) or leaf.statement.value is not frame.call:
            return False
        stores = (event for event in self.trace.events[frame.start : frame.end] if isinstance(event, Store))
        kept = (store.value for store in stores if store.cell.owner is frame.receiver)
        return any(value in self.varying or self._lists_updates(value) for value in kept)

    def _lists_updates(self, value: Value) -> bool:
        return type(value) is Sequence and any(node.effect for node in nodes_in(value))
