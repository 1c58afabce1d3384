"""Checks converted text before anything is written: it compiles, its names are bound, and nothing of TF1 is left."""

import ast
import builtins
import re
import symtable
from collections.abc import Iterator

from migrator import tfapi
from migrator.analysis.syntax import dotted_name, nodes_under, parents_in
from migrator.project.module import Module

LEFT_OVER = re.compile(r"compat\.v1|tensorflow\.(python|contrib|examples)|tf_slim")
SESSION_RUN = re.compile(r"(.*[._])?(sess|session)\.run")


def faults(before: Module, after: Module, excused: set[str]) -> Iterator[tuple[int, str]]:
    """Each fault, with its line in the converted text. `excused` names may be missing or seem to be."""
    try:
        compile(after.tree, str(after.path), "exec", flags=ast.PyCF_ALLOW_TOP_LEVEL_AWAIT, dont_inherit=True)
    except SyntaxError as error:
        yield error.lineno or 1, error.msg
        return
    unbound = _unbound(after) - _unbound(before) - excused
    aliases = {
        alias.asname or alias.name
        for node in nodes_under(after.tree)
        if isinstance(node, ast.Import)
        for alias in node.names
        if alias.name == "tensorflow"
    }
    parents = parents_in(after.tree)
    for node in nodes_under(after.tree):
        match node:
            case ast.Name(id=name, ctx=ast.Load()) if name in unbound:
                yield node.lineno, f"`{name}` would be undefined"
            case ast.Import() | ast.ImportFrom() if LEFT_OVER.search(ast.unparse(node)):
                yield node.lineno, f"`{ast.unparse(node)}` would remain"
            case ast.Call(func=callee) if (
                SESSION_RUN.fullmatch(dotted_name(callee) or "") and "requests" not in after.text
            ):
                yield node.lineno, f"`{ast.unparse(callee)}` would remain"
            case ast.Attribute() if not isinstance(parents[node], ast.Attribute):
                root, _, path = (dotted_name(node) or "").partition(".")
                if root in aliases and path not in excused and not _is_shadowed(node, root, parents):
                    yield from ((node.lineno, problem) for problem in _problems(path, parents[node], node))


def _is_shadowed(node: ast.AST, name: str, parents: dict[ast.AST, ast.AST]) -> bool:
    while node in parents:
        node = parents[node]
        if isinstance(node, ast.FunctionDef | ast.Lambda) and any(arg.arg == name for arg in node.args.args):
            return True
    return False


def _problems(path: str, parent: ast.AST, node: ast.Attribute) -> Iterator[str]:
    if "compat.v1" in path or not tfapi.exists_in_tf2(path):
        yield f"`tf.{path}` is not in TensorFlow 2"
    elif isinstance(parent, ast.Call) and parent.func is node and (accepted := tfapi.tf2_keywords(path)) is not None:
        yield from (
            f"`tf.{path}` has no `{k.arg}` argument" for k in parent.keywords if k.arg and k.arg not in accepted
        )


def _unbound(module: Module) -> set[str]:
    """The globals that the module reads and never binds."""
    try:
        pending = [top := symtable.symtable(module.text, str(module.path), "exec")]
    except SyntaxError:
        return set()
    read: set[str] = set()
    bound = set(dir(builtins))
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
