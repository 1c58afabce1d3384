"""Decides what is left of sessions, graphs, initializers and coordinators."""

import ast
import re
from dataclasses import dataclass

from migrator.analysis.trace import Occurrence, Trace
from migrator.analysis.values import NONE, Const, Kind, Node, nodes_in
from migrator.staging.model import Run, Unit
from migrator.staging.own_sessions import OwnSessions
from migrator.staging.reopened_inputs import Reopenings, find_reopenings
from migrator.staging.restarts import find_restarts

COORDINATOR_CHORES = frozenset({"should_stop", "request_stop", "join"})

THREADS = re.compile(r"\bThread\b")


@dataclass(frozen=True)
class Lifetimes:
    """`erased` holds the objects that have no counterpart; `restarts` the initializers that really reset something."""

    uses_store: bool
    keeps_graphs: bool
    restarts: frozenset[Node]
    erased: frozenset[Node]
    reopenings: Reopenings
    managed_restarts: list[Node]  # Sessions that initialize by themselves, after the variables have changed.
    side_sessions: list[Node]  # Opened and closed while another session on their graph goes on.


def find_lifetimes(trace: Trace, runs: list[Run], units: list[Unit]) -> Lifetimes:
    sessions = OwnSessions(trace)
    restarts, managed = find_restarts(trace, units, sessions.idle_starts())
    made_in_steps = any(
        node.name == "Variable" and any(unit.at.covers(node.time) for unit in units if unit.stateful)
        for node in trace.nodes
    )
    uses_store = bool(trace.store_users or restarts or made_in_steps or managed)
    has_scoped_tags = any(node.details.get("scoped") == Const(True) for node in trace.nodes if node.details)
    keeps_graphs = (uses_store and _has_several_graphs(trace)) or (
        (uses_store or has_scoped_tags) and _makes_graphs_again(trace)
    )
    uses_store |= keeps_graphs
    reopenings = find_reopenings(trace, runs)
    beside = sessions.side_sessions(restarts)
    kinds = [Kind.CONFIG, Kind.READER, Kind.THREADS, *([] if keeps_graphs else [Kind.GRAPH])]
    written = {start.syntax for start in restarts}  # A line that resets at one call stays for all.
    erased = {*trace.of_kind(*kinds), *(node for node in trace.of_kind(Kind.INITIALIZER) if node.syntax not in written)}
    erased |= {node for node in trace.of_kind(Kind.SESSION) if node.name != "MonitoredTrainingSession"}
    erased |= {node for node in trace.of_kind(Kind.COORDINATOR, Kind.SUPERVISOR) if _only_does_chores(trace, node)}
    return Lifetimes(uses_store, keeps_graphs, frozenset(restarts), frozenset(erased), reopenings, managed, beside)


def _only_does_chores(trace: Trace, node: Node) -> bool:
    uses = [(syntax, use) for syntax, found in trace.methods.items() for use in found if use.receiver is node]
    if node.kind is Kind.SUPERVISOR:
        is_idle = node.details["logdir"] is NONE and node.details["init_fn"] is NONE
        return is_idle and all(use.name == "managed_session" for _, use in uses)
    polls, stops = ([use for _, use in uses if use.name == name] for name in ("should_stop", "request_stop"))
    if any(_is_threaded(poll.at) or _follows(poll.at, stop.at) for poll in polls for stop in stops):
        return False
    polling = {loop for _, use in uses if use.name == "should_stop" for loop in {use.at, *use.at.loops()}}
    for syntax, use in uses:
        given = syntax.args + [keyword.value for keyword in syntax.keywords] if isinstance(syntax, ast.Call) else []
        if use.name not in COORDINATOR_CHORES or (use.name == "request_stop" and (given or polling & use.at.loops())):
            return False
        if use.name == "join" and given and not all(nodes_in(value) for _, value in trace.values[given[0]]):
            return False
    return not any(other.kind is not Kind.THREADS and node in other.inputs for other in trace.nodes)


def _is_threaded(at: Occurrence) -> bool:
    """Whether this may run beside the rest: in a function, of a program that starts threads of its own."""
    return not at.frame.is_module and any(THREADS.search(above.module.text) for above in at.ancestry())


def _follows(later: Occurrence, earlier: Occurrence) -> bool:
    is_together = later.ancestry()[-1].covers(earlier.start)
    return is_together and earlier.start < later.start and not later.excludes(earlier)


def _makes_graphs_again(trace: Trace) -> bool:
    """Whether one statement starts a graph several times, each with no names taken and nothing collected."""
    graphs = [graph for graph in trace.of_kind(Kind.GRAPH) if graph.name != "default"]
    places = {(graph.syntax, graph.at.ancestry()[-1]) for graph in graphs}
    return len(places) < len(graphs) or any(graph.name == "reset" and graph.at.speculative for graph in graphs)


def _has_several_graphs(trace: Trace) -> bool:
    graphs = {node.graph for node in trace.nodes if node.syntax in trace.creating and node.graph}
    explicit = [graph for graph in graphs if graph.name != "default"]
    roots = [graph.at.ancestry()[-1] for graph in graphs]
    return any(graph.at.loops() or graph.at.frame.receiver or graph.at.speculative for graph in explicit) or len(
        set(roots)
    ) < len(roots)
