"""Links each value that a piece of code reads to the unit or placeholder that it comes from.

Statements that only pass tensors along are bypassed: a read is linked by the identity of its value. Where that
fails, those statements become units themselves and planning starts again.
"""

import ast
from collections import defaultdict
from dataclasses import dataclass
from itertools import islice

from migrator.analysis.syntax import certainly_assigned, last_word, path_root, text_of
from migrator.analysis.trace import Frame, Load, Occurrence, Store, cells_of
from migrator.analysis.values import (
    ANY_KEY,
    CONTENT,
    NONE,
    Const,
    Container,
    External,
    Kind,
    Method,
    Node,
    Object,
    Sequence,
    Table,
    content_cells,
    has_kind,
    is_absent,
    may_be_missing,
    nodes_in,
    options,
    walk,
)
from migrator.project.trees import nodes_under, parents_in
from migrator.staging.callbacks import callbacks_of, closure_of
from migrator.staging.conditional_reads import (
    class_default_for,
    declaration_for,
    is_class_default,
    is_conditional,
    keep_in_its_branch,
)
from migrator.staging.early_inputs import request_inputs_first
from migrator.staging.layout import Layout
from migrator.staging.link_checks import require_all_linked, require_no_later_inputs, require_no_probed_inputs
from migrator.staging.model import Code, Slot, Unit, is_internal
from migrator.staging.plain_containers import changes_to
from migrator.staging.promotion import Promoter
from migrator.staging.requests import Replan, cannot_split


@dataclass(frozen=True)
class Thread:
    """A helper reads a tensor from outside itself; it has to be handed down from `code`, as the input `key`."""

    code: Code
    load: Load
    key: str


class Links(Promoter):
    def __init__(self, layout: Layout, units: dict[Occurrence, Unit]) -> None:
        super().__init__(layout, units)
        self.threads: list[Thread] = []
        self.fed = {node.syntax for site in layout.trace.sites for feed in site.feeds for node in nodes_in(feed.key)}
        self.last_reads = layout.trace.last_reads
        self._followed: set[int] = set()
        self._running: set[ast.expr] = set()
        self._moving_along: dict[ast.stmt, list[ast.stmt]] = {}
        self._mixed: dict[Table, bool] = {}

    def _callbacks(self, unit: Unit) -> list[ast.stmt]:
        """A statement is written once, so what has to move with it in one execution does so in all."""
        if unit.statement not in self._moving_along:
            alike = (self.units[at] for at in self.layout.trace.occurrences[unit.statement] if at in self.units)
            found = (callbacks_of(self.layout, each, self._outer_reads(each)) for each in dict.fromkeys([unit, *alike]))
            self._moving_along[unit.statement] = [*dict.fromkeys(each for group in found for each in group)]
        return self._moving_along[unit.statement]

    def _outer_reads(self, code: Code) -> list[Load]:
        events = self.layout.trace.events[code.start : code.end]
        return [event for event in events if type(event) is Load and not _stays_in_helper(event, code)]

    def link(self, code: Code) -> None:
        tree = code.frame.module.tree
        self._followed.clear()
        reads = [event for event in self.layout.trace.events[code.start : code.end] if type(event) is Load]
        loads = [load for load in reads if not _stays_in_helper(load, code)]
        code.callbacks = self._callbacks(code) if isinstance(code, Unit) else []
        own = {node for part in [code.syntax, *code.callbacks] for node in nodes_under(part)}
        if code.callbacks:
            loads = reads = [
                load
                for load in reads
                if not any(writer.at.statement in code.callbacks for writer in load.writers if writer.time < code.start)
            ]
        rebound = {node.id for node in own if type(node) is ast.Name and type(node.ctx) is ast.Store}
        written = {slot.cell: key for key, slot in code.outputs.items()}
        self._find_running_attributes(code, [load for load in loads if load.syntax not in own])
        self._keep_what_helpers_set(code)
        covered: set[ast.AST] = set()
        by_syntax = defaultdict(list)
        for load in loads:
            by_syntax[load.syntax].append(load)
        for load in reversed(loads):
            direct = load.syntax in own and load.frame.module.tree is tree
            if direct and load.cell in written and text_of(load.syntax) == written[load.cell]:
                code.mentions[load.syntax] = written[load.cell]
            require_no_later_inputs(self, load)
            require_no_probed_inputs(load)
            if load.syntax in covered or isinstance(load.value, Method) or (not direct and _called_from(load, covered)):
                continue
            if not direct and closure_of(self.layout, code, load):
                continue
            if self._is_mixed(load.value) and _is_indexed_by_a_literal(load):
                continue
            if type(load.value) is Object and CONTENT in load.value.fields:
                self._follow_unlisted(code, load.value)
            if is_internal(code, load):
                self._read_back(code, load, is_output=load.cell in written, direct=direct)
                continue
            root = path_root(load.syntax)
            stable = direct and (
                load.syntax is root
                or (
                    root is not None
                    and root.id not in rebound
                    and not any(is_internal(code, other) for other in by_syntax[root])
                )
            )
            stable |= direct and root is None and load.cell is None and isinstance(load.syntax, ast.Call | ast.Constant)
            if stable and load.syntax is not root and load.cell not in written:
                stable = self._is_steady(code, load, by_syntax[load.syntax])
            # An item is looked up where the code does so, as that may be under a test of its container.
            owners = by_syntax.get(load.syntax.value, ()) if type(load.syntax) is ast.Subscript else ()
            stable = stable and not any(NONE in options(owner.value) for owner in owners)
            if not self.layout.bears(load.value) or (stable and self._takes_only_variables(code, load)):
                self._fixed(code, load, direct, stable, covered)
            elif stable and (slot := self.find(load)):
                self._add_input(code, text_of(load.syntax), slot, load)
                code.mentions[load.syntax] = text_of(load.syntax)
                covered.update(inner for inner in nodes_under(load.syntax) if inner is not load.syntax)
                covered.update(
                    [load.syntax] if load.cell not in written and not isinstance(load.syntax, ast.Name) else []
                )
            else:
                self._indirect(code, load, direct)
                if direct and load.cell in written and written[load.cell] not in code.inputs:
                    self._keep_on_object(code, load, written[load.cell])
        self._carry_over(code)
        require_all_linked(self.layout, code, reads)

    def _takes_only_variables(self, code: Code, load: Load) -> bool:
        """Of pairs of gradients and variables, an update from accumulators needs no more than their build gives."""
        if type(load.value) is not Sequence or not isinstance(code, Unit):
            return False
        held = {node for node in nodes_in(load.value, ever=True) if node.kind is not Kind.VARIABLE}
        if {node.name for node in held} != {"gradients"} or not any(
            n.effect for n in self.layout.computed_in(code.start, code.end)
        ):
            return False
        events = self.layout.trace.events[code.start : code.end]
        used = [given for event in events if type(event) is Node for given in event.inputs]
        lasting = (event.value for event in events if type(event) is Store and event.cell.born < code.start)
        return held.isdisjoint([*used, *(node for value in lasting for node in nodes_in(value, ever=True))])

    def _keep_on_object(self, code: Code, load: Load, key: str) -> None:
        """The code updates an attribute that it gets through its object, so it has to put the result there too."""
        if isinstance(load.syntax, ast.Attribute) and all(self.unit_of(each.at, each.time) for each in load.writers):
            self.layout.choices.resident.update(node for node, text in code.mentions.items() if text == key)
            self._changed = True

    def _find_running_attributes(self, code: Code, helper_loads: list[Load]) -> None:
        """Where helpers read an attribute that the code sets as it goes, that has to stay an attribute."""
        self._running = set()
        for load in helper_loads:
            if load.cell and type(load.cell.owner) is Object and (inner := _writers_in(code, load)):
                self._running.add(load.syntax)
                if isinstance(code, Unit) and any(slot.cell is load.cell for slot in code.outputs.values()):
                    self._reside(code, inner)

    def _keep_what_helpers_set(self, code: Code) -> None:
        """A local variable in the place of an attribute would miss what a helper puts there."""
        for key, slot in code.outputs.items():
            stores = slot.cell.stores if slot.cell and type(slot.cell.owner) in (Object, Table) else []
            inner = [store for store in stores if code.start <= store.time < code.end]
            own = [store for store in inner if store.frame is code.frame]
            others = [store for store in inner if store.frame is not code.frame and not store.at.speculative]
            if own and others and (others[-1].time > own[0].time or key not in _certain_in(code)):
                self._reside(code, own)

    def _input_for_a_helper(self, load: Load) -> Slot | None:
        """Where Python chooses between a placeholder and a plain value, the helper sees for itself which it has."""
        slot = self.find(load)
        if slot and slot.is_choice and len(slot.placeholders) == 1:
            return self._input(next(iter(slot.placeholders)), load)
        return slot

    def _read_back(self, code: Code, load: Load, *, is_output: bool, direct: bool) -> None:
        """The code reads what it set itself. That matters where the place, or a container in it, is older."""
        if is_output and not direct and load.cell and isinstance(load.cell.owner, Frame):
            stores = load.cell.stores
            if load.cell.owner.is_module and not any(self.layout.bears(store.value) for store in stores):
                self.layout.choices.still_global.update(store.syntax for store in stores)
                raise Replan
            if code.syntax in self.layout.choices.closed - self.layout.choices.opened:
                self.layout.choices.opened.add(code.syntax)  # Its plain statements stay, in the function's sight.
                raise Replan
            message = f"`{load.cell.name}` is set by graph code, and read from outside by a function that it calls"
            raise cannot_split(load.at, load.syntax, message, "Pass it to the function as an argument.")
        own, content = cells_of(load)
        is_default = isinstance(load.value, Container) and isinstance(load.value.born.statement, ast.FunctionDef)
        if is_default and any(cell.born < code.start for cell in content) and self.layout.bears(load.value):
            message = "tensors are collected in a default argument"
            raise cannot_split(load.at, load.syntax, message, "Make the default None.")
        is_older = any(cell.born < code.start and cell.may_change for cell in content + own * (not is_output))
        if is_older and not self.layout.bears(load.value):
            code.helper_reads.append(load)

    def _is_steady(self, code: Code, load: Load, repeats: list[Load]) -> bool:
        """Whether a path gives the same value throughout the code."""
        stores = load.cell.stores if load.cell else []
        return all(other.value is load.value for other in repeats) and not any(
            code.start <= s.time < code.end for s in stores
        )

    def _fixed(self, code: Code, load: Load, direct: bool, stable: bool, covered: set[ast.AST]) -> None:
        if not direct and self._is_added_to(load):
            if load.cell and isinstance(load.cell.owner, Frame):
                message = f"a function adds tensors to the global `{load.cell.name}`"
                raise cannot_split(load.at, load.syntax, message, "Return them instead.")
            # Each trace has to start the sum again.
            self._need_stores(code, [writer for writer in load.writers if writer.time < code.start])
            return
        self._need_settings(code, load)
        (code.fixed_reads if direct else code.helper_reads).append(load)
        key = text_of(load.syntax) if direct else ""
        # A method keeps such a local on its object, whether or not the branch that sets it was taken.
        is_local = direct and code.frame.receiver and load.cell and load.cell.owner is code.frame
        if is_local and isinstance(code, Unit) and (declaration := declaration_for(load, code.at)):
            self._preparations.append(declaration)
        if key in code.outputs and load.cell is code.outputs[key].cell:
            code.fixed_reads.pop()
            self._seed(code, key, load)
        elif stable and nodes_in(load.value) and not isinstance(load.syntax, ast.Name):
            # A variable on an object that a step makes: it needs that object built, not run.
            covered.update(nodes_under(load.syntax))
            root = path_root(load.syntax)
            events = (self.layout.trace.events[time] for time in reversed(range(code.start, load.time)) if root)
            code.fixed_reads += islice((event for event in events if type(event) is Load and event.syntax is root), 1)

    def _need_settings(self, code: Code, load: Load) -> None:
        """An object that each step makes anew also needs what was set on it afterwards."""
        owner = load.cell.owner if load.cell else None
        if type(owner) is Object and owner.cls and owner.born and self.layout.bears(owner):
            later = (each for each in load.writers if owner.born.end <= each.time < code.start)
            self._need_stores(code, [each for each in later if not each.at.speculative])

    def _is_added_to(self, load: Load) -> bool:
        """Whether the statement of a read goes on to put a tensor in its place, as `self.penalty += ...` does."""
        stores = load.cell.stores if load.cell and load.writers else ()
        return any(store.at is load.at and self.layout.bears(store.value) for store in stores)

    def _seed(self, code: Code, key: str, load: Load) -> None:
        """The code updates a name whose earlier value is fixed, as `total = 0` before a loop."""
        outer = sorted((each for each in load.writers if each.time < code.start), key=lambda each: each.time)
        last = self.unit_of(outer[-1].at, outer[-1].time) if outer else None
        changes = changes_to(self.layout, load.value, code.start)
        is_only_handed_on = isinstance(getattr(load.syntax, "ctx", None), ast.Store)
        if any(store.time >= code.start and (store.time < code.end or not is_only_handed_on) for store in changes):
            raise cannot_split(load.at, load.syntax, f"graph code replaces `{key}`, which is also changed in place")
        if any(not last or store.time >= last.end for store in changes):
            code.seeds[key] = load
        elif last and key in last.outputs and last.frame is code.frame:
            code.inputs[key] = last.outputs[key]
        elif (
            len(outer) == 1
            and not last
            and self._can_promote(outer[0])
            and isinstance(outer[0].at.statement, ast.Assign)
            and not any(isinstance(node, ast.Call) for node in nodes_under(outer[0].at.statement))
        ):
            self._promote(outer[0].at)
        elif outer or not (isinstance(load.syntax, ast.Name) or is_absent(load.value)):
            # Otherwise only its earlier passes set it, if it is a loop, or the read raises an error.
            code.seeds[key] = load
            if declaration := declaration_for(load, code.at):
                self._preparations.append(declaration)

    def _carry_over(self, code: Code) -> None:
        """An output that is only sometimes assigned keeps its earlier value otherwise."""
        certain = _certain_in(code)
        for key, slot in code.outputs.items():
            assert slot.cell
            before = [store for store in slot.cell.stores if store.time < code.start][-1:]
            value = slot.cell.at(code.start - 1)
            survives = set(options(value)) & set(options(slot.value)) or self._plain_value_survives(code, slot)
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

    def _plain_value_survives(self, code: Code, slot: Slot) -> bool:
        """Unknown numbers can't be told apart, and a test that holds for this object may not for the next."""
        assert slot.cell
        earlier = (self.last_reads.get(store) for store in slot.cell.stores if store.time < code.start)
        executions = self.layout.trace.occurrences[code.at.statement] if slot.cell.owner is code.frame else []
        cells = [(at.frame.cells.get(slot.cell.name), at.start - 1) for at in executions]
        is_shared = len(cells) > 1 and all(cell and not may_be_missing(cell.at(time)) for cell, time in cells)
        is_seen = is_shared or any(read and read.time >= code.end for read in earlier)
        return is_seen and not self.layout.bears(slot.cell.at(code.start - 1))

    def _is_read_later(self, code: Code, slot: Slot) -> bool:
        stores = slot.cell.stores if slot.cell else []
        return any(
            store in self.last_reads and self.last_reads[store].time >= code.end
            for store in stores
            if code.start <= store.time < code.end
        )

    def _add_input(self, code: Code, key: str, slot: Slot, load: Load) -> None:
        if code.inputs.setdefault(key, slot) is not slot and key not in code.outputs:
            raise cannot_split(load.at, load.syntax, f"`{text_of(load.syntax)}` stands for different tensors here")
        code.inputs[key] = slot
        code.input_reads.append(load)
        if slot.unit:
            self._follow_contents(code, load)
            if is_conditional(load, code.at):
                code.if_present.add(slot.unit)
            if declaration := declaration_for(load, code.at):
                code.declarations.add(declaration)
        elif declaration := declaration_for(load, code.at):
            self._preparations.append(declaration)
            return
        executions = self.layout.trace.occurrences[code.at.statement] if isinstance(code, Unit) else []
        if len(executions) > 1 and (default := class_default_for(load, executions)):
            self._preparations.append(default)
        elif executions and not slot.unit:
            keep_in_its_branch(self.layout.choices, load, code.at, executions)

    def _indirect(self, code: Code, load: Load, direct: bool) -> None:
        """A read that can't become a local variable of the step."""
        cell = load.cell
        if cell is None:
            if load.syntax in self.layout.trace.lookups:
                self._give_a_name(load)
            return
        if isinstance(load.syntax, ast.Subscript) and not (self._held_by_output(load) or self._is_mixed(cell.owner)):
            return
        outer = [writer for writer in load.writers if writer.time < code.start and not is_class_default(writer)]
        writers = [self.unit_of(writer.at, writer.time) for writer in outer]
        is_variable, key = isinstance(cell.owner, Frame), f"^{last_word(load.syntax)}"
        if not outer or all(isinstance(writer.syntax, ast.FunctionDef) for writer in outer):
            return
        is_running = load.syntax in self._running
        is_fed = not direct and any(node.syntax in self.fed for node in nodes_in(load.value))
        # An element that is kept on the object isn't there while the helper that reads it is built.
        is_fed |= not direct and any(unit and unit.source for unit in writers)
        if all(writers) and not is_variable and (is_running or not is_fed):
            self._reside(code, outer)
            code.if_present.update(filter(None, writers if is_conditional(load, code.at) else ()))
            self._follow_contents(code, load)
        elif not direct and not is_variable and (is_running or self._is_kept_for_a_library(load, outer)):
            self._promote_writers(code, load)
        elif (
            not direct
            and (slot := self._input_for_a_helper(load))
            and (is_variable or code.inputs.get(key, slot) is slot)
        ):
            self._add_input(code, key, slot, load)
            self.threads.append(Thread(code, load, key))
        elif all(writers) and not any(
            isinstance(w.syntax, ast.Name) and w.frame is u.frame for w, u in zip(outer, writers, strict=True) if u
        ):
            self._reside(code, outer)
            self._follow_contents(code, load)
            code.element_reads += [load] * (not direct and any(unit and unit.source for unit in writers))
        else:
            self._promote_writers(code, load)

    def _is_kept_for_a_library(self, load: Load, writers: list[Store]) -> bool:
        """TensorFlow calls a cell, and hands it no memory to attend to. So each step has to make that cell anew."""
        method = load.frame.body
        is_computed = has_kind(load.value, Kind.TENSOR) and not any(n.syntax in self.fed for n in nodes_in(load.value))
        is_plain = any(not self.unit_of(writer.at, writer.time) for writer in writers)
        is_called_back = method.receiver is not None and not method.direct
        return is_computed and is_called_back and is_plain and all(map(self._can_promote, writers))

    def _is_mixed(self, value: object) -> bool:
        """A dict of both placeholders and computed tensors stays where it is. Its entries are like attributes."""
        if type(value) is not Table or ANY_KEY in value.entries or self.unit_of(value.born, value.born.end - 1):
            return False
        if value not in self._mixed:
            stores = [store for cell in value.entries.values() for store in cell.stores]
            inputs = (store for store in stores if has_kind(store.value, Kind.PLACEHOLDER))
            has_inputs = any(self.layout.is_open(self.layout.level(store.at)) for store in inputs)
            self._mixed[value] = has_inputs and any(self.unit_of(store.at, store.time) for store in stores)
        return self._mixed[value]

    def _held_by_output(self, load: Load) -> bool:
        units = (self.unit_of(writer.at, writer.time) for writer in load.writers)
        return any(unit and any(slot.cell is load.cell for slot in unit.outputs.values()) for unit in units)

    def _reside(self, code: Code, writers: list[Store]) -> None:
        units = [self.unit_of(writer.at, writer.time) for writer in writers]
        for writer, unit in zip(writers, units, strict=True):
            assert unit
            if unit is not code:
                code.after.add(unit)
            if len(set(units)) > 1 or not isinstance(writer.cell.owner, Object):
                code.if_present.add(unit)
            if writer.syntax in unit.mentions:
                # With those in branches that are not taken: the statement can't keep one path in two places.
                path = unit.mentions[writer.syntax]
                self.layout.choices.resident.update(node for node, text in unit.mentions.items() if text == path)
                self._changed = True

    def _follow_unlisted(self, code: Code, holder: Object) -> None:
        """An object that tensors were put into under unknown names is a container: each trace needs its own."""
        older = [store for cell in holder.fields.values() for store in cell.stores if store.time < code.start]
        stores = [store for store in older if self.layout.bears(store.value) and not store.at.speculative]
        if not any(store.cell.name == CONTENT for store in stores):
            return
        if holder.born and not self.layout.is_open(self.layout.level(holder.born)):
            if not self.unit_of(holder.born, holder.born.end - 1):
                self._promote(holder.born)
            self._need_stores(code, stores)
        else:
            message = "a tensor is put into an object that can't be followed"
            raise cannot_split(stores[0].at, stores[0].syntax, message, "Keep it in a plain list or dict.")

    def _follow_contents(self, code: Code, load: Load) -> None:
        """Reading a container means needing every statement that filled it."""
        if id(load.value) in self._followed:
            return
        self._followed.add(id(load.value))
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
            stores = (store for cell in content_cells(container) for store in cell.stores)
            self._need_stores(code, [store for store in stores if store.time < code.start])

    def _need_stores(self, code: Code, stores: list[Store]) -> None:
        for store in stores:
            if self.unit_of(store.at, store.time):
                self._reside(code, [store])
            elif self._can_promote(store):
                self._promote(store.at)
            else:
                self.finish()
                request_inputs_first(self.layout, store.at.enclosing())
                self._request_input_apart(store.at, store.cell.owner)
                message = "this container holds both placeholders and computed tensors"
                raise cannot_split(store.at, store.syntax, message)


def _certain_in(code: Code) -> set[str]:
    return certainly_assigned([code.syntax]) if isinstance(code.syntax, ast.stmt) else set()


def _stays_in_helper(load: Load, code: Code) -> bool:
    """Most reads are a helper's of its own plain locals, or of an import. They have nothing to be linked to."""
    frame, cell, kind = load.frame, load.cell, type(load.value)
    if cell is None or frame.start < code.start or frame is code.frame or type(frame.syntax) is not ast.FunctionDef:
        return False
    if cell.owner is frame:
        return kind is Node or kind is Const or (type(load.value) is Object and CONTENT not in load.value.fields)
    return kind is External and len(cell.stores) == 1 and type(cell.stores[0].syntax) is ast.alias


def _writers_in(code: Code, load: Load) -> list[Store]:
    return [writer for writer in load.writers if writer.time >= code.start and not writer.at.speculative]


def _is_indexed_by_a_literal(load: Load) -> bool:
    match parents_in(load.frame.module.tree)[load.syntax]:
        case ast.Subscript(owner, ast.Constant()):
            return owner is load.syntax
    return False


def _called_from(load: Load, covered: set[ast.AST]) -> bool:
    """Whether the read happens in a property whose whole use is replaced."""
    frame: Frame | None = load.frame
    while frame and frame.function and frame.call not in covered:
        frame = frame.calling_frame
    return bool(frame and frame.call in covered)
