"""The plain functions that steps call, and the calls of them."""

from __future__ import annotations

import ast
from dataclasses import dataclass, field

from migrator.staging.model import Owner, Section, Slot, Unit


@dataclass(repr=False, eq=False)
class Chain:
    """Calls that several steps make in a row. It becomes a function; `calls` are those of one of the steps.

    If it `absorbs` its last section, that has no function of its own, and gives the chain its name.
    """

    calls: list[Call]
    arguments: list[Slot]
    results: list[Slot]
    absorbs: bool
    name: str = ""


Routine = Section | Chain


@dataclass(repr=False, eq=False)
class Call:
    """What one run needs of a routine. `arguments` is None if no chain may take the call in."""

    routine: Routine
    units: list[Unit]
    arguments: list[Slot] | None = None
    results: list[Slot] = field(default_factory=list)

    @property
    def section(self) -> Section:
        """The section that says where the routine is defined: the last, if it has several."""
        section = self.units[-1].section
        assert section
        return section

    @property
    def owner(self) -> Owner | None:
        frame = self.units[-1].frame
        return frame.receiver if self.section.is_method else frame


@dataclass
class Header:
    """How a routine's definition starts. `step` is its decorator, if a step would do nothing but call it."""

    anchor: ast.stmt
    parameters: list[str]
    step: str = ""
