"""Models objects whose attributes are treated as a dict's entries, and dicts whose entries are attributes."""

import ast
import re

from migrator.analysis.changes import store_anywhere
from migrator.analysis.collections import pairs_of
from migrator.analysis.machine import Arguments, Machine
from migrator.analysis.values import (
    CONTENT,
    Class,
    Const,
    External,
    Object,
    Table,
    Value,
    nodes_in,
    options,
)
from migrator.project.trees import parents_in, remembered

LIBRARY_CLASSES = re.compile(r"easydict\.EasyDict|attrdict\.AttrDict|munch\.Munch|bunch\.Bunch")
SHARES_ENTRIES = re.compile(r"self\.__dict__ = self\b|__getattr__(?s:.*)__setattr__|__setattr__(?s:.*)__getattr__")
PLUMBING = frozenset({"__init__", "__getattr__", "__setattr__", "__delattr__", "__getstate__", "__setstate__"})
INITIALIZES_BASE = re.compile(r"(dict|super\(.*\))\.__init__\((self, )?(\*\w+, )?\*\*\w+\)|self\.__dict__ = self")


def is_attribute_dict(cls: Class) -> bool:
    return cls.bases == (External("builtins.dict"),) and _only_shares_entries(cls.syntax)


@remembered
def _only_shares_entries(cls: ast.ClassDef) -> bool:
    methods = {member.name: member for member in cls.body if isinstance(member, ast.FunctionDef)}
    setup = methods["__init__"].body[bool(ast.get_docstring(methods["__init__"])) :] if "__init__" in methods else []
    is_plain = methods.keys() <= PLUMBING and all(INITIALIZES_BASE.fullmatch(ast.unparse(line)) for line in setup)
    return is_plain and bool(SHARES_ENTRIES.search(ast.unparse(cls)))


def new_attribute_dict(machine: Machine, arguments: Arguments, syntax: ast.AST) -> Table:
    pairs = [pair for source in arguments.positional for pair in pairs_of(machine, source, syntax)]
    made = machine.table([*pairs, *((Const(key), value) for key, value in arguments.keywords.items())], syntax)
    made.has_attributes = True
    return made


def attribute_dict(machine: Machine, owner: Value, syntax: ast.AST) -> Value:
    """`vars(owner)` and `owner.__dict__`."""
    view = Object()
    for option in options(owner):
        match parents_in(machine.frame.module.tree).get(syntax):
            case ast.Subscript(ctx=ast.Store()) | ast.Attribute(attr="update"):
                store_anywhere(machine, option, syntax)
                if type(option) is Object:
                    view.fields[CONTENT] = machine.field(option, CONTENT)
            case ast.Subscript() if type(option) is Object and any(
                nodes_in(cell.value) for cell in option.fields.values()
            ):
                machine.block("MG202", syntax, "this attribute is chosen at run time", "Keep such tensors in a dict.")
            case _:
                view.attributes_of += (option,)
    return view
