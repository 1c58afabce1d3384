"""Asks for a branch to be rearranged where a step, which runs its units whatever the test said, needs a part of it."""

import ast
from collections import Counter
from collections.abc import Iterable
from itertools import takewhile

from migrator.analysis.definitions import defaults_of
from migrator.analysis.syntax import FUNCTIONS, certainly_assigned, clauses_of, has_call, has_starred, last_word
from migrator.analysis.trace import Frame, Load, Occurrence, Store
from migrator.analysis.values import Object
from migrator.edits.editor import Editor, indent
from migrator.staging.early_inputs import can_test_again
from migrator.staging.layout import Layout
from migrator.staging.requests import CallOnce, Hoist, Prepare, SplitBranches, SplitControls


def request_simpler_branches(layout: Layout, candidates: Iterable[Occurrence]) -> None:
    """Raises `Prepare` for the innermost candidate that can be made to move whole, or to need no branch."""
    for at in sorted(candidates, key=lambda at: -at.start):
        branch = _rearrangeable(layout, at)
        if branch and (request := _cut(layout, at, branch) or _one_call(layout, at, branch)):
            raise Prepare([request])


def request_cut_of_chain(layout: Layout, clause: Occurrence) -> None:
    """Asks for a cut across the whole chain where several `elif`s set one name, and one of them has to come apart."""
    chain = takewhile(lambda at: isinstance(at.statement, ast.If), clause.enclosing())
    head = next((at for at in chain if _rearrangeable(layout, at)), None)
    if head is None or not vars(clause.statement)["orelse"]:
        return
    assert isinstance(head.statement, ast.If)
    if clause.covers(layout.choices.cuts.get(head.statement, -1)) and (request := _cut(layout, head, head.statement)):
        kept = request.staying if isinstance(request, SplitBranches) else frozenset[ast.stmt]()
        blocks = clauses_of(head.statement)[1]
        names = Counter(name for block in blocks for name in certainly_assigned(s for s in block if s in kept))
        if any(count > 1 for count in names.values()):
            raise Prepare([request])


def one_constructor_call(layout: Layout, models: Iterable[Object]) -> CallOnce | None:
    """Two models that the sides of a branch make from one class become one model, whose arguments are chosen."""
    for at in dict.fromkeys(model.born.parent for model in models if model.born):
        if at and (branch := _rearrangeable(layout, at)) and (request := _one_call(layout, at, branch)):
            return request
    return None


def _rearrangeable(layout: Layout, at: Occurrence) -> ast.If | None:
    statement = at.statement
    if not isinstance(statement, ast.If) or at.module.is_on_elif_line(statement):
        return None
    return statement if can_test_again(layout.trace, at, statement) else None


def _cut(layout: Layout, branch: Occurrence, statement: ast.If) -> SplitBranches | SplitControls | Hoist | None:
    """Each half tests the condition for itself, so each can move as a whole."""
    time = layout.choices.cuts.get(statement)
    if time is None:
        return None
    around = [at.statement for at in layout.trace.events[time].at.ancestry()]
    blocks = clauses_of(statement)[1]
    block = next((block for block in blocks if any(member in around for member in block)), [])
    index = next((index for index, member in enumerate(block) if member in around), 0)
    later = block[index or 1 :]
    staying = frozenset(member for each in blocks for member in each if member not in later)
    if later:
        return SplitBranches(branch.module, statement, staying, frozenset())
    return split_controls(layout, block[0], layout.trace.events[time].at) if block else None


def split_controls(layout: Layout, block: ast.stmt, inner: Occurrence) -> SplitControls | Hoist | None:
    """Control dependencies mean the same if a block of them is opened again halfway."""
    match block:
        case ast.With([ast.withitem(ast.Call(callee, [ops], []), None)], [_, _, *_] as body) if (
            last_word(callee) == "control_dependencies"
        ):
            around = {at.statement: at for at in inner.ancestry()}
            events = layout.trace.events[around[block].start : around[block].end] if block in around else []
            read = {e.cell for e in events if type(e) is Load and e.at is around[block]}
            index = next((index for index, member in enumerate(body) if member in around), None)
            if index is not None and has_call(ops):
                return Hoist(around[block].module, ops, "update_ops" if "UPDATE_OPS" in ast.unparse(ops) else "before")
            if index is not None and not any(type(e) is Store and e.cell in read for e in events):
                return SplitControls(around[block].module, block, index or 1)
    return None


def open_again(editor: Editor, request: SplitControls) -> None:
    block = request.syntax
    moved = [editor.moved_text(member) for member in block.body[request.index :]]
    header = f"with {ast.unparse(block.items[0])}:"
    editor.change(block).after.append("\n".join([header, indent("\n".join(moved), editor.step)]))
    for member in block.body[request.index :]:
        editor.remove(member, moved=True)


def _one_call(layout: Layout, branch: Occurrence, statement: ast.If) -> CallOnce | None:
    match statement:
        case ast.If(
            body=[(ast.Expr(ast.Call() as first) | ast.Assign(value=ast.Call() as first)) as one],
            orelse=[(ast.Expr(ast.Call() as second) | ast.Assign(value=ast.Call() as second)) as other],
        ) if not has_starred(first) and not has_starred(second):
            sides = [(first, one), (second, other)]
        case _:
            return None
    if len({tuple(map(ast.dump, [call.func, *getattr(line, "targets", ())])) for call, line in sides}) > 1:
        return None
    called = [frame for call in (first, second) for frame in layout.frames_at[call]]
    if len({frame.syntax for frame in called}) != 1 or len(first.args) != len(second.args):
        return None
    given = [{keyword.arg or "": keyword.value for keyword in call.keywords} for call in (first, second)]
    defaults = _literal_defaults(called[0])
    arguments = [("", *pair) for pair in zip(first.args, second.args, strict=True)]
    for name in given[0] | given[1]:
        taken, otherwise = (side.get(name) or defaults.get(name) for side in given)
        if not taken or not otherwise:
            return None
        arguments.append((name, taken, otherwise))
    is_inert = not any(has_call(value) for _, *values in arguments for value in values)
    return CallOnce(branch.module, statement, tuple(arguments)) if is_inert else None


def _literal_defaults(frame: Frame) -> dict[str, ast.expr]:
    if not isinstance(frame.syntax, FUNCTIONS):
        return {}
    return {name: default for name, default in defaults_of(frame.syntax) if isinstance(default, ast.Constant)}


def call_once(editor: Editor, request: CallOnce) -> None:
    branch, kept = request.syntax, request.syntax.body[0]
    call, texts = vars(kept)["value"], []
    for name, taken, otherwise in request.arguments:
        is_same = ast.dump(taken) == ast.dump(otherwise)
        texts.append(
            f"{name}=" * bool(name) + ast.unparse(taken if is_same else ast.IfExp(branch.test, taken, otherwise))
        )
    targets = "".join(f"{editor.original(target)} = " for target in getattr(kept, "targets", ()))
    margin = f"\n{editor.indentation(branch)}{editor.step}" if call.end_lineno > call.lineno else ""
    listed = margin + f",{margin or ' '}".join(texts)
    editor.replace(branch, f"{targets}{editor.original(call.func)}({listed})")
