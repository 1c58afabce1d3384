"""A whole run: from paths to a result, and from a result to the disk."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from migrator.engine.deep_stack import on_deep_stack
from migrator.engine.options import Options
from migrator.engine.review import Review
from migrator.engine.selection import Selection
from migrator.engine.support_files import add_support
from migrator.engine.workers import review_all
from migrator.errors import SourceError
from migrator.findings import Finding
from migrator.project import parsing
from migrator.project.discovery import Project, discover
from migrator.project.groups import find_groups
from migrator.project.pins import find_pins
from migrator.project.writing import Change, write_together
from migrator.results import Diagnostic, Program, Result, Status, locate

Progress = Callable[[int, int], None]


def run(paths: Sequence[Path], options: Options, progress: Progress | None = None) -> Result:
    selection = Selection(options.settings)
    projects = discover(paths, options.settings)
    found = on_deep_stack(lambda: [find_groups(project) for project in projects])
    tasks = [(group, locator) for groups, locator in found for group in groups]
    reviews: dict[int, Review] = {}
    for index, review in review_all(tasks, options):
        reviews[index] = review
        if progress:
            progress(len(reviews), len(tasks))

    diagnostics: list[Diagnostic] = []
    programs: list[Program] = []
    pin_changes: list[Change] = []
    for project in projects:
        own = [reviews[index] for index, (group, _) in enumerate(tasks) if group.root == project.root]
        finished, foreign = add_support([each for review in own for each in review.outcomes], fixing=options.fixing)
        blocked = {path for program in finished if program.status is Status.LEFT for path in program.paths}
        said = [diagnostic for review in own for diagnostic in review.diagnostics]
        said = [replace(each, fixable=False) if each.fixable and each.path in blocked else each for each in said]
        said += foreign if selection.enabled("MG299") else ()
        for folder, why in project.unlisted.items():
            said.append(locate(Finding(folder, 1, 1, "MG901", f"the folder can't be read: {why}")))
        whole = project.files <= project.selected and not any(review.silenced for review in own)
        ready = whole and not blocked and not any(diagnostic.is_error for diagnostic in said)
        changed = {change.path for program in finished for change in program.changes}
        pins, changes = _pins(project, selection, changed, ready=ready)
        diagnostics += said + pins
        programs += finished
        pin_changes += changes
    return Result(
        diagnostics=tuple(sorted(diagnostics, key=lambda diagnostic: diagnostic.order)),
        programs=tuple(sorted(programs, key=lambda program: program.entries)),
        file_count=sum(len(project.selected | project.dependency_files) for project in projects),
        pin_changes=tuple(pin_changes),
    )


def write(result: Result) -> Result:
    """Write each program whole; one that can't be written comes back as left."""
    written: set[Path] = set()
    errors: list[Diagnostic] = []

    def attempt(changes: Sequence[Change]) -> bool:
        pending = [change for change in changes if change.path not in written]
        try:
            write_together(pending)
        except OSError as error:
            named = next((each for each in pending if str(each.path) in (error.filename, error.filename2)), pending[-1])
            message = f"the file can't be written: {error.strerror}"
            errors.append(locate(Finding(named.path, 1, 1, "MG903", message, "No file of its program was changed.")))
            return False
        written.update(change.path for change in pending)
        return True

    programs = [
        program
        if attempt(program.changes)
        else replace(program, status=Status.LEFT, changes=(), blockers=(errors[-1], *program.blockers))
        for program in result.programs
    ]
    pin_changes = result.pin_changes if not errors and attempt(result.pin_changes) else ()
    return Result((*result.diagnostics, *errors), tuple(programs), result.file_count, pin_changes)


def _pins(
    project: Project, selection: Selection, changed: set[Path], *, ready: bool
) -> tuple[list[Diagnostic], list[Change]]:
    diagnostics, changes = [], []
    for path in sorted(project.dependency_files):
        try:
            raw = parsing.read_bytes(path)
            if b"tensorflow" not in raw.lower():
                continue
            source = parsing.decode(path, raw)
        except SourceError as error:
            if path not in project.selected:  # setup.py has been reported as code.
                diagnostics.append(locate(Finding(path, error.line, error.column, error.code, error.message)))
            continue
        findings, text = find_pins(source, ready=ready and path not in changed)
        wanted = [finding for finding in findings if selection.wants(finding, source)]
        diagnostics += [locate(finding, source) for finding in wanted]
        if text != source.text and wanted == findings:
            changes.append(Change(path, raw, source.render(text)))
    return diagnostics, changes
