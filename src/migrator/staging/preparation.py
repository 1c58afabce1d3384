"""Rearranges TensorFlow 1 source, with no change in meaning, into the shape that planning needs."""

import ast
import re
from collections.abc import Iterator

from migrator.analysis.syntax import (
    block_of,
    dotted_name,
    independent_pairs,
    last_word,
    names_in,
    own_nodes,
    path_root,
    scope_of,
    statement_of,
    tensorflow_name,
)
from migrator.analysis.trace import Blocker
from migrator.edits.editor import Editor, dedent, indent
from migrator.edits.spans import standalone
from migrator.project.module import Module
from migrator.project.trees import nodes_of, nodes_under, parents_in
from migrator.staging.branch_cuts import call_once, open_again
from migrator.staging.input_edits import rearrange_inputs
from migrator.staging.names import first_free
from migrator.staging.requests import (
    SPLIT_ADVICE,
    AssignApart,
    CallFunction,
    CallOnce,
    FetchByIndex,
    GroupOne,
    Hoist,
    InputRequest,
    ListNow,
    MoveAhead,
    PassDefault,
    Preparation,
    ReadInGraph,
    Reshape,
    RunApart,
    RunPerFlag,
    RunTogether,
    SpellOut,
    SplitControls,
    SplitLoop,
    Unchain,
    UnpackLater,
)

CONDITIONAL = (ast.Lambda, ast.IfExp, ast.BoolOp, ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp, ast.While)
NAMES_AN_UPDATE = re.compile(r"_?(train_(op|opt|operation|step)|train|op|optim|optimizer|solver|step)$|(^|_)opt$")
DANGLING_BACKSLASH = re.compile(r"[ \t]*\\(?=\n[ \t]*[#\n])")
INLINE_OPTIMIZER = re.compile(r"\)\s*\\?\s*\.\s*\\?\s*(minimize|apply_gradients|apply)\(")


class Cramped(Blocker):
    """An edit would take other statements of its line with it. In `spread`, they have lines of their own."""

    def __init__(self, module: Module, statements: list[ast.stmt]) -> None:
        message = "this statement shares its line with another"
        super().__init__("MG205", module, statements[0], message, "Give each statement a line of its own.")
        self.spread = _separated(Editor(module), statements)


def reparsed(editor: Editor) -> Module:
    """The module as edited; the same object if nothing was."""
    if cramped := editor.cramped():
        raise Cramped(editor.module, cramped)
    editor.seal()
    text = editor.result() if editor.has_edits else editor.module.text
    try:
        return editor.module if text == editor.module.text else Module(editor.module.path, text, ast.parse(text))
    except SyntaxError as error:
        place = ast.Pass(lineno=min(error.lineno or 1, len(editor.module.lines) - 1), col_offset=0)
        message = f"the code near here would not parse if it were rearranged: {error.msg}"
        raise Blocker("MG210", editor.module, place, message, "Port this line by hand.") from error


def inline_optimizers(module: Module) -> Iterator[Preparation]:
    """An optimizer is made once, but `minimize` is called at each step."""
    for node in nodes_of(module.tree, ast.Attribute) if INLINE_OPTIMIZER.search(module.text) else ():
        match node:
            case ast.Attribute(value=ast.Call(func=callee) as made, attr="minimize" | "apply_gradients" | "apply"):
                name = dotted_name(callee) or ""
                statement = statement_of(module.tree, node)
                if name.endswith(("Optimizer", "MovingAverage")) and can_hoist(module, made):
                    stem = NAMES_AN_UPDATE.sub("", _target_name(getattr(statement, "targets", [])))
                    word = "optimizer" if name.endswith("Optimizer") else "averages"
                    if stem in ("", "self", "training"):
                        stem = _kind_among_others(module, made) if word == "optimizer" else ""
                    yield Hoist(module, made, f"{stem}_{word}".lstrip("_"))


def _kind_among_others(module: Module, made: ast.Call) -> str:
    """Where a function chooses among optimizers, their kinds tell them apart better than numbers do."""
    around = own_nodes(vars(scope_of(module.tree, made))["body"])
    called = (last_word(node) for node in around if type(node) is ast.Call)
    if len({name for name in called if name.endswith("Optimizer")}) < 2:
        return ""
    kind = last_word(made).removesuffix("Optimizer").lower()
    return "sgd" if kind == "gradientdescent" else kind


def _target_name(targets: list[ast.expr]) -> str:
    return (dotted_name(targets[0]) or "").rpartition(".")[2].strip("_") if targets else ""


def can_hoist(module: Module, expression: ast.AST) -> bool:
    parents = parents_in(module.tree)
    while not isinstance(expression, ast.stmt):
        expression = parents[expression]
        if isinstance(expression, CONDITIONAL):
            return False
    return not module.is_on_elif_line(expression)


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
        elif isinstance(request, InputRequest):
            rearrange_inputs(editor, request)
        elif isinstance(request, CallOnce):
            call_once(editor, request)
        elif isinstance(request, SplitControls):
            open_again(editor, request)
        elif isinstance(request, SplitLoop):
            _split_loop(editor, request, taken)
        elif isinstance(request, MoveAhead):
            editor.change(request.loop).before.append(editor.moved_text(request.syntax))
            editor.remove(request.syntax, moved=True)
        elif isinstance(request, CallFunction):
            _call_function(editor, request.syntax)
        elif isinstance(request, ReadInGraph):
            _read_in_graph(editor, request.syntax, taken)
        elif isinstance(request, GroupOne):
            _group_one(editor, request.syntax)
        elif isinstance(request, FetchByIndex):
            _fetch_by_index(editor, request)
        elif isinstance(request, Reshape):
            _reshape(editor, request.syntax, request.members)
        elif isinstance(request, ListNow):
            _list_now(editor, request)
        elif isinstance(request, PassDefault):
            editor.append(request.syntax, f"{request.parameter}={request.value}")
        elif isinstance(request, Unchain):
            nested = indent(editor.indentation(request.syntax) + editor.original(request.syntax)[2:], editor.step)
            editor.replace(request.syntax, f"else:\n{nested}")
        elif isinstance(request, AssignApart):
            pairs = independent_pairs(request.syntax)
            lines = (f"{editor.original(target)} = {standalone(editor.original(value))}" for target, value in pairs)
            editor.replace(request.syntax, f"\n{editor.indentation(request.syntax)}".join(lines))
        elif isinstance(request, SpellOut):
            target, operation = request.syntax.target, request.syntax.op
            editor.replace(
                request.syntax,
                f"{ast.unparse(target)} = {ast.unparse(ast.BinOp(target, operation, request.syntax.value))}",
            )
        elif isinstance(request, UnpackLater):
            name = fresh_name(editor, request.syntax, [getattr(request.syntax, "attr", "element")], taken)
            members = ast.unparse(ast.Assign([request.syntax], ast.Name(name), lineno=1))
            editor.change(statement_of(module.tree, request.syntax)).after.append(members)
            editor.replace(request.syntax, name)
        elif isinstance(request, RunApart):
            _run_apart(editor, request)
        elif isinstance(request, RunPerFlag):
            margin = editor.indentation(request.syntax)
            body = indent(margin + editor.original(request.syntax), editor.step)
            editor.replace(request.syntax, f"if {request.flag}:\n{body}\n{margin}else:\n{body}")
        elif isinstance(request, RunTogether):
            loop = request.syntax
            run = editor.original(loop.body[0]).rpartition("run(")[0]
            editor.replace(loop, f"{run}run({editor.original(loop.iter)})")
    return reparsed(editor)


def _hoist(editor: Editor, request: Hoist, taken: dict[ast.AST, set[str]]) -> None:
    module, expression = editor.module, request.syntax
    statement = statement_of(module.tree, expression)
    if not can_hoist(module, expression):
        return _as_branches(editor, statement, expression)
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
    editor.change(statement).before.append(f"{name} = {standalone(text)}")
    editor.change(statement).keeps_comments_above = True
    parent = parents_in(module.tree)[expression]
    if isinstance(parent, ast.Attribute):
        editor.replace(parent, f"{name}.{parent.attr}")
    else:
        editor.replace(parent if request.members else expression, name)


def _as_branches(editor: Editor, statement: ast.stmt, needed: ast.expr) -> None:
    """Writes `x = a if test else b`, or `test and f()`, as an `if` statement, so that a part can go before it."""
    match statement:
        case ast.Expr(ast.BoolOp(ast.And(), [*tests, action])):
            condition = ast.unparse(ast.BoolOp(ast.And(), tests) if tests[1:] else tests[0])
            body = f"{editor.indentation(statement)}{editor.step}{ast.unparse(action)}"
            return editor.replace(statement, f"if {condition}:\n{body}")
    choice = statement.value if isinstance(statement, ast.Assign | ast.Return) else None
    if not isinstance(choice, ast.IfExp):
        message = "this expression has to be a statement of its own"
        raise Blocker("MG205", editor.module, needed, message, SPLIT_ADVICE)
    start = "".join(f"{editor.original(target)} = " for target in getattr(statement, "targets", ())) or "return "
    taken, otherwise = (f"{editor.step}{start}{ast.unparse(side)}" for side in (choice.body, choice.orelse))
    lines = [f"if {ast.unparse(choice.test)}:", taken, "else:", otherwise]
    editor.replace(statement, f"\n{editor.indentation(statement)}".join(lines))


def _split_loop(editor: Editor, request: SplitLoop, taken: dict[ast.AST, set[str]]) -> None:
    loop = request.syntax
    walked = dedent(editor.original(loop.iter), editor.indentation(loop))
    if request.listed:
        name = fresh_name(editor, loop.iter, [request.listed], taken)
        put_before(editor, loop.iter, f"{name} = list({walked})")
        editor.replace(loop.iter, walked := name)
    body = indent(editor.moved_text(request.member), editor.step)
    editor.change(loop).after.append(f"for {editor.original(loop.target)} in {walked}:\n{body}")
    editor.remove(request.member, moved=True)


def _fetch_by_index(editor: Editor, request: FetchByIndex) -> None:
    loop = request.syntax
    index = request.key or first_free(f"{request.reads[0][0].id}_index", names_in(scope_of(editor.module.tree, loop)))
    if not request.key:
        editor.replace(loop.target, f"{index}, {ast.unparse(loop.target)}")
        editor.replace(loop.iter, f"enumerate({editor.original(loop.iter)})")
    for read, members, part in request.reads:
        editor.replace(read, f"{members}[{index}]{part}")


def _call_function(editor: Editor, call: ast.Call) -> None:
    tf = tensorflow_name(editor.module.tree)
    if tf is None or not isinstance(call.func, ast.Attribute) or any(each.arg == "name" for each in call.keywords):
        message = "this method of the graph can't be replaced here"
        raise Blocker("MG203", editor.module, call, message, "Call TensorFlow's function of that name.")
    editor.replace(call.func.value, tf)


def _read_in_graph(editor: Editor, call: ast.Call, taken: dict[ast.AST, set[str]]) -> None:
    module, graph = editor.module, getattr(call.func, "value", call)
    tf = tensorflow_name(module.tree)
    is_named = any(each.arg == "name" for each in call.keywords)
    if tf is None or is_named or not dotted_name(graph) or not can_hoist(module, call):
        message = "`get_collection` looks into the graph"
        raise Blocker("MG203", module, call, message, "Call `tf.get_collection` under `graph.as_default()`.")
    name = fresh_name(editor, call, ["collection"], taken)
    given = ", ".join(map(ast.unparse, [*call.args, *call.keywords]))
    read = f"with {editor.original(graph)}.as_default():\n{editor.step}{name} = {tf}.get_collection({given})"
    put_before(editor, call, read)
    editor.replace(call, name)


def fresh_name(editor: Editor, near: ast.expr, wanted: list[str], taken: dict[ast.AST, set[str]]) -> str:
    scope = scope_of(editor.module.tree, statement_of(editor.module.tree, near))
    names = taken.setdefault(scope, set(names_in(scope)))
    names.add(name := first_free([each for each in wanted if each], names))
    return name


def put_before(editor: Editor, expression: ast.expr, text: str) -> None:
    change = editor.change(statement_of(editor.module.tree, expression))
    change.before.append(text)
    change.keeps_comments_above = True


def _group_one(editor: Editor, operation: ast.Attribute) -> None:
    tf = tensorflow_name(editor.module.tree)
    if tf is None:
        message = "the program looks at what a run gives for this operation"
        raise Blocker("MG204", editor.module, operation, message, "Write `tf.group(...)` in place of `.op`.")
    editor.replace(operation, f"{tf}.group({editor.original(operation.value)})")


def _list_now(editor: Editor, request: ListNow) -> None:
    call = request.syntax
    if not request.is_saver:
        editor.replace(call, f"list({editor.original(call)})")
    elif tf := editor.original(call.func).rpartition(".train.")[0]:
        editor.append(call, f"var_list=list({tf}.global_variables())")
    else:
        message = "this saver is made before an optimizer's slots, and leaves them out"
        raise Blocker("MG205", editor.module, call, message, "Give it `list(tf.global_variables())`.")


def _run_apart(editor: Editor, request: RunApart) -> None:
    run, fetches = request.run, next(map(parents_in(editor.module.tree).get, request.initializers), None)
    is_bare, tf = isinstance(request.syntax, ast.Expr), tensorflow_name(editor.module.tree)
    is_plain = (is_bare or (tf and isinstance(request.syntax, ast.Assign))) and vars(request.syntax)["value"] is run
    if not (is_plain and isinstance(run, ast.Call) and isinstance(fetches, ast.List)):
        message = "initializers are run together with other fetches"
        raise Blocker("MG205", editor.module, run, message, "Run them separately.")
    for initializer in request.initializers:
        editor.change(request.syntax).before.append(f"{editor.original(run.func)}({editor.original(initializer)})")
        if is_bare:
            editor.drop(fetches, initializer)
        else:
            editor.replace(initializer, f"{tf}.no_op()")


def _reshape(editor: Editor, call: ast.Call, members: ast.expr | None) -> None:
    assert isinstance(call.func, ast.Attribute)
    shape = [*call.args, *(keyword.value for keyword in call.keywords)][0]
    alias = tensorflow_name(editor.module.tree)
    if path_root(call.func.value) is None or alias is None:
        raise Blocker(
            "MG205",
            editor.module,
            call,
            "the tensor whose shape is set here can't be followed",
            "Assign tf.ensure_shape's result instead.",
        )
    target = editor.original(call.func.value)
    shaped = f"{alias}.ensure_shape({target}, {editor.original(shape)})"
    if members:
        listed, loop = editor.original(members), statement_of(editor.module.tree, members)
        editor.replace(loop, f"{listed} = [{shaped} for {target} in {listed}]")
    else:
        editor.replace(call, f"{target} = {shaped}")


def _separated(editor: Editor, statements: list[ast.stmt]) -> Module:
    """Puts each statement of a line with semicolons, or after a colon, on a line of its own."""
    parents, done = parents_in(editor.module.tree), set()
    for statement in statements:
        parent = parents[statement]
        block = block_of(editor.module.tree, statement)
        end = editor.span(statement)[1]
        if dangling := DANGLING_BACKSLASH.match(editor.text, end):
            editor.replace_span(end, dangling.end(), "")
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


def statement_with(editor: Editor, statement: ast.stmt, part: ast.expr, text: str) -> str:
    """The statement without its indentation, and with the text in place of one part."""
    (start, end), (cut, resume) = editor.span(statement), editor.span(part)
    return dedent(editor.text[start:cut] + text + editor.text[resume:end], editor.indentation(statement))
