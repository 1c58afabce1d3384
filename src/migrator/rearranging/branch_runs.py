"""Moves a run into the branches that choose its fetches, so that each gets a step of its own. It is tried last.

if training:                      if training:
    fetches, feed = ...               fetches, feed = ...
else:                        ->       out = sess.run(fetches, feed)
    fetches, feed = ...           else: ...
out = sess.run(fetches, feed)
"""

import ast

from migrator.analysis.programs import Program
from migrator.analysis.syntax import (
    certainly_assigned,
    clauses_of,
    has_call,
    last_word,
    names_in,
    raises,
    statements_above,
)
from migrator.analysis.trace import LOOPS, Site, Trace
from migrator.edits.editor import Editor, indent
from migrator.project.trees import nodes_under
from migrator.rearranging.inlining import RUNNING
from migrator.rearranging.normal_form import rearranged
from migrator.staging.preparation import reparsed

MAX_REPEATED_STATEMENTS = 4


def with_runs_in_branches(program: Program, trace: Trace) -> Program | None:
    """None if no branches choose the fetches of a run below them."""
    editors = {module: Editor(module) for module in program.active}
    for site in {site.at.statement: site for site in trace.sites if not site.stage}.values():
        editor = editors.get(site.at.module)
        if editor and (found := _choice_and_tail(editor, site)):
            _repeat_in_branches(editor, *found, _name_left_unset(site, found[0]))
    changed = program.with_modules(map(reparsed, editors.values()))
    return None if changed is program else rearranged(changed)


def _choice_and_tail(editor: Editor, site: Site) -> tuple[ast.If, list[ast.stmt]] | None:
    tail, fetched = [site.at.statement], set(names_in(site.fetch))
    for above in statements_above(editor.module.tree, tail[0])[:MAX_REPEATED_STATEMENTS]:
        if isinstance(above, ast.If):
            blocks = [block for block in clauses_of(above)[1] if block and not raises(block[-1])]
            if not blocks or not all(fetched.intersection(certainly_assigned(block)) for block in blocks):
                return None
            edited = [*tail, *(block[-1] for block in blocks)]
            is_free = all(editor.owns_lines(each) and each not in editor.changes for each in edited)
            return (above, tail) if is_free and all(isinstance(each, RUNNING) for each in tail) else None
        tail.insert(0, above)
    return None


def _name_left_unset(site: Site, choice: ast.If) -> str:
    """The fetches' name, if it has no value unless a branch is taken: not even one from a loop's earlier pass."""
    name, tests = getattr(site.fetch, "id", ""), clauses_of(choice)[0]
    cell = site.frame.cells.get(name)
    is_only_set_there = cell and all(store.at.statement in nodes_under(choice) for store in cell.stores)
    loops = [at.statement for at in site.at.enclosing() if isinstance(at.statement, LOOPS)]
    stored = [node for loop in loops for node in nodes_under(loop) if isinstance(getattr(node, "ctx", None), ast.Store)]
    read = {last_word(node) for test in tests for node in nodes_under(test) if hasattr(node, "ctx")}
    is_steady = not any(map(has_call, tests)) and read.isdisjoint(map(last_word, stored))
    return name if is_only_set_there and is_steady else ""


def _repeat_in_branches(editor: Editor, choice: ast.If, tail: list[ast.stmt], unset: str) -> None:
    text = "\n".join(map(editor.moved_text, tail))
    for block in clauses_of(choice)[1]:
        if not block:
            otherwise = f'raise NameError("{unset} is not set")' if unset else text
            editor.change(choice).after.append(f"else:\n{indent(otherwise, editor.step)}")
        elif not raises(block[-1]):
            editor.change(block[-1]).after.append(text)
    for statement in tail:
        editor.remove(statement, moved=True)
