"""Writes the steps: one function for each set of runs that fetch the same things from the same inputs."""

import ast
import re
from collections.abc import Hashable
from dataclasses import dataclass, field

from migrator.analysis.trace import LOOPS, Frame, Occurrence, Store, Trace, cells_of
from migrator.analysis.values import (
    NONE,
    Kind,
    Node,
    content_cells,
    may_be_missing,
    nodes_in,
    options,
    options_but_none,
)
from migrator.project.trees import nodes_under, parents_in
from migrator.staging.model import Run, Section, Slot
from migrator.staging.requests import cannot_split
from migrator.staging.wiring import Thing, View, self_name
from migrator.writing.bodies import Body
from migrator.writing.hosts import Host, HostFinder, routine_thing
from migrator.writing.retracing import depends_only_on_names, is_defined_again
from migrator.writing.routines import Call
from migrator.writing.sections import SectionWriter, definition, returning_directly, spaced
from migrator.writing.stages import element_parameters, source_units
from migrator.writing.step_bodies import StepBodyWriter
from migrator.writing.step_methods import StepMethods
from migrator.writing.step_names import step_name


@dataclass
class Step:
    name: str
    parameters: list[str]
    thing: Thing
    host: Host
    traced_for: dict[Frame, Hashable] = field(default_factory=dict)
    sites: set[ast.expr] = field(default_factory=set)


class StepWriter:
    def __init__(self, sections: SectionWriter, calls: dict[Run, list[Call]], varied: set[ast.expr]) -> None:
        """`varied` holds the sites that fetch different things at different calls."""
        self.bodies, self.headers = StepBodyWriter(sections, calls), sections.headers
        self.calls, self.varied = calls, varied
        self.code, self.rewrite, self.plan = sections.code, sections.rewrite, sections.plan
        self._steps: dict[Hashable, list[Step]] = {}
        self._selected: dict[tuple[ast.stmt, str], str] = {}
        self._methods = StepMethods(self.rewrite)

    def write(self, run: Run, host: Host) -> Step:
        view, module = host.view, host.view.frame.module
        editor = self.rewrite.editor(module)
        lines, wanted = self.bodies.lines(run, host)

        def fresh_body() -> Body:
            body = Body(lines, editor.step)
            body.reserved |= {self_name(view.frame)} if view.as_method else set()
            body.parameters(wanted)
            return body

        def text() -> list[str]:
            body = fresh_body()
            return self.bodies.with_tape(run, body, spaced(editor, body))

        parameters = list(fresh_body().holders.values())
        specs = [self._spec(run, slot, host) for slot in run.parameters]
        draft = text()
        if routine_step := self._routine_as_step(run, host, specs, parameters, draft):
            return routine_step
        inlined = tuple(
            unit.statement for unit in run.units if unit.section and unit.section.inline and not unit.source
        )
        key = (inlined, view.frame.syntax, view.as_method, tuple(specs), _anonymous(parameters, draft))
        owner = view.frame.receiver if view.as_method else view.frame
        assert owner
        at = run.units[-1].at if run.units else run.site.at
        subjects = _subjects(run, view)
        for step in self._steps.get(key, []):
            # Another run's definition serves too, unless it was traced for another model or for other Python values.
            is_alike = not host.volatile and step.traced_for.get(view.frame, subjects) == subjects
            is_here = step.host.statement is host.statement and (
                is_alike or host.volatile or run.site.syntax in step.sites
            )
            if is_here or view.as_method or (is_alike and run.units and self._dominates(step.host, host)):
                step.sites.add(run.site.syntax)
                step.traced_for[view.frame] = subjects
                if view.as_method:
                    self._methods.share(run, host, step.name)
                self._put_in_place_of_tensor(run, host, step.name)
                return Step(step.name, step.parameters, Thing(step.name, owner, at), step.host)
        name = self._methods.name(run, host) if view.as_method else step_name(self.rewrite, run, host)
        step = Step(name, parameters, Thing(name, owner, at), host, {view.frame: subjects}, {run.site.syntax})
        self._steps.setdefault(key, []).append(step)
        header = self._header(run, step, specs)
        anchor = view.frame.syntax if view.as_method else host.statement
        assert isinstance(anchor, ast.stmt)
        is_repeated = is_defined_again(self.rewrite.trace, run, host)

        def whole() -> str:
            users = (other for other in self.plan.runs if other.site.syntax in step.sites)
            start = header
            if is_repeated and all(depends_only_on_names(self.rewrite.trace, other) for other in users):
                start = header.replace("\ndef ", f"\n@{self.rewrite.piece(module, 'reusing_traces')}\ndef ")
            return definition(start, text(), editor.step, top_level=editor.is_top_level(anchor))

        change = editor.change(anchor)
        (change.before if host.before else change.after).append(whole)
        self._put_in_place_of_tensor(run, host, name)
        return step

    def _put_in_place_of_tensor(self, run: Run, host: Host, name: str) -> None:
        """Where Python chooses what a run fetches, it now chooses among steps by the same names."""
        if not run.selector:
            return
        key, view = run.selector.key, host.view
        lists = (cell for each in options(run.selector.value) for cell in content_cells(each))
        if any(not self.plan.links.unit_of(store.at, store.time) for cell in lists for store in cell.stores):
            raise cannot_split(run.site.at, run.site.syntax, f"`{key}` is both chosen at run time and added to")
        is_new = (host.statement, key) not in self._selected
        if self._selected.setdefault((host.statement, key), name) != name:
            raise cannot_split(run.site.at, run.site.syntax, f"`{key}` is built in different ways by one line")
        if is_new and key != name:
            bound = f"{self_name(view.frame)}.{name}" if view.as_method else name
            self.rewrite.editor(view.frame.module).change(host.statement).after.append(f"{key} = {bound}")

    def _routine_as_step(
        self, run: Run, host: Host, specs: list[str], parameters: list[str], body: list[str]
    ) -> Step | None:
        """A step that would only call a routine is that routine, with a decorator. Other steps still call it."""
        call = self.calls[run][0] if len(self.calls[run]) == 1 else None
        if not call or call.routine not in self.headers or run.dispatch:
            return None
        thing, header = routine_thing(call), self.headers[call.routine]
        callee = f"{self_name(host.view.frame)}.{thing.name}" if host.view.as_method else thing.name
        if returning_directly(body) != [f"return {callee}({', '.join(parameters)})"]:
            return None
        decorator = self._decorator(run, host.view, specs)
        if header.step not in ("", decorator) or not self._is_defined_alike(run, call, host, specs):
            return None
        header.step = decorator
        return Step(thing.name, header.parameters, thing, host)

    def _is_defined_alike(self, run: Run, call: Call, host: Host, specs: list[str]) -> bool:
        """Whether a step in the routine's place would have the specs, the store and the life of one at its host."""
        last, view = call.units[-1], host.view
        is_special = run.selector or run.optional or run.may_skip_inputs or run.site.syntax in self.varied
        is_special = is_special or self._may_lack_inputs(run, view, specs)
        sites = [other.site for other in self.plan.runs if last in other.units]
        # The function of an input stage is not a step, so a step that it called would return NumPy values.
        if is_special or any(site.stage for site in sites):
            return False
        is_beside = view.frame is last.frame and view.as_method == call.section.is_method
        if not is_beside or not (self.headers[call.routine].step or self._serves_every_activation(run, call)):
            return False
        in_loop = any(isinstance(at.statement, LOOPS) for at in last.at.enclosing()[1:])
        if in_loop or (self.plan.lifetimes.keeps_graphs and not view.as_method):
            return False
        # When the specs are read: a method's at its first use, a function's where it is defined.
        if call.routine is call.section and call.section.built:
            time = last.start
        elif view.as_method:
            time = min(site.time for site in sites)
        else:
            time = next(at.end - 1 for at in last.at.enclosing() if at.statement is self.headers[call.routine].anchor)
        finder = HostFinder(self.rewrite, run)
        return specs == [finder.spec_path(slot, View(last.frame, time, view.as_method)) for slot in run.parameters]

    def _serves_every_activation(self, run: Run, call: Call) -> bool:
        """The decorator applies to every object or call that has the routine, so each needs its specs."""
        alike = (other for other in self.calls if other.site.syntax is run.site.syntax)
        if call.routine is call.section and call.section.is_method and _takes_own_inputs(call.section):
            return True
        return {other.units[-1].frame for other in alike if other.units} >= call.section.units.keys()

    def _dominates(self, earlier: Host, later: Host) -> bool:
        parents = parents_in(earlier.view.frame.module.tree)
        block = parents[earlier.statement]
        while isinstance(block, ast.With):
            block = parents[block]
        branches = [getattr(block, "body", []), getattr(block, "orelse", [])]
        together = any(
            {earlier.statement, later.statement} <= {n for s in branch for n in nodes_under(s)} for branch in branches
        )
        return together and earlier.statement.lineno <= later.statement.lineno

    def _header(self, run: Run, step: Step, specs: list[str]) -> str:
        view = step.host.view
        if run.site.stage:
            is_spread = any(element_parameters(self.plan, run, unit)[1] for unit in source_units(run)[:1])
            return f"def {step.name}({'*' * is_spread}{', '.join(step.parameters)}):"
        names = [
            name + "=None" * (slot in run.optional) for name, slot in zip(step.parameters, run.parameters, strict=True)
        ]
        own = [self_name(view.frame)] if view.as_method else []
        return f"{self._decorator(run, view, specs)}def {step.name}({', '.join(own + names)}):"

    def _decorator(self, run: Run, view: View, specs: list[str]) -> str:
        piece, listing = "step_function", ", ".join(specs)
        if view.as_method:
            piece, listing = "step_method", f"lambda {self_name(view.frame)}: [{listing}]" * bool(specs)
        elif self._may_lack_inputs(run, view, specs):
            piece, listing = "optional_step", f"lambda: [{listing}]"
        lazily = f"@{self.rewrite.piece(view.frame.module, 'reads_what_it_uses')}\n" if run.may_skip_inputs else ""
        return f"@{self.rewrite.piece(view.frame.module, piece)}({listing})\n{lazily}"

    def _may_lack_inputs(self, run: Run, view: View, specs: list[str]) -> bool:
        """Whether a spec is made under a condition, so that the step may be defined without it."""
        events = self.plan.layout.trace.events
        in_models = run.dispatch.paths if run.dispatch else {}
        made = [node.at for slot in run.parameters if slot not in in_models for node in slot.placeholders] + [
            slot.unit.at for slot in run.parameters if slot.unit
        ]
        stores = (
            event
            for at in made
            for event in events[at.start : at.end]
            if isinstance(event, Store) and event.frame is at.frame
        )
        if any(may_be_missing(store.cell.at(run.site.time)) for store in stores):
            return True
        # A helper that made it may have been called under the condition.
        called = (above for at in made for above in at.ancestry()[1:] if not above.covers(view.time))
        return any(
            at.speculative or (isinstance(at.statement, ast.If) and self._is_unsure(view, specs)) for at in called
        )

    def _is_unsure(self, view: View, specs: list[str]) -> bool:
        return any(may_be_missing(value) for text, value in self.rewrite.wiring.paths(view) if text in specs)

    def _spec(self, run: Run, slot: Slot, host: Host) -> str:
        finder = HostFinder(self.rewrite, run)
        if path := finder.spec_path(slot, host.view):
            return path
        # The spec is a local of another function: it is handed over like any other name.
        for event in self.plan.layout.trace.events[: run.site.time]:
            if (
                isinstance(event, Store)
                and isinstance(event.syntax, ast.Name)
                and (event.value is slot.value or [event.value] == options_but_none(slot.value))
                and all(
                    store is event or (store.value is NONE and store.time < event.time) for store in event.cell.stores
                )
            ):
                is_visible = event.frame is event.at.frame and (
                    not host.view.as_method or event.frame is host.view.frame
                )
                if is_visible:
                    thing = Thing(event.syntax.id, event.frame, _settled_at(event, run.site.time))
                    return self.rewrite.wiring.reach(thing, host.view, run.site.at)
        if host.view.as_method and (local := finder.spec_path(slot, View(host.view.frame, host.view.frame.end))):
            last = [
                at for at in self.plan.layout.trace.occurrences[run.units[-1].statement] if at.frame is host.view.frame
            ]
            if last:
                return self.rewrite.wiring.reach(Thing(local, host.view.frame, last[0]), host.view, run.site.at)
        if label := _only_label(self.rewrite.trace, slot):
            self.plan.residue.inspected.update(slot.placeholders)
            return f"{self.rewrite.piece(host.view.frame.module, 'input_named')}({label!r})"
        time = run.site.time
        return self.rewrite.wiring.hand_down(
            host.view.frame,
            ("spec", slot.name),
            slot.name,
            lambda f: finder.spec_path(slot, View(f, time)),
            run.site.at,
        )


def _takes_own_inputs(section: Section) -> bool:
    """Whether every object gives a section nothing but placeholders that it keeps under the same attributes."""
    given = ((unit, key, slot) for unit in section.all_units for key, slot in unit.inputs.items())
    return section.is_uniform and all(
        type(slot.value) is Node and slot.value.kind is Kind.PLACEHOLDER and key.startswith(f"{self_name(unit.frame)}.")
        for unit, key, slot in given
        if slot.unit not in section.units[unit.frame]
    )


def _settled_at(store: Store, time: int) -> Occurrence:
    """A name that starts as None has its value only after the branch that may give it another."""
    first = store.cell.stores[0]
    around = (at for at in store.at.enclosing() if at.start > first.time and not at.covers(time))
    return [store.at, *around][-1]


def _only_label(trace: Trace, slot: Slot) -> str:
    """The name by which the program feeds a placeholder, if no other in its script has that name."""
    node = slot.value
    if type(node) is not Node or node.name != "placeholder" or node.scope or node.at.loops():
        return ""
    root = node.at.ancestry()[-1]
    namesakes = [each for each in trace.of_kind(Kind.PLACEHOLDER) if each.given_name == node.given_name]
    is_fed = any(feed.key is node for site in trace.sites for feed in site.feeds)
    return node.label if is_fed and sum(root.covers(each.time) for each in namesakes) == 1 else ""


def _subjects(run: Run, view: View) -> Hashable:
    """All that a trace of the step holds on to: its units, and what its fetches found in the names that they read."""
    found: list[Hashable] = list(run.units)
    for fetch, code in run.items:
        found += [node for node in fetch.nodes if node.time < fetch.start]
        for load in [*code.fixed_reads, *code.helper_reads]:
            found += [node for node in nodes_in(load.value) if node.time < fetch.start]
            for cell in (cell for cells in cells_of(load) for cell in cells):
                # The locals of the functions between the host and the run are not in the step's text.
                if not isinstance(cell.owner, Frame) or cell.owner.is_module or cell.owner in view.frame.scopes():
                    found += [store for store in cell.stores if store.time < fetch.start][-1:]
    return tuple(map(id, found))


def _anonymous(parameters: list[str], lines: list[str]) -> str:
    """A body with its variables numbered, so that two that differ only in names compare equal."""
    text = "\n".join(lines)
    assigned = [
        name for targets in re.findall(r"^([\w, ]+) = ", text, re.MULTILINE) for name in re.findall(r"\w+", targets)
    ]
    numbers = {name: f"#{index}" for index, name in enumerate(dict.fromkeys([*parameters, *assigned]))}
    return re.sub(r"""(?<![.\w'"])\w+(?![\w'"=(])""", lambda word: numbers.get(word[0], word[0]), text)
