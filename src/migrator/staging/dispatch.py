"""Finds the runs whose step needs both a model that is chosen at run time and graph code from outside it."""

import ast
from functools import partial
from itertools import combinations

from migrator.analysis.trace import Frame, Occurrence
from migrator.analysis.values import (
    Container,
    Object,
    Union,
    Value,
    are_opposite,
    join,
    options,
    options_but_none,
)
from migrator.staging.model import Dispatch, Run, Slot
from migrator.staging.requests import cannot_split
from migrator.staging.wiring import View, Wiring, call_stack, model_around, self_name

ADVICE = "Move this part of the graph into the models."


def find_dispatch(wiring: Wiring, run: Run) -> None:
    """Sets the run's `dispatch`, if it needs one, and makes one parameter of the models' like-named placeholders."""
    if not wiring.layout.trace.chooses_models or run.site.stage or run.selector:
        return
    views = [View(frame, run.site.time) for frame in call_stack(run.site.frame)]
    owners = {frame.receiver for unit in run.units for frame in call_stack(unit.frame) if frame.receiver}
    unnamed = {owner for owner in owners if not any(wiring.path_to(view, partial(_is, owner)) for view in views)}
    choices = (value for view in views if unnamed for _, value in wiring.paths(view) if type(value) is Union)
    choice = next((value for value in choices if unnamed & set(options(value)) and _is_one_model(value)), None)
    if choice is None:
        return
    with_methods = {frame.receiver for frame in wiring.layout.trace.frames if frame.function}
    models = [model for model in options(choice) if isinstance(model, Object) and model in with_methods]
    run.dispatch = Dispatch({model: [u for u in run.units if model_around(u.at, [model])] for model in models})
    _share_inputs(wiring, run, run.dispatch)


def _is(model: Object, value: Value) -> bool:
    return options_but_none(value) == [model]


def _is_one_model(choice: Value) -> bool:
    """Whether a real run makes only one of the objects, so that any name for one of them is a name for that one."""
    models = [model for model in options_but_none(choice) if isinstance(model, Object) and model.cls]
    is_whole = len(models) == len(options_but_none(choice)) > 1
    return is_whole and all(_never_both(first, second) for first, second in combinations(models, 2))


def _never_both(first: Object, second: Object) -> bool:
    assert first.born and second.born
    earlier, later = sorted([first.born, second.born], key=lambda at: at.start)
    return are_opposite(first.sides, second.sides) or _returns_before(earlier, later)


def _returns_before(earlier: Occurrence, later: Occurrence) -> bool:
    """Whether a function that comes to `earlier` always returns before it comes to `later`."""
    running = {at.frame for at in later.ancestry()}
    for at in earlier.ancestry():
        if at.covers(later.start):
            break
        blocks = (getattr(at.parent.statement, name, []) for name in ("body", "orelse")) if at.parent else ()
        is_last_thing = any(at.statement in block and isinstance(block[-1], ast.Return) for block in blocks)
        if is_last_thing and at.frame in running and not at.loops() - later.loops():
            return True
    return False


def method_frame(wiring: Wiring, model: Object) -> Frame:
    """A frame of one of the model's methods; of its very class, if any of those ran."""
    frames = [frame for frame in wiring.layout.trace.frames if frame.receiver is model and frame.function]
    return min(frames, key=lambda frame: not frame.function or frame.function.owner is not model.cls)


def _share_inputs(wiring: Wiring, run: Run, dispatch: Dispatch) -> None:
    by_path: dict[str, list[Slot]] = {}
    for slot in run.parameters:
        if slot.unit in dispatch.units:
            raise cannot_split(
                run.site.at, run.site.syntax, "this feeds a tensor of a model that is chosen at run time", ADVICE
            )
        if any(model_around(at, dispatch.models) for at in _births(slot)):
            by_path.setdefault(_path_in_models(wiring, run, dispatch, slot), []).append(slot)
    for path, slots in by_path.items():
        placeholders = frozenset().union(*(slot.placeholders for slot in slots))
        # Code outside the models that reads the placeholder has it in a slot already.
        outside = [slot for slot in slots if _is_read_outside(run, dispatch, slot)]
        if len(outside) > 1:
            raise cannot_split(run.site.at, run.site.syntax, f"`{path}` is read in ways that can't be joined", ADVICE)
        shared = outside[0] if outside else Slot(slots[0].name, join(s.value for s in slots), placeholders=placeholders)
        run.parameters = [*dict.fromkeys(shared if slot in slots else slot for slot in run.parameters)]
        holders = {model_around(at, dispatch.models) for slot in slots for at in _births(slot)}
        dispatch.inputs[shared], dispatch.paths[shared] = slots, (path, holders == dispatch.models.keys())
    inside, taken = dispatch.units, {slot for slots in by_path.values() for slot in slots}
    read = (slot for unit in run.units if unit in inside for slot in unit.inputs.values())
    dispatch.inputs |= {slot: [slot] for slot in read if slot.unit not in inside and slot not in taken}


def _births(slot: Slot) -> list[Occurrence]:
    """Where an input was made. A model may keep a tuple of its own of placeholders that it was given."""
    return [slot.value.born] if isinstance(slot.value, Container) else [node.at for node in slot.placeholders]


def _is_read_outside(run: Run, dispatch: Dispatch, slot: Slot) -> bool:
    inside = dispatch.units
    return any(slot in code.inputs.values() for code in run.codes if code not in inside)


def _path_in_models(wiring: Wiring, run: Run, dispatch: Dispatch, slot: Slot) -> str:
    """The attribute, as in `.inputs['x']`, that holds a slot's placeholders in whichever model has them."""
    paths = set()
    for model in {model_around(at, dispatch.models) for at in _births(slot)}:
        frame = method_frame(wiring, model) if model else run.site.frame
        view = View(frame, run.site.time, as_method=model is not None)
        found = wiring.path_to(
            view,
            lambda value: set(options_but_none(value)) <= set(options(slot.value)) and bool(options_but_none(value)),
        )
        own = self_name(frame) if model else ""
        paths.add(found.removeprefix(own) if found and own and found.startswith(f"{own}.") else "")
    if len(paths) > 1 or "" in paths:
        message = f"the models that this may run don't keep `{slot.name}` in one attribute"
        raise cannot_split(run.site.at, run.site.syntax, message, ADVICE)
    return paths.pop()
