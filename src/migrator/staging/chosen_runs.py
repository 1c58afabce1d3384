"""Runs whose fetch Python chooses. Each tensor that may be chosen becomes a step of the same name."""

import ast

from migrator.project.trees import parents_in
from migrator.staging.model import Run, Slot
from migrator.staging.requests import cannot_split


def without_first_choices(runs: list[Run]) -> list[Run]:
    """A loop that switches its fetch knows it at the first pass. The choice at the later ones covers that pass too."""
    chosen = {(run.site.syntax, run.site.frame, frozenset(run.fetched)) for run in runs if run.selector}
    if not chosen:
        return runs
    return [
        run for run in runs if run.selector or (run.site.syntax, run.site.frame, frozenset(run.fetched)) not in chosen
    ]


def require_one_step_per_choice(runs: list[Run]) -> None:
    """A step takes the name of the tensor that may be chosen, so all runs that choose it have to be alike."""
    shapes: dict[Slot, object] = {}
    for run in (run for run in runs if run.selector):
        assert run.selector
        is_unread = type(parents_in(run.site.frame.module.tree)[run.site.syntax]) is ast.Expr
        layout = [None if run.selector in code.inputs.values() else fetch.nodes for fetch, code in run.items]
        shape = (
            layout,
            run.parameters,
            type(run.site.fetch) if layout[1:] else run.site.fetch is run.items[0][0].syntax,
            is_unread,
        )
        if shapes.setdefault(run.selector, shape) != shape:
            message = "what is chosen here at run time is also fetched by a run of another kind"
            raise cannot_split(run.site.at, run.site.syntax, message, "Choose between whole runs with an `if`.")
