"""Tells which unit's output, or which placeholders, a value is."""

import ast

from migrator.analysis.syntax import last_word
from migrator.analysis.trace import LOOPS, Load, Occurrence, Store
from migrator.analysis.values import (
    NONE,
    Container,
    Kind,
    Node,
    Object,
    Partial,
    Union,
    Value,
    content_cells,
    has_kind,
    identity,
    is_undecided,
    nodes_in,
    options,
    outermost,
    plain_options,
    walk,
)
from migrator.project.trees import nodes_under, remembered
from migrator.staging.layout import Layout
from migrator.staging.model import Slot, Unit
from migrator.staging.substitutes import inputs_beside
from migrator.staging.units import suggest_name


class SlotFinder:
    def __init__(self, layout: Layout, units: dict[Occurrence, Unit]) -> None:
        self.layout, self.units = layout, units
        keys = (feed.key for site in layout.trace.sites for feed in site.feeds)
        self._fed_wholes = {outermost(n) for key in keys for n in nodes_in(key) if n.kind is not Kind.PLACEHOLDER}
        self.by_value: dict[tuple[int, ...], Slot] = {}
        self._inputs: dict[object, Slot] = {}
        self._no_inputs: dict[int, Value] = {}  # A network's dict of layers is read again for each layer.
        for unit in sorted(units.values(), key=lambda unit: unit.start):
            for slot in unit.outputs.values():
                # A member of a structure may have no other name.
                is_own = not isinstance(slot.value, Node) or slot.value.time >= unit.start or slot.value.whole
                if layout.bears(slot.value) and is_own and not _is_one_member(layout, slot):
                    self.by_value.setdefault(identity(slot.value), slot)
                if type(slot.value) is Node:
                    slot.substitutes = layout.substitutes.get(slot.value, frozenset())
                    if not is_own and self._may_go_by_an_alias(slot.value) and not _is_one_member(layout, slot):
                        self.by_value.setdefault(identity(slot.value), slot)

    def _may_go_by_an_alias(self, node: Node) -> bool:
        """What only an object holds is first named where it is read from that. A feed would miss the other reads."""
        return node in self.layout.varying and node.kind is not Kind.PLACEHOLDER and node not in self._fed_wholes

    def unit_of(self, occurrence: Occurrence, time: int) -> Unit | None:
        unit = self.units.get(self.layout.level(occurrence))
        return unit if unit and time >= unit.start else None

    def find(self, load: Load) -> Slot | None:
        """The slot that a read gets, if it can be told."""
        if isinstance(load.syntax, ast.Subscript) and load.cell is None:
            return None
        writers = sorted(load.writers, key=lambda writer: writer.time)
        level = self.layout.level(load.at)
        writers = [writer for writer in writers if writer.time < level.start or self.layout.is_open(level)]
        units = list(dict.fromkeys(self.unit_of(writer.at, writer.time) for writer in writers))
        if units and (last := self.unit_of(writers[-1].at, writers[-1].time)) and not has_other_owners(load):
            slot = next((output for output in last.outputs.values() if output.cell is load.cell), None)
            if slot and (len(units) == 1 or self._dominates(last, load) or self._merge(units)):
                # Two names for one fed tensor have to be one parameter.
                is_fed = any(outermost(node) in self._fed_wholes for node in nodes_in(slot.value))
                return self.by_value.get(identity(slot.value), slot) if is_fed else slot
        if type(load.value) is Node and any(_keeps_some_passes(writer, load) for writer in writers):
            return None
        slot = self.find_value(load.value, load)
        # A run is followed once for each model that a name may hold, but they were all made by one statement.
        if (
            slot is None
            and type(load.value) is Object
            and len(writers) == 1
            and load.value in options(writers[0].value)
        ):
            return _if_made_before(self.by_value.get(identity(writers[0].value)), load)
        return slot

    def _dominates(self, last: Unit, load: Load) -> bool:
        """Whether `last` certainly runs before the read, so that earlier writers matter only by way of it."""
        around = [above for above in last.at.enclosing()[1:] if not isinstance(above.statement, ast.With | ast.Pass)]
        return all(above.covers(load.time) for above in around) and not self.layout.conditions(last.at, load.time)

    def _merge(self, units: list[Unit | None]) -> bool:
        """Branches that each open a pipeline for the same names count as one source."""
        last = units[-1]
        assert last
        if not all(
            unit and unit.source and unit.frame is last.frame and unit.outputs.keys() == last.outputs.keys()
            for unit in units
        ):
            return False
        for unit in units[:-1]:
            assert unit
            unit.merged_into = last
        for slot in last.outputs.values():
            assert slot.cell
            self.by_value.update(
                {
                    identity(value): slot
                    for time, value in slot.cell.history
                    if time >= last.start and set(options(slot.value)) <= set(options(value))
                }
            )
        return True

    def find_value(self, value: Value, load: Load | None = None) -> Slot | None:
        if slot := self.by_value.get(identity(value)):
            # A unit may give a placeholder another name. Until then it is the input that it was.
            return (_if_made_before(slot, load) or self._input(value, load)) if load else slot
        if slot := self._input(value, load) or self._element_or_input(value):
            return slot
        choices = [option for option in options(value) if self.layout.bears(option)]
        if len(choices) == len(options(value)) == 1 and choices[0] is not value:
            return self.find_value(choices[0], load)
        return None

    def _element_or_input(self, value: Value) -> Slot | None:
        inputs, element = inputs_beside(value) if self.layout.substitutes else (frozenset(), None)
        is_substituted = element and inputs <= self.layout.substitutes.get(element, frozenset())
        return self.by_value.get(identity(element)) if element and is_substituted else None

    def _input(self, value: Value, load: Load | None) -> Slot | None:
        if id(value) in self._no_inputs:
            return None
        held = walk(value, ever=True)
        # Variables may stand beside the placeholders, as in a list of gradients to be fed and applied.
        nodes = [node for node in held if isinstance(node, Node) and node.kind is not Kind.VARIABLE]
        if (
            not nodes
            or any(node.kind is not Kind.PLACEHOLDER for node in nodes)
            or any(isinstance(v, Partial) or (isinstance(v, Object) and v.cls) for v in held)
        ):
            self._no_inputs[id(value)] = value
            return None
        containers = [found for found in held if isinstance(found, Container)]
        made = [store for container in containers for cell in content_cells(container) for store in cell.stores]
        if any(self.unit_of(c.born, c.born.end - 1) for c in containers) or any(
            self.unit_of(s.at, s.time) for s in made
        ):
            return None
        if not containers and has_kind(value, Kind.VARIABLE):
            return None
        is_one_of_many = is_undecided(value)
        if not containers and load and not is_one_of_many and any(is_repeated(node, load.at) for node in nodes):
            return None
        time = load.time if load else max(node.time for node in nodes)
        exists = not containers and not any(self.layout.conditions(node.at, time) for node in nodes)
        # None stands for a placeholder that was never made. Anything else is a choice, and so another input.
        is_choice = not containers and any(exists or each is not NONE for each in plain_options(value))
        key = tuple(containers) or frozenset(nodes), (is_one_of_many or is_choice) and getattr(value, "origin", None)
        if key not in self._inputs:
            name = last_word(load.syntax) if load else "inputs"
            name = name if is_choice else self._own_name(value) or name
            self._inputs[key] = Slot(name, value, placeholders=frozenset(nodes), is_choice=is_choice)
        return self._inputs[key]

    def _own_name(self, value: Value) -> str | None:
        """What the author called a placeholder, or a container of them, where it was made."""
        first = options(value)[0]
        at = first.at if isinstance(first, Node) else first.born if isinstance(first, Container) else None
        for event in self.layout.trace.events[at.start : at.end] if at else []:
            if isinstance(event, Store) and event.value is first and isinstance(event.syntax, ast.expr):
                return last_word(event.syntax)
        if (
            isinstance(first, Node)
            and at
            and isinstance(first.syntax, ast.expr)
            and (name := suggest_name(at, first.syntax)) != "inputs"
        ):
            return name
        return None


def _is_one_member(layout: Layout, slot: Slot) -> bool:
    """One value stands for all those that a loop makes, so another pick from them is not known to be this one."""
    member = slot.value
    own = [each for each in (slot.cell.stores if slot.cell else ()) if slot.unit and each.time < slot.unit.end]
    if own and type(own[-1].at.statement) is ast.For:
        return True
    picks = [each.at for each in own if each.value is member and _is_picked(each)]
    born = member.born if isinstance(member, Container | Object) else None
    if not picks or not born:
        return False
    if type(member) is Object and sum(each.value is member and _is_picked(each) for each in layout.trace.writes) < 2:
        return False
    inner = _comprehensions(member.syntax) if isinstance(member, Container) else set()
    return bool(_comprehensions(born.statement) - inner or born.loops() - picks[0].loops())


def _is_picked(store: Store) -> bool:
    return type(getattr(store.at.statement, "value", None)) is ast.Subscript


def has_other_owners(load: Load) -> bool:
    """Whether the read is of one of several objects' attributes, so that its own cell is only one of the places."""
    if type(load.value) is not Union or type(load.syntax) is not ast.Attribute or load.cell is None:
        return False
    return not set(nodes_in(load.value)) <= set(nodes_in(load.cell.at(load.time), ever=True))


def _keeps_some_passes(store: Store, load: Load) -> bool:
    """A loop inside another is followed once. What it stores under a test need not be what its names end up with."""
    loops = store.at.loops() - load.at.loops()
    tests = (at for at in store.at.ancestry() if isinstance(at.statement, ast.If))
    is_one_of_many = type(store.value) is Node and is_repeated(store.value, load.at)
    return is_one_of_many and any(loop.covers(test.start) for test in tests for loop in loops)


def _if_made_before(slot: Slot | None, load: Load) -> Slot | None:
    """A container or an object gets its first name late if a helper made it, or if it went straight into a dict."""
    return None if slot and slot.unit and load.time < slot.unit.end and not slot.unit.source else slot


def is_repeated(node: Node, reader: Occurrence) -> bool:
    """Whether one abstract object stands for many, as seen from `reader`."""
    loops = {above for above in node.at.enclosing() if isinstance(above.statement, LOOPS)}
    # A comprehension in its own arguments may only work out its shape.
    return not _comprehensions(node.at.statement) <= _comprehensions(node.syntax) or not loops <= reader.loops()


@remembered
def _comprehensions(code: ast.AST) -> set[ast.AST]:
    return {each for each in nodes_under(code) if type(each) is ast.comprehension}
