"""Compares the TFRecord files and checkpoints that two runs wrote."""

from __future__ import annotations

import itertools
import os
import re
from collections.abc import Iterator
from typing import Any

import numpy as np
import tensorflow as tf
from google.protobuf.message import DecodeError

# A port need not save its optimizer, and one that does may hold the same state in another form.
OPTIMIZER_STATE = re.compile(r"/(?:Adam|Momentum|RMSProp|Adagrad|Adadelta|Ftrl)(?:_\d+)?$|beta\d_power")


class Mismatch(Exception):
    """The arguments are where, then what the original and the port have there."""


def compare(original: dict[str, str], port: dict[str, str], rtol: float, atol: float) -> dict[str, Any]:
    """Each side maps the names of the files that it wrote, oldest first, to their paths."""

    def close(left: Any, right: Any) -> bool:
        left, right = np.asarray(left), np.asarray(right)
        if left.shape != right.shape:
            return False
        if left.dtype.kind == right.dtype.kind == "f":
            return bool(np.allclose(right, left, rtol, atol, equal_nan=True))
        return bool(left.tolist() == right.tolist())

    counts = {"records": 0, "variables": 0}
    try:
        for name, path in original.items():
            if _compression(path) is not None:
                counts["records"] += _compare_records(name, path, _counterpart(name, port), close)
        for name in port:
            if _compression(port[name]) is not None and _counterpart(name, original) is None:
                raise Mismatch(name, "not written", "a TFRecord file")
        theirs = {name: path for name, path in port.items() if _is_checkpoint(path)}
        last_in_folder = {os.path.dirname(name): name for name, path in original.items() if _is_checkpoint(path)}
        for folder, name in last_in_folder.items():
            if not theirs:
                raise Mismatch(name, "a checkpoint", "no TensorFlow checkpoint written")
            nearby = [path for other, path in theirs.items() if os.path.dirname(other) == folder]
            other = theirs.get(name) or (nearby or list(theirs.values()))[-1]
            counts["variables"] += _compare_checkpoints(name, original[name], other, close)
    except Mismatch as mismatch:
        return {**counts, "difference": mismatch.args}
    return {**counts, "difference": None}


def _counterpart(name: str, files: dict[str, str]) -> str | None:
    namesakes = (path for other, path in files.items() if os.path.basename(other) == os.path.basename(name))
    return files.get(name) or next(namesakes, None)


def _compression(path: str) -> str | None:
    """None unless this is a TFRecord file; their checksums tell. Event logs hold times, so they don't count."""
    for compression in () if "tfevents" in os.path.basename(path) else ("", "GZIP", "ZLIB"):
        try:
            next(_records(path, compression))
        except (tf.errors.OpError, StopIteration, UnicodeError):
            continue
        return compression
    return None


def _records(path: str, compression: str) -> Iterator[bytes]:
    yield from tf.compat.v1.io.tf_record_iterator(path, tf.io.TFRecordOptions(compression))


def _compare_records(name: str, path: str, other: str | None, close: Any) -> int:
    compression = _compression(path) or ""
    if other is None or _compression(other) != compression:
        raise Mismatch(name, f"a {compression or 'plain'} TFRecord file", "no such file")
    number = 0
    pairs = itertools.zip_longest(_records(path, compression), _records(other, compression))
    for number, (left, right) in enumerate(pairs, 1):
        if left is None or right is None:
            raise Mismatch(f"{name}, record {number}", *("absent" if x is None else "present" for x in (left, right)))
        ours, theirs = ({}, {}) if left == right else (_features(left), _features(right))
        for key in sorted({*ours, *theirs}):
            if not (key in ours and key in theirs and close(ours[key], theirs[key])):
                shown = (str(side.get(key, "absent")) for side in (ours, theirs))
                raise Mismatch(f"{name}, record {number}, {key}", *shown)
    return number


def _features(record: bytes) -> dict[str, Any]:
    """Equal examples may serialize their features in different orders. An Example parses as a SequenceExample."""
    try:
        example = tf.train.SequenceExample.FromString(record)
    except DecodeError:
        return {"bytes": [record]}
    features = dict(example.context.feature)
    for key, steps in example.feature_lists.feature_list.items():
        features.update((f"{key}[{index}]", step) for index, step in enumerate(steps.feature))
    values = {
        f"{key} ({kind.name})": list(listed.value) for key in features for kind, listed in features[key].ListFields()
    }
    return values or {"bytes": [record]}


def _is_checkpoint(path: str) -> bool:
    prefix, suffix = os.path.splitext(os.path.basename(path))
    return suffix == ".index" and any(name.startswith(f"{prefix}.data-") for name in os.listdir(os.path.dirname(path)))


def _compare_checkpoints(name: str, path: str, other: str, close: Any) -> int:
    """Object-based checkpoints name variables differently, so each needs only a partner of the same value."""
    unmatched = _variables(other)
    wanted = {key: value for key, value in _variables(path).items() if not OPTIMIZER_STATE.search(key)}
    for key, value in wanted.items():
        candidates = [each for each in unmatched if np.shape(unmatched[each]) == np.shape(value)]
        candidates.sort(key=lambda each: each != key)
        partner = next((each for each in candidates if close(value, unmatched[each])), None)
        if partner is None:
            nearest = str(np.ravel(unmatched[candidates[0]])) if candidates else "no variable of this shape"
            raise Mismatch(f"{os.path.splitext(name)[0]}, variable {key}", str(np.ravel(value)), nearest)
        del unmatched[partner]
    return len(wanted)


def _variables(index: str) -> dict[str, Any]:
    reader = tf.train.load_checkpoint(os.path.splitext(index)[0])
    kinds = reader.get_variable_to_dtype_map()
    return {
        name: reader.get_tensor(name)
        for name in sorted(kinds)
        if (kinds[name].is_floating or kinds[name].is_integer) and "save_counter" not in name
    }
