"""Copies a function that builds on the tensors that it is given and runs the result. It is tried last of all.

def score(logits): ...               def score(logits): ...
score(first); score(second)    ->    def score_second(logits): ...
                                     score(first); score_second(second)
"""

import ast
import re
from collections import defaultdict

from migrator.analysis.programs import Program
from migrator.analysis.syntax import last_word, names_in
from migrator.analysis.trace import Frame, Trace
from migrator.analysis.values import TENSOR_KINDS, Kind, Node, ancestors, has_kind
from migrator.edits.editor import Editor, dedent
from migrator.project.module import Module
from migrator.staging.names import first_free
from migrator.staging.preparation import reparsed

MAX_ADDED_LINES = 150
GIVEN_KINDS = (TENSOR_KINDS | {Kind.OPERATION}) - {Kind.VARIABLE}


def with_helpers_copied(program: Program, trace: Trace) -> Program | None:
    """None unless the calls of such a function bring it different tensors."""
    editors = {module: Editor(module) for module in program.active}
    calls: dict[ast.AST | None, list[Frame]] = defaultdict(list)
    for frame in trace.frames:
        calls[frame.call].append(frame)
    for function in dict.fromkeys(site.frame.body.syntax for site in trace.sites if not site.stage):
        frames = [frame for frame in trace.frames if frame.syntax is function and frame.caller]
        if type(function) is ast.FunctionDef and all(_can_rename(frame, calls[frame.call]) for frame in frames):
            groups = _by_tensors(trace, [frame for frame in frames if frame.caller and not frame.caller.speculative])
            if 0 < len(groups[1:]) * ((function.end_lineno or 0) - function.lineno + 1) <= MAX_ADDED_LINES:
                _copy(trace, editors, function, groups)
    changed = program.with_modules(map(reparsed, editors.values()))
    return None if changed is program else changed


def _can_rename(frame: Frame, alike: list[Frame]) -> bool:
    """Whether the call spells out the function, needs no import of it, and can mean no other."""
    function, callee = frame.syntax, getattr(frame.call, "func", None)
    if not (frame.direct and frame.calling_frame and callee) or vars(function)["decorator_list"]:
        return False
    is_at_hand = type(callee) is ast.Attribute or frame.calling_frame.module is frame.module
    return is_at_hand and last_word(callee) == vars(function)["name"] and all(each.syntax is function for each in alike)


def _by_tensors(trace: Trace, frames: list[Frame]) -> list[list[Frame]]:
    """The calls, grouped by the older tensors that their runs build on."""
    given: dict[ast.AST | None, set[Node]] = defaultdict(set)
    for frame in frames:
        fetched = [node for site in trace.sites if site.frame.body is frame for f in site.fetches for node in f.nodes]
        own = (node for node in ancestors(fetched) if node.time >= frame.start)
        used = [*fetched, *(each for node in own for each in node.inputs)]
        given[frame.call] |= {node for node in used if node.time < frame.start and node.kind in GIVEN_KINDS}
    groups: dict[frozenset[Node], list[Frame]] = defaultdict(list)
    for frame in {frame.call: frame for frame in frames}.values():
        groups[frozenset(given[frame.call])].append(frame)
    return list(groups.values())


def _copy(trace: Trace, editors: dict[Module, Editor], function: ast.FunctionDef, groups: list[list[Frame]]) -> None:
    (first, *_), *others = groups
    home = editors[first.module]
    taken = {name for module in editors for name in names_in(module.tree)}
    text = dedent(home.original(function), home.indentation(function))
    for group in others:
        taken.add(name := first_free(f"{function.name}_{_difference(trace, first, group[0])}", taken))
        home.change(function).after.append(
            "\n" * (1 if function.col_offset else 2) + re.sub(r"(?<=def)\s+\w+", f" {name}", text, count=1)
        )
        for frame in group:
            assert isinstance(frame.call, ast.Call) and frame.calling_frame
            editor, callee = editors[frame.calling_frame.module], frame.call.func
            end = editor.span(callee)[1]
            editor.replace_span(end - len(function.name), end, name)


def _difference(trace: Trace, first: Frame, other: Frame) -> str:
    """A word for what sets a call apart from the first."""
    usual, own = (_words_given(trace, frame) for frame in (first, other))
    more, fewer = [word for word in own if word not in usual], [word for word in usual if word not in own]
    return f"without_{fewer[-1]}" if len(own) < len(usual) and fewer else more[-1] if more else "again"


def _words_given(trace: Trace, frame: Frame) -> list[str]:
    """The names of a call's arguments that are tensors or operations."""
    assert isinstance(frame.call, ast.Call)
    given = [*frame.call.args, *(keyword.value for keyword in frame.call.keywords)]
    tensors = (each for each in given if any(has_kind(value, *GIVEN_KINDS) for _, value in trace.values[each]))
    return [last_word(each).strip("_") for each in tensors]
