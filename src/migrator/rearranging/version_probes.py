"""Keeps the branch that 1.15 takes where code asks which TensorFlow it has."""

import ast

from migrator import tfapi
from migrator.analysis.programs import Program
from migrator.analysis.symbols import Resolved, canonical, resolve
from migrator.analysis.syntax import dotted_name, imported_path, last_word, tensorflow_name
from migrator.edits.editor import Editor
from migrator.project.module import Module
from migrator.project.trees import children, nodes_of, nodes_under
from migrator.rearranging.version_numbers import OLD, SPELLINGS, is_taken_apart, outcomes_of
from migrator.staging.preparation import reparsed

PROBES_VERSION = ("try:", "hasattr(", "in dir(", *SPELLINGS)
CATCH_MISSING = frozenset({"AttributeError", "TypeError", "Exception", "BaseException"})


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
    own = {path for path in own if path and path.startswith(f"{_alias(module)}.")}
    for node in nodes_of(module.tree, ast.Try, ast.If):
        tried = node.test if isinstance(node, ast.If) else node
        taken = (
            None
            if own and any(dotted_name(part) in own for part in nodes_under(tried))
            else _taken_branch(module, node)
        )
        if taken is not None and editor.owns_lines(node) and not module.is_on_elif_line(node):
            if taken and not editor.owns_lines(taken[0]):
                continue
            editor.remove(node, moved=True)
            editor.change(node).after.extend(editor.moved_text(statement) for statement in taken)
    return _with_outcomes_of_tf1(reparsed(editor))


def _alias(module: Module) -> str:
    return tensorflow_name(module.tree) or "tf"  # A star import may bring it.


def _asks_for_version(module: Module) -> bool:
    return any(spelling in module.text for spelling in SPELLINGS)


def _with_outcomes_of_tf1(module: Module) -> Module:
    """The tests that are left, such as one beside a flag, keep their outcome. Other readers get 1.15's text."""
    editor = Editor(module)
    pending: list[ast.AST] = [module.tree] if _asks_for_version(module) else []
    while pending:
        match node := pending.pop():
            case ast.Assert(test) if outcomes := outcomes_of(module.tree, test):
                if not outcomes.on_tf2:
                    editor.remove(node)
            case ast.If() if _is_refusal(module, node):
                pending += node.orelse
            case ast.Compare() | ast.Call(ast.Attribute(attr="startswith")) if outcomes := outcomes_of(
                module.tree, node
            ):
                if outcomes.on_tf1 != outcomes.on_tf2:
                    editor.replace(node, str(outcomes.on_tf1))
            case ast.Name() | ast.Attribute() if is_taken_apart(module.tree, node):
                if not _is_in_f_string(module, node):
                    editor.replace(node, f'"{OLD}"')
            case _:
                pending += children(node)
    return reparsed(editor)


def _is_in_f_string(module: Module, node: ast.AST) -> bool:
    """There it is only shown, and a literal's quotes might end the string."""
    return any(node in nodes_under(text) for text in nodes_of(module.tree, ast.JoinedStr))


def _is_refusal(module: Module, branch: ast.If) -> bool:
    """`if tf.__version__ < "1.4": raise ...` compares text, and so turns 1.15 away by mistake."""
    outcomes = outcomes_of(module.tree, branch.test)
    return outcomes == (True, False) and isinstance(branch.body[-1], ast.Raise)


def _branch_for_version(module: Module, chain: ast.If) -> list[ast.stmt] | None:
    outcomes = outcomes_of(module.tree, chain.test)
    if outcomes is None or _is_refusal(module, chain):
        return None
    if outcomes.on_tf1:
        return chain.body
    match chain.orelse:
        case [ast.If() as later] if later.col_offset == chain.col_offset:
            return _branch_for_version(module, later)
    return chain.orelse


def _taken_branch(module: Module, node: ast.AST) -> list[ast.stmt] | None:
    match node:
        case ast.Try([ast.Import([ast.alias("tensorflow.compat.v1")]), *rest] as body, [handler], [], []):
            is_fallback = any(isinstance(line, ast.Import) for line in handler.body)
            return body if is_fallback and all(map(_is_switch, rest)) else None
        case ast.Try([ast.ImportFrom(), *_] as body, [handler], [], []) if tried := _imported(body):
            fallback = _imported(handler.body)
            if all(
                each.symbol or (each.is_module and fallback and tfapi.exists_in_tf2(each.spelling)) for each in tried
            ):
                return body if not all(tfapi.exists_in_tf2(each.spelling) for each in tried + fallback) else None
            return handler.body if fallback and all(each.symbol for each in fallback) else None
        case ast.Try(body, [handler], [], []) if _catches_a_missing_name(handler) and all(
            isinstance(s, ast.Assign | ast.Return | ast.Expr) for s in body
        ):
            if not _all_exist(module, body[:1]):
                return handler.body
            return body if _all_exist(module, body) and not _all_exist(module, handler.body) else None
        case ast.If(test=test, body=body, orelse=orelse) if name := _probed_name(test, _alias(module)):
            return body if tfapi.lookup(name) else orelse
        case ast.If() if _asks_for_version(module):
            return _branch_for_version(module, node)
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


def _probed_name(test: ast.expr, tf: str) -> str | None:
    match test:
        case ast.Compare(
            left=ast.Constant(value=str(name)),
            ops=[ast.In()],
            comparators=[ast.Call(func=ast.Name(id="dir"), args=[ast.Name(owner)])],
        ) if owner == tf:
            return name
        case ast.Call(func=ast.Name(id="hasattr"), args=[ast.Name(owner), ast.Constant(value=str(name))]) if (
            owner == tf and "eager" not in name
        ):
            return name
    return None


def _all_exist(module: Module, block: list[ast.stmt]) -> bool:
    """Whether 1.15 has the names that the statements use, and the keywords of their calls."""
    return all(_exists(module, node) for statement in block for node in nodes_under(statement))


def _exists(module: Module, node: ast.AST) -> bool:
    root, _, rest = (dotted_name(node.func if isinstance(node, ast.Call) else node) or "").partition(".")
    resolved = resolve(f"tensorflow.{rest}") if rest and root == _alias(module) else None
    if resolved is None or resolved.symbol is None:
        return resolved is None or resolved.is_module or resolved.spelling.startswith("contrib")
    keywords = {keyword.arg for keyword in node.keywords if keyword.arg} if isinstance(node, ast.Call) else set()
    return not resolved.symbol.params or bool(resolved.rest) or keywords <= {*resolved.symbol.params, "name"}
