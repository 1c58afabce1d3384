"""Where a dataset's element would have another form than a batching queue gave.

A queue gave a list, or the tensor itself if there was only one, or a dict in the order of its keys. It stacked a list
among its tensors. A dataset keeps the structure that its function returns.
"""

import ast

from migrator.analysis.trace import Site, Trace
from migrator.analysis.values import Const, Node, Sequence, Table, Value, options
from migrator.project.trees import parents_in


def needs_arranging(trace: Trace, site: Site) -> bool:
    """Whether it takes `as_dequeued` to give what a stage is handed its form."""
    if not _is_batching(site):
        return False
    match site.fetch:
        case ast.List([member]) | ast.Tuple([member]) if not isinstance(member, ast.Starred):
            return isinstance(member, ast.List | ast.Tuple) or _may_be_list(site.fetches[0].value)
    assert site.stage
    return is_of_unknown_form(site) or (_is_unsorted(site.stage.element) and _is_walked(trace, site.stage.element))


def is_of_unknown_form(site: Site) -> bool:
    """Whether a batching stage is given a list of a length that only shows when the program runs."""
    given = _given_whole(site)
    is_counted = isinstance(given, Sequence) and given.items.exact
    return given is not None and _may_be_list(given) and not is_counted


def is_one_listed(site: Site) -> bool:
    """Whether a batching stage is given a list of one tensor by name."""
    given = _given_whole(site)
    return isinstance(given, Sequence) and given.items.exact and len(given.items.values) == 1


def _is_batching(site: Site) -> bool:
    return site.stage is not None and site.stage.name in ("batch", "shuffle_batch")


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
