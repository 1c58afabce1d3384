"""The less common cells of tf.contrib.rnn, and the linear map that hand-written cells borrow."""

from typing import Any

import tensorflow as tf

from .cells import LSTMStateTuple, RNNCell, _batch_of_zeros, _CellWrapper
from .initializers import constant_initializer, random_uniform_initializer, zeros_initializer
from .layers import _activation
from .moments import moments
from .nests import _as_list
from .scopes import AUTO_REUSE, get_variable_scope, variable_scope
from .variables import get_variable

RNN_KERNEL_NAME = "kernel"
RNN_BIAS_NAME = "bias"


class RNNLinear:
    """Creates `kernel` and `bias` in the current scope. A call applies them to its arguments, side by side."""

    def __init__(
        self,
        args: Any,
        output_size: int,
        build_bias: bool,
        bias_initializer: Any = None,
        kernel_initializer: Any = None,
    ) -> None:
        parts = _as_list(args)
        shape, dtype = [sum(part.shape[1] for part in parts), output_size], parts[0].dtype
        self._kernel = get_variable("kernel", shape, dtype, kernel_initializer)
        initializer = zeros_initializer if bias_initializer is None else bias_initializer
        self._bias = get_variable("bias", [output_size], dtype, initializer) if build_bias else None

    def __call__(self, args: Any) -> Any:
        product = tf.matmul(tf.concat(_as_list(args), 1), self._kernel)
        return product if self._bias is None else tf.nn.bias_add(product, self._bias)


def rnn_linear(
    args: Any, output_size: int, bias: bool, bias_initializer: Any = None, kernel_initializer: Any = None
) -> Any:
    return RNNLinear(args, output_size, bias, bias_initializer, kernel_initializer)(args)


class LayerNormBasicLSTMCell(RNNCell):
    def __init__(
        self,
        num_units: int,
        forget_bias: float = 1.0,
        input_size: Any = None,
        activation: Any = tf.tanh,
        layer_norm: bool = True,
        norm_gain: float = 1.0,
        norm_shift: float = 0.0,
        dropout_keep_prob: Any = 1.0,
        dropout_prob_seed: int | None = None,
        reuse: Any = None,
    ) -> None:
        super().__init__(_reuse=reuse)
        self.output_size, self.state_size = num_units, LSTMStateTuple(num_units, num_units)
        self._forget_bias, self._activation, self._layer_norm = forget_bias, activation, layer_norm
        self._starts = {"gamma": norm_gain, "beta": norm_shift}
        self._keep_prob, self._seed = dropout_keep_prob, dropout_prob_seed

    def _normalized(self, values: Any, scope: str) -> Any:
        if not self._layer_norm:
            return values
        gamma, beta = (
            self.add_weight(f"{scope}/{name}", [self.output_size], initializer=constant_initializer(start))
            for name, start in self._starts.items()
        )
        return tf.nn.batch_normalization(values, *moments(values, [1], keepdims=True), beta, gamma, 1e-12)

    def call(self, inputs: Any, state: Any = None, *args: Any, **kwargs: Any) -> Any:
        c, h = state
        joined, width = tf.concat([inputs, h], 1), 4 * self.output_size
        gates = tf.matmul(joined, self.add_weight("kernel", [joined.shape[1], width]))
        if not self._layer_norm:
            gates += self.add_weight("bias", [width])
        scopes = ("input", "transform", "forget", "output")
        admit, candidate, forget, emit = map(self._normalized, tf.split(gates, 4, 1), scopes)
        candidate = self._activation(candidate)
        if tf.is_tensor(self._keep_prob) or self._keep_prob < 1:
            candidate = tf.nn.dropout(candidate, 1 - self._keep_prob, seed=self._seed)
        c = self._normalized(c * tf.sigmoid(forget + self._forget_bias) + tf.sigmoid(admit) * candidate, "state")
        h = self._activation(c) * tf.sigmoid(emit)
        return h, LSTMStateTuple(c, h)


class InputProjectionWrapper(_CellWrapper):
    def __init__(
        self, cell: Any, num_proj: int, activation: Any = None, input_size: Any = None, reuse: Any = None
    ) -> None:
        super().__init__(cell, _reuse=reuse)
        self._num_proj, self._activation = num_proj, _activation(activation)

    def call(self, inputs: Any, state: Any = None, *args: Any, **kwargs: Any) -> Any:
        return self.cell(self._activation(rnn_linear(inputs, self._num_proj, True)), state)


class AttentionCellWrapper(RNNCell):
    """Attends to a window of its own last `attn_length` outputs."""

    def __init__(
        self,
        cell: Any,
        attn_length: int,
        attn_size: int | None = None,
        attn_vec_size: int | None = None,
        input_size: int | None = None,
        state_is_tuple: bool = True,
        reuse: Any = None,
    ) -> None:
        super().__init__(_reuse=reuse)
        self._cell, self._length, self._input_size, self._state_is_tuple = cell, attn_length, input_size, state_is_tuple
        self.output_size = attn_size or cell.output_size
        self._hidden_size = attn_vec_size or self.output_size
        self._sizes = (cell.state_size, self.output_size, self.output_size * attn_length)
        self.state_size = self._sizes if state_is_tuple else sum(self._sizes)

    def call(self, inputs: Any, state: Any = None, *args: Any, **kwargs: Any) -> Any:
        state, context, window = state if self._state_is_tuple else tf.split(state, list(self._sizes), 1)
        window = tf.reshape(window, [-1, self._length, self.output_size])
        output, state = self._cell(rnn_linear([inputs, context], self._input_size or inputs.shape[1], True), state)
        with variable_scope("attention"):
            keys = window @ get_variable("attn_w", [1, 1, self.output_size, self._hidden_size])[0]
            direction = get_variable("attn_v", [self._hidden_size])
            query = rnn_linear(tf.nest.flatten(state), self._hidden_size, True)[:, tf.newaxis]
        weights = tf.nn.softmax(tf.reduce_sum(direction * tf.tanh(keys + query), 2))
        context = tf.reduce_sum(weights[..., tf.newaxis] * window, 1)
        with variable_scope("attn_output_projection"):
            output = rnn_linear([output, context], self.output_size, True)
        window = tf.reshape(tf.concat([window[:, 1:], output[:, tf.newaxis]], 1), [-1, self._sizes[2]])
        return output, (state, context, window) if self._state_is_tuple else tf.concat([state, context, window], 1)


class EmbeddingWrapper(_CellWrapper):
    def __init__(
        self, cell: Any, embedding_classes: int, embedding_size: int, initializer: Any = None, reuse: Any = None
    ) -> None:
        super().__init__(cell, _reuse=reuse)
        self._table_shape, self._initializer = [embedding_classes, embedding_size], initializer

    def call(self, inputs: Any, state: Any = None, *args: Any, **kwargs: Any) -> Any:
        start = self._initializer or get_variable_scope().initializer or random_uniform_initializer(-(3**0.5), 3**0.5)
        table = self.add_weight("embedding", self._table_shape, tf.nest.flatten(state)[0].dtype, start)
        return self.cell(tf.gather(table, tf.reshape(inputs, [-1])), state)


class HighwayWrapper(_CellWrapper):
    """Mixes the cell's output with its input. The gates' variables are in the caller's scope."""

    def __init__(self, cell: Any, couple_carry_transform_gates: bool = True, carry_bias_init: float = 1.0) -> None:
        super().__init__(cell)
        self._coupled, self._bias = couple_carry_transform_gates, carry_bias_init

    def __call__(self, inputs: Any, state: Any = None, *args: Any, **kwargs: Any) -> Any:
        output, state = self.cell(inputs, state, *args, **kwargs)

        def gate(name: str, bias: float) -> Any:
            with variable_scope(get_variable_scope(), reuse=AUTO_REUSE, auxiliary_name_scope=False):
                kernel = get_variable(f"{name}_w", [inputs.shape[1]] * 2)
                shift = get_variable(f"{name}_b", inputs.shape[1:], initializer=constant_initializer(bias))
            return tf.sigmoid(tf.matmul(inputs, kernel) + shift)

        carry = gate("carry", self._bias)
        return inputs * carry + output * (1 - carry if self._coupled else gate("transform", -self._bias)), state


def assert_like_rnn_cell(cell_name: str, cell: Any) -> None:
    if not (callable(cell) and hasattr(cell, "output_size") and hasattr(cell, "state_size")):
        raise TypeError(f"The argument {cell_name!r} ({cell}) is not an RNNCell")


def zero_state_tensors(state_size: Any, batch_size: Any, dtype: Any) -> Any:
    return _batch_of_zeros(state_size, batch_size, dtype)


def joined_shape(prefix: Any, suffix: Any, static: bool = False) -> Any:
    """Two sizes or shapes, one after the other: as a tensor or, if `static`, as a list with None for the unknown."""
    parts = (prefix, suffix)
    if not static:
        sizes = (
            part if tf.is_tensor(part) else tf.constant(tf.TensorShape(part).as_list(), tf.int32) for part in parts
        )
        return tf.concat([tf.reshape(part, [-1]) for part in sizes], 0)
    first, second = (tf.TensorShape(tf.get_static_value(part) if tf.is_tensor(part) else part) for part in parts)
    shape = first.concatenate(second)
    return None if shape.rank is None else shape.as_list()
