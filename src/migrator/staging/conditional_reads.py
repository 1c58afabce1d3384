"""Finds reads of names that only a branch sets, and sees to it that no block is handed a name that isn't set."""

import ast
import re

from migrator.analysis.attributes import class_cell
from migrator.analysis.syntax import dotted_name, text_of
from migrator.analysis.trace import Load, Occurrence, Store
from migrator.analysis.values import MISSING, NONE, Object, may_be_missing
from migrator.project.trees import nodes_under
from migrator.staging.requests import Choices, Declare, Replan, cannot_split


def is_conditional(load: Load, reader: Occurrence) -> bool:
    """Whether a statement may pass over a read of something that may never have been set."""
    if not (load.cell and load.writers and may_be_missing(load.cell.at(load.time))):
        return False
    # An `if` that sets a name on one side hands on its earlier value on the other.
    is_handed_on = load.at is reader and isinstance(getattr(load.syntax, "ctx", None), ast.Store)
    around = (at for at in load.at.ancestry()[not is_handed_on :] if reader.covers(at.start))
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


def keep_in_its_branch(choices: Choices, load: Load, reader: Occurrence, executions: list[Occurrence]) -> None:
    """Takes a branch apart, so that an input is handed over only where it exists."""
    if not _needs_its_branch(load, reader, executions):
        return
    if not choices.split:
        raise cannot_split(load.at, load.syntax, f"`{text_of(load.syntax)}` isn't made for every model that gets here")
    if reader.statement not in choices.opened:
        choices.opened.add(reader.statement)
        raise Replan


def is_class_default(store: Store) -> bool:
    return store.value is NONE and isinstance(store.frame.syntax, ast.ClassDef)


def _needs_its_branch(load: Load, reader: Occurrence, executions: list[Occurrence]) -> bool:
    """Whether a branch reads a member that another branch made, and that may not be there outside it."""
    if isinstance(load.syntax, ast.Name) or load.at is reader or not isinstance(reader.statement, ast.If):
        return False
    if load.cell is None or (load.frame.receiver and load.cell.owner is load.frame.receiver):
        return False
    made_in = (at for store in load.writers for at in store.at.ancestry() if isinstance(at.statement, ast.If))
    if all(at.covers(load.time) for at in made_in):
        return False
    return len(executions) > 1 or may_be_missing(load.cell.at(load.time))


def class_default_for(load: Load, executions: list[Occurrence]) -> Declare | None:
    """Each execution of a statement is handed an attribute that any of them reads, even the one that sets it."""
    owner = load.cell.owner if load.cell else None
    if not (isinstance(load.syntax, ast.Attribute) and isinstance(owner, Object) and owner.cls):
        return None
    name, lineage = load.syntax.attr, owner.cls.lineage()
    cells = ((at, at.frame.receiver.fields.get(name)) for at in executions if at.frame.receiver and not at.speculative)
    is_early = any(cell is None or cell.at(at.start) is MISSING for at, cell in cells)
    is_own = owner is load.frame.receiver or any(owner is at.frame.receiver for at in executions)
    if not is_own or not is_early or class_cell(lineage, name):
        return None
    methods = (executions[0].frame.body.syntax, load.frame.body.syntax)  # The first may be a base class's.
    home = next((cls for method in methods for cls in lineage if method in cls.syntax.body), None)
    if home is None or re.search(rf"attr\(\w+, .{name}\b", load.at.module.text):
        return None
    return Declare(home.body.module, home.syntax.body[bool(ast.get_docstring(home.syntax, clean=False))], name)
