"""Leaves only the feed to a method that runs whatever it is given, so that each caller gets its own step.

def run(self, fetches, rows):                    def feed_for(self, rows):
    return self.sess.run(fetches, {self.x: rows})    return {self.x: rows}
model.run(model.loss, rows)                 ->   model.sess.run(model.loss, model.feed_for(rows))
"""

import ast

from migrator.analysis.programs import Program
from migrator.analysis.syntax import argument, dotted_name, names_in, own_nodes
from migrator.analysis.trace import Trace
from migrator.edits.editor import Editor
from migrator.project.module import Module
from migrator.project.trees import functions_in, nodes_under, parents_in
from migrator.rearranging.forwarders import Forwarder, replaceable_calls
from migrator.staging.names import first_free
from migrator.staging.preparation import reparsed


def with_feeds_built_apart(program: Program, trace: Trace) -> Program | None:
    """None if there is no such method."""
    editors = {module: Editor(module) for module in program.active}
    runs, taken = {site.syntax for site in trace.sites}, set[str]()
    for module in editors:
        for method in (_runner(module, function) for function in functions_in(module.tree)):
            calls = replaceable_calls(method, trace, editors) if method and method.run in runs else {}
            if method and calls and all(call.args for call in calls):
                taken = taken or {name for each in editors for name in _words(each)}
                taken.add(name := first_free("feed_for", taken))
                _return_the_feed(editors[module], method, name)
                for call, home in calls.items():
                    _run_in_place(editors[home], call, method, name)
    changed = [reparsed(editor) for editor in editors.values()]
    return program.with_modules(changed) if changed != [*editors] else None


def _words(module: Module) -> set[str]:
    return {getattr(node, "attr", None) or getattr(node, "name", "") for node in nodes_under(module.tree)} | {
        *names_in(module.tree)
    }


def _runner(module: Module, function: ast.FunctionDef | ast.AsyncFunctionDef) -> Forwarder | None:
    match function:
        case ast.FunctionDef(
            args=ast.arguments([], [own, fetches, *_] as named, defaults=defaults),
            body=[*_, ast.Return(ast.Call(ast.Attribute(attr="run"), [ast.Name(fetched), *_]) as run) as last],
            decorator_list=[],
        ) if fetched == fetches.arg and len(defaults) < len(named) - 1:
            root, _, path = (dotted_name(run.func) or "").partition(".")
            is_method = isinstance(parents_in(module.tree)[function], ast.ClassDef) and root == own.arg
            has_feed = argument(run, 1, "feed_dict") and len(run.args) + len(run.keywords) == 2
            nodes = own_nodes(function.body)
            others = [n for n in nodes if isinstance(n, ast.Return | ast.Yield) or getattr(n, "id", None) == fetched]
            sets_session = any(isinstance(n, ast.Attribute) and isinstance(n.ctx, ast.Store) for n in nodes)
            if is_method and has_feed and "__" not in path and {*others} == {last, run.args[0]} and not sets_session:
                return Forwarder(module, function, run, path, True, {})
    return None


def _return_the_feed(editor: Editor, method: Forwarder, name: str) -> None:
    function, feed = method.syntax, argument(method.run, 1, "feed_dict")
    assert feed
    own, fetches = function.args.args[:2]
    start = editor.text.index(function.name, editor.span(function)[0] + len("def"))
    editor.replace_span(start, editor.span(fetches)[1], f"{name}({editor.original(own)}")
    editor.replace(method.run, editor.original(feed))


def _run_in_place(editor: Editor, call: ast.Call, method: Forwarder, name: str) -> None:
    assert isinstance(call.func, ast.Attribute)
    model, rest = editor.original(call.func.value), [*call.args[1:], *call.keywords]
    given = ", ".join(["{}"] * len(rest))
    editor.replace(call, editor.filled(f"{model}.{method.path}({{}}, {model}.{name}({given}))", call.args[0], *rest))
