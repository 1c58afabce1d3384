"""Finds the Keras models that would train other weights on Keras 3, with no error to show it."""

import ast
import re
from collections.abc import Iterator
from dataclasses import dataclass

from migrator.analysis.keras_in_graphs import meant_by
from migrator.analysis.keras_objects import keras_bases
from migrator.analysis.programs import Program
from migrator.analysis.syntax import argument, imported_path
from migrator.analysis.trace import Blocker, Occurrence, Store, Trace
from migrator.analysis.values import Const, Object, Value, nodes_in, options
from migrator.project.trees import nodes_under

TRAINING = ("train_on_batch", "fit", "fit_generator")
TRUE = Const(True)
LISTS_WEIGHTS = re.compile(r"\.(trainable_(variables|weights)|variables|weights)\b(?!\()|\.(compile|save_weights)\(")


def mistrained_models(program: Program, trace: Trace) -> list[Blocker]:
    return [*_frozen_after_compile(trace), *_untracked_variables(program, trace)] if program.uses_keras else []


@dataclass(frozen=True)
class _Flag:
    """One execution of `owner.trainable = value`."""

    at: Occurrence
    syntax: ast.Attribute
    owner: Value
    value: Value


def _frozen_after_compile(trace: Trace) -> Iterator[Blocker]:
    """A GAN's models each trained what was trainable when it was compiled. Now it is what is when it is traced."""
    flags = sorted(_flags(trace), key=lambda flag: flag.at.start)
    compiled: dict[Value, int] = {}
    for time, method, model in sorted(_model_calls(trace) if flags else [], key=lambda call: call[0]):
        if method == "compile":
            compiled[model] = time
        elif (since := compiled.get(model)) is not None:
            then, now = ({flag.owner: flag for flag in flags if flag.at.start < end} for end in (since, time))
            for flag in (flag for owner, flag in now.items() if flag.value != getattr(then.get(owner), "value", TRUE)):
                message = "Keras 3 freezes a model even if it was compiled before"
                advice = "Set `trainable` to True before this model trains, and to False before the combined one does."
                yield Blocker("MG211", flag.at.module, flag.syntax, message, advice)


def _flags(trace: Trace) -> Iterator[_Flag]:
    for target, stores in trace.targets.items():
        if type(target) is ast.Attribute and target.attr == "trainable":
            for at, value in stores:
                yield from (_Flag(at, target, owner, value) for owner in trace.values_at(target.value, at))


def _model_calls(trace: Trace) -> Iterator[tuple[int, str, Value]]:
    for call in trace.evaluated_calls:
        if type(call.func) is ast.Attribute and call.func.attr in ("compile", *TRAINING):
            for at, models in trace.values[call.func.value]:
                yield from ((at.start, call.func.attr, model) for model in options(models))


def _untracked_variables(program: Program, trace: Trace) -> Iterator[Blocker]:
    lists_weights = any(LISTS_WEIGHTS.search(module.text) for module in program.active)
    for store in trace.writes if lists_weights else ():
        owner = store.cell.owner
        bases = keras_bases(owner) if type(owner) is Object else []
        is_on_keras = any(meant_by(base, program.modules) == base and "Callback" not in base for base in bases)
        if is_on_keras and _keeps_a_plain_weight(store):
            message = "Keras 3 does not count a `tf.Variable` among the weights of a layer or model"
            yield Blocker("MG211", store.frame.module, store.syntax, message, "Create it with `self.add_weight`.")


def _keeps_a_plain_weight(store: Store) -> bool:
    made = [node.syntax for node in nodes_in(store.value) if node.name in ("Variable", "get_variable")]
    calls = (node for node in nodes_under(store.at.statement) if type(node) is ast.Call)
    tree = store.frame.module.tree
    made += [call for call in calls if imported_path(tree, call.func).endswith("keras.backend.variable")]
    flags = (argument(call, -1, "trainable") if isinstance(call, ast.Call) else None for call in made)
    return any(getattr(flag, "value", None) is not False for flag in flags)
