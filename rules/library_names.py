"""Names that NumPy and other libraries have removed since TensorFlow 1's day, and that have an exact equal."""

import ast
from collections.abc import Iterator
from functools import cache

from migrator.analysis.syntax import (
    dotted_name,
    has_starred,
    imported_path,
    last_word,
    names_in,
    path_root,
    scope_of,
    words,
)
from migrator.analysis.trace import Trace
from migrator.edits.editor import Editor
from migrator.project.module import Module
from migrator.project.trees import nodes_of, parents_in
from migrator.staging.rewrite import Rewrite
from migrator.tfapi.tables import table

MAKE_SETS = words("set frozenset keys items difference intersection union symmetric_difference")


@cache
def _removed() -> dict[str, str]:
    return {old: new for section in table("libraries.toml").values() for old, new in section.items()}


def removed_names(trace: Trace, modules: list[Module]) -> Iterator[tuple[Module, ast.AST, str]]:
    """The attributes and imports that name one of them."""
    endings = {name.rpartition(".")[2] for name in _removed()}
    is_own = any("def tostring(" in module.text for module in modules)
    for module in modules:
        for path in nodes_of(module.tree, ast.Attribute):
            if path.attr in endings and (name := _meaning(trace, module, path)) in _removed():
                yield module, path, name
            elif path.attr == "tostring" and not is_own and not getattr(parents_in(module.tree)[path], "args", True):
                yield module, path, "tostring"
        for statement in nodes_of(module.tree, ast.ImportFrom):
            names = (f"{statement.module}.{alias.name}" for alias in statement.names if not statement.level)
            yield from ((module, statement, name) for name in names if name in table("libraries.toml")["renamed"])


def _meaning(trace: Trace, module: Module, path: ast.Attribute) -> str:
    if path in trace.symbols:
        return trace.symbols[path][1]
    root = (dotted_name(path) or "").partition(".")[0]
    scope = scope_of(module.tree, path)
    is_shadowed = isinstance(scope, ast.FunctionDef) and root in (parameter.arg for parameter in scope.args.args)
    return "" if is_shadowed else imported_path(module.tree, path)


def apply(rewrite: Rewrite) -> None:
    _drop_tflearn(rewrite)
    _sample_sequences(rewrite)
    sections = table("libraries.toml")
    for module, node, name in removed_names(rewrite.trace, list(rewrite.program.modules.values())):
        editor = rewrite.editor(module)
        if isinstance(node, ast.ImportFrom):
            editor.replace(node, _imports(editor, node))
        elif not isinstance(node, ast.Attribute):
            continue
        elif name == "tostring":
            editor.rename_attribute(node, "tobytes")
        elif name in sections["renamed"]:
            _rename(editor, node, name.split("."), sections["renamed"][name].split("."))
        elif name in sections["calls"]:
            _replace_call(editor, node, sections["calls"][name])
        elif name in sections["values"]:
            editor.replace(node, sections["values"][name].format(editor.original(node.value)))
        elif name in sections["modules"]:
            editor.replace(node, rewrite.standard(module, sections["modules"][name]))
        else:
            editor.replace(node, rewrite.builtin(module, node, sections["builtins"][name]))


def _rename(editor: Editor, path: ast.Attribute, old: list[str], new: list[str]) -> None:
    """Keeps the author's spelling of the part that the two names share."""
    shared = next(index for index, (was, now) in enumerate(zip(old, new, strict=False)) if was != now)
    kept: ast.expr = path
    for _ in old[shared:]:
        if not isinstance(kept, ast.Attribute):
            return
        kept = kept.value
    editor.replace(path, editor.filled(".".join(["{}", *new[shared:]]), kept))


def _replace_call(editor: Editor, function: ast.Attribute, template: str) -> None:
    parents = parents_in(editor.module.tree)
    callee = entry if isinstance(entry := parents[function], ast.Subscript) and entry.value is function else function
    call = parents[callee]
    if isinstance(call, ast.Call) and call.func is callee and call.args and not has_starred(call):
        keys = [callee.slice] if isinstance(callee, ast.Subscript) else []
        first, others = call.args[0], [*call.args[1:], *call.keywords, *keys]
        if bool(others) == ("{2}" in template):
            module, render = function.value, editor.render
            editor.replace(call, lambda: template.format(render(module), render(first), ", ".join(map(render, others))))


def _imports(editor: Editor, statement: ast.ImportFrom) -> str:
    by_module: dict[str, list[str]] = {}
    for alias in statement.names:
        old = f"{statement.module}.{alias.name}"
        source, _, name = table("libraries.toml")["renamed"].get(old, old).rpartition(".")
        bound = alias.asname or alias.name
        by_module.setdefault(source, []).append(name if name == bound else f"{name} as {bound}")
    separator = f"\n{editor.indentation(statement)}" if editor.owns_lines(statement) else "; "
    return separator.join(f"from {source} import {', '.join(names)}" for source, names in by_module.items())


def _sample_sequences(rewrite: Rewrite) -> None:
    """`random.sample` used to make a tuple of a set by itself. Since Python 3.11 it refuses one."""
    for module in [module for module in rewrite.program.modules.values() if "sample(" in module.text]:
        for call in nodes_of(module.tree, ast.Call):
            is_sample = imported_path(module.tree, call.func) == "random.sample"
            if is_sample and call.args and _may_be_set(module.tree, call.args[0]):
                editor = rewrite.editor(module)
                editor.replace(
                    call.args[0], editor.filled(rewrite.builtin(module, call, "tuple") + "({})", call.args[0])
                )


def _may_be_set(tree: ast.Module, value: ast.expr, *, follows_names: bool = True) -> bool:
    match value:
        case ast.Set() | ast.SetComp():
            return True
        case ast.Call():
            return last_word(value) in MAKE_SETS
        case ast.BinOp(left, ast.Sub() | ast.BitAnd() | ast.BitOr() | ast.BitXor(), right):
            return any(_may_be_set(tree, side, follows_names=follows_names) for side in (left, right))
        case ast.Name(name) if any(type(each) is ast.Lambda for each in _takers_of(tree, name)):
            return "set" in names_in(tree)  # As where a column of sets is mapped.
        case ast.Name() if any("set" in map(dotted_name, call.args) for call in nodes_of(tree, ast.Call)):
            return True  # As after `.apply(set)` or `defaultdict(set)`.
        case ast.Name() | ast.Attribute() | ast.Subscript() if follows_names:
            stores = (line for line in nodes_of(tree, ast.Assign) if last_word(line.targets[0]) == last_word(value))
            values = [line.value for line in stores]
            if not values and type(value) is not ast.Attribute:  # An entry or a parameter.
                return "set" in names_in(tree) or bool(nodes_of(tree, ast.Set, ast.SetComp))
            return any(_may_be_set(tree, each, follows_names=False) for each in values) or (
                type(value) is ast.Subscript and "set" in names_in(tree)
            )
    return False


def _takers_of(tree: ast.Module, name: str) -> list[ast.AST]:
    parents = parents_in(tree)
    return [parents[parents[each]] for each in nodes_of(tree, ast.arg) if each.arg == name]


def _drop_tflearn(rewrite: Rewrite) -> None:
    """TFLearn no longer imports. `import tflearn` goes where all that the module takes from it has become pieces."""
    for module in [module for module in rewrite.program.active if "import tflearn" in module.text]:
        replaced = {path_root(each.syntax) for each in rewrite.mentions if each.is_of_tflearn}
        if all(name in replaced for name in nodes_of(module.tree, ast.Name) if name.id == "tflearn"):
            for statement in nodes_of(module.tree, ast.Import):
                if ast.unparse(statement) == "import tflearn" and statement in module.tree.body:
                    rewrite.editor(module).remove(statement)
