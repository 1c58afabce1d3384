"""A throwaway copy of a project, in which a script can write what it likes."""

import os
import shutil
from collections.abc import Iterator, Mapping
from pathlib import Path

from migrator.project.discovery import ENVIRONMENT_MARKERS, SKIPPED_FOLDERS, find_root, is_shared

MAX_COPIED_FILE_BYTES = 4_000_000
MAX_COPIED_BYTES = 50_000_000


class Scratch:
    """Folders are made anew and small files copied; large files are linked."""

    def __init__(self, script: Path, folder: Path, replacements: Mapping[Path, bytes]) -> None:
        self.root = find_root(script)
        self.folder = folder.resolve() / (self.root.name or "root")
        self.linked: dict[Path, int] = {}
        self._fill(script)
        for path, content in replacements.items():
            if path.is_relative_to(self.root):
                self.inside(path).unlink(missing_ok=True)
                self.inside(path).write_bytes(content)
        self.script = self.inside(script)
        here = self.inside(Path.cwd()) if Path.cwd().is_relative_to(self.root) else self.script.parent
        self.cwd = here if here.is_dir() else self.script.parent
        self._before = self._stamps()

    def inside(self, path: Path) -> Path:
        return self.folder / path.relative_to(self.root)

    def written(self) -> dict[str, str]:
        """The files that are new or changed, oldest first, by their names from the working folder."""
        stamps = self._stamps()
        changed = [path for path in stamps if stamps[path] != self._before.get(path)]
        changed.sort(key=lambda path: (stamps[path], len(path), path))
        return {os.path.relpath(path, self.cwd): path for path in changed}

    def written_through(self) -> list[Path]:
        """The user's linked files that changed all the same."""
        return [path for path, stamp in self.linked.items() if not path.exists() or path.stat().st_mtime_ns != stamp]

    def _fill(self, script: Path) -> None:
        # Of a home or temporary folder, only the subfolders that the script names belong to it.
        mentions = script.read_bytes() if is_shared(self.root) else None
        budget = MAX_COPIED_BYTES
        for path in self._files(self.root, (), mentions):
            status = path.stat()
            if path.suffix == ".py":  # Python looks for imports beside a link's target.
                shutil.copyfile(path, self.inside(path))
            elif status.st_size <= min(MAX_COPIED_FILE_BYTES, budget):
                shutil.copyfile(path, self.inside(path))
                self.inside(path).chmod(status.st_mode | 0o200)
                budget -= status.st_size
            else:
                self.inside(path).symlink_to(path)
                self.linked[path] = status.st_mtime_ns
        self.inside(script).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(script, self.inside(script))

    def _files(self, folder: Path, above: tuple[Path, ...], mentions: bytes | None) -> Iterator[Path]:
        real = folder.resolve()
        if real in above or real.is_relative_to(self.folder.parent.parent):
            return
        entries = sorted(folder.iterdir())
        if above and any(entry.name in ENVIRONMENT_MARKERS for entry in entries):
            return
        self.inside(folder).mkdir(parents=True)
        for entry in entries:
            if not os.access(entry, os.R_OK):
                continue
            wanted = entry.name not in SKIPPED_FOLDERS and (mentions is None or os.fsencode(entry.name) in mentions)
            if entry.is_file():
                yield entry
            elif entry.is_dir() and wanted:
                yield from self._files(entry, (*above, real), None)

    def _stamps(self) -> dict[str, int]:
        paths = (os.path.join(folder, name) for folder, _, names in os.walk(self.folder) for name in names)
        return {path: os.lstat(path).st_mtime_ns for path in paths}
