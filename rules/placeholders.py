"""Turns each placeholder into the spec of a step's input."""

import ast
from functools import partial

from migrator.analysis.syntax import argument, has_starred, text_of
from migrator.analysis.trace import Blocker
from migrator.analysis.values import Kind, options
from migrator.edits.spans import Text
from migrator.edits.wrapping import NARROWEST
from migrator.project.module import Module
from migrator.staging.rewrite import Rewrite

DTYPE_NAMES = {"float": "float32", "double": "float64", "int": "int32"}


def apply(rewrite: Rewrite) -> None:
    for module, call, name in rewrite.calls("placeholder", "placeholder_with_default", "sparse_placeholder"):
        if has_starred(call):
            raise Blocker(
                "MG204", module, call, "the arguments of this placeholder can't be followed", "Spell them out."
            )
        nodes = [value for value in rewrite.values(call)]
        editor = rewrite.editor(module)
        if name == "sparse_placeholder":
            editor.replace(call.func, rewrite.piece(module, "sparse_input_spec"))
        elif name == "placeholder":
            is_key = any(node in rewrite.plan.residue.inspected for node in nodes)
            callee = rewrite.piece(module, "input_spec") if is_key else f"{rewrite.tf(module)}.TensorSpec"
            editor.replace(call, partial(_spec, rewrite, module, call, callee, is_key))
        elif all(getattr(node, "kind", None) is Kind.PLACEHOLDER for node in nodes):
            editor.replace(call, partial(_with_default, rewrite, module, call, rewrite.piece(module, "input_spec")))
        else:
            editor.replace(call, _computed_default(rewrite, module, call))
    for kind in (Kind.PLACEHOLDER, Kind.TENSOR):
        for module, attribute, use in rewrite.attributes(kind, "name"):
            if any(use.receiver in options(value) for value in rewrite.values(attribute)):
                rewrite.editor(module).replace(attribute, partial(rewrite.editor(module).render, attribute.value))
    for module, call, _, _ in rewrite.methods(Kind.GRAPH, "get_tensor_by_name"):
        if all(getattr(value, "kind", None) is Kind.PLACEHOLDER for value in rewrite.values(call)):
            rewrite.replaced.add(call)
            rewrite.editor(module).replace(call, partial(rewrite.editor(module).render, call.args[0]))


def _spec(rewrite: Rewrite, module: Module, call: ast.Call, callee: str, dtype_first: bool) -> str:
    editor = rewrite.editor(module)
    dtype, shape, name = (argument(call, index, key) for index, key in enumerate(("dtype", "shape", "name")))
    dtype_text = editor.render(dtype) if dtype else "None"
    if isinstance(dtype, ast.Constant) and isinstance(dtype.value, str) and dtype.value.isidentifier():
        dtype_text = f"{rewrite.tf(module)}.{DTYPE_NAMES.get(dtype.value, dtype.value)}"
    shape_text = editor.render(shape) if shape else "None"
    parts = [dtype_text, *([shape_text] if shape else [])] if dtype_first else [shape_text, dtype_text]
    arguments = ", ".join(parts) + _named(rewrite, module, call, name)
    if call.lineno != call.end_lineno and call.col_offset + len(callee + arguments) > NARROWEST:
        arguments = f"\n{editor.indentation(call)}{editor.step}{arguments}"
    return f"{callee}({arguments})"


def _named(rewrite: Rewrite, module: Module, call: ast.Call, name: ast.expr | None) -> str:
    """A feed that names an input does so with its scopes."""
    labels = {getattr(node, "label", "") for node in rewrite.values(call)}
    label = labels.pop() if len(labels) == 1 else ""
    if "/" in label and any(f"{label}:0" in other.text for other in rewrite.program.active):
        return f", name={label!r}"
    return f", name={rewrite.editor(module).render(name)}" if name else ""


def _computed_default(rewrite: Rewrite, module: Module, call: ast.Call) -> Text:
    """The tensor can be fed in its own right, and with any shape that the placeholder allowed."""
    default, shape = argument(call, 0, "input"), argument(call, 1, "shape")
    assert default and shape
    own_shapes = ("[]", "()", f"{text_of(default)}.shape", f"{text_of(default)}.get_shape()")
    if text_of(shape) in own_shapes:
        return rewrite.editor(module).filled(rewrite.tf(module) + ".identity({})", default)
    return rewrite.editor(module).filled(rewrite.piece(module, "loosely_shaped") + "({}, {})", default, shape)


def _with_default(rewrite: Rewrite, module: Module, call: ast.Call, callee: str) -> str:
    editor = rewrite.editor(module)
    default, shape, name = (argument(call, index, key) for index, key in enumerate(("input", "shape", "name")))
    assert default and shape
    named = _named(rewrite, module, call, name)
    return f"{callee}(None, {editor.render(shape)}{named}, default={editor.render(default)})"
