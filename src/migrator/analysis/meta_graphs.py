"""Models `import_meta_graph` where the model is at hand: the script has just saved it, or has built it."""

import ast
import posixpath

from migrator.analysis.machine import Arguments, Machine
from migrator.analysis.syntax import argument, dotted_name
from migrator.analysis.trace import Mark, MethodUse
from migrator.analysis.values import Const, Kind, Node, Value, identity

NO_EQUAL = "`tf.train.import_meta_graph` has no TensorFlow 2 equal"
ADVICE = "Rebuild the model from its code and restore its checkpoint. A converted program's checkpoints hold no graph."


def import_meta_graph(machine: Machine, arguments: Arguments, syntax: ast.AST) -> Value:
    machine.anchor(syntax)
    saves = [use for call, use in _earlier_saves(machine) if _same_path(machine, call, syntax)]
    graphs = {use.receiver.graph for use in saves}
    own = (node for node in machine.trace.nodes if node.graph is machine.graph)
    # `Trace.creating` is cached, and so is only for a finished trace.
    creating = {note.syntax for note in machine.trace.notes if note.mark is Mark.CREATES_STATE}
    is_empty = not any(node.kind is Kind.VARIABLE or node.syntax in creating for node in own)
    made = machine.node(Kind.SAVER, syntax, name="import_meta_graph")
    # Imported into its own graph, it adds copies under other names, and its saver finds the originals.
    graph = graphs.pop() if len(graphs) == 1 else None
    if not saves and not is_empty:
        graph, made.details["of_any_file"] = machine.graph, Const(True)
    if graph and (is_empty or graph is machine.graph) and len(arguments.all()) == 1:
        machine.graph.details["imports"] = graph
        machine.trace.store_users.append(syntax)
    else:
        machine.block("MG203", syntax, NO_EQUAL, ADVICE)
    return made


def source_of(graph: Node) -> Value:
    """The graph whose code built this one's tensors."""
    return graph.details.get("imports", graph)


def _earlier_saves(machine: Machine) -> list[tuple[ast.Call, MethodUse]]:
    root = machine.at.ancestry()[-1]
    return [
        (call, use)
        for call, uses in machine.trace.methods.items()
        for use in uses
        if isinstance(call, ast.Call) and use.receiver.kind is Kind.SAVER and use.name == "save"
        if use.time > root.start and not use.at.excludes(machine.at)
    ]


def _same_path(machine: Machine, save: ast.Call, load: ast.AST) -> bool:
    saved = argument(save, 1, "save_path")
    loaded = argument(load, 0, "meta_graph_or_file") if isinstance(load, ast.Call) else None
    if not saved or not loaded:
        return False
    match machine.value_of(saved), machine.value_of(loaded), loaded:
        case Const(str(prefix)), Const(str(path)), _:
            return posixpath.normpath(path).removesuffix(".meta") == posixpath.normpath(prefix)
        case held, _, ast.BinOp(left=stem, right=ast.Constant(".meta")) if dotted_name(stem):
            return identity(machine.value_of(stem)) in (identity(held), identity(machine.value_of(save)))
    return False
