"""The probability distributions that policies and variational models use most."""

import math
from typing import Any

import tensorflow as tf

from .shapes import _known_sizes


class _Distribution:
    event_shape: Any = tf.TensorShape([])

    def log_prob(self, value: Any, name: Any = None) -> Any:
        raise NotImplementedError

    def _draw(self, count: Any, seed: int | None) -> Any:
        raise NotImplementedError

    def prob(self, value: Any, name: Any = None) -> Any:
        return tf.exp(self.log_prob(value))

    def cross_entropy(self: Any, other: Any, name: Any = None) -> Any:
        return self.entropy() + self.kl_divergence(other)

    def sample(self, sample_shape: Any = (), seed: int | None = None, name: Any = None) -> Any:
        shape = tf.convert_to_tensor(sample_shape, tf.int32)
        shape = shape if shape.shape.rank == 1 else tf.reshape(shape, [-1])
        draws = self._draw(tf.reduce_prod(shape), seed)
        samples = tf.reshape(draws, tf.concat([shape, tf.shape(draws)[1:]], 0))
        samples.set_shape(_known_sizes(shape) + self.batch_shape + self.event_shape)
        return samples

    def _sample_n(self, n: Any, seed: int | None = None) -> Any:
        return self.sample([n], seed)

    @property
    def batch_shape(self) -> Any:
        raise NotImplementedError


class _LocationScale(_Distribution):
    """A standard distribution that is symmetric about zero, shifted and stretched."""

    def __init__(
        self, loc: Any, scale: Any, validate_args: bool = False, allow_nan_stats: bool = True, name: Any = None
    ) -> None:
        self.loc = tf.convert_to_tensor(loc)
        self.scale, self.dtype = tf.convert_to_tensor(scale, self.loc.dtype), self.loc.dtype

    @property
    def batch_shape(self) -> Any:
        return tf.broadcast_static_shape(self.loc.shape, self.scale.shape)

    def _noise(self, shape: Any, seed: int | None) -> Any:
        raise NotImplementedError

    def _draw(self, count: Any, seed: int | None) -> Any:
        return self._noise(tf.concat([[count], tf.shape(self.mean())], 0), seed) * self.scale + self.loc

    def _z(self, value: Any) -> Any:
        return (tf.convert_to_tensor(value, self.dtype) - self.loc) / self.scale

    def mean(self, name: Any = None) -> Any:
        return self.loc * tf.ones_like(self.scale)

    mode = mean


class Normal(_LocationScale):
    def _noise(self, shape: Any, seed: int | None) -> Any:
        return tf.random.normal(shape, dtype=self.dtype, seed=seed)

    def log_prob(self, value: Any, name: Any = None) -> Any:
        return -0.5 * tf.square(self._z(value)) - (0.5 * math.log(2 * math.pi) + tf.math.log(self.scale))

    def cdf(self, value: Any, name: Any = None) -> Any:
        return 0.5 * tf.math.erfc(-self._z(value) / math.sqrt(2))

    def survival_function(self, value: Any, name: Any = None) -> Any:
        return 0.5 * tf.math.erfc(self._z(value) / math.sqrt(2))

    def quantile(self, value: Any, name: Any = None) -> Any:
        return self.loc + self.scale * tf.math.ndtri(tf.convert_to_tensor(value, self.dtype))

    def entropy(self, name: Any = None) -> Any:
        return 0.5 * math.log(2 * math.pi * math.e) + tf.math.log(self.stddev())

    def stddev(self, name: Any = None) -> Any:
        return self.scale * tf.ones_like(self.loc)

    def variance(self, name: Any = None) -> Any:
        return tf.square(self.stddev())

    def kl_divergence(self, other: "Normal", name: Any = None) -> Any:
        ratio = tf.square(self.scale) / tf.square(other.scale)
        return 0.5 * tf.square(other._z(self.loc)) + 0.5 * (ratio - 1 - tf.math.log(ratio))


class MultivariateNormalDiag(_Distribution):
    """Independent normals along the last axis."""

    def __init__(
        self,
        loc: Any = None,
        scale_diag: Any = None,
        scale_identity_multiplier: Any = None,
        validate_args: bool = False,
        allow_nan_stats: bool = True,
        name: Any = None,
    ) -> None:
        self.loc = tf.zeros_like(scale_diag) if loc is None else tf.convert_to_tensor(loc)
        self.dtype = self.loc.dtype
        parts = [] if scale_diag is None else [tf.convert_to_tensor(scale_diag, self.dtype)]
        if scale_identity_multiplier is not None:
            parts.append(tf.convert_to_tensor(scale_identity_multiplier, self.dtype)[..., tf.newaxis])
        self._scale = sum(parts) if parts else tf.ones_like(self.loc)
        self._each = Normal(self.loc, tf.abs(self._scale))
        self.event_shape = self._each.batch_shape[-1:]

    @property
    def batch_shape(self) -> Any:
        return self._each.batch_shape[:-1]

    def _draw(self, count: Any, seed: int | None) -> Any:
        return Normal(self.loc, self._scale)._draw(count, seed)

    def log_prob(self, value: Any, name: Any = None) -> Any:
        return tf.reduce_sum(self._each.log_prob(value), -1)

    def entropy(self, name: Any = None) -> Any:
        return tf.reduce_sum(self._each.entropy(), -1)

    def mean(self, name: Any = None) -> Any:
        return self._each.mean()

    mode = mean

    def stddev(self, name: Any = None) -> Any:
        return self._each.stddev()

    def variance(self, name: Any = None) -> Any:
        return self._each.variance()

    def covariance(self, name: Any = None) -> Any:
        return tf.linalg.diag(self.variance())

    def _half_squares(self, columns: Any) -> Any:
        return 0.5 * tf.reduce_sum(tf.square(columns / self.stddev()[..., tf.newaxis]), [-2, -1])

    def kl_divergence(self, other: Any, name: Any = None) -> Any:
        if not isinstance(other, MultivariateNormalDiag):
            return other._half_squares(tf.linalg.diag(self.stddev())) - other.log_prob(self.mean()) - self.entropy()
        return tf.reduce_sum(self._each.kl_divergence(other._each), -1)


class Uniform(_Distribution):
    def __init__(
        self,
        low: Any = 0.0,
        high: Any = 1.0,
        validate_args: bool = False,
        allow_nan_stats: bool = True,
        name: Any = None,
    ) -> None:
        self.low = tf.convert_to_tensor(low)
        self.high, self.dtype = tf.convert_to_tensor(high, self.low.dtype), self.low.dtype

    @property
    def batch_shape(self) -> Any:
        return tf.broadcast_static_shape(self.low.shape, self.high.shape)

    def range(self, name: Any = None) -> Any:
        return self.high - self.low

    def _draw(self, count: Any, seed: int | None) -> Any:
        shape = tf.concat([[count], tf.shape(self.range())], 0)
        return self.low + self.range() * tf.random.uniform(shape, dtype=self.dtype, seed=seed)

    def prob(self, value: Any, name: Any = None) -> Any:
        value = tf.convert_to_tensor(value, self.dtype)
        return tf.cast((value >= self.low) & (value < self.high), self.dtype) / self.range()

    def log_prob(self, value: Any, name: Any = None) -> Any:
        return tf.math.log(self.prob(value))

    def cdf(self, value: Any, name: Any = None) -> Any:
        return tf.clip_by_value((value - self.low) / self.range(), 0, 1)

    def entropy(self, name: Any = None) -> Any:
        return tf.math.log(self.range())

    def mean(self, name: Any = None) -> Any:
        return (self.low + self.high) / 2

    def variance(self, name: Any = None) -> Any:
        return tf.square(self.range()) / 12

    def stddev(self, name: Any = None) -> Any:
        return self.range() / math.sqrt(12)


class Beta(_Distribution):
    def __init__(
        self,
        concentration1: Any = None,
        concentration0: Any = None,
        validate_args: bool = False,
        allow_nan_stats: bool = True,
        name: Any = None,
    ) -> None:
        self.concentration1 = tf.convert_to_tensor(concentration1)
        self.dtype = self.concentration1.dtype
        self.concentration0 = tf.convert_to_tensor(concentration0, self.dtype)
        self.total_concentration = self.concentration1 + self.concentration0

    @property
    def batch_shape(self) -> Any:
        return self.total_concentration.shape

    def _draw(self, count: Any, seed: int | None) -> Any:
        both = tf.stack([part + 0 * self.total_concentration for part in (self.concentration1, self.concentration0)])
        draws = tf.random.gamma([count], both, dtype=self.dtype, seed=seed)
        return draws[:, 0] / tf.reduce_sum(draws, 1)

    def _log_beta(self) -> Any:
        lgamma = tf.math.lgamma
        return lgamma(self.concentration1) + lgamma(self.concentration0) - lgamma(self.total_concentration)

    def _cross_entropy(self, other: "Beta") -> Any:
        ones, zeros, total = map(tf.math.digamma, (self.concentration1, self.concentration0, self.total_concentration))
        expected = (other.concentration1 - 1) * (ones - total) + (other.concentration0 - 1) * (zeros - total)
        return other._log_beta() - expected

    def log_prob(self, value: Any, name: Any = None) -> Any:
        value = tf.convert_to_tensor(value, self.dtype)
        ones, zeros = tf.math.xlogy(self.concentration1 - 1, value), (self.concentration0 - 1) * tf.math.log1p(-value)
        return ones + zeros - self._log_beta()

    def entropy(self, name: Any = None) -> Any:
        return self._cross_entropy(self)

    def mean(self, name: Any = None) -> Any:
        return self.concentration1 / self.total_concentration

    def mode(self, name: Any = None) -> Any:
        mode = (self.concentration1 - 1) / (self.total_concentration - 2)
        return tf.where((self.concentration1 > 1) & (self.concentration0 > 1), mode, math.nan)

    def variance(self, name: Any = None) -> Any:
        return self.mean() * (1 - self.mean()) / (1 + self.total_concentration)

    def stddev(self, name: Any = None) -> Any:
        return tf.sqrt(self.variance())

    def kl_divergence(self, other: "Beta", name: Any = None) -> Any:
        return self._cross_entropy(other) - self.entropy()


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

    def mode(self, name: Any = None) -> Any:
        return tf.cast(self.probs > 0.5, self.dtype)

    def variance(self, name: Any = None) -> Any:
        return self.probs * (1 - self.probs)

    def kl_divergence(self, other: "Bernoulli", name: Any = None) -> Any:
        ones, zeros = (tf.nn.softplus(sign * other.logits) - tf.nn.softplus(sign * self.logits) for sign in (-1, 1))
        return tf.sigmoid(self.logits) * ones + tf.sigmoid(-self.logits) * zeros


def kl_divergence(distribution_a: Any, distribution_b: Any, allow_nan_stats: bool = True, name: Any = None) -> Any:
    return distribution_a.kl_divergence(distribution_b)
