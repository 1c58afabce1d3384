"""Knows which methods TensorFlow calls on the objects whose classes a program derives from its own."""

import re

from migrator.analysis.symbols import resolve
from migrator.analysis.values import External, Object

# By a pattern of the base's name. Anything else is called like a layer.
PROTOCOLS = {
    re.compile(r"contrib\.seq2seq\.\w*Helper"): ("initialize", "sample", "next_inputs"),
    re.compile(r"contrib\.seq2seq\.\w*Decoder"): ("initialize", "step", "finalize"),
    re.compile(r".*Optimizer"): (),
}


def base_names(instance: Object) -> list[str]:
    """The canonical names of the classes of TensorFlow that an object's class is derived from."""
    bases = instance.cls.external_bases() if instance.cls else []
    return [found.name for base in bases if isinstance(base, External) and (found := resolve(base.name))]


def called_methods(instance: Object) -> tuple[str, ...] | None:
    """None if the object itself is called."""
    names = base_names(instance)
    return next((methods for base, methods in PROTOCOLS.items() if any(map(base.fullmatch, names))), None)
