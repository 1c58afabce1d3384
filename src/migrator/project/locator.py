"""Finds the project file that an import names, without running anything."""

import ast
import os
import re
import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from migrator.project.trees import nodes_of

# A file of one of these names in a far folder is a coincidence, not the module that was meant.
WELL_KNOWN = sys.stdlib_module_names | frozenset(
    {"numpy", "scipy", "pandas", "sklearn", "skimage", "matplotlib", "keras", "torch", "cv2", "PIL", "gym", "six"}
    | {"absl", "tqdm", "yaml", "h5py", "nltk", "gensim", "requests", "google", "tensorboard", "tf_slim", "tflearn"}
)
STAR_IMPORT = re.compile(r"^\s*from (\.*)([\w.]*) import \*", re.MULTILINE)
DOTTED_TEXT = re.compile(r"""['"]([\w./]+)['"]""")
PACKAGE_TEMPLATE = re.compile(r"""['"]([\w.]+)\.[{%]""")  # As in "models.{}".
COMPUTED_IMPORT = re.compile(r"""(?:import_module|__import__)\((?!\s*['"][\w.]+['"]\s*[,)])""")
NAME_PREFIX = re.compile(r"""(?:import_module|__import__)\(\s*f?['"](\w+)(?:['"]\s*\+|[{%])""")  # As in "model_" + x.
COMPUTED_MODULE = re.compile(r"(\w+) *= *(?:importlib\.)?" + COMPUTED_IMPORT.pattern)
GRAPH_LIBRARY = re.compile(rb"\A(?!.*(__main__|Session\())(?=.*tensorflow)", re.DOTALL)
NEVER_LOCAL = frozenset({"tensorflow", "__future__", "os", *sys.builtin_module_names})


@dataclass(frozen=True)
class Request:
    """`import dotted`, or `from <level dots>dotted import names`."""

    dotted: str
    level: int = 0
    names: tuple[str, ...] = ()


class Locator:
    """An index of the project's importable files. `links` takes each symbolic link to the file that it names."""

    def __init__(self, root: Path, paths: Iterable[Path], links: Mapping[Path, Path] | None = None) -> None:
        # Strings, because pathlib is several times slower and this runs for every import of every file.
        self._root = str(root)
        self._links = {str(link): str(target) for link, target in (links or {}).items()}
        self._files = {str(path) for path in (*paths, *(links or ())) if path.suffix == ".py"}
        self._folders: set[str] = set()
        self._by_name: dict[str, list[str]] = defaultdict(list)
        self._extra: dict[Path, tuple[str, ...]] = {}
        for file in self._files:
            folder, name = os.path.split(file)
            self._by_name[name.removesuffix(".py")].append(folder)
            while folder not in self._folders and len(folder) > len(self._root):
                self._folders.add(folder)
                folder, name = os.path.split(folder)
                self._by_name[name].append(folder)
        self._folders.add(self._root)

    def add_search_path(self, importer: Path, folders: Sequence[Path]) -> None:
        """Record the folders that `importer` puts on `sys.path`."""
        self._extra[importer] = tuple(map(str, folders))

    def resolve(self, importer: Path, dotted: str, level: int = 0) -> Path | None:
        """The module file, package `__init__.py` or namespace-package folder that an import means."""
        found = self._find(importer, dotted, level)
        return Path(self._links.get(found[1], found[1])) if found else None

    def targets(self, importer: Path, requests: Iterable[Request]) -> frozenset[Path]:
        """Every file that the requests execute: the modules, their packages, and submodules imported by name."""
        files: set[str] = set()
        for request in requests:
            top = request.dotted.partition(".")[0]
            if not request.level and (top in NEVER_LOCAL or top not in self._by_name):
                continue
            prefix = f"{request.dotted}." if request.dotted else ""
            for dotted in (request.dotted, *(prefix + name for name in request.names)):
                if found := self._find(importer, dotted, request.level):
                    folder, target = found
                    files.add(target)
                    if request.level:
                        files.add(os.path.join(folder, "__init__.py"))
                    for part in dotted.split(".")[:-1]:
                        folder = os.path.join(folder, part)
                        files.add(os.path.join(folder, "__init__.py"))
        return frozenset(Path(self._links.get(file, file)) for file in files & self._files) - {importer}

    def guesses(self, importer: Path, text: str) -> frozenset[Path]:
        """The modules that a file may import without spelling them out."""
        return self._by_computed_name(importer, text) | self._by_star(importer, text)

    def _by_star(self, importer: Path, text: str) -> frozenset[Path]:
        """`from package import *` also imports the submodules in its `__all__`, which may be computed."""
        found: set[str] = set()
        for dots, dotted in STAR_IMPORT.findall(text) if "import *" in text else ():
            _, package = self._find(importer, dotted, len(dots)) or ("", "")
            if package.endswith("__init__.py") and b"__all__" in Path(package).read_bytes():
                members = {file for file in self._files if os.path.dirname(file) == os.path.dirname(package)}
                is_computed = "eval(" in text or "globals()" in text
                found |= {file for file in members - {package} if is_computed or f"{Path(file).stem}." in text}
        return frozenset(Path(self._links.get(file, file)) for file in found if file.endswith(".py")) - {importer}

    def _by_computed_name(self, importer: Path, text: str) -> frozenset[Path]:
        """The nearby modules and folders that the file's strings name or, failing that, that have what it calls."""
        if "import_" not in text or not COMPUTED_IMPORT.search(text):
            return frozenset()
        words = {word for quoted in DOTTED_TEXT.findall(text) for word in re.split(r"[./]", quoted) if word}
        near = [os.path.dirname(importer), *self._extra.get(importer, ())]
        stems = {os.path.join(folder, word) for folder in near for word in words}
        neighbour = importer.with_name("_")  # The package may be the importer's own, which no import of it would find.
        packages = (self._find(neighbour, dotted, 0) for dotted in PACKAGE_TEMPLATE.findall(text))
        below = tuple(os.path.join(found[1].removesuffix("__init__.py"), "") for found in packages if found)
        below += tuple(os.path.join(folder, prefix) for folder in near for prefix in NAME_PREFIX.findall(text))
        files = {
            file
            for file in self._files - {str(importer)}
            if file.removesuffix(".py") in stems or os.path.dirname(file) in stems or file.startswith(below)
        }
        files = files or self._with_members(near, _called_members(text), uses_tensorflow="tensorflow" in text)
        return frozenset(Path(self._links.get(file, file)) for file in files) - {importer}

    def _with_members(self, folders: list[str], members: set[str], *, uses_tensorflow: bool) -> set[str]:
        """With no member to go by, a TensorFlow program may load any module of graph code that is not a script."""
        if not members and not uses_tensorflow:
            return set()
        definitions = [re.compile(rf"^(def|class) {name}\b".encode(), re.MULTILINE) for name in members] or [
            GRAPH_LIBRARY
        ]
        texts = {file: Path(file).read_bytes() for file in self._files if os.path.dirname(file) in folders}
        return {file for file, text in texts.items() if all(each.search(text) for each in definitions)}

    def _find(self, importer: Path, dotted: str, level: int) -> tuple[str, str] | None:
        """The search folder that holds the name, and what the name is there."""
        parts = dotted.split(".") if dotted else []
        if not level and (not parts or parts[0] in NEVER_LOCAL or parts[0] not in self._by_name):
            return None
        home = os.path.dirname(importer)
        if level:
            for _ in range(level - 1):
                home = os.path.dirname(home)
            target = self._within(home, parts)
            return (home, target) if target else None
        if parts[0] in WELL_KNOWN:
            # Only a script's own folder shadows an installed module, and a bare folder never does.
            target = self._within(home, parts)
            shadows = target in self._files and os.path.join(home, "__init__.py") not in self._files
            return (home, target) if target and shadows and target != str(importer) else None
        near = [home, *self._extra.get(importer, ()), *self._ancestors(home)]
        matches = self._matches(near, parts, importer)
        if not matches:
            matches = self._matches(set(self._by_name[parts[0]]), parts, importer)
            if len(matches) != 1:
                return None
        return next((match for match in matches if match[1] in self._files), matches[0])

    def _matches(self, folders: Iterable[str], parts: list[str], importer: Path) -> list[tuple[str, str]]:
        found = ((folder, self._within(folder, parts)) for folder in folders)
        return [(folder, target) for folder, target in found if target and target != str(importer)]

    def _within(self, folder: str, parts: list[str]) -> str | None:
        stem = os.path.join(folder, *parts)
        for candidate in (os.path.join(stem, "__init__.py"), f"{stem}.py"):
            if candidate in self._files:
                return candidate
        return stem if stem in self._folders else None

    def _ancestors(self, folder: str) -> Iterator[str]:
        while len(folder) > len(self._root):
            folder = os.path.dirname(folder)
            yield folder


def search_path_edits(path: Path, tree: ast.Module) -> list[Path]:
    """The folders in `sys.path.append(...)` and `sys.path.insert(...)`, taking the file's folder as the working one."""
    nodes = nodes_of(tree, ast.Assign, ast.Call)
    assigned: dict[str, list[ast.expr]] = defaultdict(list)
    for node in nodes:
        if isinstance(node, ast.Assign) and isinstance(node.targets[0], ast.Name):
            assigned[node.targets[0].id].append(node.value)

    def literal(node: ast.expr, depth: int = 0) -> str | None:
        match node:
            case _ if depth > 12:
                return None
            case ast.Constant(value=str(text)):
                return text
            case ast.Name(id="__file__"):
                return str(path)
            case ast.Name(id=name) if name in assigned:
                above = (value for value in assigned[name] if (value.end_lineno or 0) < node.lineno)
                return literal(max(above, key=lambda value: value.lineno, default=assigned[name][-1]), depth + 1)
            case ast.Attribute(attr="pardir"):
                return os.pardir
            case ast.Attribute(value=inner, attr="parent"):
                name, operands = "dirname", [inner]
            case ast.BinOp(left=left, op=ast.Add() | ast.Div() as op, right=right):
                name, operands = "concat" if isinstance(op, ast.Add) else "join", [left, right]
            case ast.Call(func=ast.Attribute(value=inner, attr="resolve" | "absolute")):
                return literal(inner, depth + 1)
            case ast.Call(func=ast.Attribute(attr=name) | ast.Name(id=name), args=operands):
                pass
            case _:
                return None
        values = [value for operand in operands if (value := literal(operand, depth + 1)) is not None]
        if len(values) != len(operands):
            return None
        match name, values:
            case "getcwd", []:
                return str(path.parent)
            case "concat", _:
                return "".join(values)
            case "join", [first, *rest]:
                return os.path.join(first, *rest)
            case "dirname", [value]:
                return os.path.dirname(value)
            case "abspath" | "realpath" | "normpath" | "str" | "Path", [value]:
                return os.path.normpath(path.parent / value)
        return None

    folders = []
    for node in nodes:
        match node:
            case ast.Call(
                func=ast.Attribute(ast.Attribute(ast.Name("sys"), "path"), "append" | "insert"), args=[*_, argument]
            ) if (folder := literal(argument)) is not None:
                folders.append(Path(os.path.normpath(path.parent / folder)))
    return folders


def _called_members(text: str) -> set[str]:
    """What the code calls in the modules that it imports by a computed name."""
    return {member for holder in COMPUTED_MODULE.findall(text) for member in re.findall(rf"\b{holder}\.(\w+)\(", text)}
