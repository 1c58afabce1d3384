"""Tells whether a piece of text only labels something for people: a summary, a log line or an error. Needs no facts."""

import ast
import re

from migrator.analysis.syntax import argument, dotted_name, has_starred, last_word, scope_of
from migrator.project.trees import nodes_under, parents_in

SUMMARY = re.compile(r"(.*\.)?summary\.(scalar|histogram|image|audio|text)")
MESSAGE = re.compile(r"(.*\.)?(Assert|log(ging|ger)?\.\w+|warnings\.warn)")
TEXT_FUNCTIONS = frozenset({"sub", "format", "replace", "split", "rsplit", "strip", "rstrip", "join", "str", "lower"})
TEXT_PARTS = (ast.BinOp, ast.JoinedStr, ast.FormattedValue, ast.Tuple, ast.List, ast.Attribute, ast.keyword)

Followed = frozenset[tuple[ast.AST, str]]  # Names, each with its scope.


def is_only_a_label(tree: ast.Module, text: ast.AST, followed: Followed = frozenset()) -> bool:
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
        case ast.Call() if parameter := _parameter_for(tree, parent, text):
            return _names_a_label(tree, parameter, parameter.arg, followed)
        case ast.Assign(targets=[ast.Name(id=name)]):
            return _names_a_label(tree, parent, name, followed)
        case ast.Compare(ops=[ast.Is() | ast.IsNot()]):
            return True
        case ast.Subscript(value=value):
            return value is text and is_only_a_label(tree, parent, followed)
    return isinstance(parent, TEXT_PARTS) and is_only_a_label(tree, parent, followed)


def _names_a_label(tree: ast.Module, place: ast.AST, name: str, followed: Followed) -> bool:
    scope = scope_of(tree, place)
    names = (node for node in nodes_under(scope) if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load))
    reads = (node for node in names if node.id == name)
    return (scope, name) in followed or all(is_only_a_label(tree, read, followed | {(scope, name)}) for read in reads)


def _parameter_for(tree: ast.Module, call: ast.Call, given: ast.AST) -> ast.arg | None:
    """The parameter that takes an argument, if the call is of a function of this module."""
    defined = [each for each in tree.body if isinstance(each, ast.FunctionDef) and each.name == dotted_name(call.func)]
    named = defined[0].args.args if len(defined) == 1 and not has_starred(call) else []
    value = given.value if isinstance(given, ast.keyword) else given
    return next((each for index, each in enumerate(named) if argument(call, index, each.arg) is value), None)
