"""Tells whether a piece of text only labels something for people: a summary, a log line or an error. Needs no facts."""

import ast
import re

from migrator.analysis.syntax import argument, dotted_name, last_word, scope_of
from migrator.project.trees import nodes_under, parents_in

SUMMARY = re.compile(r"(.*\.)?summary\.(scalar|histogram|image|audio|text)")
MESSAGE = re.compile(r"(.*\.)?(Assert|logg(ing|er)\.\w+|warnings\.warn)")
TEXT_FUNCTIONS = frozenset({"sub", "format", "replace", "split", "rsplit", "strip", "rstrip", "join", "str", "lower"})
TEXT_PARTS = (ast.BinOp, ast.JoinedStr, ast.FormattedValue, ast.Tuple, ast.List, ast.Attribute, ast.keyword)


def is_only_a_label(tree: ast.Module, text: ast.AST, followed: frozenset[str] = frozenset()) -> bool:
    parent = parents_in(tree)[text]
    match parent:
        case ast.Raise() | ast.Assert():
            return text is not getattr(parent, "test", None)
        case ast.Call(func=callee) if SUMMARY.fullmatch(dotted_name(callee) or ""):
            return getattr(text, "value" * isinstance(text, ast.keyword), text) is argument(parent, 0, "name")
        case ast.Call(func=callee) if MESSAGE.fullmatch(dotted_name(callee) or ""):
            return True
        case ast.Call(func=callee) if last_word(callee) in TEXT_FUNCTIONS or last_word(callee).endswith("Error"):
            return is_only_a_label(tree, parent, followed)
        case ast.Assign(targets=[ast.Name(id=name)]):
            return name in followed or all(
                is_only_a_label(tree, read, followed | {name}) for read in _reads(tree, parent, name)
            )
        case ast.Subscript(value=value):
            return value is text and is_only_a_label(tree, parent, followed)
    return isinstance(parent, TEXT_PARTS) and is_only_a_label(tree, parent, followed)


def _reads(tree: ast.Module, place: ast.AST, name: str) -> list[ast.Name]:
    names = (node for node in nodes_under(scope_of(tree, place)) if isinstance(node, ast.Name))
    return [node for node in names if node.id == name and isinstance(node.ctx, ast.Load)]
