"""A step runs its units whatever the branches around them decided, so it must need those branches taken."""

import ast
from collections.abc import Iterable
from functools import cached_property

from migrator.analysis.syntax import has_call
from migrator.analysis.trace import Blocker, Load, Occurrence, Trace, cells_of
from migrator.analysis.values import Cell, Object, options
from migrator.staging.branch_cuts import request_simpler_branches
from migrator.staging.early_inputs import request_inputs_first
from migrator.staging.layout import Layout
from migrator.staging.links import Links
from migrator.staging.model import Code, Run, Slot, Unit
from migrator.staging.requests import Replan, cannot_split
from migrator.staging.separation import take_apart

Conditions = set[tuple[Occurrence, bool]]
Question = tuple[str, tuple[Cell, ...]]


class Certainty:
    def __init__(self, layout: Layout, run: Run, fed: Iterable[Slot]) -> None:
        self.layout, self.run = layout, run
        self._maybe_inputs = {slot for slot in fed if slot.substitutes}  # These exist without their units.

    @cached_property
    def _certain(self) -> set[Unit]:
        """The units without which the run would have failed."""
        certain: set[Unit] = set()
        pending: list[Code] = [code for _, code in self.run.items]
        while pending:
            code = pending.pop()
            needed = {slot.unit for slot in {*code.inputs.values()} - self._maybe_inputs if slot.unit} | code.after
            pending += (found := needed - code.if_present - certain)
            certain |= found
        return certain

    @cached_property
    def _taken(self) -> Conditions:
        models = (frame.receiver for frame in [self.run.site.frame, *(unit.frame for unit in self._certain)])
        reached = [*(unit.at for unit in self._certain), *(model.born for model in models if model and model.born)]
        return {condition for at in reached for condition in self._conditions(at)} | {
            (at.parent, at.statement in at.parent.statement.body)
            for at in self.run.site.at.ancestry()
            if at.parent and isinstance(at.parent.statement, ast.If)
        }

    def _conditions(self, at: Occurrence) -> Conditions:
        return self.layout.conditions(at, self.run.site.time)

    def rules_out(self, unit: Unit) -> bool:
        """Whether a unit is in a branch that can't have been taken, such as that of another model."""
        return any(
            (branch, not side) in self._taken and (branch, side) not in self._taken
            for branch, side in self._conditions(unit.at)
        )

    def require(self, links: Links) -> None:
        optional = [unit for unit in self.run.units if unit.source and self._is_read_under_tests(unit)]
        if not optional and not any(code.if_present for code in self.run.codes):
            return
        # The sides of a branch that open a pipeline each give it one name.
        either = {unit.merged_into for unit in links.units.values()}
        for unit in [unit for unit in optional if unit not in either]:
            if branches := [branch for branch, _ in self._conditions(unit.at) if branch not in self._made_the_model]:
                self.run.if_open[unit] = min(branches, key=lambda at: at.start)
        for unit in sorted({*self.run.units} - self._certain - either - {*self.run.if_open}, key=lambda u: u.start):
            undecided = {each for each in self._conditions(unit.at) - self._taken if not self._is_implied(*each)}
            if not undecided:
                continue
            if _makes_a_model(self.layout, unit) and take_apart(links, unit, unit.start):
                raise Replan
            branches = [branch for branch, _ in undecided]
            if self._is_part_of_any_model(unit, undecided):
                self.run.if_chosen[unit] = undecided_branch(branches)
                continue
            request_simpler_branches(self.layout, branches)
            request_inputs_first(self.layout, branches)
            raise undecided_branch(branches)

    def _is_read_under_tests(self, source: Unit) -> bool:
        """Whether only branches and choices take a pipeline's element, so that a run may do without it."""
        taken = {*source.outputs.values()} - ({*self.run.parameters} - self.run.optional)
        readers = [code for code in self.run.codes if not taken.isdisjoint(code.inputs.values())]
        is_needed_as_it_is = any(source in code.after for code in self.run.codes) or self.run.site.stage
        return not is_needed_as_it_is and all(
            isinstance(code.syntax, ast.If) or isinstance(getattr(code.syntax, "value", None), ast.IfExp)
            for code in readers
        )

    @cached_property
    def _made_the_model(self) -> set[Occurrence]:
        models = (frame.receiver for frame in [self.run.site.frame, *(unit.frame for unit in self.run.units)])
        return {branch for model in models if model and model.born for branch, _ in self._conditions(model.born)}

    def _is_implied(self, branch: Occurrence, side: bool) -> bool:
        """Whether another branch that was taken asks the same question, and must have got the same answer."""
        asked = _question(self.layout.trace, branch)
        return asked is not None and (asked, side) in self._answers

    @cached_property
    def _answers(self) -> set[tuple[Question | None, bool]]:
        return {(_question(self.layout.trace, branch), side) for branch, side in self._taken}

    def _is_part_of_any_model(self, unit: Unit, undecided: Conditions) -> bool:
        """Whether the unit has run if its object exists. A dispatch then runs it for that object alone."""
        born = unit.frame.receiver.born if unit.frame.receiver else None
        return self.layout.trace.chooses_models and born is not None and undecided <= self._conditions(born)


def _question(trace: Trace, branch: Occurrence) -> Question | None:
    """The text of a test and the places that it reads, if each is set once and for all."""
    if not isinstance(branch.statement, ast.If) or has_call(branch.statement.test):
        return None
    reads = [event for event in trace.events[branch.start : branch.end] if type(event) is Load and event.at is branch]
    cells = tuple(cell for load in reads for found in cells_of(load) for cell in found)
    stores = [store for cell in cells for store in cell.stores]
    is_steady = all(store.time < branch.start and not store.at.loops() & branch.loops() for store in stores)
    is_plain = all(load.cell for load in reads) and all(at.frame is branch.frame for at in branch.children)
    return (
        (ast.dump(branch.statement.test), cells)
        if is_steady and is_plain and all(len(cell.stores) < 2 for cell in cells)
        else None
    )


def undecided_branch(branches: list[Occurrence]) -> Blocker:
    branch = min(branches, key=lambda at: at.start)
    message = "this branch creates inputs or runs, and also adds to graph code that is run after it"
    return cannot_split(branch, branch.statement, message)


def _makes_a_model(layout: Layout, unit: Unit) -> bool:
    """Taken apart, it leaves an object whose steps are its own methods, whichever branch made it."""
    made = (option for slot in unit.outputs.values() for option in options(slot.value))
    return any(type(each) is Object and each.cls and layout.bears(each) for each in made)
