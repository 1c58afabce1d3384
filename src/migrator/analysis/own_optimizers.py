"""Models the optimizers that a program derives from TensorFlow's."""

import ast

from migrator.analysis import handles
from migrator.analysis.attributes import class_cell
from migrator.analysis.machine import Arguments, Machine
from migrator.analysis.subclasses import base_names
from migrator.analysis.trace import Mark
from migrator.analysis.values import NONE, Kind, Object, Partial, Value, nodes_in

BASE = "[base]"  # The field for the part that an instance inherits.
HOOKS = ("_create_slots", "_prepare", "_apply_dense", "_apply_sparse", "_resource_apply_dense", "_finish")


def construct(machine: Machine, instance: Object, arguments: Arguments, syntax: ast.AST) -> None:
    if any(name.endswith("Optimizer") for name in base_names(instance)):
        machine.note(Mark.CREATES_STATE, syntax)
        machine.preset(machine.field(instance, BASE), machine.node(Kind.OPTIMIZER, syntax, arguments.nodes()))


def inherits(instance: Object, method: str) -> bool:
    return BASE in instance.fields and method in ("minimize", "compute_gradients", "apply_gradients")


def call_inherited(machine: Machine, instance: Object, method: str, arguments: Arguments, syntax: ast.AST) -> Value:
    assert instance.cls
    (optimizer,), lineage = nodes_in(instance.fields[BASE].value), instance.cls.lineage()
    own = class_cell(lineage, "apply_gradients")
    if method == "minimize" and own:
        pairs = handles.call_method(machine, optimizer, "compute_gradients", arguments, syntax)
        step = arguments.get(1, "global_step") or NONE
        return machine.call(Partial(own.value, (instance,)), Arguments([pairs, step]), syntax)
    if method != "compute_gradients" and (hook := next((name for name in HOOKS if class_cell(lineage, name)), None)):
        message = f"this optimizer's `{hook}` has no TensorFlow 2 equal"
        return machine.block("MG201", syntax, message, "Write its update in `apply_gradients`.")
    return handles.call_method(machine, optimizer, method, arguments, syntax)
