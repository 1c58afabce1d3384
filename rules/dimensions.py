"""A dimension is a plain number in TensorFlow 2, without `.value` or methods."""

import ast
from functools import partial

from migrator.analysis.trace import Blocker
from migrator.analysis.values import Role
from migrator.project.module import Module
from migrator.project.trees import parents_in
from migrator.staging.rewrite import Rewrite

COMPARES_SIZES = ("assert_is_compatible_with", "is_compatible_with", "merge_with")


def apply(rewrite: Rewrite) -> None:
    for attribute, module in rewrite.trace.dimension_values.items():
        rewrite.editor(module).replace(attribute, partial(rewrite.editor(module).render, attribute.value))
    for test, module in rewrite.trace.size_tests.items():
        editor = rewrite.editor(module)
        editor.replace(test, editor.filled(_size_test(rewrite, module, test), test.left, *test.comparators))
    _comparing_methods(rewrite)


def _size_test(rewrite: Rewrite, module: Module, test: ast.Compare) -> str:
    """An unknown size was neither equal to anything, nor said to differ from it."""
    if isinstance(test.left, ast.Subscript):
        return "{} not in (None, {})"
    return "not " * isinstance(test.ops[0], ast.NotEq) + rewrite.piece(module, "same_shape") + "({}, {})"


def _comparing_methods(rewrite: Rewrite) -> None:
    """A size is a plain number, but a shape that holds it still has the methods that compare sizes."""
    for call in rewrite.trace.evaluated_calls:
        if not isinstance(call.func, ast.Attribute) or call.func.attr not in COMPARES_SIZES or len(call.args) != 1:
            continue
        seen = rewrite.trace.values.get(call.func.value, [])
        if seen and all(getattr(value, "role", None) is Role.DIMENSION for _, value in seen):
            module = seen[0][0].module
            if call.func.attr == "merge_with" and not isinstance(parents_in(module.tree)[call], ast.Expr):
                message = "`merge_with` is called on a dimension, which is a plain number in TensorFlow 2"
                raise Blocker("MG201", module, call, message, "Merge the shapes instead.")
            template = f"{rewrite.tf(module)}.TensorShape([{{}}]).{call.func.attr}([{{}}])"
            rewrite.editor(module).replace(call, rewrite.editor(module).filled(template, call.func.value, *call.args))
