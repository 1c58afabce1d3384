"""A new session read the inputs from their start, and left the values of another that was still open alone."""

from migrator.staging.rewrite import Rewrite


def apply(rewrite: Rewrite) -> None:
    for call, module in {each.syntax: each.at.module for each in rewrite.plan.lifetimes.side_sessions}.items():
        rewrite.claimed.add(call)
        rewrite.replaced.add(call)
        rewrite.editor(module).replace(call, f"{rewrite.piece(module, 'variables_put_back')}()")
    sessions = rewrite.plan.lifetimes.reopenings.sessions
    for statement, module in {session.at.statement: session.at.module for session in sessions}.items():
        rewrite.editor(module).change(statement).before.append(f"{rewrite.piece(module, 'rewind_inputs')}()")
