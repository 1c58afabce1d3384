"""The recurrent cells and layers of tf.keras, as they were in a session's graph."""

import functools
from typing import Any

import tensorflow as tf

from .keras_base import _keras_initializer, _KerasLayer
from .keras_merges import keras_add, keras_average, keras_concatenate, keras_multiply
from .kernels import _add_bias
from .layers import _activation
from .recurrence import _size_of, _swap_batch_and_time
from .scopes import name_scope
from .variables import _initializer_call


class _KerasCell(_KerasLayer):
    _gates = 1

    def __init__(self, arguments: dict[str, Any]) -> None:
        if arguments["dropout"] or arguments["recurrent_dropout"]:
            raise NotImplementedError("a Keras cell in a graph takes no dropout")
        super().__init__(**arguments["kwargs"])
        self._arguments = arguments
        self.units = self.output_size = int(arguments["units"])
        self.state_size: Any = self.units
        self._activate = _activation(arguments["activation"])
        self._gate = _activation(arguments.get("recurrent_activation"))

    def _add(self, role: str, name: str, shape: list[int], initializer: Any = None) -> Any:
        initializer = initializer or self._arguments[f"{role}_initializer"]
        return self.add_weight(name, shape, None, initializer, constraint=self._arguments[f"{role}_constraint"])

    def _add_biases(self, width: int) -> Any:
        return self._add("bias", "bias", [width])

    def build(self, input_shape: Any) -> None:
        width = self._gates * self.units
        self.kernel = self._add("kernel", "kernel", [input_shape[-1], width])
        self._recurrent = self._add("recurrent", "recurrent_kernel", [self.units, width])
        self.bias = self._add_biases(width) if self._arguments["use_bias"] else None

    def zero_state(self, batch_size: Any, dtype: Any) -> Any:
        return tf.nest.map_structure(lambda size: tf.zeros([batch_size, size], dtype), self.state_size)

    def _advanced(self, inputs: Any, *states: Any) -> list[Any]:
        """The next states, of which the first is the output."""
        raise NotImplementedError

    def call(self, inputs: Any, states: Any = None, *args: Any, **kwargs: Any) -> Any:
        new = self._advanced(inputs, *tf.nest.flatten(states))
        return new[0], new if tf.nest.is_nested(states) else new[0]


class KerasSimpleRNNCell(_KerasCell):
    _kind = "simple_rnn_cell"

    def __init__(
        self,
        units: int,
        activation: Any = "tanh",
        use_bias: bool = True,
        kernel_initializer: Any = "glorot_uniform",
        recurrent_initializer: Any = "orthogonal",
        bias_initializer: Any = "zeros",
        kernel_regularizer: Any = None,
        recurrent_regularizer: Any = None,
        bias_regularizer: Any = None,
        kernel_constraint: Any = None,
        recurrent_constraint: Any = None,
        bias_constraint: Any = None,
        dropout: float = 0.0,
        recurrent_dropout: float = 0.0,
        **kwargs: Any,
    ) -> None:
        super().__init__(dict(locals()))

    def _advanced(self, inputs: Any, *states: Any) -> list[Any]:
        return [self._activate(_add_bias(inputs @ self.kernel, self.bias, False) + states[0] @ self._recurrent)]


class KerasGRUCell(_KerasCell):
    _kind, _gates = "gru_cell", 3

    def __init__(
        self,
        units: int,
        activation: Any = "tanh",
        recurrent_activation: Any = "hard_sigmoid",
        use_bias: bool = True,
        kernel_initializer: Any = "glorot_uniform",
        recurrent_initializer: Any = "orthogonal",
        bias_initializer: Any = "zeros",
        kernel_regularizer: Any = None,
        recurrent_regularizer: Any = None,
        bias_regularizer: Any = None,
        kernel_constraint: Any = None,
        recurrent_constraint: Any = None,
        bias_constraint: Any = None,
        dropout: float = 0.0,
        recurrent_dropout: float = 0.0,
        implementation: int = 1,
        reset_after: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(dict(locals()))
        self.reset_after = reset_after

    def _add_biases(self, width: int) -> Any:
        return self._add("bias", "bias", [2, width] if self.reset_after else [width])

    def _advanced(self, inputs: Any, *states: Any) -> list[Any]:
        (h,) = states
        biases = tf.unstack(self.bias) if self.reset_after and self.bias is not None else [self.bias, None]
        x_z, x_r, x_h = tf.split(_add_bias(inputs @ self.kernel, biases[0], False), 3, 1)
        if self.reset_after:
            h_z, h_r, h_h = tf.split(_add_bias(h @ self._recurrent, biases[1], False), 3, 1)
            remembered = self._gate(x_r + h_r) * h_h
        else:
            gates, candidate = tf.split(self._recurrent, [2 * self.units, self.units], 1)
            h_z, h_r = tf.split(h @ gates, 2, 1)
            remembered = (self._gate(x_r + h_r) * h) @ candidate
        z = self._gate(x_z + h_z)
        return [z * h + (1 - z) * self._activate(x_h + remembered)]


class KerasLSTMCell(_KerasCell):
    _kind, _gates = "lstm_cell", 4

    def __init__(
        self,
        units: int,
        activation: Any = "tanh",
        recurrent_activation: Any = "hard_sigmoid",
        use_bias: bool = True,
        kernel_initializer: Any = "glorot_uniform",
        recurrent_initializer: Any = "orthogonal",
        bias_initializer: Any = "zeros",
        unit_forget_bias: bool = True,
        kernel_regularizer: Any = None,
        recurrent_regularizer: Any = None,
        bias_regularizer: Any = None,
        kernel_constraint: Any = None,
        recurrent_constraint: Any = None,
        bias_constraint: Any = None,
        dropout: float = 0.0,
        recurrent_dropout: float = 0.0,
        implementation: int = 1,
        **kwargs: Any,
    ) -> None:
        super().__init__(dict(locals()))
        self.state_size = [self.units, self.units]

    def _add_biases(self, width: int) -> Any:
        given = _keras_initializer(self._arguments["bias_initializer"])

        def with_open_forget_gate(shape: Any, dtype: Any) -> Any:
            first, last = (_initializer_call("bias", given, tf.TensorShape([n * self.units]), dtype) for n in (1, 2))
            return tf.concat([first(), tf.ones([self.units], dtype), last()], 0)

        return self._add("bias", "bias", [width], self._arguments["unit_forget_bias"] and with_open_forget_gate)

    def _advanced(self, inputs: Any, *states: Any) -> list[Any]:
        h, c = states
        i, f, new, o = tf.split(_add_bias(inputs @ self.kernel + h @ self._recurrent, self.bias, False), 4, 1)
        c = self._gate(f) * c + self._gate(i) * self._activate(new)
        return [self._gate(o) * self._activate(c), c]


class _KerasSequenceLayer(_KerasLayer):
    """Runs a cell of its own. The settings that only the layer takes are given by name."""

    _cell_class: Any
    _zeros_where_masked = False

    def __init__(
        self,
        *args: Any,
        return_sequences: bool = False,
        return_state: bool = False,
        go_backwards: bool = False,
        stateful: bool = False,
        time_major: bool = False,
        trainable: bool = True,
        name: Any = None,
        **kwargs: Any,
    ) -> None:
        if stateful or time_major:
            raise NotImplementedError("a recurrent Keras layer in a graph is neither stateful nor time-major")
        self._cell = self._cell_class(*args, **kwargs)
        super().__init__(trainable, name, **kwargs)
        self._keeps_mask = return_sequences
        self.units, self._backwards = self._cell.units, go_backwards
        self.return_sequences, self.return_state = return_sequences, return_state
        self._another = functools.partial(
            type(self),
            *args,
            return_sequences=return_sequences,
            return_state=return_state,
            trainable=trainable,
            **kwargs,
        )

    def _held(self) -> list[Any]:
        return list(self._cell._held())

    def _build_for(self, inputs: Any) -> None:
        self._cell._build_for(inputs)

    def __call__(self, inputs: Any, initial_state: Any = None, *args: Any, **kwargs: Any) -> Any:
        return super().__call__(inputs, initial_state=initial_state, **kwargs)

    def call(
        self, inputs: Any, mask: Any = None, training: Any = None, initial_state: Any = None, *args: Any, **kwargs: Any
    ) -> Any:
        zeros = tf.nest.flatten(self._cell.zero_state(_size_of(inputs, 0), inputs.dtype))
        start = zeros if initial_state is None else list(map(tf.convert_to_tensor, tf.nest.flatten(initial_state)))
        given = [inputs] if mask is None else [inputs, tf.reshape(tf.cast(mask, tf.bool), tf.shape(inputs[..., :1]))]
        series = [_swap_batch_and_time(tf.reverse(part, [1]) if self._backwards else part) for part in given]

        def advance(before: list[Any], now: list[Any]) -> list[Any]:
            states = self._cell._advanced(now[0], *before[1:])
            after = [states[0], *states]
            if mask is not None:
                kept = [zeros[0] if self._zeros_where_masked else before[0], *before[1:]]
                after = [tf.where(now[1], new, old) for new, old in zip(after, kept, strict=True)]
            return [tf.ensure_shape(new, old.shape) for new, old in zip(after, before, strict=True)]

        outputs, *states = tf.scan(advance, series, [zeros[0], *start])
        output = _swap_batch_and_time(outputs) if self.return_sequences else outputs[-1]
        return [output, *(state[-1] for state in states)] if self.return_state else output


class KerasSimpleRNN(_KerasSequenceLayer):
    _kind, _cell_class = "simple_rnn", KerasSimpleRNNCell


class KerasGRU(_KerasSequenceLayer):
    _kind, _cell_class = "gru", KerasGRUCell


class KerasLSTM(_KerasSequenceLayer):
    _kind, _cell_class = "lstm", KerasLSTMCell


class KerasBidirectional(_KerasLayer):
    _kind = "bidirectional"

    def __init__(
        self, layer: Any, merge_mode: Any = "concat", weights: Any = None, backward_layer: Any = None, **kwargs: Any
    ) -> None:
        if backward_layer is not None:
            raise NotImplementedError("the backward layer can only be a copy of the forward one")
        self._layers = [
            layer._another(name=f"forward_{layer.name}", go_backwards=layer._backwards),
            layer._another(name=f"backward_{layer.name}", go_backwards=not layer._backwards),
        ]
        for each in self._layers:
            each._zeros_where_masked = layer.return_sequences
        super().__init__(weights=weights, **kwargs)
        self.merge_mode, self._keeps_mask = merge_mode, layer.return_sequences

    def _held(self) -> list[Any]:
        return [var for layer in self._layers for var in layer._held()]

    def _build_for(self, inputs: Any) -> None:
        for layer in self._layers:
            with name_scope(layer.name):
                layer._build_for(inputs)

    def __call__(self, inputs: Any, initial_state: Any = None, *args: Any, **kwargs: Any) -> Any:
        return super().__call__(inputs, initial_state=initial_state, **kwargs)

    def call(
        self, inputs: Any, training: Any = None, mask: Any = None, initial_state: Any = None, *args: Any, **kwargs: Any
    ) -> Any:
        half = len(initial_state or ()) // 2
        starts = [initial_state[:half], initial_state[half:]] if half else [None, None]
        (forward, *ahead), (backward, *behind) = (
            tf.nest.flatten(layer.call(inputs, mask, initial_state=start))
            for layer, start in zip(self._layers, starts, strict=True)
        )
        backward = tf.reverse(backward, [1]) if self._layers[0].return_sequences else backward
        merge = {"concat": keras_concatenate, "sum": keras_add, "ave": keras_average, "mul": keras_multiply}
        outputs = [merge[self.merge_mode]([forward, backward])] if self.merge_mode else [forward, backward]
        for output in outputs if self._keeps_mask else ():
            output._keras_mask = mask
        return outputs[0] if len(outputs) == 1 and not ahead else [*outputs, *ahead, *behind]
