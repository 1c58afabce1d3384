"""Replaces each `run` and `eval` by a call of a step, and moves the graph code into the steps' functions."""

import ast
from collections import Counter, defaultdict

from migrator.staging.model import Run, Section
from migrator.staging.rewrite import Rewrite
from migrator.staging.sections import signature
from migrator.staging.wiring import self_name
from migrator.writing.calls import replace_site
from migrator.writing.code import CodeWriter
from migrator.writing.deferred import call_deferred
from migrator.writing.hosts import Host, HostFinder, is_method
from migrator.writing.pulls import is_plain_pull, replace_pull
from migrator.writing.sections import SectionWriter
from migrator.writing.stages import is_passed_through, require_single_consumers
from migrator.writing.steps import StepWriter
from migrator.writing.threads import hand_down_tensors


def apply(rewrite: Rewrite) -> None:
    plan = rewrite.plan
    require_single_consumers(plan)
    code = CodeWriter(rewrite)
    sections = SectionWriter(code)
    for section in plan.sections:
        section.is_method = is_method(rewrite, section)
    staged = [run for run in plan.runs if not run.is_eager and not (run.site.stage and is_passed_through(plan, run))]
    times_used = Counter(run.site.syntax for run in staged if not is_plain_pull(rewrite, run))
    pulls = [run for run in staged if not times_used[run.site.syntax] and _has_one_input(run, staged)]
    staged = [run for run in staged if run not in pulls]
    kinds = Counter(
        syntax for syntax, _ in {(run.site.syntax, signature(run)) for run in staged if not run.site.at.speculative}
    )
    hosts = {run: HostFinder(rewrite, run).find(outside=kinds[run.site.syntax] > 1) for run in staged}
    for section in plan.sections:
        section.inline = _is_inline(rewrite, section, hosts)
        code.settle_fixed_reads(section)
    _name_sections(rewrite, sections)
    hand_down_tensors(rewrite, code)
    _watch_mentions(rewrite, code)
    call_deferred(rewrite)
    for section in plan.sections:
        unit = section.all_units[0]
        if not section.is_source:
            for statement in [
                *section.statements,
                *(callback for other in section.all_units for callback in other.callbacks),
            ]:
                rewrite.editor(unit.at.module).remove(statement, moved=True)
        if not section.inline and not section.is_source:
            sections.define(section)
    # Where one run is given different pipelines or sections at different calls, they become parameters.
    uses = {(run.site.syntax, index, unit.statement) for run in staged for index, unit in enumerate(run.units)}
    rewrite.wiring.varying = {purpose for purpose, count in Counter(use[:2] for use in uses).items() if count > 1}
    writer = StepWriter(sections)
    steps = {run: writer.write(run, host) for run, host in hosts.items()}
    by_site: dict[ast.expr, list[Run]] = defaultdict(list)
    for run in plan.runs:
        by_site[run.site.syntax].append(run)
    for runs in by_site.values():
        if runs[0] in pulls:
            replace_pull(rewrite, runs[0])
        else:
            replace_site(rewrite, runs, steps)


def _has_one_input(run: Run, runs: list[Run]) -> bool:
    """Whether every execution of a site reads the iterator that the same statement makes, by the same name."""
    alike = [other for other in runs if other.site.syntax is run.site.syntax]
    return len({(other.units[0].statement, other.units[0].frame is other.site.frame) for other in alike}) == 1 and (
        len({other.units[0].frame for other in alike}) == 1 or run.units[0].frame is run.site.frame
    )


def _is_inline(rewrite: Rewrite, section: Section, hosts: dict[Run, Host]) -> bool:
    """A section that one step needs, defined in the same place, becomes part of that step."""
    units = set(section.all_units)
    needing = [(unit.frame, host.view) for run, host in hosts.items() for unit in run.units if unit in units]
    together = all(
        view.frame.receiver is frame.receiver and view.frame.module is frame.module and view.as_method
        if section.is_method
        else view.frame is frame and not view.as_method
        for frame, view in needing
    )
    return len(rewrite.plan.users[section.statements[0]]) == 1 and not section.built and together


def _name_sections(rewrite: Rewrite, sections: SectionWriter) -> None:
    for section in rewrite.plan.sections:
        if (not section.inline or section.is_source) and not section.all_units[0].merged_into:
            sections.name(section)
    for section in rewrite.plan.sections:
        unit = section.all_units[0]
        last = unit.merged_into or unit
        if section.is_source and last.section:
            section.name, section.is_method = last.section.name, last.section.is_method
            name = f"{self_name(unit.frame)}.{section.name}" if section.is_method else section.name
            mapped = any(
                run.site.stage for run in rewrite.plan.runs if any(u.statement is last.statement for u in run.units)
            )
            rewrite.dataset_names[unit.statement] = (name, not mapped)


def _watch_mentions(rewrite: Rewrite, code: CodeWriter) -> None:
    for piece in [*rewrite.plan.links.units.values(), *(item for run in rewrite.plan.runs for _, item in run.items)]:
        for node in piece.mentions:
            code.watch(piece.frame.module, node)
