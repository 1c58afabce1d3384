"""Decides each program's fate: what the converter said, then what its files and neighbours allow."""

import os
import shlex
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from migrator.engine.loading import Loaded
from migrator.engine.options import Options
from migrator.errors import RenderError
from migrator.findings import Conversion, Finding
from migrator.project import python2
from migrator.project.writing import Change
from migrator.results import Program, Status

BEYOND_COMPAT = "MG211"  # compat.v1 has the same Keras.
UNTRACEABLE = "MG204"  # Whatever passes through a module that can't be read is.


@dataclass(frozen=True)
class Outcome:
    """A program whose support file is still to be made, with all that there is to report on it."""

    program: Program
    findings: tuple[Finding, ...]
    support_pieces: frozenset[str] = frozenset()
    support_folders: tuple[Path, ...] = ()


def decide(conversion: Conversion, loaded: Loaded, options: Options, claimed: set[Path]) -> Outcome:
    """`claimed` holds the files that the group's programs rewrite or report on."""
    group = loaded.group
    findings = [loaded.in_original(finding) for finding in conversion.findings]
    blockers = [loaded.in_original(blocker) for blocker in conversion.blockers]
    own = {*conversion.texts, *(finding.path for finding in (*findings, *blockers))}
    importers = {path for path in (*loaded.broken, *loaded.python2) if own & group.imported([path])}
    related = group.imported(conversion.paths) | importers
    obstacles = list(_obstacles(conversion, loaded, options, related))

    status = Status.LEFT if blockers else Status.NATIVE
    texts, pieces, folders = dict(conversion.texts), conversion.support_pieces, conversion.support_folders
    packages: tuple[str, ...] = ()
    if blockers and options.compat and not obstacles and all(each.code != BEYOND_COMPAT for each in blockers):
        from migrator import compat

        modules = {path: loaded.modules[path].text for path in conversion.paths}
        port = compat.port(modules | texts)
        if port.blockers:
            blockers = [*map(loaded.in_original, compat.port(modules).blockers), *blockers]
        else:
            status, texts, packages = Status.COMPAT, port.texts, port.packages
            pieces |= port.support_pieces
            folders = tuple({*folders, *(path.parent for path in conversion.entries or conversion.paths)})
    ported = {path for path in related if loaded.ported(path)}
    if status is not Status.LEFT:
        texts = {path: loaded.modules[path].text for path in ported if path in own or path not in claimed} | texts
    elif ported & texts.keys():
        texts = {}  # It has to go on running on Python 2.

    changes = []
    for path, text in texts.items():
        source = group.sources[path]
        try:
            if text != source.text:
                changes.append(Change(path, source.raw, source.render(text, for_tf2=status is not Status.LEFT)))
        except RenderError as error:
            if status is not Status.LEFT:
                obstacles.append(Finding(path, 1, 1, "MG210", f"the conversion can't be saved: {error}"))
            changes = []
            break
    if options.fixing and (outside := sorted({change.path for change in changes} - group.selected)):
        changes = []
        if status is not Status.LEFT:
            obstacles.append(_not_selected(findings, outside, conversion, loaded))
    if obstacles:
        status, changes, packages = Status.LEFT, [], ()
    if not changes:
        pieces, folders = frozenset(), ()
    if not loaded.broken.keys().isdisjoint(group.imported(conversion.paths)):
        blockers = [blocker for blocker in blockers if blocker.code != UNTRACEABLE]
    blockers = [*obstacles, *blockers]
    if blockers:
        findings = [replace(finding, fixable=False) for finding in findings]
    if changes and options.python2:
        findings += _divisions(loaded, {change.path for change in changes} & loaded.python2.keys())
    program = Program(
        entries=conversion.entries or conversion.paths,
        paths=conversion.paths,
        status=status,
        blockers=tuple(map(loaded.locate, blockers)),
        changes=tuple(changes),
        python2=not related.isdisjoint(loaded.python2),
        packages=packages,
    )
    return Outcome(program, (*findings, *blockers), pieces, folders)


def _obstacles(conversion: Conversion, loaded: Loaded, options: Options, related: set[Path]) -> Iterator[Finding]:
    for path in sorted(related & loaded.broken.keys()):
        error = loaded.broken[path]
        message = f"{path.name} is tied to a TensorFlow 1 program by imports, but {error.message}"
        yield Finding(path, error.line, error.column, "MG296", message, "Mend that file first.")
    for path in sorted(related & loaded.python2.keys()) if not options.python2 else ():
        error = loaded.python2[path]
        advice = "Run `migrator fix --python2` to port and convert it together."
        yield Finding(path, error.line, error.column, "MG298", "this file is Python 2", advice)
    for path in conversion.paths:
        for line in loaded.group.sources[path].hidden_code():
            advice = "Write it as plain Python, under a `%%time` line if it is timed, or delete it."
            yield Finding(path, line, 1, "MG295", "this magic runs code that can't be converted in place", advice)


def _not_selected(findings: list[Finding], outside: list[Path], conversion: Conversion, loaded: Loaded) -> Finding:
    given = sorted(loaded.group.selected.intersection(conversion.paths))
    anchor = next((finding for finding in findings if finding.path in given), Finding(given[0], 1, 1, "", ""))
    names = [os.path.relpath(path) for path in outside]
    command = shlex.join(["migrator", "fix", "--write", *map(os.path.relpath, given), *names])
    message = f"converting this program also changes {', '.join(names)}, which this run was not given"
    advice = f"Run `{command}`, with none of them excluded."
    return replace(anchor, code="MG297", message=message, advice=advice, fixable=False)


def _divisions(loaded: Loaded, paths: set[Path]) -> Iterator[Finding]:
    message = "Python 2 rounded this division down if both sides are integers; Python 3 doesn't"
    for path in paths:
        for line in {node.lineno for node in python2.divisions(loaded.modules[path])}:
            yield loaded.in_original(Finding(path, line, 1, "MG309", message, "Write `//` if they are integers."))
