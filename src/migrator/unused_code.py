"""Tells the user where a blocker is in a function or class that the program never names."""

import ast
from dataclasses import replace

from migrator.analysis.programs import Program
from migrator.analysis.sessions import UNUSED_ADVICE
from migrator.analysis.syntax import FUNCTIONS, dotted_name
from migrator.findings import Finding
from migrator.project.trees import children, nodes_under

Definition = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef


def with_advice_to_delete(blockers: tuple[Finding, ...], program: Program) -> tuple[Finding, ...]:
    unused = _unused_definitions(program) if blockers else []

    def advised(blocker: Finding) -> Finding:
        for definition in program.modules[blocker.path].tree.body if blocker.advice != UNUSED_ADVICE else ():
            for each in [definition, *(definition.body if isinstance(definition, ast.ClassDef) else ())]:
                if isinstance(each, Definition) and each in unused and each.lineno <= blocker.line <= _end(each):
                    hint = f"Nothing that this program runs names `{each.name}`; if it is unused, delete it."
                    return replace(blocker, advice=f"{blocker.advice} {hint}".lstrip())
        return blocker

    return tuple(map(advised, blockers))


def _end(definition: Definition) -> int:
    return definition.end_lineno or definition.lineno


def _unused_definitions(program: Program) -> list[Definition]:
    """Those whose name is in no code that may run, not even as a text."""
    named: set[str] = set()
    waiting: list[Definition] = []
    pending: list[ast.AST] = [module.tree for module in program.modules.values()]
    while pending:
        holder = pending.pop()
        for part in children(holder):
            if isinstance(part, Definition) and _needs_its_name(part, holder):
                waiting.append(part)
            else:
                named.update(_words(part))
        if not pending:
            pending += [each for each in waiting if each.name in named]
            waiting = [each for each in waiting if each.name not in named]
    return waiting


def _needs_its_name(definition: Definition, holder: ast.AST) -> bool:
    """A decorator, a base class or Python itself may call a function that nothing names."""
    is_inherited = any(dotted_name(base) != "object" for base in getattr(holder, "bases", ()))
    is_special = definition.name.startswith("__") or definition.name == "main"
    return not (definition.decorator_list or is_inherited or is_special or isinstance(holder, FUNCTIONS))


def _words(code: ast.AST) -> list[str]:
    words = []
    for node in nodes_under(code):
        match node:
            case ast.Name(word) | ast.Attribute(attr=word) | ast.Constant(str(word)) | ast.alias(word, str()):
                words.append(word)
    return words
