"""The audio features that TensorFlow 2 has only as raw ops."""

from typing import Any

import tensorflow as tf


def audio_spectrogram(
    input: Any, window_size: int, stride: int, magnitude_squared: bool = False, name: Any = None
) -> Any:
    return tf.raw_ops.AudioSpectrogram(
        input=input, window_size=window_size, stride=stride, magnitude_squared=magnitude_squared
    )


def mfcc(
    spectrogram: Any,
    sample_rate: Any,
    upper_frequency_limit: float = 4000,
    lower_frequency_limit: float = 20,
    filterbank_channel_count: int = 40,
    dct_coefficient_count: int = 13,
    name: Any = None,
) -> Any:
    return tf.raw_ops.Mfcc(**locals())
