"""The monotonic attention mechanisms of tf.contrib.seq2seq."""

from typing import Any

import numpy as np
import tensorflow as tf

from .attention import BahdanauAttention, LuongAttention, _Attention
from .variables import get_variable


def safe_cumprod(x: Any, *args: Any, **kwargs: Any) -> Any:
    x = tf.convert_to_tensor(x)
    tiny = np.finfo(x.dtype.as_numpy_dtype).tiny
    return tf.exp(tf.cumsum(tf.math.log(tf.clip_by_value(x, tiny, 1)), *args, **kwargs))


def monotonic_attention(p_choose_i: Any, previous_attention: Any, mode: str) -> Any:
    chosen, previous = tf.convert_to_tensor(p_choose_i), tf.convert_to_tensor(previous_attention)
    if mode == "recursive":
        passed = tf.concat([tf.ones_like(chosen[:, :1]), 1 - chosen[:, :-1]], 1)
        series = [tf.transpose(passed), tf.transpose(previous)]
        return chosen * tf.transpose(tf.scan(lambda sum, now: now[0] * sum + now[1], series, 0 * previous[:, 0]))
    if mode == "parallel":
        reached = safe_cumprod(1 - chosen, axis=1, exclusive=True)
        return chosen * reached * tf.cumsum(previous / tf.clip_by_value(reached, 1e-10, 1.0), 1)
    if mode != "hard":
        raise ValueError("mode must be 'recursive', 'parallel', or 'hard'.")
    chosen *= tf.cumsum(previous, 1)
    return chosen * tf.math.cumprod(1 - chosen, 1, exclusive=True)


class _Monotonic(_Attention):
    """Starts at the memory's first step, and never moves back."""

    _settings: dict[str, Any]

    def initial_alignments(self, batch_size: Any, dtype: Any) -> Any:
        return tf.one_hot(tf.zeros([batch_size], tf.int32), self.alignments_size, dtype=dtype)

    def _score(self, query: Any) -> Any:
        score = super()._score(query)
        return score + get_variable("attention_score_bias", None, query.dtype, self._settings["score_bias_init"])

    def _probability_fn(self, score: Any, previous: Any) -> Any:
        score, (noise, seed, mode) = (
            self._masked(score),
            map(self._settings.get, ("sigmoid_noise", "sigmoid_noise_seed", "mode")),
        )
        if noise:
            score += noise * tf.random.normal(tf.shape(score), dtype=score.dtype, seed=seed)
        chosen = tf.cast(score > 0, score.dtype) if mode == "hard" else tf.sigmoid(score)
        return monotonic_attention(chosen, previous, str(mode))


class BahdanauMonotonicAttention(_Monotonic, BahdanauAttention):
    _scope_name = "bahdanau_monotonic_attention"

    def __init__(
        self,
        num_units: int,
        memory: Any,
        memory_sequence_length: Any = None,
        normalize: bool = False,
        score_mask_value: Any = None,
        sigmoid_noise: float = 0.0,
        sigmoid_noise_seed: Any = None,
        score_bias_init: Any = 0.0,
        mode: str = "parallel",
        dtype: Any = None,
        name: Any = None,
    ) -> None:
        self._settings = dict(locals())
        BahdanauAttention.__init__(
            self, num_units, memory, memory_sequence_length, normalize, None, score_mask_value, dtype
        )


class LuongMonotonicAttention(_Monotonic, LuongAttention):
    _scope_name = "luong_monotonic_attention"

    def __init__(
        self,
        num_units: int,
        memory: Any,
        memory_sequence_length: Any = None,
        scale: bool = False,
        score_mask_value: Any = None,
        sigmoid_noise: float = 0.0,
        sigmoid_noise_seed: Any = None,
        score_bias_init: Any = 0.0,
        mode: str = "parallel",
        dtype: Any = None,
        name: Any = None,
    ) -> None:
        self._settings = dict(locals())
        LuongAttention.__init__(self, num_units, memory, memory_sequence_length, scale, None, score_mask_value, dtype)
