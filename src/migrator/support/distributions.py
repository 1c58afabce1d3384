"""The probability distributions that policies and variational models use most."""

import math
from typing import Any

import tensorflow as tf


class _Distribution:
    def log_prob(self, value: Any, name: Any = None) -> Any:
        raise NotImplementedError

    def _draw(self, count: Any, seed: int | None) -> Any:
        raise NotImplementedError

    def prob(self, value: Any, name: Any = None) -> Any:
        return tf.exp(self.log_prob(value))

    def sample(self, sample_shape: Any = (), seed: int | None = None, name: Any = None) -> Any:
        shape = tf.reshape(tf.convert_to_tensor(sample_shape, tf.int32), [-1])
        known = tf.get_static_value(tf.convert_to_tensor(sample_shape, tf.int32))
        draws = self._draw(tf.reduce_prod(shape), seed)
        samples = tf.reshape(draws, tf.concat([shape, tf.shape(draws)[1:]], 0))
        if known is None:
            return samples
        return tf.ensure_shape(samples, tf.TensorShape(known.reshape(-1)).concatenate(self.batch_shape))

    @property
    def batch_shape(self) -> Any:
        raise NotImplementedError


class Normal(_Distribution):
    def __init__(
        self, loc: Any, scale: Any, validate_args: bool = False, allow_nan_stats: bool = True, name: Any = None
    ) -> None:
        self.loc = tf.convert_to_tensor(loc)
        self.scale, self.dtype = tf.convert_to_tensor(scale, self.loc.dtype), self.loc.dtype

    @property
    def batch_shape(self) -> Any:
        return tf.broadcast_static_shape(self.loc.shape, self.scale.shape)

    def _draw(self, count: Any, seed: int | None) -> Any:
        shape = tf.concat([[count], tf.shape(self.mean())], 0)
        return tf.random.normal(shape, dtype=self.dtype, seed=seed) * self.scale + self.loc

    def _z(self, value: Any) -> Any:
        return (tf.convert_to_tensor(value, self.dtype) - self.loc) / self.scale

    def log_prob(self, value: Any, name: Any = None) -> Any:
        return -0.5 * tf.square(self._z(value)) - (0.5 * math.log(2 * math.pi) + tf.math.log(self.scale))

    def cdf(self, value: Any, name: Any = None) -> Any:
        return 0.5 * tf.math.erfc(-self._z(value) / math.sqrt(2))

    def entropy(self, name: Any = None) -> Any:
        return 0.5 * math.log(2 * math.pi * math.e) + tf.math.log(self.stddev())

    def mean(self, name: Any = None) -> Any:
        return self.loc * tf.ones_like(self.scale)

    mode = mean

    def stddev(self, name: Any = None) -> Any:
        return self.scale * tf.ones_like(self.loc)

    def variance(self, name: Any = None) -> Any:
        return tf.square(self.stddev())

    def kl_divergence(self, other: "Normal", name: Any = None) -> Any:
        ratio = tf.square(self.scale) / tf.square(other.scale)
        return 0.5 * tf.square(other._z(self.loc)) + 0.5 * (ratio - 1 - tf.math.log(ratio))


class Categorical(_Distribution):
    def __init__(
        self,
        logits: Any = None,
        probs: Any = None,
        dtype: Any = tf.int32,
        validate_args: bool = False,
        allow_nan_stats: bool = True,
        name: Any = None,
    ) -> None:
        self.logits = tf.math.log(probs) if logits is None else tf.convert_to_tensor(logits)
        self.probs = tf.nn.softmax(self.logits) if probs is None else tf.convert_to_tensor(probs)
        self.dtype = dtype

    @property
    def batch_shape(self) -> Any:
        return self.logits.shape[:-1]

    def _draw(self, count: Any, seed: int | None) -> Any:
        shape = tf.shape(self.logits)
        dtype = tf.int64 if self.dtype.size > 4 else tf.int32
        draws = tf.random.categorical(tf.reshape(self.logits, [-1, shape[-1]]), count, dtype, seed)
        return tf.cast(tf.reshape(tf.transpose(draws), tf.concat([[count], shape[:-1]], 0)), self.dtype)

    def log_prob(self, value: Any, name: Any = None) -> Any:
        classes = tf.cast(value, tf.int32) + tf.zeros_like(self.logits[..., 0], tf.int32)
        logits = self.logits + tf.zeros_like(classes, self.logits.dtype)[..., tf.newaxis]
        return -tf.nn.sparse_softmax_cross_entropy_with_logits(classes, logits)

    def entropy(self, name: Any = None) -> Any:
        return -tf.reduce_sum(tf.nn.log_softmax(self.logits) * self.probs, -1)

    def mode(self, name: Any = None) -> Any:
        return tf.cast(tf.argmax(self.logits, -1), self.dtype)

    def kl_divergence(self, other: "Categorical", name: Any = None) -> Any:
        surprise = tf.nn.log_softmax(self.logits) - tf.nn.log_softmax(other.logits)
        return tf.reduce_sum(tf.nn.softmax(self.logits) * surprise, -1)


class Bernoulli(_Distribution):
    def __init__(
        self,
        logits: Any = None,
        probs: Any = None,
        dtype: Any = tf.int32,
        validate_args: bool = False,
        allow_nan_stats: bool = True,
        name: Any = None,
    ) -> None:
        self.probs = tf.sigmoid(logits) if probs is None else tf.convert_to_tensor(probs)
        self.logits = (
            tf.math.log(self.probs) - tf.math.log1p(-self.probs) if logits is None else tf.convert_to_tensor(logits)
        )
        self.dtype = dtype

    @property
    def batch_shape(self) -> Any:
        return self.logits.shape

    def _draw(self, count: Any, seed: int | None) -> Any:
        shape = tf.concat([[count], tf.shape(self.logits)], 0)
        return tf.cast(tf.random.uniform(shape, dtype=self.probs.dtype, seed=seed) < self.probs, self.dtype)

    def log_prob(self, value: Any, name: Any = None) -> Any:
        labels = tf.cast(value, self.logits.dtype) + tf.zeros_like(self.logits)
        return -tf.nn.sigmoid_cross_entropy_with_logits(labels, self.logits + tf.zeros_like(labels))

    def entropy(self, name: Any = None) -> Any:
        return self.logits * (1 - tf.sigmoid(self.logits)) + tf.nn.softplus(-self.logits)

    def mean(self, name: Any = None) -> Any:
        return self.probs

    def kl_divergence(self, other: "Bernoulli", name: Any = None) -> Any:
        ones, zeros = (tf.nn.softplus(sign * other.logits) - tf.nn.softplus(sign * self.logits) for sign in (-1, 1))
        return tf.sigmoid(self.logits) * ones + tf.sigmoid(-self.logits) * zeros


def kl_divergence(distribution_a: Any, distribution_b: Any, allow_nan_stats: bool = True, name: Any = None) -> Any:
    return distribution_a.kl_divergence(distribution_b)
