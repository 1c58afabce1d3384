"""Gradients that take the place of an op's own."""

import types
from collections.abc import Callable
from typing import Any

import tensorflow as tf

from .nests import _as_list

_GRADIENTS: dict[str, Callable[[Any, Any], Any]] = {"Identity": lambda op, upstream: upstream}


def register_gradient(name: str) -> Callable[[Any], Any]:
    """Names a function of an op and its output's gradient. Each trace may register its own under the same name."""

    def register(function: Any) -> Any:
        _GRADIENTS[name] = function
        return function

    return register


def with_gradient(name: str, function: Callable[[Any], Any], value: Any) -> Any:
    """`function(value)`, whose gradient is the one that was registered under `name`."""
    backward = _GRADIENTS[name]

    def forward(given: Any) -> Any:
        result = function(given)
        op = types.SimpleNamespace(inputs=[given], outputs=[result])
        return result, lambda upstream: _as_list(backward(op, upstream))[0]

    return tf.custom_gradient(forward)(tf.convert_to_tensor(value))
