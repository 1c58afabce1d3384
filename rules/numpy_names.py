"""Names that NumPy has removed since TensorFlow 1's day, and that have an exact equal."""

import ast
import re
from collections.abc import Iterator
from functools import partial

from migrator.analysis.syntax import dotted_name
from migrator.analysis.trace import Trace
from migrator.project.module import Module
from migrator.project.trees import nodes_of, parents_in
from migrator.staging.rewrite import Rewrite

BUILTINS = {
    "numpy.float": "float",
    "numpy.int": "int",
    "numpy.bool": "bool",
    "numpy.object": "object",
    "numpy.str": "str",
    "numpy.complex": "complex",
    "numpy.long": "int",
    "numpy.unicode": "str",
}
RENAMED = {
    "numpy.Inf": "inf",
    "numpy.NaN": "nan",
    "numpy.float_": "float64",
    "numpy.product": "prod",
    "numpy.mat": "asmatrix",
    "numpy.infty": "inf",
    "numpy.round_": "round",
    "numpy.alltrue": "all",
    "numpy.string_": "bytes_",
    "numpy.unicode_": "str_",
    "numpy.complex_": "complex128",
    "numpy.cumproduct": "cumprod",
    "numpy.sometrue": "any",
    "numpy.row_stack": "vstack",
    "numpy.trapz": "trapezoid",
    "numpy.NAN": "nan",
    "numpy.Infinity": "inf",
    "numpy.PINF": "inf",
    "numpy.lib.pad": "pad",
}
REMOVED = re.compile(rf"\.(?:{'|'.join(name.removeprefix('numpy.') for name in BUILTINS | RENAMED)})\b")
NUMPY_ALIAS = re.compile(r"import\s+(?:numpy\s+as\s+|(?=numpy\s*\n))(\w+)")


def removed_names(trace: Trace, modules: list[Module]) -> Iterator[tuple[Module, ast.Attribute, str]]:
    for syntax, (module, name) in trace.symbols.items():
        if isinstance(syntax, ast.Attribute) and (name in BUILTINS or name in RENAMED):
            yield module, syntax, name
    for module in modules:
        # The analysis doesn't enter the functions of a module that can't reach TensorFlow.
        aliases = NUMPY_ALIAS.findall(module.text) if REMOVED.search(module.text) else []
        for path in nodes_of(module.tree, ast.Attribute) if aliases else ():
            root, _, rest = (dotted_name(path) or "").partition(".")
            if root in aliases and (name := f"numpy.{rest}") in BUILTINS | RENAMED and path not in trace.symbols:
                yield module, path, name
        for node in nodes_of(module.tree, ast.Call) if "string(" in module.text else ():
            match node:
                case ast.Call(func=ast.Attribute(attr="tostring") as method, args=[], keywords=[]):
                    yield module, method, "tostring"


def apply(rewrite: Rewrite) -> None:
    _drop_old_keywords(rewrite)
    for module, attribute, name in removed_names(rewrite.trace, list(rewrite.program.modules.values())):
        if name in BUILTINS and BUILTINS[name] not in _rebound(module):
            rewrite.editor(module).replace(attribute, BUILTINS[name])
        elif name.startswith("numpy.lib.") and isinstance(attribute.value, ast.Attribute):
            editor = rewrite.editor(module)
            editor.replace(attribute, editor.filled("{}." + RENAMED[name], attribute.value.value))
        elif name not in BUILTINS:
            rewrite.editor(module).rename_attribute(attribute, RENAMED.get(name, "tobytes"))


def _drop_old_keywords(rewrite: Rewrite) -> None:
    for syntax, (module, name) in rewrite.trace.symbols.items():
        call = parents_in(module.tree).get(syntax) if name == "numpy.reshape" else None
        if isinstance(call, ast.Call) and len(call.args) == 1 and call.keywords and call.keywords[0].arg == "newshape":
            editor = rewrite.editor(module)
            editor.replace(call.keywords[0], partial(editor.render, call.keywords[0].value))


def _rebound(module: Module) -> set[str]:
    return {node.id for node in nodes_of(module.tree, ast.Name) if isinstance(node.ctx, ast.Store)}
