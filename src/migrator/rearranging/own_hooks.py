"""Spells out what a monitored session does with the program's own hooks, so that their fetches join its runs.

with MonitoredTrainingSession(hooks=[Logger()]) as sess:       logger = Logger()
    sess.run(train_op)                                    ->   logger.begin()
                                                               with MonitoredTrainingSession(hooks=[]) as sess:
                                                                   _, results = sess.run([train_op, loss])
                                                                   logger.after_run(sess, results)
"""

import ast
import re
from dataclasses import dataclass

from migrator.analysis.syntax import (
    argument,
    assigned_value,
    declared_names,
    has_starred,
    last_word,
    leaves_early,
    names_in,
    own_nodes,
    scope_of,
    statement_of,
)
from migrator.edits.editor import Editor, dedent
from migrator.project.module import Module
from migrator.project.trees import nodes_of, nodes_under, parents_in
from migrator.rearranging.monitored_blocks import hooks_of, runs_in, session_call
from migrator.staging.preparation import fresh_name, reparsed

# For each method, what it may read of each of its parameters. None allows any use.
PARAMETERS: dict[str, list[set[str] | None]] = {
    "begin": [],
    "after_create_session": [None, set()],
    "before_run": [{"request_stop", "session"}],
    "after_run": [{"request_stop", "session"}, {"results"}],
    "end": [set()],
}


@dataclass(frozen=True)
class _Hook:
    """`request` is the `SessionRunArgs` that it returns, and `member` the expression that the list of hooks holds."""

    cls: ast.ClassDef
    methods: dict[str, ast.FunctionDef]
    request: ast.Call | None
    member: ast.expr


def with_hooks_spelled_out(module: Module) -> Module:
    editor = Editor(module)
    classes = nodes_of(module.tree, ast.ClassDef) if "SessionRunHook" in module.text else []
    classes = [cls for cls in classes if list(map(last_word, cls.bases)) == ["SessionRunHook"]]
    blocks = [block for block in nodes_of(module.tree, ast.With) if session_call(block)] if classes else []
    if len(blocks) == 1 and (runs := runs_in(editor, blocks[0])):
        members = hooks_of(module.tree, blocks[0])
        hooks = [hook for member in members for cls in classes if (hook := _hook(module.tree, cls, member, blocks[0]))]
        feeds = (argument(run, 1, "feed_dict") for run in runs)
        adds_feeds = any(hook.request and argument(hook.request, 1, "feed_dict") for hook in hooks)
        can_feed = not adds_feeds or all(feed is None or isinstance(feed, ast.Dict) for feed in feeds)
        if can_feed and len(hooks) == len({hook.cls for hook in hooks}) == len(classes):
            _spell_out(editor, blocks[0], hooks, runs)
    return reparsed(editor)


def _hook(tree: ast.Module, cls: ast.ClassDef, member: ast.expr, block: ast.With) -> _Hook | None:
    """None unless the member is the class's only instance, and its methods use no more than can be spelled out."""
    made = assigned_value(tree, member)
    own = set(nodes_under(cls))
    uses = [node for node in nodes_of(tree, ast.Name) if node.id == cls.name and node not in own]
    if uses != [getattr(made, "func", None)] or re.search(r"super\([\w, ]*\)\.(?!__init__)", ast.unparse(cls)):
        return None
    methods = {each.name: each for each in cls.body if isinstance(each, ast.FunctionDef) and each.name in PARAMETERS}
    if not all(_uses_only_known_parts(tree, method) for method in methods.values()):
        return None
    if "end" in methods and leaves_early(block):
        return None
    before = methods.get("before_run")
    results = [node for node in own_nodes(before.body) if isinstance(node, ast.Return) and node.value] if before else []
    match results:
        case []:
            return _Hook(cls, methods, None, member)
        case [ast.Return(ast.Call() as request)] if before and results[0] is before.body[-1]:
            return _Hook(cls, methods, request, member) if _can_move(tree, request, before, block) else None
    return None


def _uses_only_known_parts(tree: ast.Module, method: ast.FunctionDef) -> bool:
    names, allowed = [parameter.arg for parameter in method.args.args[1:]], PARAMETERS[method.name]
    return len(names) == len(allowed) and all(
        parts is None or getattr(parents_in(tree)[node], "attr", None) in parts
        for name, parts in zip(names, allowed, strict=True)
        for node in nodes_under(method)
        if type(node) is ast.Name and node.id == name
    )


def _can_move(tree: ast.Module, request: ast.Call, method: ast.FunctionDef, block: ast.With) -> bool:
    """Whether the fetches and feeds mean the same at the runs."""
    fetch, feed = argument(request, 0, "fetches"), argument(request, 1, "feed_dict")
    if last_word(request) != "SessionRunArgs" or has_starred(request) or fetch is None:
        return False
    if len([*request.args, *request.keywords]) != 1 + isinstance(feed, ast.Dict):
        return False
    read = {name for part in filter(None, [fetch, feed]) for name in names_in(part)} - {method.args.args[0].arg}
    home, place = scope_of(tree, parents_in(tree)[method]), scope_of(tree, block)
    hidden = declared_names(place)[0] if isinstance(place, ast.FunctionDef) and place is not home else frozenset[str]()
    return (home is place or home is tree) and read.isdisjoint(declared_names(method)[0] | hidden)


def _spell_out(editor: Editor, block: ast.With, hooks: list[_Hook], runs: list[ast.Call]) -> None:
    taken: dict[ast.AST, set[str]] = {}
    session = last_word(block.items[0].optional_vars or block)
    names = {hook.cls: _take_out(editor, hook, taken) for hook in hooks}

    def calls(method: str, arguments: str) -> list[str]:
        called = (hook for hook in hooks if method in hook.methods and not _only_requests(hook, method))
        return [f"{names[hook.cls]}.{method}({arguments})" for hook in called]

    editor.change(block).before += calls("begin", "")
    editor.change(block.body[0]).before += calls("after_create_session", f"{session}, None")
    editor.change(block).after += calls("end", "None")
    asking = [hook for hook in hooks if hook.request]
    results = {hook.cls: fresh_name(editor, runs[0], ["results"], taken) for hook in asking}
    for run in runs:
        after = [
            f"{names[hook.cls]}.after_run({session}, {results.get(hook.cls)})"
            for hook in hooks
            if "after_run" in hook.methods
        ]
        lines = [_joint_run(editor, run, [(hook, names[hook.cls]) for hook in asking], [*results.values()], taken)]
        editor.change(statement_of(editor.module.tree, run)).before += [*calls("before_run", session), *lines, *after]
    for hook in hooks:
        _make_plain(editor, hook)


def _only_requests(hook: _Hook, method: str) -> bool:
    function = hook.methods[method]
    return method == "before_run" and bool(hook.request) and len(function.body) == 1 + bool(ast.get_docstring(function))


def _take_out(editor: Editor, hook: _Hook, taken: dict[ast.AST, set[str]]) -> str:
    """Takes a hook from the list, and returns its name."""
    member, holder = hook.member, parents_in(editor.module.tree)[hook.member]
    statement = statement_of(editor.module.tree, member)
    name = last_word(member)
    if not isinstance(member, ast.Name):
        name = fresh_name(editor, member, [re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name).strip("_").lower(), "hook"], taken)
        editor.change(statement).before.append(f"{name} = {_text(editor, member)}")
    if isinstance(holder, ast.List):
        editor.drop(holder, member)
    else:
        editor.remove(statement)
    return name


def _text(editor: Editor, part: ast.expr) -> str:
    return dedent(editor.original(part), editor.indentation(statement_of(editor.module.tree, part)))


def _joint_run(
    editor: Editor, run: ast.Call, asking: list[tuple[_Hook, str]], results: list[str], taken: dict[ast.AST, set[str]]
) -> str:
    """The run with the hooks' fetches and feeds, as a statement of its own. The old statement takes its result."""
    feed = argument(run, 1, "feed_dict")
    fetches, entries = [_text(editor, run.args[0])], []
    for hook, name in asking:
        assert hook.request
        own = re.compile(rf"(?<![.\w'\"]){hook.methods['before_run'].args.args[0].arg}\b")
        parts = (argument(hook.request, 0, "fetches"), argument(hook.request, 1, "feed_dict"))
        fetch, *fed = (own.sub(name, ast.unparse(part)) for part in parts if part)
        fetches.append(fetch)
        entries += [table[1:-1] for table in fed]
    if entries:
        given = [f"{{{', '.join(filter(None, [ast.unparse(feed)[1:-1] if feed else '', *entries]))}}}"]
    else:
        given = [_text(editor, feed)] if feed else []
    statement = statement_of(editor.module.tree, run)
    target = "_" if isinstance(statement, ast.Expr) and statement.value is run else ""
    if target:
        editor.remove(statement)
    else:
        editor.replace(run, target := fresh_name(editor, run, ["fetched"], taken))
    listed = f"[{', '.join(fetches)}]" if results else fetches[0]
    return f"{', '.join([target, *results])} = {editor.original(run.func)}({', '.join([listed, *given])})"


def _make_plain(editor: Editor, hook: _Hook) -> None:
    """Its methods get the session for a context, and the results themselves."""
    editor.replace(hook.cls.bases[0], "object")
    if hook.request:
        before = hook.methods["before_run"]
        editor.remove(before if _only_requests(hook, "before_run") else before.body[-1])
    for name in {"before_run", "after_run"} & hook.methods.keys():
        given = {parameter.arg for parameter in hook.methods[name].args.args[1:]}
        for path in (node for node in nodes_under(hook.methods[name]) if type(node) is ast.Attribute):
            if isinstance(path.value, ast.Name) and path.value.id in given and path.attr != "request_stop":
                editor.replace(path, path.value.id)
