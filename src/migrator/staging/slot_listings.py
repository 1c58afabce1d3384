"""Finds the optimizer updates whose slots the program goes on to list. Slots are otherwise made at the first step."""

import ast
import re
from itertools import pairwise

from migrator.analysis.symbols import canonical_set, resolve
from migrator.analysis.syntax import argument, last_word, words
from migrator.analysis.trace import Trace
from migrator.analysis.values import Kind, Node, ancestors
from migrator.project.trees import parents_in
from migrator.staging.requests import ListNow, Prepare

LISTS_GLOBALS = canonical_set(
    "global_variables all_variables contrib.slim.get_variables contrib.slim.get_variables_to_restore"
)
GLOBAL_KEY = re.compile(r"(GLOBAL_|\.)VARIABLES$|^'variables'$")
ONLY_DIFFERENTIATE = words("minimize compute_gradients gradients apply_gradients")
HAS_NO_SLOTS = re.compile("GradientDescent|Scipy")


def listed_updates(trace: Trace) -> list[Node]:
    updates = [node for node in trace.of_kind(Kind.OPERATION) if makes_slots(node)]
    if not updates:
        return []
    keepers = trace.of_kind(Kind.SAVER, Kind.INITIALIZER)
    _require_no_later_slots(trace, updates, keepers)
    # Twin models that each have an optimizer are compared scope by scope, though only one of them may ever train.
    are_twins = any(a.syntax is b.syntax and not a.at.loops() and not a.excludes(b) for a, b in pairwise(updates))
    variables = trace.of_kind(Kind.VARIABLE)
    listings = [v for v in variables if _needs_slots(trace, v, keepers) or (are_twins and _is_by_scope(trace, v))]
    return [each for each in updates if any(each.time < node.time and each.graph is node.graph for node in listings)]


def _require_no_later_slots(trace: Trace, updates: list[Node], keepers: list[Node]) -> None:
    """TensorFlow's own list stands for the slots of all optimizers made so far, even those with no update yet."""
    first_updates = {given: each for each in reversed(updates) for given in each.inputs if given.kind is Kind.OPTIMIZER}
    for keeper in (keeper for keeper in keepers if not keeper.at.speculative):
        listed = next((given for given in keeper.inputs if _listing_function(trace, given)), keeper)
        call = listed.syntax
        if not isinstance(call, ast.Call) or not any(
            optimizer.time < listed.time < update.time and not update.at.speculative and not update.excludes(listed)
            for optimizer, update in first_updates.items()
        ):
            continue
        is_bare = listed.name == "train.Saver" and not call.args and not argument(call, 0, "var_list")
        is_own_list = listed is not keeper and last_word(parents_in(listed.at.module.tree)[call]) != "list"
        if is_bare or is_own_list:
            raise Prepare([ListNow(listed.at.module, call, is_bare)])


def makes_slots(node: Node) -> bool:
    optimizers = (given for given in node.inputs if given.kind is Kind.OPTIMIZER)
    return node.name in ("minimize", "apply_gradients") and any(not HAS_NO_SLOTS.search(o.name) for o in optimizers)


def _listing_function(trace: Trace, listed: Node) -> str:
    """The function that gave this list, if it is one of global variables."""
    call = listed.syntax
    if listed.at.speculative or not isinstance(call, ast.Call) or call not in trace.calls:
        return ""
    name = getattr(resolve(trace.calls[call][1]), "name", "")
    key = argument(call, 0, "key") if name == "get_collection" else None
    return name if name in LISTS_GLOBALS or (key and GLOBAL_KEY.search(ast.unparse(key))) else ""


def _is_by_scope(trace: Trace, listed: Node) -> bool:
    name, call = _listing_function(trace, listed), listed.syntax
    return bool(name) and isinstance(call, ast.Call) and bool(argument(call, name == "get_collection", "scope"))


def _needs_slots(trace: Trace, listed: Node, keepers: list[Node]) -> bool:
    if "slots_of" in listed.details:
        return True
    call, name = listed.syntax, _listing_function(trace, listed)
    if not name or not isinstance(call, ast.Call):
        return False
    parents = parents_in(trace.calls[call][0].tree)
    user = parents[parents[call]] if isinstance(parents[call], ast.keyword) else parents[call]
    holders = [keeper for keeper in keepers if listed in keeper.inputs]
    is_whole = len(call.args) + len(call.keywords) == (name == "get_collection")
    # A saver or an initializer that is handed TensorFlow's own list finds the slots later, by itself.
    if any(holder.syntax is user for holder in holders) and (is_whole or not name.startswith("contrib")):
        return False
    return is_whole or bool(holders) or _is_computed_with(trace, listed)


def _is_computed_with(trace: Trace, listed: Node) -> bool:
    """Whether each member is fetched, or clipped or the like. Pairing two lists drops the slots of one."""
    if any(listed in fetch.nodes for site in trace.sites for fetch in site.fetches):
        return True
    users = (node for node in trace.of_kind(Kind.TENSOR, Kind.OPERATION) if listed in node.inputs)
    if all(node.name in ONLY_DIFFERENTIATE for node in users):
        return False
    sources = (ancestors([node]) for node in trace.nodes if node.name == "assign" and node.time > listed.time)
    return not any(listed in found and sum(node.name == "listed" for node in found) > 1 for found in sources)


def lists_before_slots(trace: Trace, listed: Node) -> bool:
    """Whether a trace that lists the global variables would compute with slots that TensorFlow 1 made only later."""
    if not _listing_function(trace, listed):
        return False
    later = (node for node in trace.of_kind(Kind.OPERATION) if node.time > listed.time and not node.at.speculative)
    has_later = any(makes_slots(node) or any(given.kind is Kind.EMA for given in node.inputs) for node in later)
    return has_later and _is_computed_with(trace, listed)
