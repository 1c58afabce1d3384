"""Gives each choice of fetches a run of its own, so that each gets a step that is traced once.

fetches = [loss]                   if verbose:
if verbose:                            out = sess.run([loss, summary])
    fetches.append(summary)   ->   else:
out = sess.run(fetches)                out = sess.run([loss])
"""

import ast
import re

from migrator.analysis.syntax import (
    argument,
    has_call,
    names_in,
    scope_of,
    statements_above,
)
from migrator.edits.editor import Editor, dedent, indent
from migrator.project.module import Module
from migrator.project.trees import nodes_of, nodes_under
from migrator.staging.inlining import first_run, statements_with_runs
from migrator.staging.preparation import reparsed

MAX_CONDITIONS = 2
NO_OP = re.compile(r"(\w+\.)+no_op\(\)")


def with_one_run_per_choice(module: Module) -> Module:
    editor = Editor(module)
    for statement in statements_with_runs(module):
        run = first_run(getattr(statement, "value", None))
        fetch = argument(run, 0, "fetches") if run and getattr(run.func, "attr", "") == "run" else None
        if fetch and editor.owns_lines(statement) and not _split_growing(editor, statement, fetch):
            _split_conditional(editor, statement, fetch)
    return reparsed(editor)


def _mentions(editor: Editor, statement: ast.stmt, name: str) -> int:
    scope = scope_of(editor.module.tree, statement)
    return sum(type(node) is ast.Name and node.id == name for node in nodes_under(scope))


def _is_inert(editor: Editor, expression: ast.expr) -> bool:
    """Whether it makes no difference when this is evaluated."""
    return not has_call(expression) or bool(NO_OP.fullmatch(editor.original(expression)))


def _with(editor: Editor, statement: ast.stmt, part: ast.expr, text: str) -> str:
    (start, end), (cut, resume) = editor.span(statement), editor.span(part)
    return dedent(editor.text[start:cut] + text + editor.text[resume:end], editor.indentation(statement))


def _branches(editor: Editor, test: ast.expr, taken: str, otherwise: str) -> str:
    condition = editor.original(test)
    condition = f"({condition})" if "\n" in condition else condition
    return f"if {condition}:\n{indent(taken, editor.step)}\nelse:\n{indent(otherwise, editor.step)}"


def _replace(editor: Editor, statement: ast.stmt, text: str, absorbed: list[ast.stmt]) -> bool:
    if not all(editor.owns_lines(each) and "#" not in editor.moved_text(each).partition("=")[2] for each in absorbed):
        return False
    for each in absorbed:
        editor.remove(each)
    editor.replace(statement, indent(text, editor.indentation(statement)).lstrip())
    return True


def _added(editor: Editor, statement: ast.stmt, name: str) -> list[str] | None:
    """The members that a statement adds to the list or dict `name`."""
    match statement:
        case ast.Expr(ast.Call(ast.Attribute(ast.Name(id=target), "append"), [member], [])):
            added, texts = [member], [editor.original(member)]
        case ast.Expr(
            ast.Call(ast.Attribute(ast.Name(id=target), "extend"), [ast.List(elts=added)], [])
        ) | ast.AugAssign(ast.Name(id=target), ast.Add(), ast.List(elts=added)):
            texts = list(map(editor.original, added))
        case ast.Assign([ast.Subscript(ast.Name(id=target), ast.Constant() as key)], member):
            added, texts = [member], [f"{editor.original(key)}: {editor.original(member)}"]
        case _:
            return None
    return texts if target == name and all(_is_inert(editor, member) for member in added) else None


def _split_growing(editor: Editor, statement: ast.stmt, fetch: ast.expr) -> bool:
    if not isinstance(fetch, ast.Name):
        return False
    conditions: list[tuple[ast.If, list[str]]] = []
    passed: set[str] = set()
    for earlier in statements_above(editor.module.tree, statement):
        match earlier:
            case ast.If(body=body, orelse=[]) if all(added := [_added(editor, each, fetch.id) for each in body]):
                if passed & names_in(earlier) or (passed and _may_change(editor.module, earlier.test)):
                    return False
                conditions.insert(0, (earlier, [text for texts in added for text in texts or ()]))
            case ast.Assign([ast.Name(id=fetch.id)], (ast.List() | ast.Dict()) as literal):
                mentions = 2 + sum(len(condition.body) for condition, _ in conditions)
                if (
                    not 0 < len(conditions) <= MAX_CONDITIONS
                    or has_call(literal)
                    or passed & names_in(literal)
                    or _mentions(editor, statement, fetch.id) != mentions
                ):
                    return False
                text = _cases(editor, statement, fetch, editor.original(literal), conditions)
                return _replace(editor, statement, text, [earlier, *(condition for condition, _ in conditions)])
            case ast.If(
                test,
                [ast.Assign([ast.Name(id=fetch.id)], (ast.List() | ast.Dict()) as one)],
                [ast.Assign([ast.Name(id=fetch.id)], (ast.List() | ast.Dict()) as other)],
            ):
                mentions = 3 + sum(len(condition.body) for condition, _ in conditions)
                if not 0 < len(conditions) < MAX_CONDITIONS or passed or has_call(one) or has_call(other):
                    return False
                if _mentions(editor, statement, fetch.id) != mentions:
                    return False
                sides = (_cases(editor, statement, fetch, editor.original(each), conditions) for each in (one, other))
                text = _branches(editor, test, *sides)
                return _replace(editor, statement, text, [earlier, *(condition for condition, _ in conditions)])
            case ast.Assign([ast.Name(id=name)]) if not any(has_call(condition.test) for condition, _ in conditions):
                passed.add(name)
            case _:
                return False
    return False


def _may_change(module: Module, test: ast.expr) -> bool:
    """Whether a call of some function could change the outcome of a test."""
    shared = {name for node in nodes_of(module.tree, ast.Global) for name in node.names}
    shared |= {name for node in nodes_of(module.tree, ast.Nonlocal) for name in node.names}
    looks_inside = any(type(node) in (ast.Call, ast.Attribute, ast.Subscript) for node in nodes_under(test))
    return looks_inside or not shared.isdisjoint(names_in(test))


def _cases(
    editor: Editor, statement: ast.stmt, fetch: ast.expr, literal: str, conditions: list[tuple[ast.If, list[str]]]
) -> str:
    if not conditions:
        return _with(editor, statement, fetch, literal)
    (condition, added), *rest = conditions
    grown = literal[0] + ", ".join(filter(None, [literal[1:-1].rstrip().removesuffix(","), *added])) + literal[-1]
    taken, otherwise = (_cases(editor, statement, fetch, each, rest) for each in (grown, literal))
    return _branches(editor, condition.test, taken, otherwise)


def _split_conditional(editor: Editor, statement: ast.stmt, fetch: ast.expr) -> None:
    """`train_op if training else tf.no_op()`, among the fetches or assigned just above them."""
    members = getattr(fetch, "elts", [fetch])
    for member in members:
        choice, absorbed = member, list[ast.stmt]()
        match member, statements_above(editor.module.tree, statement)[:1]:
            case ast.Name(id=name), [ast.Assign([ast.Name(id=target)], ast.IfExp() as value) as above] if (
                name == target and _mentions(editor, statement, name) == 2
            ):
                choice, absorbed = value, [above]
        if isinstance(choice, ast.IfExp) and not has_call(choice.test):
            sides = [choice.body, choice.orelse]
            if all(_is_inert(editor, side) for side in sides):
                taken, otherwise = (_with(editor, statement, member, editor.original(side)) for side in sides)
                _replace(editor, statement, _branches(editor, choice.test, taken, otherwise), absorbed)
                return
