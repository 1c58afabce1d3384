"""The gradient functions of tf.contrib.eager."""

from collections.abc import Callable
from typing import Any

import tensorflow as tf


def implicit_value_and_gradients(f: Callable[..., Any]) -> Callable[..., tuple[Any, list[tuple[Any, Any]]]]:
    """Makes `f` also return a (gradient, variable) pair for each trainable variable that it read."""

    def differentiated(*args: Any, **kwargs: Any) -> tuple[Any, list[tuple[Any, Any]]]:
        with tf.GradientTape() as tape:
            value = f(*args, **kwargs)
        variables = tape.watched_variables()
        return value, list(zip(tape.gradient(value, variables), variables, strict=True))

    return differentiated


def implicit_gradients(f: Callable[..., Any]) -> Callable[..., list[tuple[Any, Any]]]:
    return lambda *args, **kwargs: implicit_value_and_gradients(f)(*args, **kwargs)[1]


class EagerIterator:
    def __init__(self, dataset: Any) -> None:
        self._elements = iter(dataset)

    def __iter__(self) -> "EagerIterator":
        return self

    def __next__(self) -> Any:
        return next(self._elements)

    next = __next__

    def get_next(self, name: Any = None) -> Any:
        return self._elements.get_next()
