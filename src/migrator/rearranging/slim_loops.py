"""Brings into sight the session and the runs of slim's loops for training and evaluation.

slim.learning.train(train_op, logdir)    ->    with tf.Session() as sess:
                                                   sess.run(tf.global_variables_initializer())
                                                   slim.learning.train(lambda: sess.run(train_op), logdir)
"""

import ast
from collections.abc import Iterator

from migrator import tfapi
from migrator.analysis.programs import Program
from migrator.analysis.slim_loops import EVALUATION_LOOP, LOOPS, TRAIN
from migrator.analysis.syntax import (
    argument,
    blocks_of,
    dotted_name,
    has_call,
    has_starred,
    imported_path,
    statement_of,
    tensorflow_name,
    words,
)
from migrator.edits.editor import Editor, dedent, indent
from migrator.project.module import Module
from migrator.project.trees import nodes_of
from migrator.staging.preparation import fresh_name, reparsed

FETCHES = ("train_op", "eval_op", "final_op", "summary_op")
OF_THE_SESSION = {"master": "target", "graph": "graph", "session_config": "config"}
OF_THE_WATCH = {"eval_interval_secs": "min_interval_secs", "timeout": "timeout", "timeout_fn": "timeout_fn"}
KEPT = words(
    "logdir log_every_n_steps is_chief global_step number_of_steps init_fn save_summaries_secs summary_writer "
    "startup_delay_steps saver save_interval_secs sync_optimizer num_evals"
)
OF_THE_RESTORE = words("checkpoint_path checkpoint_dir variables_to_restore max_number_of_evaluations")
UNDERSTOOD = {*FETCHES, *(f"{name}_feed_dict" for name in FETCHES), *OF_THE_SESSION, *OF_THE_WATCH, *OF_THE_RESTORE}

Given = dict[str, ast.expr]


def with_slim_loops_in_sight(program: Program) -> Program:
    users = [module for module in program.active if "learning.train" in module.text or "evaluation." in module.text]
    has_summaries = bool(users) and any("summar" in module.text for module in program.active)
    return program.with_modules(_in_sight(module, has_summaries) for module in users)


def _in_sight(module: Module, has_summaries: bool) -> Module:
    editor, tf = Editor(module), tensorflow_name(module.tree)
    taken: dict[ast.AST, set[str]] = {}
    for call, name, given in _loops(module) if tf and "slim" in module.text else ():
        statement = statement_of(module.tree, call)
        if editor.owns_lines(statement) and not blocks_of(statement):
            loop = _Loop(editor, call, given, str(tf), taken)
            loop.write(statement, name, has_summaries)
    return reparsed(editor)


def _loops(module: Module) -> Iterator[tuple[ast.Call, str, Given]]:
    for call in nodes_of(module.tree, ast.Call):
        path = imported_path(module.tree, call.func) or dotted_name(call.func) or ""
        name = f"contrib.slim.{path.rpartition('slim.')[2]}" if "slim." in path else ""
        if name in LOOPS and not has_starred(call) and (symbol := tfapi.lookup(name)):
            found = {each: argument(call, index, each) for index, each in enumerate(symbol.params)}
            given = {each: value for each, value in found.items() if value}
            asked = {each for each, value in given.items() if ast.unparse(value) != "None"}
            has_lambda = any(isinstance(given.get(each), ast.Lambda) for each in FETCHES)
            if asked <= UNDERSTOOD | KEPT and not has_lambda and (name == TRAIN or "init_fn" not in asked):
                yield (
                    call,
                    name,
                    {each: given[each] for each in given if each in asked or each in ("logdir", "summary_op")},
                )


class _Loop:
    def __init__(self, editor: Editor, call: ast.Call, given: Given, tf: str, taken: dict[ast.AST, set[str]]) -> None:
        self.editor, self.call, self.given, self.tf, self.taken = editor, call, given, tf, taken
        self.session = fresh_name(editor, call, ["sess"], taken)
        self.texts = {name: dedent(editor.original(value), editor.indentation(call)) for name, value in given.items()}
        self.ahead: list[str] = []

    def write(self, statement: ast.stmt, name: str, has_summaries: bool) -> None:
        editor, texts, tf, session = self.editor, self.texts, self.tf, self.session
        is_silent = texts.get("logdir") == "None" or texts.get("save_summaries_secs") == "0" or not has_summaries
        texts.setdefault("summary_op", "None" if is_silent else f"{tf}.summary.merge_all()")
        runs = [f"{each}=lambda: {self._run(each)}" for each in FETCHES if texts.get(each, "None") != "None"]
        callee = editor.original(self.call.func).replace("evaluation_loop", "evaluate_once")
        if name == TRAIN:
            start = [f"{session}.run({tf}.global_variables_initializer())"]
        else:
            path = self._checkpoint(is_watched=name == EVALUATION_LOOP)
            saver = f"{tf}.train.Saver({texts.get('variables_to_restore', '')})"
            start, runs = [f"{saver}.restore({session}, {path})"], [f"checkpoint_path={path}", *runs]
        start.append(f"{session}.run({tf}.local_variables_initializer())")
        listed = [*runs, *(f"{each}={text}" for each, text in texts.items() if each in KEPT)]
        editor.replace(self.call, "\n".join([f"{callee}(", indent(",\n".join(listed) + ")", editor.step)]))
        settings = (
            f"{new}={texts[old]}" for old, new in OF_THE_SESSION.items() if texts.get(old, "''") not in ("''", '""')
        )
        body = "\n".join([*start, dedent(editor.render(statement), editor.indentation(statement))])
        text = f"with {tf}.Session({', '.join(settings)}) as {session}:\n{indent(body, editor.step)}"
        if name == EVALUATION_LOOP:
            text = f"{self._watch(path)}\n{indent(text, editor.step)}"
        margin = editor.indentation(statement)
        editor.replace(statement, indent("\n".join([*self.ahead, text]), margin).removeprefix(margin))

    def _run(self, fetch: str) -> str:
        """What builds graph code in the call does so once, ahead of it."""
        if fetch not in self.given or has_call(self.given[fetch]):
            self._name(fetch)
        parts = [self.texts[each] for each in (fetch, f"{fetch}_feed_dict") if each in self.texts]
        return f"{self.session}.run({', '.join(parts)})"

    def _name(self, parameter: str) -> None:
        name = fresh_name(self.editor, self.call, [parameter], self.taken)
        self.ahead.append(f"{name} = {self.texts[parameter]}")
        self.texts[parameter] = name

    def _checkpoint(self, *, is_watched: bool) -> str:
        if is_watched:
            return fresh_name(self.editor, self.call, ["checkpoint_path"], self.taken)
        if has_call(self.given["checkpoint_path"]):
            self._name("checkpoint_path")
        return self.texts["checkpoint_path"]

    def _watch(self, path: str) -> str:
        texts = {"eval_interval_secs": "60"} | self.texts
        settings = [
            texts["checkpoint_dir"],
            *(f"{new}={texts[old]}" for old, new in OF_THE_WATCH.items() if old in texts),
        ]
        paths = f"{self.tf}.train.checkpoints_iterator({', '.join(settings)})"
        if limit := texts.get("max_number_of_evaluations"):
            count = limit if limit.isdigit() else f"{limit} or 2**62"
            return f"for _, {path} in zip(range({count}), {paths}):"
        return f"for {path} in {paths}:"
