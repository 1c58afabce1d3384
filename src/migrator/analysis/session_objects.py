"""Models what makes and surrounds a session: graphs, settings, initializers, supervisors and hooks."""

import ast
from functools import partial

from migrator.analysis.gradient_overrides import register_gradient
from migrator.analysis.machine import Arguments, Machine, Model
from migrator.analysis.meta_graphs import import_meta_graph
from migrator.analysis.syntax import last_word
from migrator.analysis.values import (
    NONE,
    Const,
    Kind,
    Object,
    Value,
    nodes_in,
    options_but_none,
)
from migrator.project.trees import nodes_under, parents_in


def _session(name: str) -> Model:
    def model(machine: Machine, arguments: Arguments, syntax: ast.AST) -> Value:
        machine.anchor(syntax)
        target = arguments.get(0, "target") or arguments.keywords.get("master")
        if target and target != Const(""):
            machine.block("MG208", syntax, "the session runs on a cluster", "Port it to tf.distribute by hand.")
        made = machine.node(Kind.SESSION, syntax, name=name)
        graphs = [node for node in arguments.nodes() if node.kind is Kind.GRAPH]
        made.graph = graphs[0] if graphs else machine.graph
        if name == "InteractiveSession":
            machine.sessions.append(made)
            machine.graph = made.graph
        if name == "MonitoredTrainingSession":
            machine.trace.store_users.append(syntax)
            made.inputs = tuple(node for node in arguments.nodes() if node.name == "NanTensorHook")
            for scaffold in nodes_in(arguments.get(3, "scaffold") or NONE):
                for start in options_but_none(scaffold.details.get("init_fn", NONE)):
                    machine.either([partial(machine.call, start, Arguments([Object(), made]), syntax), Object])
        return made

    return model


def _default_session(machine: Machine, arguments: Arguments, syntax: ast.AST) -> Value:
    return machine.sessions[-1] if machine.sessions else machine.node(Kind.SESSION, syntax, name="unknown")


def _debugged(machine: Machine, arguments: Arguments, syntax: ast.AST) -> Value:
    """The debugger changes no result, and goes with the session that it wraps."""
    return arguments.get(0, "sess") or NONE


def _reset_graph(machine: Machine, arguments: Arguments, syntax: ast.AST) -> Value:
    machine.anchor(syntax)
    machine.graph = machine.node(Kind.GRAPH, syntax, name="reset")
    return NONE


def _graph(machine: Machine, arguments: Arguments, syntax: ast.AST) -> Value:
    machine.anchor(syntax)
    return machine.node(Kind.GRAPH, syntax, name="Graph")


def _config(machine: Machine, arguments: Arguments, syntax: ast.AST) -> Value:
    made = machine.node(Kind.CONFIG, syntax)
    made.details.update(arguments.keywords)
    return made


def _initializer(name: str) -> Model:
    def model(machine: Machine, arguments: Arguments, syntax: ast.AST) -> Value:
        made = machine.node(Kind.INITIALIZER, syntax, arguments.nodes(), name=name)
        made.graph = made.inputs[0].graph if made.inputs else made.graph
        return made

    return model


def _supervisor(machine: Machine, arguments: Arguments, syntax: ast.AST) -> Value:
    machine.anchor(syntax)
    made = machine.node(Kind.SUPERVISOR, syntax)
    starts = (node for key in ("init_op", "local_init_op") for node in nodes_in(arguments.keywords.get(key, NONE)))
    if any(node.kind is not Kind.INITIALIZER for node in starts):
        message = "this supervisor starts its sessions with more than initializers"
        machine.block("MG201", syntax, message, "Run that operation at the start of the session's block.")
    made.details["logdir"] = arguments.keywords.get("logdir", NONE)
    made.details["init_fn"] = arguments.keywords.get("init_fn", NONE)
    if made.details["logdir"] is not NONE:
        machine.trace.store_users.append(syntax)
    return made


def _uninitialized(machine: Machine, arguments: Arguments, syntax: ast.AST) -> Value:
    """A supervisor waits for this to be empty, and variables now start initialized."""
    if getattr(parents_in(machine.frame.module.tree)[syntax], "arg", None) == "ready_op":
        return machine.node(Kind.CONFIG, syntax)
    between = _until_initialized(machine)
    sessions = [each for each in machine.trace.of_kind(Kind.SESSION) if each.graph is machine.graph]
    is_first = len(sessions) < 2 and not any(each.at.loops() - machine.graph.at.loops() for each in sessions)
    is_shown = not machine.speculating and any(last_word(call) == "print" for call in between or ())
    if not is_first or between is None or is_shown:
        message = "this asks which variables have no value yet, and the answer matters"
        return machine.block("MG201", syntax, message, "Remove it: variables now have their values from the start.")
    return machine.node(Kind.TENSOR, syntax, name="report_uninitialized_variables")


def _until_initialized(machine: Machine) -> list[ast.Call] | None:
    """The calls from a line up to the next initializer of listed variables in its function, if there is one."""
    line = machine.at.statement.lineno
    calls = [node for node in nodes_under(machine.frame.body.syntax) if type(node) is ast.Call and node.lineno >= line]
    ends = [call.lineno for call in calls if last_word(call) in ("variables_initializer", "initialize_variables")]
    return [call for call in calls if call.lineno <= min(ends)] if ends else None


def _scaffold(machine: Machine, arguments: Arguments, syntax: ast.AST) -> Value:
    machine.anchor(syntax)
    made = machine.node(Kind.OTHER, syntax, name="train.Scaffold")
    made.details["init_fn"] = arguments.keywords.get("init_fn", NONE)
    return made


def _nan_hook(machine: Machine, arguments: Arguments, syntax: ast.AST) -> Value:
    made = machine.node(Kind.CONFIG, syntax, name="NanTensorHook")
    made.details["watched"] = arguments.get(0, "loss_tensor") or NONE
    return made


MODELS: dict[str, Model] = {
    "Session": _session("Session"),
    "InteractiveSession": _session("InteractiveSession"),
    "train.MonitoredTrainingSession": _session("MonitoredTrainingSession"),
    "train.MonitoredSession train.SingularMonitoredSession": _session("MonitoredSession"),
    "train.Supervisor": _supervisor,
    "train.import_meta_graph": import_meta_graph,
    "train.NanTensorHook": _nan_hook,
    "train.Scaffold": _scaffold,
    "report_uninitialized_variables is_variable_initialized": _uninitialized,
    "get_default_session": _default_session,
    "python.debug.LocalCLIDebugWrapperSession python.debug.TensorBoardDebugWrapperSession": _debugged,
    "Graph": _graph,
    "RegisterGradient": register_gradient,
    "get_default_graph": lambda machine, arguments, syntax: machine.graph,
    "reset_default_graph": _reset_graph,
    "ConfigProto GPUOptions RunOptions RunMetadata": _config,
    "global_variables_initializer initialize_all_variables": _initializer("global"),
    "local_variables_initializer initialize_local_variables": _initializer("local"),
    "variables_initializer initialize_variables": _initializer("listed"),
    "tables_initializer initialize_all_tables assert_variables_initialized": _initializer("tables"),
    "train.Coordinator": lambda machine, arguments, syntax: machine.node(Kind.COORDINATOR, syntax),
    "train.start_queue_runners": lambda machine, arguments, syntax: machine.node(Kind.THREADS, syntax),
    "train.global_step": lambda machine, arguments, syntax: Object(),
}
