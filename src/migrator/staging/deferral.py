"""Tells which updates can become functions, so that only the steps that want them perform them."""

import ast

from migrator.analysis.syntax import last_word
from migrator.analysis.trace import LOOPS, cells_of
from migrator.analysis.values import Node, literal_text, nodes_in
from migrator.project.trees import nodes_under, parents_in
from migrator.staging.links import Links


def can_wait(links: Links, update: Node) -> bool:
    """Whether an update can be a function: it is only stored, and nothing changes its arguments afterwards."""
    if is_from_the_queue(links, update):
        return _is_only_stored(links, update) or _is_only_grouped(update)
    users = [other for other in links.layout.trace.nodes if update in other.inputs]
    return update.effect and all(user.name == "add_to_collection" for user in users) and _is_only_stored(links, update)


def is_from_the_queue(links: Links, node: Node) -> bool:
    """`UPDATE_OPS`, or a group of just those. Each happens once, so any number of operations may ask for it."""
    if node.name == "group" and last_word(node.syntax) == "group" and node.inputs:
        return all(given.syntax in links.layout.choices.deferred and _lists_updates(given) for given in node.inputs)
    return _lists_updates(node)


def _lists_updates(node: Node) -> bool:
    return node.name == "get_collection" and literal_text(node.details.get("key")) == "update_ops"


def _is_only_grouped(updates: Node) -> bool:
    parents = parents_in(updates.at.module.tree)
    user = parents[updates.syntax]
    return last_word(parents[user] if isinstance(user, ast.Starred) else user) == "group"


def _is_only_stored(links: Links, update: Node) -> bool:
    trace = links.layout.trace
    if not isinstance(update.syntax, ast.Call) and _is_in_a_loop(update):
        return False  # It would be a lambda, which reads the loop's names too late.
    parents = parents_in(update.at.module.tree)
    holder = parents.get(update.syntax)
    # An assignment beside its placeholder reads better as a loader.
    while isinstance(holder, ast.Tuple | ast.List | ast.Dict) and update.name != "assign":
        holder = parents[holder]
    match holder:
        case ast.Call(func=callee):
            is_stored = last_word(callee) in ("append", "add_to_collection", *["extend"] * _lists_updates(update))
        case parent:
            is_stored = isinstance(parent, ast.Assign | ast.Return | ast.Expr | ast.ListComp | ast.DictComp)
    if update.name == "get_collection" and not _lists_updates(update) and _is_joined_to_a_list(links, update):
        return False
    parts = nodes_under(update.syntax)
    arguments = set(parts) - {part.value for part in parts if isinstance(part, ast.Subscript)}
    given = [load for load in trace.reads if load.syntax in arguments and not load.at.speculative]
    return is_stored and all(
        store.time < load.time for load in given for cell in cells_of(load)[1] for store in cell.stores
    )


def _is_joined_to_a_list(links: Links, updates: Node) -> bool:
    """A function can be fetched in place of a list of updates, but not be added to another list."""
    for load in (load for load in links.layout.trace.reads if updates in nodes_in(load.value)):
        parents = parents_in(load.frame.module.tree)
        user = parents.get(load.syntax)
        if isinstance(parents[user] if isinstance(user, ast.IfExp) else user, ast.BinOp | ast.AugAssign | ast.Starred):
            return True
    return False


def groups_that_can_wait(links: Links, update: Node) -> list[Node]:
    """The calls of `tf.group` that alone use an update, if they and it can all be functions. Otherwise none."""
    trace = links.layout.trace
    groups = [other for other in trace.nodes if update in other.inputs]
    is_grouped = all(group.name == "group" and _can_be_a_lambda(links, group) for group in groups)
    return groups if is_grouped and update.effect and _is_only_stored(links, update) else []


def _can_be_a_lambda(links: Links, group: Node) -> bool:
    """A lambda reads its names when it is called, so nothing may change them."""
    trace, parts = links.layout.trace, set(nodes_under(group.syntax))
    cells = (cell for load in trace.reads if load.syntax in parts for found in cells_of(load) for cell in found)
    is_steady = all(store.time < group.time or store.at.speculative for cell in cells for store in cell.stores)
    is_plain = not any(type(part) is ast.Call and part is not group.syntax for part in parts)
    is_last = not any(group in other.inputs for other in trace.nodes)
    return is_steady and is_plain and is_last and not _is_in_a_loop(group) and _is_only_stored(links, group)


def _is_in_a_loop(node: Node) -> bool:
    return any(isinstance(at.statement, LOOPS) for at in node.at.enclosing())
