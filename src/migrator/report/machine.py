"""Findings for programs: JSON, SARIF 2.1.0 and GitHub's workflow commands."""

import json
import os
from collections import Counter
from collections.abc import Sequence
from urllib.parse import quote

from migrator import __version__, catalog
from migrator.report.words import printable, relative
from migrator.results import Diagnostic


def as_json(diagnostics: Sequence[Diagnostic]) -> str:
    """The keys are ruff's, where ruff has them."""
    records = [
        {
            "code": diagnostic.code,
            "message": diagnostic.message,
            "filename": str(diagnostic.path),
            "cell": diagnostic.cell,
            "location": {"row": diagnostic.line, "column": diagnostic.column},
            "end_location": {"row": diagnostic.end_line, "column": diagnostic.end_column},
            "advice": diagnostic.advice,
            "fixable": diagnostic.fixable,
        }
        for diagnostic in diagnostics
    ]
    return json.dumps(records, indent=2)


def statistics_as_json(diagnostics: Sequence[Diagnostic]) -> str:
    fixable = Counter(diagnostic.code for diagnostic in diagnostics if diagnostic.fixable)
    records = [
        {"code": code, "name": catalog.rule(code).title, "count": number, "fixable_count": fixable[code]}
        for code, number in Counter(diagnostic.code for diagnostic in diagnostics).most_common()
    ]
    return json.dumps(records, indent=2)


def as_sarif(diagnostics: Sequence[Diagnostic]) -> str:
    rules = [
        {
            "id": rule.code,
            "shortDescription": {"text": rule.title},
            "fullDescription": {"text": rule.summary},
            "help": {"text": rule.body, "markdown": rule.body},
        }
        for rule in map(catalog.rule, sorted({diagnostic.code for diagnostic in diagnostics}))
    ]
    run = {
        "tool": {"driver": {"name": "migrator", "version": __version__, "rules": rules}},
        "columnKind": "unicodeCodePoints",
        "results": [_sarif_result(diagnostic) for diagnostic in diagnostics],
    }
    schema = "https://json.schemastore.org/sarif-2.1.0.json"
    return json.dumps({"$schema": schema, "version": "2.1.0", "runs": [run]}, indent=2)


def as_github(diagnostic: Diagnostic) -> str:
    properties = {"title": f"migrator ({diagnostic.code})", "file": relative(diagnostic.path)}
    if not diagnostic.cell:
        properties |= {"line": str(diagnostic.line), "endLine": str(diagnostic.end_line)}
        if diagnostic.line == diagnostic.end_line:  # GitHub drops an annotation with columns over several lines.
            properties |= {"col": str(diagnostic.column), "endColumn": str(diagnostic.end_column)}
    spelled = ",".join(
        f"{key}={_escaped(value).replace(':', '%3A').replace(',', '%2C')}" for key, value in properties.items()
    )
    return f"::error {spelled}::{_escaped(f'{diagnostic.code} {_sentence(diagnostic)}')}"


def _sarif_result(diagnostic: Diagnostic) -> dict[str, object]:
    shown = relative(diagnostic.path)
    uri = diagnostic.path.as_uri() if os.path.isabs(shown) else quote(os.fsencode(shown))
    location: dict[str, object] = {"artifactLocation": {"uri": uri}}
    # A cell's line numbers are not the file's, so a notebook's place goes in the message.
    location["region"] = (
        {"startLine": 1}
        if diagnostic.cell
        else {
            "startLine": diagnostic.line,
            "startColumn": diagnostic.column,
            "endLine": diagnostic.end_line,
            "endColumn": diagnostic.end_column,
        }
    )
    return {
        "ruleId": diagnostic.code,
        "level": "note" if diagnostic.code.startswith("MG4") else "error",
        "message": {"text": _sentence(diagnostic)},
        "locations": [{"physicalLocation": location}],
    }


def _sentence(diagnostic: Diagnostic) -> str:
    cell = f"cell {diagnostic.cell}, line {diagnostic.line}: " if diagnostic.cell else ""
    return f"{cell}{diagnostic.message}\n{diagnostic.advice}".rstrip()


def _escaped(text: str) -> str:
    return printable(text.replace("%", "%25").replace("\r", "%0D").replace("\n", "%0A"))
