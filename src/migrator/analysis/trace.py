"""The record of an abstract run: every statement executed, and what it read, wrote and built.

Time is a position in `Trace.events`, so the events of an occurrence are one slice of that list.
"""

from __future__ import annotations

import ast
from bisect import bisect_left, bisect_right
from collections import defaultdict
from dataclasses import dataclass, field
from enum import IntEnum, auto
from functools import cached_property
from operator import attrgetter

from migrator.analysis.values import (
    NONE,
    Cell,
    Function,
    Kind,
    Node,
    Object,
    Value,
    ancestors,
    cells_changed_in_place,
    nodes_in,
)
from migrator.project.module import Module
from migrator.project.trees import parents_in

LOOPS = (ast.For, ast.AsyncFor, ast.While)


class Blocker(Exception):
    """The program can't be converted because of the code at `syntax`."""

    def __init__(self, code: str, module: Module, syntax: ast.AST, message: str, advice: str = "") -> None:
        super().__init__(message)
        self.code, self.module, self.syntax, self.message, self.advice = code, module, syntax, message, advice


@dataclass(repr=False, eq=False, slots=True)
class Frame:
    """One activation of a module, class body, function, lambda or comprehension."""

    module: Module
    syntax: ast.AST
    lexical: Frame | None
    caller: Occurrence | None
    local_names: frozenset[str] = frozenset()
    global_names: frozenset[str] = frozenset()
    function: Function | None = None
    call: ast.AST | None = None
    calling_frame: Frame | None = None
    direct: bool = False
    shift: int = 0
    receiver: Object | None = None
    start: int = 0
    end: int = 0
    cells: dict[str, Cell] = field(default_factory=dict)
    returns: list[tuple[Occurrence, Value]] = field(default_factory=list)
    yields: list[Value] = field(default_factory=list)
    star_imports: list[str] = field(default_factory=list)
    is_captured: bool = False  # Whether a function that was defined here can read its names after it has ended.
    _scopes: tuple[Frame, ...] = field(init=False)

    def __post_init__(self) -> None:
        around = self.lexical.scopes() if self.lexical else ()
        self._scopes = (self,) + (around[1:] if around and type(around[0].syntax) is ast.ClassDef else around)

    @property
    def is_module(self) -> bool:
        return self.lexical is None

    @property
    def body(self) -> Frame:
        """The nearest frame that has statements: lambdas and comprehensions have none."""
        frame = self
        while isinstance(frame.syntax, ast.expr) and frame.lexical:
            frame = frame.lexical
        return frame

    def scopes(self) -> tuple[Frame, ...]:
        """The frames whose names are visible here, innermost first."""
        return self._scopes


@dataclass(repr=False, eq=False, slots=True)
class Occurrence:
    """One execution of a statement. `parent` is the compound statement around it, or the one that called.

    It is `speculative` if the program as written never gets there, and it ran only so as to be converted too.
    """

    statement: ast.stmt
    frame: Frame
    parent: Occurrence | None
    start: int
    speculative: bool = False
    end: int = 0
    children: list[Occurrence] = field(default_factory=list)
    _loops: frozenset[Occurrence] | None = None

    @property
    def module(self) -> Module:
        return self.frame.module

    def ancestry(self) -> list[Occurrence]:
        found, at = [self], self
        while at.parent is not None:
            found.append(at := at.parent)
        return found

    def enclosing(self) -> list[Occurrence]:
        """This statement and the compound statements around it in the same function, innermost first."""
        return [occurrence for occurrence in self.ancestry() if occurrence.frame is self.frame]

    def loops(self) -> frozenset[Occurrence]:
        if self._loops is None:
            around = self.parent.loops() if self.parent else frozenset()
            self._loops = around | {self.parent} if self.parent and isinstance(self.parent.statement, LOOPS) else around
        return self._loops

    def excludes(self, other: Occurrence) -> bool:
        """Whether the two are in opposite branches of one `if`, so that a real run has only one of them."""
        sides = {
            at.parent: at.statement in at.parent.statement.body
            for at in self.ancestry()
            if at.parent and isinstance(at.parent.statement, ast.If) and at.frame is at.parent.frame
        }
        return any(
            at.parent in sides
            and at.frame is at.parent.frame
            and isinstance(at.parent.statement, ast.If)
            and sides[at.parent] != (at.statement in at.parent.statement.body)
            for at in other.ancestry()
            if at.parent
        )

    def covers(self, time: int) -> bool:
        return self.start <= time < self.end


@dataclass(repr=False, eq=False, slots=True)
class Load:
    at: Occurrence
    frame: Frame
    syntax: ast.expr
    time: int
    cell: Cell | None
    value: Value
    writers: tuple[Store, ...]

    @property
    def user(self) -> ast.AST | None:
        """What the value goes into: for an argument, however it is passed, the call."""
        parents = parents_in(self.frame.module.tree)
        user = parents.get(self.syntax)
        return parents[user] if type(user) is ast.keyword and user.arg else user


@dataclass(repr=False, eq=False, slots=True)
class Store:
    """`repeatable` is false for changes that add up, such as `+=` and `append`."""

    at: Occurrence
    frame: Frame
    syntax: ast.AST
    time: int
    cell: Cell
    value: Value
    repeatable: bool


class Mark(IntEnum):
    """Other things that code does, which matter if it is to run again."""

    IMPURE = auto()
    CREATES_STATE = auto()
    USES_NAMES = auto()
    GRADIENT = auto()
    END = auto()


@dataclass(repr=False, eq=False, slots=True)
class Note:
    at: Occurrence
    frame: Frame
    syntax: ast.AST
    time: int
    mark: Mark


Event = Load | Store | Note | Node


@dataclass(repr=False, eq=False)
class Fetch:
    """An expression whose value a run or an input stage asks for, and the events of evaluating it."""

    syntax: ast.expr
    value: Value
    start: int
    end: int
    nodes: list[Node] = field(init=False)

    def __post_init__(self) -> None:
        # A list of fetches may be refilled later, so its members are noted now.
        self.nodes = nodes_in(self.value)


@dataclass(frozen=True)
class Feed:
    key: Value
    certain: bool
    key_syntax: ast.expr | None = None
    value_syntax: ast.expr | None = None
    runs_code: bool = False  # Its value calls a function or reads a property.
    acts: bool = False  # That code may change what another value of the same dict reads.


@dataclass(repr=False, eq=False)
class Site:
    """A place that evaluates tensors: a run or, with `stage`, the input of a batch or of a returned dataset."""

    at: Occurrence
    frame: Frame
    syntax: ast.expr
    time: int
    fetch: ast.expr
    fetches: list[Fetch]
    session: Node | None = None
    feed_syntax: ast.expr | None = None
    feeds: list[Feed] = field(default_factory=list)
    overrides: list[Feed] = field(default_factory=list)  # The feeds whose keys are variables.
    keyed_overrides: list[Feed] = field(default_factory=list)  # The same, in a dict that is built elsewhere.
    literal_feed: bool = True
    stage: Source | None = None

    @cached_property
    def reached(self) -> set[Node]:
        """All that the fetches are computed from, whatever is fed. Only for a finished trace."""
        return ancestors(node for fetch in self.fetches for node in fetch.nodes)


@dataclass(repr=False, eq=False)
class Source:
    """A call that gives one element of an input pipeline at each run; it becomes a dataset."""

    at: Occurrence
    frame: Frame
    syntax: ast.Call
    time: int
    name: str
    element: Value
    upstream: Node | None = None
    reader: Node | None = None
    sites: list[Site] = field(default_factory=list)
    members: list[Source] = field(default_factory=list)
    joined: bool = False
    is_iterator: bool = False  # The program holds the queue itself, and not an element of it.
    returned: Value = NONE  # What the function gave, where this source is a call of one.


@dataclass(repr=False, eq=False)
class MethodUse:
    """A method call or attribute read on a TensorFlow object, which a rule may have to rewrite."""

    frame: Frame
    at: Occurrence
    time: int
    receiver: Node
    name: str


@dataclass(repr=False, eq=False)
class Transfer:
    """Values go into a session ("restore") or out of it ("save"). A saver that is given no variables has none."""

    at: Occurrence
    time: int
    session: Node | None
    variables: list[Node]
    method: str


@dataclass(frozen=True)
class Choice:
    """Python decides at `time` which of these groups of objects goes on. Those older than `since` exist either way."""

    at: Occurrence
    since: int
    time: int
    alternatives: list[list[Node]]


@dataclass
class Trace:
    events: list[Event] = field(default_factory=list)
    frames: list[Frame] = field(default_factory=list)
    roots: list[Occurrence] = field(default_factory=list)
    nodes: list[Node] = field(default_factory=list)
    notes: list[Note] = field(default_factory=list)  # Without the one that closes each statement.
    sites: list[Site] = field(default_factory=list)
    loader_runs: list[Site] = field(default_factory=list)
    sources: list[Source] = field(default_factory=list)
    choices: list[Choice] = field(default_factory=list)
    anchors: list[tuple[Occurrence, ast.AST]] = field(default_factory=list)
    blockers: list[Blocker] = field(default_factory=list)
    loads: list[Occurrence] = field(default_factory=list)
    transfers: list[Transfer] = field(default_factory=list)
    values: dict[ast.AST, list[tuple[Occurrence, Value]]] = field(default_factory=lambda: defaultdict(list))
    occurrences: dict[ast.stmt, list[Occurrence]] = field(default_factory=lambda: defaultdict(list))
    targets: dict[ast.AST, list[tuple[Occurrence, Value]]] = field(default_factory=lambda: defaultdict(list))
    symbols: dict[ast.expr, tuple[Module, str]] = field(default_factory=dict)
    calls: dict[ast.Call, tuple[Module, str]] = field(default_factory=dict)
    methods: dict[ast.expr, list[MethodUse]] = field(default_factory=lambda: defaultdict(list))
    dimension_values: dict[ast.Attribute, Module] = field(default_factory=dict)
    labels: dict[ast.Attribute, Module] = field(default_factory=dict)
    comparisons: dict[ast.Compare, Module] = field(default_factory=dict)
    searches: dict[ast.AST, Module] = field(default_factory=dict)  # Calls that look for a tensor in a list.
    lookups: dict[ast.expr, list[Load]] = field(default_factory=dict)  # Of a tensor by its name.
    graph_functions: dict[ast.Call, Module] = field(default_factory=dict)  # Method calls on the default graph.
    other_graph_reads: dict[ast.Call, Module] = field(default_factory=dict)  # Of another graph's collections.
    graph_seeds: dict[ast.Attribute, Module] = field(default_factory=dict)  # Targets such as `graph.seed`.
    size_tests: dict[ast.Compare, Module] = field(default_factory=dict)  # Of shapes that may have unknown sizes.
    hashed_variables: dict[ast.AST, Module] = field(default_factory=dict)  # Looked for in a dict, even an empty one.
    in_subgraphs: list[Node] = field(default_factory=list)  # What TensorFlow's loops and branches build.
    branch_ends: dict[Node, int] = field(default_factory=dict)  # For a tensor made in a branch of a `cond`.
    collected: dict[ast.AST, set[Node]] = field(default_factory=dict)  # what each reader of a collection may get
    store_users: list[ast.AST] = field(default_factory=list)
    folded: dict[ast.AST, set[bool]] = field(default_factory=lambda: defaultdict(set))
    taken: dict[ast.If | ast.IfExp, set[bool]] = field(default_factory=lambda: defaultdict(set))  # By reached code.
    last_lasting_member: int = 0  # When a variable or a plain value was last added to a collection.
    folds: int = 0
    explored: frozenset[ast.AST] = frozenset()
    outcomes: dict[ast.AST, dict[Object, set[bool]]] = field(default_factory=lambda: defaultdict(dict))
    decided: set[Occurrence] = field(default_factory=set)
    truth_tests: dict[ast.expr, Module] = field(default_factory=dict)
    variable_sums: dict[ast.AugAssign, Module] = field(default_factory=dict)
    flags_read_early: bool = False
    assigns_placeholders: bool = False
    guesses_tensors: bool = False  # For the arguments of an unused function.
    chooses_models: bool = False  # Whether an attribute is read of what may be any of several objects.
    tests_globals: bool = False  # Whether a test whose outcome is known reads a global.
    _by_occurrence: dict[ast.AST, dict[Occurrence, list[Value]]] = field(default_factory=dict)

    def of_kind(self, *kinds: Kind) -> list[Node]:
        return [node for node in self.nodes if node.kind in kinds]

    def values_at(self, syntax: ast.AST, at: Occurrence) -> list[Value]:
        """What an expression gave in one execution of its statement. Only for a finished trace."""
        if syntax not in self._by_occurrence:
            self._by_occurrence[syntax] = defaultdict(list)
            for place, value in self.values.get(syntax, ()):
                self._by_occurrence[syntax][place].append(value)
        return self._by_occurrence[syntax][at]

    def notes_in(self, start: int, end: int) -> list[Note]:
        time = attrgetter("time")
        return self.notes[bisect_left(self.notes, start, key=time) : bisect_left(self.notes, end, key=time)]

    def choices_in(self, start: int, end: int) -> list[Choice]:
        time = attrgetter("time")
        return self.choices[bisect_left(self.choices, start, key=time) : bisect_right(self.choices, end, key=time)]

    @property
    def differ_by_object(self) -> frozenset[ast.AST]:
        """The tests in methods whose outcome depends on which object they are asked of."""
        return frozenset(test for test, seen in self.outcomes.items() if len(set(map(frozenset, seen.values()))) > 1)

    @cached_property
    def evaluated_calls(self) -> list[ast.Call]:
        return [syntax for syntax in self.values if type(syntax) is ast.Call]

    @cached_property
    def reads(self) -> list[Load]:
        return [event for event in self.events if type(event) is Load]

    @cached_property
    def writes(self) -> list[Store]:
        return [event for event in self.events if type(event) is Store]

    @cached_property
    def last_reads(self) -> dict[Store, Load]:
        return {writer: load for load in self.reads for writer in load.writers}

    @cached_property
    def last_real_reads(self) -> dict[Store, Load]:
        """Unused code comes last, and would hide them."""
        return {writer: load for load in self.reads if not load.at.speculative for writer in load.writers}

    @cached_property
    def creations(self) -> list[Note]:
        return [note for note in self.notes if note.mark is Mark.CREATES_STATE]

    @cached_property
    def creating(self) -> set[ast.AST]:
        """The code that creates state."""
        return {note.syntax for note in self.creations}


def asks_for_presence(load: Load) -> bool:
    """Whether a read would tell that its name is not set."""
    match load.syntax, load.user:
        case ast.Call(ast.Name("hasattr")) | ast.Call(ast.Name("getattr"), [_, _, _]), _:
            return True
        case _, ast.Expr() as statement:
            return isinstance(parents_in(load.frame.module.tree)[statement], ast.Try)
    return False


def cells_of(load: Load) -> tuple[list[Cell], list[Cell]]:
    """The cell that a read goes to, and the cells that hold the content of what it gets."""
    own = [load.cell] if load.cell and type(load.syntax) is not ast.Subscript else []
    return own, cells_changed_in_place(load.value)
