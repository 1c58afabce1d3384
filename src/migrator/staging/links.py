"""Links each value that a piece of code reads to the unit or placeholder that it comes from.

Statements that only pass tensors along are bypassed: a read is linked by the identity of its value. Where that
fails, those statements become units themselves and planning starts again.
"""

import ast
from collections import defaultdict
from dataclasses import dataclass

from migrator.analysis.syntax import certainly_assigned, last_word, nodes_under, path_root
from migrator.analysis.trace import LOOPS, Frame, Load, Occurrence, Store
from migrator.analysis.values import (
    Container,
    Kind,
    Method,
    Node,
    Object,
    Value,
    content_cells,
    nodes_in,
    options,
    walk,
)
from migrator.staging.layout import Layout
from migrator.staging.model import Code, Slot, Unit
from migrator.staging.requests import Hoist, Preparation, Prepare, Replan, cannot_split
from migrator.staging.units import suggest_name


@dataclass(frozen=True)
class Thread:
    """A helper reads a tensor from outside itself; it has to be handed down from `code`, as the input `key`."""

    code: Code
    load: Load
    key: str


class Links:
    def __init__(self, layout: Layout, units: dict[Occurrence, Unit]) -> None:
        self.layout, self.units = layout, units
        self.threads: list[Thread] = []
        self.by_value: dict[int, Slot] = {}
        self._inputs: dict[object, Slot] = {}
        self._preparations: list[Preparation] = []
        self._changed = False
        self.fed = {node.syntax for site in layout.trace.sites for feed in site.feeds for node in nodes_in(feed.key)}
        self.last_reads = {writer: e for e in layout.trace.events if isinstance(e, Load) for writer in e.writers}
        for unit in sorted(units.values(), key=lambda unit: unit.start):
            for slot in unit.outputs.values():
                made = (node.time for node in nodes_in(slot.value))
                if layout.bears(slot.value) and (not isinstance(slot.value, Node) or next(made) >= unit.start):
                    self.by_value.setdefault(id(slot.value), slot)

    def finish(self) -> None:
        if self._preparations:
            raise Prepare(self._preparations)
        if self._changed:
            raise Replan

    def unit_of(self, occurrence: Occurrence, time: int) -> Unit | None:
        unit = self.units.get(self.layout.level(occurrence))
        return unit if unit and time >= unit.start else None

    def link(self, code: Code) -> None:
        tree = code.at.module.tree
        loads = [event for event in self.layout.trace.events[code.start : code.end] if isinstance(event, Load)]
        code.callbacks = self._callbacks(code, loads) if isinstance(code, Unit) else []
        own = {node for part in [code.syntax, *code.callbacks] for node in nodes_under(part)}
        loads = [
            load
            for load in loads
            if not any(writer.at.statement in code.callbacks for writer in load.writers if writer.time < code.start)
        ]
        rebound = {node.id for node in own if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}
        written = {slot.cell: key for key, slot in code.outputs.items()}
        covered: set[ast.AST] = set()
        by_syntax = defaultdict(list)
        for load in loads:
            by_syntax[load.syntax].append(load)
        for load in reversed(loads):
            direct = load.syntax in own and load.frame.module.tree is tree
            if direct and load.cell in written and ast.unparse(load.syntax) == written[load.cell]:
                code.mentions[load.syntax] = written[load.cell]
            if (
                load.syntax in covered
                or isinstance(load.value, Method)
                or self._is_internal(code, load)
                or (not direct and _called_from(load, covered))
            ):
                continue
            root = path_root(load.syntax)
            stable = direct and (
                load.syntax is root
                or (
                    root is not None
                    and root.id not in rebound
                    and not any(self._is_internal(code, other) for other in by_syntax[root])
                )
            )
            stable |= direct and root is None and load.cell is None and isinstance(load.syntax, ast.Call | ast.Constant)
            stable &= load.syntax is root or load.cell in written or self._is_steady(code, load, by_syntax[load.syntax])
            if not self.layout.bears(load.value):
                self._fixed(code, load, direct, stable, covered)
            elif stable and (slot := self.find(load)):
                self._add_input(code, ast.unparse(load.syntax), slot, load)
                code.mentions[load.syntax] = ast.unparse(load.syntax)
                covered.update(inner for inner in nodes_under(load.syntax) if inner is not load.syntax)
                covered.update(
                    [load.syntax] if load.cell not in written and not isinstance(load.syntax, ast.Name) else []
                )
            else:
                self._indirect(code, load, direct)
        self._carry_over(code)
        self._require_all_linked(code, loads)

    def _callbacks(self, code: Code, loads: list[Load]) -> list[ast.stmt]:
        """Local functions that read tensors from around them, and are called by TensorFlow or through a lambda."""
        found: dict[ast.stmt, None] = {}
        for load in loads:
            frame = next((scope for scope in load.frame.scopes() if scope.lexical is code.frame), None)
            function = (
                frame.function if frame and not (frame.direct and isinstance(frame.syntax, ast.FunctionDef)) else None
            )
            if (
                function
                and isinstance(load.syntax, ast.Name)
                and function.defined.start < code.start
                and self.layout.bears(load.value)
                and not self._is_internal(code, load)
            ):
                statement = function.defined.statement
                if (
                    function.syntax in (statement, getattr(statement, "value", None))
                    and function.defined.frame is code.frame
                ):
                    found[statement] = None
        return list(found)

    def _is_steady(self, code: Code, load: Load, repeats: list[Load]) -> bool:
        """Whether a path gives the same value throughout the code."""
        stores = load.cell.stores if load.cell else []
        return all(other.value is load.value for other in repeats) and not any(
            code.start <= s.time < code.end for s in stores
        )

    def _is_internal(self, code: Code, load: Load) -> bool:
        if load.cell is None:
            return all(node.time >= code.start for node in nodes_in(load.value)) and bool(nodes_in(load.value))
        if load.writers:
            return all(writer.time >= code.start for writer in load.writers)
        return load.cell.born >= code.start

    def _fixed(self, code: Code, load: Load, direct: bool, stable: bool, covered: set[ast.AST]) -> None:
        (code.fixed_reads if direct else code.helper_reads).append(load)
        key = ast.unparse(load.syntax) if direct else ""
        if key in code.outputs and load.cell is code.outputs[key].cell:
            code.fixed_reads.pop()
            self._seed(code, key, load)
        elif stable and nodes_in(load.value) and not isinstance(load.syntax, ast.Name):
            # A variable on an object that a step makes: it needs that object built, not run.
            covered.update(nodes_under(load.syntax))
            root = path_root(load.syntax)
            events = self.layout.trace.events[max(code.start, load.time - 8) : load.time]
            code.fixed_reads += [event for event in events if isinstance(event, Load) and event.syntax is root][-1:]

    def _seed(self, code: Code, key: str, load: Load) -> None:
        """The code updates a name whose earlier value is fixed, as `total = 0` before a loop."""
        outer = [writer for writer in load.writers if writer.time < code.start]
        last = self.unit_of(outer[-1].at, outer[-1].time) if outer else None
        if last and key in last.outputs and last.frame is code.frame:
            code.inputs[key] = last.outputs[key]
        elif (
            len(outer) == 1
            and not last
            and self._can_promote(outer[0])
            and isinstance(outer[0].at.statement, ast.Assign)
            and not any(isinstance(node, ast.Call) for node in nodes_under(outer[0].at.statement))
        ):
            self._promote(outer[0].at)
        else:
            code.seeds[key] = load

    def _carry_over(self, code: Code) -> None:
        """An output that is only sometimes assigned keeps its earlier value otherwise."""
        certain = certainly_assigned([code.syntax]) if isinstance(code.syntax, ast.stmt) else set()
        for key, slot in code.outputs.items():
            assert slot.cell
            before = [store for store in slot.cell.stores if store.time < code.start][-1:]
            value = slot.cell.at(code.start - 1)
            survives = set(options(value)) & set(options(slot.value))
            if (
                key not in certain
                and key not in code.inputs
                and key not in code.seeds
                and before
                and survives
                and self._is_read_later(code, slot)
            ):
                syntax = next(node for node, text in code.mentions.items() if text == key)
                assert isinstance(syntax, ast.expr)
                load = Load(code.at, code.frame, syntax, code.start, slot.cell, value, tuple(before))
                if not self.layout.bears(value):
                    self._seed(code, key, load)
                elif found := self.find(load):
                    self._add_input(code, key, found, load)
                else:
                    self._promote_writers(code, load)

    def _is_read_later(self, code: Code, slot: Slot) -> bool:
        stores = slot.cell.stores if slot.cell else []
        return any(
            store in self.last_reads and self.last_reads[store].time >= code.end
            for store in stores
            if code.start <= store.time < code.end
        )

    def _add_input(self, code: Code, key: str, slot: Slot, load: Load) -> None:
        if code.inputs.setdefault(key, slot) is not slot and key not in code.outputs:
            raise cannot_split(load.at, load.syntax, f"`{ast.unparse(load.syntax)}` stands for different tensors here")
        code.inputs[key] = slot
        if slot.unit:
            self._follow_contents(code, load)

    def find(self, load: Load) -> Slot | None:
        """The slot that a read gets, if it can be told."""
        if isinstance(load.syntax, ast.Subscript) and load.cell is None:
            return None
        writers = sorted(load.writers, key=lambda writer: writer.time)
        level = self.layout.level(load.at)
        writers = [writer for writer in writers if writer.time < level.start or self.layout.is_open(level)]
        units = list(dict.fromkeys(self.unit_of(writer.at, writer.time) for writer in writers))
        if units and (last := units[-1]):
            slot = next((output for output in last.outputs.values() if output.cell is load.cell), None)
            if slot and (len(units) == 1 or self._dominates(last, load) or self._merge(units)):
                return slot
        return self.find_value(load.value, load)

    def _dominates(self, last: Unit, load: Load) -> bool:
        """Whether `last` certainly runs before the read, so that earlier writers matter only by way of it."""
        around = [above for above in last.at.enclosing()[1:] if not isinstance(above.statement, ast.With | ast.Pass)]
        return all(above.covers(load.time) for above in around)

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
                    id(value): slot
                    for time, value in slot.cell.history
                    if time >= last.start and set(options(slot.value)) <= set(options(value))
                }
            )
        return True

    def find_value(self, value: Value, load: Load | None = None) -> Slot | None:
        if id(value) in self.by_value:
            return self.by_value[id(value)]
        if slot := self._input(value, load):
            return slot
        choices = [option for option in options(value) if self.layout.bears(option)]
        if len(choices) == len(options(value)) == 1 and choices[0] is not value:
            return self.find_value(choices[0], load)
        return None

    def _input(self, value: Value, load: Load | None) -> Slot | None:
        held = list(walk(value, ever=True))
        nodes = [node for node in held if isinstance(node, Node)]
        if (
            not nodes
            or any(node.kind is not Kind.PLACEHOLDER for node in nodes)
            or any(isinstance(v, Object) and v.cls for v in held)
        ):
            return None
        containers = [found for found in held if isinstance(found, Container)]
        made = [store for container in containers for cell in content_cells(container) for store in cell.stores]
        if any(self.unit_of(c.born, c.born.end - 1) for c in containers) or any(
            self.unit_of(s.at, s.time) for s in made
        ):
            return None
        if not containers and load and any(is_repeated(node, load.at) for node in nodes):
            return None
        identity = tuple(containers) or frozenset(nodes)
        if identity not in self._inputs:
            name = last_word(load.syntax) if load else "inputs"
            self._inputs[identity] = Slot(self._own_name(value) or name, value, placeholders=frozenset(nodes))
        return self._inputs[identity]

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

    def _indirect(self, code: Code, load: Load, direct: bool) -> None:
        """A read that can't become a local variable of the step."""
        cell = load.cell
        if isinstance(load.syntax, ast.Subscript) and not self._held_by_output(load) or cell is None:
            return
        outer = [writer for writer in load.writers if writer.time < code.start]
        writers = [self.unit_of(writer.at, writer.time) for writer in outer]
        is_variable = isinstance(cell.owner, Frame)
        if not outer or all(isinstance(writer.syntax, ast.FunctionDef) for writer in outer):
            return
        if (
            all(writers)
            and not is_variable
            and (direct or not any(node.syntax in self.fed for node in nodes_in(load.value)))
        ):
            self._reside(code, outer)
            self._follow_contents(code, load)
        elif not direct and (slot := self.find(load)):
            key = f"^{last_word(load.syntax)}"
            self._add_input(code, key, slot, load)
            self.threads.append(Thread(code, load, key))
        elif all(writers) and not any(
            isinstance(w.syntax, ast.Name) and w.frame is u.frame for w, u in zip(outer, writers, strict=True) if u
        ):
            self._reside(code, outer)
        else:
            self._promote_writers(code, load)

    def _held_by_output(self, load: Load) -> bool:
        units = (self.unit_of(writer.at, writer.time) for writer in load.writers)
        return any(unit and any(slot.cell is load.cell for slot in unit.outputs.values()) for unit in units)

    def _reside(self, code: Code, writers: list[Store]) -> None:
        for writer in writers:
            unit = self.unit_of(writer.at, writer.time)
            assert unit
            if unit is not code:
                code.after.add(unit)
            if writer.syntax in unit.mentions:
                self.layout.choices.resident.add(writer.syntax)
                self._changed = True

    def _follow_contents(self, code: Code, load: Load) -> None:
        """Reading a container means needing every statement that filled it."""
        for container in walk(load.value, ever=True):
            if (
                not isinstance(container, Container)
                or container.born.start >= code.start
                or not self.layout.bears(container)
            ):
                continue
            if self._input(container, None):
                continue
            if not self.unit_of(container.born, container.born.end - 1):
                self._promote_container(code, container)
            for store in (store for cell in content_cells(container) for store in cell.stores):
                if store.time >= code.start:
                    continue
                if self.unit_of(store.at, store.time):
                    self._reside(code, [store])
                elif self._can_promote(store):
                    self._promote(store.at)
                else:
                    raise cannot_split(
                        store.at, store.syntax, "this container holds both placeholders and computed tensors"
                    )

    def _can_promote(self, store: Store) -> bool:
        level = self.layout.level(store.at)
        return not self.layout.is_open(level) and not isinstance(
            level.statement, ast.Return | ast.Import | ast.ImportFrom
        )

    def _promote(self, occurrence: Occurrence) -> None:
        level = self.layout.level(occurrence)
        choices, statement = self.layout.choices, level.statement
        # A method that sets up its object, such as a base class's constructor, is taken apart and not run again.
        setup = [
            f.syntax
            for f in self.layout.called_by[level]
            if f.receiver and f.receiver is level.frame.receiver and f.direct and f.start <= occurrence.start < f.end
        ]
        if choices.split and not choices.opened.issuperset(setup) and not self.layout.is_unit(level):
            choices.opened.update(setup)
            self._changed = True
            return
        if setup and self._changed:
            return
        self._changed |= statement not in self.layout.choices.promoted
        self.layout.choices.promoted.add(statement)

    def _promote_container(self, code: Code, container: Container) -> None:
        level = self.layout.level(container.born)
        if not self.layout.is_open(level) and not isinstance(level.statement, ast.Return):
            self._promote(container.born)
        elif (
            level is container.born
            and isinstance(container.syntax, ast.expr)
            and not _is_anchored(self.layout, container.syntax)
        ):
            self._preparations.append(Hoist(level.module, container.syntax, "tensors"))
        else:
            raise cannot_split(
                container.born, container.syntax, "this container holds both placeholders and computed tensors"
            )

    def _promote_writers(self, code: Code, load: Load) -> None:
        containers = [found for found in options(load.value) if isinstance(found, Container)]
        outer = [writer for writer in load.writers if writer.time < code.start]
        plain = [writer for writer in outer if not self.unit_of(writer.at, writer.time)]
        if len(containers) == 1 and not self.unit_of(containers[0].born, containers[0].born.end - 1):
            self._promote_container(code, containers[0])
        elif plain and all(self._can_promote(writer) for writer in plain):
            for writer in plain:
                self._promote(writer.at)
        elif not self._promote_origin(load):
            text = ast.unparse(load.syntax)
            raise cannot_split(
                load.at, load.syntax, f"`{text}` may be one of several tensors, built in different places"
            )

    def _promote_origin(self, load: Load) -> bool:
        """A member picked from a structure, then passed on as an argument or result: the picking has to move."""
        for event in reversed(self.layout.trace.events[: load.time]):
            if isinstance(event, Load) and event.value is load.value and not isinstance(event.syntax, ast.Name):
                level = self.layout.level(event.at)
                if level is event.at and (self.layout.is_open(level) or isinstance(level.statement, ast.Return)):
                    self._preparations.append(Hoist(level.module, event.syntax, last_word(load.syntax)))
                    return True
        first = next((e for e in self.layout.trace.events if isinstance(e, Store) and e.value is load.value), None)
        if first and self._can_promote(first) and not self.unit_of(first.at, first.time):
            self._promote(first.at)
            return True
        return False

    def _require_all_linked(self, code: Code, loads: list[Load]) -> None:
        """Tensors can also arrive as default arguments, or inside objects that TensorFlow made."""
        seen = {node for load in loads for node in nodes_in(load.value, ever=True)}
        for node in self.layout.computed_in(code.start, code.end):
            for given in node.inputs:
                if given.time < code.start and given in self.layout.varying and given not in seen:
                    raise cannot_split(
                        node.at, node.syntax, "a tensor reaches this code by a way that can't be followed"
                    )


def _is_anchored(layout: Layout, expression: ast.expr) -> bool:
    anchors = {syntax for _, syntax in layout.trace.anchors}
    return any(inner in anchors for inner in nodes_under(expression))


def _called_from(load: Load, covered: set[ast.AST]) -> bool:
    """Whether the read happens in a property whose whole use is replaced."""
    frame: Frame | None = load.frame
    while frame and frame.function and frame.call not in covered:
        frame = frame.calling_frame
    return bool(frame and frame.call in covered)


def is_repeated(node: Node, reader: Occurrence) -> bool:
    """Whether one abstract object stands for many, as seen from `reader`."""
    loops = {above for above in node.at.enclosing() if isinstance(above.statement, LOOPS)}
    in_comprehension = any(isinstance(inner, ast.comprehension) for inner in nodes_under(node.at.statement))
    return in_comprehension or not loops <= reader.loops()
