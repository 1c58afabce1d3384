"""Habits that TensorFlow 2's tensors don't share: `.value` on a dimension, `==` as identity, `+=`, and more."""

import ast
from functools import partial

from migrator.analysis.syntax import argument
from migrator.analysis.trace import Blocker
from migrator.analysis.values import Kind, Node, Table, options
from migrator.edits.editor import Editor
from migrator.project.module import Module
from migrator.project.trees import parents_in
from migrator.staging.rewrite import Rewrite

DICT_MAKERS = frozenset({ast.Dict, ast.DictComp, ast.Call})


def apply(rewrite: Rewrite) -> None:
    for attribute, module in rewrite.trace.dimension_values.items():
        rewrite.editor(module).replace(attribute, partial(rewrite.editor(module).render, attribute.value))
    for test, module in rewrite.trace.truth_tests.items():
        rewrite.editor(module).replace(test, rewrite.editor(module).filled("({} is not None)", test))
    for statement, module in rewrite.trace.variable_sums.items():
        rewrite.editor(module).replace(statement, partial(_rebinding, rewrite.editor(module), statement))
    for comparison, module in rewrite.trace.comparisons.items():
        if len(comparison.ops) == 1:
            template = _by_identity(rewrite, module, comparison)
            editor = rewrite.editor(module)
            editor.replace(comparison, editor.filled(template, comparison.left, comparison.comparators[0]))
    rewritten = {site.feed_syntax for site in rewrite.trace.sites if site.overrides}
    rewritten |= _cases_as_pairs(rewrite)
    for syntax, seen in rewrite.trace.values.items():
        for at, value in seen if type(syntax) in DICT_MAKERS and syntax not in rewritten else ():
            if type(value) is not Table or value.syntax is not syntax:
                continue
            fixed = [
                key
                for key in value.entries
                if isinstance(key, Node)
                and key.kind in (Kind.VARIABLE, Kind.TENSOR)
                and key not in rewrite.plan.layout.varying
            ]
            if fixed:
                raise Blocker(
                    "MG204",
                    at.module,
                    syntax,
                    "a variable or constant is used as a dict key",
                    "Key the dict by a name instead.",
                )


def _cases_as_pairs(rewrite: Rewrite) -> set[ast.expr]:
    """Tensors can't be keys, so the branches of `tf.case` become a list. With `exclusive`, their order is free."""
    rewritten: set[ast.expr] = set()
    for call, (module, resolved) in rewrite.resolved_calls.items():
        cases = argument(call, 0, "pred_fn_pairs") if resolved.name == "case" else None
        if cases and any(isinstance(value, Table) for value in rewrite.values(cases)):
            is_exclusive = getattr(argument(call, 2, "exclusive"), "value", False) is True
            if not isinstance(cases, ast.Dict) or None in cases.keys or not (is_exclusive or len(cases.keys) == 1):
                message = "these cases are in a dict, and were tried in the order of their tensors' names"
                raise Blocker("MG201", module, cases, message, "Give them as a list of pairs.")
            parts = [part for pair in zip(cases.keys, cases.values, strict=True) for part in pair if part]
            editor = rewrite.editor(module)
            editor.replace(cases, editor.filled(f"[{', '.join(['({}, {})'] * len(cases.keys))}]", *parts))
            rewritten.add(cases)
    return rewritten


def _rebinding(editor: Editor, statement: ast.AugAssign) -> str:
    """`v += 1` made a new tensor, and left the variable as it was."""
    target, value = editor.render(statement.target), editor.render(statement.value)
    operator = editor.text[editor.span(statement.target)[1] :].lstrip().partition("=")[0]
    is_atom = isinstance(statement.value, ast.Name | ast.Attribute | ast.Constant | ast.Call | ast.Subscript)
    return f"{target} = {target} {operator} {value if is_atom else f'({value})'}"


def _by_identity(rewrite: Rewrite, module: Module, comparison: ast.Compare) -> str:
    def is_always_a_tensor(side: ast.expr) -> bool:
        return all(isinstance(option, Node) for value in rewrite.values(side) for option in options(value))

    operator, left, right = comparison.ops[0], comparison.left, comparison.comparators[0]
    is_negated = isinstance(operator, ast.NotEq | ast.NotIn)
    if isinstance(operator, ast.In | ast.NotIn):
        if is_always_a_tensor(left):
            return f"id({{}}) {'not in' if is_negated else 'in'} map(id, {{}})"
        test = f"any({rewrite.piece(module, 'is_same')}({{}}, member) for member in {{}})"
    elif ast.unparse(right) == "None" or (is_always_a_tensor(left) and is_always_a_tensor(right)):
        return "({} is not {})" if is_negated else "({} is {})"
    else:
        test = rewrite.piece(module, "is_same") + "({}, {})"
    is_operand = isinstance(parents_in(module.tree)[comparison], ast.BinOp | ast.Compare | ast.Attribute)
    return test if not is_negated else f"(not {test})" if is_operand else f"not {test}"
