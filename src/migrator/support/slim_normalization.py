"""slim's normalizations."""

from typing import Any

import tensorflow as tf

from .arg_scopes import add_arg_scope
from .collected import GraphKeys, _collect, _Entry
from .initializers import ones_initializer, zeros_initializer
from .kernels import _normalize
from .moments import moments
from .pruning import _WHEN_NEEDED
from .scopes import variable_scope
from .slim import _channels_first, _slim_output, _slim_weight
from .store import _naming
from .variables import get_variable, variable_name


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


def _debiasing_variables(mean: Any) -> list[Any]:
    with variable_scope(variable_name(mean)):
        shapes = {"biased": mean.shape, "local_step": []}
        return [
            get_variable(name, shape, mean.dtype, zeros_initializer, trainable=False) for name, shape in shapes.items()
        ]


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
    if batch_weights is not None or renorm or adjustment:
        raise NotImplementedError("batch_weights, renorm and adjustment are not supported")
    inputs = tf.convert_to_tensor(inputs)
    given, rank = dict(locals()), inputs.shape.rank
    axis = 1 if _channels_first(given) else rank - 1
    fused, shape = fused is not False and rank in (2, 4), [inputs.shape[axis]]
    starts = {"moving_mean": zeros_initializer, "moving_variance": ones_initializer}
    with variable_scope(scope, "BatchNorm", reuse=reuse):
        like_core_layer = updates_collections == GraphKeys.UPDATE_OPS and not (
            zero_debias_moving_mean or (fused and rank == 2)
        )
        if inputs.dtype == tf.float16 and (fused or like_core_layer):
            given["weights_dtype"] = tf.float32  # In half precision, a slow average would stop moving.
        gamma, beta = _shift_and_scale(given, shape, gamma_first=like_core_layer)
        mean, variance = (
            _slim_weight(given, name, shape, (param_initializers or {}).get(name, start), trainable=False)
            for name, start in starts.items()
        )
        is_debiased = zero_debias_moving_mean and (tf.is_tensor(is_training) or is_training)
        weights, debiasing = (gamma, beta, mean, variance), _debiasing_variables(mean) if is_debiased else None
        widened = tf.cast(inputs, mean.dtype) if fused else inputs
        outputs, updates = _normalize(widened, weights, [axis], is_training, decay, epsilon, fused, debiasing)
        outputs = tf.cast(outputs, inputs.dtype)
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
        mean, variance = moments(inputs, list(range(begin_norm_axis % rank, rank)), keepdims=True)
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
        mean, variance = moments(inputs, [other for other in range(1, rank) if other != axis], keepdims=True)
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
        outputs = tf.nn.batch_normalization(grouped, *moments(grouped, axes, keepdims=True), beta, gamma, epsilon)
        return _slim_output(given, tf.ensure_shape(tf.reshape(outputs, sizes), inputs.shape))
