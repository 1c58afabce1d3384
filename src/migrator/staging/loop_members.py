"""Asks for `for part in parts: sess.run(part)` to fetch `parts[index]`, which a step can look up for itself."""

import ast

from migrator.analysis.collections import is_set
from migrator.analysis.syntax import last_word, names_in, path_root
from migrator.analysis.trace import Load, Occurrence, cells_of
from migrator.analysis.values import Node, Sequence, Table, Value, options
from migrator.project.trees import nodes_under
from migrator.staging.layout import Layout
from migrator.staging.model import Code, Unit
from migrator.staging.requests import FetchByIndex


def by_position(layout: Layout, code: Code, load: Load) -> FetchByIndex | None:
    """None unless a fetch reads a member of a loop that leaves its containers and its own names alone."""
    loop = load.writers[0].at if len(load.writers) == 1 else None
    if isinstance(code, Unit) or not (loop and loop.frame is load.frame and loop.covers(load.time)):
        return None
    if not isinstance(loop.statement, ast.For) or not _is_left_alone(layout, loop, load.writers[0].time):
        return None
    walked = _unsorted(loop.statement.iter)
    key, containers = _containers(loop.statement.target, walked)
    is_keyed = last_word(walked) == "items"
    usable = {
        name: (_as_indexed(members), part)
        for name, (members, part) in containers.items()
        if path_root(_whole(members))
        and name in loop.frame.cells
        and layout.bears(loop.frame.cells[name].at(load.time))
        if all(_can_be_indexed(value, is_keyed=is_keyed) for _, value in layout.trace.values[_whole(members)])
    }
    cells = (loop.frame.cells[name] for name in [key, *usable] if name in loop.frame.cells)
    if any(loop.covers(store.time) and store.at is not loop for cell in cells for store in cell.stores):
        return None
    fetches = (site.fetch for site in layout.trace.sites if site.frame is loop.frame and loop.covers(site.time))
    names = (node for fetch in fetches for node in nodes_under(fetch) if isinstance(node, ast.Name))
    reads = {name: usable[name.id] for name in names if name.id in usable}
    members = tuple((name, *place) for name, place in reads.items())
    return FetchByIndex(loop.module, loop.statement, members, key) if load.syntax in reads else None


def _unsorted(iterable: ast.expr) -> ast.expr:
    """The order of a dict's items makes no difference to a lookup by their keys."""
    match iterable:
        case ast.Call(ast.Name("sorted" | "list"), [ast.Call(ast.Attribute(attr="items")) as items], []):
            return items
    return iterable


def _whole(members: ast.expr) -> ast.expr:
    """The list under `reversed`, or under a slice with literal bounds."""
    match members:
        case ast.Call(ast.Name("reversed"), [whole], []):
            return whole
        case ast.Subscript(whole, ast.Slice() as bounds) if not names_in(bounds):
            return whole
    return members


def _as_indexed(members: ast.expr) -> str:
    return f"{ast.unparse(_whole(members))}[::-1]" if isinstance(members, ast.Call) else ast.unparse(members)


def _containers(target: ast.expr, iterable: ast.expr) -> tuple[str, dict[str, tuple[ast.expr, str]]]:
    """The loop's own name for the index, if it has one, and for each other name its container and its part of a row."""
    match target, iterable:
        case ast.Tuple([ast.Name(id=key), ast.Name(id=name)]), ast.Call(ast.Attribute(table, "items"), []):
            return key, {name: (table, "")}
        case ast.Tuple([ast.Name(id=key), inner]), ast.Call(ast.Name("enumerate"), [walked], []):
            return key, _containers(inner, walked)[1]
        case ast.Tuple(names), ast.Call(ast.Name("zip"), walked) if len(names) == len(walked):
            pairs = zip(names, walked, strict=True)
            return "", {name.id: (each, "") for name, each in pairs if isinstance(name, ast.Name)}
        case ast.Tuple(names), _ if all(isinstance(name, ast.Name) for name in names):
            return "", {last_word(name): (iterable, f"[{index}]") for index, name in enumerate(names)}
        case ast.Name(id=name), _:
            return "", {name: (iterable, "")}
    return "", {}


def _is_left_alone(layout: Layout, loop: Occurrence, first_pass: int) -> bool:
    walked = (event for event in layout.trace.events[loop.start : first_pass] if isinstance(event, Load))
    cells = (cell for read in walked if read.at is loop for group in cells_of(read) for cell in group)
    return not any(loop.covers(store.time) for cell in cells for store in cell.stores)


def _can_be_indexed(container: Value, *, is_keyed: bool) -> bool:
    if is_keyed:
        return all(isinstance(option, Table) for option in options(container))
    return all(
        isinstance(option, Node) or (isinstance(option, Sequence) and _has_positions(option))
        for option in options(container)
    )


def _has_positions(members: Sequence) -> bool:
    is_view = isinstance(members.syntax, ast.Call) and last_word(members.syntax) in ("keys", "values", "items")
    return not (members.is_lazy or is_view or is_set(members))
