"""Habits that TensorFlow 2's tensors don't share: `==` as identity, `if tensor`, and `+=` on a variable."""

import ast
import re
from functools import partial

from migrator.analysis.syntax import has_call
from migrator.analysis.trace import Blocker
from migrator.analysis.values import Node, options_but_none
from migrator.edits.editor import Editor
from migrator.edits.spans import Text
from migrator.project.module import Module
from migrator.project.trees import parents_in
from migrator.staging.rewrite import Rewrite


def apply(rewrite: Rewrite) -> None:
    for test, module in rewrite.trace.truth_tests.items():
        _test_presence(rewrite, module, test)
    for statement, module in rewrite.trace.variable_sums.items():
        rewrite.editor(module).replace(statement, partial(_rebinding, rewrite.editor(module), statement))
    for comparison, module in rewrite.trace.comparisons.items():
        if len(comparison.ops) == 1:
            template = _by_identity(rewrite, module, comparison)
            editor = rewrite.editor(module)
            editor.replace(comparison, editor.filled(template, comparison.left, comparison.comparators[0]))
    for search, module in rewrite.trace.searches.items():
        rewrite.editor(module).replace(search, _search_by_identity(rewrite, module, search))


def _test_presence(rewrite: Rewrite, module: Module, test: ast.expr) -> None:
    editor, parent = rewrite.editor(module), parents_in(module.tree)[test]
    is_optional = all(isinstance(each, Node) for value in rewrite.values(test) for each in options_but_none(value))
    template = "({} is not None)" if is_optional else rewrite.piece(module, "is_given") + "({})"
    if not (
        isinstance(parent, ast.BoolOp) and isinstance(parent.op, ast.Or) and _is_used_for_its_value(module, parent)
    ):
        editor.replace(test, editor.filled(template, test))
    elif len(parent.values) == 2 and not has_call(test):
        is_whole = isinstance(parents_in(module.tree)[parent], ast.Assign | ast.Return | ast.keyword)
        choice = f"{{}} if {template.strip('()') if is_optional else template} else {{}}"
        editor.replace(parent, editor.filled(choice if is_whole else f"({choice})", test, test, parent.values[1]))
    else:
        message = "this tests a variable, which TensorFlow 2 does by its value"
        raise Blocker("MG204", module, test, message, "Compare it with None.")


def _is_used_for_its_value(module: Module, choice: ast.expr) -> bool:
    parent = parents_in(module.tree)[choice]
    if isinstance(parent, ast.BoolOp):
        return _is_used_for_its_value(module, parent)
    return not isinstance(parent, ast.UnaryOp) and choice is not getattr(parent, "test", None)


def _with_builtins(rewrite: Rewrite, module: Module, place: ast.AST, template: str) -> str:
    return re.sub(r"\b(id|list|map)\b", lambda found: rewrite.builtin(module, place, found[0]), template)


def _search_by_identity(rewrite: Rewrite, module: Module, search: ast.AST) -> Text:
    editor = rewrite.editor(module)

    def filled(template: str, *parts: ast.expr) -> Text:
        return editor.filled(_with_builtins(rewrite, module, search, template), *parts)

    match search:
        case ast.Compare(left, [operator], [right]):
            sign = "==" if isinstance(operator, ast.Eq) else "!="
            return filled(f"list(map(id, {{}})) {sign} list(map(id, {{}}))", left, right)
        case ast.Call(ast.Attribute(members, "index" | "count" as method), [member]):
            return filled(f"list(map(id, {{}})).{method}(id({{}}))", members, member)
        case ast.Call(ast.Attribute(members, "remove"), [member]) if not has_call(members):
            if isinstance(parents_in(editor.module.tree)[search], ast.Expr):  # A deque has no `pop(index)`.
                return filled("del {}[list(map(id, {})).index(id({}))]", members, members, member)
            return filled("{}.pop(list(map(id, {})).index(id({})))", members, members, member)
    message = "this compares tensors, which TensorFlow 2 does element by element"
    raise Blocker("MG204", editor.module, search, message, "Compare them with `is`.")


def _rebinding(editor: Editor, statement: ast.AugAssign) -> str:
    """`v += 1` made a new tensor, and left the variable as it was."""
    target, value = editor.render(statement.target), editor.render(statement.value)
    operator = editor.text[editor.span(statement.target)[1] :].lstrip().partition("=")[0]
    is_atom = isinstance(statement.value, ast.Name | ast.Attribute | ast.Constant | ast.Call | ast.Subscript)
    return f"{target} = {target} {operator} {value if is_atom else f'({value})'}"


def _by_identity(rewrite: Rewrite, module: Module, comparison: ast.Compare) -> str:
    def is_always_a_tensor(side: ast.expr) -> bool:
        return all(isinstance(option, Node) for option in rewrite.options_of(side))

    operator, left, right = comparison.ops[0], comparison.left, comparison.comparators[0]
    is_negated = isinstance(operator, ast.NotEq | ast.NotIn)
    if isinstance(operator, ast.In | ast.NotIn):
        if is_always_a_tensor(left):
            return _with_builtins(rewrite, module, comparison, f"id({{}}) {'not ' * is_negated}in map(id, {{}})")
        test = rewrite.piece(module, "is_among") + "({}, {})"
    elif ast.unparse(right) == "None" or (is_always_a_tensor(left) and is_always_a_tensor(right)):
        return "({} is not {})" if is_negated else "({} is {})"
    else:
        test = rewrite.piece(module, "is_same") + "({}, {})"
    is_operand = isinstance(parents_in(module.tree)[comparison], ast.BinOp | ast.Compare | ast.Attribute)
    return test if not is_negated else f"(not {test})" if is_operand else f"not {test}"
