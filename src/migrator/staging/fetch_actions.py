"""Asks for a run or a draw inside a fetch, as in `sess.run(ops[next(order)])`, to be made ahead of that run.

A fetch is worked out in its step's trace: after the feeds, perhaps twice, and where a run would give no values.
"""

import ast
from collections.abc import Iterator

from migrator.analysis.syntax import has_call, last_word
from migrator.analysis.trace import Frame, Mark, Note, Site, Trace
from migrator.analysis.values import nodes_in
from migrator.project.trees import nodes_under, parents_in
from migrator.staging.preparation import can_hoist
from migrator.staging.requests import Hoist, Preparation, cannot_split


def actions_in_fetches(trace: Trace) -> list[Preparation]:
    sites = (site for site in trace.sites if not site.stage and has_call(site.fetch))
    found = [each for site in sites if any(f.nodes for f in site.fetches) for each in _actions_of(trace, site)]
    # The inner ones come with the call around them.
    return [each for each in found if not any(each.syntax in nodes_under(other.syntax)[1:] for other in found)]


def _actions_of(trace: Trace, site: Site) -> Iterator[Preparation]:
    start, end, module = site.fetches[0].start, site.fetches[-1].end, site.at.module
    actions: list[Site | Note] = [note for note in trace.notes_in(start, end) if note.mark is Mark.IMPURE]
    actions += [other for other in trace.sites if not other.stage and start <= other.time <= end and other is not site]
    for action in actions:
        call, is_run = _call_in(site, action.frame, action.syntax), type(action) is Site
        is_key = call and type(parents_in(site.frame.module.tree)[call]) is ast.Subscript
        if not call or not (is_run or is_key or site.feeds):
            continue
        is_plain = not any(nodes_in(value) for value in trace.values_at(call, site.at))
        if is_plain and site.frame is site.at.frame and can_hoist(module, call):
            yield Hoist(module, call, "choice" if is_key else _name_for(call))
        elif is_run and not site.at.speculative:
            message = "this fetch is worked out with a run of its own"
            raise cannot_split(site.at, site.fetch, message, "Do that in a statement before the run.")


def _call_in(site: Site, frame: Frame | None, syntax: ast.AST | None) -> ast.Call | None:
    """The call in the fetch's own text that leads to an action."""
    while frame and frame is not site.frame:
        syntax, frame = frame.call, frame.calling_frame
    return syntax if frame and type(syntax) is ast.Call and syntax in nodes_under(site.fetch) else None


def _name_for(call: ast.Call) -> str:
    is_run = last_word(call) in ("run", "eval")
    subject = call.args[0] if last_word(call) == "run" and call.args else getattr(call.func, "value", call)
    return f"{last_word(subject if is_run else call).strip('_')}_value"
