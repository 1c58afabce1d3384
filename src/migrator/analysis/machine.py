"""The interpreter's state: the current statement, the storage cells, and the journal that undoes a branch."""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from enum import Enum, auto
from pathlib import Path

from migrator.analysis.trace import Blocker, Frame, Load, Mark, Note, Occurrence, Store, Trace
from migrator.analysis.values import (
    MISSING,
    Cell,
    Container,
    Function,
    Items,
    Kind,
    Node,
    Object,
    Sequence,
    Table,
    Union,
    Value,
    join,
    nodes_in,
    options,
    present,
)
from migrator.project.imports import Imports
from migrator.project.module import Module

MAX_EVENTS = 1_500_000

Entry = tuple[Value, tuple[Store, ...]]


class Flow(Enum):
    NEXT = auto()
    JUMP = auto()
    EXIT = auto()


@dataclass(frozen=True)
class Settings:
    """`explored` holds the tests with a branch that is never taken, and has to be looked at all the same."""

    fuse_returns: bool = True
    folds: bool = True
    explored: frozenset[ast.AST] = frozenset()


@dataclass
class Arguments:
    positional: list[Value] = field(default_factory=list)
    keywords: dict[str, Value] = field(default_factory=dict)
    rest: Value | None = None

    def all(self) -> list[Value]:
        return [*self.positional, *self.keywords.values(), *([self.rest] if self.rest else [])]

    def get(self, position: int, name: str) -> Value | None:
        return self.positional[position] if 0 <= position < len(self.positional) else self.keywords.get(name)

    def nodes(self) -> list[Node]:
        return [node for value in self.all() for node in nodes_in(value)]


class Machine:
    """Subclassed by the interpreter, which supplies `evaluate`, `execute` and `call`."""

    frame: Frame
    at: Occurrence
    graph: Node

    def __init__(self, modules: Mapping[Path, Module], imports: Imports, inert: frozenset[Path], settings: Settings):
        self.modules, self.imports, self.inert, self.settings = modules, imports, inert, settings
        self.trace = Trace()
        self.loaded: dict[Path, Frame] = {}
        self.scripts: list[Module] = []
        self.functions: dict[ast.AST, Function] = {}
        self.instances: dict[ast.ClassDef, list[tuple[Object, Node]]] = {}
        self.called: set[ast.AST] = set()
        self.active: list[ast.AST] = []
        self.sessions: list[Node] = []
        self.controls: list[Node] = []
        self.open_scopes: list[Node] = []
        self.spans: dict[ast.AST, tuple[int, int]] = {}
        self.flag_values = Object()
        self.dataset_depth = 0
        self.repeating = False
        self.speculating = False
        self.flags_parsed = False
        self.touches = 0
        self.plain_calls: set[tuple[ast.AST, ast.AST]] = set()
        self.explored: set[ast.AST] = set()
        self._journals: list[dict[Cell, Entry]] = []

    def evaluate(self, expression: ast.expr) -> Value:
        raise NotImplementedError

    def execute(self, statements: Iterable[ast.stmt]) -> Flow:
        raise NotImplementedError

    def call(self, callee: Value, arguments: Arguments, syntax: ast.AST, *, direct: bool = False) -> Value:
        raise NotImplementedError

    def attribute(self, owner: Value, name: str, syntax: ast.expr) -> Value:
        raise NotImplementedError

    def assign(self, target: ast.expr, value: Value) -> None:
        raise NotImplementedError

    @property
    def time(self) -> int:
        return len(self.trace.events)

    def value_of(self, syntax: ast.AST) -> Value:
        """What an expression gave the last time that it was evaluated."""
        seen = self.trace.values.get(syntax)
        return seen[-1][1] if seen else Object()

    def block(self, code: str, syntax: ast.AST, message: str, advice: str = "") -> Value:
        self.trace.blockers.append(Blocker(code, self.frame.module, syntax, message, advice))
        return Object()

    def note(self, mark: Mark, syntax: ast.AST) -> None:
        self.trace.events.append(Note(self.at, self.frame, syntax, self.time, mark))

    def anchor(self, syntax: ast.AST) -> None:
        """Marks the current statement as one that can't move into a function that runs again."""
        self.trace.anchors.append((self.at, syntax))

    def cell(self, owner: Value | Frame | None, name: str) -> Cell:
        return Cell(owner, name, self.time)

    def field(self, owner: Object, name: str) -> Cell:
        if name not in owner.fields:
            owner.fields[name] = Cell(owner, name, owner.born.start if owner.born else 0)
        return owner.fields[name]

    def variable(self, frame: Frame, name: str) -> Cell:
        if name not in frame.cells:
            frame.cells[name] = Cell(frame, name, frame.start)
        return frame.cells[name]

    def load(self, cell: Cell | None, syntax: ast.expr, value: Value | None = None) -> Value:
        if value is None:
            value = present(cell.value) if cell else MISSING
        self.touches += isinstance(value, Node | Container | Union) and bool(nodes_in(value))
        self.trace.events.append(
            Load(self.at, self.frame, syntax, self.time, cell, value, cell.writers if cell else ())
        )
        return value

    def store(self, cell: Cell, value: Value, syntax: ast.AST, *, repeatable: bool = True, weak: bool = False) -> None:
        event = Store(self.at, self.frame, syntax, self.time, cell, value, repeatable)
        self.trace.events.append(event)
        cell.stores.append(event)
        self._set(cell, (join([cell.value, value]), (*cell.writers, event)) if weak else (value, (event,)))

    def preset(self, cell: Cell, value: Value) -> None:
        """Gives a new cell the value that it is born with, which no rollback takes away."""
        cell.value = value
        cell.history.append((min(cell.born, self.time), value))

    def _set(self, cell: Cell, entry: Entry) -> None:
        if self._journals:
            self._journals[-1].setdefault(cell, (cell.value, cell.writers))
        cell.value, cell.writers = entry
        cell.history.append((self.time, cell.value))

    def sequence(self, values: Iterable[Value], syntax: ast.AST, *, exact: bool = True) -> Sequence:
        made = Sequence(self.at, syntax, self.cell(None, "[]"))
        made.content.owner = made
        self.preset(made.content, Items(tuple(values), exact))
        return made

    def table(self, pairs: Iterable[tuple[Value, Value]], syntax: ast.AST) -> Table:
        made = Table(self.at, syntax)
        for key, value in pairs:
            if key in made.entries:
                value = join([made.entries[key].value, value])
            made.entries[key] = self.cell(made, "[]")
            self.preset(made.entries[key], value)
        return made

    def node(self, kind: Kind, syntax: ast.AST, inputs: Iterable[Node] = (), *, name: str = "") -> Node:
        """A new TensorFlow object. Tensors and operations also depend on the control inputs in force."""
        self.touches += 1
        controls = self.controls if kind in (Kind.TENSOR, Kind.OPERATION) else []
        graph = None if kind is Kind.GRAPH else self.graph
        made = Node(kind, self.at, syntax, self.time, graph, name, tuple(dict.fromkeys([*inputs, *controls])))
        made.inside_dataset = self.dataset_depth > 0
        made.scope = next((scope for scope in reversed(self.open_scopes) if not scope.name.endswith("arg_scope")), None)
        made.effect = any("deferred" in given.details for given in made.inputs)
        self.trace.events.append(made)
        self.trace.nodes.append(made)
        return made

    def part(self, whole: Node, syntax: ast.AST) -> Node:
        """A member of a Python structure that TensorFlow returned: getting it computes nothing."""
        made = Node(Kind.TENSOR, self.at, syntax, self.time, whole.graph, inputs=(whole,), whole=whole)
        made.structured, made.inside_dataset = whole.structured, self.dataset_depth > 0
        self.trace.events.append(made)
        self.trace.nodes.append(made)
        return made

    @contextmanager
    def undone(self) -> Iterator[dict[Cell, Entry]]:
        """Runs code and takes back its writes; the dict that it yields then holds them."""
        written: dict[Cell, Entry] = {}
        self._journals.append({})
        try:
            yield written
        finally:
            for cell, (value, writers) in self._journals.pop().items():
                written[cell] = (cell.value, cell.writers)
                cell.value, cell.writers = value, writers
                cell.history.append((self.time, value))

    def narrowed(self, cell: Cell, run: Callable[[], Value]) -> Value:
        """Evaluates once for each value that a cell may hold."""
        held = cell.value, cell.writers
        results = []
        for option in [option for option in options(cell.value) if isinstance(option, Object)]:
            self._set(cell, (option, cell.writers))
            results.append(run())
            self.note(Mark.END, self.at.statement)
        self._set(cell, held)
        return join(results)

    def speculate(self, run: Callable[[], object]) -> None:
        """Runs code that the program does not reach, and forgets its effects."""
        outer = self.speculating, self.graph, list(self.sessions)
        self.speculating = True
        with self.undone() as written:
            run()
        for cell, entry in written.items():
            # Methods that the program never calls may rely on an attribute that only this code sets.
            if cell.value is MISSING and isinstance(cell.owner, Object):
                self._set(cell, entry)
        self.speculating, self.graph, self.sessions[:] = outer

    def branch(self, alternatives: Iterable[Callable[[], Flow]]) -> Flow:
        """Runs each alternative from the present state, and joins the states that they leave."""
        start, frame = self.time, self.frame
        outcomes: list[tuple[Flow, dict[Cell, Entry]]] = []
        for alternative in alternatives:
            with self.undone() as written:
                flow = alternative()
            outcomes.append((flow, written))
        flows = {flow for flow, _ in outcomes}
        for cell in dict.fromkeys(cell for _, written in outcomes for cell in written):
            is_local = cell.owner is frame and flows != {Flow.EXIT}
            entries = [
                written.get(cell, (cell.value, cell.writers))
                for flow, written in outcomes
                # Objects made in one alternative don't exist in the others.
                if not (is_local and flow is Flow.EXIT) and (cell in written or cell.born <= start)
            ]
            writers = dict.fromkeys(writer for _, stores in entries for writer in stores)
            self._set(cell, (join(value for value, _ in entries), tuple(writers)))
        return next(flow for flow in (Flow.NEXT, Flow.JUMP, Flow.EXIT) if flow in flows)

    def either(self, alternatives: Iterable[Callable[[], Value]]) -> Value:
        """`branch` for expressions."""
        pending, results = list(alternatives), []
        if len(pending) == 1:
            return pending[0]()

        def run(alternative: Callable[[], Value]) -> Callable[[], Flow]:
            def collect() -> Flow:
                results.append(alternative())
                return Flow.NEXT

            return collect

        if pending:
            self.branch(map(run, pending))
        return present(join(results))

    def repeat(self, body: Callable[[], Flow], *, at_least_once: bool = False) -> None:
        """Runs a loop body. A second pass shows what one iteration hands to the next."""

        def passes() -> Flow:
            nodes, folds = len(self.trace.nodes), self.trace.folds
            flow = body()
            if (
                flow is not Flow.EXIT
                and not self.repeating
                and (nodes, folds) != (len(self.trace.nodes), self.trace.folds)
            ):
                self.repeating = True
                body()
                self.repeating = False
            return Flow.NEXT

        if at_least_once:
            passes()
        else:
            self.branch([passes, lambda: Flow.NEXT])

    @contextmanager
    def inside(self, frame: Frame) -> Iterator[None]:
        outer, self.frame = self.frame, frame
        frame.start = self.time
        self.trace.frames.append(frame)
        try:
            yield
        finally:
            frame.end = self.time
            self.frame = outer

    @contextmanager
    def occurrence(self, statement: ast.stmt, *, root: bool = False) -> Iterator[Occurrence]:
        if self.time > MAX_EVENTS:
            raise Blocker("MG205", self.frame.module, statement, "the program is too large to follow")
        outer = None if root else self.at
        current = self.at = Occurrence(statement, self.frame, outer, self.time, self.speculating)
        (outer.children if outer else self.trace.roots).append(current)
        self.trace.occurrences[statement].append(current)
        try:
            yield current
        finally:
            # An event of its own keeps the times of neighbouring statements apart.
            self.trace.events.append(Note(current, self.frame, statement, self.time, Mark.END))
            current.end = self.time
            self.at = outer or current
