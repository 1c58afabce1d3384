"""Chains neighbouring `if`s of which only one can hold, so that a plan knows as much. It is tried last.

if mode == "train":           if mode == "train":
    ...                  ->       ...
if mode == "test":            elif mode == "test":
"""

import ast

from migrator.analysis.programs import Program
from migrator.analysis.syntax import clauses_of, dotted_name, statements_above
from migrator.analysis.trace import Load, Trace
from migrator.analysis.values import nodes_in
from migrator.edits.editor import Editor
from migrator.staging.preparation import reparsed

_TRUE, _FALSE = object(), object()


def with_exclusive_tests_chained(program: Program, trace: Trace) -> Program | None:
    """None if no such branches create inputs, run or choose tensors."""
    editors = {module: Editor(module) for module in program.active}
    places = [at for at, _ in trace.anchors] + [store.at for store in trace.writes if nodes_in(store.value)]
    branches = {above.statement: above.module for at in dict.fromkeys(places) for above in at.ancestry()}
    chains: dict[ast.stmt, list[ast.If]] = {}
    for branch in sorted((each for each in branches if isinstance(each, ast.If)), key=lambda each: each.lineno):
        editor = editors.get(branches[branch])
        above = statements_above(branches[branch].tree, branch)[:1]
        chain = [*(chains.get(above[0], []) if above else []), branch]
        chains[branch] = chain if editor and len(chain) > 1 and _is_exclusive(trace, chain) else [branch]
        if editor and len(chains[branch]) > 1:
            start = editor.span(branch)[0]
            editor.replace_span(start, start + len("if"), "elif")
    is_changed = any(editor.has_edits for editor in editors.values())
    return program.with_modules(map(reparsed, editors.values())) if is_changed else None


def _is_exclusive(trace: Trace, chain: list[ast.If]) -> bool:
    asked = [each for branch in chain for test in clauses_of(branch)[0] for each in _questions(test)]
    questions = [each for each in asked if each]
    is_one_question = len({path for path, _ in questions}) == 1 and len(set(questions)) == len(asked)
    # A bare test holds for any true value, and so rules out only its own negation.
    is_mixed = len({answer in (_TRUE, _FALSE) for _, answer in questions}) > 1
    has_else = any(clauses_of(branch)[1][-1] for branch in chain)
    return (
        is_one_question and not is_mixed and not has_else and not any(_changes_its_test(trace, b) for b in chain[:-1])
    )


def _questions(test: ast.expr) -> list[tuple[str, object] | None]:
    match test:
        case ast.Compare(path, [ast.In()], [ast.List(answers) | ast.Tuple(answers)]):
            return [_question(ast.Compare(path, [ast.Eq()], [answer])) for answer in answers]
        case ast.BoolOp(ast.Or(), alternatives):
            return [each for alternative in alternatives for each in _questions(alternative)]
    return [_question(test)]


def _question(test: ast.expr) -> tuple[str, object] | None:
    """The path that a test reads, and the answer for which it holds."""
    match test:
        case ast.Compare(path, [ast.Eq() | ast.Is()], [ast.Constant(value)]):
            answer: object = value
        case ast.UnaryOp(ast.Not(), path):
            answer = _FALSE
        case path:
            answer = _TRUE
    return (name, answer) if (name := dotted_name(path)) else None


def _changes_its_test(trace: Trace, branch: ast.If) -> bool:
    for at in trace.occurrences[branch]:
        reads = [event for event in trace.events[at.start : at.end] if type(event) is Load and event.at is at]
        if any(load.cell is None or any(at.covers(store.time) for store in load.cell.stores) for load in reads):
            return True
    return False
