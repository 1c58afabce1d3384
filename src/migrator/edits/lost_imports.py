"""Takes out of `from module import ...` the names that the converted module no longer binds."""

import ast
from pathlib import Path

from migrator.analysis.syntax import names_bound_by, own_nodes
from migrator.analysis.trace import Blocker
from migrator.edits.editor import Editor
from migrator.project.imports import Imports
from migrator.project.module import Module
from migrator.project.trees import nodes_of, remembered


def without_lost_imports(before: dict[Path, Module], texts: dict[Path, str], imports: Imports) -> dict[Path, str]:
    """`texts` holds the modules that have changed. One that only passes a name on loses it in its turn."""
    texts, pending = dict(texts), list(texts)
    while pending:
        source = before[pending.pop()]
        users = [before[path] for path in sorted(imports.imported_by(source.path)) if path in before]
        users = [user for user in users if _imports_from(user, source, imports)]
        lost = _bound(source.tree) - _bound(ast.parse(texts[source.path])) if users else set()
        for user in users if lost else ():
            old = texts.get(user.path, user.text)
            if (new := _without(Module(user.path, old, ast.parse(old)), source, lost, imports)) != old:
                texts[user.path] = new
                pending.append(user.path)
    return texts


@remembered
def _bound(tree: ast.Module) -> set[str]:
    shared = {name for node in nodes_of(tree, ast.Global) for name in node.names}
    return shared.union(*map(names_bound_by, own_nodes(tree.body)))


def _imports_from(user: Module, source: Module, imports: Imports) -> list[ast.ImportFrom]:
    named = (each for each in nodes_of(user.tree, ast.ImportFrom) if each.names[0].name != "*")
    return [each for each in named if imports.resolve(user.path, each.module or "", each.level) == source.path]


def _without(user: Module, source: Module, lost: set[str], imports: Imports) -> str:
    editor = Editor(user)
    for statement in _imports_from(user, source, imports):
        kept = [alias for alias in statement.names if alias.name not in lost]
        for alias in (alias for alias in statement.names if alias not in kept):
            _require_unused(user, alias)
        if len(kept) < len(statement.names):
            editor.replace(statement, _importing(statement, kept))
    return editor.result() if editor.has_edits else user.text


def _importing(statement: ast.ImportFrom, kept: list[ast.alias]) -> str:
    """With nothing left to take, the module still has to run."""
    if kept:
        return ast.unparse(ast.ImportFrom(statement.module, kept, statement.level))
    package, _, name = (statement.module or "").rpartition(".")
    origin = "." * statement.level + package
    return f"from {origin} import {name} as _" if origin else f"import {name} as _"


def _require_unused(user: Module, alias: ast.alias) -> None:
    name = alias.asname or alias.name
    uses = [node for node in nodes_of(user.tree, ast.Name, ast.arg, ast.FunctionDef) if name in _words(node)]
    if uses and not any(map(names_bound_by, uses)):
        message = f"after conversion, `{name}` could not be imported"
        raise Blocker("MG210", user, uses[0], message, "Port this line by hand.")


def _words(node: ast.AST) -> list[str]:
    return [node.id] if isinstance(node, ast.Name) else names_bound_by(node)
