"""Decides the tests whose outcome is known at one call, such as `activation is None`."""

import ast
import re
from collections import defaultdict

from migrator.analysis.machine import Machine
from migrator.analysis.settings import Folds, Switch
from migrator.analysis.symbols import resolve
from migrator.analysis.syntax import names_bound_by, own_nodes, text_of
from migrator.analysis.trace import Frame, Load
from migrator.analysis.values import (
    CONTENT,
    MAY_BE_NODES,
    TENSOR_KINDS,
    Cell,
    Class,
    Const,
    External,
    Function,
    Kind,
    Node,
    Object,
    Partial,
    Sequence,
    Table,
    Union,
    Value,
    has_kind,
    nodes_in,
    options,
    outermost,
)
from migrator.project.trees import nodes_of, remembered

CONTAINER_TYPES = frozenset({"builtins.list", "builtins.tuple", "builtins.dict"})
MAY_BE_SPARSE = re.compile("sparse|gradient|Slices|Array|clip|cond|case|while|scan|map", re.IGNORECASE)
ARRAY_TYPES = frozenset({"numpy.ndarray", "numpy.generic", "numpy.matrix"})


def decide(machine: Machine, choice: ast.If | ast.IfExp) -> bool | None:
    """The outcome of a test, or None when both branches have to be followed. A user may flip a global switch."""
    start = machine.time
    known = truth_of(machine.evaluate(choice.test))
    note_test(machine, choice.test)
    read = _globals_read(machine, start) if known is not None else []
    is_setting = bool(read) and not any(map(_may_be_set_again, read))
    machine.trace.tests_globals |= is_setting
    if (
        known is None
        or machine.settings.folds is Folds.NONE
        or choice in machine.settings.unfolded
        or (machine.settings.switches and switch_at(machine.at.frame, choice) in machine.settings.switches)
        or (read and not (is_setting and machine.settings.folds is Folds.EVEN_GLOBAL))
    ):
        machine.trace.folded[choice] |= {True, False}
        machine.trace.taken[choice] |= set() if machine.speculating else {True, False}
        return None
    machine.trace.folded[choice].add(known)
    machine.trace.folds += 1
    if not machine.speculating:
        machine.trace.taken[choice].add(known)
    if machine.frame.receiver and not machine.speculating:
        machine.trace.outcomes[choice].setdefault(machine.frame.receiver, set()).add(known)
    if isinstance(choice, ast.If):
        machine.trace.decided.add(machine.at)
    other = choice.orelse if known else choice.body
    # Each call's step has its own name for a tensor, so a bare name is read at every call.
    if choice in machine.settings.explored and (choice not in machine.explored or isinstance(other, ast.Name)):
        machine.explored.add(choice)
        machine.speculate(lambda: machine.execute(other) if isinstance(other, list) else machine.evaluate(other))
        machine.trace.folded[choice].add(not known)
    return known


def note_test(machine: Machine, tested: ast.expr) -> None:
    """A variable or an operation was true, whatever it held."""
    if type(tested) is ast.BoolOp:
        return note_test(machine, tested.values[-1])  # The others are tested wherever they stand.
    if type(value := machine.value_of(tested)) in MAY_BE_NODES:
        if has_kind(value, Kind.OPERATION):
            keep_identity(value)
        if has_kind(value, Kind.VARIABLE):
            machine.trace.truth_tests[tested] = machine.frame.module


def keep_identity(*compared: Value) -> None:
    """Outside a trace `tf.no_op()` is None, so one that the program looks at has to be built."""
    for node in (node for value in compared for node in nodes_in(value)):
        node.root |= node.kind is Kind.OPERATION


def switch_at(frame: Frame, choice: ast.If | ast.IfExp) -> Switch:
    return frame.module.path, getattr(frame.syntax, "name", ""), text_of(choice.test)


def _globals_read(machine: Machine, since: int) -> list[Cell]:
    found = []
    for event in machine.events[since:]:
        if type(event) is not Load or not event.cell or type(event.cell.owner) is not Frame:
            continue
        is_library = type(event.value) is External and event.value.name.startswith(("numpy", "tensorflow"))
        if event.cell.owner.is_module and not is_library:
            found.append(event.cell)
    return found


def _may_be_set_again(cell: Cell) -> bool:
    return not isinstance(cell.owner, Frame) or len(_setters(cell.owner.module.tree)[cell.name]) > 1


@remembered
def _setters(tree: ast.Module) -> dict[str, list[ast.AST]]:
    """For each name, the code at the top of a module that sets it, and the declarations that let functions do so."""
    found = defaultdict(list)
    for node in [*own_nodes(tree.body), *nodes_of(tree, ast.Global)]:
        for name in node.names if type(node) is ast.Global else names_bound_by(node):
            found[name].append(node)
    return found


def truth_of(value: Value) -> bool | None:
    if type(value) is Union:
        outcomes = set(map(truth_of, options(value)))
        return outcomes.pop() if len(outcomes) == 1 else None
    if type(value) is Const:
        return bool(value.value)
    return True if type(value) in (Function, Class, Partial) else None


def count_of_extras(machine: Machine, value: Value) -> int | None:
    """The length of `*args` or of an empty `**kwargs`, by which a decorator tells whether it was given the function."""
    if type(value) is Sequence and value.syntax is machine.frame.call and value.items.exact:
        return len(value.items.values)
    return 0 if type(value) is Table and value.syntax is machine.frame.call and not value.entries else None


def is_a(machine: Machine, value: Value, classes: Value) -> bool | None:
    """Decides the type tests of helpers that take a tensor or an array, or one input or a list of them."""
    listed = classes.items.values if type(classes) is Sequence and classes.items.exact else (classes,)
    names = {each.name if type(each) is External else "" for each in listed}
    if listed and all(map(is_tensor_class, listed)) and not machine.speculating:
        return _is_tensor(value)
    if type(value) is Node and value.kind in TENSOR_KINDS:
        # What an op returns may be a list.
        return False if names <= ARRAY_TYPES | (CONTAINER_TYPES if value.kind is Kind.PLACEHOLDER else set()) else None
    is_list = type(value) is Sequence and type(value.syntax) in (ast.List, ast.ListComp) and not value.names
    return True if is_list and "builtins.list" in names and _holds_inputs(value) else None


def is_tensor_class(value: Value) -> bool:
    resolved = resolve(value.name) if type(value) is External else None
    return resolved is not None and resolved.name == "Tensor"


def _is_tensor(value: Value) -> bool | None:
    if type(value) is Node:
        is_dense = value.kind in (Kind.TENSOR, Kind.PLACEHOLDER) and not (
            value.structured or value.whole or MAY_BE_SPARSE.search(value.name)
        )
        return True if is_dense else None
    return False if type(value) is Object and not value.cls and not value.fields.get(CONTENT) else None


def _holds_inputs(members: Value) -> bool:
    return any(node.kind is Kind.PLACEHOLDER for node in nodes_in(members))


def is_none(value: Value) -> bool | None:
    outcomes = {_is_none(option) for option in options(value)}
    return outcomes.pop() if len(outcomes) == 1 else None


def _is_none(value: Value) -> bool | None:
    match value:
        case Const(constant):
            return constant is None
        case Object(cls=None) | External():
            return None
        case Node() if value.details.get("optional"):
            return None
        case Node(whole=Node() as whole):
            return False if outermost(whole).pulls else None  # An input's element holds tensors only.
    return False
