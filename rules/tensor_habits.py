"""Habits that TensorFlow 2's tensors don't share: `.value` on a dimension, `==` as identity, `+=`, and more."""

import ast
from functools import partial

from migrator.analysis.trace import Blocker
from migrator.analysis.values import Kind, Node, Table
from migrator.edits.editor import Editor
from migrator.staging.rewrite import Rewrite

DICT_MAKERS = frozenset({ast.Dict, ast.DictComp, ast.Call})


def apply(rewrite: Rewrite) -> None:
    for attribute, module in rewrite.trace.dimension_values.items():
        rewrite.editor(module).replace(attribute, partial(rewrite.editor(module).render, attribute.value))
    for test, module in rewrite.trace.truth_tests.items():
        rewrite.editor(module).replace(test, rewrite.editor(module).filled("({} is not None)", test))
    for statement, module in rewrite.trace.variable_sums.items():
        rewrite.editor(module).replace(statement, partial(_rebinding, rewrite.editor(module), statement))
    for comparison, module in rewrite.trace.comparisons.items():
        if len(comparison.ops) == 1:
            rewrite.editor(module).replace(comparison, partial(_by_identity, rewrite.editor(module), comparison))
    overriding = {site.feed_syntax for site in rewrite.trace.sites if site.overrides}
    for syntax, seen in rewrite.trace.values.items():
        for at, value in seen if type(syntax) in DICT_MAKERS and syntax not in overriding else ():
            if type(value) is not Table or value.syntax is not syntax:
                continue
            fixed = [
                key
                for key in value.entries
                if isinstance(key, Node)
                and key.kind in (Kind.VARIABLE, Kind.TENSOR)
                and key not in rewrite.plan.layout.varying
            ]
            if fixed:
                raise Blocker(
                    "MG204",
                    at.module,
                    syntax,
                    "a variable or constant is used as a dict key",
                    "Key the dict by a name instead.",
                )


def _rebinding(editor: Editor, statement: ast.AugAssign) -> str:
    """`v += 1` made a new tensor, and left the variable as it was."""
    target, value = editor.render(statement.target), editor.render(statement.value)
    operator = editor.text[editor.span(statement.target)[1] :].lstrip().partition("=")[0]
    is_atom = isinstance(statement.value, ast.Name | ast.Attribute | ast.Constant | ast.Call | ast.Subscript)
    return f"{target} = {target} {operator} {value if is_atom else f'({value})'}"


def _by_identity(editor: Editor, comparison: ast.Compare) -> str:
    left, right, operator = editor.render(comparison.left), editor.render(comparison.comparators[0]), comparison.ops[0]
    if isinstance(operator, ast.In | ast.NotIn):
        return f"id({left}) {'in' if isinstance(operator, ast.In) else 'not in'} map(id, {right})"
    if any(
        isinstance(side, ast.Constant) and side.value is not None
        for side in (comparison.left, comparison.comparators[0])
    ):
        return f"id({left}) {'==' if isinstance(operator, ast.Eq) else '!='} id({right})"
    return f"({left} {'is' if isinstance(operator, ast.Eq) else 'is not'} {right})"
