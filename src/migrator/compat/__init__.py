"""Makes a TensorFlow 1 program run on TensorFlow 2 through compat.v1. The result is not native."""

import ast
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from migrator.analysis.keras_predictions import class_predictions, probability_predictions
from migrator.compat.names import MNIST_LOADER, SUPPORT, exists, moved
from migrator.compat.rewriting import LEGACY_KERAS, bindings, rewrite
from migrator.findings import Finding
from migrator.project.module import Module
from migrator.project.parsing import parse

__all__ = ["LEGACY_KERAS", "Port", "port"]

# Matched against the whole text, so that code in strings for `exec` counts too.
NEEDS_KERAS = re.compile(r"\.layers\b|import layers|rnn_cell|\brnn\b|keras|slim\b")


@dataclass(frozen=True)
class Port:
    """`texts` is empty if there are `blockers`. `packages` are needed besides TensorFlow."""

    texts: dict[Path, str] = field(default_factory=dict)
    packages: tuple[str, ...] = ()
    blockers: Sequence[Finding] = ()
    support_pieces: frozenset[str] = frozenset()


def port(texts: Mapping[Path, str]) -> Port:
    trees = {path: parse(text) for path, text in texts.items()}
    bound = {path: names for path, tree in trees.items() if (names := bindings(tree))}
    if blockers := [blocker for path in bound for blocker in _gone(path, trees[path], bound[path])]:
        return Port(blockers=blockers)
    if blockers := list(_gone_from_keras([Module(path, texts[path], tree) for path, tree in trees.items()])):
        return Port(blockers=blockers)
    legacy_keras = any(NEEDS_KERAS.search(text) for text in texts.values())
    new = {path: rewrite(texts[path], names, legacy_keras=legacy_keras) for path, names in bound.items()}
    packages = ["tf-keras"] * legacy_keras + ["tf-slim"] * any("tf_slim" in text for text in new.values())
    loads_mnist = any((moved(full) or "").startswith(SUPPORT) for names in bound.values() for full in names.values())
    return Port({**texts, **new}, tuple(packages), support_pieces=frozenset([MNIST_LOADER] * loads_mnist))


def _gone(path: Path, tree: ast.Module, bound: Mapping[str, str]) -> Iterator[Finding]:
    reported = set()
    # Code for several versions tries an old name and falls back on the new one.
    tried = {
        each
        for node in ast.walk(tree)
        if isinstance(node, ast.Try) and any(map(_catches_missing_name, node.handlers))
        for statement in node.body
        for each in ast.walk(statement)
    }
    for node, name in _uses(tree, bound):
        if not exists(name) and name not in reported and not (node in tried and moved(name)):
            reported.add(name)
            message = f"`{name}` is gone from TensorFlow 2, and compat.v1 has nothing in its place"
            yield Finding(path, node.lineno, node.col_offset + 1, "MG201", message, "Replace it by hand.")


def _gone_from_keras(modules: list[Module]) -> Iterator[Finding]:
    """tf-keras has lost these methods too."""
    if not any("keras" in module.text for module in modules):
        return
    probabilities = [(module, *found) for module in modules for found in probability_predictions(module)]
    for module, call, method in [*class_predictions(modules), *probabilities]:
        message = f"the Keras that goes with compat.v1 has no `{method.attr}`"
        yield Finding(module.path, call.lineno, call.col_offset + 1, "MG211", message, "Compute it from `predict`.")


def _catches_missing_name(handler: ast.ExceptHandler) -> bool:
    return handler.type is None or bool(re.search(r"\b(?:AttributeError|Exception)\b", ast.unparse(handler.type)))


def _uses(tree: ast.Module, bound: Mapping[str, str]) -> Iterator[tuple[ast.expr | ast.stmt, str]]:
    """Each whole dotted name that starts with an import, in full."""
    pending: list[ast.AST] = [tree]
    while pending:
        node = head = pending.pop()
        attributes: list[str] = []
        while isinstance(head, ast.Attribute):
            attributes.insert(0, head.attr)
            head = head.value
        if isinstance(head, ast.Name) and isinstance(node, ast.expr) and head.id in bound:
            yield node, ".".join([bound[head.id], *attributes])
        elif isinstance(node, ast.ImportFrom) and node.names[0].name == "*" and not node.level:
            yield node, f"{node.module}.*"
        else:
            pending += reversed(list(ast.iter_child_nodes(head)))
