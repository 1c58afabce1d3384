"""Pixels in an Int64List are larger and slower than the same pixels as bytes."""

import ast
import re

from migrator.analysis.syntax import argument
from migrator.rules.pitfalls.view import Hits, View, dotted

CODE = "MG401"
TRIGGER = r"Int64List"
ADVICE = "Store `image.astype(np.uint8).tobytes()` in a BytesList, and read it with `tf.io.decode_raw`."

PIXELS = re.compile(
    r"(?:list\()?(?:\w*_)?(?:image|img|pixel)s?(?:_(?:data|array|raw|flat))?(?:\[\w+\])?"
    r"(?:\.(?:flatten|ravel|reshape|tolist|astype)\([^()]*\))*\)?",
    re.IGNORECASE,
)


def find(view: View) -> Hits:
    helpers = {name for name, function in view.functions.items() if "Int64List" in ast.unparse(function.body[-1])}
    for call in view.calls:
        if view.path(call).endswith("train.Int64List") or ("int" in dotted(call.func) and dotted(call.func) in helpers):
            values = argument(call, 0, "value")
            if values and PIXELS.fullmatch(ast.unparse(values)):
                yield values, "pixels are stored as 64-bit integers, where bytes would do"
