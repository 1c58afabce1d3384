"""The files that each side of a verification runs in place of the user's."""

from pathlib import Path

from migrator import api, compat
from migrator.bundle import support_text
from migrator.errors import SourceError
from migrator.project import parsing
from migrator.project.discovery import discover
from migrator.project.groups import SUPPORT_FILE, find_groups
from migrator.project.source import Source
from migrator.report.text import concise
from migrator.report.words import Paint
from migrator.results import Status, locate


class Unavailable(Exception):
    """A side can't be made, so there is nothing to compare."""

    def __init__(self, message: str, details: tuple[str, ...] = ()) -> None:
        super().__init__(message)
        self.message, self.details = message, details


def converted(script: Path) -> dict[Path, bytes]:
    """What `fix` makes of the script's program."""
    imported, connected = _sources(script)
    result = api.fix({script, *connected})
    programs = [program for program in result.programs if script in program.paths]
    programs = programs or [program for program in result.programs if not imported.keys().isdisjoint(program.paths)]
    reasons = [blocker for program in programs for blocker in program.blockers]
    reasons += [error for error in result.errors if error.path == script and error not in reasons]
    if reasons:
        raise Unavailable("the script can't be converted", tuple(concise(each, Paint()) for each in reasons))
    if not programs:
        raise Unavailable("the script has no TensorFlow 1 to convert; name its original, and this with --against")
    native = result.having(Status.NATIVE)
    return {change.path: change.after for program in native for change in program.changes}


def through_compat(script: Path) -> tuple[dict[Path, bytes], dict[str, str]]:
    """The original as it runs on TensorFlow 2, and the environment variables that it needs."""
    sources, _ = _sources(script)
    try:
        for source in sources.values():
            parsing.parse(source.text)
    except SourceError as error:
        raise Unavailable(f"{source.path.name}, line {error.line}: {error.message}") from error
    port = compat.port({path: source.text for path, source in sources.items()})
    if port.blockers:
        details = tuple(concise(locate(blocker, sources[blocker.path]), Paint()) for blocker in port.blockers)
        raise Unavailable("the original can't run on TensorFlow 2; give --tf1-python", details)
    environment = {compat.LEGACY_KERAS: "1"} if "tf-keras" in port.packages else {}
    files = {path: sources[path].render(text) for path, text in port.texts.items()}
    if port.support_pieces:
        files[script.with_name(SUPPORT_FILE)] = support_text(port.support_pieces, None).encode()
    return files, environment


def _sources(script: Path) -> tuple[dict[Path, Source], set[Path]]:
    """The files that the script imports, itself included, and all those that imports tie it to."""
    (project,) = discover([script], api.Settings())
    groups, _ = find_groups(project)
    imported = {
        path: group.sources[path] for group in groups for path in group.imported([script]) if path in group.sources
    }
    return imported, {path for group in groups for path in group.sources}
