"""Rewrites a module as another author might have written it. Most results mean the same; the caller checks that."""

import ast
import random

from differential.tree_edits import (
    SCOPES,
    SIMPLE,
    assigned_in,
    blocks_in,
    code_start,
    fresh_name,
    in_scope,
    names_in,
    parsed,
    replace,
    some_statements,
)


def extract_function(draw: random.Random, tree: ast.Module) -> None:
    if not (found := some_statements(draw, tree)):
        return
    scope, block, span = found
    body, name = block[span], fresh_name(tree, "part")
    block[span] = marker = [ast.Pass()]
    outside = set(assigned_in(scope.body)) | {node.arg for node in in_scope(scope) if isinstance(node, ast.arg)}
    needed, made = [], set()
    for statement in body:
        read = [
            n.id for n in names_in([statement], ast.Load if isinstance(statement, ast.Assign) else ast.expr_context)
        ]
        needed += [each for each in read if each in outside and each not in made]
        made |= set(assigned_in([statement]))
    reads_globals = scope is tree and draw.random() < 0.5
    given = ", ".join(each for each in dict.fromkeys(needed) if each in made or not reads_globals)
    later = {node.id for node in names_in([scope], ast.Load)} | set(needed)
    results = ", ".join(each for each in assigned_in(body) if each in later)
    block[(at := block.index(marker[0])) : at + 1] = parsed(f"{results} = " * bool(results) + f"{name}({given})")
    definition = parsed(f"def {name}({given}):\n BODY\n" + f" return {results}" * bool(results), BODY=body)
    tree.body[code_start(tree) : code_start(tree)] = definition


def wrap_statements(draw: random.Random, tree: ast.Module) -> None:
    if found := some_statements(draw, tree):
        _, block, span = found
        forms = [
            "if len(__import__('sys').argv) < 9:\n BODY",
            "if len(__import__('sys').argv) > 9:\n raise ValueError('arguments')\nelse:\n BODY",
            "try:\n BODY\nexcept KeyboardInterrupt:\n print('stopped')\n raise",
            "try:\n BODY\nfinally:\n __import__('sys').stdout.flush()",
            "with tf.device('/cpu:0'):\n BODY",
        ]
        form = draw.choice(forms)
        block[span] = parsed(form.replace("__import__('sys')", "sys"), BODY=block[span])
        if "sys" in form:
            tree.body.insert(code_start(tree), *parsed("import sys"))


def name_an_argument(draw: random.Random, tree: ast.Module) -> None:
    _, block = draw.choice(blocks_in(tree))
    statement = draw.choice(block)
    late = (ast.Lambda, ast.IfExp, ast.BoolOp, ast.comprehension)
    if not isinstance(statement, SIMPLE) or any(isinstance(node, late) for node in ast.walk(statement)):
        return
    calls = [node for node in ast.walk(statement) if isinstance(node, ast.Call)]
    given = [each for call in calls for each in [*call.args, *(keyword.value for keyword in call.keywords)]]
    if given := [each for each in given if not isinstance(each, ast.Name | ast.Starred | ast.Constant)]:
        chosen, name = draw.choice(given), fresh_name(tree, "given")
        block.insert(block.index(statement), *parsed(f"{name} = {ast.unparse(chosen)}"))
        replace(statement, {chosen: name})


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
    _, block = draw.choice(blocks_in(tree))
    for index, statement in enumerate(block):
        match statement:
            case ast.Assign([target], ast.ListComp(member, [ast.comprehension(each, source, [])])):
                target, member, each, source = map(ast.unparse, (target, member, each, source))
                block[index : index + 1] = parsed(f"{target} = []\nfor {each} in {source}:\n {target}.append({member})")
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
    scope, block = draw.choice(blocks_in(tree))
    index = draw.randrange(len(block))
    match block[index : index + 2]:
        case [ast.Assign([ast.Name(name)], value), user] if isinstance(user, SIMPLE):
            mentions = [node for node in names_in([scope]) if node.id == name]
            if len(mentions) == 2 and (reads := set(mentions) & set(names_in([user], ast.Load))):
                replace(user, dict.fromkeys(reads, ast.unparse(value)))
                del block[index]


def keep_in_container(draw: random.Random, tree: ast.Module) -> None:
    """Some names of a scope become entries of a dict, or attributes of a plain object."""
    scope, _ = draw.choice(blocks_in(tree))
    names, holder = assigned_in(scope.body), fresh_name(tree, "kept")
    bound = {node.arg for node in ast.walk(scope) if isinstance(node, ast.arg)}
    bound |= {
        name
        for node in ast.walk(scope)
        if isinstance(node, SCOPES[:2]) and node is not scope
        for name in assigned_in(node.body)
    }
    chosen = {name for name in names if name not in bound and draw.random() < 0.4}
    start, form = draw.choice([("{0} = dict()", "{}['{}']"), ("class {0}Type: pass\n{0} = {0}Type()", "{}.{}")])
    replace(scope, {node: form.format(holder, node.id) for node in names_in([scope]) if node.id in chosen})
    *kind, made = parsed(start.format(holder))
    scope.body.insert(code_start(tree) if scope is tree else 0, made)
    tree.body[code_start(tree) : code_start(tree)] = kind


def respell_a_run(draw: random.Random, tree: ast.Module) -> None:
    runs = [
        n for n in ast.walk(tree) if isinstance(n, ast.Call) and ast.unparse(n.func).endswith("sess.run") and n.args
    ]
    if runs := [run for run in runs if "init" not in ast.unparse(run.args[0])]:
        run = draw.choice(runs)
        callee, fetch = ast.unparse(run.func), ast.unparse(run.args[0])
        rest = "".join(f", {ast.unparse(each)}" for each in [*run.args[1:], *run.keywords])
        forms = ["{}([{}]{})[0]", "{}(dict(it={}){})['it']", "{}(fetches={}{})"][: 2 if run.args[1:] else 3]
        replace(tree, {run: draw.choice(forms).format(callee, fetch, rest)})


def move_into_main(draw: random.Random, tree: ast.Module) -> None:
    start, name = code_start(tree), fresh_name(tree, "main")
    code, assigned = tree.body[start:], set(assigned_in(tree.body))
    apart = [
        each for each in code if isinstance(each, SCOPES) and not assigned & {n.id for n in names_in([each], ast.Load)}
    ]
    apart = apart if len(apart) == sum(isinstance(each, SCOPES) for each in code) else []
    head = draw.choice(["def {0}():\n BODY\n", "def {0}():\n with tf.Graph().as_default():\n  BODY\n"])
    if body := [each for each in code if each not in apart]:
        tree.body[start:] = [*apart, *parsed(f"{head}if __name__ == '__main__':\n {name}()".format(name), BODY=body)]


def move_into_stages(draw: random.Random, tree: ast.Module) -> None:
    """The script becomes methods that share attributes, or functions that share globals, which are called in turn."""
    start = code_start(tree)
    apart = [each for each in tree.body[start:] if isinstance(each, SCOPES)]
    code = [each for each in tree.body[start:] if each not in apart]
    if len(code) < 3:
        return
    cuts = sorted({0, len(code), *draw.sample(range(1, len(code)), 2)})
    stages = [code[first:last] for first, last in zip(cuts, cuts[1:], strict=False)]
    name, assigned = fresh_name(tree, "stage"), assigned_in(code)
    shared = [each for each in assigned if sum(each in {n.id for n in names_in(s)} for s in [*stages, apart]) > 1]
    blocks = {f"BODY{index}": stage for index, stage in enumerate(stages)}
    is_read_apart = any(
        set(shared)
        & (
            {n.id for n in names_in([each])}
            - set(assigned_in(each.body))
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
            replace(statement, {node: f"self.{node.id}" for node in names_in([statement]) if node.id in shared})
        methods = ["__init__", *(f"{name}_{key[4:]}" for key in blocks)][: len(blocks)]
        text = f"class {name.title()}:\n" + "".join(
            f" def {m}(self):\n  {k}\n" for m, k in zip(methods, blocks, strict=True)
        )
        text += f"{name} = {name.title()}()\n" + "".join(f"{name}.{method}()\n" for method in methods[1:])
    tree.body[start:] = [*apart, *parsed(text, **blocks)]


def count_with_while(draw: random.Random, tree: ast.Module) -> None:
    _, block = draw.choice(blocks_in(tree))
    for index, statement in enumerate(block):
        match statement:
            case ast.For(ast.Name(name), ast.Call(ast.Name("range"), [limit]), body, []):
                text = f"{name} = -1\nwhile {name} + 1 < {ast.unparse(limit)}:\n {name} += 1\n BODY"
                block[index : index + 1] = parsed(text, BODY=body)
                return


def move_to_a_base_class(draw: random.Random, tree: ast.Module) -> None:
    for model in (each for each in tree.body if isinstance(each, ast.ClassDef) and "super(" not in ast.unparse(each)):
        if moved := [each for each in model.body if isinstance(each, ast.FunctionDef) and draw.random() < 0.5]:
            (base,) = parsed(f"class {fresh_name(tree, 'Base')}:\n BODY", BODY=moved)
            base.bases, model.bases = model.bases, [ast.Name(base.name)]
            model.body = [each for each in model.body if each not in moved] or [ast.Pass()]
            tree.body.insert(tree.body.index(model), base)
            return


def read_through_a_getter(draw: random.Random, tree: ast.Module) -> None:
    models = [each for each in tree.body if isinstance(each, ast.ClassDef)]
    paths = [node for node in ast.walk(tree) if isinstance(node, ast.Attribute)]
    own = [(model, n.attr) for model in models for n in ast.walk(model) if n in paths and isinstance(n.ctx, ast.Store)]
    if own:
        model, name = draw.choice(own)
        mark, call = draw.choice([("", "()"), ("@property\n", "")])
        reads = (node for node in paths if node.attr == name and isinstance(node.ctx, ast.Load))
        getter = fresh_name(tree, f"get_{name}")
        replace(tree, {node: f"{ast.unparse(node.value)}.{getter}{call}" for node in reads if draw.random() < 0.7})
        model.body += parsed(f"{mark}def {getter}(self):\n return self.{name}")


def join_assignments(draw: random.Random, tree: ast.Module) -> None:
    _, block = draw.choice(blocks_in(tree))
    index = draw.randrange(len(block))
    match block[index : index + 2]:
        case [ast.Assign([first], one), ast.Assign([second], other)] if ast.unparse(first) not in ast.unparse(other):
            block[index : index + 2] = [ast.Assign([ast.Tuple([first, second])], ast.Tuple([one, other]))]
        case [ast.Assign([first]) as statement, *_]:
            alias = fresh_name(tree, "alias")
            statement.targets.insert(draw.randint(0, 1), ast.Name(alias))
            reads = (node for later in block[index + 1 :] for node in ast.walk(later) if type(node) is type(first))
            reads = (
                node for node in reads if isinstance(node.ctx, ast.Load) and ast.unparse(node) == ast.unparse(first)
            )
            replace(tree, {node: alias for node in reads if draw.random() < 0.5})


REFACTORINGS = (
    *[extract_function, extract_method, pass_by_keyword, spell_out_a_comprehension] * 2,
    *[name_an_argument, inline_a_name, wrap_statements] * 2,
    *(keep_in_container, respell_a_run, move_into_main, move_into_stages, count_with_while),
    *[move_to_a_base_class, read_through_a_getter, join_assignments] * 2,
)
