"""Points one module's TensorFlow imports and names at compat.v1 and tf-slim."""

import ast

import libcst as cst
from libcst.helpers import get_full_name_for_node

from migrator.compat.names import SLIM, V1, moved

LEGACY_KERAS = "TF_USE_LEGACY_KERAS"


def bindings(tree: ast.Module) -> dict[str, str]:
    """The full name behind each name that an import of TensorFlow or Keras binds."""
    names = {}
    for node in ast.walk(tree):
        match node:
            case ast.Import(names=aliases):
                for alias in aliases:
                    top = alias.name.partition(".")[0]
                    names[alias.asname or top] = alias.name if alias.asname else top
            case ast.ImportFrom(module=str(origin), names=aliases, level=0):
                names |= {alias.asname or alias.name: f"{origin}.{alias.name}" for alias in aliases}
    return {name: full for name, full in names.items() if full.partition(".")[0] in ("tensorflow", "keras")}


def rewrite(text: str, bound: dict[str, str], *, legacy_keras: bool) -> str:
    """Every name in the module must have somewhere to move to."""
    root = next((name for name, full in bound.items() if moved(full) == V1), None)
    names = _Names(bound, root or "tf_v1")
    module = cst.parse_module(text).visit(names)
    before = [f'os.environ["{LEGACY_KERAS}"] = "1"'] if legacy_keras and LEGACY_KERAS not in text else []
    after = [f"import {SLIM}"] if names.uses_slim else []
    if "disable_v2_behavior" not in text:
        after.append(f"{names.root}.disable_v2_behavior()")
    if not root and (after or names.uses_root):
        after.insert(0, f"import {V1} as {names.root}")
    return module.visit(_Imports(root, before, after)).code


class _Names(cst.CSTTransformer):
    """Respells the dotted names whose import, once moved, no longer leads to them."""

    def __init__(self, bound: dict[str, str], root: str) -> None:
        self.bound, self.root = bound, root
        self.uses_slim = self.uses_root = False

    def visit_Import(self, node: cst.Import) -> bool:
        return False

    def visit_ImportFrom(self, node: cst.ImportFrom) -> bool:
        return False

    def visit_Attribute(self, node: cst.Attribute) -> bool:
        return not _is_dotted(node)

    def leave_Attribute(self, original_node: cst.Attribute, updated_node: cst.Attribute) -> cst.BaseExpression:
        head, _, rest = (get_full_name_for_node(original_node) or "").partition(".")
        if not _is_dotted(original_node) or head not in self.bound:
            return updated_node
        new = moved(f"{self.bound[head]}.{rest}") or ""
        if new.startswith(SLIM) and new != f"{moved(self.bound[head])}.{rest}":
            self.uses_slim = True
        elif new.startswith(V1) and "contrib" in f"{self.bound[head]}.{rest}":
            self.uses_root = True
            new = self.root + new.removeprefix(V1)
        else:
            return updated_node
        return cst.parse_expression(new).with_changes(lpar=updated_node.lpar, rpar=updated_node.rpar)


class _Imports(cst.CSTTransformer):
    """Moves the imports, and puts `before` ahead of the first and `after` behind the one that binds `root`."""

    def __init__(self, root: str | None, before: list[str], after: list[str]) -> None:
        self.root, self.before, self.after = root, before, after
        self.has_os = False
        self.depth = 0

    def visit_IndentedBlock(self, node: cst.IndentedBlock) -> None:
        self.depth += 1

    def leave_IndentedBlock(self, original_node: cst.IndentedBlock, updated_node: cst.IndentedBlock) -> cst.BaseSuite:
        self.depth -= 1
        return updated_node

    def leave_SimpleStatementLine(
        self, original_node: cst.SimpleStatementLine, updated_node: cst.SimpleStatementLine
    ) -> cst.BaseStatement | cst.FlattenSentinel[cst.BaseStatement]:
        imported = [pair for statement in updated_node.body for pair in _imported(statement)]
        self.has_os |= not self.depth and ("os", None) in imported
        if not any(full.partition(".")[0] == "tensorflow" for full, _ in imported):
            return updated_node
        before = ["import os"] * bool(self.before and not self.has_os) + self.before
        binds_root = self.root is None or any(
            (alias or full.partition(".")[0]) == self.root for full, alias in imported
        )
        after = self.after if binds_root else []
        if not self.depth:  # An import inside a block may never run, so the next one needs these too.
            self.before, self.after = [], [] if binds_root else self.after
        own = [new for statement in updated_node.body for new in _moved_import(statement)]
        lines = [*map(_line, before), *(cst.SimpleStatementLine([new]) for new in own), *map(_line, after)]
        lines[0] = lines[0].with_changes(leading_lines=updated_node.leading_lines)
        last = len(before) + len(own) - 1
        lines[last] = lines[last].with_changes(trailing_whitespace=updated_node.trailing_whitespace)
        return cst.FlattenSentinel(lines)


def _imported(statement: cst.BaseSmallStatement) -> list[tuple[str, str | None]]:
    """The full name and the `as` name of each thing that a statement imports."""
    match statement:
        case cst.Import(names=aliases):
            return [(alias.evaluated_name, alias.evaluated_alias) for alias in aliases]
        case cst.ImportFrom(module=module, names=names) if module and not statement.relative:
            origin = get_full_name_for_node(module)
            if isinstance(names, cst.ImportStar):
                return [(f"{origin}.*", "*")]
            return [(f"{origin}.{name.evaluated_name}", name.evaluated_alias or name.evaluated_name) for name in names]
    return []


def _moved_import(statement: cst.BaseSmallStatement) -> list[cst.BaseSmallStatement]:
    imported = _imported(statement)
    if all(moved(full) == full for full, _ in imported):
        return [statement.with_changes(semicolon=cst.MaybeSentinel.DEFAULT)]
    spelled = []
    for full, alias in imported:
        new = moved(full)
        if alias is None and full.partition(".")[0] == "tensorflow":
            spelled.append(f"import {V1} as tensorflow")
        elif new is None:
            continue  # A package that is gone, though each name used from it has moved.
        elif alias is None or new == V1 or "." not in new:
            spelled.append(f"import {new}" + (f" as {alias}" if alias else ""))
        else:
            origin, _, name = new.rpartition(".")
            spelled.append(f"from {origin} import {name}" + (f" as {alias}" if alias != name else ""))
    return [_line(code).body[0] for code in spelled or ["pass"]]


def _line(code: str) -> cst.SimpleStatementLine:
    return cst.ensure_type(cst.parse_statement(code), cst.SimpleStatementLine)


def _is_dotted(node: cst.BaseExpression) -> bool:
    return _is_dotted(node.value) if isinstance(node, cst.Attribute) else isinstance(node, cst.Name)
