"""Names a step after what it fetches: `train_op` gives `train_step`."""

import ast
import re

from migrator.analysis.syntax import last_word, names_bound_by
from migrator.analysis.trace import Fetch
from migrator.project.trees import nodes_of, parents_in
from migrator.staging.model import Code, Run
from migrator.staging.rewrite import Rewrite
from migrator.writing.code import is_operation
from migrator.writing.hosts import Host
from migrator.writing.routine_names import short, subject

TRAINING = ("minimize", "apply_gradients")
TRAINERS = re.compile(r"opt|optim|optimi[sz]er?|solver")
VERBS = ("predict", "forward", "sample", "generate", "encode", "decode", "infer")
TELLING = re.compile(r"loss|cost|acc|logit|pred|prob|out(put)?s?$", re.IGNORECASE)
BINDERS = (ast.arg, ast.alias, ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef, ast.ExceptHandler)


def step_name(rewrite: Rewrite, run: Run, host: Host) -> str:
    if (
        run.selector
        and run.selector.key.isidentifier()
        and not host.view.as_method
        and len(run.selector.cell.stores if run.selector.cell else ()) == 1
    ):
        return run.selector.key
    words = [word for fetch, code in run.items if (word := _subject(run, fetch, code))]
    updates = [(f, code) for f, code in run.items for node in f.nodes[:1] if node.effect or is_operation(node)]
    if run.site.stage:
        source = next(unit.source for unit in run.units if unit.source)
        wanted = ["parse" if source.reader else "prepare", f"prepare_{words[-1] if words else 'element'}"]
    elif updates:
        word = _subject(run, *updates[0])
        stem = _stem(word, trains=updates[0][0].nodes[0].name in TRAINING)
        others = [f"{stem}_step_with_{other}" for other in words[::-1] if other != word]
        wanted = [f"{stem}_step", *short(others), f"run_{stem}_step"]
    else:
        wanted = _for_values(run, words or ["result"])
    frame, names = host.view.frame, rewrite.names
    if updates and _is_vacated(rewrite, wanted[0]):
        names.vacated.add(wanted[0])
    return (names.attribute if host.view.as_method else names.local)(frame, wanted)


def _stem(word: str, *, trains: bool) -> str:
    parts = [part for part in word.split("_") if part not in ("step", "op", "")]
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


def _is_vacated(rewrite: Rewrite, name: str) -> bool:
    """Whether the program uses a name, as it often does `train_step`, only for an op that now lives in steps."""
    plan = rewrite.plan
    codes = [*plan.links.units.values(), *(code for run in plan.runs for _, code in run.items)]
    slots = [slot for code in codes for slot in code.outputs.values() if slot.name == name]
    if not slots or any(slot.kept or slot in plan.residue.selectors for slot in slots):
        return False
    moved = {node for code in codes for node in code.mentions}
    trees = [module.tree for module in rewrite.program.modules.values()]
    uses: list[ast.expr] = [node for tree in trees for node in nodes_of(tree, ast.Name) if node.id == name]
    uses += [node for tree in trees for node in nodes_of(tree, ast.Attribute) if node.attr == name]
    is_bound = any(name in names_bound_by(node) for tree in trees for node in nodes_of(tree, *BINDERS))
    return moved.issuperset(uses) and not is_bound
