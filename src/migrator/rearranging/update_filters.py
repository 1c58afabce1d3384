"""Asks the collection itself for the updates of one scope, where a comprehension or a loop picks them by name.

updates = tf.get_collection(UPDATE_OPS)
mine = [op for op in updates if op.name.startswith("net")]   ->   mine = tf.get_collection(UPDATE_OPS, "net")
"""

import ast
import re

from migrator.analysis.syntax import dotted_name, last_word, scope_of, statement_of, statements_above
from migrator.edits.editor import Editor
from migrator.project.module import Module
from migrator.project.trees import nodes_of, nodes_under
from migrator.staging.preparation import reparsed

SCOPE_NAME = re.compile(r"[A-Za-z][\w/]*")
# A filter by one of these means the operation, and not a scope around it.
OPERATION_WORDS = re.compile("assign|moving|cond|merge|switch|identity", re.IGNORECASE)
OPERATION_NAMES = "/cond_1/Merge/AssignMovingAvg_1"  # A part of this is in the names of every scope's updates.


def with_updates_by_scope(module: Module) -> Module:
    editor = Editor(module)
    replaced: dict[ast.Assign, list[ast.Name]] = {}
    for picking in nodes_of(module.tree, ast.ListComp) if "UPDATE_OPS" in module.text else ():
        scope, source = _scope_pattern(picking), picking.generators[0].iter
        assignment = _assignment_above(module, source) if scope and isinstance(source, ast.Name) else None
        call = assignment.value if assignment else source
        if scope and isinstance(call, ast.Call) and _lists_updates(call):
            editor.replace(picking, f"{editor.original(call.func)}({editor.original(call.args[0])}, {scope!r})")
            if assignment and isinstance(source, ast.Name):
                replaced.setdefault(assignment, []).append(source)
    for loop in nodes_of(module.tree, ast.For) if "UPDATE_OPS" in module.text else ():
        _replace_loop(editor, loop)
    for assignment, reads in replaced.items():
        mentions = [n for n in nodes_under(scope_of(module.tree, assignment)) if dotted_name(n) == reads[0].id]
        if len(mentions) == len(reads) + 1 and editor.owns_lines(assignment):
            editor.remove(assignment)
    return reparsed(editor)


def _scope_pattern(picking: ast.ListComp) -> str | None:
    match picking:
        case ast.ListComp(ast.Name(kept), [ast.comprehension(ast.Name(member), _, [test])]) if kept == member:
            return _pattern_for(test, member)
    return None


def _pattern_for(test: ast.expr, member: str) -> str | None:
    match test:
        case ast.Call(ast.Attribute(name, "startswith"), [ast.Constant(str(text))]):
            pattern = text
        case ast.Compare(ast.Constant(str(text)), [ast.In()], [name]) if text not in OPERATION_NAMES:
            pattern = f".*{text}"
        case _:
            return None
    is_scope = SCOPE_NAME.fullmatch(text) and not OPERATION_WORDS.search(text)
    return pattern if is_scope and dotted_name(name) == f"{member}.name" else None


def _sorted_by_scope(block: list[ast.stmt], member: str, passed: str = "") -> list[tuple[ast.expr, str]] | None:
    """The lists that a chain of tests sorts the updates into, each with the pattern for its members."""
    match block:
        case []:
            return []
        case [ast.If(test, [ast.Expr(ast.Call(ast.Attribute(listed, "append"), [ast.Name(added)], []))], others)]:
            pattern = _pattern_for(test, member) if added == member else None
            rest = _sorted_by_scope(others, member, f"{passed}(?!{pattern})") if pattern else None
            return None if rest is None else [(listed, f"{passed}{pattern}"), *rest]
    return None


def _replace_loop(editor: Editor, loop: ast.For) -> None:
    match loop:
        case ast.For(ast.Name(member), ast.Call() as call, body, []) if _lists_updates(call):
            asked = f"{editor.original(call.func)}({editor.original(call.args[0])}"
            if lists := _sorted_by_scope(body, member):
                lines = (f"{editor.original(listed)}.extend({asked}, {scope!r}))" for listed, scope in lists)
                editor.replace(loop, f"\n{editor.indentation(loop)}".join(lines))


def _lists_updates(call: ast.Call) -> bool:
    return (
        last_word(call) == "get_collection" and list(map(last_word, call.args)) == ["UPDATE_OPS"] and not call.keywords
    )


def _assignment_above(module: Module, name: ast.Name) -> ast.Assign | None:
    """The assignment of the name, if only comprehensions, which add no updates, stand between it and the read."""
    for statement in statements_above(module.tree, statement_of(module.tree, name)):
        if not isinstance(statement, ast.Assign):
            break
        if list(map(dotted_name, statement.targets)) == [name.id]:
            return statement
        if not (isinstance(statement.value, ast.ListComp) and isinstance(statement.value.elt, ast.Name)):
            break
    return None
