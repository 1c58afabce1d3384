"""The layers of tf.contrib.layers and slim, with their own defaults and variable names."""

import contextlib
import functools
from collections.abc import Callable, Iterator
from typing import Any

import tensorflow as tf

from .collected import GraphKeys, _AllVariables, _collect, _Entry, add_to_collections, get_collection
from .initializers import ones_initializer, xavier_initializer, zeros_initializer
from .kernels import (
    _add_bias,
    _convolve,
    _convolve_back,
    _dense,
    _drop,
    _flatten,
    _normalize,
    _pool,
    _separable,
    _sizes,
)
from .layers import _weight
from .pruning import _WHEN_NEEDED
from .scopes import variable_scope
from .store import _naming
from .variables import get_variable

_XAVIER = xavier_initializer()


@contextlib.contextmanager
def arg_scope(list_ops_or_scope: Any, **kwargs: Any) -> Iterator[dict[Any, dict[str, Any]]]:
    """Sets default arguments for the listed functions, or brings back a scope that was kept."""
    naming = _naming()
    outer = naming.arg_scope
    if isinstance(list_ops_or_scope, dict):
        naming.arg_scope = list_ops_or_scope
    else:
        naming.arg_scope = outer | {op: outer.get(op, {}) | kwargs for op in list_ops_or_scope}
    try:
        yield naming.arg_scope
    finally:
        naming.arg_scope = outer


def add_arg_scope(func: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(func)
    def with_defaults(*args: Any, **kwargs: Any) -> Any:
        return func(*args, **(_naming().arg_scope.get(with_defaults, {}) | kwargs))

    return with_defaults


@add_arg_scope
def slim_variable(
    name: str,
    shape: Any = None,
    dtype: Any = None,
    initializer: Any = None,
    regularizer: Any = None,
    trainable: bool = True,
    collections: Any = None,
    caching_device: Any = None,
    device: Any = None,
    partitioner: Any = None,
    custom_getter: Any = None,
    use_resource: Any = None,
    synchronization: Any = None,
    aggregation: Any = None,
) -> Any:
    options = {"partitioner": partitioner, "custom_getter": custom_getter}
    return get_variable(name, shape, dtype, initializer, regularizer, trainable, collections, **options)


@add_arg_scope
def model_variable(
    name: str,
    shape: Any = None,
    dtype: Any = tf.float32,
    initializer: Any = None,
    regularizer: Any = None,
    trainable: bool = True,
    collections: Any = None,
    caching_device: Any = None,
    device: Any = None,
    partitioner: Any = None,
    custom_getter: Any = None,
    use_resource: Any = None,
    synchronization: Any = None,
    aggregation: Any = None,
) -> Any:
    keys = [*(collections or ()), GraphKeys.GLOBAL_VARIABLES, GraphKeys.MODEL_VARIABLES]
    options = {"partitioner": partitioner, "custom_getter": custom_getter}
    return get_variable(name, shape, dtype, initializer, regularizer, trainable, keys, **options)


def get_variables(
    scope: Any = None, suffix: str | None = None, collection: Any = GraphKeys.GLOBAL_VARIABLES
) -> list[Any]:
    pattern = getattr(scope, "name", scope)
    if suffix is not None:
        pattern = f"{pattern or ''}.*{suffix}{'' if ':' in suffix else ':'}"
    return get_collection(collection, pattern)


def get_model_variables(scope: Any = None, suffix: str | None = None) -> list[Any]:
    return get_variables(scope, suffix, GraphKeys.MODEL_VARIABLES)


def get_trainable_variables(scope: Any = None, suffix: str | None = None) -> list[Any]:
    return get_variables(scope, suffix, GraphKeys.TRAINABLE_VARIABLES)


def get_variables_by_name(given_name: str, scope: Any = None) -> list[Any]:
    return get_variables(scope, f"/{given_name}:|^{given_name}:")


def get_variables_to_restore(include: Any = None, exclude: Any = None) -> list[Any]:
    chosen = get_variables() if include is None else [var for scope in include for var in get_variables(scope)]
    excluded = {id(var) for scope in exclude or () for var in get_variables(scope)}
    kept = [var for var in chosen if id(var) not in excluded]
    return _AllVariables(kept) if include is None and not exclude else kept


def analyze_vars(variables: Any, print_info: bool = False) -> tuple[int, int]:
    """The number of values in the variables, and of bytes. Prints the table that slim printed, if asked to."""
    lines = ["---------", "Variables: name (type shape) [size]", "---------"]
    total_size = total_bytes = 0
    for var in variables:
        size, shape = var.shape.num_elements() or 0, "x".join(map(str, var.shape))
        total_size, total_bytes = total_size + size, total_bytes + size * var.dtype.size
        lines.append(f"{var.name} ({var.dtype.name}_ref {shape}) [{size}, bytes: {size * var.dtype.size}]")
    if print_info:
        print(*lines, f"Total size of variables: {total_size}", f"Total bytes of variables: {total_bytes}", sep="\n")
    return total_size, total_bytes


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
    dtype, trainable = given["inputs"].dtype, trainable and given["trainable"]
    return _weight(name, shape, dtype, initializer, regularizer, trainable=trainable, collections=keys)


def _slim_kernel(given: dict[str, Any], shape: list[Any], name: str = "weights") -> Any:
    return _slim_weight(given, name, shape, given["weights_initializer"], given["weights_regularizer"])


def _slim_output(given: dict[str, Any], outputs: Any) -> Any:
    if given.get("activation_fn") is not None:
        outputs = given["activation_fn"](outputs)
    add_to_collections(given["outputs_collections"], outputs)
    return outputs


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


@add_arg_scope
def slim_conv2d_transpose(
    inputs: Any,
    num_outputs: int,
    kernel_size: Any,
    stride: Any = 1,
    padding: str = "SAME",
    data_format: str = "NHWC",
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
    with variable_scope(scope, "Conv2d_transpose", reuse=reuse):
        kernel = _slim_kernel(given, [*_sizes(kernel_size, 2), int(num_outputs), _channels(given, inputs)])
        return _bias_or_normalizer(
            given, _convolve_back(inputs, kernel, _sizes(stride, 2), padding, _channels_first(given))
        )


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


def _shift_and_scale(given: dict[str, Any], shape: Any, gamma_first: bool = False) -> tuple[Any, Any]:
    """The gamma and beta of a normalization, or None for the one that it does without."""
    initializers = {"beta": zeros_initializer, "gamma": ones_initializer} | (given.get("param_initializers") or {})
    regularizers = given.get("param_regularizers") or {}
    made = {
        name: _slim_weight(given, name, shape, initializers[name], regularizers.get(name))
        for name in (("gamma", "beta") if gamma_first else ("beta", "gamma"))
        if given["scale" if name == "gamma" else "center"]
    }
    return made.get("gamma"), made.get("beta")


@add_arg_scope
def slim_batch_norm(
    inputs: Any,
    decay: Any = 0.999,
    center: bool = True,
    scale: bool = False,
    epsilon: float = 0.001,
    activation_fn: Any = None,
    param_initializers: Any = None,
    param_regularizers: Any = None,
    updates_collections: Any = GraphKeys.UPDATE_OPS,
    is_training: Any = True,
    reuse: Any = None,
    variables_collections: Any = None,
    outputs_collections: Any = None,
    trainable: bool = True,
    batch_weights: Any = None,
    fused: bool | None = None,
    data_format: str = "NHWC",
    zero_debias_moving_mean: bool = False,
    scope: Any = None,
    renorm: bool = False,
    renorm_clipping: Any = None,
    renorm_decay: float = 0.99,
    adjustment: Any = None,
) -> Any:
    """With updates_collections=None, the moving statistics change in every step that uses the result."""
    if batch_weights is not None or zero_debias_moving_mean or renorm or adjustment:
        raise NotImplementedError("batch_weights, zero_debias_moving_mean, renorm and adjustment are not supported")
    inputs = tf.convert_to_tensor(inputs)
    given, rank = dict(locals()), inputs.shape.rank
    axis = 1 if _channels_first(given) else rank - 1
    fused, shape = fused is not False and rank in (2, 4), [inputs.shape[axis]]
    starts = {"moving_mean": zeros_initializer, "moving_variance": ones_initializer}
    with variable_scope(scope, "BatchNorm", reuse=reuse):
        like_core_layer = updates_collections == GraphKeys.UPDATE_OPS and not (fused and rank == 2)
        gamma, beta = _shift_and_scale(given, shape, gamma_first=like_core_layer)
        mean, variance = (
            _slim_weight(given, name, shape, (param_initializers or {}).get(name, start), trainable=False)
            for name, start in starts.items()
        )
        outputs, updates = _normalize(inputs, (gamma, beta, mean, variance), [axis], is_training, decay, epsilon, fused)
        if updates_collections is None:
            with tf.name_scope(_WHEN_NEEDED):
                done = [update() for update in updates]
            with tf.control_dependencies(done):
                outputs = tf.identity(outputs)
        elif trainable or not like_core_layer:
            for key in tf.nest.flatten(updates_collections):
                for update in updates:
                    _collect(key, _Entry(_naming().prefix, compute=update))
        return _slim_output(given, outputs)


@add_arg_scope
def slim_layer_norm(
    inputs: Any,
    center: bool = True,
    scale: bool = True,
    activation_fn: Any = None,
    reuse: Any = None,
    variables_collections: Any = None,
    outputs_collections: Any = None,
    trainable: bool = True,
    begin_norm_axis: int = 1,
    begin_params_axis: int = -1,
    scope: Any = None,
) -> Any:
    inputs = tf.convert_to_tensor(inputs)
    given, rank = dict(locals()), inputs.shape.rank
    with variable_scope(scope, "LayerNorm", reuse=reuse):
        gamma, beta = _shift_and_scale(given, inputs.shape[begin_params_axis:])
        mean, variance = tf.nn.moments(inputs, list(range(begin_norm_axis % rank, rank)), keepdims=True)
        epsilon = 1e-3 if inputs.dtype == tf.float16 else 1e-12
        return _slim_output(given, tf.nn.batch_normalization(inputs, mean, variance, beta, gamma, epsilon))


@add_arg_scope
def slim_instance_norm(
    inputs: Any,
    center: bool = True,
    scale: bool = True,
    epsilon: float = 1e-6,
    activation_fn: Any = None,
    param_initializers: Any = None,
    reuse: Any = None,
    variables_collections: Any = None,
    outputs_collections: Any = None,
    trainable: bool = True,
    data_format: str = "NHWC",
    scope: Any = None,
) -> Any:
    inputs = tf.convert_to_tensor(inputs)
    given, rank = dict(locals()), inputs.shape.rank
    axis = 1 if _channels_first(given) else rank - 1
    with variable_scope(scope, "InstanceNorm", reuse=reuse):
        gamma, beta = (
            None if weight is None else tf.reshape(weight, [-1] + [1] * (rank - 1 - axis))
            for weight in _shift_and_scale(given, [inputs.shape[axis]])
        )
        mean, variance = tf.nn.moments(inputs, [other for other in range(1, rank) if other != axis], keepdims=True)
        return _slim_output(given, tf.nn.batch_normalization(inputs, mean, variance, beta, gamma, epsilon))


@add_arg_scope
def slim_group_norm(
    inputs: Any,
    groups: int = 32,
    channels_axis: int = -1,
    reduction_axes: Any = (-3, -2),
    center: bool = True,
    scale: bool = True,
    epsilon: float = 1e-6,
    activation_fn: Any = None,
    param_initializers: Any = None,
    reuse: Any = None,
    variables_collections: Any = None,
    outputs_collections: Any = None,
    trainable: bool = True,
    scope: Any = None,
    mean_close_to_zero: bool = False,
) -> Any:
    inputs = tf.convert_to_tensor(inputs)
    given, rank = dict(locals()), inputs.shape.rank
    axis, sizes = channels_axis % rank, tf.unstack(tf.shape(inputs))
    split = [groups, inputs.shape[axis] // groups]
    grouped = tf.reshape(inputs, [*sizes[:axis], *split, *sizes[axis + 1 :]])
    with variable_scope(scope, "GroupNorm", reuse=reuse):
        gamma, beta = (
            None if weight is None else tf.reshape(weight, split + [1] * (rank - 1 - axis))
            for weight in _shift_and_scale(given, [inputs.shape[axis]])
        )
        axes = [axis + 1, *(other % rank + (other % rank > axis) for other in reduction_axes)]
        outputs = tf.nn.batch_normalization(grouped, *tf.nn.moments(grouped, axes, keepdims=True), beta, gamma, epsilon)
        return _slim_output(given, tf.ensure_shape(tf.reshape(outputs, sizes), inputs.shape))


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
    return _slim_output(locals(), _drop(inputs, 1 - keep_prob, noise_shape, seed, is_training))


@add_arg_scope
def slim_flatten(inputs: Any, outputs_collections: Any = None, scope: Any = None) -> Any:
    return _slim_output(locals(), _flatten(inputs, channels_first=False))


@add_arg_scope
def slim_max_pool2d(
    inputs: Any,
    kernel_size: Any,
    stride: Any = 2,
    padding: str = "VALID",
    data_format: str = "NHWC",
    outputs_collections: Any = None,
    scope: Any = None,
) -> Any:
    return _slim_output(locals(), _pool("MAX", inputs, kernel_size, stride, padding, data_format == "NCHW"))


@add_arg_scope
def slim_avg_pool2d(
    inputs: Any,
    kernel_size: Any,
    stride: Any = 2,
    padding: str = "VALID",
    data_format: str = "NHWC",
    outputs_collections: Any = None,
    scope: Any = None,
) -> Any:
    return _slim_output(locals(), _pool("AVG", inputs, kernel_size, stride, padding, data_format == "NCHW"))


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
