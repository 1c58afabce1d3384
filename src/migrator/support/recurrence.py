"""Runs a cell along a sequence."""

from typing import Any

import tensorflow as tf

from .cells import _batch_of_zeros
from .scopes import get_variable_scope, name_scope, variable_scope
from .store import _naming


def _size_of(tensor: Any, axis: int) -> Any:
    return tf.shape(tensor)[axis] if tensor.shape[axis] is None else tensor.shape[axis]


def _start_state(cell: Any, initial_state: Any, batch_size: Any, dtype: Any) -> Any:
    if initial_state is not None:
        # An attention's alignment history is a TensorArray.
        return tf.nest.map_structure(
            lambda part: part if isinstance(part, tf.TensorArray) else tf.convert_to_tensor(part), initial_state
        )
    if dtype is None:
        raise ValueError("If there is no initial_state, you must give a dtype.")
    return cell.zero_state(batch_size, dtype)


def _advance(cell: Any, inputs: Any, state: Any, time: Any, lengths: Any) -> tuple[Any, Any]:
    """One step. Past its end, a sequence gives zeros and keeps its state."""
    output, new_state = cell(inputs, state)
    if lengths is None:
        return output, new_state
    running = time < tf.cast(lengths, tf.int32)

    def while_running(new: Any, old: Any) -> Any:
        return tf.raw_ops.Select(condition=running, x=new, y=old) if _has_rows(new) else new

    kept = map(while_running, tf.nest.flatten(new_state), tf.nest.flatten(state))
    output = tf.nest.map_structure(lambda value: while_running(value, tf.zeros_like(value)), output)
    return output, tf.nest.pack_sequence_as(new_state, list(kept))


def _swap_batch_and_time(tensor: Any) -> Any:
    return tf.transpose(tensor, [1, 0, *range(2, tensor.shape.rank)])


def dynamic_rnn(
    cell: Any,
    inputs: Any,
    sequence_length: Any = None,
    initial_state: Any = None,
    dtype: Any = None,
    parallel_iterations: Any = None,
    swap_memory: bool = False,
    time_major: bool = False,
    scope: Any = None,
) -> tuple[Any, Any]:
    series = [tf.convert_to_tensor(part) for part in tf.nest.flatten(inputs)]
    series = series if time_major else [_swap_batch_and_time(part) for part in series]
    steps, batch_size = _size_of(series[0], 0), _size_of(series[0], 1)
    last = steps
    if sequence_length is not None:  # Padding past the longest sequence is never read; the outputs there stay zero.
        last = tf.minimum(steps, tf.maximum(1, tf.reduce_max(tf.cast(sequence_length, tf.int32))))
    with variable_scope(scope or "rnn"):
        state = _start_state(cell, initial_state, batch_size, dtype)
        dtype = dtype or tf.nest.flatten(state)[0].dtype
        blanks = _batch_of_zeros(cell.output_size, batch_size, dtype)
        sources = [tf.TensorArray(part.dtype, steps, element_shape=part.shape[1:]).unstack(part) for part in series]
        sinks = [tf.TensorArray(dtype, steps, element_shape=blank.shape) for blank in tf.nest.flatten(blanks)]
        naming, names = _naming(), _naming().fork()
        layout = state

        def body(time: Any, sinks: list[Any], flat_state: list[Any]) -> tuple[Any, ...]:
            nonlocal layout
            naming.used, naming.opened = dict(names.used), dict(names.opened)  # eagerly, this runs for every step
            now = tf.nest.pack_sequence_as(inputs, [source.read(time) for source in sources])
            with name_scope("while"):
                output, layout = _advance(cell, now, tf.nest.pack_sequence_as(state, flat_state), time, sequence_length)
            sinks = [sink.write(time, part) for sink, part in zip(sinks, tf.nest.flatten(output), strict=True)]
            pairs = zip(tf.nest.flatten(layout), flat_state, strict=True)
            return (
                time + 1,
                sinks,
                [_shaped_like(new, old) for new, old in pairs],
            )

        start = (0, sinks, tf.nest.flatten(state))
        _, sinks, flat_state = tf.while_loop(
            lambda time, *_: time < last, body, start, parallel_iterations=parallel_iterations or 32
        )
    stacked = [sink.stack() for sink in sinks]
    stacked = [tf.ensure_shape(part, series[0].shape[:2].concatenate(part.shape[2:])) for part in stacked]
    outputs = stacked if time_major else [_swap_batch_and_time(part) for part in stacked]
    return tf.nest.pack_sequence_as(blanks, outputs), tf.nest.pack_sequence_as(layout, flat_state)


def static_rnn(
    cell: Any, inputs: Any, initial_state: Any = None, dtype: Any = None, sequence_length: Any = None, scope: Any = None
) -> tuple[list[Any], Any]:
    outputs = []
    with variable_scope(scope or "rnn") as opened:
        state = _start_state(cell, initial_state, _size_of(tf.nest.flatten(inputs)[0], 0), dtype)
        for time, now in enumerate(inputs):
            output, state = _advance(cell, now, state, time, sequence_length)
            outputs.append(output)
            opened.reuse_variables()
    return outputs, state


def _backwards(sequences: Any, lengths: Any, time_axis: int) -> Any:
    def reverse(tensor: Any) -> Any:
        if lengths is None:
            return tf.reverse(tensor, [time_axis])
        return tf.reverse_sequence(tensor, tf.cast(lengths, tf.int64), time_axis, 1 - time_axis)

    return tf.nest.map_structure(reverse, sequences)


def bidirectional_dynamic_rnn(
    cell_fw: Any,
    cell_bw: Any,
    inputs: Any,
    sequence_length: Any = None,
    initial_state_fw: Any = None,
    initial_state_bw: Any = None,
    dtype: Any = None,
    parallel_iterations: Any = None,
    swap_memory: bool = False,
    time_major: bool = False,
    scope: Any = None,
) -> tuple[Any, Any]:
    time_axis = 0 if time_major else 1
    options = {"sequence_length": sequence_length, "dtype": dtype, "time_major": time_major}
    with variable_scope(scope or "bidirectional_rnn"):
        forward, state_fw = dynamic_rnn(cell_fw, inputs, initial_state=initial_state_fw, scope="fw", **options)
        inputs = _backwards(inputs, sequence_length, time_axis)
        backward, state_bw = dynamic_rnn(cell_bw, inputs, initial_state=initial_state_bw, scope="bw", **options)
    return (forward, _backwards(backward, sequence_length, time_axis)), (state_fw, state_bw)


def static_bidirectional_rnn(
    cell_fw: Any,
    cell_bw: Any,
    inputs: Any,
    initial_state_fw: Any = None,
    initial_state_bw: Any = None,
    dtype: Any = None,
    sequence_length: Any = None,
    scope: Any = None,
) -> tuple[list[Any], Any, Any]:
    def reverse(steps: Any) -> list[Any]:
        if sequence_length is None:
            return list(reversed(steps))
        return list(tf.unstack(_backwards(tf.stack(steps), sequence_length, 0)))

    with variable_scope(scope or "bidirectional_rnn"):
        forward, state_fw = static_rnn(cell_fw, inputs, initial_state_fw, dtype, sequence_length, "fw")
        backward, state_bw = static_rnn(cell_bw, reverse(inputs), initial_state_bw, dtype, sequence_length, "bw")
    return [tf.concat(pair, -1) for pair in zip(forward, reverse(backward), strict=True)], state_fw, state_bw


def stack_bidirectional_dynamic_rnn(
    cells_fw: Any,
    cells_bw: Any,
    inputs: Any,
    initial_states_fw: Any = None,
    initial_states_bw: Any = None,
    dtype: Any = None,
    sequence_length: Any = None,
    parallel_iterations: Any = None,
    time_major: bool = False,
    scope: Any = None,
    swap_memory: bool = False,
) -> tuple[Any, Any, Any]:
    """Each layer reads both directions of the one below."""
    starts = [given or [None] * len(cells_fw) for given in (initial_states_fw, initial_states_bw)]
    finals = []
    with variable_scope(scope or "stack_bidirectional_rnn"):
        for index, (forward, backward, start_fw, start_bw) in enumerate(zip(cells_fw, cells_bw, *starts, strict=True)):
            with variable_scope(f"cell_{index}"):
                outputs, states = bidirectional_dynamic_rnn(
                    forward, backward, inputs, sequence_length, start_fw, start_bw, dtype, time_major=time_major
                )
            inputs = tf.concat(outputs, 2)
            finals.append(states)
    states_fw, states_bw = zip(*finals, strict=True)
    return inputs, states_fw, states_bw


def rnn_decoder(
    decoder_inputs: Any, initial_state: Any, cell: Any, loop_function: Any = None, scope: Any = None
) -> tuple[list[Any], Any]:
    """`loop_function(output, index)`, if given, makes each input after the first from the output before it."""
    outputs: list[Any] = []
    state = initial_state
    with variable_scope(scope or "rnn_decoder"):
        for index, now in enumerate(decoder_inputs):
            if index and loop_function is not None:
                with variable_scope("loop_function", reuse=True):
                    now = loop_function(outputs[-1], index)
            output, state = cell(now, state)
            outputs.append(output)
            get_variable_scope().reuse_variables()
    return outputs, state


def stack_bidirectional_rnn(
    cells_fw: Any,
    cells_bw: Any,
    inputs: Any,
    initial_states_fw: Any = None,
    initial_states_bw: Any = None,
    dtype: Any = None,
    sequence_length: Any = None,
    scope: Any = None,
) -> tuple[Any, Any, Any]:
    starts = [given or [None] * len(cells_fw) for given in (initial_states_fw, initial_states_bw)]
    finals = []
    with variable_scope(scope or "stack_bidirectional_rnn"):
        for index, (forward, backward, start_fw, start_bw) in enumerate(zip(cells_fw, cells_bw, *starts, strict=True)):
            inputs, *states = static_bidirectional_rnn(
                forward, backward, inputs, start_fw, start_bw, dtype, sequence_length, f"cell_{index}"
            )
            finals.append(states)
    states_fw, states_bw = zip(*finals, strict=True)
    return inputs, states_fw, states_bw


def transpose_batch_time(x: Any) -> Any:
    return _swap_batch_and_time(x) if x.shape.rank > 1 else x


def raw_rnn(
    cell: Any, loop_fn: Any, parallel_iterations: Any = None, swap_memory: bool = False, scope: Any = None
) -> tuple[Any, Any, Any]:
    """Steps a cell for as long as `loop_fn` says. Returns TensorArrays of what it emitted, the state and its own."""
    with variable_scope(scope or "rnn"):
        finished, inputs, state, emitted, own = loop_fn(tf.constant(0), None, None, None)
        inputs, state = tf.nest.map_structure(tf.convert_to_tensor, (inputs, state))
        batch_size = _size_of(tf.nest.flatten(inputs)[0], 0)
        if emitted is None:
            blanks = _batch_of_zeros(cell.output_size, batch_size, tf.nest.flatten(state)[0].dtype)
        else:
            blanks = tf.nest.map_structure(
                lambda row: tf.repeat(tf.zeros_like(row)[tf.newaxis], batch_size, 0), emitted
            )
        sinks = tf.nest.map_structure(
            lambda blank: tf.TensorArray(blank.dtype, 0, True, element_shape=blank.shape), blanks
        )
        naming, names = _naming(), _naming().fork()

        def body(time: Any, finished: Any, inputs: Any, sinks: Any, state: Any, own: Any) -> tuple[Any, ...]:
            naming.used, naming.opened = dict(names.used), dict(names.opened)  # eagerly, this runs for every step
            ended, next_inputs, next_state, emit, next_own = loop_fn(time + 1, *cell(inputs, state), own)

            def unless_finished(old: Any, new: Any) -> Any:
                return tf.raw_ops.Select(condition=finished, x=old, y=new) if _has_rows(new) else new

            emit, next_state = tf.nest.map_structure(unless_finished, (blanks, state), (emit, next_state))
            sinks = tf.nest.map_structure(lambda sink, part: sink.write(time, part), sinks, emit)
            old, new = (finished, inputs, state), (finished | ended, next_inputs, next_state)
            finished, inputs, state = tf.nest.map_structure(_shaped_like, new, old)
            return time + 1, finished, inputs, sinks, state, own if next_own is None else next_own

        start = (
            tf.constant(0),
            tf.convert_to_tensor(finished),
            inputs,
            sinks,
            state,
            tf.constant(0) if own is None else own,
        )
        *_, sinks, state, last = tf.while_loop(lambda _, finished, *__: ~tf.reduce_all(finished), body, start)
    return sinks, state, None if own is None else last


def _has_rows(value: Any) -> bool:
    return not isinstance(value, tf.TensorArray) and value.shape.rank != 0


def _shaped_like(new: Any, old: Any) -> Any:
    return new if isinstance(new, tf.TensorArray) or old.shape.rank is None else tf.ensure_shape(new, old.shape)
