"""Names a step after what it fetches: `train_op` gives `train_step`."""

import ast

from migrator.analysis.syntax import last_word
from migrator.staging.model import Run, Slot
from migrator.staging.rewrite import Rewrite
from migrator.writing.code import is_operation
from migrator.writing.hosts import Host

TRAINING = ("minimize", "apply_gradients")


def step_name(rewrite: Rewrite, run: Run, host: Host) -> str:
    if (
        run.selector
        and run.selector.key.isidentifier()
        and not host.view.as_method
        and len(run.selector.cell.stores if run.selector.cell else ()) == 1
    ):
        return run.selector.key
    words = [word for fetch, code in run.items if (word := _subject(fetch.syntax, list(code.inputs.values())))]
    updates = [
        (word, node)
        for (fetch, code) in run.items
        for node in fetch.nodes[:1]
        if node.effect or is_operation(node)
        for word in [_subject(fetch.syntax, list(code.inputs.values()))]
    ]
    if run.site.stage:
        source = next(unit.source for unit in run.units if unit.source)
        wanted = ["parse" if source.reader else "prepare", f"prepare_{words[-1] if words else 'element'}"]
    elif updates:
        stem = updates[0][0].removesuffix("_ops").removesuffix("_op").removesuffix("_step")
        generic = stem in ("optimizer", "optimize", "opt", "optim", "step", "op", "") and updates[0][1].name in TRAINING
        stem = "train" if generic else stem or "update"
        others = [word for word in words if word != updates[0][0]]
        wanted = [
            f"{stem}_step" if stem != "step" else "take_step",
            f"run_{stem}_step",
            *(f"{stem}_step_with_{word}" for word in others[::-1]),
        ]
    else:
        verb = "next" if any(unit.source for unit in run.units) and len(run.units) == 1 else "evaluate"
        wanted = [f"{verb}_{'_and_'.join(words[:2]) or 'result'}", *(f"{verb}_{word}" for word in words[1:])]
    return (rewrite.names.attribute if host.view.as_method else rewrite.names.local)(host.view.frame, wanted)


def _subject(fetch: ast.expr, inputs: list[Slot]) -> str:
    if isinstance(fetch, ast.Name | ast.Attribute | ast.Subscript) and not (
        len(inputs) == 1 and inputs[0].unit and isinstance(fetch, ast.Name)
    ):
        return last_word(fetch).strip("_")
    return (inputs[0].name if len(inputs) == 1 and not isinstance(fetch, ast.Call) else last_word(fetch)).strip("_")
