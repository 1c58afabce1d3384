"""Graphs, devices and session settings. A graph is left only where it keeps two sets of variables apart."""

import ast
import operator
from functools import partial

from migrator.analysis.syntax import argument, has_call
from migrator.analysis.trace import Blocker, Occurrence
from migrator.analysis.values import Const, Kind, Node, Value, has_kind, nodes_in, options_but_none
from migrator.project.module import Module
from migrator.project.trees import nodes_under, parents_in
from migrator.staging.rewrite import Rewrite
from migrator.staging.wiring import View

MODE_SWITCHES = (
    "disable_v2_behavior",
    "disable_eager_execution",
    "enable_eager_execution",
    "disable_resource_variables",
    "enable_resource_variables",
    "enable_v2_behavior",
)
STORE_PIECES = {"Graph": "VariableStore", "get_default_graph": "current_store", "reset_default_graph": "reset_store"}
SETTINGS = {
    "allow_growth": "allow_growth",
    "per_process_gpu_memory_fraction": "memory_fraction",
    "intra_op_parallelism_threads": "intra_op_threads",
    "inter_op_parallelism_threads": "inter_op_threads",
}


def apply(rewrite: Rewrite) -> None:
    keeps = rewrite.plan.lifetimes.keeps_graphs
    for module, call, name in rewrite.calls(*MODE_SWITCHES, *STORE_PIECES):
        statement = parents_in(module.tree)[call]
        if keeps and name in STORE_PIECES:
            rewrite.editor(module).replace(call.func, rewrite.piece(module, STORE_PIECES[name]))
        elif isinstance(statement, ast.Expr):
            rewrite.editor(module).remove(statement)
    for module, call, _, _ in rewrite.methods(Kind.GRAPH, "finalize"):
        if isinstance(statement := parents_in(module.tree)[call], ast.Expr):
            rewrite.editor(module).remove(statement)
    for target, module in rewrite.trace.graph_seeds.items():
        _set_seed(rewrite, module, target)
    if keeps:
        _enter_graphs_of_sessions(rewrite)
    _keep_settings(rewrite)


def _set_seed(rewrite: Rewrite, module: Module, target: ast.Attribute) -> None:
    match statement := parents_in(module.tree)[target]:
        case ast.Assign([_], seed):
            editor = rewrite.editor(module)
            rewrite.claimed.add(statement)
            rewrite.replaced.add(target)
            editor.replace(statement, editor.filled(rewrite.tf(module) + ".random.set_seed({})", seed))
        case _:
            raise Blocker("MG203", module, target, "a graph's seed is set here", "Call `tf.set_random_seed`.")


def _enter_graph(rewrite: Rewrite, at: Occurrence, session: ast.AST) -> None:
    """`with session:` also made the session's graph the default."""
    paths = {
        rewrite.wiring.path_to(View(each.frame, each.start), partial(operator.is_, node.graph))
        for each, value in rewrite.trace.values[session]
        for node in nodes_in(value)
    }
    if len(paths) > 1 or not (path := paths.pop()) or has_call(session):
        message = "this session changes the default graph"
        raise Blocker("MG205", at.module, at.statement, message, "Use `with graph.as_default()`.")
    rewrite.claimed.update(nodes_under(session))
    rewrite.replaced.add(session)
    rewrite.editor(at.module).replace(session, f"{path}.as_default()")


def _enter_graphs_of_sessions(rewrite: Rewrite) -> None:
    for module, call, name in rewrite.calls("Session", "InteractiveSession"):
        graph, editor = argument(call, 1, "graph"), rewrite.editor(module)
        if graph and isinstance(parents_in(module.tree)[call], ast.withitem):
            rewrite.claimed.add(call)
            rewrite.replaced.add(call)
            editor.replace(call, editor.filled("{}.as_default()", graph))
        elif graph and name == "InteractiveSession":
            raise Blocker(
                "MG205", module, call, "this session changes the default graph", "Use `with graph.as_default()`."
            )
    for session in rewrite.trace.of_kind(Kind.SESSION):
        item = parents_in(session.at.module.tree).get(session.syntax)
        if (
            session.name == "Session"
            and session.graph
            and session.graph.name == "Graph"
            and type(item) is not ast.withitem
        ):
            for at, syntax in rewrite.trace.anchors:
                if (
                    syntax is not session.syntax
                    and type(at.statement) is ast.With
                    and session in rewrite.values(syntax)
                ):
                    _enter_graph(rewrite, at, syntax)
    for module, call, _, _ in rewrite.methods(Kind.GRAPH, "as_graph_def"):  # Only summary writers get it.
        rewrite.replaced.add(call)
        rewrite.editor(module).replace(call, "None")
    for module, attribute, _ in rewrite.attributes(Kind.SESSION, "graph", "graph_def"):
        rewrite.claimed.add(attribute)
        rewrite.replaced.add(attribute)
        is_entered = getattr(parents_in(module.tree)[attribute], "attr", "") == "as_default"
        rewrite.editor(module).replace(attribute, _own_name(rewrite, module, attribute) if is_entered else "None")


def _own_name(rewrite: Rewrite, module: Module, graph: ast.Attribute) -> str:
    """What the code can call the graph of a session, once the session is gone."""
    uses = rewrite.trace.methods[graph]
    if all(not use.receiver.graph or use.receiver.graph.name != "Graph" for use in uses):
        return f"{rewrite.piece(module, 'current_store')}()"
    paths = {rewrite.wiring.path_to(View(use.frame, use.time), partial(_is_only, use.receiver.graph)) for use in uses}
    if len(paths) == 1 and (path := paths.pop()):
        return path
    raise Blocker("MG205", module, graph, "the graph is reached through its session", "Keep the graph in a variable.")


def _is_only(graph: Node | None, held: Value) -> bool:
    return options_but_none(held) == [graph]


def _keep_settings(rewrite: Rewrite) -> None:
    """Memory and thread settings must be made before TensorFlow starts, so they go to the top of the module."""
    found: dict[str, Value] = {}
    configs = [config for config in rewrite.trace.of_kind(Kind.CONFIG) if not config.at.speculative]
    for config in configs:
        found |= {
            SETTINGS[key]: value
            for key, value in config.details.items()
            if key in SETTINGS and not has_kind(value, Kind.CONFIG)
        }
    literal = {name: value.value for name, value in found.items() if isinstance(value, Const) and value.value}
    if literal:
        module = configs[0].at.module
        settings = ", ".join(f"{name}={value!r}" for name, value in literal.items())
        rewrite.needs[module].calls.append(f"{rewrite.piece(module, 'configure_devices')}({settings})")
