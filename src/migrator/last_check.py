"""Checks converted text before anything is written: it compiles, its names are bound, and nothing of TF1 is left."""

import ast
import re
import symtable
from collections.abc import Iterator

from migrator import tfapi
from migrator.analysis.syntax import dotted_name
from migrator.project.module import Module
from migrator.project.trees import imports_in, nodes_of, parents_in
from migrator.staging.names import BUILTINS

LEFT_OVER = re.compile(r"compat\.v1|tensorflow\.(python|contrib|examples)|tf_slim")
SESSION_RUN = re.compile(r"(.*[._])?(sess|session)\.run")


def faults(before: Module, after: Module, excused: set[str]) -> Iterator[tuple[int, str]]:
    """Each fault, with its line in the converted text. `excused` names may be missing or seem to be."""
    # Each cell of a notebook may start with imports from `__future__`.
    body = [statement for statement in after.tree.body if getattr(statement, "module", "") != "__future__"]
    try:
        tree = ast.Module(body, []) if after.path.suffix == ".ipynb" else after.tree
        compile(tree, str(after.path), "exec", flags=ast.PyCF_ALLOW_TOP_LEVEL_AWAIT, dont_inherit=True)
    except SyntaxError as error:
        yield error.lineno or 1, error.msg
        return
    if unbound := _unbound(after) - BUILTINS - excused:
        unbound -= _unbound(before)
    imports = imports_in(after.tree)
    for name in nodes_of(after.tree, ast.Name):
        if name.id in unbound and isinstance(name.ctx, ast.Load):
            yield name.lineno, f"`{name.id}` would be undefined"
    for statement in imports if LEFT_OVER.search(after.text) or "from tensorflow" in after.text else ():
        if LEFT_OVER.search(ast.unparse(statement)):
            yield statement.lineno, f"`{ast.unparse(statement)}` would remain"
    for call in nodes_of(after.tree, ast.Call) if "run" in after.text and "requests" not in after.text else ():
        if getattr(call.func, "attr", "") == "run" and SESSION_RUN.fullmatch(dotted_name(call.func) or ""):
            yield call.lineno, f"`{ast.unparse(call.func)}` would remain"
    if len(lost := _uses_of_none(after)) > len(_uses_of_none(before)):
        yield lost[-1].lineno, "a tensor that this line computes with would be gone"
    aliases = {
        alias.asname or alias.name
        for statement in nodes_of(after.tree, ast.Import)
        for alias in statement.names
        if alias.name == "tensorflow"
    }
    paths = nodes_of(after.tree, ast.Attribute)
    inner = {node.value for node in paths}
    calls = {call.func: call for call in nodes_of(after.tree, ast.Call)}
    for node in paths:
        root, _, path = ("" if node in inner else dotted_name(node) or "").partition(".")
        for problem in _problems(path, calls.get(node)) if root in aliases and path not in excused else ():
            if not _is_shadowed(node, root, parents_in(after.tree)):
                yield node.lineno, problem


def _uses_of_none(module: Module) -> list[ast.expr]:
    operands = [
        *(side for node in nodes_of(module.tree, ast.BinOp) for side in (node.left, node.right)),
        *(node.value for node in nodes_of(module.tree, ast.Subscript)),
        *(node.value for node in nodes_of(module.tree, ast.Attribute)),
    ]
    return [node for node in operands if type(node) is ast.Constant and node.value is None]


def _is_shadowed(node: ast.AST, name: str, parents: dict[ast.AST, ast.AST]) -> bool:
    while node in parents:
        node = parents[node]
        if isinstance(node, ast.FunctionDef | ast.Lambda) and any(arg.arg == name for arg in node.args.args):
            return True
    return False


def _problems(path: str, call: ast.Call | None) -> Iterator[str]:
    if "compat.v1" in path or not tfapi.exists_in_tf2(path):
        yield f"`tf.{path}` is not in TensorFlow 2"
    elif call and (accepted := tfapi.tf2_keywords(path)) is not None:
        yield from (f"`tf.{path}` has no `{k.arg}` argument" for k in call.keywords if k.arg and k.arg not in accepted)


def _unbound(module: Module) -> set[str]:
    """The globals that the module reads and never binds."""
    try:
        pending = [
            top := symtable.symtable(module.text.replace("from __future__", "from future"), str(module.path), "exec")
        ]
    except SyntaxError:
        return set()
    read: set[str] = set()
    bound: set[str] = set()
    while pending:
        table = pending.pop()
        pending += table.get_children()
        for symbol in table.get_symbols():
            if table is top or symbol.is_global():
                if symbol.is_assigned() or symbol.is_imported():
                    bound.add(symbol.get_name())
                elif symbol.is_referenced():
                    read.add(symbol.get_name())
    return read - bound
