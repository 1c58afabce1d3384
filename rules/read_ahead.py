"""TensorFlow 2 prefetches unasked, so a dataset that reads changing state would see it an element early."""

import ast

from migrator.analysis.syntax import argument
from migrator.analysis.values import Kind, Node, has_only_kind, options
from migrator.project.trees import parents_in
from migrator.staging.rewrite import Rewrite


def apply(rewrite: Rewrite) -> None:
    if not rewrite.trace.of_kind(Kind.ITERATOR):
        return
    readers = {node.syntax: node for node in rewrite.trace.of_kind(Kind.DATASET) if "reads_state" in node.details}
    for call, node in readers.items():
        module = node.at.module
        if isinstance(call, ast.Call) and _gives_datasets(rewrite, call) and not _already_reads_ahead(node, call):
            editor = rewrite.editor(module)
            editor.replace(call, editor.filled(f"{{}}.with_options({rewrite.piece(module, 'no_read_ahead')}())", call))


def _gives_datasets(rewrite: Rewrite, call: ast.Call) -> bool:
    given = [value for value in rewrite.values(call) if options(value)]
    return bool(given) and all(has_only_kind(value, Kind.DATASET) for value in given)


def _already_reads_ahead(node: Node, call: ast.Call) -> bool:
    """Whether the call, or one chained to it, asks for it."""
    workers = argument(call, 1, "num_parallel_calls") if node.name == "map" else None
    if isinstance(workers, ast.Constant) and workers.value is not None:
        return True
    parents = parents_in(node.at.module.tree)
    link: ast.AST = call
    while isinstance(method := parents[link], ast.Attribute):
        if method.attr == "prefetch":
            return True
        link = parents[method]
    return False
