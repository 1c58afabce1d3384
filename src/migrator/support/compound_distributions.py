"""Distributions that are made of other distributions."""

from typing import Any

import tensorflow as tf

from .contrib_distributions import OneHotCategorical
from .distributions import _Distribution


class Independent(_Distribution):
    """Takes the last axes of a batch of distributions for one event."""

    def __init__(
        self,
        distribution: Any,
        reinterpreted_batch_ndims: int | None = None,
        validate_args: bool = False,
        name: Any = None,
    ) -> None:
        self.distribution, self.dtype, rank = distribution, distribution.dtype, distribution.batch_shape.rank
        count = max(rank - 1, 0) if reinterpreted_batch_ndims is None else reinterpreted_batch_ndims
        self._kept, self._axes = rank - count, list(range(-count, 0))
        self.event_shape = distribution.batch_shape[self._kept :] + distribution.event_shape

    @property
    def batch_shape(self) -> Any:
        return self.distribution.batch_shape[: self._kept]

    def _draw(self, count: Any, seed: int | None) -> Any:
        return self.distribution._draw(count, seed)

    def log_prob(self, value: Any, name: Any = None) -> Any:
        return tf.reduce_sum(self.distribution.log_prob(value), self._axes)

    def entropy(self, name: Any = None) -> Any:
        return tf.reduce_sum(self.distribution.entropy(), self._axes)

    def mean(self, name: Any = None) -> Any:
        return self.distribution.mean()

    def stddev(self, name: Any = None) -> Any:
        return self.distribution.stddev()

    def kl_divergence(self, other: "Independent", name: Any = None) -> Any:
        return tf.reduce_sum(self.distribution.kl_divergence(other.distribution), self._axes)


class MixtureSameFamily(_Distribution):
    """The last batch axis of `components_distribution` holds the components."""

    def __init__(
        self,
        mixture_distribution: Any,
        components_distribution: Any,
        validate_args: bool = False,
        allow_nan_stats: bool = True,
        name: Any = None,
    ) -> None:
        self.mixture_distribution, self.components_distribution = mixture_distribution, components_distribution
        self.dtype, self.event_shape = components_distribution.dtype, components_distribution.event_shape
        self._axis = -1 - self.event_shape.rank

    @property
    def batch_shape(self) -> Any:
        return self.components_distribution.batch_shape[:-1]

    def _blend(self, weights: Any, values: Any) -> Any:
        return tf.reduce_sum(weights[(..., *[tf.newaxis] * self.event_shape.rank)] * values, self._axis)

    def _draw(self, count: Any, seed: int | None) -> Any:
        draws = self.components_distribution._draw(count, seed)
        logits = tf.broadcast_to(self.mixture_distribution.logits, tf.shape(draws)[1 : tf.rank(draws) + self._axis + 1])
        choice = OneHotCategorical(logits, dtype=self.dtype)
        return self._blend(choice._draw(count, None if seed is None else seed + 1), draws)

    def log_prob(self, value: Any, name: Any = None) -> Any:
        each = self.components_distribution.log_prob(tf.expand_dims(value, self._axis))
        return tf.reduce_logsumexp(each + tf.nn.log_softmax(self.mixture_distribution.logits), -1)

    def mean(self, name: Any = None) -> Any:
        return self._blend(self.mixture_distribution.probs, self.components_distribution.mean())


class _Stacked:
    """A list of distributions as one, with a last batch axis that runs over the list."""

    def __init__(self, parts: list[Any]) -> None:
        self._parts, self.dtype, self.event_shape = parts, parts[0].dtype, parts[0].event_shape
        self.batch_shape, self._axis = parts[0].batch_shape + [len(parts)], -1 - self.event_shape.rank

    def _draw(self, count: Any, seed: int | None) -> Any:
        seeds = [None if seed is None else seed + 2 + index for index in range(len(self._parts))]
        return tf.stack([part._draw(count, own) for part, own in zip(self._parts, seeds, strict=True)], self._axis)

    def log_prob(self, value: Any) -> Any:
        return tf.stack([part.log_prob(tf.squeeze(value, self._axis)) for part in self._parts], -1)

    def mean(self) -> Any:
        return tf.stack([part.mean() for part in self._parts], self._axis)


class Mixture(MixtureSameFamily):
    def __init__(
        self,
        cat: Any,
        components: Any,
        validate_args: bool = False,
        allow_nan_stats: bool = True,
        use_static_graph: bool = False,
        name: Any = None,
    ) -> None:
        self.cat, self.components = cat, list(components)
        super().__init__(cat, _Stacked(self.components))
