"""Finds the calls that several steps make in a row, such as a forward pass, so that they are written once."""

from collections import defaultdict
from collections.abc import Hashable, Iterator
from dataclasses import dataclass

from migrator.analysis.values import nodes_in
from migrator.staging.model import Run, Section, Slot
from migrator.staging.sections import signature
from migrator.writing.routines import Call, Chain, Routine

LONGEST = 12
MOST_RESULTS = 3
# The lines that a new function has to save the steps. One that hands on what it only computes on the way is less clear.
WORTH_A_FUNCTION, WORTH_HANDING_ON = 3, 5


@dataclass
class _Use:
    """The calls that one run makes from `start` on, with the values that pass between them numbered in order."""

    run: Run
    start: int
    calls: list[Call]
    slots: list[Slot]

    def read_afterwards(self, later: list[Call]) -> set[int]:
        inside = {unit for call in self.calls for unit in call.units}
        read = {slot for code in self.run.codes if code not in inside for slot in code.inputs.values()}
        read.update(self.run.checks, *(call.arguments or () for call in later))
        return {self.slots.index(slot) for call in self.calls for slot in call.results if slot in read}


class ChainFinder:
    """Replaces calls in `calls` by calls of chains, starting with the chain that the most steps share."""

    def __init__(self, calls: dict[Run, list[Call]]) -> None:
        self.calls = calls
        self.chains: list[Chain] = []
        self._steps = {run: hash(signature(run)) for run in calls}

    def find(self) -> list[Chain]:
        while any(map(self._join, self._candidates())):
            pass
        return self.chains

    def _candidates(self) -> list[list[_Use]]:
        alike: dict[Hashable, list[_Use]] = defaultdict(list)
        shared = self._shared_pairs()
        for run, calls in self.calls.items() if shared else ():
            for start in range(len(calls) - 1):
                for shape, use in _uses_from(run, calls, start, shared):
                    alike[shape].append(use)
        repeated = [uses for uses in alike.values() if self._count(uses) > 1]
        return sorted(repeated, key=lambda uses: (-self._count(uses), -len(uses[0].calls)))

    def _shared_pairs(self) -> set[tuple[Routine, Routine]]:
        steps: dict[tuple[Routine, Routine], set[int]] = defaultdict(set)
        for run, calls in self.calls.items():
            for first, second in zip(calls, calls[1:], strict=False):
                steps[first.routine, second.routine].add(self._steps[run])
        return {pair for pair, found in steps.items() if len(found) > 1}

    def _count(self, uses: list[_Use]) -> int:
        return len({self._steps[use.run] for use in uses})

    def _join(self, uses: list[_Use]) -> bool:
        """Makes a chain of the calls if that is worth it."""
        first, last = uses[0], uses[0].calls[-1]
        made = [slot for call in first.calls for slot in call.results]
        read = {n for use in uses for n in use.read_afterwards(self.calls[use.run][use.start + len(use.calls) :])}
        results = [first.slots[number] for number in sorted(read)]
        hands_on = not set(results) <= set(last.results)
        absorbs = not hands_on and self._is_only_use(last.routine, uses)
        saved = (len(first.calls) - 1) * self._count(uses)
        is_worth_it = absorbs or saved >= (WORTH_HANDING_ON if hands_on else WORTH_A_FUNCTION)
        steps, runs = {self._steps[use.run] for use in uses}, {use.run for use in uses}
        is_consistent = all(run in runs for run, step in self._steps.items() if step in steps)
        if not (is_worth_it and is_consistent and len(results) <= MOST_RESULTS and set(results) & set(last.results)):
            return False
        chain = Chain(first.calls, sorted((s for s in first.slots if s not in made), key=age), results, absorbs)
        for use in reversed(uses):
            own = dict(zip(first.slots, use.slots, strict=True))
            units = [unit for call in use.calls for unit in call.units]
            joined = Call(chain, units, [own[slot] for slot in chain.arguments], [own[slot] for slot in results])
            self.calls[use.run][use.start : use.start + len(use.calls)] = [joined]
        self.chains.append(chain)
        return True

    def _is_only_use(self, routine: Routine, uses: list[_Use]) -> bool:
        sequences = [*self.calls.values(), *(chain.calls for chain in self.chains)]
        count = sum(call.routine is routine for calls in sequences for call in calls)
        return isinstance(routine, Section) and not routine.built and routine.is_uniform and count == len(uses)


def _uses_from(
    run: Run, calls: list[Call], start: int, shared: set[tuple[Routine, Routine]]
) -> Iterator[tuple[Hashable, _Use]]:
    """Each row of calls from `start` on, with a shape that is equal for rows that one function can stand for."""
    numbers: dict[Slot, int] = {}
    shape: list[Hashable] = []
    first = calls[start]
    for end, call in enumerate(calls[start : start + LONGEST], start + 1):
        is_linked = call is first or (calls[end - 2].routine, call.routine) in shared
        is_beside = call.owner is first.owner and call.units[-1].at.module is first.units[-1].at.module
        if call.arguments is None or not is_linked or not is_beside:
            return
        shape += [call.routine, *(numbers.setdefault(slot, len(numbers)) for slot in [*call.arguments, *call.results])]
        if call is not first:
            yield tuple(shape), _Use(run, start, calls[start:end], list(numbers))


def age(slot: Slot) -> tuple[bool, int]:
    """Computed values come before placeholders, each in the order of their making."""
    return slot.unit is None, min((node.time for node in nodes_in(slot.value, ever=True)), default=0)
