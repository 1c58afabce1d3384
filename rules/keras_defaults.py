"""What Keras did otherwise on TensorFlow 1: its recurrent layers' defaults, its hard sigmoid, `predict_classes`."""

import ast

from migrator.analysis.keras_predictions import class_predictions
from migrator.edits import lists
from migrator.rearranging.early_keras import left_to_default
from migrator.staging.rewrite import Rewrite
from migrator.tfapi.tables import table


def apply(rewrite: Rewrite) -> None:
    _state_defaults(rewrite)
    for module, call, method in class_predictions(rewrite.program.active) if rewrite.program.uses_keras else ():
        editor = rewrite.editor(module)
        given, opening = lists.members(editor, call)
        gap = " " * bool(given and given[0][1] == opening)
        head = editor.filled(rewrite.piece(module, "predict_classes") + "({}," + gap, method.value)
        editor.replace_span(editor.span(call)[0], opening, head)


def _state_defaults(rewrite: Rewrite) -> None:
    for call, (module, resolved) in rewrite.resolved_calls.items():
        member = resolved.name.removeprefix("keras.")
        if not resolved.name.startswith("keras.layers.") or not (resolved.through_v1 or rewrite.is_written_for_tf1):
            continue
        editor = rewrite.editor(module)
        for given in [*call.args, *(keyword.value for keyword in call.keywords)]:
            if isinstance(given, ast.Constant) and given.value == "hard_sigmoid":
                editor.replace(given, rewrite.piece(module, "hard_sigmoid"))
        for parameter in left_to_default(call, member):
            value = table("keras_2.toml")["defaults"][member][parameter][1]
            editor.append(call, f"{parameter}={rewrite.piece(module, value) if value == 'hard_sigmoid' else value}")
