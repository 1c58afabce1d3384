"""Finds the initializers that still have work to do, now that variables have their values from the start."""

import ast

from migrator.analysis.trace import Blocker, Occurrence, Trace
from migrator.analysis.values import Kind, Node, ancestors, options
from migrator.staging.model import Unit
from migrator.staging.own_sessions import ANY_VARIABLES, initializers_at

MANAGED = ("managed_session", "prepare_or_wait_for_session", "MonitoredTrainingSession", "MonitoredSession")
MAKES_LOCALS = ("local_variable", "LOCAL_VARIABLES")

Change = tuple[Occurrence, Node | None, tuple[str, ...]]
"""A statement that changes variables, their graph if it is known, and whether they may be "global" or "local" ones."""


def find_restarts(trace: Trace, units: list[Unit], idle: set[Node]) -> tuple[set[Node], list[Node]]:
    """Those initializers, and the sessions that initialize by themselves after a change."""
    changes = _changes(trace)
    restarts = _restarts(trace, changes, _handed_on(trace, units), idle)
    _require_steady_origins(trace, changes)
    _require_no_later_variables(trace, restarts)
    _require_no_awaited_starts(trace)
    return restarts, _managed_restarts(trace, changes)


def _changes(trace: Trace) -> list[Change]:
    kinds = ("global", "local") if _has_own_locals(trace) else ("global",)
    changes: list[Change] = [(at, None, kinds) for at in trace.loads]
    for site in trace.sites:
        effects = [node for node in site.reached if node.effect or "updates_inline" in node.details]
        changes += [
            (site.at, node.graph, ("local",) if "of_metric" in node.details else kinds)
            for node in effects
            if node.name not in ("restart", "group")
        ]
    return changes


def has_local_variables(trace: Trace) -> bool:
    return bool(trace.of_kind(Kind.METRIC)) or _has_own_locals(trace)


def _has_own_locals(trace: Trace) -> bool:
    """Whether the program may make local variables beside those of its metrics."""
    return any(name.endswith(MAKES_LOCALS) for _, name in trace.symbols.values())


def _require_no_awaited_starts(trace: Trace) -> None:
    """An initializer that an operation waits for ran again with each run of that."""
    for start in (node for node in trace.of_kind(Kind.INITIALIZER) if node.name not in ("group", "tables")):
        sites = [site for site in trace.sites if start in site.reached and start not in initializers_at(site)]
        if len(sites) > 1 or any(site.at.loops() - start.at.loops() for site in sites):
            message = "an operation that runs several times waits for this initializer"
            raise Blocker("MG205", start.at.module, start.syntax, message, "Assign the first value instead.")


def _require_steady_origins(trace: Trace, changes: list[Change]) -> None:
    """A variable that starts from another now reads it when it is made, and no longer when it is initialized."""
    for variable in trace.of_kind(Kind.VARIABLE) if changes else ():
        if variable.at.speculative or not any(node.kind is Kind.VARIABLE for node in ancestors(variable.inputs)):
            continue
        root = variable.at.ancestry()[-1]
        later = (site for site in trace.sites if site.time > variable.time and root.covers(site.time))
        starts = ((site, start) for site in later for start in initializers_at(site) if start.graph is variable.graph)
        own = ((site, start) for site, start in starts if start.name == "global" or variable in start.inputs)
        for index, (site, start) in enumerate(own):
            if index and start.inputs != (variable,) and not _lists_one(start):
                continue
            # The global initializer also takes the other variable back to its own start.
            since, until = (root.start, variable.time) if start.name == "global" else (variable.time, site.time)
            if any(since < at.start < until and graph in (None, variable.graph) for at, graph, _ in changes):
                message = "this variable starts from another, which has a different value when it is initialized"
                raise Blocker("MG205", variable.at.module, variable.syntax, message, "Assign to it instead.")


def _lists_one(start: Node) -> bool:
    """Whether an initializer is for one variable, though it may not be known which."""
    match start.syntax:
        case ast.Call(args=[ast.List([ast.Subscript() | ast.Name() | ast.Attribute()])]):
            return True
    return False


def _require_no_later_variables(trace: Trace, restarts: set[Node]) -> None:
    """An initializer of all variables now takes those that there are when it runs, not when it is made."""
    kinds = {"global": Kind.VARIABLE, "local": Kind.METRIC}
    for site in (site for site in trace.sites if not site.at.speculative):
        for start in (start for start in initializers_at(site) if start in restarts and start.name in kinds):
            made = (node for node in trace.of_kind(kinds[start.name]) if node.name not in ANY_VARIABLES)
            if any(start.time < node.time < site.time and node.graph is start.graph for node in made):
                message = "this initializer is run again after variables were made that it does not cover"
                advice = "List its variables in `tf.variables_initializer`."
                raise Blocker("MG205", start.at.module, start.syntax, message, advice)


def _handed_on(trace: Trace, units: list[Unit]) -> set[Node]:
    """The initializers that moved code stores or passes along. It moves as it is, so they have to be something."""
    moved = {unit.at for unit in units}
    handled = [slot.value for unit in units for slot in unit.outputs.values()]
    handled += [load.value for unit in units for load in unit.fixed_reads if load.at in moved]
    held = {option for value in handled for option in options(value) if type(option) is Node}
    starts = (node for node in trace.of_kind(Kind.INITIALIZER) if node.name != "tables")
    return {node for node in starts if node in held or node.at in moved}


def _restarts(trace: Trace, changes: list[Change], kept: set[Node], idle: set[Node]) -> set[Node]:
    """Variables start initialized, so an initializer has something to do only after a change, or to draw again."""
    variables = trace.of_kind(Kind.VARIABLE, Kind.METRIC) + [node for node in trace.nodes if node.effect]
    needed = set(kept)
    for site in trace.sites:
        for start in [start for start in initializers_at(site) if site.at.speculative or start not in idle]:
            root, loops = site.at.ancestry()[-1], site.at.loops()
            is_named = bool(start.inputs) and all(node.name not in ANY_VARIABLES for node in start.inputs)
            subjects = [node for node in (start.inputs if is_named else variables) if node.graph is start.graph]
            if start.name != "local" and any(_draws_again(trace, loop, start, is_named) for loop in loops):
                needed.add(start)
            # A library may call an unused method any number of times, as cross-validation does `fit`.
            is_repeatable = root.speculative and site.frame.receiver and any(v.time < root.start for v in subjects)
            for at, graph, kinds in changes:
                if graph not in (None, start.graph) or (start.name in ("global", "local") and start.name not in kinds):
                    continue
                earlier = (
                    (at.start < site.time or is_repeatable)
                    and (root.covers(at.start) or site.at.speculative)
                    and any(v.time < at.end for v in subjects)
                    and not at.excludes(site.at)
                )
                again = any(not loop.covers(v.time) for loop in loops & at.loops() for v in subjects)
                if earlier or again:
                    needed.add(start)
    for node in trace.of_kind(Kind.INITIALIZER):
        if needed.intersection(node.inputs):
            needed.add(node)
    return needed


def _draws_again(trace: Trace, loop: Occurrence, start: Node, is_named: bool) -> bool:
    """Whether a loop initializes older variables at each pass, and some of them may start from random values."""
    made = start.inputs if is_named else [node for node in trace.nodes if node.syntax in trace.creating]
    own = [node for node in made if node.graph is start.graph and node.kind in (Kind.VARIABLE, Kind.TENSOR)]
    if any(loop.covers(node.time) for node in own):
        return False
    return any(node.name != "Variable" or any(each.draws for each in ancestors(node.inputs)) for node in own)


def _managed_restarts(trace: Trace, changes: list[Change]) -> list[Node]:
    def follows_a_change(session: Node) -> bool:
        root, made = session.at.ancestry()[-1], session.graph.at if session.graph else session.at
        own = (at for at, graph, _ in changes if graph in (None, session.graph) and root.covers(at.start))
        return any(
            (made.start <= at.start < session.at.start and not at.excludes(session.at))
            or (at.loops() & session.at.loops()) - made.loops()
            for at in own
        )

    found = [node for node in trace.of_kind(Kind.SESSION) if node.name in MANAGED and follows_a_change(node)]
    for session in found:
        if session.details.get("default_graph", session.graph) is not session.graph:
            message = "this session starts the variables of a graph again, from outside it"
            raise Blocker("MG205", session.at.module, session.syntax, message, "Use `with graph.as_default()`.")
    return found
