"""Facts about input stages: what the element of a dataset is, and who consumes it."""

import ast
from collections.abc import Hashable
from itertools import combinations

from migrator.analysis.pipelines import PYTHON_CALLBACKS
from migrator.analysis.symbols import position_of
from migrator.analysis.syntax import argument
from migrator.analysis.trace import Blocker, Source
from migrator.analysis.values import Sequence, ancestors, nodes_in, varies
from migrator.project.trees import nodes_under, parents_in
from migrator.staging.model import Run, Unit
from migrator.staging.plan import Plan
from migrator.writing.elements import needs_arranging

ADVICE = "Rewrite this part of the pipeline with tf.data by hand; the rest then converts."


def needs_keys(plan: Plan, source: Source) -> bool:
    """Whether a reader's keys are used, or only its records. One dataset serves all the calls of its function."""
    return any(_keys_are_used(plan, each) for each in plan.layout.trace.sources if each.syntax is source.syntax)


def _keys_are_used(plan: Plan, source: Source) -> bool:
    unit = plan.links.units.get(source.at)
    target = unit.statement.targets[0] if unit and isinstance(unit.statement, ast.Assign) else None
    if unit is None or not isinstance(target, ast.Tuple | ast.List) or len(target.elts) != 2:
        return True
    key = unit.outputs.get(ast.unparse(target.elts[0]))
    needed = [code for run in plan.runs for code in [*run.units, *(item for _, item in run.items)]]
    return key is None or key.kept or any(key in code.inputs.values() for code in needed)


def source_units(run: Run) -> list[Unit]:
    """The sources that an input stage maps over, side by side. None where a function returns another stage as it is."""
    sources, stage = [unit for unit in run.units if unit.source], run.site.stage
    # A reader keeps its place in a file, whichever queue that came from.
    readers = [unit.source.reader for unit in sources if unit.source and unit.source.reader]
    is_shared = any(reader.name != "WholeFile" and readers.count(reader) > 1 for reader in readers)
    # A function may return one input or another, where a batch takes from all.
    are_rivals = any(one.at.excludes(other.at) for one, other in combinations(sources, 2))
    if (are_rivals and stage and stage.name == "returned") or is_shared:
        raise _cannot_batch(run, "several readers or producers")
    if not (sources or is_endless(run) or _is_other_stage(run)):
        raise _cannot_batch(run, "a queue or an iterator that the program runs itself")
    return sources


def _cannot_batch(run: Run, origin: str) -> Blocker:
    return Blocker("MG206", run.site.at.module, run.site.syntax, f"what is batched here comes from {origin}", ADVICE)


def _is_other_stage(run: Run) -> bool:
    return any(
        fetch.syntax is run.site.fetch and not code.inputs and isinstance(fetch.syntax, ast.Call)
        for fetch, code in run.items
    )


def is_endless(run: Run) -> bool:
    """Whether a stage reads no input, so that its runner computed the same tensors again and again."""
    return not any(node.pulls or node.source for node in ancestors(run.fetched))


def keeps_order_of_calls(run: Run) -> bool:
    """Whether one thread ran Python or updates for a stage. Parallel calls would do them in another order."""
    stage = run.site.stage
    assert stage
    position = position_of(f"train.{stage.name}", "num_threads")
    threads = argument(stage.syntax, position, "num_threads") if stage.name != "returned" else None
    has_several = isinstance(threads, ast.Constant) and threads.value != 1
    return not has_several and any(
        node.effect or node.name.endswith(PYTHON_CALLBACKS) for node in ancestors(run.fetched)
    )


def element_parameters(plan: Plan, run: Run, unit: Unit) -> tuple[list[tuple[Hashable, str]], bool]:
    """The parameters that a mapped function takes for an element, if it has plain names, and whether it takes `*`."""
    parameters, is_spread = _spread_parameters(plan, unit)
    if len(source_units(run)) == 1:
        return parameters, is_spread
    assert unit.source
    is_one_tensor = len(parameters) == 1 and (unit.source.reader or not isinstance(unit.source.element, Sequence))
    return parameters if is_one_tensor else [], False


def _spread_parameters(plan: Plan, unit: Unit) -> tuple[list[tuple[Hashable, str]], bool]:
    assert unit.source and isinstance(unit.statement, ast.Assign)
    target = unit.statement.targets[0]
    targets = list(target.elts) if isinstance(target, ast.Tuple | ast.List) else [target]
    is_tuple = isinstance(unit.source.element, Sequence)
    if unit.source.reader and not needs_keys(plan, unit.source):
        targets, is_tuple = targets[1:], False
    is_whole = is_tuple and targets == [target]
    if (is_whole and not _is_only_indexed(unit, target)) or any(node not in unit.mentions for node in targets):
        return [], is_tuple or len(targets) > 1
    slots = [unit.outputs[unit.mentions[node]] for node in targets]
    return [
        (slot if slots.count(slot) == 1 else (slot, index), slot.name) for index, slot in enumerate(slots)
    ], is_whole


def _is_only_indexed(unit: Unit, target: ast.expr) -> bool:
    """Whether nothing can tell the list that a queue gave from the tuple that `*` makes."""
    parents = parents_in(unit.at.module.tree)
    names = (node for node in nodes_under(unit.frame.syntax) if type(node) is ast.Name and node is not target)
    users = [parents[name] for name in names if name.id == getattr(target, "id", "")]
    is_local = type(target) is ast.Name and bool(users)
    return is_local and all(
        type(user) is ast.Subscript and type(user.ctx) is ast.Load and type(user.slice) is ast.Constant
        for user in users
    )


def is_passed_through(plan: Plan, run: Run) -> bool:
    """Whether a stage takes the source's element just as it is, so that nothing has to be mapped."""
    if not (units := source_units(run)):
        return not (
            is_endless(run) and (run.units or varies(run.fetched) or needs_arranging(plan.layout.trace, run.site))
        )
    unit = units[0]
    assert unit.source
    parameters, _ = element_parameters(plan, run, unit)
    fetched = [
        code.inputs[code.mentions[fetch.syntax]] if fetch.syntax in code.mentions else None for fetch, code in run.items
    ]
    if len(run.units) > 1 or isinstance(run.site.fetch, ast.Dict) or needs_arranging(plan.layout.trace, run.site):
        return False
    is_one_tuple = isinstance(unit.source.element, Sequence) and len(nodes_in(unit.source.element)) == 1
    whole = list(unit.outputs.values()) if not parameters and len(unit.outputs) == 1 else None
    return not is_one_tuple and fetched in ([slot for slot, _ in parameters], whole)


def require_single_consumers(plan: Plan) -> None:
    """Each element of a queue went to one consumer; a dataset would give it to all."""
    consumers: dict[object, set[Unit | Source | None]] = {}
    for run in plan.runs:
        stage = run.site.stage
        downstream = plan.links.units.get(stage.at) if stage else None
        for unit in run.units:
            if unit.source and not run.site.at.speculative:
                taker = (downstream.merged_into or downstream) if downstream else stage
                consumers.setdefault(unit, set()).add(taker)
                if unit.source.upstream:
                    consumers.setdefault(unit.source.upstream, set()).add(_joined_call(plan, unit) or unit)
                if _compete(consumers[unit]) or _compete(consumers.get(unit.source.upstream, set())):
                    raise Blocker(
                        "MG206",
                        unit.at.module,
                        unit.source.syntax,
                        "several consumers share the elements of this queue",
                        "Give each consumer a producer and a reader of its own.",
                    )


def _compete(consumers: set[Unit | Source | None]) -> bool:
    """Those in opposite branches don't: a real run makes only one of them."""
    return any(not (one and other and one.at.excludes(other.at)) for one, other in combinations(consumers, 2))


def _joined_call(plan: Plan, unit: Unit) -> Source | None:
    """The join that the reader of `unit` is a member of."""
    sources = plan.layout.trace.sources
    return next((join for join in sources for member in join.members if member.at.covers(unit.start)), None)
