"""The abstract values that the interpreter computes with."""

from __future__ import annotations

import ast
from collections.abc import Iterable
from dataclasses import dataclass, field
from enum import IntEnum, auto
from itertools import combinations
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from migrator.analysis.assumptions import Assumption
    from migrator.analysis.trace import Frame, Occurrence, Source, Store

MAX_CONSTANTS = 4
# The name of a cell that holds content, and not an attribute.
CONTENT = "[]"
# For each fork that was open when something was made, its number and the alternative taken.
Sides = tuple[tuple[int, int], ...]


class Value:
    """Base of all abstract values. Those with a hash never change; they are not frozen only because that is slow."""

    __slots__ = ()


@dataclass(unsafe_hash=True, slots=True)
class Const(Value):
    value: object


@dataclass(unsafe_hash=True, slots=True)
class External(Value):
    """Something imported from outside the project, by its dotted name."""

    name: str


class Missing(Value):
    """No value: an unbound name, an absent key, or the result of code that would raise."""


MISSING = Missing()
# The only `Const` of None, so that `is` finds it.
NONE = Const(None)


@dataclass(repr=False, eq=False, slots=True)
class Cell:
    """One storage place: a variable, an attribute, a dict entry or the content of a list."""

    owner: Value | Frame | None
    name: str
    born: int
    value: Value = MISSING
    writers: tuple[Store, ...] = ()
    stores: list[Store] = field(default_factory=list)
    history: list[tuple[int, Value]] = field(default_factory=list)
    set_during: tuple[tuple[int, int], ...] = ()  # Spans at whose end it may change, with no store to show it.

    @property
    def may_change(self) -> bool:
        return bool(self.stores or self.set_during)

    def at(self, time: int) -> Value:
        for moment, value in reversed(self.history):
            if moment <= time:
                return value
        return MISSING


class Role(IntEnum):
    PLAIN = auto()
    SHAPE = auto()
    DIMENSION = auto()
    VARIABLE_NAME = auto()
    ARRAY = auto()
    ITERATOR = auto()
    UNSET = auto()  # Read from an attribute that nothing sets, which raises an error.
    UNBUILT = auto()  # The same, where some method sets it but has not yet.


ABSENT = (Role.UNSET, Role.UNBUILT)


@dataclass(repr=False, eq=False, slots=True)
class Object(Value):
    """An instance of one of the program's classes or, without `cls`, any Python value that is not modelled."""

    cls: Class | None = None
    born: Occurrence | None = None
    role: Role = Role.PLAIN
    fields: dict[str, Cell] = field(default_factory=dict)
    assumptions: tuple[Assumption, ...] = ()
    sides: Sides = ()
    axes: int = 0  # How many it has at least, if it is plainly an array.
    is_fetched: bool = False  # Whether it is the result of a run, or a sum of such.
    is_keyword: bool = False  # Whether it was compared with a literal text, as the name of an option is.
    prefix: str = ""  # How it starts, if it is a text that was put together.
    overlaps: list[Object] | None = None  # An array or collection, then its rows and views. They share this list.
    attributes_of: tuple[Value, ...] = ()  # What this is the `__dict__` of.


@dataclass(unsafe_hash=True, slots=True)
class Items(Value):
    """The content of a sequence: its items in order if `exact`, else the values that it may hold."""

    values: tuple[Value, ...]
    exact: bool


@dataclass(repr=False, eq=False, slots=True)
class Container(Value):
    born: Occurrence
    syntax: ast.AST


@dataclass(repr=False, eq=False, slots=True)
class Sequence(Container):
    content: Cell
    names: tuple[str, ...] = ()
    is_lazy: bool = False  # Walking through it uses it up.
    is_tuple: bool = False

    @property
    def items(self) -> Items:
        held = self.content.value
        if type(held) is Items:
            return held
        # A branch that was rolled back may have made this sequence.
        first = self.content.history[0][1]
        assert isinstance(first, Items)
        return first


@dataclass(repr=False, eq=False, slots=True)
class Table(Container):
    """A dict. Keys that are not modelled share the entry `ANY_KEY`."""

    entries: dict[Value, Cell] = field(default_factory=dict)
    has_attributes: bool = False  # Its entries can be read and set as attributes too.


ANY_KEY = Object()


@dataclass(repr=False, eq=False, slots=True)
class Function(Value):
    syntax: ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda
    closure: Frame
    defined: Occurrence
    defaults: dict[str, Value]
    owner: Class | None = None
    binding: str = "instance"
    attributes: Object = field(default_factory=Object)


@dataclass(repr=False, eq=False, slots=True)
class Class(Value):
    syntax: ast.ClassDef
    body: Frame
    bases: tuple[Value, ...]

    def lineage(self) -> list[Class]:
        found = [self]
        for base in self.bases:
            for option in options(base):
                if isinstance(option, Class):
                    inherited = option.lineage()
                    found = [cls for cls in found if cls not in inherited] + inherited
        return found

    def external_bases(self) -> list[Value]:
        return [base for cls in self.lineage() for base in cls.bases if not isinstance(base, Class)]


@dataclass(unsafe_hash=True, slots=True)
class Partial(Value):
    """A callable with its first arguments filled in: a bound method or a `functools.partial`."""

    callee: Value
    positional: tuple[Value, ...]
    keywords: tuple[tuple[str, Value], ...] = ()


@dataclass(unsafe_hash=True, slots=True)
class Method(Value):
    """A method of a built-in or TensorFlow object."""

    receiver: Value
    name: str


@dataclass(unsafe_hash=True, slots=True)
class Property(Value):
    getter: Value
    setter: Value | None = None


@dataclass(unsafe_hash=True, slots=True)
class Super(Value):
    after: Class
    receiver: Value


@dataclass(unsafe_hash=True, slots=True)
class RecordType(Value):
    """What `collections.namedtuple` returns."""

    names: tuple[str, ...]


@dataclass(repr=False, eq=False, slots=True)
class Namespace(Value):
    """A module of the project, or a folder that acts as a package."""

    frame: Frame | None
    folder_importer: Frame
    dotted: str
    level: int
    children: dict[str, Value] = field(default_factory=dict)


@dataclass(unsafe_hash=True, slots=True)
class Union(Value):
    """One of the members. Two unions of the same members are the same one only if they have the same `origin`."""

    members: tuple[Value, ...]
    origin: object = None


COMPOSITES = frozenset({Items, Union})


class Kind(IntEnum):
    """What a TensorFlow object is."""

    TENSOR = auto()
    OPERATION = auto()
    PLACEHOLDER = auto()
    VARIABLE = auto()
    INITIALIZER = auto()
    METRIC = auto()
    SESSION = auto()
    GRAPH = auto()
    CONFIG = auto()
    COORDINATOR = auto()
    THREADS = auto()
    SUPERVISOR = auto()
    PRODUCER = auto()
    READER = auto()
    DATASET = auto()
    ITERATOR = auto()
    SCOPE = auto()
    OPTIMIZER = auto()
    EMA = auto()
    SAVER = auto()
    WRITER = auto()
    CELL = auto()
    LAYER = auto()
    TEMPLATE = auto()
    DISTRIBUTION = auto()
    REGULARIZER = auto()
    QUEUE = auto()
    TABLE = auto()
    LOADER = auto()
    OTHER = auto()


TENSOR_KINDS = frozenset({Kind.TENSOR, Kind.PLACEHOLDER, Kind.VARIABLE, Kind.METRIC})
STATE_KINDS = frozenset({Kind.VARIABLE, Kind.METRIC})


@dataclass(repr=False, eq=False, slots=True)
class Node(Value):
    """A TensorFlow object. A `root` has a new value at each run, whatever its inputs."""

    kind: Kind
    at: Occurrence
    syntax: ast.AST
    time: int
    graph: Node | None
    name: str = ""
    inputs: tuple[Node, ...] = ()
    root: bool = False
    effect: bool = False
    draws: bool = False
    pulls: bool = False
    given_name: str = ""
    scope: Node | None = None
    sides: Sides = ()
    structured: bool = False
    inside_dataset: bool = False
    whole: Node | None = None
    source: Source | None = None
    details: dict[str, Value] = field(default_factory=dict)
    cells: dict[str, list[Cell]] = field(default_factory=dict)

    def excludes(self, other: Node) -> bool:
        """Whether a real run makes only one of the two."""
        return are_opposite(self.sides, other.sides) or self.at.excludes(other.at)

    @property
    def label(self) -> str:
        """The name that TensorFlow 1 gives to this, where literals decide it."""
        prefix = self.scope.label if self.scope else ""
        return "" if not self.given_name or (self.scope and not prefix) else f"{prefix}/{self.given_name}".lstrip("/")


def outermost(node: Node) -> Node:
    """The structure that a node is a member of, or the node itself."""
    while node.whole:
        node = node.whole
    return node


def are_opposite(first: Sides, second: Sides) -> bool:
    taken = dict(first)
    return any(taken.get(fork, side) != side for fork, side in second)


def options(value: Value) -> tuple[Value, ...]:
    """The alternatives that a value stands for, without `MISSING`."""
    if type(value) is not Union:
        return () if value is MISSING else (value,)
    if not may_be_missing(value):
        return value.members
    return tuple([member for member in value.members if member is not MISSING])


def options_but_none(value: Value) -> list[Value]:
    if type(value) is not Union:
        return [] if value is MISSING or value is NONE else [value]
    return [member for member in value.members if member is not MISSING and member is not NONE]


def identity(value: Value) -> tuple[int, ...]:
    """Equal for two values that stand for the same objects."""
    if type(value) is Node:
        return (id(value),)
    return (*map(id, options(value)), *([id(value.origin)] if type(value) is Union and is_undecided(value) else []))


def is_undecided(value: Value) -> bool:
    """Whether several of the objects that a value may be can exist together, as those that a loop made do."""
    if type(value) is not Union or value.origin is None:
        return False
    held = _followed(value.members)
    nodes = [member for member in held if type(member) is Node]
    return len(held) > 1 and (len(nodes) < len(held) or not all(a.excludes(b) for a, b in combinations(nodes, 2)))


def is_any_listed(value: Value) -> bool:
    """One node stands for all the variables in a list that TensorFlow gave, so two names for it may differ."""
    return type(value) is Node and value.name == "listed"


def is_same_choice(first: Value, second: Value) -> bool:
    """False where two values may be different ones of the same objects."""
    return getattr(first, "origin", None) is getattr(second, "origin", None) or not (
        is_undecided(first) and is_undecided(second)
    )


def _followed(values: Iterable[Value]) -> list[Value]:
    return [value for value in values if type(value) in MAY_BE_NODES or (type(value) is Object and value.cls)]


def pick(values: Iterable[Value]) -> Value:
    """One of `values`, and not known to be the one that any other pick gives."""
    value = join(values)
    return Union(value.members, object()) if type(value) is Union and value.origin else value


def may_be_missing(value: Value) -> bool:
    if type(value) is Union:
        for member in value.members:
            if member is MISSING:
                return True
    return value is MISSING


def is_opaque(value: Value) -> bool:
    return type(value) is Object and value.cls is None


def join(values: Iterable[Value]) -> Value:
    """The value that stands for any of `values`."""
    given = [*values]
    if len(given) == 1:
        return given[0]
    if len(given) == 2:
        first, second = given
        if first is second:
            return first
        if type(first) not in COMPOSITES and type(second) not in COMPOSITES:
            return _join_two(first, second)
    if len(given := [*dict.fromkeys(given)]) == 1:
        return given[0]
    flat: list[Value] = []
    for value in given:
        if type(value) is Items:
            return _join_items([items for items in given if type(items) is Items])
        flat += value.members if type(value) is Union else (value,)
    members = _without_excess([*dict.fromkeys(flat)] if len(flat) > len(given) else flat)
    if not members:
        return MISSING
    if len(members) == 1:
        return members[0]
    sources = [value for value in _followed(given) if type(value) is not Union or _followed(value.members)]
    if len(sources) == 1:
        origin = object() if _is_input(sources[0]) else getattr(sources[0], "origin", None)
        return Union(tuple(members), origin)
    origins = {getattr(source, "origin", None) for source in sources}
    return Union(tuple(members), (len(origins) == 1 and origins.pop()) or (object() if sources else None))


def _join_two(first: Value, second: Value) -> Value:
    """Most joins are of one plain value from each side of a branch."""
    if type(first) is Object and type(second) is Object and first.cls is None and second.cls is None:
        return second if _richness(second) > _richness(first) else first
    if first == second:
        return first
    is_choice = (type(first) is not Const and len(_followed((first, second))) > 1) or _is_input(first)
    return Union((first, second), object() if is_choice or _is_input(second) else None)


def _is_input(value: Value) -> bool:
    return type(value) is Node and value.kind is Kind.PLACEHOLDER


def plain_options(value: Value) -> list[Value]:
    """What a name may hold in the place of a tensor, as in `keep if training else 1.0`."""
    return [each for each in options(value) if type(each) is Const or is_opaque(each)] if type(value) is Union else []


def _without_excess(members: list[Value]) -> list[Value]:
    """One object that is not modelled stands for all such, and for constants if there are many."""
    if len(members) > MAX_CONSTANTS and [*map(type, members)].count(Const) > MAX_CONSTANTS:
        members = [member for member in members if type(member) is not Const or member is NONE] + [Object()]
    opaque = [member for member in members if type(member) is Object and member.cls is None]
    if len(opaque) < 2:
        return members
    richest = max(opaque, key=_richness)
    return [member for member in members if member is richest or not is_opaque(member)]


def _richness(opaque: Object) -> tuple[bool, bool, int, int, bool]:
    return opaque.role not in ABSENT, opaque.role is not Role.PLAIN, len(opaque.fields), opaque.axes, opaque.is_fetched


def present(value: Value) -> Value:
    """`value` on the paths where it exists."""
    if type(value) is not Union or not may_be_missing(value):
        return value
    members = options(value)
    return members[0] if len(members) == 1 else Union(members, value.origin)


def _join_items(contents: list[Items]) -> Items:
    if all(items.exact for items in contents) and len({len(items.values) for items in contents}) == 1:
        return Items(tuple(join(column) for column in zip(*(items.values for items in contents), strict=True)), True)
    return Items(tuple(dict.fromkeys(value for items in contents for value in items.values)), False)


def content_cells(container: Value) -> list[Cell]:
    if type(container) is Sequence:
        return [container.content]
    return list(container.entries.values()) if type(container) is Table else []


def cells_changed_in_place(value: Value) -> list[Cell]:
    """The content of a list or a dict, or of an array or another object that is not followed."""
    cells: list[Cell] = []
    for option in options(value):
        if type(option) is not Object:
            cells += content_cells(option)
        elif CONTENT in option.fields:
            cells.append(option.fields[CONTENT])
    return cells


MAY_BE_NODES = frozenset({Node, Sequence, Table, Union})
HOLDERS = frozenset({Union, Items, Sequence, Table, Partial, Method, Missing})


def walk(value: Value, *, ever: bool = False) -> list[Value]:
    """`value`'s alternatives and all that its containers hold: now or, with `ever`, at any time."""
    if type(value) not in HOLDERS:
        return [value]
    found: dict[int, Value] = {}
    _gather((value,), ever, found, set())
    return [*found.values()]


def _gather(values: Iterable[Value], ever: bool, found: dict[int, Value], entered: set[int]) -> None:
    for value in values:
        if type(value) not in HOLDERS:
            found[id(value)] = value
        elif value is not MISSING and (key := id(value)) not in entered:
            entered.add(key)
            if type(value) not in COMPOSITES:
                found[key] = value
            _gather(_held_by(value, ever), ever, found, entered)


def _held_by(holder: Value, ever: bool) -> Iterable[Value]:
    if type(holder) is Sequence:
        history = holder.content.history
        return holder.items.values if not ever or len(history) == 1 else [held for _, held in reversed(history)]
    if type(holder) is Union:
        return holder.members
    if type(holder) is Items:
        return holder.values
    if type(holder) is Partial:
        return [holder.callee, *holder.positional, *(held for _, held in holder.keywords)][::-1]
    if type(holder) is Method:
        return (holder.receiver,) if type(holder.receiver) is Node else ()
    cells = content_cells(holder)
    return [held for cell in cells for _, held in reversed(cell.history)] if ever else [cell.value for cell in cells]


def nodes_in(value: Value, *, ever: bool = False) -> list[Node]:
    """The TensorFlow objects among what `walk` finds."""
    if type(value) is Node:
        return [value]
    if type(value) not in HOLDERS or value is MISSING:
        return []
    found: dict[Node, None] = {}
    _gather_nodes(value, ever, found, {id(value)})
    return [*found]


def _gather_nodes(holder: Value, ever: bool, found: dict[Node, None], entered: set[int]) -> None:
    for value in _held_by(holder, ever):
        if type(value) is Node:
            found[value] = None
        elif type(value) in HOLDERS and value is not MISSING and (key := id(value)) not in entered:
            entered.add(key)
            _gather_nodes(value, ever, found, entered)


def has_kind(value: Value, *kinds: Kind) -> bool:
    if type(value) is Union:
        return any(type(member) is Node and member.kind in kinds for member in value.members)
    return type(value) is Node and value.kind in kinds


def has_only_kind(value: Value, kind: Kind) -> bool:
    return all(type(option) is Node and option.kind is kind for option in options(value))


def is_absent(value: Value) -> bool:
    return type(value) is Object and value.role in ABSENT


def without_keywords(alternatives: list[Value]) -> list[Value]:
    """After `if opt == "adam": opt = Adam()`, a run in which the name is still a text can't use it as the object."""
    others = [each for each in alternatives if not (type(each) is Object and each.is_keyword)]
    return others if others and not any(type(each) is Const or is_opaque(each) for each in others) else alternatives


def is_array(value: Value) -> bool:
    if type(value) is Union:
        return any(map(is_array, value.members))
    return type(value) is Object and value.role is Role.ARRAY


def is_iterator(value: Value) -> bool:
    if type(value) is Union:
        return any(map(is_iterator, value.members))
    return value.is_lazy if type(value) is Sequence else type(value) is Object and value.role is Role.ITERATOR


def has_role(value: Value, role: Role) -> bool:
    """Whether a value is, or holds, an object in that role."""
    return any(type(found) is Object and found.role is role for found in walk(value))


def ancestors(nodes: Iterable[Node], stop: frozenset[Node] = frozenset()) -> set[Node]:
    """`nodes` and all that they are computed from. A variable's initial value is not part of reading it."""
    found: set[Node] = set()
    pending = list(nodes)
    while pending:
        node = pending.pop()
        if node not in found:
            found.add(node)
            if node not in stop and node.kind not in STATE_KINDS:
                pending += node.inputs
    return found


def varies(nodes: Iterable[Node]) -> bool:
    return any(node.root or node.kind is Kind.VARIABLE for node in ancestors(nodes))


def literal_text(value: Value | None) -> str:
    return value.value if isinstance(value, Const) and isinstance(value.value, str) else ""
