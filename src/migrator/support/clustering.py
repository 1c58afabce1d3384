"""The k-means of tf.contrib.factorization."""

from collections.abc import Callable
from typing import Any

import tensorflow as tf

from .variables import variable


class KMeans:
    def __init__(
        self,
        inputs: Any,
        num_clusters: Any,
        initial_clusters: Any = "random",
        distance_metric: str = "squared_euclidean",
        use_mini_batch: bool = False,
        mini_batch_steps_per_iteration: int = 1,
        random_seed: int = 0,
        kmeans_plus_plus_num_retries: int = 2,
        kmc2_chain_length: int = 200,
    ) -> None:
        is_named = isinstance(initial_clusters, str)
        if mini_batch_steps_per_iteration > 1 or (is_named and initial_clusters not in ("random", "kmeans_plus_plus")):
            raise NotImplementedError("k-means takes one step for each iteration, and doesn't start with kmc2")
        self._shards = [tf.convert_to_tensor(shard) for shard in (inputs if isinstance(inputs, list) else [inputs])]
        self._count = num_clusters if is_named or callable(initial_clusters) else tf.shape(initial_clusters)[0]
        self._start, self._seed, self._retries = initial_clusters, random_seed, kmeans_plus_plus_num_retries
        self._is_cosine, self._is_mini_batch = distance_metric == "cosine", use_mini_batch

    def _scaled(self, points: Any) -> Any:
        return tf.nn.l2_normalize(points, 1) if self._is_cosine else points

    def _first_centers(self, missing: Any) -> Any:
        if callable(self._start):
            return self._start(self._shards, missing)
        if not isinstance(self._start, str):
            return tf.convert_to_tensor(self._start, tf.float32)
        if self._start == "kmeans_plus_plus":
            points, count = self._scaled(self._shards[0]), tf.cast(missing, tf.int64)
            return tf.raw_ops.KmeansPlusPlusInitialization(
                points=points, num_to_sample=count, seed=self._seed, num_retries_per_sample=self._retries
            )
        points = tf.concat(self._shards, 0)
        size = tf.shape(points, tf.int64)[0]
        drawn = tf.random.uniform([missing], 0, size, tf.int64, self._seed)
        return tf.cond(size <= tf.cast(missing, tf.int64), lambda: points, lambda: tf.gather(points, drawn))

    def _measure(self, points: Any, centers: Any) -> tuple[Any, Any, Any]:
        """The distances to all centers, the nearest center, and the distance to it."""
        products = tf.matmul(points, centers, transpose_b=True)
        nearest, distances = tf.raw_ops.NearestNeighbors(points=points, centers=centers, k=1)
        nearest, distances = (tf.reshape(part, tf.shape(points)[:1]) for part in (nearest, distances))
        if self._is_cosine:
            return 1 - products, nearest, distances * 0.5
        squares = tf.reduce_sum(tf.square(points), 1, keepdims=True) + tf.reduce_sum(tf.square(centers), 1)
        return squares - 2 * products, nearest, distances

    def training_graph(self) -> tuple[Any, Any, Any, Any, Callable[[], None], Callable[[], Any]]:
        """Returns (all scores, clusters, scores, is initialized, initialize, train). The last two are functions."""
        centers = variable([], name="clusters", validate_shape=False)
        is_ready = variable(False, name="initialized")
        counts = variable(tf.ones([self._count], tf.int64)) if self._is_mini_batch else None
        shards = [self._scaled(shard) for shard in self._shards]
        current = self._scaled(centers) if self._is_mini_batch else tf.convert_to_tensor(centers)
        all_scores, nearest, scores = zip(*(self._measure(shard, current) for shard in shards), strict=True)

        def initialize() -> None:
            missing = self._count - tf.shape(centers)[0]

            def add_centers() -> Any:
                new = self._scaled(self._first_centers(missing))
                centers.assign(tf.concat([tf.reshape(centers, [-1, tf.shape(new)[1]]), new], 0))
                return tf.convert_to_tensor(is_ready.assign(tf.shape(new)[0] == missing))

            tf.cond(missing > 0, add_centers, is_ready.read_value)

        def train() -> Any:
            points, clusters = tf.concat(shards, 0), tf.concat(nearest, 0)
            sums = tf.math.unsorted_segment_sum(points, clusters, self._count)
            sizes = tf.math.unsorted_segment_sum(tf.ones_like(points[:, :1]), clusters, self._count)
            if counts is None:
                return tf.convert_to_tensor(centers.assign(self._scaled(sums / (sizes + 1e-6))))
            totals = tf.cast(counts.assign_add(tf.cast(sizes[:, 0], tf.int64)), tf.float32)
            centers.assign(centers + (sums - sizes * centers) / totals[:, tf.newaxis])
            return None

        return all_scores, nearest, scores, is_ready, initialize, train
