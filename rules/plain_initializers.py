"""Leaves an initializer as it is written where TensorFlow 2's has the same name, and the same effect."""

import ast

from migrator.analysis.syntax import dotted_name, has_starred, names_in, statement_of
from migrator.analysis.values import Const, options
from migrator.project.trees import nodes_under
from migrator.staging.rewrite import Rewrite

# The parameters that are left in TensorFlow 2, and those of them whose default has changed.
PARAMETERS: dict[str, tuple[tuple[str, ...], set[str]]] = {
    "zeros_initializer": ((), set()),
    "ones_initializer": ((), set()),
    "constant_initializer": (("value",), set()),
    "random_normal_initializer": (("mean", "stddev"), {"stddev"}),
    "random_uniform_initializer": (("minval", "maxval"), {"minval", "maxval"}),
}


def apply(rewrite: Rewrite) -> None:
    calls = [(call, *found) for call, found in rewrite.resolved_calls.items() if found[1].name in PARAMETERS]
    if not calls or rewrite.program.uses_keras or _are_looked_into(rewrite, [call for call, _, _ in calls]):
        return
    # A class that is also named by itself, as for `isinstance`, becomes its piece there.
    callees = {call.func for call, _, _ in calls}
    named = {mention.resolved.name for mention in rewrite.mentions if mention.syntax not in callees}
    unchanged = {name: name not in named for name in PARAMETERS}
    for call, module, resolved in calls:
        is_for_text = any(
            getattr(node, "attr", "") == "string" for node in nodes_under(statement_of(module.tree, call))
        )
        unchanged[resolved.name] &= not is_for_text and _means_the_same(rewrite, call, resolved.name)
    # One name is not spelled in two ways.
    for call, module, resolved in calls:
        if unchanged[resolved.name] and call.func in rewrite.trace.symbols:
            rewrite.claimed.add(call.func)
            if (spelled := rewrite.dotted(module, f"tf.{resolved.name}")) != dotted_name(call.func):
                rewrite.editor(module).replace(call.func, spelled)


def _are_looked_into(rewrite: Rewrite, calls: list[ast.Call]) -> bool:
    """Called by the program itself, TensorFlow 2's take no `partition_info` and have no dtype of their own."""
    if any("partition_info" in names_in(module.tree) for module in rewrite.program.active):
        return True
    made = {id(value) for call in calls for value in rewrite.values(call)}
    callees = (value for call in rewrite.trace.evaluated_calls for value in rewrite.values(call.func))
    return any(id(option) in made for value in callees for option in options(value))


def _means_the_same(rewrite: Rewrite, call: ast.Call, name: str) -> bool:
    parameters, changed = PARAMETERS[name]
    given = dict(zip(parameters, call.args, strict=False)) | {each.arg or "": each.value for each in call.keywords}
    if has_starred(call) or len(call.args) > len(parameters) or not changed <= given.keys() <= set(parameters):
        return False
    if name != "constant_initializer":
        return all(Const(None) not in rewrite.options_of(value) for value in given.values())
    # A list that was too short had its last value repeated.
    values = [option for value in given.values() for option in rewrite.options_of(value)]
    return all(type(value) is Const and type(value.value) in (int, float) for value in values)
