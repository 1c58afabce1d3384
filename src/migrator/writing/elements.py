"""Where a dataset's element would have another form than a batching queue gave.

A queue gave a list, or the tensor itself if there was only one, or a dict in the order of its keys. It stacked a list
among its tensors. A dataset keeps the structure that its function returns.
"""

import ast
from itertools import permutations

from migrator.analysis.pipelines import is_list_of_one
from migrator.analysis.syntax import last_word
from migrator.analysis.trace import Blocker, Site, Source, Trace
from migrator.analysis.values import Const, Node, Sequence, Table, Value, ancestors, nodes_in, options, walk
from migrator.project.trees import parents_in
from migrator.staging.rewrite import Rewrite

MAKE_TUPLES = ("tuple", "read", "read_up_to")


def needs_arranging(trace: Trace, site: Site) -> bool:
    """Whether it takes `as_dequeued` to give what a stage is handed its form."""
    if not _is_batching(site):
        return False
    match site.fetch:
        case ast.List([member]) | ast.Tuple([member]) if not isinstance(member, ast.Starred):
            return isinstance(member, ast.List | ast.Tuple) or _may_be_list(site.fetches[0].value)
    assert site.stage
    return is_of_unknown_form(site) or _shows_wrong_order(trace, site.stage.element)


def is_of_unknown_form(site: Site) -> bool:
    """Whether a batching stage is given a list of a length that only shows when the program runs."""
    given = _given_whole(site)
    is_counted = isinstance(given, Sequence) and given.items.exact
    return given is not None and _may_be_list(given) and not is_counted


def restoring(rewrite: Rewrite, source: Source, target: ast.expr) -> str:
    """The function that gives a dataset's element its old form, where one name takes it whole."""
    if isinstance(target, ast.Tuple | ast.List):
        return ""
    origin = source
    while passed_on := next((other for other in rewrite.trace.sources if other.element is origin.returned), None):
        origin = passed_on
    if any(map(is_of_unknown_form, origin.sites)):
        return rewrite.piece(source.at.module, "as_dequeued")
    if origin.name == "returned":
        was_list = all(map(_is_list, options(origin.returned)))
    else:
        was_list = isinstance(origin.element, Sequence) and not origin.reader
    return rewrite.builtin(source.at.module, source.at.statement, "list") if was_list else ""


def joined_form(rewrite: Rewrite, join: Source) -> str:
    """The stage that gives what reading functions return the form of the queue that joined them."""
    if is_list_of_one(join.members[0].returned):
        return ".map(lambda only: only)"
    is_reordered = _shows_wrong_order(rewrite.trace, join.element)
    return f".map({rewrite.piece(join.frame.module, 'as_dequeued')})" if is_reordered else ""


def require_plain_results(trace: Trace) -> None:
    """Where a dataset can't stand for what an input function returns, a simpler plan takes that function apart."""
    for source in trace.sources:
        if source.name == "returned" and not source.joined and (fault := _fault_of_result(trace, source)):
            message = f"this input function returns {fault}"
            raise Blocker("MG206", source.frame.module, source.syntax, message, "Return the batch alone, as a tuple.")


def _fault_of_result(trace: Trace, source: Source) -> str:
    outer = options(source.returned)
    inner = [value for value in walk(source.returned) if value not in outer]
    is_unpacked = isinstance(getattr(source.at.statement, "targets", [None])[0], ast.Tuple)
    if any(map(_is_list, inner)) or any(map(_is_list_result, inner if is_unpacked else [*outer, *inner])):
        return "a list among its tensors"
    results = nodes_in(source.returned)
    if any(other in ancestors([result]) for result, other in permutations(results, 2)):
        fed = (node for site in trace.sites for feed in site.feeds for node in nodes_in(feed.key))
        differentiated = (given for node in trace.nodes if node.name.endswith("gradients") for given in node.inputs)
        if not _handed_on(trace, source).isdisjoint([*fed, *differentiated]):
            return "a tensor and what is computed from it"
    return ""


def _handed_on(trace: Trace, source: Source) -> set[Node]:
    """The tensors of an input function's result, also as the functions around it return them."""
    found = set(nodes_in(source.element))
    for outer in (each for each in trace.sources if each.name == "returned" and each.time > source.time):
        if not found.isdisjoint(ancestors(nodes_in(outer.returned))):
            found.update(nodes_in(outer.element))
    return found


def _is_list(value: Value) -> bool:
    if not isinstance(value, Sequence):
        return False
    return not (value.names or isinstance(value.syntax, ast.Tuple) or last_word(value.syntax) in MAKE_TUPLES)


def is_one_listed(site: Site) -> bool:
    """Whether a batching stage is given a list of one tensor by name."""
    return is_list_of_one(_given_whole(site))


def _is_batching(site: Site) -> bool:
    return site.stage is not None and site.stage.name in ("batch", "shuffle_batch", "prefetch_queue")


def _given_whole(site: Site) -> Value | None:
    is_whole = _is_batching(site) and site.fetches and site.fetches[0].syntax is site.fetch
    return site.fetches[0].value if is_whole else None


def _may_be_list(value: Value) -> bool:
    return any(isinstance(option, Sequence) or _is_list_result(option) for option in options(value))


def _is_list_result(value: Value) -> bool:
    """What an op such as `decode_csv` returns, or a slice of that."""
    if not isinstance(value, Node) or not value.structured or "parse_" in value.name:
        return False
    return value.whole is None or isinstance(getattr(value.syntax, "slice", None), ast.Slice)


def _shows_wrong_order(trace: Trace, element: Value) -> bool:
    return _is_unsorted(element) and _is_walked(trace, element)


def _is_unsorted(element: Value) -> bool:
    if not isinstance(element, Table):
        return False
    keys = [key.value for key in element.entries if isinstance(key, Const) and isinstance(key.value, str)]
    return len(keys) < len(element.entries) or keys != sorted(keys)


def _is_walked(trace: Trace, table: Value) -> bool:
    """Whether the order of a dict may show: it is used otherwise than by looking up a key or handing it on."""
    reads = ((at, syntax) for syntax, seen in trace.values.items() for at, value in seen if value is table)
    fetched = {site.fetch for site in trace.sites}
    users = ((syntax, parents_in(at.module.tree).get(syntax)) for at, syntax in reads)
    return any(
        syntax in fetched or not isinstance(user, ast.Subscript | ast.Assign | ast.Return) for syntax, user in users
    )
