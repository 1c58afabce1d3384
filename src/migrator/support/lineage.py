"""Which variables a tensor depends on, remembered from one block's build to the next."""

from typing import Any

import tensorflow as tf

_ANY_VARIABLE = 0
_NO_GRADIENT = frozenset({"StopGradient", "Round", "Floor", "Ceil", "Rint", "FloorDiv", "ZerosLike", "OnesLike"})


def _variables_behind(tensor: Any) -> frozenset[int]:
    """The ids of the handles that a gradient of `tensor` would reach."""
    captured = {id(inner.op): outer for outer, inner in tensor.graph.captures}
    found: set[int] = set()
    pending, seen = [tensor], set()
    while pending:
        current = pending.pop()
        op, dtype = current.op, current.dtype
        if id(op) in seen or op.type in _NO_GRADIENT or dtype.is_integer or dtype.is_bool:
            continue
        seen.add(id(op))
        if hasattr(op, "variables_behind"):
            found |= op.variables_behind
        elif op.type == "ParseTensor":
            found.add(_ANY_VARIABLE)
        elif id(op) in captured:
            outer = captured[id(op)]
            found |= _variables_behind(outer) if tf.is_symbolic_tensor(outer) else {id(outer)}
        else:
            pending.extend(op.inputs)
    return frozenset(found)
