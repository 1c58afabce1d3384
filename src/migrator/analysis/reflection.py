"""Models the ways in which Python reaches things by their names as text."""

import ast
import re
from collections.abc import Mapping

from migrator import tfapi
from migrator.analysis import tensorflow
from migrator.analysis.attribute_dicts import attribute_dict
from migrator.analysis.attributes import class_cell, write
from migrator.analysis.changes import store_anywhere
from migrator.analysis.collections import known
from migrator.analysis.library import first_argument
from migrator.analysis.machine import Arguments, Machine, Model
from migrator.analysis.name_patterns import pattern_of
from migrator.analysis.syntax import TENSORFLOW_MODULES, has_room_for, has_starred, last_word
from migrator.analysis.trace import Mark
from migrator.analysis.values import (
    ANY_KEY,
    NONE,
    TENSOR_KINDS,
    Cell,
    Class,
    Const,
    External,
    Function,
    Kind,
    Namespace,
    Object,
    Value,
    has_kind,
    join,
    may_be_missing,
    nodes_in,
    options,
    pick,
)
from migrator.project.trees import nodes_of, nodes_under, parents_in

TEXT_OF_TENSORFLOW = re.compile(r"""["'](tf|slim)\.""")
ANY_ACTIVATION = "getattr(tf.nn, ...)"
NN_MODULES = tuple(External(f"{module}.nn") for module in TENSORFLOW_MODULES)
LOOKUP_ADVICE = "Look it up in a dict that lists the choices."


def _matching(cells: Mapping[str, Cell], pattern: str) -> dict[str, Value]:
    return {name: cell.value for name, cell in cells.items() if re.fullmatch(pattern, name)}


def _definitions(found: dict[str, Value]) -> list[str]:
    """The names of the classes among these or, failing that, of the functions."""
    classes = [name for name, value in found.items() if isinstance(value, Class) and not _is_abstract(value)]
    return classes or [name for name, value in found.items() if isinstance(value, Function) and name[:2] != "__"]


def _is_abstract(cls: Class) -> bool:
    lineage = cls.lineage()
    methods = {each.name: each for base in lineage[::-1] for each in base.syntax.body if type(each) is ast.FunctionDef}
    is_checked = External("abc.ABC") in cls.external_bases() or any(base.syntax.keywords for base in lineage)
    return is_checked and any("abstractmethod" in map(last_word, each.decorator_list) for each in methods.values())


def _computed_attribute(machine: Machine, owner: Value, call: ast.Call) -> Value | None:
    """Any of the tensors, functions or classes that the name may stand for. None if those can't be followed."""
    pattern = pattern_of(call.args[1], machine.value_of)
    if isinstance(owner, Namespace) and owner.frame and owner.frame.module.path not in machine.inert:
        found = _matching(owner.frame.cells, pattern)
    elif isinstance(owner, Object) and owner.cls:
        members = {name: cell for cls in owner.cls.lineage() for name, cell in cls.body.cells.items()}
        if pattern == ".*" and (tasks := _tasks(machine, members, call)):
            return join(machine.attribute(owner, name, call) for name in tasks)
        found = _matching(owner.fields | (members if pattern != ".*" else {}), pattern)
    else:
        return None if _holds_tensorflow(owner) else Object()
    if tensors := [name for name, value in found.items() if nodes_in(value)]:
        is_plain = isinstance(owner, Object) and all(has_kind(found[name], *TENSOR_KINDS) for name in tensors)
        is_plain &= not _is_called(machine.frame.module.tree, call)
        return pick([machine.attribute(owner, name, call) for name in tensors]) if is_plain else None
    return known(join(machine.attribute(owner, name, call) for name in _definitions(found)))


def _tasks(machine: Machine, members: Mapping[str, Cell], lookup: ast.Call) -> list[str]:
    """The methods that a script's `getattr(model, option)()` may run: those named in a text, or never called."""
    match machine.at.statement:
        case ast.Expr(ast.Call(callee, [], [])) if callee is lookup and not machine.frame.receiver:
            trees = [module.tree for module in machine.modules.values()]
            called = {path.attr for tree in trees for path in nodes_of(tree, ast.Attribute)}
            called -= {text.value for tree in trees for text in nodes_of(tree, ast.Constant)}
            return [name for name, cell in members.items() if _is_task(name, cell.value) and name not in called]
    return []


def _is_task(name: str, member: Value) -> bool:
    given = member.syntax.args if isinstance(member, Function) else None
    return given is not None and not name.startswith("_") and len(given.args) - len(given.defaults) <= 1


def _is_called(tree: ast.Module, lookup: ast.expr) -> bool:
    holders = {last_word(target) for target in getattr(parents_in(tree)[lookup], "targets", ())}
    return any(call.func is lookup or last_word(call.func) in holders for call in nodes_of(tree, ast.Call))


def _scope(machine: Machine, arguments: Arguments, syntax: ast.AST) -> Value:
    scope = machine.frame.scopes()[-1] if last_word(syntax) == "globals" else machine.frame.body
    parents = parents_in(machine.frame.module.tree)
    found: dict[str, Value] = {}
    match user := parents.get(syntax):
        case ast.Compare() | ast.BinOp():
            return Object()
        case ast.keyword() if last_word(parents[user]) == "format":
            return Object()
        case ast.Subscript(ctx=ast.Store()):
            store_anywhere(machine, Namespace(scope, scope, "", 0), syntax)
            is_tensor = nodes_in(machine.value_of(getattr(machine.at.statement, "value", syntax)))
        case ast.Subscript(slice=name):
            machine.evaluate(name)
            found = _matching(scope.cells, pattern_of(name, machine.value_of))
            if _is_called(machine.frame.module.tree, user):
                found = {name: value for name, value in found.items() if not _is_uncallable(value)}
            is_tensor = [node for value in found.values() for node in nodes_in(value)]
        case _:
            is_tensor = [node for cell in scope.cells.values() for node in nodes_in(cell.value)]
    if is_tensor:
        return machine.block("MG202", syntax, "tensors are reached here by their variables' names", LOOKUP_ADVICE)
    return machine.table([(ANY_KEY, known(join(found[name] for name in _definitions(found))))], syntax)


def _is_uncallable(value: Value) -> bool:
    """Whether a value that holds something of TensorFlow's is not one that can be called."""
    return bool(nodes_in(value)) and not has_kind(value, Kind.CELL, Kind.LAYER, Kind.TEMPLATE, Kind.OTHER)


def _attribute_name(arguments: Arguments) -> str | None:
    name = arguments.get(1, "name")
    return name.value if isinstance(name, Const) and isinstance(name.value, str) else None


def _holds_tensorflow(owner: Value) -> bool:
    return any(
        (isinstance(option, External) and option.name.startswith("tensorflow") and not tensorflow.is_flags(option))
        or (isinstance(option, Object) and any(nodes_in(cell.value) for cell in option.fields.values()))
        for option in options(owner)
    )


def _getattr(machine: Machine, arguments: Arguments, syntax: ast.AST) -> Value:
    name, owner = _attribute_name(arguments), first_argument(arguments)
    if owner in NN_MODULES and (name is None or tfapi.exists_in_tf2(f"nn.{name}")):
        return join([External(ANY_ACTIVATION), *arguments.positional[2:]])
    on_library = any(isinstance(option, External) for option in options(owner))
    if name is None and isinstance(syntax, ast.Call) and len(syntax.args) > 1:
        found = _computed_attribute(machine, owner, syntax)
        if found is not None:
            return join([found, *arguments.positional[2:]])
        on_library = True
    if on_library and (name is None or _holds_tensorflow(owner)):
        return machine.block("MG202", syntax, "this attribute is chosen at run time", LOOKUP_ADVICE)
    if name is None or not isinstance(syntax, ast.expr):
        return Object()
    member = machine.attribute(owner, name, syntax)
    machine.note_pick(Const(name), [syntax, *getattr(syntax, "args", ())[1:2]][-1], member)
    return join([member, *arguments.positional[2:]])


def _activate(machine: Machine, arguments: Arguments, syntax: ast.AST) -> Value:
    """What `tf.nn` has for one tensor alone is the same in both versions, so `relu` can stand for it all."""
    if len(arguments.positional) != 1 or arguments.rest or arguments.keywords.keys() - {"name"}:
        return machine.block("MG202", syntax, "this function of `tf.nn` is chosen at run time", LOOKUP_ADVICE)
    return tensorflow.call(machine, External("tensorflow.nn.relu"), arguments, syntax, direct=False)


def _setattr(machine: Machine, arguments: Arguments, syntax: ast.AST) -> Value:
    name, value = _attribute_name(arguments), arguments.get(2, "value") or NONE
    if name is None and nodes_in(value):
        return machine.block(
            "MG202", syntax, "a tensor is stored under a name made at run time", "Keep such tensors in a dict."
        )
    for owner in options(first_argument(arguments)):
        if isinstance(owner, Object) and name:
            machine.store(machine.field(owner, name), value, syntax)
        elif name:
            write(machine, owner, name, value, syntax)
        else:
            store_anywhere(machine, owner, syntax)
    return NONE


def _vars(machine: Machine, arguments: Arguments, syntax: ast.AST) -> Value:
    if not arguments.all():
        return _scope(machine, arguments, syntax)
    return attribute_dict(machine, first_argument(arguments), syntax)


def _hasattr(machine: Machine, arguments: Arguments, syntax: ast.AST) -> Value:
    name, owner = _attribute_name(arguments), first_argument(arguments)
    if not (name and isinstance(owner, Object) and owner.cls and isinstance(syntax, ast.expr)):
        return Object()
    # The answer changes when the attribute is set, so this is a read of it.
    cell = machine.field(owner, name)
    machine.load(cell, syntax, Object())
    is_private = name.startswith("_") and not cell.stores
    if not may_be_missing(cell.value) or (is_private and class_cell(owner.cls.lineage(), name)):
        return Const(True)
    return Const(False) if is_private and not name.startswith("__") else Object()


def _run_text(machine: Machine, arguments: Arguments, syntax: ast.AST) -> Value:
    literals = [
        node.value for node in nodes_under(syntax) if isinstance(node, ast.Constant) and isinstance(node.value, str)
    ]
    mentioned = {word for literal in literals for word in re.findall(r"[A-Za-z_]\w*", literal)}
    for scope in machine.frame.scopes():
        for name, cell in scope.cells.items():
            named = any(name.startswith(word) for word in mentioned)
            if named and (_holds_tensorflow(cell.value) or nodes_in(cell.value)):
                return machine.block(
                    "MG202",
                    syntax,
                    "graph code is built from text at run time",
                    "Write it as plain code, with lists or dicts in place of computed names.",
                )
    if named_class := _class_named(machine, syntax):
        return named_class
    machine.note(Mark.IMPURE, syntax)
    return Object()


def _class_named(machine: Machine, evaluation: ast.AST) -> Value | None:
    """The classes and factories that `eval(name)` may give, unless a text might name something of TensorFlow."""
    match evaluation:
        case ast.Call(ast.Name("eval"), [name], []) if _is_called(machine.frame.module.tree, evaluation):
            if any(TEXT_OF_TENSORFLOW.search(module.text) for module in machine.modules.values()):
                return None
            found = _matching(machine.frame.scopes()[-1].cells, pattern_of(name, machine.value_of))
            call = parents_in(machine.frame.module.tree)[evaluation]
            models = [each for each in found.values() if _makes_a_model(machine, each, call)]
            return join(models) if models else None
    return None


def _makes_a_model(machine: Machine, maker: Value, call: ast.AST) -> bool:
    """Whether this is a class, or a function that may return an instance, and takes the arguments of the call."""
    if isinstance(maker, Class):
        constructor = getattr(class_cell(maker.lineage(), "__init__"), "value", None)
        fits = not isinstance(constructor, Function) or _takes(constructor, call, after=1)
        return fits and maker.body.module.path not in machine.inert
    if not isinstance(maker, Function) or maker.closure.module.path in machine.inert or not _takes(maker, call):
        return False
    parts = nodes_under(maker.syntax)
    callees = (maker.closure.cells.get(last_word(part)) for part in parts if isinstance(part, ast.Call))
    has_result = any(isinstance(part, ast.Return) and part.value for part in parts)
    return has_result and any(cell and isinstance(cell.value, Class | Function) for cell in callees)


def _takes(function: Function, call: ast.AST, after: int = 0) -> bool:
    if not isinstance(call, ast.Call) or has_starred(call):
        return True
    given, signature = {keyword.arg for keyword in call.keywords}, function.syntax.args
    names = [each.arg for each in [*signature.posonlyargs, *signature.args]][after:]
    required = names[len(call.args) : len(names) - len(signature.defaults)]
    return given.issuperset(required) and has_room_for(signature, after + len(call.args), given)


MODELS: dict[str, Model] = {
    "builtins.locals": _scope,
    "builtins.globals": _scope,
    "builtins.getattr": _getattr,
    ANY_ACTIVATION: _activate,
    "builtins.setattr": _setattr,
    "builtins.vars": _vars,
    "builtins.hasattr": _hasattr,
    "builtins.eval": _run_text,
    "builtins.exec": _run_text,
}
