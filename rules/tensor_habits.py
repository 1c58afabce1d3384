"""Habits that TensorFlow 2's tensors don't share: `.value` on a dimension, `==` as identity, `+=`, and more."""

import ast
from functools import partial
from operator import attrgetter

from migrator.analysis.collections import is_set
from migrator.analysis.syntax import argument, has_call
from migrator.analysis.trace import Blocker
from migrator.analysis.values import Kind, Node, Role, Sequence, Table, Value, nodes_in, options
from migrator.edits.editor import Editor
from migrator.edits.spans import Text
from migrator.project.module import Module
from migrator.project.trees import parents_in
from migrator.staging.rewrite import Rewrite

MAKERS = frozenset({ast.Dict, ast.DictComp, ast.Set, ast.SetComp, ast.Call})
COMPARES_SIZES = ("assert_is_compatible_with", "is_compatible_with", "merge_with")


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
    for search, module in rewrite.trace.searches.items():
        rewrite.editor(module).replace(search, _search_by_identity(rewrite.editor(module), search))
    _dimension_methods(rewrite)
    rewritten = {site.feed_syntax for site in rewrite.trace.sites if site.overrides}
    rewritten |= _cases_as_pairs(rewrite)
    _hash_variables(rewrite, rewritten)


def _dimension_methods(rewrite: Rewrite) -> None:
    """A size is a plain number, but a shape that holds it still has the methods that compare sizes."""
    for call in [syntax for syntax in rewrite.trace.values if type(syntax) is ast.Call]:
        if not isinstance(call.func, ast.Attribute) or call.func.attr not in COMPARES_SIZES or len(call.args) != 1:
            continue
        seen = rewrite.trace.values.get(call.func.value, [])
        if seen and all(getattr(value, "role", None) is Role.DIMENSION for _, value in seen):
            module = seen[0][0].module
            if call.func.attr == "merge_with" and not isinstance(parents_in(module.tree)[call], ast.Expr):
                message = "`merge_with` is called on a dimension, which is a plain number in TensorFlow 2"
                raise Blocker("MG201", module, call, message, "Merge the shapes instead.")
            template = f"{rewrite.tf(module)}.TensorShape([{{}}]).{call.func.attr}([{{}}])"
            rewrite.editor(module).replace(call, rewrite.editor(module).filled(template, call.func.value, *call.args))


def _hash_variables(rewrite: Rewrite, rewritten: set[ast.expr | None]) -> None:
    """TensorFlow 2 refuses tensors and variables as keys of dicts and members of sets."""
    first_uses: dict[Module, ast.AST] = {}
    for syntax, seen in rewrite.trace.values.items():
        for at, value in seen if type(syntax) in MAKERS and syntax not in rewritten else ():
            for key in _hashed(value, syntax):
                if key.kind is Kind.VARIABLE:
                    first_uses[at.module] = min(syntax, first_uses.get(at.module, syntax), key=attrgetter("lineno"))
                elif key.kind is Kind.TENSOR and (key not in rewrite.plan.layout.varying or type(value) is Sequence):
                    message = "a tensor is used as a dict key or in a set"
                    raise Blocker("MG204", at.module, syntax, message, "Use its name, or a list, instead.")
    for module, use in first_uses.items():
        rewrite.call_ahead(module, use, "make_variables_hashable")


def _hashed(value: Value, syntax: ast.AST) -> list[Node]:
    if type(value) is Table and value.syntax is syntax:
        return [key for key in value.entries if isinstance(key, Node)]
    if type(value) is Sequence and value.syntax is syntax:
        return nodes_in(value, ever=True) if is_set(value) else []
    return []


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


def _search_by_identity(editor: Editor, search: ast.AST) -> Text:
    match search:
        case ast.Compare(left, [operator], [right]):
            sign = "==" if isinstance(operator, ast.Eq) else "!="
            return editor.filled(f"list(map(id, {{}})) {sign} list(map(id, {{}}))", left, right)
        case ast.Call(ast.Attribute(members, "index" | "count" as method), [member]):
            return editor.filled(f"list(map(id, {{}})).{method}(id({{}}))", members, member)
        case ast.Call(ast.Attribute(members, "remove"), [member]) if not has_call(members):
            return editor.filled("{}.pop(list(map(id, {})).index(id({})))", members, members, member)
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
