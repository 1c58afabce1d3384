"""Writes a set of files together or not at all."""

import errno
import os
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Change:
    """New bytes for a file; `before` is None where the file is new."""

    path: Path
    before: bytes | None
    after: bytes


def write_together(changes: Sequence[Change]) -> None:
    """Raises OSError with every file as it was. New bytes and backups reach the disk before any file is replaced."""
    scratch: list[Path] = []
    replaced: list[tuple[Path, Path | None]] = []

    def stage(path: Path, content: bytes) -> Path:
        # The name is short so that it fits wherever the file's own does.
        temporary = path.with_name(f".migrator-{os.urandom(6).hex()}.tmp")
        with temporary.open("xb") as file:
            scratch.append(temporary)
            if path.exists():
                shutil.copymode(path, temporary)
            file.write(content)
        return temporary

    try:
        staged = []
        for change in changes:
            path = change.path.resolve()
            _check_unchanged(path, change.before)
            backup = None if change.before is None else stage(path, change.before)
            staged.append((path, stage(path, change.after), backup))
        for path, new, backup in staged:
            os.replace(new, path)
            replaced.append((path, backup))
    except BaseException:  # Ctrl-C too.
        for path, backup in replaced:
            if backup is None:
                path.unlink()
            else:
                os.replace(backup, path)
        raise
    finally:
        for temporary in scratch:
            temporary.unlink(missing_ok=True)


def _check_unchanged(path: Path, before: bytes | None) -> None:
    if (path.read_bytes() if path.exists() else None) != before:
        raise OSError(errno.EAGAIN, "it changed while migrator was running", str(path))
    # Replacing needs only the folder's permission, but a read-only file says to keep off.
    if before is not None and not os.access(path, os.W_OK):
        raise OSError(errno.EACCES, os.strerror(errno.EACCES), str(path))
