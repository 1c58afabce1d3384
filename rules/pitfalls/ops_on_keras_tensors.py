"""Keras 3's symbolic tensors are not TensorFlow's: https://keras.io/guides/migrating_to_keras_3/"""

import ast

from migrator.rules.pitfalls.view import Hits, View, dotted, stored_in, walk_scope

CODE = "MG305"
TRIGGER = r"Input\("
ADVICE = "Use the `keras.ops` function of the same name, or call it inside a layer."

NOT_OPS = ("tf.nest.", "tf.is_", "tf.Tensor", "tf.function", "tf.print", "tf.compat.", "tf.contrib.")


def find(view: View) -> Hits:
    if not view.ported or view.mentions(r"tf_keras|TF_USE_LEGACY_KERAS"):
        return
    for scope in view.scopes:
        symbolic: set[str] = set()
        for statement in walk_scope(scope.body):
            if isinstance(statement, ast.Assign | ast.Return | ast.Expr) and statement.value:
                for node in walk_scope([statement.value]) if symbolic else ():
                    if isinstance(node, ast.Call) and _is_op(view, node) and _takes(view, node, symbolic):
                        yield node, f"`{dotted(node.func)}` fails on a Keras 3 symbolic tensor"
            if isinstance(statement, ast.Assign):
                made = _is_symbolic(view, statement.value, symbolic)
                symbolic -= stored_in(walk_scope(statement.targets))
                symbolic |= {dotted(statement.targets[0])} - {""} if made else set()


def _is_op(view: View, call: ast.Call) -> bool:
    return view.path(call).startswith("tf.") and not view.path(call).startswith(NOT_OPS)


def _takes(view: View, call: ast.Call, symbolic: set[str]) -> bool:
    return any(_is_symbolic(view, each, symbolic) for each in (*call.args, *(named.value for named in call.keywords)))


def _is_symbolic(view: View, node: ast.expr, symbolic: set[str]) -> bool:
    match node:
        case ast.Call(func=callee):
            if view.path(node) in ("keras.Input", "keras.layers.Input"):
                return True
            layer = view.path(view.value(callee)).startswith("keras.")
            return layer and _takes(view, node, symbolic)
        case ast.BinOp(left=left, right=right):
            return _is_symbolic(view, left, symbolic) or _is_symbolic(view, right, symbolic)
        case ast.List(elts=items) | ast.Tuple(elts=items):
            return any(_is_symbolic(view, item, symbolic) for item in items)
        case ast.Subscript(value=value):
            return _is_symbolic(view, value, symbolic)
    return dotted(node) in symbolic
