"""What a run gives back."""

from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

from migrator.findings import Finding
from migrator.project.source import Place, Source
from migrator.project.writing import Change


@dataclass(frozen=True)
class Diagnostic:
    """A finding at its place in the user's file. In a notebook, `line` counts within `cell`."""

    path: Path
    cell: int | None
    line: int
    column: int
    end_line: int
    end_column: int
    code: str
    message: str
    advice: str
    fixable: bool
    source: str  # The line itself.
    frame: tuple[Place, ...]  # With the lines around it.

    @property
    def is_error(self) -> bool:
        return self.code.startswith("MG9")

    @property
    def order(self) -> tuple[str, int, int, int, str]:
        return str(self.path), self.cell or 0, self.line, self.column, self.code


class Status(StrEnum):
    NATIVE = "native"
    COMPAT = "compat"
    LEFT = "left"


@dataclass(frozen=True)
class Program:
    """A set of modules that share TensorFlow 1 values. One that is left may have `changes` that suit both versions."""

    entries: tuple[Path, ...]
    paths: tuple[Path, ...]
    status: Status
    blockers: tuple[Diagnostic, ...] = ()
    changes: tuple[Change, ...] = ()
    python2: bool = False
    packages: tuple[str, ...] = ()  # What a `compat` program needs installed besides TensorFlow.


@dataclass(frozen=True)
class Result:
    diagnostics: tuple[Diagnostic, ...]
    programs: tuple[Program, ...]
    file_count: int
    pin_changes: tuple[Change, ...] = ()

    @property
    def errors(self) -> list[Diagnostic]:
        return [diagnostic for diagnostic in self.diagnostics if diagnostic.is_error]

    @property
    def changes(self) -> list[Change]:
        """One for each file, by path."""
        changes = [*(change for program in self.programs for change in program.changes), *self.pin_changes]
        return sorted({change.path: change for change in changes}.values(), key=lambda change: change.path)

    def having(self, status: Status) -> list[Program]:
        return [program for program in self.programs if program.status is status]


def locate(finding: Finding, source: Source | None = None) -> Diagnostic:
    source = source or Source(finding.path, b"", "")
    start, end = source.place(finding.line), source.place(max(finding.line, finding.end_line))
    column = max(1, finding.column)
    around = (source.place(line) for line in range(finding.line - 1, finding.line + 2) if 0 < line <= len(source.lines))
    return Diagnostic(
        path=finding.path,
        cell=start.cell,
        line=max(1, start.line),
        column=column,
        end_line=max(1, end.line if end.cell == start.cell else start.line),
        end_column=finding.end_column or max(column, len(end.text.rstrip()) + 1),
        code=finding.code,
        message=finding.message,
        advice=finding.advice,
        fixable=finding.fixable,
        source=start.text,
        frame=tuple(place for place in around if place.cell == start.cell and place.line),
    )
