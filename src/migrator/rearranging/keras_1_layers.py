"""Layers written as in Keras 1, which standalone Keras accepted up to 2.3."""

import ast
import re

from migrator.analysis.syntax import has_starred
from migrator.edits.editor import Editor
from migrator.tfapi.tables import table

CONVOLUTION = re.compile(r"Conv(olution)?2D")
DATA_FORMATS = {"tf": "channels_last", "th": "channels_first"}


def renames_for(call: ast.Call, layer: str) -> dict[str, str]:
    """The old keywords of a call that have an equal, with their present names."""
    known = {
        old: new
        for pattern, renames in table("keras_2.toml")["keras_1"].items()
        if re.fullmatch(pattern, layer)
        for old, new in renames.items()
    }
    return {
        keyword.arg: known[keyword.arg]
        for keyword in call.keywords
        if keyword.arg and keyword.arg in known and not has_starred(call)
        if keyword.arg != "dim_ordering" or getattr(keyword.value, "value", None) in DATA_FORMATS
    }


def may_list_kernel_sides(call: ast.Call, layer: str) -> bool:
    """`Conv2D(32, 3, 3)` had a kernel of 3 by 3. From Keras 2.4 on, the last number is the stride."""
    is_long = bool(CONVOLUTION.fullmatch(layer)) and len(call.args) == 3 and not has_starred(call)
    return is_long and not any(isinstance(side, ast.Tuple | ast.List) for side in call.args[1:])


def respell_values(editor: Editor, call: ast.Call, layer: str) -> None:
    if may_list_kernel_sides(call, layer):
        rows, columns = call.args[1:]
        editor.replace_span(editor.span(rows)[0], editor.span(columns)[1], editor.filled("({}, {})", rows, columns))
    for keyword in call.keywords:
        if keyword.arg == "dim_ordering" and (new := DATA_FORMATS.get(getattr(keyword.value, "value", ""))):
            editor.replace(keyword.value, editor.quote + new + editor.quote)
