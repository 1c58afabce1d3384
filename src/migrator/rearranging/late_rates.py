"""Hands a learning rate that changes to each update, so that its optimizer can be made once, where it stood.

optimizer = AdamOptimizer(rate)    ->    optimizer = AdamOptimizer(learning_rate=None)
train = optimizer.minimize(loss)         train = optimizer.minimize(loss, learning_rate=rate)
"""

import ast
import re
from collections import defaultdict

from migrator.analysis.programs import Program
from migrator.analysis.syntax import argument, dotted_name, has_starred, last_word
from migrator.analysis.trace import Frame, Load, Trace
from migrator.analysis.values import Kind, Method, Node, Object, nodes_in, options_but_none, varies
from migrator.edits.editor import Editor
from migrator.project.trees import nodes_under, parents_in
from migrator.staging.preparation import reparsed

BUILT_IN = re.compile(r"train\.(GradientDescent|Momentum|Adam|Adagrad|Adadelta|RMSProp|Ftrl)Optimizer")
UPDATING = ("minimize", "apply_gradients")

Rates = dict[Node, ast.expr]  # Optimizers, each with the argument that is its rate.


def with_rates_given_late(program: Program, trace: Trace) -> Program | None:
    """None if no optimizer is given such a rate, and used only beside it."""
    # The branches of an `if` may each make another optimizer for the same update.
    groups: dict[tuple[ast.AST, str], Rates] = defaultdict(dict)
    for optimizer in trace.of_kind(Kind.OPTIMIZER):
        if rate := _changing_rate(trace, optimizer):
            groups[optimizer.at.frame.syntax, ast.unparse(rate)][optimizer] = rate
    editors = {module: Editor(module) for module in program.active}
    for (_, name), rates in groups.items():
        first = next(iter(rates)).at
        if first.module in editors and _is_taken_apart(trace, first.frame):
            _move_rate(editors[first.module], name, rates, _updates_beside(trace, rates))
    changed = [reparsed(editor) for editor in editors.values() if editor.has_edits]
    return program.with_modules(changed) if changed else None


def _move_rate(editor: Editor, name: str, rates: Rates, updates: list[ast.Call]) -> None:
    for call, rate in {optimizer.syntax: rate for optimizer, rate in rates.items() if updates}.items():
        editor.replace(rate, "learning_rate=None" if vars(call)["args"] == [rate] else "None")
    for update in updates:
        editor.append(update, f"learning_rate={name}")


def _changing_rate(trace: Trace, optimizer: Node) -> ast.expr | None:
    call = optimizer.syntax
    if not isinstance(call, ast.Call) or has_starred(call) or not BUILT_IN.fullmatch(optimizer.name):
        return None
    rate = argument(call, 0, "learning_rate")
    given = (
        {node for _, value in trace.values[rate] for node in nodes_in(value)} if rate and dotted_name(rate) else set()
    )
    changes = varies(node for node in given if node.kind is not Kind.VARIABLE)
    return rate if changes and given.issuperset(optimizer.inputs) else None


def _is_taken_apart(trace: Trace, frame: Frame) -> bool:
    """A helper is called as it is, and may as well make its optimizer at each trace."""
    anchors = [at for at, _ in trace.anchors]
    fills_a_model = frame.receiver and not frame.returns and any(at.frame.receiver is frame.receiver for at in anchors)
    return bool(fills_a_model) or frame.is_module or any(frame.start <= at.start < frame.end for at in anchors)


def _updates_beside(trace: Trace, rates: Rates) -> list[ast.Call]:
    """The calls that apply the optimizers. None of them unless each sees the same rate, and nothing else uses them."""
    made_by = {optimizer.syntax for optimizer in rates}
    if any(other.syntax in made_by and other not in rates for other in trace.of_kind(Kind.OPTIMIZER)):
        return []
    parts = {part for rate in rates.values() for part in nodes_under(rate)}
    rate_reads = [load for load in trace.reads if load.syntax in parts]
    calls: dict[ast.Call, None] = {}
    # The `self` of `self.loss` holds the optimizer too, but does not hand it on.
    for load in trace.reads:
        given = (each for each in options_but_none(load.value) if type(each) not in (Object, Method))
        if held := [node for each in given for node in nodes_in(each) if node in rates]:
            call = _method_call(load) if {*held} == {*options_but_none(load.value)} else None
            if call is None or not all(_sees_the_same(rate_reads, optimizer, load) for optimizer in held):
                return []
            calls[call] = None
    updates = [call for call in calls if last_word(call) in UPDATING]
    return updates if all(use.receiver in rates for update in updates for use in trace.methods[update]) else []


def _method_call(load: Load) -> ast.Call | None:
    method = load.user
    call = parents_in(load.frame.module.tree)[method] if isinstance(method, ast.Attribute) else None
    return call if isinstance(call, ast.Call) and call.func is method and not has_starred(call) else None


def _sees_the_same(rate_reads: list[Load], optimizer: Node, use: Load) -> bool:
    made = optimizer.at
    stores = (store for read in rate_reads if read.at is made and read.cell for store in read.cell.stores)
    is_steady = not any(made.start < store.time < use.time and not store.at.excludes(made) for store in stores)
    return is_steady and use.frame is made.frame and use.at.loops() == made.loops()
