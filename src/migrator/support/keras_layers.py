"""The layers of tf.keras that have weights, as they were in a session's graph."""

from typing import Any

import tensorflow as tf

from .convolutions import Conv1D, Conv2D, Conv2DTranspose, Conv3D, SeparableConv1D, SeparableConv2D
from .keras_base import _KerasLayer
from .layers import Dense
from .moments import moments
from .normalization import BatchNormalization


class KerasDense(Dense, _KerasLayer):
    _kind, _keeps_mask = "dense", True

    def _transform(self, inputs: Any) -> Any:
        return super()._transform(tf.cast(inputs, self.kernel.dtype))


class KerasConv1D(Conv1D, _KerasLayer):
    _kind = "conv1d"


class KerasConv2D(Conv2D, _KerasLayer):
    _kind = "conv2d"


class KerasConv3D(Conv3D, _KerasLayer):
    _kind = "conv3d"


class KerasSeparableConv1D(SeparableConv1D, _KerasLayer):
    _kind = "separable_conv1d"


class KerasSeparableConv2D(SeparableConv2D, _KerasLayer):
    _kind = "separable_conv2d"


class KerasConv2DTranspose(Conv2DTranspose, _KerasLayer):
    _kind = "conv2d_transpose"

    def __init__(
        self,
        filters: int,
        kernel_size: Any,
        strides: Any = 1,
        padding: str = "valid",
        output_padding: Any = None,
        data_format: Any = None,
        dilation_rate: Any = 1,
        *args: Any,
        **kwargs: Any,
    ) -> None:
        if output_padding is not None or set(tf.nest.flatten(dilation_rate)) != {1}:
            raise NotImplementedError("a transposed convolution takes neither output padding nor dilation")
        super().__init__(filters, kernel_size, strides, padding, data_format, *args, **kwargs)


class KerasBatchNormalization(BatchNormalization, _KerasLayer):
    """Its moving statistics never change."""

    _kind, _keeps_mask = "batch_normalization", True

    def _queue(self, updates: list[Any]) -> None:
        """They were not among the graph's update operations."""


class KerasLayerNormalization(_KerasLayer):
    _kind, _keeps_mask = "layer_normalization", True

    def __init__(
        self,
        axis: Any = -1,
        epsilon: float = 1e-3,
        center: bool = True,
        scale: bool = True,
        beta_initializer: Any = "zeros",
        gamma_initializer: Any = "ones",
        beta_regularizer: Any = None,
        gamma_regularizer: Any = None,
        beta_constraint: Any = None,
        gamma_constraint: Any = None,
        trainable: bool = True,
        name: Any = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(trainable, name, **kwargs)
        self._arguments, self.epsilon = dict(locals()), epsilon

    def build(self, input_shape: Any) -> None:
        given = self._arguments
        self._axes = [axis % len(input_shape) for axis in tf.nest.flatten(given["axis"])]

        def add(name: str) -> Any:
            shape = [input_shape[axis] for axis in self._axes]
            return self.add_weight(
                name, shape, None, given[f"{name}_initializer"], constraint=given[f"{name}_constraint"]
            )

        self.gamma = add("gamma") if given["scale"] else None
        self.beta = add("beta") if given["center"] else None

    def call(self, inputs: Any, *args: Any, **kwargs: Any) -> Any:
        shape = [size if axis in self._axes else 1 for axis, size in enumerate(inputs.shape)]
        offset, scale = (None if weight is None else tf.reshape(weight, shape) for weight in (self.beta, self.gamma))
        mean, variance = moments(inputs, self._axes, keepdims=True)
        return tf.nn.batch_normalization(inputs, mean, variance, offset, scale, self.epsilon)


class KerasEmbedding(_KerasLayer):
    _kind = "embedding"

    def __init__(
        self,
        input_dim: int,
        output_dim: int,
        embeddings_initializer: Any = "uniform",
        embeddings_regularizer: Any = None,
        activity_regularizer: Any = None,
        embeddings_constraint: Any = None,
        mask_zero: bool = False,
        input_length: Any = None,
        dtype: Any = tf.float32,
        **kwargs: Any,
    ) -> None:
        kwargs.setdefault("input_shape", [input_length])
        super().__init__(dtype=dtype, **kwargs)
        self.mask_zero = mask_zero
        self.input_dim, self.output_dim = int(input_dim), int(output_dim)
        self._initializer, self._constraint = embeddings_initializer, embeddings_constraint

    def build(self, input_shape: Any) -> None:
        shape = [self.input_dim, self.output_dim]
        self.embeddings = self.add_weight("embeddings", shape, None, self._initializer, constraint=self._constraint)

    def _output_mask(self, inputs: Any, mask: Any) -> Any:
        return tf.not_equal(inputs, 0) if self.mask_zero else None

    def call(self, inputs: Any, *args: Any, **kwargs: Any) -> Any:
        ids = inputs if inputs.dtype == tf.int64 else tf.cast(inputs, tf.int32)
        return tf.nn.embedding_lookup(self.embeddings, ids)


class KerasPReLU(_KerasLayer):
    _kind, _keeps_mask = "p_re_lu", True

    def __init__(
        self,
        alpha_initializer: Any = "zeros",
        alpha_regularizer: Any = None,
        alpha_constraint: Any = None,
        shared_axes: Any = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self._initializer, self._constraint = alpha_initializer, alpha_constraint
        self._shared = tf.nest.flatten([] if shared_axes is None else shared_axes)

    def build(self, input_shape: Any) -> None:
        shape = list(input_shape[1:])
        for axis in self._shared:
            shape[axis - 1] = 1
        self._slopes = self.add_weight("alpha", shape, None, self._initializer, constraint=self._constraint)

    def call(self, inputs: Any, *args: Any, **kwargs: Any) -> Any:
        return tf.nn.relu(inputs) - self._slopes * tf.nn.relu(-inputs)
