"""Gives code that edits have left roundabout the form that its author would write."""

import ast

from migrator.analysis.syntax import ATOMS, declared_names, last_word, names_bound_by, names_in, text_of
from migrator.edits.editor import Editor
from migrator.project.module import Module
from migrator.project.trees import nodes_of, nodes_under

OPPOSITES: dict[type[ast.cmpop], str] = {
    ast.Eq: "!=",
    ast.NotEq: "==",
    ast.Is: "is not",
    ast.IsNot: "is",
    ast.In: "not in",
    ast.NotIn: "in",
}


def return_from_inside(editor: Editor, function: ast.FunctionDef | ast.AsyncFunctionDef) -> None:
    """A name that is set last in a scope block, only to be returned after it, goes."""
    match function.body[-2:]:
        case [ast.With() as block, ast.Return(ast.Name(name)) as end] if not _has_comments(editor, block, end.lineno):
            last: ast.stmt = block
            while isinstance(last, ast.With) and all(last_word(each.context_expr) != "suppress" for each in last.items):
                last = last.body[-1]
            match last:
                case ast.Assign([ast.Name(same) as target]) if same == name and last not in editor.changes:
                    if name not in declared_names(function)[0] or _is_captured(function, name):
                        return
                    start = editor.span(target)[0]
                    value = editor.text.index("=", start) + 1
                    editor.replace_span(start, value + (editor.text[value] == " "), "return ")
                    editor.remove(end)


def _is_captured(function: ast.AST, name: str) -> bool:
    inner = (node for node in nodes_under(function) if node is not function)
    closures = (node for node in inner if isinstance(node, ast.Lambda | ast.FunctionDef | ast.GeneratorExp))
    return any(getattr(node, "id", "") == name for closure in closures for node in nodes_under(closure))


def as_a_loop(editor: Editor, function: ast.AST, statement: ast.stmt) -> None:
    """A list of updates is no longer kept, so its comprehension only acts."""
    match statement:
        case ast.Expr(ast.ListComp(ast.Call() as action, [ast.comprehension(target, members, [], 0)]) as listed):
            is_one_line = editor.original(statement) == editor.source_lines[statement.lineno - 1].strip()
            outside = set(nodes_under(function)) - set(nodes_under(listed)) | set(nodes_under(members))
            # A loop's variables outlive it.
            used = {name for node in outside for name in [getattr(node, "id", ""), *names_bound_by(node)]}
            if is_one_line and used.isdisjoint(names_in(target)):
                header = f"for {editor.original(target)} in {editor.original(members)}:"
                margin = editor.indentation(statement) + editor.step
                editor.replace(statement, f"{header}\n{margin}{editor.original(action)}")


def invert_emptied_branches(editor: Editor, before: Module) -> None:
    """Where only the `else` of an `if` has anything left to do, it takes the opposite test."""
    emptied = _doing_nothing(editor.module)
    by_the_author = {text_of(branch.test) for branch in _doing_nothing(before)} if emptied else set()
    for branch in emptied:
        is_chain = branch.orelse[0].col_offset == branch.col_offset
        rest = branch.orelse[0].lineno - 1
        clauses = editor.source_lines[branch.lineno - 1 : rest]
        is_bare = clauses[-1].strip() == "else:" and not any("#" in line for line in clauses)
        if is_bare and not is_chain and text_of(branch.test) not in by_the_author:
            gap = " " * editor.text[editor.span(branch.test)[0] - 1].isalpha()  # As in `if(a) and b:`.
            editor.replace(branch.test, gap + _opposite(editor, branch.test))
            editor.replace_span(editor.line_starts[branch.body[0].lineno - 1], editor.line_starts[rest], "")


def _doing_nothing(module: Module) -> list[ast.If]:
    branches = nodes_of(module.tree, ast.If) if "pass\n" in module.text else []
    return [
        branch
        for branch in branches
        if branch.orelse and [*map(type, branch.body)] == [ast.Pass] and branch.body[0].lineno > branch.test.lineno
        if branch.test.end_lineno == branch.lineno
    ]


def _opposite(editor: Editor, test: ast.expr) -> str:
    match test:
        case ast.UnaryOp(ast.Not(), operand) if not isinstance(operand, ast.NamedExpr):
            return editor.original(operand)
        case ast.Compare(left, [sign], [right]) if type(sign) in OPPOSITES and all(
            isinstance(side, (*ATOMS, ast.Constant)) for side in (left, right)
        ):
            return f"{editor.original(left)} {OPPOSITES[type(sign)]} {editor.original(right)}"
    return f"not {editor.original(test)}" if isinstance(test, ATOMS) else f"not ({editor.original(test)})"


def _has_comments(editor: Editor, above: ast.stmt, last_line: int) -> bool:
    return any("#" in line for line in editor.source_lines[above.end_lineno : last_line])
