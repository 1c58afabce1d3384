"""What the stages report."""

from dataclasses import dataclass, field
from pathlib import Path


@dataclass(frozen=True, order=True)
class Finding:
    """One cause at one place. Lines and columns count characters from 1, in the module's text."""

    path: Path
    line: int
    column: int
    code: str
    message: str
    advice: str = ""
    fixable: bool = False
    end_line: int = 0
    end_column: int = 0


@dataclass(frozen=True)
class Conversion:
    """The outcome for one program: new texts when `blockers` is empty, else the lines in the way."""

    paths: tuple[Path, ...]
    entries: tuple[Path, ...]
    findings: tuple[Finding, ...] = ()
    blockers: tuple[Finding, ...] = ()
    texts: dict[Path, str] = field(default_factory=dict)
    support_pieces: frozenset[str] = frozenset()
    support_folders: tuple[Path, ...] = ()
