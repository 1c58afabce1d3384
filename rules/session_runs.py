"""Replaces each `run` and `eval` by a call of a step, and moves the graph code into the steps' functions."""

import ast
import re
from collections import Counter, defaultdict
from collections.abc import Callable

from migrator.analysis.syntax import FUNCTIONS, last_word, nodes_under, parents_in
from migrator.analysis.trace import Blocker, Frame
from migrator.analysis.values import Kind, Node, nodes_in, options
from migrator.edits.editor import Editor
from migrator.staging.model import Run, Section
from migrator.staging.requests import cannot_split
from migrator.staging.residue import feed_for, passes_by_position
from migrator.staging.rewrite import Rewrite
from migrator.staging.runs import is_deferred
from migrator.staging.sections import signature
from migrator.staging.wiring import View, call_stack, self_name
from migrator.writing.code import CodeWriter
from migrator.writing.hosts import Host, HostFinder, is_method, owner_thing
from migrator.writing.pulls import is_plain_pull, replace_pull
from migrator.writing.sections import SectionWriter
from migrator.writing.stages import is_passed_through, require_single_consumers, source_unit
from migrator.writing.steps import Step, StepWriter, dropped_fetches, unpacking_targets

# These certainly give one dense tensor, so `.numpy()` will do.
ONE_TENSOR = re.compile(
    r"|constant|assign|add|subtract|multiply|matmul|reshape|reduce_\w+|cast|argmax|shape|zeros|ones|random_\w+"
)
ATOMS = (ast.Name, ast.Attribute, ast.Call, ast.Subscript)


def apply(rewrite: Rewrite) -> None:
    plan = rewrite.plan
    require_single_consumers(plan)
    code = CodeWriter(rewrite)
    sections = SectionWriter(code)
    for section in plan.sections:
        section.is_method = is_method(rewrite, section)
    staged = [run for run in plan.runs if not run.is_eager and not (run.site.stage and is_passed_through(plan, run))]
    times_used = Counter(run.site.syntax for run in staged if not is_plain_pull(rewrite, run))
    pulls = [run for run in staged if not times_used[run.site.syntax] and _has_one_input(run, staged)]
    staged = [run for run in staged if run not in pulls]
    kinds = Counter(
        syntax for syntax, _ in {(run.site.syntax, signature(run)) for run in staged if not run.site.at.speculative}
    )
    hosts = {run: HostFinder(rewrite, run).find(outside=kinds[run.site.syntax] > 1) for run in staged}
    for section in plan.sections:
        section.inline = _is_inline(rewrite, section, hosts)
        code.settle_fixed_reads(section)
    _name_sections(rewrite, sections)
    _hand_down_tensors(rewrite, code)
    _watch_mentions(rewrite, code)
    _call_deferred(rewrite)
    for section in plan.sections:
        unit = section.all_units[0]
        if not section.is_source:
            for statement in [
                *section.statements,
                *(callback for other in section.all_units for callback in other.callbacks),
            ]:
                rewrite.editor(unit.at.module).remove(statement, moved=True)
        if not section.inline and not section.is_source:
            sections.define(section)
    # Where one run is given different pipelines or sections at different calls, they become parameters.
    uses = {(run.site.syntax, index, unit.statement) for run in staged for index, unit in enumerate(run.units)}
    rewrite.wiring.varying = {purpose for purpose, count in Counter(use[:2] for use in uses).items() if count > 1}
    writer = StepWriter(sections)
    steps = {run: writer.write(run, host) for run, host in hosts.items()}
    by_site: dict[ast.expr, list[Run]] = defaultdict(list)
    for run in plan.runs:
        by_site[run.site.syntax].append(run)
    for runs in by_site.values():
        if runs[0] in pulls:
            replace_pull(rewrite, runs[0])
        else:
            _replace_site(rewrite, runs, steps)


def _has_one_input(run: Run, runs: list[Run]) -> bool:
    """Whether every execution of a site reads the iterator that the same statement makes, by the same name."""
    alike = [other for other in runs if other.site.syntax is run.site.syntax]
    return len({(other.units[0].statement, other.units[0].frame is other.site.frame) for other in alike}) == 1 and (
        len({other.units[0].frame for other in alike}) == 1 or run.units[0].frame is run.site.frame
    )


def _is_inline(rewrite: Rewrite, section: Section, hosts: dict[Run, Host]) -> bool:
    """A section that one step needs, defined in the same place, becomes part of that step."""
    units = set(section.all_units)
    needing = [(unit.frame, host.view) for run, host in hosts.items() for unit in run.units if unit in units]
    together = all(
        view.frame.receiver is frame.receiver and view.frame.module is frame.module and view.as_method
        if section.is_method
        else view.frame is frame and not view.as_method
        for frame, view in needing
    )
    return len(rewrite.plan.users[section.statements[0]]) == 1 and not section.built and together


def _name_sections(rewrite: Rewrite, sections: SectionWriter) -> None:
    for section in rewrite.plan.sections:
        if (not section.inline or section.is_source) and not section.all_units[0].merged_into:
            sections.name(section)
    for section in rewrite.plan.sections:
        unit = section.all_units[0]
        last = unit.merged_into or unit
        if section.is_source and last.section:
            section.name, section.is_method = last.section.name, last.section.is_method
            name = f"{self_name(unit.frame)}.{section.name}" if section.is_method else section.name
            mapped = any(
                run.site.stage for run in rewrite.plan.runs if any(u.statement is last.statement for u in run.units)
            )
            rewrite.dataset_names[unit.statement] = (name, not mapped)


def _watch_mentions(rewrite: Rewrite, code: CodeWriter) -> None:
    for piece in [*rewrite.plan.links.units.values(), *(item for run in rewrite.plan.runs for _, item in run.items)]:
        for node in piece.mentions:
            code.watch(piece.frame.module, node)


def _hand_down_tensors(rewrite: Rewrite, code: CodeWriter) -> None:
    """A helper that read a tensor from a global or an attribute gets it as an argument."""
    replaced: set[ast.AST] = set()
    threaded = {thread.load for thread in rewrite.plan.links.threads}
    for thread in rewrite.plan.links.threads:
        load, own = (
            thread.load,
            {node for part in [thread.code.syntax, *thread.code.callbacks] for node in nodes_under(part)},
        )

        def resolve(frame: Frame, thread=thread, own=own) -> str | None:  # type: ignore[no-untyped-def]
            is_own = frame is thread.code.frame or any(scope.syntax in own for scope in frame.scopes())
            return f"\0{thread.key}" if is_own else None

        text = ast.unparse(load.syntax)
        frame = [scope for scope in load.frame.scopes() if scope.start >= thread.code.start][-1]
        name = rewrite.wiring.hand_down(frame, ("read", text), last_word(load.syntax), resolve, load.at)
        if load.syntax not in replaced and name != text:
            replaced.add(load.syntax)
            others = (
                e
                for e in rewrite.trace.events
                if getattr(e, "syntax", None) is load.syntax and e not in threaded and not isinstance(e, Node)
            )
            fallback = any(not event.at.speculative for event in others)
            rewrite.editor(load.frame.module).replace(
                load.syntax, f"({text} if {name} is None else {name})" if fallback else name
            )
    wiring = rewrite.wiring
    for call, arguments in wiring.arguments.items():
        for parameter, given in arguments.items():
            value = (lambda key=given[1:]: code.threaded(key)) if given.startswith("\0") else (lambda text=given: text)
            rewrite.editor(wiring.modules[call]).append(call, lambda p=parameter, v=value: f"{p}={v()}")  # type: ignore[misc]
    wiring.arguments.clear()


def _call_deferred(rewrite: Rewrite) -> None:
    """An update that not every step wants, and a metric, are functions: they are called where they are used."""
    links = rewrite.plan.links
    for node in {
        node.syntax: node for node in rewrite.trace.nodes if node.syntax in rewrite.plan.layout.choices.deferred
    }.values():
        editor = rewrite.editor(node.at.module)
        editor.replace(node.syntax, _wrapped(editor, node.syntax, "lambda: {}"))
    fetches = {fetch.syntax for site in rewrite.trace.sites for fetch in site.fetches}
    for syntax, seen in rewrite.trace.values.items():
        held = [
            node
            for _, value in seen
            for node in nodes_in(value)
            if node.kind is Kind.METRIC or is_deferred(links, node)
        ]
        if not held:
            continue
        module = seen[0][0].module
        parents = parents_in(module.tree)
        user = parents.get(syntax)
        while isinstance(user, ast.List | ast.Tuple | ast.keyword):
            user = parents[user]
        if (
            isinstance(user, ast.Call)
            and user in rewrite.resolved_calls
            and rewrite.resolved_calls[user][1].name == "add_to_collection"
        ):
            rewrite.claimed.add(user.func)
            rewrite.editor(module).replace(user.func, rewrite.piece(module, "add_update"))
        elif syntax in rewrite.plan.layout.choices.deferred:
            continue
        elif syntax in fetches or user in rewrite.resolved_calls or isinstance(user, ast.BinOp):
            if all(isinstance(option, Node) for _, value in seen for option in options(value)):
                rewrite.editor(module).replace(syntax, _wrapped(rewrite.editor(module), syntax, "{}()"))
            elif syntax in fetches:
                piece = rewrite.piece(module, "called")
                rewrite.editor(module).replace(syntax, _wrapped(rewrite.editor(module), syntax, piece + "({})"))


def _wrapped(editor: Editor, node: ast.AST, template: str) -> Callable[[], str]:
    return lambda: template.format(editor.render(node))


def _replace_site(rewrite: Rewrite, runs: list[Run], steps: dict[Run, Step]) -> None:
    runs = [run for run in runs if not run.site.at.speculative] or runs
    site = runs[0].site
    editor = rewrite.editor(site.frame.module)
    if site.stage:
        rewrite.inputs[site.syntax] = _reach(rewrite, runs, steps, "elements") if source_unit(runs[0]) else ""
        return
    starts = any(node.kind is Kind.INITIALIZER for fetch in site.fetches for node in fetch.nodes)
    if starts and not any(rewrite.plan.layout.bears(fetch.value) for fetch in site.fetches):
        return
    if all(run.is_eager for run in runs):
        editor.replace(site.syntax, lambda: _eager(rewrite, runs))
        return
    if any(run.is_eager for run in runs) or len({frozenset(dropped_fetches(run)) for run in runs}) > 1:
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
            node for run in runs for slot in run.parameters for node in slot.placeholders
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
            if is_long and len(texts) > 1
            else f"{callee}({', '.join(texts)})"
        )

    editor.replace(site.syntax, call)
    dropped, targets = dropped_fetches(runs[0]), unpacking_targets(runs[0])
    if targets and dropped:
        kept = [
            target
            for item, target in zip(getattr(site.fetch, "elts"), targets.elts, strict=True)
            if item not in dropped
        ]  # noqa: B009
        statement = parents_in(editor.module.tree)[site.syntax]
        editor.replace(
            statement, lambda: f"{', '.join(map(editor.render, kept))} = " * bool(kept) + editor.render(site.syntax)
        )


def _arguments(run: Run, step: Step) -> tuple[tuple[str | None, ast.expr], ...] | None:
    """The feeds as arguments, in the order in which the author evaluates them."""
    if not passes_by_position(run):
        return None
    names = {feed_for(run, slot): name for slot, name in zip(run.parameters, step.parameters, strict=True)}
    given = [feed.value_syntax for feed in run.site.feeds if feed.value_syntax and feed.value_syntax in names]
    if sum(any(isinstance(node, ast.Call) for node in nodes_under(value)) for value in given) < 2:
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
            view = View(frame, run.site.time)
            step = wiring.direct(steps[run].thing, view) if run in steps else ""
            unit = source_unit(run) if run.site.stage else None
            if unit is None or step is None:
                return step
            if run not in steps and unit.frame in call_stack(frame) and wiring.direct(owner_thing(unit), view) is None:
                return None
            dataset = wiring.reach(owner_thing(unit), view, run.site.at)
            return (
                f"{dataset}.map({step}, num_parallel_calls={rewrite.tf(frame.module)}.data.AUTOTUNE)"
                if step
                else dataset
            )

        return resolve

    texts = {resolver(run)(run.site.frame) for run in runs}
    if len(texts) == 1 and (text := texts.pop()):
        return text
    site = runs[0].site
    if not any(isinstance(scope.syntax, FUNCTIONS) for scope in site.frame.scopes()) or any(
        run in steps and steps[run].thing.owner is run.site.frame.body for run in runs
    ):
        raise Blocker(
            "MG204",
            site.frame.module,
            site.syntax,
            "this run fetches different things at different times",
            "Use one run for each.",
        )
    return [wiring.hand_down(run.site.frame, site.syntax, name, resolver(run), run.site.at) for run in runs][0]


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
