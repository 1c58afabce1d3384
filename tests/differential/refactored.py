"""Changes a fixture at random, converts it, and compares what it prints before and after."""

import ast
import random
import shutil
from functools import cache
from pathlib import Path

from fixture_case import Fixture, all_fixtures

from differential.mutations import MUTATIONS
from differential.outcomes import Outcome, Verdict, convert
from differential.refactorings import REFACTORINGS
from differential.respellings import RESPELLINGS
from migrator.verify.outputs import ANY, Tolerance, first_difference
from migrator.verify.runner import Runner

# Each kind makes one change from each of its lists.
KINDS = {
    "refactored": [REFACTORINGS] * 4,
    "mutated": [MUTATIONS, MUTATIONS, REFACTORINGS],
    "respelled": [RESPELLINGS] * 2,
}
SAY_SESSION = ("lookalikes_left_alone",)  # They have a `Session` of their own, which looks like one left over.


@cache
def _fixtures() -> list[Fixture]:
    steady = (each for each in all_fixtures() if ANY not in (each.folder / "expected.txt").read_text(encoding="utf-8"))
    return [each for each in steady if each.settings["pin"] and not each.declined and each.name not in SAY_SESSION]


def changed(draw: random.Random, source: bytes, kind: str) -> tuple[str, list[str]]:
    """The module after its changes, and their names."""
    text, made = ast.unparse(ast.parse(source)), []
    for changes in KINDS[kind]:
        for change in draw.choices(changes, k=20):
            change(draw, tree := ast.parse(text))
            if (new := ast.unparse(ast.fix_missing_locations(tree))) != text:
                text, made = new, [*made, change.__name__]
                break
    return f"{text}\n", made


def compare(seed: int, kind: str, folder: Path, old: Runner, new: Runner, only: Fixture | None = None) -> Outcome:
    """Without `only`, a seed means another program once a fixture is added."""
    draw = random.Random(seed)
    fixture = only or draw.choice(_fixtures())
    before = shutil.copytree(fixture.folder / "before", folder / "before")
    try:
        module = draw.choice([path for path in sorted(before.rglob("*.py")) if b"tensorflow" in path.read_bytes()])
        text, made = changed(draw, module.read_bytes(), kind)
    except (IndexError, SyntaxError):  # A notebook, or a change that this module has no valid place for.
        return Outcome(Verdict.SKIPPED)
    module.write_text(text, encoding="utf-8")
    outcome = _compare(fixture, folder, old, new)
    return Outcome(outcome.verdict, f"{outcome.detail.strip()} [{fixture.name}: {', '.join(made)}]")


def _compare(fixture: Fixture, folder: Path, old: Runner, new: Runner) -> Outcome:
    def run_original(name: str):
        return fixture.run(old, shutil.copytree(folder / "before", folder / name))

    original = run_original("original")
    if not original.ok:
        return Outcome(Verdict.SKIPPED)
    after = shutil.copytree(folder / "before", folder / "after")
    if refusal := convert(after):
        return refusal
    port = fixture.run(new, after)
    if not port.ok:
        return Outcome(Verdict.BROKEN, port.stderr or port.ending)
    if not (found := first_difference(original.stdout, port.stdout, Tolerance())):
        return Outcome(Verdict.SAME)
    if any(first_difference(original.stdout, run_original(name).stdout, Tolerance()) for name in ("second", "third")):
        return Outcome(Verdict.SKIPPED)  # Its fetches race.
    return Outcome(Verdict.WRONG, f"{found.where} was `{found.original}` and is `{found.port}`")
