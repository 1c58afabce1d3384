"""Inputs that start again together, as a graph's queues did in each new session."""

import weakref
from typing import Any

import tensorflow as tf

from .iterators import DataIterator

_rewindable: Any = weakref.WeakSet()


class RewindableIterator(DataIterator):
    """Like iter(dataset), but rewind_inputs() takes it back to the start."""

    def __init__(self, dataset: Any) -> None:
        super().__init__(dataset)
        _rewindable.add(self)

    def __iter__(self) -> "RewindableIterator":
        return self

    def __next__(self) -> Any:
        try:
            return self.get_next()
        except tf.errors.OutOfRangeError:
            raise StopIteration from None


def rewind_inputs() -> None:
    for iterator in list(_rewindable):
        iterator.restart()
