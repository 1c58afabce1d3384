"""Loads the data files, each when it is first needed."""

import functools
import json
import tomllib
from pathlib import Path
from typing import Any

_FOLDER = Path(__file__).parent


@functools.cache
def table(name: str) -> dict[str, Any]:
    text = (_FOLDER / name).read_text(encoding="utf-8")
    return dict(json.loads(text)) if name.endswith(".json") else tomllib.loads(text)


@functools.cache
def tf1_rows() -> dict[str, str]:
    """For each spelling, its row: 'aliases|parameters|TF2 names of the same object'."""
    return {alias: row for row in table("tf1.json")["symbols"] for alias in row.partition("|")[0].split()}


def tf2_entry(dotted: str) -> str | None:
    """'.' for a module, '?' for what has no known signature, otherwise the parameters; None if it isn't there."""
    entry: str | None = table("tf2.json")["symbols"].get(dotted.removeprefix("tf."))
    return entry


@functools.cache
def exists_in_tf2(dotted: str) -> bool:
    """Whether a name, with or without 'tf.', is native TensorFlow 2. Most classes' attributes are taken on trust."""
    name = dotted.removeprefix("tf.").removeprefix("compat.v2.")
    if name in ("tf", "compat.v2") or tf2_entry(name) is not None:
        return True
    owner = name.rpartition(".")[0]
    if not owner:
        return False
    if owner.startswith("data.") and tf2_entry(owner) not in (None, ".") and not name.endswith("__"):
        return owner not in ("data.Dataset", "data.Iterator", "data.TFRecordDataset", "data.TextLineDataset")
    return tf2_entry(owner) != "." and exists_in_tf2(owner)


@functools.cache
def tf2_keywords(dotted: str) -> frozenset[str] | None:
    """The keywords that a TensorFlow 2 callable accepts; None if it accepts any, or they aren't known."""
    entry = tf2_entry(dotted)
    if entry is None or entry in (".", "?") or "**" in entry:
        return None
    return frozenset(entry.split()) - {"*"}


def positional(parameters: str | None) -> tuple[str, ...]:
    """The names in a table's parameter list that can be given by position."""
    return () if parameters in (None, "?", ".") else tuple(str(parameters).partition("*")[0].split())
