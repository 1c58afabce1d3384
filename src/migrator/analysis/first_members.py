"""Knows that `layers[0]` is still the placeholder that a list of layers started with, however long the list gets."""

import ast

from migrator.analysis.syntax import binders_of, last_word
from migrator.analysis.trace import Store
from migrator.analysis.values import Items, Kind, Node, Sequence, Value
from migrator.project.trees import nodes_under


def leading_input(members: Sequence) -> Node | None:
    first = _input_in(members.content.history[0][1])
    for store in members.content.stores:
        if first is None and store.at.parent is members.born.parent:
            first = _input_set_by(store)
        elif first is None or not _spares_first(store):
            return None
    return first


def _input_in(content: Value) -> Node | None:
    first = content.values[0] if type(content) is Items and content.exact and content.values else None
    return first if type(first) is Node and first.kind is Kind.PLACEHOLDER else None


def _input_set_by(store: Store) -> Node | None:
    match store.syntax, store.value:
        case ast.Subscript(slice=ast.Constant(0)), Items([*_, added], False):
            return _input_in(Items((added,), True))
    return _input_in(store.value)


def _spares_first(store: Store) -> bool:
    match store.syntax:
        case ast.Subscript(slice=ast.Name(count)):
            return _lowest(store, count) >= 1
        case ast.Subscript(slice=ast.BinOp(ast.Name(count), ast.Add(), ast.Constant(int(offset)))):
            return _lowest(store, count) >= 0 and offset >= 1
        case ast.Subscript(slice=ast.Constant(int(index))):
            return index >= 1
        case ast.Call() as call:
            return last_word(call) in ("append", "extend")
    return type(store.syntax) is ast.AugAssign


def _lowest(store: Store, count: str) -> int:
    """Where the loop around a store starts to count, or -1."""
    for loop in (at.statement for at in store.at.enclosing()):
        match loop:
            case ast.For(ast.Name(name) as target, ast.Call(ast.Name("range" | "xrange"), bounds)) if name == count:
                is_steady = {*binders_of(store.at.module.tree, name)} & {*nodes_under(loop)} == {target}
                start = 0 if len(bounds) == 1 else getattr(bounds[0], "value", None)
                return start if is_steady and type(start) is int and len(bounds) < 3 else -1
    return -1
