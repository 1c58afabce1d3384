"""Finds the project around each path on the command line, and the files in it."""

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from migrator.errors import UsageError
from migrator.project.config import Settings
from migrator.project.patterns import Patterns

CODE_SUFFIXES = (".py", ".ipynb")
DEPENDENCY_FILE = re.compile(r".*requirements.*\.(?:txt|in)|setup\.(?:py|cfg)|pyproject\.toml|environment.*\.ya?ml")
SKIPPED_FOLDERS = frozenset(
    {".git", ".hg", ".svn", ".tox", ".nox", ".eggs", ".venv", "venv", ".ipynb_checkpoints", "__pycache__"}
    | {"node_modules", "site-packages", "dist-packages", ".mypy_cache", ".ruff_cache", ".pytest_cache"}
)
ENVIRONMENT_MARKERS = frozenset({"pyvenv.cfg", "conda-meta"})
# In order of preference: a repository holds every importer, where a package in it may not.
ROOT_MARKERS = ((".git", ".hg"), ("pyproject.toml", "setup.py"))


@dataclass
class Project:
    """`files` are read where needed; only `selected` ones are reported on or changed."""

    root: Path
    files: set[Path] = field(default_factory=set)
    selected: set[Path] = field(default_factory=set)
    named: set[Path] = field(default_factory=set)
    dependency_files: set[Path] = field(default_factory=set)
    links: dict[Path, Path] = field(default_factory=dict)
    unlisted: dict[Path, str] = field(default_factory=dict)  # Selected folders that couldn't be listed, and why.


def discover(paths: Sequence[Path], settings: Settings) -> list[Project]:
    by_root: dict[Path, list[Path]] = {}
    for path in paths:
        if not (os.path.isfile(path) or os.path.isdir(path)):
            raise UsageError(f"{path}: no such file or folder")
        real = path.resolve()
        by_root.setdefault(find_root(real), []).append(real)
    # A root inside another is part of it, or its files would be converted twice.
    merged: dict[Path, list[Path]] = {}
    for root in sorted(by_root):
        outer = next((other for other in merged if root.is_relative_to(other)), root)
        merged.setdefault(outer, []).extend(by_root[root])
    return [_project(root, targets, settings) for root, targets in merged.items()]


def find_root(path: Path) -> Path:
    """The top of the project: its repository or packaging files, else the working folder, else the path's own."""
    folder = path if path.is_dir() else path.parent
    above = [parent for parent in (folder, *folder.parents) if not is_shared(parent)]
    for markers in ROOT_MARKERS:
        for parent in above:
            if any(os.path.exists(parent / marker) for marker in markers):
                return parent
    if Path.cwd() in above:
        folder = Path.cwd()
    while os.path.isfile(folder / "__init__.py") and folder != folder.parent:
        folder = folder.parent
    return folder


def is_shared(folder: Path) -> bool:
    """Whether the folder holds everything of a user or a machine, and so is too wide to search for importers."""
    places = (os.path.expanduser("~"), os.environ.get("TMPDIR", "/tmp"), "/tmp")
    return folder == folder.parent or any(str(folder) == os.path.realpath(place) for place in places)


def _project(root: Path, targets: list[Path], settings: Settings) -> Project:
    project = Project(root)
    walk = _Walk(settings.respect_gitignore)
    folders = [target for target in targets if target.is_dir()]
    found = list(walk.files(str(root), (), packages_only=is_shared(root) and root not in folders))
    for folder in folders:
        if str(folder) not in walk.visited:  # Ignored, but asked for by name.
            found += walk.files(str(folder), ())
    named = {target for target in targets if not target.is_dir()}
    prefixes = tuple(os.path.join(folder, "") for folder in folders)
    excluded = Patterns(settings.base, settings.exclude) if settings.exclude else None
    for name in {*found, *map(str, named)}:
        path = Path(name)
        wanted = (name.startswith(prefixes) or path in named) and not (excluded and excluded.verdict(name))
        if name in walk.links:
            project.links[path] = path = path.resolve()
        lists_dependencies = DEPENDENCY_FILE.fullmatch(path.name)
        if wanted and lists_dependencies:
            project.dependency_files.add(path)
        if name.endswith(CODE_SUFFIXES) or not lists_dependencies:
            project.files.add(path)
            if wanted:
                project.selected.add(path)
    project.named = named & project.selected
    project.unlisted = {
        Path(name): why
        for name, why in walk.unlisted.items()
        if os.path.join(name, "").startswith(prefixes) and not (excluded and excluded.verdict(name, folder=True))
    }
    return project


@dataclass
class _Walk:
    """Links to folders are not followed, which is also what ends their loops."""

    respect_gitignore: bool
    visited: set[str] = field(default_factory=set)
    links: set[str] = field(default_factory=set)
    unlisted: dict[str, str] = field(default_factory=dict)

    def files(self, folder: str, ignores: tuple[Patterns, ...], *, packages_only: bool = False) -> Iterator[str]:
        try:
            entries = {entry.name: entry for entry in os.scandir(folder)}
            if self.visited and not ENVIRONMENT_MARKERS.isdisjoint(entries):
                return
            if self.respect_gitignore and ".gitignore" in entries and entries[".gitignore"].is_file():
                lines = Path(folder, ".gitignore").read_text(encoding="utf-8-sig", errors="replace").splitlines()
                ignores = (Patterns(folder, lines), *ignores)
        except OSError as error:
            self.unlisted[folder] = str(error.strerror)
            return
        self.visited.add(folder)
        for name, entry in entries.items():
            if entry.is_dir(follow_symlinks=False):
                if name in SKIPPED_FOLDERS or _ignored(entry.path, ignores, folder=True):
                    continue
                if not packages_only or os.path.exists(os.path.join(entry.path, "__init__.py")):
                    yield from self.files(entry.path, ignores)
            elif name.endswith(CODE_SUFFIXES) or DEPENDENCY_FILE.fullmatch(name):
                if entry.is_symlink():
                    self.links.add(entry.path)
                if os.path.isfile(entry) and not _ignored(entry.path, ignores, folder=False):
                    yield entry.path


def _ignored(path: str, ignores: tuple[Patterns, ...], *, folder: bool) -> bool:
    verdicts = (patterns.verdict(path, folder=folder) for patterns in ignores)
    return next((verdict for verdict in verdicts if verdict is not None), False)
