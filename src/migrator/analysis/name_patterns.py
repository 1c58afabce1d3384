"""Describes the texts that an expression may give, such as `"w%d" % i`."""

import ast
import re
from collections.abc import Callable

from migrator.analysis.values import Const, Value, options

FIELD = re.compile(r"%[-\d.]*[a-z]|\{[^}]*\}")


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
