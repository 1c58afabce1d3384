"""Finds the author's names that nothing has any more, so that what takes an op's place can take its name too."""

import ast

from migrator.analysis.syntax import names_bound_by
from migrator.project.trees import nodes_of
from migrator.staging.rewrite import Rewrite

BINDERS = (ast.arg, ast.alias, ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef, ast.ExceptHandler)


def vacate(rewrite: Rewrite, name: str) -> None:
    """Lets a name be given out if the program only uses it for a value that now lives in steps."""
    if _is_vacated(rewrite, name):
        rewrite.names.vacated.add(name)


def _is_vacated(rewrite: Rewrite, name: str) -> bool:
    plan = rewrite.plan
    codes = [*plan.links.units.values(), *(code for run in plan.runs for _, code in run.items)]
    slots = [slot for code in codes for slot in code.outputs.values() if slot.name == name]
    if not slots or any(slot.kept or slot in plan.residue.selectors for slot in slots):
        return False
    moved = {node for code in codes for node in code.mentions}
    trees = [module.tree for module in rewrite.program.modules.values()]
    uses: list[ast.expr] = [node for tree in trees for node in nodes_of(tree, ast.Name) if node.id == name]
    uses += [node for tree in trees for node in nodes_of(tree, ast.Attribute) if node.attr == name]
    is_bound = any(name in names_bound_by(node) for tree in trees for node in nodes_of(tree, *BINDERS))
    return moved.issuperset(uses) and not is_bound
