"""Describes the texts that an expression may give, such as `"w%d" % i`."""

import ast
import re
from collections.abc import Callable

from migrator.analysis.values import Const, Object, Value, literal_text, options

FIELD = re.compile(r"%[-\d.]*[a-z]|\{[^}]*\}")


def formatted(template: str) -> Object:
    """What `%` or `format` makes of a text."""
    return Object(prefix=re.split(r"[%{}]", template, maxsplit=1)[0])


def differs_by_prefix(text: Value, other: Value) -> bool:
    return type(text) is Object and bool(literal := literal_text(other)) and not literal.startswith(text.prefix)


def pattern_of(name: ast.expr, value_of: Callable[[ast.expr], Value]) -> str:
    """A regular expression that matches them all."""
    texts = [option.value if isinstance(option, Const) else None for option in options(value_of(name))]
    if texts and all(isinstance(text, str) for text in texts):
        return f"(?:{'|'.join(re.escape(str(text)) for text in texts)})"
    match name:
        case ast.BinOp(left, ast.Add(), right):
            return pattern_of(left, value_of) + pattern_of(right, value_of)
        case ast.JoinedStr(parts):
            return "".join(pattern_of(part, value_of) for part in parts)
        case ast.BinOp(ast.Constant(str(text)), ast.Mod()) | ast.Call(ast.Attribute(ast.Constant(str(text)), "format")):
            return ".*".join(map(re.escape, FIELD.split(text)))
    return ".*"
