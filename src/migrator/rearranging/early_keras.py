"""Brings Keras code of TensorFlow 1's day up to Keras 3 where there is an exact equal, and names the rest."""

import ast
import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from migrator import tfapi
from migrator.analysis.keras_predictions import class_predictions, probability_predictions
from migrator.analysis.syntax import argument, has_starred, imported_path, last_word, names_in
from migrator.analysis.trace import Blocker
from migrator.edits.editor import Editor
from migrator.project.module import Module
from migrator.project.trees import imports_in, nodes_of, parents_in
from migrator.rearranging import keras_1_layers
from migrator.staging.preparation import reparsed
from migrator.tfapi.tables import table

KERAS = re.compile(r"(?P<package>(?:tensorflow\.(?:python\.|contrib\.|compat\.v1\.)?)?keras)(?:\.|$)")
TOUCHES_RATES = re.compile(
    r"opt\w*\.(lr|learning_rate|decay)\b|ReduceLROnPlateau|LearningRateScheduler|[gs]et_value\(", re.I
)
OLD_METRIC_KEYS = ("acc", "val_acc")


@dataclass
class KerasUpgrade:
    """`uses` holds each thing that Keras 3 rejects, by how it is written; `blockers` those with no equal.

    `in_graph` says that the program's layers are parts of a session's graph, and `touches_rates` that it may read or
    set an optimizer's rate, which a schedule doesn't allow.
    """

    module: Module
    in_graph: bool = False
    touches_rates: bool = False
    uses: dict[str, ast.AST] = field(default_factory=dict)
    blockers: list[Blocker] = field(default_factory=list)
    upgraded: Module = field(init=False)

    def __post_init__(self) -> None:
        self._editor, self._known = Editor(self.module), table("keras_2.toml")
        self._paths = {
            node: name
            for node in nodes_of(self.module.tree, ast.Name, ast.Attribute)
            if KERAS.match(name := imported_path(self.module.tree, node))
        }
        self._joins_tf_keras = self.in_graph and self._uses_only_common_layers()
        for statement in imports_in(self.module.tree):
            self._import(statement)
        for node, name in self._paths.items():
            if isinstance(node, ast.Attribute):
                self._path(node, name)
        for call in nodes_of(self.module.tree, ast.Call):
            self._constructor(call)
            self._method(call)
        self._keras_1_layers()
        for _, call, method in class_predictions([self.module]):
            self.uses[method.attr] = call  # It needs a support piece, so a rule converts it.
        for call, method in probability_predictions(self.module) if self._paths else ():
            self._predict_quietly(call, method)
        if self.uses:
            self._keep_metric_keys()
            self._require_stated_defaults()
        self.upgraded = reparsed(self._editor)

    def _uses_only_common_layers(self) -> bool:
        inner = {node.value for node in self._paths if isinstance(node, ast.Attribute)}
        used = [name.split(".") for node, name in self._paths.items() if node not in inner and name.startswith("keras")]
        common = self._known["same_in_standalone"]
        return bool(used) and all(parts[1:2] == ["layers"] and parts[-1] in common for parts in used)

    def _block(self, syntax: ast.AST, message: str, advice: str) -> None:
        self.blockers.append(Blocker("MG211", self.module, syntax, message, advice))

    def _present_name(self, name: str, syntax: ast.AST) -> str:
        """What Keras 3 calls it. Names that are gone are noted."""
        found = KERAS.match(name)
        if not found:
            return name
        package, member = found["package"], name[found.end() :]
        old = next((module for module in self._known["moved"] if _is_under(member, module)), "")
        member = self._known["moved"].get(old, "") + member.removeprefix(old)
        is_lost = old and not member.endswith("*") and not tfapi.exists_in_tf2(f"keras.{member}")
        if is_lost or any(_is_under(member, removed) for removed in self._known["removed"]):
            self._block(syntax, f"Keras 3 has no `{name}`", "Replace it by hand.")
            return name
        if package == "keras" and (self._joins_tf_keras or self._is_only_in_tf_keras(member)):
            package = "tensorflow.keras"
        return f"{package}.{member}".rstrip(".")

    def _is_only_in_tf_keras(self, member: str) -> bool:
        """Whether the module uses anything at or under this name that only `tensorflow.keras` still has."""
        used = [name.removeprefix("keras.") for name in [f"keras.{member}", *self._paths.values()]]
        return any(
            name.removeprefix(f"{module}.").partition(".")[0] not in kept
            for module, kept in self._known["still_standalone"].items()
            for name in used
            if name.startswith(f"{module}.") and (not member or _is_under(name, member))
        )

    def _import(self, statement: ast.Import | ast.ImportFrom) -> None:
        origin = f"{statement.module}." if isinstance(statement, ast.ImportFrom) else ""
        names = {alias: origin + alias.name for alias in statement.names}
        present = {alias: self._present_name(name, statement) for alias, name in names.items()}
        if present == names or (isinstance(statement, ast.ImportFrom) and statement.level):
            return
        kept = "tensorflow." * self._joins_tf_keras  # Keras 3 still has the names that only move there.
        self.uses.update(
            {name: statement for alias, name in names.items() if present[alias] not in (name, kept + name)}
        )
        by_origin: dict[str, list[str]] = {}
        for alias, name in present.items():
            bound = alias.asname or (alias.name if origin else alias.name.partition(".")[0])
            if not origin and not alias.asname:
                name = "tensorflow.keras" if name.startswith("tensorflow.") and bound == "keras" else bound
            module, _, member = name.rpartition(".")
            by_origin.setdefault(module, []).append(member + f" as {bound}" * (member != bound))
        lines = (f"from {module} " * bool(module) + f"import {', '.join(each)}" for module, each in by_origin.items())
        separator = "\n" + self._editor.indentation(statement) if self._editor.owns_lines(statement) else "; "
        self._editor.replace(statement, separator.join(lines))

    def _path(self, path: ast.Attribute, name: str) -> None:
        """Takes a module that is gone, such as `core` in `keras.layers.core.Dense`, out of a dotted name."""
        member = KERAS.sub("", name, 1)
        if member in self._known["moved"] and not member.startswith("engine."):
            self.uses[name] = path
            self._editor.replace(path, self._editor.original(path.value))
        elif member in self._known["removed"]:
            self._block(path, f"Keras 3 has no `{name}`", "Replace it by hand.")

    def _constructor(self, call: ast.Call) -> None:
        member = KERAS.sub("", self._paths.get(call.func, ""), 1)
        kind = "models" if member.rpartition(".")[2] == "Model" else member.partition(".")[0]
        self._rename_keywords(call, self._known["keywords"].get(member) or self._known["keywords"].get(kind, {}))
        if type(call.func) is ast.Subscript and (decay := argument(call, -1, "decay")) and self._lists_optimizers():
            self._block(decay, "Keras 3 ignores `decay`", "Call the optimizer's class by its name.")
        for keyword in call.keywords:
            value = getattr(keyword.value, "value", ...) if isinstance(keyword.value, ast.Constant) else ...
            if kind == "optimizers" and (keyword.arg, value) in (("decay", 0), ("epsilon", None)):
                self.uses[f"{keyword.arg}="] = keyword
                self._editor.drop(call, keyword)
            elif kind == "optimizers" and keyword.arg in ("decay", "schedule_decay"):
                self._decay_as_schedule(call, keyword)

    def _lists_optimizers(self) -> bool:
        parents = parents_in(self.module.tree)
        return any(".optimizers." in name and type(parents[node]) is ast.Dict for node, name in self._paths.items())

    def _decay_as_schedule(self, call: ast.Call, decay: ast.keyword) -> None:
        rate = argument(call, 0, "learning_rate") or argument(call, -1, "lr")
        if not rate or decay.arg != "decay" or self.touches_rates or has_starred(call):
            advice = "Give `schedules.InverseTimeDecay(rate, 1, decay)` as the learning rate."
            return self._block(decay, f"Keras 3 ignores `{decay.arg}`", advice)
        editor, schedule = self._editor, "InverseTimeDecay"
        if isinstance(call.func, ast.Attribute):
            schedule = f"{editor.original(call.func.value)}.schedules.{schedule}"
        else:
            package = self._present_name(self._paths[call.func], call).rpartition(".")[0]
            line = f"from {package}.schedules import {schedule}"
            source = next(each for each in imports_in(self.module.tree) if last_word(call) in names_in(each))
            if line not in editor.change(source).after:
                editor.change(source).after.append(line)
        self.uses["decay="] = decay
        editor.replace(rate, f"{schedule}({editor.original(rate)}, 1, {editor.original(decay.value)})")
        editor.drop(call, decay)

    def _keras_1_layers(self) -> None:
        calls = {
            call: name
            for call in nodes_of(self.module.tree, ast.Call)
            if KERAS.sub("", name := self._paths.get(call.func, ""), 1).startswith("layers.")
        }
        standalone = {call: name.rpartition(".")[2] for call, name in calls.items() if name.startswith("keras.")}
        renames = {call: keras_1_layers.renames_for(call, layer) for call, layer in standalone.items()}
        for call in calls:
            for keyword in call.keywords:
                if keyword.arg in self._known["keras_1_keywords"] and keyword.arg not in renames.get(call, ()):
                    self._block(keyword, f"`{keyword.arg}` is from Keras 1", "Write the layer as Keras 2 had it.")
        is_old = any(renames.values()) or "nb_epoch=" in self.uses
        for call, layer in standalone.items():
            if is_old:
                self._rename_keywords(call, renames[call])
                keras_1_layers.respell_values(self._editor, call, layer)
            elif self.uses and keras_1_layers.may_list_kernel_sides(call, layer):
                message = "the third argument was the kernel's width up to Keras 2.3, and is the stride since"
                self._block(call, message, "Name the arguments.")

    def _method(self, call: ast.Call) -> None:
        method = call.func
        if not isinstance(method, ast.Attribute) or f"def {method.attr}(" in self.module.text:
            return
        if method.attr in ("fit", "fit_generator") and self._paths:
            self._rename_keywords(call, self._known["keywords"]["fit"])
        if (following := self._known["generator_methods"].get(method.attr)) is None:
            return
        if has_starred(call) or len(call.args) > len(following) + 1 or argument(call, -1, "samples_per_epoch"):
            self._block(
                call, f"Keras 3 has no `{method.attr}`", "Give the generator to `fit`, `evaluate` or `predict`."
            )
            return
        self.uses[method.attr] = call
        self._editor.rename_attribute(method, method.attr.removesuffix("_generator"))
        self._rename_keywords(call, self._known["keywords"]["generator_methods"])
        for given, name in zip(call.args[1:], following, strict=False):
            self._editor.replace(given, self._editor.filled(name + "={}", given))

    def _predict_quietly(self, call: ast.Call, method: ast.Attribute) -> None:
        self.uses[method.attr] = call
        self._editor.rename_attribute(method, "predict")
        if not argument(call, 2, "verbose") and not has_starred(call):
            self._editor.append(call, "verbose=0")

    def _rename_keywords(self, call: ast.Call, renames: dict[str, str]) -> None:
        for keyword in call.keywords:
            if keyword.arg and (new := renames.get(keyword.arg)) is not None:
                self.uses[f"{keyword.arg}="] = keyword
                start = self._editor.span(keyword)[0]
                if new:
                    self._editor.replace_span(start, start + len(keyword.arg), new)
                else:
                    self._editor.drop(call, keyword)

    def _keep_metric_keys(self) -> None:
        """The metric 'accuracy' was logged as 'acc'. It still is where it is asked for by that name."""
        literals = nodes_of(self.module.tree, ast.Constant)
        parents = parents_in(self.module.tree)
        for literal in literals if any(literal.value in OLD_METRIC_KEYS for literal in literals) else ():
            if literal.value == "accuracy" and getattr(parents[parents[literal]], "arg", "") == "metrics":
                self._editor.replace(literal, self._editor.original(literal).replace("accuracy", "acc"))

    def _require_stated_defaults(self) -> None:
        for call in nodes_of(self.module.tree, ast.Call):
            name = self._present_name(self._paths.get(call.func, ""), call)
            for parameter in left_to_default(call, name.removeprefix("keras.")) if name.startswith("keras.") else ():
                message = f"the default `{parameter}` of `{name}` changed between releases of Keras 2"
                self._block(call, message, "State the value that your release had.")


def left_to_default(call: ast.Call, member: str) -> Iterator[str]:
    """The parameters that a call of a Keras class leaves to a default which has changed."""
    for parameter, (position, _) in table("keras_2.toml")["defaults"].get(member, {}).items():
        if not argument(call, position, parameter) and not (parameter == "learning_rate" and argument(call, -1, "lr")):
            yield parameter


def _is_under(name: str, module: str) -> bool:
    return name == module or name.startswith(f"{module}.")
