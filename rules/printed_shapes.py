"""A shape that the program prints keeps its `?` for a size that is not known."""

import ast

from migrator.analysis.syntax import last_word
from migrator.analysis.values import Kind, Node, ancestors
from migrator.project.trees import parents_in
from migrator.staging.rewrite import Rewrite

FORMATTERS = ("print", "str", "format")


def apply(rewrite: Rewrite) -> None:
    for syntax, uses in rewrite.trace.methods.items():
        use = uses[0]
        if use.name != ("get_shape" if isinstance(syntax, ast.Call) else "shape") or syntax in rewrite.claimed:
            continue
        module = use.frame.module
        if _becomes_text(module.tree, syntax) and any(map(_may_lack_sizes, ancestors(u.receiver for u in uses))):
            editor = rewrite.editor(module)
            editor.replace(syntax, editor.filled(rewrite.piece(module, "shape_text") + "({})", syntax))


def _becomes_text(tree: ast.Module, shape: ast.expr) -> bool:
    parents = parents_in(tree)
    match parents[shape]:
        case ast.Call(callee, given):
            return shape in given and last_word(callee) in FORMATTERS
        case ast.Tuple() as members:
            return _is_interpolated(parents[members], members)
        case parent:
            return _is_interpolated(parent, shape)


def _is_interpolated(parent: ast.AST, part: ast.expr) -> bool:
    match parent:
        case ast.BinOp(ast.Constant(str(template)), ast.Mod(), right):
            return right is part and "%r" not in template
    return isinstance(parent, ast.FormattedValue) and parent.conversion != ord("r")


def _may_lack_sizes(source: Node) -> bool:
    if source.kind is not Kind.PLACEHOLDER:
        return source.name == "get_next"
    return "None" in ast.unparse(source.syntax) or not any(mark in ast.unparse(source.syntax) for mark in ("[", ", ("))
