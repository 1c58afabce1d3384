"""An assignment that is run once, right after it is built, needs no step: in TensorFlow 2, building it performs it."""

import ast

from migrator.analysis.syntax import statements_above
from migrator.staging.effects import is_deferred
from migrator.staging.model import Run
from migrator.staging.rewrite import Rewrite

ASSIGNMENTS = ("assign", "assign_add", "assign_sub")


def direct_updates(rewrite: Rewrite, runs: list[Run]) -> list[Run]:
    """The runs that are no more than `op = v.assign(...)` and, on the next line, `sess.run(op)`."""
    found = [run for run in runs if _is_direct(rewrite, run)]
    if not found:
        return []
    others = [run for run in runs if run not in found]
    needed = {unit.statement for run in others for unit in run.units} | {run.site.at.statement for run in others}
    for unit in rewrite.plan.links.units.values():
        needed.update(
            earlier.statement for earlier in [*unit.after, *(s.unit for s in unit.inputs.values())] if earlier
        )
    return [run for run in found if needed.isdisjoint([run.units[0].statement, run.site.at.statement])]


def _is_direct(rewrite: Rewrite, run: Run) -> bool:
    site, plan = run.site, rewrite.plan
    if len(run.units) != 1 or run.parameters or site.feed_syntax or site.stage or run.selector or run.checks:
        return False
    unit, statement = run.units[0], site.at.statement
    is_alone = unit.section and len(unit.section.statements) == 1 and not unit.section.built
    is_bare = (
        isinstance(statement, ast.Expr) and statement.value is site.syntax and site.fetch in run.items[0][1].mentions
    )
    if not (is_alone and is_bare and isinstance(unit.statement, ast.Assign)) or unit.inputs or unit.callbacks:
        return False
    computed = plan.layout.computed_in(unit.start, unit.end)
    effects = [node for node in computed if node.effect or node.pulls]
    return (
        [node.syntax for node in effects if node.name in ASSIGNMENTS] == [unit.statement.value]
        and effects == run.fetched
        and not is_deferred(plan.links, effects[0])
        and unit.frame is site.frame
        and next(iter(statements_above(unit.at.module.tree, statement)), None) is unit.statement
    )


def replace_update(rewrite: Rewrite, run: Run) -> None:
    statement, editor = run.units[0].statement, rewrite.editor(run.site.at.module)
    assert isinstance(statement, ast.Assign)
    editor.replace(statement, editor.filled("{}", statement.value))
    editor.remove(run.site.at.statement)
