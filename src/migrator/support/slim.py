"""The layers of tf.contrib.layers and slim, with their own defaults and variable names."""

import functools
from collections.abc import Callable
from typing import Any

import tensorflow as tf

from .arg_scopes import add_arg_scope
from .collected import GraphKeys
from .end_points import collect_named_outputs
from .initializers import xavier_initializer, zeros_initializer
from .kernels import _add_bias, _convolve, _convolve_back, _dense, _drop, _flatten, _pool, _separable, _sizes
from .layers import _weight
from .scopes import get_variable_scope, name_scope, variable_scope
from .slim_variables import model_variable

_XAVIER = xavier_initializer()


def _slim_weight(
    given: dict[str, Any], name: str, shape: Any, initializer: Any, regularizer: Any = None, trainable: bool = True
) -> Any:
    """A variable of the layer that was called with the arguments `given`."""
    extra = given["variables_collections"]
    extra = extra.get(name) if isinstance(extra, dict) else extra
    keys = [
        GraphKeys.GLOBAL_VARIABLES,
        GraphKeys.MODEL_VARIABLES,
        *([extra] if isinstance(extra, str) else extra or ()),
    ]
    dtype, trainable = given.get("weights_dtype", given["inputs"].dtype), trainable and given["trainable"]
    return _weight(name, shape, dtype, initializer, regularizer, trainable=trainable, collections=keys)


def _slim_kernel(given: dict[str, Any], shape: list[Any], name: str = "weights") -> Any:
    return _slim_weight(given, name, shape, given["weights_initializer"], given["weights_regularizer"])


def _slim_output(given: dict[str, Any], outputs: Any) -> Any:
    if given.get("activation_fn") is not None:
        outputs = given["activation_fn"](outputs)
    return collect_named_outputs(given["outputs_collections"], get_variable_scope().name, outputs)


def _named_output(given: dict[str, Any], open_scope: Any, default_name: str, outputs: Any) -> Any:
    """The output of a layer that has no variables, and so needs its scope only to name an end point."""
    if not given["outputs_collections"]:
        return outputs
    with open_scope(given["scope"], default_name) as scope:
        return collect_named_outputs(given["outputs_collections"], getattr(scope, "name", scope), outputs)


def _channels_first(given: dict[str, Any]) -> bool:
    return str(given.get("data_format")).startswith("NC")


def _channels(given: dict[str, Any], tensor: Any) -> Any:
    return tensor.shape[1 if _channels_first(given) else -1]


def _bias_or_normalizer(given: dict[str, Any], outputs: Any) -> Any:
    if given["normalizer_fn"] is not None:
        outputs = given["normalizer_fn"](outputs, **(given["normalizer_params"] or {}))
    elif given["biases_initializer"] is not None:
        shape = [_channels(given, outputs)]
        bias = _slim_weight(given, "biases", shape, given["biases_initializer"], given["biases_regularizer"])
        outputs = _add_bias(outputs, bias, _channels_first(given))
    return _slim_output(given, outputs)


@add_arg_scope
def slim_fully_connected(
    inputs: Any,
    num_outputs: int,
    activation_fn: Any = tf.nn.relu,
    normalizer_fn: Any = None,
    normalizer_params: Any = None,
    weights_initializer: Any = _XAVIER,
    weights_regularizer: Any = None,
    biases_initializer: Any = zeros_initializer,
    biases_regularizer: Any = None,
    reuse: Any = None,
    variables_collections: Any = None,
    outputs_collections: Any = None,
    trainable: bool = True,
    scope: Any = None,
) -> Any:
    inputs = tf.convert_to_tensor(inputs)
    given = dict(locals())
    with variable_scope(scope, "fully_connected", reuse=reuse):
        return _bias_or_normalizer(given, _dense(inputs, _slim_kernel(given, [inputs.shape[-1], num_outputs])))


slim_linear = functools.partial(slim_fully_connected, activation_fn=None)
slim_relu = functools.partial(slim_fully_connected, activation_fn=tf.nn.relu)
slim_relu6 = functools.partial(slim_fully_connected, activation_fn=tf.nn.relu6)


def _slim_convolution(name: str) -> Callable[..., Any]:
    """The convolutions differ only in being separate entries in an arg_scope, and in the name that repeat uses."""

    def convolution(
        inputs: Any,
        num_outputs: int,
        kernel_size: Any,
        stride: Any = 1,
        padding: str = "SAME",
        data_format: str | None = None,
        rate: Any = 1,
        activation_fn: Any = tf.nn.relu,
        normalizer_fn: Any = None,
        normalizer_params: Any = None,
        weights_initializer: Any = _XAVIER,
        weights_regularizer: Any = None,
        biases_initializer: Any = zeros_initializer,
        biases_regularizer: Any = None,
        reuse: Any = None,
        variables_collections: Any = None,
        outputs_collections: Any = None,
        trainable: bool = True,
        scope: Any = None,
        conv_dims: int | None = None,
    ) -> Any:
        inputs = tf.convert_to_tensor(inputs)
        given, rank = dict(locals()), inputs.shape.rank - 2
        with variable_scope(scope, "Conv", reuse=reuse):
            kernel = _slim_kernel(given, [*_sizes(kernel_size, rank), _channels(given, inputs), int(num_outputs)])
            outputs = _convolve(
                inputs, kernel, _sizes(stride, rank), padding, _sizes(rate, rank), _channels_first(given)
            )
            return _bias_or_normalizer(given, outputs)

    convolution.__name__ = name
    return add_arg_scope(convolution)


slim_convolution = _slim_convolution("convolution")
slim_conv1d = _slim_convolution("convolution1d")
slim_conv2d = _slim_convolution("convolution2d")
slim_conv3d = _slim_convolution("convolution3d")


def _slim_transposed(rank: int) -> Callable[..., Any]:
    def transposed(
        inputs: Any,
        num_outputs: int,
        kernel_size: Any,
        stride: Any = 1,
        padding: str = "SAME",
        data_format: str | None = None,
        activation_fn: Any = tf.nn.relu,
        normalizer_fn: Any = None,
        normalizer_params: Any = None,
        weights_initializer: Any = _XAVIER,
        weights_regularizer: Any = None,
        biases_initializer: Any = zeros_initializer,
        biases_regularizer: Any = None,
        reuse: Any = None,
        variables_collections: Any = None,
        outputs_collections: Any = None,
        trainable: bool = True,
        scope: Any = None,
    ) -> Any:
        inputs = tf.convert_to_tensor(inputs)
        given = dict(locals())
        with variable_scope(scope, f"Conv{rank}d_transpose", reuse=reuse):
            kernel = _slim_kernel(given, [*_sizes(kernel_size, rank), int(num_outputs), _channels(given, inputs)])
            return _bias_or_normalizer(
                given, _convolve_back(inputs, kernel, _sizes(stride, rank), padding, _channels_first(given))
            )

    transposed.__name__ = f"convolution{rank}d_transpose"
    return add_arg_scope(transposed)


slim_conv2d_transpose = _slim_transposed(2)
slim_conv3d_transpose = _slim_transposed(3)


@add_arg_scope
def slim_separable_conv2d(
    inputs: Any,
    num_outputs: int | None,
    kernel_size: Any,
    depth_multiplier: int = 1,
    stride: Any = 1,
    padding: str = "SAME",
    data_format: str = "NHWC",
    rate: Any = 1,
    activation_fn: Any = tf.nn.relu,
    normalizer_fn: Any = None,
    normalizer_params: Any = None,
    weights_initializer: Any = _XAVIER,
    pointwise_initializer: Any = None,
    weights_regularizer: Any = None,
    biases_initializer: Any = zeros_initializer,
    biases_regularizer: Any = None,
    reuse: Any = None,
    variables_collections: Any = None,
    outputs_collections: Any = None,
    trainable: bool = True,
    scope: Any = None,
) -> Any:
    """With no `num_outputs`, the depthwise half alone."""
    inputs = tf.convert_to_tensor(inputs)
    given = dict(locals())
    channels = _channels(given, inputs)
    with variable_scope(scope, "SeparableConv2d", reuse=reuse):
        depthwise = _slim_kernel(given, [*_sizes(kernel_size, 2), channels, depth_multiplier], "depthwise_weights")
        pointwise = None
        if num_outputs is not None:
            shape, initializer = (
                [1, 1, channels * depth_multiplier, num_outputs],
                pointwise_initializer or weights_initializer,
            )
            pointwise = _slim_weight(given, "pointwise_weights", shape, initializer, weights_regularizer)
        outputs = _separable(
            inputs, (depthwise, pointwise), _sizes(stride, 2), padding, _sizes(rate, 2), _channels_first(given)
        )
        return _bias_or_normalizer(given, outputs)


@add_arg_scope
def slim_conv2d_in_plane(
    inputs: Any,
    kernel_size: Any,
    stride: Any = 1,
    padding: str = "SAME",
    activation_fn: Any = tf.nn.relu,
    normalizer_fn: Any = None,
    normalizer_params: Any = None,
    weights_initializer: Any = _XAVIER,
    weights_regularizer: Any = None,
    biases_initializer: Any = zeros_initializer,
    biases_regularizer: Any = None,
    reuse: Any = None,
    variables_collections: Any = None,
    outputs_collections: Any = None,
    trainable: bool = True,
    scope: Any = None,
) -> Any:
    """Convolves each channel with one and the same kernel."""
    inputs = tf.convert_to_tensor(inputs)
    given = dict(locals())
    with variable_scope(scope, "ConvInPlane", reuse=reuse):
        kernel = tf.tile(_slim_kernel(given, [*_sizes(kernel_size, 2), 1, 1]), [1, 1, inputs.shape[-1], 1])
        return _bias_or_normalizer(given, tf.nn.depthwise_conv2d(inputs, kernel, [1, *_sizes(stride, 2), 1], padding))


@add_arg_scope
def slim_bias_add(
    inputs: Any,
    activation_fn: Any = None,
    initializer: Any = zeros_initializer,
    regularizer: Any = None,
    reuse: Any = None,
    variables_collections: Any = None,
    outputs_collections: Any = None,
    trainable: bool = True,
    data_format: str = "NHWC",
    scope: Any = None,
) -> Any:
    inputs = tf.convert_to_tensor(inputs)
    given = dict(locals())
    with variable_scope(scope, "BiasAdd", reuse=reuse):
        bias = _slim_weight(given, "biases", [_channels(given, inputs)], initializer, regularizer)
        return _slim_output(given, _add_bias(inputs, bias, _channels_first(given)))


@add_arg_scope
def slim_maxout(inputs: Any, num_units: int, axis: int = -1, scope: Any = None) -> Any:
    inputs = tf.convert_to_tensor(inputs)
    sizes = [tf.shape(inputs)[index] if size is None else size for index, size in enumerate(inputs.shape)]
    group, sizes[axis] = sizes[axis] // num_units, num_units
    return tf.reduce_max(tf.reshape(inputs, [*sizes, group]), -1)


@add_arg_scope
def slim_dropout(
    inputs: Any,
    keep_prob: Any = 0.5,
    noise_shape: Any = None,
    is_training: Any = True,
    outputs_collections: Any = None,
    scope: Any = None,
    seed: int | None = None,
) -> Any:
    return _named_output(
        locals(), variable_scope, "Dropout", _drop(inputs, 1 - keep_prob, noise_shape, seed, is_training)
    )


@add_arg_scope
def slim_flatten(inputs: Any, outputs_collections: Any = None, scope: Any = None) -> Any:
    return _named_output(locals(), name_scope, "Flatten", _flatten(inputs, channels_first=False))


def _slim_pooling(kind: str, rank: int) -> Callable[..., Any]:
    def pooling(
        inputs: Any,
        kernel_size: Any,
        stride: Any = 2,
        padding: str = "VALID",
        data_format: str | None = None,
        outputs_collections: Any = None,
        scope: Any = None,
    ) -> Any:
        given = dict(locals())
        outputs = _pool(kind.upper(), inputs, kernel_size, stride, padding, _channels_first(given))
        return _named_output(given, name_scope, f"{kind.title()}Pool{rank}D", outputs)

    pooling.__name__ = f"{kind}_pool{rank}d"
    return add_arg_scope(pooling)


slim_max_pool2d = _slim_pooling("max", 2)
slim_max_pool3d = _slim_pooling("max", 3)
slim_avg_pool2d = _slim_pooling("avg", 2)
slim_avg_pool3d = _slim_pooling("avg", 3)


def slim_embed_sequence(
    ids: Any,
    vocab_size: int | None = None,
    embed_dim: int | None = None,
    unique: bool = False,
    initializer: Any = None,
    regularizer: Any = None,
    trainable: bool = True,
    scope: Any = None,
    reuse: Any = None,
) -> Any:
    shape = [vocab_size, embed_dim] if vocab_size and embed_dim else None
    with variable_scope(scope, "EmbedSequence", reuse=reuse):
        table = model_variable(
            "embeddings", shape, initializer=initializer, regularizer=regularizer, trainable=trainable
        )
    return tf.nn.embedding_lookup(table, ids)


def _in_series(inputs: Any, layer: Any, default_name: str, argument_lists: list[Any], kwargs: dict[str, Any]) -> Any:
    scope = kwargs.pop("scope", None)
    name = getattr(getattr(layer, "func", layer), "__name__", default_name.lower())
    if name.startswith("slim_"):
        name = name.removeprefix("slim_").replace("conv2d", "convolution2d")
    with variable_scope(scope, default_name):
        for number, arguments in enumerate(argument_lists, 1):
            inputs = layer(inputs, *arguments, scope=f"{scope or name}_{number}", **kwargs)
    return inputs


def slim_repeat(inputs: Any, repetitions: int, layer: Any, *args: Any, **kwargs: Any) -> Any:
    return _in_series(inputs, layer, "Repeat", [args] * repetitions, kwargs)


def slim_stack(inputs: Any, layer: Any, stack_args: Any, **kwargs: Any) -> Any:
    argument_lists = [args if isinstance(args, (list, tuple)) else [args] for args in stack_args]
    return _in_series(inputs, layer, "Stack", argument_lists, kwargs)


@add_arg_scope
def slim_softmax(logits: Any, scope: Any = None) -> Any:
    return tf.nn.softmax(logits)


@add_arg_scope
def slim_unit_norm(inputs: Any, dim: int, epsilon: float = 1e-7, scope: Any = None) -> Any:
    return inputs / tf.sqrt(epsilon + tf.reduce_sum(tf.square(inputs), dim, keepdims=True))


@add_arg_scope
def slim_dense_to_sparse(tensor: Any, eos_token: int = 0, outputs_collections: Any = None, scope: Any = None) -> Any:
    tensor = tf.convert_to_tensor(tensor)
    indices = tf.where(tensor != eos_token)
    outputs = tf.SparseTensor(indices, tf.gather_nd(tensor, indices), tf.shape(tensor, tf.int64))
    return _named_output(locals(), variable_scope, "dense_to_sparse", outputs)
