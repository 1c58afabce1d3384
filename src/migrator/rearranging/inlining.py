"""Writes a feed dict or a fetch list into the run that follows it, where nothing else uses it."""

import ast
from collections import Counter, defaultdict
from functools import partial
from itertools import takewhile

from migrator.analysis.syntax import (
    dotted_name,
    has_call,
    names_in,
    scope_of,
    statement_of,
    statements_above,
)
from migrator.edits.editor import Editor
from migrator.project.module import Module
from migrator.project.trees import functions_in, nodes_of, nodes_under, parents_in
from migrator.staging.preparation import reparsed

RUNNING = (ast.Assign, ast.AugAssign, ast.Expr, ast.Return)


def with_literals_in_runs(module: Module) -> Module:
    editor = Editor(module)
    if running := statements_with_runs(module):
        _inline_literals(editor, running)
        _inline_optional_fetches(editor)
    return reparsed(editor)


def _inline_literals(editor: Editor, running: list[ast.stmt]) -> None:
    tree = editor.module.tree
    by_scope: dict[ast.AST, list[tuple[ast.Assign, ast.Name]]] = defaultdict(list)
    for statement in running:
        by_scope[scope_of(tree, statement)] += _pairs(editor, statement)
    for scope, pairs in by_scope.items():
        if not pairs:
            continue
        inlined = Counter(name.id for _, name in pairs)
        reads = Counter(
            node.id for node in nodes_under(scope) if isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Store)
        )
        for assignment, name in pairs:
            if reads[name.id] == inlined[name.id]:
                editor.remove(assignment)
                editor.replace(name, partial(editor.render, assignment.value))


def _pairs(editor: Editor, running: ast.stmt) -> list[tuple[ast.Assign, ast.Name]]:
    """The assignments of literals just above a run, each with the argument of the run that reads it."""
    run = first_run(getattr(running, "value", None))
    if run is None:
        return []
    given = {
        node.id: node
        for node in [*run.args, *(keyword.value for keyword in run.keywords)]
        if isinstance(node, ast.Name)
    }
    pairs: list[tuple[ast.Assign, ast.Name]] = []
    for statement in statements_above(editor.module.tree, running)[:2]:
        match statement:
            case ast.Assign(targets=[ast.Name(id=name)], value=ast.Dict() | ast.List() as literal) if (
                name in given and _is_for_run(literal)
            ):
                in_order = not has_call(literal) or not (
                    any(has_call(other.value) for other, _ in pairs) or _is_overtaken(editor, literal, running, run)
                )
                if (
                    in_order
                    and editor.owns_lines(statement)
                    and "#" not in editor.moved_text(statement).partition("=")[2]
                ):
                    pairs.append((statement, given.pop(name)))
                    continue
        break
    return pairs


def _is_overtaken(editor: Editor, literal: ast.expr, running: ast.stmt, run: ast.Call) -> bool:
    """Whether the statement would read something before the literal's calls have changed it."""
    reads = _read_before(running, run)
    return any(may_change(editor.module, read) or names_in(read) & names_in(literal) for read in reads)


def _read_before(running: ast.stmt, run: ast.Call) -> list[ast.expr]:
    """What the statement reads before it gets to the run."""
    around = (node for node in nodes_under(running) if type(node) is ast.Call and run in nodes_under(node)[1:])
    earlier = [given for call in around for given in takewhile(lambda each: not has_call(each), call.args)]
    return [*earlier, running.target] if isinstance(running, ast.AugAssign) else earlier


def may_change(module: Module, read: ast.expr) -> bool:
    """Whether a call of some function could change what an expression gives."""
    shared = {name for node in nodes_of(module.tree, ast.Global) for name in node.names}
    shared |= {name for node in nodes_of(module.tree, ast.Nonlocal) for name in node.names}
    looks_inside = any(type(node) in (ast.Call, ast.Attribute, ast.Subscript) for node in nodes_under(read))
    return looks_inside or not shared.isdisjoint(names_in(read))


def statements_with_runs(module: Module) -> list[ast.stmt]:
    runs = (path for path in nodes_of(module.tree, ast.Attribute) if path.attr in ("run", "eval"))
    found = dict.fromkeys(statement_of(module.tree, run) for run in runs)
    return [statement for statement in found if isinstance(statement, RUNNING)]


def first_run(expression: ast.AST | None) -> ast.Call | None:
    """The run that an expression starts with, as `print("loss", sess.run(...)[0])` does."""
    match expression:
        case ast.Call(func=ast.Attribute(attr="run" | "eval")):
            return expression
        case ast.Subscript(value=inner):
            return first_run(inner)
        case ast.Call(func=callee, args=given) if dotted_name(callee):
            return first_run(next(filter(has_call, given), None))
    return None


def _is_for_run(literal: ast.Dict | ast.List) -> bool:
    members = literal.elts if isinstance(literal, ast.List) else [*literal.keys, *literal.values]
    return bool(members) and None not in members


def _inline_optional_fetches(editor: Editor) -> None:
    """A dict of fetches with `if op is not None: fetches["op"] = op` becomes one literal, where None gives None."""
    for function in functions_in(editor.module.tree):
        for first, second in zip(function.body, function.body[1:], strict=False):
            match first, second:
                case (
                    ast.Assign(targets=[ast.Name(id=name)], value=ast.Dict(keys=[_, *_]) as literal),
                    ast.If(
                        test=ast.Compare(left=ast.Name(id=tested), ops=[ast.IsNot()], comparators=[ast.Constant(None)]),
                        body=[
                            ast.Assign(
                                targets=[ast.Subscript(ast.Name(id=filled), ast.Constant() as key)],
                                value=ast.Name(id=added),
                            )
                        ],
                        orelse=[],
                    ),
                ) if (filled, added) == (name, tested) and not has_call(literal):
                    if fetch := _only_fetch(editor, function, name, [literal, second.test]):
                        entries = editor.original(literal)[:-1].rstrip().removesuffix(",")
                        editor.replace(fetch, f"{entries}, {editor.original(key)}: {added}}}")
                        editor.remove(first)
                        editor.remove(second)


def _only_fetch(editor: Editor, function: ast.AST, name: str, parts: list[ast.expr]) -> ast.Name | None:
    """The run argument that is the dict's one other use, if the function rebinds nothing that it is made from."""
    nodes = nodes_under(function)
    names = [node for node in nodes if isinstance(node, ast.Name)]
    read = {node.id for part in parts for node in nodes_under(part) if isinstance(node, ast.Name)}
    runs = [
        node for node in nodes if isinstance(node, ast.Call) and getattr(node.func, "attr", "") == "run" and node.args
    ]
    fetches = [run.args[0] for run in runs if isinstance(run.args[0], ast.Name) and run.args[0].id == name]
    is_steady = not any(node.id in read and isinstance(node.ctx, ast.Store) for node in names)
    is_steady &= all(_is_read_by_key(editor, function, run) for run in runs if run.args[0] in fetches)
    return fetches[0] if is_steady and len(fetches) == 1 and sum(node.id == name for node in names) == 3 else None


def _is_read_by_key(editor: Editor, function: ast.AST, run: ast.Call) -> bool:
    """Whether one more entry among a run's results would go unnoticed."""
    parents = parents_in(editor.module.tree)
    match parents[run]:
        case ast.Assign([ast.Name(name) as target]):
            reads = (node for node in nodes_under(function) if type(node) is ast.Name and node.id == name)
            return all(read is target or isinstance(parents[read], ast.Subscript) for read in reads)
        case user:
            return isinstance(user, ast.Subscript | ast.Expr)
