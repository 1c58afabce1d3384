"""Tells when reading a name or an attribute would raise an error, because it is not set. Needs the read just made."""

import ast
import builtins
import re

from migrator.analysis.machine import Machine
from migrator.analysis.syntax import last_word, names_bound_by
from migrator.analysis.trace import Load
from migrator.analysis.values import Class, External, Object, is_opaque
from migrator.project.trees import nodes_under, remembered

UNSEEN_BINDINGS = re.compile(r"import\s*\*|\b(exec|globals|locals|vars|get_ipython)\(|builtins|%run|%store")


def class_if_unset(machine: Machine, path: ast.expr) -> Class | None:
    """The class of an object that certainly lacks this attribute now."""
    load = machine.events[machine.spans[path][1] - 1] if isinstance(path, ast.Attribute) else None
    if not isinstance(load, Load) or not load.cell or load.writers or not is_opaque(load.value):
        return None
    cls = load.cell.owner.cls if isinstance(load.cell.owner, Object) else None
    if not cls or any(base != External("builtins.object") for base in cls.external_bases()):
        return None
    return None if _in_source(cls, "__dict__|setattr|__getattr") else cls


def is_never_set(machine: Machine, path: ast.expr) -> bool:
    """A name or an attribute that nothing assigns raises the same error after conversion as it did before."""
    if isinstance(path, ast.Name):
        return _is_undefined(machine, path.id)
    cls = class_if_unset(machine, path)
    stored = (node for each in cls.lineage() for node in nodes_under(each.syntax)) if cls else ()
    return cls is not None and not any(
        type(node) is ast.Attribute and type(node.ctx) is ast.Store and node.attr == last_word(path) for node in stored
    )


def _is_undefined(machine: Machine, name: str) -> bool:
    if any(name in scope.cells for scope in machine.frame.scopes()) or hasattr(builtins, name):
        return False
    module = machine.frame.module
    is_bound = any(name in names_bound_by(node) for node in nodes_under(module.tree))
    is_set_from_outside = any(f".{name}" in other.text for other in machine.modules.values() if other is not module)
    return not (is_bound or is_set_from_outside or UNSEEN_BINDINGS.search(module.text))


def _in_source(cls: Class, pattern: str) -> bool:
    return any(re.search(pattern, _source_of_class(ancestor.syntax)) for ancestor in cls.lineage())


@remembered
def _source_of_class(syntax: ast.ClassDef) -> str:
    return ast.unparse(syntax)
