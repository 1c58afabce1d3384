"""TensorFlow 2 refuses tensors and variables as keys of dicts and members of sets."""

import ast
from operator import attrgetter

from migrator.analysis.collections import is_set
from migrator.analysis.syntax import argument, dotted_name
from migrator.analysis.trace import Blocker, Occurrence
from migrator.analysis.values import Kind, Node, Sequence, Table, Value, has_only_kind, literal_text, nodes_in
from migrator.project.trees import parents_in
from migrator.staging.layout import Layout
from migrator.staging.rewrite import Rewrite

MAKE_CONTAINERS = frozenset({ast.Dict, ast.DictComp, ast.Set, ast.SetComp, ast.Call})


def apply(rewrite: Rewrite) -> None:
    rewritten = {site.feed_syntax for site in rewrite.trace.sites if site.overrides}
    cases = _cases_as_pairs(rewrite)
    _hash_variables(rewrite, rewritten | cases)
    _require_feeds_in_place(rewrite, cases)


def _require_feeds_in_place(rewrite: Rewrite, cases: set[ast.expr]) -> None:
    """In moved code a placeholder is a tensor, and can't be a key."""
    layout = rewrite.plan.layout
    for syntax, seen in rewrite.trace.values.items():
        for at, value in seen if type(syntax) in (ast.Dict, ast.DictComp) and syntax not in cases else ():
            if any(key.kind is Kind.PLACEHOLDER for key in _hashed(value, syntax)):
                _require_in_place(layout, at, syntax)
    for store in rewrite.trace.writes:
        keys = rewrite.values(store.syntax.slice) if type(store.syntax) is ast.Subscript else ()
        if type(store.cell.owner) is Table and any(has_only_kind(key, Kind.PLACEHOLDER) for key in keys):
            _require_in_place(layout, store.at, store.syntax)


def _require_in_place(layout: Layout, at: Occurrence, feed: ast.AST) -> None:
    if not at.speculative and layout.is_unit(layout.level(at)):
        message = "this feed is built among graph code"
        raise Blocker("MG205", at.module, feed, message, "Build it in a statement of its own.")


def _hash_variables(rewrite: Rewrite, rewritten: set[ast.expr | None]) -> None:
    layout, lookups = rewrite.plan.layout, reversed(rewrite.trace.hashed_variables.items())
    first_uses = {(module, "make_variables_hashable"): lookup for lookup, module in lookups}
    for syntax, seen in rewrite.trace.values.items():
        for at, value in seen if type(syntax) in MAKE_CONTAINERS and syntax not in rewritten else ():
            for key in _hashed(value, syntax):
                is_moved = type(value) is Table and key.kind is Kind.TENSOR and layout.is_unit(layout.level(at))
                # Nothing follows the keys of a dict from one statement to another.
                is_used_up = is_moved and parents_in(at.module.tree)[syntax] in layout.followed_calls
                if key.kind is Kind.VARIABLE or is_used_up or (type(value) is Sequence and _is_summary(key)):
                    use = at.module, "make_variables_hashable" if key.kind is Kind.VARIABLE else "make_tensors_hashable"
                    first_uses[use] = min(syntax, first_uses.get(use, syntax), key=attrgetter("lineno"))
                elif key.kind is Kind.TENSOR and (is_moved or key not in layout.varying or type(value) is Sequence):
                    message = "a tensor is used as a dict key or in a set"
                    raise Blocker("MG204", at.module, syntax, message, "Use its name, or a list, instead.")
    for (module, piece), first in first_uses.items():
        rewrite.call_ahead(module, first, piece)


def _is_summary(node: Node) -> bool:
    """These are only ever merged, so their order in a set doesn't matter."""
    return node.name.startswith("summary.") or literal_text(node.details.get("key")) == "summaries"


def _hashed(value: Value, syntax: ast.AST) -> list[Node]:
    if type(value) is Table and value.syntax is syntax:
        return [key for key in value.entries if isinstance(key, Node)]
    if type(value) is Sequence and value.syntax is syntax:
        return nodes_in(value, ever=True) if is_set(value) else []
    return []


def _one_holds(tests: list[ast.expr | None]) -> bool:
    """Whether at most one can be true, as of `tf.equal(mode, 0)` and `tf.equal(mode, 1)`."""
    answers: dict[object, str | None] = {}
    for test in tests:
        match test:
            case ast.Call(ast.Attribute(attr="equal"), [subject, ast.Constant(int(answer) | str(answer))], []):
                answers[answer] = dotted_name(subject)
    subjects = set(answers.values())
    return len(tests) == 1 or (len(answers) == len(tests) and len(subjects) == 1 and None not in subjects)


def _cases_as_pairs(rewrite: Rewrite) -> set[ast.expr]:
    """Tensors can't be keys, so the branches of `tf.case` become a list. With `exclusive`, their order is free."""
    rewritten: set[ast.expr] = set()
    for call, (module, resolved) in rewrite.resolved_calls.items():
        cases = argument(call, 0, "pred_fn_pairs") if resolved.name == "case" else None
        if cases and any(isinstance(value, Table) for value in rewrite.values(cases)):
            is_exclusive = getattr(argument(call, 2, "exclusive"), "value", False) is True
            if not isinstance(cases, ast.Dict) or None in cases.keys or not (is_exclusive or _one_holds(cases.keys)):
                message = "these cases are in a dict, and were tried in the order of their tensors' names"
                raise Blocker("MG201", module, cases, message, "Give them as a list of pairs.")
            parts = [part for pair in zip(cases.keys, cases.values, strict=True) for part in pair if part]
            editor = rewrite.editor(module)
            editor.replace(cases, editor.filled(f"[{', '.join(['({}, {})'] * len(cases.keys))}]", *parts))
            rewritten.add(cases)
    return rewritten
