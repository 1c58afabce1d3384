"""Keeps a function in a cache that kept a placeholder and its operation, as loggers do for each new tag.

if tag not in ops:                            if tag not in ops:
    inputs[tag] = tf.placeholder(...)             def build_op(tag):
    ops[tag] = f(tag, inputs[tag])       ->           given = tf.placeholder(...)
sess.run(ops[tag], {inputs[tag]: value})              op = f(tag, given)
                                                      return lambda fed: sess.run(op, {given: fed})
                                                  ops[tag] = build_op(tag)
                                              ops[tag](value)
"""

import ast
from collections.abc import Iterator
from dataclasses import dataclass

from migrator.analysis.programs import Program
from migrator.analysis.syntax import (
    argument,
    block_of,
    declared_names,
    dotted_name,
    last_word,
    leaves_early,
    names_bound_by,
    names_in,
    scope_of,
    text_of,
)
from migrator.analysis.trace import Trace
from migrator.edits.editor import BLANK, Editor, indent
from migrator.project.module import Module
from migrator.project.trees import nodes_of, nodes_under, parents_in
from migrator.staging.names import first_free
from migrator.staging.preparation import reparsed


@dataclass(frozen=True)
class CachedRun:
    branch: ast.If
    run: ast.Call
    operation: ast.Subscript
    placeholder: ast.Subscript
    fed: ast.expr

    def mentions(self, entry: ast.Subscript) -> list[ast.Subscript]:
        """Of an entry, where it is made."""
        inside = (node for line in self.branch.body for node in nodes_under(line) if isinstance(node, ast.Subscript))
        return [node for node in inside if text_of(node) == text_of(entry)]


def with_cached_runs_as_functions(program: Program, trace: Trace) -> Program | None:
    """None if the program has no such cache."""
    runs = {site.syntax for site in trace.sites}
    editors = {module: Editor(module) for module in program.active if " not in " in module.text}
    for module, editor in editors.items():
        for cached in _cached_runs(module):
            if cached.run not in runs or not editor.owns_lines(cached.branch):
                continue
            placeholders = _only_start(program, cached, cached.placeholder)
            if placeholders and _only_start(program, cached, cached.operation):
                _rewrite(editor, cached)
                if placeholders in parents_in(module.tree):
                    editor.remove(placeholders)
    changed = program.with_modules(map(reparsed, editors.values()))
    return None if changed is program else changed


def _cached_runs(module: Module) -> Iterator[CachedRun]:
    for branch in nodes_of(module.tree, ast.If):
        match branch:
            case ast.If(ast.Compare(ast.Name(key), [ast.NotIn()], [cache]), body, []) if dotted_name(cache):
                block = block_of(module.tree, branch)
                after = block[block.index(branch) + 1 :][:1]
                binds = any(names_bound_by(node) for line in body for node in nodes_under(line))
                if after and isinstance(after[0], ast.Assign | ast.Expr) and not binds and not leaves_early(branch):
                    calls = (node for node in nodes_under(after[0]) if isinstance(node, ast.Call))
                    yield from filter(None, (_as_cached(branch, call, f"{text_of(cache)}[{key}]") for call in calls))


def _as_cached(branch: ast.If, run: ast.Call, entry: str) -> CachedRun | None:
    match argument(run, 0, "fetches"), argument(run, 1, "feed_dict"):
        case ast.Subscript() as operation, ast.Dict([ast.Subscript() as placeholder], [fed]):
            is_plain = last_word(run.func) == "run" and dotted_name(run.func) and len(run.args + run.keywords) == 2
            if is_plain and text_of(operation) == entry and text_of(placeholder.slice) == text_of(operation.slice):
                return CachedRun(branch, run, operation, placeholder, fed)
    return None


def _only_start(program: Program, cached: CachedRun, entry: ast.Subscript) -> ast.Assign | None:
    """The statement that makes an entry's dict empty, if nothing else uses the dict outside this code."""
    own = {each.value for each in [entry, *cached.mentions(entry)]} | set(nodes_under(cached.branch.test))
    others = [
        parents_in(module.tree)[path]
        for module in program.modules.values()
        for path in nodes_of(module.tree, ast.Attribute, ast.Name)
        if last_word(path) == last_word(entry.value) and path not in own
    ]
    match others:
        case [ast.Assign([_], empty) as start] if text_of(empty) in ("{}", "dict()") and cached.mentions(entry):
            return start
    return None


def _rewrite(editor: Editor, cached: CachedRun) -> None:
    branch, scope = cached.branch, scope_of(editor.module.tree, cached.branch)
    taken = names_in(scope)
    builder, operation, given, fed = (first_free(name, taken) for name in ("build_op", "op", "given", "fed"))
    entries = set()
    for entry, name in ((cached.operation, operation), (cached.placeholder, given)):
        for mention in cached.mentions(entry):
            editor.replace(mention, name)
            entries.update(nodes_under(mention))
    # The function outlives this pass, so it keeps its own copy of each name that a later pass changes.
    read = (node for line in branch.body for node in nodes_under(line) if node not in entries)
    changing = declared_names(scope)[0] - {"self"} if isinstance(scope, ast.FunctionDef) else _assigned_in(scope)
    passed = ", ".join(dict.fromkeys(node.id for node in read if isinstance(node, ast.Name) and node.id in changing))
    lines = [editor.moved_text(line) for line in branch.body]
    lines.append(f"return lambda {fed}: {text_of(cached.run.func)}({operation}, {{{given}: {fed}}})")
    kept = editor.original(cached.operation)
    body = [f"def {builder}({passed}):", indent("\n".join(lines), editor.step), BLANK, f"{kept} = {builder}({passed})"]
    editor.change(branch.body[0]).before += body
    for line in branch.body:
        editor.remove(line, moved=True)
    editor.replace(cached.run, f"{kept}({editor.original(cached.fed)})")


def _assigned_in(module: ast.AST) -> frozenset[str]:
    return frozenset(node.id for node in nodes_under(module) if type(node) is ast.Name and names_bound_by(node))
