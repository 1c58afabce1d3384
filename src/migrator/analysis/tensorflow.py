"""Models calls of TensorFlow's functions, mostly from the traits that the symbol table gives them."""

import ast
import re
from collections.abc import Callable
from functools import cache

from migrator.analysis import pipelines, sessions
from migrator.analysis.machine import Arguments, Machine
from migrator.analysis.symbols import Resolved, canonical, resolve
from migrator.analysis.syntax import changed_from_outside, names_in, parameters
from migrator.analysis.trace import Mark
from migrator.analysis.values import (
    ANY_KEY,
    NONE,
    Const,
    External,
    Function,
    Kind,
    Method,
    Node,
    Object,
    Partial,
    Role,
    Table,
    Value,
    nodes_in,
    options,
    varies,
    walk,
)

Model = Callable[[Machine, Arguments, ast.AST], Value]

OBJECT_KINDS = {f"object:{kind.name.lower()}": kind for kind in Kind}
VARIABLE_COLLECTIONS = ("variables", "global_step", "weights", "biases")
# What these return is a Python tuple, list or dict of tensors.
STRUCTURED = re.compile("rnn|parse_|unstack|split|decode_csv|moments|zero_state|top_k|dynamic_decode")
# Ops whose default names are words that summaries are often tagged with.
OP_NAMES = ("mean", "max", "min", "sum")
INLINE_UPDATES = re.compile(r"updates_collections\W+None")
# Datasets, and the transformations that `Dataset.apply` takes.
MAKES_DATASETS = re.compile(
    r"data\..*Dataset|(contrib\.data|data\.experimental)\.(?!get_|cardinality|make_saveable)[a-z]"
)
CONTROL_FLOW = frozenset({"cond", "case", "while_loop"})
PYTHON_CALLBACKS = ("py_func", "py_function", "numpy_function", "from_generator")


def owns(value: External) -> bool:
    return value.name.startswith(("tensorflow.", "tensorflow_core.")) or value.name in ("tensorflow", "tensorflow_core")


def is_module(value: External) -> bool:
    resolved = resolve(value.name)
    return resolved is not None and resolved.is_module


def is_flags(value: External) -> bool:
    return value.name.endswith("flags.FLAGS")


def exports(package: str, name: str) -> bool:
    resolved = resolve(f"{package}.{name}")
    return resolved is not None and resolved.symbol is not None


def mention(machine: Machine, value: External, syntax: ast.expr) -> External:
    if owns(value) or value.name.startswith("numpy."):
        machine.trace.symbols[syntax] = (machine.frame.module, value.name)
    return value


def is_subclass(instance: Object) -> bool:
    bases = instance.cls.external_bases() if instance.cls else []
    return any(isinstance(base, External) and owns(base) for base in bases)


def call_subclass(machine: Machine, instance: Object, arguments: Arguments, syntax: ast.AST) -> Value:
    """Calls a layer or cell that the program derives from TensorFlow's."""
    assert isinstance(syntax, ast.expr)
    machine.note(Mark.CREATES_STATE, syntax)
    if not isinstance(build := machine.attribute(instance, "build", syntax), Method):
        machine.call(build, Arguments([Object(role=Role.SHAPE)]), syntax)
    return machine.call(machine.attribute(instance, "call", syntax), arguments, syntax)


def inherited_method(machine: Machine, instance: Object, name: str, arguments: Arguments, syntax: ast.AST) -> Value:
    if name in ("add_variable", "add_weight"):
        return new_variable(machine, arguments, syntax)
    if name == "__init__" or not (arguments.nodes() or name == "zero_state"):
        return Object()
    made = machine.node(Kind.TENSOR, syntax, arguments.nodes())
    made.structured = name == "zero_state"
    return made


def call(machine: Machine, callee: External, arguments: Arguments, syntax: ast.AST, direct: bool) -> Value:
    resolved = resolve(callee.name)
    if resolved is None:
        return machine.node(Kind.TENSOR, syntax, arguments.nodes())
    if direct and isinstance(syntax, ast.Call):
        machine.trace.calls[syntax] = (machine.frame.module, callee.name)
    if model := models().get(resolved.name):
        return model(machine, arguments, syntax)
    if MAKES_DATASETS.match(resolved.name):
        return pipelines.dataset(machine, resolved.name, arguments, syntax)
    if resolved.name.startswith("keras."):
        return _keras(machine, resolved, arguments, syntax)
    traits = resolved.symbol.traits if resolved.symbol else frozenset[str]()
    return apply(machine, resolved.name, traits, arguments, syntax)


def _keras(machine: Machine, resolved: Resolved, arguments: Arguments, syntax: ast.AST) -> Value:
    if ".layers." in resolved.name or ".models." in resolved.name or resolved.name.count(".") == 1:
        return machine.node(Kind.OTHER, syntax, name="keras")
    return machine.node(Kind.TENSOR, syntax, arguments.nodes()) if arguments.nodes() else Object()


def apply(machine: Machine, name: str, traits: frozenset[str], arguments: Arguments, syntax: ast.AST) -> Value:
    """The result of a call that `traits` describe."""
    if "store" in traits or "variable_list" in traits:
        machine.trace.store_users.append(syntax)
    if "impure" in traits:
        machine.note(Mark.IMPURE, syntax)
    if kinds := traits.intersection(OBJECT_KINDS):
        return _new_object(machine, OBJECT_KINDS[min(kinds)], name, traits, arguments, syntax)
    if "scope" in traits:
        return _scope(machine, name, arguments, syntax)
    if name.endswith(".get_global_step"):
        return machine.node(Kind.VARIABLE, syntax, name=name)
    if "variable" in traits:
        return new_variable(machine, arguments, syntax)
    if "variable_list" in traits:
        return variable_list(machine, syntax)
    if "regularizer" in traits:
        return machine.node(Kind.REGULARIZER, syntax)
    if "python" in traits or "impure" in traits:
        return Object()
    inputs = [*arguments.nodes(), *machine.open_scopes] if traits else arguments.nodes()
    if name == "constant":
        inputs = []  # It raised an error for a tensor, so what reaches it is a plain value.
    if name == "case":
        tables = [found for value in arguments.all() for found in options(value) if isinstance(found, Table)]
        inputs += [node for table in tables for key in table.entries for node in nodes_in(key)]
    if not name.endswith(PYTHON_CALLBACKS):
        outer = machine.subgraph_start
        machine.subgraph_start = machine.time if name in CONTROL_FLOW else outer
        inputs += run_callbacks(machine, arguments, inputs, syntax)
        machine.subgraph_start = outer
    for trait in traits:
        if trait.startswith("reads:"):
            inputs += read_collection(machine, trait.removeprefix("reads:"), syntax)
    made = machine.node(Kind.TENSOR, syntax, inputs, name=name)
    made.draws, made.structured = "random" in traits, bool(STRUCTURED.search(name))
    made.effect |= "effect" in traits and "py_func" not in name and ("assert" not in name.lower() or varies(inputs))
    made.root = (
        made.effect or name.endswith(PYTHON_CALLBACKS) or any(t.startswith(("reads:", "writes:")) for t in traits)
    )
    made.root |= bool(traits & {"random", "variables", "metric", "named"})
    default_name = name.removeprefix("reduce_") if name.removeprefix("reduce_") in OP_NAMES else ""
    made.given_name = literal(arguments.get(_name_position(name), "name")) or default_name
    if traits & {"variables", "metric"}:
        machine.note(Mark.CREATES_STATE, syntax)
        machine.trace.store_users.append(syntax)
    if "writes:update_ops" in traits and INLINE_UPDATES.search(machine.frame.module.text):
        is_batch_norm = name.endswith("batch_norm") or "normalizer_fn" in machine.frame.module.text
        if is_batch_norm and arguments.keywords.get("is_training") != Const(False):
            made.details["updates_inline"] = Const(True)
    if name.endswith(PYTHON_CALLBACKS) and _leaves_traces(arguments.get(0, "func") or NONE):
        made.details["acts"] = Const(True)
    if "named" in traits:
        made.details["tag"] = arguments.get(0, "name") or NONE
        made.details["scoped"] = Const(made.scope is not None)
    for trait in traits:
        if trait.startswith("writes:"):
            write_collection(machine, trait.removeprefix("writes:"), made, syntax)
    if "metric" in traits:
        made.effect, made.details["deferred"] = True, Const(True)
        return machine.sequence([machine.node(Kind.METRIC, syntax), made], syntax)
    return made


def _leaves_traces(callback: Value) -> bool:
    """Whether a Python function prints, or changes something outside itself."""
    functions = [found.syntax for found in walk(callback) if isinstance(found, Function)]
    own = {parameter.arg for function in functions for parameter in parameters(function.args)} - {"self"}
    return any(changed_from_outside(function) - own or {"print", "next"} & names_in(function) for function in functions)


@cache
def _name_position(function: str) -> int:
    resolved = resolve(f"tensorflow.{function}")
    parameters = resolved.symbol.params if resolved and resolved.symbol else ()
    return parameters.index("name") if "name" in parameters else -1


def literal(name: Value | None) -> str:
    return name.value if isinstance(name, Const) and isinstance(name.value, str) else ""


def run_callbacks(machine: Machine, arguments: Arguments, inputs: list[Node], syntax: ast.AST) -> list[Node]:
    """Calls the functions handed to TensorFlow, such as activations and the branches of a `cond`."""
    results: list[Node] = []
    initializers = [value for name, value in arguments.keywords.items() if "initializer" in name]
    for value in [value for value in arguments.all() if type(value) is not Const and value not in initializers]:
        held = walk(value)
        inner = [found.callee for found in held if isinstance(found, Partial)]
        for found in [found for found in held if type(found) is not Const and found not in inner]:
            is_layer = isinstance(found, External) and _makes_variables(found)
            is_cell = isinstance(found, Object) and is_subclass(found)
            if is_layer or is_cell or isinstance(found, Function | Partial):
                given = machine.node(Kind.TENSOR, syntax, inputs)
                given.root = True
                results += nodes_in(machine.call(found, Arguments(rest=given), syntax))
            elif isinstance(found, Node) and "wraps" in found.details:
                results += run_callbacks(machine, Arguments([found.details["wraps"]]), inputs, syntax)
    return results


def _makes_variables(value: External) -> bool:
    resolved = resolve(value.name)
    return bool(resolved and resolved.symbol and "variables" in resolved.symbol.traits)


def _new_object(
    machine: Machine, kind: Kind, name: str, traits: frozenset[str], arguments: Arguments, syntax: ast.AST
) -> Value:
    inputs = [node for node in arguments.nodes() if node.kind not in (Kind.GRAPH, Kind.SESSION)]
    made = machine.node(kind, syntax, inputs, name=name)
    made.root = kind is Kind.CELL and "variables" in traits
    made.details["wraps"] = machine.sequence(arguments.all(), syntax)
    if kind in (Kind.OPTIMIZER, Kind.EMA, Kind.LAYER, Kind.TEMPLATE) or "variables" in traits:
        machine.note(Mark.CREATES_STATE, syntax)
    if kind in (Kind.SAVER, Kind.WRITER, Kind.QUEUE, Kind.TABLE):
        machine.note(Mark.IMPURE, syntax)
        machine.anchor(syntax)
    if kind in (Kind.SAVER, Kind.EMA):
        machine.trace.store_users.append(syntax)
    return made


def _scope(machine: Machine, name: str, arguments: Arguments, syntax: ast.AST) -> Node:
    machine.note(Mark.USES_NAMES, syntax)
    made = machine.node(Kind.SCOPE, syntax, arguments.nodes(), name=name)
    made.given_name = literal(arguments.get(0, "name") or arguments.get(0, "name_or_scope"))
    return made


def new_variable(machine: Machine, arguments: Arguments, syntax: ast.AST) -> Node:
    machine.note(Mark.CREATES_STATE, syntax)
    machine.trace.store_users.append(syntax)
    inputs = [
        node
        for node in nodes_in(arguments.get(3, "initializer") or NONE)
        if node.kind in (Kind.TENSOR, Kind.PLACEHOLDER)
    ]
    made = machine.node(Kind.VARIABLE, syntax, inputs, name="get_variable")
    made.given_name = literal(arguments.get(0, "name"))
    return made


def _plain_variable(machine: Machine, arguments: Arguments, syntax: ast.AST) -> Value:
    machine.note(Mark.CREATES_STATE, syntax)
    if "collections" in arguments.keywords or len(arguments.positional) > 2:
        machine.trace.store_users.append(syntax)
    initial = arguments.get(0, "initial_value") or arguments.rest or NONE
    made = machine.node(Kind.VARIABLE, syntax, nodes_in(initial), name="Variable")
    made.given_name = literal(arguments.keywords.get("name"))
    return made


def variable_list(machine: Machine, syntax: ast.AST) -> Value:
    machine.trace.store_users.append(syntax)
    machine.note(Mark.USES_NAMES, syntax)
    return machine.sequence([machine.node(Kind.VARIABLE, syntax, name="listed")], syntax, exact=False)


def write_collection(machine: Machine, key: str, value: Node, syntax: ast.AST) -> None:
    cell = machine.cell(machine.graph, key)
    machine.graph.cells.setdefault(key, []).append(cell)
    machine.store(cell, value, syntax)


def _may_be_under(node: Node, prefix: str) -> bool:
    scope = node.scope
    while scope and scope.scope:
        scope = scope.scope
    top = scope.given_name if scope else ""
    return not (top and re.fullmatch(r"[\w/]+", prefix)) or top.startswith(prefix) or prefix.startswith(top)


def read_collection(machine: Machine, key: str, syntax: ast.AST, prefix: str = "") -> list[Node]:
    assert isinstance(syntax, ast.expr)
    cells = [
        cell for cell in machine.graph.cells.get(key, []) if all(_may_be_under(n, prefix) for n in nodes_in(cell.value))
    ]
    return [node for cell in cells for node in nodes_in(machine.load(cell, syntax))]


def _collection_key(key: Value | None) -> str:
    match key:
        case Const(str(text)):
            return text
        case External(name):
            return name.rpartition(".")[2].lower()
    return "*"


def _add_to_collection(machine: Machine, arguments: Arguments, syntax: ast.AST) -> Value:
    machine.trace.store_users.append(syntax)
    added = nodes_in(arguments.get(1, "value") or NONE)
    if any(node.kind is not Kind.VARIABLE for node in added):
        entry = machine.node(Kind.TENSOR, syntax, added, name="add_to_collection")
        entry.root = True
        write_collection(machine, _collection_key(arguments.get(0, "name")), entry, syntax)
    return NONE


def _get_collection(machine: Machine, arguments: Arguments, syntax: ast.AST) -> Value:
    key = _collection_key(arguments.get(0, "key"))
    keys = [name for name in machine.graph.cells if key in (name, "*") or name == "*"]
    held = [
        node for name in keys for node in read_collection(machine, name, syntax, literal(arguments.get(1, "scope")))
    ]
    if key.endswith(VARIABLE_COLLECTIONS) or not (keys or key in ("update_ops", "regularization_losses", "summaries")):
        return variable_list(machine, syntax)
    machine.trace.store_users.append(syntax)
    made = machine.node(Kind.TENSOR, syntax, held, name="get_collection")
    made.root, made.effect = True, key == "update_ops" or any(given.effect for entry in held for given in entry.inputs)
    made.details["scope"] = arguments.get(1, "scope") or NONE
    return machine.sequence([made], syntax, exact=False)


def _end_points(machine: Machine, arguments: Arguments, syntax: ast.AST) -> Value:
    """slim's networks collect their layers' outputs and read them back in one function."""
    function = machine.frame.body
    if not function.function or "outputs_collections" not in ast.unparse(function.syntax):
        message = "the layers that fill this collection can't be followed"
        return machine.block("MG201", syntax, message, "Keep their outputs in a dict.")
    layers = [node for node in machine.trace.nodes if node.time > function.start and node.name.startswith("contrib.")]
    made = machine.node(Kind.TENSOR, syntax, [node for node in layers if node.kind is Kind.TENSOR], name="end_point")
    return machine.table([(ANY_KEY, made)], syntax)


def _placeholder(name: str) -> Model:
    def model(machine: Machine, arguments: Arguments, syntax: ast.AST) -> Value:
        default = nodes_in(arguments.get(0, "input") or NONE) if name == "placeholder_with_default" else []
        if varies(default):
            return machine.node(Kind.TENSOR, syntax, default, name=name)
        machine.anchor(syntax)
        made = machine.node(Kind.PLACEHOLDER, syntax, name=name)
        made.root, made.given_name = True, literal(arguments.get(2, "name"))
        return made

    return model


def _gradients(machine: Machine, arguments: Arguments, syntax: ast.AST) -> Value:
    for node in nodes_in(arguments.get(1, "xs") or NONE):
        # A constant has to be part of the step for a gradient to reach it.
        node.root |= node.kind is Kind.TENSOR and not varies([node])
    return machine.sequence([gradient(machine, arguments, syntax)], syntax, exact=False)


def note_gradient(machine: Machine, arguments: Arguments, syntax: ast.AST) -> None:
    machine.note(Mark.GRADIENT, syntax)
    if any(loss.time < machine.subgraph_start for loss in nodes_in(arguments.get(0, "loss") or NONE)):
        message = "this takes the gradient of a tensor from outside the branch or loop body that it is in"
        machine.block("MG205", syntax, message, "Compute the gradients outside, and apply them here.")


def gradient(machine: Machine, arguments: Arguments, syntax: ast.AST) -> Node:
    note_gradient(machine, arguments, syntax)
    made = machine.node(Kind.TENSOR, syntax, arguments.nodes(), name="gradients")
    made.root, made.details["optional"] = True, Const(True)
    return made


def assignment(machine: Machine, arguments: Arguments, syntax: ast.AST) -> Node:
    made = machine.node(Kind.TENSOR, syntax, arguments.nodes(), name="assign")
    made.root = made.effect = True
    return made


def _group(machine: Machine, arguments: Arguments, syntax: ast.AST) -> Value:
    members = arguments.nodes()
    starts = [member for member in members if member.kind is Kind.INITIALIZER]
    if starts and len(starts) < len(members):
        machine.block("MG205", syntax, "initializers are grouped with other operations", "Run them separately.")
    return machine.node(Kind.INITIALIZER if starts else Kind.OPERATION, syntax, members, name="group")


def _control_dependencies(machine: Machine, arguments: Arguments, syntax: ast.AST) -> Value:
    return machine.node(Kind.OTHER, syntax, arguments.nodes(), name="control_dependencies")


def _app_run(machine: Machine, arguments: Arguments, syntax: ast.AST) -> Value:
    machine.flags_parsed = True
    assert isinstance(syntax, ast.expr)
    main = arguments.get(0, "main") or machine.load(machine.frame.scopes()[-1].cells.get("main"), syntax)
    return machine.call(main, Arguments([Object()]), syntax)


def _state_tuple(machine: Machine, arguments: Arguments, syntax: ast.AST) -> Value:
    made = machine.sequence([arguments.get(0, "c") or Object(), arguments.get(1, "h") or Object()], syntax)
    made.names = ("c", "h")
    return made


def _shape(machine: Machine, arguments: Arguments, syntax: ast.AST) -> Value:
    return Object(role=Role.SHAPE)


def _variable_scope_now(machine: Machine, arguments: Arguments, syntax: ast.AST) -> Value:
    return _scope(machine, "get_variable_scope", Arguments(), syntax)


@cache
def models() -> dict[str, Model]:
    table: dict[str, Model] = {
        "Variable": _plain_variable,
        "add_to_collection": _add_to_collection,
        "get_collection get_collection_ref": _get_collection,
        "contrib.slim.utils.convert_collection_to_dict": _end_points,
        "gradients": _gradients,
        "assign assign_add assign_sub scatter_update scatter_add scatter_sub": assignment,
        "group no_op": _group,
        "control_dependencies": _control_dependencies,
        "app.run": _app_run,
        "nn.rnn_cell.LSTMStateTuple": _state_tuple,
        "TensorShape": _shape,
        "get_variable_scope": _variable_scope_now,
        **{name: _placeholder(name) for name in ("placeholder", "placeholder_with_default", "sparse_placeholder")},
        **sessions.MODELS,
        **pipelines.MODELS,
    }
    return {canonical(name): model for names, model in table.items() for name in names.split()}
