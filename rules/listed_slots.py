"""Declines a selection from the global variables that may hold an optimizer's slots, where their state matters.

Slots are made when a step first uses them, so they are missing from a list that is computed before that.
"""

import ast
import re

from migrator.analysis.symbols import canonical_set
from migrator.analysis.syntax import argument
from migrator.analysis.trace import Blocker
from migrator.analysis.values import Container, Kind, Node, ancestors, nodes_in, options
from migrator.staging.rewrite import Rewrite

LISTS_GLOBALS = canonical_set("global_variables all_variables")
SELECTS_GLOBALS = canonical_set("contrib.slim.get_variables contrib.slim.get_variables_to_restore")
HAS_NO_SLOTS = re.compile("GradientDescent|Scipy")
# A selection that mentions one of these is about something other than slots, or leaves them out by name.
LEAVES_SLOTS_OUT = re.compile(r"['\"][\w/]*(Adam|RMSProp|Momentum|Adagrad|Adadelta|moving_)|\.trainable\b|\.endswith")
SELECTION_LINES = 6
ADVICE = "Use all the global variables, those of one scope, or the trainable ones."


def apply(rewrite: Rewrite) -> None:
    updates = [node for node in rewrite.trace.of_kind(Kind.OPERATION) if _makes_slots(node)]
    if not updates:
        return
    for start in rewrite.plan.lifetimes.restarts:
        if (slotted := _selected_from(rewrite, start, updates)) and _runs_after(rewrite, start, slotted):
            message = "this initializer may reset an optimizer's slots, which can't be listed before its first step"
            raise Blocker("MG205", start.at.module, start.syntax, message, ADVICE)
    for saver in rewrite.trace.of_kind(Kind.SAVER):
        if _selected_from(rewrite, saver, updates) and _resumes(rewrite, saver) and not _names_others(rewrite, saver):
            message = "this saver may hold an optimizer's slots, which can't be listed before its first step"
            raise Blocker("MG205", saver.at.module, saver.syntax, message, ADVICE)


def _makes_slots(node: Node) -> bool:
    optimizers = [given for given in node.inputs if given.kind is Kind.OPTIMIZER]
    is_update = node.name in ("minimize", "apply_gradients")
    return is_update and any(not HAS_NO_SLOTS.search(optimizer.name) for optimizer in optimizers)


def _lists_globals(rewrite: Rewrite, syntax: ast.AST) -> bool:
    if not isinstance(syntax, ast.Call) or syntax not in rewrite.resolved_calls:
        return False
    name, key = rewrite.resolved_calls[syntax][1].name, argument(syntax, 0, "key")
    is_global_key = key is not None and re.search(r"(GLOBAL_|\.)VARIABLES$|^'variables'$", ast.unparse(key))
    return name in LISTS_GLOBALS | SELECTS_GLOBALS or (name == "get_collection" and bool(is_global_key))


def _has_slots(rewrite: Rewrite, syntax: ast.AST) -> bool:
    """Whether a call's list stands for the slots too. slim's does so only if nothing is filtered."""
    if not isinstance(syntax, ast.Call) or not _lists_globals(rewrite, syntax):
        return False
    return rewrite.resolved_calls[syntax][1].name not in SELECTS_GLOBALS or not (syntax.args or syntax.keywords)


def _selections(rewrite: Rewrite, user: Node) -> list[Container]:
    """The lists and dicts given as `var_list` that cover only their members."""
    given = argument(user.syntax, 0, "var_list") if isinstance(user.syntax, ast.Call) else None
    found = [option for value in (rewrite.values(given) if given else ()) for option in options(value)]
    return [each for each in found if isinstance(each, Container) and not _has_slots(rewrite, each.syntax)]


def _selected_from(rewrite: Rewrite, user: Node, updates: list[Node]) -> list[Node]:
    """The updates whose slots existed when the variables that `user` selects from were listed."""
    members = [node for selection in _selections(rewrite, user) for node in nodes_in(selection, ever=True)]
    listed = [node for node in members if _lists_globals(rewrite, node.syntax) and not node.at.speculative]
    return [each for each in updates if any(each.time < node.time and each.graph is node.graph for node in listed)]


def _runs_after(rewrite: Rewrite, start: Node, updates: list[Node]) -> bool:
    runs = [(site, ancestors(n for fetch in site.fetches for n in fetch.nodes)) for site in rewrite.trace.sites]
    trainings = [site for site, nodes in runs if nodes.intersection(updates)]
    resets = [site for site, nodes in runs if start in nodes]
    return any(step.time < reset.time or step.at.loops() & reset.at.loops() for step in trainings for reset in resets)


def _resumes(rewrite: Rewrite, saver: Node) -> bool:
    used = {use.name for uses in rewrite.trace.methods.values() for use in uses if use.receiver is saver}
    return {"save", "restore"} <= used


def _names_others(rewrite: Rewrite, saver: Node) -> bool:
    """Whether the lines that follow the listing select by one of those words."""
    listings = [node for selection in _selections(rewrite, saver) for node in nodes_in(selection, ever=True)]
    lines = [
        line
        for node in listings
        if _lists_globals(rewrite, node.syntax)
        for line in node.at.module.lines[vars(node.syntax)["lineno"] - 1 :][:SELECTION_LINES]
    ]
    return bool(LEAVES_SLOTS_OUT.search("\n".join(lines)))
