"""Arguments that TensorFlow 1 put up with and TensorFlow 2 doesn't: they are converted, or the call is declined."""

import ast
from collections.abc import Iterator
from functools import cache, partial
from types import UnionType

from migrator.analysis.symbols import canonical, canonical_set
from migrator.analysis.syntax import argument, has_starred, last_word, words
from migrator.analysis.trace import Blocker
from migrator.analysis.values import TENSOR_KINDS, Const, Function, Object, Value, nodes_in, options, walk
from migrator.project.module import Module
from migrator.staging.rewrite import Rewrite

# The position of the parameter `shape`, where it went through TensorShape, which took 4.0 for 4.
SHAPE_POSITIONS = {
    "zeros": 0,
    "ones": 0,
    "constant": 2,
    "ensure_shape": 1,
    "placeholder": 1,
    "placeholder_with_default": 1,
}
ROUNDINGS = ("ceil", "floor", "rint", "sqrt", "float")
SPARSE_PARAMETERS = words("sp_input sp_inputs sp_a sp_b sp_ids sp_values sp_weights hypothesis truth")
RUNS_CELLS = canonical_set("nn.dynamic_rnn nn.static_rnn nn.bidirectional_dynamic_rnn nn.static_bidirectional_rnn")


def apply(rewrite: Rewrite) -> None:
    if not rewrite.is_written_for_tf1 and not any(mention.resolved.through_v1 for mention in rewrite.mentions):
        return
    _whole_sizes(rewrite)
    _sparse_values(rewrite)
    for call, (module, resolved) in rewrite.resolved_calls.items():
        is_optimizer = resolved.symbol is not None and "object:optimizer" in resolved.symbol.traits
        if is_optimizer and rewrite.trace.sites and "Scipy" not in resolved.name and _is_given(rewrite, call, Function):
            message = "a setting of this optimizer is a function, which was called once, as the graph was built"
            raise Blocker("MG201", module, call, message, "Give the optimizer the function's result.")
        if resolved.name == "assign" and _may_reshape(rewrite, call):
            message = "this assignment may change the variable's shape"
            raise Blocker("MG201", module, call, message, "Make the variable with validate_shape=False too.")
        if resolved.name in RUNS_CELLS and any(getattr(v, "name", "") == "keras" for v in _given(rewrite, call)):
            message = "a Keras cell is part of a graph that a session runs"
            raise Blocker("MG209", module, call, message, "Use a cell of tf.nn.rnn_cell.")


def _arguments(call: ast.Call) -> list[ast.expr]:
    return [*call.args, *(keyword.value for keyword in call.keywords)]


def _given(rewrite: Rewrite, call: ast.Call) -> list[Value]:
    return [option for given in _arguments(call) for option in rewrite.options_of(given)]


def _is_given(rewrite: Rewrite, call: ast.Call, kinds: type | UnionType) -> bool:
    return any(isinstance(value, kinds) for value in _given(rewrite, call))


def _may_reshape(rewrite: Rewrite, assignment: ast.Call) -> bool:
    """In TensorFlow 2, only a variable that was made without a shape can take another."""

    def is_unchecked(call: ast.AST, position: int) -> bool:
        given = argument(call, position, "validate_shape") if isinstance(call, ast.Call) else None
        return getattr(given, "value", None) is False

    target = argument(assignment, 0, "ref")
    if not target or not is_unchecked(assignment, 2):
        return False
    variables = [node for value in rewrite.values(target) for node in nodes_in(value)]
    return not all(node.name == "Variable" and is_unchecked(node.syntax, 3) for node in variables)


def _shapes(rewrite: Rewrite) -> Iterator[tuple[Module, ast.expr | None]]:
    positions = {canonical(name): position for name, position in SHAPE_POSITIONS.items()}
    for call, (module, resolved) in rewrite.resolved_calls.items():
        if resolved.name in positions:
            yield module, argument(call, positions[resolved.name], "shape")
        elif resolved.name == "TensorShape":
            yield module, argument(call, 0, "dims")
    for kind in TENSOR_KINDS:
        yield from ((module, argument(call, 0, "shape")) for module, call, _, _ in rewrite.methods(kind, "set_shape"))


def _whole_sizes(rewrite: Rewrite) -> None:
    floats = cache(partial(_python_floats, rewrite))  # Most sizes are literals, and need no search.
    for module, shape in dict.fromkeys(_shapes(rewrite)):
        sizes = [size for value in rewrite.values(shape) for size in walk(value)] if shape else []
        is_float = (_is_float(size, floats() if type(size) is Object else set()) for size in sizes)
        if shape and not isinstance(shape, ast.Starred) and any(is_float):
            editor = rewrite.editor(module)
            editor.replace(shape, editor.filled(rewrite.piece(module, "whole_sizes") + "({})", shape))


def _is_float(value: Value, floats: set[Value]) -> bool:
    return type(value.value) is float if isinstance(value, Const) else value in floats


def _python_floats(rewrite: Rewrite) -> set[Value]:
    """The results of true divisions and of roundings, and what is computed from them."""
    floats: set[Value] = set()
    for call in rewrite.trace.evaluated_calls:
        if last_word(call.func) in ROUNDINGS and not ast.unparse(call).startswith("math."):
            floats.update(_plain_results(rewrite, call))
    operations = [syntax for syntax in rewrite.trace.values if type(syntax) is ast.BinOp]
    pending = {syntax: plain for syntax in operations if (plain := _plain_results(rewrite, syntax))}
    while found := [syntax for syntax in pending if _gives_float(rewrite, syntax, floats)]:
        floats.update(value for syntax in found for value in pending.pop(syntax))
    return floats


def _plain_results(rewrite: Rewrite, syntax: ast.expr) -> list[Value]:
    return [value for _, value in rewrite.trace.values[syntax] if type(value) is Object]


def _gives_float(rewrite: Rewrite, operation: ast.BinOp, floats: set[Value]) -> bool:
    sides = rewrite.values(operation.left) + rewrite.values(operation.right)
    return type(operation.op) is ast.Div or any(_is_float(option, floats) for side in sides for option in options(side))


def _sparse_values(rewrite: Rewrite) -> None:
    """A SparseTensorValue, fetched or made by hand, could stand for a sparse tensor."""
    calls = rewrite.resolved_calls.items()
    made = {v for call, (_, resolved) in calls if resolved.name == "SparseTensorValue" for v in rewrite.values(call)}
    for call, (module, resolved) in calls:
        sparse = _sparse_arguments(call, resolved.symbol.params if resolved.symbol else ())
        for given in _arguments(call) if sparse or (made and "sparse" in resolved.name.lower()) else ():
            seen = [value for at, value in rewrite.trace.values.get(given, ()) if not at.speculative]
            editor = rewrite.editor(module)
            if (values := rewrite.values(given)) and made.issuperset(values) and not isinstance(given, ast.Starred):
                editor.replace(given, editor.filled(rewrite.tf(module) + ".SparseTensor(*{})", given))
            elif given in sparse and any(type(value) is not Const and not nodes_in(value) for value in seen):
                editor.replace(given, editor.filled(rewrite.piece(module, "as_sparse") + "({})", given))


def _sparse_arguments(call: ast.Call, parameters: tuple[str, ...]) -> list[ast.expr | None]:
    if SPARSE_PARAMETERS.isdisjoint(parameters) or has_starred(call):
        return []
    return [argument(call, position, name) for position, name in enumerate(parameters) if name in SPARSE_PARAMETERS]
