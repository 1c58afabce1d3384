"""The options that `check` and `fix` share."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from migrator.project.config import Settings, load_settings

Paths = Annotated[
    list[Path] | None, typer.Argument(help="Files and folders.  [default: .]", metavar="[PATH]...", readable=False)
]
Select = Annotated[
    list[str] | None, typer.Option(metavar="CODES", help="Report only these codes or prefixes, comma-separated.")
]
ExtendSelect = Annotated[list[str] | None, typer.Option(metavar="CODES", help="Report these too, such as MG4.")]
Ignore = Annotated[list[str] | None, typer.Option(metavar="CODES", help="Don't report these.")]
Exclude = Annotated[
    list[str] | None,
    typer.Option("--exclude", "--extend-exclude", metavar="PATTERNS", help="Leave out these files and folders."),
]
Config = Annotated[Path | None, typer.Option(metavar="FILE", help="Read [tool.migrator] from this file.")]
Isolated = Annotated[bool, typer.Option("--isolated", help="Ignore all configuration files.")]
Gitignore = Annotated[
    bool | None, typer.Option("--respect-gitignore/--no-respect-gitignore", help="Skip what .gitignore names.")
]


def settings_for(
    paths: list[Path],
    config: Path | None,
    isolated: bool,
    select: list[str] | None,
    extend_select: list[str] | None,
    ignore: list[str] | None,
    exclude: list[str] | None,
    gitignore: bool | None,
) -> Settings:
    settings = Settings() if isolated else load_settings(Path(os.path.abspath(paths[0])), config)
    if select:  # As in ruff, --select starts afresh.
        settings = replace(settings, select=_items(select), extend_select=(), ignore=())
    return replace(
        settings,
        extend_select=settings.extend_select + _items(extend_select),
        ignore=settings.ignore + _items(ignore),
        exclude=settings.exclude + tuple(_anchored(pattern, settings.base) for pattern in _items(exclude)),
        respect_gitignore=settings.respect_gitignore if gitignore is None else gitignore,
    )


def _items(values: list[str] | None) -> tuple[str, ...]:
    return tuple(item.strip() for value in values or () for item in value.split(",") if item.strip())


def _anchored(pattern: str, base: Path) -> str:
    """A pattern with a folder in it is typed from the working folder, but matched from `base`."""
    if "/" not in pattern.rstrip("/") or pattern.startswith("**"):
        return pattern
    path = Path(pattern).resolve()
    return "/" + (path.relative_to(base) if path.is_relative_to(base) else path).as_posix().lstrip("/")
