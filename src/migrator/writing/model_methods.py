"""Gives each model that a step may be run with a method of one name, which computes what the step needs of it."""

import ast
from collections.abc import Callable, Hashable

from migrator.analysis.values import STATE_KINDS, Object
from migrator.staging.dispatch import ADVICE, method_frame
from migrator.staging.layout import Layout
from migrator.staging.model import Dispatch, Run, Slot, Unit
from migrator.staging.requests import cannot_split
from migrator.staging.wiring import View, self_name
from migrator.writing.bodies import Body, Line, call_line
from migrator.writing.routine_names import short, subject
from migrator.writing.routines import Call
from migrator.writing.sections import SectionWriter, definition

Method = tuple[str, ...]
"""A method's parameters, on one line, and then the lines of its body."""


def with_model_in_place(layout: Layout, run: Run, calls: list[Call]) -> list[Call | Dispatch]:
    """The step's calls, with one in the place of all those of a chosen model: as late as it can be."""
    if not (dispatch := run.dispatch):
        return list(calls)
    own = [call for call in calls if call.units[0] not in dispatch.units]
    waits = (any(unit.late or _needed_by(unit) & dispatch.units for unit in call.units) for call in own)
    position = next((index for index, is_waiting in enumerate(waits) if is_waiting), len(own))
    later = {unit for call in own[position:] for unit in call.units}
    updates = any(unit.late for unit in dispatch.units)
    if any(unit.early or _needed_by(unit) & later for unit in dispatch.units) or (
        updates and any(not unit.late and _reads_variables(layout, unit) for unit in later)
    ):
        message = "this step has to go back and forth between a model that is chosen at run time and other code"
        raise cannot_split(run.site.at, run.site.syntax, message, ADVICE)
    return [*own[:position], dispatch, *own[position:]]


def _needed_by(unit: Unit) -> set[Unit]:
    return unit.after | {slot.unit for slot in unit.inputs.values() if slot.unit}


def _reads_variables(layout: Layout, unit: Unit) -> bool:
    """What does has to come before the model's updates."""
    inputs = (given for node in layout.computed_in(unit.start, unit.end) for given in node.inputs)
    return unit.stateful or any(given.kind in STATE_KINDS for given in inputs)


class ModelMethods:
    def __init__(self, sections: SectionWriter, lines_of: Callable[[Run, Call, View], list[Line]]) -> None:
        self.rewrite, self.lines_of = sections.rewrite, lines_of
        self._names: dict[Hashable, str] = {}

    def call(self, run: Run, dispatch: Dispatch, calls: list[Call], view: View) -> Line:
        """The step's line that calls the method, which is defined if it is new."""
        outside = [code for code in run.codes if code not in dispatch.units]
        read = [*(slot for code in outside for slot in code.inputs.values()), *run.checks]
        results = [slot for slot in dict.fromkeys(read) if slot.unit in dispatch.units]
        methods: dict[ast.ClassDef, tuple[Object, Method]] = {}
        for model in dispatch.models:
            assert model.cls
            method = self._method(run, dispatch, model, calls, results)
            if methods.setdefault(model.cls.syntax, (model, method))[1] != method:
                message = "the models that this may run are of one class, but are built in different ways"
                raise cannot_split(run.site.at, run.site.syntax, message, ADVICE)
        key = frozenset((cls, method) for cls, (_, method) in methods.items())
        if key not in self._names:
            self._names[key] = self.rewrite.names.shared_attribute(list(methods), _wanted_names(run, dispatch))
            for model, method in methods.values():
                self._define(model, self._names[key], method)
        chosen = self.rewrite.wiring.path_to(view, dispatch.is_choice)
        if chosen is None:
            raise cannot_split(run.site.at, run.site.syntax, "the model that this runs is out of reach", ADVICE)
        return call_line(f"{chosen}.{self._names[key]}", list(dispatch.inputs), list(results))

    def _method(self, run: Run, dispatch: Dispatch, model: Object, calls: list[Call], results: list[Slot]) -> Method:
        units, frame = dispatch.models[model], method_frame(self.rewrite.wiring, model)
        view, own = View(frame, run.site.time, as_method=True), self_name(frame)
        assert model.cls
        if frame.module is not model.cls.body.module or not all(u.section and u.section.is_method for u in units):
            message = f"`{model.cls.syntax.name}` is chosen at run time, and its graph code can't be made its methods"
            raise cannot_split(run.site.at, run.site.syntax, message, ADVICE)
        lines = [line for call in calls if call.units[0] in units for line in self.lines_of(run, call, view)]
        shared = {slot: joined for joined, slots in dispatch.inputs.items() for slot in slots}
        for line in lines:
            line.inputs = {
                key: shared.get(slot, slot) if isinstance(slot, Slot) else slot for key, slot in line.inputs.items()
            }
        made: dict[str, Hashable] = {str(index): slot for index, slot in enumerate(results) if slot.unit in units}
        listing = [str(index) for index in range(len(results))]
        returning = Line(lambda reads, _: f"return {', '.join(reads.get(key, 'None') for key in listing)}", made)
        body = Body(lines + [returning] * bool(results), self.rewrite.editor(frame.module).step)
        body.reserved.add(own)
        return ", ".join([own, *body.parameters((slot, slot.name) for slot in dispatch.inputs)]), *body.write()

    def _define(self, model: Object, name: str, method: Method) -> None:
        assert model.cls
        editor = self.rewrite.editor(model.cls.body.module)
        text = definition(f"def {name}({method[0]}):", list(method[1:]), editor.step, top_level=False)
        editor.change(model.cls.syntax.body[-1]).after.append(text)


def _wanted_names(run: Run, dispatch: Dispatch) -> list[str]:
    if any(unit.late for unit in dispatch.units):
        return ["forward_and_update"]
    outside = (code for code in run.codes if code not in dispatch.units)
    last = max((unit for code in outside for unit in code.after & dispatch.units), key=lambda u: u.start, default=None)
    targets = getattr(last.statement, "targets", ()) if last else ()
    return [
        "forward",
        *short([f"forward_to_{subject(target.attr)}" for target in targets if isinstance(target, ast.Attribute)]),
        "compute_outputs",
    ]
