"""Small questions about syntax trees."""

import ast
import re
from collections.abc import Iterable, Iterator
from functools import lru_cache

FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)
# These need no brackets before a `.` or a call.
ATOMS = (ast.Name, ast.Attribute, ast.Subscript, ast.Call)
RUNS = re.compile(r"\.(run|eval)\(")
SCOPES = (*FUNCTIONS, ast.Lambda, ast.ClassDef, *COMPREHENSIONS)


def words(listing: str) -> frozenset[str]:
    return frozenset(listing.split())


def parameters(arguments: ast.arguments) -> list[ast.arg]:
    starred = [argument for argument in (arguments.vararg, arguments.kwarg) if argument]
    return [*arguments.posonlyargs, *arguments.args, *arguments.kwonlyargs, *starred]


def children(node: ast.AST) -> list[ast.AST]:
    """`ast.iter_child_nodes` without the load and store markers, and several times as fast."""
    found: list[ast.AST] = []
    for value in node.__dict__.values():
        if value.__class__ is list:
            found += [item for item in value if isinstance(item, ast.AST)]
        elif isinstance(value, ast.AST) and not isinstance(value, ast.expr_context):
            found.append(value)
    return found


def nodes_under(root: ast.AST) -> list[ast.AST]:
    """A node and all that it holds, breadth first."""
    if isinstance(root, ast.Module):
        return [root, *parents_in(root)]
    found = [root]
    for node in found:
        found += children(node)
    return found


def own_nodes(roots: Iterable[ast.AST]) -> Iterator[ast.AST]:
    """The nodes under `roots`, without the insides of nested scopes."""
    pending = list(roots)
    while pending:
        node = pending.pop()
        yield node
        if not isinstance(node, SCOPES):
            pending.extend(children(node))


def names_bound_by(node: ast.AST) -> list[str]:
    match node:
        case ast.Name(id=name, ctx=ast.Store() | ast.Del()) | ast.arg(arg=name):
            return [name]
        case ast.FunctionDef(name=name) | ast.AsyncFunctionDef(name=name) | ast.ClassDef(name=name):
            return [name]
        case ast.alias():
            return [node.asname or node.name.partition(".")[0]]
        case ast.ExceptHandler(name=str(bound)) | ast.MatchAs(name=str(bound)) | ast.MatchStar(name=str(bound)):
            return [bound]
    return []


@lru_cache(maxsize=4096)
def declared_names(scope: ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda) -> tuple[frozenset[str], frozenset[str]]:
    """A function's local names, and the names that it declares global."""
    bound = {argument.arg for argument in parameters(scope.args)}
    outer: set[str] = set()
    global_names: set[str] = set()
    for node in own_nodes(scope.body if isinstance(scope.body, list) else [scope.body]):
        bound.update(names_bound_by(node))
        if isinstance(node, ast.Global):
            global_names.update(node.names)
        elif isinstance(node, ast.Nonlocal):
            outer.update(node.names)
    return frozenset(bound - outer - global_names), frozenset(global_names)


def dotted_name(expression: ast.AST) -> str | None:
    """`a.b.c` as text, or None for any other expression."""
    match expression:
        case ast.Name(id=name):
            return name
        case ast.Attribute(value=base, attr=name) if prefix := dotted_name(base):
            return f"{prefix}.{name}"
    return None


def path_root(expression: ast.AST) -> ast.Name | None:
    """The name that a chain of attributes and constant subscripts starts from."""
    match expression:
        case ast.Name():
            return expression
        case ast.Attribute(value=base):
            return path_root(base)
        case ast.Subscript(value=base, slice=ast.Constant() | ast.UnaryOp(operand=ast.Constant())):
            return path_root(base)
    return None


def last_word(expression: ast.AST) -> str:
    """The part of an expression that says best what it is, as an identifier."""
    match expression:
        case ast.Name(id=word) | ast.Attribute(attr=word) | ast.arg(arg=word):
            return word
        case ast.Subscript(slice=ast.Constant(value=str(key))) if key.isidentifier():
            return key
        case ast.Subscript(value=inner) | ast.Starred(value=inner) | ast.Call(func=inner):
            return last_word(inner)
    return "value"


def argument(call: ast.Call, position: int, name: str) -> ast.expr | None:
    if 0 <= position < len(call.args):
        return call.args[position]
    return next((keyword.value for keyword in call.keywords if keyword.arg == name), None)


def has_starred(call: ast.Call) -> bool:
    return any(isinstance(arg, ast.Starred) for arg in call.args) or any(kw.arg is None for kw in call.keywords)


def has_call(node: ast.AST) -> bool:
    return any(isinstance(inner, ast.Call | ast.Await | ast.Yield | ast.NamedExpr) for inner in nodes_under(node))


def blocks_of(statement: ast.AST) -> list[list[ast.stmt]]:
    """The statement lists directly under a module or compound statement."""
    blocks = [getattr(statement, "body", [])]
    blocks += [clause.body for field in ("handlers", "cases") for clause in getattr(statement, field, ())]
    blocks += [getattr(statement, field, []) for field in ("orelse", "finalbody")]
    return [block for block in blocks if block and isinstance(block, list)]


def is_main_guard(statement: ast.stmt) -> bool:
    match statement:
        case ast.If(test=ast.Compare(left=left, ops=[ast.Eq() | ast.Is()], comparators=[right])):
            return {ast.unparse(left), ast.unparse(right)} == {"__name__", "'__main__'"}
    return False


def leaves_early(statement: ast.stmt) -> bool:
    """Whether control can leave the statement by `return`, `yield`, or a jump to a loop around it."""
    if any(isinstance(node, ast.Return | ast.Yield | ast.YieldFrom) for node in own_nodes([statement])):
        return True
    return _jumps(statement)


def _jumps(statement: ast.stmt) -> bool:
    if isinstance(statement, ast.Break | ast.Continue):
        return True
    if isinstance(statement, (*SCOPES, ast.For, ast.While)):
        return False
    return any(_jumps(inner) for block in blocks_of(statement) for inner in block)


def certainly_assigned(statements: Iterable[ast.stmt]) -> set[str]:
    """The targets, as text, that are assigned on every path through the statements."""
    assigned: set[str] = set()
    for statement in statements:
        match statement:
            case ast.If(body=body, orelse=orelse):
                paths = [block for block in (body, orelse) if not (block and isinstance(block[-1], ast.Raise))]
                assigned |= set.intersection(*map(certainly_assigned, paths)) if paths else set()
            case ast.With(body=body, items=items):
                assigned |= certainly_assigned(body) | {ast.unparse(i.optional_vars) for i in items if i.optional_vars}
            case ast.Assign() | ast.AnnAssign() | ast.AugAssign():
                stored = (node for node in own_nodes([statement]) if isinstance(getattr(node, "ctx", None), ast.Store))
                assigned |= set(map(ast.unparse, stored))
    return assigned


@lru_cache(maxsize=64)
def parents_in(tree: ast.Module) -> dict[ast.AST, ast.AST]:
    parents: dict[ast.AST, ast.AST] = {}
    found: list[ast.AST] = [tree]
    for node in found:
        inner = children(node)
        found += inner
        for child in inner:
            parents[child] = node
    return parents


def statement_of(tree: ast.Module, node: ast.AST) -> ast.stmt:
    parents = parents_in(tree)
    while not isinstance(node, ast.stmt):
        node = parents[node]
    return node
