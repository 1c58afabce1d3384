"""Tells the expressions that plainly give a pandas frame or series. Needs no facts, so it sees into any module."""

import ast
from enum import Enum, auto

from migrator.analysis.syntax import argument, dotted_name, imported_path, scope_of, words
from migrator.project.trees import functions_in, nodes_of, nodes_under, parents_in

MAX_DEPTH = 40
MAKE_FRAMES = words("pandas.DataFrame pandas.get_dummies pandas.merge")
KEEP_THE_KIND = words(
    "abs append astype bfill clip copy diff drop drop_duplicates dropna ffill fillna head interpolate join map merge "
    "pct_change reindex rename replace reset_index sample set_index shift sort_index sort_values tail"
)
NO_COLUMNS = words("T at columns dtypes iat iloc index ix loc ndim shape size values")


class Labelled(Enum):
    FRAME = auto()
    SERIES = auto()


def labelled(tree: ast.Module, code: ast.expr) -> Labelled | None:
    return _Inference(tree).of(code)


class _Inference:
    def __init__(self, tree: ast.Module) -> None:
        self.tree = tree
        self.known: dict[ast.expr, Labelled | None] = {}
        self.open: set[ast.expr] = set()

    def of(self, code: ast.expr) -> Labelled | None:
        if code not in self.known and code not in self.open and len(self.open) < MAX_DEPTH:
            self.open.add(code)
            self.known[code] = self._infer(code)
            self.open.discard(code)
        return self.known.get(code)

    def _infer(self, code: ast.expr) -> Labelled | None:
        match code:
            case ast.Call(callee) if (name := imported_path(self.tree, callee)).startswith("pandas."):
                return self._made_by(name, code)
            case ast.Call(ast.Attribute(owner, method)) if method in KEEP_THE_KIND:
                return self.of(owner)
            case ast.Subscript(ast.Attribute(owner, "iloc" | "loc"), index):
                indices = index.elts if type(index) is ast.Tuple else [index]
                return self.of(owner) if all(map(_picks_several, indices)) else None
            case ast.Subscript(owner, ast.Constant(str())):
                return Labelled.SERIES if self.of(owner) is Labelled.FRAME else None
            case ast.Subscript(owner, index):
                return self.of(owner) if _picks_several(index) else None
            case ast.Attribute(owner, name) if name not in NO_COLUMNS and self.of(owner) is Labelled.FRAME:
                return Labelled.SERIES
            case ast.BinOp(left, _, right):
                return next((kind for kind in Labelled if kind in (self.of(left), self.of(right))), None)
        # `self.table = self.table.drop(...)` leaves it what the other assignments make it.
        sources = _sources(self.tree, code)
        sources = [each for each in sources if not _derives_from(each, code)] or sources
        kinds = set(map(self.of, sources))
        return kinds.pop() if len(kinds) == 1 else None

    def _made_by(self, function: str, call: ast.Call) -> Labelled | None:
        if function == "pandas.concat":
            members = getattr(argument(call, 0, "objs"), "elts", ())
            return Labelled.FRAME if Labelled.FRAME in map(self.of, members) else None
        if function.startswith("pandas.read_"):
            return None if any(each.arg in ("chunksize", "squeeze") for each in call.keywords) else Labelled.FRAME
        return Labelled.FRAME if function in MAKE_FRAMES else Labelled.SERIES if function == "pandas.Series" else None


def _derives_from(source: ast.expr, path: ast.expr) -> bool:
    match source:
        case ast.Call(ast.Attribute(ast.Attribute() as owner, method)) if method in KEEP_THE_KIND:
            return dotted_name(owner) == dotted_name(path)
    return False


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
