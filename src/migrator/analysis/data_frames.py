"""Tells the expressions that plainly give a pandas frame or series. Needs no facts, so it sees into any module."""

import ast
from enum import Enum, auto

from migrator.analysis.syntax import argument, dotted_name, imported_path, scope_of, words
from migrator.project.trees import functions_in, nodes_of, nodes_under, parents_in

MAX_STEPS = 12
MAKE_FRAMES = words("pandas.DataFrame pandas.get_dummies pandas.merge")
KEEP_THE_KIND = words(
    "abs append astype bfill clip copy diff drop drop_duplicates dropna ffill fillna head interpolate join map merge "
    "pct_change reindex rename replace reset_index sample set_index shift sort_index sort_values tail"
)
NO_COLUMNS = words("T at columns dtypes iat iloc index ix loc ndim shape size values")


class Labelled(Enum):
    FRAME = auto()
    SERIES = auto()


def labelled(tree: ast.Module, code: ast.expr, steps: int = MAX_STEPS) -> Labelled | None:
    def of(inner: ast.expr) -> Labelled | None:
        return labelled(tree, inner, steps - 1) if steps else None

    match code:
        case ast.Call(callee, given) if (name := imported_path(tree, callee)).startswith("pandas."):
            if name == "pandas.concat":
                return Labelled.FRAME if Labelled.FRAME in map(of, getattr([*given, code][0], "elts", ())) else None
            is_whole = name.startswith("pandas.read_") and not any(
                k.arg in ("chunksize", "squeeze") for k in code.keywords
            )
            return (
                Labelled.SERIES
                if name == "pandas.Series"
                else Labelled.FRAME
                if is_whole or name in MAKE_FRAMES
                else None
            )
        case ast.Call(ast.Attribute(owner, method)) if method in KEEP_THE_KIND:
            return of(owner)
        case ast.Subscript(ast.Attribute(owner, "iloc" | "loc"), index) if of(owner) is Labelled.FRAME:
            picked = sum(
                not _picks_several(each) for each in getattr(index, "elts", [index]) if type(index) is not ast.List
            )
            return None if picked else Labelled.FRAME
        case ast.Subscript(owner, index) if kind := of(owner):
            is_column = kind is Labelled.FRAME and type(getattr(index, "value", None)) is str
            return Labelled.SERIES if is_column else kind if _picks_several(index) else None
        case ast.Attribute(owner, name) if name not in NO_COLUMNS and of(owner) is Labelled.FRAME:
            return Labelled.SERIES
        case ast.BinOp(left, _, right):
            kinds = {of(left), of(right)}
            return next((kind for kind in Labelled if kind in kinds), None)
    kinds = set(map(of, _sources(tree, code)))
    return kinds.pop() if len(kinds) == 1 else None


def is_mask(index: ast.expr) -> bool:
    match index:
        case ast.BinOp(left, ast.BitAnd() | ast.BitOr(), _) | ast.UnaryOp(ast.Invert(), left):
            return is_mask(left)
        case ast.Call(ast.Attribute(attr="isnull" | "isna" | "notnull" | "notna" | "isin")):
            return True
    return type(index) is ast.Compare


def _picks_several(index: ast.expr) -> bool:
    return type(index) in (ast.Slice, ast.List) or is_mask(index)


def _sources(tree: ast.Module, code: ast.expr) -> list[ast.expr]:
    """What a function of this module returns, or what a name was last given."""
    if type(code) is ast.Call:
        called = (each for each in functions_in(tree) if each.name == dotted_name(code.func))
        return [line.value for each in called for line in nodes_under(each) if type(line) is ast.Return and line.value]
    if not (path := dotted_name(code)):
        return []
    scope, parents = scope_of(tree, code), parents_in(tree)
    stores = [node for node in nodes_of(tree, ast.Name, ast.Attribute) if type(vars(node)["ctx"]) is ast.Store]
    stores = [node for node in stores if dotted_name(node) == path]
    own = [node for node in stores if scope_of(tree, node) is scope and _is_before(parents[node], code)]
    if own:
        return _given_to(parents, max(own, key=lambda node: node.lineno))
    names = [each.arg for each in scope.args.args] if isinstance(scope, ast.FunctionDef) else []
    if path in names:
        calls = (call for call in nodes_of(tree, ast.Call) if dotted_name(call.func) == vars(scope)["name"])
        return [argument(call, names.index(path), path) or ast.Constant(None) for call in calls]
    outer = (node for node in stores if type(node) is ast.Attribute or scope_of(tree, node) is tree is not scope)
    return [value for node in outer for value in _given_to(parents, node)]


def _is_before(binder: ast.AST, read: ast.expr) -> bool:
    return bool(vars(binder).get("lineno" if type(binder) is ast.For else "end_lineno", read.lineno) < read.lineno)


def _given_to(parents: dict[ast.AST, ast.AST], target: ast.AST) -> list[ast.expr]:
    match parents[target]:
        case ast.Assign(value=value):
            return [value]
        case ast.For(iter=ast.List(members) | ast.Tuple(members)):
            return members
    return [ast.Constant(None)]
