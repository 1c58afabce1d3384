"""Tells an index that picks one of several tensors from one that only seems to."""

import ast

from migrator.analysis.syntax import jumps, own_nodes
from migrator.analysis.trace import Load, Trace
from migrator.analysis.values import Kind, has_only_kind, options
from migrator.project.trees import nodes_under


def leaves_tensors_out(trace: Trace, read: Load) -> bool:
    """False for `pairs[0][1]`, which is a variable, and for `scores[i]` in a loop over all the indices."""
    user = read.user
    is_inner = isinstance(user, ast.Subscript) and user.value is read.syntax
    if user and is_inner and all(has_only_kind(value, Kind.VARIABLE) for value in trace.values_at(user, read.at)):
        return False
    assert isinstance(read.syntax, ast.Subscript)
    counted = _counted_by(read, getattr(read.syntax.slice, "id", ""))
    return counted is None or _makers(trace, read, counted) != _makers(trace, read, read.syntax.value)


def _counted_by(read: Load, index: str) -> ast.expr | None:
    """The list whose every index an enclosing loop goes through."""
    for at in read.at.enclosing():
        match at.statement:
            case ast.For(ast.Name(name), ast.Call(ast.Name("range"), [count], []), body) if name == index:
                is_whole = not any(map(jumps, body)) and not _assignments(body, index)
                if isinstance(count, ast.Name) and len(set_by := _assignments([at.frame.syntax], count.id)) == 1:
                    count = _value_given(at.frame.syntax, set_by[0]) or count
                match count:
                    case ast.Call(ast.Name("len"), [members], []) if is_whole:
                        return members
    return None


def _assignments(code: list[ast.stmt] | list[ast.AST], name: str) -> list[ast.Name]:
    names = (node for part in code for node in nodes_under(part) if isinstance(node, ast.Name))
    return [node for node in names if node.id == name and isinstance(node.ctx, ast.Store)]


def _value_given(scope: ast.AST, target: ast.Name) -> ast.expr | None:
    lines = (node for node in own_nodes(getattr(scope, "body", [])) if isinstance(node, ast.Assign))
    return next((line.value for line in lines if target in line.targets), None)


def _makers(trace: Trace, read: Load, members: ast.expr) -> set[ast.AST | None]:
    """Lists that the same code makes are taken to be equally long."""
    values = (value for at, value in trace.values.get(members, ()) if at.frame is read.at.frame)
    return {getattr(each, "syntax", members) for value in values for each in options(value)}
