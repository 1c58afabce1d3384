"""What a pitfall rule sees of a module: its nodes, what its names import, and what they were assigned."""

import ast
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from migrator.analysis.syntax import dotted_name, imported_names
from migrator.findings import Finding
from migrator.project.module import Module
from migrator.project.trees import nodes_of, nodes_under

Function = ast.FunctionDef | ast.AsyncFunctionDef
Hits = Iterator[tuple[ast.expr, str]]


@dataclass
class View:
    """`ported` says that the module is meant for TensorFlow 2, so `tf.` names have their new meanings."""

    module: Module
    group: Sequence[Module]
    ported: bool

    @cached_property
    def nodes(self) -> list[ast.AST]:
        return nodes_under(self.module.tree)

    @cached_property
    def calls(self) -> list[ast.Call]:
        return nodes_of(self.module.tree, ast.Call)

    @cached_property
    def functions(self) -> dict[str, Function]:
        return {node.name: node for node in self.nodes if isinstance(node, Function)}

    @cached_property
    def scopes(self) -> list[ast.Module | Function]:
        return [self.module.tree, *(node for node in self.nodes if isinstance(node, Function))]

    @cached_property
    def assigned(self) -> dict[str, list[ast.expr]]:
        """The values given to each name or attribute, in any scope."""
        values: dict[str, list[ast.expr]] = defaultdict(list)
        for node in self.nodes:
            if isinstance(node, ast.Assign):
                for target in node.targets:
                    values[dotted(target)].append(node.value)
        values.pop("", None)
        return dict(values)

    def path(self, node: ast.AST) -> str:
        """The imported thing that a name or a call refers to, as `tf.…` or `keras.…`; empty if there is none."""
        head, dot, rest = dotted(node.func if isinstance(node, ast.Call) else node).partition(".")
        if head not in imported_names(self.module.tree):
            return ""
        path = re.sub(r"^tensorflow\b(?:\.compat\.v2)?", "tf", imported_names(self.module.tree)[head] + dot + rest)
        return path.removeprefix("tf.") if path.startswith("tf.keras") else path

    def value(self, node: ast.expr) -> ast.expr:
        """The value of a name that is assigned only once, else the node itself."""
        values = self.assigned.get(dotted(node), [])
        return values[0] if len(values) == 1 else node

    def mentions(self, pattern: str) -> bool:
        """Whether any module of the group has the pattern in its text."""
        return any(re.search(pattern, module.text) for module in self.group)

    def traced_statements(self, *, conditional: bool) -> Iterator[tuple[Function, ast.AST]]:
        """The nodes that run while a `tf.function` is traced, with or without those under an `if`."""
        if self.mentions(r"run_functions_eagerly\(True|functions_run_eagerly"):
            return

        def exempt(node: ast.AST) -> bool:
            match node:
                case ast.With(items=items):
                    return any(self.path(item.context_expr) == "tf.init_scope" for item in items)
                case ast.If(test=test) | ast.IfExp(test=test):
                    return not conditional or bool(re.search("eager|hasattr|isinstance", ast.unparse(test)))
            return isinstance(node, ast.Try)

        wrapped = {dotted(call.args[0]) for call in self.calls if call.args and self.path(call) == "tf.function"}
        for function in self.scopes:
            if isinstance(function, Function) and (
                function.name in wrapped or "tf.function" in map(self.path, function.decorator_list)
            ):
                yield from ((function, node) for node in walk_scope(function.body, exempt))

    def finding(self, node: ast.expr, code: str, message: str, advice: str) -> Finding:
        lines = self.module.lines
        end_line = node.end_lineno or node.lineno
        column, end_column = (
            len(lines[line - 1].encode()[:offset].decode()) + 1  # The parser counts bytes.
            for line, offset in ((node.lineno, node.col_offset), (end_line, node.end_col_offset or 0))
        )
        return Finding(self.module.path, node.lineno, column, code, message, advice, False, end_line, end_column)


def walk_scope(roots: Iterable[ast.AST], skip: Callable[[ast.AST], bool] = lambda _: False) -> Iterator[ast.AST]:
    """The nodes under `roots` in source order, without nested functions, classes and what `skip` picks."""
    pending = list(roots)[::-1]
    while pending:
        node = pending.pop()
        if not (isinstance(node, Function | ast.Lambda | ast.ClassDef) or skip(node)):
            yield node
            pending += list(ast.iter_child_nodes(node))[::-1]


def dotted(node: ast.AST) -> str:
    return dotted_name(node) or ""


def method(node: ast.AST) -> str:
    return node.func.attr if isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute) else ""


def names_in(node: ast.AST) -> set[str]:
    return {each.id for each in ast.walk(node) if isinstance(each, ast.Name)}


def stored_in(nodes: Iterable[ast.AST]) -> set[str]:
    return {node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}
