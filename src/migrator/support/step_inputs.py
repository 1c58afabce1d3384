"""Gives the inputs of the running step to code that TensorFlow calls, which can't take them as arguments."""

from typing import Any

from .nests import _map_nest
from .steps import _as_given
from .store import _context


def step_input(specs: Any) -> Any:
    """The tensor that the running step has for a spec, or a nest of them. Outside a step, the spec itself."""
    inputs = _context.inputs or {}
    return _map_nest(lambda spec: inputs.get(id(_as_given(spec)), spec), specs)
