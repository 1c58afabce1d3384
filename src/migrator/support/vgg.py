"""The VGG networks of tf.contrib.slim.nets, with the variable names of their checkpoints."""

from collections.abc import Callable
from typing import Any

import tensorflow as tf

from .arg_scopes import arg_scope
from .end_points import convert_collection_to_dict
from .initializers import zeros_initializer
from .regularizers import l2_regularizer
from .scopes import variable_scope
from .slim import slim_conv2d, slim_dropout, slim_fully_connected, slim_max_pool2d, slim_repeat


def vgg_arg_scope(weight_decay: float = 0.0005) -> Any:
    shared = {
        "activation_fn": tf.nn.relu,
        "weights_regularizer": l2_regularizer(weight_decay),
        "biases_initializer": zeros_initializer(),
    }
    with arg_scope([slim_conv2d, slim_fully_connected], **shared), arg_scope([slim_conv2d], padding="SAME") as scope:
        return scope


def _vgg(name: str, depths: list[int]) -> Callable[..., Any]:
    def vgg(
        inputs: Any,
        num_classes: int = 1000,
        is_training: Any = True,
        dropout_keep_prob: Any = 0.5,
        spatial_squeeze: bool = True,
        scope: Any = name,
    ) -> tuple[Any, dict[str, Any]]:
        with variable_scope(scope, name) as opened:
            key, net = opened.original_name_scope + "_end_points", inputs
            with arg_scope([slim_conv2d, slim_max_pool2d], outputs_collections=key):
                for stage, (depth, width) in enumerate(zip(depths, [64, 128, 256, 512, 512], strict=True), 1):
                    net = slim_repeat(net, depth, slim_conv2d, width, 3, scope=f"conv{stage}")
                    net = slim_max_pool2d(net, 2, scope=f"pool{stage}")
                net = slim_conv2d(net, 4096, 7, padding="VALID", scope="fc6")
                net = slim_dropout(net, dropout_keep_prob, is_training=is_training, scope="dropout6")
                net = slim_conv2d(net, 4096, 1, scope="fc7")
                net = slim_dropout(net, dropout_keep_prob, is_training=is_training, scope="dropout7")
                net = slim_conv2d(net, num_classes, 1, activation_fn=None, normalizer_fn=None, scope="fc8")
            end_points = convert_collection_to_dict(key)
            if spatial_squeeze:
                net = end_points[f"{opened.name}/fc8"] = tf.squeeze(net, [1, 2])
            return net, end_points

    vars(vgg)["default_image_size"] = 224
    return vgg


vgg_a = _vgg("vgg_a", [1, 1, 2, 2, 2])
vgg_16 = _vgg("vgg_16", [2, 2, 3, 3, 3])
vgg_19 = _vgg("vgg_19", [2, 2, 4, 4, 4])
