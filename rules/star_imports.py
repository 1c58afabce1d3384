"""`from numpy import *` now hides more builtins than it did, and brings fewer names. New lines make up for that."""

import ast

from migrator.analysis.syntax import names_bound_by, own_nodes, words
from migrator.project.module import Module
from migrator.project.trees import imports_in, nodes_of
from migrator.staging.rewrite import Rewrite
from migrator.tfapi.tables import table

# NumPy's `max(x, 0)` takes the 0 for an axis.
NOW_HIDDEN = words("abs bool max min pow round")


def apply(rewrite: Rewrite) -> None:
    # A module hands its names on to those that take all of its own.
    starring = [module for module in rewrite.program.modules.values() if "*" in module.text and _stars(module)]
    for module in starring:
        for statement in (each for each in _stars(module) if each.module == "numpy" and not each.level):
            read = {name for each in starring for name in _names_from_elsewhere(each)}
            rewrite.editor(module).change(statement).after.extend(_imports_for(read))


def _stars(module: Module) -> list[ast.ImportFrom]:
    return [each for each in imports_in(module.tree) if isinstance(each, ast.ImportFrom) and each.names[0].name == "*"]


def _names_from_elsewhere(module: Module) -> set[str]:
    top = own_nodes(module.tree.body)
    bound = {name for node in top for name in names_bound_by(node)}
    return {name.id for name in nodes_of(module.tree, ast.Name) if isinstance(name.ctx, ast.Load)} - bound


def _imports_for(names: set[str]) -> list[str]:
    tables = table("libraries.toml")
    lines = [f"from builtins import {', '.join(sorted(names & NOW_HIDDEN))}"] if names & NOW_HIDDEN else []
    for name in sorted(names):
        if present := tables["renamed"].get(f"numpy.{name}"):
            source, _, now = present.rpartition(".")
            lines.append(f"from {source} import {now}" + f" as {name}" * (now != name))
    return lines + ["import math"] * ("math" in names)
