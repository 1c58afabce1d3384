"""The layers of tf.keras that have weights, as they were in a session's graph.

Their variables are in the store and its collections, where optimizers and savers look for them.
"""

from typing import Any

import tensorflow as tf

from .convolutions import Conv1D, Conv2D, Conv2DTranspose, Conv3D, SeparableConv1D, SeparableConv2D
from .layers import Dense, Layer, _numbered
from .normalization import BatchNormalization
from .scopes import name_scope
from .store import once
from .variables import _initializer_call, variable


class _KerasLayer(Layer):
    """Unlike a layer of tf.layers, it takes no notice of variable scopes, and never shares variables by name.

    Its penalties and updates joined no collection, so a session that didn't ask the layer for them ignored them.
    """

    _kind = ""  # The name of the first such layer in a graph.

    def __init__(self, trainable: bool = True, name: Any = None, dtype: Any = None, **kwargs: Any) -> None:
        if kwargs.get("weights") is not None:
            raise NotImplementedError("a Keras layer in a graph takes no `weights`")
        self.trainable, self._dtype = trainable, dtype and tf.as_dtype(dtype)
        self._name = name or _numbered(self._kind)
        self._original = once(lambda: self, type(self))

    @property
    def trainable_variables(self) -> list[Any]:
        return [var for var in self._held() if var.trainable and self.trainable]

    @property
    def non_trainable_variables(self) -> list[Any]:
        return [var for var in self.variables if not (var.trainable and self.trainable)]

    trainable_weights, non_trainable_weights = trainable_variables, non_trainable_variables

    def add_weight(
        self,
        name: str,
        shape: Any,
        dtype: Any = None,
        initializer: Any = None,
        regularizer: Any = None,
        trainable: Any = None,
        constraint: Any = None,
    ) -> Any:
        """Even a frozen layer's variables are among the store's trainable ones."""
        made = vars(self._original or self).setdefault("_made", {})
        if name not in made:
            dtype = tf.as_dtype(dtype or self._dtype)
            source = _initializer_call(name, _keras_initializer(initializer), tf.TensorShape(shape), dtype)
            constraint = tf.keras.constraints.get(constraint) if isinstance(constraint, str) else constraint
            made[name] = variable(source, trainable, name=name, dtype=dtype, constraint=constraint)
        return self._hold(made[name])

    def _build_for(self, inputs: Any) -> None:
        if not self.built:
            self._dtype = self._dtype or tf.nest.flatten(inputs)[0].dtype
            self.build(tf.nest.map_structure(lambda value: value.shape, inputs))
            self.built = True

    def __call__(self, inputs: Any, *args: Any, scope: Any = None, **kwargs: Any) -> Any:
        inputs = tf.nest.map_structure(tf.convert_to_tensor, inputs)
        with name_scope(self.name):
            self._build_for(inputs)
            return self.call(inputs, *args, **kwargs)


def _keras_initializer(given: Any) -> Any:
    given = "glorot_uniform" if given is None else given
    return tf.keras.initializers.get(given) if isinstance(given, str) else given


class KerasDense(Dense, _KerasLayer):
    _kind = "dense"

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

    _kind = "batch_normalization"

    def _queue(self, updates: list[Any]) -> None:
        """They were not among the graph's update operations."""


class KerasLayerNormalization(_KerasLayer):
    _kind = "layer_normalization"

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
        mean, variance = tf.nn.moments(inputs, self._axes, keepdims=True)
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
        if mask_zero:
            raise NotImplementedError("masks don't pass from layer to layer")
        super().__init__(dtype=dtype, **kwargs)
        self.input_dim, self.output_dim = int(input_dim), int(output_dim)
        self._initializer, self._constraint = embeddings_initializer, embeddings_constraint

    def build(self, input_shape: Any) -> None:
        shape = [self.input_dim, self.output_dim]
        self.embeddings = self.add_weight("embeddings", shape, None, self._initializer, constraint=self._constraint)

    def call(self, inputs: Any, *args: Any, **kwargs: Any) -> Any:
        ids = inputs if inputs.dtype == tf.int64 else tf.cast(inputs, tf.int32)
        return tf.nn.embedding_lookup(self.embeddings, ids)


class KerasPReLU(_KerasLayer):
    _kind = "p_re_lu"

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
