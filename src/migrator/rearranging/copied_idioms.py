"""Rewrites idioms that programs copied from TensorFlow's own models into plainer TensorFlow 1."""

import ast

from migrator.analysis.programs import Program
from migrator.analysis.syntax import (
    dotted_name,
    has_call,
    imported_path,
    is_from_tensorflow,
    last_word,
    names_in,
    statement_of,
    tensorflow_name,
)
from migrator.edits.editor import Editor
from migrator.project.module import Module
from migrator.project.trees import nodes_of, nodes_under
from migrator.staging.preparation import reparsed

MODES = {"TRAIN": "train", "EVAL": "eval", "INFER": "infer", "PREDICT": "infer"}
JOINS = {"batch_join": 2, "shuffle_batch_join": 4}  # How many parameters they share with the plain function.
SCOPES = ("device", "name_scope", "variable_scope")
WARNING_SWITCHES = ("_PRINT_DEPRECATION_WARNINGS", "_PER_MODULE_WARNING_LIMIT", "_warning")


def with_modes_as_text(program: Program) -> Program:
    """A program that runs its own sessions may borrow an Estimator's `ModeKeys`, which are three strings."""
    texts = [module.text for module in program.active]
    if any("Estimator" in text for text in texts) or not any("Session(" in text for text in texts):
        return program
    return program.with_modules(_modes_as_text(module) for module in program.active if "ModeKeys" in module.text)


def _modes_as_text(module: Module) -> Module:
    editor = Editor(module)
    for mode in nodes_of(module.tree, ast.Attribute):
        if mode.attr in MODES and last_word(mode.value) == "ModeKeys" and _is_tensorflows(module, mode):
            is_in_text = any(isinstance(n, ast.JoinedStr) for n in nodes_under(statement_of(module.tree, mode)))
            if not is_in_text:  # The quotes could end an f-string.
                editor.replace(mode, f'"{MODES[mode.attr]}"')
    return reparsed(editor)


def without_single_joins(module: Module) -> Module:
    """`batch_join([tensors], ...)` joins nothing, and is `batch(tensors, ...)`."""
    editor = Editor(module)
    for call in nodes_of(module.tree, ast.Call) if "batch_join" in module.text else ():
        match call:
            case ast.Call(ast.Attribute(attr=name) as join, [ast.List([only]) as listed, *_] as given) if name in JOINS:
                if (
                    len(given) <= JOINS[name]
                    and type(only) not in (ast.Starred, ast.Call)
                    and _is_tensorflows(module, join)
                ):
                    editor.rename_attribute(join, name.removesuffix("_join"))
                    editor.replace(listed, editor.original(only))
    return reparsed(editor)


def without_sentinels(module: Module) -> Module:
    """The cross entropies take their labels and logits by position only after a first argument of None."""
    editor = Editor(module)
    for call in nodes_of(module.tree, ast.Call) if "_with_logits" in module.text else ():
        match call:
            case ast.Call(ast.Attribute(attr=name) as loss, [ast.Constant(None) as sentinel, labels, logits]):
                if name.endswith("cross_entropy_with_logits") and _is_tensorflows(module, loss):
                    editor.drop(call, sentinel)
                    editor.replace(labels, editor.filled("labels={}", labels))
                    editor.replace(logits, editor.filled("logits={}", logits))
    return reparsed(editor)


def without_warning_switches(module: Module) -> Module:
    """`deprecation._PRINT_DEPRECATION_WARNINGS = False` and its kin silenced warnings about TensorFlow 1's names."""
    editor = Editor(module)
    for statement in nodes_of(module.tree, ast.Assign) if any(name in module.text for name in WARNING_SWITCHES) else ():
        match statement:
            case ast.Assign([ast.Attribute() as switch], ast.Constant()) if switch.attr in WARNING_SWITCHES:
                if imported_path(module.tree, switch).startswith("tensorflow") and editor.owns_lines(statement):
                    editor.remove(statement)
    return reparsed(editor)


def without_scopes_around_methods(module: Module) -> Module:
    """A `with tf.device(...)` in a class's body has ended long before the methods under it run."""
    editor = Editor(module)
    for block in (each for cls in nodes_of(module.tree, ast.ClassDef) for each in cls.body if type(each) is ast.With):
        is_idle = all(_is_a_scope(module, item.context_expr) and not item.optional_vars for item in block.items)
        if is_idle and all(type(each) is ast.FunctionDef and not has_call(each.args) for each in block.body):
            editor.change(block).unwrapped = True
    return reparsed(editor)


def _is_a_scope(module: Module, context: ast.expr) -> bool:
    return isinstance(context, ast.Call) and last_word(context) in SCOPES and _is_tensorflows(module, context.func)


def with_runners_started_together(module: Module) -> Module:
    """for qr in tf.get_collection(QUEUE_RUNNERS): threads.extend(qr.create_threads(sess, start=True))"""
    editor = Editor(module)
    for loop in nodes_of(module.tree, ast.For) if "create_threads" in module.text else ():
        match loop:
            case ast.For(
                ast.Name(runner),
                ast.Call(ast.Attribute(tf, "get_collection"), [ast.Attribute(attr="QUEUE_RUNNERS")], []),
                [ast.Expr(ast.Call(ast.Attribute(attr="extend") as extend, [ast.Call() as start]))],
                [],
            ) if dotted_name(start.func) == f"{runner}.create_threads" and len(start.args) in (1, 2):
                given = {keyword.arg: keyword.value for keyword in start.keywords}
                if getattr(given.get("start"), "value", None) is True:
                    parts = [*start.args, *(keyword for keyword in start.keywords if keyword.arg == "coord")]
                    started = f"{editor.original(tf)}.train.start_queue_runners({', '.join(map(ast.unparse, parts))})"
                    editor.replace(loop, f"{editor.original(extend)}({started})")
    return reparsed(editor)


def with_runners_started_in_sight(module: Module) -> Module:
    """`with slim.queues.QueueRunners(sess):` starts the runners, and stops them when nothing is left to read them."""
    editor, tf = Editor(module), tensorflow_name(module.tree)
    for block in nodes_of(module.tree, ast.With) if tf and "QueueRunners(" in module.text else ():
        match block.items:
            case [ast.withitem(ast.Call(callee, [session], []), None)] if last_word(callee) == "QueueRunners":
                if _is_tensorflows(module, callee) or (dotted_name(callee) or "").startswith("slim.queues."):
                    editor.change(block).before.append(f"{tf}.train.start_queue_runners({editor.original(session)})")
                    editor.change(block).unwrapped = True
    return reparsed(editor)


def with_switches_as_cases(module: Module) -> Module:
    """merge([f(switch(x, test)[1], i) for i in cases])[0] computes `f(x, i)` for the one case whose test holds."""
    editor = Editor(module)
    tf = tensorflow_name(module.tree)
    for picked in nodes_of(module.tree, ast.Subscript) if tf and ".switch(" in module.text else ():
        match picked:
            case ast.Subscript(
                ast.Call(
                    ast.Attribute(attr="merge") as merge,
                    [ast.ListComp(ast.Call() as call, [ast.comprehension(ast.Name(case), cases, [])])],
                    [],
                ),
                ast.Constant(0),
            ) if _is_tensorflows(module, merge) and call.args and not call.keywords:
                if (switched := _switched(call.args[0])) and case not in names_in(switched[0]):
                    value, test, *rest = map(editor.original, [*switched, *call.args[1:]])
                    branch = f"lambda {case}={case}: {editor.original(call.func)}({', '.join([value, *rest])})"
                    pairs = f"[({test}, {branch}) for {case} in {editor.original(cases)}]"
                    editor.replace(picked, f"{tf}.case({pairs})")
    return reparsed(editor)


def _switched(argument: ast.expr) -> tuple[ast.expr, ast.expr] | None:
    match argument:
        case ast.Subscript(ast.Call(ast.Attribute(attr="switch"), [value, test], []), ast.Constant(1)):
            return value, test
    return None


def _is_tensorflows(module: Module, path: ast.expr) -> bool:
    return is_from_tensorflow(module.tree, (dotted_name(path) or "").partition(".")[0])
