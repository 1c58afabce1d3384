"""Writes the lines that call sections and chains, and the chains' own definitions."""

from collections.abc import Hashable
from itertools import groupby

from migrator.staging.model import Run, Section, Unit
from migrator.staging.wiring import View, self_name
from migrator.writing.bodies import Line, call_line
from migrator.writing.routines import Call, Chain
from migrator.writing.sections import SectionWriter


def calls_of(sections: SectionWriter, run: Run, *, may_chain: bool) -> list[Call]:
    calls = []
    for (section, _), grouped in groupby(run.units, key=lambda unit: (unit.section, unit.frame)):
        assert section
        call = Call(section, list(grouped))
        if may_chain and section in sections.interfaces and _is_plain(run, section, call.units):
            interface = sections.interfaces[section]
            arguments = [call.units[index].inputs.get(key) for index, key in interface.parameters]
            results = [call.units[index].outputs.get(key) for index, key in interface.results]
            if all(arguments) and all(results):
                call.arguments, call.results = list(filter(None, arguments)), list(filter(None, results))
        calls.append(call)
    return calls


def _is_plain(run: Run, section: Section, units: list[Unit]) -> bool:
    """Whether a run needs a whole section as it is: it updates nothing, and none of its results is fed."""
    is_replaced = any(slot.unit in units for slot in run.parameters)
    is_whole = units == section.units[units[0].frame] and len(units) == len(section.statements)
    return is_whole and not is_replaced and not any(unit.early or unit.late for unit in units)


def lines_for(sections: SectionWriter, call: Call, callee: str, view: View) -> list[Line]:
    """The statements of an inline section, or else a call."""
    if isinstance(call.routine, Chain):
        assert call.arguments is not None
        return [call_line(callee, list(call.arguments), list(call.results))]
    if call.routine.inline:
        return [sections.code.unit_line([unit], dict(unit.inputs), dict(unit.outputs)) for unit in call.units]
    return [sections.call_line(call.units, callee, view)]


def define_chain(sections: SectionWriter, chain: Chain) -> None:
    last = chain.calls[-1]
    unit = last.units[-1]
    own = f"{self_name(unit.frame)}." if last.section.is_method else ""
    view = View(unit.frame, unit.end, last.section.is_method)
    lines = [line for call in chain.calls for line in lines_for(sections, call, own + call.routine.name, view)]
    results: dict[str, Hashable] = {str(position): slot for position, slot in enumerate(chain.results)}
    sections.write(chain, unit, lines, [(slot, slot.name) for slot in chain.arguments], results)
