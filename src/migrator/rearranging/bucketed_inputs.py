"""Moves the length that `bucket_by_sequence_length` is given to the head of its tensors.

An input stage takes one list from each example. With `None` in the length's place, this is such a stage.
"""

import ast

from migrator.analysis.syntax import argument, dotted_name, has_starred
from migrator.edits.editor import Editor
from migrator.project.module import Module
from migrator.project.trees import nodes_of
from migrator.staging.preparation import reparsed

NAME = "training.bucket_by_sequence_length"


def with_lengths_among_tensors(module: Module) -> Module:
    if NAME not in module.text:
        return module
    editor = Editor(module)
    for call in nodes_of(module.tree, ast.Call):
        if (dotted_name(call.func) or "").endswith(f"contrib.{NAME}") and not has_starred(call):
            length, tensors = argument(call, 0, "input_length"), argument(call, 1, "tensors")
            if length and isinstance(tensors, ast.List | ast.Tuple):
                editor.replace(tensors, f"[{', '.join(map(editor.original, [length, *tensors.elts]))}]")
                editor.replace(length, "None")
    return reparsed(editor)
