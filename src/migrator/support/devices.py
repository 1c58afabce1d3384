"""Memory and thread settings, which TensorFlow 2 keeps for the whole process."""

import os
import warnings
from typing import Any, NamedTuple

import tensorflow as tf


def configure_devices(
    allow_growth: bool = False,
    memory_fraction: float | None = None,
    intra_op_threads: int | None = None,
    inter_op_threads: int | None = None,
) -> None:
    """Call it before any tensor is made. After that it changes nothing, and warns of the thread counts.

    TensorFlow 2 can't tell a GPU's size before it starts, so `memory_fraction` takes memory as needed, with no cap.
    """
    if allow_growth or memory_fraction:
        # Listing the GPUs would start CUDA, and the program may not have set CUDA_VISIBLE_DEVICES yet.
        os.environ.setdefault("TF_FORCE_GPU_ALLOW_GROWTH", "true")
    try:
        if intra_op_threads is not None:
            tf.config.threading.set_intra_op_parallelism_threads(intra_op_threads)
        if inter_op_threads is not None:
            tf.config.threading.set_inter_op_parallelism_threads(inter_op_threads)
    except RuntimeError as error:
        warnings.warn(f"The thread settings came too late to apply: {error}", stacklevel=2)


class LocalDevice(NamedTuple):
    name: str
    device_type: str


def list_local_devices(session_config: Any = None) -> list[LocalDevice]:
    """Unlike tf.config.list_logical_devices, this leaves the devices open to configure_devices."""
    kinds = ("CPU", "GPU")
    counts = {kind: len(tf.config.get_visible_devices(kind)) for kind in kinds}
    return [LocalDevice(f"/device:{kind}:{index}", kind) for kind in kinds for index in range(counts[kind])]


def num_gpus() -> int:
    return len(tf.config.get_visible_devices("GPU"))
