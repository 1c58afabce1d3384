"""The parts of a plan."""

from __future__ import annotations

import ast
from dataclasses import dataclass, field
from functools import cached_property

from migrator.analysis.syntax import has_call
from migrator.analysis.trace import Blocker, Fetch, Frame, Load, Occurrence, Site, Source
from migrator.analysis.values import Cell, Node, Object, Value, nodes_in, options_but_none
from migrator.project.module import Module
from migrator.project.trees import children
from migrator.staging.requests import Declare

Owner = Frame | Object


@dataclass(repr=False, eq=False)
class Slot:
    """A value that passes between pieces of code: a unit's output or, with no unit, placeholders."""

    name: str
    value: Value
    unit: Unit | None = None
    key: str = ""
    cell: Cell | None = None
    placeholders: frozenset[Node] = frozenset()
    kept: bool = False
    is_choice: bool = False  # Python picks between the placeholder and a plain value.
    substitutes: frozenset[Node] = frozenset()  # Placeholders that take its name where its pipeline isn't opened.


@dataclass(repr=False, eq=False)
class Code:
    """A piece of code that runs inside steps.

    Inputs and outputs are keyed by the text that the code calls them, such as `self.logits`; `mentions` gives the
    places where that text stands. `after` holds the units that it needs through objects and collections,
    and `if_present` those of them that it would not miss if they had never run.
    `callbacks` are the definitions of the local functions that it hands to TensorFlow; they move with it.
    """

    at: Occurrence
    frame: Frame
    syntax: ast.AST
    start: int
    end: int
    inputs: dict[str, Slot] = field(default_factory=dict)
    outputs: dict[str, Slot] = field(default_factory=dict)
    mentions: dict[ast.AST, str] = field(default_factory=dict)
    after: set[Unit] = field(default_factory=set)
    if_present: set[Unit] = field(default_factory=set)
    declarations: set[Declare] = field(default_factory=set)  # For inputs that only a branch sets.
    element_reads: list[Load] = field(default_factory=list)  # By helpers, of attributes that only a step fills.
    input_reads: list[Load] = field(default_factory=list)
    fixed_reads: list[Load] = field(default_factory=list)
    helper_reads: list[Load] = field(default_factory=list)
    seeds: dict[str, Load] = field(default_factory=dict)
    callbacks: list[ast.stmt] = field(default_factory=list)


@dataclass(repr=False, eq=False)
class Unit(Code):
    """One execution of a statement that moves into steps. With `source`, it unpacks that source's element."""

    source: Source | None = None
    merged_into: Unit | None = None
    early: bool = False
    late: bool = False
    stateful: bool = False
    built: bool = False
    has_closure: bool = False  # Then no later code may share its local variables.
    section: Section | None = None

    @property
    def statement(self) -> ast.stmt:
        return self.at.statement


@dataclass(repr=False, eq=False)
class Section:
    """Neighbouring statements that the same steps need. It becomes a function, unless one step takes it in."""

    statements: list[ast.stmt]
    units: dict[Frame, list[Unit]] = field(default_factory=dict)
    is_method: bool = False
    inline: bool = False
    name: str = ""

    @property
    def all_units(self) -> list[Unit]:
        return [unit for units in self.units.values() for unit in units]

    @property
    def columns(self) -> list[list[Unit]]:
        """For each statement, its executions."""
        by_statement: dict[ast.stmt, list[Unit]] = {statement: [] for statement in self.statements}
        for unit in self.all_units:
            by_statement[unit.statement].append(unit)
        return list(by_statement.values())

    @property
    def built(self) -> bool:
        return any(unit.built for unit in self.all_units)

    @property
    def stateful(self) -> bool:
        return any(unit.stateful for unit in self.all_units)

    @property
    def is_uniform(self) -> bool:
        """Whether each statement reads and defines the same tensors, by name, at every execution."""
        return all(len({(*unit.inputs, "", *unit.outputs) for unit in column}) == 1 for column in self.columns)

    @property
    def is_empty_start(self) -> bool:
        """Whether it only gives names of its own to empty lists or dicts, which later code fills."""
        values = (each.value if type(each) is ast.Assign else each for each in self.statements)
        return all(isinstance(value, ast.List | ast.Dict) and not children(value) for value in values) and all(
            len(unit.outputs) == len(getattr(unit.statement, "targets", ())) for unit in self.all_units
        )

    @property
    def is_source(self) -> bool:
        return self.all_units[0].source is not None


@dataclass(repr=False, eq=False)
class Dispatch:
    """The part of a run that is in a model chosen at run time. Each of the `models` gets a method for it.

    `inputs` are that method's parameters, each with the slots that it stands for. `paths` says where the model keeps
    those that are its own placeholders, and whether every model has one there.
    """

    models: dict[Object, list[Unit]]
    inputs: dict[Slot, list[Slot]] = field(default_factory=dict)
    paths: dict[Slot, tuple[str, bool]] = field(default_factory=dict)

    @cached_property
    def units(self) -> set[Unit]:
        return {unit for units in self.models.values() for unit in units}

    def is_choice(self, value: Value) -> bool:
        return set(options_but_none(value)) == self.models.keys()


@dataclass(repr=False, eq=False)
class Run:
    """One execution of a site, or of one choice of what it fetches: the code and inputs that it needs."""

    site: Site
    items: list[tuple[Fetch, Code]]
    selector: Slot | None = None
    units: list[Unit] = field(default_factory=list)
    parameters: list[Slot] = field(default_factory=list)
    optional: set[Slot] = field(default_factory=set)
    checks: list[Slot] = field(default_factory=list)
    dispatch: Dispatch | None = None
    if_chosen: dict[Unit, Blocker] = field(default_factory=dict)  # Units that only a dispatch may run, and why.
    if_open: dict[Unit, Occurrence] = field(default_factory=dict)  # Pipelines that it can do without, by their branch.
    absent: list[Slot] = field(default_factory=list)  # Made in a branch that is never taken. It hands on None.
    passed_through: set[Slot] = field(default_factory=set)  # Fed, and also computed for the sake of a gradient.
    awaits_updates: bool = False  # It performs some only for the sake of its results.
    may_skip_inputs: bool = False  # Its step is given an element that only a trace can tell it has no use for.

    @property
    def codes(self) -> list[Code]:
        """All that its step executes: the units, then the fetches."""
        return [*self.units, *(code for _, code in self.items)]

    @property
    def own_units(self) -> list[Unit]:
        """Those that the step reaches by itself, and not through a chosen model's method."""
        return [unit for unit in self.units if unit not in self.dispatch.units] if self.dispatch else self.units

    @property
    def fetched(self) -> list[Node]:
        return [node for fetch, _ in self.items for node in fetch.nodes]

    @property
    def is_eager(self) -> bool:
        """Whether the fetch can simply be evaluated where it stands."""
        feed = self.site.feed_syntax
        needs_feed = self.site.keyed_overrides or (feed and has_call(feed))
        return not self.units and not self.parameters and not self.site.stage and not needs_feed


@dataclass
class Replay:
    """`once` holds expressions to evaluate only at build time, and `guarded` such statements.

    `walked` holds the reads of Python iterators that the code uses up.

    `snapshots` holds reads whose value is to be put aside where the unit stood. True means that it needs a copy.
    """

    once: dict[ast.expr, tuple[Module, bool]] = field(default_factory=dict)
    walked: dict[ast.expr, Module] = field(default_factory=dict)
    listed_updates: list[Node] = field(default_factory=list)  # Built in place, because their slots are listed later.
    misnamed_updates: list[Node] = field(default_factory=list)  # Their builds have to name their slots.
    unknown: set[ast.AST] = field(default_factory=set)  # Reads of what may have no `copy` method.
    augmented: dict[ast.expr, Module] = field(default_factory=dict)  # Kept results that each replay changes.
    guarded: dict[ast.stmt, Module] = field(default_factory=dict)
    snapshots: dict[ast.stmt, dict[ast.expr, bool]] = field(default_factory=dict)


def scope_entered(first: Unit, later: Unit) -> ast.stmt | None:
    """The outermost `with` block that holds a later unit, and not the first."""
    around = {at.statement for at in first.at.enclosing()}
    blocks = (at.statement for at in reversed(later.at.enclosing()[1:]) if at.statement not in around)
    return next((block for block in blocks if isinstance(block, ast.With)), None)


def is_internal(code: Code, load: Load) -> bool:
    """Whether a read gives what the code itself set or made."""
    if load.cell is None:
        nodes = nodes_in(load.value)
        return bool(nodes) and all(node.time >= code.start for node in nodes)
    for writer in load.writers:
        if writer.time < code.start:
            return False
    return bool(load.writers) or load.cell.born >= code.start
