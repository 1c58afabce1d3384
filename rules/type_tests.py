"""Tests of a value's type. Outside the steps a spec stands for a tensor, and there are no sessions."""

import ast

from migrator.analysis.syntax import dotted_name
from migrator.analysis.values import Kind, has_kind
from migrator.project.trees import parents_in
from migrator.staging.rewrite import Rewrite


def apply(rewrite: Rewrite) -> None:
    for mention in rewrite.mentions:
        name, module = mention.resolved.name, mention.module
        if name not in ("Tensor", "is_tensor", "Session", "InteractiveSession"):
            continue
        parents, editor = parents_in(module.tree), rewrite.editor(module)
        test = parents[mention.syntax]
        test = parents[test] if isinstance(test, ast.Tuple) else test
        if not isinstance(test, ast.Call) or not test.args:
            continue
        is_test = test.func is mention.syntax if name == "is_tensor" else dotted_name(test.func) == "isinstance"
        if is_test and name.endswith("Session") and isinstance(assertion := parents[test], ast.Assert):
            editor.remove(assertion)
        elif is_test and not name.endswith("Session") and _may_be_spec(rewrite, test.args[0]):
            tf = rewrite.tf(module)
            rewrite.claimed.add(mention.syntax)
            if name == "Tensor":
                editor.replace(mention.syntax, f"({tf}.Tensor, {tf}.TensorSpec)")
            else:
                template = f"(isinstance({{}}, {tf}.TensorSpec) or {tf}.is_tensor({{}}))"
                editor.replace(test, editor.filled(template, test.args[0], test.args[0]))


def _may_be_spec(rewrite: Rewrite, tested: ast.expr) -> bool:
    layout = rewrite.plan.layout
    staying = (value for at, value in rewrite.trace.values[tested] if not layout.is_unit(layout.level(at)))
    return any(has_kind(value, Kind.TENSOR, Kind.PLACEHOLDER) and layout.bears(value) for value in staying)
