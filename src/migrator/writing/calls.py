"""Writes what takes the place of a run: a call of its step, or the eager value."""

import ast
import re
from collections import defaultdict
from collections.abc import Callable

from migrator.analysis.syntax import ATOMS, FUNCTIONS, blocks_of, dotted_name, has_call, parameters
from migrator.analysis.trace import Blocker, Frame, Site
from migrator.analysis.truth import truth_of
from migrator.analysis.values import MISSING, Const, Kind, Node, Sequence, Value, options
from migrator.edits.editor import Editor
from migrator.edits.spans import Text
from migrator.project.trees import nodes_of, nodes_under, parents_in
from migrator.staging.branch_cuts import one_constructor_call
from migrator.staging.model import Run
from migrator.staging.requests import Prepare, RunPerFlag, cannot_split
from migrator.staging.residue import feed_for, passes_by_position
from migrator.staging.rewrite import Rewrite
from migrator.staging.runs import only_initializes
from migrator.staging.wiring import View, call_stack, self_name
from migrator.writing.elements import is_one_listed
from migrator.writing.fetches import dropped_fetches, unpacking_targets
from migrator.writing.hosts import owner_thing
from migrator.writing.stages import is_endless, keeps_order_of_calls, source_units
from migrator.writing.steps import Step

# These certainly give one dense tensor, so `.numpy()` will do.
PLAIN_VALUES = (ast.Name, ast.Constant)
ONE_TENSOR = re.compile(
    r"|constant|assign|add|subtract|multiply|matmul|reshape|reduce_\w+|cast|argmax|shape|zeros|ones|random_\w+"
)


def replace_site(rewrite: Rewrite, runs: list[Run], steps: dict[Run, Step]) -> None:
    runs = [run for run in runs if not run.site.at.speculative] or runs
    site = runs[0].site
    editor = rewrite.editor(site.frame.module)
    if site.stage:
        rewrite.inputs[site.syntax] = _elements(rewrite, runs, steps)
        return
    if all(only_initializes(rewrite.plan.layout, run.site) for run in runs):
        return
    if all(map(_does_nothing, runs)):
        editor.remove(site.at.statement)
        return
    if all(run.is_eager for run in runs):
        editor.replace(site.syntax, lambda: _eager(rewrite, runs))
        _override_variables(rewrite, site, is_by_position=True)
        return
    is_chosen = {bool(run.selector) for run in runs if not run.site.at.speculative}
    if any(run.is_eager for run in runs) or len(is_chosen) > 1:
        raise cannot_split(
            site.at,
            site.syntax,
            "this run fetches different kinds of things at different calls",
            "Use one run for each.",
        )
    chosen = next((fetch.syntax for fetch, code in runs[0].items if runs[0].selector in code.inputs.values()), None)
    callee = editor.original(chosen) if chosen else _reach(rewrite, runs, steps, steps[runs[0]].name)
    callee = callee if chosen is None or isinstance(chosen, ATOMS) else f"({callee})"
    layouts = {_arguments(run, steps[run]) for run in runs}
    arguments = layouts.pop() if len(layouts) == 1 else None
    if arguments is None:
        rewrite.plan.residue.inspected.update(
            node for run in runs for slot in run.parameters for node in slot.placeholders | slot.substitutes
        )

    def call() -> str:
        if arguments is None:
            return f"{callee}.with_inputs({editor.render(site.feed_syntax)})" if site.feed_syntax else f"{callee}()"
        texts = [
            (f"{name}=" if name else "")
            + (
                f"({editor.render(value)})"
                if isinstance(value, ast.Tuple) and editor.original(value)[0] != "("
                else editor.render(value)
            )
            for name, value in arguments
        ]
        is_long = sum(map(len, texts)) + len(callee) + site.syntax.col_offset > 110
        prefix = "\n" + editor.indentation(site.syntax) + editor.step
        return (
            f"{callee}({prefix}{f',{prefix}'.join(texts)})"
            if is_long and len(texts) > 1 and not _is_in_an_f_string(site)
            else f"{callee}({', '.join(texts)})"
        )

    editor.replace(site.syntax, call)
    if arguments == () and not site.overrides and (wrapper := _handed_to_a_loop(site)):
        editor.replace(wrapper, callee)
    _override_variables(rewrite, site, is_by_position=arguments is not None)
    dropped, targets = dropped_fetches(runs[0], runs), unpacking_targets(runs[0])
    if targets and dropped:
        kept = [
            target
            for item, target in zip(getattr(site.fetch, "elts", ()), targets.elts, strict=True)
            if item not in dropped
        ]
        statement = parents_in(editor.module.tree)[site.syntax]
        editor.replace(
            statement, lambda: f"{', '.join(map(editor.render, kept))} = " * bool(kept) + editor.render(site.syntax)
        )


def _is_in_an_f_string(site: Site) -> bool:
    return any(site.syntax in nodes_under(text) for text in nodes_of(site.frame.module.tree, ast.JoinedStr))


def _handed_to_a_loop(site: Site) -> ast.Lambda | None:
    """`train_op=lambda: ...`, around the run. The step can take its place."""
    parents = parents_in(site.frame.module.tree)
    wrapper = parents[site.syntax]
    is_op = (getattr(parents.get(wrapper), "arg", None) or "").endswith("_op")
    return wrapper if isinstance(wrapper, ast.Lambda) and is_op and not parameters(wrapper.args) else None


def _elements(rewrite: Rewrite, runs: list[Run], steps: dict[Run, Step]) -> Text:
    """The dataset of what an input stage is given."""
    site, endless = runs[0].site, {run: is_endless(run) for run in runs}
    if len({(endless[run], endless[run] and run in steps) for run in runs}) > 1:
        message = "this stage is given different kinds of input at different calls"
        raise Blocker("MG206", site.frame.module, site.syntax, message, "Use one stage for each.")
    if source_units(runs[0]) or runs[0] in steps:
        return _reach(rewrite, runs, steps, "elements")
    if not endless[runs[0]]:
        return ""
    tf = rewrite.tf(site.frame.module)
    return lambda: f"{tf}.data.Dataset.from_tensors({_as_element(rewrite, site)}).repeat()"


def _as_element(rewrite: Rewrite, site: Site) -> str:
    """A dataset would stack the members of a list, where a queue kept them apart."""
    editor = rewrite.editor(site.frame.module)
    if isinstance(site.fetch, ast.List | ast.Tuple):
        members = ", ".join(map(editor.render, site.fetch.elts))
        return members if len(site.fetch.elts) == 1 else f"({members})"
    if is_one_listed(site):
        return f"{editor.render(site.fetch)}[0]"
    if isinstance(site.fetches[0].value, Sequence):
        return f"{rewrite.builtin(editor.module, site.syntax, 'tuple')}({editor.render(site.fetch)})"
    return editor.render(site.fetch)


def _does_nothing(run: Run) -> bool:
    """Whether a statement only runs a `no_op` that it names."""
    site = run.site
    is_bare = isinstance(site.at.statement, ast.Expr) and site.at.statement.value is site.syntax
    is_idle = all(node.name == "group" and not node.inputs for node in run.fetched)
    return is_bare and run.is_eager and is_idle and bool(run.fetched) and not has_call(site.fetch)


def _override_variables(rewrite: Rewrite, site: Site, *, is_by_position: bool) -> None:
    """A feed whose key is a variable gave it that value for one run."""
    if not site.overrides:
        return
    module = site.frame.module
    if not is_by_position:
        message = "a variable is fed together with inputs that can't be passed as arguments"
        raise Blocker("MG204", module, site.syntax, message, "Feed a placeholder instead.")
    parts = [part for feed in site.overrides for part in (feed.key_syntax, feed.value_syntax) if part]
    editor, piece = rewrite.editor(module), rewrite.piece(module, "with_values")
    pairs = editor.filled(", ".join(["({}, {})"] * len(site.overrides)), *parts)
    editor.replace(site.syntax, lambda: f"{piece}([{pairs()}], {_as_function(editor.render(site.syntax))})")


def _as_function(call: str) -> str:
    return call[:-2] if re.fullmatch(r"\w+\(\)", call) else f"lambda: {call}"


def _arguments(run: Run, step: Step) -> tuple[tuple[str | None, ast.expr], ...] | None:
    """The feeds as arguments, in the order in which the author evaluates them."""
    if not passes_by_position(run):
        return None
    names = {feed_for(run, slot): name for slot, name in zip(run.parameters, step.parameters, strict=True)}
    given = [feed.value_syntax for feed in run.site.feeds if feed.value_syntax and feed.value_syntax in names]
    feeds = [feed for feed in run.site.feeds if feed.value_syntax in given]
    may_see_changes = any(feed.acts for feed in feeds) and sum(type(each) not in PLAIN_VALUES for each in given) > 1
    if sum(feed.runs_code for feed in feeds) < 2 and not may_see_changes:
        given.sort(key=lambda value: step.parameters.index(names[value]))
    arguments: list[tuple[str | None, ast.expr]] = []
    for index, value in enumerate(given):
        in_order = step.parameters[index] == names[value] and not any(name for name, _ in arguments)
        arguments.append(
            (None if in_order and not (index and isinstance(value, ast.Constant)) else names[value], value)
        )
    return tuple(arguments)


def _reach(rewrite: Rewrite, runs: list[Run], steps: dict[Run, Step], name: str) -> str:
    """How the site refers to its step, or its dataset. Where that differs from call to call, it is a parameter."""
    wiring = rewrite.wiring

    def resolver(run: Run) -> Callable[[Frame], str | None]:
        def resolve(frame: Frame) -> str | None:
            # The author's own name for the model is the one that is right at every call.
            written = frozenset(node.id for node in nodes_under(run.site.fetch) if isinstance(node, ast.Name))
            view = View(frame, run.site.time, preferred=written)
            step = wiring.direct(steps[run].thing, view) if run in steps else ""
            units = source_units(run) if run.site.stage else []
            if step and run.site.stage and not units:
                return f"{rewrite.tf(frame.module)}.data.Dataset.counter().map(lambda _: {step}())"
            if not units or step is None:
                return step
            first = units[0]
            if (
                run not in steps
                and first.frame in call_stack(frame)
                and wiring.direct(owner_thing(first), view) is None
            ):
                return None
            dataset = ", ".join(wiring.reach(owner_thing(unit), view, run.site.at) for unit in units)
            if not step:
                return dataset
            tf = rewrite.tf(frame.module)
            dataset = f"{tf}.data.Dataset.zip(({dataset}))" if len(units) > 1 else dataset
            workers = "" if keeps_order_of_calls(run) else f", num_parallel_calls={tf}.data.AUTOTUNE"
            return f"{dataset}.map({step}{workers})"

        return resolve

    texts = {resolver(run)(run.site.frame) for run in runs}
    if len(texts) == 1 and (text := texts.pop()):
        return text
    site = runs[0].site
    if not any(isinstance(scope.syntax, FUNCTIONS) for scope in site.frame.scopes()) or any(
        _is_made_in_the_call(run, steps) for run in runs
    ):
        message = "this run fetches different things at different times"
        blocker = Blocker("MG204", site.frame.module, site.syntax, message, "Use one run for each.")
        # One step that tests the flag itself is better, so the other ways to analyse the program come first.
        if flag := _deciding_flag(runs):
            raise Prepare([RunPerFlag(site.at.module, site.at.statement, flag)], last_resort_for=blocker)
        raise _with_one_model(rewrite, runs, blocker)
    passing = _passing_on(rewrite, runs, steps)

    def further_up(run: Run) -> Callable[[Frame], str | None]:
        return lambda frame: None if frame.syntax in passing else resolver(run)(frame)

    try:
        return [wiring.hand_down(run.site.frame, site.syntax, name, further_up(run), run.site.at) for run in runs][0]
    except Blocker as blocker:
        raise _with_one_model(rewrite, runs, blocker) from None


def _is_made_in_the_call(run: Run, steps: dict[Run, Step]) -> bool:
    """Whether the run's own function defines its step or dataset, so that no caller can pass that in."""
    frame = run.site.frame.body
    has_own_input = run.site.stage and any(unit.start >= frame.start for unit in source_units(run))
    return bool(has_own_input) or (run in steps and steps[run].thing.owner is frame)


def _passing_on(rewrite: Rewrite, runs: list[Run], steps: dict[Run, Step]) -> set[ast.AST]:
    """The functions on the way to a run that would have to name another step at different calls, as the run would."""
    names: dict[tuple[ast.AST, ast.AST | None], set[str | None]] = defaultdict(set)
    for run in [run for run in runs if run in steps and not run.site.stage]:
        for frame in call_stack(run.site.frame):
            if (caller := frame.calling_frame) and caller.function:
                view = View(caller, run.site.time)
                names[caller.syntax, frame.call].add(rewrite.wiring.direct(steps[run].thing, view, dry_run=True))
    return {function for (function, _), found in names.items() if len(found) > 1}


def _with_one_model(rewrite: Rewrite, runs: list[Run], blocker: Blocker) -> Blocker | Prepare:
    request = one_constructor_call(rewrite.plan.layout, filter(None, (run.site.frame.receiver for run in runs)))
    return Prepare([request], last_resort_for=blocker) if request else blocker


def _deciding_flag(runs: list[Run]) -> str | None:
    """A parameter or attribute that is true at some of the calls of a run's function, and false at the others."""
    if not isinstance(runs[0].site.frame.syntax, FUNCTIONS) or blocks_of(runs[0].site.at.statement):
        return None
    flags = [_flags_at(run.site) for run in runs]
    for name in flags[0]:
        given = [each.get(name, MISSING) for each in flags]
        if all(isinstance(value, Const) for value in given) and len(set(map(truth_of, given))) == 2:
            return name
    return None


def _flags_at(site: Site) -> dict[str, Value]:
    """The parameters of a run's function, and the attributes of its object that it tests."""
    frame = site.frame
    assert isinstance(frame.syntax, FUNCTIONS)
    cells = {parameter.arg: frame.cells[parameter.arg] for parameter in parameters(frame.syntax.args)}
    if frame.receiver:
        tested = {dotted_name(node.test) for node in nodes_under(frame.syntax) if isinstance(node, ast.If)}
        own = {f"{self_name(frame)}.{name}": cell for name, cell in frame.receiver.fields.items()}
        cells |= {path: cell for path, cell in own.items() if path in tested}
    return {name: cell.at(site.time) for name, cell in cells.items()}


def _eager(rewrite: Rewrite, runs: list[Run]) -> str:
    site = runs[0].site
    editor = rewrite.editor(site.frame.module)
    text = editor.render(site.fetch)
    if isinstance(parents_in(editor.module.tree)[site.syntax], ast.Expr) and not _ends_cell(editor, site.syntax):
        return text if isinstance(site.fetch, ATOMS) or "\n" not in text else f"({text})"
    values = [option for run in runs for option in options(run.site.fetches[0].value)] if site.fetches else []
    is_single = (
        bool(values)
        and site.fetches[0].syntax is site.fetch
        and all(
            isinstance(value, Node)
            and (
                value.kind is Kind.VARIABLE
                or value.kind is Kind.TENSOR
                and not value.whole
                and ONE_TENSOR.fullmatch(value.name)
            )
            for value in values
        )
    )
    if is_single:
        return f"{text}.numpy()" if isinstance(site.fetch, ATOMS) else f"({text}).numpy()"
    return f"{rewrite.piece(editor.module, 'to_numpy')}({text})"


def _ends_cell(editor: Editor, expression: ast.expr) -> bool:
    """A notebook shows the value of a cell's last expression."""
    return editor.module.path.suffix == ".ipynb" and expression.col_offset == 0
