"""Lets an input function return its iterator, so that the steps can take elements from it for themselves.

def inputs():                              def inputs():
    return iterator.get_next()      ->         return iterator

x, y = inputs()                            iterator = inputs()
                                           x, y = iterator.get_next()

One that goes on to compute with the element can return that part of itself as a function, which is tried last.
"""

import ast
from collections.abc import Iterator
from dataclasses import dataclass

from migrator.analysis.programs import Program
from migrator.analysis.syntax import (
    certainly_assigned,
    clauses_of,
    last_word,
    names_bound_by,
    names_in,
    own_nodes,
    parameters,
    statements_above,
)
from migrator.analysis.trace import Frame, Trace
from migrator.analysis.values import Kind, has_only_kind
from migrator.edits.editor import BLANK, Editor, dedent, indent
from migrator.edits.spans import standalone
from migrator.project.module import Module
from migrator.project.trees import nodes_of, nodes_under, parents_in
from migrator.staging.preparation import fresh_name, put_before, reparsed

Taken = dict[ast.AST, set[str]]


@dataclass(frozen=True)
class _Result:
    """What an input function now returns: a name for it, and how to get an element from it."""

    name: str
    taking: str


ITERATOR, FUNCTION = _Result("iterator", ".get_next()"), _Result("next_batch", "()")


def with_iterators_returned(program: Program, trace: Trace) -> Program | None:
    """None if no function only hands on the next element of an iterator that it makes."""
    editors = {module: Editor(module) for module in program.active} if trace.of_kind(Kind.ITERATOR) else {}
    callers: dict[ast.Call, Editor] = {}
    for function, editor in _input_functions(trace, editors):
        ending, calls = _ending(editor.module, function), _calls(trace, function, editors)
        if ending and calls and _is_own_iterator(trace, ending[0]) and all(map(editor.owns_lines, ending[1])):
            _return_iterator(editor, *ending)
            callers |= calls
    _take_elements(callers, ITERATOR, {})
    return program.with_modules(map(reparsed, editors.values())) if callers else None


def with_readers_returned(program: Program, trace: Trace) -> Program | None:
    """None if no function that a branch calls computes its result from an iterator that it makes."""
    editors = {module: Editor(module) for module in program.active}
    callers: dict[ast.Call, Editor] = {}
    taken: Taken = {}
    for function, editor in _input_functions(trace, editors):
        calls = _calls(trace, function, editors)
        is_chosen = any(isinstance(_around(call, each.module), ast.If) for call, each in calls.items())
        if is_chosen and (tail := _tail(trace, function)) and all(map(editor.owns_lines, tail[1])):
            _return_function(editor, *tail, taken)
            callers |= calls
    _take_elements(callers, FUNCTION, taken)
    return program.with_modules(map(reparsed, editors.values())) if callers else None


def _input_functions(trace: Trace, editors: dict[Module, Editor]) -> Iterator[tuple[ast.FunctionDef, Editor]]:
    makers = {iterator.at.frame.syntax: iterator.at.module for iterator in trace.of_kind(Kind.ITERATOR)}
    for function, module in makers.items():
        if isinstance(function, ast.FunctionDef) and not function.decorator_list and module in editors:
            yield function, editors[module]


def _exits(function: ast.FunctionDef) -> list[ast.AST]:
    return [node for node in own_nodes(function.body) if isinstance(node, ast.Return | ast.Yield | ast.YieldFrom)]


def _ending(module: Module, function: ast.FunctionDef) -> tuple[ast.expr, list[ast.stmt]] | None:
    """The iterator whose element is the function's one result, and the statements that take and return that."""
    last = function.body[-1]
    while isinstance(last, ast.With):
        last = last.body[-1]
    if _exits(function) != [last] or not isinstance(last, ast.Return) or last.value is None:
        return None
    taking: list[ast.stmt] = [last]
    match statements_above(module.tree, last)[:1]:
        case [ast.Assign([ast.Name() | ast.Tuple() as target]) as above] if _names(target) == _names(last.value) != []:
            taking.insert(0, above)
    iterator = _read_by(taking[0])
    return (iterator, taking) if iterator else None


def _read_by(statement: ast.stmt) -> ast.expr | None:
    match getattr(statement, "value", None):
        case ast.Call(ast.Attribute(iterator, "get_next"), [], []):
            return iterator
    return None


def _tail(trace: Trace, function: ast.FunctionDef) -> tuple[ast.expr, list[ast.stmt]] | None:
    """The iterator, and the statements from its `get_next` on, if they mean the same in a function of their own."""
    start = next((index for index, statement in enumerate(function.body) if _read_by(statement)), None)
    if start is None or _exits(function) != function.body[-1:]:
        return None
    head, tail = function.body[:start], function.body[start:]
    iterator = _read_by(tail[0])
    assert iterator
    earlier = {name for node in own_nodes(head) for name in names_bound_by(node)}
    earlier |= {parameter.arg for parameter in parameters(function.args)}
    hidden = earlier.intersection(name for node in own_nodes(tail) for name in names_bound_by(node))
    is_declared = any(isinstance(node, ast.Global | ast.Nonlocal) for node in nodes_under(function))
    is_hiding = is_declared or hidden - (certainly_assigned(tail[:1]) - names_in(iterator))
    return (iterator, tail) if _is_own_iterator(trace, iterator) and not is_hiding else None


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
    # A bare name that is spelled like a method is something else.
    is_method = all(frame.function and frame.function.owner for frame in trace.frames if frame.syntax is function)
    found = {}
    for module in {frame.module for frame in trace.frames}:
        parents = parents_in(module.tree)
        if any(alias.name == function.name and alias.asname for alias in nodes_of(module.tree, ast.alias)):
            return {}
        for use in (
            node for node in nodes_of(module.tree, ast.Name, ast.Attribute) if last_word(node) == function.name
        ):
            if isinstance(use, ast.Name) and is_method:
                continue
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


def _return_iterator(editor: Editor, iterator: ast.expr, taking: list[ast.stmt]) -> None:
    for statement in taking[:-1]:
        editor.remove(statement)
    editor.replace(taking[-1], f"return {standalone(editor.original(iterator))}")


def _return_function(editor: Editor, iterator: ast.expr, tail: list[ast.stmt], taken: Taken) -> None:
    lines = editor.change(tail[0]).before
    if isinstance(iterator, ast.Call):
        name = fresh_name(editor, iterator, [ITERATOR.name], taken)
        lines.append(f"{name} = {standalone(dedent(editor.original(iterator), editor.indentation(tail[0])))}")
        editor.replace(iterator, name)
    name = fresh_name(editor, iterator, [FUNCTION.name], taken)
    body = indent("\n".join(map(editor.moved_text, tail)), editor.step)
    lines += [BLANK, f"def {name}():\n{body}", BLANK, f"return {name}"]
    for statement in tail:
        editor.remove(statement, moved=True)


def _around(call: ast.Call, module: Module) -> ast.AST:
    parents = parents_in(module.tree)
    return parents[parents[call]]


def _take_elements(calls: dict[ast.Call, Editor], result: _Result, taken: Taken) -> None:
    pending = dict(sorted(calls.items(), key=lambda pair: pair[0].lineno))
    while pending:
        call, editor = next(iter(pending.items()))
        targets = vars(parents_in(editor.module.tree)[call])["targets"]
        subject = last_word(targets[0].elts[0] if isinstance(targets[0], ast.Tuple) else targets[0]).strip("_")
        name = fresh_name(editor, call, [result.name, f"{subject}_{result.name}"], taken)
        around = _around(call, editor.module)
        if isinstance(around, ast.If) and (endings := _common_ending(editor, around, pending)):
            for ending in endings:
                editor.replace_span(editor.span(ending.targets[0])[0], editor.span(ending.targets[-1])[1], name)
            editor.change(around).after.append(" = ".join([*map(editor.original, targets), name + result.taking]))
            pending = {other: each for other, each in pending.items() if all(other is not e.value for e in endings)}
        else:
            put_before(editor, call, f"{name} = {standalone(dedent(editor.original(call), editor.indentation(call)))}")
            editor.replace(call, name + result.taking)
            del pending[call]


def _common_ending(editor: Editor, branch: ast.If, calls: dict[ast.Call, Editor]) -> list[ast.Assign]:
    """The last statement of each side, if all give the same names the result of one of the calls."""
    blocks = clauses_of(branch)[1]
    lasts = [last for block in blocks for last in block[-1:] if isinstance(last, ast.Assign) and last.value in calls]
    is_alike = len(lasts) == len(blocks) and len({tuple(map(ast.dump, last.targets)) for last in lasts}) == 1
    return lasts if is_alike and editor.original(branch).startswith("if") else []
