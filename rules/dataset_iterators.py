"""Replaces TensorFlow 1's dataset iterators: a one-shot one by `iter`, the others by one that can restart."""

import ast

from migrator.analysis.values import Kind
from migrator.project.module import Module
from migrator.staging.rewrite import Rewrite

STRUCTURE = ("output_types", "output_shapes", "output_classes")


def apply(rewrite: Rewrite) -> None:
    # A plain iterator has no handle and no `output_types`, so a program that asks for them gets the support class.
    is_plain = not any(rewrite.attributes(Kind.ITERATOR, "string_handle", *STRUCTURE))
    # Nor could a step that makes it again go on from where it was.
    is_plain &= not any("one_shot" in node.name and node.cells for node in rewrite.trace.of_kind(Kind.ITERATOR))

    def iterator(module: Module, call: ast.Call, name: str) -> str:
        if call in rewrite.plan.lifetimes.reopenings.inputs:
            return rewrite.piece(module, "RewindableIterator")
        if is_plain and "one_shot" in name:
            return rewrite.builtin(module, call, "iter")
        return rewrite.piece(module, "DataIterator")

    for module, call, method, use in rewrite.methods(
        Kind.DATASET, "make_one_shot_iterator", "make_initializable_iterator"
    ):
        callee = iterator(module, call, use.name)
        rewrite.editor(module).replace(call, rewrite.editor(module).filled(callee + "({})", method.value))
    for module, call, name in rewrite.calls("data.make_one_shot_iterator", "data.make_initializable_iterator"):
        rewrite.editor(module).replace(call.func, iterator(module, call, name))
    for module, call, name in rewrite.calls("data.Iterator.from_structure", "data.Iterator.from_string_handle"):
        rewrite.editor(module).replace(call.func, f"{rewrite.piece(module, 'DataIterator')}.{name.rpartition('.')[2]}")
    for module, attribute, _ in rewrite.attributes(Kind.DATASET, *STRUCTURE):
        editor = rewrite.editor(module)
        editor.replace(attribute, editor.filled(rewrite.piece(module, attribute.attr) + "({})", attribute.value))
    for module, call, name in rewrite.calls(*(f"data.get_{part}" for part in STRUCTURE)):
        rewrite.editor(module).replace(call.func, rewrite.piece(module, name.removeprefix("data.get_")))
    for module, attribute, _ in rewrite.attributes(Kind.ITERATOR, "initializer", "make_initializer"):
        rewrite.editor(module).rename_attribute(
            attribute, "restart()" if attribute.attr == "initializer" else "restart"
        )
    for module, call, _, _ in rewrite.methods(Kind.ITERATOR, "get_next", "make_initializer"):
        for keyword in call.keywords:
            if keyword.arg == "name":
                rewrite.editor(module).drop(call, keyword)
