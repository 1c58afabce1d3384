"""Writes each section as a function or method, and its build in the place where its statements stood."""

import ast
import re
from collections.abc import Hashable
from dataclasses import dataclass

from migrator.analysis.syntax import last_word, text_of
from migrator.analysis.values import Const, Node, Value, nodes_in, options
from migrator.edits.editor import BLANK, TWO_BLANKS, indent
from migrator.staging.effects import is_deferred, is_update
from migrator.staging.model import Section, Slot, Unit
from migrator.staging.requests import cannot_split
from migrator.staging.wiring import View, self_name
from migrator.writing.bodies import Body, Line, Variables
from migrator.writing.code import CodeWriter, is_operation

# Of a section's results, these say best what it is for.
TELLING = re.compile(r"loss|cost|logit|pred|out(put)?s?$", re.IGNORECASE)

Port = tuple[int, str]
"""An input or output of a section: the position of a statement in it, and a key."""


@dataclass
class Interface:
    parameters: list[Port]
    results: list[Port]


def _returning_directly(body: list[str]) -> list[str]:
    """`x = f()` and then `return x` is `return f()`."""
    returned = body[-1].removeprefix("return ") if len(body) > 1 else ""
    assignment = (
        re.fullmatch(rf"((?:{BLANK}\n|#.*\n)*){re.escape(returned)} = (.*(?:\n(?![A-Za-z_]).*)*)", body[-2])
        if returned
        else None
    )
    if assignment and body[-1].startswith("return ") and " = " not in assignment[2].partition("(")[0]:
        return [*body[:-2], f"{assignment[1]}return {assignment[2]}"]
    return body


def definition(header: str, body: list[str], step: str, *, top_level: bool) -> str:
    space = TWO_BLANKS if top_level else BLANK
    return "\n".join(
        [space, header, indent("\n".join(_returning_directly(body)).strip(f"{BLANK}\n") or "pass", step), space]
    )


class SectionWriter:
    def __init__(self, code: CodeWriter) -> None:
        self.code, self.rewrite, self.plan = code, code.rewrite, code.plan
        self.interfaces: dict[Section, Interface] = {}
        self._readers: dict[Slot, set[Section | None]] = {}
        for unit in self.plan.links.units.values():
            for slot in unit.inputs.values():
                self._readers.setdefault(slot, set()).add(unit.section)
        for run in self.plan.runs:
            fetched = [
                slot
                for fetch, item in run.items
                for slot in item.inputs.values()
                if not self.only_runs(fetch.value, item.syntax in item.mentions)
            ]
            for slot in [*fetched, *run.checks]:
                self._readers.setdefault(slot, set()).add(None)

    def only_runs(self, value: Value, is_path: bool) -> bool:
        """Whether fetching this only asks for an operation to have run."""
        return is_path and all(
            isinstance(o, Node) and is_operation(o) and not is_deferred(self.plan.links, o) for o in options(value)
        )

    def name(self, section: Section) -> None:
        last = section.all_units[-1]
        outputs = [
            slot.name.strip("_") for unit in next(iter(section.units.values())) for slot in unit.outputs.values()
        ]
        used = [
            slot.name.strip("_")
            for unit in section.units[last.frame]
            for slot in unit.outputs.values()
            if self._is_result(section, slot)
        ]
        is_updating = is_update(self.plan.links, last)
        telling = [] if is_updating or section.is_source else [name for name in used if TELLING.search(name)]
        subjects = [name for name in [*telling[::-1], *used[::-1], *outputs[::-1]] if name]
        if section.is_source:
            assert last.source
            word = {"read": "records", "read_up_to": "records", "returned": "dataset"}.get(last.source.name)
            wanted = [word or ("batches" if "batch" in last.source.name else "samples")]
            wanted += [f"{subject}_{wanted[0]}" for subject in subjects[-1:]]
        elif subjects:
            wanted = [f"{'apply' if is_updating else 'compute'}_{subject}" for subject in subjects]
        else:
            called = last.statement.value if isinstance(last.statement, ast.Expr) else None
            word = last_word(called).strip("_") if called else "attributes"
            wanted = [
                "record_summaries"
                if word in ("scalar", "histogram", "image")
                else f"{'run' if called else 'compute'}_{word}"
            ]
        names = self.rewrite.names
        section.name = (names.attribute if section.is_method else names.local)(last.frame, wanted)

    def _is_result(self, section: Section, slot: Slot) -> bool:
        return slot.kept or bool(self._readers.get(slot, set()) - {section})

    def define(self, section: Section) -> None:
        columns = section.columns
        lines, parameters = self._lines(section, columns)
        results = [
            (index, key)
            for index, column in enumerate(columns)
            for key in _keys(column)
            if any(key in unit.outputs and self._is_result(section, unit.outputs[key]) for unit in column)
        ]
        if not self.plan.users[section.statements[0]] and not results:
            results = [(len(columns) - 1, key) for key in _keys(columns[-1]) if not lines[-1].droppable][-1:]
        self.interfaces[section] = Interface([port for port, _ in parameters.values()], results)
        last = columns[-1][0]
        editor = self.rewrite.editor(last.at.module)
        returning = Line(lambda reads, _: f"return {', '.join(reads.values())}", {str(port): port for port in results})
        body = Body(lines + [returning] * bool(results), editor.step)
        body.reserved |= {self_name(last.frame)} if section.is_method else set()
        names = body.parameters((identity, name) for identity, (_, name) in parameters.items())
        header = f"def {section.name}({', '.join([self_name(last.frame), *names] if section.is_method else names)}):"
        if section.built:
            header = f"@{self.rewrite.piece(last.at.module, 'block')}\n{header}"
        top_level = last.frame.is_module and not editor.indentation(last.statement)
        anchor = (
            last.frame.syntax if section.is_method else last.statement if section.built else self._outside_scopes(last)
        )
        assert isinstance(anchor, ast.stmt)
        editor.change(anchor).after.append(
            lambda: definition(header, spaced(self.code, body, last), editor.step, top_level=top_level)
        )
        if section.built:
            editor.change(last.statement).after.append(self._build(section))

    def _outside_scopes(self, unit: Unit) -> ast.stmt:
        """A function need not be defined inside a scope block that has no further use."""
        statement = unit.statement
        for above in unit.at.enclosing()[1:]:
            if not isinstance(above.statement, ast.With) or any(above.covers(run.site.time) for run in self.plan.runs):
                break
            if any(
                self.plan.links.unit_of(o.at, o.start) is o
                and o.built
                and above.covers(o.start)
                and o.start > unit.start
                for o in self.plan.links.units.values()
            ):
                break
            statement = above.statement
        return statement

    def _lines(
        self, section: Section, columns: list[list[Unit]]
    ) -> tuple[list[Line], dict[Hashable, tuple[Port, str]]]:
        lines: list[Line] = []
        parameters: dict[Hashable, tuple[Port, str]] = {}
        for index, column in enumerate(columns):
            inputs: dict[str, Hashable] = {}
            for key in dict.fromkeys(key for unit in column for key in unit.inputs):
                slots = [unit.inputs[key] for unit in column if key in unit.inputs]
                inner = {
                    (section.statements.index(s.unit.statement), s.key)
                    if s.unit and s.unit in section.units[unit.frame]
                    else None
                    for unit in column
                    for s in filter(None, [unit.inputs.get(key)])
                }
                if len(inner) > 1:
                    raise cannot_split(
                        column[0].at, column[0].statement, f"`{key}` comes from different places at different calls"
                    )
                inputs[key] = inner.pop() or tuple(slots)
                if inputs[key] == tuple(slots):
                    name = key.removeprefix("^") if key.removeprefix("^").isidentifier() else _word(key, slots[0])
                    parameters.setdefault(inputs[key], ((index, key), name))
            lines.append(self.code.unit_line(column, inputs, {key: (index, key) for key in _keys(column)}))
        return lines, dict(sorted(parameters.items(), key=lambda item: _age(item[0])))

    def _build(self, section: Section) -> str:
        interface = self.interfaces[section]
        frame = next(iter(section.units))
        arguments = [self._spec_for(section, index, key) for index, key in interface.parameters]
        kept = [
            any(
                key in u.outputs and u.outputs[key].kept
                for u in section.all_units
                if u.statement is section.statements[index]
            )
            for index, key in interface.results
        ]
        targets = [
            self._original(section, index, key) if keep else "_"
            for (index, key), keep in zip(interface.results, kept, strict=True)
        ]
        callee = f"{self_name(frame)}.{section.name}" if section.is_method else section.name
        return f"{', '.join(targets)} = " * any(kept) + f"{callee}.build({', '.join(arguments)})"

    def _original(self, section: Section, index: int, key: str) -> str:
        units = [unit for unit in section.all_units if unit.statement is section.statements[index]]
        node = next(node for unit in units for node, text in unit.mentions.items() if text == key)
        return self.rewrite.editor(units[0].at.module).original(node)

    def _spec_for(self, section: Section, index: int, key: str) -> str:
        if not key.startswith("^") and key.isidentifier() or key.replace(".", "").isidentifier():
            return key
        unit = next(u for u in section.all_units if u.statement is section.statements[index] and key in u.inputs)
        if not key.startswith("^") and "(" not in key:
            return self._original(section, index, key)
        value = unit.inputs[key].value
        path = self.rewrite.wiring.path_to(View(unit.frame, unit.start), lambda held: held is value)
        if path is None:
            raise cannot_split(
                unit.at, unit.statement, f"`{key.removeprefix('^')}` is read by a helper, and is out of reach here"
            )
        return path

    def call_line(self, units: list[Unit], callee: str, view: View) -> Line:
        """The line of a step that calls a section, for one activation of it."""
        section = units[0].section
        assert section
        # A step that needs one statement of a section runs them all.
        executed = {unit.statement: unit for unit in [*section.units[units[0].frame], *units]}
        interface = self.interfaces[section]
        inputs: dict[str, Hashable] = {}
        arguments: list[str | Port] = []
        for index, key in interface.parameters:
            unit = executed[section.statements[index]]
            if key in unit.inputs:
                inputs[str((index, key))] = unit.inputs[key]
            arguments.append((index, key) if key in unit.inputs else self._fixed_argument(unit, key, view))
        slots = [executed[section.statements[index]].outputs.get(key) for index, key in interface.results]
        outputs: dict[str, Hashable] = {str(position): slot for position, slot in enumerate(slots) if slot}

        def write(reads: Variables, writes: Variables) -> str:
            given = ", ".join(item if isinstance(item, str) else reads[str(item)] for item in arguments)
            targets = ", ".join(writes.get(str(position), "_") for position in range(len(slots)))
            return f"{targets} = " * bool(writes) + f"{callee}({given})"

        names = {str(position): slot.name for position, slot in enumerate(slots) if slot}
        roots = {text.partition(".")[0].partition("[")[0] for text in [callee, *arguments] if isinstance(text, str)}
        return Line(write, inputs, outputs, names, reserved=roots, droppable=True)

    def _fixed_argument(self, unit: Unit, key: str, view: View) -> str:
        """What to pass where this activation has a plain value for what is a tensor in another."""
        reads = [
            load
            for load in [*unit.fixed_reads, *unit.helper_reads]
            if key in (text_of(load.syntax), f"^{last_word(load.syntax)}")
        ]
        if not reads or key.startswith("^"):
            return "None"
        value = reads[0].value
        if isinstance(value, Const):
            return repr(value.value)
        path = self.rewrite.wiring.path_to(view, lambda held: held is value)
        if path is None:
            raise cannot_split(
                unit.at, reads[0].syntax, f"`{key}` is a tensor at one call and a plain value at another"
            )
        return path


def _age(slots: Hashable) -> tuple[bool, int]:
    """Computed values come before placeholders, each in the order of their making."""
    assert isinstance(slots, tuple)
    return slots[0].unit is None, min((node.time for node in nodes_in(slots[0].value, ever=True)), default=0)


def _keys(column: list[Unit]) -> list[str]:
    return list(dict.fromkeys(key for unit in column for key in unit.outputs))


def _word(key: str, slot: Slot) -> str:
    word = last_word(ast.parse(key, mode="eval").body)
    return slot.name if word in ("value", "getattr", "get_tensor_by_name") else word


def spaced(code: CodeWriter, body: Body, unit: Unit | None) -> list[str]:
    """The body's text, with a blank line wherever the author had one."""
    editor = code.rewrite.editor(unit.at.module) if unit else None
    texts = body.write()
    gaps = [bool(editor and line.statement and editor.follows_blank(line.statement)) for line in body.lines]
    return [f"{BLANK}\n" * gap + text for gap, text in zip(gaps, texts, strict=True) if text]
