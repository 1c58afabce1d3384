"""Takes the chance out of a program, in the same way on TensorFlow 1 and 2.

Seeds can't do it: the two versions hand out op seeds differently. So a draw is made to depend on its distribution,
shape and dtype alone, and a shuffle changes nothing.
"""

from __future__ import annotations

import random
from typing import Any

import numpy as np
import tensorflow as tf
from tensorflow.python.data.ops import dataset_ops
from tensorflow.python.ops import gen_candidate_sampling_ops, gen_data_flow_ops, gen_random_ops
from tensorflow.python.ops import gen_stateless_random_ops as stateless
from tensorflow.python.training import input as queue_input

SEED = [7, 11]
FLOAT_DRAWS = {
    "random_standard_normal": "stateless_random_normal",
    "truncated_normal": "stateless_truncated_normal",
    "random_uniform": "stateless_random_uniform",
}


def pin() -> None:
    _pin_draws()
    _pin_order()
    _pin_python()


def same_printing() -> None:
    """NumPy 2 prints `np.float32(0.5)` inside a list where NumPy 1 printed `0.5`."""
    if not np.__version__.startswith("1."):
        np.set_printoptions(legacy="1.25")


def _pin_draws() -> None:
    def stateful(draw: Any) -> Any:
        return lambda shape, dtype=tf.float32, *_, **__: draw(shape, SEED, dtype=dtype)

    def keyed(draw: Any) -> Any:
        return lambda shape, *_, dtype=tf.float32, **__: draw(shape, SEED, dtype=dtype)

    def integers(shape: Any, minval: Any, maxval: Any, *_: Any, **__: Any) -> Any:
        return stateless.stateless_random_uniform_int(shape, SEED, minval, maxval)

    def choices(logits: Any, num_samples: Any, *_: Any, output_dtype: Any = None, **__: Any) -> Any:
        return stateless.stateless_multinomial(logits, num_samples, SEED, output_dtype or tf.int64)

    def candidates(true_classes: Any, num_true: int, num_sampled: int, *_: Any, **__: Any) -> Any:
        counts = tf.ones(tf.shape(true_classes)), tf.ones([num_sampled])
        return (tf.range(num_sampled, dtype=tf.int64), *counts)

    for kind in ("uniform", "log_uniform", "learned_unigram", "fixed_unigram"):
        setattr(gen_candidate_sampling_ops, f"{kind}_candidate_sampler", candidates)
    for name, replacement in FLOAT_DRAWS.items():
        setattr(gen_random_ops, name, stateful(getattr(stateless, replacement)))
    gen_random_ops.random_uniform_int = integers
    gen_random_ops.multinomial = choices
    if not tf.__version__.startswith("1."):
        # Keras 3 and tf.random.Generator draw through these.
        from tensorflow.python.ops import gen_stateless_random_ops_v2 as with_keys

        for name in FLOAT_DRAWS.values():
            setattr(with_keys, f"{name}_v2", keyed(getattr(stateless, name)))
        _pin_keras_seeds()


def _pin_keras_seeds() -> None:
    """Keras 3 takes its seeds from Python's generator, which would shift the script's own draws."""
    try:
        from keras.src.random import seed_generator
    except ImportError:
        return
    seed_generator.python_random = random.Random(0)


def _pin_order() -> None:
    def in_order(min_after_dequeue: Any = 0, seed: Any = 0, seed2: Any = 0, **rest: Any) -> Any:
        return gen_data_flow_ops.fifo_queue_v2(**rest)

    def unshuffled(dataset: Any, *args: Any, **named: Any) -> Any:
        shuffle(dataset, *args, **named)  # So that a wrong argument still fails.
        return dataset

    enqueue, shuffle = queue_input._enqueue, dataset_ops.DatasetV2.shuffle
    queue_input._enqueue = lambda queue, tensors, threads, *rest: enqueue(queue, tensors, 1, *rest)
    gen_data_flow_ops.random_shuffle_queue_v2 = in_order
    gen_random_ops.random_shuffle = lambda value, *_, **__: tf.identity(value)
    dataset_ops.DatasetV1.shuffle = dataset_ops.DatasetV2.shuffle = unshuffled


def _pin_python() -> None:
    """Seed Python and NumPy, and ignore later requests for fresh entropy."""

    def unless_none(seed: Any) -> Any:
        return lambda *args, **named: None if [*args, *named.values(), None][0] is None else seed(*args, **named)

    for module in (random, np.random):
        module.seed(0)
        vars(module)["seed"] = unless_none(module.seed)
    make = vars(np.random).get("default_rng")
    if make:
        vars(np.random)["default_rng"] = lambda seed=None: make(0 if seed is None else seed)
