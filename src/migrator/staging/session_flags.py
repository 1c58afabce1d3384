"""A program may ask whether it has a session yet. The names that it asks then stay, and hold `True` for one."""

import ast
from collections import defaultdict
from collections.abc import Iterable, Iterator

from migrator.analysis.syntax import FUNCTIONS, argument, has_starred, parameters
from migrator.analysis.trace import Blocker, Frame, Load, Store, asks_for_presence
from migrator.analysis.values import NONE, Cell, Kind, has_kind, has_only_kind, nodes_in, options_but_none
from migrator.project.module import Module
from migrator.project.trees import children, nodes_under
from migrator.staging.plan import Plan


class SessionsTested(Exception):
    """The rules have to be applied again, leaving these reads of sessions in place."""

    def __init__(self, reads: Iterable[ast.AST]) -> None:
        super().__init__()
        self.reads = frozenset(reads)


class SessionFlags:
    """`kept` holds the expressions that stay, and `marks` those of them that become `True`."""

    def __init__(self, plan: Plan, tested: frozenset[ast.AST]) -> None:
        self.layout, self.trace = plan.layout, plan.layout.trace
        self.kept: set[ast.AST] = set()
        self.marks: dict[ast.AST, Module] = {}
        self._cells: set[Cell] = set()
        self._reads: dict[ast.AST | Cell, list[Load]] = defaultdict(list)
        holders = {store.cell for store in self.trace.writes if has_kind(store.value, Kind.SESSION)}
        for load in self.trace.reads if holders else ():
            if load.cell in holders:
                self._reads[load.syntax].append(load)
                self._reads[load.cell].append(load)
        for cell in holders:
            for load in self._reads[cell]:
                if load.syntax in tested or asks_for_presence(load):
                    self._keep_read(load.syntax)

    def is_set_later(self, read: ast.AST) -> bool:
        """Whether a read is of an attribute or a global that gets a session. The next call may find one there."""
        if read not in self._reads or read in self.kept:
            return False
        owners = (load.cell.owner for load in self._reads[read] if load.cell and load.value is NONE)
        return any(type(owner) is not Frame or owner.is_module for owner in owners)

    def is_only_a_session(self, read: ast.AST) -> bool:
        """Whether a name that stays is read for its session here, at the times when it is set."""
        loads = [load for load in self._reads.get(read, ()) if load.cell in self._cells]
        held = (option for load in loads if load.writers for option in options_but_none(load.value))
        return bool(loads) and all(has_kind(option, Kind.SESSION) for option in held)

    def _keep_read(self, read: ast.AST) -> None:
        self.kept.add(read)
        for cell in {load.cell for load in self._reads[read] if load.cell} - self._cells:
            self._cells.add(cell)
            self.kept.update(load.syntax for load in self._reads[cell] if type(load.user) is ast.Delete)
            for store in cell.stores:
                for module, value in self._sources(store) if has_kind(store.value, Kind.SESSION) else ():
                    self._keep(module, value)

    def _sources(self, store: Store) -> Iterator[tuple[Module, ast.expr]]:
        frame, statement = store.frame, store.at.statement
        call, caller = frame.call, frame.calling_frame
        if isinstance(statement, ast.Assign) and store.syntax in statement.targets:
            yield frame.module, statement.value
        elif isinstance(store.syntax, ast.arg) and frame.direct and isinstance(call, ast.Call) and caller:
            assert isinstance(frame.syntax, (*FUNCTIONS, ast.Lambda))
            position = parameters(frame.syntax.args).index(store.syntax) - frame.shift
            given = None if has_starred(call) else argument(call, position, store.syntax.arg)
            if given is None:
                raise _cannot_follow(caller.module, call)
            yield caller.module, given
        elif not store.at.speculative:
            raise _cannot_follow(frame.module, store.syntax)

    def _keep(self, module: Module, value: ast.AST) -> None:
        seen = [each for _, each in self.trace.values.get(value, ())]
        if value in self.kept or not any(has_kind(each, Kind.SESSION) for each in seen):
            return
        self.kept.add(value)
        is_certain = all(has_only_kind(each, Kind.SESSION) for each in seen)
        is_certain &= all(node.name != "unknown" for each in seen for node in nodes_in(each))
        if is_certain and not any(self.layout.frames_at.get(node) for node in nodes_under(value)):
            self.marks[value] = module
        elif frames := self.layout.frames_at.get(value):
            for at, _ in (returned for frame in frames for returned in frame.returns):
                self._keep(at.module, vars(at.statement)["value"])
        elif isinstance(value, ast.BoolOp | ast.IfExp):
            for part in children(value):
                self._keep(module, part)
        elif self._reads[value]:
            self._keep_read(value)
        else:
            raise _cannot_follow(module, value)


def _cannot_follow(module: Module, syntax: ast.AST) -> Blocker:
    message = "the program tests whether it has this session, and where it comes from can't be followed"
    return Blocker("MG205", module, syntax, message, "Keep that fact in a flag of its own.")
