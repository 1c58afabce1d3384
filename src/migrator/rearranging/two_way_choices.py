"""Keeps a flag in the place of a name that holds one of two fetches, so that each run can choose its own step.

op = fast if early else slow           uses_fast = bool(early)
sess.run([op, loss])             ->    sess.run([fast if uses_fast else slow, loss])
sess.run([op, error])                  sess.run([fast if uses_fast else slow, error])
"""

import ast

from migrator.analysis.programs import Program
from migrator.analysis.syntax import dotted_name, last_word, names_in
from migrator.analysis.trace import Load, Trace
from migrator.analysis.values import Cell, Union, nodes_in
from migrator.edits.editor import Editor
from migrator.rearranging.normal_form import rearranged
from migrator.staging.names import first_free
from migrator.staging.preparation import reparsed


def with_choices_as_flags(program: Program, trace: Trace) -> Program | None:
    """None unless several runs fetch such a name, and nothing else reads it."""
    editors = {module: Editor(module) for module in program.active}
    fetches = {fetch.syntax for site in trace.sites if not site.stage for fetch in site.fetches}
    chosen = (load for load in trace.reads if load.syntax in fetches and type(load.value) is Union)
    cells = (load.cell for load in chosen if type(load.syntax) is ast.Name)
    for cell in {cell.stores[0].syntax: cell for cell in cells if cell and cell.stores}.values():
        reads = {load.syntax: load for load in trace.reads if load.cell is cell}
        sides = _two_sides(trace, cell)
        editor = editors.get(cell.stores[0].frame.module)
        if editor and sides and len(reads) > 1 and reads.keys() <= fetches:
            _replace(editor, cell, list(reads.values()), *sides)
    changed = program.with_modules(map(reparsed, editors.values()))
    return None if changed is program else rearranged(changed)


def _given(statement: ast.stmt) -> list[ast.expr]:
    match statement:
        case ast.Assign([ast.Name()], ast.IfExp(_, body, orelse)):
            return [body, orelse]
        case ast.Assign([ast.Name()], value):
            return [value]
    return [ast.Constant(None)]


def _two_sides(trace: Trace, cell: Cell) -> tuple[str, str] | None:
    """The two paths that a name is given, if the function that reads it sets it, and each path has one value."""
    given = [each for store in cell.stores for each in _given(store.at.statement)]
    paths = [*dict.fromkeys(map(dotted_name, given))]
    sources = [load.cell for load in trace.reads if load.syntax in given]
    is_steady = all(source and len(source.stores) == 1 and nodes_in(source.stores[0].value) for source in sources)
    is_local = all(load.frame is cell.owner for load in trace.reads if load.cell is cell)
    match paths:
        case [str(first), str(second)] if is_steady and is_local and all(s.frame is cell.owner for s in cell.stores):
            return first, second
    return None


def _replace(editor: Editor, cell: Cell, reads: list[Load], first: str, second: str) -> None:
    flag = first_free(f"uses_{last_word(ast.parse(first, mode='eval').body).strip('_')}", names_in(editor.module.tree))
    for statement in {store.at.statement for store in cell.stores}:
        sides, value = [dotted_name(each) == first for each in _given(statement)], vars(statement)["value"]
        outcome = str(sides[0])
        if len(set(sides)) > 1:
            test = editor.original(value.test)
            outcome = f"not ({test})" if sides[1] else test if type(value.test) is ast.Compare else f"bool({test})"
        editor.replace(statement, f"{flag} = {outcome}")
    for load in reads:
        choice = f"{first} if {flag} else {second}"
        editor.replace(load.syntax, f"({choice})" if isinstance(load.user, ast.Attribute) else choice)
