"""Initializers with TensorFlow 1's defaults and arithmetic."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import tensorflow as tf


class _Initializer:
    dtype: Any

    def __call__(self, shape: Any, dtype: Any = None, partition_info: Any = None) -> Any:
        return self.make(shape, tf.as_dtype(self.dtype if dtype is None else dtype))

    def make(self, shape: Any, dtype: Any) -> Any:
        raise NotImplementedError


@dataclass
class zeros_initializer(_Initializer):
    dtype: Any = tf.float32

    def make(self, shape: Any, dtype: Any) -> Any:
        return tf.zeros(shape, dtype)


@dataclass
class ones_initializer(_Initializer):
    dtype: Any = tf.float32

    def make(self, shape: Any, dtype: Any) -> Any:
        return tf.ones(shape, dtype)


@dataclass
class constant_initializer(_Initializer):
    """Fills with a value, or with a list of values, the last of which repeats if there are too few."""

    value: Any = 0
    dtype: Any = tf.float32
    verify_shape: bool = False

    def make(self, shape: Any, dtype: Any) -> Any:
        values, size = np.asarray(self.value, dtype.as_numpy_dtype), math.prod(shape)
        if values.size > max(size, 1) or (self.verify_shape and values.shape != tuple(shape)):
            raise ValueError(f"A constant of shape {values.shape} cannot initialize a variable of shape {shape}")
        if values.size == 1:
            return tf.fill(shape, tf.constant(values.reshape(()), dtype))
        return tf.constant(np.pad(values.ravel(), (0, size - values.size), "edge").reshape(shape), dtype)


@dataclass
class random_normal_initializer(_Initializer):
    mean: Any = 0.0
    stddev: Any = 1.0
    seed: int | None = None
    dtype: Any = tf.float32

    def make(self, shape: Any, dtype: Any) -> Any:
        return tf.random.normal(shape, self.mean, self.stddev, dtype, self.seed)


@dataclass
class truncated_normal_initializer(_Initializer):
    mean: Any = 0.0
    stddev: Any = 1.0
    seed: int | None = None
    dtype: Any = tf.float32

    def make(self, shape: Any, dtype: Any) -> Any:
        return tf.random.truncated_normal(shape, self.mean, self.stddev, dtype, self.seed)


@dataclass
class random_uniform_initializer(_Initializer):
    minval: Any = 0
    maxval: Any = None
    seed: int | None = None
    dtype: Any = tf.float32

    def make(self, shape: Any, dtype: Any) -> Any:
        return tf.random.uniform(shape, self.minval, self.maxval, dtype, self.seed)


def _fan(shape: Any, mode: str) -> float:
    """How many inputs ('fan_in') or outputs ('fan_out') a unit of this kernel has, or their mean ('fan_avg')."""
    sizes = [int(size) for size in shape] or [1]
    window = math.prod(sizes[:-2])
    fan_in, fan_out = sizes[-2:][0] * window, sizes[-1] * window
    return {"fan_in": fan_in, "fan_out": fan_out, "fan_avg": (fan_in + fan_out) / 2}[mode.lower()]


@dataclass
class variance_scaling_initializer(_Initializer):
    scale: float = 1.0
    mode: str = "fan_in"
    distribution: str = "truncated_normal"
    seed: int | None = None
    dtype: Any = tf.float32

    def make(self, shape: Any, dtype: Any) -> Any:
        variance = self.scale / max(1.0, _fan(shape, self.mode))
        if self.distribution.lower() == "uniform":
            limit = math.sqrt(3.0 * variance)
            return tf.random.uniform(shape, -limit, limit, dtype, self.seed)
        if self.distribution.lower() == "untruncated_normal":
            return tf.random.normal(shape, 0.0, math.sqrt(variance), dtype, self.seed)
        # The divisor is the standard deviation of a unit normal that is cut off at -2 and 2.
        return tf.random.truncated_normal(shape, 0.0, math.sqrt(variance) / 0.87962566103423978, dtype, self.seed)


class glorot_uniform_initializer(variance_scaling_initializer):
    def __init__(self, seed: int | None = None, dtype: Any = tf.float32) -> None:
        super().__init__(1.0, "fan_avg", "uniform", seed, dtype)


class glorot_normal_initializer(variance_scaling_initializer):
    def __init__(self, seed: int | None = None, dtype: Any = tf.float32) -> None:
        super().__init__(1.0, "fan_avg", "truncated_normal", seed, dtype)


def he_normal_initializer(seed: int | None = None) -> Any:
    return variance_scaling_initializer(2.0, "fan_in", "truncated_normal", seed)


def he_uniform_initializer(seed: int | None = None) -> Any:
    return variance_scaling_initializer(2.0, "fan_in", "uniform", seed)


def lecun_normal_initializer(seed: int | None = None) -> Any:
    return variance_scaling_initializer(1.0, "fan_in", "truncated_normal", seed)


def lecun_uniform_initializer(seed: int | None = None) -> Any:
    return variance_scaling_initializer(1.0, "fan_in", "uniform", seed)


@dataclass
class slim_variance_scaling_initializer(_Initializer):
    """tf.contrib's version, which makes up for truncation with a factor of 1.3."""

    factor: float = 2.0
    mode: str = "FAN_IN"
    uniform: bool = False
    seed: int | None = None
    dtype: Any = tf.float32

    def make(self, shape: Any, dtype: Any) -> Any:
        fan = _fan(shape, self.mode)
        if self.uniform:
            limit = math.sqrt(3.0 * self.factor / fan)
            return tf.random.uniform(shape, -limit, limit, dtype, self.seed)
        return tf.random.truncated_normal(shape, 0.0, math.sqrt(1.3 * self.factor / fan), dtype, self.seed)


def xavier_initializer(uniform: bool = True, seed: int | None = None, dtype: Any = tf.float32) -> Any:
    return slim_variance_scaling_initializer(1.0, "FAN_AVG", uniform, seed, dtype)


@dataclass
class uniform_unit_scaling_initializer(_Initializer):
    factor: float = 1.0
    seed: int | None = None
    dtype: Any = tf.float32

    def make(self, shape: Any, dtype: Any) -> Any:
        limit = math.sqrt(3 / max(math.prod(shape[:-1]), 1)) * self.factor
        return tf.random.uniform(shape, -limit, limit, dtype, self.seed)


@dataclass
class orthogonal_initializer(_Initializer):
    gain: float = 1.0
    seed: int | None = None
    dtype: Any = tf.float32

    def make(self, shape: Any, dtype: Any) -> Any:
        rows, columns = math.prod(shape[:-1]), shape[-1]
        q, r = tf.linalg.qr(tf.random.normal([max(rows, columns), min(rows, columns)], dtype=dtype, seed=self.seed))
        q *= tf.sign(tf.linalg.diag_part(r))
        return self.gain * tf.reshape(tf.transpose(q) if rows < columns else q, shape)


@dataclass
class identity_initializer(_Initializer):
    gain: float = 1.0
    dtype: Any = tf.float32

    def make(self, shape: Any, dtype: Any) -> Any:
        return self.gain * tf.eye(*shape, dtype=dtype)


def _as_in_keras_2(initializer: Any) -> Any:
    """A Keras initializer as it was. A random one of Keras 3 would give all its variables the same values."""
    if not type(initializer).__module__.startswith("keras."):
        return initializer
    if type(initializer).__name__ == "Constant":  # Keras 3 would broadcast a list, instead of filling it in.
        return constant_initializer(initializer.value)
    if not hasattr(initializer, "seed"):
        return initializer
    kinds = {
        "VarianceScaling": (variance_scaling_initializer, ("scale", "mode", "distribution")),
        "RandomNormal": (random_normal_initializer, ("mean", "stddev")),
        "TruncatedNormal": (truncated_normal_initializer, ("mean", "stddev")),
        "RandomUniform": (random_uniform_initializer, ("minval", "maxval")),
        "Orthogonal": (orthogonal_initializer, ("gain",)),
    }
    for base in type(initializer).__mro__:
        if base.__name__ in kinds:
            kind, settings = kinds[base.__name__]
            return kind(*(getattr(initializer, name) for name in settings), initializer.get_config()["seed"])
    return initializer
