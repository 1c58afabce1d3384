"""Brings the fetch of a summary or logging hook into sight, so that a run takes it only when it is due.

if hook.is_due():
    _, summary = sess.run([train_op, summary_op])
    hook.write(summary)
else:
    sess.run(train_op)
"""

import ast
from typing import NamedTuple

from migrator.analysis.syntax import (
    argument,
    assigned_value,
    binders_of,
    has_starred,
    last_word,
    scope_of,
    statement_of,
)
from migrator.edits.editor import Editor, dedent, indent
from migrator.project.module import Module
from migrator.project.trees import nodes_of, parents_in
from migrator.rearranging.monitored_blocks import hooks_of, runs_in
from migrator.staging.preparation import fresh_name, put_before, reparsed


class _Kind(NamedTuple):
    """The parameter that takes the hook's fetch, and the names for the hook, the fetch and its result."""

    position: int
    parameter: str
    names: tuple[str, str, str]


KINDS = {
    "SummarySaverHook": _Kind(5, "summary_op", ("summary_hook", "summary_op", "summary")),
    "LoggingTensorHook": _Kind(0, "tensors", ("logging_hook", "tensors_to_log", "logged")),
}


def with_timed_hooks_in_sight(module: Module) -> Module:
    editor = Editor(module)
    for block in nodes_of(module.tree, ast.With) if any(name in module.text for name in KINDS) else ():
        for member in hooks_of(module.tree, block) if (runs := runs_in(editor, block)) else ():
            made = _creation(module.tree, member, block)
            if made and (fetch := _fetch_of(module.tree, made)):
                _take_out(editor, member, made, fetch, runs)
                return with_timed_hooks_in_sight(reparsed(editor))
    return module


def _creation(tree: ast.Module, member: ast.expr, block: ast.With) -> ast.Call | None:
    """The call that makes a hook which is named in this list alone."""
    made = member
    if isinstance(member, ast.Name):
        binders = binders_of(tree, member.id)
        mentions = [node for node in nodes_of(tree, ast.Name) if node.id == member.id]
        if len(binders) == 1 and len(mentions) == 2 and scope_of(tree, binders[0]) is scope_of(tree, block):
            made = getattr(parents_in(tree)[binders[0]], "value", member)
    return made if isinstance(made, ast.Call) and last_word(made) in KINDS and not has_starred(made) else None


def _fetch_of(tree: ast.Module, made: ast.Call) -> ast.expr | None:
    kind = KINDS[last_word(made)]
    fetch = argument(made, kind.position, kind.parameter)
    if kind.parameter != "tensors":
        return None if isinstance(fetch, ast.Constant) else fetch
    # A list of tensors is logged under their names in the graph, which are gone.
    return fetch if fetch and isinstance(assigned_value(tree, fetch), ast.Dict | ast.DictComp) else None


def _take_out(editor: Editor, member: ast.expr, made: ast.Call, fetch: ast.expr, runs: list[ast.Call]) -> None:
    taken: dict[ast.AST, set[str]] = {}
    hook, tensors, result = (fresh_name(editor, made, [name], taken) for name in KINDS[last_word(made)].names)
    indentation = editor.indentation(statement_of(editor.module.tree, made))
    put_before(editor, made, f"{tensors} = {dedent(editor.original(fetch), indentation)}")
    if fetch in made.args:
        editor.replace(fetch, "None")
    else:
        editor.drop(made, parents_in(editor.module.tree)[fetch])
    if member is made:
        put_before(editor, made, f"{hook} = {dedent(editor.render(made), indentation)}")
        editor.replace(made, hook)
    for run in runs:
        _run_either_way(editor, run, (getattr(member, "id", hook), tensors, result), taken)


def _run_either_way(editor: Editor, run: ast.Call, names: tuple[str, str, str], taken: dict[ast.AST, set[str]]) -> None:
    hook, fetch, summary = names
    statement = statement_of(editor.module.tree, run)
    own, *rest = (dedent(editor.original(each), editor.indentation(statement)) for each in [*run.args, *run.keywords])
    is_whole = isinstance(statement, ast.Expr) and statement.value is run
    result = "_" if is_whole else fresh_name(editor, run, ["fetched"], taken)
    method = editor.original(run.func)
    due = f"{result}, {summary} = {method}({', '.join([f'[{own}, {fetch}]', *rest])})\n{hook}.write({summary})"
    otherwise = f"{result} = " * (not is_whole) + f"{method}({', '.join([own, *rest])})"
    put_before(editor, run, f"if {hook}.is_due():\n{indent(due, editor.step)}\nelse:\n{indent(otherwise, editor.step)}")
    if is_whole:
        editor.remove(statement, moved=True)
    else:
        editor.replace(run, result)
