"""The encoder-decoder models of tf.contrib.legacy_seq2seq, which take a list with a tensor for each step."""

import copy
from typing import Any

import tensorflow as tf

from .cells import OutputProjectionWrapper
from .contrib_cells import EmbeddingWrapper, rnn_linear
from .ops import xw_plus_b
from .recurrence import rnn_decoder, static_rnn
from .scopes import get_variable_scope, name_scope, variable_scope
from .sequence_losses import legacy_sequence_loss, sequence_loss_by_example
from .variables import get_variable


def basic_rnn_seq2seq(
    encoder_inputs: Any, decoder_inputs: Any, cell: Any, dtype: Any = tf.float32, scope: Any = None
) -> tuple[list[Any], Any]:
    with variable_scope(scope or "basic_rnn_seq2seq"):
        _, state = static_rnn(copy.deepcopy(cell), encoder_inputs, dtype=dtype)
        return rnn_decoder(decoder_inputs, state, cell)


def tied_rnn_seq2seq(
    encoder_inputs: Any,
    decoder_inputs: Any,
    cell: Any,
    loop_function: Any = None,
    dtype: Any = tf.float32,
    scope: Any = None,
) -> tuple[list[Any], Any]:
    """The encoder and the decoder share their variables."""
    scope = scope or "tied_rnn_seq2seq"
    with variable_scope("combined_tied_rnn_seq2seq") as opened:
        _, state = static_rnn(cell, encoder_inputs, dtype=dtype, scope=scope)
        opened.reuse_variables()
        return rnn_decoder(decoder_inputs, state, cell, loop_function, scope)


def _embedded_steps(
    table: Any, symbols: Any, projection: Any, feed_previous: Any, trains_table: bool
) -> tuple[list[Any], Any]:
    """A decoder's inputs and its loop function. Under `feed_previous`, the likeliest symbol replaces the given one."""

    def feed_back(output: Any, index: int) -> Any:
        likeliest = tf.argmax(output if projection is None else xw_plus_b(output, *projection), 1)
        chosen = tf.gather(table, likeliest)
        if not tf.is_tensor(feed_previous):
            return chosen if trains_table else tf.stop_gradient(chosen)
        # All rows come from one side. Unlike tf.cond, this keeps the table's gradient sparse.
        given = tf.where(feed_previous, 0, tf.size(likeliest))
        rows = [tf.gather(table, symbols[index][:given]), tf.stop_gradient(chosen[given:])]
        return tf.ensure_shape(tf.concat(rows, 0), chosen.shape)

    inputs = [tf.gather(table, step) for step in symbols]
    return inputs, feed_back if tf.is_tensor(feed_previous) or feed_previous else None


def _encode_symbols(cell: Any, symbols: Any, count: int, embedding_size: int) -> tuple[list[Any], Any]:
    encoder = EmbeddingWrapper(copy.deepcopy(cell), count, embedding_size)
    return static_rnn(encoder, symbols, dtype=get_variable_scope().dtype)


def embedding_rnn_decoder(
    decoder_inputs: Any,
    initial_state: Any,
    cell: Any,
    num_symbols: int,
    embedding_size: int,
    output_projection: Any = None,
    feed_previous: Any = False,
    update_embedding_for_previous: bool = True,
    scope: Any = None,
) -> tuple[list[Any], Any]:
    with variable_scope(scope or "embedding_rnn_decoder"):
        table = get_variable("embedding", [num_symbols, embedding_size])
        inputs, loop = _embedded_steps(
            table, decoder_inputs, output_projection, feed_previous, update_embedding_for_previous
        )
        return rnn_decoder(inputs, initial_state, cell, loop)


def embedding_rnn_seq2seq(
    encoder_inputs: Any,
    decoder_inputs: Any,
    cell: Any,
    num_encoder_symbols: int,
    num_decoder_symbols: int,
    embedding_size: int,
    output_projection: Any = None,
    feed_previous: Any = False,
    dtype: Any = None,
    scope: Any = None,
) -> tuple[list[Any], Any]:
    with variable_scope(scope or "embedding_rnn_seq2seq", dtype=dtype):
        _, state = _encode_symbols(cell, encoder_inputs, num_encoder_symbols, embedding_size)
        if output_projection is None:
            cell = OutputProjectionWrapper(cell, num_decoder_symbols)
        return embedding_rnn_decoder(
            decoder_inputs, state, cell, num_decoder_symbols, embedding_size, output_projection, feed_previous
        )


def embedding_tied_rnn_seq2seq(
    encoder_inputs: Any,
    decoder_inputs: Any,
    cell: Any,
    num_symbols: int,
    embedding_size: int,
    num_decoder_symbols: int | None = None,
    output_projection: Any = None,
    feed_previous: Any = False,
    dtype: Any = None,
    scope: Any = None,
) -> tuple[list[Any], Any]:
    with variable_scope(scope or "embedding_tied_rnn_seq2seq", dtype=dtype) as opened:
        table = get_variable("embedding", [num_symbols, embedding_size])
        if output_projection is None:
            cell = OutputProjectionWrapper(cell, num_decoder_symbols or num_symbols)
        inputs, loop = _embedded_steps(table, decoder_inputs, output_projection, feed_previous, True)
        return tied_rnn_seq2seq([tf.gather(table, step) for step in encoder_inputs], inputs, cell, loop, opened.dtype)


def attention_decoder(
    decoder_inputs: Any,
    initial_state: Any,
    attention_states: Any,
    cell: Any,
    output_size: int | None = None,
    num_heads: int = 1,
    loop_function: Any = None,
    dtype: Any = None,
    scope: Any = None,
    initial_state_attention: bool = False,
) -> tuple[list[Any], Any]:
    """Each step reads `attention_states` by its new state. What it reads joins its output and the next input."""
    memory, state = tf.convert_to_tensor(attention_states), initial_state
    width = memory.shape[2]
    with variable_scope(scope or "attention_decoder", dtype=dtype) as opened:
        heads = [
            (memory @ get_variable(f"AttnW_{head}", [1, 1, width, width])[0], get_variable(f"AttnV_{head}", [width]))
            for head in range(num_heads)
        ]

        def read(state: Any, reuse: bool) -> list[Any]:
            contexts = []
            for head, (keys, direction) in enumerate(heads):
                with variable_scope(f"Attention_{head}", reuse=reuse):
                    query = rnn_linear(tf.nest.flatten(state), width, True)[:, tf.newaxis]
                weights = tf.nn.softmax(tf.reduce_sum(direction * tf.tanh(keys + query), 2))
                contexts.append(tf.reduce_sum(weights[..., tf.newaxis] * memory, 1))
            return contexts

        contexts = read(state, False) if initial_state_attention else [tf.zeros_like(memory[:, 0])] * num_heads
        outputs: list[Any] = []
        for index, now in enumerate(decoder_inputs):
            if index and loop_function is not None:
                with variable_scope("loop_function", reuse=True):
                    now = loop_function(outputs[-1], index)
            output, state = cell(rnn_linear([now, *contexts], now.shape[1], True), state)
            contexts = read(state, initial_state_attention)
            with variable_scope("AttnOutputProjection"):
                outputs.append(rnn_linear([output, *contexts], output_size or cell.output_size, True))
            opened.reuse_variables()
    return outputs, state


def embedding_attention_decoder(
    decoder_inputs: Any,
    initial_state: Any,
    attention_states: Any,
    cell: Any,
    num_symbols: int,
    embedding_size: int,
    num_heads: int = 1,
    output_size: int | None = None,
    output_projection: Any = None,
    feed_previous: Any = False,
    update_embedding_for_previous: bool = True,
    dtype: Any = None,
    scope: Any = None,
    initial_state_attention: bool = False,
) -> tuple[list[Any], Any]:
    with variable_scope(scope or "embedding_attention_decoder", dtype=dtype):
        table = get_variable("embedding", [num_symbols, embedding_size])
        inputs, loop = _embedded_steps(
            table, decoder_inputs, output_projection, feed_previous, update_embedding_for_previous
        )
        return attention_decoder(
            inputs,
            initial_state,
            attention_states,
            cell,
            output_size,
            num_heads,
            loop,
            None,
            None,
            initial_state_attention,
        )


def embedding_attention_seq2seq(
    encoder_inputs: Any,
    decoder_inputs: Any,
    cell: Any,
    num_encoder_symbols: int,
    num_decoder_symbols: int,
    embedding_size: int,
    num_heads: int = 1,
    output_projection: Any = None,
    feed_previous: Any = False,
    dtype: Any = None,
    scope: Any = None,
    initial_state_attention: bool = False,
) -> tuple[list[Any], Any]:
    with variable_scope(scope or "embedding_attention_seq2seq", dtype=dtype):
        encoded, state = _encode_symbols(cell, encoder_inputs, num_encoder_symbols, embedding_size)
        if output_projection is None:
            cell = OutputProjectionWrapper(cell, num_decoder_symbols)
        return embedding_attention_decoder(
            decoder_inputs,
            state,
            tf.stack(encoded, 1),
            cell,
            num_decoder_symbols,
            embedding_size,
            num_heads,
            output_projection=output_projection,
            feed_previous=feed_previous,
            initial_state_attention=initial_state_attention,
        )


def model_with_buckets(
    encoder_inputs: Any,
    decoder_inputs: Any,
    targets: Any,
    weights: Any,
    buckets: Any,
    seq2seq: Any,
    softmax_loss_function: Any = None,
    per_example_loss: bool = False,
    name: Any = None,
) -> tuple[list[Any], list[Any]]:
    """The outputs and the loss of one model, unrolled to each pair of lengths in `buckets`."""
    if len(encoder_inputs) < buckets[-1][0] or min(len(targets), len(weights)) < buckets[-1][1]:
        raise ValueError("There must be enough inputs, targets and weights for the last bucket")
    score: Any = sequence_loss_by_example if per_example_loss else legacy_sequence_loss
    outputs, losses = [], []
    with name_scope(name, "model_with_buckets"):
        for index, (source, target) in enumerate(buckets):
            with variable_scope(get_variable_scope(), reuse=index > 0):
                logits, _ = seq2seq(encoder_inputs[:source], decoder_inputs[:target])
                outputs.append(logits)
                losses.append(
                    score(logits, targets[:target], weights[:target], softmax_loss_function=softmax_loss_function)
                )
    return outputs, losses
