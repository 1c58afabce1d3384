"""Rearranges TensorFlow 1 source, with no change in meaning, into the shape that planning needs."""

import ast
import re
from collections.abc import Iterator
from itertools import groupby

from migrator.analysis.syntax import (
    block_of,
    dotted_name,
    independent_pairs,
    last_word,
    names_in,
    path_root,
    scope_of,
    statement_of,
)
from migrator.analysis.trace import Blocker
from migrator.edits.editor import Editor, dedent, indent
from migrator.project.module import Module
from migrator.project.trees import nodes_of, nodes_under, parents_in
from migrator.staging.names import first_free
from migrator.staging.requests import (
    SPLIT_ADVICE,
    AssignApart,
    Declare,
    Hoist,
    InputsFirst,
    LoadLater,
    Preparation,
    Reshape,
    RunApart,
    RunTogether,
    StartEmpty,
    Unchain,
)

CONDITIONAL = (ast.Lambda, ast.IfExp, ast.BoolOp, ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp, ast.While)
LOAD_ADVICE = "Start it from a fixed value and assign to it."
INLINE_OPTIMIZER = re.compile(r"\)\s*\\?\s*\.\s*\\?\s*(minimize|apply_gradients|apply)\(")


def reparsed(editor: Editor) -> Module:
    """The module as edited; the same object if nothing was."""
    editor.seal()
    text = editor.result() if editor.has_edits else editor.module.text
    return editor.module if text == editor.module.text else Module(editor.module.path, text, ast.parse(text))


def inline_optimizers(module: Module) -> Iterator[Preparation]:
    """An optimizer is made once, but `minimize` is called at each step."""
    for node in nodes_of(module.tree, ast.Attribute) if INLINE_OPTIMIZER.search(module.text) else ():
        match node:
            case ast.Attribute(value=ast.Call(func=callee) as made, attr="minimize" | "apply_gradients" | "apply"):
                name = dotted_name(callee) or ""
                statement = statement_of(module.tree, node)
                if name.endswith(("Optimizer", "MovingAverage")) and _can_hoist(module, made):
                    targets = getattr(statement, "targets", [])
                    stem = re.sub(
                        r"_?(train_op|train_step|train|op|optim|optimizer|solver|step)$", "", _target_name(targets)
                    )
                    word = "optimizer" if name.endswith("Optimizer") else "averages"
                    yield Hoist(
                        module,
                        made,
                        f"{stem}_{word}".lstrip("_") if len(stem) > 0 and stem not in ("self", "training") else word,
                    )


def _target_name(targets: list[ast.expr]) -> str:
    return (dotted_name(targets[0]) or "").rpartition(".")[2].strip("_") if targets else ""


def _can_hoist(module: Module, expression: ast.AST) -> bool:
    parents = parents_in(module.tree)
    while not isinstance(expression, ast.stmt):
        expression = parents[expression]
        if isinstance(expression, CONDITIONAL):
            return False
    line = module.lines[expression.lineno - 1]
    return not line.lstrip().startswith("elif")


def prepared(module: Module, requests: list[Preparation]) -> Module:
    editor = Editor(module)
    statements = {statement_of(module.tree, request.syntax) for request in requests}
    if cramped := [statement for statement in statements if not editor.owns_lines(statement)]:
        return _separated(editor, cramped)
    taken: dict[ast.AST, set[str]] = {}
    for request in sorted(
        dict.fromkeys(requests), key=lambda request: (request.syntax.end_lineno, request.syntax.end_col_offset)
    ):
        if isinstance(request, Hoist):
            _hoist(editor, request, taken)
        elif isinstance(request, InputsFirst) and isinstance(request.syntax, ast.For):
            _inputs_before_loop(editor, request.syntax, request.inputs)
        elif isinstance(request, InputsFirst):
            _inputs_before_branch(editor, request)
        elif isinstance(request, StartEmpty):
            _start_empty(editor, request)
        elif isinstance(request, LoadLater):
            _load_later(editor, request)
        elif isinstance(request, Declare):
            editor.change(request.syntax).before.append(f"{request.target} = None")
        elif isinstance(request, Reshape):
            _reshape(editor, request.syntax)
        elif isinstance(request, Unchain):
            nested = indent(editor.indentation(request.syntax) + editor.original(request.syntax)[2:], editor.step)
            editor.replace(request.syntax, f"else:\n{nested}")
        elif isinstance(request, AssignApart):
            pairs = independent_pairs(request.syntax)
            lines = (f"{editor.original(target)} = {editor.original(value)}" for target, value in pairs)
            editor.replace(request.syntax, f"\n{editor.indentation(request.syntax)}".join(lines))
        elif isinstance(request, RunApart):
            _run_apart(editor, request)
        elif isinstance(request, RunTogether):
            loop = request.syntax
            run = editor.original(loop.body[0]).rpartition("run(")[0]
            editor.replace(loop, f"{run}run({editor.original(loop.iter)})")
    return reparsed(editor)


def _hoist(editor: Editor, request: Hoist, taken: dict[ast.AST, set[str]]) -> None:
    module, expression = editor.module, request.syntax
    if not _can_hoist(module, expression):
        raise Blocker("MG205", module, expression, "this expression has to be a statement of its own", SPLIT_ADVICE)
    statement = statement_of(module.tree, expression)
    scope = scope_of(module.tree, statement)
    names = taken.setdefault(scope, set(names_in(scope)))
    # `return tf.reshape(labels, ...)` can go on calling its result `labels`.
    reads = [node for node in nodes_under(statement) if isinstance(node, ast.Name) and node.id == request.name]
    reuses = (
        isinstance(statement, ast.Return)
        and len(reads) == 1
        and reads[0] in nodes_under(expression)
        and isinstance(expression, ast.Call)
        and expression.args[:1] == reads
    )
    name = (
        request.name if reuses else first_free([request.name, *(["opt"] if request.name == "optimizer" else [])], names)
    )
    names.add(name)
    if request.members:
        name = ", ".join(first_free(f"{name}_{index}", names) for index in range(request.members))
    text = dedent(editor.render(expression), editor.indentation(statement))
    is_open = "\n" in text and not isinstance(expression, ast.Dict | ast.List | ast.ListComp) and not _parses(text)
    editor.change(statement).before.append(f"{name} = ({text})" if is_open else f"{name} = {text}")
    editor.change(statement).keeps_comments_above = True
    parent = parents_in(module.tree)[expression]
    if isinstance(parent, ast.Attribute):
        editor.replace(parent, f"{name}.{parent.attr}")
    else:
        editor.replace(parent if request.members else expression, name)


def _inputs_before_branch(editor: Editor, request: InputsFirst) -> None:
    parents = parents_in(editor.module.tree)

    def condition(node: ast.AST) -> str:
        tests = []
        while node is not request.syntax:
            if isinstance(parent := parents[node], ast.If):
                tests.append(parent.test if node in parent.body else ast.UnaryOp(ast.Not(), parent.test))
            node = parent
        if len(tests) == 1 and isinstance(node, ast.If) and tests[0] is node.test:
            return editor.original(node.test) if node.test.lineno == node.test.end_lineno else ast.unparse(node.test)
        return ast.unparse(ast.BoolOp(ast.And(), tests[::-1]))

    for test, inputs in groupby(request.inputs, condition):
        body = "\n".join(editor.moved_text(statement) for statement in inputs)
        editor.change(request.syntax).before.append(f"if {test}:\n{indent(body, editor.step)}")
    for statement in request.inputs:
        editor.remove(statement, moved=True)


def _inputs_before_loop(editor: Editor, loop: ast.For, inputs: tuple[ast.Assign, ...]) -> None:
    names = set(names_in(scope_of(editor.module.tree, loop)))
    target, iterable = ast.unparse(loop.target), ast.unparse(loop.iter)
    members, lists = [target], [iterable]
    for statement in inputs:
        word = last_word(statement.targets[0]).strip("_")
        members.append(first_free([f"{word}_input"], names))
        lists.append(first_free([f"{word}_inputs"], names))
        names |= {members[-1], lists[-1]}
        call = dedent(editor.original(statement.value), editor.indentation(statement))
        editor.change(loop).before.append(f"{lists[-1]} = [{call} for {target} in {iterable}]")
        editor.replace(statement.value, members[-1])
    editor.replace(loop.target, ", ".join(members))
    editor.replace(loop.iter, f"zip({', '.join(lists)})")


def _start_empty(editor: Editor, request: StartEmpty) -> None:
    assert isinstance(request.syntax.value, ast.Call)
    tf = editor.original(request.syntax.value.func).rpartition(".")[0]
    source, variable = editor.original(request.placeholder), editor.original(request.syntax.targets[0])
    if not tf or f"{source.rpartition('.')[2]}_load" in editor.text:
        raise Blocker("MG205", editor.module, request.syntax, "this variable starts from a placeholder", LOAD_ADVICE)
    editor.replace(request.placeholder, f"{tf}.zeros({source}.shape, {source}.dtype)")
    editor.change(request.syntax).after.append(f"{source}_load = {variable}.assign({source})")


def _load_later(editor: Editor, request: LoadLater) -> None:
    feed = parents_in(editor.module.tree)[request.key]
    assert isinstance(feed, ast.Dict)
    key, value = editor.original(request.key), feed.values[feed.keys.index(request.key)]
    statement = statement_of(editor.module.tree, feed)
    given = dedent(editor.original(value), editor.indentation(statement))
    editor.change(statement).after.append(f"{editor.original(request.syntax.func)}({key}_load, {{{key}: {given}}})")
    editor.replace(value, "None")  # The initializer's run keeps none of its feeds.


def _run_apart(editor: Editor, request: RunApart) -> None:
    run, fetches = request.run, parents_in(editor.module.tree)[request.initializers[0]]
    is_plain = isinstance(request.syntax, ast.Expr) and request.syntax.value is run
    if not (is_plain and isinstance(run, ast.Call) and isinstance(fetches, ast.List)):
        message = "initializers are run together with other fetches"
        raise Blocker("MG205", editor.module, run, message, "Run them separately.")
    for initializer in request.initializers:
        editor.change(request.syntax).before.append(f"{editor.original(run.func)}({editor.original(initializer)})")
        editor.drop(fetches, initializer)


def _parses(text: str) -> bool:
    try:
        ast.parse(text, mode="eval")
    except SyntaxError:
        return False
    return True


def _reshape(editor: Editor, call: ast.Call) -> None:
    assert isinstance(call.func, ast.Attribute)
    shape = [*call.args, *(keyword.value for keyword in call.keywords)][0]
    alias = next(
        (found[1] for found in [re.search(r"import tensorflow(?:\.compat\.v1)? as (\w+)", editor.text)] if found), None
    )
    if path_root(call.func.value) is None or alias is None:
        raise Blocker(
            "MG205",
            editor.module,
            call,
            "the tensor whose shape is set here can't be followed",
            "Assign tf.ensure_shape's result instead.",
        )
    target = editor.original(call.func.value)
    editor.replace(call, f"{target} = {alias}.ensure_shape({target}, {editor.original(shape)})")


def _separated(editor: Editor, statements: list[ast.stmt]) -> Module:
    """Puts each statement of a line with semicolons, or after a colon, on a line of its own."""
    parents, done = parents_in(editor.module.tree), set()
    for statement in statements:
        parent = parents[statement]
        block = block_of(editor.module.tree, statement)
        first_start = editor.span(block[0])[0]
        is_inline = bool(editor.text[editor.line_starts[block[0].lineno - 1] : first_start].strip())
        prefix = editor.indentation(parent) + editor.step if is_inline else editor.indentation(block[0])
        for previous, current in zip([None, *block], block, strict=False):
            start = editor.span(current)[0]
            shares = is_inline if previous is None else previous.end_lineno == current.lineno
            if (
                shares
                and current not in done
                and (is_inline or statement.lineno in (current.lineno, getattr(previous, "lineno", 0)))
            ):
                done.add(current)
                gap_start = editor.span(previous)[1] if previous else len(editor.text[:start].rstrip())
                editor.replace_span(gap_start, start + 1, f"\n{prefix}{editor.text[start]}")
    return reparsed(editor)
