"""Lists a program's uses of TensorFlow 1 as findings: one for each name in each file. Some of them are blockers."""

import ast
import re
from collections.abc import Iterator
from functools import cache

from migrator.analysis.keras_predictions import class_predictions
from migrator.analysis.mentions import Mention, no_equal, out_of_scope
from migrator.analysis.programs import Program
from migrator.analysis.trace import Blocker, Trace
from migrator.analysis.values import Kind
from migrator.project.module import Module
from migrator.rearranging.normal_form import NormalForm
from migrator.rules import library_names

# A pattern of canonical names, the code that reports them, and what takes their place.
KINDS = (
    (
        r"(Interactive)?Session|.*_(graph|session|behavior|execution)$|Graph$|ConfigProto|GPUOptions|train\.(Supervisor|Monitored|\w+Hook)",
        "MG101",
        "Call a tf.function in place of each run.",
    ),
    (r".*placeholder", "MG102", "Make it a parameter of a tf.function."),
    (
        r".*(producer|Reader|Queue|queue_runners|filenames_once)$|train\.(shuffle_)?batch",
        "MG103",
        "Use a tf.data pipeline.",
    ),
    (r"data\.", "MG104", "Iterate over the dataset."),
    (
        r".*(Optimizer|_decay|MovingAverage)|gradients|losses\.|metrics\.",
        "MG105",
        "Use tf.GradientTape and an optimizer with the same update rule.",
    ),
    (
        r".*(variable|Variable|_scope|collection|GraphKeys|assign|global_step|_initializer)",
        "MG106",
        "Create tf.Variable objects once and keep them.",
    ),
    (
        r"layers\.|contrib\.(layers|slim|rnn|.*seq2seq)|nn\..*rnn",
        "MG107",
        "Use layers with the same defaults and variable names.",
    ),
    (r"train\.Saver", "MG108", "Save and restore the variables by name."),
    (r"summary\.|Summary", "MG109", "Write the same tags and values without a session."),
)
# The normal form writes these in the place of runners that were made by hand.
FOR_RUNNERS = ("train.batch", "train.shuffle_batch", "train.start_queue_runners")
KERAS_OBJECTS = re.compile(r"keras\.(layers\.(?!InputSpec)|models\.|applications\.|[A-Z])")

Use = tuple[Module, ast.AST, str, str, str]


def uses(trace: Trace, found: list[Mention], original: Program) -> Iterator[Use]:
    seen: set[tuple[Module, str]] = set()
    for mention in found:
        name, symbol = mention.resolved.name, mention.resolved.symbol
        if mention.is_tf1_only and not mention.resolved.is_module and (mention.module, name) not in seen:
            seen.add((mention.module, name))
            moved = (
                "MG110",
                f"Use `{symbol.target}`." if symbol and symbol.target else "Use its TensorFlow 2 counterpart.",
            )
            code, advice = _kind_of(name) or moved
            prefix = "tf.compat.v1." if mention.resolved.through_v1 else "tf."
            subject = f"`{prefix}{mention.resolved.spelling}`"
            if name in FOR_RUNNERS:
                is_written = re.search(rf"\b{name.rpartition('.')[2]}\b", original.modules[mention.module.path].text)
                subject = subject if is_written else "this queue runner"
            yield mention.module, mention.syntax, code, f"{subject} is TensorFlow 1 only", advice
    for syntax, method_uses in trace.methods.items():
        use = method_uses[0]
        if (
            use.receiver.kind is Kind.DATASET
            and use.name.startswith("make_")
            and (use.frame.module, use.name) not in seen
        ):
            seen.add((use.frame.module, use.name))
            yield use.frame.module, syntax, "MG104", f"`{use.name}` is TensorFlow 1 only", "Iterate over the dataset."
    reported = {module for module, _ in seen}
    for site in trace.sites if seen else ():
        if site.frame.module not in reported:
            reported.add(site.frame.module)
            yield site.frame.module, site.syntax, "MG101", "this evaluates a TensorFlow 1 graph", KINDS[0][2]


@cache
def _kind_of(name: str) -> tuple[str, str] | None:
    return next(((code, advice) for pattern, code, advice in KINDS if re.match(pattern, name)), None)


def early_names(form: NormalForm) -> Iterator[Use]:
    for use in {(use.module, use.name): use for use in reversed(form.early)}.values():
        message = f"`tf.{use.name}` is used as it was before TensorFlow 1.0"
        yield use.module, use.syntax, "MG110", message, "Use its present name and arguments."
    for upgrade in form.keras:
        for written, syntax in upgrade.uses.items():
            if written == "predict_classes" and not any(class_predictions(form.program.active)):
                continue  # Another module defines it.
            yield upgrade.module, syntax, "MG113", f"Keras 3 has no `{written}`", "Use its present spelling."


def removed_from_libraries(trace: Trace, modules: list[Module]) -> Iterator[Use]:
    last = {(module, name): node for module, node, name in library_names.removed_names(trace, modules)}
    for (module, name), node in last.items():
        owner = "NumPy" if name == "tostring" or name.startswith("numpy.") else f"`{name.partition('.')[0]}`"
        yield module, node, "MG111", f"{owner} no longer has `{name}`", "Use its present name."


def evident_blockers(trace: Trace, found: list[Mention]) -> list[Blocker]:
    """Those that need no plan to be seen."""
    # What the analysis lost track of often came from a part of contrib that is gone: that is the cause.
    causes = [mention for mention in found if mention.is_unported_contrib] if trace.blockers else []
    return [*map(no_equal, [*causes, *filter(out_of_scope, found)]), *_keras_on_graph(trace, found), *trace.blockers]


def _keras_on_graph(trace: Trace, found: list[Mention]) -> list[Blocker]:
    """Keras 3's own layers and models can join neither a graph's tensors nor the pieces that stand for layers."""
    made = [node for node in trace.of_kind(Kind.OTHER) if node.name == "keras"]
    places = [(node.at.module, node.syntax) for node in made if "on_graph" in node.details and trace.sites]
    if any(mention.is_keras_in_graph for mention in found):
        places += [(each.module, each.syntax) for each in found if KERAS_OBJECTS.match(each.resolved.name)]
    message = "a Keras layer or model that needs Keras itself is part of a graph that a session runs"
    advice = "Use tf.layers here, or port the model to Keras 3 by hand."
    return [Blocker("MG209", module, syntax, message, advice) for module, syntax in places[:1]]
