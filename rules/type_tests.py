"""Tests of a value's type. Outside the steps a spec stands for a tensor, and there are no sessions."""

import ast

from migrator.analysis.mentions import Mention
from migrator.analysis.syntax import argument, dotted_name
from migrator.analysis.truth import is_tensor_class
from migrator.analysis.values import Kind, has_kind, walk
from migrator.project.trees import parents_in
from migrator.staging.rewrite import Rewrite


def apply(rewrite: Rewrite) -> None:
    for mention in rewrite.mentions:
        name, module = mention.resolved.name, mention.module
        if name not in ("Tensor", "is_tensor", "Session", "InteractiveSession"):
            continue
        parents, editor = parents_in(module.tree), rewrite.editor(module)
        test = parents[mention.syntax]
        if name == "Tensor" and isinstance(test, ast.Compare):
            _test_for_instance(rewrite, mention, test)
        test = parents[test] if isinstance(test, ast.Tuple) else test
        if not isinstance(test, ast.Call) or not (tested := argument(test, 0, "x")):
            continue
        is_test = test.func is mention.syntax if name == "is_tensor" else dotted_name(test.func) == "isinstance"
        if is_test and name.endswith("Session") and isinstance(assertion := parents[test], ast.Assert):
            editor.remove(assertion)
        elif is_test and not name.endswith("Session") and _may_be_spec(rewrite, tested):
            tf = rewrite.tf(module)
            rewrite.claimed.add(mention.syntax)
            if name == "Tensor":
                editor.replace(mention.syntax, f"({tf}.Tensor, {tf}.TensorSpec)")
            else:
                template = f"(isinstance({{}}, {tf}.TensorSpec) or {tf}.is_tensor({{}}))"
                editor.replace(test, editor.filled(template, tested, tested))
    _widen_named_classes(rewrite)


def _widen_named_classes(rewrite: Rewrite) -> None:
    """`isinstance(x, KINDS)`, where the name stands for `tf.Tensor` or for a tuple that holds it."""
    for call in rewrite.trace.evaluated_calls:
        if dotted_name(call.func) != "isinstance" or len(call.args) != 2:
            continue
        tested, classes = call.args
        for name in getattr(classes, "elts", [classes]):
            seen = [] if name in rewrite.claimed else rewrite.trace.values.get(name, [])
            held = (each for _, value in seen for each in walk(value))
            if any(map(is_tensor_class, held)) and _may_be_spec(rewrite, tested):
                module = seen[0][0].module
                editor = rewrite.editor(module)
                editor.replace(name, f"({editor.original(name)}, {rewrite.tf(module)}.TensorSpec)")


def _test_for_instance(rewrite: Rewrite, mention: Mention, test: ast.Compare) -> None:
    """Every tensor of TensorFlow 2 is of some subclass."""
    match test:
        case ast.Compare(
            ast.Call(ast.Name("type"), [tested]) | ast.Attribute(tested, "__class__"),
            [ast.Eq() | ast.Is() | ast.NotEq() | ast.IsNot() as operator],
        ):
            editor, tf = rewrite.editor(mention.module), rewrite.tf(mention.module)
            classes = f"({tf}.Tensor, {tf}.TensorSpec)" if _may_be_spec(rewrite, tested) else f"{tf}.Tensor"
            negation = "not " * isinstance(operator, ast.NotEq | ast.IsNot)
            rewrite.claimed.add(mention.syntax)
            editor.replace(test, editor.filled(f"{negation}isinstance({{}}, {classes})", tested))


def _may_be_spec(rewrite: Rewrite, tested: ast.expr) -> bool:
    layout = rewrite.plan.layout
    staying = (value for at, value in rewrite.trace.values[tested] if not layout.is_unit(layout.level(at)))
    return any(has_kind(value, Kind.TENSOR, Kind.PLACEHOLDER) and layout.bears(value) for value in staying)
