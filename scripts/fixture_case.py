"""A fixture on disk, as the tests and scripts/fixtures.py see it.

fixtures/NAME/before/       the TensorFlow 1 program and its data
fixtures/NAME/after/        its own code after `fix`, as reviewed; absent if the program must be declined
fixtures/NAME/expected.txt  what it printed on TensorFlow 1.15.5, with <*> for what varies
fixtures/NAME/case.json     optional: entry, args, pin, seconds
fixtures/NAME/prepare.py    optional: what made the data in before/, on TensorFlow 1
"""

import json
import shutil
from dataclasses import dataclass
from pathlib import Path

from migrator.verify.outputs import Tolerance, first_difference

FIXTURES = Path(__file__).resolve().parent.parent / "fixtures"
DEFAULTS = {"entry": "main.py", "args": [], "pin": True, "seconds": 120}


@dataclass(frozen=True)
class Fixture:
    folder: Path

    @property
    def name(self):
        return self.folder.name

    @property
    def declined(self):
        return not (self.folder / "after").is_dir()

    def copy(self, scratch):
        return shutil.copytree(self.folder / "before", Path(scratch, self.name))

    @property
    def settings(self):
        case = self.folder / "case.json"
        return DEFAULTS | (json.loads(case.read_text()) if case.exists() else {})

    def run(self, runner, copy):
        settings = self.settings
        return runner.run(settings["entry"], copy, settings["args"], seconds=settings["seconds"], pin=settings["pin"])

    def fault(self, run):
        """How a run departs from the recording, or None."""
        if not run.ok:
            return f"{run.ending}: {run.stderr[-3000:]}"
        return first_difference((self.folder / "expected.txt").read_text(encoding="utf-8"), run.stdout, Tolerance())


def all_fixtures():
    return [Fixture(before.parent) for before in sorted(FIXTURES.glob("*/before"))]


def own_code(folder):
    """Without the support file, which is made of pieces that have tests of their own."""
    return {name: content for name, content in code_in(folder).items() if Path(name).name != "tf2_support.py"}


def code_in(folder):
    """The bytes of each script and notebook under a folder, by relative name."""
    paths = sorted(path for path in folder.rglob("*") if path.suffix in (".py", ".ipynb"))
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}
