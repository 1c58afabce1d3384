"""In a program that has to be ported by hand, renames what both versions have under its new name."""

import ast

from migrator import tfapi
from migrator.analysis.mentions import Mention
from migrator.analysis.syntax import dotted_name, path_root
from migrator.edits.editor import Editor
from migrator.project.module import Module
from migrator.project.trees import parents_in


def renamed(found: list[Mention]) -> dict[Module, str]:
    """The new text of each module that has such names, as `tf.FixedLenFeature` in an Estimator's input function."""
    editors: dict[Module, Editor] = {}
    for mention in found:
        root, target = path_root(mention.syntax), _portable_target(mention)
        if root and target and dotted_name(mention.syntax) == f"{root.id}.{mention.resolved.spelling}":
            editor = editors[mention.module] = editors.get(mention.module) or Editor(mention.module)
            editor.replace(mention.syntax, f"{root.id}.{target}")
    return {module: editor.result() for module, editor in editors.items()}


def _portable_target(mention: Mention) -> str | None:
    symbol = mention.resolved.symbol
    if not symbol or not symbol.target or not mention.is_tf1_only or mention.resolved.through_v1 or symbol.is_module:
        return None
    target = symbol.target.removeprefix("tf.")
    on_tf1 = tfapi.lookup(target)
    is_called = isinstance(parents_in(mention.module.tree)[mention.syntax], ast.Call)
    return target if on_tf1 and on_tf1.name == symbol.name and symbol.same_call and is_called else None
