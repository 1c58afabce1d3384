"""TensorFlow 1's dropout took the share to keep; TensorFlow 2's and Keras's take the share to drop."""

import ast
import re

from migrator.analysis.syntax import argument
from migrator.rules.pitfalls.view import Hits, View

CODE = "MG308"
TRIGGER = r"ropout\w*\([^)]*(?:\)[^)\n]*)*(?i:keep)"
ADVICE = "Pass `1 - keep_prob`."

KEEP_NAME = re.compile(r"(?:[\w.]*[._])?p?keep(?:_?(?:prob|rate|ratio)\w*|_\w+)?", re.IGNORECASE)


def find(view: View) -> Hits:
    for call in view.calls:
        path = view.path(call)
        if path.startswith("keras.layers.") and "Dropout" in path:
            rate = argument(call, 0, "rate")
        elif path == "tf.nn.dropout" and view.ported:
            rate = argument(call, 1, "rate")
        else:
            continue
        if rate and KEEP_NAME.fullmatch(name := ast.unparse(rate)) and not isinstance(view.value(rate), ast.BinOp):
            yield rate, f"`{name}` is passed as the share to drop"
