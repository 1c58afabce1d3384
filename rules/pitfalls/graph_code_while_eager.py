"""compat.v1's placeholders, queues and sessions need eager execution off, and importing them doesn't turn it off."""

import ast
import re
from collections.abc import Iterator

from migrator.rules.pitfalls.view import Hits, View, dotted, method, names_in, walk_scope

CODE = "MG301"
TRIGGER = r"compat\.v1|compat import v1"
ADVICE = "Convert it with `migrator fix`, or call `tf.compat.v1.disable_eager_execution()` first."

GRAPH_MODE = r"disable_eager_execution|disable_v2_behavior|as_default\(|graph_mode\("
NEEDS_GRAPH = re.compile(
    r"tf\.compat\.v1\.(?:(?:sparse_)?placeholder|train\.(?:\w*input_producer|start_queue_runners|(?:shuffle_)?batch\w*))"
)


def find(view: View) -> Hits:
    if view.mentions(GRAPH_MODE):
        return
    eager = list(_run_eagerly(view, view.module.tree.body, set()))
    for node in eager:
        if isinstance(node, ast.Call) and NEEDS_GRAPH.fullmatch(view.path(node)):
            yield node, f"`{dotted(node.func)}` fails while eager execution is on"
            return
    tensors = {
        dotted(node.targets[0])
        for node in eager
        if isinstance(node, ast.Assign)
        and view.path(node.value).startswith("tf.")
        and not _is_session(view, node.value)
    }
    sessions = {name for name, values in view.assigned.items() if any(_is_session(view, value) for value in values)}
    for node in view.nodes:
        if isinstance(node, ast.withitem) and node.optional_vars and _is_session(view, node.context_expr):
            sessions.add(dotted(node.optional_vars))
    for _ in range(2):  # Follow plain arithmetic on them a little way.
        tensors |= {
            dotted(node.targets[0])
            for node in eager
            if isinstance(node, ast.Assign) and isinstance(node.value, ast.BinOp) and names_in(node.value) & tensors
        }
    for call in view.calls:
        runs = method(call) == "run" and dotted(call.func).rpartition(".")[0] in sessions
        if runs and call.args and names_in(call.args[0]) & tensors:
            yield call, 'this runs a tensor that was made eagerly, and fails with "The Session graph is empty"'
            return


def _run_eagerly(view: View, body: list[ast.stmt], seen: set[str]) -> Iterator[ast.AST]:
    """What the script runs outside any `with Session()`, whose block builds a graph even on TensorFlow 2."""

    def in_session(node: ast.AST) -> bool:
        return isinstance(node, ast.With) and any(_is_session(view, item.context_expr) for item in node.items)

    for node in walk_scope(body, in_session):
        if view.path(node).endswith(".InteractiveSession"):
            return
        yield node
        if isinstance(node, ast.Call):
            name = "main" if view.path(node).endswith("app.run") else dotted(node.func)
            if name in view.functions and name not in seen and not view.functions[name].decorator_list:
                seen.add(name)
                yield from _run_eagerly(view, view.functions[name].body, seen)


def _is_session(view: View, node: ast.expr) -> bool:
    return view.path(node) == "tf.compat.v1.Session"
