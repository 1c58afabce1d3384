"""Names sections and chains after what they compute: `logits` gives `compute_logits`."""

import ast
import re

from migrator.analysis.syntax import last_word
from migrator.analysis.trace import Store
from migrator.analysis.values import Kind, has_kind
from migrator.staging.effects import is_update
from migrator.staging.model import Section, Slot, Unit
from migrator.writing.routines import Chain
from migrator.writing.sections import SectionWriter

# Of several results, these say best what the code is for.
TELLING = re.compile(r"loss|cost|logit|pred|out(put)?s?$", re.IGNORECASE)
PAST_THE_FORWARD_PASS = re.compile(r"loss|cost|err|acc|summar|grad", re.IGNORECASE)
COUNTERS = ("i", "j", "idx", "index")
LONGEST_NAME = 34
SUMMARIES = ("scalar", "histogram", "image")
DATASETS = {"read": "records", "read_up_to": "records", "returned": "dataset"}


def subject(name: str) -> str:
    """A tensor's name as part of a function's: without the words that only say that it is in a graph."""
    words = name.strip("_").split("_")
    return "_".join(word for word in words if word not in ("op", "ops", "tensor", "node")) or name.strip("_")


def short(names: list[str]) -> list[str]:
    return [name for name in names if len(name) <= LONGEST_NAME]


def name_routines(sections: SectionWriter, moving: list[Section], chains: list[Chain]) -> None:
    absorbing = {chain.calls[-1].section: chain for chain in chains if chain.absorbs}
    for section in moving:
        if (not section.inline or section.is_source or section in absorbing) and not section.all_units[0].merged_into:
            chain = absorbing.get(section)
            (chain or section).name = _give(sections, section, _for_section(sections, section, chain))
    for chain in chains:
        if not chain.absorbs:
            chain.name = _give(sections, chain.calls[-1].section, _for_chain(chain))


def _give(sections: SectionWriter, section: Section, wanted: list[str]) -> str:
    names = sections.rewrite.names
    return (names.attribute if section.is_method else names.local)(section.all_units[-1].frame, wanted)


def _subjects(slots: list[Slot]) -> list[str]:
    return [name for slot in slots if (name := subject(slot.name))]


def _for_section(sections: SectionWriter, section: Section, chain: Chain | None) -> list[str]:
    last, units = section.all_units[-1], next(iter(section.units.values()))
    used = _subjects(sections.results_of(section))
    is_updating = is_update(sections.plan.links, last)
    telling = [] if is_updating or section.is_source else list(filter(TELLING.search, used))
    slots = [slot for unit in units for slot in unit.outputs.values()]
    made = _subjects([slot for slot in slots if not has_kind(slot.value, Kind.OPTIMIZER)] or slots)
    subjects = [name for name in [*telling[::-1], *used[::-1], *made[::-1]] if name not in COUNTERS]
    subjects = subjects or _kept_attributes(sections, units)
    if last.source:
        word = DATASETS.get(last.source.name) or ("batches" if "batch" in last.source.name else "samples")
        return [word, *(f"{name}_{word}" for name in subjects[-1:])]
    if section.is_empty_start:
        return [f"empty_{subjects[0] if len(set(subjects)) == 1 else 'containers'}"]
    inputs = [slot for unit in units for slot in unit.inputs.values() if slot.unit not in units]
    read = _subjects(chain.arguments if chain else inputs)
    if subjects:
        verb = "apply" if is_updating else "compute"
        plain = [f"{verb}_{'training' if is_updating and name == 'train' else name}" for name in subjects]
        paired = [f"{verb}_{'_and_'.join(used)}"] if len(set(used)) == len(used) == 2 and not telling else []
        # A name from further up in the section says less about it than the result and its source do.
        sourced = [f"{plain[0]}_from_{name}" for name in read if name != subjects[0]]
        count = len(telling) + len(used) or 1
        scoped = [f"{verb}_{name}" for name in _scope_names(last)]
        return [*short(paired), *plain[:count], *short(scoped), *short(sourced), *plain[count:]]
    called = last.statement.value if isinstance(last.statement, ast.Expr) else None
    word = last_word(called).strip("_") if called else "attributes"
    if word in SUMMARIES:
        return ["record_summaries", *(f"record_{name}_summaries" for name in read)]
    return [f"{'run' if called else 'compute'}_{word}"]


def _scope_names(unit: Unit) -> list[str]:
    """What the author calls the scopes around a statement, innermost first."""
    blocks = (at.statement for at in unit.at.enclosing() if isinstance(at.statement, ast.With))
    calls = (item.context_expr for block in blocks for item in block.items)
    given = (call.args[0] for call in calls if isinstance(call, ast.Call) and "scope" in last_word(call) and call.args)
    words = (str(name.value).lower().replace("-", "_") for name in given if isinstance(name, ast.Constant))
    return [word for word in words if word.isidentifier()]


def _kept_attributes(sections: SectionWriter, units: list[Unit]) -> list[str]:
    """What the code leaves on its object, the most telling first."""
    events = (event for unit in units for event in sections.rewrite.trace.events[unit.start : unit.end])
    targets = [event.syntax for event in events if type(event) is Store and event.frame is units[0].frame]
    names = [subject(target.attr) for target in reversed(targets) if type(target) is ast.Attribute]
    return names if is_update(sections.plan.links, units[-1]) else [*filter(TELLING.search, names), *names]


def _for_chain(chain: Chain) -> list[str]:
    results = _subjects(chain.results) or ["result"]
    sourced = [f"compute_{results[-1]}_from_{name}" for name in _subjects(chain.arguments)]
    named = [*short([f"compute_{'_and_'.join(results[-2:])}"]), f"compute_{results[-1]}", *short(sourced)]
    return named if any(map(PAST_THE_FORWARD_PASS.search, results)) else ["forward", *named]
