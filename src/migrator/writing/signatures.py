"""Changes functions' parameters and results: what is gone is dropped, and what steps need is added."""

import ast
from collections import defaultdict
from functools import partial

from migrator.analysis.syntax import FUNCTIONS, always_leaves, has_call, has_starred, own_nodes, parameters, text_of
from migrator.analysis.trace import Frame, Store
from migrator.analysis.values import Kind, has_kind
from migrator.edits.docstrings import forget_parameters
from migrator.project.module import Module
from migrator.project.trees import nodes_under, parents_in
from migrator.staging.erasure import Erasure
from migrator.staging.rewrite import Rewrite

Function = ast.FunctionDef | ast.AsyncFunctionDef


class SignatureWriter:
    def __init__(self, rewrite: Rewrite) -> None:
        self.rewrite, self.trace = rewrite, rewrite.trace
        self.erasure = Erasure(rewrite.plan, rewrite.tested_sessions)
        self.frames_at = rewrite.plan.layout.frames_at
        self.runs = {site.syntax: site for site in [*self.trace.sites, *self.trace.loader_runs] if not site.stage}

    def _does_work(self, expression: ast.AST) -> bool:
        calls = (
            node
            for node in nodes_under(expression)
            if node in self.runs
            or (isinstance(node, ast.Attribute) and (self._opens_session(node) or self._builds(node)))
            or (isinstance(node, ast.Call) and node in self.frames_at and not self.erasure.is_idle(node))
        )
        return next(calls, None) is not None

    def _builds(self, read: ast.Attribute) -> bool:
        """Whether a property's own statements stay where they are, and make specs, blocks or optimizers."""
        return any(frame.syntax in self.rewrite.plan.layout.builders for frame in self.frames_at.get(read, ()))

    def _opens_session(self, read: ast.Attribute) -> bool:
        """Whether a property does more than hand out a session."""
        is_acting = read in self.rewrite.plan.layout.acting_calls
        return is_acting and any(has_kind(value, Kind.SESSION) for value in self.rewrite.values(read))

    def _argument(self, frame: Frame, parameter: ast.arg) -> ast.AST | None:
        assert isinstance(frame.call, ast.Call) and isinstance(frame.syntax, FUNCTIONS)
        named = [*frame.syntax.args.posonlyargs, *frame.syntax.args.args]
        position = named.index(parameter) - frame.shift if parameter in named else -1
        if 0 <= position < len(frame.call.args):
            return frame.call.args[position]
        return next((keyword for keyword in frame.call.keywords if keyword.arg == parameter.arg), None)

    def drop_parameters(self) -> None:
        """Drops a parameter, and its arguments, if it only ever gets what is gone and every call of it is in sight."""
        given: dict[ast.arg, list[Store]] = defaultdict(list)
        for event in self.trace.writes:
            if type(event.syntax) is ast.arg:
                given[event.syntax].append(event)
        candidates: dict[ast.arg, list[Frame]] = {}
        for parameter, stores in given.items():
            function = stores[0].frame.syntax
            frames = [store.frame for store in stores]
            is_plain = (
                isinstance(function, FUNCTIONS)
                and parameter in [*function.args.args, *function.args.kwonlyargs]
                and not function.decorator_list[1:]
            )
            in_sight = all(
                frame.direct and isinstance(frame.call, ast.Call) and not has_starred(frame.call) for frame in frames
            )
            if is_plain and in_sight and self.erasure.all_gone([(store.at, store.value) for store in stores]):
                arguments = [self._argument(frame, parameter) for frame in frames]
                reads = [
                    n
                    for n in nodes_under(function)
                    if isinstance(n, ast.Name) and n.id == parameter.arg and isinstance(n.ctx, ast.Load)
                ]
                replaced = all(n in self.erasure.moved or self.erasure.is_gone(n) for n in reads)
                if replaced and not any(argument and self._does_work(argument) for argument in arguments):
                    candidates[parameter] = frames
        while unmatched := [
            p for p, frames in candidates.items() if not all(self._all_agree(frame, p, candidates) for frame in frames)
        ]:
            del candidates[unmatched[0]]
        dropped: dict[tuple[Module, Function], list[str]] = defaultdict(list)
        for parameter, frames in candidates.items():
            assert isinstance(frames[0].syntax, FUNCTIONS)
            self.rewrite.editor(frames[0].module).drop(frames[0].syntax, parameter)
            dropped[frames[0].module, frames[0].syntax].append(parameter.arg)
            for frame in frames:
                if (argument := self._argument(frame, parameter)) and frame.calling_frame:
                    assert isinstance(frame.call, ast.Call)
                    self.rewrite.editor(frame.calling_frame.module).drop(frame.call, argument)
        for (module, documented), names in dropped.items():
            forget_parameters(self.rewrite.editor(module), documented, names)

    def _all_agree(self, frame: Frame, parameter: ast.arg, candidates: dict[ast.arg, list[Frame]]) -> bool:
        """A call that may reach several functions can lose an argument only if all of them lose the parameter."""
        argument = self._argument(frame, parameter)
        return argument is None or all(
            isinstance(other.syntax, FUNCTIONS)
            and any(p in candidates and self._argument(other, p) is argument for p in parameters(other.syntax.args))
            for other in self.frames_at[frame.call]
        )

    def drop_results(self) -> None:
        """Drops the gone members of returned tuples where every caller unpacks them, and adds the names handed up."""
        wiring = self.rewrite.wiring
        for function, frames in self.rewrite.plan.layout.frames_of.items():
            if isinstance(function, FUNCTIONS) and function in self.rewrite.plan.layout.builders:
                self._rewrite_results(function, frames, wiring.results.get(function, []))

    def _rewrite_results(self, function: Function, frames: list[Frame], added: list[str]) -> None:
        editor = self.rewrite.editor(frames[0].module)
        returns = [node for node in own_nodes(function.body) if isinstance(node, ast.Return)]
        callers = {frame.caller.statement: frame for frame in frames if frame.caller and frame.caller.parent}
        tuples = [node.value for node in returns if isinstance(node.value, ast.Tuple)]
        unpacks = {
            s: s.targets[0]
            for s, f in callers.items()
            if isinstance(s, ast.Assign)
            and s.value is f.call
            and isinstance(s.targets[0], ast.Tuple)
            and not s.targets[1:]
        }
        is_flat = (
            bool(returns and callers)
            and len(tuples) == len(returns)
            and len(unpacks) == len(callers)
            and len({len(t.elts) for t in [*tuples, *unpacks.values()]}) == 1
        )
        is_flat &= all(len({other.syntax for other in self.frames_at[frame.call]}) == 1 for frame in callers.values())
        kept = (
            [i for i in range(len(tuples[0].elts)) if not all(self.erasure.is_gone(t.elts[i]) for t in tuples)]
            if is_flat
            else []
        )
        is_void = all(
            node.value is None or (self.erasure.is_gone(node.value) and not self._does_work(node.value))
            for node in returns
        )
        if not added and (not is_flat or not kept or len(kept) == len(tuples[0].elts)):
            return

        def parts(whole: ast.expr | None) -> list[ast.expr]:
            return (
                []
                if whole is None or is_void
                else [whole.elts[i] for i in kept]
                if is_flat and isinstance(whole, ast.Tuple)
                else [whole]
            )

        def listing(module: Module, members: list[ast.expr], extra: list[str]) -> str:
            texts = [self.rewrite.editor(module).render(member) for member in members]
            return ", ".join(
                [
                    f"({text})" if isinstance(m, ast.Tuple) and text[0] != "(" else text
                    for m, text in zip(members, texts, strict=True)
                ]
                + extra
            )

        unbound = [
            name
            for name in added
            if any(
                not self._always_bound(frame, name, node)
                for frame in frames[:1]
                for node in [*returns, None][: len(returns) or 1]
            )
        ]
        declared = {text_of(line) for line in function.body if isinstance(line, ast.Assign) and not has_call(line)}
        for name in [name for name in unbound if f"{name} = None" not in declared]:
            editor.change(function.body[ast.get_docstring(function) is not None]).before.append(f"{name} = None")
        padding = [] if is_void else ["None"]

        def returning(node: ast.Return) -> str:
            return "return " + listing(editor.module, parts(node.value), padding * (node.value is None) + added)

        def receiving(module: Module, target: ast.expr | None, extra: list[str], call: ast.expr) -> str:
            return f"{listing(module, parts(target), extra)} = {self.rewrite.editor(module).render(call)}"

        for node in returns:
            self.rewrite.claimed.add(node)
            editor.replace(node, partial(returning, node))
        if added and not always_leaves(function.body):
            editor.change(function.body[-1]).after.append(lambda: "return " + ", ".join(padding + added))
        for statement, frame in callers.items():
            assert isinstance(statement, ast.Assign | ast.Expr) and frame.caller
            module, names = frame.caller.module, [self.rewrite.wiring.targets[statement][name] for name in added]
            target = statement.targets[0] if isinstance(statement, ast.Assign) else None
            self.rewrite.claimed.add(statement)
            extra = ["_"] * (target is None and not is_void) + names
            self.rewrite.editor(module).replace(statement, partial(receiving, module, target, extra, statement.value))

    def _always_bound(self, frame: Frame, name: str, at: ast.Return | None) -> bool:
        homes = self.rewrite.wiring.defined_at[frame.syntax, name]
        parents = parents_in(frame.module.tree)

        def branches(node: ast.AST) -> set[tuple[ast.If, bool]]:
            found: set[tuple[ast.If, bool]] = set()
            while (parent := parents[node]) is not frame.syntax:
                found |= {(parent, node in parent.body)} if isinstance(parent, ast.If) else set()
                node = parent
            return found

        return all(
            branches(home) <= (branches(at) if at else set()) and (at is None or home.lineno <= at.lineno)
            for home in homes
        )
