"""Hands out names that clash with none of the author's."""

import ast
import builtins
import itertools
import keyword
import re
from collections import defaultdict
from collections.abc import Container, Hashable, Iterable, Sequence
from functools import cached_property

from migrator.analysis.syntax import dotted_name, names_bound_by, names_in, own_nodes, parameters
from migrator.analysis.trace import Frame
from migrator.analysis.values import CONTENT
from migrator.project.module import Module
from migrator.project.trees import nodes_of

BUILTINS = frozenset(dir(builtins))
PRIVATE_PREFIX = re.compile(r"^__+(?=[^\W\d_])")


def first_free(wanted: str | Sequence[str], taken: Container[str]) -> str:
    # In a class, Python would rename a parameter `__x`, but not the keyword that is given for it.
    choices = [PRIVATE_PREFIX.sub("", name) for name in ([wanted] if isinstance(wanted, str) else wanted)]
    numbered = (f"{choices[0]}_{number}" for number in itertools.count(2))
    return next(
        name for name in itertools.chain(choices, numbered) if name not in taken and not keyword.iskeyword(name)
    )


class Names:
    def __init__(self, modules: Iterable[Module], frames: Sequence[Frame]) -> None:
        self.modules, self._frames = list(modules), frames
        self._given_attributes: dict[ast.ClassDef, set[str]] = defaultdict(set)
        self._given: dict[ast.AST, set[str]] = defaultdict(set)
        self.given_globals: set[str] = set()
        self.vacated: set[str] = set()  # The author's names that the converted program has no other use for.
        self._homes: dict[ast.AST, Module] = {}
        self._parameters: dict[ast.AST, dict[str, Hashable]] = defaultdict(dict)

    @cached_property
    def everywhere(self) -> set[str]:
        """Every variable name in the program: `import *` can carry a global to any of its modules."""
        return {name for module in self.modules for name in names_in(module.tree)}

    @cached_property
    def _scripts(self) -> set[Module]:
        """The modules that nothing imports. No name passes from one of them to another."""
        frames = [frame for frame in self._frames if frame.is_module]
        imported = {frame.module for frame in frames if frame.caller and frame.caller.parent}
        return {frame.module for frame in frames} - imported

    @cached_property
    def _attributes(self) -> set[str]:
        classes = (cls for module in self.modules for cls in nodes_of(module.tree, ast.ClassDef))
        members = (node for cls in classes for node in own_nodes(cls.body))
        paths = (path for module in self.modules for path in nodes_of(module.tree, ast.Attribute))
        on_self = {path.attr for path in paths if isinstance(path.ctx, ast.Store) or dotted_name(path.value) == "self"}
        return on_self | {name for member in members for name in names_bound_by(member)}

    @cached_property
    def _lineages(self) -> set[frozenset[ast.ClassDef]]:
        classes = {frame.receiver.cls for frame in self._frames if frame.receiver and frame.receiver.cls}
        return {frozenset(base.syntax for base in cls.lineage()) for cls in classes}

    def attribute(self, frame: Frame, wanted: str | Sequence[str], overriding: Iterable[ast.ClassDef] = ()) -> str:
        """A new attribute for the class of a method. Classes that share no object may each have one of that name."""
        assert frame.function and frame.function.owner
        owner = frame.function.owner.syntax
        related = {cls for lineage in self._lineages if owner in lineage for cls in lineage}.difference(overriding)
        related.add(owner)
        taken = (self._attributes - self.vacated).union(*(self._given_attributes[cls] for cls in related))
        # Settings that are set by their names must not land on the new attribute.
        is_parameter = any(each.arg == wanted for each in parameters(frame.function.syntax.args))
        is_exposed = is_parameter and any("setattr(" in module.text for module in self.modules)
        fields = frame.receiver.fields if frame.receiver else {}
        is_exposed |= CONTENT in fields
        taken |= {name for name, cell in fields.items() if any(type(each.syntax) is ast.Call for each in cell.stores)}
        name = first_free([wanted, f"_{wanted}"][is_exposed:] if isinstance(wanted, str) else wanted, taken)
        self._given_attributes[owner].add(name)
        return name

    def shared_attribute(self, classes: list[ast.ClassDef], wanted: Sequence[str]) -> str:
        """A new attribute that these classes all have under one name."""
        name = first_free(wanted, self._attributes.union(*self._given_attributes.values()))
        for owner in classes:
            self._given_attributes[owner].add(name)
        return name

    def local(self, frame: Frame, wanted: str | Sequence[str], same_as: ast.AST | None = None) -> str:
        """A new name in a function or module. It may be one that the function `same_as` has for the same thing."""
        scope = frame.body.syntax
        apart = self._scripts - {frame.module} if frame.module in self._scripts else set()
        given = {where: names for where, names in self._given.items() if self._homes.get(where) not in apart}
        if frame.body.is_module:
            authors = {name for module in self.modules if module not in apart for name in names_in(module.tree)}
            others = {name for where, names in given.items() if where is not same_as for name in names}
            name = first_free(wanted, (authors - self.vacated) | others | BUILTINS)
            self.given_globals.add(name)
        else:
            around = {outer.syntax for outer in frame.body.scopes()}
            seen = (names for where, names in given.items() if where in around or isinstance(where, ast.Module))
            name = first_free(wanted, (names_in(scope) - self.vacated).union(BUILTINS, *seen))
        self._homes[scope] = frame.module
        self._given[scope].add(name)
        return name

    def parameter(self, frames: list[Frame], wanted: str, key: Hashable) -> str:
        """A new parameter for these functions. It may hide a global of the same name if it stands for that global."""
        taken = {name for frame in frames for name in frame.local_names | self._given[frame.syntax]}
        taken |= {name for frame in frames for name, other in self._parameters[frame.syntax].items() if other != key}
        bodies = (frame.syntax.body for frame in frames if isinstance(frame.syntax, ast.FunctionDef))
        taken |= {n.id for body in bodies for n in own_nodes(body) if type(n) is ast.Name and type(n.ctx) is ast.Store}
        if key != ("read", wanted):
            taken |= {name for frame in frames for name in names_in(frame.syntax)}
        name = first_free(wanted, taken)
        for frame in frames:
            self._parameters[frame.syntax][name] = key
        return name
