"""Declines runs in a forked process whose parent has made tensors. Once TensorFlow 2 has started, its forks hang."""

import ast
import re

from migrator.analysis.syntax import imported_path, last_word, words
from migrator.analysis.trace import Blocker, Frame
from migrator.analysis.values import External, Kind
from migrator.project.trees import nodes_of
from migrator.staging.rewrite import Rewrite
from migrator.staging.wiring import call_stack

MAY_FORK = re.compile("multiprocessing|ProcessPool")
STARTS_CHILDREN = re.compile(r"multiprocessing\.(pool\.)?(Process|Pool)|concurrent\.futures\.ProcessPoolExecutor")
HANDS_WORK = words("Process map map_async imap imap_unordered starmap starmap_async apply apply_async submit")
ADVICE = 'Build the whole graph in the child, or call `multiprocessing.set_start_method("spawn")` first.'


def apply(rewrite: Rewrite) -> None:
    modules = [module for module in rewrite.program.modules.values() if MAY_FORK.search(module.text)]
    paths = ((module, path) for module in modules for path in nodes_of(module.tree, ast.Name, ast.Attribute))
    forks = any(STARTS_CHILDREN.fullmatch(imported_path(module.tree, path)) for module, path in paths)
    if not forks or any(_spawns(module.tree) for module in modules):
        return
    children = [frame for frame in rewrite.trace.frames if _is_child(frame)]
    started = [
        node
        for node in rewrite.trace.of_kind(Kind.TENSOR, Kind.VARIABLE)
        if not node.at.speculative and not any(child.start <= node.time < child.end for child in children)
    ]
    for site in rewrite.trace.sites:
        child = next(filter(_is_child, call_stack(site.frame)), None)
        made = child and (child.receiver.born if child.receiver and _is_run_method(child) else child.caller)
        # The parent's own session was of no use in a child on TensorFlow 1 either.
        is_own = child and site.session and site.session.time > child.start
        if made and is_own and any(made.ancestry()[-1].start <= node.time < made.end for node in started):
            message = "this process would hang: it is forked after TensorFlow 2 has started to compute"
            raise Blocker("MG208", made.module, made.statement, message, ADVICE)


def _spawns(tree: ast.Module) -> bool:
    choices = (call for call in nodes_of(tree, ast.Call) if last_word(call.func) == "set_start_method")
    return any(getattr(method, "value", "") in ("spawn", "forkserver") for call in choices for method in call.args)


def _is_child(frame: Frame) -> bool:
    match frame.call:
        case ast.Call(ast.Attribute(attr=name) | ast.Name("Process" as name)) if frame.function and not frame.direct:
            return name in HANDS_WORK
    return _is_run_method(frame)


def _is_run_method(frame: Frame) -> bool:
    bases = frame.receiver.cls.external_bases() if frame.receiver and frame.receiver.cls else []
    return getattr(frame.syntax, "name", "") == "run" and External("multiprocessing.Process") in bases
