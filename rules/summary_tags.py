"""Keeps the suffix that a summary's tag got, as in `loss_1`, when a scope or an op had taken its name."""

import ast
from collections import defaultdict

from migrator.analysis.syntax import argument
from migrator.analysis.values import Const, Node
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
    computed = (node for node in rewrite.trace.nodes if node.name.startswith("summary.") and not node.given_name)
    shared = {name: node.at.module for node in computed if (name := _tag_shared_with_input(node))}
    for name, module in shared.items():
        rewrite.editor(module).replace(name, rewrite.editor(module).filled('{} + "_1"', name))


def _tag_shared_with_input(summary: Node) -> ast.Name | None:
    """`scalar(tag, placeholder(..., name=tag))`, where the tag is known only at run time."""
    beside = (each for each in summary.inputs if each.at.frame is summary.at.frame and each.scope is summary.scope)
    names = (_name_at(each, 2) for each in beside if each.name == "placeholder")
    tag = _name_at(summary, 0)
    return tag if tag and any(name and name.id == tag.id for name in names) else None


def _name_at(node: Node, position: int) -> ast.Name | None:
    given = argument(node.syntax, position, "name") if isinstance(node.syntax, ast.Call) else None
    return given if isinstance(given, ast.Name) else None
