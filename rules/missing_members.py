"""Declines the use of an attribute or a method that the object's TensorFlow 2 counterpart lacks."""

import ast

from migrator import bundle, tfapi
from migrator.analysis.subclasses import base_names
from migrator.analysis.syntax import words
from migrator.analysis.trace import Blocker, MethodUse
from migrator.analysis.values import TENSOR_KINDS, Kind, Method, Node, Object, options_but_none, varies
from migrator.project.trees import nodes_of
from migrator.staging.rewrite import Rewrite

MADE_BY_PIECES = frozenset({Kind.LAYER, Kind.CELL, Kind.DISTRIBUTION, Kind.OPTIMIZER, Kind.EMA, Kind.SAVER})
GONE = {
    Kind.VARIABLE: words("initial_value"),
    Kind.DATASET: words("map_with_legacy_function filter_with_legacy_function"),
}
ONLY_IN_OPS = words("type inputs outputs control_inputs node_def op_def traceback")


def apply(rewrite: Rewrite) -> None:
    _require_inherited_members(rewrite)
    for syntax, uses in rewrite.trace.methods.items():
        if not isinstance(syntax, ast.Attribute) or syntax in rewrite.claimed:
            continue
        reached = [use for use in uses if not use.at.speculative]
        if reached and all(_lacks(use, syntax) for use in reached) and _is_surely_tensorflows(rewrite, syntax.value):
            if _is_the_programs_own(reached[0], syntax):
                continue
            what = reached[0].receiver.kind.name.lower()
            message = f"the {what} attribute `{syntax.attr}` has no TensorFlow 2 equal"
            raise Blocker("MG201", reached[0].frame.module, syntax, message, "Do without it.")


def _require_inherited_members(rewrite: Rewrite) -> None:
    """A subclass may read its base's private attributes, and a piece has few of them."""
    modules = rewrite.program.active
    bases = {base for module in modules for each in nodes_of(module.tree, ast.ClassDef) for base in each.bases}
    if bases.isdisjoint(rewrite.trace.symbols):
        return
    paths = [(module, path) for module in modules for path in nodes_of(module.tree, ast.Attribute)]
    assigned = {path.attr for _, path in paths if isinstance(path.ctx, ast.Store)}
    for module, path in paths:
        for at, value in rewrite.trace.values.get(path, ()) if path.attr not in assigned else ():
            if type(value) is Method and type(value.receiver) is Object and not at.speculative:
                pieces = [symbol and symbol.piece for symbol in map(tfapi.lookup, base_names(value.receiver))]
                if pieces and not any(not piece or bundle.has_member(piece, value.name) for piece in pieces):
                    message = f"the inherited attribute `{value.name}` has no TensorFlow 2 equal"
                    raise Blocker("MG201", module, path, message, "Do without it.")


def _is_the_programs_own(use: MethodUse, syntax: ast.Attribute) -> bool:
    alike = (other for other in nodes_of(use.frame.module.tree, ast.Attribute) if isinstance(other.ctx, ast.Store))
    return any(ast.unparse(other) == ast.unparse(syntax) for other in alike)


def _is_surely_tensorflows(rewrite: Rewrite, owner: ast.expr) -> bool:
    return all(isinstance(option, Node) for value in rewrite.values(owner) for option in options_but_none(value))


def _lacks(use: MethodUse, syntax: ast.Attribute) -> bool:
    kind = use.receiver.kind
    if kind in TENSOR_KINDS and getattr(syntax.value, "attr", "") == "op":
        return use.name in ONLY_IN_OPS
    if kind is Kind.SCOPE and "variable_scope" in use.receiver.name:
        return not bundle.has_member("VariableScope", use.name)
    if kind is Kind.DISTRIBUTION and use.name == "_sample_n" and not varies([use.receiver]):
        return True  # Its draw would be taken for a constant.
    symbol = tfapi.lookup(use.receiver.name) if kind in MADE_BY_PIECES else None
    if symbol and symbol.piece:
        return not bundle.has_member(symbol.piece, use.name)
    return use.name in GONE.get(kind, ())
