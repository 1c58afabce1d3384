"""Makes the plan for a program from its trace."""

from dataclasses import dataclass

from migrator.analysis.trace import Blocker, Trace
from migrator.analysis.values import Node
from migrator.staging.constants import require_fixed_initial_values, settle_constants
from migrator.staging.escapes import require_none_escaping
from migrator.staging.layout import Layout
from migrator.staging.lifetimes import Lifetimes, find_lifetimes
from migrator.staging.links import Links
from migrator.staging.model import Code, Replay, Run, Section
from migrator.staging.replay import find_replay
from migrator.staging.requests import CallFunction, Choices, Prepare, ReadInGraph, Replan
from migrator.staging.residue import Residue
from migrator.staging.runs import find_runs, request_feeds_apart
from migrator.staging.sections import Grouping, Users, close_scopes, find_users
from migrator.staging.units import find_units
from migrator.staging.variation import varying_nodes

MAX_ROUNDS = 100


@dataclass(frozen=True)
class Plan:
    layout: Layout
    links: Links
    runs: list[Run]
    users: Users
    sections: list[Section]
    residue: Residue
    replay: Replay
    lifetimes: Lifetimes

    @property
    def codes(self) -> list[Code]:
        """All that moves into steps: the units, then the fetches."""
        return [*self.links.units.values(), *(code for run in self.runs for _, code in run.items)]


def make_plan(trace: Trace, *, split: bool, may_prune: bool) -> Plan:
    """Raises `Blocker`, or `Prepare` when the source has to be rearranged first."""
    if trace.blockers:
        raise trace.blockers[0]
    if trace.other_graph_reads:
        raise Prepare([ReadInGraph(module, call) for call, module in trace.other_graph_reads.items()])
    if trace.graph_functions:
        raise Prepare([CallFunction(module, call) for call, module in trace.graph_functions.items()])
    choices = Choices(split, may_prune)
    # A program with no inputs and no runs is a library of helpers, which works eagerly as it stands.
    is_staged = trace.sites or trace.sources or any(node.name.endswith("placeholder") for node in trace.nodes)
    varying = varying_nodes(trace) if is_staged else frozenset[Node]()
    traced = frozenset[Node]()
    for _ in range(MAX_ROUNDS):
        try:
            moving = frozenset(node for node in varying if node.syntax not in choices.in_place)
            layout = Layout(trace, moving, choices)
            if escaping := settle_constants(layout):
                traced |= escaping
                varying = varying_nodes(trace, traced)
                continue
            return _attempt(layout)
        except Replan:
            continue
    first = next(at for root in trace.roots for at in root.children)
    raise Blocker("MG205", first.module, first.statement, "the graph code of this program can't be divided into steps")


def _attempt(layout: Layout) -> Plan:
    require_fixed_initial_values(layout)
    require_none_escaping(layout.trace)
    links = Links(layout, find_units(layout))
    request_feeds_apart(links)
    for unit in sorted(links.units.values(), key=lambda unit: unit.start):
        links.link(unit)
    runs = find_runs(links)
    users = find_users(runs)
    close_scopes(links, runs, users)
    replay = find_replay(links, runs)
    residue = Residue(links, runs)
    sections = Grouping(links, residue, runs, users, replay).sections()
    lifetimes = find_lifetimes(layout.trace, runs, list(links.units.values()))
    return Plan(layout, links, runs, users, sections, residue, replay, lifetimes)
