"""Groups neighbouring units that the same steps need. Each group is written once, as a function."""

import ast
from collections import defaultdict
from collections.abc import Hashable, Iterator

from migrator.analysis.syntax import (
    blocks_of,
    leaves_early,
    names_bound_by,
    own_nodes,
    own_statements,
    statement_of,
    text_of,
)
from migrator.analysis.trace import Frame, Load, Mark, Note, Occurrence, Store, cells_of
from migrator.analysis.values import Kind, has_kind, nodes_in
from migrator.staging.link_checks import require_no_lost_defaults
from migrator.staging.links import Links
from migrator.staging.model import Replay, Run, Section, Unit, scope_entered
from migrator.staging.plain_containers import changes_to
from migrator.staging.requests import Replan
from migrator.staging.residue import Residue

Users = dict[ast.stmt, frozenset[Hashable]]


def signature(run: Run) -> Hashable:
    """Runs with the same signature can share one step."""
    inputs = tuple((slot.name, slot in run.optional) for slot in run.parameters)
    fetches = tuple(
        ast.dump(fetch.syntax)
        if not isinstance(fetch.syntax, ast.Name | ast.Attribute) or not code.inputs
        else tuple((slot.name, slot.unit and slot.unit.statement) for slot in code.inputs.values())
        for fetch, code in run.items
    )
    # Stages that map the same elements in the same way stand on the two sides of a branch.
    stage = run.site.stage and (ast.dump(run.site.fetch) if any(unit.source for unit in run.units) else run.site.syntax)
    return tuple(unit.statement for unit in run.units), inputs, fetches, stage


def find_users(runs: list[Run]) -> Users:
    users: dict[ast.stmt, set[Hashable]] = defaultdict(set)
    for run in runs:
        identity = hash(signature(run))
        frames = list(dict.fromkeys(unit.frame for unit in run.units))
        for unit in run.units:
            users[unit.statement].add((identity, frames.index(unit.frame)))
    return defaultdict(frozenset, {statement: frozenset(found) for statement, found in users.items()})


def close_scopes(links: Links, runs: list[Run], users: Users) -> None:
    """A `with` block whose statements all go the same way moves as a whole, header and all."""
    layout = links.layout
    anchored = {above.statement for at, _ in layout.trace.anchors for above in at.ancestry()}
    anchored |= {
        above.statement
        for f in layout.trace.frames
        if f.syntax in layout.builders and f.caller
        for above in f.caller.ancestry()
    }
    anchored |= {above.statement for made in layout.trace.of_kind(Kind.INITIALIZER) for above in made.at.enclosing()}
    apart = {
        slot.unit.statement for run in runs for slot in [*run.parameters, *filter(None, [run.selector])] if slot.unit
    }
    by_statement = _by_statement(links)
    closing = set()
    for block in layout.open - anchored - layout.choices.opened - layout.choices.closed:
        inner = [node for node in own_nodes([block]) if isinstance(node, ast.stmt) and node is not block]
        units = [unit for statement in inner for unit in by_statement.get(statement, ())]
        if not isinstance(block, ast.With) or not units or any(isinstance(s, ast.Return) or s in apart for s in inner):
            continue
        entered = (value for item in block.items for _, value in layout.trace.values.get(item.context_expr, ()))
        if any(has_kind(value, Kind.GRAPH) for value in entered):
            continue
        needs = {users[unit.statement] for unit in units}
        if len(needs) > 1 or (len({(unit.early, unit.late) for unit in units}) > 1 and any(needs)):
            continue
        staying = [s for s in inner if s not in by_statement and s not in layout.open and _is_leaf(links, s)]
        if not staying or _rebinds(units[0].frame, staying) or all(_only_passes_on(links, s) for s in staying):
            closing.add(block)
    if closing:
        layout.choices.closed |= closing
        raise Replan


def _is_leaf(links: Links, statement: ast.stmt) -> bool:
    return any(links.layout.level(at) is at for at in links.layout.trace.occurrences[statement])


def _only_passes_on(links: Links, statement: ast.stmt) -> bool:
    seen = links.layout.trace.values.get(statement.value, []) if isinstance(statement, ast.Assign) else []
    return bool(seen) and all(links.layout.bears(value) for _, value in seen)


def _rebinds(frame: Frame, statements: list[ast.stmt]) -> bool:
    """Whether the function reuses the names of these statements, as layer after layer does with `weights`."""
    own = {name for node in own_nodes(statements) for name in names_bound_by(node)}
    return any(len({store.syntax for store in frame.cells[name].stores}) > 1 for name in own if name in frame.cells)


def _by_statement(links: Links) -> dict[ast.stmt, list[Unit]]:
    grouped: dict[ast.stmt, list[Unit]] = defaultdict(list)
    for unit in sorted(links.units.values(), key=lambda unit: unit.start):
        grouped[unit.statement].append(unit)
    return dict(grouped)


class Grouping:
    def __init__(self, links: Links, residue: Residue, runs: list[Run], users: Users, replay: Replay) -> None:
        self.guarded = replay.guarded
        self.links, self.layout, self.residue, self.users = links, links.layout, residue, users
        self.by_statement = _by_statement(links)
        self.alone = {
            slot.unit.statement
            for run in runs
            for slot in [*run.parameters, *filter(None, [run.selector])]
            if slot.unit
        }
        self.holding_units = {above.statement for unit in links.units.values() for above in unit.at.ancestry()}
        self.holding_units |= {above.statement for run in runs for above in run.site.at.ancestry()}
        reading = (statement_of(module.tree, kept) for kept, (module, _) in replay.once.items())
        read_at = (at for statement in reading for at in self.layout.trace.occurrences.get(statement, ()))
        self.reading_once = {above.statement for at in read_at for above in at.ancestry()}
        naming = [unit.at for unit in links.units.values() if unit.stateful]
        self.opaque = {above.statement for at in [*naming, *(run.site.at for run in runs)] for above in at.enclosing()}

    def sections(self) -> list[Section]:
        """Building one section needs the specs of others, which may split them, so this repeats until it settles."""
        while True:
            state = self._state()
            scopes = dict.fromkeys(units[0].frame.syntax for units in self.by_statement.values())
            found = [section for scope in scopes for section in self._in_scope(scope)]
            for section in reversed(found):
                for units in section.units.values():
                    for unit in units:
                        unit.section = section
                        self.residue.keep_fixed_reads(unit, units)
                    for unit in units if section.built and not section.is_source else ():
                        self.residue.keep_inputs(unit, units)
            self.residue.keep_choices()
            if state == self._state():
                for section in found:
                    require_no_lost_defaults(self.links, section)
                return found

    def _state(self) -> int:
        return len(self.residue.kept) + sum(unit.built for unit in self.links.units.values())

    def _flatten(self, block: list[ast.stmt]) -> Iterator[ast.stmt | None]:
        """Statements in order, with None wherever control may enter or leave."""
        for statement in block:
            is_entered = statement in self.holding_units or leaves_early(statement)
            inner = blocks_of(statement) if statement in self.layout.open and is_entered else []
            if not inner or isinstance(statement, ast.FunctionDef | ast.ClassDef):
                yield statement
            for nested in inner if not isinstance(statement, ast.FunctionDef | ast.ClassDef) else ():
                edge = [] if self._is_transparent(statement) else [None]
                yield from [*edge, *self._flatten(nested), *edge]

    def _is_transparent(self, statement: ast.stmt) -> bool:
        """A scope can be dropped from code that names nothing."""
        return isinstance(statement, ast.With) and statement not in self.opaque

    def _in_scope(self, scope: ast.AST) -> Iterator[Section]:
        group: list[ast.stmt] = []
        between: list[ast.stmt] = []
        for statement in [*self._flatten(blocks_of(scope)[0]), None]:
            if statement is not None and statement not in self.by_statement:
                between.append(statement)
                continue
            if group and (statement is None or not self._joins(group, between, statement)):
                yield self._section(group)
                group = []
            between = []
            group += [statement] if statement else []

    def _section(self, statements: list[ast.stmt]) -> Section:
        section = Section(statements)
        for statement in statements:
            for unit in self.by_statement[statement]:
                section.units.setdefault(unit.frame, []).append(unit)
        return section

    def _joins(self, group: list[ast.stmt], between: list[ast.stmt], statement: ast.stmt) -> bool:
        last, new = self.by_statement[group[-1]][0], self.by_statement[statement][0]
        if (
            self.users[group[-1]] != self.users[statement]
            or any(unit.has_closure for unit in self.by_statement[group[-1]])
            or last.source
            or new.source
            or {group[-1], statement} & self.alone
        ):
            return False
        if (last.early, last.late) != (new.early, new.late) and self.users[statement]:
            return False
        if self._reads_from_outside(statement, group):
            return False
        if not between:
            return True
        if any(unit.stateful for member in group for unit in self.by_statement[member]):
            entered = scope_entered(self.by_statement[group[0]][0], new)
            if entered and not set(between).isdisjoint(own_statements([entered])):
                return False  # The build stands ahead of that scope, and so could not follow these.
        members = [unit for member in group for unit in self.by_statement[member]]
        passed = (at for other in between for at in self.layout.trace.occurrences[other])
        return not any(self._interrupts(at, members) for at in passed)

    def _reads_from_outside(self, statement: ast.stmt, group: list[ast.stmt]) -> bool:
        """Whether it needs a name of theirs as their build left it: in a helper, or for a list that is changed once."""
        for reader in self.by_statement[statement]:
            if any(self._setters(load, reader, group) for load in reader.helper_reads):
                return True
            for load in [*reader.fixed_reads, *reader.seeds.values()]:
                if any(self._is_changed_once(load, unit) for unit in self._setters(load, reader, group)):
                    return True
        return False

    def _setters(self, load: Load, reader: Unit, group: list[ast.stmt]) -> list[Unit]:
        """The other units of the group that have the name of this read among their outputs."""
        named = load.writers if load.cell and type(load.cell.owner) is Frame else ()
        units = (unit for each in named if (unit := self.links.unit_of(each.at, each.time)) and unit is not reader)
        setters = (unit for unit in units if any(slot.cell is load.cell for slot in unit.outputs.values()))
        return [unit for unit in setters if unit.statement in group]

    def _is_changed_once(self, load: Load, maker: Unit) -> bool:
        changes = changes_to(self.layout, load.value, maker.end)
        return any(store.time >= maker.end or store.at.statement in self.guarded for store in changes)

    def _may_be_read(self, store: Store, members: list[Unit]) -> bool:
        """What `once` keeps, as from `vars(args)`, may come from any attribute or item."""
        is_setting = not isinstance(store.syntax, ast.Name | ast.stmt | ast.arg) and not self.layout.bears(store.value)
        readers = (unit for unit in members if unit.statement in self.reading_once)
        return is_setting and not store.at.speculative and any(store.cell.born < unit.start for unit in readers)

    def _interrupts(self, at: Occurrence, members: list[Unit]) -> bool:
        """Whether a statement that stays in place must come after the units before it."""
        if at.statement in self.holding_units:
            return True
        ordered = any(unit.stateful for unit in members)
        loads = (load for unit in members for load in [*unit.fixed_reads, *unit.helper_reads]) if ordered else ()
        read = {cell for load in loads for cells in cells_of(load) for cell in cells}
        for event in self.layout.trace.events[at.start : at.end]:
            if isinstance(event, Note) and event.mark is not Mark.END and ordered:
                return True
            if isinstance(event, Load):
                fillers = [store for cell in cells_of(event)[1] for store in cell.stores if store.time < event.time]
                writers = {self.links.unit_of(writer.at, writer.time) for writer in [*event.writers, *fillers]}
                made = {
                    self.links.unit_of(node.at, node.time)
                    for node in nodes_in(event.value)
                    if id(node) in self.residue.kept
                }
                needs = made | (set() if self.residue.is_gone(event.value) else writers)
                if needs.intersection(members):
                    return True
            if isinstance(event, Store) and ordered and (event.cell in read or self._may_be_read(event, members)):
                return True
            if isinstance(event, Store) and any(unit.built for unit in members):
                key = text_of(event.syntax) if isinstance(event.syntax, ast.expr) else ""
                if any(key in unit.inputs or key in unit.outputs for unit in members):
                    return True
        return False
