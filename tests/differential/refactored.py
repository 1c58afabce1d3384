"""Refactors the fixtures at random, converts them, and checks that they still print what was recorded."""

import random
import shutil
from pathlib import Path

from fixture_case import all_fixtures

from differential.outcomes import Outcome, Verdict, convert
from differential.refactorings import refactored
from migrator.verify.runner import Runner

SAY_SESSION = ("lookalikes_left_alone",)  # They have a `Session` of their own, which looks like one left over.


def compare(seed: int, folder: Path, old: Runner, new: Runner, changes: int = 3) -> Outcome:
    draw = random.Random(seed)
    fixture = draw.choice([each for each in all_fixtures() if not each.declined and each.name not in SAY_SESSION])
    before = folder / "before"
    shutil.copytree(fixture.folder / "before", before)
    modules = [path for path in sorted(before.rglob("*.py")) if b"tensorflow" in path.read_bytes()]
    if not modules:
        return Outcome(Verdict.INVALID)
    module = draw.choice(modules)
    try:
        text, made = refactored(draw, module.read_bytes(), changes)
    except SyntaxError:
        return Outcome(Verdict.INVALID)
    module.write_text(text, encoding="utf-8")
    after = shutil.copytree(before, folder / "after")
    outcome = convert(after)
    if not outcome:
        run = fixture.run(new, after)
        if not (fault := fixture.fault(run)):
            return Outcome(Verdict.SAME)
        outcome = Outcome(Verdict.WRONG, str(fault)) if run.ok else Outcome(Verdict.BROKEN, run.stderr)
    if fixture.fault(fixture.run(old, shutil.copytree(before, folder / "original"))):
        return Outcome(Verdict.INVALID)
    return Outcome(outcome.verdict, f"{outcome.detail.strip()} [{fixture.name}: {', '.join(made)}]")
