"""Follows imports: modules of the project are executed, others are known by name."""

import ast
import re
from pathlib import Path

from migrator.analysis.collections import known
from migrator.analysis.machine import Machine
from migrator.analysis.name_patterns import pattern_of
from migrator.analysis.trace import Frame
from migrator.analysis.values import MISSING, Const, External, Namespace, Object, Value, join, options, present
from migrator.project.module import Module

RENAMED_PACKAGES = {"tf_slim": "tensorflow.contrib.slim"}


def run_module(machine: Machine, path: Path) -> Frame:
    if path not in machine.loaded:
        module = machine.modules[path]
        frame = machine.loaded[path] = Frame(module, module.tree, None, machine.at)
        with machine.inside(frame):
            machine.execute(module.tree.body)
        machine.keep_since(frame.start)  # The module stays loaded for the branches that come after this one.
    return machine.loaded[path]


def _find(machine: Machine, importer: Frame, dotted: str, level: int) -> Value | None:
    path = machine.imports.resolve(importer.module.path, dotted, level)
    if path is None or dotted.partition(".")[0] == "tensorflow":
        return None
    if path == importer.module.path and not level and path.name != "__init__.py":
        return None
    return Namespace(run_module(machine, path) if path in machine.modules else None, importer, dotted, level)


def _module(machine: Machine, dotted: str, level: int = 0) -> Value:
    parts = dotted.split(".")
    for count in range(1, len(parts)):
        _find(machine, machine.frame, ".".join(parts[:count]), level)
    found = _find(machine, machine.frame, dotted, level)
    return found or External(".".join([RENAMED_PACKAGES.get(parts[0], parts[0]), *parts[1:]]))


def by_name(machine: Machine, name: Value, call: ast.AST) -> Value:
    """`importlib.import_module(name)`. A computed name may be any of the modules that the project's layout suggests."""
    if isinstance(name, Const) and isinstance(name.value, str) and not name.value.startswith("."):
        return _module(machine, name.value)
    guesses = sorted(machine.imports.guesses(machine.frame.module.path) - machine.inert)
    paths = [path for path in guesses if path.name != "__init__.py" or _defines_members(machine.modules[path])]
    if given := getattr(call, "args", None):
        pattern = pattern_of(given[0], machine.value_of)
        paths = [path for path in paths if re.fullmatch(pattern, path.stem)] or paths
    return known(join(Namespace(run_module(machine, path), machine.frame, path.stem, 0) for path in paths))


def _defines_members(package: Module) -> bool:
    return any(isinstance(statement, ast.FunctionDef | ast.ClassDef) for statement in package.tree.body)


def submodule(machine: Machine, package: Namespace, name: str) -> Value:
    dotted = f"{package.dotted}.{name}" if package.dotted else name
    found = _find(machine, package.folder_importer, dotted, package.level)
    if found is None and package.frame and package.frame.star_imports:
        return External(f"{package.frame.star_imports[-1]}.{name}")
    return found or Object()


def _bind(machine: Machine, name: str, value: Value, syntax: ast.alias) -> None:
    frame = machine.frame
    owner = frame.scopes()[-1] if name in frame.global_names else frame
    machine.store(machine.variable(owner, name), value, syntax)


def import_modules(machine: Machine, statement: ast.Import) -> None:
    for alias in statement.names:
        value = _module(machine, alias.name)
        top = alias.name.partition(".")[0]
        _bind(machine, alias.asname or top, value if alias.asname else _module(machine, top), alias)


def import_names(machine: Machine, statement: ast.ImportFrom) -> None:
    origin = _module(machine, statement.module or "", statement.level)
    for alias in statement.names:
        if alias.name == "*":
            _import_all(machine, origin, alias)
            continue
        if isinstance(origin, Namespace):
            cell = origin.frame.cells.get(alias.name) if origin.frame else None
            found = cell and cell.value is not MISSING
            value = present(cell.value) if cell and found else submodule(machine, origin, alias.name)
        else:
            value = External(f"{origin.name}.{alias.name}") if isinstance(origin, External) else Object()
        _bind(machine, alias.asname or alias.name, value, alias)


def _import_all(machine: Machine, origin: Value, alias: ast.alias) -> None:
    if isinstance(origin, External):
        machine.frame.star_imports.append(origin.name)
    elif isinstance(origin, Namespace) and origin.frame:
        machine.frame.star_imports.extend(origin.frame.star_imports)
        package, guesses = origin.frame.module.path, machine.imports.guesses(machine.frame.module.path)
        for path in sorted(guesses) if "__all__" in origin.frame.cells else ():
            if path.parent == package.parent and path.stem not in origin.frame.cells:
                _bind(machine, path.stem, submodule(machine, origin, path.stem), alias)
        for name, cell in list(origin.frame.cells.items()):
            if not name.startswith("_") and options(cell.value):
                _bind(machine, name, present(cell.value), alias)
