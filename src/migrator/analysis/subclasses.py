"""Knows how TensorFlow uses the objects whose classes a program derives from TensorFlow's."""

import ast
import re

from migrator.analysis.machine import Arguments, Machine
from migrator.analysis.symbols import resolve
from migrator.analysis.values import External, Kind, Node, Object, Value, walk

# By a pattern of the base's name. Anything else is called like a layer.
PROTOCOLS = {
    re.compile(r"contrib\.seq2seq\.\w*Helper"): ("initialize", "sample", "next_inputs"),
    re.compile(r"contrib\.seq2seq\.\w*Decoder"): ("initialize", "step", "finalize"),
    re.compile(r".*Optimizer"): (),
}
# The attribute in which a base's constructor keeps its first argument.
KEPT_CELLS = {re.compile(r".*\.MultiRNNCell"): "_cells", re.compile(r".*rnn.*Wrapper"): "_cell"}


def base_names(instance: Object) -> list[str]:
    """The canonical names of the classes of TensorFlow that an object's class is derived from."""
    bases = instance.cls.external_bases() if instance.cls else []
    return [found.name for base in bases if isinstance(base, External) and (found := resolve(base.name))]


def called_methods(instance: Object) -> tuple[str, ...] | None:
    """None if the object itself is called."""
    names = base_names(instance)
    return next((methods for base, methods in PROTOCOLS.items() if any(map(base.fullmatch, names))), None)


def keep_cells(machine: Machine, instance: Object, arguments: Arguments, syntax: ast.AST) -> None:
    """What the base's constructor does with the cells that it is given."""
    for base, name in KEPT_CELLS.items():
        if any(map(base.fullmatch, base_names(instance))) and (given := arguments.get(0, name.lstrip("_"))):
            machine.store(machine.field(instance, name), given, syntax)


def decoding_tensors(value: Value) -> list[Node]:
    """What the program's own helpers, decoders and attentions hold. Whatever is given one depends on it all."""
    tensors: list[Node] = []
    owners = [found for found in walk(value) if _is_for_decoding(found)]
    for owner in owners:
        assert isinstance(owner, Object)
        held = [found for cell in owner.fields.values() for found in walk(cell.value)]
        tensors += [found for found in held if isinstance(found, Node) and found.kind is not Kind.VARIABLE]
        owners += [found for found in held if _is_for_decoding(found) and found not in owners]
    return tensors


def _is_for_decoding(value: Value) -> bool:
    return isinstance(value, Object) and any(name.startswith("contrib.seq2seq.") for name in base_names(value))
