"""tf.keras's recurrent layers had other defaults on TensorFlow 1, and its hard sigmoid had another slope."""

import ast

from migrator.staging.early_keras import left_to_default
from migrator.staging.rewrite import Rewrite
from migrator.tfapi.tables import table


def apply(rewrite: Rewrite) -> None:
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
