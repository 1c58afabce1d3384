"""Brings the fetch of a `SummarySaverHook` into sight, so that a run takes it only when a summary is due.

if hook.is_due():
    _, summary = sess.run([train_op, summary_op])
    hook.write(summary)
else:
    sess.run(train_op)
"""

import ast

from migrator.analysis.syntax import argument, binders_of, dotted_name, has_starred, scope_of, statement_of
from migrator.edits.editor import Editor, dedent, indent
from migrator.project.module import Module
from migrator.project.trees import nodes_of, parents_in
from migrator.staging.monitored_blocks import runs_in, session_call
from migrator.staging.preparation import fresh_name, put_before, reparsed


def with_summary_hooks_in_sight(module: Module) -> Module:
    editor = Editor(module)
    for statement in nodes_of(module.tree, ast.Assign) if module.text.count("SummarySaverHook(") == 1 else ():
        match statement:
            case ast.Assign([ast.Name() as hook], ast.Call(callee) as made) if not has_starred(made):
                given = next((each for each in made.keywords if each.arg == "summary_op"), None)
                block = (
                    _block_of(module.tree, hook) if (dotted_name(callee) or "").endswith("SummarySaverHook") else None
                )
                if given and block and (runs := runs_in(editor, block)):
                    taken: dict[ast.AST, set[str]] = {}
                    fetch = fresh_name(editor, made, ["summary_op"], taken)
                    text = dedent(editor.original(given.value), editor.indentation(statement))
                    put_before(editor, made, f"{fetch} = {text}")
                    editor.drop(made, given)
                    summary = fresh_name(editor, made, ["summary"], taken)
                    for run in runs:
                        _run_either_way(editor, run, (hook.id, fetch, summary), taken)
    return reparsed(editor)


def _block_of(tree: ast.Module, hook: ast.Name) -> ast.With | None:
    """The session in whose list of hooks alone this one is named."""
    reads = [node for node in nodes_of(tree, ast.Name) if node.id == hook.id and node is not hook]
    is_plain = len(reads) == len(binders_of(tree, hook.id)) == 1
    for block in nodes_of(tree, ast.With) if is_plain else ():
        call = session_call(block)
        lists = [argument(call, 4, "hooks"), argument(call, 5, "chief_only_hooks")] if call else []
        if parents_in(tree)[reads[0]] in lists and scope_of(tree, block) is scope_of(tree, hook):
            return block
    return None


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
