"""Gives each entry of a small dict or list of fetches a run of its own. It is tried last, as it repeats the run.

sess.run(ops[phase])    ->    if phase == "train":
                                  sess.run([loss, train_op])
                              elif phase == "test": ...
"""

import ast

from migrator.analysis.programs import Program
from migrator.analysis.syntax import dotted_name, has_call, text_of
from migrator.analysis.trace import Frame, Load, Trace
from migrator.analysis.values import Const, Container, Sequence, Table, nodes_in
from migrator.edits.editor import Editor, indent
from migrator.project.trees import nodes_under
from migrator.rearranging.inlining import RUNNING
from migrator.rearranging.normal_form import rearranged
from migrator.staging.preparation import can_hoist, reparsed, statement_with

MAX_KEYS = 4


def with_one_run_per_key(program: Program, trace: Trace) -> Program | None:
    """None if no fetch is looked up in such a dict by a name."""
    editors = {module: Editor(module) for module in program.active}
    for statement, site in {site.at.statement: site for site in trace.sites if not site.stage}.items():
        editor = editors.get(site.at.module)
        lookups = (node for node in nodes_under(site.fetch) if type(node) is ast.Subscript)
        picks = [(lookup, keys) for lookup in lookups if (keys := _keys_for(trace, lookup))]
        is_plain = len(picks) == 1 and isinstance(statement, RUNNING) and site.fetch in nodes_under(statement)
        for pick, keys in picks if is_plain else ():
            if editor and editor.owns_lines(statement) and can_hoist(editor.module, pick):
                _spell_out(editor, statement, pick, {key: _entry(trace, editor, pick, key) for key in keys})
    changed = program.with_modules(map(reparsed, editors.values()))
    return None if changed is program else rearranged(changed)


def _keys_for(trace: Trace, pick: ast.Subscript) -> list[object]:
    """The keys of the dict or list, if it holds tensors and its display lists them all."""
    keys: dict[object, None] = {}
    for _, table in trace.values.get(pick.value, ()) if dotted_name(pick.slice) else ():
        if type(table) is Sequence and type(table.syntax) is ast.List and table.items.exact and nodes_in(table):
            is_signed = any(type(key) is Const and key.value == -1 for _, key in trace.values[pick.slice])
            if table.content.stores or is_signed:
                return []
            keys |= dict.fromkeys(range(len(table.items.values)))
            continue
        if type(table) is not Table or type(table.syntax) is not ast.Dict or not nodes_in(table):
            return []
        if any(type(key) is not Const or cell.stores for key, cell in table.entries.items()):
            return []
        keys |= {key.value: None for key in table.entries if type(key) is Const}
    return [*keys] if 1 < len(keys) <= MAX_KEYS else []


def _entry(trace: Trace, editor: Editor, pick: ast.Subscript, key: object) -> str:
    """What the display has under a key, if that means the same at the run. The dict then need not be built."""
    tables = {table for _, table in trace.values[pick.value]}
    match [*tables]:
        case [Container(born, display)] if born.module is editor.module:
            given = _written_under(display, key)
            reads = [load for load in trace.reads if given and load.syntax in nodes_under(given[-1])]
            is_steady = all(load.cell and len(load.cell.stores) == 1 for load in reads)
            frames = (at.frame for at, _ in trace.values[pick])
            if reads and is_steady and not has_call(given[-1]) and all(_sees_alike(each, reads) for each in frames):
                return editor.original(given[-1])
    return f"{editor.original(pick.value)}[{key!r}]"


def _written_under(display: ast.AST, key: object) -> list[ast.expr]:
    if type(display) is ast.Dict:
        pairs = zip(display.keys, display.values, strict=True)
        return [value for each, value in pairs if getattr(each, "value", ...) == key]
    members = vars(display)["elts"]
    return [members[key]] if ast.Starred not in map(type, members) else []


def _sees_alike(frame: Frame, reads: list[Load]) -> bool:
    for read in (read for read in reads if type(read.syntax) is ast.Name):
        name = text_of(read.syntax)
        cell = next((scope.cells[name] for scope in frame.scopes() if name in scope.cells), None)
        if cell is None or [store.value for store in cell.stores] != [read.value]:
            return False
    return True


def _spell_out(editor: Editor, statement: ast.stmt, pick: ast.Subscript, entries: dict[object, str]) -> None:
    name, margin, lines = editor.original(pick.slice), editor.indentation(statement), list[str]()
    for key, entry in entries.items():
        run = statement_with(editor, statement, pick, entry)
        lines += [f"{'elif' if lines else 'if'} {name} == {key!r}:", indent(run, editor.step)]
    lines += ["else:", f"{editor.step}raise {'IndexError' if 0 in entries else 'KeyError'}({name})"]
    editor.replace(statement, indent("\n".join(lines), margin).lstrip())
