"""Spells out the runs that planning can't place as they are written. It is tried last, as it lengthens the code.

means = [sess.run(t) for t in parts]   ->   means = []
                                            for t in parts:
                                                means.append(sess.run(t))

sess.run(agents[i].loss)               ->   agent = agents[i]
                                            sess.run(agent.loss)
"""

import ast
from collections import defaultdict

from migrator.analysis.programs import Program
from migrator.analysis.syntax import (
    COMPREHENSIONS,
    has_call,
    last_word,
    names_in,
    path_root,
    scope_of,
    statement_of,
    words,
)
from migrator.analysis.trace import Trace
from migrator.analysis.values import Object, options
from migrator.edits.editor import Editor, dedent
from migrator.edits.spans import standalone
from migrator.project.trees import nodes_under, parents_in
from migrator.rearranging.inlining import RUNNING
from migrator.staging.preparation import can_hoist, fresh_name, put_before, reparsed

Comprehension = ast.ListComp | ast.DictComp | ast.GeneratorExp
USING_UP = words("sum list tuple max min sorted")


def with_runs_in_loops(program: Program, trace: Trace) -> Program | None:
    """None if no run stands in a comprehension that a loop can replace."""
    editors = {module: Editor(module) for module in program.active}
    taken: dict[ast.AST, set[str]] = {}
    for site in trace.sites:
        made, editor = site.frame.syntax, editors.get(site.frame.module)
        if editor and not site.stage and isinstance(made, Comprehension) and _can_be_a_loop(editor, made):
            _write_loop(editor, made, taken)
    return program.with_modules(map(reparsed, editors.values())) if taken else None


def with_models_named(program: Program, trace: Trace) -> Program | None:
    """None if no run picks its model by an index."""
    editors = {module: Editor(module) for module in program.active}
    taken: dict[ast.AST, set[str]] = {}
    for module, run in dict.fromkeys((site.frame.module, site.syntax) for site in trace.sites if not site.stage):
        picks = [node for node in nodes_under(run) if isinstance(node, ast.Subscript) and _is_a_model(trace, node)]
        editor = editors.get(module)
        if editor and len(set(map(ast.unparse, picks))) == 1 and all(_can_go_first(editor, each) for each in picks):
            name = fresh_name(
                editor, picks[0], [last_word(picks[0].value).strip("_").removesuffix("s"), "model"], taken
            )
            put_before(editor, picks[0], f"{name} = {editor.original(picks[0])}")
            for pick in picks:
                editor.replace(pick, name)
    return program.with_modules(map(reparsed, editors.values())) if taken else None


def _is_a_model(trace: Trace, member: ast.Subscript) -> bool:
    held = [option for _, value in trace.values.get(member, ()) for option in options(value)]
    is_plain = path_root(member.value) is not None and not has_call(member)
    return is_plain and bool(held) and all(type(each) is Object and each.cls for each in held)


def _can_go_first(editor: Editor, expression: ast.expr) -> bool:
    """Whether nothing is called before it in its statement."""
    tree = editor.module.tree
    statement, start = statement_of(tree, expression), editor.span(expression)[0]
    calls = (node for node in nodes_under(statement) if isinstance(node, ast.Call))
    return (
        isinstance(statement, RUNNING)
        and editor.owns_lines(statement)
        and can_hoist(editor.module, expression)
        and not isinstance(scope_of(tree, statement), ast.ClassDef)
        and not any(editor.span(call)[1] <= start for call in calls)
    )


def _can_be_a_loop(editor: Editor, made: Comprehension) -> bool:
    tree = editor.module.tree
    statement, user = statement_of(tree, made), parents_in(tree)[made]
    is_used_up = isinstance(user, ast.Call) and last_word(user.func) in USING_UP
    return (
        statement not in editor.changes
        and (is_used_up or not isinstance(made, ast.GeneratorExp))
        and "#" not in editor.original(made)
        and _can_go_first(editor, made)
    )


def _write_loop(editor: Editor, made: Comprehension, taken: dict[ast.AST, set[str]]) -> None:
    statement = statement_of(editor.module.tree, made)
    _rename_apart(editor, made, taken)
    match statement:
        case ast.Expr(value) if value is made and not isinstance(made, ast.DictComp):
            name = ""
        case ast.Assign([ast.Name(target)], value) if value is made and _can_fill(editor, target, made):
            name = target
        case _:
            name = fresh_name(editor, made, ["results"], taken)

    def text(part: ast.expr) -> str:
        written = dedent(editor.render(part), editor.indentation(statement))
        return f"({written})" if isinstance(part, ast.NamedExpr) else standalone(written)

    lines = []
    for clause in made.generators:
        lines += [f"for {text(clause.target)} in {text(clause.iter)}:", *(f"if {text(test)}:" for test in clause.ifs)]
    if isinstance(made, ast.DictComp):
        start, last = f"{name} = {{}}", f"{name}[{text(made.key)}] = {text(made.value)}"
    else:
        start, last = f"{name} = []", f"{name}.append({text(made.elt)})" if name else text(made.elt)
    nested = (editor.step * depth + line for depth, line in enumerate([*lines, last]))
    loop = "\n".join([*[start] * bool(name), *nested])
    if not name or [name] == [getattr(target, "id", "") for target in getattr(statement, "targets", ())]:
        editor.change(statement)
        editor.replace(statement, loop.replace("\n", "\n" + editor.indentation(statement)))
    else:
        put_before(editor, made, loop)
        user = parents_in(editor.module.tree)[made]
        has_brackets_of_call = editor.span(made)[1] == editor.span(user)[1] and isinstance(user, ast.Call)
        editor.replace(made, f"({name})" if has_brackets_of_call else name)


def _can_fill(editor: Editor, name: str, made: Comprehension) -> bool:
    """Whether nothing can see the name before its list is whole, as code after a caught error would."""
    scope = scope_of(editor.module.tree, statement_of(editor.module.tree, made))
    guarded = (node for each in nodes_under(scope) if isinstance(each, ast.Try) for node in nodes_under(each))
    return name not in names_in(made) and made not in guarded


def _rename_apart(editor: Editor, made: Comprehension, taken: dict[ast.AST, set[str]]) -> None:
    """A comprehension's variables are its own, and a loop's are not."""
    tree = editor.module.tree
    scope = scope_of(tree, statement_of(tree, made))
    taken.setdefault(scope, set(names_in(scope)))
    own = _bound_reads(made)
    private = {node for each in nodes_under(scope) if isinstance(each, COMPREHENSIONS) for node in _bound_reads(each)}
    others = {node.id for node in nodes_under(scope) if isinstance(node, ast.Name) and node not in private}
    by_name = defaultdict(list)
    for node in own:
        by_name[node.id].append(node)
    for old, nodes in by_name.items():
        new = fresh_name(editor, made, [old], taken) if old in others else old
        for node in nodes if new != old else ():
            editor.replace(node, new)


def _bound_reads(made: Comprehension | ast.SetComp) -> list[ast.Name]:
    """The mentions of a comprehension's own variables."""
    bound = {name for clause in made.generators for name in names_in(clause.target)}
    outside = set(nodes_under(made.generators[0].iter))
    return [node for node in nodes_under(made) if type(node) is ast.Name and node.id in bound and node not in outside]
