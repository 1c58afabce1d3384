"""Keeps the calls of the program's own functions that do something beside giving a session or a tensor."""

import ast
from bisect import bisect_left
from collections import Counter

from migrator.analysis.syntax import last_word, statement_of
from migrator.analysis.trace import Blocker, Frame, Mark, Trace
from migrator.analysis.values import Kind, has_kind
from migrator.project.module import Module
from migrator.project.trees import nodes_of, nodes_under, parents_in
from migrator.staging.requests import Hoist, Preparation

WHOLE_STATEMENTS = (ast.Assign, ast.Expr, ast.Return, ast.withitem)


def acting_calls(trace: Trace) -> dict[ast.AST, Frame]:
    """The calls, and reads of properties, under which something is run, restored, printed or written."""
    notes = (note.time for note in trace.notes if note.mark is Mark.IMPURE)
    times = sorted([*notes, *(site.time for site in trace.sites if not site.stage), *(at.start for at in trace.loads)])
    return {
        frame.call: frame
        for frame in trace.frames
        if frame.call and frame.function and frame.caller and not frame.caller.speculative
        if (frame.direct or type(frame.call) is ast.Attribute)
        and bisect_left(times, frame.start) < bisect_left(times, frame.end)
    }


def session_getters(trace: Trace, acting: dict[ast.AST, Frame], followed: set[ast.AST | None]) -> list[Hoist]:
    """`model.session().run(...)` loses its session, so the call needs a statement of its own."""
    found = []
    for call, frame in acting.items():
        assert isinstance(call, ast.expr) and frame.calling_frame
        if any(has_kind(value, Kind.SESSION) for _, value in trace.values.get(call, ())):
            module = frame.calling_frame.module
            user = parents_in(module.tree)[call]
            user = parents_in(module.tree)[user] if isinstance(user, ast.keyword) else user
            if not isinstance(user, WHOLE_STATEMENTS) and user not in followed:
                found.append(Hoist(module, call, "sess"))
    return found


def in_order(requests: list[Preparation], trace: Trace) -> list[Preparation]:
    """Where a call that acts or builds is to go before its statement, so do the acting calls to its left."""
    hoists = [each for each in requests if isinstance(each, Hoist)]
    if not hoists:
        return requests
    acting = {*acting_calls(trace), *(site.syntax for site in trace.sites if not site.stage)}
    working = acting | {at.frame.call for anchor, _ in trace.anchors for at in anchor.ancestry()}
    moving = {node for hoist in hoists for node in nodes_under(hoist.syntax)}
    earlier = []
    for hoist in [each for each in hoists if not working.isdisjoint(nodes_under(each.syntax))]:
        for call in nodes_under(statement_of(hoist.module.tree, hoist.syntax)):  # Outer calls come first.
            if isinstance(call, ast.Call) and call in acting and call not in moving and _precedes(call, hoist.syntax):
                moving.update(nodes_under(call))
                earlier.append(Hoist(hoist.module, call, f"{last_word(call).strip('_')}_result"))
    return [*requests, *earlier]


def _precedes(first: ast.expr, second: ast.expr) -> bool:
    return (first.end_lineno or 0, first.end_col_offset or 0) <= (second.lineno, second.col_offset)


def require_none_lost(acting: dict[ast.AST, Frame], before: Module, after: Module) -> None:
    """A net under the rules: the result has to name each of these functions as often as it was called."""
    own = [call for call, frame in acting.items() if frame.calling_frame and frame.calling_frame.module is before]
    own = [call for call in own if isinstance(getattr(call, "func", call), ast.Name | ast.Attribute)]
    left = Counter(map(last_word, nodes_of(after.tree, ast.Name, ast.Attribute))) if own else Counter[str]()
    for name, count in Counter(map(last_word, own)).items():
        if left[name] < count:
            call = next(call for call in own if last_word(call) == name)
            message = f"after conversion, a call of `{name}` would be gone, with what it does"
            raise Blocker("MG210", before, call, message, "Call it in a statement of its own.")
