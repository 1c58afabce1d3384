"""Calls: the program's own functions and classes are entered, everything else is modelled."""

import ast
from functools import partial

from migrator.analysis import (
    changes,
    collections,
    container_methods,
    handles,
    library,
    own_optimizers,
    pipelines,
    reflection,
    subclasses,
    tensorflow,
)
from migrator.analysis.arg_scopes import with_scoped_keywords
from migrator.analysis.attribute_dicts import is_attribute_dict, new_attribute_dict
from migrator.analysis.attributes import class_cell
from migrator.analysis.machine import Arguments, Flow, Machine
from migrator.analysis.syntax import (
    FUNCTIONS,
    changed_from_outside,
    declared_names,
    has_room_for,
    last_word,
    names_in,
    own_nodes,
)
from migrator.analysis.trace import Frame, Mark
from migrator.analysis.values import (
    ANY_KEY,
    MISSING,
    NONE,
    Class,
    Const,
    External,
    Function,
    Kind,
    Method,
    Missing,
    Namespace,
    Node,
    Object,
    Partial,
    Property,
    RecordType,
    Role,
    Sequence,
    Table,
    Union,
    Value,
    is_array,
    is_opaque,
    join,
    may_be_missing,
    nodes_in,
    options,
    present,
    walk,
    without_keywords,
)
from migrator.project.trees import functions_in, nodes_of, nodes_under, remembered

MAX_RECURSION = 2
MAX_NESTED_WRAPPERS = 32
MAY_NOT_BE_CALLABLE = frozenset({Union, Const, Missing})


def call(machine: Machine, callee: Value, arguments: Arguments, syntax: ast.AST, direct: bool) -> Value:
    if type(callee) not in MAY_NOT_BE_CALLABLE:
        return collections.known(_call(machine, callee, arguments, syntax, direct, 0))
    callees = without_keywords([option for option in options(callee) if not isinstance(option, Const)])
    callees = [each for each in callees if _accepts(each, arguments)] or callees
    return collections.known(
        machine.either(partial(_call, machine, one, arguments, syntax, direct, 0) for one in callees)
    )


def _accepts(callee: Value, arguments: Arguments) -> bool:
    """A function that has no place for one of the arguments raises an error, so it is not the one that was meant."""
    if type(callee) is not Function:
        return True
    return has_room_for(callee.syntax.args, len(arguments.positional), arguments.keywords.keys() - arguments.unsure)


def _call(machine: Machine, callee: Value, arguments: Arguments, syntax: ast.AST, direct: bool, shift: int) -> Value:
    # A pattern that fails is slow, so the commonest callees don't go through them.
    if type(callee) is External:
        if tensorflow.is_flags(callee):  # Parses them again.
            changes.store_anywhere(machine, machine.flag_values, syntax)
        if tensorflow.owns(callee.name):
            return tensorflow.call(machine, callee, arguments, syntax, direct)
        model = reflection.MODELS.get(callee.name)
        return model(machine, arguments, syntax) if model else library.call(machine, callee.name, arguments, syntax)
    if type(callee) is Function:
        scoped = with_scoped_keywords(machine, callee, arguments) if machine.open_scopes else arguments
        return enter(machine, callee, scoped, syntax, direct, shift)
    if type(callee) is Method:
        return _call_method(machine, callee, arguments, syntax)
    if type(callee) is Object and callee.role is Role.UNSET:  # No run gets this far.
        if direct and not machine.speculating and _is_from_a_module(machine, syntax):
            machine.failed_call = syntax
        if arguments.nodes():
            return machine.node(Kind.TENSOR, syntax, arguments.nodes())
    if is_opaque(callee):
        return library.call_unknown(machine, arguments, syntax)
    match callee:
        case Partial():
            inner, positional, keywords = callee.callee, callee.positional, callee.keywords
            merged = _after_bound(callee, arguments)
            is_method = isinstance(inner, Function) and len(positional) == 1 and not keywords
            if is_method:
                return _call(machine, inner, merged, syntax, direct, shift + 1)
            return machine.call(inner, merged, syntax)
        case Class():
            return _instantiate(machine, callee, arguments, syntax, direct)
        case Object(cls=Class() as cls):
            cell = class_cell(cls.lineage(), "__call__")
            if cell is None and tensorflow.is_subclass(callee):
                return tensorflow.call_subclass(machine, callee, arguments, syntax)
            methods = options(cell.value) if cell else ()
            return machine.either(
                partial(_call, machine, Partial(m, (callee,)), arguments, syntax, direct, 0) for m in methods
            )
        case Node():
            return handles.call_method(machine, callee, "__call__", arguments, syntax)
        case Sequence() | Table():
            return MISSING  # A container can't be called, so the program does not get here with this value.
        case RecordType(names):
            given = [arguments.get(index, name) or arguments.rest or Object() for index, name in enumerate(names)]
            record = machine.sequence(given, syntax, fixed=True)
            record.names = names
            machine.record_fields.update(names)
            return record
    return library.call_unknown(machine, arguments, syntax)


def _is_from_a_module(machine: Machine, call: ast.AST) -> bool:
    match call:
        case ast.Call(ast.Attribute(owner)):
            return type(machine.value_of(owner)) is Namespace
    return False


def _after_bound(callee: Partial, given: Arguments) -> Arguments:
    positional = [*callee.positional, *given.positional]
    if not callee.keywords:
        return Arguments(positional, given.keywords.copy(), given.rest, given.unsure)
    entries = dict(callee.keywords)
    for name, value in given.entries():
        entries[name] = join([present(value), entries[name]]) if name in given.unsure and name in entries else value
    unsure = frozenset(name for name, value in entries.items() if may_be_missing(value))
    return Arguments(positional, {name: present(value) for name, value in entries.items()}, given.rest, unsure)


def _call_method(machine: Machine, method: Method, arguments: Arguments, syntax: ast.AST) -> Value:
    receiver, name = method.receiver, method.name
    match receiver:
        case Node():
            return handles.call_method(machine, receiver, name, arguments, syntax)
        case Sequence() | Table() if name in ("run", "eval"):
            # No container has these, so the analysis has taken something else for one.
            return library.call_unknown(machine, arguments, syntax)
        case Sequence() | Table():
            return container_methods.call_method(machine, method, arguments, syntax)
        case Object() if own_optimizers.inherits(receiver, name):
            return own_optimizers.call_inherited(machine, receiver, name, arguments, syntax)
        case Object():
            return tensorflow.inherited_method(machine, receiver, name, arguments, syntax)
        case Property():
            return Property(receiver.getter, arguments.all()[0]) if name == "setter" and arguments.all() else receiver
    return Object()


def _instantiate(machine: Machine, cls: Class, arguments: Arguments, syntax: ast.AST, direct: bool) -> Value:
    if is_attribute_dict(cls) and (arguments.nodes() or not arguments.all()):
        machine.called.update(cls.syntax.body)
        return new_attribute_dict(machine, arguments, syntax)
    has_methods = any(isinstance(line, ast.FunctionDef) for line in cls.syntax.body)
    for base in cls.external_bases():
        if isinstance(base, RecordType):
            return _call(machine, base, arguments, syntax, direct, 0)
        if base == External("typing.NamedTuple") and not has_methods:
            return _call(machine, RecordType(tuple(_declared_fields(cls))), arguments, syntax, direct, 0)
    instance = Object(cls, machine.at, assumptions=machine.assumptions, sides=machine.sides)
    for ancestor in cls.lineage():
        machine.instances.setdefault(ancestor.syntax, []).append((instance, machine.graph))
    own_optimizers.construct(machine, instance, arguments, syntax)
    cell = class_cell(cls.lineage(), "__init__")
    if cell:
        machine.either(
            partial(_call, machine, Partial(m, (instance,)), arguments, syntax, direct, 0) for m in options(cell.value)
        )
    else:
        fields = _declared_fields(cls)
        given = dict(zip(fields, arguments.positional, strict=False)) | arguments.keywords
        for name, default in fields.items():
            factory = next((k.value for k in getattr(default, "keywords", ()) if k.arg == "default_factory"), None)
            if factory and name not in given:
                given[name] = machine.call(machine.value_of(factory), Arguments(), syntax)
        for name, value in given.items():
            machine.store(machine.field(instance, name), value, syntax)
        is_tuple = External("typing.NamedTuple") in cls.external_bases()  # Its fields can be unpacked too.
        members = arguments.all() if is_tuple else [*arguments.positional[len(fields) :], arguments.rest or NONE]
        for value in filter(nodes_in, members):
            changes.mutate(machine, instance, syntax, value)
        subclasses.keep_cells(machine, instance, arguments, syntax)
        if setup := class_cell(cls.lineage(), "__post_init__"):
            machine.call(Partial(setup.value, (instance,)), Arguments(), syntax)
    tensorflow.note_instance(machine, instance, arguments, syntax)
    return instance


def _declared_fields(cls: Class) -> dict[str, ast.expr | None]:
    """Those of a dataclass or a named tuple, with their defaults."""
    lines = (line for ancestor in reversed(cls.lineage()) for line in ancestor.syntax.body)
    return {last_word(line.target): line.value for line in lines if isinstance(line, ast.AnnAssign)}


def _is_plain(arguments: Arguments, skip: int) -> bool:
    held = (found for value in arguments.all()[skip:] for found in walk(value))
    return all(
        isinstance(found, Const | Sequence | Table) or (is_opaque(found) and not _holds_objects(found))
        for found in held
    )


def _holds_objects(value: Value) -> bool:
    assert isinstance(value, Object)
    return any(
        not is_opaque(held) and not isinstance(held, Const)
        for cell in value.fields.values()
        for held in options(cell.value)
    )


def enter(
    machine: Machine, function: Function, arguments: Arguments, syntax: ast.AST, direct: bool, shift: int
) -> Value:
    definition, module = function.syntax, function.closure.module
    # Code that had nothing to do with TensorFlow the first time is not followed again.
    first = arguments.positional[0] if arguments.positional else None
    key = (syntax, definition, first if type(first) is Object and first.cls else None)
    seen = machine.repeating and direct and key in machine.plain_calls
    is_inert = module.path in machine.inert and not _may_change_settings(function, arguments)
    if (seen or is_inert) and _is_plain(arguments, skip=shift * seen):
        if not seen:  # The first pass of the loop has shown what it does.
            machine.note(Mark.IMPURE, syntax)
        return Object(role=Role.ITERATOR) if _is_generator(definition) else Object()
    if function.syntax in machine.called and _is_deep(machine.active, function):
        return machine.node(Kind.TENSOR, syntax, arguments.nodes()) if arguments.nodes() else Object()
    machine.called.add(definition)
    frame = Frame(module, definition, function.closure, machine.at, *declared_names(definition))
    frame.function, frame.call, frame.direct, frame.shift = function, syntax, direct, shift
    frame.calling_frame = machine.frame
    if function.owner and function.binding == "instance" and isinstance(first, Object) and first.cls:
        frame.receiver = first
    machine.active.append(function)
    was_untouched, machine.is_untouched = machine.is_untouched, True
    outer = machine.enter(frame)
    _bind_parameters(machine, function, arguments, syntax)
    results = (
        [machine.evaluate(definition.body)] if isinstance(definition, ast.Lambda) else _run(machine, definition.body)
    )
    machine.leave(outer)
    if not frame.is_captured:
        machine.retire(frame)
    machine.active.pop()
    machine.failed_call = syntax if direct and not (results or frame.yields or machine.speculating) else None
    if len(results) > 1 and direct and _is_unpacked(machine.at.statement, syntax):
        results = [result for result in results if result is not NONE] or results  # Unpacking None is an error.
    if len(results) > 1 and frame.returns:
        machine.choice(results, frame.returns[0][0].start)
    if machine.is_untouched and all(isinstance(result, Const) or is_opaque(result) for result in results):
        machine.plain_calls.add(key)
    machine.is_untouched &= was_untouched
    if frame.yields:
        return machine.sequence(frame.yields, syntax, exact=False, lazy=True)
    return pipelines.returned_dataset(machine, frame) or join(results)


@remembered
def _is_generator(function: ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda) -> bool:
    body = own_nodes(function.body) if isinstance(function, FUNCTIONS) and not function.decorator_list else []
    return any(type(node) in (ast.Yield, ast.YieldFrom) for node in body)


def _is_unpacked(statement: ast.stmt, call: ast.AST) -> bool:
    return type(statement) is ast.Assign and statement.value is call and type(statement.targets[0]) is ast.Tuple


def _may_change_settings(function: Function, arguments: Arguments) -> bool:
    """Whether a function may change what outlives it, by itself or through another that it calls."""
    is_given_dicts = any(type(each) is Table for value in arguments.all() for each in options(value))
    if is_given_dicts or (any(map(is_array, arguments.all())) and _may_work_in_place(function.syntax)):
        return True
    return function.syntax in _changing_functions(function.closure.module.tree)


@remembered
def _may_work_in_place(function: ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda) -> bool:
    return any(type(each) is ast.AugAssign or getattr(each, "arg", "") == "out" for each in nodes_under(function))


@remembered
def _changing_functions(tree: ast.Module) -> set[ast.AST]:
    functions = [*functions_in(tree), *nodes_of(tree, ast.Lambda)]
    found: set[ast.AST] = {each for each in functions if changed_from_outside(each)}
    names = {each.name for each in tree.body if each in found and isinstance(each, FUNCTIONS)}
    while more := [each for each in functions if each not in found and not names.isdisjoint(names_in(each))]:
        found.update(more)
        names.update(each.name for each in more if each in tree.body and isinstance(each, FUNCTIONS))
    return found


def _is_deep(active: list[Function], function: Function) -> bool:
    """A decorator makes one function for each that it wraps, and those may call each other without any recursion."""
    alike = [other for other in active if other.syntax is function.syntax]
    makers = function.closure.caller.ancestry() if alike and function.closure.caller else []
    is_wrapper = any(getattr(at.statement, "decorator_list", None) for at in makers)
    return len(alike) >= MAX_NESTED_WRAPPERS or (alike.count(function) if is_wrapper else len(alike)) >= MAX_RECURSION


def _run(machine: Machine, body: list[ast.stmt]) -> list[Value]:
    """Executes the body of the running function, and lists what it may return."""
    frame, sides = machine.frame, machine.sides
    if frame.receiver and frame.receiver.sides:  # The branches that made the object were taken.
        machine.sides = tuple((dict(frame.receiver.sides) | dict(sides)).items())
    if frame.receiver and frame.receiver.assumptions:
        flow = machine.assuming(frame.receiver.assumptions, partial(machine.execute, body))
    else:
        flow = machine.execute(body)
    machine.sides = sides
    gives_tensor = any(type(value) is Node and not at.speculative for at, value in frame.returns)
    # What an untaken branch makes of an array, as in a helper for both arrays and tensors, is not among them.
    results = [value for at, value in frame.returns if not (gives_tensor and at.speculative and is_opaque(value))]
    # Nor is the other form of a decorator that may be given arguments.
    real = [value for at, value in frame.returns if not at.speculative]
    results = real if real and all(type(value) is Property for value in real) else results
    results += [NONE] * (flow is not Flow.EXIT)
    for early, _ in frame.returns if len(results) > 1 else ():
        if not early.speculative:
            machine.interrupt(early.end, frame)
    return results


def _missing_argument(called: Frame) -> Object:
    """Such a call raises an error, unless a library or a decorator makes it, which may give more than it seems to."""
    is_plain = called.direct and not getattr(called.syntax, "decorator_list", None)
    return Object(role=Role.UNSET if is_plain else Role.PLAIN)


def _bind_parameters(machine: Machine, function: Function, arguments: Arguments, syntax: ast.AST) -> None:
    signature = function.syntax.args
    named = signature.posonlyargs + signature.args
    keywords = dict(arguments.entries()) if arguments.unsure else arguments.keywords.copy()
    bound = list(zip(named, arguments.positional, strict=False))
    for parameter in named[len(bound) :] + signature.kwonlyargs:
        if parameter.arg in keywords:
            value = keywords.pop(parameter.arg)
            if parameter.arg in arguments.unsure:
                value = present(join([value, function.defaults.get(parameter.arg, MISSING)]))
        elif (default := function.defaults.get(parameter.arg)) and arguments.rest:
            value = join([default, arguments.rest])
        else:
            value = default or arguments.rest or _missing_argument(machine.frame)
        bound.append((parameter, value))
    rest = [arguments.rest] if arguments.rest else []
    if signature.vararg:
        extra = arguments.positional[len(named) :]
        bound.append((signature.vararg, machine.sequence(extra + rest, syntax, exact=not rest, fixed=True)))
    if signature.kwarg:
        pairs: list[tuple[Value, Value]] = [(Const(name), value) for name, value in keywords.items()]
        bound.append((signature.kwarg, machine.table(pairs + [(ANY_KEY, value) for value in rest], syntax)))
    for parameter, value in bound:
        machine.store(machine.variable(machine.frame, parameter.arg), value, parameter)
