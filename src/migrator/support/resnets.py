"""The residual networks of tf.contrib.slim.nets, with the variable names of their checkpoints."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import tensorflow as tf

from .arg_scopes import add_arg_scope, arg_scope
from .collected import GraphKeys
from .end_points import collect_named_outputs, convert_collection_to_dict
from .initializers import slim_variance_scaling_initializer
from .regularizers import l2_regularizer
from .scopes import variable_scope
from .slim import slim_conv2d, slim_max_pool2d
from .slim_normalization import slim_batch_norm

_LINEAR = {"activation_fn": None, "normalizer_fn": None}


class ResNetBlock(NamedTuple):
    scope: Any
    unit_fn: Any
    args: Any


def resnet_arg_scope(
    weight_decay: float = 0.0001,
    batch_norm_decay: float = 0.997,
    batch_norm_epsilon: float = 1e-5,
    batch_norm_scale: bool = True,
) -> Any:
    norm = {
        "decay": batch_norm_decay,
        "epsilon": batch_norm_epsilon,
        "scale": batch_norm_scale,
        "updates_collections": GraphKeys.UPDATE_OPS,
    }
    convolution = {
        "weights_regularizer": l2_regularizer(weight_decay),
        "weights_initializer": slim_variance_scaling_initializer(),
        "activation_fn": tf.nn.relu,
        "normalizer_fn": slim_batch_norm,
        "normalizer_params": norm,
    }
    with (
        arg_scope([slim_conv2d], **convolution),
        arg_scope([slim_batch_norm], **norm),
        arg_scope([slim_max_pool2d], padding="SAME") as scope,
    ):
        return scope


def subsample(inputs: Any, factor: int, scope: Any = None) -> Any:
    return inputs if factor == 1 else slim_max_pool2d(inputs, 1, stride=factor, scope=scope)


def conv2d_same(inputs: Any, num_outputs: int, kernel_size: int, stride: int, rate: int = 1, scope: Any = None) -> Any:
    """Pads by an amount that doesn't depend on the input's size."""
    if stride > 1:
        total = (kernel_size - 1) * rate
        inputs = tf.pad(inputs, [[0, 0], *[[total // 2, total - total // 2]] * 2, [0, 0]])
    padding = "SAME" if stride == 1 else "VALID"
    return slim_conv2d(inputs, num_outputs, kernel_size, stride=stride, rate=rate, padding=padding, scope=scope)


@add_arg_scope
def stack_blocks_dense(net: Any, blocks: Any, output_stride: Any = None, outputs_collections: Any = None) -> Any:
    """Once the strides multiply to `output_stride`, the later units dilate instead."""
    stride, rate = 1, 1
    for scope, make_unit, units in blocks:
        with variable_scope(scope, "block") as opened:
            for number, unit in enumerate(units, 1):
                with variable_scope(f"unit_{number}"):
                    if stride == output_stride:
                        net = make_unit(net, rate=rate, **dict(unit, stride=1))
                        rate *= unit.get("stride", 1)
                    else:
                        net = make_unit(net, rate=1, **unit)
                        stride *= unit.get("stride", 1)
            net = collect_named_outputs(outputs_collections, opened.name, net)
    if output_stride not in (None, stride):
        raise ValueError("The target output_stride cannot be reached.")
    return net


def _bottleneck(version: int) -> Callable[..., Any]:
    """Version 2 normalizes and activates at the start of a unit, and version 1 at its end."""
    last = _LINEAR if version == 2 else {"activation_fn": None}

    @add_arg_scope
    def bottleneck(
        inputs: Any,
        depth: int,
        depth_bottleneck: int,
        stride: int,
        rate: int = 1,
        outputs_collections: Any = None,
        scope: Any = None,
    ) -> Any:
        with variable_scope(scope, f"bottleneck_v{version}") as opened:
            net = slim_batch_norm(inputs, activation_fn=tf.nn.relu, scope="preact") if version == 2 else inputs
            if depth == inputs.shape[-1]:
                shortcut = subsample(inputs, stride, "shortcut")
            else:
                shortcut = slim_conv2d(net, depth, 1, stride=stride, scope="shortcut", **last)
            net = slim_conv2d(net, depth_bottleneck, 1, stride=1, scope="conv1")
            net = conv2d_same(net, depth_bottleneck, 3, stride, rate, "conv2")
            net = shortcut + slim_conv2d(net, depth, 1, stride=1, scope="conv3", **last)
            return collect_named_outputs(outputs_collections, opened.name, net if version == 2 else tf.nn.relu(net))

    return bottleneck


def _resnet_block(unit: Any, scope: Any, base_depth: int, num_units: int, stride: int) -> ResNetBlock:
    sizes = {"depth": base_depth * 4, "depth_bottleneck": base_depth}
    return ResNetBlock(scope, unit, [sizes | {"stride": each} for each in [1] * (num_units - 1) + [stride]])


def _resnet(version: int, unit: Any) -> Callable[..., Any]:
    def resnet(
        inputs: Any,
        blocks: Any,
        num_classes: Any = None,
        is_training: Any = True,
        global_pool: bool = True,
        output_stride: Any = None,
        include_root_block: bool = True,
        reuse: Any = None,
        scope: Any = None,
    ) -> tuple[Any, dict[str, Any]]:
        with variable_scope(scope, f"resnet_v{version}", reuse=reuse) as opened:
            key, net = opened.original_name_scope + "_end_points", inputs
            with (
                arg_scope([slim_conv2d, unit, stack_blocks_dense], outputs_collections=key),
                arg_scope([slim_batch_norm], is_training=is_training),
            ):
                if include_root_block:
                    output_stride = output_stride and output_stride / 4
                    with arg_scope([slim_conv2d], **_LINEAR if version == 2 else {}):
                        net = conv2d_same(net, 64, 7, 2, scope="conv1")
                    net = slim_max_pool2d(net, 3, stride=2, scope="pool1")
                net = stack_blocks_dense(net, blocks, output_stride)
                net = slim_batch_norm(net, activation_fn=tf.nn.relu, scope="postnorm") if version == 2 else net
                net = tf.reduce_mean(net, [1, 2], keepdims=True) if global_pool else net
                if num_classes is None:
                    return net, convert_collection_to_dict(key)
                net = slim_conv2d(net, num_classes, 1, scope="logits", **_LINEAR)
                return net, convert_collection_to_dict(key) | {"predictions": tf.nn.softmax(net)}

    vars(resnet)["default_image_size"] = 224
    return resnet


def _sized_resnet(name: str, resnet: Any, make_block: Any, second: int, third: int) -> Callable[..., Any]:
    def sized(
        inputs: Any,
        num_classes: Any = None,
        is_training: Any = True,
        global_pool: bool = True,
        output_stride: Any = None,
        reuse: Any = None,
        scope: Any = name,
    ) -> Any:
        stages = enumerate([(3, 2), (second, 2), (third, 2), (3, 1)])
        blocks = [make_block(f"block{index + 1}", 64 << index, *stage) for index, stage in stages]
        return resnet(inputs, blocks, num_classes, is_training, global_pool, output_stride, True, reuse, scope)

    return sized


bottleneck_v1 = _bottleneck(1)
resnet_v1_block = functools.partial(_resnet_block, bottleneck_v1)
resnet_v1 = _resnet(1, bottleneck_v1)
resnet_v1_50 = _sized_resnet("resnet_v1_50", resnet_v1, resnet_v1_block, 4, 6)
resnet_v1_101 = _sized_resnet("resnet_v1_101", resnet_v1, resnet_v1_block, 4, 23)
resnet_v1_152 = _sized_resnet("resnet_v1_152", resnet_v1, resnet_v1_block, 8, 36)
resnet_v1_200 = _sized_resnet("resnet_v1_200", resnet_v1, resnet_v1_block, 24, 36)
bottleneck_v2 = _bottleneck(2)
resnet_v2_block = functools.partial(_resnet_block, bottleneck_v2)
resnet_v2 = _resnet(2, bottleneck_v2)
resnet_v2_50 = _sized_resnet("resnet_v2_50", resnet_v2, resnet_v2_block, 4, 6)
resnet_v2_101 = _sized_resnet("resnet_v2_101", resnet_v2, resnet_v2_block, 4, 23)
resnet_v2_152 = _sized_resnet("resnet_v2_152", resnet_v2, resnet_v2_block, 8, 36)
resnet_v2_200 = _sized_resnet("resnet_v2_200", resnet_v2, resnet_v2_block, 24, 36)
