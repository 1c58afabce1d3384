"""Splits a group of modules into programs: sets of entry modules that share code which uses TensorFlow."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from migrator import tfapi
from migrator.project.imports import Imports
from migrator.project.module import Module

IMPORTS_TENSORFLOW = re.compile(r"^[ \t]*(?:import|from)\b.*\b(?:tensorflow|tf_slim|keras)\b", re.MULTILINE)
RUNS = re.compile(r"sess(?<!\wsess)\w*\.run\(|feed_dict(?<!\wfeed_dict)\b")

ALIASES = re.compile(r"\bimport\s+tensorflow\s+as\s+(\w+)")
ALIAS_OF_MODULE = re.compile(r"= *tf\.\w+\n")
# Beside plain `tf.` names, these can mean TensorFlow 1.
OTHER_SIGNS = re.compile(
    r"compat\b|tf_slim|from\s+tensorflow\b(?!\.keras|\s+import\s+keras\s*\n)|import\s+tensorflow\.(?!keras)|_iterator\(|\.estimator|\.feature_column"
)


@dataclass(frozen=True)
class Program:
    entries: tuple[Module, ...]
    modules: dict[Path, Module]
    inert: frozenset[Path]

    @property
    def active(self) -> list[Module]:
        return [module for path, module in self.modules.items() if path not in self.inert]

    def with_modules(self, changed: Iterable[Module]) -> "Program":
        new = {module.path: module for module in changed if module not in self.modules.values()}
        if not new:
            return self
        modules = self.modules | new
        return Program(tuple(modules[entry.path] for entry in self.entries), modules, self.inert)

    @property
    def uses_keras(self) -> bool:
        return any("keras" in module.text for module in self.active)

    @property
    def may_use_tf1(self) -> bool:
        """A quick look at the text, which spares TensorFlow 2 code the analysis."""
        texts = [module.text for module in self.active]
        if any("tf.Session(" in text or "tf.placeholder(" in text for text in texts):
            return True
        aliases = {"tensorflow", *(alias for text in texts for alias in ALIASES.findall(text))}
        dotted = re.compile(rf"\b(?:{'|'.join(aliases)})\.(\w+(?:\.\w+)*)")
        return any(
            OTHER_SIGNS.search(text)
            or not all(map(tfapi.exists_in_tf2, set(dotted.findall(text))))
            or ALIAS_OF_MODULE.search(text)
            for text in texts
        )


def _closure(path: Path, imports: Imports) -> set[Path]:
    found, pending = set[Path](), [path]
    while pending:
        current = pending.pop()
        if current not in found:
            found.add(current)
            pending.extend(imports.imports_of(current))
    return found


def find_programs(modules: Sequence[Module], imports: Imports) -> list[Program]:
    by_path = {module.path: module for module in sorted(modules, key=lambda module: module.path)}
    direct = {path for path, module in by_path.items() if IMPORTS_TENSORFLOW.search(module.text)}
    shared = direct | {path for path, module in by_path.items() if path not in direct and RUNS.search(module.text)}
    closures = {path: _closure(path, imports) & by_path.keys() for path in by_path}
    inert = frozenset(path for path, closure in closures.items() if not closure & shared)
    groups: list[tuple[list[Path], set[Path]]] = []
    # The module that imports most comes first, so that a cycle of imports gets an entry too.
    for path in sorted(by_path, key=lambda path: -len(closures[path])):
        if not closures[path] & direct or any(path in members for _, members in groups):
            continue
        entries, members = [path], set(closures[path])
        for group in [group for group in groups if group[1] & members & shared]:
            groups.remove(group)
            entries, members = group[0] + entries, group[1] | members
        groups.append((entries, members))
    return [
        Program(
            tuple(by_path[path] for path in sorted(entries)),
            {path: by_path[path] for path in sorted(members)},
            inert & members,
        )
        for entries, members in groups
    ]
