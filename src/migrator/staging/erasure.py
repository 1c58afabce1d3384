"""Tells which expressions have no counterpart in the converted program: sessions, and tensors that moved into steps."""

import ast
from collections.abc import Iterator
from functools import cached_property

from migrator.analysis.syntax import has_call
from migrator.analysis.trace import Occurrence
from migrator.analysis.values import (
    MAY_BE_NODES,
    Function,
    Items,
    Kind,
    Node,
    Object,
    Sequence,
    Table,
    Union,
    Value,
    content_cells,
    nodes_in,
    options_but_none,
)
from migrator.project.trees import nodes_under
from migrator.staging.plan import Plan
from migrator.staging.session_flags import SessionFlags

PLAIN_SESSIONS = ("Session", "InteractiveSession")


class Erasure:
    def __init__(self, plan: Plan, tested_sessions: frozenset[ast.AST]) -> None:
        self.plan, self.trace = plan, plan.layout.trace
        self.flags = SessionFlags(plan, tested_sessions)
        self.moved = {node for run in plan.runs if not run.is_eager for node in nodes_under(run.site.fetch)}
        self.moved |= {source.syntax for source in self.trace.sources}
        self.moved |= {
            run.site.fetch for run in plan.runs if isinstance(run.site.fetch, ast.List | ast.Tuple | ast.Dict)
        }
        self.moved |= {
            node
            for run in plan.runs
            for fetch, _ in run.items
            if plan.layout.bears(fetch.value) and not run.selector
            for node in nodes_under(fetch.syntax)
        }
        called = plan.layout.called_by
        helpers = {
            frame.syntax
            for run in plan.runs
            for fetch, _ in run.items
            for event in self.trace.events[fetch.start : fetch.end]
            for frame in called.get(event.at, ())
            if frame.function and fetch.start <= frame.start < fetch.end
        }
        self._keeping = self.moved.union(*map(nodes_under, helpers))  # What a fetch calls goes on computing tensors.
        self._staying: dict[Occurrence, bool] = {}

    def is_gone(self, syntax: ast.AST) -> bool:
        seen = self.trace.values.get(syntax) or self.trace.targets.get(syntax)
        if not seen or syntax in self.flags.kept:
            return False
        if self.flags.kept and self.flags.is_only_a_session(syntax):
            return True
        for _, value in seen:
            if type(value) in MAY_BE_NODES or type(value) is Function or (type(value) is Object and value.fields):
                return self.all_gone(seen, tensors=syntax not in self._keeping)
        return False

    def is_idle(self, call: ast.Call) -> bool:
        """Whether all that a call of the program's own function does is to make a session or its settings."""
        functions = {frame.syntax for frame in self.plan.layout.frames_at[call]}
        kinds = {node.kind for _, value in self.trace.values.get(call, ()) for node in nodes_in(value)}
        return (
            kinds <= {Kind.SESSION, Kind.CONFIG}
            and self.is_gone(call)
            and all(
                isinstance(function, ast.FunctionDef) and not function.decorator_list and self._all_go(function.body)
                for function in functions
            )
        )

    def _all_go(self, block: list[ast.stmt]) -> bool:
        return all(map(self._goes, block))

    def _goes(self, statement: ast.stmt) -> bool:
        if any(node in self._working for node in nodes_under(statement)):
            return False
        match statement:
            case ast.Expr(ast.Constant()):
                return True
            case ast.Assign([ast.Attribute(owner)], value) if not has_call(value):
                return self.is_gone(owner)
            case ast.Assign([ast.Name()], value) | ast.Return(ast.expr() as value):
                return self.is_gone(value) and statement not in self.plan.layout.unit_statements
            case ast.If(test, body, otherwise):
                return not has_call(test) and self._all_go(body + otherwise)
        return False

    @cached_property
    def _working(self) -> set[ast.AST]:
        """Runs, calls of the program's functions, and what opens or rewinds an input."""
        sessions = {node.syntax for node in self.trace.of_kind(Kind.SESSION) if node.name in PLAIN_SESSIONS}
        sessions -= {node.syntax for node in self.plan.lifetimes.reopenings.sessions}
        anchors = {syntax for _, syntax in self.trace.anchors} - sessions
        return {*anchors, *(site.syntax for site in self.trace.sites), *filter(None, self.plan.layout.frames_at)}

    def all_gone(self, seen: list[tuple[Occurrence, Value]], *, tensors: bool = True) -> bool:
        """Whether every execution gave a value that is gone, or None. Unused functions have no say."""
        has_real = False
        for at, _ in seen:
            if has_real := not at.speculative:
                break
        is_any = False
        for at, value in seen:
            # A loop's result may be the value that it started from, and still be gone as a whole.
            is_whole = type(value) is Union and tensors and self._stays_behind(at) and self.plan.residue.is_gone(value)
            for option in () if has_real and at.speculative else [value] if is_whole else options_but_none(value):
                if not self._gone(option, tensors and self._stays_behind(at), set()):
                    return False
                is_any = True
        return is_any

    def _stays_behind(self, at: Occurrence) -> bool:
        """False for code that moves into a step, and for a helper that nothing calls: both keep their tensors."""
        if at not in self._staying:
            moves = self.plan.links.unit_of(at, at.start)
            self._staying[at] = not moves and self.plan.layout.level(at).parent is not None
        return self._staying[at]

    def _gone(self, value: Value, tensors: bool, seen: set[int]) -> bool:
        if type(value) is Node and value in self.plan.lifetimes.erased:
            return value.name != "NanTensorHook" or tensors
        if tensors and self.plan.residue.is_gone(value):
            return True
        if type(value) not in (Sequence, Table) or id(value) in seen or id(value) in self.plan.residue.kept:
            return False
        if type(value) is Sequence and value.is_lazy and value.syntax in self.plan.layout.followed_calls:
            return False  # A generator's code runs only as it is walked through, or entered.
        seen.add(id(value))
        is_any = False
        for member in _members(value):
            if id(member) not in seen and not self._gone(member, tensors, seen):
                return False
            is_any = True
        return is_any


def _members(container: Value) -> Iterator[Value]:
    """All that it ever held, but None."""
    for cell in content_cells(container):
        for _, content in cell.history:
            for item in content.values if type(content) is Items else (content,):
                yield from options_but_none(item)
