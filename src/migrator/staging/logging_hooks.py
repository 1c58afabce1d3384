"""Writes a `LoggingTensorHook` as a hook of the program's own, so that its tensors join the runs."""

import ast

from migrator.analysis.syntax import argument, dotted_name, has_call, has_starred, statement_of, tensorflow_name
from migrator.edits.editor import Editor, dedent
from migrator.project.module import Module
from migrator.project.trees import nodes_of
from migrator.staging.preparation import fresh_name, put_before, reparsed

HOOK = """\
class {name}({tf}.train.SessionRunHook):
\tsteps = 0

\tdef before_run(self, run_context):
\t\treturn {tf}.train.SessionRunArgs({tensors})

\tdef after_run(self, run_context, run_values):
\t\tif self.steps % {period} == 0:
\t\t\t{tf}.logging.info({message})
\t\tself.steps += 1
"""
LISTING = '", ".join(f"{tag} = {value}" for tag, value in sorted(run_values.results.items()))'


def with_logging_hooks_as_own(module: Module) -> Module:
    editor, tf = Editor(module), tensorflow_name(module.tree)
    taken: dict[ast.AST, set[str]] = {}
    for call in nodes_of(module.tree, ast.Call) if "LoggingTensorHook" in module.text else ():
        if dotted_name(call.func) != f"{tf}.train.LoggingTensorHook" or has_starred(call):
            continue
        given = [argument(call, 0, "tensors"), argument(call, 1, "every_n_iter"), argument(call, 4, "formatter")]
        tensors, period, formatter = given
        statement = statement_of(module.tree, call)
        is_whole = len([*call.args, *call.keywords]) == len([*filter(None, given)]) and editor.owns_lines(statement)
        if is_whole and isinstance(tensors, ast.Dict) and period and not has_call(tensors) and not has_call(period):
            name = fresh_name(editor, call, ["LoggingHook"], taken)
            text = HOOK.replace("\t", editor.step).format(
                name=name,
                tf=tf,
                tensors=dedent(editor.original(tensors), editor.indentation(statement)),
                period=ast.unparse(ast.BinOp(ast.Name("_"), ast.Mod(), period)).removeprefix("_ % "),
                message=ast.unparse(ast.Call(formatter, [ast.Name("run_values.results")], []))
                if formatter
                else LISTING,
            )
            if "self" not in ast.unparse(call):  # That would now be the hook.
                put_before(editor, call, text)
                editor.replace(call, f"{name}()")
    return reparsed(editor)
