"""NumPy used to take an array of one element for a number, as in `"%f" % sess.run(weight)`."""

import ast
import re
from collections.abc import Iterator

from migrator.analysis.axes import axes_of
from migrator.analysis.syntax import dotted_name
from migrator.analysis.values import options
from migrator.project.trees import nodes_of
from migrator.staging.rewrite import Rewrite

CONVERSION = re.compile(r"%[-+ #0-9.]*(.)")
TAKES_A_NUMBER = re.compile(r"float|int|math\.(exp|log\w*|sqrt|isnan|isinf|floor|ceil|fabs)")


def apply(rewrite: Rewrite) -> None:
    for module in rewrite.program.active if rewrite.trace.sites else ():
        for number in _numbers_in(module.tree):
            if axes_of(*(option for value in rewrite.values(number) for option in options(value))):
                editor = rewrite.editor(module)
                editor.replace(number, editor.filled(rewrite.piece(module, "as_number") + "({})", number))


def _numbers_in(tree: ast.Module) -> Iterator[ast.expr]:
    """The expressions that Python converts to a number."""
    for node in nodes_of(tree, ast.BinOp, ast.Call):
        match node:
            case ast.BinOp(ast.Constant(str(template)), ast.Mod(), given):
                kinds = [kind for kind in CONVERSION.findall(template) if kind != "%"]
                operands = given.elts if isinstance(given, ast.Tuple) else [given]
                if len(kinds) == len(operands):
                    yield from (operand for kind, operand in zip(kinds, operands, strict=True) if kind in "dieEfFgG")
            case ast.Call(callee, [given], []) if TAKES_A_NUMBER.fullmatch(dotted_name(callee) or ""):
                yield given
