"""`Dataset.shuffle(0)` doesn't mean "no shuffling": it raises."""

import ast

from migrator.analysis.syntax import argument
from migrator.rules.pitfalls.view import Hits, View, method

CODE = "MG303"
TRIGGER = r"\.shuffle(?<!random\.shuffle)\(\s*(?:buffer_size\s*=\s*)?(?:0|\w+\s*[,)])"
ADVICE = "Give the number of elements to mix, or leave the call out."


def find(view: View) -> Hits:
    if not view.mentions(r"\bdata\.\w*Dataset|tensorflow\.data|tensorflow_datasets"):
        return
    parameters = {node.arg for node in view.nodes if isinstance(node, ast.arg)}
    parameters |= {ast.unparse(node.target) for node in view.nodes if isinstance(node, ast.AugAssign)}
    guarded = {id(each) for node in view.nodes if isinstance(node, ast.If | ast.IfExp) for each in ast.walk(node)}
    for call in view.calls:
        if method(call) == "shuffle" and (size := argument(call, 0, "buffer_size")):
            certain = ast.unparse(size) not in parameters and id(call) not in guarded
            match view.value(size) if certain else size:
                case ast.Constant(0):
                    yield size, "`shuffle` fails with a buffer of 0"
