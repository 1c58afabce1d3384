"""TensorBoard's embedding projector. TensorBoard is imported only when these are called."""

import importlib
from typing import Any


def ProjectorConfig(**fields: Any) -> Any:
    return importlib.import_module("tensorboard.plugins.projector").ProjectorConfig(**fields)


def visualize_embeddings(summary_writer: Any, config: Any) -> None:
    importlib.import_module("tensorboard.plugins.projector").visualize_embeddings(summary_writer.get_logdir(), config)
