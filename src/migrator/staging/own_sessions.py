"""Each session that is open on a graph has its own copy of the variables. The converted program has one copy."""

import ast
import re
from collections import defaultdict
from dataclasses import dataclass, field

from migrator.analysis.syntax import argument, words
from migrator.analysis.trace import Blocker, Occurrence, Site, Trace
from migrator.analysis.values import Kind, Node, ancestors, outermost
from migrator.project.trees import parents_in

HOLDS_STATE = frozenset({Kind.VARIABLE, Kind.LAYER, Kind.CELL, Kind.TEMPLATE, Kind.OPTIMIZER, Kind.EMA})
ANY_VARIABLES = words("listed by_name")
MAY_REUSE = re.compile(r"reuse(?! *= *(None|False) *\))")


@dataclass(frozen=True)
class _Use:
    """A run, or a saver's or a variable's method. `state` is what it reads or changes, as far as it names that."""

    at: Occurrence
    time: int
    session: Node | None
    state: set[Node]
    starts: list[Node] = field(default_factory=list)
    method: str = ""

    @property
    def restores_all(self) -> bool:
        return self.method == "restore" and (not self.state or any(node.name in ANY_VARIABLES for node in self.state))


def initializers_at(site: Site) -> list[Node]:
    fetched = [node for fetch in site.fetches for node in fetch.nodes if node.kind is Kind.INITIALIZER]
    return [
        node for node in ancestors(fetched) if node.kind is Kind.INITIALIZER and node.name not in ("group", "tables")
    ]


class OwnSessions:
    def __init__(self, trace: Trace) -> None:
        self.trace = trace
        has_several = len(trace.of_kind(Kind.SESSION)) > 1
        self._uses = sorted(_uses(trace), key=lambda use: use.time) if has_several else []
        self._by_session: dict[Node | None, list[_Use]] = defaultdict(list)
        for use in self._uses:
            self._by_session[use.session].append(use)
        self._state = {each: {node for use in own for node in use.state} for each, own in self._by_session.items()}

    def idle_starts(self) -> set[Node]:
        """The initializers that only start a session for a new model, whose variables nothing has changed yet."""
        starting = [use for use in self._uses if use.starts]
        needed = {start for use in starting if not self._opens_own_model(use) for start in use.starts}
        return {start for use in starting for start in use.starts} - needed

    def _opens_own_model(self, use: _Use) -> bool:
        session = use.session
        if session is None or self._by_session[session][0] is not use or use.at.loops() - session.at.loops():
            return False
        others = [each for each in self._state if each is not session and (not each or each.graph is session.graph)]
        changes_any = any(use.restores_all for each in others for use in self._by_session[each])
        return bool(others) and not changes_any and all(self._keep_apart(session, each) for each in others)

    def _keep_apart(self, one: Node | None, other: Node | None) -> bool:
        """Whether each session runs only a model of its own, so that its copies of the other's variables lie idle."""
        both = self._state[one] | self._state[other]
        # Variables that are found by name may be the same ones under different nodes.
        texts = {node.at.module.text for node in both}
        may_share = any(node.name in ANY_VARIABLES for node in both) or any(map(MAY_REUSE.search, texts))
        # A session that runs no model, and saves, is there for the other's variables.
        may_share |= any(
            use.method == "save" for each in (one, other) if not self._state[each] for use in self._by_session[each]
        )
        return self._state[one].isdisjoint(self._state[other]) and not may_share

    def side_sessions(self, restarts: set[Node]) -> list[Node]:
        """Those that come and go while another is open, and have to leave its values alone. Declines other sharing."""
        found: dict[Node, None] = {}
        order: dict[Node | None, list[Node]] = defaultdict(list)
        for use in self._uses:
            if (session := use.session) is None:
                continue
            earlier = order[session.graph]
            for other in earlier[earlier.index(session) + 1 :] if session in earlier else ():
                if self._disturbs(other, use, restarts):
                    if not self._is_beside(other, session):
                        message = "two open sessions keep separate copies of the same variables"
                        advice = "Give each session a graph of its own."
                        raise Blocker("MG205", session.at.module, session.syntax, message, advice)
                    found[other] = None
            earlier[:] = [*(each for each in earlier if each is not session), session]
        return list(found)

    def _disturbs(self, other: Node, use: _Use, restarts: set[Node]) -> bool:
        """Whether another session has changed values that this use relies on."""
        session = use.session
        assert session
        if session.excludes(other) or self._replaces(other, session):
            return False
        theirs = [each for each in self._by_session[other] if each.time < use.time]
        resets = any(each.restores_all or not restarts.isdisjoint(each.starts) for each in theirs)
        if not resets and self._keep_apart(session, other):
            return False
        oldest = min((node.time for node in use.state), default=0 if use.method == "save" else use.time)
        made = [start.time for each in theirs for start in each.starts]
        return any(time > oldest for time in [*made, *(each.time for each in theirs if each.method == "restore")])

    def _replaces(self, one: Node, other: Node) -> bool:
        """Whether a branch may put one session in the other's place. A run then has a site for each, and uses one."""
        first, second = sorted([one, other], key=lambda session: session.time)
        around = second.at.enclosing()
        if not any(isinstance(at.statement, ast.If) and not at.covers(first.time) for at in around):
            return False
        places = [{store.cell for store in self.trace.writes if store.at is each.at} for each in (first, second)]
        return bool(places[0]) and places[0] == places[1]

    def _is_beside(self, inner: Node, outer: Node) -> bool:
        """Whether a session lasts for one `with` block, in which the other is not used."""
        is_item = isinstance(parents_in(inner.at.module.tree).get(inner.syntax), ast.withitem)
        is_plain = (
            isinstance(inner.syntax, ast.Call) and inner.name == "Session" and not argument(inner.syntax, 1, "graph")
        )
        is_alone = not any(inner.at.covers(use.time) for use in self._by_session[outer])
        shares_inputs = any(node.pulls for node in self._state[inner] & self._state[outer])
        return is_item and is_plain and is_alone and not shares_inputs


def _uses(trace: Trace) -> list[_Use]:
    found = []
    for site in [*trace.sites, *trace.loader_runs]:
        state, starts = set(filter(_has_state, site.reached)), initializers_at(site)
        if not site.stage and (starts or any(not node.pulls for node in state)):
            found.append(_Use(site.at, site.time, site.session and outermost(site.session), state, starts))
    for each in trace.transfers:
        session = each.session and outermost(each.session)
        found.append(_Use(each.at, each.time, session, set(each.variables), method=each.method))
    return [use for use in found if not use.at.speculative]


def _has_state(node: Node) -> bool:
    return node.kind in HOLDS_STATE or (node.root and node.kind is not Kind.PLACEHOLDER and not node.draws)
