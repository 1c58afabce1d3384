"""Results of runs that Python no longer takes for a number, as in `"%f" % sess.run(weight)` or in JSON."""

import ast
import re
from collections.abc import Iterator

from migrator.analysis.axes import axes_of
from migrator.analysis.syntax import dotted_name, imported_path, last_word
from migrator.analysis.values import Object, Value, walk
from migrator.project.trees import nodes_of
from migrator.staging.rewrite import Rewrite

CONVERSION = re.compile(r"%[-+ #0-9.]*(.)")
TAKES_A_NUMBER = re.compile(r"float|int|math\.(exp|log\w*|sqrt|isnan|isinf|floor|ceil|fabs)")


def apply(rewrite: Rewrite) -> None:
    for module in rewrite.program.active if rewrite.trace.sites else ():
        for number in [*_numbers_in(module.tree), *_put_in_cells(rewrite, module.tree)]:
            if axes_of(*rewrite.options_of(number)):
                editor = rewrite.editor(module)
                editor.replace(number, editor.filled(rewrite.piece(module, "as_number") + "({})", number))
        for call in nodes_of(module.tree, ast.Call) if "json" in module.text else ():
            if imported_path(module.tree, call.func) in ("json.dump", "json.dumps") and _writes_results(rewrite, call):
                rewrite.editor(module).append(call, f"default={rewrite.builtin(module, call, 'float')}")


def _writes_results(rewrite: Rewrite, call: ast.Call) -> bool:
    """A sum of a Python number and a `float32` was a `float64`, which JSON takes. Now it is a `float32`."""
    held = (found for given in call.args[:1] for value in rewrite.values(given) for found in walk(value, ever=True))
    has_own_way = any(keyword.arg in ("default", "cls", None) for keyword in call.keywords)
    return not has_own_way and any(type(found) is Object and found.is_fetched for found in held)


def _put_in_cells(rewrite: Rewrite, tree: ast.Module) -> Iterator[ast.expr]:
    """What is stored in one place of a flat array, as in `values[step] = value`."""
    for statement in nodes_of(tree, ast.Assign):
        match statement:
            case ast.Assign([ast.Subscript(array, ast.Name() | ast.Constant())], value):
                yield from [value] * any(map(_is_flat, rewrite.options_of(array)))


def _is_flat(array: Value) -> bool:
    match array.born.statement if type(array) is Object and array.born else None:
        case ast.Assign(value=ast.Call(ast.Attribute(attr="zeros" | "ones" | "empty"), [size, *_])):
            return not isinstance(size, ast.Tuple | ast.List) and "shape" not in last_word(size)
    return False


def _numbers_in(tree: ast.Module) -> Iterator[ast.expr]:
    """The expressions that Python converts to a number."""
    for node in nodes_of(tree, ast.BinOp, ast.Call):
        match node:
            case ast.BinOp(ast.Constant(str(template)), ast.Mod(), given):
                kinds = [kind for kind in CONVERSION.findall(template) if kind != "%"]
                operands = given.elts if isinstance(given, ast.Tuple) else [given]
                if len(kinds) == len(operands):
                    yield from (operand for kind, operand in zip(kinds, operands, strict=True) if kind in "dieEfFgG")
            case ast.Call(callee, [given], []) if TAKES_A_NUMBER.fullmatch(dotted_name(callee) or ""):
                yield given
