"""Turns units and fetches into lines of a body: the author's text, with paths such as `self.x` made variables."""

import ast
from collections import defaultdict
from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from functools import cached_property

from migrator.analysis import tensorflow
from migrator.analysis.syntax import certainly_assigned, last_word, names_bound_by, path_root, text_of
from migrator.analysis.trace import Frame, Load, Store
from migrator.analysis.values import External, Kind, Node, Union, content_cells, has_kind, may_be_missing, nodes_in
from migrator.edits.editor import BLANK
from migrator.project.module import Module
from migrator.project.trees import children, nodes_under
from migrator.staging.late_reads import late_reads
from migrator.staging.model import Code, Section, Slot, Unit
from migrator.staging.requests import cannot_split
from migrator.staging.rewrite import Rewrite
from migrator.staging.wiring import self_name
from migrator.writing.bodies import Line, Variables
from migrator.writing.vacancies import vacate


def is_operation(value: object) -> bool:
    return isinstance(value, Node) and value.kind in (Kind.OPERATION, Kind.INITIALIZER)


class CodeWriter:
    def __init__(self, rewrite: Rewrite) -> None:
        self.rewrite, self.plan = rewrite, rewrite.plan
        self.fixed: dict[ast.AST, str] = {}
        self.seeds: dict[tuple[ast.AST, str], str] = {}
        self.handed: dict[ast.AST, dict[str, str]] = defaultdict(dict)
        self._current: dict[ast.AST, str] = {}
        self._threaded: Variables = {}
        self._watched: set[ast.AST] = set()
        self._snapshots: dict[Hashable, str] = {}

    def watch(self, module: Module, node: ast.AST) -> None:
        """Lets `renamed` change how a node is written."""
        if node not in self._watched:
            self._watched.add(node)
            editor = self.rewrite.editor(module)
            editor.replace(node, lambda: self._current.get(node) or editor.render(node))

    def threaded(self, key: str) -> str:
        """The variable for a tensor that the code being written hands down to a helper."""
        return self._threaded.get(key, "None")

    @contextmanager
    def renamed(self, texts: dict[ast.AST, str], variables: Variables) -> Iterator[None]:
        outer = self._current, self._threaded
        self._current, self._threaded = texts, variables
        try:
            yield
        finally:
            self._current, self._threaded = outer

    def settle_fixed_reads(self, section: Section) -> None:
        """Decides how a section gets the values that don't vary: as they are, from `self`, or from a snapshot."""
        for units in section.units.values():
            for unit in units:
                snapshots = self.plan.replay.snapshots.get(unit.statement, {})
                for load in unit.fixed_reads:
                    if not self._link_within(unit, load, units) and not self._inside(load.syntax, snapshots):
                        self._settle(section, unit, load, load.syntax, changes=False, copy=False)
                for load in late_reads(self.plan.links, unit) if section.is_method else ():
                    self._settle(section, unit, load, load.syntax, changes=False, copy=False)
                for expression, copy in snapshots.items():
                    root = path_root(expression)
                    first = next((read for read in unit.fixed_reads if read.syntax is root), None)
                    if first and root not in unit.mentions:
                        self._settle(section, unit, first, expression, changes=True, copy=copy)
                for key, load in unit.seeds.items():
                    self.seeds[unit.statement, key] = self._snapshot(
                        section, unit, load, _if_set(load, key), copy=False
                    )

    def _inside(self, node: ast.AST, snapshots: dict[ast.expr, bool]) -> bool:
        return any(node is inner for expression in snapshots for inner in nodes_under(expression))

    def _link_within(self, unit: Unit, load: Load, units: list[Unit]) -> bool:
        """A value that an earlier statement of the same section defines is a local variable there."""
        latest_first = sorted(load.writers, key=lambda store: -store.time)
        for writer in (self.plan.links.unit_of(store.at, store.time) for store in latest_first):
            for key, slot in writer.outputs.items() if writer and writer in units and writer is not unit else ():
                if slot.cell is load.cell:
                    unit.inputs[key], unit.mentions[load.syntax] = slot, key
                    return True
        return self._link_to_filled(unit, load, units)

    def _link_to_filled(self, unit: Unit, load: Load, units: list[Unit]) -> bool:
        """What the section has put into a container that it was handed is not yet in the outer one."""
        stores = (store for cell in content_cells(load.value) for store in cell.stores if store.time < unit.start)
        for filler in (self.plan.links.unit_of(store.at, store.time) for store in stores):
            slot = filler.inputs.get(key := text_of(load.syntax)) if filler and filler in units else None
            if slot and slot.value is load.value:
                unit.inputs[key], unit.mentions[load.syntax] = slot, key
                return True
        return False

    def _settle(
        self, section: Section, unit: Unit, load: Load, expression: ast.expr, *, changes: bool, copy: bool
    ) -> None:
        is_local = load.cell is not None and load.cell.owner is unit.frame
        needs_self = (
            section.is_method
            and is_local
            and isinstance(expression, ast.Name)
            and expression.id != self_name(unit.frame)
            and not (type(load.value) is External and tensorflow.is_module(load.value))  # Its uses are spelled out.
        )
        if (changes or needs_self) and expression not in self.fixed:
            stored = None if changes else _stored_on_self(unit.frame, load) or self._assigned_beside(unit.frame, load)
            text = self.rewrite.editor(unit.at.module).original(expression)
            self.fixed[expression] = stored or self._snapshot(
                section, unit, load, text, copy=copy, word=last_word(expression)
            )
            self.watch(unit.at.module, expression)

    def _assigned_beside(self, frame: Frame, load: Load) -> str | None:
        """The attribute that was assigned together with a local, as in `self.cell = cell = ...`."""
        assert frame.receiver
        writer = load.writers[0] if len(load.writers) == 1 else None
        targets = getattr(writer.at.statement, "targets", ()) if writer else ()
        if not writer or writer.syntax not in targets or self.plan.links.unit_of(writer.at, writer.time):
            return None
        fields = frame.receiver.fields.items()
        stores = ((name, cell.stores[0]) for name, cell in fields if len(cell.stores) == 1)
        beside = (name for name, store in stores if store.at is writer.at and store.syntax in targets)
        return next((f"{self_name(frame)}.{name}" for name in beside), None)

    def _snapshot(self, section: Section, unit: Unit, load: Load, text: str, *, copy: bool, word: str = "") -> str:
        kept = self.rewrite.put_aside(unit.at.module, load.syntax, needs_copy=copy).replace("{}", text)
        plain = kept.isidentifier()
        key = (
            unit.frame.syntax,
            text,
            section.is_method,
            tuple(w.syntax for w in load.writers) if plain else unit.statement,
        )
        if key not in self._snapshots:
            word = word or last_word(load.syntax)
            if has_kind(load.value, Kind.OPTIMIZER):
                vacate(self.rewrite, word)
            if section.is_method:
                name = f"{self_name(unit.frame)}.{self.rewrite.names.attribute(unit.frame, word)}"
            else:
                name = self.rewrite.names.local(unit.frame, f"{word}_at_build")
            self._snapshots[key] = name
            editor = self.rewrite.editor(unit.at.module)
            if plain and section.is_method and (target := self._only_for_methods(load)):
                editor.replace(target, name)
            else:
                editor.change(unit.statement).before.append(f"{name} = {kept}")
        return self._snapshots[key]

    def _only_for_methods(self, load: Load) -> ast.Name | None:
        """The one assignment of a local that only moved code reads. It can assign the attribute itself."""
        stores, links = load.cell.stores if load.cell else [], self.plan.links
        target = stores[0].syntax if len(stores) == 1 else None
        if (
            not isinstance(target, ast.Name)
            or getattr(stores[0].at.statement, "targets", None) != [target]
            or links.unit_of(stores[0].at, stores[0].time)
        ):
            return None
        uses = {
            node for node in nodes_under(stores[0].frame.syntax) if isinstance(node, ast.Name) and node.id == target.id
        } - {target}
        moved = {
            read.syntax
            for unit in links.units.values()
            if unit.section and unit.section.is_method and not unit.source
            for read in unit.fixed_reads
        }
        return (
            target
            if uses <= moved
            and not any(
                uses & set(nodes_under(outer)) for found in self.plan.replay.snapshots.values() for outer in found
            )
            else None
        )

    def reserved_in(self, code: Code, mentions: dict[ast.AST, str], renames: dict[ast.AST, str]) -> set[str]:
        """The names that the code goes on using for other things."""
        found: set[str] = set()
        pending = [code.syntax, *code.callbacks]
        while pending:
            node = pending.pop()
            if node in renames:
                found.add(renames[node].partition(".")[0])
            elif node not in mentions:
                found.update([node.id] if isinstance(node, ast.Name) else names_bound_by(node))
                pending.extend(children(node))
        return found

    def unit_line(self, activations: list[Unit], inputs: dict[str, Hashable], outputs: dict[str, Hashable]) -> Line:
        unit = activations[0]
        statement, editor = unit.statement, self.rewrite.editor(unit.at.module)
        mentions = {node: key for other in activations for node, key in other.mentions.items()}
        for node in mentions:
            self.watch(unit.at.module, node)
        slots = {key: slot for other in activations for key, slot in other.outputs.items()}
        self._require_plain_targets(unit, mentions)
        computed = self.plan.layout.computed_in(unit.start, unit.end)
        changes_input = any(node.name == "changed" and node.at is unit.at for node in computed)
        is_plain = isinstance(statement, ast.Assign | ast.AnnAssign) and not unit.callbacks and not changes_input
        is_update = (
            isinstance(statement, ast.Assign)
            and is_plain
            and len(slots) == 1
            and all(
                is_operation(slot.value) or all(node.effect for node in nodes_in(slot.value)) for slot in slots.values()
            )
            and statement.targets[0] in mentions
        )

        seeds = {key: self.seeds[statement, key] for key in slots.keys() - inputs if (statement, key) in self.seeds}

        still_global = self.plan.layout.choices.still_global
        shared = sorted(set(map(last_word, still_global.intersection(nodes_under(statement))))) if still_global else []

        def write(reads: Variables, writes: Variables) -> str:
            reads = seeds | reads
            stores = reads | writes
            texts = {
                node: (reads if is_plain and isinstance(getattr(node, "ctx", None), ast.Load) else stores).get(
                    key, "None"
                )
                for node, key in mentions.items()
            }
            with self.renamed(self.fixed | texts, reads):
                if is_update and not writes:
                    assert isinstance(statement, ast.Assign)
                    return editor.moved_text(statement, editor.render(statement.value))
                return "\n".join(
                    [
                        *(f"global {name}" for name in shared),
                        *(f"{editor.moved_text(callback)}\n{BLANK}" for callback in unit.callbacks),
                        editor.moved_text(statement),
                    ]
                )

        certain = certainly_assigned([statement])
        made = (slot for other in activations for slot in other.outputs.values())
        wanted = {slot.key for slot in made if slot.kept or slot in self._read_slots}
        initial = {key: "None" for key in outputs if key not in certain and key not in inputs and key in wanted}
        initial |= {} if is_plain else {key: seeds[key] for key in outputs if key in seeds}
        names = {key: slot.name for key, slot in slots.items()}
        reserved = self.reserved_in(unit, mentions, self.fixed)
        reserved |= {text.partition(".")[0] for text in (initial | seeds).values()}
        return Line(write, inputs, outputs, names, initial, reserved, not is_plain, is_update, statement)

    @cached_property
    def _read_slots(self) -> set[Slot]:
        return {slot for code in self.plan.codes for slot in code.inputs.values()}

    def _require_plain_targets(self, unit: Unit, mentions: dict[ast.AST, str]) -> None:
        """A function or import inside a moved statement can't be used by the code that stays."""
        for event in self.plan.layout.trace.events[unit.start : unit.end]:
            if (
                isinstance(event, Store)
                and event.cell.owner is event.frame is unit.frame
                and event.syntax not in mentions
                and event.syntax not in self.plan.layout.choices.still_global
            ):
                reader = self.plan.links.last_reads.get(event)
                if reader and reader.time >= unit.end:
                    raise cannot_split(
                        reader.at, reader.syntax, f"`{event.cell.name}` is defined inside graph code that has to move"
                    )


def _if_set(load: Load, path: str) -> str:
    """An attribute that only a branch has set so far is None otherwise."""
    owner, _, name = path.rpartition(".")
    is_unsure = isinstance(load.syntax, ast.Attribute) and type(load.value) is Union and may_be_missing(load.value)
    return f'getattr({owner}, "{name}", None)' if is_unsure else path


def _stored_on_self(frame: Frame, load: Load) -> str | None:
    """The attribute that already holds a local, as after `self.rate = rate`."""
    assert frame.receiver and load.cell
    for name, cell in frame.receiver.fields.items():
        if (
            len(cell.stores) == 1
            and len(load.cell.stores) == 1
            and cell.stores[0].frame is frame
            and cell.stores[0].time < load.time
        ):
            statement = cell.stores[0].at.statement
            is_copy = (
                isinstance(statement, ast.Assign)
                and isinstance(statement.value, ast.Name)
                and statement.value.id == load.cell.name
            )
            if is_copy and len(cell.stores[0].at.enclosing()) == 1:
                return f"{self_name(frame)}.{name}"
    return None
