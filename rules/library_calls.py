"""Calls of NumPy, pandas and other libraries whose arguments have changed since TensorFlow 1's day."""

import ast
from functools import partial

from migrator.analysis.syntax import (
    argument,
    binders_of,
    dotted_name,
    has_starred,
    imported_names,
    imported_path,
    last_word,
    path_root,
    scope_of,
    words,
)
from migrator.analysis.values import nodes_in
from migrator.edits.editor import Editor
from migrator.project.module import Module
from migrator.project.trees import functions_in, nodes_of, nodes_under, parents_in
from migrator.staging.rewrite import Rewrite
from migrator.tfapi.tables import table

STACKS = words("numpy.stack numpy.hstack numpy.vstack numpy.dstack numpy.column_stack")


def apply(rewrite: Rewrite) -> None:
    modules = rewrite.program.modules.values()
    own = {function.name for module in modules for function in functions_in(module.tree)}
    libraries = {path.partition(".")[0] for module in modules for path in imported_names(module.tree).values()}
    folders = {entry.path.parent for entry in rewrite.program.entries}
    beside = {module.path.stem for module in modules if module.path.parent in folders}  # These hide the library.
    for module in modules:
        for call in nodes_of(module.tree, ast.Call):
            function = _passed_on(rewrite, module, call.func) or imported_path(module.tree, call.func)
            if function.startswith("tensorflow") or has_starred(call) or function.partition(".")[0] in beside:
                continue
            if function:
                _by_the_tables(rewrite, module, call, function)
                _by_hand(rewrite, module, call, function)
            elif isinstance(call.func, ast.Attribute) and call.func.attr not in own:
                _method(rewrite, module, call, call.func, libraries)
            _name_dtype(rewrite, module, call)
        if "pandas" in libraries:
            _copy_values_that_change(rewrite, module)


def _passed_on(rewrite: Rewrite, module: Module, callee: ast.expr) -> str:
    """What of NumPy's comes through another module, or through `from numpy import *`, which hides Python's `sum`."""
    if (seen := rewrite.trace.symbols.get(callee)) and seen[1].startswith("numpy."):
        return seen[1]
    is_sum = dotted_name(callee) == "sum" and "from numpy import *" in module.text
    return "numpy.sum" if is_sum and not binders_of(module.tree, "sum") else ""


def _by_the_tables(rewrite: Rewrite, module: Module, call: ast.Call, function: str) -> None:
    tables = table("library_calls.toml")
    renamed, replaced = tables["keywords"].get(function, {}), tables["arguments"].get(function, {})
    for keyword in call.keywords if renamed or replaced else ():
        editor = rewrite.editor(module)
        if new := renamed.get(keyword.arg):
            start = editor.span(keyword)[0]
            editor.replace_span(start, start + len(keyword.arg or ""), new)
        elif keyword.arg in renamed:
            editor.drop(call, keyword)
        elif new := replaced.get(ast.unparse(keyword)):
            editor.replace(keyword, new)
    if function in tables["second"] and len(call.args) == 2:
        _give_by_name(rewrite.editor(module), call.args[1], tables["second"][function])
    owner = dotted_name(call.func.value) if isinstance(call.func, ast.Attribute) else None
    for name, (position, default) in tables["defaults"].get(function, {}).items():
        if not argument(call, position, name) and (owner or "{0}" not in default):
            rewrite.editor(module).append(call, f"{name}={default.format(owner)}")


def _give_by_name(editor: Editor, given: ast.expr, name: str) -> None:
    editor.replace(given, editor.filled(name + "={}", given))


def _by_hand(rewrite: Rewrite, module: Module, call: ast.Call, function: str) -> None:
    first = call.args[0] if call.args else None
    match first:
        case ast.GeneratorExp() | ast.Call(ast.Name("map") | ast.Attribute(attr="values")) if function in STACKS:
            editor = rewrite.editor(module)
            editor.replace(first, partial(_listed, editor, call, rewrite.builtin(module, call, "list")))
        case ast.GeneratorExp() if function == "numpy.sum" and len(call.args) == 1 and not call.keywords:
            rewrite.editor(module).replace(call.func, _builtin_sum(rewrite, module, call))
    if function == "numpy.reshape":  # By position, its arguments mean the same on every release.
        for keyword, parameter in zip(call.keywords, ("a", "newshape")[len(call.args) :], strict=False):
            if keyword.arg != parameter:
                break
            rewrite.editor(module).replace(keyword, partial(rewrite.editor(module).render, keyword.value))
    # The array was a copy of the bytes, and so could be changed.
    if function == "numpy.fromstring" and isinstance(call.func, ast.Attribute) and not argument(call, 3, "sep"):
        editor = rewrite.editor(module)
        editor.rename_attribute(call.func, "frombuffer")
        editor.replace(call, editor.filled("{}.copy()", call))


def _builtin_sum(rewrite: Rewrite, module: Module, call: ast.Call) -> str:
    """`np.sum` handed a generator to this, which a star import may hide: NumPy's own, for one."""
    is_hidden = "import *" in module.text
    return f"{rewrite.standard(module, 'builtins')}.sum" if is_hidden else rewrite.builtin(module, call, "sum")


def _listed(editor: Editor, call: ast.Call, listing: str) -> str:
    """A generator that is the only argument shares the brackets of the call."""
    members = editor.render(call.args[0])
    if not isinstance(call.args[0], ast.GeneratorExp):
        return f"{listing}({members})"
    return f"([{members[1:-1]}])" if editor.span(call)[1] == editor.span(call.args[0])[1] else f"[{members[1:-1]}]"


def _method(rewrite: Rewrite, module: Module, call: ast.Call, method: ast.Attribute, libraries: set[str]) -> None:
    for library, renamed in table("library_calls.toml")["methods"].items():
        takes_as_before = len(call.args) == (method.attr == "applymap") and not call.keywords
        # SciPy's rotations have an `as_matrix` of their own.
        if library in libraries and method.attr in renamed and takes_as_before and "Rotation" not in module.text:
            rewrite.editor(module).rename_attribute(method, renamed[method.attr])
    match method.attr, call.args, call.keywords:
        case "drop", [_, ast.Constant(0 | 1 | "index" | "columns") as axis], _ if "pandas" in libraries:
            _give_by_name(rewrite.editor(module), axis, "axis")
        case "fillna", [], [
            ast.keyword("method", ast.Constant("ffill" | "pad" | "bfill" | "backfill" as way)) as how,
            *rest,
        ]:
            if "pandas" in libraries and all(other.arg in ("inplace", "axis", "limit") for other in rest):
                rewrite.editor(module).rename_attribute(method, "ffill" if way in ("ffill", "pad") else "bfill")
                rewrite.editor(module).drop(call, how)


def _name_dtype(rewrite: Rewrite, module: Module, call: ast.Call) -> None:
    given = argument(call, 0 if last_word(call) == "astype" else -1, "dtype")
    if isinstance(given, ast.Attribute) and given.attr in ("integer", "floating", "number"):
        meant = table("library_calls.toml")["dtypes"].get(imported_path(module.tree, given))
        if meant:
            rewrite.editor(module).rename_attribute(given, meant)


def _copy_values_that_change(rewrite: Rewrite, module: Module) -> None:
    """A frame's `values` can no longer be written. A copy serves as well if the frame is not read again."""
    for statement in nodes_of(module.tree, ast.Assign) if ".values" in module.text else ():
        match statement:
            case ast.Assign([ast.Name(name)], ast.Attribute(frame, "values") as values):
                scope, root = scope_of(module.tree, statement), path_root(frame)
                names = (node for node in nodes_under(scope) if type(node) is ast.Name)
                later = [node for node in names if node.lineno > (statement.end_lineno or 0)]
                is_written = any(node.id == name and _is_written(module, node) for node in later)
                is_shared = root and root.id != name and any(node.id == root.id for node in later)
                is_tensor = any(map(nodes_in, rewrite.values(frame)))
                if is_written and not is_shared and not is_tensor:
                    editor = rewrite.editor(module)
                    editor.replace(values, editor.filled("{}.copy()", values))


def _is_written(module: Module, array: ast.Name) -> bool:
    match parents_in(module.tree)[array]:
        case ast.Subscript(ctx=ast.Store()) as item:
            return item.value is array
        case ast.AugAssign(target):
            return target is array
        case ast.Call() as call:
            return last_word(call) == "shuffle"
    return False
