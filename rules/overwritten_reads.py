"""A loss that waits for an update of state that it read: TensorFlow 1's gradient then found the new value there."""

import ast
import re
from collections import defaultdict

from migrator.analysis.syntax import argument, has_call, last_word, text_of, words
from migrator.analysis.trace import Blocker, Frame
from migrator.analysis.values import Kind, Node, ancestors, is_any_listed
from migrator.project.trees import nodes_of
from migrator.staging.effects import is_deferred
from migrator.staging.rewrite import Rewrite

DIFFERENTIATING = words("gradients minimize create_train_op optimize_loss")
PASS_NO_GRADIENT = words("stop_gradient assign argmax argmin shape")
COPYING = words("cast to_float gather embedding_lookup concat add subtract")
VIEWING = words("identity reshape squeeze expand_dims unstack split LSTMStateTuple")
LOOP = re.compile(r"\w*dynamic_(rnn|decode)|raw_rnn|while_loop|scan|fold[lr]")
ALL_VARIABLES = re.compile(r"\b(global_variables|all_variables|GLOBAL_VARIABLES|VARIABLES)\b")
RESOURCE_SWITCHES = words("enable_resource_variables enable_v2_behavior")
ADVICE = "Make the variable with `use_resource=True`. The gradient then uses the value that the loop started from."


def apply(rewrite: Rewrite) -> None:
    readers = _earlier_readers(rewrite)
    if not readers or _has_only_resource_variables(rewrite):
        return
    overwritten: dict[ast.AST, Node] = {}
    for gradient in (node for node in rewrite.trace.nodes if _word(node) in DIFFERENTIATING):
        awaited = ancestors(gradient.inputs)
        if awaited.isdisjoint(readers):
            continue
        cuts = frozenset(node for node in awaited if _word(node) in PASS_NO_GRADIENT)
        differentiated = ancestors(gradient.inputs, stop=cuts) - cuts
        for update in (update for update in readers if update in awaited):
            for reader in differentiated.intersection(readers[update]):
                if LOOP.fullmatch(_word(reader)):
                    message = "this overwrites the state that a loop started from, before the loop's gradient reads it"
                    raise Blocker("MG205", update.at.module, update.syntax, message, ADVICE)
                if any(is_any_listed(node) and ALL_VARIABLES.search(text_of(node.syntax)) for node in gradient.inputs):
                    message = "the loss waits for this update, and its optimizer may go on to train the same variable"
                    raise Blocker("MG205", update.at.module, update.syntax, message, "List only trainable variables.")
                overwritten[update.syntax] = update
    for update in overwritten.values():
        _wrap(rewrite, update)


def _word(node: Node) -> str:
    return node.name.rpartition(".")[2]


def _earlier_readers(rewrite: Rewrite) -> dict[Node, list[Node]]:
    """For each update that something waits for, the nodes before it whose gradient may read its variable."""
    updates = [
        node
        for node in rewrite.trace.nodes
        if node.name == "assign" and node.inputs and node.inputs[0].kind is Kind.VARIABLE
        if not is_deferred(rewrite.plan.links, node) and not _is_called_back(node.at.frame)
        if not _is_resource(node.inputs[0])
    ]
    users: dict[Node, list[Node]] = defaultdict(list)
    for node in rewrite.trace.nodes if updates else ():
        for given in node.inputs:
            users[given].append(node)
    found = {
        update: [
            reader
            for reader in _readers(update.inputs[0], users)
            if reader.time < update.time and not reader.excludes(update)
        ]
        for update in updates
        if users[update]
    }
    return {update: readers for update, readers in found.items() if readers}


def _readers(tensor: Node, users: dict[Node, list[Node]]) -> list[Node]:
    found = []
    for user in users[tensor]:
        if _word(user) in VIEWING or user.whole or isinstance(user.syntax, ast.Subscript):
            found += _readers(user, users)
        elif _word(user) not in COPYING and not isinstance(getattr(user.syntax, "op", None), ast.Add | ast.Sub):
            found.append(user)
    return found


def _is_called_back(frame: Frame | None) -> bool:
    while frame and frame.function and frame.direct:
        frame = frame.calling_frame
    return bool(frame and frame.function)


def _is_resource(made: Node | None) -> bool:
    """A resource variable leaves earlier reads alone, as those of TensorFlow 2 do."""
    while made:
        if isinstance(made.syntax, ast.Call) and (asked := argument(made.syntax, -1, "use_resource")):
            return bool(getattr(asked, "value", True))
        made = made.scope
    return False


def _has_only_resource_variables(rewrite: Rewrite) -> bool:
    calls = (call for module in rewrite.program.active for call in nodes_of(module.tree, ast.Call))
    return any(last_word(call.func) in RESOURCE_SWITCHES for call in calls)


def _wrap(rewrite: Rewrite, update: Node) -> None:
    call, module = update.syntax, update.at.module
    target = None
    if isinstance(call, ast.Call):
        target = argument(call, 0, "ref") if call in rewrite.resolved_calls else getattr(call.func, "value", None)
    if target is None or has_call(target):
        message = "this overwrites a variable before a gradient reads it"
        raise Blocker("MG205", module, call, message, "Give the variable a name, and call its `assign`.")
    editor = rewrite.editor(module)
    editor.replace(call, editor.filled(rewrite.piece(module, "seen_by_gradients") + "({}, {})", target, call))
