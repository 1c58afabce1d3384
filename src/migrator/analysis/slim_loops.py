"""Models slim's loops for training and evaluation, once their runs are functions that they are given."""

import ast
from functools import partial

from migrator.analysis.machine import Arguments, Machine, Model
from migrator.analysis.values import Function, Object, Value, options

TRAIN = "contrib.slim.learning.train"
EVALUATION_LOOP = "contrib.slim.evaluation.evaluation_loop"
LOOPS = (TRAIN, "contrib.slim.evaluation.evaluate_once", EVALUATION_LOOP)


def _loop(machine: Machine, arguments: Arguments, syntax: ast.AST) -> Value:
    runs = [value for name, value in arguments.keywords.items() if name.endswith("_op")]
    if arguments.positional or arguments.rest or not machine.sessions or any(type(run) is not Function for run in runs):
        message = "this loop is given hooks, operations or a step of its own"
        return machine.block("MG201", syntax, message, "Write the loop out, with a session.")
    machine.anchor(syntax)
    machine.trace.store_users.append(syntax)
    for start in options(arguments.keywords.get("init_fn", Object())):
        if type(start) is Function:
            machine.either([partial(machine.call, start, Arguments([machine.sessions[-1]]), syntax), Object])
    for run in runs:
        machine.call_repeatedly(run, Arguments(), syntax)
    return Object()


MODELS: dict[str, Model] = dict.fromkeys(LOOPS, _loop)
