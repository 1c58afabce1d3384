"""Turns the rules' edits into files' texts: renders them, tidies their imports, and has them checked."""

import ast
import re
from pathlib import Path

from migrator import last_check
from migrator.analysis.programs import Program
from migrator.analysis.syntax import has_call, imported_names
from migrator.analysis.trace import Blocker, Frame
from migrator.edits.dead_code import tidy_new_functions
from migrator.edits.editor import Editor
from migrator.edits.imports import tidy_imports
from migrator.edits.lost_imports import without_lost_imports
from migrator.edits.plain_forms import invert_emptied_branches
from migrator.edits.wrapping import wrapped
from migrator.project.imports import Imports
from migrator.project.module import Module
from migrator.project.trees import nodes_of
from migrator.staging.acting_calls import require_none_lost
from migrator.staging.rewrite import Rewrite

TAKES_TENSORFLOW = re.compile(r"import \*|^\s*from \S+ import .*\btf\b", re.MULTILINE)


def converted_texts(rewrite: Rewrite, original: Program, imports: Imports) -> dict[Path, str]:
    """The new text of each file that changes. Raises `Blocker` if one fails the last check."""
    for module in rewrite.program.active:
        rewrite.editor(module)
    for editor in rewrite.editors.values():
        editor.seal()
    edited = {module: editor.result() for module, editor in list(rewrite.editors.items())}
    texts: dict[Path, str] = {}
    acting = {call: frame for call, frame in rewrite.plan.layout.acting_calls.items() if not _is_gone(rewrite, frame)}
    converted = dict(rewrite.program.modules)
    for module, text in edited.items():
        before = original.modules[module.path]
        importers = imports.imported_by(module.path) & original.modules.keys()
        exports = any(TAKES_TENSORFLOW.search(original.modules[path].text) for path in importers)
        used_before = {name.id for name in nodes_of(module.tree, ast.Name)}
        untidy = converted[module.path] = _parsed(before, text)
        require_none_lost(acting, module, untidy)
        tidy_new_functions(tidying := Editor(untidy), before)
        invert_emptied_branches(tidying, before)
        text = tidy_imports(tidying, rewrite.needs[module], used_before, exports)
        if text != before.text:
            text = wrapped(text, before.text, rewrite.editor(module).step)
            excused = rewrite.broken_names | (rewrite.names.given_globals if "import *" in text else set())
            for line, fault in last_check.faults_in_code(before, untidy, text, excused):
                raise _failed(untidy, line, f"after conversion, {fault}")
            for line, fault in last_check.hidden_pieces(untidy, rewrite.needs[module].pieces):
                raise _failed(untidy, line, f"after conversion, {fault}")
            for line, fault in last_check.faults_in_text(module.path, text):
                raise _failed(Module(module.path, text, untidy.tree), line, f"after conversion, {fault}")
            texts[module.path] = text
    for module, line, fault in last_check.lost_attributes([*rewrite.program.modules.values()], [*converted.values()]):
        raise _failed(module, line, f"after conversion, {fault}")
    return without_lost_imports(original.modules, texts, imports)


def _is_gone(rewrite: Rewrite, called: Frame) -> bool:
    """Whether a function had nothing left to do, and was removed."""
    editor = rewrite.editors.get(called.module)
    return editor is not None and isinstance(called.syntax, ast.stmt) and editor.is_void(called.syntax)


def _parsed(earlier: Module, text: str) -> Module:
    if text == earlier.text:
        return earlier
    try:
        return Module(earlier.path, text, ast.parse(text))
    except SyntaxError as error:
        broken = Module(earlier.path, text, earlier.tree)
        raise _failed(broken, error.lineno or 1, f"the converted code would not parse: {error.msg}") from error


def _failed(module: Module, line: int, message: str) -> Blocker:
    return Blocker("MG210", module, ast.Pass(lineno=line, col_offset=0), message, "Port this line by hand.")


def _only_defines(module: Module) -> bool:
    """Whether running a module would do nothing, so that it must be imported from somewhere that is out of sight."""
    definitions = (ast.Import, ast.ImportFrom, ast.FunctionDef, ast.ClassDef)
    acting = (line for line in module.tree.body if not isinstance(line, definitions) and has_call(line))
    return module.path.name == "__init__.py" or not any(acting)


def _above_own_package(script: Module, root: Path) -> list[Path]:
    """A script that imports its own package by name is run with `-m`, from the folder that holds the package."""
    imported = {path.partition(".")[0] for path in imported_names(script.tree).values()}
    folders = [] if "sys.path" in script.text else [each for each in script.path.parents if root in each.parents]
    packages = [folder for folder in folders if folder.name in imported]
    beside = {path.stem for path in script.path.parent.iterdir()} if packages else set()
    return [package.parent for package in packages if package.name not in beside][:1]


def support_folders(program: Program, root: Path) -> tuple[Path, ...]:
    """The folders, up to `root`, that are on the import path when the program's scripts are run."""
    folders = set()
    scripts = [module for module in program.active if module in program.entries or "__main__" in module.text]
    for module in scripts:
        folder = module.path.parent
        is_package_code = _only_defines(module) or any(
            isinstance(s, ast.ImportFrom) and s.level for s in module.tree.body
        )
        while is_package_code and folder != root and (folder / "__init__.py").exists():
            folder = folder.parent
        folders.add(folder)
        folders.update(_above_own_package(module, root))
    return tuple(sorted(folders))
