"""Models calls of TensorFlow's functions, mostly from the traits that the symbol table gives them."""

import ast
import re
from dataclasses import replace
from functools import cache

from migrator import tfapi
from migrator.analysis import (
    graph_collections,
    keras_objects,
    pipelines,
    primitives,
    session_objects,
    slim_loops,
    subclasses,
)
from migrator.analysis.changes import mutate
from migrator.analysis.collections import unlisted_tensors
from migrator.analysis.getters import built_by_getters, through_getters
from migrator.analysis.graph_collections import read_collection, variable_list, write_collection
from migrator.analysis.keras_in_graphs import meant_by
from migrator.analysis.machine import Arguments, Machine, Model
from migrator.analysis.penalties import acts, read_by, require_fixed_regularizers
from migrator.analysis.pipelines import PYTHON_CALLBACKS
from migrator.analysis.primitives import new_scope, new_variable
from migrator.analysis.symbols import IN_GRAPH, Resolved, canonical, position_of, resolve
from migrator.analysis.syntax import changed_from_outside, names_in, parameters
from migrator.analysis.trace import Mark
from migrator.analysis.values import (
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
    ancestors,
    literal_text,
    nodes_in,
    options,
    varies,
    walk,
)

OBJECT_KINDS = {f"object:{kind.name.lower()}": kind for kind in Kind}
# What these return is a Python tuple, list or dict of tensors.
STRUCTURED = re.compile(
    r"rnn|parse_|unstack|split|decode_csv|moments|zero_state|top_k|dynamic_decode|nets\.(vgg|inc|.*\.resnet_v)"
)
# Ops whose default names are words that summaries are often tagged with.
OP_NAMES = ("mean", "max", "min", "sum")
INLINE_UPDATES = re.compile(r"updates_collections\W+None")
# Datasets, and the transformations that `Dataset.apply` takes.
MAKES_DATASETS = re.compile(
    r"data\..*Dataset|(contrib\.data|data\.experimental)\.(?!get_|cardinality|make_saveable)[a-z]"
)
OWN_VARIABLES = re.compile("(non_)?(trainable_)?(variables|weights)")
KEPT_TENSORS = ("inputs", "sequence_length", "keys", "values", "_keys", "_values")  # By helpers and attentions.
BACKEND_RUNS = ("backend.eval", "backend.get_value", "backend.batch_get_value")
CONTROL_FLOW = frozenset({"cond", "case", "while_loop"})
LOOPING = frozenset({"map_fn", "scan", "foldl", "foldr"})
READ_IN_STEPS = (Kind.TENSOR, Kind.PLACEHOLDER)


@cache
def owns(name: str) -> bool:
    package = name.partition(".")[0]
    return resolve(name) is not None if package == "tflearn" else package in ("tensorflow", "tensorflow_core")


def is_module(value: External) -> bool:
    resolved = resolve(value.name)
    return resolved is not None and resolved.is_module


def is_flags(value: External) -> bool:
    return value.name.endswith("flags.FLAGS")


def exports(package: str, name: str) -> bool:
    resolved = resolve(f"{package}.{name}")
    return resolved is not None and resolved.symbol is not None


def mention(machine: Machine, value: External, syntax: ast.expr) -> External:
    # Code that serves both libraries counts as TensorFlow's.
    if owns(name := value.name) or (name.startswith("numpy.") and syntax not in machine.trace.symbols):
        machine.trace.symbols[syntax] = (machine.frame.module, meant_by(name, machine.modules))
    return value


def is_subclass(instance: Object) -> bool:
    bases = instance.cls.external_bases() if instance.cls else []
    return any(isinstance(base, External) and owns(base.name) for base in bases)


def note_instance(machine: Machine, instance: Object, arguments: Arguments, syntax: ast.AST) -> None:
    """The program's wrapper of a cell that each step makes anew, as it does an attention's, is made anew with it."""
    if is_subclass(instance):
        wrapped = [*arguments.nodes(), *_kept_by_subclasses(arguments)]
        if any(node.kind is Kind.CELL and node.root for node in ancestors(wrapped)):
            made = machine.node(Kind.CELL, syntax)
            made.root, made.details["wraps"] = True, NONE
            mutate(machine, instance, syntax, made)


def _kept_by_subclasses(arguments: Arguments) -> list[Node]:
    given = [found for value in arguments.all() for found in walk(value) if isinstance(found, Object)]
    return [node for instance in given if is_subclass(instance) for node in unlisted_tensors(instance)]


def call_subclass(machine: Machine, instance: Object, arguments: Arguments, syntax: ast.AST) -> Value:
    """Calls a layer or cell that the program derives from TensorFlow's."""
    assert isinstance(syntax, ast.expr)
    machine.note(Mark.CREATES_STATE, syntax)
    keras_objects.note_call(machine, instance, arguments, syntax)
    if not isinstance(build := machine.attribute(instance, "build", syntax), Method):
        machine.call(build, Arguments([Object(role=Role.SHAPE)]), syntax)
    return machine.call(machine.attribute(instance, "call", syntax), arguments, syntax)


def inherited_member(machine: Machine, instance: Object, name: str, syntax: ast.AST) -> Value:
    keras_objects.check_member(machine, instance, name, syntax)
    if name in KEPT_TENSORS and (kept := unlisted_tensors(instance)):
        return machine.node(Kind.TENSOR, syntax, kept)
    return variable_list(machine, syntax) if OWN_VARIABLES.fullmatch(name) else Method(instance, name)


def inherited_method(machine: Machine, instance: Object, name: str, arguments: Arguments, syntax: ast.AST) -> Value:
    if name in ("add_variable", "add_weight"):
        return new_variable(machine, arguments, syntax)
    if name == "track_layer":
        return arguments.get(0, "layer") or Object()
    if name == "__init__":
        subclasses.keep_cells(machine, instance, arguments, syntax)
    if name == "__init__" and varies(arguments.nodes()):
        _keep_tensors(machine, instance, arguments, syntax)
    if name == "__init__" or not (arguments.nodes() or name == "zero_state"):
        return Object()
    made = machine.node(Kind.TENSOR, syntax, arguments.nodes())
    made.structured = name == "zero_state"
    return made


def _keep_tensors(machine: Machine, instance: Object, arguments: Arguments, syntax: ast.AST) -> None:
    """The base's constructor keeps what it is given. An attention's also creates variables for it."""
    traits = [symbol.traits for symbol in map(tfapi.lookup, subclasses.base_names(instance)) if symbol]
    kept = apply(machine, "__init__", frozenset({"variables"}).intersection(*traits), arguments, syntax)
    mutate(machine, instance, syntax, kept)


def call(machine: Machine, callee: External, arguments: Arguments, syntax: ast.AST, direct: bool) -> Value:
    name = meant_by(callee.name, machine.modules)
    resolved = resolve(name)
    if resolved is None:
        return machine.node(Kind.TENSOR, syntax, arguments.nodes())
    if direct and isinstance(syntax, ast.Call):
        machine.trace.calls[syntax] = (machine.frame.module, name)
    if model := models().get(resolved.name):
        return model(machine, arguments, syntax)
    if "data." in resolved.name and MAKES_DATASETS.match(resolved.name):
        return pipelines.dataset(machine, resolved.name, arguments, syntax)
    if resolved.name.startswith("keras."):
        return _keras(machine, resolved, arguments, syntax)
    traits = resolved.symbol.traits if resolved.symbol else frozenset[str]()
    return apply(machine, resolved.name, traits, arguments, syntax)


def _keras(machine: Machine, resolved: Resolved, arguments: Arguments, syntax: ast.AST) -> Value:
    if ".layers." in resolved.name or ".models." in resolved.name or resolved.name.count(".") == 1:
        return machine.node(Kind.OTHER, syntax, name="keras")
    if resolved.name.startswith("keras.regularizers.l"):
        return machine.node(Kind.REGULARIZER, syntax, arguments.nodes())
    if resolved.name.endswith((".backend.ndim", ".backend.int_shape", ".backend.dtype")):
        return Object()
    if resolved.name.endswith(BACKEND_RUNS) and any(node.pulls for node in ancestors(arguments.nodes())):
        message = "Keras's session takes an element of an input here"
        return machine.block("MG209", syntax, message, "Fetch it with a session of your own.")
    return machine.node(Kind.TENSOR, syntax, arguments.nodes()) if arguments.nodes() else Object()


def apply(machine: Machine, name: str, traits: frozenset[str], arguments: Arguments, syntax: ast.AST) -> Value:
    """The result of a call that `traits` describe."""
    if arguments.keywords:
        require_fixed_regularizers(machine, arguments, syntax)
        graph_collections.note_layer_collections(machine, arguments)
    if not traits and _only_computes(name):
        return _operation(machine, name, _inputs(machine, name, traits, arguments, syntax), arguments, syntax)
    if "store" in traits or "variable_list" in traits:
        machine.trace.store_users.append(syntax)
    if "impure" in traits:
        machine.note(Mark.IMPURE, syntax)
    if name.endswith("assign_moving_average") and arguments.get(3, "zero_debias") != Const(False):
        traits |= {"variables"}
    if kinds := traits.intersection(OBJECT_KINDS):
        return _new_object(machine, OBJECT_KINDS[min(kinds)], name, traits, arguments, syntax)
    if "scope" in traits:
        return new_scope(machine, name, _with_callbacks_run(machine, arguments, syntax), syntax)
    if name.endswith(".get_global_step"):
        return machine.node(Kind.VARIABLE, syntax, name=name)
    if "variable" in traits:
        return through_getters(machine, arguments, new_variable(machine, arguments, syntax), syntax)
    if "variable_list" in traits:
        return variable_list(machine, syntax)
    if "regularizer" in traits:
        return machine.node(Kind.REGULARIZER, syntax, arguments.nodes())
    if "python" in traits or "impure" in traits:
        return Object()
    inputs = _inputs(machine, name, traits, arguments, syntax)
    if "given_a_collection" in traits:
        inputs += nodes_in(graph_collections.members_named(machine, arguments.get(0, "collection"), syntax))
    for trait in traits:
        if trait == "reads:summaries":
            inputs += graph_collections.merged_summaries(machine, arguments, syntax)
        elif trait.startswith("reads:"):
            inputs += read_collection(machine, trait.removeprefix("reads:"), syntax)
    made = _operation(machine, name, inputs, arguments, syntax)
    made.draws, calls_python = "random" in traits, name.endswith(PYTHON_CALLBACKS)
    made.effect |= "effect" in traits and "py_func" not in name and ("assert" not in name.lower() or varies(inputs))
    made.root = made.effect or calls_python or any(t.startswith(("reads:", "writes:")) for t in traits)
    # An eager TensorArray can't go into a trace, and eager control flow gives its results in other forms.
    made.root |= name.endswith("TensorArray") or name in CONTROL_FLOW
    made.root |= bool(traits & {"random", "variables", "metric", "named"})
    if traits & {"variables", "metric"}:
        machine.note(Mark.CREATES_STATE, syntax)
        machine.trace.store_users.append(syntax)
    if "writes:update_ops" in traits and INLINE_UPDATES.search(machine.frame.module.text):
        is_batch_norm = name.endswith("batch_norm") or ".nets." in name or "normalizer_fn" in machine.frame.module.text
        if is_batch_norm and arguments.keywords.get("is_training") != Const(False):
            made.details["updates_inline"] = Const(True)
    if "writes:update_ops" in traits and machine.subgraph_start and _may_train(arguments):
        made.details["updates_inline"] = Const(True)  # An update can't be taken out of a branch, to be made later.
    if calls_python and _leaves_traces(arguments.get(0, "func") or NONE):
        made.details["acts"] = Const(True)
    if calls_python and (owner := _changing_owner(machine, arguments.get(0, "func") or NONE)):
        made.details["state_of"] = owner
    if "reads:regularization_losses" in traits or _lists_weights(name, arguments):
        machine.trace.store_users.append(syntax)
        made.details["lists_store"] = Const(True)
    if "named" in traits:
        made.details["tag"] = arguments.get(0, "name") or NONE
        made.details["scoped"] = Const(made.scope is not None)
    written = [trait.removeprefix("writes:") for trait in traits if trait.startswith("writes:")]
    if "summaries" in written:
        written = graph_collections.keys_of_summary(arguments.get(position_of(name, "collections"), "collections"))
    if arguments.keywords.get("updates_collections") is NONE and "updates_collections" not in arguments.unsure:
        written = [key for key in written if key != "update_ops"]
    if "variables" in traits:
        written += machine.layer_collections
    for key in dict.fromkeys(written):
        write_collection(machine, key, made, syntax)
    if "metric" in traits:
        made.effect, made.details["deferred"], made.details["of_metric"] = True, Const(True), Const(True)
        return machine.sequence([machine.node(Kind.METRIC, syntax), made], syntax)
    return made


def _may_train(arguments: Arguments) -> bool:
    return Const(False) not in (arguments.keywords.get("training"), arguments.keywords.get("is_training"))


def _lists_weights(name: str, arguments: Arguments) -> bool:
    return name.endswith("apply_regularization") and (arguments.get(1, "weights_list") or NONE) is NONE


@cache
def _only_computes(name: str) -> bool:
    """Whether a function without traits does nothing but give a tensor. Most calls are of this kind."""
    special = ("assign_moving_average", ".get_global_step", "TensorArray", *PYTHON_CALLBACKS)
    return not name.endswith(special) and name not in CONTROL_FLOW


def _inputs(machine: Machine, name: str, traits: frozenset[str], arguments: Arguments, syntax: ast.AST) -> list[Node]:
    """What a call's result is computed from. The functions that it is handed are run on the way."""
    inputs = [*arguments.nodes(), *machine.open_scopes] if traits else arguments.nodes()
    inputs += [node for value in arguments.all() if type(value) is Object for node in unlisted_tensors(value)]
    if "variables" in traits:
        inputs += built_by_getters(machine, syntax)
    if name == "constant":
        inputs = []  # It raised an error for a tensor, so what reaches it is a plain value.
    if name == "case":
        tables = [found for value in arguments.all() for found in options(value) if isinstance(found, Table)]
        inputs += [node for table in tables for key in table.entries for node in nodes_in(key)]
    if not name.endswith(PYTHON_CALLBACKS):
        outer, count = machine.subgraph_start, len(machine.trace.nodes)
        machine.subgraph_start = machine.time if name in CONTROL_FLOW or name in LOOPING else outer
        inputs += run_callbacks(machine, arguments, inputs, syntax, with_tensors=name not in ("cond", "case"))
        machine.subgraph_start = outer
        for inner in machine.trace.nodes[count:] if name in ("cond", "case") else ():
            machine.trace.branch_ends.setdefault(inner, machine.time)
        if name in LOOPING or name in CONTROL_FLOW or name.endswith(("dynamic_rnn", "raw_rnn")):
            machine.trace.in_subgraphs += machine.trace.nodes[count:]
    return inputs


def _operation(machine: Machine, name: str, inputs: list[Node], arguments: Arguments, syntax: ast.AST) -> Node:
    made = machine.node(Kind.TENSOR, syntax, inputs, name=name)
    made.structured, made.root = _is_structured(name), made.effect
    default_name = short if (short := name.removeprefix("reduce_")) in OP_NAMES else ""
    made.given_name = literal_text(arguments.get(position_of(name, "name"), "name")) or default_name
    return made


@cache
def _is_structured(name: str) -> bool:
    return bool(STRUCTURED.search(name))


def _with_callbacks_run(machine: Machine, arguments: Arguments, syntax: ast.AST) -> Arguments:
    """The layers under a scope call the functions that it is given, so it depends on what those read and do."""
    handed = [value for keyword, value in arguments.keywords.items() if keyword != "custom_getter"]
    functions = [found for value in handed for found in walk(value) if type(found) is Function]
    called = [each for each in functions if acts(each) or varies(n for n in read_by(each) if n.kind in READ_IN_STEPS)]
    if not called:
        return arguments
    results = machine.sequence(run_callbacks(machine, Arguments([*called]), [], syntax), syntax)
    return replace(arguments, keywords={**arguments.keywords, "": results})


def _changing_owner(machine: Machine, callback: Value) -> Object | None:
    """The object of a method, if methods that are not building the graph now may change it."""
    owner = callback.positional[0] if type(callback) is Partial and callback.positional else None
    if type(owner) is not Object or owner.cls is None:
        return None
    running = {function.syntax for function in machine.active}
    methods = (each for cls in owner.cls.lineage() for each in cls.syntax.body if type(each) is ast.FunctionDef)
    later = (each for each in methods if each not in running and each.name != "__init__")
    return owner if any("self" in changed_from_outside(each) for each in later) else None


def _leaves_traces(callback: Value) -> bool:
    """Whether a Python function prints, or changes something outside itself."""
    functions = [found.syntax for found in walk(callback) if isinstance(found, Function)]
    own = {parameter.arg for function in functions for parameter in parameters(function.args)} - {"self"}
    return any(changed_from_outside(function) - own or {"print", "next"} & names_in(function) for function in functions)


def run_callbacks(
    machine: Machine, arguments: Arguments, inputs: list[Node], syntax: ast.AST, *, with_tensors: bool = True
) -> list[Node]:
    """Calls the functions handed to TensorFlow, such as activations and the branches of a `cond`."""
    results: list[Node] = []
    for value in arguments.all():
        if type(value) is Const or (type(value) is Node and "wraps" not in value.details):
            continue
        if any("initializer" in name and given == value for name, given in arguments.keywords.items()):
            continue
        held = walk(value)
        inner = [found.callee for found in held if isinstance(found, Partial)]
        for found in [found for found in held if type(found) is not Const and found not in inner]:
            is_layer = isinstance(found, External) and _makes_variables(found)
            is_cell = isinstance(found, Object) and is_subclass(found)
            if is_layer or is_cell or isinstance(found, Function | Partial):
                given = machine.node(Kind.TENSOR, syntax, inputs)
                given.root = True
                for callee in _entry_points(machine, found, syntax):
                    results += nodes_in(machine.call(callee, Arguments(rest=given if with_tensors else None), syntax))
            elif isinstance(found, Node) and "wraps" in found.details:
                results += run_callbacks(machine, Arguments([found.details["wraps"]]), inputs, syntax)
    return results


def _entry_points(machine: Machine, handed: Value, syntax: ast.AST) -> list[Value]:
    methods = subclasses.called_methods(handed) if isinstance(handed, Object) else None
    if methods is None or not isinstance(syntax, ast.expr):
        return [handed]
    return [machine.attribute(handed, name, syntax) for name in methods]


def _makes_variables(value: External) -> bool:
    resolved = resolve(value.name)
    return bool(resolved and resolved.symbol and "variables" in resolved.symbol.traits)


def _new_object(
    machine: Machine, kind: Kind, name: str, traits: frozenset[str], arguments: Arguments, syntax: ast.AST
) -> Value:
    inputs = [node for node in arguments.nodes() if node.kind not in (Kind.GRAPH, Kind.SESSION)]
    if kind is Kind.OPTIMIZER:
        _require_fixed_powers(machine, name, arguments, syntax)
    made = machine.node(kind, syntax, inputs, name=name)
    made.root = kind is Kind.CELL and "variables" in traits
    made.root |= kind is Kind.CELL and any(node.kind is Kind.CELL for node in _kept_by_subclasses(arguments))
    made.root |= kind is Kind.CELL and any(varies(subclasses.decoding_tensors(value)) for value in arguments.all())
    if name.endswith("DropoutWrapper") and arguments.get(4, "variational_recurrent") not in (None, Const(False)):
        made.root = made.draws = True  # It draws its masks once a run.
    made.details["wraps"] = machine.sequence(arguments.all(), syntax)
    is_numbered = name.startswith(IN_GRAPH)  # A Keras layer takes its name as it is made.
    if kind in (Kind.OPTIMIZER, Kind.EMA, Kind.LAYER, Kind.TEMPLATE) or "variables" in traits or is_numbered:
        machine.note(Mark.CREATES_STATE, syntax)
    if kind in (Kind.SAVER, Kind.WRITER, Kind.QUEUE, Kind.TABLE):
        machine.note(Mark.IMPURE, syntax)
        machine.anchor(syntax)
    if kind in (Kind.SAVER, Kind.EMA):
        machine.trace.store_users.append(syntax)
    return made


def _require_fixed_powers(machine: Machine, name: str, arguments: Arguments, syntax: ast.AST) -> None:
    """Adam and its kin start variables from their betas, so the initializer had to be fed those too."""
    positions = {beta: position_of(name, beta) for beta in ("beta1", "beta2")}
    betas = [arguments.get(position, beta) or NONE for beta, position in positions.items() if position >= 0]
    if any(node.kind is Kind.PLACEHOLDER for node in ancestors(node for beta in betas for node in nodes_in(beta))):
        machine.block(
            "MG205", syntax, "this optimizer's state starts from a placeholder", "Keep its betas in variables."
        )


def _device(machine: Machine, arguments: Arguments, syntax: ast.AST) -> Value:
    """A device function is asked about an op. It never sees a tensor."""
    for chooser in [found for value in arguments.all() for found in options(value)]:
        if isinstance(chooser, Function | Partial) or (isinstance(chooser, Object) and chooser.cls):
            machine.call(chooser, Arguments([Object()]), syntax)
    return apply(machine, "device", frozenset(), Arguments(), syntax)


@cache
def models() -> dict[str, Model]:
    table: dict[str, Model] = {
        "device": _device,
        **primitives.MODELS,
        **graph_collections.MODELS,
        **session_objects.MODELS,
        **pipelines.MODELS,
        **slim_loops.MODELS,
    }
    return {canonical(name): model for names, model in table.items() for name in names.split()}
