"""The rarer probability distributions."""

import math
from typing import Any

import numpy as np
import tensorflow as tf

from .distributions import Bernoulli, Categorical, _Distribution, _LocationScale
from .nests import _as_list
from .ops import softmax_cross_entropy_with_logits
from .recurrence import _size_of


def _open_uniform(shape: Any, dtype: Any, seed: int | None) -> Any:
    """Never zero, so that it has a logarithm."""
    return tf.random.uniform(shape, np.finfo(dtype.as_numpy_dtype).tiny, 1, dtype, seed)


class OneHotCategorical(Categorical):
    @property
    def event_shape(self) -> Any:
        return self.logits.shape[-1:]

    def _draw(self, count: Any, seed: int | None) -> Any:
        return tf.one_hot(
            Categorical(self.logits, dtype=tf.int64)._draw(count, seed), _size_of(self.logits, -1), dtype=self.dtype
        )

    def log_prob(self, value: Any, name: Any = None) -> Any:
        labels = tf.cast(value, self.logits.dtype) + tf.zeros_like(self.logits)
        return -softmax_cross_entropy_with_logits(labels=labels, logits=self.logits + tf.zeros_like(labels))

    def mode(self, name: Any = None) -> Any:
        return tf.one_hot(tf.argmax(self.logits, -1), _size_of(self.logits, -1), dtype=self.dtype)


class RelaxedOneHotCategorical(_Distribution):
    """The Gumbel-softmax distribution."""

    def __init__(
        self,
        temperature: Any,
        logits: Any = None,
        probs: Any = None,
        dtype: Any = None,
        validate_args: bool = False,
        allow_nan_stats: bool = True,
        name: Any = None,
    ) -> None:
        self._logits = Categorical(logits, probs).logits
        self.dtype, self.event_shape = self._logits.dtype, self._logits.shape[-1:]
        self._temperature = tf.convert_to_tensor(temperature, self.dtype)[..., tf.newaxis]

    @property
    def batch_shape(self) -> Any:
        return self._logits.shape[:-1]

    def _draw(self, count: Any, seed: int | None) -> Any:
        uniform = _open_uniform(tf.concat([[count], tf.shape(self._logits)], 0), self.dtype, seed)
        return tf.nn.softmax((self._logits - tf.math.log(-tf.math.log(uniform))) / self._temperature)

    def log_prob(self, value: Any, name: Any = None) -> Any:
        logs, classes = tf.math.log(value), tf.cast(tf.shape(self._logits)[-1], self.dtype)
        constant = tf.math.lgamma(classes) + (classes - 1) * tf.math.log(self._temperature[..., 0])
        return constant + tf.reduce_sum(tf.nn.log_softmax(self._logits - self._temperature * logs) - logs, -1)


class RelaxedBernoulli(_Distribution):
    def __init__(
        self,
        temperature: Any,
        logits: Any = None,
        probs: Any = None,
        validate_args: bool = False,
        allow_nan_stats: bool = True,
        name: Any = None,
    ) -> None:
        coin = Bernoulli(logits, probs)
        self.logits, self.probs, self.dtype = coin.logits, coin.probs, coin.logits.dtype
        self.temperature = tf.convert_to_tensor(temperature, self.dtype)

    @property
    def batch_shape(self) -> Any:
        return tf.broadcast_static_shape(self.logits.shape, self.temperature.shape)

    def _draw(self, count: Any, seed: int | None) -> Any:
        shape = tf.concat([[count], tf.shape(self.logits / self.temperature)], 0)
        uniform = _open_uniform(shape, self.dtype, seed)
        return tf.sigmoid((self.logits + tf.math.log(uniform) - tf.math.log1p(-uniform)) / self.temperature)

    def log_prob(self, value: Any, name: Any = None) -> Any:
        ones, zeros = tf.math.log(value), tf.math.log1p(-value)
        noise = (ones - zeros) * self.temperature - self.logits
        return tf.math.log(self.temperature) - noise - 2 * tf.nn.softplus(-noise) - ones - zeros


class Gamma(_Distribution):
    def __init__(
        self, concentration: Any, rate: Any, validate_args: bool = False, allow_nan_stats: bool = True, name: Any = None
    ) -> None:
        self.concentration = tf.convert_to_tensor(concentration)
        self.dtype = self.concentration.dtype
        self.rate = tf.convert_to_tensor(rate, self.dtype)

    @property
    def batch_shape(self) -> Any:
        return tf.broadcast_static_shape(self.concentration.shape, self.rate.shape)

    def _draw(self, count: Any, seed: int | None) -> Any:
        return tf.random.gamma([count], self.concentration, self.rate, self.dtype, seed)

    def log_prob(self, value: Any, name: Any = None) -> Any:
        value, shape = tf.convert_to_tensor(value, self.dtype), self.concentration
        return (
            tf.math.xlogy(shape - 1, value) - self.rate * value + shape * tf.math.log(self.rate) - tf.math.lgamma(shape)
        )

    def cdf(self, value: Any, name: Any = None) -> Any:
        return tf.math.igamma(self.concentration, self.rate * value)

    def entropy(self, name: Any = None) -> Any:
        shape = self.concentration
        return shape - tf.math.log(self.rate) + tf.math.lgamma(shape) + (1 - shape) * tf.math.digamma(shape)

    def mean(self, name: Any = None) -> Any:
        return self.concentration / self.rate

    def variance(self, name: Any = None) -> Any:
        return self.mean() / self.rate

    def stddev(self, name: Any = None) -> Any:
        return tf.sqrt(self.concentration) / self.rate

    def kl_divergence(self, other: "Gamma", name: Any = None) -> Any:
        mine, theirs, ratio = self.concentration, other.concentration, other.rate / self.rate
        shapes = (mine - theirs) * tf.math.digamma(mine) + tf.math.lgamma(theirs) - tf.math.lgamma(mine)
        return shapes - theirs * tf.math.log(ratio) + mine * (ratio - 1)


class Exponential(Gamma):
    def __init__(self, rate: Any, validate_args: bool = False, allow_nan_stats: bool = True, name: Any = None) -> None:
        super().__init__(tf.ones([], tf.convert_to_tensor(rate).dtype), rate)

    def _draw(self, count: Any, seed: int | None) -> Any:
        shape = tf.concat([[count], tf.shape(self.rate)], 0)
        return -tf.math.log(_open_uniform(shape, self.dtype, seed)) / self.rate


class Dirichlet(_Distribution):
    def __init__(
        self, concentration: Any, validate_args: bool = False, allow_nan_stats: bool = True, name: Any = None
    ) -> None:
        self.concentration = tf.convert_to_tensor(concentration)
        self.total_concentration = tf.reduce_sum(self.concentration, -1)
        self.dtype, self.event_shape = self.concentration.dtype, self.concentration.shape[-1:]

    @property
    def batch_shape(self) -> Any:
        return self.total_concentration.shape

    def _draw(self, count: Any, seed: int | None) -> Any:
        draws = tf.random.gamma([count], self.concentration, dtype=self.dtype, seed=seed)
        return draws / tf.reduce_sum(draws, -1, keepdims=True)

    def log_prob(self, value: Any, name: Any = None) -> Any:
        return tf.reduce_sum(tf.math.xlogy(self.concentration - 1, value), -1) - tf.math.lbeta(self.concentration)

    def _cross_entropy(self, other: "Dirichlet") -> Any:
        logs = tf.math.digamma(self.concentration) - tf.math.digamma(self.total_concentration)[..., tf.newaxis]
        return tf.math.lbeta(other.concentration) - tf.reduce_sum((other.concentration - 1) * logs, -1)

    def entropy(self, name: Any = None) -> Any:
        return self._cross_entropy(self)

    def mean(self, name: Any = None) -> Any:
        return self.concentration / self.total_concentration[..., tf.newaxis]

    def kl_divergence(self, other: "Dirichlet", name: Any = None) -> Any:
        return self._cross_entropy(other) - self.entropy()


class MultivariateNormalTriL(_Distribution):
    def __init__(
        self,
        loc: Any = None,
        scale_tril: Any = None,
        validate_args: bool = False,
        allow_nan_stats: bool = True,
        name: Any = None,
    ) -> None:
        if scale_tril is None:
            scale_tril = tf.linalg.diag(tf.ones_like(loc))
        self._factor = tf.linalg.band_part(scale_tril, -1, 0)
        self.dtype, self.event_shape = self._factor.dtype, self._factor.shape[-1:]
        self.loc = tf.zeros_like(self._factor[..., 0]) + (0 if loc is None else loc)

    @property
    def batch_shape(self) -> Any:
        return self.loc.shape[:-1]

    def _draw(self, count: Any, seed: int | None) -> Any:
        noise = tf.random.normal(tf.concat([[count], tf.shape(self.loc)], 0), dtype=self.dtype, seed=seed)
        return self.loc + tf.linalg.matvec(self._factor, noise)

    def _log_volume(self) -> Any:
        logs = tf.math.log(tf.abs(tf.linalg.diag_part(self._factor))) + tf.zeros_like(self.loc)
        return tf.reduce_sum(logs + 0.5 * math.log(2 * math.pi), -1)

    def _half_squares(self, columns: Any) -> Any:
        return 0.5 * tf.reduce_sum(tf.square(tf.linalg.triangular_solve(self._factor, columns)), [-2, -1])

    def log_prob(self, value: Any, name: Any = None) -> Any:
        return -self._half_squares((value - self.loc)[..., tf.newaxis]) - self._log_volume()

    def entropy(self, name: Any = None) -> Any:
        return self._log_volume() + 0.5 * tf.cast(tf.shape(self.loc)[-1], self.dtype)

    def mean(self, name: Any = None) -> Any:
        return self.loc

    mode = mean

    def covariance(self, name: Any = None) -> Any:
        return tf.matmul(self._factor, self._factor, transpose_b=True)

    def kl_divergence(self, other: Any, name: Any = None) -> Any:
        return other._half_squares(self._factor) - other.log_prob(self.loc) - self.entropy()


class MultivariateNormalFullCovariance(MultivariateNormalTriL):
    def __init__(
        self,
        loc: Any = None,
        covariance_matrix: Any = None,
        validate_args: bool = False,
        allow_nan_stats: bool = True,
        name: Any = None,
    ) -> None:
        super().__init__(loc, None if covariance_matrix is None else tf.linalg.cholesky(covariance_matrix))


def percentile(
    x: Any,
    q: Any,
    axis: Any = None,
    interpolation: str | None = None,
    keep_dims: bool = False,
    validate_args: bool = False,
    name: Any = None,
) -> Any:
    """The element that stands at `q` percent; never a value between two."""
    x = tf.convert_to_tensor(x)
    rank = x.shape.rank
    axes = list(range(rank)) if axis is None else sorted(each % rank for each in _as_list(axis))
    kept = [each for each in range(rank) if each not in axes]
    rows = tf.reshape(tf.transpose(x, kept + axes), [*(_size_of(x, each) for each in kept), -1])
    from_top = tf.cast(tf.shape(rows)[-1] - 1, tf.float64) * (1 - tf.cast(q, tf.float64) / 100)
    rounded = {"lower": tf.math.ceil, "higher": tf.floor, "nearest": tf.round}[interpolation or "nearest"](from_top)
    result = tf.gather(tf.sort(rows, direction="DESCENDING"), tf.cast(rounded, tf.int32), axis=-1)
    for each in axes if keep_dims else ():
        result = tf.expand_dims(result, each)
    return result


class Laplace(_LocationScale):
    def _noise(self, shape: Any, seed: int | None) -> Any:
        above_minus_one = np.nextafter(self.dtype.as_numpy_dtype(-1), self.dtype.as_numpy_dtype(0))
        uniform = tf.random.uniform(shape, above_minus_one, 1, self.dtype, seed)
        return -tf.sign(uniform) * tf.math.log1p(-tf.abs(uniform))

    def log_prob(self, value: Any, name: Any = None) -> Any:
        return -tf.abs(self._z(value)) - tf.math.log(2 * self.scale)

    def cdf(self, value: Any, name: Any = None) -> Any:
        z = self._z(value)
        return 0.5 - 0.5 * tf.sign(z) * tf.math.expm1(-tf.abs(z))

    def entropy(self, name: Any = None) -> Any:
        return 1 + tf.math.log(2 * self.scale) + tf.zeros_like(self.loc)

    def stddev(self, name: Any = None) -> Any:
        return math.sqrt(2) * self.scale + tf.zeros_like(self.loc)


class Logistic(_LocationScale):
    def _noise(self, shape: Any, seed: int | None) -> Any:
        uniform = _open_uniform(shape, self.dtype, seed)
        return tf.math.log(uniform) - tf.math.log1p(-uniform)

    def log_prob(self, value: Any, name: Any = None) -> Any:
        z = self._z(value)
        return -z - 2 * tf.nn.softplus(-z) - tf.math.log(self.scale)

    def cdf(self, value: Any, name: Any = None) -> Any:
        return tf.sigmoid(self._z(value))

    def entropy(self, name: Any = None) -> Any:
        return 2 + tf.math.log(self.scale) + tf.zeros_like(self.loc)


class Poisson(_Distribution):
    def __init__(
        self,
        rate: Any = None,
        log_rate: Any = None,
        validate_args: bool = False,
        allow_nan_stats: bool = True,
        name: Any = None,
    ) -> None:
        self.rate = tf.exp(log_rate) if rate is None else tf.convert_to_tensor(rate)
        self.log_rate = tf.math.log(self.rate) if log_rate is None else tf.convert_to_tensor(log_rate)
        self.dtype = self.rate.dtype

    @property
    def batch_shape(self) -> Any:
        return self.rate.shape

    def _draw(self, count: Any, seed: int | None) -> Any:
        return tf.random.poisson([count], self.rate, self.dtype, seed)

    def log_prob(self, value: Any, name: Any = None) -> Any:
        value = tf.convert_to_tensor(value, self.dtype)
        return value * self.log_rate - tf.math.lgamma(1 + value) - self.rate

    def mean(self, name: Any = None) -> Any:
        return self.rate

    variance = mean


class Multinomial(_Distribution):
    def __init__(
        self,
        total_count: Any,
        logits: Any = None,
        probs: Any = None,
        validate_args: bool = False,
        allow_nan_stats: bool = True,
        name: Any = None,
    ) -> None:
        trial = Categorical(logits, probs)
        self.logits, self.probs, self.dtype = trial.logits, trial.probs, trial.logits.dtype
        self.total_count, self.event_shape = tf.convert_to_tensor(total_count, self.dtype), trial.logits.shape[-1:]

    @property
    def batch_shape(self) -> Any:
        return self.mean().shape[:-1]

    def _draw(self, count: Any, seed: int | None) -> Any:
        most = tf.cast(tf.reduce_max(self.total_count), tf.int32)
        trials = OneHotCategorical(self.logits + tf.zeros_like(self.mean()), dtype=self.dtype)._draw(count * most, seed)
        trials = tf.reshape(trials, tf.concat([[count, most], tf.shape(trials)[1:]], 0))
        counted = tf.cumsum(tf.ones_like(trials), 1) <= self.total_count[..., tf.newaxis]
        return tf.reduce_sum(tf.where(counted, trials, 0), 1)

    def log_prob(self, value: Any, name: Any = None) -> Any:
        counts = tf.convert_to_tensor(value, self.dtype)
        each = counts * tf.nn.log_softmax(self.logits) - tf.math.lgamma(counts + 1)
        return tf.reduce_sum(each, -1) + tf.math.lgamma(self.total_count + 1)

    def mean(self, name: Any = None) -> Any:
        return self.total_count[..., tf.newaxis] * self.probs
