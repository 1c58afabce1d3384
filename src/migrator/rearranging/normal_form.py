"""Rearranges a program before its first analysis, with no change in what it computes."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from migrator.analysis.keras_in_graphs import has_layers_in_graphs
from migrator.analysis.programs import Program
from migrator.project.module import Module
from migrator.rearranging import early_api
from migrator.rearranging.backend_sessions import without_backend_sessions
from migrator.rearranging.bucketed_inputs import with_lengths_among_tensors
from migrator.rearranging.collected_metrics import with_metrics_collected_in_sight
from migrator.rearranging.copied_idioms import (
    with_modes_as_text,
    with_runners_started_in_sight,
    with_runners_started_together,
    with_switches_as_cases,
    without_scopes_around_methods,
    without_sentinels,
    without_single_joins,
    without_warning_switches,
)
from migrator.rearranging.early_keras import TOUCHES_RATES, KerasUpgrade
from migrator.rearranging.early_optimizers import with_optimizers_above_controls
from migrator.rearranging.external_optimizers import with_scipy_runs_in_sight
from migrator.rearranging.fed_restores import with_restores_as_functions
from migrator.rearranging.fetch_choices import with_one_run_per_choice
from migrator.rearranging.grouped_starts import with_starts_apart
from migrator.rearranging.hand_made_runners import with_runners_as_stages
from migrator.rearranging.inlining import with_literals_in_runs
from migrator.rearranging.own_hooks import with_hooks_spelled_out
from migrator.rearranging.run_aliases import without_run_aliases
from migrator.rearranging.slim_loops import with_slim_loops_in_sight
from migrator.rearranging.supervisor_summaries import with_summary_in_sight
from migrator.rearranging.timed_hooks import with_timed_hooks_in_sight
from migrator.rearranging.update_filters import with_updates_by_scope
from migrator.rearranging.version_probes import without_eager_probes, without_version_probes
from migrator.staging.preparation import Cramped, inline_optimizers, prepared
from migrator.staging.requests import Preparation

REARRANGEMENTS = (
    without_scopes_around_methods,
    without_run_aliases,
    without_warning_switches,
    with_timed_hooks_in_sight,
    with_hooks_spelled_out,
    with_runners_started_together,
    with_runners_started_in_sight,
    with_runners_as_stages,
    with_starts_apart,
    with_restores_as_functions,
    without_single_joins,
    with_switches_as_cases,
    with_lengths_among_tensors,
    with_scipy_runs_in_sight,
    with_summary_in_sight,
    with_updates_by_scope,
    with_metrics_collected_in_sight,
    with_literals_in_runs,
    with_one_run_per_choice,
)


@dataclass(frozen=True)
class NormalForm:
    """The program as rearranged, with what it used of older releases than the ones that it is now written for."""

    program: Program
    early: list[early_api.EarlyUse]
    keras: list[KerasUpgrade]


def normalized(program: Program) -> NormalForm:
    """Raises `Blocker` where code for a release before 1.0 is ambiguous."""
    program = without_backend_sessions(
        program.with_modules(_with_room(without_version_probes, without_sentinels(each)) for each in program.active)
    )
    in_graph = program.uses_keras and has_layers_in_graphs(program.modules.values())
    touches_rates = program.uses_keras and any(TOUCHES_RATES.search(each.text) for each in program.modules.values())
    keras = [KerasUpgrade(module, in_graph, touches_rates) for module in program.active] if program.uses_keras else []
    program = program.with_modules(upgrade.upgraded for upgrade in keras)
    early = early_api.early_uses(program.active)
    program = program.with_modules(map(early_api.upgraded, dict.fromkeys(use.module for use in early)))
    return NormalForm(
        rearranged(with_slim_loops_in_sight(without_eager_probes(with_modes_as_text(program)))), early, keras
    )


def rearranged(program: Program) -> Program:
    for rearrangement in REARRANGEMENTS:
        program = program.with_modules(_with_room(rearrangement, module) for module in program.active)
    for _ in range(2):  # The first round may only give statements lines of their own.
        program = with_prepared(program, (each for module in program.active for each in inline_optimizers(module)))
    return program.with_modules(_with_room(with_optimizers_above_controls, module) for module in program.active)


def _with_room(rearrangement: Callable[[Module], Module], module: Module) -> Module:
    try:
        return rearrangement(module)
    except Cramped as cramped:
        return rearrangement(cramped.spread)


def _prepared_or_spread(module: Module, requests: list[Preparation]) -> Module:
    """The next plan asks again for what had no room."""
    try:
        return prepared(module, requests)
    except Cramped as cramped:
        return cramped.spread


def with_prepared(program: Program, requests: Iterable[Preparation]) -> Program:
    by_module = defaultdict(list)
    for request in requests:
        by_module[request.module].append(request)
    return program.with_modules(_prepared_or_spread(module, wanted) for module, wanted in by_module.items())
