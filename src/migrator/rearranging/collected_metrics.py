"""Spells out what a metric adds to collections, so that its value and its update are followed there."""

import ast

from migrator.analysis.syntax import has_call, imported_path, last_word, tensorflow_name
from migrator.edits.editor import Editor
from migrator.project.module import Module
from migrator.project.trees import nodes_of, parents_in
from migrator.staging.preparation import fresh_name, reparsed

RESULTS = {"metrics_collections": (0, "value"), "updates_collections": (1, "update")}


def with_metrics_collected_in_sight(module: Module) -> Module:
    editor, tf = Editor(module), tensorflow_name(module.tree)
    taken: dict[ast.AST, set[str]] = {}
    for call in nodes_of(module.tree, ast.Call) if tf and "s_collections" in module.text else ():
        asked = [keyword for keyword in call.keywords if keyword.arg in RESULTS and _names_a_collection(keyword.value)]
        statement = parents_in(module.tree)[call]
        if not asked or "metrics." not in imported_path(module.tree, call.func):
            continue
        if isinstance(statement, ast.Assign | ast.Expr) and editor.owns_lines(statement):
            results = _named_results(editor, statement, call, taken)
            for keyword in asked if results else ():
                keys, result = editor.original(keyword.value), results[RESULTS[keyword.arg or ""][0]]
                editor.change(statement).after.append(f"{tf}.add_to_collections({keys}, {result})")
                editor.drop(call, keyword)
    return reparsed(editor)


def _names_a_collection(keys: ast.expr) -> bool:
    is_listed = isinstance(keys, ast.List | ast.Tuple) and not has_call(keys)
    return is_listed or isinstance(getattr(keys, "value", None), str) or last_word(keys).isupper()


def _named_results(editor: Editor, statement: ast.stmt, call: ast.Call, taken: dict[ast.AST, set[str]]) -> list[str]:
    def named(part: str) -> str:
        return fresh_name(editor, call, [f"{last_word(call)}_{part}"], taken)

    match statement:
        case ast.Expr():
            names = [named(part) for _, part in RESULTS.values()]
            editor.replace(call, editor.filled(", ".join(names) + " = {}", call))
            return names
        case ast.Assign([ast.Tuple([value, update])]) if not has_call(value) and not has_call(update):
            names = [editor.original(value), editor.original(update)]
            for index, part in RESULTS.values():
                if names[index] == "_":
                    names[index] = named(part)
                    editor.replace((value, update)[index], names[index])
            return names
        case ast.Assign([ast.Name() | ast.Attribute() as pair]):
            return [f"{editor.original(pair)}[{index}]" for index, _ in RESULTS.values()]
    return []
