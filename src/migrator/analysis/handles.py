"""Models the attributes and methods of TensorFlow objects."""

import ast
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from migrator.analysis import (
    gradient_overrides,
    graph_collections,
    keras_objects,
    pipelines,
    primitives,
    sessions,
    structures,
    tensorflow,
)
from migrator.analysis.graph_collections import knows_its_name
from migrator.analysis.labels import is_only_a_label
from migrator.analysis.machine import Arguments, Machine
from migrator.analysis.syntax import MUTATING_METHODS, last_word, scope_of, words
from migrator.analysis.trace import Mark, MethodUse, Transfer
from migrator.analysis.values import (
    ANY_KEY,
    NONE,
    TENSOR_KINDS,
    Const,
    External,
    Kind,
    Method,
    Node,
    Object,
    Role,
    Sequence,
    Table,
    Value,
    ancestors,
    has_kind,
    literal_text,
    nodes_in,
    options,
    options_but_none,
    outermost,
)
from migrator.project.trees import nodes_of, nodes_under, parents_in

PLAIN_ATTRIBUTES = words(
    "dtype trainable device state_size output_size output_types output_classes element_spec "
    "original_name_scope reuse last_checkpoints history __class__"
)
VARIABLE_LISTS = words(
    "variables weights trainable_variables trainable_weights global_variables non_trainable_variables "
    "non_trainable_weights"
)
LAYER_WEIGHTS = words("kernel bias depthwise_kernel pointwise_kernel embeddings gamma beta moving_mean moving_variance")
DECODING_METHODS = words("initialize sample next_inputs step finalize initial_alignments initial_state")
OUTPUT_METHODS = words(
    "set_last_checkpoints set_last_checkpoints_with_time "
    "save restore recover_last_checkpoints add_summary add_graph add_run_metadata add_event flush close reopen "
    "get_logdir"
)
TENSOR_PARTS = words(
    "c h indices values dense_shape rnn_output sample_id predicted_ids cell_state attention alignments "
    "alignment_history attention_state"
)
TENSOR_METHODS = words(
    "set_shape read_value value initialized_value stack write read unstack size get clone gather scatter concat "
    "__call__ __add__ __sub__ __mul__ __truediv__"
)
# For the default graph, TensorFlow's functions of these names do the same.
GRAPH_FUNCTIONS = words("device name_scope control_dependencies get_collection get_collection_ref add_to_collection")
NAME_IS_USED = "the name of a tensor is used", "Pass the name along as a string."
GRAPH_ADVICE = "TensorFlow 2 has no graph to look into. Keep the tensors that you need in variables."


def _record(machine: Machine, receiver: Node, name: str, syntax: ast.AST) -> None:
    if isinstance(syntax, ast.expr):
        machine.trace.methods[syntax].append(MethodUse(machine.frame, machine.at, machine.time, receiver, name))


def attribute(machine: Machine, owner: Node, name: str, syntax: ast.expr) -> Value:
    _record(machine, owner, name, syntax)
    kind = owner.kind
    if kind is Kind.CONFIG:
        return owner
    if name in ("graph", "graph_def") and owner.graph:
        return owner.graph
    if (name == "shape" and kind in TENSOR_KINDS) or name == "output_shapes":
        return Object(role=Role.SHAPE)
    if name == "name":
        return _name(machine, owner, syntax)
    if name in PLAIN_ATTRIBUTES and kind is not Kind.GRAPH:
        return Object()
    if name == "op" and (kind in TENSOR_KINDS or kind is Kind.LOADER):
        return owner
    if name == "initializer" and kind is Kind.VARIABLE:
        start = machine.node(Kind.INITIALIZER, syntax, [owner], name="one")
        start.graph = owner.graph
        return start
    if name in ("init", "initializer") and kind is Kind.TABLE:
        return machine.node(Kind.INITIALIZER, syntax, name="tables")
    if name == "initializer" and kind is Kind.ITERATOR:
        bound = [node for cell in owner.cells.get("dataset", []) for node in nodes_in(machine.load(cell, syntax))]
        return _effect(machine, [owner, *bound], syntax, "restart")
    if kind in TENSOR_KINDS and (name in TENSOR_PARTS or _is_field(machine, owner, name, syntax)):
        return machine.part(owner, syntax)
    if kind in (Kind.LAYER, Kind.CELL, Kind.TEMPLATE) and name in VARIABLE_LISTS:
        return graph_collections.variable_list(machine, syntax)
    if kind in (Kind.LAYER, Kind.CELL) and name in LAYER_WEIGHTS:
        return machine.node(Kind.VARIABLE, syntax, name="listed")
    if kind is Kind.SUPERVISOR and name in ("saver", "summary_writer", "coord", "global_step"):
        made = {"saver": Kind.SAVER, "summary_writer": Kind.WRITER, "coord": Kind.OTHER, "global_step": Kind.VARIABLE}
        return machine.node(made[name], syntax, name="listed")
    if kind is Kind.OPTIMIZER and name.startswith("_"):
        return machine.block("MG201", syntax, f"`{name}` is private to the optimizer", "Keep the value in a variable.")
    return Method(owner, name)


def _is_field(machine: Machine, owner: Node, name: str, syntax: ast.expr) -> bool:
    """A dataset, a loop or a decoder gives back the named tuples that it was given."""
    owner = outermost(owner)
    if not (owner.name.endswith("dynamic_decode") or owner.pulls or name in machine.record_fields):
        return False
    return getattr(parents_in(machine.frame.module.tree).get(syntax), "func", None) is not syntax


def _name(machine: Machine, owner: Node, syntax: ast.expr) -> Value:
    if owner.kind is Kind.VARIABLE:
        machine.trace.store_users.append(syntax)
        return Object(role=Role.VARIABLE_NAME)
    # In unused code, a member of an unknown collection is more likely a variable that is being saved than an input.
    is_guess = machine.speculating and any(node.name == "get_collection" for node in [owner, *owner.inputs])
    if _is_key(machine, syntax) and not is_guess and not _is_kept_as_text(machine, owner, syntax):
        if not machine.speculating:
            machine.names_as_keys.append((owner, machine.blocker("MG203", syntax, *NAME_IS_USED)))
        return owner
    if owner.kind not in (Kind.TENSOR, Kind.PLACEHOLDER, Kind.OPERATION) or owner.inside_dataset:
        return Object()
    if _is_filtered_by_name(machine, owner, syntax):
        return Object()
    if isinstance(syntax, ast.Attribute) and is_only_a_label(machine.frame.module.tree, syntax):
        machine.trace.labels[syntax] = machine.frame.module
    elif not machine.speculating:
        return machine.block("MG203", syntax, *NAME_IS_USED)
    return Object()


def _is_filtered_by_name(machine: Machine, member: Node, name: ast.expr) -> bool:
    """Whether a collection's member is picked by a part of its name, and leaving it out would lose nothing else."""
    if not knows_its_name(member) or any(node.effect or node.pulls for node in ancestors([member])):
        return False
    match parents_in(machine.frame.module.tree)[name]:
        case ast.Compare(ops=[ast.In() | ast.NotIn()], comparators=[searched]):
            return searched is name
        case parent:
            return getattr(parent, "attr", "") == "startswith"


def _is_key(machine: Machine, syntax: ast.expr) -> bool:
    """`feed[x.name] = ...` means the same as `feed[x] = ...`."""
    tree = machine.frame.module.tree
    match parents_in(tree)[syntax]:
        case ast.Subscript(slice=key) | ast.DictComp(key=key):
            return key is syntax
        case ast.Dict(keys=keys):
            return syntax in keys
        case ast.Assign([ast.Name(id=name)]) if type(syntax) is ast.Attribute:
            names = (node for node in nodes_under(scope_of(tree, syntax)) if type(node) is ast.Name)
            reads = [node for node in names if node.id == name and type(node.ctx) is ast.Load]
            return bool(reads) and all(_is_key(machine, read) for read in reads)
    return False


def _is_kept_as_text(machine: Machine, tensor: Node, name: ast.expr) -> bool:
    """Whether the name is looked up in something that was not filled by that tensor's name, such as a file's data."""
    match parents_in(machine.frame.module.tree)[name]:
        case ast.Subscript(mapping, ctx=ast.Load()):
            tables = (each for each in options(machine.value_of(mapping)) if type(each) is Table)
            return not any(tensor in options(key) for table in tables for key in table.entries)
    return False


def _effect(machine: Machine, inputs: list[Node], syntax: ast.AST, name: str) -> Node:
    made = machine.node(Kind.OPERATION, syntax, inputs, name=name)
    made.root = made.effect = True
    return made


def _transfer(machine: Machine, method: str, variables: list[Node], session: Value | None) -> None:
    given = nodes_in(session or NONE) or machine.sessions[-1:]
    machine.trace.transfers.append(Transfer(machine.at, machine.time, given[0] if given else None, variables, method))


def _tensor(machine: Machine, receiver: Node, name: str, arguments: Arguments, syntax: ast.AST) -> Value | None:
    if name in ("eval", "run"):
        return sessions.evaluate_call(machine, arguments, syntax, takes_feeds=receiver.kind is not Kind.VARIABLE)
    if name == "get_shape":
        return Object(role=Role.SHAPE)
    if name.startswith(("assign", "scatter_")):
        return primitives.assignment(machine, replace(arguments, positional=[receiver, *arguments.positional]), syntax)
    if name in ("load", "numpy"):
        machine.trace.loads.append(machine.at)
        if name == "load":
            machine.anchor(syntax)
            _transfer(machine, "restore", [receiver], arguments.get(1, "session"))
        return Object()
    if name in ("items", "keys") and receiver.kind is Kind.TENSOR:
        entry = machine.sequence([Object(), machine.part(receiver, syntax)], syntax) if name == "items" else Object()
        return machine.sequence([entry], syntax, exact=False)
    is_object = receiver.name.rpartition(".")[2][:1].isupper() and receiver.kind is Kind.TENSOR
    callee = getattr(syntax, "func", None)
    if name in MUTATING_METHODS and not is_object and isinstance(callee, ast.Attribute):
        return machine.part(structures.change(machine, callee.value, [receiver], arguments.all(), syntax), syntax)
    if is_object or machine.speculating or name in TENSOR_METHODS:
        return machine.node(Kind.TENSOR, syntax, [receiver, *arguments.nodes()], name=name)
    return None


def _session(machine: Machine, receiver: Node, name: str, arguments: Arguments, syntax: ast.AST) -> Value | None:
    match name:
        case "run":
            return sessions.run_call(machine, receiver, syntax)
        case "as_default":
            view = machine.node(Kind.SESSION, syntax, name=name)
            view.graph, view.whole = receiver.graph, receiver
            return view
        case "__enter__" if machine.graph is receiver.graph and receiver.name in ("Session", "as_default"):
            machine.sessions.append(receiver)
            return receiver
        case "close" | "__exit__" | "add_tensor_filter":
            return NONE
        case "should_stop":
            return Object()
        case "request_stop" if receiver.name == "MonitoredTrainingSession":  # By one of the program's own hooks.
            return NONE
    return machine.block(
        "MG204",
        syntax,
        f"`{name}` evaluates the graph in a way that has no TensorFlow 2 equal",
        "Use plain `run` calls.",
    )


def _graph(machine: Machine, receiver: Node, name: str, arguments: Arguments, syntax: ast.AST) -> Value | None:
    if name == "as_default" or (name == "as_graph_def" and _is_only_logged(machine, syntax)):
        return receiver
    if name == "gradient_override_map":
        return gradient_overrides.override(machine, receiver, syntax)
    if name in GRAPH_FUNCTIONS and receiver is machine.graph and isinstance(syntax, ast.Call):
        machine.trace.graph_functions[syntax] = machine.frame.module
        return tensorflow.call(machine, External(f"tensorflow.{name}"), arguments, syntax, direct=False)
    if name == "get_collection" and isinstance(syntax, ast.Call):
        machine.trace.other_graph_reads[syntax] = machine.frame.module
        outer, machine.graph = machine.graph, receiver
        members = tensorflow.call(machine, External(f"tensorflow.{name}"), arguments, syntax, direct=False)
        machine.graph = outer
        return members
    if name == "finalize":
        return NONE
    if name in ("get_tensor_by_name", "get_operation_by_name") and isinstance(syntax, ast.expr):
        return sessions.by_name(machine, receiver, arguments.get(0, "name") or NONE, syntax)
    return machine.block("MG203", syntax, f"`{name}` looks into the graph", GRAPH_ADVICE)


def _is_only_logged(machine: Machine, graph: ast.AST) -> bool:
    """Whether a value goes, directly or under a name, to summary writers and `write_graph` alone."""
    tree = machine.frame.module.tree
    match parents_in(tree)[graph]:
        case ast.keyword() as keyword:
            return _is_only_logged(machine, keyword)
        case ast.Call(callee):
            return last_word(callee) in ("FileWriter", "SummaryWriter", "add_graph", "write_graph")
        case ast.Assign([ast.Name(name)]) if type(graph) is ast.Call:
            reads = (node for node in nodes_of(tree, ast.Name) if node.id == name and type(node.ctx) is ast.Load)
            return all(_is_only_logged(machine, read) for read in reads)
    return False


def _optimizer(machine: Machine, receiver: Node, name: str, arguments: Arguments, syntax: ast.AST) -> Value | None:
    if receiver.name.endswith("ScipyOptimizerInterface"):
        return _scipy_optimizer(machine, name, arguments, syntax)
    if name == "compute_gradients":
        machine.trace.store_users.append(syntax)
        pair = [primitives.gradient(machine, arguments, syntax), machine.node(Kind.VARIABLE, syntax, name="listed")]
        return machine.sequence([machine.sequence(pair, syntax)], syntax, exact=False)
    if name in ("variables", "get_slot", "get_slot_names"):
        machine.trace.store_users.append(syntax)
        slots = machine.node(Kind.VARIABLE, syntax, name="listed")
        slots.details["slots_of"] = receiver
        members = Object() if name == "get_slot_names" else slots
        return slots if name == "get_slot" else machine.sequence([members], syntax, exact=False)
    if name == "get_name":
        return Object()
    if name == "minimize":
        primitives.note_gradient(machine, arguments, syntax)
    if name in ("minimize", "apply_gradients"):
        made = _effect(machine, [receiver, *arguments.nodes()], syntax, name)
        made.given_name = literal_text(arguments.keywords.get("name"))
        return made
    return None


def _scipy_optimizer(machine: Machine, name: str, arguments: Arguments, syntax: ast.AST) -> Value | None:
    """The two methods that stand for `minimize` once its runs are in sight."""
    if name == "objective":
        return primitives.gradient(machine, arguments, syntax)
    if name != "search":
        return None
    machine.trace.loads.append(machine.at)
    evaluated = machine.call_repeatedly(arguments.positional[0], Arguments(), syntax)
    watched = evaluated.items.values[-1] if type(evaluated) is Sequence else NONE
    for keyword, callback in arguments.keywords.items():
        given = watched.items.values if keyword == "loss_callback" and type(watched) is Sequence else ()
        machine.call_repeatedly(callback, Arguments([*given], rest=None if given else Object()), syntax)
    return NONE


def _average(machine: Machine, receiver: Node, name: str, arguments: Arguments, syntax: ast.AST) -> Value | None:
    match name:
        case "apply":
            machine.note(Mark.CREATES_STATE, syntax)
            return _effect(machine, [receiver, *arguments.nodes()], syntax, name)
        case "average" if has_kind(arguments.get(0, "var") or NONE, Kind.TENSOR):
            # Its build ties the tensor to its average.
            machine.note(Mark.CREATES_STATE, syntax)
            shadow = machine.node(Kind.VARIABLE, syntax, name="listed")
            shadow.details["needs_build"] = Const(True)
            return shadow
        case "average":
            shadow = machine.node(Kind.VARIABLE, syntax, name="listed")
            shadow.details["optional"] = Const(True)
            return shadow
        case "variables_to_restore":
            listed = machine.node(Kind.VARIABLE, syntax, name="listed")
            listed.details["slots_of"] = receiver  # It lists those of every optimizer too.
            return machine.table([(ANY_KEY, listed)], syntax)
        case "average_name":
            return Object()
    return None


def _output(machine: Machine, receiver: Node, name: str, arguments: Arguments, syntax: ast.AST) -> Value | None:
    if name == "save" and has_kind(arguments.get(2, "global_step") or NONE, Kind.TENSOR):
        machine.block(
            "MG204", syntax, "the saver is given a computed tensor to run", "Run it first, and pass the number."
        )
    if name == "restore":
        machine.trace.loads.append(machine.at)
    if name in ("save", "restore") and receiver.kind is Kind.SAVER:
        machine.anchor(syntax)
        variables = [node for node in receiver.inputs if node.kind is Kind.VARIABLE]
        _transfer(machine, name, variables, arguments.get(0, "sess"))
    machine.note(Mark.IMPURE, syntax)
    return Object() if name in OUTPUT_METHODS else None


def _layer(machine: Machine, receiver: Node, name: str, arguments: Arguments, syntax: ast.AST) -> Value | None:
    if name == "zero_state":
        made = machine.node(Kind.TENSOR, syntax, arguments.nodes(), name=name)
        made.structured = True
        return made
    if name == "add" and receiver.name.endswith("Sequential"):
        return keras_objects.add_layer(machine, receiver, arguments, syntax)
    if name == "build" and receiver.name == "layers.Dense":
        machine.note(Mark.CREATES_STATE, syntax)
        machine.trace.store_users.append(syntax)
        return NONE
    if name not in ("__call__", "apply", "call") and not (receiver.kind is Kind.CELL and name in DECODING_METHODS):
        return None
    if receiver.kind is Kind.TEMPLATE:
        machine.note(Mark.CREATES_STATE, syntax)
        wrapped = receiver.details["wraps"]
        assert isinstance(wrapped, Sequence)
        return machine.call(wrapped.items.values[1], arguments, syntax)
    traits = {"variables", "writes:update_ops"} if "Norm" in receiver.name else {"variables"}
    given = replace(arguments, positional=[*arguments.positional, receiver])
    return tensorflow.apply(machine, "rnn" if receiver.kind is Kind.CELL else name, frozenset(traits), given, syntax)


def _function(machine: Machine, receiver: Node, name: str, arguments: Arguments, syntax: ast.AST) -> Value | None:
    if name == "training_graph":
        return primitives.clustering_graph(machine, receiver, syntax)
    made = machine.node(Kind.TENSOR, syntax, [receiver, *arguments.nodes()], name=name)
    made.root = made.draws = name == "sample"
    return made


def _queue(machine: Machine, receiver: Node, name: str, arguments: Arguments, syntax: ast.AST) -> Value | None:
    made = machine.node(Kind.TENSOR, syntax, [receiver, *arguments.nodes()], name=name)
    made.root, made.pulls = True, name.startswith("dequeue")
    made.effect = name.startswith(("enqueue", "close", "insert"))
    return made


def _dataset(machine: Machine, receiver: Node, name: str, arguments: Arguments, syntax: ast.AST) -> Value | None:
    if name in ("make_one_shot_iterator", "make_initializable_iterator"):
        return pipelines.iterator(machine, name.removeprefix("make_").removesuffix("_iterator"), [receiver], syntax)
    return pipelines.dataset(machine, name, replace(arguments, positional=[receiver, *arguments.positional]), syntax)


def _iterator(machine: Machine, receiver: Node, name: str, arguments: Arguments, syntax: ast.AST) -> Value | None:
    match name:
        case "get_next" | "dequeue" if (name == "dequeue") == ("queue" in receiver.details):
            made = machine.node(Kind.TENSOR, syntax, [receiver], name=name)
            made.root = made.pulls = True
            return made
        case "make_initializer":
            return _effect(machine, [receiver, *arguments.nodes()], syntax, "restart")
        case "string_handle":
            return machine.node(Kind.TENSOR, syntax, name=name)
    return None


def _reader(machine: Machine, receiver: Node, name: str, arguments: Arguments, syntax: ast.AST) -> Value | None:
    return pipelines.read(machine, receiver, name, arguments, syntax) if name in ("read", "read_up_to") else None


def _producer(machine: Machine, receiver: Node, name: str, arguments: Arguments, syntax: ast.AST) -> Value | None:
    if receiver.name == pipelines.PROVIDER:
        return pipelines.provided(machine, receiver, arguments, syntax) if name == "get" else Object()
    is_taking = name in ("dequeue", "dequeue_many")
    return pipelines.dequeue(machine, receiver, name, arguments, syntax) if is_taking else None


def _supervisor(machine: Machine, receiver: Node, name: str, arguments: Arguments, syntax: ast.AST) -> Value | None:
    if name in ("managed_session", "prepare_or_wait_for_session"):
        machine.anchor(syntax)
        made = machine.node(Kind.SESSION, syntax, name=name)
        made.graph, made.details["default_graph"] = receiver.graph, machine.graph
        for start in options_but_none(receiver.details["init_fn"]):
            machine.either([partial(machine.call, start, Arguments([made]), syntax), lambda: NONE])
        return made
    if name == "start_queue_runners":
        return machine.node(Kind.THREADS, syntax)
    return Object() if name in ("should_stop", "request_stop", "stop", "summary_computed") else None


def _scope(machine: Machine, receiver: Node, name: str, arguments: Arguments, syntax: ast.AST) -> Value | None:
    machine.note(Mark.USES_NAMES, syntax)
    return graph_collections.variable_list(machine, syntax) if name in VARIABLE_LISTS else Object()


def _plain(machine: Machine, receiver: Node, name: str, arguments: Arguments, syntax: ast.AST) -> Value | None:
    if receiver.name == "RegisterGradient" and arguments.positional:
        return gradient_overrides.registered(machine, arguments.positional[0], syntax)
    if receiver.name == pipelines.DECODER and name == "decode":
        return pipelines.decoded_items(machine, arguments, syntax)
    if receiver.name == "keras":
        made = machine.node(Kind.OTHER, syntax, name="keras")
        if any(node.kind is not Kind.OTHER and node.kind is not Kind.DATASET for node in arguments.nodes()):
            made.details["on_graph"] = Const(True)
        return made
    return Object()


Handler = Callable[[Machine, Node, str, Arguments, ast.AST], Value | None]
HANDLERS: dict[Kind, Handler] = {
    **dict.fromkeys([*TENSOR_KINDS, Kind.OPERATION, Kind.INITIALIZER, Kind.LOADER], _tensor),
    **dict.fromkeys([Kind.SAVER, Kind.WRITER], _output),
    **dict.fromkeys([Kind.LAYER, Kind.CELL, Kind.TEMPLATE], _layer),
    **dict.fromkeys([Kind.REGULARIZER, Kind.DISTRIBUTION], _function),
    **dict.fromkeys([Kind.QUEUE, Kind.TABLE], _queue),
    Kind.SESSION: _session,
    Kind.GRAPH: _graph,
    Kind.OPTIMIZER: _optimizer,
    Kind.EMA: _average,
    Kind.DATASET: _dataset,
    Kind.ITERATOR: _iterator,
    Kind.READER: _reader,
    Kind.PRODUCER: _producer,
    Kind.SUPERVISOR: _supervisor,
    Kind.SCOPE: _scope,
}


def call_method(machine: Machine, receiver: Node, name: str, arguments: Arguments, syntax: ast.AST) -> Value:
    if receiver.name == "getter":
        return receiver.details["gives"]
    _record(machine, receiver, name, syntax)
    result = HANDLERS.get(receiver.kind, _plain)(machine, receiver, name, arguments, syntax)
    if result is None:
        what = receiver.kind.name.lower()
        return machine.block("MG201", syntax, f"the {what} method `{name}` has no TensorFlow 2 equal")
    return result
