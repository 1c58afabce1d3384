"""Inside a `tf.function`, tensors have no value yet: https://www.tensorflow.org/guide/function"""

import ast

from migrator.rules.pitfalls.view import Hits, View, names_in, stored_in, walk_scope

CODE = "MG306"
TRIGGER = r"function(?<=[.@]function)\b"
ADVICE = "Return the tensor and call `.numpy()` outside, or use `tf.print`."


def find(view: View) -> Hits:
    for function, node in view.traced_statements(conditional=True):
        match node:
            case ast.Call(ast.Attribute(tensor, "numpy"), []):
                # A tensor captured from outside is still eager, so only the function's own count.
                own = {each.arg for each in function.args.args} - {"self"} | stored_in(walk_scope(function.body))
                if names_in(tensor) & own or view.path(tensor).startswith("tf."):
                    yield node, f"`.numpy()` fails inside the tf.function `{function.name}`"
