"""The decoders of tf.contrib.seq2seq."""

import math
from typing import Any, NamedTuple

import tensorflow as tf

from .decoding_helpers import _embedder
from .recurrence import _has_rows, _shaped_like, _swap_batch_and_time
from .scopes import variable_scope
from .store import _naming


class BasicDecoderOutput(NamedTuple):
    rnn_output: Any
    sample_id: Any


class Decoder:
    """A subclass gives output_dtype, initialize and step."""

    tracks_own_finished = False

    def finalize(self, outputs: Any, final_state: Any, sequence_lengths: Any) -> tuple[Any, Any]:
        return outputs, final_state


class BasicDecoder(Decoder):
    def __init__(self, cell: Any, helper: Any, initial_state: Any, output_layer: Any = None) -> None:
        self._cell, self._helper, self._output_layer = cell, helper, output_layer
        self._initial_state = initial_state

    @property
    def batch_size(self) -> Any:
        return self._helper.batch_size

    @property
    def output_dtype(self) -> Any:
        return BasicDecoderOutput(tf.nest.flatten(self._initial_state)[0].dtype, self._helper.sample_ids_dtype)

    def initialize(self, name: Any = None) -> tuple[Any, ...]:
        return *self._helper.initialize(), self._initial_state

    def step(self, time: Any, inputs: Any, state: Any, name: Any = None) -> tuple[Any, ...]:
        outputs, state = self._cell(inputs, state)
        if self._output_layer is not None:
            outputs = self._output_layer(outputs)
        ids = self._helper.sample(time=time, outputs=outputs, state=state)
        finished, inputs, state = self._helper.next_inputs(time=time, outputs=outputs, state=state, sample_ids=ids)
        return BasicDecoderOutput(outputs, ids), state, inputs, finished


class BeamSearchDecoderState(NamedTuple):
    cell_state: Any
    log_probs: Any
    finished: Any
    lengths: Any
    accumulated_attention_probs: Any = ()


class BeamSearchDecoderOutput(NamedTuple):
    scores: Any
    predicted_ids: Any
    parent_ids: Any


class FinalBeamSearchDecoderOutput(NamedTuple):
    predicted_ids: Any
    beam_search_decoder_output: Any


def tile_batch(t: Any, multiplier: int, name: Any = None) -> Any:
    """Repeats each row, once for each beam."""
    return tf.nest.map_structure(lambda part: tf.repeat(part, multiplier, 0), t)


def _map_rows(function: Any, state: Any) -> Any:
    return tf.nest.map_structure(lambda part: function(part) if _has_rows(part) else part, state)


def _reshape_rows(tensor: Any, count: int, sizes: list[Any]) -> Any:
    """Puts `sizes` in the place of the first `count` axes."""
    reshaped = tf.reshape(tensor, tf.concat([sizes, tf.shape(tensor)[count:]], 0))
    return tf.ensure_shape(reshaped, [None] * len(sizes) + tensor.shape[count:].as_list())


class BeamSearchDecoder(Decoder):
    """Keeps the `beam_width` likeliest sequences. The initial state has a row for each beam; see tile_batch."""

    tracks_own_finished = True

    def __init__(
        self,
        cell: Any,
        embedding: Any,
        start_tokens: Any,
        end_token: Any,
        initial_state: Any,
        beam_width: int,
        output_layer: Any = None,
        length_penalty_weight: Any = 0.0,
        coverage_penalty_weight: Any = 0.0,
        reorder_tensor_arrays: bool = True,
    ) -> None:
        has_history = any(isinstance(part, tf.TensorArray) for part in tf.nest.flatten(initial_state))
        if coverage_penalty_weight or (has_history and reorder_tensor_arrays):
            raise NotImplementedError("beam search supports neither a coverage penalty nor an alignment history")
        self._cell, self._embed, self._output_layer = cell, _embedder(embedding), output_layer
        self._start_tokens, self._end_token = tf.convert_to_tensor(start_tokens, tf.int32), end_token
        self._start, self._width, self._length_penalty = initial_state, beam_width, length_penalty_weight
        self.batch_size = tf.size(self._start_tokens)
        self.output_dtype = BeamSearchDecoderOutput(tf.nest.flatten(initial_state)[0].dtype, tf.int32, tf.int32)

    def _split(self, nest: Any) -> Any:
        return _map_rows(lambda part: _reshape_rows(part, 1, [self.batch_size, self._width]), nest)

    def _merge(self, nest: Any) -> Any:
        return _map_rows(lambda part: _reshape_rows(part, 2, [-1]), nest)

    def initialize(self, name: Any = None) -> tuple[Any, ...]:
        tokens = tf.tile(self._start_tokens[:, tf.newaxis], [1, self._width])
        finished = tf.zeros_like(tokens) + tf.range(self._width) > 0  # the beams are all alike, so one will do
        log_probs = tf.cast(tf.where(finished, -math.inf, 0.0), self.output_dtype.scores)
        state = BeamSearchDecoderState(self._split(self._start), log_probs, finished, tf.zeros_like(tokens, tf.int64))
        return finished, self._embed(tokens), state

    def step(self, time: Any, inputs: Any, state: Any, name: Any = None) -> tuple[Any, ...]:
        logits, cell_state = self._cell(self._merge(inputs), self._merge(state.cell_state))
        logits = self._split(logits if self._output_layer is None else self._output_layer(logits))
        dtype, count = logits.dtype, tf.shape(logits)[-1]
        is_end, ended = tf.range(count) == self._end_token, state.finished[..., tf.newaxis]
        only_end = tf.where(is_end, tf.zeros([], dtype), dtype.min)
        log_probs = state.log_probs[..., tf.newaxis] + tf.where(ended, only_end, tf.nn.log_softmax(logits))
        lengths = state.lengths[..., tf.newaxis] + tf.cast(~ended & ~is_end, tf.int64)
        scores = log_probs / ((5 + tf.cast(lengths, dtype)) / 6) ** self._length_penalty
        scores, best = tf.math.top_k(tf.reshape(scores, [self.batch_size, -1]), self._width)
        tokens, parents = best % count, best // count
        before = _map_rows(
            lambda part: tf.gather(part, parents, batch_dims=1), state._replace(cell_state=self._split(cell_state))
        )
        state = before._replace(
            log_probs=tf.gather(tf.reshape(log_probs, [self.batch_size, -1]), best, batch_dims=1),
            finished=before.finished | (tokens == self._end_token),
            lengths=before.lengths + tf.cast(~before.finished, tf.int64),
        )
        return BeamSearchDecoderOutput(scores, tokens, parents), state, self._embed(tokens), state.finished

    def finalize(self, outputs: Any, final_state: Any, sequence_lengths: Any) -> tuple[Any, Any]:
        """Follows each beam back through its parents. After its first end token, a beam holds only end tokens."""
        longest = tf.cast(tf.reduce_max(final_state.lengths, 1, keepdims=True), tf.int32)

        def back(later: Any, now: Any) -> tuple[Any, Any]:
            (beams, _), (time, tokens, parents) = later, now
            token, parent = (tf.gather(part, beams, batch_dims=1) for part in (tokens, parents))
            parent, token = tf.where(time < longest, parent, beams), tf.where(time < longest, token, self._end_token)
            return tf.ensure_shape(parent, beams.shape), tf.ensure_shape(token, beams.shape)

        beams = tf.zeros_like(longest) + tf.range(self._width)
        steps = tf.range(tf.shape(outputs.parent_ids)[0]), outputs.predicted_ids, outputs.parent_ids
        _, tokens = tf.scan(back, steps, (beams, beams), reverse=True)
        ended = tf.cumsum(tf.cast(tokens == self._end_token, tf.int32)) > 0
        return FinalBeamSearchDecoderOutput(tf.where(ended, self._end_token, tokens), outputs), final_state


def dynamic_decode(
    decoder: Any,
    output_time_major: bool = False,
    impute_finished: bool = False,
    maximum_iterations: Any = None,
    parallel_iterations: int = 32,
    swap_memory: bool = False,
    scope: Any = None,
    **ignored: Any,
) -> tuple[Any, Any, Any]:
    """Steps a decoder until every sequence has finished. Returns its outputs, its last state and the lengths."""
    with variable_scope(scope, "decoder"):
        finished, inputs, state = decoder.initialize()
        layout, naming, names = (inputs, state), _naming(), _naming().fork()
        shapes: list[Any] = []

        def body(time: Any, sinks: list[Any], flat: list[Any], finished: Any, lengths: Any) -> tuple[Any, ...]:
            naming.used, naming.opened = dict(names.used), dict(names.opened)  # eagerly, this runs for every step
            inputs, before = tf.nest.pack_sequence_as(layout, flat)
            outputs, state, inputs, ended = decoder.step(time, inputs, before)
            outputs, state = tf.nest.flatten(outputs), tf.nest.flatten(state)
            if impute_finished:
                outputs = [tf.raw_ops.Select(condition=finished, x=tf.zeros_like(new), y=new) for new in outputs]
                state = [
                    tf.raw_ops.Select(condition=finished, x=old, y=new) if _has_rows(new) else new
                    for new, old in zip(state, tf.nest.flatten(before), strict=True)
                ]
            shapes[:] = [output.shape for output in outputs]
            return (
                time + 1,
                [sink.write(time, output) for sink, output in zip(sinks, outputs, strict=True)],
                list(map(_shaped_like, tf.nest.flatten(inputs) + state, flat)),
                _shaped_like(ended if decoder.tracks_own_finished else ended | finished, finished),
                _shaped_like(tf.where(finished, lengths, time + 1), lengths),
            )

        def is_running(time: Any, sinks: Any, flat: Any, finished: Any, lengths: Any) -> Any:
            running = ~tf.reduce_all(finished)
            return running if maximum_iterations is None else running & (time < tf.cast(maximum_iterations, tf.int32))

        sinks = [tf.TensorArray(dtype, 0, dynamic_size=True) for dtype in tf.nest.flatten(decoder.output_dtype)]
        flat = [part if isinstance(part, tf.TensorArray) else tf.identity(part) for part in tf.nest.flatten(layout)]
        start = (tf.constant(0), sinks, flat, finished, tf.zeros_like(finished, tf.int32))
        _, sinks, flat, _, lengths = tf.while_loop(is_running, body, start, parallel_iterations=parallel_iterations)
    stacked = [tf.ensure_shape(sink.stack(), [None, *shape]) for sink, shape in zip(sinks, shapes, strict=True)]
    outputs = tf.nest.pack_sequence_as(decoder.output_dtype, stacked)
    outputs, state = decoder.finalize(outputs, tf.nest.pack_sequence_as(layout, flat)[1], lengths)
    return outputs if output_time_major else tf.nest.map_structure(_swap_batch_and_time, outputs), state, lengths
