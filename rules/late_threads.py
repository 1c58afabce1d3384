"""Declines a thread that would call a step by a name which the loop that makes the threads gives to the next one."""

import ast

from migrator.analysis.syntax import block_of, dotted_name, last_word, words
from migrator.analysis.trace import Occurrence
from migrator.staging.requests import cannot_split
from migrator.staging.rewrite import Rewrite
from migrator.staging.wiring import call_stack

HANDS_TO_A_THREAD = words("Thread Timer start start_new_thread submit apply_async")


def apply(rewrite: Rewrite) -> None:
    """The analysis runs a thread's function where the thread is made, but it may start after the loop has ended."""
    for run in (run for run in rewrite.plan.runs if run.site.at.loops() and not run.site.at.speculative):
        called_back = (frame for frame in call_stack(run.site.frame) if frame.call and not frame.direct)
        for frame in (frame for frame in called_back if frame.call and last_word(frame.call) in HANDS_TO_A_THREAD):
            assert frame.caller
            shared = {*frame.scopes(), *(scope for each in call_stack(run.site.frame) for scope in each.scopes())}
            for unit in (unit for unit in run.units if unit.start < frame.start and unit.frame in shared):
                is_rebound = not frame.caller.loops().isdisjoint(unit.at.enclosing()[1:])
                if is_rebound and unit.section and not unit.section.is_method and not _is_joined(frame.caller):
                    message = "a thread runs what this pass of a loop builds, and would get the last pass's instead"
                    raise cannot_split(unit.at, unit.statement, message, "Build it in the thread's object.")


def _is_joined(making: Occurrence) -> bool:
    """Whether the block that makes a thread also waits for its end."""
    names = {f"{dotted_name(target)}.join" for target in getattr(making.statement, "targets", ())}
    calls = (each.value for each in block_of(making.module.tree, making.statement) if isinstance(each, ast.Expr))
    return any(isinstance(call, ast.Call) and dotted_name(call.func) in names and not call.args for call in calls)
