"""The batch normalization of tf.layers."""

from typing import Any

import tensorflow as tf

from .collected import GraphKeys, _collect, _Entry
from .initializers import ones_initializer, zeros_initializer
from .kernels import _normalize
from .layers import Layer, _as_function
from .store import _naming


class BatchNormalization(Layer):
    """The moving statistics change only in the steps that call apply_updates."""

    def __init__(
        self,
        axis: Any = -1,
        momentum: Any = 0.99,
        epsilon: float = 1e-3,
        center: bool = True,
        scale: bool = True,
        beta_initializer: Any = zeros_initializer,
        gamma_initializer: Any = ones_initializer,
        moving_mean_initializer: Any = zeros_initializer,
        moving_variance_initializer: Any = ones_initializer,
        beta_regularizer: Any = None,
        gamma_regularizer: Any = None,
        beta_constraint: Any = None,
        gamma_constraint: Any = None,
        renorm: bool = False,
        renorm_clipping: Any = None,
        renorm_momentum: float = 0.99,
        fused: bool | None = None,
        trainable: bool = True,
        virtual_batch_size: Any = None,
        adjustment: Any = None,
        name: Any = None,
        **kwargs: Any,
    ) -> None:
        if renorm or virtual_batch_size or adjustment:
            raise NotImplementedError("renorm, virtual_batch_size and adjustment are not supported")
        super().__init__(trainable, name, **kwargs)
        self._arguments = dict(locals())
        self.momentum, self.epsilon = momentum, epsilon

    def build(self, input_shape: Any) -> None:
        rank, given = len(input_shape), self._arguments
        self._axes = [axis % rank for axis in tf.nest.flatten(given["axis"])]
        self._fused = given["fused"] is not False and rank == 4 and self._axes in ([1], [3])
        shape = [size if axis in self._axes else 1 for axis, size in enumerate(input_shape)]
        shape = shape if len(self._axes) > 1 else [shape[self._axes[0]]]
        dtype = tf.float32 if self.dtype == tf.float16 else None

        def add(name: str, trainable: bool) -> Any:
            initializer, regularizer, constraint = (
                given.get(f"{name}_{part}") for part in ("initializer", "regularizer", "constraint")
            )
            return self.add_weight(name, shape, dtype, initializer, regularizer, trainable, constraint)

        self.gamma = add("gamma", True) if given["scale"] else None
        self.beta = add("beta", True) if given["center"] else None
        self.moving_mean, self.moving_variance = add("moving_mean", False), add("moving_variance", False)

    def call(self, inputs: Any, training: Any = False, *args: Any, **kwargs: Any) -> Any:
        weights = (self.gamma, self.beta, self.moving_mean, self.moving_variance)
        widened = tf.cast(inputs, self.moving_mean.dtype) if self._fused else inputs
        outputs, updates = _normalize(widened, weights, self._axes, training, self.momentum, self.epsilon, self._fused)
        self._queue(updates)
        return tf.cast(outputs, inputs.dtype)

    def _queue(self, updates: list[Any]) -> None:
        for update in updates if self.trainable else ():
            _collect(GraphKeys.UPDATE_OPS, _Entry(_naming().prefix, compute=update))


def batch_normalization(
    inputs: Any,
    axis: Any = -1,
    momentum: Any = 0.99,
    epsilon: float = 1e-3,
    center: bool = True,
    scale: bool = True,
    beta_initializer: Any = zeros_initializer,
    gamma_initializer: Any = ones_initializer,
    moving_mean_initializer: Any = zeros_initializer,
    moving_variance_initializer: Any = ones_initializer,
    beta_regularizer: Any = None,
    gamma_regularizer: Any = None,
    beta_constraint: Any = None,
    gamma_constraint: Any = None,
    training: Any = False,
    trainable: bool = True,
    name: Any = None,
    reuse: Any = None,
    renorm: bool = False,
    renorm_clipping: Any = None,
    renorm_momentum: float = 0.99,
    fused: bool | None = None,
    virtual_batch_size: Any = None,
    adjustment: Any = None,
) -> Any:
    return _as_function(BatchNormalization, inputs, locals(), training=training)
