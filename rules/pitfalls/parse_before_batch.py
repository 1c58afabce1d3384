"""Parsing a batch of records in one op is faster than parsing each and then batching."""

import ast

from migrator.analysis.syntax import argument
from migrator.rules.pitfalls.view import Hits, View, dotted, method

CODE = "MG402"
TRIGGER = r"parse_single_example"
ADVICE = "Call `batch` first, and parse with `tf.io.parse_example`."

# Ops that treat a batch as they treat one record. Anything else, such as decoding an image, may not.
BATCHABLE = ("parse_single_example", "FixedLenFeature", "cast", "decode_raw", "one_hot")
IN_BETWEEN = ("shuffle", "repeat", "cache", "prefetch")


def find(view: View) -> Hits:
    for call in view.calls:
        if method(call) == "batch" and (mapped := _map_before(view, call)):
            given = argument(mapped, 0, "map_func")
            parser = given and view.functions.get(dotted(given), given)
            calls = [view.path(node) for node in ast.walk(parser) if isinstance(node, ast.Call)] if parser else []
            if any(name.endswith(BATCHABLE[0]) for name in calls) and all(name.endswith(BATCHABLE) for name in calls):
                yield mapped, "records are parsed one at a time, then batched"


def _map_before(view: View, call: ast.Call) -> ast.Call | None:
    assert isinstance(call.func, ast.Attribute)
    source = call.func.value
    earlier = [value for value in view.assigned.get(dotted(source), []) if value.lineno < call.lineno]
    source = max(earlier, key=lambda value: value.lineno, default=source)
    if not isinstance(source, ast.Call):
        return None
    if method(source) in IN_BETWEEN:
        return _map_before(view, source)
    return source if method(source) == "map" else None
