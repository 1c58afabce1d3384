"""Tells when reading a name or an attribute would raise an error, because it is not set. Needs the read just made."""

import ast
import builtins
import re

from migrator.analysis.machine import Machine
from migrator.analysis.syntax import binders_of, dotted_name, last_word, words
from migrator.analysis.trace import Load
from migrator.analysis.values import Class, External, Namespace, Object, Role, Value, is_opaque
from migrator.project.trees import nodes_under, remembered

UNSEEN_BINDINGS = re.compile(r"\b(exec|globals|locals|vars|get_ipython)\(|builtins|%run|%store")
STAR_IMPORT = re.compile(r"import\s*\*")
MODULE_HOOKS = re.compile(r"^def __getattr__|sys\.modules", re.MULTILINE)
SETS_BY_TEXT = re.compile(r"setattr\(|__dict__|\bvars\(")
PLAIN_BASES = (External("builtins.object"), External("abc.ABC"))
REFLECTION = words("__dict__ setattr __setattr__ __getattr__ __getattribute__")


def class_if_unset(machine: Machine, path: ast.expr) -> Class | None:
    """The class of an object that certainly lacks this attribute now."""
    load = machine.events[machine.spans[path][1] - 1] if isinstance(path, ast.Attribute) else None
    if not isinstance(load, Load) or not load.cell or load.writers or not is_opaque(load.value):
        return None
    cls = load.cell.owner.cls if isinstance(load.cell.owner, Object) else None
    return cls if cls and _sets_only_by_name(cls) else None


def is_never_set(machine: Machine, path: ast.expr) -> bool:
    """A name or an attribute that nothing assigns raises the same error after conversion as it did before."""
    if isinstance(path, ast.Subscript):
        return is_never_set(machine, path.value)
    if isinstance(path, ast.Name):
        return _is_undefined(machine, path.id)
    cls = class_if_unset(machine, path)
    return cls is not None and role_if_unset(cls, last_word(path)) is Role.UNSET


def is_never_a_member(machine: Machine, owner: Value, name: str) -> bool:
    """Whether this is a module to which nothing, inside it or outside, gives this name."""
    if not (isinstance(owner, Namespace) and owner.frame):
        return False
    module = owner.frame.module
    is_open = any(sign.search(module.text) for sign in (UNSEEN_BINDINGS, STAR_IMPORT, MODULE_HOOKS))
    if is_open or module.path.name == "__init__.py" or name.startswith("__") or binders_of(module.tree, name):
        return False
    return not any(
        name in stored_names(each.tree) or SETS_BY_TEXT.search(each.text) for each in machine.modules.values()
    )


def role_if_unset(cls: Class, name: str) -> Role:
    """What a read gives of an attribute that an object of this class is not seen to have."""
    if not _sets_only_by_name(cls):
        return Role.PLAIN
    return Role.UNBUILT if any(name in stored_names(each.syntax) for each in cls.lineage()) else Role.UNSET


def _sets_only_by_name(cls: Class) -> bool:
    is_plain = all(base in PLAIN_BASES for base in cls.external_bases())
    return is_plain and not any(_uses_reflection(each.syntax) for each in cls.lineage())


def _is_undefined(machine: Machine, name: str) -> bool:
    if name in machine.frame.local_names and machine.speculating and not machine.at.loops():
        return not getattr(machine.frame.cells.get(name), "stores", None)
    if any(name in scope.cells for scope in machine.frame.scopes()) or hasattr(builtins, name):
        return False
    module = machine.frame.module
    if machine.frame.scopes()[-1].star_imports:
        return False
    sources = machine.modules.values() if STAR_IMPORT.search(module.text) else [module]
    is_bound = any(binders_of(each.tree, name) or UNSEEN_BINDINGS.search(each.text) for each in sources)
    is_set_from_outside = any(f".{name}" in other.text for other in machine.modules.values() if other is not module)
    return not (is_bound or is_set_from_outside)


@remembered
def stored_names(code: ast.AST) -> set[str]:
    return {node.attr for node in nodes_under(code) if type(node) is ast.Attribute and type(node.ctx) is ast.Store}


@remembered
def _uses_reflection(cls: ast.ClassDef) -> bool:
    named = (getattr(node, field, None) for node in nodes_under(cls) for field in ("id", "attr", "name"))
    callees = (node.func for node in nodes_under(cls) if type(node) is ast.Call)
    return not REFLECTION.isdisjoint(named) or "vars" in map(dotted_name, callees)
