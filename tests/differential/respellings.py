"""Spells a module's uses of TensorFlow in another of the ways that mean the same."""

import ast
import random

from differential.tree_edits import parsed, replace
from migrator.analysis.symbols import resolve
from migrator.analysis.syntax import dotted_name, has_starred, imported_path

NOT_IN_COMPAT = ("compat", "contrib", "python", "model")


def _calls(tree: ast.Module) -> list[tuple[ast.Call, tuple[str, ...]]]:
    """Each call of TensorFlow, with the names of its parameters."""
    found = []
    for call in (node for node in ast.walk(tree) if isinstance(node, ast.Call) and not has_starred(node)):
        resolved = resolve(imported_path(tree, call.func))
        if resolved and resolved.symbol and not resolved.rest and len(call.args) <= len(resolved.symbol.params):
            found.append((call, resolved.symbol.params))
    return found


def _paths(tree: ast.Module) -> list[ast.Attribute]:
    """Each `tf.x`, if the module imports TensorFlow under that name at its top."""
    paths = (node for node in ast.walk(tree) if isinstance(node, ast.Attribute) and dotted_name(node.value) == "tf")
    return list(paths) if _import_line(tree) else []


def _import_line(tree: ast.Module) -> int:
    return next((at for at, line in enumerate(tree.body, 1) if ast.unparse(line) == "import tensorflow as tf"), 0)


def name_all_arguments(draw: random.Random, tree: ast.Module) -> None:
    for call, names in _calls(tree):
        call.args, call.keywords = [], [*map(ast.keyword, names, call.args), *call.keywords]


def give_arguments_by_position(draw: random.Random, tree: ast.Module) -> None:
    for call, names in _calls(tree):
        named = {keyword.arg: keyword for keyword in call.keywords}
        for name in names[len(call.args) :]:
            if name not in named:
                break
            call.args.append(named[name].value)
            call.keywords.remove(named[name])


def go_through_compat(draw: random.Random, tree: ast.Module) -> None:
    share = draw.choice([0.5, 1])
    for path in _paths(tree):
        if path.attr not in NOT_IN_COMPAT and draw.random() < share:
            path.value = ast.parse("tf.compat.v1", mode="eval").body


def rename_tensorflow(draw: random.Random, tree: ast.Module) -> None:
    for path in _paths(tree):
        path.value = ast.Name("flow")
    if line := _import_line(tree):
        tree.body[line - 1].names[0].asname = "flow"


def shorten_paths(draw: random.Random, tree: ast.Module) -> None:
    """Gives modules and functions names of their own, by an import or an assignment."""
    template = draw.choice(["from tensorflow import {0} as tf_{0}", "tf_{0} = tf.{0}"])
    paths = [path for path in _paths(tree) if isinstance(path.ctx, ast.Load)]
    known = sorted({path.attr for path in paths if resolve(f"tensorflow.{path.attr}").symbol})
    chosen = draw.sample(known, (len(known) + 1) // 2)
    replace(tree, {path: f"tf_{path.attr}" for path in paths if path.attr in chosen})
    line = _import_line(tree)
    tree.body[line:line] = [statement for name in chosen for statement in parsed(template.format(name))]


RESPELLINGS = (name_all_arguments, give_arguments_by_position, go_through_compat, rename_tensorflow, shorten_paths)
