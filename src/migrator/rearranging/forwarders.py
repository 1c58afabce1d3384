"""Replaces a function that only hands its arguments to `run` by that run, so that each caller gets its own step."""

import ast
from collections.abc import Iterator
from dataclasses import dataclass

from migrator.analysis.programs import Program
from migrator.analysis.syntax import argument, dotted_name, has_starred, last_word, names_in
from migrator.analysis.trace import Frame, Trace
from migrator.edits.editor import Editor
from migrator.project.module import Module
from migrator.project.trees import functions_in, nodes_of, parents_in
from migrator.staging.preparation import reparsed

RUN_PARAMETERS = ("fetches", "feed_dict")


@dataclass(frozen=True)
class Forwarder:
    """`path` leads to `run`: from the receiver of a method, or else from a global."""

    module: Module
    syntax: ast.FunctionDef
    run: ast.Call
    path: str
    is_method: bool
    keywords: dict[str, str]


def without_forwarders(program: Program, trace: Trace) -> Program | None:
    """None if there is none to replace."""
    editors = {module: Editor(module) for module in program.active} if trace.anchors or trace.blockers else {}
    runs = {syntax for _, syntax in trace.anchors} | {blocker.syntax for blocker in trace.blockers}
    found = [each for module in editors for each in _forwarders(module) if each.run in runs]
    replaced = [each for each in found if _replace(each, trace, editors)]
    return program.with_modules(map(reparsed, editors.values())) if replaced else None


def _forwarders(module: Module) -> Iterator[Forwarder]:
    for function in functions_in(module.tree):
        match function.body[bool(ast.get_docstring(function, clean=False)) :]:
            case [ast.Return(ast.Call(func=ast.Attribute(attr="run")) as run)] if (
                isinstance(function, ast.FunctionDef) and not function.decorator_list
            ):
                parent, path = parents_in(module.tree)[function], dotted_name(run.func) or ""
                is_method = isinstance(parent, ast.ClassDef)
                names = [parameter.arg for parameter in function.args.args]
                root, _, rest = path.partition(".")
                is_in_reach = names[:1] == [root] and "__" not in rest if is_method else parent is module.tree
                given = names[is_method:]
                if path and is_in_reach and root not in given and _passes_on(function.args, given, run):
                    keywords = dict(zip(given, RUN_PARAMETERS, strict=False))
                    yield Forwarder(module, function, run, rest if is_method else path, is_method, keywords)


def _passes_on(signature: ast.arguments, named: list[str], run: ast.Call) -> bool:
    """Whether the function's parameters are those of the run, in the same order and with the same defaults."""
    if signature.kwonlyargs or signature.posonlyargs or len(named) > len(RUN_PARAMETERS):
        return False
    if any(ast.unparse(default) not in ("None", "{}") for default in signature.defaults):
        return False
    rest = [f"*{signature.vararg.arg}"] if signature.vararg else []
    rest += [f"**{signature.kwarg.arg}"] if signature.kwarg else []
    written = [ast.unparse(part) for part in [*run.args, *run.keywords]]
    passed = [dotted_name(argument(run, *each) or run) for each in enumerate(RUN_PARAMETERS[: len(named)])]
    return passed == named and len(written) == len(named) + len(rest) and set(rest) <= set(written)


def replaceable_calls(forwarder: Forwarder, trace: Trace, editors: dict[Module, Editor]) -> dict[ast.Call, Module]:
    """All its calls, or none if the function has to stay as it is for one of them."""
    frames = [frame for frame in trace.frames if frame.syntax is forwarder.syntax and frame.direct]
    calls = {frame.call: frame.calling_frame for frame in frames}
    if not calls or not all(_can_replace(forwarder, call, caller, editors) for call, caller in calls.items()):
        return {}
    if any(frame.call in calls and frame.syntax is not forwarder.syntax for frame in trace.frames if frame.direct):
        return {}  # An override shares one of the calls.
    if not all(_is_accounted_for(forwarder, module, trace) for module in editors):
        return {}
    return {call: caller.module for call, caller in calls.items() if isinstance(call, ast.Call) and caller}


def _replace(forwarder: Forwarder, trace: Trace, editors: dict[Module, Editor]) -> bool:
    if not (calls := replaceable_calls(forwarder, trace, editors)):
        return False
    for call, module in calls.items():
        editor = editors[module]
        if isinstance(call.func, ast.Attribute):
            editor.rename_attribute(call.func, forwarder.path)
        else:
            editor.replace(call.func, forwarder.path)
        for keyword in call.keywords:
            if keyword.arg in forwarder.keywords:
                editor.replace(keyword, editor.filled(forwarder.keywords[keyword.arg] + "={}", keyword.value))
    editors[forwarder.module].remove(forwarder.syntax)
    return True


def _can_replace(
    forwarder: Forwarder, call: ast.AST | None, caller: Frame | None, editors: dict[Module, Editor]
) -> bool:
    if not isinstance(call, ast.Call) or has_starred(call) or caller is None or caller.module not in editors:
        return False
    if last_word(call.func) != forwarder.syntax.name:
        return False
    if forwarder.is_method:
        receiver = dotted_name(getattr(call.func, "value", call))
        owner = parents_in(forwarder.module.tree)[forwarder.syntax]
        return receiver is not None and receiver != getattr(owner, "name", None)
    root = forwarder.path.partition(".")[0]
    is_hidden = any(root in scope.local_names for scope in caller.scopes() if not scope.is_module)
    return caller.module is forwarder.module and isinstance(call.func, ast.Name) and not is_hidden


def _is_accounted_for(forwarder: Forwarder, module: Module, trace: Trace) -> bool:
    """Whether each use of the name is a call that the analysis followed, so that none is left to miss the function."""
    name, parents = forwarder.syntax.name, parents_in(module.tree)
    kind = ast.Attribute if forwarder.is_method else ast.Name
    uses = [node for node in nodes_of(module.tree, kind) if last_word(node) == name]
    if not forwarder.is_method and module is not forwarder.module:
        return name not in names_in(module.tree)
    return all(getattr(parents[use], "func", None) is use and parents[use] in trace.values for use in uses)
