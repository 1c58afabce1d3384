"""NumPy used to make an array of objects from ragged rows, as in `np.array(list(zip(images, labels)))`."""

import ast
import re
from collections.abc import Iterator

from migrator.analysis.axes import axes_of
from migrator.analysis.syntax import (
    argument,
    assigned_value,
    dotted_name,
    imported_path,
    last_word,
    names_in,
    scope_of,
    statement_of,
    top_statement,
)
from migrator.analysis.values import Const, Kind, Object, Sequence, Value, is_opaque, nodes_in, walk
from migrator.edits.editor import TWO_BLANKS, Editor
from migrator.project.module import Module
from migrator.project.trees import nodes_of, nodes_under, parents_in
from migrator.staging.names import first_free
from migrator.staging.rewrite import Rewrite

MAKERS = ("numpy.array", "numpy.asarray", "numpy.copy")
PADS_SEQUENCES = re.compile(r"(?:\bpad_?(?:seq|sent|data|batch)\w*|def pad(?:ding)?)\(")
OWN_FUNCTION = """def {name}(rows):
    try:
        return {maker}(rows)
    except ValueError:  # NumPy used to make an array of objects from rows of different lengths.
        return {maker}(rows, dtype=object)"""


def apply(rewrite: Rewrite) -> None:
    active = rewrite.program.active
    mixed = {row for module in active for row in [*_mixed_rows(module.tree), *_flagged_rows(rewrite, module)]}
    mixed.update(row for module in active for row in _rows_of_results(rewrite, module))

    def is_ragged(rows: ast.expr) -> bool:
        held = (row for value in rewrite.values(rows) for row in walk(value))
        return any(type(row) is Sequence and row.items.exact and row.syntax in mixed for row in held)

    # The analysis does not enter these, and other programs may share them, so they get no support code.
    inert = [module for module in rewrite.program.modules.values() if module not in active]
    takers = [taker for module in inert if mixed for taker in _parameters_made_arrays(module)]
    for module in inert:
        if calls := _plainly_ragged(module):
            _use_own_function(rewrite.editor(module), calls)
    for module in active if rewrite.trace.sites else ():
        _join_numbers_and_rows(rewrite, module)
        plain = [*_plainly_ragged(module), *_with_a_row_per_variable(rewrite, module)]
        for call in nodes_of(module.tree, ast.Call) if mixed or plain else ():
            if call in plain or (_makes_array(module, call) and is_ragged(call.args[0])):
                rewrite.editor(module).replace(call.func, rewrite.piece(module, "array_of_rows"))
            given = (argument(call, index, name) for function, index, name in takers if function == last_word(call))
            for rows in filter(is_ragged, dict.fromkeys(filter(None, given))):
                editor = rewrite.editor(module)
                editor.replace(rows, editor.filled(rewrite.piece(module, "array_of_rows") + "({})", rows))


def _join_numbers_and_rows(rewrite: Rewrite, module: Module) -> None:
    """A list of targets gets a reward in one branch, and a row of a run's result in the other."""
    for call in nodes_of(module.tree, ast.Call) if ".append(" in module.text else ():
        if last_word(call) in ("reshape", "resize") and imported_path(module.tree, call.func).startswith("numpy."):
            listed = (value for rows in call.args[:1] for value in rewrite.values(rows) if type(value) is Sequence)
            added = (store.syntax for rows in listed for store in rows.content.stores)
            members = (each.args[0] for each in added if isinstance(each, ast.Call) and last_word(each) == "append")
            if len({bool(axes_of(*rewrite.values(member))) for member in members}) > 1:
                editor = rewrite.editor(module)
                editor.replace(
                    call.args[0], editor.filled(rewrite.piece(module, "array_of_rows") + "({})", call.args[0])
                )


def _plainly_ragged(module: Module) -> list[ast.Call]:
    """Arrays of zipped rows and, in a module that pads sequences, of lists that may not have been padded yet."""
    pads = PADS_SEQUENCES.search(module.text)
    found = []
    for call in nodes_of(module.tree, ast.Call) if pads or "list(zip(" in module.text else ():
        match call.args if _makes_array(module, call) and last_word(call) != "copy" else None:
            case [ast.Call(ast.Name("list"), [ast.Call(ast.Name("zip"))])]:
                found.append(call)
            case [ast.Name(name)] if pads and not _holds_numbers(scope_of(module.tree, call), name):
                found.append(call)
    return found


def _with_a_row_per_variable(rewrite: Rewrite, module: Module) -> Iterator[ast.Call]:
    """Arrays of a model's weights or gradients, or of something for each of them."""
    fetches = {site.syntax: site.fetch for site in rewrite.trace.sites if not site.stage}
    for call in nodes_of(module.tree, ast.Call) if "array(" in module.text else ():
        rows = assigned_value(module.tree, call.args[0]) if _makes_array(module, call) else call
        listed = rows.generators[0].iter if isinstance(rows, ast.ListComp) else fetches.get(rows)
        lists = (value for value in rewrite.options_of(listed) if type(value) is Sequence) if listed else ()
        if any(node.kind is Kind.VARIABLE or node.name == "gradients" for each in lists for node in nodes_in(each)):
            yield call


def _holds_numbers(scope: ast.AST, name: str) -> bool:
    calls = (node for node in nodes_under(scope) if isinstance(node, ast.Call))
    added = [call.args[0] for call in calls if dotted_name(call.func) == f"{name}.append" and call.args]
    return bool(added) and all(
        type(each) is ast.Constant or last_word(each) in ("len", "int", "float") for each in added
    )


def _use_own_function(editor: Editor, calls: list[ast.Call]) -> None:
    tree = editor.module.tree
    if "def array_of_rows(" in editor.text:  # Another program that imports this module has been converted.
        return
    first = min((top_statement(tree, call) for call in calls), key=lambda statement: statement.lineno)
    maker, name = editor.original(calls[0].func), first_free("array_of_rows", names_in(tree))
    text = OWN_FUNCTION.format(name=name, maker=maker).replace("    ", editor.step)
    editor.change(first).before += [TWO_BLANKS, text, TWO_BLANKS]
    for call in calls:
        editor.replace(call.func, name)


def _mixed_rows(tree: ast.Module) -> Iterator[ast.expr]:
    """What `zip` pairs up, and rows that hold an environment's reward beside other things."""
    yield from (call for call in nodes_of(tree, ast.Call) if last_word(call) == "zip")
    for call in nodes_of(tree, ast.Call):
        match call:  # A transition, made into a row of a replay buffer.
            case ast.Call(ast.Attribute(attr="reshape"), [ast.Call(args=[ast.List([_, _, _, _, *_]) as row]), _]):
                yield from [row] * all(type(each) is ast.Name for each in row.elts)
    for statement in nodes_of(tree, ast.Assign):
        match statement:
            case ast.Assign([ast.Tuple([_, ast.Name(reward), *_])], ast.Call(ast.Attribute(attr="step"))):
                rows: list[ast.List | ast.Tuple] = [*nodes_of(tree, ast.List), *nodes_of(tree, ast.Tuple)]
                yield from (row for row in rows if len(row.elts) > 2 and reward in map(dotted_name, row.elts))


def _flagged_rows(rewrite: Rewrite, module: Module) -> Iterator[ast.expr]:
    """Rows that hold a truth value or None among computed things, as a transition holds whether it was the last."""
    for row in nodes_of(module.tree, ast.List):
        if len(row.elts) > 3 and any(type(each) is not ast.Constant for each in row.elts):
            members = [rewrite.options_of(each) for each in row.elts]
            has_flag = any(held and all(map(_is_flag, held)) for held in members)
            if has_flag and sum(any(map(is_opaque, held)) for held in members) > 1:
                yield row


def _rows_of_results(rewrite: Rewrite, module: Module) -> Iterator[ast.expr]:
    """Rows that are added to a list, and hold results of runs of which some are plainly arrays."""
    for call in nodes_of(module.tree, ast.Call) if ".append(" in module.text else ():
        match call:
            case ast.Call(ast.Attribute(attr="append"), [ast.List(members) | ast.Tuple(members) as row]):
                held = (value for member in members for value in rewrite.options_of(member))
                if len({bool(each.axes) for each in held if type(each) is Object and each.is_fetched}) > 1:
                    yield row


def _is_flag(value: Value) -> bool:
    return type(value) is Const and (value.value is None or type(value.value) is bool)


def _makes_array(module: Module, call: ast.Call) -> bool:
    return len(call.args) == 1 and not call.keywords and imported_path(module.tree, call.func) in MAKERS


def _parameters_made_arrays(module: Module) -> Iterator[tuple[str, int, str]]:
    """Each function's name, with the place and name of a parameter that it only ever sees as an array."""
    for function in nodes_of(module.tree, ast.FunctionDef):
        for index, name in enumerate(each.arg for each in function.args.args if each.arg != "self"):
            uses = [node for node in nodes_under(function) if isinstance(node, ast.Name) and node.id == name]
            reads = sorted((use for use in uses if isinstance(use.ctx, ast.Load)), key=lambda use: use.lineno)
            call = parents_in(module.tree)[reads[0]] if reads else None
            if isinstance(call, ast.Call) and _makes_array(module, call):
                statement = statement_of(module.tree, call)
                is_rebound = statement in function.body and name in map(dotted_name, getattr(statement, "targets", ()))
                if is_rebound or len(reads) == 1:
                    yield function.name, index, name
