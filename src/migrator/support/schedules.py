"""Learning rates as functions of the step. Each returns the rate for the step's current value."""

import math
from typing import Any

import tensorflow as tf


def _as_floats(learning_rate: Any, *others: Any) -> list[Any]:
    rate = tf.convert_to_tensor(learning_rate)
    return [rate, *(tf.cast(other, rate.dtype) for other in others)]


def exponential_decay(
    learning_rate: Any, global_step: Any, decay_steps: Any, decay_rate: Any, staircase: bool = False, name: Any = None
) -> Any:
    rate, step, steps, factor = _as_floats(learning_rate, global_step, decay_steps, decay_rate)
    return rate * tf.pow(factor, tf.floor(step / steps) if staircase else step / steps)


def natural_exp_decay(
    learning_rate: Any, global_step: Any, decay_steps: Any, decay_rate: Any, staircase: bool = False, name: Any = None
) -> Any:
    return exponential_decay(learning_rate, global_step, decay_steps, tf.exp(tf.negative(decay_rate)), staircase)


def inverse_time_decay(
    learning_rate: Any, global_step: Any, decay_steps: Any, decay_rate: Any, staircase: bool = False, name: Any = None
) -> Any:
    rate, step, steps, factor = _as_floats(learning_rate, global_step, decay_steps, decay_rate)
    return rate / (1 + factor * (tf.floor(step / steps) if staircase else step / steps))


def polynomial_decay(
    learning_rate: Any,
    global_step: Any,
    decay_steps: Any,
    end_learning_rate: Any = 0.0001,
    power: Any = 1.0,
    cycle: bool = False,
    name: Any = None,
) -> Any:
    rate, step, steps, end, power = _as_floats(learning_rate, global_step, decay_steps, end_learning_rate, power)
    progress = step / (steps * tf.maximum(tf.math.ceil(step / steps), 1)) if cycle else tf.minimum(step, steps) / steps
    return (rate - end) * tf.pow(1 - progress, power) + end


def piecewise_constant(x: Any, boundaries: Any, values: Any, name: Any = None) -> Any:
    """values[0] up to and including boundaries[0], then values[1], and so on."""
    if len(boundaries) != len(values) - 1:
        raise ValueError("The length of boundaries should be 1 less than the length of values")
    x = tf.convert_to_tensor(x)
    passed = tf.reduce_sum([tf.cast(x > tf.cast(boundary, x.dtype), tf.int32) for boundary in boundaries])
    return tf.gather(tf.stack(list(values)), passed)


def cosine_decay(learning_rate: Any, global_step: Any, decay_steps: Any, alpha: Any = 0.0, name: Any = None) -> Any:
    rate, step, steps = _as_floats(learning_rate, global_step, decay_steps)
    return rate * ((1 - alpha) * 0.5 * (1 + tf.cos(math.pi * (tf.minimum(step, steps) / steps))) + alpha)


def cosine_decay_restarts(
    learning_rate: Any,
    global_step: Any,
    first_decay_steps: Any,
    t_mul: Any = 2.0,
    m_mul: Any = 1.0,
    alpha: Any = 0.0,
    name: Any = None,
) -> Any:
    rate, step, steps, longer, lower = _as_floats(learning_rate, global_step, first_decay_steps, t_mul, m_mul)
    periods = step / steps
    is_even = tf.equal(longer, 1)  # `t_mul` may be a tensor
    restarts = tf.floor(tf.where(is_even, periods, tf.math.log(1 - periods * (1 - longer)) / tf.math.log(longer)))
    passed = tf.where(is_even, restarts, (1 - longer**restarts) / (1 - longer))
    progress = (periods - passed) / longer**restarts
    return rate * ((1 - alpha) * 0.5 * lower**restarts * (1 + tf.cos(math.pi * progress)) + alpha)


def linear_cosine_decay(
    learning_rate: Any,
    global_step: Any,
    decay_steps: Any,
    num_periods: Any = 0.5,
    alpha: Any = 0.0,
    beta: Any = 0.001,
    name: Any = None,
) -> Any:
    rate, step, steps = _as_floats(learning_rate, global_step, decay_steps)
    progress = tf.minimum(step, steps) / steps
    return rate * ((alpha + 1 - progress) * 0.5 * (1 + tf.cos(2 * math.pi * num_periods * progress)) + beta)


def lazy_schedule(schedule: Any) -> Any:
    """The schedule as it was under eager execution: it returns a function that gives the current rate."""
    return lambda *args, **kwargs: lambda: schedule(*args, **kwargs)
