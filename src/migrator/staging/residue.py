"""Finds what the code that stays in place still needs of the units: shapes, feed keys, variables.

Those units are *built*: traced once where they stood, which binds their names to specs. All other tensors are gone
from the code that stays.
"""

import ast

from migrator.analysis.syntax import statements_above, text_of
from migrator.analysis.trace import Load, asks_for_presence
from migrator.analysis.values import (
    Container,
    Kind,
    Method,
    Node,
    Object,
    Union,
    Value,
    content_cells,
    identity,
    is_same_choice,
    nodes_in,
    options,
    walk,
)
from migrator.project.trees import parents_in
from migrator.staging.links import Links
from migrator.staging.model import Code, Run, Slot, Unit
from migrator.staging.requests import cannot_split

PASSING = (ast.List, ast.Tuple, ast.Starred, ast.keyword)
FILLING = frozenset({"append", "extend", "insert", "update"})


class Residue:
    def __init__(self, links: Links, runs: list[Run]) -> None:
        self.links, self.layout = links, links.layout
        self.kept: set[int] = set()
        self.inspected: set[Node] = set()
        self.selectors = {run.selector for run in runs if run.selector}
        self._chosen = {id(found) for slot in self.selectors for found in walk(slot.value)}
        self.kept |= self._chosen
        spans = [(unit.start, unit.end) for unit in links.units.values()]
        spans += [
            (fetch.start, fetch.end)
            for run in runs
            for fetch, _ in run.items
            if not run.is_eager and not _is_pipeline(links, fetch.syntax)
        ]
        self._spans = sorted(span for span in spans if span[0] < span[1])
        keyed = {run for run in runs if not passes_by_position(run)}
        self._consumed = {feed.key_syntax for run in runs for feed in run.site.feeds}
        self._consumed -= {feed.key_syntax for run in keyed for feed in run.site.feeds}
        methods = {run.site.syntax.func for run in runs if isinstance(run.site.syntax, ast.Call) and not run.site.stage}
        self.static_loads = [load for load in self._staying_reads() if load.syntax not in methods]
        self._passed_on: list[Load] = []
        self._indexed = [(load, members) for load in self.static_loads if (members := self._taken_from(load))]
        for load in self.static_loads:
            if not self.layout.bears(load.value):
                self._keep_writers(load, [])
            elif self._is_use(load):
                self.keep_read(load)
            elif isinstance(load.value, Node) and load.value.kind is Kind.PLACEHOLDER:
                self._keep_writers(load, [])
            elif isinstance(load.value, Union) or isinstance(load.syntax, ast.Subscript):
                self._passed_on.append(load)
            elif isinstance(load.value, Container) and isinstance(load.syntax, ast.Attribute):
                self._passed_on.append(load)  # It may be a second name of a container that stays.
        for run in runs:
            for _, code in run.items:
                self.keep_fixed_reads(code, [])
        for run in runs:
            for slot in run.parameters:
                self.keep(slot)
            if run in keyed:
                self.inspected.update(node for feed in run.site.feeds for node in nodes_in(feed.key))
                self.inspected.update(node for slot in run.parameters for node in slot.placeholders | slot.substitutes)

    def _staying_reads(self) -> list[Load]:
        """The reads outside the code that goes into steps."""
        events = self.layout.trace.events
        ends, starts = [0, *(end for _, end in self._spans)], [*(start for start, _ in self._spans), len(events)]
        gaps = (events[end:start] for end, start in zip(ends, starts, strict=True))
        return [event for gap in gaps for event in gap if type(event) is Load]

    def _taken_from(self, load: Load) -> list[Value]:
        """What an index takes out of the container that is read here."""
        if not isinstance(load.value, Container) or not self.layout.bears(load.value):
            return []
        match parents_in(load.frame.module.tree).get(load.syntax):
            case ast.Subscript(whole, ctx=ast.Load()) as entry if whole is load.syntax and entry not in self._consumed:
                return [value for _, value in self.layout.trace.values.get(entry, ())]
        return []

    def _is_use(self, load: Load) -> bool:
        """False where the value is only handed on: assigned, returned, collected or passed to a function."""
        parents, values = parents_in(load.frame.module.tree), self.layout.trace.values
        node: ast.AST = load.syntax
        if asks_for_presence(load):
            return True
        while node not in self._consumed:
            parent = parents[node]
            held = [value for _, value in values.get(parent, ())]
            match parent:
                case (
                    ast.Assign()
                    | ast.AnnAssign()
                    | ast.AugAssign()
                    | ast.Return()
                    | ast.Expr()
                    | ast.Lambda()
                    | ast.Delete()
                ):
                    return False
                case ast.Dict(keys=keys) if node in keys:
                    return True
                case ast.Call(func=ast.Attribute(attr=name, value=receiver)) if (
                    name in FILLING and node is not parent.func
                ):
                    return not any(isinstance(value, Container) for _, value in values.get(receiver, ()))
                case ast.Call() if node is not parent.func:
                    if parent in self.layout.followed_calls or _is_hook(held):
                        return False
                    if not _makes_record(parent, held):
                        return True
                case ast.Attribute() | ast.Subscript() if parent.value is node:
                    if isinstance(parent.ctx, ast.Store) or any(
                        isinstance(v, Method) and v.name in FILLING for v in held
                    ):
                        return isinstance(load.value, Object)
                    if any(isinstance(value, Method) for value in held):
                        return True
                    if not any(map(self.layout.bears, held)):
                        return not isinstance(load.value, Container) or self.links.find(load) is not None
                case ast.IfExp(test=test) if node is test:
                    return True
                case _ if not isinstance(parent, (*PASSING, ast.Dict, ast.IfExp, ast.BinOp)):
                    return True
            node = parent
        return False

    def keep_choices(self) -> None:
        """An entry, or a name that holds one of several tensors, has to stay if any of its tensors does.

        So does the container that it is taken from.
        """
        for load in self._passed_on:
            if self._stays(load.value):
                self._keep_writers(load, [])
        for load, members in self._indexed:
            if self.is_gone(load.value) and any(map(self._stays, members)):
                self.keep_read(load)

    def _stays(self, value: Value) -> bool:
        return any(id(option) in self.kept and id(option) not in self._chosen for option in options(value))

    def keep_read(self, load: Load) -> None:
        self.inspected.update(nodes_in(load.value, ever=True))
        slot = self.links.find(load)
        if slot:
            self.keep(slot)
        self.keep_value(load.value, linked=slot is not None)
        for writer in load.writers if slot is None else ():
            if unit := self.links.unit_of(writer.at, writer.time):
                self._keep_cell(unit, load)

    def keep_value(self, value: Value, *, linked: bool = False) -> None:
        for found in walk(value, ever=True):
            if id(found) in self._chosen:
                continue
            self.kept.add(id(found))
            for store in (store for cell in content_cells(found) for store in cell.stores):
                if filler := self.links.unit_of(store.at, store.time):
                    filler.built = True
            slot = None if linked else self.links.by_value.get(identity(found))
            if slot:
                self.keep(slot)
            elif isinstance(found, Node) and found.whole and not linked:
                self.keep_value(found.whole)

    def keep(self, slot: Slot) -> None:
        if slot.unit and not slot.kept and slot not in self.selectors:
            slot.unit.built = True
            for named in slot.unit.outputs.values():
                named.kept |= identity(named.value) == identity(slot.value)
            self.keep_value(slot.value, linked=True)

    def _keep_cell(self, unit: Unit, load: Load) -> None:
        unit.built = True
        for slot in unit.outputs.values():
            if slot.cell is load.cell:
                self.keep(slot)

    def keep_fixed_reads(self, code: Code, within: list[Unit]) -> None:
        """A variable or Python value that a unit defines reaches other code through that unit's build."""
        for load in [*code.fixed_reads, *code.seeds.values()]:
            if self.layout.bears(load.value):
                self.keep_read(load)
            self._keep_writers(load, within)
        for load in code.helper_reads:
            self._keep_writers(load, [])

    def _keep_writers(self, load: Load, within: list[Unit]) -> None:
        found = (self.links.unit_of(writer.at, writer.time) for writer in load.writers)
        units = [unit for unit in found if unit and unit not in within and not unit.at.covers(load.time)]
        # A later statement of the same block that takes the value up hands it on.
        carried = {
            slot.unit
            for unit in units
            for key, slot in unit.inputs.items()
            if slot.cell is load.cell and key in unit.outputs and slot.unit and _precedes(slot.unit, unit)
        }
        for unit in units:
            if unit not in carried:
                self._keep_cell(unit, load)

    def keep_inputs(self, unit: Unit, within: list[Unit]) -> None:
        """Building a unit takes the specs of its inputs."""
        for load in unit.element_reads:
            message = f"`{text_of(load.syntax)}` comes from an input, and can't be handed to this code to build it"
            raise cannot_split(load.at, load.syntax, message, "Pass it to the function as an argument.")
        for slot in unit.inputs.values():
            if slot in self.selectors:
                raise cannot_split(
                    unit.at, unit.statement, "a tensor that is chosen at run time is also needed to create variables"
                )
            if slot.unit not in within:
                self.keep(slot)
        for load in unit.input_reads:  # An attribute that only steps set is not there unless it is built.
            if any(writer.syntax in self.layout.choices.resident for writer in load.writers):
                self._keep_writers(load, within)
        for earlier in unit.after:
            earlier.built = True

    def is_gone(self, value: Value) -> bool:
        """Whether a varying value has no place in the code that stays."""
        if id(value) in self.kept or not self.layout.bears(value):
            return False
        if isinstance(value, Node):
            return value.kind is not Kind.PLACEHOLDER
        slot = self.links.by_value.get(identity(value))
        return slot is not None and not slot.kept


def _makes_record(call: ast.Call, results: list[Value]) -> bool:
    """A named tuple, or `dict(...)`, only collects its arguments."""
    return not isinstance(call.func, ast.Attribute) and any(
        isinstance(value, Container) and value.syntax is call and getattr(value, "names", True) for value in results
    )


def _is_hook(values: list[Value]) -> bool:
    return any(isinstance(option, Node) and option.kind is Kind.CONFIG for value in values for option in options(value))


def _is_pipeline(links: Links, syntax: ast.AST) -> bool:
    return any(source.syntax is syntax for source in links.layout.trace.sources)


def stands_for(value: Value, target: Value) -> bool:
    """Whether a name that holds `value` holds `target` whenever that exists."""
    held, wanted = nodes_in(value), nodes_in(target)
    return (
        bool(wanted)
        and is_same_choice(value, target)
        and set(wanted) <= set(held)
        and all(node in wanted or node.at.excludes(wanted[0].at) for node in held)
    )


def feed_for(run: Run, slot: Slot) -> ast.expr | None:
    """The expression that a literal feed dict gives for a parameter."""
    for feed in run.site.feeds:
        keys = options(feed.key)
        same = feed.key is slot.value or (
            all(not isinstance(v, Container) for v in (*keys, *options(slot.value)))
            and stands_for(feed.key, slot.value)
        )
        if same:
            return feed.value_syntax
    return None


def passes_by_position(run: Run) -> bool:
    """Whether the step can be called with plain arguments, and not with the feed dict."""
    if not run.site.literal_feed or (run.selector and run.site.feeds):
        return False
    feeds = {slot: feed_for(run, slot) for slot in run.parameters}
    given = list(filter(None, feeds.values()))
    if len(set(given)) < len(given):
        return False
    needed = {node for slot in run.parameters for node in nodes_in(slot.value, ever=True)}
    # A container of inputs has to get a member that is also a parameter in its own right.
    left_out = {node for slot, fed in feeds.items() if not fed for node in nodes_in(slot.value, ever=True)}
    for feed in run.site.feeds:
        assert feed.value_syntax
        if not left_out.isdisjoint(nodes_in(feed.key)):
            return False
        is_needed = any(node in needed or node.whole for node in nodes_in(feed.key))
        if feed.value_syntax not in given and (is_needed or (feed.runs_code and not run.is_eager)):
            return False
    return True


def _precedes(first: Unit, second: Unit) -> bool:
    return first.statement in statements_above(second.at.module.tree, second.statement) and first.frame is second.frame
