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


def _global_seed() -> int | None:
    """tf.random.set_seed's, which a trace reveals."""
    with tf.init_scope():
        seed: int | None = tf.function(lambda: None, autograph=False).get_concrete_function().graph.seed
    return seed


def get_seed(op_seed: int | None) -> tuple[int | None, int | None]:
    """The global seed and the op's own. With only a global seed, each call draws another seed for the op."""
    global_seed, modulus = _global_seed(), 2**31 - 1
    if op_seed is None:
        if global_seed is None:
            return None, None
        with tf.init_scope():
            op_seed = int(tf.random.uniform([], 1, modulus, tf.int32))
    seeds = (87654321 if global_seed is None else global_seed) % modulus, op_seed % modulus
    return (0, modulus) if seeds == (0, 0) else seeds
