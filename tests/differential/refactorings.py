"""Rewrites a module as another author might have written it. Most results mean the same; the caller checks that."""

import ast
import random
from collections.abc import Iterator

SCOPES = (ast.FunctionDef, ast.ClassDef, ast.Lambda)
IMPORTS = (ast.Import, ast.ImportFrom)
JUMPS = (ast.Return, ast.Break, ast.Continue, ast.Yield, ast.YieldFrom, ast.Global, ast.Nonlocal, *IMPORTS)
SIMPLE = (ast.Assign, ast.AugAssign, ast.Expr, ast.Return)
Block = list[ast.stmt]


def _in_scope(node: ast.AST) -> Iterator[ast.AST]:
    for child in ast.iter_child_nodes(node):
        yield child
        if not isinstance(child, SCOPES):
            yield from _in_scope(child)


def _blocks(tree: ast.Module) -> list[tuple[ast.AST, Block]]:
    """Each block outside the classes' own bodies, with its scope. A long one is listed more often."""
    scopes = [tree, *(node for node in ast.walk(tree) if isinstance(node, ast.FunctionDef))]
    return [
        (scope, block)
        for scope in scopes
        for node in [scope, *(node for node in _in_scope(scope) if not isinstance(node, SCOPES))]
        for block in (getattr(node, "body", None), getattr(node, "orelse", None))
        if isinstance(block, list)
        for _ in block
    ]


def _names(nodes: list, context: type = ast.expr_context) -> list[ast.Name]:
    return [n for node in nodes for n in ast.walk(node) if isinstance(n, ast.Name) and isinstance(n.ctx, context)]


def _assigned(statements: Block) -> list[str]:
    nodes = _in_scope(ast.Module(statements, []))
    inner = {
        name
        for node in _in_scope(ast.Module(statements, []))
        if isinstance(node, ast.comprehension)
        for name in _names([node.target])
    }
    stores = (node for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store))
    return list(dict.fromkeys(name.id for name in stores if name not in inner))


def _parsed(text: str, **blocks: Block) -> Block:
    """The statements of `text`, in which a line that is one of the keywords stands for that block."""

    class Filler(ast.NodeTransformer):
        def visit_Expr(self, node: ast.Expr):
            return blocks.get(ast.unparse(node), node)

    return Filler().visit(ast.parse(text)).body


def _replace(root: ast.AST, replacements: dict[ast.AST, str]) -> None:
    class Replacer(ast.NodeTransformer):
        def visit(self, node: ast.AST):
            return ast.parse(replacements[node]).body[0].value if node in replacements else self.generic_visit(node)

    Replacer().visit(root)


def _fresh(tree: ast.Module, stem: str) -> str:
    text = ast.unparse(tree)
    return next(name for number in range(2, 99) if (name := f"{stem}{number}") not in text)


def _span(draw: random.Random, tree: ast.Module) -> tuple[ast.AST, Block, slice] | None:
    scope, block = draw.choice(_blocks(tree))
    start = draw.randrange(len(block))
    span = slice(start, start + draw.randint(1, 5))
    moves = not any(isinstance(n, (*JUMPS, *SCOPES[:2])) for statement in block[span] for n in ast.walk(statement))
    return (scope, block, span) if moves else None


def _code_start(tree: ast.Module) -> int:
    return 1 + max((index for index, each in enumerate(tree.body) if isinstance(each, IMPORTS)), default=-1)


def extract_function(draw: random.Random, tree: ast.Module) -> None:
    if not (found := _span(draw, tree)):
        return
    scope, block, span = found
    body, name = block[span], _fresh(tree, "part")
    block[span] = marker = [ast.Pass()]
    outside = set(_assigned(scope.body)) | {node.arg for node in _in_scope(scope) if isinstance(node, ast.arg)}
    needed, made = [], set()
    for statement in body:
        read = [n.id for n in _names([statement], ast.Load if isinstance(statement, ast.Assign) else ast.expr_context)]
        needed += [each for each in read if each in outside and each not in made]
        made |= set(_assigned([statement]))
    reads_globals = scope is tree and draw.random() < 0.5
    given = ", ".join(each for each in dict.fromkeys(needed) if each in made or not reads_globals)
    later = {node.id for node in _names([scope], ast.Load)} | set(needed)
    results = ", ".join(each for each in _assigned(body) if each in later)
    block[(at := block.index(marker[0])) : at + 1] = _parsed(f"{results} = " * bool(results) + f"{name}({given})")
    definition = _parsed(f"def {name}({given}):\n BODY\n" + f" return {results}" * bool(results), BODY=body)
    tree.body[_code_start(tree) : _code_start(tree)] = definition


def wrap_statements(draw: random.Random, tree: ast.Module) -> None:
    if found := _span(draw, tree):
        _, block, span = found
        forms = [
            "if len(__import__('sys').argv) < 9:\n BODY",
            "if len(__import__('sys').argv) > 9:\n raise ValueError('arguments')\nelse:\n BODY",
            "try:\n BODY\nexcept KeyboardInterrupt:\n print('stopped')\n raise",
            "try:\n BODY\nfinally:\n __import__('sys').stdout.flush()",
            "with tf.device('/cpu:0'):\n BODY",
        ]
        form = draw.choice(forms)
        block[span] = _parsed(form.replace("__import__('sys')", "sys"), BODY=block[span])
        if "sys" in form:
            tree.body.insert(_code_start(tree), *_parsed("import sys"))


def name_an_argument(draw: random.Random, tree: ast.Module) -> None:
    _, block = draw.choice(_blocks(tree))
    statement = draw.choice(block)
    late = (ast.Lambda, ast.IfExp, ast.BoolOp, ast.comprehension)
    if not isinstance(statement, SIMPLE) or any(isinstance(node, late) for node in ast.walk(statement)):
        return
    calls = [node for node in ast.walk(statement) if isinstance(node, ast.Call)]
    given = [each for call in calls for each in [*call.args, *(keyword.value for keyword in call.keywords)]]
    if given := [each for each in given if not isinstance(each, ast.Name | ast.Starred | ast.Constant)]:
        chosen, name = draw.choice(given), _fresh(tree, "given")
        block.insert(block.index(statement), *_parsed(f"{name} = {ast.unparse(chosen)}"))
        _replace(statement, {chosen: name})


def pass_by_keyword(draw: random.Random, tree: ast.Module) -> None:
    """The calls of one of the module's functions or methods name their last arguments."""
    functions = [node for node in ast.walk(tree) if isinstance(node, ast.FunctionDef) and node.args.args]
    if not functions:
        return
    function = draw.choice(functions)
    names, kept = [each.arg for each in function.args.args if each.arg != "self"], draw.randint(0, 1)
    for call in (node for node in ast.walk(tree) if isinstance(node, ast.Call)):
        is_plain = len(call.args) <= len(names) and not any(isinstance(each, ast.Starred) for each in call.args)
        if is_plain and ast.unparse(call.func) in (function.name, f"self.{function.name}"):
            call.keywords[:0] = list(map(ast.keyword, names[kept:], call.args[kept:]))
            del call.args[kept:]


def spell_out_a_comprehension(draw: random.Random, tree: ast.Module) -> None:
    _, block = draw.choice(_blocks(tree))
    for index, statement in enumerate(block):
        match statement:
            case ast.Assign([target], ast.ListComp(member, [ast.comprehension(each, source, [])])):
                target, member, each, source = map(ast.unparse, (target, member, each, source))
                block[index : index + 1] = _parsed(
                    f"{target} = []\nfor {each} in {source}:\n {target}.append({member})"
                )
                return


def extract_method(draw: random.Random, tree: ast.Module) -> None:
    before = list(tree.body)
    extract_function(draw, tree)
    for function in (each for each in tree.body[:] if each not in before and isinstance(each, ast.FunctionDef)):
        calls = [
            (owner, node) for owner in ast.walk(tree) if isinstance(owner, ast.ClassDef) for node in ast.walk(owner)
        ]
        for owner, call in (
            (o, n) for o, n in calls if isinstance(n, ast.Call) and ast.unparse(n.func) == function.name
        ):
            function.args.args = [ast.arg("self"), *(each for each in function.args.args if each.arg != "self")]
            call.args = [each for each in call.args if each.id != "self"]
            call.func = ast.Attribute(ast.Name("self"), function.name)
            tree.body.remove(function)
            owner.body.append(function)
            return


def inline_a_name(draw: random.Random, tree: ast.Module) -> None:
    scope, block = draw.choice(_blocks(tree))
    index = draw.randrange(len(block))
    match block[index : index + 2]:
        case [ast.Assign([ast.Name(name)], value), user] if isinstance(user, SIMPLE):
            mentions = [node for node in _names([scope]) if node.id == name]
            if len(mentions) == 2 and (reads := set(mentions) & set(_names([user], ast.Load))):
                _replace(user, dict.fromkeys(reads, ast.unparse(value)))
                del block[index]


def keep_in_container(draw: random.Random, tree: ast.Module) -> None:
    """Some names of a scope become entries of a dict, or attributes of a plain object."""
    scope, _ = draw.choice(_blocks(tree))
    names, holder = _assigned(scope.body), _fresh(tree, "kept")
    bound = {node.arg for node in ast.walk(scope) if isinstance(node, ast.arg)}
    bound |= {
        name
        for node in ast.walk(scope)
        if isinstance(node, SCOPES[:2]) and node is not scope
        for name in _assigned(node.body)
    }
    chosen = {name for name in names if name not in bound and draw.random() < 0.4}
    start, form = draw.choice([("{0} = dict()", "{}['{}']"), ("class {0}Type: pass\n{0} = {0}Type()", "{}.{}")])
    _replace(scope, {node: form.format(holder, node.id) for node in _names([scope]) if node.id in chosen})
    *kind, made = _parsed(start.format(holder))
    scope.body.insert(_code_start(tree) if scope is tree else 0, made)
    tree.body[_code_start(tree) : _code_start(tree)] = kind


def respell_a_run(draw: random.Random, tree: ast.Module) -> None:
    runs = [
        n for n in ast.walk(tree) if isinstance(n, ast.Call) and ast.unparse(n.func).endswith("sess.run") and n.args
    ]
    if runs := [run for run in runs if "init" not in ast.unparse(run.args[0])]:
        run = draw.choice(runs)
        callee, fetch = ast.unparse(run.func), ast.unparse(run.args[0])
        rest = "".join(f", {ast.unparse(each)}" for each in [*run.args[1:], *run.keywords])
        forms = ["{}([{}]{})[0]", "{}(dict(it={}){})['it']", "{}(fetches={}{})"][: 2 if run.args[1:] else 3]
        _replace(tree, {run: draw.choice(forms).format(callee, fetch, rest)})


def move_into_main(draw: random.Random, tree: ast.Module) -> None:
    start, name = _code_start(tree), _fresh(tree, "main")
    code, assigned = tree.body[start:], set(_assigned(tree.body))
    apart = [
        each for each in code if isinstance(each, SCOPES) and not assigned & {n.id for n in _names([each], ast.Load)}
    ]
    apart = apart if len(apart) == sum(isinstance(each, SCOPES) for each in code) else []
    head = draw.choice(["def {0}():\n BODY\n", "def {0}():\n with tf.Graph().as_default():\n  BODY\n"])
    if body := [each for each in code if each not in apart]:
        tree.body[start:] = [*apart, *_parsed(f"{head}if __name__ == '__main__':\n {name}()".format(name), BODY=body)]


def move_into_stages(draw: random.Random, tree: ast.Module) -> None:
    """The script becomes methods that share attributes, or functions that share globals, which are called in turn."""
    start = _code_start(tree)
    apart = [each for each in tree.body[start:] if isinstance(each, SCOPES)]
    code = [each for each in tree.body[start:] if each not in apart]
    if len(code) < 3:
        return
    cuts = sorted({0, len(code), *draw.sample(range(1, len(code)), 2)})
    stages = [code[first:last] for first, last in zip(cuts, cuts[1:], strict=False)]
    name, assigned = _fresh(tree, "stage"), _assigned(code)
    shared = [each for each in assigned if sum(each in {n.id for n in _names(s)} for s in [*stages, apart]) > 1]
    blocks = {f"BODY{index}": stage for index, stage in enumerate(stages)}
    is_read_apart = any(
        set(shared)
        & (
            {n.id for n in _names([each])}
            - set(_assigned(each.body))
            - {n.arg for n in ast.walk(each) if isinstance(n, ast.arg)}
        )
        for each in apart
    )
    if is_read_apart or draw.random() < 0.25:
        declared = f" global {', '.join(shared)}\n" * bool(shared)
        text = "".join(f"def {name}_{key[4:]}():\n{declared} {key}\n" for key in blocks)
        text += "".join(f"{name}_{key[4:]}()\n" for key in blocks)
    else:
        for statement in code:
            _replace(statement, {node: f"self.{node.id}" for node in _names([statement]) if node.id in shared})
        methods = ["__init__", *(f"{name}_{key[4:]}" for key in blocks)][: len(blocks)]
        text = f"class {name.title()}:\n" + "".join(
            f" def {m}(self):\n  {k}\n" for m, k in zip(methods, blocks, strict=True)
        )
        text += f"{name} = {name.title()}()\n" + "".join(f"{name}.{method}()\n" for method in methods[1:])
    tree.body[start:] = [*apart, *_parsed(text, **blocks)]


def count_with_while(draw: random.Random, tree: ast.Module) -> None:
    _, block = draw.choice(_blocks(tree))
    for index, statement in enumerate(block):
        match statement:
            case ast.For(ast.Name(name), ast.Call(ast.Name("range"), [limit]), body, []):
                text = f"{name} = -1\nwhile {name} + 1 < {ast.unparse(limit)}:\n {name} += 1\n BODY"
                block[index : index + 1] = _parsed(text, BODY=body)
                return


REFACTORINGS = (
    *[extract_function, extract_method, pass_by_keyword, spell_out_a_comprehension] * 2,
    *[name_an_argument, inline_a_name, wrap_statements] * 2,
    *(keep_in_container, respell_a_run, move_into_main, move_into_stages, count_with_while),
)


def refactored(draw: random.Random, text: str, count: int) -> tuple[str, list[str]]:
    """The module after `count` changes, and their names."""
    text, made = ast.unparse(ast.parse(text)), []
    for refactor in draw.choices(REFACTORINGS, k=10 * count):
        tree = ast.parse(text)
        if tree.body and len(made) < count:
            refactor(draw, tree)
            if (changed := ast.unparse(ast.fix_missing_locations(tree))) != text:
                text, made = changed, [*made, refactor.__name__]
    return f"{text}\n", made
