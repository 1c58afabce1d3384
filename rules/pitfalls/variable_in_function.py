"""A `tf.function` may make variables on its first trace only: https://www.tensorflow.org/guide/function"""

import ast

from migrator.rules.pitfalls.view import Hits, View

CODE = "MG307"
TRIGGER = r"function(?<=[.@]function)\b"
ADVICE = "Make the variable outside the function, or only while it is still None."


def find(view: View) -> Hits:
    for function, node in view.traced_statements(conditional=False):
        guarded = any(isinstance(each, ast.If) and isinstance(each.body[-1], ast.Return) for each in function.body)
        if isinstance(node, ast.Call) and view.path(node) == "tf.Variable" and not guarded:
            yield node, f"the tf.function `{function.name}` makes a new variable at every trace, which fails"
