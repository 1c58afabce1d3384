"""Checks converted text before anything is written: it compiles, its names are bound, and nothing of TF1 is left."""

import ast
import re
import symtable
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path

from migrator import tfapi
from migrator.analysis.syntax import (
    binders_of,
    block_of,
    blocks_of,
    declared_names,
    dotted_name,
    last_word,
    names_bound_by,
    names_in,
    own_nodes,
    parameters,
    scope_of,
)
from migrator.project.module import Module
from migrator.project.trees import functions_in, imports_in, nodes_of, nodes_under, parents_in
from migrator.staging.names import BUILTINS

LEFT_OVER = re.compile(r"compat\.v1|tensorflow\.(python|contrib|examples)|tf_slim")
TENSORFLOW_IMPORT = re.compile(r"import (?:[\w., ]*, *)?tensorflow(?: +as +(\w+)|\b)")
TOP_LEVEL_GLOBAL = re.compile(r"^global (?=[\w, ]+$)", re.MULTILINE)
SESSION_RUN = re.compile(r"(.*[._])?(sess|session)\.run")


def faults_in_text(path: Path, text: str) -> Iterator[tuple[int, str]]:
    """Each fault of the finished text, with its line."""
    code = _as_one_module(text) if path.suffix == ".ipynb" else text
    try:
        compile(code, str(path), "exec", flags=ast.PyCF_ALLOW_TOP_LEVEL_AWAIT, dont_inherit=True)
    except SyntaxError as error:
        yield error.lineno or 1, error.msg
        return
    if LEFT_OVER.search(text):
        for statement in imports_in(ast.parse(code)):
            if LEFT_OVER.search(ast.unparse(statement)):
                yield statement.lineno, f"`{ast.unparse(statement)}` would remain"


def faults_in_code(before: Module, after: Module, text: str, excused: set[str]) -> Iterator[tuple[int, str]]:
    """Each fault, with its line in `after`. The finished `text` differs from that in its imports alone.

    `excused` names may be missing or seem to be.
    """
    if unbound := (readers := _unbound(text)).keys() - BUILTINS - excused:
        # A name that nothing binds was a fault already. One that a function binds may have been moved out of it.
        old = _unbound(before.text)
        unbound = {
            name
            for name in unbound
            if not old[name] or (readers[name] > old[name] and _may_be_moved(before, after, name))
        }
    for name in nodes_of(after.tree, ast.Name) if unbound else ():
        if name.id in unbound and isinstance(name.ctx, ast.Load):
            yield name.lineno, f"`{name.id}` would be undefined"
    if early := _read_before_set(after):
        known = {name.id for name in _read_before_set(before)}
        yield from (
            (name.lineno, f"`{name.id}` would be read before it is set") for name in early if name.id not in known
        )
    for name in [*_locals_turned_global(before, after), *_locals_left_unset(before, after)]:
        yield name.lineno, f"`{name.id}` would mean the global of that name"
    if hidden := _hidden_functions(after):
        known = {function.name for function in _hidden_functions(before)}
        yield from ((each.lineno, f"`{each.name}` would be defined twice") for each in hidden if each.name not in known)
    for call in nodes_of(after.tree, ast.Call) if "run" in after.text and "requests" not in after.text else ():
        if getattr(call.func, "attr", "") == "run" and SESSION_RUN.fullmatch(dotted_name(call.func) or ""):
            yield call.lineno, f"`{ast.unparse(call.func)}` would remain"
    if (lost := _uses_of_none(after)) and len(lost) > len(_uses_of_none(before)):
        yield lost[-1].lineno, "a tensor that this line computes with would be gone"
    aliases = {alias or "tensorflow" for alias in TENSORFLOW_IMPORT.findall(text)}
    paths = nodes_of(after.tree, ast.Attribute)
    inner = {node.value for node in paths}
    calls = {call.func: call for call in nodes_of(after.tree, ast.Call)}
    # A program may keep things of its own on the module, as in `tf.model = ...`.
    own = {dotted_name(node) for node in paths if isinstance(node.ctx, ast.Store)}
    for node in paths:
        root, _, path = ("" if node in inner else dotted_name(node) or "").partition(".")
        if root not in aliases or path in excused or f"{root}.{path.partition('.')[0]}" in own:
            continue
        for problem in _problems(path, calls.get(node)):
            if not _is_shadowed(node, root, parents_in(after.tree)):
                yield node.lineno, problem


def _may_be_moved(before: Module, after: Module, name: str) -> bool:
    """Whether a function that has a variable of this name was changed."""
    scopes = {scope_of(before.tree, binder) for binder in binders_of(before.tree, name)}
    return not {ast.dump(scope) for scope in scopes} <= {ast.dump(function) for function in functions_in(after.tree)}


def _hidden_functions(module: Module) -> list[ast.FunctionDef]:
    """The steps that another of the same name replaces before anything has read them."""
    found, earlier = [], dict[tuple[ast.AST, str], ast.FunctionDef]()
    steps = (each for each in functions_in(module.tree) if type(each) is ast.FunctionDef and each.decorator_list)
    for step in sorted(steps, key=lambda each: each.lineno):
        block = block_of(module.tree, step)
        if (first := earlier.get((block[0], step.name))) and "step" in last_word(first.decorator_list[0]):
            between = (each for each in block[: block.index(step)] if each is not first)
            found += [first] * all(step.name not in names_in(each) for each in between)
        earlier[block[0], step.name] = step
    return found


def _read_before_set(module: Module) -> list[ast.Name]:
    """The reads of a function's variable that stand above all that sets it, and in no loop."""
    found = []
    for function in functions_in(module.tree):
        pending = set(declared_names(function)[0]) - {parameter.arg for parameter in parameters(function.args)}
        for statement in _in_sequence(function.body) if pending else ():
            own = own_nodes([statement])
            is_compound = bool(blocks_of(statement)) or any(type(node) is ast.NamedExpr for node in own)
            bound = {name for node in own for name in names_bound_by(node)}
            unset = pending - bound if is_compound else pending
            updated = statement.target if isinstance(statement, ast.AugAssign) else None
            names = (node for node in own if type(node) is ast.Name and node.id in unset)
            found += [name for name in names if type(name.ctx) is ast.Load or name is updated]
            pending -= bound
    return found


def _in_sequence(block: list[ast.stmt]) -> Iterator[ast.stmt]:
    """A `with` only runs its statements in turn, so they follow a copy of its header."""
    for statement in block:
        if isinstance(statement, ast.With):
            yield ast.With(statement.items, [ast.Pass()])
            yield from _in_sequence(statement.body)
        else:
            yield statement


def lost_attributes(before: list[Module], after: list[Module]) -> Iterator[tuple[Module, int, str]]:
    """Where a class reads an attribute that it used to set, and that nothing sets any more."""
    lost = _set_among(_attributes(before)) - _set_among(_attributes(after))
    for old, new in zip(before, after, strict=True) if lost else ():
        own = {cls.name: lost & _set_among(nodes_under(cls)) for cls in nodes_of(old.tree, ast.ClassDef)}
        for cls in (cls for cls in nodes_of(new.tree, ast.ClassDef) if own.get(cls.name)):
            methods = (each for each in cls.body if isinstance(each, ast.FunctionDef) and _may_be_called(after, each))
            for read in (node for method in methods for node in nodes_under(method) if type(node) is ast.Attribute):
                is_lost = read.attr in own[cls.name] and dotted_name(read.value) == "self"
                if is_lost and not _is_in_a_class_body(after, read.attr):
                    yield new, read.lineno, f"`self.{read.attr}` would never be set"


def _may_be_called(modules: list[Module], method: ast.FunctionDef) -> bool:
    """A getter whose reads have all become steps does no harm."""
    return method.name.endswith("__") or any(node.attr == method.name for node in _attributes(modules))


def _set_among(nodes: Iterable[ast.AST]) -> set[str]:
    return {node.attr for node in nodes if type(node) is ast.Attribute and type(node.ctx) is ast.Store}


def _attributes(modules: list[Module]) -> Iterator[ast.Attribute]:
    return (node for module in modules for node in nodes_of(module.tree, ast.Attribute))


def _is_in_a_class_body(modules: list[Module], name: str) -> bool:
    members = (node for each in modules for cls in nodes_of(each.tree, ast.ClassDef) for node in own_nodes(cls.body))
    return any(name in names_bound_by(node) for node in members)


def _locals_turned_global(before: Module, after: Module) -> Iterator[ast.Name]:
    """The globals that a new method reads, where its class had only variables of its own by those names."""
    classes = {cls.name: cls for cls in before.tree.body if isinstance(cls, ast.ClassDef)}
    for cls in (cls for cls in after.tree.body if isinstance(cls, ast.ClassDef) and cls.name in classes):
        old = {each.name: each for each in classes[cls.name].body if isinstance(each, ast.FunctionDef)}
        new = [each for each in cls.body if isinstance(each, ast.FunctionDef) and each.name not in old]
        # A step may well call on a model that is a global.
        new = [each for each in new if not any("step" in last_word(mark) for mark in each.decorator_list)]
        own = {name for method in old.values() if new for name in declared_names(method)[0]}
        if suspects := [name for method in new for name in _free_names(method) if name.id in own]:
            shared = {name.id for method in old.values() for name in _free_names(method)}
            shared |= {
                name for node in imports_in(after.tree) for alias in node.names for name in names_bound_by(alias)
            }
            yield from (name for name in suspects if name.id not in shared)


def _locals_left_unset(before: Module, after: Module) -> Iterator[ast.Name]:
    """What a function still returns, though the statement that set it has moved."""
    functions = [each for each in functions_in(before.tree) if isinstance(each, ast.FunctionDef)]
    counts = Counter(each.name for each in functions)
    originals = {each.name: each for each in functions if counts[each.name] == 1}
    for result in nodes_of(after.tree, ast.Return):
        function = scope_of(after.tree, result)
        if not isinstance(function, ast.FunctionDef) or function.name not in originals:
            continue
        original, declared = originals[function.name], declared_names(function)[0]
        if isinstance(result.value, ast.Name) and result.value.id not in declared:
            is_outermost = scope_of(after.tree, parents_in(after.tree)[function]) is after.tree
            was_global = result.value.id in {*names_in(original)} - declared_names(original)[0]
            yield from [result.value] * (is_outermost and not was_global)
        elif isinstance(result.value, ast.Tuple):
            lost = declared_names(original)[0] - declared
            parts = (part for member in result.value.elts for part in getattr(member, "elts", [member]))
            yield from (part for part in parts if isinstance(part, ast.Name) and part.id in lost)


def _free_names(method: ast.FunctionDef) -> list[ast.Name]:
    nodes = [node for statement in method.body for node in nodes_under(statement)]
    bound = {*declared_names(method)[0], *(name for node in nodes for name in names_bound_by(node))}
    return [node for node in nodes if type(node) is ast.Name and node.id not in bound]


def hidden_pieces(after: Module, imported: set[str]) -> Iterator[tuple[int, str]]:
    """Where the code gives a variable the name of a piece that it imports."""
    assigned = [(node.lineno, node.id) for node in nodes_of(after.tree, ast.Name) if type(node.ctx) is ast.Store]
    for line, name in [*assigned, *((node.lineno, node.arg) for node in nodes_of(after.tree, ast.arg))]:
        if name in imported:
            yield line, f"`{name}` would hide the support function of that name"


def _uses_of_none(module: Module) -> list[ast.expr]:
    operands = [
        *(side for node in nodes_of(module.tree, ast.BinOp) for side in (node.left, node.right)),
        *(node.value for node in nodes_of(module.tree, ast.Subscript)),
        *(node.value for node in nodes_of(module.tree, ast.Attribute)),
    ]
    return [node for node in operands if type(node) is ast.Constant and node.value is None]


def _is_shadowed(node: ast.AST, name: str, parents: dict[ast.AST, ast.AST]) -> bool:
    while node in parents:
        node = parents[node]
        if isinstance(node, ast.FunctionDef | ast.Lambda) and any(arg.arg == name for arg in node.args.args):
            return True
    return False


def _problems(path: str, call: ast.Call | None) -> Iterator[str]:
    if "compat.v1" in path or not tfapi.exists_in_tf2(path):
        yield f"`tf.{path}` is not in TensorFlow 2"
    elif call and (accepted := tfapi.tf2_keywords(path)) is not None:
        yield from (f"`tf.{path}` has no `{k.arg}` argument" for k in call.keywords if k.arg and k.arg not in accepted)


def _as_one_module(cells: str) -> str:
    """A notebook compiles each statement by itself, so these two may stand anywhere in it."""
    return TOP_LEVEL_GLOBAL.sub("pass #", cells.replace("from __future__", "from future"))


def _unbound(text: str) -> Counter[str]:
    """The globals that the module reads and never binds, with the number of scopes that read each."""
    try:
        pending = [top := symtable.symtable(_as_one_module(text), "<module>", "exec")]
    except SyntaxError:
        return Counter()
    read: list[str] = []
    bound: set[str] = set()
    while pending:
        table = pending.pop()
        pending += table.get_children()
        # A name that is known to be bound needs no second look.
        for symbol in map(table.lookup, table.get_identifiers() - bound):
            if table is top or symbol.is_global():
                if symbol.is_assigned() or symbol.is_imported():
                    bound.add(symbol.get_name())
                elif symbol.is_referenced():
                    read.append(symbol.get_name())
    return Counter(name for name in read if name not in bound)
