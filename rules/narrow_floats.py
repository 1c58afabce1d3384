"""A `float32` array stayed one when it met a NumPy number such as `np.sqrt(n)`. NumPy 2 widens it to `float64`."""

import ast

from migrator.analysis.syntax import (
    argument,
    assigned_value,
    imported_path,
    last_word,
    text_of,
    words,
)
from migrator.analysis.values import Const, Role, Value, nodes_in
from migrator.project.module import Module
from migrator.project.trees import nodes_of, nodes_under
from migrator.staging.rewrite import Rewrite

ARITHMETIC = (ast.Add, ast.Sub, ast.Mult, ast.Div)
OF_NUMBERS = words("numpy.sqrt numpy.log numpy.log2 numpy.exp numpy.power")
# All of their arguments are sizes; the others take theirs as a list.
TAKE_SIZES = words("rand randn")


def apply(rewrite: Rewrite) -> None:
    for module in rewrite.program.modules.values():
        if "float32" not in module.text or "numpy" not in module.text:
            continue
        for operation in nodes_of(module.tree, ast.BinOp):
            if isinstance(operation.op, ARITHMETIC):
                _keep_narrow(rewrite, module, array=operation.left, number=operation.right)
                _keep_narrow(rewrite, module, array=operation.right, number=operation.left)


def _keep_narrow(rewrite: Rewrite, module: Module, array: ast.expr, number: ast.expr) -> None:
    made = _narrow_array(module, array)
    if not made or not _calls_numpy(module, number) or any(map(nodes_in, rewrite.values(array))):
        return
    if _Numbers(rewrite, module, _sizes(made)).holds(number):
        editor = rewrite.editor(module)
        editor.replace(number, editor.filled(rewrite.builtin(module, number, "float") + "({})", number))


def _calls_numpy(module: Module, code: ast.expr) -> bool:
    value = assigned_value(module.tree, code)
    return any(
        type(each) is ast.Call and imported_path(module.tree, each.func) in OF_NUMBERS for each in nodes_under(value)
    )


def _narrow_array(module: Module, code: ast.expr) -> ast.Call | None:
    """The call that makes the array, if it asks for `float32`."""
    match assigned_value(module.tree, code):
        case ast.Call() as call:
            dtype = argument(call, 0 if last_word(call) == "astype" else -1, "dtype")
            return call if dtype and "float32" in (last_word(dtype), getattr(dtype, "value", None)) else None
        case ast.BinOp(array, _, ast.Constant()) | ast.BinOp(ast.Constant(), _, array) if type(array) is not ast.Name:
            return _narrow_array(module, array)
    return None


def _sizes(made: ast.Call) -> set[str]:
    """The expressions that give the array's sizes, and so are numbers."""
    calls = [each for each in nodes_under(made) if type(each) is ast.Call]
    sizes = [size for call in calls if last_word(call) in TAKE_SIZES for size in call.args]
    shapes = (argument(call, 0 if last_word(call) in ("zeros", "ones") else -1, "size") for call in calls)
    sizes += [size for shape in shapes for size in getattr(shape, "elts", ())]
    return {text_of(size) for size in sizes}


class _Numbers:
    """Tells the expressions that plainly give one number, and not an array."""

    def __init__(self, rewrite: Rewrite, module: Module, sizes: set[str]) -> None:
        self.rewrite, self.module, self.sizes = rewrite, module, sizes

    def holds(self, code: ast.expr, *, follows_names: bool = True) -> bool:
        match code:
            case ast.Constant(int() | float()) | ast.Call(ast.Name("len" | "int" | "float")):
                return True
            case ast.BinOp(left, _, right):
                return all(self.holds(side, follows_names=follows_names) for side in (left, right))
            case ast.Call(callee, given, []) if imported_path(self.module.tree, callee) in OF_NUMBERS:
                return all(self.holds(each, follows_names=follows_names) for each in given)
            case ast.Call(callee, [_], []) if imported_path(self.module.tree, callee) == "numpy.prod":
                return True
            case ast.Subscript(shape, ast.Constant() | ast.UnaryOp()):
                is_shape = "shape" in last_word(shape) and "reshape" not in last_word(shape)
                return is_shape or f"*{text_of(shape)}" in self.sizes or self._is_known(code)
            case ast.Name() if follows_names and (value := assigned_value(self.module.tree, code)) is not code:
                return self._is_known(code) or self.holds(value, follows_names=False)
        return self._is_known(code)

    def _is_known(self, code: ast.expr) -> bool:
        seen = self.rewrite.options_of(code)
        return text_of(code) in self.sizes or (bool(seen) and all(map(_is_number, seen)))


def _is_number(value: Value) -> bool:
    return isinstance(value.value, int | float) if type(value) is Const else getattr(value, "role", 0) is Role.DIMENSION
