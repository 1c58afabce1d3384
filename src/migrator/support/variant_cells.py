"""Cells of tf.contrib.rnn that vary the LSTM's or the GRU's formula, names or layout."""

from typing import Any

import tensorflow as tf

from .cells import BasicRNNCell, GRUCell, LayerRNNCell, LSTMBlockCell, LSTMCell, LSTMStateTuple, RNNCell, _affine
from .initializers import constant_initializer, random_uniform_initializer, zeros_initializer
from .layers import Layer
from .recurrence import _backwards, _size_of, dynamic_rnn


class GRUBlockCellV2(GRUCell):
    def __init__(self, num_units: Any = None, cell_size: Any = None, reuse: Any = None, name: Any = "gru_cell") -> None:
        super().__init__(num_units or cell_size, reuse=reuse, name=name)


class GRUBlockCell(GRUBlockCellV2):
    def add_weight(self, name: str, *args: Any, **kwargs: Any) -> Any:
        names = {"gates/kernel": "w_ru", "gates/bias": "b_ru", "candidate/kernel": "w_c", "candidate/bias": "b_c"}
        return super().add_weight(names[name], *args, **kwargs)


class CudnnCompatibleLSTMCell(LSTMBlockCell):
    def __init__(self, num_units: int, reuse: Any = None) -> None:
        super().__init__(num_units, 0.0, reuse=reuse, name="cudnn_compatible_lstm_cell")


class _FusedStep(LSTMBlockCell):
    """Opens no scope, because its variables belong to the layer that runs it."""

    def __call__(self, inputs: Any, state: Any = None, *args: Any, **kwargs: Any) -> Any:
        return self.call(inputs, state)


class LSTMBlockFusedCell(Layer):
    """Runs an LSTMBlockCell along a whole sequence, whose first axis is time."""

    def __init__(
        self,
        num_units: int,
        forget_bias: float = 1.0,
        cell_clip: Any = None,
        use_peephole: bool = False,
        reuse: Any = None,
        dtype: Any = None,
        name: Any = "lstm_fused_cell",
    ) -> None:
        super().__init__(name=name, dtype=dtype, _reuse=reuse)
        self.num_units, self._cell = num_units, _FusedStep(num_units, forget_bias, cell_clip, use_peephole)

    def build(self, input_shape: Any) -> None:
        self._cell._dtype = self._dtype
        self._cell.build(tf.nest.flatten(input_shape)[0])
        self._weights = vars(self._cell)["_weights"]

    def call(
        self,
        inputs: Any,
        initial_state: Any = None,
        dtype: Any = None,
        sequence_length: Any = None,
        *args: Any,
        **kwargs: Any,
    ) -> Any:
        series = tf.stack(inputs) if isinstance(inputs, list) else inputs
        start = initial_state or self._cell.zero_state(_size_of(series, 1), series.dtype)
        outputs, state = dynamic_rnn(self._cell, series, sequence_length, LSTMStateTuple(*start), time_major=True)
        return tf.unstack(outputs) if isinstance(inputs, list) else outputs, state


class TimeReversedFusedRNN:
    def __init__(self, cell: Any) -> None:
        self._cell = cell

    def __call__(
        self, inputs: Any, initial_state: Any = None, dtype: Any = None, sequence_length: Any = None, scope: Any = None
    ) -> Any:
        def reverse(series: Any) -> Any:
            return series[::-1] if isinstance(series, list) else _backwards(series, sequence_length, 0)

        outputs, state = self._cell(reverse(inputs), initial_state, dtype, sequence_length, scope=scope)
        return reverse(outputs), state


class ConvLSTMCell(RNNCell):
    def __init__(
        self,
        conv_ndims: int,
        input_shape: Any,
        output_channels: int,
        kernel_shape: Any,
        use_bias: bool = True,
        skip_connection: bool = False,
        forget_bias: float = 1.0,
        initializers: Any = None,
        name: Any = "conv_lstm_cell",
    ) -> None:
        super().__init__(name=name)
        *extent, channels = input_shape
        if len(extent) != conv_ndims:
            raise ValueError(f"Invalid input_shape {input_shape} for conv_ndims={conv_ndims}.")
        self._kernel_shape, self._width = list(kernel_shape), 4 * output_channels
        self._use_bias, self._skip_connection, self._forget_bias = use_bias, skip_connection, forget_bias
        self.state_size = LSTMStateTuple(*[tf.TensorShape([*extent, output_channels])] * 2)
        self.output_size = tf.TensorShape([*extent, output_channels + (channels if skip_connection else 0)])

    def call(self, inputs: Any, state: Any = None, *args: Any, **kwargs: Any) -> Any:
        c, h = state
        joined = tf.concat([inputs, h], -1)
        kernel = self.add_weight("kernel", [*self._kernel_shape, joined.shape[-1], self._width])
        gates = tf.nn.convolution(joined, kernel, padding="SAME")
        if self._use_bias:
            gates += self.add_weight("biases", [self._width], initializer=zeros_initializer)
        admit, candidate, forget, emit = tf.split(gates, 4, -1)
        c = tf.sigmoid(forget + self._forget_bias) * c + tf.sigmoid(admit) * tf.tanh(candidate)
        h = tf.tanh(c) * tf.sigmoid(emit)
        h = tf.concat([h, inputs], -1) if self._skip_connection else h
        return h, LSTMStateTuple(c, h)


class Conv1DLSTMCell(ConvLSTMCell):
    def __init__(self, name: Any = "conv_1d_lstm_cell", **kwargs: Any) -> None:
        super().__init__(1, name=name, **kwargs)


class Conv2DLSTMCell(ConvLSTMCell):
    def __init__(self, name: Any = "conv_2d_lstm_cell", **kwargs: Any) -> None:
        super().__init__(2, name=name, **kwargs)


class Conv3DLSTMCell(ConvLSTMCell):
    def __init__(self, name: Any = "conv_3d_lstm_cell", **kwargs: Any) -> None:
        super().__init__(3, name=name, **kwargs)


class CoupledInputForgetGateLSTMCell(LSTMCell):
    """Admits as much as it forgets. As in the original, `initializer` has no effect."""

    _is_numbered = False

    def __init__(
        self,
        num_units: int,
        use_peepholes: bool = False,
        initializer: Any = None,
        num_proj: int | None = None,
        proj_clip: Any = None,
        num_unit_shards: int = 1,
        num_proj_shards: int = 1,
        forget_bias: float = 1.0,
        state_is_tuple: bool = True,
        activation: Any = tf.tanh,
        reuse: Any = None,
        layer_norm: bool = False,
        norm_gain: float = 1.0,
        norm_shift: float = 0.0,
    ) -> None:
        if layer_norm or num_unit_shards != 1 or num_proj_shards != 1:
            raise NotImplementedError("layer_norm and shards are not supported")
        options: dict[str, Any] = {"state_is_tuple": state_is_tuple, "activation": activation, "reuse": reuse}
        super().__init__(num_units, use_peepholes, None, None, num_proj, proj_clip, forget_bias=forget_bias, **options)

    def build(self, input_shape: Any) -> None:
        units = self._num_units
        self._kernel = self.add_weight("W_0", [input_shape[-1] + self.output_size, 3 * units])
        self._bias = self.add_weight("B", [3 * units], initializer=zeros_initializer)
        self._peepholes = {
            gate: self.add_weight(f"W_{gate}_diag", [units]) if self._use_peepholes else 0.0 for gate in "FO"
        }
        if self._num_proj:
            self._projection = self.add_weight("W_P_0", [units, self._num_proj])

    def call(self, inputs: Any, state: Any = None, *args: Any, **kwargs: Any) -> Any:
        c, h = self._unpacked(state)
        candidate, forget, emit = tf.split(_affine([inputs, h], self._kernel, self._bias), 3, 1)
        kept = tf.sigmoid(forget + self._forget_bias + self._peepholes["F"] * c)
        c = kept * c + (1 - kept) * self._activation(candidate)
        return self._projected(c, tf.sigmoid(emit + self._peepholes["O"] * c) * self._activation(c))


class UGRNNCell(BasicRNNCell):
    """A plain cell with one update gate."""

    _is_numbered = False

    def __init__(
        self,
        num_units: int,
        initializer: Any = None,
        forget_bias: float = 1.0,
        activation: Any = tf.tanh,
        reuse: Any = None,
    ) -> None:
        super().__init__(num_units, activation, reuse)
        self._initializer, self._forget_bias = initializer, forget_bias

    def build(self, input_shape: Any) -> None:
        shape = [input_shape[-1] + self._num_units, 2 * self._num_units]
        self._kernel = self.add_weight("kernel", shape, initializer=self._initializer)
        self._bias = self.add_weight("bias", shape[1:], initializer=zeros_initializer)

    def call(self, inputs: Any, state: Any = None, *args: Any, **kwargs: Any) -> Any:
        gate, candidate = tf.split(_affine([inputs, state], self._kernel, self._bias), 2, 1)
        kept = tf.sigmoid(gate + self._forget_bias)
        output = kept * state + (1 - kept) * self._activation(candidate)
        return output, output


class SRUCell(BasicRNNCell):
    """The simple recurrent unit, whose gates see only the input."""

    def build(self, input_shape: Any) -> None:
        self._kernel = self.add_weight("kernel", [input_shape[-1], 4 * self._num_units])
        self._bias = self.add_weight("bias", [2 * self._num_units], initializer=zeros_initializer)

    def call(self, inputs: Any, state: Any = None, *args: Any, **kwargs: Any) -> Any:
        candidate, gates, skip = tf.split(tf.matmul(inputs, self._kernel), [self._num_units, -1, self._num_units], 1)
        kept, shown = tf.split(tf.sigmoid(gates + self._bias), 2, 1)
        c = kept * state + (1 - kept) * candidate
        return shown * self._activation(c) + (1 - shown) * skip, c


class IndRNNCell(BasicRNNCell):
    """Each unit sees only its own past."""

    def build(self, input_shape: Any) -> None:
        self._kernel = self.add_weight("kernel_w", [input_shape[-1], self._num_units])
        self._gain = self.add_weight("kernel_u", [1, self._num_units], initializer=random_uniform_initializer(-1, 1))
        self._bias = self.add_weight("bias", [self._num_units], initializer=zeros_initializer)

    def call(self, inputs: Any, state: Any = None, *args: Any, **kwargs: Any) -> Any:
        output = self._activation(_affine([inputs], self._kernel, self._bias) + state * self._gain)
        return output, output


class CudnnCompatibleGRUCell(LayerRNNCell):
    """Resets the state after projecting it, where GRUCell does so before."""

    def __init__(self, num_units: int, reuse: Any = None, kernel_initializer: Any = None) -> None:
        super().__init__(_reuse=reuse)
        self.state_size = self.output_size = num_units
        self._initializer = kernel_initializer

    def build(self, input_shape: Any) -> None:
        units, depth = self.output_size, input_shape[-1]
        self._gates = (
            self.add_weight("gates/kernel", [depth + units, 2 * units], None, self._initializer),
            self.add_weight("gates/bias", [2 * units], None, constant_initializer(1.0)),
        )
        parts = {"candidate/input_projection": depth, "candidate/hidden_projection": units}
        kernels = [
            self.add_weight(f"{part}/kernel", [size, units], None, self._initializer) for part, size in parts.items()
        ]
        biases = [self.add_weight(f"{part}/bias", [units], None, zeros_initializer) for part in parts]
        self._from_inputs, self._from_state = zip(kernels, biases, strict=True)

    def call(self, inputs: Any, state: Any = None, *args: Any, **kwargs: Any) -> Any:
        reset, keep = tf.split(tf.sigmoid(_affine([inputs, state], *self._gates)), 2, 1)
        candidate = tf.tanh(_affine([inputs], *self._from_inputs) + reset * _affine([state], *self._from_state))
        state = (1 - keep) * candidate + keep * state
        return state, state


class PhasedLSTMCell(RNNCell):
    """Takes (time, features). Each unit follows an LSTM only for a part of its own period, and otherwise stays."""

    def __init__(
        self,
        num_units: int,
        use_peepholes: bool = False,
        leak: float = 0.001,
        ratio_on: float = 0.1,
        trainable_ratio_on: bool = True,
        period_init_min: float = 1.0,
        period_init_max: float = 1000.0,
        reuse: Any = None,
    ) -> None:
        super().__init__(_reuse=reuse)
        self.output_size, self.state_size = num_units, LSTMStateTuple(num_units, num_units)
        self._use_peepholes, self._leak = use_peepholes, leak
        self._ratio_on, self._learns_ratio = ratio_on, trainable_ratio_on
        self._periods = period_init_min, period_init_max

    def _gate(self, name: str, width: int, parts: list[Any], memory: Any = None) -> Any:
        joined = tf.concat([*parts, memory] if self._use_peepholes and memory is not None else parts, 1)
        kernel = self.add_weight(f"{name}/kernel", [joined.shape[1], width], tf.float32)
        return tf.matmul(joined, kernel) + self.add_weight(f"{name}/bias", [width], tf.float32, zeros_initializer)

    def _log_uniform(self, shape: Any, dtype: Any) -> Any:
        low, high = (tf.math.log(tf.cast(period, dtype)) for period in self._periods)
        return tf.exp(tf.random.uniform(shape, low, high, dtype))

    def _openness(self, time: Any) -> Any:
        size = [self.output_size]
        period = self.add_weight("period", size, tf.float32, self._log_uniform)
        phase = self.add_weight("phase", size, tf.float32, random_uniform_initializer(0.0, period))
        start = constant_initializer(self._ratio_on)
        ratio_on = self.add_weight("ratio_on", size, tf.float32, start, trainable=self._learns_ratio)
        shifted, length = time - tf.cast(phase, time.dtype), tf.cast(period, time.dtype)
        # The gradient goes through the remainder as if it were the time itself.
        cycle = tf.cast((tf.stop_gradient(shifted % length - shifted) + shifted) / length, tf.float32)
        rising = 2 * cycle / ratio_on
        return tf.where(cycle < 0.5 * ratio_on, rising, tf.where(cycle < ratio_on, 2 - rising, self._leak * cycle))

    def call(self, inputs: Any, state: Any = None, *args: Any, **kwargs: Any) -> Any:
        (time, features), (old_c, old_h), width = inputs, state, self.output_size
        admit, keep = tf.split(tf.sigmoid(self._gate("mask_gates", 2 * width, [features, old_h], old_c)), 2, 1)
        c = old_c * keep + admit * tf.tanh(self._gate("new_input", width, [features, old_h]))
        h = tf.tanh(c) * tf.sigmoid(self._gate("output_gate", width, [features, old_h], c))
        share = self._openness(time)
        h = share * h + (1 - share) * old_h
        return h, LSTMStateTuple(share * c + (1 - share) * old_c, h)
