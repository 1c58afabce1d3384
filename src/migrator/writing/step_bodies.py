"""Writes the lines of a step: the sections that it calls or takes in, and its result."""

import ast
from collections.abc import Hashable, Iterable

from migrator.analysis.syntax import argument, last_word, statement_of
from migrator.analysis.trace import Fetch, Mark
from migrator.analysis.values import identity
from migrator.edits.editor import BLANK, dedent, indent
from migrator.project.trees import nodes_under
from migrator.staging.certainty import undecided_branch
from migrator.staging.effects import is_deferred
from migrator.staging.model import Dispatch, Run, Section, Slot, Unit
from migrator.staging.requests import cannot_split
from migrator.staging.wiring import View
from migrator.writing.bodies import Body, Line, Variables
from migrator.writing.elements import is_one_listed, needs_arranging, restoring
from migrator.writing.fetches import dropped_fetches, unpacking_targets
from migrator.writing.hosts import Host, routine_thing
from migrator.writing.model_methods import ModelMethods, with_model_in_place
from migrator.writing.routine_calls import lines_for
from migrator.writing.routines import Call
from migrator.writing.sections import SectionWriter
from migrator.writing.stages import element_parameters, needs_keys


class StepBodyWriter:
    def __init__(self, sections: SectionWriter, calls: dict[Run, list[Call]]) -> None:
        self.calls, self.model_methods = calls, ModelMethods(sections, self._call_lines)
        self.sections, self.code, self.rewrite, self.plan = sections, sections.code, sections.rewrite, sections.plan

    def lines(self, run: Run, host: Host) -> tuple[list[Line], list[tuple[Hashable, str]]]:
        wanted: list[tuple[Hashable, str]] = [(slot, slot.name) for slot in run.parameters]
        replaced = set(run.parameters) - run.optional
        passed = run.passed_through
        lines = [*map(_absent_line, run.absent)]
        calls = self.calls[run]
        read = {*run.checks, *(slot for code in run.codes for slot in code.inputs.values())}
        for call in with_model_in_place(self.plan.layout, run, calls):
            if isinstance(call, Dispatch):
                lines.append(self.model_methods.call(run, call, calls, host.view))
                continue
            units = call.units
            if units[0].source and run.site.stage:
                unpacked, _ = element_parameters(self.plan, run, units[0])
                wanted += unpacked or [(units[0], "element")]
                new = [] if unpacked else [self._source_line(units[0], None)]
            else:
                new = self._call_lines(run, call, host.view)
            for line in new:
                line.outputs = {
                    key: (slot, "replaced") if slot in replaced else slot for key, slot in line.outputs.items()
                }
                optional = [slot for slot in line.outputs.values() if slot in run.optional]
                needed = (each for each in line.outputs.values() if each in read or each in optional)
                if optional and len(_distinct(needed)) > 1:
                    raise cannot_split(
                        units[0].at,
                        units[0].statement,
                        "one of several results of this statement is only sometimes fed",
                    )
                line.unless_given = optional[0] if optional else None
                line.inputs |= dict(zip(["^given"], optional, strict=False))
            lines += new
            lines += [
                self._feeding_line(slot, host) for slot in run.parameters if slot in passed and slot.unit in units
            ]
        tf = self.rewrite.tf(host.view.frame.module) if run.checks else ""
        for slot in run.checks:
            lines.append(
                Line(
                    lambda reads, _: f"{tf}.debugging.assert_all_finite({reads['loss']}, 'NaN loss during training.')",
                    {"loss": slot},
                )
            )
        return [*lines, self._result_line(run, host)], wanted

    def _feeding_line(self, slot: Slot, host: Host) -> Line:
        piece = self.rewrite.piece(host.view.frame.module, "with_fed_value")
        return Line(
            lambda reads, writes: f"{writes['fed']} = {piece}({reads['computed']}, {reads['fed']})",
            {"computed": (slot, "replaced"), "fed": slot},
            {"fed": slot},
            names={"fed": slot.name},
        )

    def _call_lines(self, run: Run, call: Call, view: View) -> list[Line]:
        section = call.routine if isinstance(call.routine, Section) else None
        if section and section.inline and not section.is_source:
            return lines_for(self.sections, call, "", view)
        purpose = run.site.syntax, run.units.index(call.units[0])
        callee = self.rewrite.wiring.reach(routine_thing(call), view, run.site.at, purpose)
        if section and section.is_source:
            branch = run.if_open.get(call.units[0])
            if branch and not (branch.frame in view.frame.scopes() or self.rewrite.wiring.can_own(branch.frame)):
                raise undecided_branch([branch])  # Its function would have to return what it may not have made.
            return [self._source_line(call.units[0], callee, is_optional=branch is not None)]
        return lines_for(self.sections, call, callee, view)

    def _source_line(self, unit: Unit, iterator: str | None, *, is_optional: bool = False) -> Line:
        assert isinstance(unit.statement, ast.Assign) and unit.source
        target, editor = unit.statement.targets[0], self.rewrite.editor(unit.at.module)
        keyless = unit.source.reader and not needs_keys(self.plan, unit.source)
        target = target.elts[1] if keyless and isinstance(target, ast.Tuple | ast.List) else target
        restore = restoring(self.rewrite, unit.source, target)
        if_open = self.rewrite.piece(unit.at.module, "is_open") if is_optional else ""
        # The element may go into a container that the step has made.
        holders = {node: key for node in nodes_under(target) if (key := unit.mentions.get(node)) in unit.inputs}
        holders = {node: key for node, key in holders.items() if key not in unit.outputs}

        def write(reads: Variables, writes: Variables) -> str:
            element = f"{iterator}.get_next()" if iterator else reads["element"]
            element = f"{restore}({element})" if restore else element
            if if_open:
                element = f"{element} if {if_open}(lambda: {iterator}) else {_nones(target)}"
            texts = {node: writes.get(key, "_") for node, key in unit.mentions.items()}
            texts |= {node: reads[key] for node, key in holders.items()}
            return f"{_targets(target, texts)} = {element}"

        def _targets(node: ast.expr, texts: dict[ast.AST, str]) -> str:
            if isinstance(node, ast.Tuple | ast.List):
                inner = ", ".join(
                    f"({_targets(e, texts)})" if isinstance(e, ast.Tuple | ast.List) else _targets(e, texts)
                    for e in node.elts
                )
                return inner + "," * (len(node.elts) == 1)
            if node not in texts and isinstance(node, ast.Subscript) and node.value in holders:
                return f"{texts[node.value]}[{editor.original(node.slice)}]"
            return texts.get(node) or editor.original(node)

        names = {key: slot.name for key, slot in unit.outputs.items()}
        inputs: dict[str, Hashable] = {key: unit.inputs[key] for key in holders.values()}
        return Line(
            write,
            inputs if iterator else inputs | {"element": unit},
            dict(unit.outputs),
            names,
            reserved={(iterator or "").partition(".")[0]},
            droppable=True,
        )

    def _result_line(self, run: Run, host: Host) -> Line:
        site, dropped = run.site, dropped_fetches(run, self.plan.runs)
        editor = self.rewrite.editor(site.frame.module)
        prefix = (
            editor.indentation(statement_of(site.frame.module.tree, site.syntax))
            if site.at.module is site.frame.module
            else ""
        )
        silent = {
            fetch.syntax
            for fetch, code in run.items
            if self.sections.only_runs(fetch.value, fetch.syntax in code.mentions)
        }
        silent |= {
            fetch.syntax
            for fetch, code in run.items
            if fetch.syntax in dropped and fetch.syntax in code.mentions and not self._calls(fetch)
        }
        inputs: dict[str, Hashable] = {
            f"{index}:{key}": slot
            for index, (fetch, code) in enumerate(run.items)
            for key, slot in code.inputs.items()
            if fetch.syntax not in silent
        }
        is_arranged = needs_arranging(self.rewrite.trace, site)
        arrange = self.rewrite.piece(site.frame.module, "as_dequeued") if is_arranged else ""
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
                    and (self._calls(fetch) or self.plan.layout.computed_in(fetch.start, fetch.end))
                    and (text := editor.render(fetch.syntax)) != "None"
                ]
                kept = [editor.render(item) for item in getattr(site.fetch, "elts", ()) if item not in dropped]
                if all(fetch.syntax in dropped for fetch, _ in run.items):
                    result = ""
                elif arrange:
                    result = f"{arrange}({editor.render(site.fetch)})"
                elif unpacking_targets(run) or (site.stage and hasattr(site.fetch, "elts")):
                    result = ", ".join(kept) + "," * (
                        len(kept) == 1 and not dropped and not (site.stage and site.stage.name != "returned")
                    )
                else:
                    result = editor.render(site.fetch) + "[0]" * is_one_listed(site)
            return dedent(
                "\n".join([*statements, *([f"return {result}"] if result and result != "None" else [])]), prefix
            )

        reserved = {
            name for fetch, code in run.items for name in self.code.reserved_in(code, code.mentions, host.renames)
        }
        return Line(write, inputs, reserved=reserved)

    def _calls(self, fetch: Fetch) -> bool:
        return any(is_deferred(self.plan.links, node) for node in fetch.nodes)

    def with_tape(self, run: Run, body: Body, texts: list[str]) -> list[str]:
        """Spells out the gradient tape where a step ends in one plain `minimize`."""
        noted = (note for unit in run.units for note in self.plan.layout.trace.notes_in(unit.start, unit.end))
        notes = [note for note in noted if note.mark is Mark.GRADIENT]
        call = notes[0].syntax if len(notes) == 1 else None
        if (
            not isinstance(call, ast.Call)
            or last_word(call.func) != "minimize"
            or len(call.args) > 2
            or len(texts) < len(body.lines) - 1
        ):
            return texts
        index = next((i for i, line in enumerate(body.lines) if getattr(line.statement, "value", None) is call), 0)
        loss = argument(call, 0, "loss")
        is_simple = isinstance(loss, ast.Name | ast.Attribute) and argument(call, -1, "var_list") is None
        # A property would compute the loss after the tape has stopped.
        is_simple = is_simple and not self.plan.layout.frames_at.get(loss)
        code, bracket, comment = texts[index].rpartition(")")
        if (
            not index
            or not is_simple
            or _is_bracketed(call, body.lines[index].statement)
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


def _absent_line(slot: Slot) -> Line:
    return Line(lambda _, writes: f"{writes['absent']} = None", outputs={"absent": slot}, names={"absent": slot.name})


def _nones(target: ast.expr) -> str:
    members = getattr(target, "elts", None)
    return "None" if members is None else f"[{', '.join(map(_nones, members))}]"


def _is_bracketed(value: ast.expr, statement: ast.stmt | None) -> bool:
    assert statement
    return (value.end_lineno, value.end_col_offset) != (statement.end_lineno, statement.end_col_offset)


def _distinct(outputs: Iterable[Hashable]) -> set[Hashable]:
    """Outputs, counting the names of one value once."""
    return {identity(output.value) if isinstance(output, Slot) else output for output in outputs}
