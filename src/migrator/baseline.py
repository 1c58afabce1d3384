"""A record of known findings, so that only new ones fail a check."""

import json
import os
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from migrator.errors import UsageError
from migrator.project.writing import Change, write_together
from migrator.results import Diagnostic

VERSION = 1
FIELDS = ("path", "code", "source")


def save(file: Path, diagnostics: Iterable[Diagnostic]) -> int:
    """Record every finding but errors; returns how many."""
    base = file.resolve().parent
    counts = Counter(_key(diagnostic, base) for diagnostic in diagnostics if not diagnostic.is_error)
    entries = [{**dict(zip(FIELDS, key, strict=True)), "count": count} for key, count in sorted(counts.items())]
    content = json.dumps({"version": VERSION, "findings": entries}, indent=2) + "\n"
    try:
        write_together([Change(file, file.read_bytes() if file.exists() else None, content.encode())])
    except OSError as error:
        raise UsageError(f"{file}: the baseline can't be written: {error.strerror}") from error
    return counts.total()


def new_findings(file: Path, diagnostics: Iterable[Diagnostic]) -> tuple[Diagnostic, ...]:
    known, base = _load(file), file.resolve().parent
    new = []
    for diagnostic in diagnostics:
        key = _key(diagnostic, base)
        if known[key] > 0:
            known[key] -= 1
        else:
            new.append(diagnostic)
    return tuple(new)


def _key(diagnostic: Diagnostic, base: Path) -> tuple[str, ...]:
    # The line's text and not its number, so that moved and re-indented lines stay known.
    return Path(os.path.relpath(diagnostic.path, base)).as_posix(), diagnostic.code, " ".join(diagnostic.source.split())


def _load(file: Path) -> Counter[tuple[str, ...]]:
    try:
        document = json.loads(file.read_bytes())
        if document["version"] != VERSION:
            raise UsageError(
                f"{file}: baseline version {document['version']} is unknown; this migrator reads {VERSION}"
            )
        return Counter({tuple(entry[name] for name in FIELDS): int(entry["count"]) for entry in document["findings"]})
    except OSError as error:
        raise UsageError(f"{file}: {error.strerror}; `migrator check --write-baseline` makes a baseline") from error
    except (ValueError, KeyError, TypeError, RecursionError) as error:
        raise UsageError(f"{file} is not a migrator baseline") from error
