"""Writes the steps: one function for each set of runs that fetch the same things from the same inputs."""

import ast
import re
from collections.abc import Hashable
from dataclasses import dataclass, field

from migrator.analysis.trace import Frame, Store
from migrator.analysis.values import may_be_missing
from migrator.project.trees import nodes_under, parents_in
from migrator.staging.model import Run, Slot
from migrator.staging.wiring import Thing, View, self_name
from migrator.writing.bodies import Body
from migrator.writing.hosts import Host, HostFinder
from migrator.writing.sections import SectionWriter, definition, spaced
from migrator.writing.stages import element_parameters
from migrator.writing.step_bodies import StepBodyWriter
from migrator.writing.step_names import step_name


@dataclass
class Step:
    name: str
    parameters: list[str]
    thing: Thing
    host: Host
    traced_for: dict[Frame, Hashable] = field(default_factory=dict)


class StepWriter:
    def __init__(self, sections: SectionWriter) -> None:
        self.bodies = StepBodyWriter(sections)
        self.code, self.rewrite, self.plan = sections.code, sections.rewrite, sections.plan
        self._steps: dict[Hashable, list[Step]] = {}
        self._polymorphic: dict[ast.AST, str] = {}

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
            return self.bodies.with_tape(
                run, body, spaced(self.code, body, next((u for u in run.units if u.section and u.section.inline), None))
            )

        parameters = list(fresh_body().holders.values())
        specs = [self._spec(run, slot, host) for slot in run.parameters]
        inlined = tuple(
            unit.statement for unit in run.units if unit.section and unit.section.inline and not unit.source
        )
        key = (inlined, view.frame.syntax, view.as_method, tuple(specs), _anonymous(parameters, text()))
        owner = view.frame.receiver if view.as_method else view.frame
        assert owner
        at = run.units[-1].at if run.units else run.site.at
        subjects = (*run.units, *(node for fetch, _ in run.items for node in fetch.nodes if node.time < fetch.start))
        for step in self._steps.get(key, []):
            # A definition further up serves too, unless it was traced for another model.
            is_above = run.units and self._dominates(step.host, host)
            is_above = is_above and step.traced_for.get(view.frame, subjects) == subjects
            if step.host.statement is host.statement or view.as_method or is_above:
                step.traced_for[view.frame] = subjects
                return Step(step.name, step.parameters, Thing(step.name, owner, at), step.host)
        name = self._shared_name(run, host) or step_name(self.rewrite, run, host)
        step = Step(name, parameters, Thing(name, owner, at), host, {view.frame: subjects})
        self._steps.setdefault(key, []).append(step)
        header = self._header(run, step, specs)
        top_level = view.frame.is_module and not editor.indentation(host.statement)
        anchor = view.frame.syntax if view.as_method else host.statement
        assert isinstance(anchor, ast.stmt)
        change = editor.change(anchor)
        (change.before if host.before else change.after).append(
            lambda: definition(header, text(), editor.step, top_level=top_level)
        )
        if run.selector and run.selector.key != name:
            bound = f"{self_name(view.frame)}.{name}" if view.as_method else name
            editor.change(host.statement).after.append(f"{run.selector.key} = {bound}")
        return step

    def _shared_name(self, run: Run, host: Host) -> str | None:
        """Models of different classes that one run may be given have steps of the same name."""
        function, receiver = host.view.frame.function, host.view.frame.receiver
        if (
            not host.view.as_method
            or not function
            or not receiver
            or function.owner is not receiver.cls
            or not function.owner
        ):
            return None
        if name := self._polymorphic.get(run.site.syntax):
            return self.rewrite.names.attribute(host.view.frame, [name])
        name = self._polymorphic[run.site.syntax] = step_name(self.rewrite, run, host)
        return name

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
            return f"def {step.name}({'*' * element_parameters(self.plan, run)[1]}{', '.join(step.parameters)}):"
        names = [
            name + "=None" * (slot in run.optional) for name, slot in zip(step.parameters, run.parameters, strict=True)
        ]
        piece, listing = "step_function", ", ".join(specs)
        if view.as_method:
            own = self_name(view.frame)
            piece, listing, names = "step_method", f"lambda {own}: [{listing}]" * bool(specs), [own, *names]
        elif self._may_lack_inputs(run):
            piece, listing = "optional_step", f"lambda: [{listing}]"
        lazily = f"@{self.rewrite.piece(view.frame.module, 'reads_when_needed')}\n" if run.measures_only else ""
        return (
            f"@{self.rewrite.piece(view.frame.module, piece)}({listing})\n{lazily}def {step.name}({', '.join(names)}):"
        )

    def _may_lack_inputs(self, run: Run) -> bool:
        """Whether a spec is made under a condition, so that the step may be defined without it."""
        events = self.plan.layout.trace.events
        made = [node.at for slot in run.parameters for node in slot.placeholders] + [
            slot.unit.at for slot in run.parameters if slot.unit
        ]
        stores = (
            event
            for at in made
            for event in events[at.start : at.end]
            if isinstance(event, Store) and event.frame is at.frame
        )
        return any(may_be_missing(store.cell.at(run.site.time)) for store in stores)

    def _spec(self, run: Run, slot: Slot, host: Host) -> str:
        finder = HostFinder(self.rewrite, run)
        if path := finder.spec_path(slot, host.view):
            return path
        # The spec is a local of another function: it is handed over like any other name.
        for event in self.plan.layout.trace.events[: run.site.time]:
            if (
                isinstance(event, Store)
                and isinstance(event.syntax, ast.Name)
                and event.value is slot.value
                and len(event.cell.stores) == 1
            ):
                is_visible = event.frame is event.at.frame and (
                    not host.view.as_method or event.frame is host.view.frame
                )
                if is_visible:
                    return self.rewrite.wiring.reach(
                        Thing(event.syntax.id, event.frame, event.at), host.view, run.site.at
                    )
        if (
            host.view.as_method
            and (local := finder.spec_path(slot, View(host.view.frame, host.view.frame.end)))
            and local.isidentifier()
        ):
            last = [
                at for at in self.plan.layout.trace.occurrences[run.units[-1].statement] if at.frame is host.view.frame
            ]
            if last:
                return self.rewrite.wiring.reach(Thing(local, host.view.frame, last[0]), host.view, run.site.at)
        time = run.site.time
        return self.rewrite.wiring.hand_down(
            host.view.frame,
            ("spec", slot.name),
            slot.name,
            lambda f: finder.spec_path(slot, View(f, time)),
            run.site.at,
        )


def _anonymous(parameters: list[str], lines: list[str]) -> str:
    """A body with its variables numbered, so that two that differ only in names compare equal."""
    text = "\n".join(lines)
    assigned = [
        name for targets in re.findall(r"^([\w, ]+) = ", text, re.MULTILINE) for name in re.findall(r"\w+", targets)
    ]
    numbers = {name: f"#{index}" for index, name in enumerate(dict.fromkeys([*parameters, *assigned]))}
    return re.sub(r"""(?<![.\w'"])\w+(?![\w'"=(])""", lambda word: numbers.get(word[0], word[0]), text)
