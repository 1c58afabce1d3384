"""Goes from a tensor to its name, and from a name to its variable."""

from typing import Any

import tensorflow as tf

from .nests import _map_nest
from .store import _naming, current_store


def op_name(tensor: Any) -> str:
    """A variable's name or, for a tensor, the open name scope and its operation's own name."""
    if isinstance(tensor, tf.Variable):
        return str(tensor.name).removesuffix(":0")
    own = str(getattr(tensor, "name", None) or "tensor")
    return _naming().prefix + own.rpartition("/")[2].partition(":")[0]


def variable_named(names: Any) -> Any:
    """The variable for a name such as 'dense/kernel:0', or a nest of them for a nest of names."""
    return _map_nest(lambda name: current_store().variables[name.removesuffix(":0")], names)
