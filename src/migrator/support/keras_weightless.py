"""The layers of tf.keras that have no weights, as they were in a session's graph.

Keras 3's would cast their inputs to float32, and keep a seed in a variable.
"""

from collections.abc import Callable
from typing import Any

import tensorflow as tf

from .keras_base import _KerasLayer
from .kernels import _channels_last, _drop, _flatten, _pool, _sizes
from .layers import _activation


class _Weightless(_KerasLayer):
    def __init__(self, function: Callable[[Any], Any], options: dict[str, Any]) -> None:
        super().__init__(**options)
        self._function = function

    def call(self, inputs: Any, *args: Any, **kwargs: Any) -> Any:
        return self._function(tf.nest.map_structure(tf.convert_to_tensor, inputs))


class KerasActivation(_Weightless):
    _kind, _keeps_mask = "activation", True

    def __init__(self, activation: Any, **kwargs: Any) -> None:
        super().__init__(_activation(activation), kwargs)


class KerasLeakyReLU(_Weightless):
    _kind, _keeps_mask = "leaky_re_lu", True

    def __init__(self, alpha: Any = 0.3, **kwargs: Any) -> None:
        super().__init__(lambda x: tf.nn.leaky_relu(x, float(alpha)), kwargs)


class KerasReLU(_Weightless):
    _kind = "re_lu"

    def __init__(self, max_value: Any = None, negative_slope: Any = 0, threshold: Any = 0, **kwargs: Any) -> None:
        def rectify(x: Any) -> Any:
            if negative_slope and max_value is None and not threshold:
                return tf.nn.leaky_relu(x, float(negative_slope))
            upper = x * tf.cast(x > threshold, x.dtype) if threshold else tf.nn.relu(x)
            if max_value is not None:
                upper = tf.nn.relu6(x) if max_value == 6 and not threshold else tf.clip_by_value(upper, 0, max_value)
            return upper - negative_slope * tf.nn.relu(threshold - x) if negative_slope else upper

        super().__init__(rectify, kwargs)


class KerasELU(_Weightless):
    _kind, _keeps_mask = "elu", True

    def __init__(self, alpha: Any = 1.0, **kwargs: Any) -> None:
        super().__init__(lambda x: tf.where(x > 0, x, alpha * tf.nn.elu(x)), kwargs)


class KerasSoftmax(_Weightless):
    _kind, _keeps_mask = "softmax", True

    def __init__(self, axis: int = -1, **kwargs: Any) -> None:
        super().__init__(lambda x: tf.nn.softmax(x, axis), kwargs)


class KerasDropout(_KerasLayer):
    """Drops nothing unless its call is given `training`."""

    _kind, _keeps_mask = "dropout", True

    def __init__(self, rate: Any, noise_shape: Any = None, seed: int | None = None, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.rate, self.noise_shape, self.seed = rate, noise_shape, seed

    def call(self, inputs: Any, training: Any = None, *args: Any, **kwargs: Any) -> Any:
        return _drop(inputs, self.rate, self.noise_shape, self.seed, training)


class KerasFlatten(_Weightless):
    _kind = "flatten"

    def __init__(self, data_format: Any = None, **kwargs: Any) -> None:
        super().__init__(lambda x: _flatten(x, data_format == "channels_first"), kwargs)


class KerasReshape(_Weightless):
    _kind = "reshape"

    def __init__(self, target_shape: Any, **kwargs: Any) -> None:
        super().__init__(lambda x: tf.reshape(x, [tf.shape(x)[0], *target_shape]), kwargs)


class KerasPermute(_Weightless):
    _kind = "permute"

    def __init__(self, dims: Any, **kwargs: Any) -> None:
        super().__init__(lambda x: tf.transpose(x, [0, *dims]), kwargs)


class KerasRepeatVector(_Weightless):
    _kind = "repeat_vector"

    def __init__(self, n: Any, **kwargs: Any) -> None:
        super().__init__(lambda x: tf.tile(x[:, tf.newaxis], [1, n, 1]), kwargs)


class KerasUpSampling1D(_Weightless):
    _kind = "up_sampling1d"

    def __init__(self, size: int = 2, **kwargs: Any) -> None:
        super().__init__(lambda x: tf.repeat(x, int(size), 1), kwargs)


class KerasUpSampling2D(_Weightless):
    _kind = "up_sampling2d"

    def __init__(self, size: Any = 2, data_format: Any = None, interpolation: str = "nearest", **kwargs: Any) -> None:
        factors = _sizes(size, 2)

        def enlarge(x: Any) -> Any:
            known = [length and length * factor for length, factor in zip(x.shape[1:3], factors, strict=True)]
            resized = tf.image.resize(x, tf.shape(x)[1:3] * factors, interpolation)
            return tf.ensure_shape(resized, [None, *known, None])

        super().__init__(lambda x: _channels_last(enlarge, x, data_format == "channels_first"), kwargs)


class KerasUpSampling3D(_Weightless):
    _kind = "up_sampling3d"

    def __init__(self, size: Any = 2, data_format: Any = None, **kwargs: Any) -> None:
        def enlarge(x: Any) -> Any:
            for axis, factor in enumerate(_sizes(size, 3), 2 if data_format == "channels_first" else 1):
                x = tf.repeat(x, factor, axis)
            return x

        super().__init__(enlarge, kwargs)


class KerasZeroPadding1D(_Weightless):
    _kind = "zero_padding1d"

    def __init__(self, padding: Any = 1, **kwargs: Any) -> None:
        super().__init__(lambda x: tf.pad(x, [[0, 0], _sizes(padding, 2), [0, 0]]), kwargs)


def _margins(given: Any, rank: int, data_format: Any) -> list[Any]:
    """A pair for each axis of an image or a volume."""
    margins = [_sizes(each, 2) for each in (given if hasattr(given, "__len__") else [given] * rank)]
    return [[0, 0], [0, 0], *margins] if data_format == "channels_first" else [[0, 0], *margins, [0, 0]]


def _cropped(x: Any, margins: list[Any]) -> Any:
    return x[tuple(slice(before, -after or None) for before, after in margins)]


class KerasZeroPadding2D(_Weightless):
    _kind = "zero_padding2d"

    def __init__(self, padding: Any = 1, data_format: Any = None, **kwargs: Any) -> None:
        super().__init__(lambda x: tf.pad(x, _margins(padding, 2, data_format)), kwargs)


class KerasZeroPadding3D(_Weightless):
    _kind = "zero_padding3d"

    def __init__(self, padding: Any = 1, data_format: Any = None, **kwargs: Any) -> None:
        super().__init__(lambda x: tf.pad(x, _margins(padding, 3, data_format)), kwargs)


class KerasCropping1D(_Weightless):
    _kind = "cropping1d"

    def __init__(self, cropping: Any = 1, **kwargs: Any) -> None:
        super().__init__(lambda x: _cropped(x, _margins([cropping], 1, None)), kwargs)


class KerasCropping2D(_Weightless):
    _kind = "cropping2d"

    def __init__(self, cropping: Any = 0, data_format: Any = None, **kwargs: Any) -> None:
        super().__init__(lambda x: _cropped(x, _margins(cropping, 2, data_format)), kwargs)


class KerasCropping3D(_Weightless):
    _kind = "cropping3d"

    def __init__(self, cropping: Any = 1, data_format: Any = None, **kwargs: Any) -> None:
        super().__init__(lambda x: _cropped(x, _margins(cropping, 3, data_format)), kwargs)


class _KerasPooling(_Weightless):
    def __init__(
        self, pool_size: Any = 2, strides: Any = None, padding: str = "valid", data_format: Any = None, **kwargs: Any
    ) -> None:
        kind = "MAX" if self._kind.startswith("max") else "AVG"
        super().__init__(lambda x: _pool(kind, x, pool_size, strides, padding, data_format == "channels_first"), kwargs)


class KerasMaxPooling1D(_KerasPooling):
    _kind = "max_pooling1d"


class KerasMaxPooling2D(_KerasPooling):
    _kind = "max_pooling2d"


class KerasMaxPooling3D(_KerasPooling):
    _kind = "max_pooling3d"


class KerasAveragePooling1D(_KerasPooling):
    _kind = "average_pooling1d"


class KerasAveragePooling2D(_KerasPooling):
    _kind = "average_pooling2d"


class KerasAveragePooling3D(_KerasPooling):
    _kind = "average_pooling3d"


class _KerasGlobalPooling(_Weightless):
    def __init__(self, data_format: Any = None, **kwargs: Any) -> None:
        reduce = tf.reduce_max if "max" in self._kind else tf.reduce_mean
        first = 2 if data_format == "channels_first" else 1
        super().__init__(lambda x: reduce(x, [first + axis for axis in range(x.shape.rank - 2)]), kwargs)


class KerasGlobalMaxPooling1D(_KerasGlobalPooling):
    _kind = "global_max_pooling1d"


class KerasGlobalMaxPooling2D(_KerasGlobalPooling):
    _kind = "global_max_pooling2d"


class KerasGlobalMaxPooling3D(_KerasGlobalPooling):
    _kind = "global_max_pooling3d"


class KerasGlobalAveragePooling1D(_KerasGlobalPooling):
    _kind = "global_average_pooling1d"

    def call(self, inputs: Any, mask: Any = None, *args: Any, **kwargs: Any) -> Any:
        if mask is None:
            return super().call(inputs)
        counted = tf.reshape(tf.cast(mask, inputs.dtype), tf.shape(inputs[..., :1]))
        return tf.reduce_sum(inputs * counted, 1) / tf.reduce_sum(counted, 1)


class KerasGlobalAveragePooling2D(_KerasGlobalPooling):
    _kind = "global_average_pooling2d"


class KerasGlobalAveragePooling3D(_KerasGlobalPooling):
    _kind = "global_average_pooling3d"
