"""What a rule works with: the facts about a program, and the means to edit it and to report."""

import ast
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property

from migrator import tfapi
from migrator.analysis.mentions import Mention, mentions
from migrator.analysis.programs import Program
from migrator.analysis.symbols import Resolved, canonical, resolve
from migrator.analysis.syntax import (
    TENSORFLOW_MODULES,
    binders_of,
    imported_names,
    names_bound_by,
    names_in,
    own_statements,
    path_root,
    scope_of,
    top_statement,
)
from migrator.analysis.trace import MethodUse, Trace
from migrator.analysis.values import Kind, Value, options
from migrator.edits.editor import TWO_BLANKS, Editor
from migrator.edits.imports import SUPPORT_MODULE, Needs
from migrator.edits.spans import Text
from migrator.project.module import Module
from migrator.project.trees import imports_in, nodes_under, parents_in
from migrator.staging.names import Names, first_free
from migrator.staging.plan import Plan
from migrator.staging.wiring import Wiring


class Rewrite:
    def __init__(self, program: Program, trace: Trace, plan: Plan, tested_sessions: frozenset[ast.AST]) -> None:
        self.program, self.trace, self.plan, self.tested_sessions = program, trace, plan, tested_sessions
        self.names = Names(program.modules.values(), trace.frames)
        self.wiring = Wiring(plan.links, plan.residue.kept, self.names)
        self.editors: dict[Module, Editor] = {}
        self.needs: dict[Module, Needs] = defaultdict(Needs)
        self.pieces: set[str] = set()
        self.claimed: set[ast.AST] = set()
        self.broken_names: set[str] = set()
        self.replaced: set[ast.AST] = set()
        self.inputs: dict[ast.expr, Text] = {}
        self.dataset_names: dict[ast.stmt, tuple[str, bool]] = {}
        self._imported: dict[Module, set[str]] = {}
        self._aliases: dict[Module, str] = {}

    @cached_property
    def mentions(self) -> list[Mention]:
        return mentions(self.trace)

    @cached_property
    def _new_locals(self) -> set[str]:
        """In a step, `self.dropout` is a variable called `dropout`."""
        ports = [port for code in self.plan.codes for port in [*code.inputs.items(), *code.outputs.items()]]
        return {name for key, slot in ports for name in (slot.name, key.rpartition(".")[2].removeprefix("^"))}

    def editor(self, module: Module) -> Editor:
        if module not in self.editors:
            self.editors[module] = Editor(module)
        return self.editors[module]

    def tf(self, module: Module) -> str:
        """The module's name for TensorFlow, which is imported if need be."""
        if module not in self._aliases:
            self._aliases[module] = _tensorflow_alias(module) or self._import_tensorflow(module)
        return self._aliases[module]

    def _import_tensorflow(self, module: Module) -> str:
        meanings = {
            name
            for syntax, (home, name) in self.trace.symbols.items()
            if home is module and getattr(syntax, "id", "") == "tf"
        }
        alias = "tf" if meanings or "tf" not in names_in(module.tree) else "tensorflow"
        self.needs[module].lines.add("import tensorflow" + " as tf" * (alias == "tf"))
        return alias

    def piece(self, module: Module, name: str) -> str:
        """How the module refers to a piece of tf2_support.py."""
        self.pieces.add(name)
        if (name in self.names.everywhere and not self._already_means(name)) or name in self._new_locals:
            self.needs[module].lines.add(f"import {SUPPORT_MODULE}")
            return f"{SUPPORT_MODULE}.{name}"
        self.needs[module].pieces.add(name)
        return name

    def _already_means(self, piece: str) -> bool:
        """Whether the author has this name only by importing what the piece stands for. Those imports go."""
        trees = [module.tree for module in self.program.modules.values() if piece in names_in(module.tree)]
        binders = [(parents_in(tree)[binder], binder) for tree in trees for binder in binders_of(tree, piece)]
        return bool(binders) and all(_piece_imported_by(*binding) == piece for binding in binders)

    def builtin(self, module: Module, place: ast.AST, name: str) -> str:
        """How code at a place refers to a builtin, such as `iter`, whose name the author may have taken."""
        if name not in self.names.everywhere:
            return name
        binders = binders_of(module.tree, name)
        is_hidden = any(place in nodes_under(scope_of(module.tree, binder)) for binder in binders)
        if "import *" in module.text:
            trees = (other.tree for other in self.program.modules.values())
            is_hidden |= any(scope_of(tree, binder) is tree for tree in trees for binder in binders_of(tree, name))
        return f"{self.standard(module, 'builtins')}.{name}" if is_hidden else name

    def standard(self, module: Module, name: str) -> str:
        """How the module refers to a module of the standard library, which is imported if need be."""
        is_taken = any(type(binder) is not ast.alias for binder in binders_of(module.tree, name))
        is_taken |= imported_names(module.tree).get(name, name) != name
        alias = first_free(f"{name}_module", self.names.everywhere) if is_taken else name
        self.needs[module].lines.add(f"import {name}" + f" as {alias}" * is_taken)
        return alias

    def dotted(self, module: Module, name: str) -> str:
        """How the module refers to a name under `tf` or `absl`."""
        package, _, rest = name.partition(".")
        if package == "tf":
            return f"{self.tf(module)}.{rest}".rstrip(".")
        member, dot, tail = rest.partition(".")
        alias = member if self._is_free_for(module, member) else first_free(f"absl_{member}", self.names.everywhere)
        self.needs[module].lines.add(f"from absl import {member}" + f" as {alias}" * (alias != member))
        return alias + dot + tail

    def _is_free_for(self, module: Module, name: str) -> bool:
        """Whether a name is unused, or only ever means the TensorFlow module of that name."""
        if name not in names_in(module.tree):
            return True
        bindings = [
            store
            for frame in self.trace.frames
            if frame.module is module and name in frame.cells
            for store in frame.cells[name].stores
        ]
        return bool(bindings) and all(getattr(store.value, "name", "").endswith(f".{name}") for store in bindings)

    def means_tf1(self, mention: Mention) -> bool:
        """A name that both versions have means TF1's, unless the program already runs on 2 through `compat.v1`."""
        return mention.resolved.through_v1 or self.is_written_for_tf1

    @cached_property
    def is_written_for_tf1(self) -> bool:
        found = self.mentions
        switched = any(mention.resolved.name.startswith("disable_") for mention in found)
        return any(m.is_tf1_only and not m.resolved.through_v1 for m in found) or (
            bool(self.trace.sites) and not switched
        )

    def is_imported(self, mention: Mention) -> bool:
        """Whether the name that a mention starts with comes straight from an import that TensorFlow 2 still has."""
        root = path_root(mention.syntax)
        if mention.module not in self._imported:
            self._imported[mention.module] = {
                name
                for node in imports_in(mention.module.tree)
                for alias in node.names
                for name in names_bound_by(alias)
                if (getattr(node, "module", None) or alias.name).startswith("tensorflow")
            }
        return root is not None and (root.id in self._imported[mention.module] or root.id == "tf")

    def call_ahead(self, module: Module, use: ast.AST, piece: str) -> None:
        """Calls a support piece at the top level of the module, before the code that needs it."""
        statement = top_statement(module.tree, use)
        gap = f"\n{TWO_BLANKS}" if isinstance(statement, ast.FunctionDef | ast.ClassDef) else ""
        self.editor(module).change(statement).before.append(f"{self.piece(module, piece)}(){gap}")

    def put_aside(self, module: Module, read: ast.AST, *, needs_copy: bool) -> str:
        """A template that keeps the value of a read from later changes."""
        if not needs_copy or read not in self.plan.replay.unknown:
            return "{}" + ".copy()" * needs_copy
        return self.standard(module, "copy") + ".copy({})"

    def calls(self, *spellings: str) -> Iterator[tuple[Module, ast.Call, str]]:
        """The calls of these symbols, with the spelling that matched. No other rule will rename them."""
        wanted = {canonical(spelling): spelling for spelling in spellings}
        for call, (module, resolved) in self.resolved_calls.items():
            if resolved.name in wanted:
                self.claimed.add(call.func)
                yield module, call, wanted[resolved.name]

    @cached_property
    def resolved_calls(self) -> dict[ast.Call, tuple[Module, Resolved]]:
        return {call: (module, found) for call, (module, name) in self.trace.calls.items() if (found := resolve(name))}

    def methods(self, kind: Kind, *names: str) -> Iterator[tuple[Module, ast.Call, ast.Attribute, MethodUse]]:
        """The calls of these methods on objects of one kind."""
        for syntax, use in self._first_uses(kind, names):
            if isinstance(syntax, ast.Call) and isinstance(syntax.func, ast.Attribute):
                yield use.frame.module, syntax, syntax.func, use

    def attributes(self, kind: Kind, *names: str) -> Iterator[tuple[Module, ast.Attribute, MethodUse]]:
        for syntax, use in self._first_uses(kind, names):
            if isinstance(syntax, ast.Attribute):
                yield use.frame.module, syntax, use

    def _first_uses(self, kind: Kind, names: tuple[str, ...]) -> Iterator[tuple[ast.expr, MethodUse]]:
        for syntax, uses in self.trace.methods.items():
            for use in uses:
                if use.receiver.kind is kind and use.name in names:
                    yield syntax, use
                    break

    def values(self, syntax: ast.AST) -> list[Value]:
        return [value for _, value in self.trace.values.get(syntax, ())]

    def options_of(self, syntax: ast.AST) -> list[Value]:
        """Every alternative of every value that the code had."""
        return [option for value in self.values(syntax) for option in options(value)]


def _piece_imported_by(statement: ast.AST, binder: ast.AST) -> str | None:
    match statement, binder:
        case ast.ImportFrom(package, _, 0), ast.alias(name) if found := resolve(f"{package}.{name}"):
            return found.symbol.piece if found.symbol and not tfapi.exists_in_tf2(found.spelling) else None
    return None


def _tensorflow_alias(module: Module) -> str | None:
    for node in sorted(
        (n for n in own_statements(module.tree.body) if isinstance(n, ast.Import | ast.ImportFrom)),
        key=lambda n: n.lineno,
    ):
        for alias in node.names:
            full = f"{node.module}.{alias.name}" if isinstance(node, ast.ImportFrom) else alias.name
            if full == "tensorflow" or (full in TENSORFLOW_MODULES and alias.asname == "tf"):
                return alias.asname or "tensorflow"
    return None
