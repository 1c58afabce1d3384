"""Keeps the suffix that a summary's tag got, as in `loss_1`, when a scope or an op had taken its name."""

import ast
from collections import defaultdict

from migrator.analysis.syntax import argument
from migrator.analysis.values import Const, Node
from migrator.project.module import Module
from migrator.staging.rewrite import Rewrite


def apply(rewrite: Rewrite) -> None:
    taken: dict[tuple[object, ...], list[Node]] = defaultdict(list)
    suffixes: dict[ast.AST, set[int]] = defaultdict(set)
    summaries: dict[ast.AST, Node] = {}
    for node in rewrite.trace.nodes:
        if node.given_name and not node.at.speculative:
            place = (node.graph, node.scope, node.given_name.lower())
            if node.name.startswith("summary.") and isinstance(node.details.get("tag"), Const):
                suffixes[node.syntax].add(sum(not node.excludes(other) for other in taken[place]))
                summaries[node.syntax] = node
            taken[place].append(node)
    for call, node in summaries.items():
        tag = argument(call, 0, "name") if isinstance(call, ast.Call) else None
        # Where the suffix differs from call to call, the support function counts at run time.
        if isinstance(tag, ast.Constant) and len(suffixes[call]) == 1 and (suffix := suffixes[call].pop()):
            editor = rewrite.editor(node.at.module)
            written = editor.original(tag)
            editor.replace(tag, f"{written[:-1]}_{suffix}{written[-1]}")
    for tag, module in _named_like_their_inputs(rewrite).items():
        rewrite.editor(module).replace(tag, f'{tag.id} + "_1"')


def _named_like_their_inputs(rewrite: Rewrite) -> dict[ast.Name, Module]:
    """`scalar(tag, placeholder(..., name=tag))`, where the tag is known only at run time."""
    found = {}
    for node in rewrite.trace.nodes:
        tag = (
            argument(node.syntax, 0, "name")
            if node.name.startswith("summary.") and isinstance(node.syntax, ast.Call)
            else None
        )
        if isinstance(tag, ast.Name) and not node.given_name:
            beside = (
                given.syntax
                for given in node.inputs
                if given.name == "placeholder" and given.at.frame is node.at.frame and given.scope is node.scope
            )
            if any(
                isinstance(call, ast.Call) and getattr(argument(call, 2, "name"), "id", "") == tag.id for call in beside
            ):
                found[tag] = node.at.module
    return found
