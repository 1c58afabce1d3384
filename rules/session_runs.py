"""Replaces each `run` and `eval` by a call of a step, and moves the graph code into the steps' functions."""

import ast
from collections import Counter, defaultdict

from migrator.analysis.syntax import dotted_name
from migrator.staging.dispatch import find_dispatch
from migrator.staging.model import Run, Section
from migrator.staging.rewrite import Rewrite
from migrator.staging.sections import signature
from migrator.staging.wiring import self_name
from migrator.writing.calls import replace_site
from migrator.writing.chains import ChainFinder
from migrator.writing.code import CodeWriter
from migrator.writing.deferred import call_deferred
from migrator.writing.elements import require_plain_results
from migrator.writing.hosts import Host, HostFinder, is_method
from migrator.writing.pulls import is_plain_pull, replace_pull
from migrator.writing.routine_calls import calls_of, define_chain
from migrator.writing.routine_names import name_routines
from migrator.writing.routines import Call
from migrator.writing.sections import SectionWriter
from migrator.writing.stages import is_passed_through, require_single_consumers
from migrator.writing.steps import StepWriter
from migrator.writing.threads import hand_down_tensors
from migrator.writing.updates import direct_updates, replace_update

LONGEST_REPEATED_CALL = 60


def apply(rewrite: Rewrite) -> None:
    plan = rewrite.plan
    require_single_consumers(plan)
    require_plain_results(rewrite.trace)
    for run in plan.runs:
        find_dispatch(rewrite.wiring, run)
        if stray := next((unit for unit in run.own_units if unit in run.if_chosen), None):
            raise run.if_chosen[stray]
    rewrite.wiring.find_lost(plan.runs)
    code = CodeWriter(rewrite)
    sections = SectionWriter(code)
    for section in plan.sections:
        section.is_method = is_method(rewrite, section)
    staged = [run for run in plan.runs if not run.is_eager and not (run.site.stage and is_passed_through(plan, run))]
    times_used = Counter(run.site.syntax for run in staged if not is_plain_pull(rewrite, run))
    pulls = [run for run in staged if not times_used[run.site.syntax] and _has_one_input(run, staged)]
    updates = direct_updates(rewrite, staged)
    staged = [run for run in staged if run not in pulls and run not in updates]
    in_place = {run.units[0].section for run in updates}
    moving = [section for section in plan.sections if section not in in_place]
    kinds = Counter(
        syntax for syntax, _ in {(run.site.syntax, signature(run)) for run in staged if not run.site.at.speculative}
    )
    varied = {syntax for syntax, count in kinds.items() if count > 1}
    hosts = {run: HostFinder(rewrite, run).find(outside=run.site.syntax in varied) for run in staged}
    varied |= _varied_sites(staged)
    for section in moving:
        section.inline = _is_inline(rewrite, section, hosts)
        code.settle_fixed_reads(section)
    _declare_inputs_of_builds(rewrite, moving)
    hand_down_tensors(rewrite, code)
    _watch_mentions(rewrite, code)
    call_deferred(rewrite)
    calls = _write_routines(sections, moving, staged, varied)
    # Where one run is given different pipelines or sections at different calls, they become parameters.
    uses = {(run.site.syntax, index, unit.statement) for run in staged for index, unit in enumerate(run.units)}
    rewrite.wiring.varying = {purpose for purpose, count in Counter(use[:2] for use in uses).items() if count > 1}
    writer = StepWriter(sections, calls, varied)
    steps = {run: writer.write(run, host) for run, host in hosts.items()}
    by_site: dict[ast.expr, list[Run]] = defaultdict(list)
    for run in plan.runs:
        by_site[run.site.syntax].append(run)
    for runs in by_site.values():
        if runs[0] in pulls:
            replace_pull(rewrite, runs[0])
        elif runs[0] in updates:
            replace_update(rewrite, runs[0])
        else:
            replace_site(rewrite, runs, steps)


def _declare_inputs_of_builds(rewrite: Rewrite, sections: list[Section]) -> None:
    """A build is handed the results of a branch even if that wasn't taken, so their names have to exist."""
    units = (unit for section in sections if section.built for unit in section.all_units)
    staying = {each for unit in units for each in unit.declarations if each.syntax in rewrite.plan.layout.open}
    for each in sorted(staying, key=lambda each: each.target):
        rewrite.editor(each.module).change(each.syntax).before.append(f"{each.target} = None")


def _varied_sites(runs: list[Run]) -> set[ast.expr]:
    """The sites that need different statements at different calls, even at calls that are never made."""
    needs = {(run.site.syntax, *(unit.statement for unit in run.units)): run.site.syntax for run in runs}
    return {syntax for syntax, count in Counter(needs.values()).items() if count > 1}


def _write_routines(
    sections: SectionWriter, moving: list[Section], runs: list[Run], varied: set[ast.expr]
) -> dict[Run, list[Call]]:
    """Moves the graph code out of its place. Returns what each run's step has to call."""
    rewrite = sections.rewrite
    computing = [section for section in moving if not section.is_source]
    for section in computing:
        editor = rewrite.editor(section.all_units[0].at.module)
        for statement in [*section.statements, *(inner for unit in section.all_units for inner in unit.callbacks)]:
            editor.remove(statement, moved=True)
        editor.move_banners(section.statements)
        if not section.inline or len(rewrite.plan.users[section.statements[0]]) > 1:
            sections.describe(section)
    calls = {
        run: calls_of(sections, run, may_chain=not run.site.stage and run.site.syntax not in varied) for run in runs
    }
    chains = ChainFinder(calls).find()
    for chain in chains:
        chain.calls[-1].section.inline |= chain.absorbs
    name_routines(sections, moving, chains)
    _name_datasets(rewrite)
    for section in computing:
        if not section.inline:
            sections.define(section)
    for chain in chains:
        define_chain(sections, chain)
    return calls


def _has_one_input(run: Run, runs: list[Run]) -> bool:
    """Whether every execution of a site reads the iterator that the same statement makes, by the same name."""
    alike = [other for other in runs if other.site.syntax is run.site.syntax]
    return len({(other.units[0].statement, other.units[0].frame is other.site.frame) for other in alike}) == 1 and (
        len({other.units[0].frame for other in alike}) == 1 or run.units[0].frame is run.site.frame
    )


def _is_inline(rewrite: Rewrite, section: Section, hosts: dict[Run, Host]) -> bool:
    """A section becomes part of its steps if they are defined in the same place, and it has one step or one call."""
    if section.is_empty_start and not section.built and rewrite.plan.users[section.statements[0]]:
        return True
    units = set(section.all_units)
    needing = [(unit.frame, host.view) for run, host in hosts.items() for unit in run.units if unit in units]
    together = all(
        view.frame.receiver is frame.receiver and view.frame.module is frame.module and view.as_method
        if section.is_method
        else view.frame is frame and not view.as_method
        for frame, view in needing
    )
    # The model does not belong in the loop that runs it, even if its step has to be defined there.
    together &= not any(
        host.volatile and run.site.at.loops() - unit.at.loops() and len(section.statements) > 1
        for run, host in hosts.items()
        for unit in units.intersection(run.units)
    )
    count = len(rewrite.plan.users[section.statements[0]])
    together &= not any(unit.has_closure for unit in units)
    return not section.built and together and (count == 1 or (count > 1 and _only_calls(rewrite, section)))


def _only_calls(rewrite: Rewrite, section: Section) -> bool:
    """Whether a section is one short call on plain names, so that calling a function for it would say no more."""
    statement, editor = section.statements[0], rewrite.editor(section.all_units[0].at.module)
    call = statement.value if isinstance(statement, ast.Assign | ast.Expr) else None
    if len(section.statements) > 1 or not isinstance(call, ast.Call) or not section.is_uniform:
        return False
    parts = [call.func, *call.args, *(keyword.value for keyword in call.keywords)]
    is_short = len(editor.original(call)) <= LONGEST_REPEATED_CALL and call.lineno == call.end_lineno
    is_plain = all(isinstance(part, ast.Constant) or dotted_name(part) for part in parts)
    # What the author wrote out, such as the formula of a loss, is repeated once at most.
    is_spread = call not in rewrite.plan.layout.followed_calls and len(rewrite.plan.users[statement]) > 2
    return (
        is_short
        and is_plain
        and not is_spread
        and editor.comment_count(statement) <= 1
        and not section.all_units[0].callbacks
    )


def _name_datasets(rewrite: Rewrite) -> None:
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
