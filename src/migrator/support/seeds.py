"""Keeps the random ops of different traces apart under a global seed."""

from typing import Any

import tensorflow as tf


class _SeedPerGraph(int):
    """A graph seed that is another number in each nested graph: a branch, a loop body or a dataset's function.

    They all inherit this object, and TensorFlow takes it modulo 2**31 - 1 to seed an op.
    """

    graphs: dict[Any, int]

    def __mod__(self, modulus: int) -> int:
        return (int(self) + self.graphs.setdefault(tf.no_op().graph, len(self.graphs))) % modulus


def _seed_trace() -> None:
    """Gives the current trace a seed of its own, drawn from the global one if that is set.

    Each graph numbers its random ops from 0, so graphs with the same seed would draw the same numbers.
    """
    graph: Any = tf.no_op().graph
    if graph.seed is not None:
        with tf.init_scope():
            seed = _SeedPerGraph(tf.random.uniform([], maxval=2**31 - 1, dtype=tf.int32).numpy())
        seed.graphs = {}
        graph.seed = seed
