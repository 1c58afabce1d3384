"""Splits a project into groups of files that import each other, without parsing them.

Imports are found by pattern, so Python 2 and broken files take their place in the graph too. An import quoted in a
string may join two groups, which costs only time: the analysis tells programs apart.
"""

import contextlib
import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from migrator.errors import SourceError
from migrator.project import parsing
from migrator.project.discovery import Project
from migrator.project.locator import Locator, Request, search_path_edits
from migrator.project.source import Source

IMPORT = re.compile(r"import(?:_module|__)?\b[ \t]*(\([^)]*|(?:[^\n#;\\]|\\\n)*)")
FROM = re.compile(r"from[ \t]*(\.*)[ \t]*([\w.]*)(?:[ \t]|\\\n)*\Z")
QUOTED = re.compile(r"""\(\s*['"]([\w. -]+)['"]""")
LISTED = re.compile(r"(?:^|[,(])(?:\s|\\\n)*([\w.]+)")
TENSORFLOW = re.compile(r"tensorflow|import keras|from keras")
FILE_OPT_OUT = re.compile(r"^#[ \t]*migrator:[ \t]*noqa[ \t]*$", re.MULTILINE)
SUPPORT_FILE = "tf2_support.py"


@dataclass(frozen=True)
class Group:
    root: Path
    sources: dict[Path, Source]
    unreadable: dict[Path, SourceError]
    edges: dict[Path, frozenset[Path]]
    selected: frozenset[Path]
    uses_tensorflow: bool

    @property
    def size(self) -> int:
        return sum(len(source.text) for source in self.sources.values())

    def imported(self, paths: Iterable[Path]) -> set[Path]:
        """The paths and all that they import, directly or not."""
        return _closure(paths, self.edges)


def find_groups(project: Project) -> tuple[list[Group], Locator]:
    """The groups with a selected file that may involve TensorFlow, is unreadable, or was asked for by name."""
    scan = _Scan(project)
    scan.spread(project.selected & scan.files)
    neighbours: dict[Path, set[Path]] = defaultdict(set)
    for path, targets in scan.edges.items():
        for target in targets:
            neighbours[path].add(target)
            neighbours[target].add(path)
    selected = {path for path in project.selected & scan.files if not scan.opted_out(path)}
    groups = []
    seen: set[Path] = set()
    for start in sorted(selected):
        if start in seen:
            continue
        members = sorted(_closure([start], neighbours))
        seen.update(members)
        uses_tensorflow = not scan.tensorflow.isdisjoint(members)
        if not uses_tensorflow:
            members = [path for path in members if path in project.named or path in scan.unreadable]
        if members:
            sources = {path: scan.sources[path] for path in members if path in scan.sources}
            unreadable = {path: scan.unreadable[path] for path in members if path in scan.unreadable}
            edges = {path: scan.edges[path] for path in members}
            chosen = frozenset(selected.intersection(members))
            groups.append(Group(project.root, sources, unreadable, edges, chosen, uses_tensorflow))
    return groups, scan.locator


class _Scan:
    """Reads outward from the selected files, so that checking one file doesn't decode the whole project."""

    def __init__(self, project: Project) -> None:
        self.files = {path for path in project.files if path.name != SUPPORT_FILE}
        self.locator = Locator(project.root, self.files, project.links)
        self.sources: dict[Path, Source] = {}
        self.unreadable: dict[Path, SourceError] = {}
        self.edges: dict[Path, frozenset[Path]] = {}
        self.tensorflow: set[Path] = set()
        self._links = project.links
        self._raw: dict[Path, bytes] = {}

    def spread(self, frontier: set[Path]) -> None:
        reached: set[Path] = set()
        while frontier:
            reached |= frontier
            imported = {target for path in frontier for target in self._targets(path)}
            importers = {path for path in self._mentioning(frontier, reached) if self._targets(path) & frontier}
            frontier = (imported | importers) - reached

    def opted_out(self, path: Path) -> bool:
        source = self.sources.get(path)
        return source is not None and "migrator:" in source.text and bool(FILE_OPT_OUT.search(source.text))

    def _mentioning(self, modules: set[Path], known: set[Path]) -> Iterator[Path]:
        """The files that may import one of the modules."""
        spellings = modules | {link for link, target in self._links.items() if target in modules}
        scripts = [path for path in spellings if path.suffix == ".py"]
        packages = tuple(os.path.join(path.parent, "") for path in scripts if path.stem == "__init__")
        names = {os.fsencode(path.parent.name if path.stem == "__init__" else path.stem) for path in scripts}
        # Searching for many names is slower than reading the imports; a name outside ASCII has several spellings.
        search = len(names) < 20 and all(map(bytes.isascii, names))
        for path in self.files - known if names else ():
            if not search or str(path).startswith(packages) or any(name in self._bytes(path) for name in names):
                yield path

    def _bytes(self, path: Path) -> bytes:
        if path not in self._raw:
            try:
                self._raw[path] = parsing.read_bytes(path)
            except SourceError as error:
                self._raw[path], self.unreadable[path] = b"", error
        return self._raw[path]

    def _targets(self, path: Path) -> frozenset[Path]:
        if path not in self.edges:
            text = self._text(path)
            if TENSORFLOW.search(text):
                self.tensorflow.add(path)
            if "sys.path" in text:
                with contextlib.suppress(SourceError):  # Reported when the group is parsed.
                    self.locator.add_search_path(path, search_path_edits(path, parsing.parse(text)))
            self.edges[path] = self.locator.targets(path, _requests(text)) | self.locator.guesses(path, text)
        return self.edges[path]

    def _text(self, path: Path) -> str:
        raw = self._bytes(path)
        if path not in self.unreadable:
            try:
                self.sources[path] = parsing.decode(path, raw)
                return self.sources[path].text
            except SourceError as error:
                self.unreadable[path] = error
        return raw[: parsing.MAX_CODE_BYTES].decode("latin-1")  # Its imports still tie programs to it.


def _requests(text: str) -> Iterator[Request]:
    for found in IMPORT.finditer(text):
        if quoted := QUOTED.match(found[1]):
            yield Request(quoted[1])
            continue
        names = tuple(LISTED.findall(re.sub(r"#.*", "", found[1])))
        if origin := FROM.search(text, max(0, found.start() - 200), found.start()):
            yield Request(origin[2], len(origin[1]), names)
        else:
            yield from map(Request, names)


def _closure(start: Iterable[Path], edges: Mapping[Path, Iterable[Path]]) -> set[Path]:
    reached = set(start)
    pending = list(reached)
    while pending:
        new = set(edges.get(pending.pop(), ())) - reached
        reached |= new
        pending += new
    return reached
