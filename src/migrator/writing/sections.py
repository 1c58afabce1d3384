"""Writes each section as a function or method, and its build in the place where its statements stood."""

import ast
import operator
import re
from collections.abc import Hashable
from dataclasses import dataclass
from functools import partial
from itertools import pairwise

from migrator.analysis.syntax import certainly_assigned, last_word, leaves_early, text_of
from migrator.analysis.trace import Load
from migrator.analysis.values import NONE, Const, Node, Object, Value, is_any_listed, may_be_missing, options
from migrator.edits.editor import BLANK, TWO_BLANKS, Editor, indent
from migrator.edits.spans import Text
from migrator.project.trees import parents_in
from migrator.staging.effects import is_deferred
from migrator.staging.model import Section, Slot, Unit, scope_entered
from migrator.staging.requests import cannot_split
from migrator.staging.residue import stands_for
from migrator.staging.wiring import View, self_name
from migrator.writing.bodies import Body, Line, call_line
from migrator.writing.chains import age
from migrator.writing.code import CodeWriter, is_operation
from migrator.writing.routines import Header, Routine

ASSIGNMENT = re.compile(rf"((?:{BLANK}\n|#.*\n)*)([^=]+?) = (.*(?:\n(?![A-Za-z_]).*)*)")
LAZY = re.compile(r"(map|filter)\(|\(.*\sfor\s", re.DOTALL)  # Unpacking these is what runs their code.

Parameters = list[tuple[Hashable, str]]
"""For each parameter, the identity of its value and the name that it should have."""

Port = tuple[int, str]
"""An input or output of a section: the position of a statement in it, and a key."""


@dataclass
class Interface:
    parameters: list[Port]
    results: list[Port]


def returning_directly(body: list[str]) -> list[str]:
    """`x = f()` and then `return x` is `return f()`."""
    assignment = ASSIGNMENT.fullmatch(body[-2]) if len(body) > 1 else None
    if assignment and body[-1] == f"return {assignment[2]}" and " = " not in assignment[3].partition("(")[0]:
        is_walked = "," in assignment[2] and LAZY.match(assignment[3])
        return body if is_walked else [*body[:-2], f"{assignment[1]}return {assignment[3]}"]
    return body


def definition(header: str, body: list[str], step: str, *, top_level: bool) -> str:
    space = TWO_BLANKS if top_level else BLANK
    return "\n".join(
        [space, header, indent("\n".join(returning_directly(body)).strip(f"{BLANK}\n") or "pass", step), space]
    )


def _scope_to_precede(section: Section) -> ast.stmt | None:
    columns = section.columns
    return scope_entered(columns[0][0], columns[-1][0]) if section.stateful else None


class SectionWriter:
    def __init__(self, code: CodeWriter) -> None:
        self.code, self.rewrite, self.plan = code, code.rewrite, code.plan
        self.interfaces: dict[Section, Interface] = {}
        self.headers: dict[Routine, Header] = {}
        self._bodies: dict[Section, tuple[list[Line], Parameters]] = {}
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

    def results_of(self, section: Section) -> list[Slot]:
        """The values that leave the section's last activation."""
        outputs = (slot for unit in section.units[section.all_units[-1].frame] for slot in unit.outputs.values())
        return [slot for slot in outputs if self._is_result(section, slot)]

    def _is_result(self, section: Section, slot: Slot) -> bool:
        return slot.kept or bool(self._readers.get(slot, set()) - {section})

    def describe(self, section: Section) -> None:
        """Works out what the section's function takes and returns."""
        columns = section.columns
        lines, parameters = self._lines(section, columns)
        results = [
            (index, key)
            for index, column in enumerate(columns)
            for key in _keys(column)
            if any(key in unit.outputs and self._is_result(section, unit.outputs[key]) for unit in column)
        ]
        if not self.plan.users[section.statements[0]] and not results:
            certain = set() if lines[-1].droppable else certainly_assigned(section.statements[-1:])
            results = [(len(columns) - 1, key) for key in _keys(columns[-1]) if key in certain][-1:]
        self.interfaces[section] = Interface([port for port, _ in parameters.values()], results)
        self._bodies[section] = lines, [(identity, name) for identity, (_, name) in parameters.items()]

    def define(self, section: Section) -> None:
        last = section.columns[-1][0]
        self.write(section, last, *self._bodies[section], {str(p): p for p in self.interfaces[section].results})
        if section.built:
            self._place_of_build(section).append(self._build(section))

    def _place_of_build(self, section: Section) -> list[Text]:
        """After the last statement, unless a scope around that would rename what the earlier ones create."""
        last = section.columns[-1][0]
        editor, scope = self.rewrite.editor(last.at.module), _scope_to_precede(section)
        return editor.change(scope).before if scope else editor.change(last.statement).after

    def write(
        self, routine: Routine, last: Unit, lines: list[Line], wanted: Parameters, results: dict[str, Hashable]
    ) -> None:
        """Defines a function where the section of its `last` unit belongs."""
        section, editor = last.section, self.rewrite.editor(last.at.module)
        assert section
        returning = Line(lambda reads, _: f"return {', '.join(reads.values())}", results)
        body = Body(lines + [returning] * bool(results), editor.step)
        own = [self_name(last.frame)] if section.is_method else []
        body.reserved.update(own)
        anchor = last.frame.syntax if own else last.statement if section.built else self._outside_scopes(last)
        scope = None if own else _scope_to_precede(section)
        assert isinstance(anchor, ast.stmt)
        if not own:
            self.rewrite.wiring.moved_down[last.statement] = anchor
        header = self.headers[routine] = Header(anchor, body.parameters(wanted))
        block = f"@{self.rewrite.piece(last.at.module, 'block')}\n" if routine is section and section.built else ""

        def text() -> str:
            start = f"{header.step}{block}def {routine.name}({', '.join(own + header.parameters)}):"
            return definition(start, spaced(editor, body), editor.step, top_level=editor.is_top_level(scope or anchor))

        (editor.change(scope).before if scope else editor.change(anchor).after).append(text)

    def _outside_scopes(self, unit: Unit) -> ast.stmt:
        """A function need not be defined inside a scope block that has no further use."""
        statement = unit.statement
        for above in unit.at.enclosing()[1:]:
            if not isinstance(above.statement, ast.With) or leaves_early(above.statement):
                break
            if any(above.covers(run.site.time) for run in self.plan.runs):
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
        unit = next(u for u in section.all_units if u.statement is section.statements[index] and key in u.inputs)
        if not key.startswith("^") and "(" not in key and not self._is_moved_alias(unit, key):
            if self._only_some_models_have(unit, key):
                return 'getattr({}, "{}", None)'.format(*key.rsplit(".", 1))
            path = key if key.replace(".", "").isidentifier() else self._original(section, index, key)
            owner = self._optional_owner(section, unit.statement, key)
            return f"None if {owner} is None else {path}" if owner else path
        value = unit.inputs[key].value
        view = View(unit.frame, unit.start)
        found = self.rewrite.wiring.path_to(view, lambda held: held is value) or self.rewrite.wiring.path_to(
            view, lambda held: not key.startswith("^") and stands_for(held, value)
        )
        if found is None:
            raise cannot_split(
                unit.at, unit.statement, f"`{key.removeprefix('^')}` is read by a helper, and is out of reach here"
            )
        return found

    def _optional_owner(self, section: Section, statement: ast.stmt, key: str) -> str | None:
        """The `teacher` of `teacher.out`, if some execution of the statement finds it to be None."""
        if key.isidentifier():
            return None
        for unit in (unit for unit in section.all_units if unit.statement is statement):
            for load in self.plan.layout.trace.events[unit.start : unit.end]:
                if type(load) is Load and load.frame is unit.frame and NONE in options(load.value):
                    owner = text_of(load.syntax)
                    if key.startswith((f"{owner}.", f"{owner}[")):
                        return owner
        return None

    def _only_some_models_have(self, unit: Unit, key: str) -> bool:
        """Whether a branch reads an attribute of a model that the program picks among several, not all with it."""
        if not isinstance(unit.statement, ast.If) or key.count(".") != 1 or not key.replace(".", "").isidentifier():
            return False
        owner, name = key.split(".")
        cell = unit.frame.cells.get(owner)
        models = [each for each in options(cell.at(unit.start)) if type(each) is Object] if cell else []
        return len(models) > 1 and any(name not in model.fields or not model.fields[name].stores for model in models)

    def _is_moved_alias(self, unit: Unit, key: str) -> bool:
        """Whether an input goes by a second name that only moved code gives it, so that the build can't use that."""
        events = self.plan.layout.trace.events[unit.start : unit.end]
        read = next((each for each in events if type(each) is Load and unit.mentions.get(each.syntax) == key), None)
        writers = [writer for writer in read.writers if writer.time < unit.start] if read else []
        last = max(writers, key=lambda writer: writer.time, default=None)
        maker = self.plan.links.unit_of(last.at, last.time) if last else None
        if not read or not maker or maker is unit.inputs[key].unit:
            return False
        return any(slot.cell is read.cell and not slot.kept for slot in maker.outputs.values())

    def call_line(self, units: list[Unit], callee: str, view: View) -> Line:
        """The line of a step that calls a section, for one activation of it."""
        section = units[0].section
        assert section
        # A step that needs one statement of a section runs them all.
        executed = {unit.statement: unit for unit in [*section.units[units[0].frame], *units]}
        interface = self.interfaces[section]
        ports = [(executed[section.statements[index]], key) for index, key in interface.parameters]
        arguments = [unit.inputs.get(key) or self._fixed_argument(unit, key, view) for unit, key in ports]
        results = [executed[section.statements[index]].outputs.get(key) for index, key in interface.results]
        return call_line(callee, arguments, results)

    def _fixed_argument(self, unit: Unit, key: str, view: View) -> str:
        """What to pass where this activation has a plain value for what is a tensor in another."""
        reads = [
            load
            for load in [*unit.fixed_reads, *unit.helper_reads]
            if key in (text_of(load.syntax), f"^{last_word(load.syntax)}")
        ]
        if not reads or key.startswith("^"):
            return self._resident_argument(unit, key, view) or "None"
        value = reads[0].value
        if isinstance(value, Const):
            return repr(value.value)
        path = self.rewrite.wiring.path_to(view, lambda held: held is value)
        if path is None or is_any_listed(value):
            raise cannot_split(
                unit.at, reads[0].syntax, f"`{key}` is a tensor at one call and a plain value at another"
            )
        return path

    def _resident_argument(self, unit: Unit, key: str, view: View) -> str | None:
        """The attribute itself, where a helper of this activation has left the tensor on its object."""
        layout = self.rewrite.plan.layout
        for load in layout.trace.events[unit.start : unit.end]:
            if type(load) is Load and load.frame is unit.frame and isinstance(load.syntax, ast.Attribute):
                is_set = load.cell and not may_be_missing(load.cell.at(unit.start))
                if text_of(load.syntax) == key and is_set and layout.bears(load.value) and not load.at.speculative:
                    owner = load.cell and load.cell.owner
                    if not (path := self.rewrite.wiring.path_to(view, partial(operator.is_, owner))):
                        raise cannot_split(unit.at, load.syntax, f"`{key}` is set by a helper at only some calls")
                    return f"{path}.{load.syntax.attr}"
        return None


def _age(slots: Hashable) -> tuple[bool, int]:
    assert isinstance(slots, tuple)
    return age(slots[0])


def _keys(column: list[Unit]) -> list[str]:
    return list(dict.fromkeys(key for unit in column for key in unit.outputs))


def _word(key: str, slot: Slot) -> str:
    word = last_word(ast.parse(key, mode="eval").body)
    return slot.name if word in ("value", "getattr", "get_tensor_by_name") else word


def spaced(editor: Editor, body: Body) -> list[str]:
    """The body's text, with a blank line wherever the author had one."""
    texts = body.write()
    own = parents_in(editor.module.tree)
    statements = [line.statement if line.statement in own else None for line in body.lines]
    gaps = [bool(now and editor.follows_blank(now, before)) for before, now in pairwise([None, *statements])]
    return [f"{BLANK}\n" * gap + text for gap, text in zip(gaps, texts, strict=True) if text]
