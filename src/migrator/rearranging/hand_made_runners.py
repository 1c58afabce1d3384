"""Turns a queue that one hand-made runner fills, and one line empties, into the batching stage that it amounts to.

With `None` for its size, such a stage gives single elements.
"""

import ast
from dataclasses import dataclass

from migrator.analysis.syntax import (
    argument,
    dotted_name,
    has_starred,
    last_word,
    names_in,
    scope_of,
    statement_of,
    tensorflow_name,
)
from migrator.edits.editor import Editor
from migrator.project.module import Module
from migrator.project.trees import nodes_of, nodes_under, parents_in
from migrator.staging.preparation import reparsed

QUEUES = {
    "FIFOQueue": ("capacity", "dtypes", "shapes", "names"),
    "PaddingFIFOQueue": ("capacity", "dtypes", "shapes", "names"),
    "RandomShuffleQueue": ("capacity", "min_after_dequeue", "dtypes", "shapes", "names", "seed"),
}
TAKERS = ("dequeue", "dequeue_many", "dequeue_up_to")


@dataclass(frozen=True)
class _Queue:
    statement: ast.Assign
    made: ast.Call
    reads: list[ast.Name]


def with_runners_as_stages(module: Module) -> Module:
    tf = tensorflow_name(module.tree)
    if tf is None or "QueueRunner" not in module.text:
        return module
    editor = Editor(module)
    for statement in nodes_of(module.tree, ast.Assign):
        if isinstance(made := statement.value, ast.Call) and not has_starred(made) and last_word(made.func) in QUEUES:
            _replace_runner(editor, tf, _Queue(statement, made, _reads(module.tree, statement)))
    return reparsed(editor)


def _replace_runner(editor: Editor, tf: str, queue: _Queue) -> None:
    tree = editor.module.tree
    filling, taking = _only_call(tree, queue.reads, "enqueue", "enqueue_many"), _only_call(tree, queue.reads, *TAKERS)
    calls = (parents_in(tree)[read] for read in queue.reads)
    runner = next((call for call in calls if isinstance(call, ast.Call) and last_word(call) == "QueueRunner"), None)
    if not (filling and taking and runner and len(queue.reads) == 3 and _runs_only(tree, runner, filling)):
        return
    stage, starts = _stage(editor, tf, queue.made, filling, taking), _starts(tree, runner)
    going = dict.fromkeys(statement_of(tree, call) for call in (queue.made, filling, runner))
    if stage and starts and _can_move(tree, [queue.made, filling], taking) and all(map(editor.owns_lines, going)):
        editor.replace(taking, stage)
        for start in starts:
            if last_word(start) == "create_threads":
                given = [argument(start, 0, "sess"), argument(start, 1, "coord")]
                started = ", ".join(editor.original(each) for each in given if each)
                editor.replace(start, f"{tf}.train.start_queue_runners({started})")
            else:
                going[statement_of(tree, start)] = None
        for statement in going:
            editor.remove(statement)


def _reads(tree: ast.Module, statement: ast.Assign) -> list[ast.Name]:
    """Where the name that a statement sets is read; nowhere if something else may set it."""
    match statement.targets:
        case [ast.Name(name)]:
            nodes = nodes_under(scope_of(tree, statement))
            uses = [node for node in nodes if isinstance(node, ast.Name) and node.id == name]
            reads = [use for use in uses if isinstance(use.ctx, ast.Load)]
            is_shared = any(isinstance(node, ast.Global | ast.Nonlocal) and name in node.names for node in nodes)
            return reads if len(reads) == len(uses) - 1 and not is_shared else []
    return []


def _only_call(tree: ast.Module, reads: list[ast.Name], *methods: str) -> ast.Call | None:
    parents = parents_in(tree)
    named = [method for method in map(parents.get, reads) if getattr(method, "attr", "") in methods]
    call = parents[named[0]] if len(named) == 1 and named[0] else None
    return call if isinstance(call, ast.Call) and call.func is named[0] and not has_starred(call) else None


def _runs_only(tree: ast.Module, runner: ast.Call, filling: ast.Call) -> bool:
    """Whether each thread of a runner does `filling`, and nothing else does."""
    match argument(runner, 1, "enqueue_ops"):
        case ast.List([operation]) | ast.BinOp(ast.List([operation]), ast.Mult()) | ast.ListComp(operation):
            holder = parents_in(tree)[filling]
            is_named = isinstance(holder, ast.Assign) and _reads(tree, holder) == [operation]
            return (operation is filling or is_named) and len(runner.args) + len(runner.keywords) == 2
    return False


def _starts(tree: ast.Module, runner: ast.Call) -> list[ast.Call]:
    """The calls that register or start a runner; none if anything else is done with it."""
    parents = parents_in(tree)
    holder = parents[runner]
    found: list[ast.Call] = []
    for use in _reads(tree, holder) if isinstance(holder, ast.Assign) else [runner]:
        user, outer = parents[use], parents[parents[use]]
        if isinstance(user, ast.Call) and last_word(user) == "add_queue_runner" and isinstance(outer, ast.Expr):
            found.append(user)
        elif isinstance(outer, ast.Call) and use is not runner and _starts_threads(outer):
            found.append(outer)
        else:
            return []
    return found


def _starts_threads(call: ast.Call) -> bool:
    return last_word(call) == "create_threads" and getattr(argument(call, 3, "start"), "value", None) is True


def _can_move(tree: ast.Module, calls: list[ast.Call], taking: ast.Call) -> bool:
    """Whether the arguments of `calls` mean the same at `taking`, which is executed just as often."""
    parents = parents_in(tree)

    def home(node: ast.AST) -> tuple[ast.AST, bool]:
        plain = (ast.With, ast.Assign, ast.Expr, ast.Return, ast.Call, ast.keyword, ast.List, ast.Tuple, ast.BinOp)
        while isinstance(parents[node], plain):
            node = parents[node]
        return parents[node], node in getattr(parents[node], "orelse", [])

    stores = [
        (last_word(node), node.lineno)
        for node in nodes_under(home(taking)[0])
        if isinstance(node, ast.Name | ast.Attribute) and isinstance(node.ctx, ast.Store)
    ]
    end = statement_of(tree, taking).lineno
    for call in calls:
        first, last = sorted([statement_of(tree, call).lineno, end])
        read = {name for given in [*call.args, *call.keywords] for name in names_in(given)}
        if home(call) != home(taking) or any(name in read and first <= line < last for name, line in stores):
            return False
    return True


def _stage(editor: Editor, tf: str, made: ast.Call, filling: ast.Call, taking: ast.Call) -> str | None:
    kind, method = last_word(made), last_word(taking)
    given = {name: node for index, name in enumerate(QUEUES[kind]) if (node := argument(made, index, name))}
    values, size = argument(filling, 0, "vals"), argument(taking, 0, "n") if method != "dequeue" else None
    if not values or "names" in given or "dtypes" not in given or not (dotted_name(made.func) or "").startswith(tf):
        return None
    tensors, dtypes = (getattr(listed, "elts", [listed]) for listed in (values, given["dtypes"]))
    may_be_listed = isinstance(given["dtypes"], ast.Name | ast.ListComp)  # How many there are is not in the text.
    if len(tensors) != len(dtypes) or may_be_listed:
        return None
    pairs = zip(map(editor.original, tensors), map(editor.original, dtypes), strict=True)
    parts = [f"[{', '.join(f'{tf}.convert_to_tensor({tensor}, {dtype})' for tensor, dtype in pairs)}]"]
    parts.append(editor.original(size) if size else "None")
    parts += [f"{name}={editor.original(node)}" for name, node in given.items() if name != "dtypes"]
    flags = {
        "enqueue_many": last_word(filling) == "enqueue_many",
        "dynamic_pad": kind == "PaddingFIFOQueue",
        "allow_smaller_final_batch": method == "dequeue_up_to",
    }
    parts += [f"{flag}=True" for flag, is_set in flags.items() if is_set]
    return f"{tf}.train.{'shuffle_batch' if kind == 'RandomShuffleQueue' else 'batch'}({', '.join(parts)})"
