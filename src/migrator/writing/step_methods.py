"""Names the steps that are methods. The models that one run may be given have steps of one name, or override it."""

import ast
from collections import defaultdict

from migrator.analysis.values import Class
from migrator.staging.model import Run
from migrator.staging.requests import cannot_split
from migrator.staging.rewrite import Rewrite
from migrator.writing.hosts import Host
from migrator.writing.step_names import step_name


class StepMethods:
    def __init__(self, rewrite: Rewrite) -> None:
        self.rewrite = rewrite
        self._names: dict[ast.AST, str] = {}
        self._definers: dict[tuple[ast.AST, str], set[ast.ClassDef]] = defaultdict(set)
        self._uses: dict[str, list[tuple[Class, ast.ClassDef]]] = defaultdict(list)

    def name(self, run: Run, host: Host) -> str:
        """The name of a new step."""
        model, owner = _classes(host)
        site = run.site.syntax
        if model.syntax is not owner:
            name = step_name(self.rewrite, run, host)
        elif name := self._names.get(site, ""):
            name = self.rewrite.names.attribute(host.view.frame, [name], self._overridable(site, name, model))
        else:
            name = self._names[site] = step_name(self.rewrite, run, host)
        self._definers[site, name].add(owner)
        self._uses[name].append((model, owner))
        return name

    def share(self, run: Run, host: Host, name: str) -> None:
        """A run uses a step that is already defined."""
        model, owner = _classes(host)
        if _first_of(model, {owner, *(other for _, other in self._uses[name])}) is not owner:
            raise cannot_split(run.site.at, run.site.syntax, f"`{name}` would be overridden by the step of a subclass")
        self._uses[name].append((model, owner))

    def _overridable(self, site: ast.AST, name: str, model: Class) -> set[ast.ClassDef]:
        """The classes with this site's step, unless an object that needs one of theirs would get the new one."""
        is_hiding = any(_first_of(other, {owner, model.syntax}) is not owner for other, owner in self._uses[name])
        return set() if is_hiding else self._definers[site, name]


def _classes(host: Host) -> tuple[Class, ast.ClassDef]:
    """The class of the object, and the one that gets the method."""
    function, receiver = host.view.frame.function, host.view.frame.receiver
    assert function and function.owner and receiver and receiver.cls
    return receiver.cls, function.owner.syntax


def _first_of(model: Class, classes: set[ast.ClassDef]) -> ast.ClassDef | None:
    """The one whose method an object of the model's class gets, if they all define it."""
    return next((each.syntax for each in model.lineage() if each.syntax in classes), None)
