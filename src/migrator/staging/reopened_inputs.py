"""Finds the inputs that several sessions read. A new session starts every queue and one-shot iterator afresh."""

import ast
from collections.abc import Iterator
from dataclasses import dataclass

from migrator.analysis.syntax import own_nodes
from migrator.analysis.trace import Blocker, Occurrence, Site, Trace
from migrator.analysis.values import Kind, Node, ancestors, nodes_in, outermost
from migrator.staging.model import Run


@dataclass(frozen=True)
class Reopenings:
    """Each of the `sessions` rewinds all the `inputs`: statements that open a pipeline, and calls that iterate."""

    sessions: tuple[Node, ...]
    inputs: frozenset[ast.AST]


@dataclass(frozen=True)
class _Read:
    site: Site
    session: Node
    origin: Node

    @property
    def place(self) -> ast.AST:
        return self.origin.source.at.statement if self.origin.source else self.origin.syntax


def find_reopenings(trace: Trace, runs: list[Run]) -> Reopenings:
    reads = list(_reads(runs))
    readers: dict[tuple[Node, Occurrence], set[Node]] = {}
    again: list[_Read] = []
    for read in reads:
        session = read.session
        earlier = readers.setdefault((read.origin, read.site.at.ancestry()[-1]), set())
        earlier.add(session)
        is_second = any(other.time < session.time and not other.at.excludes(session.at) for other in earlier)
        if is_second or session.at.loops() - read.origin.at.loops():
            again.append(read)
        elif any(other.time > session.time and not other.at.excludes(session.at) for other in earlier):
            raise _shared(session)
    inputs, openings = frozenset(read.place for read in again), {read.session.syntax for read in again}
    sessions = tuple(session for session in trace.of_kind(Kind.SESSION) if session.syntax in openings)
    for read in reads:
        is_rewindable = not read.origin.cells and read.origin.kind is not Kind.QUEUE
        if read.place in inputs and not (is_rewindable and _has_input_to_itself(read, sessions)):
            raise _shared(read.session)
    if unplaced := next((session for session in sessions if not _can_rewind_before(session)), None):
        raise _shared(unplaced)
    return Reopenings(sessions, inputs)


def _reads(runs: list[Run]) -> Iterator[_Read]:
    for run in runs:
        if run.site.session and not run.site.at.speculative and any(node.pulls for node in run.site.reached):
            fed = frozenset(node for feed in run.site.feeds if feed.certain for node in nodes_in(feed.key))
            pulls = (node for node in ancestors(run.fetched, stop=fed) - fed if node.pulls)
            for origin in (pull.inputs[0] if pull.inputs else pull for pull in pulls):
                if origin.source or origin.name == "one_shot" or origin.kind is Kind.QUEUE:
                    yield _Read(run.site, outermost(run.site.session), origin)


def _has_input_to_itself(read: _Read, rewinding: tuple[Node, ...]) -> bool:
    """Whether no session can rewind the input between the opening of this one and its read."""
    session, site = read.session, read.site
    passes = site.at.loops() - session.at.loops()
    return not session.at.loops() - site.at.loops() and not any(
        (session.time < other.time < site.time and not other.at.excludes(session.at)) or passes & other.at.loops()
        for other in rewinding
        if not other.at.speculative
    )


def _can_rewind_before(session: Node) -> bool:
    """Threads and generators keep sessions open side by side, in an order that the analysis doesn't see."""
    at = session.at
    own = own_nodes(at.frame.syntax.body) if isinstance(at.frame.syntax, ast.FunctionDef) else ()
    is_suspended = any(isinstance(node, ast.Yield | ast.YieldFrom) for node in own)
    is_threaded = any("Thread" in above.module.text for above in at.ancestry())
    return isinstance(at.statement, ast.With | ast.Assign) and not is_suspended and not is_threaded


def _shared(session: Node) -> Blocker:
    message = "several sessions read the same input, each from its start"
    return Blocker(
        "MG206", session.at.module, session.syntax, message, "Build the input pipeline anew for each session."
    )
