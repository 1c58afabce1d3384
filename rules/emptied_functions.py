"""Removes a function whose statements have all moved or gone, and the calls of it."""

import ast

from migrator.analysis.syntax import FUNCTIONS, dotted_name, has_call, statement_of
from migrator.analysis.trace import Frame
from migrator.project.module import Module
from migrator.project.trees import functions_in, imports_in, nodes_of
from migrator.staging.rewrite import Rewrite

Statements = list[tuple[Module, ast.stmt]]


def apply(rewrite: Rewrite) -> None:
    for module, editor in list(rewrite.editors.items()):
        editor.clear_empty_blocks(module.tree)
    for function in reversed(rewrite.plan.layout.frames_of):
        if isinstance(function, FUNCTIONS) and _is_emptied(rewrite, function):
            going = _with_namesakes_and_calls(rewrite, function.name)
            for module, statement in going:
                rewrite.editor(module).remove(statement, moved=isinstance(statement, FUNCTIONS))
            for module in {module for module, _ in going}:
                rewrite.editor(module).clear_empty_blocks(module.tree)


def _is_emptied(rewrite: Rewrite, function: ast.FunctionDef | ast.AsyncFunctionDef) -> bool:
    frames = rewrite.plan.layout.frames_of.get(function)
    editor = rewrite.editors.get(frames[0].module) if frames else None
    if not frames or not editor or function.name.startswith("__") or editor.is_void(function):
        return False
    body = function.body[ast.get_docstring(function, clean=False) is not None :]
    return bool(body) and all(map(editor.is_void, body)) and not function.decorator_list


def _with_namesakes_and_calls(rewrite: Rewrite, name: str) -> Statements:
    """The functions of a name and their calls; nothing unless all are empty and every use is a plain call in sight."""
    layout, modules = rewrite.plan.layout, rewrite.program.modules.values()
    defined = [(module, f) for module in modules for f in functions_in(module.tree) if f.name == name]
    emptied = [(module, function) for module, function in defined if _is_emptied(rewrite, function)]
    functions = {function for _, function in emptied}
    if not all(function in functions or _is_abstract(function) for _, function in defined):
        return []
    if not all(_is_own(layout.frames_of[function][0]) for function in functions):
        return []
    calls: Statements = []
    dropped: set[ast.stmt] = set()
    for module in modules:
        imported = (alias.name for statement in imports_in(module.tree) for alias in statement.names)
        if name in imported or f'"{name}"' in module.text or f"'{name}'" in module.text:
            return []
        uses: list[ast.expr] = [node for node in nodes_of(module.tree, ast.Name) if node.id == name]
        for use in uses + [node for node in nodes_of(module.tree, ast.Attribute) if node.attr == name]:
            statement = statement_of(module.tree, use)
            change = rewrite.editors[module].changes.get(statement) if module in rewrite.editors else None
            if change and not change.moved and (change.removed or (change.unwrapped and not change.before)):
                dropped.add(statement)
                continue
            call = statement.value if isinstance(statement, ast.Expr) else None
            if not isinstance(call, ast.Call) or call.func is not use or not dotted_name(use):
                return []
            reached = {frame.syntax for frame in layout.frames_at.get(call, ())}
            does_more = any(map(has_call, [*call.args, *(keyword.value for keyword in call.keywords)]))
            if not reached & functions or does_more or statement in layout.unit_statements:
                return []
            calls.append((module, statement))
    # A function may also be called by a computed name or, if nothing here calls it, from outside the program.
    callers = {
        frame.caller.statement for f in functions for frame in layout.frames_of[f] if frame.caller and frame.call
    }
    is_used_here = bool(calls or dropped) or functions <= layout.builders
    return [*emptied, *calls] if is_used_here and callers - dropped <= {statement for _, statement in calls} else []


def _is_abstract(function: ast.FunctionDef | ast.AsyncFunctionDef) -> bool:
    """Whether a method is only there to be overridden, though nothing demands that it is."""
    is_stub = isinstance(function.body[-1], ast.Raise) and len(function.body) == 1 + bool(ast.get_docstring(function))
    return is_stub and "NotImplemented" in ast.unparse(function.body[-1]) and not function.decorator_list


def _is_own(frame: Frame) -> bool:
    """False for a method that may override one of a library's class."""
    owner = frame.function.owner if frame.function else None
    lineage = [cls.syntax for cls in owner.lineage()] if owner else []
    known = {"object", "ABC", *(cls.name for cls in lineage)}
    return all((dotted_name(base) or "").rpartition(".")[2] in known for cls in lineage for base in cls.bases)
