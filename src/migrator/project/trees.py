"""Walks syntax trees. Every stage walks the same trees, so what a walk finds is kept on their nodes."""

import ast
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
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
        # Most nodes are of these few kinds.
        if kind is ast.Name or kind is ast.Constant:
            node._children = ()
            continue
        if kind is ast.Attribute or kind is ast.keyword or kind is ast.Expr:
            inner: Sequence[ast.AST] = (node.value,)
        elif kind is ast.Call:
            inner = [node.func, *node.args, *node.keywords]
        elif kind is ast.Assign:
            inner = [*node.targets, node.value]
        elif kind is ast.BinOp:
            inner = (node.left, node.right)
        elif kind is ast.List or kind is ast.Tuple:
            inner = node.elts
        elif kind is ast.Subscript:
            inner = (node.value, node.slice)
        else:
            inner = _in_fields(node)
        node._children = inner
        found += inner
    return found


def _in_fields(node: ast.AST) -> list[ast.AST]:
    found = []
    kind: Any = type(node)
    for name in _fields(kind):
        held = getattr(node, name, None)
        if type(held) is list:
            for item in held:
                if isinstance(item, ast.AST):
                    found.append(item)
        elif held is not None and isinstance(held, ast.AST):
            found.append(held)
    return found


def children(node: Any) -> Sequence[ast.AST]:
    """`ast.iter_child_nodes` without operators and the load and store markers."""
    try:
        listed: Sequence[ast.AST] = node._children
    except AttributeError:
        nodes_under(node)
        listed = node._children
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


def nodes_up_to(roots: Iterable[ast.AST], closed: frozenset[type[ast.AST]]) -> list[ast.AST]:
    """The nodes under `roots`, depth first from the last, without the insides of the `closed` kinds."""
    found: list[ast.AST] = []
    pending: list[Any] = list(roots)
    for root in pending:
        children(root)  # Has them listed all the way down.
    while pending:
        node = pending.pop()
        found.append(node)
        if type(node) not in closed:
            pending += node._children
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
    found: list[N] = []
    for kind in kinds:
        found += _by_type(tree)[kind]
    return found


def imports_in(tree: ast.Module) -> list[ast.Import | ast.ImportFrom]:
    return [*nodes_of(tree, ast.Import), *nodes_of(tree, ast.ImportFrom)]


def functions_in(tree: ast.Module) -> list[ast.FunctionDef | ast.AsyncFunctionDef]:
    return [*nodes_of(tree, ast.FunctionDef), *nodes_of(tree, ast.AsyncFunctionDef)]


@remembered
def parents_in(tree: ast.Module) -> dict[ast.AST, ast.AST]:
    nodes: list[Any] = _all_nodes(tree)
    return {child: node for node in nodes for child in node._children}
