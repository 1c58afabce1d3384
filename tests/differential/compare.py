"""Converts generated programs, runs each before and after, and compares what they print.

PYTHONPATH=tests:scripts python -m differential.compare 1000 --keep /tmp/failures
"""

import argparse
import collections
import contextlib
import os
import shutil
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from differential import bookkeeping, driving, inputs, programs, refactored, scopes, state
from differential.outcomes import Outcome, Verdict, convert
from differential.programs import IMPORT
from migrator.verify.outputs import Tolerance, first_difference
from migrator.verify.runner import Runner

GENERATORS = {
    "graphs": programs.generate,
    "bookkeeping": bookkeeping.generate,
    "driving": driving.generate,
    "inputs": inputs.generate,
    "scopes": scopes.generate,
    "state": state.generate,
}
SECONDS = 60
TOLERANCE = Tolerance(relative=2e-3, absolute=3e-4)
COMPAT_IMPORT = "import tensorflow.compat.v1 as tf; tf.disable_v2_behavior()"


def compare(files: dict[str, str], folder: Path, old: Runner, new: Runner) -> Outcome:
    """Leaves the program in `folder`, as before/ and after/. `old` runs the original, if need be through compat.v1."""
    before, after = folder / "before", folder / "after"
    _write(before, files, IMPORT if old.version.startswith("1.") else COMPAT_IMPORT)
    _write(after, files, IMPORT)
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(old.run, "main.py", before, seconds=SECONDS)
        refusal = convert(after)
        port = None if refusal else new.run("main.py", after, seconds=SECONDS)
        original = running.result()
    if not original.ok:
        return Outcome(Verdict.INVALID, original.stderr)
    if refusal:
        return refusal
    if not port.ok:
        return Outcome(Verdict.BROKEN, port.stderr or port.ending)
    if found := first_difference(original.stdout, port.stdout, TOLERANCE):
        return Outcome(Verdict.WRONG, f"{found.where} was `{found.original}` and is `{found.port}`")
    return Outcome(Verdict.SAME)


def _write(folder: Path, files: dict[str, str], import_line: str) -> None:
    folder.mkdir(parents=True)
    for name, text in files.items():
        (folder / name).write_text(text.replace(IMPORT, import_line))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("count", type=int, help="how many programs")
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument(
        "--kind", choices=[*GENERATORS, *refactored.KINDS], default="graphs", help="what the programs vary in"
    )
    parser.add_argument("--keep", type=Path, help="a folder for the programs that don't come out the same")
    parser.add_argument(
        "--tf1-python",
        default=os.environ.get("MIGRATOR_TF1_PYTHON", sys.executable),
        help="runs the originals; by default $MIGRATOR_TF1_PYTHON, or else this interpreter through compat.v1",
    )
    options = parser.parse_args()
    counts: collections.Counter[Verdict] = collections.Counter()
    with contextlib.ExitStack() as stack:
        old, new = (stack.enter_context(Runner(python)) for python in (options.tf1_python, sys.executable))
        for seed in range(options.first, options.first + options.count):
            with tempfile.TemporaryDirectory() as scratch:
                folder = Path(scratch).resolve()
                if options.kind in GENERATORS:
                    outcome = compare(GENERATORS[options.kind](seed), folder, old, new)
                else:
                    outcome = refactored.compare(seed, options.kind, folder, old, new)
                counts[outcome.verdict] += 1
                if outcome.verdict in (Verdict.SAME, Verdict.SKIPPED):
                    continue
                last_line = outcome.detail.strip().rpartition("\n")[2]
                print(f"{seed:5} {outcome.verdict:8} {last_line}", flush=True)
                if options.keep:
                    kept = shutil.copytree(scratch, options.keep / f"{outcome.verdict}-{seed}", dirs_exist_ok=True)
                    (kept / "detail.txt").write_text(outcome.detail)
        summary = ", ".join(f"{counts[verdict]} {verdict}" for verdict in Verdict)
        print(f"{summary}; originals ran on TensorFlow {old.version}")
    return int(not counts.keys() <= {Verdict.SAME, Verdict.DECLINED, Verdict.SKIPPED})


if __name__ == "__main__":
    sys.exit(main())
