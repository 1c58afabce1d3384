"""Walks syntax trees. Every stage walks the same trees, so what a walk finds is kept on their nodes."""

import ast
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import cache, wraps
from typing import Any, TypeVar

N = TypeVar("N", bound=ast.AST)
T = TypeVar("T")

PLAIN_FIELDS = frozenset(
    {"ctx", "op", "ops", "id", "attr", "arg", "asname", "module", "level", "kind", "conversion", "type_comment"}
)


def remembered(question: Callable[[N], T]) -> Callable[[N], T]:
    """Keeps the answer on the node, so that it goes when the tree does."""
    key = f"_{question.__name__}"

    @wraps(question)
    def ask(node: N) -> T:
        known: dict[str, T] = node.__dict__
        if key not in known:
            known[key] = question(node)
        return known[key]

    return ask


@cache
def _fields(kind: type[ast.AST]) -> tuple[str, ...]:
    return tuple(name for name in kind._fields if name not in PLAIN_FIELDS)


def _list_children(root: ast.AST) -> list[ast.AST]:
    found: list[Any] = [root]
    for node in found:
        kind: Any = type(node)
        # Most nodes are of these four kinds.
        if kind is ast.Name or kind is ast.Constant:
            inner: Sequence[ast.AST] = ()
        elif kind is ast.Attribute:
            inner = (node.value,)
        elif kind is ast.Call:
            inner = (node.func, *node.args, *node.keywords)
        else:
            inner = []
            for name in _fields(kind):
                held = getattr(node, name, None)
                if type(held) is list:
                    inner += [item for item in held if isinstance(item, ast.AST)]
                elif isinstance(held, ast.AST):
                    inner.append(held)
        node._children = inner
        found += inner
    return found


def children(node: Any) -> Sequence[ast.AST]:
    """`ast.iter_child_nodes` without operators and the load and store markers."""
    if not hasattr(node, "_children"):
        nodes_under(node)
    listed: Sequence[ast.AST] = node._children
    return listed


def nodes_under(root: ast.AST) -> list[ast.AST]:
    """A node and all that it holds, breadth first."""
    if type(root) is ast.Module:
        return _all_nodes(root)
    if not hasattr(root, "_children"):
        return _list_children(root)
    found: list[Any] = [root]
    for node in found:
        found += node._children
    return found


@remembered
def _all_nodes(tree: ast.Module) -> list[ast.AST]:
    return _list_children(tree)


@remembered
def _by_type(tree: ast.Module) -> dict[type[ast.AST], list[Any]]:
    found = defaultdict(list)
    for node in _all_nodes(tree):
        found[type(node)].append(node)
    return found


def nodes_of(tree: ast.Module, *kinds: type[N]) -> list[N]:
    """A module's nodes of these exact types, one type after another."""
    return [node for kind in kinds for node in _by_type(tree)[kind]]


def imports_in(tree: ast.Module) -> list[ast.Import | ast.ImportFrom]:
    return [*nodes_of(tree, ast.Import), *nodes_of(tree, ast.ImportFrom)]


def functions_in(tree: ast.Module) -> list[ast.FunctionDef | ast.AsyncFunctionDef]:
    return [*nodes_of(tree, ast.FunctionDef), *nodes_of(tree, ast.AsyncFunctionDef)]


@remembered
def parents_in(tree: ast.Module) -> dict[ast.AST, ast.AST]:
    nodes: list[Any] = _all_nodes(tree)
    return {child: node for node in nodes for child in node._children}
