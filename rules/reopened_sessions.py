"""Where a new session began to read the inputs from their start, they are rewound."""

from migrator.staging.rewrite import Rewrite


def apply(rewrite: Rewrite) -> None:
    sessions = rewrite.plan.lifetimes.reopenings.sessions
    for statement, module in {session.at.statement: session.at.module for session in sessions}.items():
        rewrite.editor(module).change(statement).before.append(f"{rewrite.piece(module, 'rewind_inputs')}()")
