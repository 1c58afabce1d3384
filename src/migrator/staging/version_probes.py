"""Keeps the branch that 1.15 takes where code asks which TensorFlow it has."""

import ast
import contextlib
import operator
import re
from typing import Any

from migrator import tfapi
from migrator.analysis.programs import Program
from migrator.analysis.symbols import Resolved, canonical, resolve
from migrator.analysis.syntax import dotted_name, imported_path, last_word
from migrator.edits.editor import Editor
from migrator.project.module import Module
from migrator.project.trees import nodes_of, nodes_under
from migrator.staging.preparation import reparsed

PROBES_VERSION = ("try:", "hasattr(tf", "dir(tf)", "tf.__version__", "tf.VERSION")
CATCH_MISSING = frozenset({"AttributeError", "TypeError", "Exception", "BaseException"})
VERSION = "1.15.5"
# All that a test of the version may call. Nothing of the user's is run.
VERSION_FUNCTIONS: dict[str, Any] = {"int": int, "float": float, "str": str, "tuple": tuple, "map": map}
VERSION_CLASSES = frozenset({"LooseVersion", "StrictVersion", "parse_version", "Version", "parse"})
VERSION_METHODS = frozenset({"split", "startswith"})
COMPARISONS: dict[type[ast.cmpop], Any] = {
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
}


def without_eager_probes(program: Program) -> Program:
    """A program that runs sessions, and never switches eager execution on, always got False."""
    texts = "\n".join(module.text for module in program.active)
    is_on_tf2 = "compat.v1" in texts and "disable_" not in texts
    if "executing_eagerly()" not in texts or "Session(" not in texts or "enable_eager" in texts or is_on_tf2:
        return program
    return program.with_modules(map(_never_eager, program.active))


def _never_eager(module: Module) -> Module:
    editor = Editor(module)
    for call in nodes_of(module.tree, ast.Call):
        if (found := resolve(imported_path(module.tree, call.func))) and found.name == canonical("executing_eagerly"):
            editor.replace(call, "False")
    return reparsed(editor)


def without_version_probes(module: Module) -> Module:
    if not any(sign in module.text for sign in PROBES_VERSION):
        return module
    editor = Editor(module)
    # Programs also keep things of their own on the module, as in `tf.model = ...`.
    own = {dotted_name(node) for node in nodes_of(module.tree, ast.Attribute) if isinstance(node.ctx, ast.Store)}
    own = {path for path in own if path and path.startswith("tf.")}
    for node in nodes_of(module.tree, ast.Try, ast.If):
        tried = node.test if isinstance(node, ast.If) else node
        taken = None if own and any(dotted_name(part) in own for part in nodes_under(tried)) else _taken_branch(node)
        if taken is not None and editor.owns_lines(node) and not editor.original(node).startswith("elif"):
            if taken and not editor.owns_lines(taken[0]):
                continue
            editor.remove(node, moved=True)
            editor.change(node).after.extend(editor.moved_text(statement) for statement in taken)
    return reparsed(editor)


def _taken_branch(node: ast.AST) -> list[ast.stmt] | None:
    match node:
        case ast.Try([ast.Import([ast.alias("tensorflow.compat.v1")]), *rest] as body, [handler], [], []):
            is_fallback = any(isinstance(line, ast.Import) for line in handler.body)
            return body if is_fallback and all(map(_is_switch, rest)) else None
        case ast.Try([ast.ImportFrom(), *_] as body, [handler], [], []) if tried := _imported(body):
            if all(each.symbol for each in tried):
                return body if not all(tfapi.exists_in_tf2(each.spelling) for each in tried) else None
            fallback = _imported(handler.body)
            return handler.body if fallback and all(each.symbol for each in fallback) else None
        case ast.Try(body, [handler], [], []) if _catches_a_missing_name(handler) and all(
            isinstance(s, ast.Assign | ast.Return | ast.Expr) for s in body
        ):
            if not _all_exist(body[:1]):
                return handler.body
            return body if _all_exist(body) and not _all_exist(handler.body) else None
        case ast.If(test=test, body=body, orelse=orelse) if name := _probed_name(test):
            return body if tfapi.lookup(name) else orelse
        case ast.If(test=test, body=body, orelse=orelse) if any(map(_is_version, nodes_under(test))):
            with contextlib.suppress(TypeError, ValueError, LookupError):
                return body if _on_tf1(test) else orelse
    return None


def _catches_a_missing_name(handler: ast.ExceptHandler) -> bool:
    return handler.type is None or any(dotted_name(node) in CATCH_MISSING for node in nodes_under(handler.type))


def _is_switch(statement: ast.stmt) -> bool:
    return isinstance(statement, ast.Expr) and last_word(statement.value).startswith("disable_")


def _imported(block: list[ast.stmt]) -> list[Resolved]:
    """What a block takes from TensorFlow, if it does nothing else."""
    lines = [line for line in block if isinstance(line, ast.ImportFrom) and not line.level]
    found = [resolve(f"{line.module}.{alias.name}") for line in lines for alias in line.names]
    return list(filter(None, found)) if all(found) and lines == block else []


def _is_version(node: ast.AST) -> bool:
    return dotted_name(node) in ("tf.__version__", "tf.VERSION", "tf.version.VERSION")


def _on_tf1(node: ast.expr | None) -> Any:
    """The value of an expression over literals and the version. Raises `ValueError` for any other."""
    match node:
        case None:
            return None
        case _ if _is_version(node):
            return VERSION
        case ast.Name(id="int"):
            return int
        case ast.Tuple(elts=items):
            return tuple(map(_on_tf1, items))
        case ast.Subscript(value=value, slice=ast.Slice(lower=lower, upper=upper, step=None)):
            return _on_tf1(value)[_on_tf1(lower) : _on_tf1(upper)]
        case ast.Subscript(value=value, slice=index):
            return _on_tf1(value)[_on_tf1(index)]
        case ast.UnaryOp(op=ast.Not(), operand=operand):
            return not _on_tf1(operand)
        case ast.BoolOp(op=joined_by, values=values):
            return (all if isinstance(joined_by, ast.And) else any)(map(_on_tf1, values))
        case ast.Compare(left=left, ops=[compared_by], comparators=[right]):
            return COMPARISONS[type(compared_by)](_on_tf1(left), _on_tf1(right))
        case ast.Call(func=callee, args=[version], keywords=[]) if last_word(callee) in VERSION_CLASSES:
            return [int(part) for part in re.findall(r"\d+", _on_tf1(version))]
        case ast.Call(func=ast.Name(id=name), args=given, keywords=[]):
            return VERSION_FUNCTIONS[name](*map(_on_tf1, given))
        case ast.Call(func=ast.Attribute(value=text, attr=name), args=given, keywords=[]) if name in VERSION_METHODS:
            return getattr(str, name)(_on_tf1(text), *map(_on_tf1, given))
    assert node
    return ast.literal_eval(node)


def _probed_name(test: ast.expr) -> str | None:
    match test:
        case ast.Compare(
            left=ast.Constant(value=str(name)),
            ops=[ast.In()],
            comparators=[ast.Call(func=ast.Name(id="dir"), args=[ast.Name(id="tf")])],
        ):
            return name
        case ast.Call(func=ast.Name(id="hasattr"), args=[ast.Name(id="tf"), ast.Constant(value=str(name))]) if (
            "eager" not in name
        ):
            return name
    return None


def _all_exist(block: list[ast.stmt]) -> bool:
    """Whether 1.15 has the names that the statements use, and the keywords of their calls."""
    return all(map(_exists, (node for statement in block for node in nodes_under(statement))))


def _exists(node: ast.AST) -> bool:
    name = dotted_name(node.func if isinstance(node, ast.Call) else node) or ""
    resolved = resolve(name.replace("tf.", "tensorflow.", 1)) if name.startswith("tf.") else None
    if resolved is None or resolved.symbol is None:
        return resolved is None or resolved.spelling.startswith("contrib")
    keywords = {keyword.arg for keyword in node.keywords if keyword.arg} if isinstance(node, ast.Call) else set()
    return not resolved.symbol.params or bool(resolved.rest) or keywords <= {*resolved.symbol.params, "name"}
