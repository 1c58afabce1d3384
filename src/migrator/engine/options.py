"""What a run is asked to do."""

from dataclasses import dataclass

from migrator.project.config import Settings


@dataclass(frozen=True)
class Options:
    settings: Settings
    fixing: bool = False
    compat: bool = False
    python2: bool = False
