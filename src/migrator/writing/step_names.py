"""Names a step after what it fetches: `train_op` gives `train_step`."""

import ast
import re

from migrator.analysis.syntax import last_word
from migrator.analysis.trace import Fetch
from migrator.project.trees import parents_in
from migrator.staging.model import Code, Run
from migrator.staging.rewrite import Rewrite
from migrator.writing.code import is_operation
from migrator.writing.hosts import Host
from migrator.writing.routine_names import short, subject
from migrator.writing.vacancies import vacate

TRAINING = ("minimize", "apply_gradients")
TRAINERS = re.compile(r"opt|optim|optimi[sz]er?|solver")
LISTS = ("fetches", "fetch", "fetch_dict", "fetch_list", "tensors", "to_run", "run_list")
VERBS = ("predict", "forward", "sample", "generate", "encode", "decode", "infer")
TELLING = re.compile(r"loss|cost|acc|logit|pred|prob|out(put)?s?$", re.IGNORECASE)


def step_name(rewrite: Rewrite, run: Run, host: Host) -> str:
    if (
        run.selector
        and run.selector.key.isidentifier()
        and not host.view.as_method
        and len(run.selector.cell.stores if run.selector.cell else ()) == 1
    ):
        return run.selector.key
    words = [word for fetch, code in run.items if (word := _subject(run, fetch, code))]
    updates = [(f, code) for f, code in run.items if _is_update(f)]
    if run.site.stage:
        source = next((unit.source for unit in run.units if unit.source), None)
        wanted = ["parse" if source and source.reader else "prepare", f"prepare_{words[-1] if words else 'element'}"]
    elif updates:
        word = _subject(run, *updates[0])
        stem = _stem(word, trains=_trains(updates[0][0]))
        others = [f"{stem}_step_with_{other}" for other in words[::-1] if other != word]
        # What the update is called where it is run may tell it from its namesakes.
        here = _stem(last_word(updates[0][0].syntax), trains=_trains(updates[0][0]))
        wanted = [f"{stem}_step", *short([f"{here}_step", *others]), f"run_{stem}_step"]
        vacate(rewrite, wanted[0])
    else:
        wanted = _for_values(run, words or ["result"])
    frame, names = host.view.frame, rewrite.names
    return (names.attribute if host.view.as_method else names.local)(frame, wanted)


def _trains(fetch: Fetch) -> bool:
    return any(node.name in TRAINING for node in fetch.nodes)


def _is_update(fetch: Fetch) -> bool:
    return _trains(fetch) or any(node.effect or is_operation(node) for node in fetch.nodes[:1])


def _stem(word: str, *, trains: bool) -> str:
    parts = [part for part in word.split("_") if part not in ("step", "op", "ops", "") and word not in LISTS]
    if trains and "train" not in parts:
        parts = ["train" if TRAINERS.fullmatch(part) else part for part in parts]
    return "_".join(parts) or ("train" if trains else "update")


def _for_values(run: Run, words: list[str]) -> list[str]:
    verb = "next" if any(unit.source for unit in run.units) and len(run.units) == 1 else "evaluate"
    telling = list(filter(TELLING.search, words))
    chosen = telling if len(telling) > 1 else words
    singles = [f"{word}_step" if word in VERBS else f"{verb}_{word}" for word in [*telling, *words]]
    paired = [f"{verb}_{'_and_'.join(chosen[:2])}"] if len(words) > 1 else []
    return [*short(paired), *singles]


def _subject(run: Run, fetch: Fetch, code: Code) -> str:
    syntax, inputs = fetch.syntax, list(code.inputs.values())
    if isinstance(syntax, ast.Name | ast.Attribute | ast.Subscript):
        is_renamed = len(inputs) == 1 and inputs[0].unit and isinstance(syntax, ast.Name)
        return subject(inputs[0].name if is_renamed else last_word(syntax))
    # An expression has no name, but the author may have given one to its value.
    user = parents_in(run.site.frame.module.tree).get(run.site.syntax)
    target = user.targets[0] if isinstance(user, ast.Assign) and syntax is run.site.fetch else None
    if isinstance(target, ast.Name | ast.Attribute) and len(word := subject(last_word(target))) > 2:
        return word
    return subject(inputs[0].name if len(inputs) == 1 and not isinstance(syntax, ast.Call) else last_word(syntax))
