"""Maintains fixtures/. All but `refresh` need TensorFlow 1.15: --tf1-python, or MIGRATOR_TF1_PYTHON.

import CASE...     copy case folders (main.py, modules, prepare.py, case.json, expected.txt) in, and make their data
refresh [NAME...]  write after/ from what `fix` does now; read the diff before committing it
record [NAME...]   write expected.txt from two runs of the original
confirm [NAME...]  check that each original, and what `fix` leaves of a declined one, prints its expected.txt
"""

import argparse
import os
import shutil
import sys
import tempfile
from pathlib import Path

from fixture_case import FIXTURES, Fixture, all_fixtures, own_code

from migrator import api
from migrator.verify import outputs
from migrator.verify.runner import Runner

BESIDE = ("prepare.py", "case.json", "expected.txt")


def import_case(case, tf1, scratch):
    fixture = Fixture(FIXTURES / case.name)
    before = fixture.folder / "before"
    shutil.rmtree(before, ignore_errors=True)
    before.mkdir(parents=True)
    for path in case.rglob("*"):
        if path.is_file() and "__pycache__" not in path.parts:
            name = path.relative_to(case)
            target = (fixture.folder if str(name) in BESIDE else before) / name
            target.parent.mkdir(parents=True, exist_ok=True)
            target.write_bytes(path.read_bytes())
    if (case / "prepare.py").exists():
        run = tf1.run(fixture.folder / "prepare.py", before, seconds=120)
        if not run.ok:
            return f"prepare.py {run.ending}: {run.stderr[-500:]}"
    return None if (case / "expected.txt").exists() else record(fixture, tf1, scratch)


def refresh(fixture, scratch):
    copy = fixture.copy(scratch)
    result = api.write(api.fix(copy))
    if reasons := [*result.errors, *(blocker for program in result.programs for blocker in program.blockers)]:
        said = f"{reasons[0].path.name}:{reasons[0].line}: {reasons[0].code} {reasons[0].message}"
        print(f"declined {fixture.name}: {said}")
        return None if fixture.declined else "it used to convert; after/ is kept"
    shutil.rmtree(fixture.folder / "after", ignore_errors=True)
    for name, content in own_code(copy).items():
        target = fixture.folder / "after" / name
        target.parent.mkdir(parents=True, exist_ok=True)
        target.write_bytes(content)
    return None


def record(fixture, tf1, scratch):
    runs = [fixture.run(tf1, fixture.copy(scratch / attempt)) for attempt in ("first", "second")]
    for run in runs:
        if not run.ok:
            return f"{run.ending}: {run.stderr[-500:]}"
    first, second = (outputs.without_times(run.stdout) for run in runs)
    twins = [token[0] for token in outputs.TOKEN.finditer(second)][::-1]
    if not twins or len(twins) != len(outputs.TOKEN.findall(first)):
        return "it prints nothing, or a different amount each time"

    def steady(token):
        return token[0] if outputs.same_token(token[0], twins.pop(), outputs.Tolerance()) else outputs.ANY

    (fixture.folder / "expected.txt").write_text(outputs.TOKEN.sub(steady, first), encoding="utf-8")
    return None


def confirm(fixture, tf1, scratch):
    fault = fixture.fault(fixture.run(tf1, fixture.copy(scratch / "original")))
    if fixture.declined and not fault:
        copy = fixture.copy(scratch / "left")
        if api.write(api.fix(copy)).changes:
            return fixture.fault(fixture.run(tf1, copy))
    return fault


def each(subjects, action):
    failures = 0
    for subject in subjects:
        with tempfile.TemporaryDirectory() as scratch:
            if fault := action(subject, Path(scratch)):
                failures += 1
                print(f"FAILED   {subject.name}: {fault}")
    print(f"{len(subjects) - failures} of {len(subjects)} done")
    return int(failures > 0)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("verb", choices=["import", "refresh", "record", "confirm"])
    parser.add_argument("names", nargs="*", type=Path)
    parser.add_argument("--tf1-python", default=os.environ.get("MIGRATOR_TF1_PYTHON"))
    args = parser.parse_intermixed_args()
    if args.verb == "import":
        subjects = [case.resolve() for case in args.names if case.is_dir()]
    else:
        subjects = [Fixture(FIXTURES / name.name) for name in args.names] or all_fixtures()
        if unknown := [fixture.name for fixture in subjects if not fixture.folder.is_dir()]:
            parser.error(f"no such fixture: {', '.join(unknown)}")
    if args.verb == "refresh":
        return each(subjects, refresh)
    if not args.tf1_python:
        parser.error("give --tf1-python; scripts/make-tf1 builds one")
    action = {"import": import_case, "record": record, "confirm": confirm}[args.verb]
    with Runner(args.tf1_python) as tf1:
        if not tf1.version.startswith("1.15"):
            parser.error(f"{args.tf1_python} has TensorFlow {tf1.version}")
        return each(subjects, lambda subject, scratch: action(subject, tf1, scratch))


if __name__ == "__main__":
    sys.exit(main())
