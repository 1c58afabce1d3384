"""Asks for a cached tensor with a test, which the analysis can decide, in the place of an error.

try:                                      if hasattr(self, "_loss"):
    return self._loss                         return self._loss
except AttributeError:             ->     else:
    self._loss = self._build()                self._loss = self._build()
"""

import ast
import re

from migrator.analysis.programs import Program
from migrator.analysis.syntax import certainly_assigned
from migrator.analysis.trace import Trace
from migrator.analysis.values import nodes_in
from migrator.edits.editor import Editor
from migrator.project.module import Module
from migrator.project.trees import nodes_of
from migrator.staging.preparation import reparsed

HANDLER = re.compile(r"except\s+AttributeError\s*:")


def with_caches_tested(program: Program, trace: Trace) -> Program | None:
    """None if no getter keeps tensors in this way."""
    changed = [_tested(module, trace) for module in program.active if "AttributeError" in module.text]
    return None if (tested := program.with_modules(changed)) is program else tested


def _tested(module: Module, trace: Trace) -> Module:
    editor = Editor(module)
    for guard in nodes_of(module.tree, ast.Try):
        match guard:
            case ast.Try([ast.Return(ast.Attribute(ast.Name(owner), name))], [handler], [], []):
                start, header = editor.span(guard)[0], HANDLER.match(editor.text, editor.span(handler)[0])
                if header and _keeps_tensors(trace, handler, f"{owner}.{name}"):
                    editor.replace_span(start, start + len("try"), f'if hasattr({owner}, "{name}")')
                    editor.replace_span(*header.span(), "else:")
    return reparsed(editor)


def _keeps_tensors(trace: Trace, handler: ast.ExceptHandler, path: str) -> bool:
    stores = (store for store in trace.writes if store.at.statement in handler.body)
    return path in certainly_assigned(handler.body) and any(nodes_in(store.value) for store in stores)
