"""Results of runs that Python no longer takes for a number, as in `"%f" % sess.run(weight)` or in JSON."""

import ast
import re
from collections.abc import Iterator

from migrator.analysis.axes import axes_of
from migrator.analysis.syntax import (
    argument,
    binders_of,
    dotted_name,
    imported_path,
    independent_pairs,
    last_word,
    scope_of,
    statement_of,
)
from migrator.analysis.values import Function, Object, Value, walk
from migrator.project.trees import functions_in, nodes_of, nodes_under
from migrator.staging.rewrite import Rewrite

CONVERSION = re.compile(r"%[-+ #0-9.]*(.)")
TAKES_NUMBERS = re.compile(r"math\.(exp|log\w*|sqrt|pow|is(nan|inf)|floor|ceil|fabs|a?(sin|cos|tan)[h2]?)")

Taker = tuple[ast.FunctionDef, int, str]
"""A function, with the place and the name of one of its parameters."""


def apply(rewrite: Rewrite) -> None:
    # The analysis does not enter these, and other programs may share them, so their callers convert the number.
    inert = (module for path, module in rewrite.program.modules.items() if path in rewrite.program.inert)
    takers = [taker for module in inert for taker in _parameters_put_in_cells(module.tree)]
    for module in rewrite.program.active if rewrite.trace.sites else ():
        tree, numbers = module.tree, [*_numbers_in(module.tree)]
        stored = [*_put_in_cells(rewrite, tree), *_given_to(rewrite, takers, tree)]
        for number in [*numbers, *_converted_in(tree), *stored]:
            if axes_of(*rewrite.options_of(number)) or (number in numbers and _is_spelled_as_array(tree, number)):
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
    return type(array) is Object and array.born is not None and _makes_flat(array.born.statement)


def _makes_flat(statement: ast.stmt) -> bool:
    match statement:
        case ast.Assign(value=ast.Call(ast.Attribute(attr="zeros" | "ones" | "empty"), [size, *_])):
            return not isinstance(size, ast.Tuple | ast.List) and "shape" not in last_word(size)
    return False


def _parameters_put_in_cells(tree: ast.Module) -> Iterator[Taker]:
    """The parameters that their functions only store in a flat array."""
    statements = nodes_of(tree, ast.Assign)
    flat = {dotted_name(statement.targets[0]) for statement in statements if _makes_flat(statement)}
    flat -= {None, *(dotted_name(statement.targets[0]) for statement in statements if not _makes_flat(statement))}
    for statement in statements if flat else ():
        match statement, scope_of(tree, statement):
            case ast.Assign(
                [ast.Subscript(array, ast.Name() | ast.Attribute())], ast.Name(name)
            ), ast.FunctionDef() as f:
                names = [each.arg for each in f.args.args if each.arg != "self"]
                uses = [node for node in nodes_under(f) if type(node) is ast.Name and node.id == name]
                if dotted_name(array) in flat and name in names and len(uses) == 1:
                    yield f, names.index(name), name


def _given_to(rewrite: Rewrite, takers: list[Taker], tree: ast.Module) -> set[ast.expr]:
    pairs = ((call, taker) for taker in takers for call in nodes_of(tree, ast.Call))
    given = (argument(call, at, name) for call, (function, at, name) in pairs if _calls(rewrite, call, function))
    return set(filter(None, given))


def _calls(rewrite: Rewrite, call: ast.Call, function: ast.FunctionDef) -> bool:
    """An object of a module that is not entered is known only by the methods that are called on it."""
    if last_word(call) != function.name:
        return False
    callees = [getattr(callee, "callee", callee) for callee in rewrite.options_of(call.func)]
    if any(type(callee) is not Object for callee in callees):
        return all(type(callee) is Function and callee.syntax is function for callee in callees)
    defined = (each for module in rewrite.program.modules.values() for each in functions_in(module.tree))
    return [each for each in defined if each.name == function.name] == [function]


def _numbers_in(tree: ast.Module) -> Iterator[ast.expr]:
    """The expressions that can only have been numbers, or arrays of one."""
    for node in nodes_of(tree, ast.BinOp, ast.Call):
        match node:
            case ast.BinOp(ast.Constant(str(template)), ast.Mod(), given):
                kinds = [kind for kind in CONVERSION.findall(template) if kind != "%"]
                operands = given.elts if isinstance(given, ast.Tuple) else [given]
                if len(kinds) == len(operands):
                    yield from (operand for kind, operand in zip(kinds, operands, strict=True) if kind in "dieEfFgG")
            case ast.Call(callee, arguments, []) if TAKES_NUMBERS.fullmatch(dotted_name(callee) or ""):
                yield from (each for each in arguments if not isinstance(each, ast.Starred))


def _converted_in(tree: ast.Module) -> list[ast.expr]:
    """These may also be texts."""
    calls = (call for call in nodes_of(tree, ast.Call) if dotted_name(call.func) in ("float", "int"))
    return [call.args[0] for call in calls if len(call.args) == 1]


def _is_spelled_as_array(tree: ast.Module, number: ast.expr) -> bool:
    """Whether a name that is set in one way is also indexed, or was cut out of something."""
    match number:
        case ast.Subscript(slice=ast.Slice()):
            return True
        case ast.Name(name):
            scope = scope_of(tree, number)
            binders = [binder for binder in binders_of(tree, name) if scope_of(tree, binder) is scope]
            values = [_given_by(tree, binder) for binder in binders]
            if len({ast.dump(value) for value in values}) != 1:
                return False
            items = (item for item in nodes_of(tree, ast.Subscript) if dotted_name(item.value) == name)
            is_cut = isinstance(getattr(values[0], "slice", None), ast.Slice)
            return is_cut or any(scope_of(tree, item) is scope for item in items)
    return False


def _given_by(tree: ast.Module, binder: ast.AST) -> ast.AST:
    statement = statement_of(tree, binder)
    pairs = (value for target, value in independent_pairs(statement) if target is binder)
    return next(pairs, statement.value if isinstance(statement, ast.Assign) else binder)
