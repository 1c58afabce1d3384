"""Recurrent cells with TensorFlow 1's gate order, forget bias and GRU formula, which are not Keras's."""

import contextlib
import functools
import itertools
from collections.abc import Iterator
from typing import Any, NamedTuple

import tensorflow as tf

from .initializers import constant_initializer, zeros_initializer
from .layers import Layer, _activation
from .nests import _as_list, _leaves, _map_nest
from .scopes import get_variable_scope, variable_scope
from .shapes import whole_sizes
from .specs import _marks
from .store import _context

_SEEDS_APART = 1000  # so that wrappers whose seeds are 1, 2 and 3 share no masks


class LSTMStateTuple(NamedTuple):
    c: Any
    h: Any

    @property
    def dtype(self) -> Any:
        return self.c.dtype


def _batch_of_zeros(sizes: Any, batch_size: Any, dtype: Any) -> Any:
    is_vector = tf.is_tensor(batch_size) and batch_size.shape.rank == 1  # as `tf.shape(x)[:1]` is
    batch = tf.unstack(batch_size) if is_vector else _as_list(batch_size)
    state = _map_nest(lambda size: tf.zeros([*batch, *tf.TensorShape(whole_sizes(size))], dtype), sizes)
    for member in _leaves(state) if not any(map(tf.is_tensor, batch)) else ():
        if tf.is_symbolic_tensor(member):
            _marks(member)["is_zeros"] = True  # A step may be fed the other members alone.
    return state


class RNNCell(Layer):
    """A subclass gives state_size, output_size, and call(inputs, state), which returns (output, new state)."""

    state_size: Any
    output_size: Any
    _is_numbered = False  # Whether the next cell of its kind in the same scope gets another name.

    def __call__(self, inputs: Any, state: Any = None, *args: Any, scope: Any = None, **kwargs: Any) -> Any:
        scope = args[0] if args else scope
        with contextlib.nullcontext() if scope or self._is_numbered else variable_scope(get_variable_scope()):
            return super().__call__(inputs, state, scope=scope, **kwargs)

    def _getter(self) -> Any:
        """A cell's variables include those that its `call` takes from get_variable."""

        def hold(getter: Any, *args: Any, **kwargs: Any) -> Any:
            var = getter(*args, **kwargs)
            return self._hold(var) if isinstance(var, tf.Variable) else var

        return hold

    def zero_state(self, batch_size: Any, dtype: Any) -> Any:
        return _batch_of_zeros(self.state_size, batch_size, dtype)

    def get_initial_state(self, inputs: Any = None, batch_size: Any = None, dtype: Any = None) -> Any:
        if inputs is not None:
            batch_size, dtype = inputs.shape[0] or tf.shape(inputs)[0], inputs.dtype
        return self.zero_state(batch_size, dtype)


class LayerRNNCell(RNNCell):
    _is_numbered = True


def _affine(parts: list[Any], kernel: Any, bias: Any) -> Any:
    return tf.nn.bias_add(tf.matmul(tf.concat(parts, 1), kernel), bias)


class BasicRNNCell(LayerRNNCell):
    def __init__(
        self,
        num_units: int,
        activation: Any = None,
        reuse: Any = None,
        name: Any = None,
        dtype: Any = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(name=name, dtype=dtype, _reuse=reuse, **kwargs)
        self.state_size = self.output_size = self._num_units = num_units
        self._activation = _activation(activation, tf.tanh)

    def build(self, input_shape: Any) -> None:
        self._kernel = self.add_weight("kernel", [input_shape[-1] + self._num_units, self._num_units])
        self._bias = self.add_weight("bias", [self._num_units], initializer=zeros_initializer)

    def call(self, inputs: Any, state: Any = None, *args: Any, **kwargs: Any) -> Any:
        output = self._activation(_affine([inputs, state], self._kernel, self._bias))
        return output, output


class GRUCell(LayerRNNCell):
    def __init__(
        self,
        num_units: int,
        activation: Any = None,
        reuse: Any = None,
        kernel_initializer: Any = None,
        bias_initializer: Any = None,
        name: Any = None,
        dtype: Any = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(name=name, dtype=dtype, _reuse=reuse, **kwargs)
        self.state_size = self.output_size = self._num_units = num_units
        self._activation = _activation(activation, tf.tanh)
        self._kernel_initializer, self._bias_initializer = kernel_initializer, bias_initializer

    def build(self, input_shape: Any) -> None:
        def add(part: str, width: int, bias: float) -> tuple[Any, Any]:
            shape = [input_shape[-1] + self._num_units, width]
            kernel = self.add_weight(f"{part}/kernel", shape, initializer=self._kernel_initializer)
            initializer = self._bias_initializer or constant_initializer(bias)
            return kernel, self.add_weight(f"{part}/bias", [width], initializer=initializer)

        self._gates, self._candidate = add("gates", 2 * self._num_units, 1.0), add("candidate", self._num_units, 0.0)

    def call(self, inputs: Any, state: Any = None, *args: Any, **kwargs: Any) -> Any:
        reset, keep = tf.split(tf.sigmoid(_affine([inputs, state], *self._gates)), 2, 1)
        output = keep * state + (1 - keep) * self._activation(_affine([inputs, reset * state], *self._candidate))
        return output, output


class LSTMCell(LayerRNNCell):
    _peephole_order = "fio"

    def __init__(
        self,
        num_units: int,
        use_peepholes: bool = False,
        cell_clip: Any = None,
        initializer: Any = None,
        num_proj: int | None = None,
        proj_clip: Any = None,
        num_unit_shards: Any = None,
        num_proj_shards: Any = None,
        forget_bias: float = 1.0,
        state_is_tuple: bool = True,
        activation: Any = None,
        reuse: Any = None,
        name: Any = None,
        dtype: Any = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(name=name, dtype=dtype, _reuse=reuse, **kwargs)
        self._num_units, self._num_proj, self._use_peepholes = num_units, num_proj, use_peepholes
        self._cell_clip, self._proj_clip, self._forget_bias = cell_clip, proj_clip, forget_bias
        self._initializer, self._state_is_tuple = initializer, state_is_tuple
        self._activation = _activation(activation, tf.tanh)
        self.output_size = num_proj or num_units
        self.state_size = (
            LSTMStateTuple(num_units, self.output_size) if state_is_tuple else num_units + self.output_size
        )

    def build(self, input_shape: Any) -> None:
        units, start = self._num_units, self._initializer
        self._kernel = self.add_weight("kernel", [input_shape[-1] + self.output_size, 4 * units], initializer=start)
        self._bias = self.add_weight("bias", [4 * units], initializer=zeros_initializer)
        gates = self._peephole_order if self._use_peepholes else ""
        self._peepholes = {gate: self.add_weight(f"w_{gate}_diag", [units], initializer=start) for gate in gates}
        if self._num_proj:
            self._projection = self.add_weight("projection/kernel", [units, self._num_proj], initializer=start)

    def _clipped(self, c: Any) -> Any:
        return tf.clip_by_value(c, -self._cell_clip, self._cell_clip)

    def call(self, inputs: Any, state: Any = None, *args: Any, **kwargs: Any) -> Any:
        c, h = self._unpacked(state)
        admit, candidate, forget, emit = tf.split(_affine([inputs, h], self._kernel, self._bias), 4, 1)
        forget += self._forget_bias
        if self._peepholes:
            forget, admit = forget + self._peepholes["f"] * c, admit + self._peepholes["i"] * c
        c = tf.sigmoid(forget) * c + tf.sigmoid(admit) * self._activation(candidate)
        if self._cell_clip is not None:
            c = self._clipped(c)
        h = tf.sigmoid(emit + self._peepholes["o"] * c if self._peepholes else emit) * self._activation(c)
        return self._projected(c, h)

    def _unpacked(self, state: Any) -> Any:
        return state if self._state_is_tuple else tf.split(state, [self._num_units, self.output_size], 1)

    def _projected(self, c: Any, h: Any) -> tuple[Any, Any]:
        if self._num_proj:
            h = tf.matmul(h, self._projection)
            if self._proj_clip is not None:
                h = tf.clip_by_value(h, -self._proj_clip, self._proj_clip)
        return h, LSTMStateTuple(c, h) if self._state_is_tuple else tf.concat([c, h], 1)


class BasicLSTMCell(LSTMCell):
    def __init__(
        self,
        num_units: int,
        forget_bias: float = 1.0,
        state_is_tuple: bool = True,
        activation: Any = None,
        reuse: Any = None,
        name: Any = None,
        dtype: Any = None,
        **kwargs: Any,
    ) -> None:
        kwargs |= {"activation": activation, "reuse": reuse, "name": name, "dtype": dtype}
        super().__init__(num_units, forget_bias=forget_bias, state_is_tuple=state_is_tuple, **kwargs)


class NASCell(LayerRNNCell):
    """The cell of Zoph and Le, "Neural Architecture Search with Reinforcement Learning"."""

    def __init__(
        self, num_units: int, num_proj: int | None = None, use_bias: bool = False, reuse: Any = None, **kwargs: Any
    ) -> None:
        super().__init__(_reuse=reuse, **kwargs)
        self._num_units, self._num_proj, self._use_bias = num_units, num_proj, use_bias
        self.output_size = num_proj or num_units
        self.state_size = LSTMStateTuple(num_units, self.output_size)

    def build(self, input_shape: Any) -> None:
        width = 8 * self._num_units
        self._recurrent_kernel = self.add_weight("recurrent_kernel", [self.output_size, width])
        self._kernel = self.add_weight("kernel", [input_shape[-1], width])
        self._bias = self.add_weight("bias", [width], initializer=zeros_initializer) if self._use_bias else 0.0
        if self._num_proj:
            self._projection = self.add_weight("projection_weights", [self._num_units, self._num_proj])

    def call(self, inputs: Any, state: Any = None, *args: Any, **kwargs: Any) -> Any:
        c, h = state
        new = tf.split(tf.matmul(inputs, self._kernel), 8, 1)
        old = tf.split(tf.matmul(h, self._recurrent_kernel) + self._bias, 8, 1)
        squash = (tf.sigmoid, tf.nn.relu, tf.sigmoid, tf.nn.relu, tf.tanh, tf.sigmoid, tf.tanh, tf.sigmoid)
        leaf = [squash[i](new[i] * old[i] if i == 3 else new[i] + old[i]) for i in range(8)]
        c = tf.tanh(tf.tanh(leaf[0] * leaf[1]) + c) * tf.tanh(leaf[2] + leaf[3])
        h = tf.tanh(c * tf.tanh(tf.tanh(leaf[4] * leaf[5]) + tf.sigmoid(leaf[6] + leaf[7])))
        if self._num_proj:
            h = tf.matmul(h, self._projection)
        return h, LSTMStateTuple(c, h)


class MultiRNNCell(RNNCell):
    def __init__(self, cells: Any, state_is_tuple: bool = True) -> None:
        super().__init__()
        self._cells, self._state_is_tuple = list(cells), state_is_tuple

    @functools.cached_property
    def state_size(self) -> Any:
        sizes = tuple(cell.state_size for cell in self._cells)
        return sizes if self._state_is_tuple else sum(sizes)

    @functools.cached_property
    def output_size(self) -> Any:
        return self._cells[-1].output_size

    def _held(self) -> list[Any]:
        return [var for cell in self._cells if isinstance(cell, Layer) for var in cell.variables]

    def zero_state(self, batch_size: Any, dtype: Any) -> Any:
        states = tuple(cell.zero_state(batch_size, dtype) for cell in self._cells)
        return states if self._state_is_tuple else tf.concat(states, 1)

    def call(self, inputs: Any, state: Any = None, *args: Any, **kwargs: Any) -> Any:
        states = list(state if self._state_is_tuple else tf.split(state, [cell.state_size for cell in self._cells], 1))
        for index, cell in enumerate(self._cells):
            with variable_scope(f"cell_{index}"):
                inputs, states[index] = cell(inputs, states[index])
        return inputs, tuple(states) if self._state_is_tuple else tf.concat(states, 1)


class _CellWrapper(RNNCell):
    def __init__(self, cell: Any, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.cell = self.wrapped_cell = self._cell = cell

    @functools.cached_property
    def state_size(self) -> Any:
        return self.cell.state_size

    @functools.cached_property
    def output_size(self) -> Any:
        return self.cell.output_size

    def zero_state(self, batch_size: Any, dtype: Any) -> Any:
        return self.cell.zero_state(batch_size, dtype)


class DropoutWrapper(_CellWrapper):
    """Drops inputs, outputs and state, but never an LSTM's memory."""

    def __init__(
        self,
        cell: Any,
        input_keep_prob: Any = 1.0,
        output_keep_prob: Any = 1.0,
        state_keep_prob: Any = 1.0,
        variational_recurrent: bool = False,
        input_size: Any = None,
        dtype: Any = None,
        seed: int | None = None,
    ) -> None:
        super().__init__(cell)
        self._input_keep_prob, self._output_keep_prob = input_keep_prob, output_keep_prob
        self._state_keep_prob, self._seed = state_keep_prob, seed
        self._input_noise = self._output_noise = self._state_noise = None
        if variational_recurrent:
            if tf.executing_eagerly() and _context.step is None:
                raise NotImplementedError("Make a variational wrapper in the step, or its masks would never change")
            seeds = self._seeds()

            def draw(size: Any) -> Any:
                """One mask serves every example and every time step."""
                return tf.random.uniform([1, *tf.TensorShape(whole_sizes(size))], dtype=dtype, seed=next(seeds))

            self._input_noise = None if input_size is None else _map_nest(draw, input_size)
            self._state_noise, self._output_noise = _map_nest(draw, cell.state_size), _map_nest(draw, cell.output_size)

    def _seeds(self) -> Iterator[int | None]:
        """One for each mask. With the same seed, the output would be dropped just where the input was."""
        return itertools.repeat(None) if self._seed is None else itertools.count(self._seed * _SEEDS_APART)

    def _drop(self, values: Any, keep_prob: Any, noise: Any, seeds: Iterator[int | None]) -> Any:
        if not tf.is_tensor(keep_prob) and keep_prob == 1:
            return values
        if isinstance(values, LSTMStateTuple):
            return values._replace(h=self._drop(values.h, keep_prob, noise and noise[1], seeds))
        if isinstance(values, (list, tuple)):
            parts = [self._drop(value, keep_prob, noise and noise[index], seeds) for index, value in enumerate(values)]
            return type(values)(*parts) if hasattr(values, "_fields") else type(values)(parts)
        if noise is not None:
            return values / keep_prob * tf.floor(keep_prob + noise)
        return tf.nn.dropout(values, 1 - keep_prob, seed=next(seeds))

    def __call__(self, inputs: Any, state: Any = None, *args: Any, **kwargs: Any) -> Any:
        seeds = self._seeds()
        inputs = self._drop(inputs, self._input_keep_prob, self._input_noise, seeds)
        output, state = self.cell(inputs, state, *args, **kwargs)
        output = self._drop(output, self._output_keep_prob, self._output_noise, seeds)
        return output, self._drop(state, self._state_keep_prob, self._state_noise, seeds)


class ResidualWrapper(_CellWrapper):
    def __init__(self, cell: Any, residual_fn: Any = None) -> None:
        super().__init__(cell)
        self._combine = residual_fn or (lambda inputs, outputs: tf.nest.map_structure(tf.add, inputs, outputs))

    def __call__(self, inputs: Any, state: Any = None, *args: Any, **kwargs: Any) -> Any:
        output, state = self.cell(inputs, state, *args, **kwargs)
        return self._combine(inputs, output), state


class DeviceWrapper(_CellWrapper):
    def __init__(self, cell: Any, device: Any) -> None:
        super().__init__(cell)
        self._device = device

    def __call__(self, inputs: Any, state: Any = None, *args: Any, **kwargs: Any) -> Any:
        with tf.device(self._device):
            return self.cell(inputs, state, *args, **kwargs)


class OutputProjectionWrapper(_CellWrapper):
    def __init__(self, cell: Any, output_size: int, activation: Any = None, reuse: Any = None) -> None:
        super().__init__(cell, _reuse=reuse)
        self.output_size, self._activation = output_size, _activation(activation)

    def call(self, inputs: Any, state: Any = None, *args: Any, **kwargs: Any) -> Any:
        output, state = self.cell(inputs, state)
        kernel = self.add_weight("kernel", [output.shape[-1], self.output_size])
        bias = self.add_weight("bias", [self.output_size], initializer=zeros_initializer)
        return self._activation(_affine([output], kernel, bias)), state


class LSTMBlockCell(LSTMCell):
    """An LSTMCell under other argument names. A negative `cell_clip` clips nothing."""

    _peephole_order = "ifo"

    def __init__(
        self,
        num_units: int,
        forget_bias: float = 1.0,
        cell_clip: Any = None,
        use_peephole: bool = False,
        dtype: Any = None,
        reuse: Any = None,
        name: Any = "lstm_cell",
    ) -> None:
        clip = cell_clip if cell_clip is not None and cell_clip > 0 else None
        super().__init__(num_units, use_peephole, clip, forget_bias=forget_bias, reuse=reuse, name=name, dtype=dtype)

    def _clipped(self, c: Any) -> Any:
        """The fused kernel's gradient ignored the clipping."""
        return c + tf.stop_gradient(super()._clipped(c) - c)
