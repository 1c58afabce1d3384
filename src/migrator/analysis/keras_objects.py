"""Models what only the Keras layers in a graph have: `Sequential.add`, and the members that subclasses inherit."""

import ast

from migrator.analysis.keras_in_graphs import meant_by
from migrator.analysis.machine import Arguments, Machine
from migrator.analysis.syntax import words
from migrator.analysis.trace import Mark
from migrator.analysis.values import NONE, Const, External, Kind, Node, Object, Value, varies

# What Keras's Layer and Model have, and the pieces that stand for them lack.
NOT_IN_PIECES = words(
    "add_loss add_metric add_update compile compute_output_shape count_params evaluate fit get_input_at get_layer "
    "get_losses_for get_output_at get_updates_for get_weights input input_shape layers load_weights losses metrics "
    "output output_shape predict reset_states save save_weights set_weights submodules summary train_on_batch updates"
)
ADVICE = "Port the model to Keras 3 by hand."


def keras_bases(instance: Object) -> list[str]:
    bases = instance.cls.external_bases() if instance.cls else []
    return [base.name for base in bases if isinstance(base, External) and ".keras." in base.name]


def note_call(machine: Machine, instance: Object, arguments: Arguments, syntax: ast.AST) -> None:
    """Leaves the sign of a Keras object on a graph, if an instance that keeps its Keras base is given tensors."""
    is_kept = any(meant_by(base, machine.modules) == base for base in keras_bases(instance))
    if is_kept and varies(arguments.nodes()):
        machine.node(Kind.OTHER, syntax, name="keras").details["on_graph"] = Const(True)


def check_member(machine: Machine, instance: Object, name: str, syntax: ast.AST) -> None:
    if name in NOT_IN_PIECES and any(meant_by(base, machine.modules) != base for base in keras_bases(instance)):
        machine.block("MG209", syntax, f"`{name}` of a Keras layer in a session's graph has no equal", ADVICE)


def add_layer(machine: Machine, sequential: Node, arguments: Arguments, syntax: ast.AST) -> Value:
    if varies(arguments.nodes()):
        return machine.block("MG209", syntax, "a layer that depends on tensors is added to a Sequential", ADVICE)
    machine.note(Mark.CREATES_STATE, syntax)
    machine.trace.store_users.append(syntax)
    sequential.details["wraps"] = machine.sequence([sequential.details["wraps"], *arguments.all()], syntax)
    return NONE
