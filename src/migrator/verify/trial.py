"""One verification: prepare both sides, run them, and weigh the evidence."""

import json
import os
import sys
import tempfile
from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from enum import IntEnum
from pathlib import Path

from migrator.errors import UsageError
from migrator.verify import sides
from migrator.verify.outputs import Difference, Tolerance, count_numbers, first_difference
from migrator.verify.runner import Ending, Run, Runner
from migrator.verify.scratch import Scratch

ERROR_LINES = 12


class Verdict(IntEnum):
    """The values are the command's exit statuses."""

    AGREE = 0
    DIFFER = 1
    NO_EVIDENCE = 2


@dataclass(frozen=True)
class Trial:
    script: Path
    against: Path | None = None
    args: tuple[str, ...] = ()
    tolerance: Tolerance = field(default_factory=Tolerance)
    seconds: float = 600
    lines: int | None = None
    compare_files: bool = True


@dataclass(frozen=True)
class Report:
    verdict: Verdict
    message: str
    difference: Difference | None = None
    details: tuple[str, ...] = ()


def verify(trial: Trial, tf1_python: str | None = None, tf2_python: str | None = None) -> Report:
    """Without `tf1_python`, the original runs on TensorFlow 2 through compat.v1."""
    for script in filter(None, (trial.script, trial.against)):
        if not script.is_file() or script.suffix == ".ipynb":
            raise UsageError(f"{script} is not a Python script")
    try:
        port = {} if trial.against else sides.converted(trial.script.resolve())
        original, environment = ({}, {}) if tf1_python else sides.through_compat(trial.script.resolve())
    except sides.Unavailable as reason:
        return Report(Verdict.NO_EVIDENCE, reason.message, details=reason.details)
    with ExitStack() as stack:
        tf2 = stack.enter_context(Runner(tf2_python or sys.executable))
        old = tf2
        if tf1_python or environment:
            old = stack.enter_context(Runner(tf1_python or tf2_python or sys.executable, environment))
        if tf2.version.startswith("1."):
            raise UsageError(f"--tf2-python has TensorFlow {tf2.version}")
        if tf1_python and not old.version.startswith("1."):
            raise UsageError(f"--tf1-python has TensorFlow {old.version}; leave the option out to use compat.v1")
        return run_trial(trial, old, tf2, original, port)


def run_trial(
    trial: Trial, old: Runner, new: Runner, original_files: Mapping[Path, bytes], port_files: Mapping[Path, bytes]
) -> Report:
    """The mappings hold the files that each side has in place of the user's."""
    report = _compare(trial, old, new, original_files, port_files)
    notes = [f"TensorFlow {old.version} for the original, {new.version} for the port."]
    if not old.version.startswith("1."):
        notes.append(
            "This is the weaker evidence: the original ran through compat.v1. --tf1-python uses the real thing."
        )
    return replace(report, details=(*report.details, *notes))


def _compare(
    trial: Trial, old: Runner, new: Runner, original_files: Mapping[Path, bytes], port_files: Mapping[Path, bytes]
) -> Report:
    with tempfile.TemporaryDirectory(prefix="migrator-", ignore_cleanup_errors=True) as folder:
        left = Scratch(trial.script.resolve(), Path(folder, "original"), original_files)
        first = _run(trial, old, left)
        if not first.ok:
            hint = "; compare its start with --lines, or raise --timeout" * (first.ending is not Ending.FAILED)
            return Report(Verdict.NO_EVIDENCE, f"the original {first.ending}{hint}", details=_errors(first))
        right = Scratch((trial.against or trial.script).resolve(), Path(folder, "port"), port_files)
        second = _run(trial, new, right)
        if touched := left.written_through():
            message = "the script wrote through a link to a large file of yours, so the two runs had different input"
            return Report(Verdict.NO_EVIDENCE, message, details=tuple(map(str, touched)))
        if not second.ok:
            return Report(Verdict.DIFFER, f"the port {second.ending}", details=_errors(second))
        if difference := first_difference(first.stdout, second.stdout, trial.tolerance):
            # Chance that pinning doesn't reach is no fault of the port's.
            again = _run(trial, old, Scratch(trial.script.resolve(), Path(folder, "again"), original_files))
            unsteady = first_difference(first.stdout, again.stdout, trial.tolerance)
            if unsteady and unsteady.where == difference.where:
                return Report(Verdict.NO_EVIDENCE, "the original prints this differently at each run", difference)
            return Report(Verdict.DIFFER, "they print different things", difference)
        evidence = {"printed number": count_numbers(first.stdout)}
        if trial.compare_files and Ending.CUT not in (first.ending, second.ending):
            tolerance = trial.tolerance
            done = new.compare_files(
                left.written(), right.written(), tolerance.relative, tolerance.absolute, seconds=trial.seconds
            )
            if not done.ok:
                return Report(Verdict.NO_EVIDENCE, f"comparing their files {done.ending}", details=_errors(done))
            files = json.loads(done.stdout)
            if files["difference"]:
                return Report(Verdict.DIFFER, "they write different files", Difference(*files["difference"]))
            evidence |= {"TFRecord example": files["records"], "checkpoint variable": files["variables"]}
    if not any(evidence.values()):
        return Report(Verdict.NO_EVIDENCE, "the original prints no numbers and writes no TFRecords or checkpoints")
    compared = ", ".join(f"{number} {noun}{'s' * (number != 1)}" for noun, number in evidence.items() if number)
    part = f" in the first {trial.lines} lines" * (first.ending is Ending.CUT)
    return Report(Verdict.AGREE, f"{compared} compared{part}")


def _run(trial: Trial, runner: Runner, scratch: Scratch) -> Run:
    root, folder = os.path.join(scratch.root, ""), os.path.join(scratch.folder, "")
    args = [f"{argument}/".replace(root, folder, 1)[:-1] if root != "/" else argument for argument in trial.args]
    links = scratch.folder if scratch.linked else None
    entry = os.path.relpath(scratch.script, scratch.cwd)
    run = runner.run(entry, scratch.cwd, args, seconds=trial.seconds, lines=trial.lines, links=links)
    return Run(run.ending, *(text.replace(str(scratch.folder), "<project>") for text in (run.stdout, run.stderr)))


def _errors(run: Run) -> tuple[str, ...]:
    return tuple(run.stderr.strip().splitlines()[-ERROR_LINES:]) if run.ending is Ending.FAILED else ()
