"""Lets an input function return its iterator, so that the steps can take elements from it for themselves.

def inputs():                              def inputs():
    return iterator.get_next()      ->         return iterator

x, y = inputs()                            iterator = inputs()
                                           x, y = iterator.get_next()
"""

import ast

from migrator.analysis.programs import Program
from migrator.analysis.syntax import last_word, own_nodes, statements_above
from migrator.analysis.trace import Frame, Trace
from migrator.analysis.values import Kind, has_only_kind
from migrator.edits.editor import Editor, dedent
from migrator.project.module import Module
from migrator.project.trees import nodes_of, parents_in
from migrator.staging.preparation import fresh_name, put_before, reparsed


def with_iterators_returned(program: Program, trace: Trace) -> Program | None:
    """None if no function only hands on the next element of an iterator that it makes."""
    makers = {iterator.at.frame.syntax: iterator.at.module for iterator in trace.of_kind(Kind.ITERATOR)}
    editors = {module: Editor(module) for module in program.active} if makers else {}
    taken: dict[ast.AST, set[str]] = {}
    for function, module in makers.items():
        if not isinstance(function, ast.FunctionDef) or function.decorator_list or module not in editors:
            continue
        ending, calls = _ending(module, function), _calls(trace, function, editors)
        if ending and calls and _is_own_iterator(trace, ending[0]) and all(map(editors[module].owns_lines, ending[1])):
            _return_iterator(editors[module], *ending)
            for call, editor in calls.items():
                name = fresh_name(editor, call, ["iterator", f"{_subject(editor, call)}_iterator"], taken)
                put_before(editor, call, f"{name} = {dedent(editor.original(call), editor.indentation(call))}")
                editor.replace(call, f"{name}.get_next()")
    return program.with_modules(map(reparsed, editors.values())) if taken else None


def _ending(module: Module, function: ast.FunctionDef) -> tuple[ast.expr, list[ast.stmt]] | None:
    """The iterator whose element is the function's one result, and the statements that take and return that."""
    exits = [node for node in own_nodes(function.body) if isinstance(node, ast.Return | ast.Yield | ast.YieldFrom)]
    last = function.body[-1]
    while isinstance(last, ast.With):
        last = last.body[-1]
    if exits != [last] or not isinstance(last, ast.Return) or last.value is None:
        return None
    taking: list[ast.stmt] = [last]
    match statements_above(module.tree, last)[:1]:
        case [ast.Assign([ast.Name() | ast.Tuple() as target]) as above] if _names(target) == _names(last.value) != []:
            taking.insert(0, above)
    match vars(taking[0])["value"]:
        case ast.Call(ast.Attribute(iterator, "get_next"), [], []):
            return iterator, taking
    return None


def _names(result: ast.expr) -> list[str]:
    members = result.elts if isinstance(result, ast.Tuple) and len(result.elts) > 1 else [result]
    return [each.id for each in members if isinstance(each, ast.Name)] * all(type(each) is ast.Name for each in members)


def _is_own_iterator(trace: Trace, iterator: ast.expr) -> bool:
    return all(has_only_kind(value, Kind.ITERATOR) for _, value in trace.values[iterator])


def _calls(trace: Trace, function: ast.FunctionDef, editors: dict[Module, Editor]) -> dict[ast.Call, Editor]:
    """Every use of the function's name, if each is a call of it alone that gives an assignment its value."""
    callees: dict[ast.AST | None, list[Frame]] = {}
    for frame in trace.frames:
        callees.setdefault(frame.call, []).append(frame)
    found = {}
    for module in {frame.module for frame in trace.frames}:
        parents = parents_in(module.tree)
        if any(alias.name == function.name and alias.asname for alias in nodes_of(module.tree, ast.alias)):
            return {}
        for use in (
            node for node in nodes_of(module.tree, ast.Name, ast.Attribute) if last_word(node) == function.name
        ):
            call = parents[use]
            is_called = isinstance(call, ast.Call) and call.func is use
            frames = callees.get(call, []) if is_called else []
            if frames and all(frame.syntax is not function for frame in frames):
                continue
            statement, editor = parents.get(call), editors.get(module)
            is_alone = frames and all(frame.syntax is function and frame.direct for frame in frames)
            if not (is_alone and isinstance(statement, ast.Assign) and editor and editor.owns_lines(statement)):
                return {}
            assert isinstance(call, ast.Call)
            found[call] = editor
    followed = {frame.call for frame in trace.frames if frame.syntax is function}
    return found if followed <= found.keys() else {}


def _subject(editor: Editor, call: ast.Call) -> str:
    target = vars(parents_in(editor.module.tree)[call])["targets"][0]
    return last_word(target.elts[0] if isinstance(target, ast.Tuple) else target).strip("_")


def _return_iterator(editor: Editor, iterator: ast.expr, taking: list[ast.stmt]) -> None:
    for statement in taking[:-1]:
        editor.remove(statement)
    editor.replace(taking[-1], f"return {editor.original(iterator)}")
