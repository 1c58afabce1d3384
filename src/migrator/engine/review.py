"""All the work on one group: parse, convert, look for pitfalls."""

import traceback
import warnings
from dataclasses import dataclass, field
from pathlib import Path

from migrator.engine.loading import Loaded, load
from migrator.engine.options import Options
from migrator.engine.programs import Outcome, decide
from migrator.engine.selection import Selection
from migrator.findings import Finding
from migrator.project.groups import Group
from migrator.project.imports import Imports
from migrator.project.locator import Locator
from migrator.results import Diagnostic, Program, Status, locate


@dataclass
class Review:
    diagnostics: list[Diagnostic] = field(default_factory=list)
    outcomes: list[Outcome] = field(default_factory=list)
    silenced: bool = False  # A TensorFlow 1 program stays as it is because the user doesn't want to hear of it.


def review(group: Group, locator: Locator, options: Options) -> Review:
    """Never raises: a fault of ours becomes a finding, and leaves the group's files alone."""
    try:
        with warnings.catch_warnings(action="ignore"):  # The compiler's remarks on the user's code.
            return _review(group, locator, options)
    except Exception as error:
        # Not str(error): the repr of a value from the analysis can run to gigabytes.
        said = " ".join(part[:200] if isinstance(part, str) else f"<{type(part).__name__}>" for part in error.args)
        return failed(group, f"{type(error).__name__}: {said} ({raised_at(error)})")


def raised_at(error: BaseException) -> str:
    (frame,) = traceback.extract_tb(error.__traceback__, limit=-1)
    return f"{Path(frame.filename).name}:{frame.lineno}"


def failed(group: Group, reason: str) -> Review:
    paths = tuple(sorted(group.selected))
    advice = "This is a bug in migrator; please report it. The files that share imports with this one are unchanged."
    error = locate(Finding(paths[0], 1, 1, "MG900", f"internal error: {reason}", advice))
    return Review([error], [Outcome(Program(paths[:1], paths, Status.LEFT, (error,)), ())])


def _review(group: Group, locator: Locator, options: Options) -> Review:
    loaded = load(group, port_fully=options.python2)
    selection = Selection(options.settings)
    result = Review()
    findings = [
        Finding(path, error.line, error.column, error.code, error.message) for path, error in loaded.broken.items()
    ]
    if group.uses_tensorflow and loaded.modules:
        findings += _convert(loaded, locator, options, selection, result)
    result.diagnostics = [
        loaded.locate(finding)
        for finding in dict.fromkeys(findings)
        if finding.path in group.selected and selection.wants(finding, group.sources.get(finding.path))
    ]
    return result


def _convert(loaded: Loaded, locator: Locator, options: Options, selection: Selection, result: Review) -> list[Finding]:
    # Imported here so that a run with no TensorFlow in it never loads the converter.
    from migrator.conversion import convert
    from migrator.rules import pitfalls

    group, modules = loaded.group, list(loaded.modules.values())
    conversions = convert(modules, Imports(group.root, modules, locator))
    found = pitfalls.find(modules, selection.enabled, tensorflow1=bool(conversions))
    findings = list(map(loaded.in_original, found))
    claimed = {path for each in conversions for path in (*each.texts, *(finding.path for finding in each.findings))}
    for conversion in conversions:
        if group.selected.isdisjoint(conversion.paths):
            continue
        outcome = decide(conversion, loaded, options, claimed)
        wanted = [finding for finding in outcome.findings if selection.wants(finding, group.sources.get(finding.path))]
        if wanted or not outcome.findings:
            result.outcomes.append(outcome)
            findings += wanted
        else:
            result.silenced = True
    return findings
