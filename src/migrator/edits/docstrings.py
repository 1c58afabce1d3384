"""Keeps a docstring in line with its function's parameters."""

import ast
import re

from migrator.edits.editor import Editor
from migrator.edits.spans import STRING_BREAK


def forget_parameter(editor: Editor, function: ast.FunctionDef | ast.AsyncFunctionDef, name: str) -> None:
    """Takes out a parameter's entry, in Sphinx's, Google's or NumPy's style, with the lines indented under it."""
    if ast.get_docstring(function) is None:
        return
    start, end = editor.span(function.body[0])
    line = f"[^{STRING_BREAK}]*"
    entry = rf"{STRING_BREAK}([ \t]*)(?::param |:type |@param )?{name}(?: \([\w. ]+\))? ?(?::|--){line}"
    pattern = re.compile(rf"{entry}(?:{STRING_BREAK}\1[ \t]+\S{line})*(?={STRING_BREAK})")
    for found in pattern.finditer(editor.text, start, end):
        editor.replace_span(*found.span(), "")
