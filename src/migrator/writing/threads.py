"""Hands tensors down, as arguments, to the helpers that read them from globals or attributes."""

import ast
from functools import partial

from migrator.analysis.syntax import last_word, own_nodes, text_of
from migrator.analysis.trace import Frame
from migrator.project.trees import nodes_under
from migrator.staging.links import Thread
from migrator.staging.requests import cannot_split
from migrator.staging.rewrite import Rewrite
from migrator.staging.varied_reads import varied_reads
from migrator.staging.wiring import called_by_name
from migrator.writing.code import CodeWriter

# Marks an argument whose variable is known only when the step is written.
LATER = "\0"


def hand_down_tensors(rewrite: Rewrite, code: CodeWriter) -> None:
    wiring = rewrite.wiring
    looked_up = _look_up_inputs(rewrite)
    threads = [thread for thread in rewrite.plan.links.threads if thread.load.syntax not in looked_up]
    threaded = {thread.load for thread in threads}
    loads = rewrite.trace.reads if threads else ()
    also_plain = {load.syntax for load in loads if load not in threaded and not load.at.speculative}
    replaced: set[ast.AST] = set()
    for thread in threads:
        load, text = thread.load, text_of(thread.load.syntax)
        name = wiring.hand_down(
            _helper(thread), ("read", text), last_word(load.syntax), partial(_in_step, thread), load.at
        )
        if name == text and load.syntax in also_plain:
            raise cannot_split(load.at, load.syntax, f"`{text}` is read here both inside and outside of steps")
        if name != text and load.syntax not in replaced:
            replaced.add(load.syntax)
            read = f"({text} if {name} is None else {name})" if load.syntax in also_plain else name
            rewrite.editor(load.frame.module).replace(load.syntax, read)
    for call, arguments in wiring.arguments.items():
        for parameter, given in arguments.items():
            rewrite.editor(wiring.modules[call]).append(call, partial(_argument, code, parameter, given))
    wiring.arguments.clear()
    for function, added in wiring.parameters.items():
        _undeclare(rewrite, function, set(added.values()))


def _undeclare(rewrite: Rewrite, function: ast.FunctionDef | ast.AsyncFunctionDef, parameters: set[str]) -> None:
    """A parameter can't also be declared global."""
    for statement in own_nodes(function.body) if parameters else ():
        if isinstance(statement, ast.Global | ast.Nonlocal) and not parameters.isdisjoint(statement.names):
            editor = rewrite.editor(rewrite.wiring.modules[function])
            if others := [name for name in statement.names if name not in parameters]:
                editor.replace(statement, f"{type(statement).__name__.lower()} {', '.join(others)}")
            else:
                editor.remove(statement)


def _look_up_inputs(rewrite: Rewrite) -> set[ast.AST]:
    """A helper for which no argument would do asks the step for the tensor of a placeholder."""
    threads = rewrite.plan.links.threads
    computed = {thread.load.syntax for thread in threads if thread.code.inputs[thread.key].unit}
    varied = varied_reads(rewrite.plan.links)
    if early := next(
        (each.load for each in threads if each.load.syntax in computed and _is_from_an_earlier_call(each)), None
    ):
        raise cannot_split(early.at, early.syntax, f"`{text_of(early.syntax)}` can't be handed to this lambda")
    if load := next((thread.load for thread in threads if thread.load.syntax in varied & computed), None):
        message = f"`{text_of(load.syntax)}` is a tensor at some calls of this code, and something else at others"
        raise cannot_split(load.at, load.syntax, message, "Pass it to the function as an argument.")
    reads = {
        thread.load.syntax: thread.load.frame.module
        for thread in threads
        if thread.load.syntax not in computed
        and (thread.load.syntax in varied or not _can_get_an_argument(rewrite, thread))
    }
    for read, module in reads.items():
        editor = rewrite.editor(module)
        editor.replace(read, editor.filled(rewrite.piece(module, "step_input") + "({})", read))
    return set(reads)


def _can_get_an_argument(rewrite: Rewrite, thread: Thread) -> bool:
    return not _is_from_an_earlier_call(thread) and rewrite.wiring.can_hand_down(
        _helper(thread), partial(_in_step, thread)
    )


def _is_from_an_earlier_call(thread: Thread) -> bool:
    """A parameter for a lambda goes to the function around it, which may have returned before any step is made."""
    called = called_by_name(_helper(thread))
    return called is not None and called.end <= thread.code.start


def _helper(thread: Thread) -> Frame:
    return [scope for scope in thread.load.frame.scopes() if scope.start >= thread.code.start][-1]


def _in_step(thread: Thread, frame: Frame) -> str | None:
    own = {node for part in [thread.code.syntax, *thread.code.callbacks] for node in nodes_under(part)}
    is_own = frame is thread.code.frame or any(scope.syntax in own for scope in frame.scopes())
    return LATER + thread.key if is_own else None


def _argument(code: CodeWriter, parameter: str, given: str) -> str:
    return f"{parameter}={code.threaded(given.removeprefix(LATER)) if given.startswith(LATER) else given}"
