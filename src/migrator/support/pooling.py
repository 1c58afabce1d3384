"""The pooling of tf.layers. The input tells how many axes there are to pool."""

from collections.abc import Callable
from typing import Any

from .kernels import _pool
from .layers import Layer


class _Pooling(Layer):
    _kind = "MAX"

    def __init__(
        self,
        pool_size: Any,
        strides: Any,
        padding: str = "valid",
        data_format: str = "channels_last",
        name: Any = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(name=name, **kwargs)
        self._arguments = (pool_size, strides, padding, data_format == "channels_first")

    def call(self, inputs: Any, *args: Any, **kwargs: Any) -> Any:
        return _pool(self._kind, inputs, *self._arguments)


class MaxPooling1D(_Pooling):
    _kind = "MAX"


class MaxPooling2D(_Pooling):
    _kind = "MAX"


class MaxPooling3D(_Pooling):
    _kind = "MAX"


class AveragePooling1D(_Pooling):
    _kind = "AVG"


class AveragePooling2D(_Pooling):
    _kind = "AVG"


class AveragePooling3D(_Pooling):
    _kind = "AVG"


def _pooling_function(kind: str) -> Callable[..., Any]:
    def pooling(
        inputs: Any,
        pool_size: Any,
        strides: Any,
        padding: str = "valid",
        data_format: str = "channels_last",
        name: Any = None,
    ) -> Any:
        return _pool(kind, inputs, pool_size, strides, padding, data_format == "channels_first")

    return pooling


max_pooling1d = _pooling_function("MAX")
max_pooling2d = _pooling_function("MAX")
max_pooling3d = _pooling_function("MAX")
average_pooling1d = _pooling_function("AVG")
average_pooling2d = _pooling_function("AVG")
average_pooling3d = _pooling_function("AVG")
