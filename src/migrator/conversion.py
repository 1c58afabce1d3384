"""Converts programs: analyse, plan, apply the rules, check the result."""

import ast
import importlib
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache
from types import ModuleType

from migrator.analysis import tensorflow
from migrator.analysis.interpreter import explored_in, interpret
from migrator.analysis.keras_tracking import mistrained_models
from migrator.analysis.mentions import is_guarded, mentions, out_of_scope
from migrator.analysis.programs import Program, find_programs
from migrator.analysis.sessions import UNTRACED
from migrator.analysis.settings import Folds, Settings
from migrator.analysis.trace import Blocker, Trace
from migrator.analysis.values import Kind
from migrator.findings import Conversion
from migrator.finishing import converted_texts, support_folders
from migrator.places import Places
from migrator.project.imports import Imports
from migrator.project.module import Module
from migrator.rearranging.normal_form import normalized, rearranged, with_prepared
from migrator.rearranging.with_traces import IMPROVEMENTS, SIMPLIFICATIONS
from migrator.rules import ORDER, portable_names
from migrator.staging.acting_calls import in_order
from migrator.staging.plan import Plan, make_plan
from migrator.staging.requests import NeedsPruning, Preparation, Prepare, Separate
from migrator.staging.rewrite import Rewrite
from migrator.staging.session_flags import SessionsTested
from migrator.staging.switches import tests_to_open
from migrator.unused_code import with_advice_to_delete
from migrator.uses import Use, early_names, evident_blockers, removed_from_libraries, uses

MAX_PREPARATIONS = 24
EVENTS_FOR_RETRIES = 300_000
PORTED_BY_HAND = ("MG207", "MG208")
RETRIED = ("MG204", "MG205", "MG206", "MG210")


def convert(modules: Sequence[Module], imports: Imports) -> list[Conversion]:
    """One result for each program among the modules that uses TensorFlow 1."""
    results = (_Converter(program, imports).run() for program in find_programs(modules, imports))
    return [result for result in results if result]


def preload() -> None:
    """Loads the rules and tables, so that forked workers need not each do it."""
    _rules()
    importlib.import_module("migrator.rules.pitfalls")
    tensorflow.models()


@cache
def _rules() -> list[ModuleType]:
    return [importlib.import_module(f"migrator.rules.{name}") for name in ORDER]


class _Converter:
    def __init__(self, program: Program, imports: Imports) -> None:
        self.original, self.imports = program, imports
        self.places = Places(program)
        self._traces: dict[tuple[object, ...], Trace] = {}
        self._preparations: dict[tuple[object, ...], Program] = {}
        self._events_planned = 0
        self._has_last_resort = False
        self._needs_pruning = self._may_prune = False

    def run(self) -> Conversion | None:
        result = Conversion(
            tuple(module.path for module in self.original.active),
            tuple(module.path for module in self.original.entries),
        )
        try:
            form = normalized(self.original)
        except Blocker as blocker:
            return self._reported(result, [], [blocker])
        program = form.program
        if not (self.original.may_use_tf1 or form.early or any(each.uses or each.blockers for each in form.keras)):
            return None
        trace = self._trace(program, Settings())
        for improve in IMPROVEMENTS:
            with suppress(Blocker):
                if direct := improve(program, trace):
                    program = rearranged(direct)
                    trace = self._trace(program, Settings())
        if not trace.events:
            return self._reported(result, [], trace.blockers)
        probing = {module for module in program.modules.values() if "hasattr(" in module.text}
        found = [mention for mention in mentions(trace) if not (mention.module in probing and is_guarded(mention))]
        used = [*uses(trace, found, self.original), *early_names(form)]
        blockers = [blocker for upgrade in form.keras for blocker in upgrade.blockers]
        if not used and not blockers and not any(map(out_of_scope, found)):
            return None
        blockers += [*mistrained_models(program, trace), *evident_blockers(trace, found)]
        if all(blocker.code in RETRIED for blocker in blockers) and (not blockers or _may_lapse(trace)):
            try:
                result, blockers = self._as_written_or_plainer(program, result), []
            except Blocker as blocker:
                blockers = blockers or [blocker]
        if any(blocker.code in PORTED_BY_HAND for blocker in blockers):
            renamed = portable_names.renamed(mentions(self._trace(self.original, Settings())))
            result = replace(result, texts={module.path: text for module, text in renamed.items()})
        used += removed_from_libraries(trace, list(program.modules.values()))
        result = self._reported(result, used, blockers)
        is_library = all(site.at.speculative for site in trace.sites)
        return result if is_library else replace(result, blockers=with_advice_to_delete(result.blockers, self.original))

    def _reported(self, result: Conversion, used: list[Use], blockers: list[Blocker]) -> Conversion:
        distinct = {(blocker.code, blocker.module.path, blocker.message): blocker for blocker in reversed(blockers)}
        return replace(
            result,
            findings=tuple(self.places.finding(*use, fixable=not blockers) for use in used),
            blockers=tuple(self.places.blocker(blocker) for blocker in reversed(distinct.values())),
        )

    def _trace(self, program: Program, settings: Settings) -> Trace:
        key = (settings, *program.modules.values())
        if key not in self._traces:
            if first := next(iter(self._traces.values()), None):
                settings = replace(settings, explored=explored_in(first, program.modules))
            try:
                self._traces[key] = interpret(program.entries, program.modules, self.imports, program.inert, settings)
            except Blocker as blocker:
                self._traces[key] = Trace(blockers=[blocker])
        return self._traces[key]

    def _prepared(self, program: Program, requests: list[Preparation]) -> Program:
        """A simpler plan often asks for what the one before it did. With the same modules, it gets the same trace."""
        key = (*requests, *program.modules.values())
        if key not in self._preparations:
            self._preparations[key] = with_prepared(program, requests)
        return self._preparations[key]

    def _as_written_or_plainer(self, program: Program, result: Conversion) -> Conversion:
        try:
            return self._first_that_works(program, result)
        except Blocker as blocker:
            plainest = program
            for simplify in SIMPLIFICATIONS if blocker.code in RETRIED else ():
                with suppress(Blocker):
                    if plainer := simplify(plainest, self._trace(plainest, Settings())):
                        plainest, self._has_last_resort = plainer, False
                        return self._first_that_works(plainest, result)
            if self._needs_pruning:
                self._may_prune, self._has_last_resort = True, False
                with suppress(Blocker):
                    return self._first_that_works(program, result)
            raise

    def _first_that_works(self, program: Program, result: Conversion) -> Conversion:
        failures: list[Blocker] = []
        for settings in _worth_trying(self._trace(program, Settings())):
            # Taking calls and branches apart gives the better code.
            for split in (True, False):
                try:
                    return self._attempt(program, result, settings, split=split)
                except Blocker as blocker:
                    if blocker.code not in RETRIED:
                        raise
                    failures.append(blocker)
                    self._needs_pruning |= isinstance(blocker, NeedsPruning)
                if self._events_planned > EVENTS_FOR_RETRIES:
                    raise failures[0]
                if self._has_last_resort:
                    break  # That fault is in which tests are folded, and not in which calls are taken apart.
        if self._has_last_resort:
            with suppress(Blocker):
                return self._attempt(program, result, Settings(), split=True, is_last=True)
        raise failures[0]

    def _attempt(
        self, program: Program, result: Conversion, settings: Settings, *, split: bool, is_last: bool = False
    ) -> Conversion:
        tried = {settings.switches}
        for _ in range(MAX_PREPARATIONS):
            trace = self._trace(program, settings)
            self._events_planned += len(trace.events)
            try:
                plan = make_plan(trace, split=split, may_prune=self._may_prune)
                for switches in (settings.switches | more for more in tests_to_open(plan.layout)):
                    if switches not in tried:
                        tried.add(switches)
                        with suppress(Blocker):
                            opened = replace(settings, switches=switches)
                            return self._attempt(program, result, opened, split=split, is_last=is_last)
                rewrite = _rewritten(program, plan)
            except Prepare as request:
                if request.last_resort_for and not is_last:
                    self._has_last_resort = True
                    raise request.last_resort_for from None
                last, program = request.requests[0], self._prepared(program, in_order(request.requests, trace))
                continue
            texts = converted_texts(rewrite, self.original, self.imports)
            pieces = frozenset(piece for piece in rewrite.pieces if any(piece in text for text in texts.values()))
            folders = support_folders(program, self.imports.root) if pieces else ()
            return replace(result, texts=texts, support_pieces=pieces, support_folders=folders)
        raise Blocker("MG205", last.module, last.syntax, "this statement can't be separated into inputs and graph code")


def _may_lapse(first: Trace) -> bool:
    """Whether another way to analyse the program may not meet the blockers that this one did."""
    is_untraced = bool(first.folds or first.tests_globals) and all(each.message == UNTRACED for each in first.blockers)
    return first.assigns_placeholders or first.guesses_tensors or is_untraced


def _worth_trying(first: Trace) -> Iterator[Settings]:
    """Ways to analyse a program. The earlier ones give the better code."""
    yield Settings()
    if any(source.name == "returned" for source in first.sources):
        yield Settings(fuse_returns=False)
    if any(iterator.at.loops() for iterator in first.of_kind(Kind.ITERATOR)):
        yield Settings(iterators_in_steps=True)
    if first.chooses_models:
        yield Settings(run_per_model=False)
    if first.guesses_tensors:
        yield Settings(guess_tensors=False)
    # Following both sides of every test can multiply the work.
    limit = 2 * len(first.events) + 100_000
    alike = [Settings(folds=Folds.SHARED, max_events=limit, unfolded=first.differ_by_object)] * bool(
        first.differ_by_object
    )
    yield from alike
    if first.folds:
        yield Settings(folds=Folds.NONE, max_events=limit)
    if first.assigns_placeholders:
        yield from (replace(settings, direct_loads=True) for settings in [Settings(), *alike])
    if first.tests_globals:
        yield Settings(folds=Folds.EVEN_GLOBAL)


def _rewritten(program: Program, plan: Plan, tested: frozenset[ast.AST] = frozenset()) -> Rewrite:
    trace = plan.layout.trace
    rewrite = Rewrite(program, trace, plan, tested)
    try:
        for rule in _rules():
            rule.apply(rewrite)
    except SessionsTested as more:
        choices = plan.layout.choices
        again = make_plan(trace, split=choices.split, may_prune=choices.may_prune)
        return _rewritten(program, again, tested | more.reads)
    editors = rewrite.editors.items()
    if cramped := [Separate(module, statement) for module, editor in editors for statement in editor.cramped()]:
        raise Prepare([*cramped])
    return rewrite
