"""The import graph of a set of parsed modules."""

import ast
from collections.abc import Iterator, Sequence
from pathlib import Path

from migrator.project.locator import Locator, Request, search_path_edits
from migrator.project.module import Module
from migrator.project.trees import nodes_of


class Imports:
    """Who imports whom. Paths are absolute; `locator` lets a part of a project resolve names as the whole does."""

    def __init__(self, root: Path, modules: Sequence[Module], locator: Locator | None = None) -> None:
        self.root = root
        self._paths = frozenset(module.path for module in modules)
        if locator is None:
            locator = Locator(root, self._paths)
            for module in modules:
                if "sys.path" in module.text:
                    locator.add_search_path(module.path, search_path_edits(module.path, module.tree))
        self._locator = locator
        self._resolved: dict[tuple[Path, str, int], Path | None] = {}
        named = {module.path: locator.targets(module.path, _requests(module)) & self._paths for module in modules}
        self._guesses = {m.path: locator.guesses(m.path, m.text) & self._paths - named[m.path] for m in modules}
        self._imports = {path: targets | self._guesses[path] for path, targets in named.items()}
        self._importers: dict[Path, set[Path]] = {path: set() for path in self._paths}
        for importer, targets in self._imports.items():
            for target in targets:
                self._importers[target].add(importer)

    def resolve(self, importer: Path, dotted: str, level: int = 0) -> Path | None:
        """The module, package `__init__.py` or namespace-package folder that an import means; None if not local."""
        key = importer, dotted, level
        if key not in self._resolved:
            target = self._locator.resolve(importer, dotted, level)
            self._resolved[key] = target if target and (target in self._paths or target.suffix != ".py") else None
        return self._resolved[key]

    def imports_of(self, path: Path) -> frozenset[Path]:
        """The local modules that `path` imports anywhere, with the packages above them."""
        return self._imports.get(path, frozenset())

    def guesses(self, path: Path) -> frozenset[Path]:
        """Those of `imports_of(path)` that only an import by a computed name may bring in."""
        return self._guesses.get(path, frozenset())

    def imported_by(self, path: Path) -> frozenset[Path]:
        """The local modules that import `path`."""
        return frozenset(self._importers.get(path, ()))


def _requests(module: Module) -> Iterator[Request]:
    dynamic = "import_module" in module.text or "__import__" in module.text
    for node in nodes_of(module.tree, ast.Import, ast.ImportFrom, *([ast.Call] if dynamic else [])):
        match node:
            case ast.Import(names=names):
                yield from (Request(alias.name) for alias in names)
            case ast.ImportFrom(module=dotted, names=names, level=level):
                yield Request(dotted or "", level, tuple(alias.name for alias in names))
            case ast.Call(
                func=ast.Attribute(attr="import_module") | ast.Name(id="import_module" | "__import__"),
                args=[ast.Constant(value=str(dotted))],
            ):
                yield Request(dotted)
