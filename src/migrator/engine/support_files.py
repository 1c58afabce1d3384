"""Gives each folder one tf2_support.py, with the pieces of all the programs that share it."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from migrator.engine.programs import Outcome
from migrator.findings import Finding
from migrator.project.groups import SUPPORT_FILE
from migrator.project.source import normalized
from migrator.project.writing import Change
from migrator.results import Diagnostic, Program, Status, locate


def add_support(outcomes: Sequence[Outcome], *, fixing: bool) -> tuple[list[Program], list[Diagnostic]]:
    """The finished programs, and a finding for each support file that stands in their way."""
    needy = [outcome for outcome in outcomes if outcome.support_pieces]
    folders = {folder for outcome in needy for folder in outcome.support_folders}
    foreign = {folder: _foreign(folder) for folder in folders if not _replaceable(folder)}
    pieces: dict[Path, frozenset[str]] = defaultdict(frozenset)
    for outcome in needy if fixing else ():
        if foreign.keys().isdisjoint(outcome.support_folders):
            for folder in outcome.support_folders:
                pieces[folder] |= outcome.support_pieces
    changes = {folder: _change(folder, wanted) for folder, wanted in pieces.items()}
    programs = []
    for outcome in outcomes:
        program, used = outcome.program, outcome.support_folders if outcome.support_pieces else ()
        if blockers := [foreign[folder] for folder in used if folder in foreign]:
            program = replace(program, status=Status.LEFT, blockers=(*blockers, *program.blockers), changes=())
        elif fixing:
            support = (changes[folder] for folder in used if changes[folder].before != changes[folder].after)
            program = replace(program, changes=(*support, *program.changes))
        programs.append(program)
    return programs, list(foreign.values())


def _replaceable(folder: Path) -> bool:
    if not (folder / SUPPORT_FILE).exists():
        return True
    from migrator.bundle import ForeignSupportFile

    try:
        _change(folder, frozenset())
    except (ForeignSupportFile, OSError, UnicodeDecodeError):
        return False
    return True


def _change(folder: Path, pieces: frozenset[str]) -> Change:
    from migrator.bundle import support_text

    path = folder / SUPPORT_FILE
    before = path.read_bytes() if path.exists() else None
    text = support_text(pieces, None if before is None else normalized(before.decode("utf-8-sig")))
    # A checkout on Windows may have given the file other line ends.
    return Change(path, before, text.replace("\n", "\r\n" if b"\r\n" in (before or b"") else "\n").encode())


def _foreign(folder: Path) -> Diagnostic:
    message = f"the converted program needs {SUPPORT_FILE}, and this one is not as migrator wrote it"
    return locate(Finding(folder / SUPPORT_FILE, 1, 1, "MG299", message, "Rename the file, or undo the edits to it."))
