"""Times a step of each program in programs/: the original on TensorFlow 1.15, and its conversion on TensorFlow 2.

Each program prints its own mean step time, without the first tenth of its steps. The sides take turns.
"""

import argparse
import os
import shutil
import statistics
import sys
import tempfile
from pathlib import Path

from migrator import api
from migrator.verify.runner import Runner


def milliseconds(runner, script):
    run = runner.run(script, script.parent, seconds=300, pin=False)
    if not run.ok:
        sys.exit(f"{script.name} {run.ending} on TensorFlow {runner.version}:\n{run.stderr[-2000:]}")
    return 1000 * float(run.stdout.split()[-1])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tf1-python", required=True)
    parser.add_argument("--tf2-python", default=sys.executable)
    parser.add_argument("--runs", type=int, default=3)
    args = parser.parse_args()
    with Runner(args.tf1_python) as tf1, Runner(args.tf2_python) as tf2, tempfile.TemporaryDirectory() as scratch:
        before, after = (shutil.copytree(Path(__file__).with_name("programs"), Path(scratch, side)) for side in "ab")
        if left := api.write(api.fix(after)).having(api.Status.LEFT):
            sys.exit(f"{left[0].entries[0].name} doesn't convert: {left[0].blockers[0].message}")
        print(f"Milliseconds a step, median of {args.runs} runs, {os.cpu_count()} cores\n")
        print(f"| Program | Original on {tf1.version} | Converted on {tf2.version} | Time ratio |\n|---|---|---|---|")
        for script in sorted(before.glob("*.py")):
            runs = [(milliseconds(tf1, script), milliseconds(tf2, after / script.name)) for _ in range(args.runs)]
            old, new = map(statistics.median, zip(*runs, strict=True))
            print(f"| {script.stem} | {old:.3f} | {new:.3f} | {new / old:.2f} |")


if __name__ == "__main__":
    main()
