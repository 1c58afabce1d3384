"""A feed replaced a tensor's value, while gradients still went on to what the tensor was computed from."""

from typing import Any

import tensorflow as tf

from .store import _context


def with_fed_value(computed: Any, fed: Any) -> Any:
    """`computed`, except that every op which reads it, forward or backward, gets `fed`."""

    def redirect() -> None:
        for op in computed.consumers():
            for index in [index for index, given in enumerate(op.inputs) if given is computed]:
                op._update_input(index, fed)

    assert _context.step is not None
    _context.step.at_end.append(redirect)
    return tf.identity(computed)
