"""The convolutions of tf.layers."""

from collections.abc import Callable
from typing import Any

from .initializers import zeros_initializer
from .kernels import _convolve, _convolve_back, _separable, _sizes
from .layers import Layer, _Affine, _as_function


class _Convolution(_Affine):
    _rank = 2

    filters = property(lambda self: self._size)
    kernel_size = property(lambda self: tuple(self._option("kernel_size")))
    strides = property(lambda self: tuple(self._option("strides")))
    padding = property(lambda self: self._arguments["padding"].lower())

    def _option(self, name: str) -> list[int]:
        return _sizes(self._arguments[name], self._rank)

    def _add_kernels(self, channels: int) -> None:
        self.kernel = self._add("kernel", [*self._option("kernel_size"), channels, self._size])

    def _transform(self, inputs: Any) -> Any:
        strides, rates = self._option("strides"), self._option("dilation_rate")
        return _convolve(inputs, self.kernel, strides, self._arguments["padding"], rates, self._channels_first)


class Conv2D(_Convolution):
    def __init__(
        self,
        filters: int,
        kernel_size: Any,
        strides: Any = 1,
        padding: str = "valid",
        data_format: str = "channels_last",
        dilation_rate: Any = 1,
        activation: Any = None,
        use_bias: bool = True,
        kernel_initializer: Any = None,
        bias_initializer: Any = zeros_initializer,
        kernel_regularizer: Any = None,
        bias_regularizer: Any = None,
        activity_regularizer: Any = None,
        kernel_constraint: Any = None,
        bias_constraint: Any = None,
        trainable: bool = True,
        name: Any = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(filters, dict(locals()))


class Conv1D(Conv2D):
    _rank = 1


class Conv3D(Conv2D):
    _rank = 3


def _convolution_function(layer: type[Layer]) -> Callable[..., Any]:
    def convolution(
        inputs: Any,
        filters: int,
        kernel_size: Any,
        strides: Any = 1,
        padding: str = "valid",
        data_format: str = "channels_last",
        dilation_rate: Any = 1,
        activation: Any = None,
        use_bias: bool = True,
        kernel_initializer: Any = None,
        bias_initializer: Any = zeros_initializer,
        kernel_regularizer: Any = None,
        bias_regularizer: Any = None,
        activity_regularizer: Any = None,
        kernel_constraint: Any = None,
        bias_constraint: Any = None,
        trainable: bool = True,
        name: Any = None,
        reuse: Any = None,
    ) -> Any:
        return _as_function(layer, inputs, locals())

    return convolution


conv1d = _convolution_function(Conv1D)
conv2d = _convolution_function(Conv2D)
conv3d = _convolution_function(Conv3D)


class Conv2DTranspose(_Convolution):
    def __init__(
        self,
        filters: int,
        kernel_size: Any,
        strides: Any = 1,
        padding: str = "valid",
        data_format: str = "channels_last",
        activation: Any = None,
        use_bias: bool = True,
        kernel_initializer: Any = None,
        bias_initializer: Any = zeros_initializer,
        kernel_regularizer: Any = None,
        bias_regularizer: Any = None,
        activity_regularizer: Any = None,
        kernel_constraint: Any = None,
        bias_constraint: Any = None,
        trainable: bool = True,
        name: Any = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(filters, dict(locals()))

    def _add_kernels(self, channels: int) -> None:
        self.kernel = self._add("kernel", [*self._option("kernel_size"), self._size, channels])

    def _transform(self, inputs: Any) -> Any:
        return _convolve_back(
            inputs, self.kernel, self._option("strides"), self._arguments["padding"], self._channels_first
        )


class Conv3DTranspose(Conv2DTranspose):
    _rank = 3


def _transposed_function(layer: type[Layer]) -> Callable[..., Any]:
    def transposed(
        inputs: Any,
        filters: int,
        kernel_size: Any,
        strides: Any = 1,
        padding: str = "valid",
        data_format: str = "channels_last",
        activation: Any = None,
        use_bias: bool = True,
        kernel_initializer: Any = None,
        bias_initializer: Any = zeros_initializer,
        kernel_regularizer: Any = None,
        bias_regularizer: Any = None,
        activity_regularizer: Any = None,
        kernel_constraint: Any = None,
        bias_constraint: Any = None,
        trainable: bool = True,
        name: Any = None,
        reuse: Any = None,
    ) -> Any:
        return _as_function(layer, inputs, locals())

    return transposed


conv2d_transpose = _transposed_function(Conv2DTranspose)
conv3d_transpose = _transposed_function(Conv3DTranspose)


class SeparableConv2D(_Convolution):
    def __init__(
        self,
        filters: int,
        kernel_size: Any,
        strides: Any = 1,
        padding: str = "valid",
        data_format: str = "channels_last",
        dilation_rate: Any = 1,
        depth_multiplier: int = 1,
        activation: Any = None,
        use_bias: bool = True,
        depthwise_initializer: Any = None,
        pointwise_initializer: Any = None,
        bias_initializer: Any = zeros_initializer,
        depthwise_regularizer: Any = None,
        pointwise_regularizer: Any = None,
        bias_regularizer: Any = None,
        activity_regularizer: Any = None,
        depthwise_constraint: Any = None,
        pointwise_constraint: Any = None,
        bias_constraint: Any = None,
        trainable: bool = True,
        name: Any = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(filters, dict(locals()))

    def _add_kernels(self, channels: int) -> None:
        multiplier = self._arguments["depth_multiplier"]
        self.depthwise_kernel = self._add(
            "depthwise", [*self._option("kernel_size"), channels, multiplier], "depthwise_kernel"
        )
        shape = [1] * self._rank + [channels * multiplier, self._size]
        self.pointwise_kernel = self._add("pointwise", shape, "pointwise_kernel")

    def _transform(self, inputs: Any) -> Any:
        kernels, strides, rates = (
            (self.depthwise_kernel, self.pointwise_kernel),
            self._option("strides"),
            self._option("dilation_rate"),
        )
        return _separable(inputs, kernels, strides, self._arguments["padding"], rates, self._channels_first)


class SeparableConv1D(SeparableConv2D):
    _rank = 1


def _separable_function(layer: type[Layer]) -> Callable[..., Any]:
    def separable(
        inputs: Any,
        filters: int,
        kernel_size: Any,
        strides: Any = 1,
        padding: str = "valid",
        data_format: str = "channels_last",
        dilation_rate: Any = 1,
        depth_multiplier: int = 1,
        activation: Any = None,
        use_bias: bool = True,
        depthwise_initializer: Any = None,
        pointwise_initializer: Any = None,
        bias_initializer: Any = zeros_initializer,
        depthwise_regularizer: Any = None,
        pointwise_regularizer: Any = None,
        bias_regularizer: Any = None,
        activity_regularizer: Any = None,
        depthwise_constraint: Any = None,
        pointwise_constraint: Any = None,
        bias_constraint: Any = None,
        trainable: bool = True,
        name: Any = None,
        reuse: Any = None,
    ) -> Any:
        return _as_function(layer, inputs, locals())

    return separable


separable_conv1d = _separable_function(SeparableConv1D)
separable_conv2d = _separable_function(SeparableConv2D)
