"""Follows the results of runs and of NumPy that are plainly arrays. NumPy no longer takes one for a number."""

import ast
import re

from migrator.analysis.machine import Machine
from migrator.analysis.syntax import argument, has_starred
from migrator.analysis.values import Kind, Node, Object, Sequence, Value, options

MATRICES = re.compile(r"(linalg\.)?matmul|layers\.dense|nn\.xw_plus_b|.*fully_connected|multinomial")
ELEMENTWISE = re.compile(
    r"(\w+\.)?(abs|absolute|exp|log|sqrt|square|add|subtract|multiply|identity|cast|round|clip\w*"
    r"|floor|ceil|searchsorted|sigmoid|tanh|relu|softmax|softplus|bias_add)"
)
NEVER_SCALAR = re.compile(r"concat|stack|expand_dims|one_hot|.*\.(conv\dd|flatten)|nn\.\w*softmax_cross_entropy\w*")
FILLED = re.compile(r"ones|zeros|random[._](normal|uniform)|(random\.)?truncated_normal")
REDUCTIONS = re.compile(r"(\w+\.)?(reduce_)?(argmax|argmin|sum|mean|max|min)")
# Where each of NumPy's samplers takes the size that makes its result an array.
SIZE_POSITIONS = {"rand": 0, "randn": 0, "random": 0, "choice": 1, "randint": 2, "uniform": 2, "normal": 2}
MAX_DEPTH = 6


def result_of(machine: Machine, fetch: ast.expr) -> Value:
    """What a run gives for a fetch that has been evaluated."""
    if isinstance(fetch, ast.List | ast.Tuple) and not any(isinstance(item, ast.Starred) for item in fetch.elts):
        results = [result_of(machine, item) for item in fetch.elts]
        has_arrays = any(type(result) is not Object or result.axes for result in results)
        return machine.sequence(results, fetch) if has_arrays else Object(is_fetched=True)
    fetched = options(machine.value_of(fetch))
    return Object(axes=max(map(_fetched_axes, fetched), default=0), is_fetched=True)


def _fetched_axes(fetched: Value) -> int:
    """A list of arrays counts as one with an axis more."""
    if type(fetched) is Sequence:
        members = [option for member in fetched.items.values for option in options(member)]
        inner = min(map(_axes_if_tensor, members), default=0)
        return inner + 1 if inner else 0
    return _axes_if_tensor(fetched)


def _axes_if_tensor(value: Value) -> int:
    return _tensor_axes(value) if type(value) is Node else 0


def axes_of(*values: Value) -> int:
    """How many axes the result of an elementwise operation on these has at least."""
    return max((value.axes for value in values if type(value) is Object), default=0)


def axes_from_numpy(function: str, call: ast.AST, given: list[Value]) -> int:
    module, _, name = function.rpartition(".")
    if module == "numpy.random" and name in SIZE_POSITIONS and isinstance(call, ast.Call):
        size = argument(call, SIZE_POSITIONS[name], "size")
        is_listed = any(isinstance(each, ast.List) for each in call.args[:2]) and name in ("normal", "uniform")
        return int(is_listed or (isinstance(size, ast.Constant) and size.value is not None))
    if module == "numpy" and isinstance(call, ast.Call) and (written := _written_axes(name, call)):
        return written
    return axes_of(*given) if ELEMENTWISE.fullmatch(function) else axes_before(function, call)


def _written_axes(maker: str, call: ast.Call) -> int:
    match maker, call.args:
        case "array" | "asarray", [ast.List([first, *_]), *_]:
            return 1 + isinstance(first, ast.List)
        case ("zeros" | "ones" | "empty", [ast.Tuple(sizes) | ast.List(sizes), *_]) | (
            "reshape",
            [_, ast.Tuple(sizes) | ast.List(sizes)],
        ):
            return len(sizes)
    return 0


def axes_before(function: str, call: ast.AST) -> int:
    """A reduction along an axis leaves the axes before it."""
    if not isinstance(call, ast.Call) or not REDUCTIONS.fullmatch(function):
        return 0
    match argument(call, 1, "axis") or argument(call, -1, "reduction_indices"):
        case ast.Constant(int(axis)):
            return axis
        case ast.Tuple(axes) | ast.List(axes) if all(type(getattr(axis, "value", None)) is int for axis in axes):
            return min((vars(axis)["value"] for axis in axes), default=0)
    return 0


def axes_after(index: ast.expr, axes: int) -> int:
    """Each part of an index but a slice takes an axis away."""
    return max(axes - sum(type(each) is not ast.Slice for each in getattr(index, "elts", [index])), 0)


def _tensor_axes(tensor: Node, depth: int = 0) -> int:
    if isinstance(tensor.syntax, ast.Call) and tensor.name in ("Variable", "get_variable", "placeholder"):
        starts = tensor.inputs[:1] if tensor.name == "Variable" and depth < MAX_DEPTH else ()
        return max([_declared_axes(tensor, tensor.syntax), *(_tensor_axes(start, depth + 1) for start in starts)])
    if isinstance(tensor.syntax, ast.Call) and FILLED.fullmatch(tensor.name):
        return len(getattr(argument(tensor.syntax, 0, "shape"), "elts", ()))
    if MATRICES.fullmatch(tensor.name):
        return 2
    if isinstance(tensor.syntax, ast.Subscript) and len(tensor.inputs) == 1 and depth < MAX_DEPTH:
        return axes_after(tensor.syntax.slice, _tensor_axes(tensor.inputs[0], depth + 1))
    if tensor.name in ("reshape", "constant") and isinstance(tensor.syntax, ast.Call):
        shape = argument(tensor.syntax, 1 if tensor.name == "reshape" else 2, "shape")
        return int(bool(getattr(shape or argument(tensor.syntax, 0, "value"), "elts", ())))
    if NEVER_SCALAR.fullmatch(tensor.name) or any(map(_keeps_axes, getattr(tensor.syntax, "keywords", ()))):
        return 1
    if left := axes_before(tensor.name, tensor.syntax):
        return left
    drops_one = tensor.name == "squeeze" and isinstance(tensor.syntax, ast.Call) and argument(tensor.syntax, 1, "axis")
    picks = bool(drops_one) or tensor.name.endswith(("argmax", "argmin")) or _reduces_last_axis(tensor)
    keeps = isinstance(tensor.syntax, ast.BinOp) or ELEMENTWISE.fullmatch(tensor.name)
    if tensor.kind is not Kind.TENSOR or depth == MAX_DEPTH or not (picks or keeps):
        return 0
    return max([0, *(_tensor_axes(given, depth + 1) - picks for given in tensor.inputs)])


def _reduces_last_axis(tensor: Node) -> bool:
    axis = argument(tensor.syntax, 1, "axis") if isinstance(tensor.syntax, ast.Call) else None
    return isinstance(axis, ast.UnaryOp) and bool(REDUCTIONS.fullmatch(tensor.name))


def _keeps_axes(keyword: ast.keyword) -> bool:
    return keyword.arg in ("keepdims", "keep_dims") and getattr(keyword.value, "value", None) is True


def _declared_axes(tensor: Node, call: ast.Call) -> int:
    if has_starred(call):
        return 0
    if tensor.name != "Variable":
        return len(getattr(argument(call, 1, "shape"), "elts", ()))
    match argument(call, 0, "initial_value"):
        case ast.List([first, *_]):
            return 1 + isinstance(first, ast.List)
        case ast.Call() as start:
            return len(getattr(argument(start, 0, "shape"), "elts", ()))
    return 0
