"""Runs the initializers of iterators apart from those of variables, where `tf.group` joins them."""

import ast

from migrator.analysis.syntax import is_from_tensorflow, last_word, names_in, path_root
from migrator.edits.editor import Editor
from migrator.project.module import Module
from migrator.project.trees import nodes_of, parents_in
from migrator.staging.names import first_free
from migrator.staging.preparation import reparsed


def with_starts_apart(module: Module) -> Module:
    editor = Editor(module)
    for group in nodes_of(module.tree, ast.Call) if ".group(" in module.text and ".initializer" in module.text else ():
        root = path_root(group.func)
        if last_word(group.func) != "group" or not root or not is_from_tensorflow(module.tree, root.id):
            continue
        own = [member for member in group.args if isinstance(member, ast.Attribute) and member.attr == "initializer"]
        if own and "global_variables_initializer" in map(last_word, group.args) and not group.keywords:
            _take_out(editor, group, own)
    return reparsed(editor)


def _take_out(editor: Editor, group: ast.Call, members: list[ast.Attribute]) -> None:
    tree, taken = editor.module.tree, set(names_in(editor.module.tree))
    texts = list(map(editor.original, members))
    match parents_in(tree)[group]:
        case ast.Assign([ast.Name(name)]) as naming if editor.owns_lines(naming):
            uses = [node for node in nodes_of(tree, ast.Name) if node.id == name and node not in naming.targets]
            runs = [_run_of(editor, use) for use in uses]
            if not runs or not all(runs) or any(isinstance(use.ctx, ast.Store) for use in uses):
                return
            for index, member in enumerate(members):
                taken.add(own := first_free(f"{last_word(member.value)}_init", taken))
                editor.change(naming).after.append(f"{own} = {texts[index]}")
                texts[index] = own
        case _:
            runs = [_run_of(editor, group)]
    for run in filter(None, runs):
        editor.change(run).after.extend(f"{editor.original(vars(run)['value'].func)}({text})" for text in texts)
    if all(runs):
        others = [editor.original(member) for member in group.args if member not in members]
        editor.replace(group, f"{editor.original(group.func)}({', '.join(others)})" if others[1:] else others[0])


def _run_of(editor: Editor, fetch: ast.expr) -> ast.stmt | None:
    """The statement that does nothing but run this."""
    parents = parents_in(editor.module.tree)
    match parents.get(parents[fetch]):
        case ast.Expr(ast.Call(ast.Attribute(attr="run"), [only], [])) as run if only is fetch:
            return run if editor.owns_lines(run) else None
    return None
