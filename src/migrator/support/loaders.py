"""Gives variables values that are keyed by the specs of inputs."""

from collections.abc import Callable, Mapping
from typing import Any

from .nests import _map_nest
from .steps import _caster


class Loader:
    """A variable's `assign`, and the spec of the value that it takes."""

    def __init__(self, assign: Callable[[Any], Any], spec: Any) -> None:
        self._assign, self._spec = assign, spec

    def load(self, values: Mapping[Any, Any]) -> Any:
        key = self._spec if self._spec in values else f"{self._spec.label}:0"
        if key not in values:
            raise ValueError(f"No value was given for the input of shape {self._spec.shape}")
        return self._assign(_caster(self._spec)(values[key])).numpy()


def load_variables(loaders: Any, values: Mapping[Any, Any]) -> Any:
    """Has each of a nest of loaders take its value. Returns what their variables then hold."""
    return _map_nest(lambda loader: loader.load(values), loaders)
