"""The Inception v3 of tf.contrib.slim.nets, with the variable names of its checkpoints."""

import re
from collections.abc import Callable
from typing import Any

import tensorflow as tf

from .arg_scopes import arg_scope
from .collected import GraphKeys
from .initializers import slim_variance_scaling_initializer, truncated_normal_initializer
from .regularizers import l2_regularizer
from .resnets import _LINEAR
from .scopes import variable_scope
from .slim import slim_avg_pool2d, slim_conv2d, slim_dropout, slim_fully_connected, slim_max_pool2d, slim_softmax
from .slim_normalization import slim_batch_norm

# A layer is its scope, less any "Conv2d_", and a convolution's depth. "/2" means 3x3, valid, and a stride of two.
_INCEPTION_STEM = "1a_3x3:32/2 2a_3x3:32 2b_3x3:64 MaxPool_3a_3x3/2 3b_1x1:80 4a_3x3:192 MaxPool_5a_3x3/2"


def _inception_branches() -> dict[str, list[str]]:
    """The layers of each module's branches. Layers that are joined by "+" stand side by side."""
    pooled, shrunk = "AvgPool_0a_3x3 0b_1x1:", "MaxPool_1a_3x3/2"

    def fifth(second: str, depth: int) -> list[str]:
        return ["0a_1x1:64", second, "0a_1x1:64 0b_3x3:96 0c_3x3:96", f"{pooled}{depth}"]

    def sixth(n: int) -> list[str]:
        longest = f"0a_1x1:{n} 0b_7x1:{n} 0c_1x7:{n} 0d_7x1:{n} 0e_1x7:192"
        return ["0a_1x1:192", f"0a_1x1:{n} 0b_1x7:{n} 0c_7x1:192", longest, f"{pooled}192"]

    def seventh(label: str) -> list[str]:
        longest = "0a_1x1:448 0b_3x3:384 0c_1x3:384+0d_3x1:384"
        return ["0a_1x1:320", f"0a_1x1:384 0b_1x3:384+{label}_3x1:384", longest, f"{pooled}192"]

    return {
        "Mixed_5b": fifth("0a_1x1:48 0b_5x5:64", 32),
        "Mixed_5c": fifth("0b_1x1:48 Conv_1_0c_5x5:64", 64),
        "Mixed_5d": fifth("0a_1x1:48 0b_5x5:64", 64),
        "Mixed_6a": ["1a_1x1:384/2", "0a_1x1:64 0b_3x3:96 1a_1x1:96/2", shrunk],
        "Mixed_6b": sixth(128),
        "Mixed_6c": sixth(160),
        "Mixed_6d": sixth(160),
        "Mixed_6e": sixth(192),
        "Mixed_7a": ["0a_1x1:192 1a_3x3:320/2", "0a_1x1:192 0b_1x7:192 0c_7x1:192 1a_3x3:192/2", shrunk],
        "Mixed_7b": seventh("0b"),
        "Mixed_7c": seventh("0c"),
    }


def _inception_layer(net: Any, layer: str, depth: Callable[[int], int], padding: str) -> tuple[str, Any]:
    name, _, size = layer.removesuffix("/2").partition(":")
    name = f"Conv2d_{name}" if name[0].isdigit() else name
    kernel, options = [int(side) for side in re.findall(r"\d", name[-3:])], {"stride": 1, "padding": padding}
    if layer.endswith("/2"):
        kernel, options = [3, 3], {"stride": 2, "padding": "VALID"}
    if size:
        return name, slim_conv2d(net, depth(int(size)), kernel, scope=name, **options)
    return name, (slim_max_pool2d if "Max" in name else slim_avg_pool2d)(net, kernel, scope=name, **options)


def _inception_branch(net: Any, index: int, layers: str, depth: Callable[[int], int]) -> Any:
    with variable_scope(f"Branch_{index}"):
        for step in layers.split():
            net = tf.concat([_inception_layer(net, layer, depth, "SAME")[1] for layer in step.split("+")], 3)
    return net


def inception_v3_base(
    inputs: Any, final_endpoint: str = "Mixed_7c", min_depth: int = 16, depth_multiplier: float = 1.0, scope: Any = None
) -> tuple[Any, dict[str, Any]]:
    def depth(size: int) -> int:
        return max(int(size * depth_multiplier), min_depth)

    net, end_points = inputs, {}
    with variable_scope(scope, "InceptionV3"):
        for layer in _INCEPTION_STEM.split():
            name, net = _inception_layer(net, layer, depth, "SAME" if layer.startswith("2b") else "VALID")
            end_points[name] = net
            if name == final_endpoint:
                return net, end_points
        for name, branches in _inception_branches().items():
            with variable_scope(name):
                net = end_points[name] = tf.concat(
                    [_inception_branch(net, *each, depth) for each in enumerate(branches)], 3
                )
            if name == final_endpoint:
                return net, end_points
    raise ValueError(f"Unknown final endpoint {final_endpoint}")


def _window(net: Any, side: int) -> list[int]:
    sizes = net.shape.as_list()[1:3]
    return [side, side] if None in sizes else [min(size, side) for size in sizes]


def _with_image_size(size: int) -> Callable[[Any], Any]:
    def mark(network: Any) -> Any:
        network.default_image_size = size
        return network

    return mark


@_with_image_size(299)
def inception_v3(
    inputs: Any,
    num_classes: int = 1000,
    is_training: Any = True,
    dropout_keep_prob: Any = 0.8,
    min_depth: int = 16,
    depth_multiplier: float = 1.0,
    prediction_fn: Any = slim_softmax,
    spatial_squeeze: bool = True,
    reuse: Any = None,
    scope: Any = "InceptionV3",
) -> tuple[Any, dict[str, Any]]:
    def squeezed(scores: Any) -> Any:
        return tf.squeeze(scores, [1, 2]) if spatial_squeeze else scores

    with (
        variable_scope(scope, "InceptionV3", reuse=reuse) as opened,
        arg_scope([slim_batch_norm, slim_dropout], is_training=is_training),
    ):
        net, end_points = inception_v3_base(inputs, "Mixed_7c", min_depth, depth_multiplier, opened)
        with variable_scope("AuxLogits"), arg_scope([slim_conv2d], stride=1, padding="VALID"):
            narrow, wide = (max(int(size * depth_multiplier), min_depth) for size in (128, 768))
            side = slim_avg_pool2d(end_points["Mixed_6e"], 5, stride=3, padding="VALID", scope="AvgPool_1a_5x5")
            side = slim_conv2d(side, narrow, 1, scope="Conv2d_1b_1x1")
            kernel, small, tiny = _window(side, 5), *(truncated_normal_initializer(0.0, size) for size in (0.01, 0.001))
            side = slim_conv2d(side, wide, kernel, weights_initializer=small, scope="Conv2d_2a_{}x{}".format(*kernel))
            side = slim_conv2d(side, num_classes, 1, weights_initializer=tiny, scope="Conv2d_2b_1x1", **_LINEAR)
            end_points["AuxLogits"] = squeezed(side)
        with variable_scope("Logits"):
            kernel = _window(net, 8)
            net = slim_avg_pool2d(net, kernel, padding="VALID", scope="AvgPool_1a_{}x{}".format(*kernel))
            net = end_points["PreLogits"] = slim_dropout(net, keep_prob=dropout_keep_prob, scope="Dropout_1b")
            logits = squeezed(slim_conv2d(net, num_classes, 1, scope="Conv2d_1c_1x1", **_LINEAR))
        return logits, end_points | {"Logits": logits, "Predictions": prediction_fn(logits, scope="Predictions")}


def inception_v3_arg_scope(
    weight_decay: float = 0.00004,
    batch_norm_var_collection: Any = "moving_vars",
    batch_norm_decay: float = 0.9997,
    batch_norm_epsilon: float = 0.001,
    updates_collections: Any = GraphKeys.UPDATE_OPS,
    use_fused_batchnorm: bool = True,
) -> Any:
    norm = {
        "decay": batch_norm_decay,
        "epsilon": batch_norm_epsilon,
        "updates_collections": updates_collections,
        "fused": use_fused_batchnorm,
        "variables_collections": {name: [batch_norm_var_collection] for name in ("moving_mean", "moving_variance")},
    }
    convolution = {
        "weights_initializer": slim_variance_scaling_initializer(),
        "activation_fn": tf.nn.relu,
        "normalizer_fn": slim_batch_norm,
        "normalizer_params": norm,
    }
    with (
        arg_scope([slim_conv2d, slim_fully_connected], weights_regularizer=l2_regularizer(weight_decay)),
        arg_scope([slim_conv2d], **convolution) as scope,
    ):
        return scope
