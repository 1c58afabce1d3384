"""`migrator check`."""

import sys
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from migrator import api, baseline
from migrator.cli import options
from migrator.cli.terminal import emit, paint_for, progress_bar
from migrator.errors import UsageError
from migrator.project.config import OutputFormat
from migrator.report import summary, text
from migrator.report.words import count, printable

DEFAULT_BASELINE = Path("migrator-baseline.json")


def check(
    paths: options.Paths = None,
    output_format: Annotated[OutputFormat | None, typer.Option(help="How to print findings.  [default: full]")] = None,
    statistics: Annotated[bool, typer.Option("--statistics", help="Print a count for each rule instead.")] = False,
    select: options.Select = None,
    extend_select: options.ExtendSelect = None,
    ignore: options.Ignore = None,
    exclude: options.Exclude = None,
    baseline_file: Annotated[
        Path | None, typer.Option("--baseline", metavar="FILE", help="Report only findings that this file lacks.")
    ] = None,
    write_baseline: Annotated[
        bool, typer.Option("--write-baseline", help=f"Record the findings in --baseline, or in {DEFAULT_BASELINE}.")
    ] = False,
    exit_zero: Annotated[bool, typer.Option("--exit-zero", help="Exit 0 even if there are findings.")] = False,
    config: options.Config = None,
    isolated: options.Isolated = False,
    gitignore: options.Gitignore = None,
) -> None:
    """Report TensorFlow 1 code and porting mistakes, and say what `fix` can convert.

    Exits 0 if clean, 1 with findings, 2 for a usage error or a file that can't be read or parsed.
    """
    paths = paths or [Path()]
    settings = options.settings_for(paths, config, isolated, select, extend_select, ignore, exclude, gitignore)
    output_format = output_format or settings.output_format
    baseline_file = baseline_file or settings.baseline
    if statistics and output_format in (OutputFormat.SARIF, OutputFormat.GITHUB):
        raise UsageError(f"--statistics has no {output_format} format")
    with progress_bar("Checking") as progress:
        result = api.check(paths, settings, progress=progress)
    found = len(result.diagnostics)
    if write_baseline:
        baseline_file = baseline_file or DEFAULT_BASELINE
        recorded = baseline.save(baseline_file, result.diagnostics)
        emit([f"Recorded {count(recorded, 'finding')} in {printable(str(baseline_file))}."], sys.stderr)
    if baseline_file:
        result = replace(result, diagnostics=baseline.new_findings(baseline_file, result.diagnostics))
    if output_format in (OutputFormat.FULL, OutputFormat.CONCISE):
        _for_people(result, output_format, found - len(result.diagnostics), statistics=statistics)
    else:
        emit(_for_programs(result, output_format, statistics=statistics))
    raise typer.Exit(2 if result.errors else 1 if result.diagnostics and not exit_zero else 0)


def _for_people(result: api.Result, output_format: OutputFormat, known: int, *, statistics: bool) -> None:
    paint = paint_for(sys.stdout)
    if statistics:
        emit(text.statistics(result.diagnostics, paint))
        emit((text.concise(error, paint_for(sys.stderr)) for error in result.errors), sys.stderr)
    elif output_format is OutputFormat.FULL:
        emit(line for diagnostic in result.diagnostics for line in text.full(diagnostic, paint))
    else:
        emit(text.concise(diagnostic, paint) for diagnostic in result.diagnostics)
    # Concise output is for editors and grep, so standard output holds nothing but findings.
    stream = sys.stdout if output_format is OutputFormat.FULL else sys.stderr
    emit(summary.totals(result, known), stream)
    if result.diagnostics:
        emit(summary.plan(result, paint_for(stream)), stream)


def _for_programs(result: api.Result, output_format: OutputFormat, *, statistics: bool) -> Iterator[str]:
    from migrator.report import machine

    if output_format is OutputFormat.GITHUB:
        yield from map(machine.as_github, result.diagnostics)
    elif output_format is OutputFormat.SARIF:
        yield machine.as_sarif(result.diagnostics)
    else:
        yield (machine.statistics_as_json if statistics else machine.as_json)(result.diagnostics)
