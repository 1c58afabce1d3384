"""Keeps a docstring in line with its function's parameters."""

import ast
import re

from migrator.edits.editor import Editor
from migrator.edits.spans import STRING_BREAK

LINE = f"[^{STRING_BREAK}]*"
# The heading of a list of parameters, with NumPy's underline if it has one.
HEADING = re.compile(
    rf"(?:{STRING_BREAK}[ \t]*)*{STRING_BREAK}[ \t]*(?:Args|Arguments|Parameters|Params|Inputs?):?[ \t]*"
    rf"(?:{STRING_BREAK}[ \t]*-+[ \t]*)?$"
)
# What can follow the last entry of such a list: the end of the string, or another heading.
END_OF_LIST = re.compile(
    rf"""{STRING_BREAK}[ \t]*(?:{STRING_BREAK}[ \t]*)*(?:\"\"\"|'''|(?:Returns?|Yields|Raises|Outputs?)\b)"""
)


def forget_parameters(editor: Editor, function: ast.FunctionDef | ast.AsyncFunctionDef, names: list[str]) -> None:
    """Takes out their entries, in Sphinx's, Google's or NumPy's style, and a heading that is left with none."""
    if ast.get_docstring(function) is None:
        return
    start, end = editor.span(function.body[0])
    entry = rf"{STRING_BREAK}([ \t]*)(?::param |:type |@param )?(?:{'|'.join(names)})(?: \([\w. ]+\))? ?(?::|--){LINE}"
    entries = re.compile(rf"(?:{entry}(?:{STRING_BREAK}\1[ \t]+\S{LINE})*(?={STRING_BREAK}))+")
    for found in entries.finditer(editor.text, start, end):
        heading = HEADING.search(editor.text, start, found.start())
        is_emptied = heading and END_OF_LIST.match(editor.text, found.end(), end)
        editor.replace_span(heading.start() if heading and is_emptied else found.start(), found.end(), "")
