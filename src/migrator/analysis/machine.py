"""The interpreter's state: the current statement, the storage cells, and the journal that undoes a branch."""

from __future__ import annotations

import ast
import itertools
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from enum import IntEnum, auto
from pathlib import Path
from typing import TypeVar

from migrator.analysis.assumptions import Assumption, assumed_text
from migrator.analysis.settings import Settings
from migrator.analysis.trace import Blocker, Choice, Event, Frame, Load, Mark, Note, Occurrence, Store, Trace
from migrator.analysis.values import (
    CONTENT,
    HOLDERS,
    MAY_BE_NODES,
    MISSING,
    Cell,
    Const,
    Function,
    Items,
    Kind,
    Node,
    Object,
    Sequence,
    Sides,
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

MAY_HOLD_NODES = MAY_BE_NODES | {Items}
MAX_PASSES = 4
OPTIONS_PER_EVENT = 8  # A value that may be any of thousands costs as much to follow as many events.
CONTROLLED_KINDS = frozenset({Kind.TENSOR, Kind.OPERATION})

T = TypeVar("T")
Entry = tuple[Value, tuple[Store, ...]]


class Flow(IntEnum):
    NEXT = auto()
    JUMP = auto()
    EXIT = auto()


# Every statement needs these, and getting a member from its enum takes as long as three calls.
NEXT, END = Flow.NEXT, Mark.END


@dataclass(slots=True)
class Arguments:
    positional: list[Value] = field(default_factory=list)
    keywords: dict[str, Value] = field(default_factory=dict)
    rest: Value | None = None
    unsure: frozenset[str] = frozenset()  # Keywords that come from a dict which may lack them.

    def entries(self) -> list[tuple[str, Value]]:
        """The keywords, as a dict would hold them."""
        return [(name, join([held, MISSING]) if name in self.unsure else held) for name, held in self.keywords.items()]

    def all(self) -> list[Value]:
        values = [*self.positional, *self.keywords.values()] if self.keywords else self.positional.copy()
        if self.rest:
            values.append(self.rest)
        return values

    def get(self, position: int, name: str) -> Value | None:
        return self.positional[position] if 0 <= position < len(self.positional) else self.keywords.get(name)

    def nodes(self) -> list[Node]:
        nodes: list[Node] = []
        for value in self.all():
            if type(value) is Node:
                nodes.append(value)
            elif type(value) in HOLDERS:
                nodes += nodes_in(value)
        return nodes


def _joined(entries: list[Entry]) -> Entry:
    values = []
    writers: dict[Store, None] = {}
    for value, stores in entries:
        values.append(value)
        for writer in stores:
            writers[writer] = None
    return join(values), tuple(writers)


def _changes_tensors(cell: Cell, value: Value) -> bool:
    """Whether the next pass of a loop may find other tensors here: new ones, another model's, or in another order."""
    old = cell.value
    if type(value) is Object:
        return bool(value.cls) and type(old) is Object and old is not value and _is_a_model(value)
    if type(value) is Union and type(old) is Object and old.cls:
        return any(type(each) is Object and each is not old and _is_a_model(each) for each in value.members)
    if value is MISSING:
        return type(cell.owner) is Table and any(type(key) is Node for key in cell.owner.entries)
    if type(value) not in MAY_HOLD_NODES or (old is MISSING and type(cell.owner) is not Table):
        return False
    is_disarranged = type(value) is Items and type(old) is Items and old.exact and not value.exact
    return bool(held := nodes_in(value)) and (is_disarranged or held != nodes_in(old))


def _waits(node: Node) -> bool:
    """Whether this is a group of updates, or is under their control dependencies."""
    return any(
        given.kind is Kind.OPERATION or (given.effect and given.name != "get_collection") for given in node.inputs
    )


def _is_a_model(instance: Object) -> bool:
    return any(type(cell.value) is Node for cell in instance.fields.values())


@dataclass(repr=False, eq=False, slots=True)  # With this many attributes in a dict, every method call is slower.
class Machine:
    """Subclassed by the interpreter, which supplies `evaluate`, `execute` and `call`."""

    modules: Mapping[Path, Module]
    imports: Imports
    inert: frozenset[Path]
    settings: Settings
    frame: Frame = field(init=False)
    at: Occurrence = field(init=False)
    graph: Node = field(init=False)
    events: list[Event] = field(init=False)
    trace: Trace = field(default_factory=Trace)
    loaded: dict[Path, Frame] = field(default_factory=dict)
    scripts: list[Module] = field(default_factory=list)
    functions: dict[ast.AST, Function] = field(default_factory=dict)
    instances: dict[ast.ClassDef, list[tuple[Object, Node]]] = field(default_factory=dict)
    record_fields: set[str] = field(default_factory=set)  # Of the program's named tuples.
    called: set[ast.AST] = field(default_factory=set)
    active: list[Function] = field(default_factory=list)
    sessions: list[Node] = field(default_factory=list)
    controls: list[Node] = field(default_factory=list)
    open_scopes: list[Node] = field(default_factory=list)
    spans: dict[ast.AST, tuple[int, int]] = field(default_factory=dict)
    flag_values: Object = field(default_factory=Object)
    layer_collections: dict[str, bool] = field(default_factory=dict)  # Keys, and whether they hold updates.
    of_other_processes: set[Cell] = field(default_factory=set)  # Entries of collections.
    dataset_depth: int = 0
    subgraph_start: int = 0  # When the running branch of a `cond`, or body of a loop, began.
    repeating: bool = False
    picks: int = 0
    speculating: bool = False
    flags_parsed: bool = False
    only_in_graphs: list[Blocker] = field(default_factory=list)  # These lapse if the program turns out to be eager.
    # These lapse if the same run is also reached with its model built.
    premature_runs: list[Blocker] = field(default_factory=list)
    names_as_keys: list[tuple[Node, Blocker]] = field(default_factory=list)  # These lapse if the tensor is fed.
    # With the time since when, and the block if it is only for that long.
    kept_containers: list[tuple[Value, int, Occurrence | None, Blocker]] = field(default_factory=list)
    failed_call: ast.AST | None = None  # The call that has just ended, if it can only raise an error.
    is_untouched: bool = False  # Whether the running call has met nothing of TensorFlow's yet.
    plain_calls: set[tuple[ast.AST, ast.AST, Object | None]] = field(default_factory=set)
    explored: set[ast.AST] = field(default_factory=set)
    passed_over: dict[ast.stmt, list[ast.stmt]] = field(default_factory=dict)
    unreached_entries: dict[Cell, Entry] = field(default_factory=dict)  # Other unreached code may look these up.
    assumptions: tuple[Assumption, ...] = ()
    rebound: list[Cell] = field(default_factory=list)  # Cells that came to stand for other tensors.
    jumps: list[Occurrence] = field(default_factory=list)  # Out of the running pass of a loop.
    _loops: int = 0
    _options_met: int = 0
    _forks: Iterator[int] = field(default_factory=itertools.count)
    sides: Sides = ()
    _journals: list[dict[Cell, Entry]] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.events = self.trace.events

    def evaluate(self, expression: ast.expr) -> Value:
        raise NotImplementedError

    def execute(self, block: list[ast.stmt]) -> Flow:
        raise NotImplementedError

    def call(self, callee: Value, arguments: Arguments, syntax: ast.AST, *, direct: bool = False) -> Value:
        raise NotImplementedError

    def attribute(self, owner: Value, name: str, syntax: ast.expr) -> Value:
        raise NotImplementedError

    def assign(self, target: ast.expr, value: Value) -> None:
        raise NotImplementedError

    @property
    def time(self) -> int:
        return len(self.events)

    def value_of(self, syntax: ast.AST) -> Value:
        """What an expression gave the last time that it was evaluated."""
        seen = self.trace.values.get(syntax)
        return seen[-1][1] if seen else Object()

    def block(self, code: str, syntax: ast.AST, message: str, advice: str = "") -> Value:
        self.trace.blockers.append(self.blocker(code, syntax, message, advice))
        return Object()

    def blocker(self, code: str, syntax: ast.AST, message: str, advice: str) -> Blocker:
        return Blocker(code, self.frame.module, syntax, message, advice)

    def note(self, mark: Mark, syntax: ast.AST) -> None:
        made = Note(self.at, self.frame, syntax, len(self.events), mark)
        self.events.append(made)
        self.trace.notes.append(made)

    def anchor(self, syntax: ast.AST) -> None:
        """Marks the current statement as one that can't move into a function that runs again."""
        self.trace.anchors.append((self.at, syntax))

    def choice(self, alternatives: list[Value], since: int) -> None:
        if not MAY_HOLD_NODES.isdisjoint(map(type, alternatives)) and any(nodes := list(map(nodes_in, alternatives))):
            self.trace.choices.append(Choice(self.at, since, self.time, nodes))
            self._options_met += sum(map(len, nodes))

    def may_skip(self, members: Value) -> None:
        """A walk through these may stop short, or pass some by."""
        if updates := [node for node in nodes_in(members) if node.effect or (node is not members and _waits(node))]:
            self.trace.choices.append(Choice(self.at, self.time, self.time, [updates, []]))

    def cell(self, owner: Value | Frame | None, name: str) -> Cell:
        return Cell(owner, name, len(self.events))

    def field(self, owner: Object, name: str) -> Cell:
        if name not in owner.fields:
            owner.fields[name] = Cell(owner, name, owner.born.start if owner.born else 0)
        return owner.fields[name]

    def variable(self, frame: Frame, name: str) -> Cell:
        cell = frame.cells.get(name)
        if cell is None:
            cell = frame.cells[name] = Cell(frame, name, frame.start)
        return cell

    def load(self, cell: Cell | None, syntax: ast.expr, value: Value | None = None) -> Value:
        if value is None:
            value = cell.value if cell else MISSING
            if type(value) is Union:
                self._options_met += len(value.members)
                value = present(value)
        if self.assumptions and cell and type(value) is Object:
            value = assumed_text(self.assumptions, cell) or value
        if self.is_untouched and type(value) in MAY_BE_NODES and nodes_in(value):
            self.is_untouched = False
        events = self.events
        events.append(Load(self.at, self.frame, syntax, len(events), cell, value, cell.writers if cell else ()))
        return value

    def store(self, cell: Cell, value: Value, syntax: ast.AST, *, repeatable: bool = True, weak: bool = False) -> None:
        events = self.events
        event = Store(self.at, self.frame, syntax, len(events), cell, value, repeatable)
        events.append(event)
        cell.stores.append(event)
        if self._loops and _changes_tensors(cell, value):
            self.rebound.append(cell)
        self._set(cell, (join([cell.value, value]), (*cell.writers, event)) if weak else (value, (event,)))

    def preset(self, cell: Cell, value: Value) -> None:
        """Gives a new cell the value that it is born with, which no rollback takes away."""
        cell.value, time = value, len(self.events)
        cell.history.append((cell.born if cell.born < time else time, value))

    def forget(self, cell: Cell) -> None:
        self._set(cell, (MISSING, ()))

    def _set(self, cell: Cell, entry: Entry) -> None:
        if self._journals and cell not in (journal := self._journals[-1]):
            journal[cell] = cell.value, cell.writers
        cell.value, cell.writers = entry
        cell.history.append((len(self.events), cell.value))

    def sequence(
        self, values: Iterable[Value], syntax: ast.AST, *, exact: bool = True, lazy: bool = False, fixed: bool = False
    ) -> Sequence:
        content = self.cell(None, CONTENT)
        made = content.owner = Sequence(self.at, syntax, content, (), lazy, fixed or type(syntax) is ast.Tuple)
        self.preset(content, Items(tuple(values), exact))
        return made

    def table(self, pairs: Iterable[tuple[Value, Value]], syntax: ast.AST) -> Table:
        made = Table(self.at, syntax)
        for key, value in pairs:
            if key in made.entries:
                value = join([made.entries[key].value, value])
            made.entries[key] = self.cell(made, CONTENT)
            self.preset(made.entries[key], value)
        return made

    def node(self, kind: Kind, syntax: ast.AST, inputs: Iterable[Node] = (), *, name: str = "") -> Node:
        """A new TensorFlow object. Tensors and operations also depend on the control inputs in force."""
        self.is_untouched = False
        inputs = (*inputs, *self.controls) if self.controls and kind in CONTROLLED_KINDS else tuple(inputs)
        if len(inputs) > 1 and len(set(inputs)) < len(inputs):
            inputs = tuple(dict.fromkeys(inputs))
        made = Node(kind, self.at, syntax, len(self.events), None if kind is Kind.GRAPH else self.graph, name, inputs)
        made.inside_dataset, made.sides = self.dataset_depth > 0, self.sides
        for scope in self.open_scopes:
            if not scope.name.endswith("arg_scope"):
                made.scope = scope
        for given in inputs:
            if "deferred" in given.details:
                made.effect = True
        self.events.append(made)
        self.trace.nodes.append(made)
        return made

    def part(self, whole: Node, syntax: ast.AST) -> Node:
        """A member of a Python structure that TensorFlow returned: getting it computes nothing."""
        made = Node(Kind.TENSOR, self.at, syntax, self.time, whole.graph, inputs=(whole,), whole=whole)
        made.structured, made.inside_dataset = whole.structured, self.dataset_depth > 0
        self.events.append(made)
        self.trace.nodes.append(made)
        return made

    @contextmanager
    def undone(self) -> Iterator[dict[Cell, Entry]]:
        """Runs code and takes back its writes; the dict that it yields then holds them."""
        written: dict[Cell, Entry] = {}
        self._journals.append(written)
        yield written
        self._roll_back()

    def _roll_back(self) -> dict[Cell, Entry]:
        """Closes the last journal. Its cells get their old entries back, and it gets their new ones."""
        journal, time = self._journals.pop(), len(self.events)
        for cell, old in journal.items():
            journal[cell] = cell.value, cell.writers
            cell.value, cell.writers = old
            cell.history.append((time, cell.value))
        return journal

    def keep_since(self, time: int) -> None:
        """Exempts the cells that are born since then from the running branch's rollback."""
        for journal in self._journals[-1:]:
            for cell in [cell for cell in journal if cell.born >= time]:
                del journal[cell]

    def retire(self, frame: Frame) -> None:
        """Nothing can read the names of a call that has ended, so the branches around it need not join them."""
        for journal in self._journals[-1:]:
            for cell in frame.cells.values():
                journal.pop(cell, None)

    def assuming(self, added: tuple[Assumption, ...], run: Callable[[], T]) -> T:
        outer, self.assumptions = self.assumptions, (*self.assumptions, *added)
        result = run()
        self.assumptions = outer
        return result

    def possible(self, values: list[Value]) -> list[Value]:
        """The alternatives, without the objects that were made under settings that can't hold here."""
        if len(values) < 2 or not self.assumptions:
            return values
        made_under = (value.assumptions if type(value) is Object else () for value in values)
        are_out = (any(old.contradicts(now) for old in olds for now in self.assumptions) for olds in made_under)
        return [value for value, is_out in zip(values, are_out, strict=True) if not is_out] or values

    def narrowed(self, cell: Cell, run: Callable[[], Value]) -> Value:
        """Evaluates once for each value that a cell may hold."""
        held = cell.value, cell.writers
        results = []
        self.trace.chooses_models = True
        for option in self.possible([option for option in options(cell.value) if isinstance(option, Object)]):
            self._set(cell, (option, cell.writers))
            results.append(run())
            self.note(Mark.END, self.at.statement)
        self._set(cell, held)
        return join(results)

    def interrupt(self, since: int, leaving: Frame | None = None) -> None:
        """An error or a jump may have come before the code since then made older names stand for other tensors."""
        stores = (event for event in self.events[since:] if type(event) is Store and not event.at.speculative)
        for cell in dict.fromkeys(store.cell for store in stores if type(store.value) in MAY_HOLD_NODES):
            if cell.born >= since or cell.owner is leaving or not nodes_in(cell.value):
                continue
            if (old := cell.at(since - 1)) is not cell.value and (old is not MISSING or type(cell.owner) is Table):
                writers = [writer for writer in cell.stores if writer.time < since][-1:]
                self.choice([old, cell.value], since)
                self._set(cell, _joined([(old, tuple(writers)), (cell.value, cell.writers)]))

    def forget_order_of_settings(self, since: int) -> None:
        """An error may have come between any two of the constants that the running function has set since then."""
        stores = [each for each in self.events[since:] if type(each) is Store and each.frame is self.frame]
        for store in [store for store in stores if type(store.value) is Const and type(store.cell.value) is Const]:
            cell = store.cell
            self._set(cell, (join([cell.value, store.value, cell.at(since - 1)]), cell.writers))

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
            elif cell.value is MISSING and type(cell.owner) in (Table, Frame):
                self.unreached_entries[cell] = entry
        self.speculating, self.graph, self.sessions[:] = outer

    def recall(self, cell: Cell) -> None:
        if self.speculating and cell.value is MISSING and cell in self.unreached_entries:
            self._set(cell, self.unreached_entries[cell])

    def pass_over(self, block: list[ast.stmt]) -> None:
        """Control has left before these statements. If it always does, they are looked at all the same."""
        self.passed_over[block[0]] = block
        if block[0] in self.settings.explored and block[0] not in self.explored:
            self.explored.add(block[0])
            self.speculate(lambda: self.execute(block))

    def branch(self, alternatives: Iterable[Callable[[], Flow]], *, is_loop: bool = False) -> Flow:
        """Runs each alternative from the present state, and joins the states that they leave."""
        start, outer, fork = len(self.events), self.sides, next(self._forks)
        everywhere: list[dict[Cell, Entry]] = []
        going_on: list[dict[Cell, Entry]] = []
        mildest = Flow.EXIT
        for alternative in alternatives:
            self.sides = (*outer, (fork, len(everywhere)))
            self._journals.append({})
            flow = alternative()
            everywhere.append(self._roll_back())
            if flow is not Flow.EXIT:
                going_on.append(everywhere[-1])
            if flow < mildest:
                mildest = flow
        self.sides = outer
        if any(everywhere):
            self._merge(everywhere, going_on or everywhere, start, is_loop)
        return mildest

    def _merge(
        self, everywhere: list[dict[Cell, Entry]], going_on: list[dict[Cell, Entry]], start: int, is_loop: bool
    ) -> None:
        """Joins the writes of alternatives. For the running function's own names, only those `going_on` count."""
        changed: dict[Cell, Entry] = {}
        for written in everywhere:
            changed |= written
        for cell in changed:
            entries = []
            # Objects and calls that are made in one alternative don't exist in the others.
            is_older = cell.born < start or (cell.born == start and not (type(cell.owner) is Frame and cell.owner.end))
            for written in going_on if cell.owner is self.frame else everywhere:
                if cell in written:
                    entries.append(written[cell])
                elif is_older:
                    entries.append((cell.value, cell.writers))
            if len(entries) > 1 and not is_loop:
                self._choice_of_entries(cell, entries, start)
            self._set(cell, entries[0] if len(entries) == 1 else _joined(entries))

    def _choice_of_entries(self, cell: Cell, entries: list[Entry], since: int) -> None:
        # A name that only one side binds is read only after that side; a dict is read without its entry too.
        self.choice([value for value, _ in entries if value is not MISSING or type(cell.owner) is Table], since)

    def either(self, alternatives: Iterable[Callable[[], Value]]) -> Value:
        """`branch` for expressions."""
        pending, results = list(alternatives), []
        if len(pending) == 1:
            return pending[0]()

        def run(alternative: Callable[[], Value]) -> Callable[[], Flow]:
            def collect() -> Flow:
                results.append(alternative())
                return NEXT

            return collect

        if pending:
            start = self.time
            self.branch(map(run, pending))
            self.failed_call = None
            self.choice([result for result in results if result is not MISSING], start)
        return present(join(results))

    def repeat(self, body: Callable[[], Flow], *, at_least_once: bool = False) -> None:
        """Runs a loop body. Further passes show what one iteration hands to the next."""

        def passes() -> Flow:
            was_repeating, nodes = self.repeating, self.trace.nodes
            self._loops += 1
            for number in range(1 if was_repeating else MAX_PASSES):
                start, made, decided, rebound = self.time, len(nodes), self._decisions(), len(self.rebound)
                flow = self._one_pass(body)
                hands_on = any(cell.born <= start for cell in self.rebound[rebound:])
                has_built = len(nodes) > made
                # What a pass builds stands for all that later ones do. Tensors that only change places may go on to.
                goes_on = hands_on and not has_built if number else hands_on or has_built or self._decisions() > decided
                if flow is Flow.EXIT or not goes_on:
                    break
                self.repeating = True
            self._loops -= 1
            self.repeating = was_repeating
            return Flow.NEXT

        if at_least_once:
            passes()
        else:
            self.branch([passes, lambda: Flow.NEXT], is_loop=True)

    def note_pick(self, key: Value, syntax: ast.AST, found: Value) -> None:
        """Counts a choice of tensors, or of a model, by a key that is known but not written out."""
        if type(key) is Const and type(syntax) is not ast.Constant:
            self.picks += bool(nodes_in(found) or (type(found) is Object and found.cls))

    def _decisions(self) -> int:
        """How often a known value has settled something, which it may not at the next pass of a loop."""
        return self.trace.folds + self.picks

    def _one_pass(self, body: Callable[[], Flow]) -> Flow:
        outer, self.jumps = self.jumps, []
        flow = body()
        for jump in self.jumps:
            self.interrupt(jump.end)
        self.jumps = outer
        return flow

    def call_repeatedly(self, callee: Value, arguments: Arguments, syntax: ast.AST) -> Value:
        """A callback, which a library calls any number of times."""
        results: list[Value] = []

        def once() -> Flow:
            results.append(self.call(callee, arguments, syntax))
            return Flow.NEXT

        self.repeat(once, at_least_once=True)
        return join(results)

    @contextmanager
    def inside(self, frame: Frame) -> Iterator[None]:
        outer = self.enter(frame)
        yield
        self.leave(outer)

    def enter(self, frame: Frame) -> Frame:
        """Returns the frame to give to `leave`. Calls are too many to pay for a context manager each."""
        outer, self.frame = self.frame, frame
        frame.start = len(self.events)
        self.trace.frames.append(frame)
        return outer

    def leave(self, outer: Frame) -> None:
        self.frame.end, self.frame = len(self.events), outer

    def begin(self, statement: ast.stmt, outer: Occurrence | None) -> Occurrence:
        time = len(self.events)
        if time + self._options_met // OPTIONS_PER_EVENT > self.settings.max_events:
            raise Blocker("MG205", self.frame.module, statement, "the program is too large to follow")
        current = self.at = Occurrence(statement, self.frame, outer, time, self.speculating)
        (outer.children if outer else self.trace.roots).append(current)
        self.trace.occurrences[statement].append(current)
        return current

    def finish(self, current: Occurrence) -> None:
        # An event of its own keeps the times of neighbouring statements apart.
        events = self.events
        events.append(Note(current, self.frame, current.statement, len(events), END))
        current.end = len(events)
        self.at = current.parent or current

    @contextmanager
    def root(self) -> Iterator[None]:
        """A start of its own: a script's, or an unused function's."""
        current = self.begin(ast.Pass(), None)
        yield
        self.finish(current)


# What a call of a function from outside the program does, and gives.
Model = Callable[[Machine, Arguments, ast.AST], Value]
