"""Hands tensors down to the helpers that read them from globals or attributes."""

import ast

from migrator.analysis.syntax import last_word, nodes_under
from migrator.analysis.trace import Frame
from migrator.analysis.values import Node
from migrator.staging.rewrite import Rewrite
from migrator.writing.code import CodeWriter


def hand_down_tensors(rewrite: Rewrite, code: CodeWriter) -> None:
    """A helper that read a tensor from a global or an attribute gets it as an argument."""
    replaced: set[ast.AST] = set()
    threaded = {thread.load for thread in rewrite.plan.links.threads}
    for thread in rewrite.plan.links.threads:
        load, own = (
            thread.load,
            {node for part in [thread.code.syntax, *thread.code.callbacks] for node in nodes_under(part)},
        )

        def resolve(frame: Frame, thread=thread, own=own) -> str | None:  # type: ignore[no-untyped-def]
            is_own = frame is thread.code.frame or any(scope.syntax in own for scope in frame.scopes())
            return f"\0{thread.key}" if is_own else None

        text = ast.unparse(load.syntax)
        frame = [scope for scope in load.frame.scopes() if scope.start >= thread.code.start][-1]
        name = rewrite.wiring.hand_down(frame, ("read", text), last_word(load.syntax), resolve, load.at)
        if load.syntax not in replaced and name != text:
            replaced.add(load.syntax)
            others = (
                e
                for e in rewrite.trace.events
                if getattr(e, "syntax", None) is load.syntax and e not in threaded and not isinstance(e, Node)
            )
            fallback = any(not event.at.speculative for event in others)
            rewrite.editor(load.frame.module).replace(
                load.syntax, f"({text} if {name} is None else {name})" if fallback else name
            )
    wiring = rewrite.wiring
    for call, arguments in wiring.arguments.items():
        for parameter, given in arguments.items():
            value = (lambda key=given[1:]: code.threaded(key)) if given.startswith("\0") else (lambda text=given: text)
            rewrite.editor(wiring.modules[call]).append(call, lambda p=parameter, v=value: f"{p}={v()}")  # type: ignore[misc]
    wiring.arguments.clear()
