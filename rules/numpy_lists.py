"""A graph took a list of NumPy numbers, such as `[np.log(n), 1.0]`, for `float32`. Eagerly it is `float64`."""

import ast

from migrator.analysis.symbols import canonical_set, position_of
from migrator.analysis.syntax import argument, has_starred, imported_path, words
from migrator.analysis.values import Object, Sequence, Value, nodes_in, options
from migrator.project.module import Module
from migrator.project.trees import nodes_of
from migrator.staging.rewrite import Rewrite

TAKE_A_DTYPE = canonical_set("constant convert_to_tensor Variable")
# Each refused a list of arrays, so the members are numbers. `stack` took arrays too, and left them `float64`.
TAKE_A_TENSOR = canonical_set("reshape tile diag matrix_diag transpose expand_dims identity")
DTYPES = ("dtype", "preferred_dtype", "dtype_hint")
# With other keywords, `symbols` may write the whole list of arguments anew, and would lose an added one.
KEPT_KEYWORDS = words("value initial_value shape trainable name")
GIVE_FLOATS = words(
    "sqrt exp log log2 log10 log1p sin cos tan tanh arcsin arccos arctan arctan2 hypot deg2rad radians "
    "mean median std var float64"
)


def apply(rewrite: Rewrite) -> None:
    if not rewrite.is_written_for_tf1 or not rewrite.trace.sites:
        return
    lists = [
        (module, call, resolved.name, given)
        for call, (module, resolved) in rewrite.resolved_calls.items()
        if resolved.symbol and (resolved.name in TAKE_A_DTYPE or resolved.name in TAKE_A_TENSOR)
        if (given := argument(call, 0, resolved.symbol.params[0])) and _is_plain_list(rewrite, given)
        if not has_starred(call) and not any(argument(call, position_of(resolved.name, name), name) for name in DTYPES)
    ]
    floats = _numpy_floats(rewrite) if lists else set()
    for module, call, function, given in lists if floats else ():
        if all(_starts_with(value, floats) for value in rewrite.options_of(given)):
            editor, tf = rewrite.editor(module), rewrite.tf(module)
            if function in TAKE_A_DTYPE and len(call.args) < 2 and all(k.arg in KEPT_KEYWORDS for k in call.keywords):
                editor.append(call, f"dtype={tf}.float32")
            else:
                editor.replace(given, editor.filled(f"{tf}.constant({{}}, {tf}.float32)", given))


def _is_plain_list(rewrite: Rewrite, code: ast.expr) -> bool:
    """A tensor among the members would decide the dtype."""
    seen = rewrite.options_of(code)
    return bool(seen) and all(type(value) is Sequence and not nodes_in(value, ever=True) for value in seen)


def _starts_with(value: Value, floats: set[Value], outer: tuple[Value, ...] = ()) -> bool:
    """Whether the first number in a nested list may be one of `floats`. That one decides the dtype."""
    if type(value) is not Sequence:
        return value in floats
    members = value.items.values[:1] if value.items.exact else value.items.values
    firsts = (option for member in members for option in options(member))
    return value not in outer and any(_starts_with(first, floats, (*outer, value)) for first in firsts)


def _numpy_floats(rewrite: Rewrite) -> set[Value]:
    """What NumPy's functions of real numbers gave, and what arithmetic made of that."""
    modules = [module for module in rewrite.program.modules.values() if "numpy" in module.text]
    if any(map(_may_be_complex, modules)):
        return set()
    floats = {
        value
        for module in modules
        for call in nodes_of(module.tree, ast.Call)
        if (path := imported_path(module.tree, call.func)).startswith("numpy.") and path[len("numpy.") :] in GIVE_FLOATS
        for value in _results(rewrite, call)
    }
    operations = (code for code in rewrite.trace.values if isinstance(code, ast.BinOp | ast.UnaryOp)) if floats else ()
    pending = {code: results for code in operations if (results := _results(rewrite, code))}
    while found := [code for code in pending if _gives_float(rewrite, code, floats)]:
        floats.update(value for code in found for value in pending.pop(code))
    return floats


def _may_be_complex(module: Module) -> bool:
    literals = nodes_of(module.tree, ast.Constant)
    return "complex" in module.text or "fft" in module.text or any(type(each.value) is complex for each in literals)


def _results(rewrite: Rewrite, code: ast.expr) -> list[Value]:
    return [value for value in rewrite.values(code) if type(value) is Object]


def _gives_float(rewrite: Rewrite, operation: ast.expr, floats: set[Value]) -> bool:
    match operation:
        case ast.BinOp(left, ast.Add() | ast.Sub() | ast.Mult() | ast.Div() | ast.Pow(), right):
            operands = [left, right]
        case ast.UnaryOp(ast.USub(), operand):
            operands = [operand]
        case _:
            return False
    return any(value in floats for operand in operands for value in rewrite.options_of(operand))
