"""Updates that raced with reads of their own state: those with one outcome go last, and the others are declined."""

import ast
from collections import defaultdict

from migrator.analysis.syntax import argument
from migrator.analysis.trace import Blocker, Site
from migrator.analysis.values import Kind, Node, ancestors
from migrator.staging.effects import is_deferred
from migrator.staging.rewrite import Rewrite


def apply(rewrite: Rewrite) -> None:
    _shared_by_towers(rewrite)
    _require_averages_in_branches(rewrite)


def _require_averages_in_branches(rewrite: Rewrite) -> None:
    """An update made outside a `cond` runs for either branch. The one that reads the average does not wait for it."""
    for module, call, _, use in rewrite.methods(Kind.EMA, "apply"):
        update = next((node for node in rewrite.trace.nodes if node.syntax is call), None)
        users = [node for node in rewrite.trace.nodes if update in node.inputs and node.kind is Kind.TENSOR]
        in_branches = all(user.at.frame.lexical is use.frame and not user.at.frame.direct for user in users)
        reads_average = any(given.kind is Kind.VARIABLE for user in users for given in user.inputs)
        sites = (run.site for run in rewrite.plan.runs if update in ancestors(run.fetched))
        if users and in_branches and not reads_average and any(map(_may_switch_off, sites)):
            message = "this update runs whichever branch is taken, and races with the branch that reads the average"
            raise Blocker("MG205", module, call, message, "Call `apply` inside the branch that is to update.")


def _may_switch_off(site: Site) -> bool:
    return not site.literal_feed or any(getattr(feed.value_syntax, "value", None) is False for feed in site.feeds)


def _shared_by_towers(rewrite: Rewrite) -> None:
    """Towers all read their shared state before any of them wrote it, as in spectral normalization."""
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
