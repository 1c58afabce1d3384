"""Arithmetic and comparison on abstract values."""

import ast

from migrator.analysis.collections import is_set
from migrator.analysis.machine import Arguments, Machine
from migrator.analysis.truth import is_none
from migrator.analysis.values import (
    NONE,
    TENSOR_KINDS,
    Const,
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
    nodes_in,
    options,
)

METHODS = {ast.Add: "add", ast.Sub: "sub", ast.Mult: "mul", ast.Div: "truediv", ast.MatMult: "matmul", ast.Pow: "pow"}


def binary(machine: Machine, operator: ast.operator, left: Value, right: Value, syntax: ast.AST) -> Value:
    for owner, other, prefix in ((left, right, ""), (right, left, "r")):
        if type(owner) is Object and owner.cls:
            name = f"__{prefix}{METHODS.get(type(operator))}__"
            if cell := next((cls.body.cells[name] for cls in owner.cls.lineage() if name in cls.body.cells), None):
                return machine.call(cell.value, Arguments([owner, other]), syntax)
    sides = [*options(left), *options(right)]
    lists = [side for side in sides if isinstance(side, Sequence)]
    tensors = [side for side in sides if isinstance(side, Node) and side.kind in TENSOR_KINDS]
    if isinstance(left, Const) and isinstance(left.value, str):
        if isinstance(operator, ast.Add) and isinstance(right, Const) and isinstance(right.value, str):
            return Const(left.value + right.value)
        return Object()
    if len(lists) == len(sides) and isinstance(operator, ast.Sub | ast.BitOr | ast.BitAnd | ast.BitXor):
        return machine.sequence([value for side in lists for value in side.items.values], syntax, exact=False)
    if lists and not tensors and isinstance(operator, ast.Add | ast.Mult):
        exact = isinstance(operator, ast.Add) and len(lists) == len(sides) == 2 and all(s.items.exact for s in lists)
        held = [value for side in lists for value in side.items.values]
        if isinstance(operator, ast.Add) and len(lists) < len(sides):
            held.append(Object())
        return machine.sequence(held, syntax, exact=exact)
    if tensors:
        return machine.node(Kind.TENSOR, syntax, [*nodes_in(left), *nodes_in(right)])
    if any(isinstance(side, Object) and side.role is Role.DIMENSION for side in sides):
        return Object(role=Role.DIMENSION)
    if any(isinstance(side, Table) for side in sides):
        return join(sides)
    return Object(born=machine.at, role=Role.ARRAY) if is_array(left) or is_array(right) else Object()


def compare(machine: Machine, syntax: ast.Compare) -> Value:
    left, *others = (machine.evaluate(operand) for operand in [syntax.left, *syntax.comparators])
    right, operator = others[0], syntax.ops[0]
    on_tensor = has_kind(left, *TENSOR_KINDS) or has_kind(right, *TENSOR_KINDS)
    if isinstance(operator, ast.Lt | ast.LtE | ast.Gt | ast.GtE):
        return machine.node(Kind.TENSOR, syntax, [*nodes_in(left), *nodes_in(right)]) if on_tensor else Object()
    if isinstance(operator, ast.Eq | ast.NotEq) and on_tensor:
        machine.trace.comparisons[syntax] = machine.frame.module
    if isinstance(operator, ast.Eq | ast.NotEq) and all(
        type(s) is Sequence and nodes_in(s) and not is_set(s) for s in (left, right)
    ):
        machine.trace.searches[syntax] = machine.frame.module
    if isinstance(operator, ast.In | ast.NotIn):
        if has_kind(left, *TENSOR_KINDS) and not any(isinstance(option, Table) for option in options(right)):
            machine.trace.comparisons[syntax] = machine.frame.module
        return Object()
    same: bool | None = None
    if len(others) == 1 and right is NONE:
        same = is_none(left)
    elif len(others) == 1 and isinstance(left, Const) and isinstance(right, Const):
        same = left.value == right.value
    return Object() if same is None else Const(same == isinstance(operator, ast.Eq | ast.Is))
