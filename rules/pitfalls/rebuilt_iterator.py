"""An iterator made inside the step loop starts from the first batch at every step."""

import ast
import re

from migrator.rules.pitfalls.view import Hits, View, dotted, method, names_in, stored_in, walk_scope

CODE = "MG302"
TRIGGER = r"iter(?<!\witer)\(|as_numpy_iterator|\.take\(1\)"
ADVICE = "Make the dataset and its iterator once, above the loop, or loop over the dataset itself."

# With any of these, a new iterator may well start somewhere else.
VARIES = re.compile(r"shuffle|random|sample|from_generator|list_files|make_csv_dataset|batched_features|skip")
MESSAGE = "this starts the dataset again at every step, so every step sees the first batch"


def find(view: View) -> Hits:
    for loop in view.nodes:
        if not isinstance(loop, ast.For | ast.While):
            continue
        nodes = list(walk_scope(loop.body))
        inner = [node for node in nodes if isinstance(node, ast.For | ast.While) and not _takes_one(node)]
        if inner or any(method(node) == "fit" for node in nodes):
            continue  # A loop over epochs, which may well look at the same sample each time.
        every_step = list(walk_scope(loop.body, lambda node: isinstance(node, ast.If | ast.Try)))
        varying = stored_in(ast.walk(loop.target)) if isinstance(loop, ast.For) else set()
        for node in nodes:
            if isinstance(node, ast.AugAssign) or (isinstance(node, ast.Assign) and not _is_pipeline(view, node.value)):
                varying |= stored_in(ast.walk(node))
        for node in every_step:
            if isinstance(node, ast.Call) and (helper := view.functions.get(dotted(node.func))):
                body = list(walk_scope(helper.body, lambda node: isinstance(node, ast.If | ast.Try)))
                local = {parameter.arg for parameter in helper.args.args} if names_in(node) & varying else set()
                if _restarts(view, body, local):
                    yield node, MESSAGE
        for call in _restarts(view, every_step, varying):
            yield call, MESSAGE


def _restarts(view: View, nodes: list[ast.AST], varying: set[str]) -> list[ast.expr]:
    """The places among `nodes` that take one element from a new iterator over the same data."""
    made = {dotted(node.targets[0]): node.value for node in nodes if isinstance(node, ast.Assign)}
    found = []
    for node in nodes:
        match node:
            case ast.Call(ast.Name("next"), [iterator, *_]) | ast.Call(ast.Attribute(iterator, "next" | "get_next")):
                start = made.get(dotted(iterator) or "?", iterator)
                if not (_is_iter(start) or method(start) == "as_numpy_iterator"):
                    continue
            case ast.For(iter=start) if _takes_one(node):
                pass
            case _:
                continue
        chain = _chain(view, start, set())
        steady = not any(VARIES.search(ast.unparse(link)) or names_in(link) & varying for link in chain)
        if steady and _is_pipeline(view, start):
            found.append(start)
    return found


def _chain(view: View, node: ast.expr, seen: set[str]) -> list[ast.expr]:
    """Every expression that goes into making a dataset, through names and the module's own functions."""
    name = dotted(node.func if isinstance(node, ast.Call) else node)
    sources: list[ast.expr] = []
    if name and name not in seen:
        seen.add(name)
        sources += view.assigned.get(name, [])
        for each in walk_scope(view.functions[name].body) if name in view.functions else ():
            if isinstance(each, ast.Return) and each.value:
                sources.append(each.value)
    if isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute):
        sources.append(node.func.value)
    elif isinstance(node, ast.Call) and _is_iter(node):
        sources += node.args
    return [node, *(link for source in sources for link in _chain(view, source, seen))]


def _is_pipeline(view: View, node: ast.expr) -> bool:
    return any(view.path(link).startswith("tf.data.") for link in _chain(view, node, set()))


def _is_iter(node: ast.expr) -> bool:
    return isinstance(node, ast.Call) and dotted(node.func) == "iter"


def _takes_one(node: ast.AST) -> bool:
    match node:
        case ast.For(iter=ast.Call(ast.Attribute(attr="take"), [ast.Constant(1)])):
            return True
    return False
