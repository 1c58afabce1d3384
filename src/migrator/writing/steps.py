"""Writes the steps: one function for each set of runs that fetch the same things from the same inputs."""

import ast
import re
from collections.abc import Hashable
from dataclasses import dataclass, field
from itertools import groupby

from migrator.analysis.syntax import argument, last_word, nodes_under, parents_in
from migrator.analysis.trace import Frame, Mark, Note, Store
from migrator.analysis.values import Node, Sequence, Value, may_be_missing, options
from migrator.edits.editor import BLANK, dedent, indent
from migrator.staging.model import Run, Slot, Unit
from migrator.staging.requests import cannot_split
from migrator.staging.runs import is_deferred
from migrator.staging.wiring import Thing, View, self_name
from migrator.writing.bodies import Body, Line, Variables
from migrator.writing.code import is_operation
from migrator.writing.hosts import Host, HostFinder, owner_thing
from migrator.writing.sections import SectionWriter, definition, spaced
from migrator.writing.stages import element_parameters, needs_keys

TRAINING = ("minimize", "apply_gradients")


@dataclass
class Step:
    name: str
    parameters: list[str]
    thing: Thing
    host: Host
    units: dict[Frame, list[Unit]] = field(default_factory=dict)


def dropped_fetches(run: Run) -> set[ast.AST]:
    """The operations in a fetch whose result, None, nobody looks at."""
    site = run.site
    parent = parents_in(site.frame.module.tree)[site.syntax]
    operations = {fetch.syntax for fetch, _ in run.items if all(map(is_operation, options(fetch.value)))}
    if site.stage or (run.selector and not isinstance(parent, ast.Expr)):
        return set()
    if isinstance(parent, ast.Expr):
        return {fetch.syntax for fetch, _ in run.items}
    targets = unpacking_targets(run)
    pairs = zip(getattr(site.fetch, "elts", ()), targets.elts if targets else (), strict=False)
    return {item for item, target in pairs if item in operations and isinstance(target, ast.Name) and target.id == "_"}


def unpacking_targets(run: Run) -> ast.Tuple | ast.List | None:
    parent = parents_in(run.site.frame.module.tree)[run.site.syntax]
    match parent, run.site.fetch:
        case ast.Assign(targets=[ast.Tuple(elts=targets) | ast.List(elts=targets) as whole]), ast.List(
            elts=items
        ) | ast.Tuple(elts=items):
            is_plain = not any(isinstance(node, ast.Starred) for node in [*targets, *items])
            return whole if is_plain and len(targets) == len(items) > 1 else None
    return None


class StepWriter:
    def __init__(self, sections: SectionWriter) -> None:
        self.sections, self.code, self.rewrite, self.plan = sections, sections.code, sections.rewrite, sections.plan
        self._steps: dict[Hashable, list[Step]] = {}
        self._polymorphic: dict[ast.AST, tuple[str, set[ast.AST]]] = {}

    def write(self, run: Run, host: Host) -> Step:
        view, module = host.view, host.view.frame.module
        editor = self.rewrite.editor(module)
        lines, wanted = self._lines(run, host)

        def fresh_body() -> Body:
            body = Body(lines, editor.step)
            body.reserved |= {self_name(view.frame)} if view.as_method else set()
            body.parameters(wanted)
            return body

        def text() -> list[str]:
            body = fresh_body()
            return self._with_tape(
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
        for step in self._steps.get(key, []):
            # A definition further up serves too, unless it was traced for another model.
            is_above = (
                run.units and self._dominates(step.host, host) and step.units.get(view.frame, run.units) == run.units
            )
            if step.host.statement is host.statement or view.as_method or is_above:
                step.units[view.frame] = run.units
                return Step(step.name, step.parameters, Thing(step.name, owner, at), step.host)
        name = self._shared_name(run, host) or self._name(run, host)
        step = Step(name, parameters, Thing(name, owner, at), host, {view.frame: run.units})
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
        name, classes = self._polymorphic.get(run.site.syntax) or (self._name(run, host), set())
        if function.owner.syntax in classes:
            return None
        self._polymorphic[run.site.syntax] = (name, classes | {function.owner.syntax})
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
        if not view.as_method and self._may_lack_inputs(run):
            return f"@{self.rewrite.piece(view.frame.module, 'optional_step')}(lambda: [{', '.join(specs)}])\ndef {step.name}({', '.join(names)}):"
        if not view.as_method:
            return f"@{self.rewrite.piece(view.frame.module, 'step_function')}({', '.join(specs)})\ndef {step.name}({', '.join(names)}):"
        own = self_name(view.frame)
        listing = f"lambda {own}: [{', '.join(specs)}]" * bool(specs)
        return f"@{self.rewrite.piece(view.frame.module, 'step_method')}({listing})\ndef {step.name}({', '.join([own, *names])}):"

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

    def _name(self, run: Run, host: Host) -> str:
        if (
            run.selector
            and run.selector.key.isidentifier()
            and not host.view.as_method
            and len(run.selector.cell.stores if run.selector.cell else ()) == 1
        ):
            return run.selector.key
        words = [word for fetch, code in run.items if (word := _subject(fetch.syntax, list(code.inputs.values())))]
        updates = [
            (word, node)
            for (fetch, code) in run.items
            for node in fetch.nodes[:1]
            if node.effect or is_operation(node)
            for word in [_subject(fetch.syntax, list(code.inputs.values()))]
        ]
        if run.site.stage:
            source = next(unit.source for unit in run.units if unit.source)
            wanted = ["parse" if source.reader else "prepare", f"prepare_{words[-1] if words else 'element'}"]
        elif updates:
            stem = updates[0][0].removesuffix("_ops").removesuffix("_op").removesuffix("_step")
            generic = (
                stem in ("optimizer", "optimize", "opt", "optim", "step", "op", "") and updates[0][1].name in TRAINING
            )
            stem = "train" if generic else stem or "update"
            others = [word for word in words if word != updates[0][0]]
            wanted = [
                f"{stem}_step" if stem != "step" else "take_step",
                f"run_{stem}_step",
                *(f"{stem}_step_with_{word}" for word in others[::-1]),
            ]
        else:
            verb = "next" if any(unit.source for unit in run.units) and len(run.units) == 1 else "evaluate"
            wanted = [f"{verb}_{'_and_'.join(words[:2]) or 'result'}", *(f"{verb}_{word}" for word in words[1:])]
        return (
            self.rewrite.names.attribute(wanted)
            if host.view.as_method
            else self.rewrite.names.local(host.view.frame, wanted)
        )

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

    def _lines(self, run: Run, host: Host) -> tuple[list[Line], list[tuple[Hashable, str]]]:
        wanted: list[tuple[Hashable, str]] = [(slot, slot.name) for slot in run.parameters]
        replaced = set(run.parameters) - run.optional
        lines: list[Line] = []
        for _, grouped in groupby(run.units, key=lambda unit: (unit.section, unit.frame)):
            units = list(grouped)
            if units[0].source and run.site.stage:
                unpacked, _ = element_parameters(self.plan, run)
                wanted += unpacked or [(units[0], "element")]
                new = [] if unpacked else [self._source_line(units[0], None)]
            else:
                new = self._unit_lines(run, units, host.view)
            for line in new:
                line.outputs = {
                    key: (slot, "replaced") if slot in replaced else slot for key, slot in line.outputs.items()
                }
                optional = [slot for slot in line.outputs.values() if slot in run.optional]
                if optional and len(line.outputs) > 1:
                    raise cannot_split(
                        units[0].at,
                        units[0].statement,
                        "one of several results of this statement is only sometimes fed",
                    )
                line.unless_given = optional[0] if optional else None
                line.inputs |= dict(zip(["^given"], optional, strict=False))
            lines += new
        tf = self.rewrite.tf(host.view.frame.module) if run.checks else ""
        for slot in run.checks:
            lines.append(
                Line(
                    lambda reads, _: f"{tf}.debugging.assert_all_finite({reads['loss']}, 'NaN loss during training.')",
                    {"loss": slot},
                )
            )
        return [*lines, self._result_line(run, host)], wanted

    def _unit_lines(self, run: Run, units: list[Unit], view: View) -> list[Line]:
        section = units[0].section
        assert section
        if section.inline and not section.is_source:
            return [self.code.unit_line([unit], dict(unit.inputs), dict(unit.outputs)) for unit in units]
        callee = self.rewrite.wiring.reach(
            owner_thing(units[0]), view, run.site.at, (run.site.syntax, run.units.index(units[0]))
        )
        return [
            self._source_line(units[0], callee) if section.is_source else self.sections.call_line(units, callee, view)
        ]

    def _source_line(self, unit: Unit, iterator: str | None) -> Line:
        assert isinstance(unit.statement, ast.Assign) and unit.source
        target, editor = unit.statement.targets[0], self.rewrite.editor(unit.at.module)
        keyless = unit.source.reader and not needs_keys(self.plan, unit.source)
        target = target.elts[1] if keyless and isinstance(target, ast.Tuple | ast.List) else target
        is_list = (
            isinstance(unit.source.element, Sequence)
            and not isinstance(target, ast.Tuple | ast.List)
            and unit.source.name not in ("returned", "read", "read_up_to")
        )

        def write(reads: Variables, writes: Variables) -> str:
            element = f"{iterator}.get_next()" if iterator else reads["element"]
            texts = {node: writes.get(key, "_") for node, key in unit.mentions.items()}
            return f"{_targets(target, texts)} = " + (f"list({element})" if is_list else element)

        def _targets(node: ast.expr, texts: dict[ast.AST, str]) -> str:
            if isinstance(node, ast.Tuple | ast.List):
                inner = ", ".join(
                    f"({_targets(e, texts)})" if isinstance(e, ast.Tuple | ast.List) else _targets(e, texts)
                    for e in node.elts
                )
                return inner + "," * (len(node.elts) == 1)
            return texts.get(node) or editor.original(node)

        names = {key: slot.name for key, slot in unit.outputs.items()}
        return Line(
            write,
            {} if iterator else {"element": unit},
            dict(unit.outputs),
            names,
            reserved={(iterator or "").partition(".")[0]},
            droppable=True,
        )

    def _result_line(self, run: Run, host: Host) -> Line:
        site, dropped = run.site, dropped_fetches(run)
        editor = self.rewrite.editor(site.frame.module)
        prefix = (
            editor.indentation(next(iter(site.at.enclosing())).statement) if site.at.module is site.frame.module else ""
        )
        silent = {
            fetch.syntax
            for fetch, code in run.items
            if self.sections.only_runs(fetch.value, fetch.syntax in code.mentions)
        }
        silent |= {
            fetch.syntax
            for fetch, code in run.items
            if fetch.syntax in dropped and fetch.syntax in code.mentions and not self._calls(fetch.value)
        }
        inputs: dict[str, Hashable] = {
            f"{index}:{key}": slot
            for index, (fetch, code) in enumerate(run.items)
            for key, slot in code.inputs.items()
            if fetch.syntax not in silent
        }
        for node in [*host.renames, *(node for _, code in run.items for node in code.mentions)]:
            self.code.watch(site.frame.module, node)

        def write(reads: Variables, _: Variables) -> str:
            texts = dict(host.renames)
            handed: Variables = {}
            for index, (_fetch, code) in enumerate(run.items):
                texts |= {node: reads.get(f"{index}:{key}", "None") for node, key in code.mentions.items()}
                handed |= {key: reads[f"{index}:{key}"] for key in code.inputs if key.startswith("^")}
            with self.code.renamed(texts, handed):
                statements = [
                    text
                    for fetch, _ in run.items
                    if fetch.syntax in dropped - silent
                    and (self._calls(fetch.value) or self.plan.layout.computed_in(fetch.start, fetch.end))
                    and (text := editor.render(fetch.syntax)) != "None"
                ]
                kept = [editor.render(item) for item in getattr(site.fetch, "elts", ()) if item not in dropped]
                if all(fetch.syntax in dropped for fetch, _ in run.items):
                    result = ""
                elif unpacking_targets(run) or (site.stage and hasattr(site.fetch, "elts")):
                    result = ", ".join(kept) + "," * (
                        len(kept) == 1 and not dropped and not (site.stage and site.stage.name != "returned")
                    )
                else:
                    result = editor.render(site.fetch)
            return dedent(
                "\n".join([*statements, *([f"return {result}"] if result and result != "None" else [])]), prefix
            )

        reserved = {
            name for fetch, code in run.items for name in self.code.reserved_in(code, code.mentions, host.renames)
        }
        return Line(write, inputs, reserved=reserved)

    def _calls(self, value: Value) -> bool:
        return any(isinstance(node, Node) and is_deferred(self.plan.links, node) for node in options(value))

    def _with_tape(self, run: Run, body: Body, texts: list[str]) -> list[str]:
        """Spells out the gradient tape where a step ends in one plain `minimize`."""
        events = self.plan.layout.trace.events
        notes = [
            e
            for unit in run.units
            for e in events[unit.start : unit.end]
            if isinstance(e, Note) and e.mark is Mark.GRADIENT
        ]
        call = notes[0].syntax if len(notes) == 1 else None
        if (
            not isinstance(call, ast.Call)
            or last_word(call.func) != "minimize"
            or len(call.args) > 2
            or len(texts) < len(body.lines) - 1
        ):
            return texts
        index = next((i for i, line in enumerate(body.lines) if getattr(line.statement, "value", None) is call), 0)
        is_simple = (
            isinstance(argument(call, 0, "loss"), ast.Name | ast.Attribute) and argument(call, -1, "var_list") is None
        )
        code, bracket, comment = texts[index].rpartition(")")
        if (
            not index
            or not is_simple
            or "tape" in self.rewrite.names.everywhere
            or "#" in code.rpartition("\n")[2]
            or code.rstrip().endswith(",")
        ):
            return texts
        module = notes[0].frame.module
        recorded = indent("\n".join(texts[:index]).strip(f"{BLANK}\n"), self.rewrite.editor(module).step)
        return [
            f"with {self.rewrite.tf(module)}.GradientTape() as tape:",
            recorded,
            f"{code}, tape=tape{bracket}{comment}",
            *texts[index + 1 :],
        ]


def _anonymous(parameters: list[str], lines: list[str]) -> str:
    """A body with its variables numbered, so that two that differ only in names compare equal."""
    text = "\n".join(lines)
    assigned = [
        name for targets in re.findall(r"^([\w, ]+) = ", text, re.MULTILINE) for name in re.findall(r"\w+", targets)
    ]
    numbers = {name: f"#{index}" for index, name in enumerate(dict.fromkeys([*parameters, *assigned]))}
    return re.sub(r"""(?<![.\w'"])\w+(?![\w'"=(])""", lambda word: numbers.get(word[0], word[0]), text)


def _subject(fetch: ast.expr, inputs: list[Slot]) -> str:
    if isinstance(fetch, ast.Name | ast.Attribute | ast.Subscript) and not (
        len(inputs) == 1 and inputs[0].unit and isinstance(fetch, ast.Name)
    ):
        return last_word(fetch).strip("_")
    return (inputs[0].name if len(inputs) == 1 and not isinstance(fetch, ast.Call) else last_word(fetch)).strip("_")
