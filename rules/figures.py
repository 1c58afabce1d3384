"""Matplotlib's calls that have changed since TensorFlow 1's day. Some now fail quietly, and leave a figure blank."""

import ast
import re

from migrator.analysis.syntax import dotted_name, imported_path, last_word, words
from migrator.edits.editor import Editor
from migrator.project.trees import nodes_of
from migrator.staging.rewrite import Rewrite

CHANGED = words("Axes3D gca pop remove set_window_title use")
STYLE = re.compile(r"seaborn(?!-v0_8)")


def apply(rewrite: Rewrite) -> None:
    modules = rewrite.program.modules.values()
    for module in modules if any("matplotlib" in module.text for module in modules) else ():
        for call in nodes_of(module.tree, ast.Call):
            if last_word(call) in CHANGED:
                _update(rewrite.editor(module), call)


def _update(editor: Editor, call: ast.Call) -> None:
    function = imported_path(editor.module.tree, call.func)
    match call:
        case ast.Call(args=[ast.Constant(str(style)) as name, *_]) if function.endswith("style.use"):
            if STYLE.match(style):
                editor.replace(name, STYLE.sub("seaborn-v0_8", editor.original(name), 1))
        case ast.Call(args=[ast.Name(figure), *_]) if function.startswith("mpl_toolkits.") and function.endswith(
            "Axes3D"
        ):
            if "add_axes" not in editor.module.text:
                editor.replace(call, editor.filled(figure + ".add_axes({})", call))
        case ast.Call(ast.Attribute(attr="gca") as method, [], [ast.keyword("projection")]):
            editor.rename_attribute(method, "add_subplot")
        case ast.Call(ast.Attribute(ast.Attribute(attr="canvas"), "set_window_title") as method):
            editor.rename_attribute(method, "manager.set_window_title")
        case ast.Call(ast.Attribute(ast.Attribute(axes, "lines") as lines, "remove" | "pop" as how), [given], []):
            if re.search(r"\bax\w*$", dotted_name(axes) or ""):
                line = editor.filled("{}[{}]", lines, given) if how == "pop" else editor.filled("{}", given)
                editor.replace(call, lambda: f"{line()}.remove()")
