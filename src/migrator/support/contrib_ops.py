"""Small functions and layers from around tf.contrib."""

from typing import Any

import tensorflow as tf

from .arg_scopes import add_arg_scope
from .initializers import constant_initializer
from .scopes import variable_scope
from .slim_variables import model_variable
from .variables import get_variable


@add_arg_scope
def slim_spatial_softmax(
    features: Any,
    temperature: Any = None,
    name: Any = None,
    variables_collections: Any = None,
    trainable: bool = True,
    data_format: str = "NHWC",
) -> Any:
    """For each channel, the expected row and column of its activation, from -1 to 1."""
    with variable_scope(name, "spatial_softmax"):
        keys = (
            variables_collections.get("temperature")
            if isinstance(variables_collections, dict)
            else variables_collections
        )
        start = constant_initializer(1.0 if temperature is None else temperature)
        divisor = model_variable(
            "temperature", (), tf.float32, start, trainable=trainable, collections=keys if trainable else None
        )
    maps = features if data_format == "NCHW" else tf.transpose(features, [0, 3, 1, 2])
    height, width = tf.unstack(tf.shape(maps)[2:])
    grid = tf.meshgrid(tf.linspace(-1.0, 1.0, height), tf.linspace(-1.0, 1.0, width), indexing="ij")
    weights = tf.nn.softmax(tf.reshape(maps, [-1, height * width]) / divisor)
    return tf.reshape(weights @ tf.reshape(tf.stack(grid, 2), [-1, 2]), [-1, maps.shape[1] * 2])


def early_rnn_linear(args: Any, output_size: int, bias: bool, bias_start: float = 0.0, scope: Any = None) -> Any:
    """The `_linear` of releases before 1.0, which had a scope of its own."""
    inputs = tf.concat(tf.nest.flatten(args), 1)
    with variable_scope(scope or "Linear"):
        outputs = inputs @ get_variable("Matrix", [inputs.shape[1], output_size], inputs.dtype)
        if not bias:
            return outputs
        return outputs + get_variable("Bias", [output_size], inputs.dtype, constant_initializer(bias_start))
