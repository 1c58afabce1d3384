"""The attention mechanisms of tf.contrib.seq2seq, and the cell that applies them."""

import math
from typing import Any, NamedTuple

import tensorflow as tf

from .cells import RNNCell
from .initializers import constant_initializer, ones_initializer, zeros_initializer
from .layers import Dense
from .nests import _as_list
from .recurrence import _size_of
from .scopes import variable_scope
from .variables import get_variable


class AttentionMechanism:
    """A subclass gives values, alignments_size, state_size, initial_alignments, initial_state and __call__."""


class _Attention(AttentionMechanism):
    """Holds a memory of shape [batch, time, depth]. A subclass scores a query against each of its steps."""

    _scope_name = ""

    def __init__(self, given: dict[str, Any]) -> None:
        self._num_units, self.dtype = given["num_units"], given["dtype"] or tf.float32
        self._to_probabilities = given.get("probability_fn") or tf.nn.softmax
        self._masked_score = -math.inf if given["score_mask_value"] is None else given["score_mask_value"]
        self.values, self._mask = tf.convert_to_tensor(given["memory"]), None
        self.batch_size, self.alignments_size = _size_of(self.values, 0), _size_of(self.values, 1)
        self.state_size = self.alignments_size
        if given["memory_sequence_length"] is not None:
            self._mask = tf.sequence_mask(given["memory_sequence_length"], self.alignments_size)
            self.values *= tf.cast(self._mask, self.values.dtype)[..., tf.newaxis]
        self.memory_layer = Dense(self._num_units, use_bias=False, name="memory_layer")
        self.keys = self.memory_layer(self.values)
        if given.get("custom_key_value_fn") is not None:
            self.keys, self.values = given["custom_key_value_fn"](self.keys, self.values)
        # Subclasses read them under these names.
        self._keys, self._values, self._alignments_size = self.keys, self.values, self.alignments_size

    def initial_alignments(self, batch_size: Any, dtype: Any) -> Any:
        return tf.zeros([batch_size, self.alignments_size], dtype)

    def initial_state(self, batch_size: Any, dtype: Any) -> Any:
        return self.initial_alignments(batch_size, dtype)

    def _masked(self, score: Any) -> Any:
        return score if self._mask is None else tf.where(self._mask, score, tf.cast(self._masked_score, score.dtype))

    def _probability_fn(self, score: Any, previous: Any) -> Any:
        return self._to_probabilities(self._masked(score))

    def _score(self, query: Any) -> Any:
        raise NotImplementedError

    def __call__(self, query: Any, state: Any) -> tuple[Any, Any]:
        with variable_scope(None, self._scope_name):
            score = self._score(query)
        alignments = self._probability_fn(score, state)
        return alignments, alignments


class LuongAttention(_Attention):
    _scope_name = "luong_attention"

    def __init__(
        self,
        num_units: int,
        memory: Any,
        memory_sequence_length: Any = None,
        scale: bool = False,
        probability_fn: Any = None,
        score_mask_value: Any = None,
        dtype: Any = None,
        custom_key_value_fn: Any = None,
        name: Any = None,
    ) -> None:
        super().__init__(locals())
        self._scale = scale

    def _score(self, query: Any) -> Any:
        score = tf.linalg.matvec(self.keys, query)
        return score * get_variable("attention_g", [], query.dtype, ones_initializer) if self._scale else score


class BahdanauAttention(_Attention):
    _scope_name = "bahdanau_attention"

    def __init__(
        self,
        num_units: int,
        memory: Any,
        memory_sequence_length: Any = None,
        normalize: bool = False,
        probability_fn: Any = None,
        score_mask_value: Any = None,
        dtype: Any = None,
        custom_key_value_fn: Any = None,
        name: Any = None,
    ) -> None:
        super().__init__(locals())
        self._normalize = normalize
        self.query_layer = Dense(num_units, use_bias=False, name="query_layer")

    def _score(self, query: Any) -> Any:
        hidden = self.keys + self.query_layer(query)[:, tf.newaxis]
        direction = get_variable("attention_v", [self._num_units], query.dtype)
        if self._normalize:
            length = get_variable("attention_g", [], query.dtype, constant_initializer(math.sqrt(1 / self._num_units)))
            hidden += get_variable("attention_b", [self._num_units], query.dtype, zeros_initializer)
            direction = length * direction * tf.math.rsqrt(tf.reduce_sum(tf.square(direction)))
        return tf.reduce_sum(direction * tf.tanh(hidden), 2)


class AttentionWrapperState(NamedTuple):
    cell_state: Any
    attention: Any
    time: Any
    alignments: Any
    alignment_history: Any
    attention_state: Any

    def clone(self, **kwargs: Any) -> "AttentionWrapperState":
        return self._replace(**kwargs)


class AttentionWrapper(RNNCell):
    """Feeds a cell its last attention beside its input. Takes one mechanism or a list of them."""

    def __init__(
        self,
        cell: Any,
        attention_mechanism: Any,
        attention_layer_size: Any = None,
        alignment_history: bool = False,
        cell_input_fn: Any = None,
        output_attention: bool = True,
        initial_cell_state: Any = None,
        name: Any = None,
        attention_layer: Any = None,
        attention_fn: Any = None,
        dtype: Any = None,
    ) -> None:
        super().__init__(name=name, dtype=dtype)
        self._cell, self._start, self._attend = cell, initial_cell_state, attention_fn or _attend
        self._mechanisms, self._several = _as_list(attention_mechanism), isinstance(attention_mechanism, (list, tuple))
        self._keeps_history, self._outputs_attention = alignment_history, output_attention
        self._join = cell_input_fn or (lambda inputs, attention: tf.concat([inputs, attention], -1))
        if attention_layer_size is not None:
            sizes = _as_list(attention_layer_size)
            attention_layer = [Dense(size, use_bias=False, name="attention_layer") for size in sizes]
        if attention_layer is None:
            self._layers: list[Any] = [None] * len(self._mechanisms)
            self._width = sum(mechanism.values.shape[-1] for mechanism in self._mechanisms)
        else:
            self._layers = _as_list(attention_layer)
            self._width = sum(layer.units for layer in self._layers)
        self.output_size = self._width if output_attention else cell.output_size
        steps = self._each([mechanism.alignments_size for mechanism in self._mechanisms])
        history = steps if alignment_history else self._each([()] * len(self._mechanisms))
        self.state_size = AttentionWrapperState(cell.state_size, self._width, tf.TensorShape([]), steps, history, steps)

    def _each(self, values: Any) -> Any:
        """What the state holds for a value of each mechanism."""
        return tuple(values) if self._several else values[0]

    def zero_state(self, batch_size: Any, dtype: Any) -> Any:
        start = self._cell.zero_state(batch_size, dtype) if self._start is None else self._start
        alignments = [mechanism.initial_alignments(batch_size, dtype) for mechanism in self._mechanisms]
        history = [
            tf.TensorArray(dtype, 0, dynamic_size=True, element_shape=blank.shape) if self._keeps_history else ()
            for blank in alignments
        ]
        states = [mechanism.initial_state(batch_size, dtype) for mechanism in self._mechanisms]
        attention = tf.zeros([batch_size, self._width], dtype)
        return AttentionWrapperState(start, attention, tf.constant(0), *map(self._each, (alignments, history, states)))

    def call(self, inputs: Any, state: Any = None, *args: Any, **kwargs: Any) -> Any:
        output, cell_state = self._cell(self._join(inputs, state.attention), state.cell_state)
        past = [part if self._several else [part] for part in (state.attention_state, state.alignment_history)]
        results = []
        for mechanism, layer, before, history in zip(self._mechanisms, self._layers, *past, strict=True):
            attention, alignments, after = self._attend(mechanism, output, before, layer)
            history = history.write(state.time, alignments) if self._keeps_history else ()
            results.append((attention, alignments, history, after))
        attentions, *kept = zip(*results, strict=True)
        attention = tf.concat(attentions, 1)
        state = AttentionWrapperState(cell_state, attention, state.time + 1, *map(self._each, kept))
        return attention if self._outputs_attention else output, state


def _attend(mechanism: Any, output: Any, state: Any, layer: Any) -> tuple[Any, Any, Any]:
    alignments, state = mechanism(output, state=state)
    context = tf.linalg.matvec(mechanism.values, alignments, transpose_a=True)
    return context if layer is None else layer(tf.concat([output, context], 1)), alignments, state
