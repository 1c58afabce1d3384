"""Removes a builder method whose statements have all moved elsewhere, and the calls of it."""

import ast

from migrator.analysis.syntax import FUNCTIONS
from migrator.staging.rewrite import Rewrite


def apply(rewrite: Rewrite) -> None:
    layout = rewrite.plan.layout
    for module, editor in list(rewrite.editors.items()):
        editor.clear_empty_blocks(module.tree)
    for function, frames in reversed(layout.frames_of.items()):
        if not isinstance(function, FUNCTIONS) or function not in layout.builders or function.name.startswith("__"):
            continue
        editor = rewrite.editor(frames[0].module)
        calls = [(frame.caller, frame.call) for frame in frames if frame.caller]
        plain = all(
            isinstance(at.statement, ast.Expr) and at.statement.value is call and at.parent for at, call in calls
        )
        mentions = sum(module.text.count(function.name + "(") for module in rewrite.program.modules.values())
        if plain and all(map(editor.is_void, function.body)) and mentions == len({call for _, call in calls}) + 1:
            editor.remove(function, moved=True)
            for at, _ in calls:
                rewrite.editor(at.module).remove(at.statement)
