"""The Network of tf.contrib.eager."""

import collections
from typing import Any

from .layers import Layer, _numbered
from .scopes import get_variable_scope, variable_scope


class EagerNetwork(Layer):
    """A base class. The layers that it tracks get their scopes under its own, in the order of tracking."""

    def __init__(self, name: Any = None) -> None:
        self._name, self._outer = name, get_variable_scope()
        self.layers: list[Any] = []

    def track_layer(self, layer: Any) -> Any:
        self.layers.append(layer)
        return layer

    def _held(self) -> list[Any]:
        return [var for layer in self.layers for var in layer.variables]

    variables = weights = property(_held)

    def _place_layers(self) -> None:
        counts: collections.Counter[str] = collections.Counter()
        for layer in self.layers:
            if layer._given_scope is None and not layer.built:
                number, counts[layer.name] = counts[layer.name], counts[layer.name] + 1
                with (
                    variable_scope(self._given_scope),
                    variable_scope(layer.name + f"_{number}" * bool(number)) as scope,
                ):
                    layer._given_scope = scope
                if isinstance(layer, EagerNetwork):
                    layer._place_layers()

    def __call__(self, inputs: Any, *args: Any, scope: Any = None, **kwargs: Any) -> Any:
        if self._given_scope is None:
            with variable_scope(self._outer), variable_scope(self._name or _numbered(self.name)) as self._given_scope:
                self._place_layers()
        return super().__call__(inputs, *args, **kwargs)
