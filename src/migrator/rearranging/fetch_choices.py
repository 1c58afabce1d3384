"""Gives each choice of fetches a run of its own, so that each gets a step that is traced once.

fetches = [loss]                   if verbose:
if verbose:                            out = sess.run([loss, summary])
    fetches.append(summary)   ->   else:
out = sess.run(fetches)                out = sess.run([loss])
"""

import ast
import re
from dataclasses import dataclass, replace

from migrator.analysis.syntax import (
    MUTATING_METHODS,
    SCOPES,
    argument,
    blocks_of,
    dotted_name,
    has_call,
    last_word,
    leaves_early,
    scope_of,
    statements_above,
    text_of,
    words,
)
from migrator.edits.editor import Editor, indent
from migrator.project.module import Module
from migrator.project.trees import nodes_under, parents_in
from migrator.rearranging.inlining import first_run, may_change, statements_with_runs
from migrator.staging.preparation import fresh_name, put_before, reparsed, statement_with

MAX_CONDITIONS = 2
ONLY_LOOKING = words("len int float str range min max print")
NO_OP = re.compile(r"(\w+\.)+no_op\(\)")


def with_one_run_per_choice(module: Module) -> Module:
    editor = Editor(module)
    taken: dict[ast.AST, set[str]] = {}
    for statement in statements_with_runs(module):
        run = first_run(getattr(statement, "value", None))
        fetch = argument(run, 0, "fetches") if run and getattr(run.func, "attr", "") == "run" else None
        if fetch and editor.owns_lines(statement) and not _split_growing(editor, statement, fetch, taken):
            _split_conditional(editor, statement, fetch)
    return reparsed(editor)


def _mentions(editor: Editor, statement: ast.stmt, name: str) -> int:
    scope = scope_of(editor.module.tree, statement)
    return sum(type(node) is ast.Name and node.id == name for node in nodes_under(scope))


def _is_inert(editor: Editor, expression: ast.expr) -> bool:
    """Whether it makes no difference when this is evaluated."""
    return not has_call(expression) or bool(NO_OP.fullmatch(editor.original(expression)))


def _condition(editor: Editor, test: ast.expr) -> str:
    text = editor.original(test)
    return f"({text})" if "\n" in text else text


def _branches(editor: Editor, test: ast.expr | str, taken: str, otherwise: str) -> str:
    condition = test if isinstance(test, str) else _condition(editor, test)
    return f"if {condition}:\n{indent(taken, editor.step)}\nelse:\n{indent(otherwise, editor.step)}"


def _replace(editor: Editor, statement: ast.stmt, text: str, absorbed: list[ast.stmt]) -> bool:
    if not all(editor.owns_lines(each) and "#" not in editor.moved_text(each).partition("=")[2] for each in absorbed):
        return False
    for each in absorbed:
        editor.remove(each)
    editor.replace(statement, indent(text, editor.indentation(statement)).lstrip())
    return True


@dataclass(frozen=True)
class _Growth:
    """A statement that adds fetches: `taken` if its test holds or it has none, and `otherwise` if not."""

    statement: ast.stmt
    test: ast.expr | None
    taken: dict[ast.stmt, list[str]]
    otherwise: dict[ast.stmt, list[str]]
    outcome: str = ""  # A name for what the test gave, where it can't be asked again.

    @property
    def adding(self) -> list[ast.stmt]:
        return [*self.taken, *self.otherwise]

    @property
    def rest(self) -> list[ast.stmt]:
        """What else it does, which stays where it is."""
        return [each for block in blocks_of(self.statement) for each in block if each not in self.adding]


def _added(editor: Editor, statement: ast.stmt, name: str) -> list[str] | None:
    """The members that a statement adds to the list or dict `name`."""
    match statement:
        case ast.Expr(ast.Call(ast.Attribute(ast.Name(id=target), "append"), [member], [])):
            added, texts = [member], [editor.original(member)]
        case ast.Expr(
            ast.Call(ast.Attribute(ast.Name(id=target), "extend"), [ast.List(elts=added)], [])
        ) | ast.AugAssign(ast.Name(id=target), ast.Add(), ast.List(elts=added)):
            texts = list(map(editor.original, added))
        case ast.Assign([ast.Subscript(ast.Name(id=target), ast.Constant() as key)], member):
            added, texts = [member], [f"{editor.original(key)}: {editor.original(member)}"]
        case ast.Expr(ast.Call(ast.Attribute(ast.Name(id=target), "update"), [ast.Dict(keys, added)], [])) if all(
            isinstance(key, ast.Constant) for key in keys
        ):
            pairs = zip(filter(None, keys), added, strict=True)
            texts = [f"{editor.original(key)}: {editor.original(member)}" for key, member in pairs]
        case _:
            return None
    return texts if target == name and all(_is_inert(editor, member) for member in added) else None


def _growth(editor: Editor, statement: ast.stmt, name: str) -> _Growth | None:
    test, blocks = (statement.test, [statement.body, statement.orelse]) if type(statement) is ast.If else (None, [])
    taken, otherwise = (
        {each: added for each in block if (added := _added(editor, each, name))}
        for block in blocks or [[statement], []]
    )
    return _Growth(statement, test, taken, otherwise) if taken or otherwise else None


def _starts(statement: ast.stmt, name: str) -> tuple[ast.expr | None, list[ast.expr]]:
    """The literal that a statement gives to `name`, or a test and the literal on each side of it."""
    match statement:
        case ast.Assign([ast.Name(id=target)], (ast.List() | ast.Dict()) as literal) if target == name:
            return None, [literal] * (not has_call(literal))
        case ast.If(test, [ast.Assign() as one], [ast.Assign() as other]):
            literals = _starts(one, name)[1] + _starts(other, name)[1]
            return test, literals * (len(literals) == 2)
    return None, []


def _split_growing(editor: Editor, statement: ast.stmt, fetch: ast.expr, taken: dict[ast.AST, set[str]]) -> bool:
    if not isinstance(fetch, ast.Name):
        return False
    growths: list[_Growth] = []
    passed: list[ast.stmt] = []
    for earlier in statements_above(editor.module.tree, statement):
        test, literals = _starts(earlier, fetch.id)
        if literals:
            break
        growth = _growth(editor, earlier, fetch.id)
        passed += growth.rest if growth else [earlier]
        if growth and not _can_wait(editor, _values(growth.adding), passed):
            return False
        if growth and growth.test and not _can_wait(editor, [growth.test], passed):
            if not growth.rest or not editor.owns_lines(earlier):
                return False
            wanted = f"with_{last_word(_values(growth.adding)[0]).strip('_') or 'more'}"
            growth = replace(growth, outcome=fresh_name(editor, growth.test, [wanted], taken))
        growths[:0] = filter(None, [growth])
    else:
        return False
    conditions = sum(growth.test is not None for growth in growths)
    adding = [each for growth in growths for each in growth.adding]
    if (
        not 0 < conditions + bool(test) <= MAX_CONDITIONS
        or _mentions(editor, statement, fetch.id) != 1 + len(literals) + len(adding)
        or not _can_wait(editor, [*filter(None, [test]), *literals], passed)
        or not all(map(editor.owns_lines, adding))
        or _replaces_an_entry(literals, adding)
    ):
        return False
    sides = [_cases(editor, statement, fetch, editor.original(literal), growths) for literal in literals]
    absorbed = [each for growth in growths for each in (growth.adding if growth.rest else [growth.statement])]
    if not _replace(editor, statement, _branches(editor, test, *sides) if test else sides[0], [earlier, *absorbed]):
        return False
    for growth in growths:
        if growth.test and growth.outcome:
            is_boolean = isinstance(growth.test, ast.Compare)
            text = _condition(editor, growth.test) if is_boolean else f"bool({editor.original(growth.test)})"
            put_before(editor, growth.test, f"{growth.outcome} = {text}")
            editor.replace(growth.test, growth.outcome)
    return True


def _replaces_an_entry(literals: list[ast.expr], adding: list[ast.stmt]) -> bool:
    """Written in one display, the entry that is replaced would be fetched too."""
    keys = {ast.dump(key) for literal in literals for key in getattr(literal, "keys", ()) if key}
    targets = (target for statement in adding for target in getattr(statement, "targets", ()))
    return any(ast.dump(target.slice) in keys for target in targets)


def _values(adding: list[ast.stmt]) -> list[ast.expr]:
    values = (vars(statement)["value"] for statement in adding)
    return [member for value in values for member in (value.args if type(value) is ast.Call else [value])]


def _can_wait(editor: Editor, parts: list[ast.expr], passed: list[ast.stmt]) -> bool:
    """Whether tests and fetches give the same after these statements as before them."""
    if not passed:
        return True
    if any(leaves_early(each) or isinstance(each, (*SCOPES, ast.Import, ast.ImportFrom)) for each in passed):
        return False
    nodes = [node for statement in passed for node in nodes_under(statement)]
    stored = [node for node in nodes if type(getattr(node, "ctx", None)) in (ast.Store, ast.Del)]
    changed = {text_of(node.value if type(node) is ast.Subscript else node) for node in stored}
    changed |= {text_of(node.value) for node in nodes if type(node) is ast.Attribute and node.attr in MUTATING_METHODS}
    read = {dotted_name(node) for part in parts for node in nodes_under(part)}
    calls = any(type(node) is ast.Call and dotted_name(node.func) not in ONLY_LOOKING for node in nodes)
    tests = [part for part in parts if getattr(parents_in(editor.module.tree)[part], "test", None) is part]
    return changed.isdisjoint(read) and not any(has_call(t) or (calls and may_change(editor.module, t)) for t in tests)


def _cases(editor: Editor, statement: ast.stmt, fetch: ast.expr, literal: str, growths: list[_Growth]) -> str:
    if not growths:
        return statement_with(editor, statement, fetch, literal)
    growth, *rest = growths

    def grown(added: dict[ast.stmt, list[str]]) -> str:
        members = [literal[1:-1].rstrip().removesuffix(","), *(text for texts in added.values() for text in texts)]
        whole = literal[0] + ", ".join(filter(None, members)) + literal[-1] if added else literal
        return _cases(editor, statement, fetch, whole, rest)

    taken = grown(growth.taken)
    return _branches(editor, growth.outcome or growth.test, taken, grown(growth.otherwise)) if growth.test else taken


def _split_conditional(editor: Editor, statement: ast.stmt, fetch: ast.expr) -> None:
    """`train_op if training else tf.no_op()`, among the fetches or assigned above them."""
    for member in getattr(fetch, "elts", [fetch]):
        choice, absorbed = _choice_named(editor, statement, member)
        if isinstance(choice, ast.IfExp) and not has_call(choice.test):
            sides = [choice.body, choice.orelse]
            if all(_is_inert(editor, side) for side in sides):
                taken, otherwise = (statement_with(editor, statement, member, editor.original(side)) for side in sides)
                _replace(editor, statement, _branches(editor, choice.test, taken, otherwise), absorbed)
                return


def _choice_named(editor: Editor, statement: ast.stmt, member: ast.expr) -> tuple[ast.expr, list[ast.stmt]]:
    """The choice that only this fetch has a name for, with the statement that makes it; or else the fetch itself."""
    above = statements_above(editor.module.tree, statement) if isinstance(member, ast.Name) else []
    for index, earlier in enumerate(above):
        match earlier:
            case ast.Assign([ast.Name(id=name)], ast.IfExp(test, body, orelse) as choice) if name == text_of(member):
                is_free = _mentions(editor, statement, name) == 2 and _can_wait(
                    editor, [test, body, orelse], above[:index]
                )
                return (choice, [earlier]) if is_free else (member, [])
    return member, []
