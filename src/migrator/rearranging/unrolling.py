"""Writes out a short loop over modes or models, so that each has graph code and steps of its own. It is tried last.

for split in ("train", "test"):           split = "train"
    losses[split] = build(split)    ->    losses[split] = build(split)
                                          split = "test"
                                          losses[split] = build(split)
"""

import ast

from migrator.analysis.programs import Program
from migrator.analysis.syntax import dotted_name, has_call, jumps, last_word, names_bound_by, names_in
from migrator.analysis.trace import Occurrence, Trace
from migrator.analysis.values import Object, Sequence, Value
from migrator.edits.editor import Editor, dedent
from migrator.edits.spans import standalone
from migrator.project.trees import nodes_under
from migrator.staging.preparation import fresh_name, reparsed

MAX_PASSES = 4
MAX_LINES = 60


def with_loops_unrolled(program: Program, trace: Trace) -> Program | None:
    """None if no such loop creates inputs or runs."""
    editors = {module: Editor(module) for module in program.active}
    loops = {loop.statement: loop for at, _ in trace.anchors if not at.speculative for loop in at.loops()}
    taken: dict[ast.AST, set[str]] = {}
    done: set[ast.AST] = set()
    for statement, at in sorted(loops.items(), key=lambda pair: pair[1].start):
        editor = editors.get(at.module)
        if not (editor and isinstance(statement, ast.For) and statement not in done and _can_unroll(editor, statement)):
            continue
        start, members = _members(editor, trace, at, statement, taken)
        if members and len(members) * ((statement.end_lineno or 0) - statement.lineno) <= MAX_LINES:
            first, last = statement.body[0], statement.body[-1]
            text = editor.text[editor.line_starts[statement.lineno] : editor.line_starts[last.end_lineno or 0] - 1]
            body, target = dedent(text, editor.indentation(first)), editor.original(statement.target)
            editor.change(statement).before += [*start, *(f"{target} = {member}\n{body}" for member in members)]
            editor.remove(statement)
            done.update(nodes_under(statement))
    return program.with_modules(map(reparsed, editors.values())) if done else None


def _can_unroll(editor: Editor, loop: ast.For) -> bool:
    has_plain_header = loop.iter.end_lineno == loop.lineno < loop.body[0].lineno
    return has_plain_header and not loop.orelse and not any(map(jumps, loop.body)) and editor.owns_lines(loop)


def _members(
    editor: Editor, trace: Trace, at: Occurrence, loop: ast.For, taken: dict[ast.AST, set[str]]
) -> tuple[list[str], list[str]]:
    """The statements to start with, and an expression for each member. Unpacking fails if a list gets another."""
    if isinstance(loop.iter, ast.List | ast.Tuple):
        bound = {name for node in nodes_under(loop) for name in names_bound_by(node)}
        is_steady = not has_call(loop.iter) and bound.isdisjoint(names_in(loop.iter))
        is_plain = all(type(node) not in (ast.Starred, ast.Subscript) for node in nodes_under(loop.iter))
        return [], list(map(editor.original, loop.iter.elts)) * (
            is_steady and is_plain and len(loop.iter.elts) <= MAX_PASSES
        )
    counts = {_count_of_models(value, at) for _, value in trace.values[loop.iter]}
    if not dotted_name(loop.iter) or len(counts) > 1 or not 1 < (count := counts.pop()) <= MAX_PASSES:
        return [], []
    names = [fresh_name(editor, loop.iter, [f"{last_word(loop.target)}_{n + 1}"], taken) for n in range(count)]
    return [f"{', '.join(names)} = {standalone(editor.original(loop.iter))}"], names


def _count_of_models(members: Value, loop: Occurrence) -> int:
    if type(members) is not Sequence or any(store.time > loop.start for store in members.content.stores):
        return 0
    are_models = members.items.exact and all(type(each) is Object and each.cls for each in members.items.values)
    return len(members.items.values) * are_models
