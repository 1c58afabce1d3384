"""Runs the initializers of variables apart from those of iterators, and from assignments, where a group joins them."""

import ast

from migrator.analysis.syntax import assigned_value, is_from_tensorflow, last_word, names_in, path_root
from migrator.edits.editor import Editor
from migrator.project.module import Module
from migrator.project.trees import nodes_of, parents_in
from migrator.staging.names import first_free
from migrator.staging.preparation import reparsed


def with_starts_apart(module: Module) -> Module:
    editor = Editor(module)
    has_both = ".initializer" in module.text or ("variables_initializer" in module.text and "assign" in module.text)
    for group in nodes_of(module.tree, ast.Call, ast.List) if has_both else ():
        if isinstance(group, ast.Call | ast.List) and (apart := _to_run_apart(module, group, _members(module, group))):
            _take_out(editor, group, apart)
    return reparsed(editor)


def _to_run_apart(module: Module, group: ast.expr, members: list[ast.expr]) -> list[ast.expr]:
    made = [assigned_value(module.tree, member) for member in members]
    words = [last_word(call if type(call) is ast.Call else each) for each, call in zip(members, made, strict=True)]
    if "assign" in words:
        return [each for each, word in zip(members, words, strict=True) if word.endswith("variables_initializer")]
    has_variables = "global_variables_initializer" in words and isinstance(group, ast.Call)
    return [each for each in members if has_variables and type(each) is ast.Attribute and each.attr == "initializer"]


def _members(module: Module, group: ast.Call | ast.List) -> list[ast.expr]:
    if isinstance(group, ast.List):
        return group.elts if isinstance(parents_in(module.tree)[group], ast.Assign) else []
    root = path_root(group.func) if last_word(group.func) == "group" and not group.keywords else None
    return group.args if root and is_from_tensorflow(module.tree, root.id) else []


def _take_out(editor: Editor, group: ast.Call | ast.List, members: list[ast.expr]) -> None:
    tree, taken = editor.module.tree, set(names_in(editor.module.tree))
    texts = list(map(editor.original, members))
    match parents_in(tree)[group]:
        case ast.Assign([ast.Name(name)]) as naming if editor.owns_lines(naming):
            uses = [node for node in nodes_of(tree, ast.Name) if node.id == name and node not in naming.targets]
            runs = [_run_of(editor, use) for use in uses]
            if not runs or not all(runs) or any(isinstance(use.ctx, ast.Store) for use in uses):
                return
            for index, member in enumerate(members):
                if isinstance(member, ast.Name):
                    continue
                taken.add(own := first_free(f"{last_word(getattr(member, 'value', naming.targets[0]))}_init", taken))
                editor.change(naming).after.append(f"{own} = {texts[index]}")
                texts[index] = own
        case _:
            runs = [_run_of(editor, group)]
    for run in filter(None, runs):
        editor.change(run).after.extend(f"{editor.original(vars(run)['value'].func)}({text})" for text in texts)
    if all(runs):
        others = [editor.original(member) for member in _members(editor.module, group) if member not in members]
        joined = f"{editor.original(group.func)}({{}})" if isinstance(group, ast.Call) else "[{}]"
        editor.replace(group, joined.format(", ".join(others)) if others[1:] else others[0])


def _run_of(editor: Editor, fetch: ast.expr) -> ast.stmt | None:
    """The statement that does nothing but run this."""
    parents = parents_in(editor.module.tree)
    match parents.get(parents[fetch]):
        case ast.Expr(ast.Call(ast.Attribute(attr="run"), [only], [])) as run if only is fetch:
            return run if editor.owns_lines(run) else None
    return None
