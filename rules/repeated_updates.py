"""Towers that share state all read it before any of them wrote it, as in spectral normalization."""

import ast
from collections import defaultdict

from migrator.analysis.syntax import argument
from migrator.analysis.values import Kind, Node, ancestors
from migrator.staging.effects import is_deferred
from migrator.staging.rewrite import Rewrite


def apply(rewrite: Rewrite) -> None:
    by_call: dict[ast.AST, list[Node]] = defaultdict(list)
    for node in rewrite.trace.nodes:
        if node.name == "assign" and node.inputs and not is_deferred(rewrite.plan.links, node):
            by_call[node.syntax].append(node)
    for call, updates in by_call.items():
        if len(updates) < 2 or not isinstance(call, ast.Call) or getattr(call.func, "attr", "") != "assign":
            continue
        is_function = call in rewrite.resolved_calls
        target = argument(call, 0, "ref") if is_function else getattr(call.func, "value", None)
        value = argument(call, int(is_function), "value")
        if target and value and all(map(_follows_from_state, updates)) and _can_wait(rewrite, updates):
            module = updates[0].at.module
            editor = rewrite.editor(module)
            editor.replace(call, editor.filled(rewrite.piece(module, "assign_last") + "({}, {})", target, value))


def _follows_from_state(update: Node) -> bool:
    """Whether every tower computes the same next value from the present one, so that no race decides the result."""
    variable, *values = update.inputs
    sources = ancestors(values)
    return variable in sources and not any(node.root and node.kind is not Kind.VARIABLE for node in sources)


def _can_wait(rewrite: Rewrite, updates: list[Node]) -> bool:
    """Whether a run may update one variable twice, and nothing is made to read it afterwards."""
    targets = {update.inputs[0] for update in updates}
    may_share = all(target.name == "get_variable" for target in targets) or (
        len(targets) == 1 and updates[0].inputs[0].name == "Variable" and not updates[0].inputs[0].at.loops()
    )
    if not may_share or len({update.at.frame for update in updates}) < 2:
        return False
    made_by = {target.syntax for target in targets}
    after = set(updates)
    for node in rewrite.trace.nodes:
        if not after.isdisjoint(node.inputs):
            after.add(node)
            if node.name != "gradients" and any(given.syntax in made_by for given in node.inputs):
                return False
    return any(len(ancestors(run.fetched).intersection(updates)) > 1 for run in rewrite.plan.runs)
