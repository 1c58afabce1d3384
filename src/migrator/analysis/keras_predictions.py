"""Finds the calls of the two ways to predict that only Keras 2's Sequential had. Needs only the syntax."""

import ast
from collections.abc import Iterator, Sequence

from migrator.analysis.syntax import dotted_name, last_word, own_nodes
from migrator.project.module import Module
from migrator.project.trees import nodes_of

MAKE_MODELS = ("Sequential", "load_model", "model_from_json", "model_from_yaml")


def class_predictions(modules: Sequence[Module]) -> Iterator[tuple[Module, ast.Call, ast.Attribute]]:
    """The calls of `predict_classes` in a program that uses Keras, less those that may be of its own method."""
    has_its_own = any("def predict_classes(" in module.text for module in modules)
    for module in modules:
        for call, method in _calls(module, "predict_classes"):
            if not has_its_own or _is_model(module, module.tree, method.value):
                yield module, call, method


def probability_predictions(module: Module) -> Iterator[tuple[ast.Call, ast.Attribute]]:
    """scikit-learn's classifiers have `predict_proba` too, so these are only the calls on what Keras has made."""
    for call, method in _calls(module, "predict_proba"):
        if _is_model(module, module.tree, method.value):
            yield call, method


def _calls(module: Module, name: str) -> Iterator[tuple[ast.Call, ast.Attribute]]:
    for call in nodes_of(module.tree, ast.Call) if name in module.text else ():
        if isinstance(call.func, ast.Attribute) and call.func.attr == name:
            yield call, call.func


def _is_model(module: Module, scope: ast.AST, value: ast.expr | None, depth: int = 4) -> bool:
    if value is None or not depth:
        return False
    if isinstance(value, ast.Call):
        called = last_word(value.func)
        functions = [each for each in nodes_of(module.tree, ast.FunctionDef) if each.name == called]
        results = [
            (each, node.value) for each in functions for node in own_nodes(each.body) if type(node) is ast.Return
        ]
        if functions:
            return bool(results) and all(_is_model(module, each, result, depth - 1) for each, result in results)
        return called in MAKE_MODELS
    name = dotted_name(value)
    nodes = list(ast.walk(scope))
    assigned = [n.value for n in nodes if isinstance(n, ast.Assign) and name in map(dotted_name, n.targets)]
    stores = [n for n in nodes if isinstance(getattr(n, "ctx", None), ast.Store) and dotted_name(n) == name]
    is_only_assigned = 0 < len(assigned) == len(stores) and all(getattr(n, "arg", "") != name for n in nodes)
    return bool(name) and is_only_assigned and all(_is_model(module, scope, each, depth - 1) for each in assigned)
