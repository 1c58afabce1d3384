"""Works out what a test of `tf.__version__` gives, without running anything of the user's."""

import ast
import operator
import re
from typing import Any, NamedTuple, cast

from migrator.analysis.syntax import binders_of, dotted_name, imported_path, last_word
from migrator.project.trees import nodes_under, parents_in

SPELLINGS = ("__version__", ".VERSION")
VERSION = re.compile(r"(tf|tensorflow)(\.compat\.v1)?\.(__version__|(version\.)?VERSION)")
OLD, NEW = "1.15.5", "2.22.0"
FUNCTIONS: dict[str, Any] = {"int": int, "float": float, "str": str, "tuple": tuple, "list": list, "map": map}
CLASSES = frozenset({"LooseVersion", "StrictVersion", "parse_version", "Version", "parse"})
READERS = CLASSES | {"match", "search", "findall", "split"}
FAILURES = (TypeError, ValueError, LookupError, RecursionError)
METHODS = frozenset({"split", "rsplit", "partition", "rpartition", "startswith", "join", "find", "rfind", "replace"})
COMPARISONS: dict[type[ast.cmpop], Any] = {
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.In: lambda part, whole: part in whole,
    ast.NotIn: lambda part, whole: part not in whole,
}


class Outcomes(NamedTuple):
    on_tf1: bool
    on_tf2: bool


def outcomes_of(tree: ast.Module, test: ast.expr) -> Outcomes | None:
    """None unless the test asks for the version, and for nothing else."""
    try:
        old, new = _Evaluation(tree, OLD), _Evaluation(tree, NEW)
        found = Outcomes(bool(old.value(test)), bool(new.value(test)))
    except FAILURES:
        return None
    return found if old.has_asked else None


def is_taken_apart(tree: ast.Module, code: ast.AST) -> bool:
    """Whether this is the version's text, and is looked into rather than shown or kept."""
    match parents_in(tree).get(code):
        case ast.Subscript() | ast.Attribute() | ast.Compare():
            pass
        case ast.Call(callee) if last_word(callee) in READERS or _looks_into_text(tree, callee):
            pass
        case _:
            return False
    try:
        is_read = isinstance(code, ast.Name | ast.Attribute) and type(code.ctx) is ast.Load
        return is_read and (asked := _Evaluation(tree, OLD)).value(cast(ast.expr, code)) == OLD and asked.has_asked
    except FAILURES:
        return False


def _looks_into_text(tree: ast.Module, callee: ast.expr) -> bool:
    """Whether this is a function of the module's that splits, indexes or compares something."""
    functions = binders_of(tree, callee.id) if type(callee) is ast.Name else []
    parts = (part for function in functions if type(function) is ast.FunctionDef for part in nodes_under(function))
    return any(isinstance(part, ast.Subscript | ast.Compare) or last_word(part) in READERS for part in parts)


class _Evaluation:
    def __init__(self, tree: ast.Module, version: str) -> None:
        self.tree, self.version, self.has_asked = tree, version, False

    def value(self, node: ast.expr | None) -> Any:
        match node:
            case None:
                return None
            case _ if self._is_version(node):
                self.has_asked = True
                return self.version
            case ast.Name("int"):
                return int
            case ast.Name(name):
                return self._named(name)
            case ast.Tuple(items):
                return tuple(map(self.value, items))
            case ast.Subscript(whole, ast.Slice(lower, upper, None)):
                return self.value(whole)[self.value(lower) : self.value(upper)]
            case ast.Subscript(whole, index):
                return self.value(whole)[self.value(index)]
            case ast.UnaryOp(ast.Not(), operand):
                return not self.value(operand)
            case ast.BoolOp(joined_by, parts):
                return (all if isinstance(joined_by, ast.And) else any)([self.value(part) for part in parts])
            case ast.Compare(left, comparisons, others):
                sides = [self.value(side) for side in (left, *others)]
                return all(COMPARISONS[type(each)](*sides[at : at + 2]) for at, each in enumerate(comparisons))
            case ast.Call(callee, [version], []) if last_word(callee) in CLASSES:
                return [int(part) for part in re.findall(r"\d+", self.value(version))]
            case ast.Call(ast.Name(name), given, []):
                return FUNCTIONS[name](*map(self.value, given))
            case ast.Call(ast.Attribute(text, name), given, []) if name in METHODS:
                return getattr(str, name)(self.value(text), *map(self.value, given))
        assert node
        return ast.literal_eval(node)

    def _is_version(self, path: ast.AST) -> bool:
        return bool(VERSION.fullmatch(imported_path(self.tree, path) or dotted_name(path) or ""))

    def _named(self, name: str) -> Any:
        """Only a name that comes from the version is followed. Any other is a setting, which its author may change."""
        (binder,) = binders_of(self.tree, name)
        parents, inner = parents_in(self.tree), _Evaluation(self.tree, self.version)
        match parents[binder], parents.get(parents[binder]):
            case ast.Assign([_], given), _:
                found = inner.value(given)
            case ast.Tuple(targets), ast.Assign([_], given) if ast.Starred not in map(type, targets):
                found = dict(zip(targets, inner.value(given), strict=True))[cast(ast.expr, binder)]
            case _:
                raise LookupError(name)
        if not inner.has_asked:
            raise LookupError(name)
        self.has_asked = True
        return found
