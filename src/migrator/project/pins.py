"""Finds the lines of dependency files that hold TensorFlow below version 2."""

import re
from collections.abc import Iterator

from migrator.findings import Finding
from migrator.project.source import Source

REQUIREMENT = "tensorflow>=2.22"
PIN = re.compile(
    r"""(?:^[ \t]*(?:-[ \t]*)?|['"])"""
    r"(?P<pin>tensorflow(?:[-_](?:gpu|cpu))?[ \t]*"
    r"(?P<versions>(?:[<>=!~]=?[ \t]*\d[\w.*+]*(?:[ \t]*,[ \t]*(?=[<>=!~]))?)+))",
    re.MULTILINE | re.IGNORECASE,
)


def find_pins(source: Source, *, ready: bool) -> tuple[list[Finding], str]:
    """The pins, and the text with them raised. `ready` says that no TensorFlow 1 program needs them any more."""
    # A conda environment or a hashed lock file is a solution for every package at once: one line can't change alone.
    solved = source.path.suffix in (".yml", ".yaml") or "--hash" in source.text
    if solved:
        advice = f"Solve this environment again with {REQUIREMENT} once every program is converted."
    else:
        advice = f"`fix` on the whole project changes it to {REQUIREMENT} once every program converts."
    findings, text = [], source.text
    for pin in reversed(list(_pins(source.text))):
        start, end = pin.span("pin")
        line, column = text.count("\n", 0, start) + 1, start - text.rfind("\n", 0, start)
        message = f"`{pin['pin']}` rules out TensorFlow 2"
        fixable = ready and not solved
        findings.append(
            Finding(source.path, line, column, "MG112", message, advice, fixable, line, column + end - start)
        )
        if fixable:
            text = text[:start] + REQUIREMENT + text[end:]
    return findings, text


def _pins(text: str) -> Iterator[re.Match[str]]:
    for pin in PIN.finditer(text):
        bounds = re.findall(r"(?:^|,)\s*([<>=!~]=?)\s*(\d+)([\d.]*)", pin["versions"])
        if any(_excludes_2(operator, int(major), rest) for operator, major, rest in bounds):
            yield pin


def _excludes_2(operator: str, major: int, rest: str) -> bool:
    if operator == "<":
        return major < 2 or (major == 2 and not rest.strip(".0"))
    return operator in ("=", "==", "~=", "<=") and major < 2
