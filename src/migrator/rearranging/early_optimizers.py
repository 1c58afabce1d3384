"""Makes an optimizer above the control dependencies that its update is under, so that it need not move with that.

with tf.control_dependencies(updates):          optimizer = AdamOptimizer(0.1)
    optimizer = AdamOptimizer(0.1)        ->    with tf.control_dependencies(updates):
    train = optimizer.minimize(loss)                train = optimizer.minimize(loss)
"""

import ast

from migrator.analysis.syntax import dotted_name, last_word, statements_above
from migrator.edits.editor import Editor
from migrator.project.module import Module
from migrator.project.trees import nodes_of, nodes_under
from migrator.staging.preparation import reparsed

# The calls that an optimizer may be moved past. None makes a trainable variable, or changes a setting.
PASSED = ("Optimizer", "minimize", "control_dependencies", "get_collection", "trainable_variables")


def with_optimizers_above_controls(module: Module) -> Module:
    editor = Editor(module)
    for block in nodes_of(module.tree, ast.With) if "control_dependencies" in module.text else ():
        if [last_word(item.context_expr) for item in block.items] != ["control_dependencies"]:
            continue
        listings = [each for each in statements_above(module.tree, block)[:1] if _lists_updates(each)]
        for index, statement in enumerate(block.body[:-1]):
            passed = [*listings, block.items[0], *block.body[:index]]
            if _makes_an_optimizer(statement) and editor.owns_lines(statement) and _can_pass(statement, passed):
                editor.change([*listings, block][0]).before.append(editor.moved_text(statement))
                editor.remove(statement, moved=True)
    return reparsed(editor)


def _lists_updates(statement: ast.stmt) -> bool:
    return isinstance(statement, ast.Assign) and last_word(statement.value) == "get_collection"


def _makes_an_optimizer(statement: ast.stmt) -> bool:
    calls = [node for node in nodes_under(statement) if type(node) is ast.Call]
    is_plain = isinstance(statement, ast.Assign) and calls == [statement.value]
    return (
        is_plain
        and (dotted_name(calls[0].func) or "").endswith("Optimizer")
        and ".train." in ast.unparse(calls[0].func)
    )


def _can_pass(statement: ast.stmt, passed: list[ast.AST]) -> bool:
    others = [node for part in passed for node in nodes_under(part)]
    own = nodes_under(statement)
    is_plain = all(last_word(node).endswith(PASSED) for node in others if type(node) is ast.Call)
    return (
        is_plain
        and _words(own, ast.Store).isdisjoint(_words(others))
        and _words(own).isdisjoint(_words(others, ast.Store))
    )


def _words(nodes: list[ast.AST], context: type[ast.expr_context] = ast.expr_context) -> set[str]:
    return {last_word(node) for node in nodes if isinstance(getattr(node, "ctx", None), context)}
