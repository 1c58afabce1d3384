"""`record_defaults` sets each column's type, and TensorFlow never mixes types by itself."""

import ast
from collections.abc import Mapping

from migrator.analysis.syntax import argument
from migrator.rules.pitfalls.view import Hits, View, dotted, walk_scope

CODE = "MG304"
TRIGGER = r"decode_csv"
ADVICE = "Write the default in the type that the column is used as (`[0.0]` for a float), or cast the column."

Columns = list[type | None]
MAX_COLUMNS = 10_000


def find(view: View) -> Hits:
    for scope in view.scopes:
        known: dict[str, Columns] = {}  # The columns that each name holds.
        for statement in walk_scope(scope.body):
            if isinstance(statement, ast.Assign | ast.Return | ast.Expr) and statement.value:
                for node in walk_scope([statement.value]) if known else ():
                    yield from _clashes(view, node, known)
            if isinstance(statement, ast.Assign):
                _bind(view, statement, known)


def _bind(view: View, statement: ast.Assign, known: dict[str, Columns]) -> None:
    value, target = statement.value, statement.targets[0]
    columns = _selected(value, known)
    if isinstance(value, ast.Call) and view.path(value).endswith(".decode_csv"):
        defaults = argument(value, 1, "record_defaults")
        columns = _defaults(view.value(defaults)) if defaults else []
    for node in ast.walk(target):
        known.pop(dotted(node), None)
    if isinstance(target, ast.Name) and columns:
        known[target.id] = columns
    elif isinstance(target, ast.Tuple | ast.List) and len(target.elts) == len(columns):
        known |= {dotted(each): [kind] for each, kind in zip(target.elts, columns, strict=True) if dotted(each)}


def _clashes(view: View, node: ast.AST, known: Mapping[str, Columns]) -> Hits:
    match node:
        case ast.Call(args=[values, *_]) if view.path(node).startswith("tf.") and view.path(node).endswith(".stack"):
            kinds = _selected(values, known)
        case ast.BinOp(left=left, right=right):
            sides = [[float] if _is_fraction(side) else _selected(side, known) for side in (left, right)]
            if any(len(side) != 1 for side in sides):
                return
            kinds = [*sides[0], *sides[1]]
        case _:
            return
    if len(names := sorted({kind.__name__ for kind in kinds if kind})) > 1:
        yield node, f"`record_defaults` makes this mix {' and '.join(names)} values, which fails"


def _is_fraction(node: ast.expr) -> bool:
    return isinstance(node, ast.Constant) and isinstance(node.value, float)


def _selected(node: ast.expr, known: Mapping[str, Columns]) -> Columns:
    match node:
        case ast.Name(id=name):
            return known.get(name, [])
        case ast.List(elts=items) | ast.Tuple(elts=items):
            return [kind for item in items for kind in _selected(item, known)]
        case ast.Subscript(value=value, slice=index):
            columns = _selected(value, known)
            try:
                if isinstance(index, ast.Slice):
                    parts = (index.lower, index.upper, index.step)
                    bounds = [ast.literal_eval(part) if part else None for part in parts]
                    return columns[slice(*bounds)]
                return [columns[ast.literal_eval(index)]]
            except (ValueError, TypeError, IndexError):
                pass  # An index that isn't a literal.
    return []


def _defaults(node: ast.expr) -> Columns:
    match node:
        case ast.List(elts=items) | ast.Tuple(elts=items) if not any(isinstance(x, ast.Starred) for x in items):
            return [_kind(item) for item in items]
        case ast.BinOp(left, ast.Mult(), ast.Constant(int(times))) if times < MAX_COLUMNS:
            return _defaults(left)[:MAX_COLUMNS] * times
        case ast.BinOp(left, ast.Add(), right) if all(sides := (_defaults(left), _defaults(right))):
            return sides[0] + sides[1]
    return []


def _kind(node: ast.expr) -> type | None:
    match node:
        case ast.List(elts=[inner]) | ast.UnaryOp(operand=inner):
            return _kind(inner)
        case ast.Constant(value=int() | float() | str() as value):
            return type(value)
    return None
