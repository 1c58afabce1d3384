"""Converts programs: analyse, plan, apply the rules, check the result."""

import ast
import importlib
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from migrator import last_check
from migrator.analysis import tensorflow
from migrator.analysis.interpreter import interpret
from migrator.analysis.machine import Settings
from migrator.analysis.mentions import is_guarded, mentions, no_equal, out_of_scope
from migrator.analysis.programs import Program, find_programs
from migrator.analysis.trace import Blocker, Trace
from migrator.analysis.values import Kind
from migrator.edits.imports import tidy_imports
from migrator.findings import Conversion
from migrator.places import Places
from migrator.project.imports import Imports
from migrator.project.module import Module
from migrator.project.trees import nodes_of
from migrator.rules import ORDER, numpy_names, portable_names
from migrator.staging import preparation
from migrator.staging.plan import make_plan
from migrator.staging.requests import Preparation, Prepare, Separate
from migrator.staging.rewrite import Rewrite
from migrator.uses import uses

MAX_PREPARATIONS = 12
# How to analyse, and whether to take calls and branches apart. The earlier ones give the better code.
STRATEGIES = (
    (Settings(), True),
    (Settings(), False),
    (Settings(fuse_returns=False), True),
    (Settings(fuse_returns=False), False),
    (Settings(folds=False), True),
    (Settings(folds=False), False),
)
PORTED_BY_HAND = ("MG207", "MG208")
RETRIED = ("MG204", "MG205", "MG206", "MG210")


def convert(modules: Sequence[Module], imports: Imports) -> list[Conversion]:
    """One result for each program among the modules that uses TensorFlow 1."""
    results = (_Converter(program, imports).run() for program in find_programs(modules, imports) if program.may_use_tf1)
    return [result for result in results if result]


def preload() -> None:
    """Loads the rules and tables, so that forked workers need not each do it."""
    for name in [*ORDER, "pitfalls"]:
        importlib.import_module(f"migrator.rules.{name}")
    tensorflow.models()


class _Converter:
    def __init__(self, program: Program, imports: Imports) -> None:
        self.original, self.imports = program, imports
        self.places = Places(program)
        self._traces: dict[tuple[object, ...], Trace] = {}

    def run(self) -> Conversion | None:
        program = self._with(
            self.original,
            [
                preparation.with_literals_in_runs(preparation.without_version_probes(module))
                for module in self.original.active
            ],
        )
        for _ in range(2):
            program = self._prepared(
                program, [request for module in program.active for request in preparation.inline_optimizers(module)]
            )
        paths, entries = (
            tuple(module.path for module in program.active),
            tuple(module.path for module in program.entries),
        )
        try:
            trace = self._trace(program, Settings())
        except Blocker as blocker:
            return Conversion(paths, entries, blockers=(self.places.blocker(blocker),))
        found = [mention for mention in mentions(trace) if not is_guarded(mention)]
        used = list(uses(trace, found))
        if not used and not any(map(out_of_scope, found)):
            return None
        used += [
            (module, node, "MG111", f"NumPy no longer has `{name}`", "Use its present name.")
            for module, node, name in {
                (m, n): (m, node, n) for m, node, n in numpy_names.removed_names(trace, program.active)
            }.values()
        ]
        blockers = [*map(no_equal, filter(out_of_scope, found)), *_keras_on_graph(trace), *trace.blockers]
        if trace.blockers:
            # What the analysis lost track of often came from a part of contrib that is gone: that is the cause.
            blockers[:0] = [no_equal(mention) for mention in found if mention.is_unported_contrib]
        result = Conversion(paths, entries)
        if not blockers:
            try:
                result = self._first_that_works(program, result)
            except Blocker as blocker:
                blockers = [blocker]
        if any(blocker.code in PORTED_BY_HAND for blocker in blockers):
            as_written = mentions(self._trace(self.original, Settings()))
            texts = {module.path: text for module, text in portable_names.renamed(as_written).items()}
            result = replace(result, texts=texts)
        findings = tuple(self.places.finding(*use, fixable=not blockers) for use in used)
        distinct = {(blocker.code, blocker.module.path, blocker.message): blocker for blocker in reversed(blockers)}
        return replace(
            result,
            findings=findings,
            blockers=tuple(self.places.blocker(blocker) for blocker in reversed(distinct.values())),
        )

    def _trace(self, program: Program, settings: Settings) -> Trace:
        key = (settings, *program.modules.values())
        if key not in self._traces:
            self._traces[key] = interpret(program.entries, program.modules, self.imports, program.inert, settings)
        return self._traces[key]

    def _with(self, program: Program, changed: list[Module]) -> Program:
        modules = program.modules | {module.path: module for module in changed}
        return Program(tuple(modules[entry.path] for entry in program.entries), modules, program.inert)

    def _prepared(self, program: Program, requests: list[Preparation]) -> Program:
        by_module = defaultdict(list)
        for request in requests:
            by_module[request.module].append(request)
        return self._with(program, [preparation.prepared(module, wanted) for module, wanted in by_module.items()])

    def _first_that_works(self, program: Program, result: Conversion) -> Conversion:
        failures: list[Blocker] = []
        first = self._trace(program, Settings())
        has_returns, has_folds = any(source.name == "returned" for source in first.sources), first.folds > 0
        for settings, split in STRATEGIES:
            if not (settings.fuse_returns or has_returns) or not (settings.folds or has_folds):
                continue
            try:
                return self._attempt(program, result, settings, split=split)
            except Blocker as blocker:
                failures.append(blocker)
                if blocker.code not in RETRIED:
                    break
        raise failures[-1] if failures[-1].code not in RETRIED else failures[0]

    def _attempt(self, program: Program, result: Conversion, settings: Settings, *, split: bool) -> Conversion:
        for _ in range(MAX_PREPARATIONS):
            trace = self._trace(program, settings)
            if trace.blockers:
                raise trace.blockers[0]
            try:
                rewrite = Rewrite(program, trace, make_plan(trace, split=split))
                for name in ORDER:
                    importlib.import_module(f"migrator.rules.{name}").apply(rewrite)
                if cramped := [
                    Separate(module, statement)
                    for module, editor in rewrite.editors.items()
                    for statement in editor.cramped()
                ]:
                    raise Prepare([*cramped])
                return self._finish(rewrite, result)
            except Prepare as request:
                last, program = request.requests[0], self._prepared(program, request.requests)
        raise Blocker("MG205", last.module, last.syntax, "this statement can't be separated into inputs and graph code")

    def _finish(self, rewrite: Rewrite, result: Conversion) -> Conversion:
        program = rewrite.program
        for module in program.active:
            rewrite.editor(module)
        for editor in rewrite.editors.values():
            editor.seal()
        edited = {module: editor.result() for module, editor in list(rewrite.editors.items())}
        texts: dict[Path, str] = {}
        for module, text in edited.items():
            original = self.original.modules[module.path]
            exports = any(
                "import *" in program.modules[path].text
                for path in self.imports.imported_by(module.path)
                if path in program.modules
            )
            text = tidy_imports(
                self._parsed(original, text),
                rewrite.needs[module],
                {name.id for name in nodes_of(module.tree, ast.Name)},
                exports,
            )
            converted = self._parsed(original, text)
            excused = rewrite.broken_names | (rewrite.names.given_globals if "import *" in text else set())
            for line, fault in last_check.faults(original, converted, excused) if text != original.text else ():
                raise Blocker(
                    "MG210",
                    converted,
                    ast.Pass(lineno=line, col_offset=0),
                    f"after conversion, {fault}",
                    "Port this line by hand.",
                )
            if text != original.text:
                texts[module.path] = text
        pieces = frozenset(piece for piece in rewrite.pieces if any(piece in text for text in texts.values()))
        return replace(
            result, texts=texts, support_pieces=pieces, support_folders=_support_folders(program) if pieces else ()
        )

    def _parsed(self, original: Module, text: str) -> Module:
        if text == original.text:
            return original
        try:
            return Module(original.path, text, ast.parse(text))
        except SyntaxError as error:
            place = ast.Pass(lineno=error.lineno or 1, col_offset=0)
            raise Blocker(
                "MG210",
                Module(original.path, text, original.tree),
                place,
                f"the converted code would not parse: {error.msg}",
                "Port this line by hand.",
            ) from error


def _keras_on_graph(trace: Trace) -> list[Blocker]:
    layers = [node for node in trace.of_kind(Kind.OTHER) if node.name == "keras"]
    mixed = [node for node in layers if "on_graph" in node.details] if trace.sites else []
    return [
        Blocker(
            "MG209",
            node.at.module,
            node.syntax,
            "a Keras layer is part of a graph that a session runs",
            "Use tf.layers here, or port the model to Keras 3 by hand.",
        )
        for node in mixed[:1]
    ]


def _support_folders(program: Program) -> tuple[Path, ...]:
    """The folders that are on the import path when the program's scripts are run."""
    folders = set()
    scripts = [module for module in program.active if module in program.entries or "__main__" in module.text]
    for module in scripts:
        folder = module.path.parent
        is_package_code = module.path.name == "__init__.py" or any(
            isinstance(s, ast.ImportFrom) and s.level for s in module.tree.body
        )
        while is_package_code and (folder / "__init__.py").exists():
            folder = folder.parent
        folders.add(folder)
    return tuple(sorted(folders))
