"""Finds and replaces the parts of a syntax tree, for the changes that are made to fixtures."""

import ast
import random
from collections.abc import Iterator

SCOPES = (ast.FunctionDef, ast.ClassDef, ast.Lambda)
IMPORTS = (ast.Import, ast.ImportFrom)
JUMPS = (ast.Return, ast.Break, ast.Continue, ast.Yield, ast.YieldFrom, ast.Global, ast.Nonlocal, *IMPORTS)
SIMPLE = (ast.Assign, ast.AugAssign, ast.Expr, ast.Return)
Block = list[ast.stmt]


def in_scope(node: ast.AST) -> Iterator[ast.AST]:
    for child in ast.iter_child_nodes(node):
        yield child
        if not isinstance(child, SCOPES):
            yield from in_scope(child)


def blocks_in(tree: ast.Module) -> list[tuple[ast.AST, Block]]:
    """Each block outside the classes' own bodies, with its scope. A long one is listed more often."""
    scopes = [tree, *(node for node in ast.walk(tree) if isinstance(node, ast.FunctionDef))]
    return [
        (scope, block)
        for scope in scopes
        for node in [scope, *(node for node in in_scope(scope) if not isinstance(node, SCOPES))]
        for block in (getattr(node, "body", None), getattr(node, "orelse", None))
        if isinstance(block, list)
        for _ in block
    ]


def names_in(nodes: list, context: type = ast.expr_context) -> list[ast.Name]:
    return [n for node in nodes for n in ast.walk(node) if isinstance(n, ast.Name) and isinstance(n.ctx, context)]


def assigned_in(statements: Block) -> list[str]:
    nodes = in_scope(ast.Module(statements, []))
    inner = {
        name
        for node in in_scope(ast.Module(statements, []))
        if isinstance(node, ast.comprehension)
        for name in names_in([node.target])
    }
    stores = (node for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store))
    return list(dict.fromkeys(name.id for name in stores if name not in inner))


def parsed(text: str, **blocks: Block) -> Block:
    """The statements of `text`, in which a line that is one of the keywords stands for that block."""

    class Filler(ast.NodeTransformer):
        def visit_Expr(self, node: ast.Expr):
            return blocks.get(ast.unparse(node), node)

    return Filler().visit(ast.parse(text)).body


def replace(root: ast.AST, replacements: dict[ast.AST, str]) -> None:
    class Replacer(ast.NodeTransformer):
        def visit(self, node: ast.AST):
            return ast.parse(replacements[node]).body[0].value if node in replacements else self.generic_visit(node)

    Replacer().visit(root)


def fresh_name(tree: ast.Module, stem: str) -> str:
    text = ast.unparse(tree)
    return next(name for number in range(2, 99) if (name := f"{stem}{number}") not in text)


def some_statements(draw: random.Random, tree: ast.Module) -> tuple[ast.AST, Block, slice] | None:
    scope, block = draw.choice(blocks_in(tree))
    start = draw.randrange(len(block))
    span = slice(start, start + draw.randint(1, 5))
    moves = not any(isinstance(n, (*JUMPS, *SCOPES[:2])) for statement in block[span] for n in ast.walk(statement))
    return (scope, block, span) if moves else None


def code_start(tree: ast.Module) -> int:
    return 1 + max((index for index, each in enumerate(tree.body) if isinstance(each, IMPORTS)), default=-1)
