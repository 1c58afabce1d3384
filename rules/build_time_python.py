"""Python effects in graph-building code happened once. In a step they are guarded so that they still do."""

import ast
from functools import partial

from migrator.analysis.syntax import statements_above, text_of
from migrator.analysis.trace import Load
from migrator.analysis.values import Partial
from migrator.edits.editor import Editor, indent
from migrator.project.module import Module
from migrator.project.trees import parents_in
from migrator.staging.model import Replay
from migrator.staging.rewrite import Rewrite


def apply(rewrite: Rewrite) -> None:
    replay = rewrite.plan.replay
    for statement, module in replay.guarded.items():
        editor = rewrite.editor(module)
        editor.require_own_lines(statement)
        previous = next(iter(statements_above(module.tree, statement)), None)
        continues = (
            previous in replay.guarded
            and previous
            and previous.end_lineno == statement.lineno - 1
            and statement not in rewrite.plan.layout.unit_statements
            and previous not in rewrite.plan.layout.unit_statements
        )
        header = "" if continues else f"if {rewrite.piece(module, 'first_call')}():\n{editor.indentation(statement)}"
        editor.replace(statement, partial(_guarded, editor, statement, header))
    constants = {node.syntax for node in rewrite.plan.layout.made_once}
    for expression, (module, needs_copy) in replay.once.items():
        parents, outer = parents_in(module.tree), _around(replay, module, expression)
        # A guard runs its statement in the build's trace, and a tensor that is kept has to be made outside that.
        if outer not in replay.once and (outer not in replay.guarded or expression in constants):
            editor = rewrite.editor(module)
            piece = rewrite.piece(module, "entered_once" if isinstance(parents[expression], ast.withitem) else "once")
            kept = rewrite.put_aside(module, expression, needs_copy=needs_copy)
            editor.replace(expression, editor.filled(f"{piece}(lambda: {kept})", expression))
    for value, module in replay.augmented.items():
        editor = rewrite.editor(module)
        editor.replace(value, editor.filled(rewrite.standard(module, "copy") + ".copy({})", value))
    for load in _methods_that_builds_replace(rewrite):
        editor = rewrite.editor(load.frame.module)
        editor.replace(load.syntax, editor.filled(rewrite.piece(editor.module, "once") + "(lambda: {})", load.syntax))
    for iterator, module in replay.walked.items():
        outer = _around(replay, module, iterator)
        if outer not in replay.once and outer not in replay.guarded:
            editor = rewrite.editor(module)
            editor.replace(iterator, editor.filled(rewrite.piece(module, "rewound") + "({})", iterator))


def _around(replay: Replay, module: Module, expression: ast.expr) -> ast.AST:
    """The nearest larger expression that is evaluated only once, or else the statement."""
    parents = parents_in(module.tree)
    outer = parents[expression]
    while outer not in replay.once and not isinstance(outer, ast.stmt):
        outer = parents[outer]
    return outer


def _methods_that_builds_replace(rewrite: Rewrite) -> list[Load]:
    """After `self.loss = self.loss(...)`, a replay would find a spec in the place of the method."""
    found, resident = {}, rewrite.plan.layout.choices.resident
    for unit in rewrite.plan.links.units.values():
        kept = {key for key, slot in unit.outputs.items() if slot.kept}
        kept |= {text_of(target) for target in getattr(unit.statement, "targets", ()) if target in resident}
        for load in unit.fixed_reads if kept else ():
            if (
                type(load.value) is Partial
                and text_of(load.syntax) in kept
                and load.syntax not in rewrite.plan.replay.once
            ):
                found[load.syntax] = load
    return [*found.values()]


def _guarded(editor: Editor, statement: ast.stmt, header: str) -> str:
    return header + indent(editor.render(statement), editor.step)
