"""Keeps a script's writes out of the large files that its scratch folder only links to."""

from __future__ import annotations

import builtins
import contextlib
import inspect
import io
import os
import shutil
from typing import Any

from tensorflow.python.lib.io import file_io, tf_record


def copy_on_write(scratch: str) -> None:
    """Make each usual way of opening a file for writing replace the link first."""

    def detach(name: Any, mode: str) -> None:
        if isinstance(name, (str, bytes, os.PathLike)) and set(mode) & set("wa+") and os.path.islink(name):
            path = os.path.abspath(os.fsdecode(name))
            if path.startswith(scratch):
                target = os.path.realpath(path)
                os.unlink(path)
                if "w" not in mode:
                    shutil.copyfile(target, path)

    def guard(owner: Any, attribute: str, parameter: str, default_mode: str) -> None:
        original = getattr(owner, attribute)
        signature = inspect.signature(original)

        def guarded(*args: Any, **kwargs: Any) -> Any:
            arguments = signature.bind(*args, **kwargs).arguments
            detach(arguments.get(parameter), arguments.get("mode") or default_mode)
            return original(*args, **kwargs)

        setattr(owner, attribute, guarded)

    guard(builtins, "open", "file", "r")
    guard(io, "open", "file", "r")
    guard(file_io.FileIO, "__init__", "name", "r")
    guard(tf_record.TFRecordWriter, "__init__", "path", "w")
    with contextlib.suppress(ImportError):
        import h5py

        guard(h5py.File, "__init__", "name", "r")
