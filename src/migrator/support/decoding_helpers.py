"""The helpers that choose each step's input for a decoder."""

import functools
from typing import Any

import tensorflow as tf

from .recurrence import _size_of, _swap_batch_and_time


def _embedder(embedding: Any) -> Any:
    return embedding if callable(embedding) else functools.partial(tf.nn.embedding_lookup, embedding)


class Helper:
    """A subclass gives batch_size, sample_ids_dtype, initialize, sample and next_inputs."""


class _DecodingHelper(Helper):
    sample_ids_dtype, sample_ids_shape = tf.int32, tf.TensorShape([])

    def sample(self, time: Any, outputs: Any, state: Any = None, name: Any = None) -> Any:
        return tf.argmax(outputs, -1, tf.int32)


class TrainingHelper(_DecodingHelper):
    """Feeds the given inputs, whatever the outputs are."""

    def __init__(self, inputs: Any, sequence_length: Any, time_major: bool = False, name: Any = None) -> None:
        self.inputs = tf.nest.map_structure(tf.convert_to_tensor, inputs)
        self.sequence_length = tf.convert_to_tensor(sequence_length)
        self.batch_size = self._batch_size = tf.size(self.sequence_length)
        series = self.inputs if time_major else tf.nest.map_structure(_swap_batch_and_time, self.inputs)
        self._blank = tf.nest.map_structure(lambda part: tf.zeros_like(part[0]), series)
        self._steps = tf.nest.map_structure(
            lambda part: tf.TensorArray(
                part.dtype, tf.shape(part)[0], clear_after_read=False, element_shape=part.shape[1:]
            ).unstack(part),
            series,
        )

    def _at(self, time: Any) -> tuple[Any, Any]:
        finished = tf.cast(time, self.sequence_length.dtype) >= self.sequence_length
        return finished, tf.cond(
            tf.reduce_all(finished),
            lambda: self._blank,
            lambda: tf.nest.map_structure(lambda steps: steps.read(time), self._steps),
        )

    def initialize(self, name: Any = None) -> tuple[Any, Any]:
        return self._at(0)

    def next_inputs(self, time: Any, outputs: Any, state: Any, sample_ids: Any = None, name: Any = None) -> Any:
        return *self._at(time + 1), state


class GreedyEmbeddingHelper(_DecodingHelper):
    """Feeds back the embedding of the likeliest token."""

    def __init__(self, embedding: Any, start_tokens: Any, end_token: Any) -> None:
        self._embedding_fn, self._end_token = _embedder(embedding), tf.convert_to_tensor(end_token, tf.int32)
        self._start_tokens = tf.convert_to_tensor(start_tokens, tf.int32)
        self.batch_size = self._batch_size = tf.size(self._start_tokens)

    def initialize(self, name: Any = None) -> tuple[Any, Any]:
        return tf.zeros_like(self._start_tokens, tf.bool), self._embedding_fn(self._start_tokens)

    def next_inputs(self, time: Any, outputs: Any, state: Any, sample_ids: Any, name: Any = None) -> Any:
        return tf.equal(sample_ids, self._end_token), self._embedding_fn(sample_ids), state


class SampleEmbeddingHelper(GreedyEmbeddingHelper):
    """Feeds back the embedding of a token drawn from the outputs."""

    def __init__(
        self, embedding: Any, start_tokens: Any, end_token: Any, softmax_temperature: Any = None, seed: Any = None
    ) -> None:
        super().__init__(embedding, start_tokens, end_token)
        self._temperature, self._seed = 1.0 if softmax_temperature is None else softmax_temperature, seed

    def sample(self, time: Any, outputs: Any, state: Any = None, name: Any = None) -> Any:
        return tf.random.categorical(outputs / self._temperature, 1, tf.int32, self._seed)[:, 0]


class ScheduledEmbeddingTrainingHelper(TrainingHelper):
    """With `sampling_probability`, feeds a token drawn from the outputs. Elsewhere the sample id is -1."""

    def __init__(
        self,
        inputs: Any,
        sequence_length: Any,
        embedding: Any,
        sampling_probability: Any,
        time_major: bool = False,
        seed: Any = None,
        scheduling_seed: Any = None,
        name: Any = None,
    ) -> None:
        super().__init__(inputs, sequence_length, time_major)
        self._embedding_fn, self._probability = _embedder(embedding), sampling_probability
        self._seed, self._scheduling_seed = seed, scheduling_seed

    def sample(self, time: Any, outputs: Any, state: Any = None, name: Any = None) -> Any:
        chosen = tf.random.uniform([self.batch_size], seed=self._scheduling_seed) < self._probability
        return tf.where(chosen, tf.random.categorical(outputs, 1, tf.int32, self._seed)[:, 0], -1)

    def next_inputs(self, time: Any, outputs: Any, state: Any, sample_ids: Any = None, name: Any = None) -> Any:
        finished, given = self._at(time + 1)
        rows = tf.where((sample_ids >= 0) & ~tf.reduce_all(finished))
        return (
            finished,
            tf.tensor_scatter_nd_update(given, rows, self._embedding_fn(tf.gather_nd(sample_ids, rows))),
            state,
        )


class CustomHelper(Helper):
    def __init__(
        self,
        initialize_fn: Any,
        sample_fn: Any,
        next_inputs_fn: Any,
        sample_ids_shape: Any = None,
        sample_ids_dtype: Any = None,
    ) -> None:
        self.initialize, self.sample, self.next_inputs = initialize_fn, sample_fn, next_inputs_fn
        self.sample_ids_dtype, self.batch_size = sample_ids_dtype or tf.int32, None


class InferenceHelper(Helper):
    """Feeds back what `sample_fn` makes of the outputs."""

    def __init__(
        self,
        sample_fn: Any,
        sample_shape: Any,
        sample_dtype: Any,
        start_inputs: Any,
        end_fn: Any,
        next_inputs_fn: Any = None,
    ) -> None:
        self._sample, self._ends, self._next = sample_fn, end_fn, next_inputs_fn or tf.identity
        self._start, self.sample_ids_dtype = tf.convert_to_tensor(start_inputs), sample_dtype
        self.batch_size = _size_of(self._start, 0)

    def initialize(self, name: Any = None) -> tuple[Any, Any]:
        return tf.zeros([self.batch_size], tf.bool), self._start

    def sample(self, time: Any, outputs: Any, state: Any = None, name: Any = None) -> Any:
        return self._sample(outputs)

    def next_inputs(self, time: Any, outputs: Any, state: Any, sample_ids: Any, name: Any = None) -> Any:
        return self._ends(sample_ids), self._next(sample_ids), state


def hardmax(logits: Any, name: Any = None) -> Any:
    logits = tf.convert_to_tensor(logits)
    return tf.one_hot(tf.argmax(logits, -1), _size_of(logits, -1), dtype=logits.dtype)
