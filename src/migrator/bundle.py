"""Builds a project's tf2_support.py from the pieces in `migrator.support` that its programs use."""

import ast
import functools
import graphlib
import hashlib
import re
import symtable
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

_SUPPORT = Path(__file__).with_name("support")
_INTRODUCTION = '''"""What this project used from TensorFlow 1 that TensorFlow 2 has no equal for.

Written by migrator, which extends this file when it converts more programs, unless it has been edited.
"""
'''
_HEADER = re.compile(r"# pieces: (?P<pieces>[\w ]*)\n# digest: (?P<digest>[0-9a-f]+)\n")
_PUBLIC_NAME = re.compile(r"^(?:def |class |(?=\w+(?::[^=\n]+)? = ))([A-Za-z]\w*)", re.MULTILINE)


class ForeignSupportFile(Exception):
    """The existing tf2_support.py is the user's own, or has been edited, so it must not be replaced."""


@dataclass(frozen=True)
class _Definition:
    """A top-level statement, with the comments above it."""

    name: str
    text: str
    is_constant: bool

    @functools.cached_property
    def uses(self) -> frozenset[str]:
        return _globals_used(self.text)


@dataclass(frozen=True)
class _Import:
    module: str
    member: str | None
    alias: str | None


@dataclass(frozen=True)
class _Library:
    definitions: dict[str, _Definition]  # in an order in which they can be executed
    imports: dict[str, _Import]  # by the name that they bind


@functools.cache
def _sources() -> dict[str, str]:
    return {path.stem: path.read_text(encoding="utf-8") for path in sorted(_SUPPORT.glob("[a-z]*.py"))}


@functools.cache
def piece_names() -> frozenset[str]:
    """The names that generated code may take from tf2_support."""
    return frozenset(name for source in _sources().values() for name in _PUBLIC_NAME.findall(source))


def has_member(piece: str, name: str) -> bool:
    """Whether a piece's instances have an attribute. Only a class can tell that they don't."""
    members = _members(piece)
    return members is None or name in members or name.startswith("__")


@functools.cache
def _members(name: str) -> frozenset[str] | None:
    header = re.compile(rf"^class {name}\b.*?(?=^[^\s)]|\Z)", re.MULTILINE | re.DOTALL)
    homes = (source for source in _sources().values() if f"class {name}" in source)
    text = next((found[0] for source in homes if (found := header.search(source))), None)
    if text is None:
        return None
    definition = ast.parse(text).body[0]
    assert isinstance(definition, ast.ClassDef)
    members = {node.name for node in definition.body if isinstance(node, ast.FunctionDef)}
    fields = [statement for statement in definition.body if isinstance(statement, ast.Assign | ast.AnnAssign)]
    members |= {node.id for field in fields for node in ast.walk(field) if isinstance(node, ast.Name)}
    attributes = [node for node in ast.walk(definition) if isinstance(node, ast.Attribute)]
    members |= {node.attr for node in attributes if isinstance(node.ctx, ast.Store)}
    for base in definition.bases:
        if (inherited := _members(ast.unparse(base))) is None:
            return None
        members |= inherited
    return frozenset(members)


def support_text(pieces: Iterable[str], existing: str | None) -> str:
    """The text of a tf2_support.py that has `pieces`, and those of the `existing` file if there is one."""
    wanted = set(pieces)
    if unknown := wanted - piece_names():
        raise KeyError(f"no such support piece: {', '.join(sorted(unknown))}")
    if existing is not None:
        present = _pieces_of(existing)
        if wanted <= present:
            return existing
        if retired := present - piece_names():
            raise ForeignSupportFile(f"it has pieces that this version lacks: {', '.join(sorted(retired))}")
        wanted |= present
    listing, body = " ".join(sorted(wanted)), _body(wanted)
    return f"# pieces: {listing}\n# digest: {_digest(listing, body)}\n{body}"


def _pieces_of(text: str) -> set[str]:
    text = text.replace("\r\n", "\n")  # a checkout on Windows is not an edit
    header = _HEADER.match(text)
    if header is None:
        raise ForeignSupportFile("it was not written by migrator")
    if header["digest"] != _digest(header["pieces"], text[header.end() :]):
        raise ForeignSupportFile("it has been edited since migrator wrote it")
    return set(header["pieces"].split())


def _digest(listing: str, body: str) -> str:
    return hashlib.sha256(f"{listing}\n{body}".encode(errors="replace")).hexdigest()[:16]


def _body(pieces: set[str]) -> str:
    library = _library()
    needed: set[str] = set()
    waiting = list(pieces)
    while waiting:
        name = waiting.pop()
        if name not in needed:
            needed.add(name)
            waiting.extend(library.definitions[name].uses if name in library.definitions else ())
    text = _INTRODUCTION + _import_text([found for name, found in library.imports.items() if name in needed])
    after_constant = None
    for definition in library.definitions.values():
        if definition.name in needed:
            gap = "\n\n" if not definition.is_constant or after_constant is False else "" if after_constant else "\n"
            text += gap + definition.text
            after_constant = definition.is_constant
    return text


def _import_text(imports: list[_Import]) -> str:
    """The standard library's imports, then the others, each group in isort's order."""
    text = ""
    for standard in (True, False):
        group = [found for found in imports if (found.module.split(".")[0] in sys.stdlib_module_names) == standard]
        lines = sorted(
            f"import {found.module}" + (f" as {found.alias}" if found.alias else "")
            for found in group
            if found.member is None
        )
        for module in sorted({found.module for found in group if found.member}):
            members = [found.member for found in group if found.module == module and found.member]
            members.sort(key=lambda member: (not member.isupper(), member))
            lines.append(f"from {module} import {', '.join(members)}")
        if lines:
            text += "\n" + "\n".join(lines) + "\n"
    return text


@functools.cache
def _library() -> _Library:
    trees = {module: ast.parse(source) for module, source in _sources().items()}
    needs = {
        module: [node.module for node in tree.body if isinstance(node, ast.ImportFrom) and node.level and node.module]
        for module, tree in trees.items()
    }
    library = _Library({}, {})
    for module in graphlib.TopologicalSorter(needs).static_order():
        lines = _sources()[module].splitlines(keepends=True)
        end = 0
        for node in trees[module].body:
            text, end = "".join(lines[end : node.end_lineno]).lstrip("\n"), node.end_lineno or end
            match node:
                case ast.Import(names=names):
                    for alias in names:
                        bound = alias.asname or alias.name.partition(".")[0]
                        library.imports[bound] = _Import(alias.name, None, alias.asname)
                case ast.ImportFrom(module=str(source), names=names, level=0):
                    library.imports.update({a.name: _Import(source, a.name, None) for a in names})
                case ast.FunctionDef(name=name) | ast.ClassDef(name=name):
                    library.definitions[name] = _Definition(name, text, is_constant=False)
                case ast.Assign(targets=[ast.Name(id=name)]) | ast.AnnAssign(target=ast.Name(id=name)):
                    library.definitions[name] = _Definition(name, text, is_constant=True)
    return library


def _globals_used(text: str) -> frozenset[str]:
    def walk(table: symtable.SymbolTable) -> Iterator[str]:
        yield from (symbol.get_name() for symbol in table.get_symbols() if symbol.is_global())
        for child in table.get_children():
            yield from walk(child)

    return frozenset(walk(symtable.symtable(text, "<piece>", "exec")))
