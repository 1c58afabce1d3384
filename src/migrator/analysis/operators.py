"""Arithmetic and comparison on abstract values."""

import ast

from migrator.analysis.axes import axes_of
from migrator.analysis.collections import is_set
from migrator.analysis.machine import Arguments, Machine
from migrator.analysis.name_patterns import differs_by_prefix, formatted
from migrator.analysis.symbols import resolve
from migrator.analysis.truth import is_a, is_none, keep_identity
from migrator.analysis.values import (
    MAY_BE_NODES,
    NONE,
    TENSOR_KINDS,
    Const,
    External,
    Kind,
    Node,
    Object,
    Role,
    Sequence,
    Table,
    Value,
    has_kind,
    is_array,
    join,
    literal_text,
    nodes_in,
    options,
)

METHODS = {ast.Add: "add", ast.Sub: "sub", ast.Mult: "mul", ast.Div: "truediv", ast.MatMult: "matmul", ast.Pow: "pow"}
ORDERINGS = frozenset({ast.Lt, ast.LtE, ast.Gt, ast.GtE})


def binary(machine: Machine, operator: ast.operator, left: Value, right: Value, syntax: ast.AST) -> Value:
    if type(left) is Node and left.kind in TENSOR_KINDS and type(right) is not Object:
        return machine.node(Kind.TENSOR, syntax, [left, *nodes_in(right)])
    for owner, other, prefix in ((left, right, ""), (right, left, "r")):
        if type(owner) is Object and owner.cls:
            name = f"__{prefix}{METHODS.get(type(operator))}__"
            if cell := next((cls.body.cells[name] for cls in owner.cls.lineage() if name in cls.body.cells), None):
                return machine.call(cell.value, Arguments([owner, other]), syntax)
    if type(left) is Const and isinstance(left.value, str):
        if isinstance(operator, ast.Add) and isinstance(right, Const) and isinstance(right.value, str):
            return Const(left.value + right.value)
        is_joined = isinstance(operator, ast.Add) and has_kind(right, *TENSOR_KINDS)
        if is_joined:
            return machine.node(Kind.TENSOR, syntax, nodes_in(right))
        return Object() if isinstance(operator, ast.Mult) else formatted(left.value)
    sides = options(left) + options(right)
    lists: list[Sequence] = []
    has_tensor = has_dimension = has_table = False
    for side in sides:
        if type(side) is Object:
            has_dimension |= side.role is Role.DIMENSION
        elif type(side) is Node:
            has_tensor |= side.kind in TENSOR_KINDS
        elif type(side) is Sequence:
            lists.append(side)
        elif type(side) is Table:
            has_table = True
    if has_tensor:
        return machine.node(Kind.TENSOR, syntax, nodes_in(left) + nodes_in(right))
    if len(lists) == len(sides) and isinstance(operator, ast.Sub | ast.BitOr | ast.BitAnd | ast.BitXor):
        return machine.sequence([value for side in lists for value in side.items.values], syntax, exact=False)
    if lists and isinstance(operator, ast.Add | ast.Mult):
        exact = isinstance(operator, ast.Add) and len(lists) == len(sides) == 2 and all(s.items.exact for s in lists)
        held = [value for side in lists for value in side.items.values]
        if isinstance(operator, ast.Mult) and not any(type(side) is Const and side.value for side in (left, right)):
            machine.may_skip(join(lists))
        if isinstance(operator, ast.Add) and len(lists) + sides.count(NONE) < len(sides):  # Adding None raises.
            held.append(Object())
        return machine.sequence(held, syntax, exact=exact, fixed=all(side.is_tuple for side in lists))
    if has_dimension:
        return Object(role=Role.DIMENSION)
    if has_table:
        return join(sides)
    if is_array(left) or is_array(right):
        return Object(born=machine.at, role=Role.ARRAY, axes=axes_of(left, right))
    is_fetched = any(type(side) is Object and side.is_fetched for side in sides)
    return Object(axes=axes_of(left, right), is_fetched=is_fetched)


def compare(machine: Machine, syntax: ast.Compare) -> Value:
    left, right = machine.evaluate(syntax.left), machine.evaluate(syntax.comparators[0])
    for further in syntax.comparators[1:]:
        machine.evaluate(further)
    operator = type(syntax.ops[0])
    if operator not in ORDERINGS and (type(left) in MAY_BE_NODES or right is NONE):
        keep_identity(left, right)
    on_tensor = _may_be_tensor(left) or _may_be_tensor(right)
    if operator in ORDERINGS:
        return machine.node(Kind.TENSOR, syntax, nodes_in(left) + nodes_in(right)) if on_tensor else Object()
    if operator is ast.In or operator is ast.NotIn:
        if has_kind(left, Kind.VARIABLE) and any(type(option) is Table for option in options(right)):
            machine.trace.hashed_variables[syntax] = machine.frame.module
        meets_variable = left is NONE and any(node.kind is Kind.VARIABLE for node in nodes_in(right))
        if (_may_be_tensor(left) or meets_variable) and not any(isinstance(option, Table) for option in options(right)):
            machine.trace.comparisons[syntax] = machine.frame.module
        is_member = _is_listed(left, right) if len(syntax.ops) == 1 else None
        is_member = False if _is_absent_from_inputs(left, _keyed(machine, syntax.comparators[0])) else is_member
        return Object() if is_member is None else Const(is_member == (operator is ast.In))
    if operator is ast.Eq or operator is ast.NotEq:
        if on_tensor:
            machine.trace.comparisons[syntax] = machine.frame.module
        elif len(syntax.ops) == 1 and type(left) is Object and _may_be_unknown(machine, syntax):
            machine.trace.size_tests[syntax] = machine.frame.module
        elif _lists_nodes(left) and _lists_nodes(right):
            machine.trace.searches[syntax] = machine.frame.module
        if type(left) is Object and not left.cls and literal_text(right):
            left.is_keyword = True
    same: bool | None = None
    if len(syntax.ops) == 1 and right is NONE:
        same = is_none(left)
    elif len(syntax.ops) == 1 and type(left) is Const and type(right) is Const:
        same = left.value == right.value
    elif len(syntax.ops) == 1 and (differs_by_prefix(left, right) or differs_by_prefix(right, left)):
        same = False
    elif len(syntax.ops) == 1 and type(left) is External and type(right) is External:
        same = _is_same_function(left, right)
    elif len(syntax.ops) == 1 and type(right) is External:
        match syntax.left:
            case ast.Call(ast.Name("type"), [tested]) | ast.Attribute(tested, "__class__"):
                same = is_a(machine, machine.value_of(tested), right)
    return Object() if same is None else Const(same == (operator is ast.Eq or operator is ast.Is))


def _is_listed(member: Value, members: Value) -> bool | None:
    """Decides `mode in ("train", "test")`."""
    if type(member) is not Const or type(members) is not Sequence or not members.items.exact:
        return None
    listed = members.items.values
    is_literal = type(members.syntax) in (ast.List, ast.Tuple) and all(type(each) is Const for each in listed)
    return member in listed if is_literal and not members.content.stores else None


def _keyed(machine: Machine, members: ast.expr) -> Value:
    match members:
        case ast.Call(ast.Attribute(table, "keys"), [], []):
            return machine.value_of(table)
    return machine.value_of(members)


def _is_absent_from_inputs(key: Value, inputs: Value) -> bool:
    """Decides `"labels" in placeholders`, for a dict that is written out and has not been changed."""
    if (
        not literal_text(key)
        or type(inputs) is not Table
        or type(inputs.syntax) is not ast.Dict
        or key in inputs.entries
    ):
        return False
    is_as_written = all(type(each) is Const and not cell.stores for each, cell in inputs.entries.items())
    return is_as_written and any(node.kind is Kind.PLACEHOLDER for node in nodes_in(inputs))


def _is_same_function(one: External, other: External) -> bool | None:
    """One of TensorFlow's functions may go by several names, but has the same parameters under each."""
    first, second = resolve(one.name), resolve(other.name)
    if not (first and second and first.symbol and second.symbol) or first.rest or second.rest:
        return None
    if not (first.symbol.params and second.symbol.params):
        return None
    if first.name == second.name:
        return True
    return False if first.symbol.params != second.symbol.params else None


def _may_be_unknown(machine: Machine, test: ast.Compare) -> bool:
    """Whether a tensor's whole shape or its batch size is compared. An assertion that held did so for known sizes."""
    shape = test.left
    if type(shape) is ast.Subscript and getattr(shape.slice, "value", None) == 0 and type(test.ops[0]) is ast.NotEq:
        shape = shape.value
    match shape:
        case ast.Attribute(owner, "shape") | ast.Call(ast.Attribute(owner, "get_shape")):
            is_asserted = type(machine.at.statement) is ast.Assert
            return not is_asserted and has_kind(machine.value_of(owner), Kind.TENSOR, Kind.PLACEHOLDER)
    return False


def _may_be_tensor(value: Value) -> bool:
    return type(value) in MAY_BE_NODES and has_kind(value, *TENSOR_KINDS)


def _lists_nodes(value: Value) -> bool:
    return type(value) is Sequence and bool(nodes_in(value)) and not is_set(value)
