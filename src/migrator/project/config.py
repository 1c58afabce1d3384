"""Settings, and their `[tool.migrator]` table in pyproject.toml."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path
from typing import Any

from migrator.errors import UsageError


class OutputFormat(StrEnum):
    FULL = "full"
    CONCISE = "concise"
    JSON = "json"
    SARIF = "sarif"
    GITHUB = "github"


@dataclass(frozen=True)
class Settings:
    """Selectors are rule codes or their prefixes. Patterns are in .gitignore syntax, relative to `base`."""

    base: Path = field(default_factory=Path.cwd)
    select: tuple[str, ...] = ("MG1", "MG2", "MG3")
    extend_select: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()
    per_file_ignores: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    exclude: tuple[str, ...] = ()
    respect_gitignore: bool = True
    baseline: Path | None = None
    output_format: OutputFormat = OutputFormat.FULL


def load_settings(start: Path, file: Path | None = None) -> Settings:
    """The settings in `file`, or else in the nearest pyproject.toml at or above `start` that has the table."""
    if file is not None:
        if not file.is_file():
            raise UsageError(f"{file}: no such configuration file")
        return _settings(file.resolve(), _table(file) or {})
    start = start.absolute()
    for folder in (start, *start.parents):
        candidate = folder / "pyproject.toml"
        if candidate.is_file() and (table := _table(candidate)) is not None:
            return _settings(candidate.resolve(), table)
    return Settings()


def _table(file: Path) -> Any:
    import tomllib

    try:
        tools = tomllib.loads(file.read_text(encoding="utf-8-sig")).get("tool")
    except (OSError, ValueError) as error:
        raise UsageError(f"{file}: {error}") from error
    return tools.get("migrator") if isinstance(tools, dict) else None


def _settings(file: Path, table: Any) -> Settings:
    if not isinstance(table, dict):
        raise UsageError(f"{file}: tool.migrator must be a table")
    keys = [name.replace("_", "-") for name in Settings.__dataclass_fields__ if name != "base"]
    values: dict[str, Any] = {}
    for key, value in table.items():
        if key not in keys:
            raise UsageError(f"{file}: unknown key `{key}` in [tool.migrator]; the keys are {', '.join(keys)}")
        try:
            values[key.replace("-", "_")] = _value(key, value, file.parent)
        except ValueError as error:
            raise UsageError(f"{file}: `{key}` in [tool.migrator] must be {error}") from error
    return Settings(base=file.parent, **values)


def _value(key: str, value: object, base: Path) -> object:
    match key, value:
        case "select" | "extend-select" | "ignore" | "exclude", _:
            return _strings(value, "a list of strings")
        case "per-file-ignores", dict(table):
            return {pattern: _strings(codes, "a table of lists of codes") for pattern, codes in table.items()}
        case "respect-gitignore", bool():
            return value
        case "baseline", str(name):
            return base / name
        case "output-format", str(name) if name in list(OutputFormat):
            return OutputFormat(name)
    expected = {"per-file-ignores": "a table", "respect-gitignore": "true or false", "baseline": "a path"}
    raise ValueError(expected.get(key, f"one of {', '.join(OutputFormat)}"))


def _strings(value: object, expected: str) -> tuple[str, ...]:
    if not isinstance(value, list) or not all(isinstance(item, str) for item in value):
        raise ValueError(expected)
    return tuple(value)
