"""Runs that only take the next element of an input need no step, and often no `while` loop."""

import ast

from migrator.analysis.syntax import dotted_name, own_nodes, path_root
from migrator.analysis.values import Kind, ancestors, has_kind
from migrator.edits.editor import dedent
from migrator.project.trees import parents_in
from migrator.staging.model import Run
from migrator.staging.rewrite import Rewrite
from migrator.staging.wiring import View
from migrator.writing.elements import restoring
from migrator.writing.fetches import unpacking_targets
from migrator.writing.hosts import owner_thing
from migrator.writing.stages import needs_keys


def is_plain_pull(rewrite: Rewrite, run: Run) -> bool:
    """Whether the run fetches exactly what one `get_next` or source gives, from an iterator that it can see."""
    if len(run.units) != 1 or run.parameters or run.checks or run.selector or run.site.stage or run.site.feed_syntax:
        return False
    unit = run.units[0]
    statement, fetch = unit.statement, run.site.fetch
    if not isinstance(statement, ast.Assign) or not unit.section or any(slot.kept for slot in unit.outputs.values()):
        return False
    target = statement.targets[0]
    targets = list(target.elts) if isinstance(target, ast.Tuple | ast.List) else [target]
    if unit.source and unit.source.reader and not needs_keys(rewrite.plan, unit.source):
        target, targets = targets[1], targets[1:]
    given = [unit.outputs.get(unit.mentions.get(node, "")) for node in targets]
    fetched = [code.inputs.get(code.mentions.get(item.syntax, "")) for item, code in run.items]
    same_shape = bool(unpacking_targets(run)) if targets != [target] else run.items[0][0].syntax is fetch
    if given != fetched or None in given or not same_shape:
        return False
    if unit.source:
        user = parents_in(run.site.frame.module.tree)[run.site.syntax]
        is_list = targets == [target] and (
            not isinstance(user, ast.Assign) or bool(restoring(rewrite, unit.source, user.targets[0]))
        )
        return (
            not is_list
            and rewrite.wiring.direct(owner_thing(unit), View(run.site.frame, run.site.time), dry_run=True) is not None
        )
    return _is_local_get_next(rewrite, run)


def _is_local_get_next(rewrite: Rewrite, run: Run) -> bool:
    unit = run.units[0]
    assert isinstance(unit.statement, ast.Assign) and unit.section
    match unit.statement.value:
        case ast.Call(func=ast.Attribute(value=ast.Name() as iterator, attr="get_next"), args=[]):
            is_alone = len(unit.section.statements) == 1 and len(rewrite.plan.users[unit.statement]) == 1
            is_steady = not unit.built and not unit.inputs and unit.statement not in rewrite.plan.replay.snapshots
            return (
                is_alone
                and is_steady
                and run.site.frame is unit.frame
                and all(has_kind(v, Kind.ITERATOR) for v in rewrite.values(iterator))
            )
    return False


def replace_pull(rewrite: Rewrite, run: Run) -> None:
    site, unit = run.site, run.units[0]
    editor = rewrite.editor(site.frame.module)
    assert isinstance(unit.statement, ast.Assign)
    root = (
        None if unit.source else next(node for node in own_nodes([unit.statement.value]) if isinstance(node, ast.Name))
    )
    iterator = root.id if root else rewrite.wiring.reach(owner_thing(unit), View(site.frame, site.time), site.at)
    to_numpy = rewrite.piece(editor.module, "to_numpy")
    is_python_iterator = root is None or all(getattr(value, "name", "") == "one_shot" for value in rewrite.values(root))
    is_python_iterator &= (
        not any(rewrite.attributes(Kind.ITERATOR, "string_handle", "output_types", "output_shapes")) or root is None
    )
    elements = f"{rewrite.builtin(editor.module, site.syntax, 'map')}({to_numpy}, {iterator})"
    if not (is_python_iterator and _as_for_loop(rewrite, run, elements)):
        editor.replace(site.syntax, f"{to_numpy}({iterator}.get_next())")


def _as_for_loop(rewrite: Rewrite, run: Run, elements: str) -> bool:
    """`try: while True: x = run(...) ... except OutOfRangeError: done` is `for x in ...` and then `done`."""
    site = run.site
    editor, parents = rewrite.editor(site.frame.module), parents_in(site.frame.module.tree)
    first = parents[site.syntax]
    loop = parents.get(first)
    guard = parents.get(loop) if loop else None
    match first, loop, guard:
        case ast.Assign(targets=[target]), ast.While(test=test, body=[start, _, *_], orelse=[]), ast.Try(
            body=[only], handlers=[handler], orelse=[]
        ):
            if (
                start is not first
                or only is not loop
                or handler.name
                or not (dotted_name(handler.type or test) or "").endswith("OutOfRangeError")
            ):
                return False
        case _:
            return False
    assert isinstance(loop, ast.While) and isinstance(guard, ast.Try)
    others = (
        other
        for other in rewrite.plan.runs
        if other.site.syntax is not site.syntax and any(at.statement is loop for at in other.site.at.ancestry())
    )
    pulls_again = any(node.pulls for other in others for item, _ in other.items for node in ancestors(item.nodes))
    jumps = any(
        isinstance(node, ast.Break | ast.Continue | ast.Return) for node in own_nodes([*loop.body, *handler.body])
    )
    chores = all(_is_chore(rewrite, statement) for statement in guard.finalbody)
    if (
        editor.render(test) != "True"
        or pulls_again
        or jumps
        or not chores
        or not all(map(editor.owns_lines, [first, *handler.body]))
    ):
        return False

    def text() -> str:
        prefix = editor.indentation(guard)
        body = editor.render_span(editor.line_starts[first.end_lineno or 0], editor.line_starts[loop.end_lineno or 0])
        after = [editor.moved_text(s) for s in handler.body if not isinstance(s, ast.Pass) and not editor.is_void(s)]
        comment = editor.moved_text(first, "").strip().replace("\n", "  ")
        header = f"for {editor.render(target)} in {elements}:" + f"  {comment}" * bool(comment)
        lines = [header, dedent(body, editor.indentation(loop)).rstrip("\n"), *after]
        return "\n".join(lines).replace("\n", "\n" + prefix).replace(f"\n{prefix}\n", "\n\n")

    editor.replace(guard, text)
    editor.rewritten.add(guard)
    return True


def _is_chore(rewrite: Rewrite, statement: ast.stmt) -> bool:
    """A call on a coordinator or session that is gone."""
    root = (
        path_root(statement.value.func)
        if isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Call)
        else None
    )
    return root is not None and all(value in rewrite.plan.lifetimes.erased for value in rewrite.values(root))
