"""Finds reads of names that only a branch sets, and asks for those names to be declared ahead of it."""

import ast

from migrator.analysis.syntax import dotted_name
from migrator.analysis.trace import Load, Occurrence
from migrator.analysis.values import MISSING, may_be_missing
from migrator.project.trees import nodes_under
from migrator.staging.requests import Declare


def is_conditional(load: Load, reader: Occurrence) -> bool:
    """Whether a statement may pass over a read of something that may never have been set."""
    if not (load.cell and load.writers and may_be_missing(load.cell.at(load.time))):
        return False
    around = (at for at in load.at.ancestry()[1:] if reader.covers(at.start))
    is_in_expression = any(isinstance(node, ast.IfExp) for node in nodes_under(load.at.statement))
    return is_in_expression or any(isinstance(at.statement, ast.If) for at in around)


def declaration_for(load: Load, reader: Occurrence) -> Declare | None:
    """Code that reads an input only under a condition is handed it under any, so the name has to exist."""
    cell = load.cell
    if cell is None or not is_conditional(load, reader):
        return None
    store = min(load.writers, key=lambda writer: writer.time)
    branches = [at for at in store.at.ancestry() if isinstance(at.statement, ast.If) and not at.covers(load.time)]
    for branch in reversed(branches):
        is_same_object = branch.frame.receiver is cell.owner and store.frame.receiver is cell.owner
        target = dotted_name(store.syntax)
        if target and (branch.frame is store.frame or is_same_object) and cell.born <= branch.start:
            is_probed = f"attr({target.rpartition('.')[0]}, " in branch.module.text
            is_new = cell.at(branch.start) is MISSING and all(loop.start <= cell.born for loop in branch.loops())
            if is_new and not is_probed:
                return Declare(branch.module, branch.statement, target)
    return None
