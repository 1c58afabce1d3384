"""An update that can't be taken out of the steps that don't need it is marked, so that their traces leave it out."""

from migrator.staging.rewrite import Rewrite


def apply(rewrite: Rewrite) -> None:
    layout = rewrite.plan.layout
    updates = {node.syntax: node.at.module for node in layout.computed if node.syntax in layout.choices.awaited}
    for call, module in updates.items():
        editor = rewrite.editor(module)
        editor.replace(call, editor.filled(rewrite.piece(module, "when_needed") + "(lambda: {})", call))
