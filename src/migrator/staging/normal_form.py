"""Rearranges a program before its first analysis, with no change in what it means on 1.15."""

from collections import defaultdict
from collections.abc import Iterable

from migrator.analysis.programs import Program
from migrator.staging import early_api
from migrator.staging.inlining import with_literals_in_runs
from migrator.staging.preparation import inline_optimizers, prepared
from migrator.staging.requests import Preparation
from migrator.staging.version_probes import without_version_probes


def normalized(program: Program) -> tuple[Program, list[early_api.EarlyUse]]:
    """Also gives what the program used from releases before 1.0. Raises `Blocker` where that is ambiguous."""
    program = program.with_modules(map(without_version_probes, program.active))
    early = [use for module in program.active for use in early_api.early_uses(module)]
    program = program.with_modules(map(early_api.upgraded, dict.fromkeys(use.module for use in early)))
    program = program.with_modules(map(with_literals_in_runs, program.active))
    for _ in range(2):  # The first round may only give statements lines of their own.
        program = with_prepared(program, (each for module in program.active for each in inline_optimizers(module)))
    return program, early


def with_prepared(program: Program, requests: Iterable[Preparation]) -> Program:
    by_module = defaultdict(list)
    for request in requests:
        by_module[request.module].append(request)
    return program.with_modules(prepared(module, wanted) for module, wanted in by_module.items())
