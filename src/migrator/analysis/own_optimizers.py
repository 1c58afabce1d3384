"""Models the optimizers that a program derives from TensorFlow's."""

import ast

from migrator.analysis import handles
from migrator.analysis.attributes import class_cell
from migrator.analysis.machine import Arguments, Machine
from migrator.analysis.subclasses import base_names
from migrator.analysis.syntax import words
from migrator.analysis.trace import Mark
from migrator.analysis.values import NONE, Kind, Node, Object, Partial, Value, nodes_in

BASE = "[base]"  # The field for the part that an instance inherits.
UPDATING = words("minimize compute_gradients apply_gradients")
GIVING_SLOTS = words("get_slot _zeros_slot _get_or_make_slot _create_non_slot_variable _get_non_slot_variable")
DENSE, SPARSE = ("_apply_dense", "_resource_apply_dense"), ("_apply_sparse_duplicate_indices", "_apply_sparse")
HOOKS = ("_create_slots", "_prepare", *DENSE, *SPARSE, "_resource_apply_sparse", "_finish")
ADVICE = "Write its update in `apply_gradients`."


def construct(machine: Machine, instance: Object, arguments: Arguments, syntax: ast.AST) -> None:
    if any(name.endswith("Optimizer") for name in base_names(instance)):
        machine.note(Mark.CREATES_STATE, syntax)
        machine.preset(machine.field(instance, BASE), machine.node(Kind.OPTIMIZER, syntax, arguments.nodes()))


def inherits(instance: Object, method: str) -> bool:
    return BASE in instance.fields and (method in UPDATING or method in GIVING_SLOTS or method == "_call_if_callable")


def call_inherited(machine: Machine, instance: Object, method: str, arguments: Arguments, syntax: ast.AST) -> Value:
    assert instance.cls
    (optimizer,), lineage = nodes_in(instance.fields[BASE].value), instance.cls.lineage()
    if method in GIVING_SLOTS:
        return machine.node(Kind.VARIABLE, syntax, name="listed")
    if method == "_call_if_callable":
        return arguments.get(0, "param") or NONE
    own = class_cell(lineage, "apply_gradients")
    if method == "minimize" and own:
        pairs = handles.call_method(machine, optimizer, "compute_gradients", arguments, syntax)
        step = arguments.get(1, "global_step") or NONE
        return machine.call(Partial(own.value, (instance,)), Arguments([pairs, step]), syntax)
    hooks = {name: Partial(cell.value, (instance,)) for name in HOOKS if (cell := class_cell(lineage, name))}
    if method == "compute_gradients" or not hooks:
        return handles.call_method(machine, optimizer, method, arguments, syntax)
    if base_names(instance) != ["train.Optimizer"]:
        return machine.block("MG201", syntax, f"this optimizer's `{min(hooks)}` has no TensorFlow 2 equal", ADVICE)
    creations = len(machine.trace.notes)
    updates = _run_hooks(machine, hooks, arguments.nodes(), syntax)
    if any(note.mark is Mark.CREATES_STATE for note in machine.trace.notes[creations:]):
        message = "this optimizer creates variables other than its slots while it updates"
        return machine.block("MG201", syntax, message, "Use `_zeros_slot` or `_create_non_slot_variable`.")
    with_updates = Arguments(arguments.positional, {**arguments.keywords, "[updates]": updates}, arguments.rest)
    return handles.call_method(machine, optimizer, method, with_updates, syntax)


def _run_hooks(machine: Machine, hooks: dict[str, Partial], given: list[Node], syntax: ast.AST) -> Value:
    """Calls the parts of an update as the base class does, and gives what they return."""

    def call(name: str, *values: Value) -> list[Value]:
        return [machine.call(hooks[name], Arguments(list(values)), syntax)] if name in hooks else []

    variable = machine.node(Kind.VARIABLE, syntax, name="listed")
    gradient = machine.node(Kind.TENSOR, syntax, given)
    call("_create_slots", machine.sequence([variable], syntax, exact=False))
    call("_prepare")
    updates = [update for name in [*DENSE, *SPARSE] for update in call(name, gradient, variable)]
    updates += call("_resource_apply_sparse", gradient, variable, gradient)
    listed = machine.sequence(updates, syntax, exact=False)
    return next(iter(call("_finish", listed, Object())), listed)
