"""What can come of converting a program."""

import re
import traceback
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

from migrator import api

LEFTOVER = re.compile(r"compat\.v1|tensorflow\.python|Session\(|sess\.run\(")


class Verdict(StrEnum):
    SAME = "same"
    DECLINED = "declined"
    INVALID = "invalid"  # The original fails, which is the generator's fault.
    SKIPPED = "skipped"  # A change at random left no program that runs, and prints the same each time.
    CRASHED = "crashed"
    BROKEN = "broken"
    WRONG = "wrong"


@dataclass(frozen=True)
class Outcome:
    verdict: Verdict
    detail: str = ""


def convert(folder: Path) -> Outcome | None:
    try:
        result = api.fix(folder)
        api.write(result)
    except Exception:
        return Outcome(Verdict.CRASHED, traceback.format_exc())
    if result.errors:
        return Outcome(Verdict.CRASHED, result.errors[0].message)
    for program in result.programs:
        for blocker in program.blockers:
            return Outcome(Verdict.DECLINED, f"{blocker.path.name}:{blocker.line}: {blocker.code} {blocker.message}")
    for path in folder.glob("*.py"):
        if found := LEFTOVER.search(path.read_text(errors="replace")):
            return Outcome(Verdict.BROKEN, f"{path.name} still has {found[0]}")
    return None
