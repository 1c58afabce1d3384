"""Tells where a value that is put aside needs a copy, and where a copy would cut it off from its other names."""

import ast
from dataclasses import replace

from migrator.analysis.syntax import last_word, text_of, words
from migrator.analysis.trace import Load, Store, cells_of
from migrator.analysis.values import (
    NONE,
    Cell,
    Const,
    Container,
    Node,
    Object,
    Partial,
    Role,
    cells_changed_in_place,
    content_cells,
    has_role,
    is_array,
    is_opaque,
    options,
)
from migrator.project.trees import nodes_under, parents_in
from migrator.staging.links import Links
from migrator.staging.model import Unit
from migrator.staging.requests import cannot_split

VIEWS = words("T ravel reshape squeeze swapaxes transpose view")


def past_getters(links: Links, unit: Unit, load: Load) -> Load:
    """A getter has to give the container itself, as its callers may change that. So its call counts as the read."""
    while isinstance(load.user, ast.Return) and cells_of(load)[1] and load.frame is not unit.frame:
        frame = load.frame
        call, events = frame.call, links.layout.trace.events[frame.start : frame.end]
        acts = any(type(each) is Node or (type(each) is Store and each.cell.born < frame.start) for each in events)
        if acts or not (frame.caller and isinstance(call, ast.expr) and (frame.direct or type(call) is ast.Attribute)):
            break
        load = replace(load, at=frame.caller, frame=frame.caller.frame, syntax=call)
    return load


def require_unchanged_if_returned(links: Links, load: Load) -> None:
    """A change that a caller makes under a name of its own would go to the copy."""
    is_returned = isinstance(load.user, ast.Return)
    if is_returned and (_is_collector(links, load, after=load.time) or _changes_under_another_name(load)):
        message = f"`{text_of(load.syntax)}` is returned by graph code, and changed afterwards"
        raise cannot_split(load.at, load.syntax, message, "Return a copy, or nothing.")


def is_way_to_graph_code(links: Links, load: Load) -> bool:
    """The `self` of `self.loss` or `self.build()`. Each trace needs the object itself, whatever is set on it."""
    member = load.user if type(load.value) is Object and load.value.cls else None
    values = links.layout.trace.values_at(member, load.at) if isinstance(member, ast.Attribute) else ()
    return any(links.layout.bears(value) or type(value) is Partial for value in values)


def is_filled_by_a_callee(load: Load, content: list[Cell]) -> bool:
    """It may travel there in a tuple or a dict of options, and a copy would take the changes away with it."""
    stores = (store for cell in content for store in cell.stores if load.time < store.time < load.at.end)
    return any(store.frame is not load.frame for store in stores) and not isinstance(load.user, ast.For | ast.If)


def is_changed_by_rows(unit: Unit, load: Load, whole: ast.expr) -> bool:
    """Whether the read gives rows of an array a name, under which the unit goes on to change them."""
    views = (load.value.overlaps or ())[1:] if type(load.value) is Object and is_array(load.value) else ()
    stores = (store for view in views for cell in cells_changed_in_place(view) for store in cell.stores)
    statement = load.at.statement
    is_walked = isinstance(statement, ast.For) and load.syntax in nodes_under(statement.iter)
    is_named = isinstance(statement, ast.Assign) and statement.value is whole and may_be_a_view(load, whole)
    return (is_walked or is_named) and any(load.time < store.time < unit.end for store in stores)


def is_aliased(links: Links, load: Load) -> bool:
    """Whether the value itself gets another name, or goes into a display through which it is then changed."""
    parents, node = parents_in(load.frame.module.tree), load.syntax
    while isinstance(user := parents[node], ast.IfExp | ast.BoolOp) and getattr(user, "test", None) is not node:
        node = user
    if isinstance(user, ast.Tuple | ast.List | ast.Dict):
        is_kept = isinstance(parents[user], ast.Assign | ast.Return)
        return is_kept and (_changes_under_another_name(load) or _is_collector(links, load))
    return isinstance(user, ast.Assign) and not any(isinstance(each, ast.Tuple | ast.List) for each in user.targets)


def _is_collector(links: Links, load: Load, after: int = -1) -> bool:
    """Whether graph code adds to a list or dict, as layers do with their weights."""
    stores = (store for cell in content_cells(load.value) for store in cell.stores if store.time > after)
    return any(links.unit_of(store.at, store.time) for store in stores)


def _changes_under_another_name(load: Load) -> bool:
    stores = (store for cell in cells_of(load)[1] for store in cell.stores if not store.at.speculative)
    return any(store.time > load.time and last_word(load.syntax) not in _words_in(store.syntax) for store in stores)


def _words_in(code: ast.AST) -> set[str]:
    return {last_word(node) for node in nodes_under(code) if isinstance(node, ast.Name | ast.Attribute)}


def may_be_a_view(load: Load, expression: ast.expr) -> bool:
    """A row of an array, or its transpose, changes with the array."""
    picks = [getattr(part, "attr", "") for part in nodes_under(expression) if part not in nodes_under(load.syntax)]
    is_pick = isinstance(expression, ast.Subscript) or last_word(expression) in VIEWS
    return is_array(load.value) and expression is not load.syntax and is_pick and "shape" not in picks


def may_lack_copy(load: Load) -> bool:
    return not all(isinstance(each, Container) or is_array(each) for each in options(load.value))


def may_change_in_place(load: Load, cells: list[Cell]) -> bool:
    """A value that may be a literal is taken for a number. Any other may be an array."""
    later = (store.at.statement for cell in cells for store in cell.stores if store.time > load.time)
    is_unknown = all(is_opaque(each) and not has_role(each, Role.DIMENSION) for each in options(load.value))
    started = (store.value for cell in cells for store in cell.stores)
    is_number = any(type(value) is Const and value is not NONE for value in started)
    return is_unknown and not is_number and any(isinstance(statement, ast.AugAssign) for statement in later)
