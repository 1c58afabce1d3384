"""Changes what a module does. The result is another program, which only a run on TensorFlow 1 can vouch for."""

import ast
import copy
import random

from differential.tree_edits import SIMPLE, Block, blocks_in, code_start, fresh_name, parsed, replace, some_statements


def _some_place(draw: random.Random, tree: ast.Module) -> tuple[Block, int]:
    _, block = draw.choice(blocks_in(tree))
    return block, draw.randrange(len(block))


def repeat_statements(draw: random.Random, tree: ast.Module) -> None:
    if found := some_statements(draw, tree):
        _, block, span = found
        again = parsed(f"for {fresh_name(tree, 'turn')} in range(2):\n BODY", BODY=block[span])
        block[span] = draw.choice([again, block[span] + copy.deepcopy(block[span])])


def build_an_unused_twin(draw: random.Random, tree: ast.Module) -> None:
    block, index = _some_place(draw, tree)
    if isinstance(block[index], ast.Assign) and isinstance(block[index].value, ast.Call):
        block[index + draw.randint(0, 1) : 0] = parsed(
            f"{fresh_name(tree, 'twin')} = {ast.unparse(block[index].value)}"
        )


def move_a_statement(draw: random.Random, tree: ast.Module) -> None:
    block, index = _some_place(draw, tree)
    if isinstance(block[index], SIMPLE):
        statement = block.pop(index)
        block.insert(max(0, index + draw.choice([-2, -1, 1, 2, 3])), statement)


def skip_a_statement(draw: random.Random, tree: ast.Module) -> None:
    block, index = _some_place(draw, tree)
    if isinstance(block[index], (*SIMPLE, ast.For, ast.If)) and "print" not in ast.unparse(block[index]):
        block[index : index + 1] = parsed("if len(sys.argv) > 9:\n BODY", BODY=[block[index]])
        tree.body.insert(code_start(tree), *parsed("import sys"))


def flip_a_switch(draw: random.Random, tree: ast.Module) -> None:
    switches = [node for node in ast.walk(tree) if isinstance(node, ast.Constant) and isinstance(node.value, bool)]
    switches += [node.test for node in ast.walk(tree) if isinstance(node, ast.If | ast.IfExp)]
    if switches := [node for node in switches if "__name__" not in ast.unparse(node)]:
        switch = draw.choice(switches)
        replace(
            tree,
            {switch: f"not ({ast.unparse(switch)})" if type(switch) is not ast.Constant else str(not switch.value)},
        )


def fetch_something_else(draw: random.Random, tree: ast.Module) -> None:
    """A run fetches a part of what it did, or what another run fetches."""
    runs = [n for n in ast.walk(tree) if isinstance(n, ast.Call) and ast.unparse(n.func).endswith(".run") and n.args]
    fetches = [each for run in runs for each in getattr(run.args[0], "elts", run.args[:1])]
    block, index = _some_place(draw, tree)
    if runs := [run for run in runs if run in ast.walk(block[index]) and isinstance(block[index], SIMPLE)]:
        other = copy.deepcopy(draw.choice(runs))
        other.args[0] = draw.choice(fetches)
        block[index + draw.randint(0, 1) : 0] = parsed(f"print({ast.unparse(other)})")


MUTATIONS = (
    *[build_an_unused_twin, fetch_something_else] * 3,
    *(repeat_statements, move_a_statement, skip_a_statement, flip_a_switch),
)
