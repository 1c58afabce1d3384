"""What pandas now does otherwise, mostly without an error: changes through a column, and NumPy's reductions."""

import ast
import re
from itertools import dropwhile, takewhile

from migrator.analysis.data_frames import Labelled, is_mask, labelled
from migrator.analysis.syntax import argument, has_call, imported_names, imported_path, last_word, names_in, words
from migrator.analysis.values import Sequence, Table
from migrator.edits.editor import Editor
from migrator.project.module import Module
from migrator.project.trees import nodes_of, parents_in
from migrator.staging.rewrite import Rewrite

PER_COLUMN = {f"numpy.{name}" for name in words("amax amin max mean min prod std sum var")}
# Text columns now have a type of their own, which is not `object` and takes no numbers.
TREATS_TEXT_AS_OBJECTS = re.compile(
    r"""dtypes?(\[.*\])? *[!=]= *(['"](O|object)['"]|(np\.)?object\b)|\.loc\[.*== *['"].*\] *= *-?\d"""
)
FILLING = words("bfill clip ffill fillna interpolate mask replace where")


def apply(rewrite: Rewrite) -> None:
    for module in (module for module in rewrite.program.modules.values() if "pandas" in module.text):
        for statement in nodes_of(module.tree, ast.Expr, ast.Assign, ast.AugAssign):
            _change_the_frame(rewrite, module, statement)
        pandas = next((name for name, path in imported_names(module.tree).items() if path == "pandas"), None)
        if pandas and TREATS_TEXT_AS_OBJECTS.search(module.text) and "infer_string" not in module.text:
            _keep_text_as_objects(rewrite, module, pandas)
        for call in nodes_of(module.tree, ast.Call):
            _reduce_per_column(rewrite, module, call)
            _pass_over_text(rewrite, module, call)
            _name_what_bad_lines_do(rewrite, module, call)
            if pandas:
                _replace_removed(rewrite, module, call, pandas)
        for item in nodes_of(module.tree, ast.Subscript):
            _add_axis_to_values(rewrite, module, item)


def _keep_text_as_objects(rewrite: Rewrite, module: Module, pandas: str) -> None:
    start = [*dropwhile(lambda line: type(line) is not ast.Import or pandas not in names_in(line), module.tree.body)]
    if imports := [*takewhile(lambda line: isinstance(line, ast.Import | ast.ImportFrom), start)]:
        rewrite.editor(module).change(imports[-1]).after.append(f'{pandas}.set_option("future.infer_string", False)')


def _add_axis_to_values(rewrite: Rewrite, module: Module, item: ast.Subscript) -> None:
    """A series with a new axis used to become an array."""
    indices = item.slice.elts if type(item.slice) is ast.Tuple else []
    adds = (getattr(each, "value", ...) is None or last_word(each) == "newaxis" for each in indices)
    if any(adds) and labelled(module.tree, item.value) is Labelled.SERIES:
        editor = rewrite.editor(module)
        end = editor.span(item.slice)[0]
        opening = editor.text.rindex("[", 0, end)
        editor.replace_span(opening, opening + 1, ".values[")


def _change_the_frame(rewrite: Rewrite, module: Module, statement: ast.AST) -> None:
    """A column was a view of its frame. Now it is a copy."""
    match statement:
        case ast.Expr(ast.Call(ast.Attribute(column, method)) as call) if method in FILLING:
            flag = next((each for each in call.keywords if each.arg == "inplace"), None)
            if flag and getattr(flag.value, "value", None) is True and _is_a_column(rewrite, module, column):
                editor = rewrite.editor(module)
                editor.drop(call, flag)
                editor.replace(call, editor.filled("{} = {}", column, call))
        case ast.Assign([ast.Subscript() as target]) | ast.AugAssign(ast.Subscript() as target):
            _index_once(rewrite.editor(module), target)


def _index_once(editor: Editor, target: ast.Subscript) -> None:
    column, way = target.value, ""
    if isinstance(column, ast.Attribute) and column.attr in ("loc", "iloc"):
        way, column = column.attr, column.value
    match column:
        case ast.Subscript(frame, ast.Constant() | ast.Name() as label):
            key = editor.original(label)
        case ast.Attribute(frame, name) if labelled(editor.module.tree, column) is Labelled.SERIES:
            key = f'"{name}"'
        case _:
            return
    is_by_label = way or is_mask(target.slice) or type(target.slice) in (ast.Name, ast.Constant)
    if is_by_label and not has_call(frame) and labelled(editor.module.tree, frame) is Labelled.FRAME:
        owner = editor.original(frame)
        key = f"{owner}.columns.get_loc({key})" if way == "iloc" else key
        editor.replace(target, lambda: f"{owner}.{way or 'loc'}[{editor.render(target.slice)}, {key}]")


def _is_a_column(rewrite: Rewrite, module: Module, column: ast.expr) -> bool:
    """Only pandas takes `inplace`, so what has a key is a frame, unless it is seen to be a dict or a list."""
    if has_call(column) or not isinstance(column, ast.Subscript):
        return isinstance(column, ast.Attribute) and labelled(module.tree, column.value) is Labelled.FRAME
    seen = [*rewrite.options_of(column.value), *rewrite.options_of(column.slice)]
    is_text = type(getattr(column.slice, "value", None)) is str and type(column.value) is not ast.Attribute
    is_frame = labelled(module.tree, column.value) is Labelled.FRAME
    is_one = type(column.slice) in (ast.Constant, ast.Name) and not any(
        type(each) in (Table, Sequence) for each in seen
    )
    return is_one and (is_frame or is_text)


def _reduce_per_column(rewrite: Rewrite, module: Module, call: ast.Call) -> None:
    """NumPy's reductions gave a value for each column of a frame."""
    is_whole = len(call.args) == 1 and not argument(call, 1, "axis")
    is_reduction = is_whole and imported_path(module.tree, call.func) in PER_COLUMN
    if is_reduction and labelled(module.tree, call.args[0]) is Labelled.FRAME:
        rewrite.editor(module).append(call, "axis=0")


def _pass_over_text(rewrite: Rewrite, module: Module, call: ast.Call) -> None:
    """In `frame.fillna(frame.mean())`, the mean left out the columns of text."""
    match call:
        case ast.Call(ast.Attribute(frame, "mean" | "median"), [], []):
            if last_word(parents_in(module.tree)[call]) == "fillna" and labelled(module.tree, frame) is Labelled.FRAME:
                rewrite.editor(module).append(call, "numeric_only=True")


def _name_what_bad_lines_do(rewrite: Rewrite, module: Module, call: ast.Call) -> None:
    """One keyword now stands for two flags, which were both on by default."""
    flags = [each for each in call.keywords if each.arg in ("error_bad_lines", "warn_bad_lines")]
    is_on = {each.arg: each.value.value for each in flags if type(each.value) is ast.Constant}
    if flags and len(is_on) == len(flags) and imported_path(module.tree, call.func).startswith("pandas."):
        lenient = "warn" if is_on.get("warn_bad_lines", True) else "skip"
        editor = rewrite.editor(module)
        editor.replace(flags[0], f'on_bad_lines="{"error" if is_on.get("error_bad_lines", True) else lenient}"')
        for flag in flags[1:]:
            editor.drop(call, flag)


def _replace_removed(rewrite: Rewrite, module: Module, call: ast.Call, pandas: str) -> None:
    """`append` and the function `value_counts` are gone."""
    match call:
        case ast.Call(ast.Attribute(first, "append"), [second], options) if kind := labelled(module.tree, first):
            added = Labelled.FRAME if type(second) is ast.Dict else labelled(module.tree, second)
            if added is kind or (added and kind is Labelled.FRAME):
                rows = f"{pandas}.DataFrame([{{}}])" if type(second) is ast.Dict or added is not kind else "{}"
                template = f"{pandas}.concat([{{}}, {rows}]" + ", {}" * len(options) + ")"
                editor = rewrite.editor(module)
                editor.replace(call, editor.filled(template, first, second, *options))
        case ast.Call(ast.Attribute(ast.Name(owner), "value_counts"), [values], options) if owner == pandas:
            template = f"{pandas}.Series({{}}).value_counts({', '.join(['{}'] * len(options))})"
            editor = rewrite.editor(module)
            editor.replace(call, editor.filled(template, values, *options))
