"""NumPy took a list of sequences, as in `q[[range(n), actions]]`, for one index for each axis. Now it takes a tuple."""

import ast

from migrator.analysis.axes import axes_of
from migrator.analysis.syntax import last_word, words
from migrator.analysis.values import Sequence, Value, is_array, is_opaque
from migrator.project.trees import nodes_of
from migrator.staging.rewrite import Rewrite

MAKE_INDICES = words("range xrange arange slice")


def apply(rewrite: Rewrite) -> None:
    for module in rewrite.program.modules.values():
        for lookup in nodes_of(module.tree, ast.Subscript):
            index = lookup.slice
            if type(index) is ast.List and _has_several_axes(index):
                editor = rewrite.editor(module)
                start, end = editor.span(index)
                editor.replace_span(start, start + 1, "")
                editor.replace_span(end - 1, end, "")
            elif type(index) is ast.Name and _names_several_axes(rewrite.options_of(index)):
                editor = rewrite.editor(module)
                editor.replace(index, editor.filled(rewrite.builtin(module, index, "tuple") + "({})", index))
            elif module in rewrite.program.active and _may_list_arrays(rewrite, lookup):
                editor = rewrite.editor(module)
                editor.replace(index, editor.filled(rewrite.piece(module, "as_index") + "({})", index))


def _may_list_arrays(rewrite: Rewrite, lookup: ast.Subscript) -> bool:
    """An item of an array can't be told from a row, so this is settled when the program runs."""
    if type(lookup.slice) is not ast.List or not all(map(is_opaque, rewrite.options_of(lookup.value))):
        return False
    held = (value for member in lookup.slice.elts for value in rewrite.options_of(member))
    return any(is_array(each) or axes_of(each) or (type(each) is Sequence and not each.is_tuple) for each in held)


def _names_several_axes(held: list[Value]) -> bool:
    return bool(held) and all(type(each) is Sequence and _has_several_axes(each.syntax) for each in held)


def _has_several_axes(index: ast.AST) -> bool:
    match index:
        case ast.BinOp(ast.List([ast.Call(ast.Name("slice"))]), ast.Mult()):
            return True
    members = index.elts if type(index) is ast.List and len(index.elts) > 1 else []
    return any(type(each) is ast.Call and last_word(each) in MAKE_INDICES for each in members)
