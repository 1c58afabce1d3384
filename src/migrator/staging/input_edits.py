"""Rearranges where a TensorFlow 1 program makes and feeds its placeholders, with no change in meaning."""

import ast
from itertools import groupby

from migrator.analysis.syntax import clauses_of, last_word, list_appended_to, names_in, scope_of, statement_of
from migrator.analysis.trace import Blocker
from migrator.edits.editor import Editor, dedent, indent
from migrator.project.trees import nodes_under, parents_in
from migrator.staging.names import first_free
from migrator.staging.requests import Declare, InputRequest, InputsFirst, LoadLater, SplitBranches, StartEmpty

LOAD_ADVICE = "Start it from a fixed value and assign to it."


def rearrange_inputs(editor: Editor, request: InputRequest) -> None:
    match request:
        case InputsFirst(syntax=ast.For() as loop):
            _inputs_before_loop(editor, loop, request.inputs)
        case InputsFirst():
            _inputs_before_branch(editor, request)
        case SplitBranches():
            _split_branches(editor, request)
        case Declare():
            gap = "\n" * isinstance(request.syntax, ast.FunctionDef)
            editor.change(request.syntax).before.append(f"{request.target} = None{gap}")
        case StartEmpty():
            _start_empty(editor, request)
        case LoadLater():
            _load_later(editor, request)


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
    editor.clear_empty_blocks(request.syntax)


def _inputs_before_loop(editor: Editor, loop: ast.For, inputs: tuple[ast.Assign | ast.Expr, ...]) -> None:
    names = set(names_in(scope_of(editor.module.tree, loop)))
    target, iterable = ast.unparse(loop.target), ast.unparse(loop.iter)
    iterable = f"({iterable})" if isinstance(loop.iter, ast.IfExp) else iterable
    members, lists = [target], [iterable]
    named = [each for each in inputs if isinstance(each, ast.Assign) and not isinstance(each.targets[0], ast.Subscript)]
    if filling := [statement for statement in inputs if statement not in named]:
        body = indent("\n".join(map(editor.moved_text, filling)), editor.step)
        editor.change(loop).before.append(f"for {target} in {iterable}:\n{body}")
    for moved in filling:
        editor.remove(moved, moved=True)
        filled = list_appended_to(moved)
        for read in nodes_under(loop) if filled else ():
            if isinstance(read, ast.Subscript) and ast.unparse(read) == f"{filled}[-1]":
                editor.replace(read.slice, target)
    for statement in named:
        word = last_word(statement.targets[0]).strip("_")
        members.append(first_free([f"{word}_input"], names))
        lists.append(first_free([f"{word}_inputs"], names))
        names |= {members[-1], lists[-1]}
        call = dedent(editor.original(statement.value), editor.indentation(statement))
        editor.change(loop).before.append(f"{lists[-1]} = [{call} for {target} in {iterable}]")
        editor.replace(statement.value, members[-1])
    if len(lists) > 1:
        editor.replace(loop.target, ", ".join(members))
        editor.replace(loop.iter, f"zip({', '.join(lists)})")


def _split_branches(editor: Editor, request: SplitBranches) -> None:
    names = set(names_in(scope_of(editor.module.tree, request.syntax)))
    tests, branches = clauses_of(request.syntax)
    headers = [f"{'elif' if index else 'if'} {ast.unparse(test)}:" for index, test in enumerate(tests)] + ["else:"]
    clauses = []
    for header, branch in zip(headers, branches, strict=True):
        lines = []
        for member in branch:
            if isinstance(member, ast.Assign) and member in request.renamed:
                target = member.targets[0]
                names.add(name := first_free(f"{last_word(target).strip('_')}_input", names))
                if isinstance(target, ast.Attribute) and f".{name}" not in editor.text:
                    name = f"{editor.original(target.value)}.{name}"  # Steps of other methods need its spec too.
                lines.append(f"{editor.original(member.targets[0])} = {name}")
                editor.replace(member.targets[0], name)
            elif member not in request.staying:
                lines.append(editor.moved_text(member))
                editor.remove(member, moved=True)
        if lines or header != "else:":
            clauses += [header, indent("\n".join(lines) or "pass", editor.step)]
    editor.change(request.syntax).after.append("\n".join(clauses))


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
