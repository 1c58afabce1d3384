"""Summaries as serialized protocol buffers, and the writer that takes them, in the form TensorBoard has always read."""

import itertools
import os
import platform
import re
import threading
import time
from collections.abc import Iterator
from typing import Any

import tensorflow as tf
from tensorflow.core.framework import summary_pb2
from tensorflow.core.util import event_pb2

from .collected import GraphKeys, _collect_tensor, get_collection
from .naming import op_name
from .store import _context, _naming

Summary = summary_pb2.Summary
HistogramProto = summary_pb2.HistogramProto
Event = event_pb2.Event


def _tag(name: str, family: str | None) -> str:
    naming = _naming()
    name = naming.prefix + re.sub(r"[^-/\w.]", "_", f"{family}/{name}" if family else name).lstrip("/")
    if _context.visit is not None or _context.step is None:
        name = naming.unique(name)
    return f"{family}/{name}" if family else name


def _collected(summary: Any, tag: str, collections: Any) -> Any:
    keys = [GraphKeys.SUMMARIES] if collections is None else collections
    for key in [keys] if isinstance(keys, str) else dict.fromkeys(keys):
        _collect_tensor(key, tag, summary)
    return summary


def scalar_summary(name: str, tensor: Any, collections: Any = None, family: str | None = None) -> Any:
    tag = _tag(name, family)
    return _collected(tf.raw_ops.ScalarSummary(tags=tag, values=tensor), tag, collections)


def histogram_summary(name: str, values: Any, collections: Any = None, family: str | None = None) -> Any:
    tag = _tag(name, family)
    return _collected(tf.raw_ops.HistogramSummary(tag=tag, values=tf.convert_to_tensor(values)), tag, collections)


def image_summary(
    name: str, tensor: Any, max_outputs: int = 3, collections: Any = None, family: str | None = None
) -> Any:
    tag = _tag(name, family)

    def encode() -> Any:
        return tf.raw_ops.ImageSummary(tag=tag, tensor=tensor, max_images=max_outputs)

    # This op runs only in a trace.
    summary = tf.function(encode, autograph=False).get_concrete_function()() if tf.executing_eagerly() else encode()
    return _collected(summary, tag, collections)


def audio_summary(
    name: str, tensor: Any, sample_rate: Any, max_outputs: int = 3, collections: Any = None, family: str | None = None
) -> Any:
    tag, rate = _tag(name, family), tf.cast(sample_rate, tf.float32)
    summary = tf.raw_ops.AudioSummaryV2(tag=tag, tensor=tensor, sample_rate=rate, max_outputs=max_outputs)
    return _collected(summary, tag, collections)


def tensor_summary(
    name: str,
    tensor: Any,
    summary_description: str | None = None,
    collections: Any = None,
    summary_metadata: Any = None,
    family: str | None = None,
    display_name: str | None = None,
) -> Any:
    metadata = summary_metadata or summary_pb2.SummaryMetadata()
    metadata.MergeFrom(summary_pb2.SummaryMetadata(summary_description=summary_description, display_name=display_name))
    tag = _tag(name, family)
    summary = tf.raw_ops.TensorSummaryV2(
        tag=tag, tensor=tensor, serialized_summary_metadata=metadata.SerializeToString()
    )
    return _collected(summary, tag, collections)


def text_summary(name: str, tensor: Any, collections: Any = None) -> Any:
    metadata = summary_pb2.SummaryMetadata(plugin_data={"plugin_name": "text"})
    return tensor_summary(name, tensor, collections=collections, summary_metadata=metadata)


def summarize_tensor(tensor: Any, tag: str | None = None) -> Any:
    """A scalar summary of a scalar, and a histogram of any other numbers."""
    if tensor.dtype in (tf.string, tf.bool):
        return None
    summarize = scalar_summary if tensor.shape.rank == 0 else histogram_summary
    return summarize(tag or f"{op_name(tensor)}_summary", tensor)


def summarize_tensors(tensors: Any, summarizer: Any = summarize_tensor) -> list[Any]:
    return [summarizer(tensor) for tensor in tensors]


def summarize_collection(collection: Any, name_filter: Any = None, summarizer: Any = summarize_tensor) -> list[Any]:
    members = [each for each in get_collection(collection) if re.match(name_filter or "", op_name(each))]
    return summarize_tensors(members, summarizer)


def merge_summaries(inputs: Any, collections: Any = None, name: Any = None) -> Any:
    return _collected(tf.raw_ops.MergeSummary(inputs=list(inputs)), _naming().prefix, collections or ())


def merge_all_summaries(key: Any = GraphKeys.SUMMARIES, scope: str | None = None, name: Any = None) -> Any:
    """The summaries that this step has computed so far, as one; None if there are none."""
    summaries = get_collection(key, scope)
    return merge_summaries(summaries) if summaries else None


class FileWriter:
    """Writes an event file in `logdir`. Each event reaches the file at once."""

    _numbers = itertools.count()

    def __init__(
        self,
        logdir: Any,
        graph: Any = None,
        max_queue: int = 10,
        flush_secs: float = 120,
        graph_def: Any = None,
        filename_suffix: str | None = None,
        session: Any = None,
    ) -> None:
        self._logdir, self._suffix = str(logdir), filename_suffix or ""
        self._lock = threading.Lock()
        self._file: Any = None
        self.reopen()

    def reopen(self) -> None:
        if self._file is None:
            tf.io.gfile.makedirs(self._logdir)
            name = f"events.out.tfevents.{int(time.time())}.{platform.node()}.{os.getpid()}.{next(self._numbers)}"
            self._file = tf.io.TFRecordWriter(os.path.join(self._logdir, name + self._suffix))
            self.add_event(Event(wall_time=time.time(), file_version="brain.Event:2"))

    def get_logdir(self) -> str:
        return self._logdir

    def add_event(self, event: Any) -> None:
        with self._lock:
            if self._file is not None:
                self._file.write(event.SerializeToString())
                self._file.flush()

    def add_summary(self, summary: Any, global_step: Any = None) -> None:
        summary = summary.numpy() if tf.is_tensor(summary) else summary
        summary = Summary.FromString(summary) if isinstance(summary, bytes) else summary
        self.add_event(
            Event(wall_time=time.time(), summary=summary, step=0 if global_step is None else int(global_step))
        )

    def add_graph(self, graph: Any = None, global_step: Any = None, graph_def: Any = None) -> None:
        """There is no graph to show."""

    def add_run_metadata(self, run_metadata: Any, tag: str, global_step: Any = None) -> None:
        """There is no trace of a run to show."""

    def flush(self) -> None:
        """Nothing is held back."""

    def close(self) -> None:
        with self._lock:
            if self._file is not None:
                self._file.close()
                self._file = None

    def __enter__(self) -> "FileWriter":
        return self

    def __exit__(self, *exception: Any) -> None:
        self.close()


def summary_iterator(path: Any) -> Iterator[Any]:
    return (Event.FromString(record) for record in tf.data.TFRecordDataset(path).as_numpy_iterator())
