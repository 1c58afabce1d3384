"""Parses a group's files, reading Python 2 through a port of it."""

from dataclasses import dataclass, field, replace
from pathlib import Path

from migrator.errors import LimitError, SourceError
from migrator.findings import Finding
from migrator.project import python2
from migrator.project.groups import Group
from migrator.project.module import Module
from migrator.project.parsing import parse
from migrator.results import Diagnostic, locate


@dataclass
class Loaded:
    group: Group
    modules: dict[Path, Module] = field(default_factory=dict)
    broken: dict[Path, SourceError] = field(default_factory=dict)
    python2: dict[Path, SourceError] = field(default_factory=dict)  # With what Python 3 said of each.

    def ported(self, path: Path) -> bool:
        return path in self.modules and self.modules[path].text != self.group.sources[path].text

    def in_original(self, finding: Finding) -> Finding:
        """The finding, with its lines counted in the file as it is on disk."""
        if not self.ported(finding.path):
            return finding
        source, text = self.group.sources[finding.path], self.modules[finding.path].text
        line = python2.original_line(source.text, text, finding.line)
        if source.lines[line - 1 : line] == text.split("\n")[finding.line - 1 : finding.line]:
            end_line = finding.end_line and finding.end_line + line - finding.line
            return replace(finding, line=line, end_line=end_line)
        shown = source.place(line).text
        return replace(finding, line=line, column=len(shown) - len(shown.lstrip()) + 1, end_line=0, end_column=0)

    def locate(self, finding: Finding) -> Diagnostic:
        return locate(finding, self.group.sources.get(finding.path))


def load(group: Group, *, port_fully: bool) -> Loaded:
    loaded = Loaded(group, broken=dict(group.unreadable))
    for path, source in group.sources.items():
        try:
            loaded.modules[path] = Module(path, source.text, parse(source.text))
        except SourceError as error:
            ported = None if isinstance(error, LimitError) else python2.port(source.text, syntax_only=not port_fully)
            if ported is None:
                loaded.broken[path] = error
            else:
                loaded.python2[path] = error
                loaded.modules[path] = Module(path, ported, parse(ported))
    if port_fully:
        for path in (group.imported(loaded.python2) & loaded.modules.keys()) - loaded.python2.keys():
            ported = python2.port_names(loaded.modules[path].text)
            loaded.modules[path] = Module(path, ported, parse(ported))
    return loaded
