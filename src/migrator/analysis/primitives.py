"""Models the functions that traits are too coarse for: variables, scopes, placeholders, gradients and groups."""

import ast

from migrator.analysis.arg_scopes import note_keywords
from migrator.analysis.collections import PAIR, pairs_of, unpack
from migrator.analysis.loaders import loader
from migrator.analysis.machine import Arguments, Machine, Model
from migrator.analysis.penalties import require_fixed_regularizers
from migrator.analysis.syntax import last_word
from migrator.analysis.trace import Mark
from migrator.analysis.values import (
    NONE,
    Const,
    External,
    Kind,
    Node,
    Object,
    Partial,
    Role,
    Sequence,
    Value,
    ancestors,
    join,
    literal_text,
    nodes_in,
    options_but_none,
    varies,
)


def new_scope(machine: Machine, name: str, arguments: Arguments, syntax: ast.AST) -> Node:
    machine.note(Mark.USES_NAMES, syntax)
    made = machine.node(Kind.SCOPE, syntax, arguments.nodes(), name=name)
    made.given_name = literal_text(arguments.get(0, "name") or arguments.get(0, "name_or_scope"))
    inherited = (scope.details.get("getter") for scope in nodes_in(arguments.get(0, "name_or_scope") or NONE))
    if getter := arguments.keywords.get("custom_getter") or next(inherited, None):
        made.details["getter"] = getter
    if name.endswith(".arg_scope"):
        note_keywords(machine, made, arguments)
    if name == "variable_scope" and arguments.get(4, "regularizer") not in (None, NONE):
        made.details["regularizes"] = Const(True)
    return made


def _variable_scope_now(machine: Machine, arguments: Arguments, syntax: ast.AST) -> Value:
    return new_scope(machine, "get_variable_scope", Arguments(), syntax)


def new_variable(machine: Machine, arguments: Arguments, syntax: ast.AST) -> Node:
    machine.note(Mark.CREATES_STATE, syntax)
    machine.trace.store_users.append(syntax)
    inputs = [
        node
        for node in nodes_in(arguments.get(3, "initializer") or NONE)
        if node.kind in (Kind.TENSOR, Kind.PLACEHOLDER)
    ]
    made = machine.node(Kind.VARIABLE, syntax, inputs, name="get_variable")
    made.given_name = literal_text(arguments.get(0, "name"))
    return made


def _plain_variable(machine: Machine, arguments: Arguments, syntax: ast.AST) -> Value:
    require_fixed_regularizers(machine, arguments, syntax)
    machine.note(Mark.CREATES_STATE, syntax)
    if "collections" in arguments.keywords or len(arguments.positional) > 2:
        machine.trace.store_users.append(syntax)
    initial = arguments.get(0, "initial_value") or arguments.rest or NONE
    made = machine.node(Kind.VARIABLE, syntax, nodes_in(initial), name="Variable")
    made.given_name = literal_text(arguments.keywords.get("name"))
    return made


def assignment(machine: Machine, arguments: Arguments, syntax: ast.AST) -> Node:
    if pair := loader(machine, arguments, syntax):
        return pair
    made = machine.node(Kind.TENSOR, syntax, arguments.nodes(), name="assign")
    made.root = made.effect = True
    made.given_name = literal_text(arguments.keywords.get("name"))
    return made


def _placeholder(name: str) -> Model:
    def model(machine: Machine, arguments: Arguments, syntax: ast.AST) -> Value:
        default = nodes_in(arguments.get(0, "input") or NONE) if name == "placeholder_with_default" else []
        if varies(default):
            computed = machine.node(Kind.TENSOR, syntax, default, name=name)
            computed.given_name = literal_text(arguments.get(2, "name"))
            return computed
        machine.anchor(syntax)
        made = machine.node(Kind.PLACEHOLDER, syntax, name=name)
        made.root, made.given_name = True, literal_text(arguments.get(2, "name"))
        return made

    return model


def _gradients(machine: Machine, arguments: Arguments, syntax: ast.AST) -> Value:
    for node in nodes_in(arguments.get(1, "xs") or NONE):
        # A constant has to be part of the step for a gradient to reach it.
        node.root |= node.kind is Kind.TENSOR and not varies([node])
    return machine.sequence([gradient(machine, arguments, syntax)], syntax, exact=False)


def _jacobian(machine: Machine, arguments: Arguments, syntax: ast.AST) -> Value:
    inputs = arguments.get(1, "inputs") or arguments.keywords.get("inp", NONE)
    listed = _gradients(machine, Arguments([arguments.get(0, "output") or NONE, inputs]), syntax)
    return listed if type(inputs) is Sequence else nodes_in(listed)[0]


def note_gradient(machine: Machine, arguments: Arguments, syntax: ast.AST) -> None:
    machine.note(Mark.GRADIENT, syntax)
    losses = nodes_in(arguments.get(0, "loss") or arguments.keywords.get("ys", NONE))
    if machine.subgraph_start and _leaves_its_subgraph(machine, losses, arguments, syntax):
        message = "this takes a gradient through a tensor from outside the branch or loop body that it is in"
        machine.block("MG205", syntax, message, "Compute the gradients outside, and apply them here.")


def _leaves_its_subgraph(machine: Machine, losses: list[Node], arguments: Arguments, syntax: ast.AST) -> bool:
    """TensorFlow 2 follows a gradient only as far as the tensors that a branch or a loop body takes in."""
    given = nodes_in(arguments.get(1, "xs") or NONE) if last_word(syntax) == "gradients" else []
    tensors = frozenset(node for node in given if node.kind is not Kind.VARIABLE)
    outer = [n for n in ancestors(losses, stop=tensors) if n.time < machine.subgraph_start and n.kind is Kind.TENSOR]
    behind = ancestors(node for node in outer if node not in tensors)
    if any(loss.time < machine.subgraph_start for loss in losses) or not tensors.isdisjoint(behind):
        return True
    return (len(tensors) < len(given) or not given) and any(map(_may_have_weights, behind))


def _may_have_weights(node: Node) -> bool:
    is_layer = node.kind is Kind.TENSOR and node.root and not (node.pulls or node.draws)
    return is_layer or node.kind in (Kind.VARIABLE, Kind.LAYER, Kind.CELL, Kind.TEMPLATE)


def gradient(machine: Machine, arguments: Arguments, syntax: ast.AST) -> Node:
    note_gradient(machine, arguments, syntax)
    made = machine.node(Kind.TENSOR, syntax, arguments.nodes(), name="gradients")
    made.root, made.details["optional"] = True, Const(True)
    return made


def _custom_gradient(machine: Machine, arguments: Arguments, syntax: ast.AST) -> Value:
    """Wraps a function. A call of the wrapper comes back here, with None between the function and its arguments."""
    function, *given = arguments.positional or [arguments.keywords.get("f", NONE)]
    if not given:
        return Partial(External("tensorflow.custom_gradient"), (function, NONE))
    pair = machine.call(function, Arguments(given[1:], arguments.keywords, arguments.rest), syntax)
    result, backward = unpack(machine, pair, PAIR, syntax)
    gradients = machine.call(backward, Arguments(rest=machine.node(Kind.TENSOR, syntax, nodes_in(result))), syntax)
    made = machine.node(Kind.TENSOR, syntax, [*arguments.nodes(), *nodes_in(result), *nodes_in(gradients)])
    made.structured = type(result) is not Node
    return made


def _group(machine: Machine, arguments: Arguments, syntax: ast.AST) -> Value:
    members = arguments.nodes()
    if members and all(member.kind is Kind.LOADER for member in members):
        return machine.node(Kind.LOADER, syntax, members, name="group")
    starts = [member for member in members if member.kind is Kind.INITIALIZER]
    if starts and len(starts) < len(members):
        machine.block("MG205", syntax, "initializers are grouped with other operations", "Run them separately.")
    return machine.node(Kind.INITIALIZER if starts else Kind.OPERATION, syntax, members, name="group")


def _control_dependencies(machine: Machine, arguments: Arguments, syntax: ast.AST) -> Value:
    for node in arguments.nodes():
        node.root |= node.kind is Kind.OPERATION  # Outside a trace, an operation is None.
    made = machine.node(Kind.OTHER, syntax, arguments.nodes(), name="control_dependencies")
    made.effect = False  # A metric's update among them is performed for the operations under it.
    return made


def _app_run(machine: Machine, arguments: Arguments, syntax: ast.AST) -> Value:
    machine.flags_parsed = True
    assert isinstance(syntax, ast.expr)
    main = arguments.get(0, "main") or machine.load(machine.frame.scopes()[-1].cells.get("main"), syntax)
    return machine.call(main, Arguments([Object()]), syntax)


def _state_tuple(machine: Machine, arguments: Arguments, syntax: ast.AST) -> Value:
    made = machine.sequence([arguments.get(0, "c") or Object(), arguments.get(1, "h") or Object()], syntax)
    made.names = ("c", "h")
    return made


def _clustering(machine: Machine, arguments: Arguments, syntax: ast.AST) -> Value:
    if literal_text(arguments.get(2, "initial_clusters")) == "kmc2":
        return machine.block("MG201", syntax, "k-means that starts with kmc2 has no TensorFlow 2 equal")
    return machine.node(Kind.DISTRIBUTION, syntax, arguments.nodes(), name="contrib.factorization.KMeans")


def clustering_graph(machine: Machine, kmeans: Node, syntax: ast.AST) -> Value:
    """`KMeans.training_graph`. Its two operations become functions, as a metric's update does."""
    machine.note(Mark.CREATES_STATE, syntax)
    machine.trace.store_users.append(syntax)
    tensors = [machine.node(Kind.TENSOR, syntax, [kmeans], name="training_graph") for _ in range(5)]
    for tensor in tensors:
        tensor.root = True
    for operation in tensors[3:]:
        operation.effect, operation.details["deferred"] = True, Const(True)
    by_shard = [machine.sequence([tensor], syntax, exact=False) for tensor in tensors[:3]]
    return machine.sequence(
        [*by_shard, machine.node(Kind.VARIABLE, syntax, name="listed"), *tensors[3:]], syntax, fixed=True
    )


def _metric_lists(machine: Machine, arguments: Arguments, syntax: ast.AST) -> Value:
    pairs = [unpack(machine, pair, PAIR, syntax) for pair in arguments.all()]
    columns = ([pair[index] for pair in pairs] for index in range(2))
    return machine.sequence([machine.sequence(each, syntax, exact=not arguments.rest) for each in columns], syntax)


def _metric_maps(machine: Machine, arguments: Arguments, syntax: ast.AST) -> Value:
    given = pairs_of(machine, arguments.get(0, "names_to_tuples") or NONE, syntax)
    pairs = [(key, unpack(machine, pair, PAIR, syntax)) for key, pair in given]
    tables = (machine.table([(key, pair[index]) for key, pair in pairs], syntax) for index in range(2))
    return machine.sequence(tables, syntax)


def _write_graph(machine: Machine, arguments: Arguments, syntax: ast.AST) -> Value:
    machine.note(Mark.IMPURE, syntax)
    return Object()


def _either_argument(machine: Machine, arguments: Arguments, syntax: ast.AST) -> Value:
    new, old = arguments.get(1, "new_value") or NONE, arguments.get(3, "old_value") or NONE
    return old if new is NONE else join([new, *options_but_none(old)])


def _shape(machine: Machine, arguments: Arguments, syntax: ast.AST) -> Value:
    return Object(role=Role.SHAPE)


MODELS: dict[str, Model] = {
    "Variable": _plain_variable,
    "gradients hessians": _gradients,
    "python.ops.parallel_for.gradients.jacobian python.ops.parallel_for.gradients.batch_jacobian": _jacobian,
    "custom_gradient": _custom_gradient,
    "assign assign_add assign_sub scatter_update scatter_add scatter_sub": assignment,
    "group no_op": _group,
    "control_dependencies": _control_dependencies,
    "app.run": _app_run,
    "nn.rnn_cell.LSTMStateTuple": _state_tuple,
    "contrib.factorization.KMeans": _clustering,
    "contrib.metrics.aggregate_metrics": _metric_lists,
    "contrib.metrics.aggregate_metric_map": _metric_maps,
    "TensorShape": _shape,
    "train.write_graph": _write_graph,
    "python.util.deprecation.deprecated_argument_lookup": _either_argument,
    "get_variable_scope": _variable_scope_now,
    **{name: _placeholder(name) for name in ("placeholder", "placeholder_with_default", "sparse_placeholder")},
}
