"""Brings code for releases before 1.0 up to 1.15, by the renames and reorderings that 1.0 announced."""

import ast
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

from migrator.analysis.syntax import FUNCTIONS, dotted_name, has_starred, imported_names, last_word, names_in, scope_of
from migrator.analysis.trace import Blocker
from migrator.edits.editor import Editor
from migrator.project.module import Module
from migrator.project.trees import imports_in, nodes_of, parents_in
from migrator.staging.preparation import reparsed
from migrator.tfapi.tables import table

ONLY_IN_1 = re.compile(r"^[^#\n]*\btf\.(?:Session|InteractiveSession|placeholder)\(", re.MULTILINE)
LISTS = (ast.List, ast.Tuple, ast.ListComp)


@dataclass(frozen=True)
class EarlyUse:
    """A name, or a call of it, that 1.15 rejects."""

    module: Module
    syntax: ast.expr
    name: str


@cache
def _last_words() -> frozenset[str]:
    names = (name for part in table("before_1_0.toml").values() for name in part)
    return frozenset(name.rpartition(".")[2] for name in names) | {"MultiRNNCell"}


def _named(module: Module, nodes: list[ast.expr]) -> Iterator[tuple[ast.expr, str]]:
    """The nodes that are, or call, a name of TensorFlow's that may have changed."""
    words, imported = _last_words(), imported_names(module.tree)
    for node in [node for node in nodes if getattr(getattr(node, "func", node), "attr", "") in words]:
        root, _, name = (dotted_name(getattr(node, "func", node)) or "").partition(".")
        if imported.get(root) == "tensorflow":
            yield node, name


def _is_axis(node: ast.expr) -> bool:
    return isinstance(getattr(node, "operand", node), ast.Constant)


def _shows_age(call: ast.Call, name: str) -> bool:
    early = table("before_1_0.toml")
    if not early["keywords"].get(name, {}).keys().isdisjoint(keyword.arg for keyword in call.keywords):
        return True
    if not call.args or has_starred(call):
        return False
    if name == "concat":
        return _is_axis(call.args[0]) or (len(call.args) > 1 and isinstance(call.args[1], LISTS))
    return _is_axis(call.args[0]) if name == "split" else name in early["by_name"]


def _is_recent(call: ast.Call, name: str) -> bool:
    """Whether a call names its axis as 1.0 did, or gives fewer arguments than the old order needed."""
    needed = table("before_1_0.toml")["axis_first"][name][:-1]
    named = {keyword.arg for keyword in call.keywords}
    return not has_starred(call) and ("axis" in named or not named.issuperset(needed[len(call.args) :]))


def early_uses(modules: list[Module]) -> list[EarlyUse]:
    found = [use for module in modules for use in _uses_in(module)]
    if not found:
        return []
    # TensorFlow 2 takes the losses' arguments by position again, in the opposite order.
    by_position = table("before_1_0.toml")["by_name"]
    is_old = any(use.name not in by_position for use in found) or any(ONLY_IN_1.search(m.text) for m in modules)
    return found if is_old and not any("compat.v" in module.text for module in modules) else []


def _uses_in(module: Module) -> list[EarlyUse]:
    renamed = table("before_1_0.toml")["names"]
    paths = _named(module, [*nodes_of(module.tree, ast.Attribute)])
    calls = _named(module, [*nodes_of(module.tree, ast.Call)])
    return [
        *(EarlyUse(module, path, name) for path, name in paths if name in renamed),
        *(
            EarlyUse(module, call, name)
            for call, name in calls
            if isinstance(call, ast.Call) and _shows_age(call, name)
        ),
    ]


def upgraded(module: Module) -> Module:
    """For a module with an early use. Raises `Blocker` for a call that may have meant something else then."""
    early, editor = table("before_1_0.toml"), Editor(module)
    for path, name in _named(module, [*nodes_of(module.tree, ast.Attribute)]):
        if name in early["names"]:
            editor.replace(path, editor.original(path).removesuffix(name) + early["names"][name])
    for call, name in _named(module, [*nodes_of(module.tree, ast.Call)]):
        assert isinstance(call, ast.Call)
        _require_same_meaning(module, call, name)
        if last_word(call) == "MultiRNNCell" and call.args and isinstance(call.args[0], ast.BinOp):
            _separate_layers(editor, call.args[0])
        for keyword in call.keywords:
            if new := early["keywords"].get(name, {}).get(keyword.arg):
                editor.replace(keyword, editor.filled(new + "={}", keyword.value))
        order = (early["by_name"] | early["axis_first"]).get(name, [])
        is_old = _shows_age(call, name)
        if is_old and name == "concat" and len(call.args) > 1:
            axis, values = call.args[:2]
            editor.replace_span(editor.span(axis)[0], editor.span(values)[1], editor.filled("{}, {}", values, axis))
        elif is_old and len(call.args) <= len(order):
            for given, parameter in zip(call.args, order, strict=False):
                editor.replace(given, editor.filled(parameter + "={}", given))
    return reparsed(editor)


def _separate_layers(editor: Editor, cells: ast.BinOp) -> None:
    """A cell that was listed several times had weights for each layer. On 1.15 the layers share them."""
    tree = editor.module.tree
    # An old name in code that may never run is no proof that the program is old.
    scopes = {scope_of(tree, use.syntax) for use in _uses_in(editor.module) if _always_runs(tree, use.syntax)}
    is_old = not scopes.isdisjoint([tree, scope_of(tree, cells)]) and "deepcopy" not in names_in(tree)
    match cells:
        case ast.BinOp(ast.List([cell]), ast.Mult(), count) if is_old and not isinstance(cell, ast.Starred):
            editor.replace(cells, editor.filled("[deepcopy({}) for _ in range({})]", cell, count))
            first = next(each for each in imports_in(tree) if "tensorflow" in editor.original(each))
            editor.change(first).before[:] = ["from copy import deepcopy"]
        case _:
            message = "before 1.0, a cell that is listed several times had weights for each layer; now they share them"
            raise Blocker("MG201", editor.module, cells, message, "Make a new cell for each layer.")


def _always_runs(tree: ast.Module, node: ast.AST) -> bool:
    """Whether no branch or handler stands between a node and the start of its function."""
    parent = parents_in(tree)[node]
    is_optional = isinstance(parent, ast.If | ast.IfExp | ast.Try)
    return isinstance(parent, (*FUNCTIONS, ast.Module)) or (not is_optional and _always_runs(tree, parent))


def _require_same_meaning(module: Module, call: ast.Call, name: str) -> None:
    early = table("before_1_0.toml")
    is_unclear = name in early["swapped"] and len(call.args) > early["swapped"][name]
    if name in early["axis_first"] and len(call.args) > 1 and not _shows_age(call, name):
        is_unclear = not isinstance(call.args[0], LISTS) and not _is_axis(call.args[-1]) and not _is_recent(call, name)
    if is_unclear:
        message = f"release 1.0 changed the order of `tf.{name}`'s arguments, and this call may have either"
        raise Blocker("MG201", module, call, message, "Give them by name.")
