"""Asks for placeholders to be made or fed ahead of a branch or loop, so that its graph code can move as a whole."""

import ast
from collections.abc import Iterable

from migrator.analysis.syntax import (
    blocks_of,
    clauses_of,
    dotted_name,
    has_call,
    last_word,
    leaves_early,
    list_appended_to,
    own_statements,
)
from migrator.analysis.trace import Load, Occurrence, Store, Trace, cells_of
from migrator.analysis.values import Items, Kind, Node, Sequence, Table, nodes_in, outermost
from migrator.project.trees import children, nodes_under, parents_in
from migrator.staging.layout import Layout
from migrator.staging.requests import InputsFirst, Prepare, SplitBranches


def request_inputs_first(layout: Layout, candidates: Iterable[Occurrence]) -> None:
    """Raises `Prepare` for the outermost candidate that only its placeholders keep in place, if there is one."""
    trace = layout.trace
    for compound in sorted(candidates, key=lambda at: at.start):
        statement = compound.statement
        is_elif = isinstance(statement, ast.If) and compound.module.is_on_elif_line(statement)
        if not isinstance(statement, ast.If | ast.For) or not layout.is_open(compound) or is_elif:
            continue
        inputs: dict[ast.Assign | ast.Expr, None] = {}
        for occurrence in trace.occurrences[statement]:
            anchored = [(at, syntax) for at, syntax in trace.anchors if occurrence.covers(at.start)]
            if not all(_can_go_first(trace, occurrence, at, syntax) for at, syntax in anchored):
                break
            inputs |= {at.statement: None for at, _ in anchored if isinstance(at.statement, ast.Assign | ast.Expr)}
        else:
            simple = {inner for inner in own_statements([statement]) if not blocks_of(inner)}
            if inputs and any(not isinstance(inner, ast.Pass) for inner in simple - inputs.keys()):
                raise Prepare([InputsFirst(compound.module, statement, tuple(inputs))])
        if isinstance(statement, ast.If) and (request := _split_request(layout, compound, statement)):
            raise Prepare([request])


def request_feeds_first(trace: Trace, compound: Occurrence, fills: list[Store]) -> None:
    """Raises `Prepare` if the statements that fill a feed dict in a branch or loop don't depend on the rest of it."""
    statement = compound.statement
    filling = {fill.at.statement: None for fill in fills if compound.covers(fill.time)}
    simple = tuple(each for each in filling if isinstance(each, ast.Assign | ast.Expr) and _only_fills(each))
    if not isinstance(statement, ast.If | ast.For) or len(simple) < len(filling):
        return
    tables = {fill.cell.owner for fill in fills}
    for each in trace.occurrences[statement]:
        reads = [event for event in trace.events[each.start : each.end] if type(event) is Load]
        own = [load for load in reads if load.at.statement in filling]
        if any(load.value in tables for load in reads if load not in own) or _may_be_left(statement):
            return
        if not all(_is_older(load, each, *filling) and _can_choose_twice(trace, load.at, each) for load in own):
            return
    raise Prepare([InputsFirst(compound.module, statement, simple)])


def _may_be_left(statement: ast.If | ast.For) -> bool:
    return any(map(leaves_early, statement.body + statement.orelse))


def _only_fills(statement: ast.Assign | ast.Expr) -> bool:
    if isinstance(statement, ast.Expr):
        return last_word(statement.value) == "update"
    return all(isinstance(target, ast.Subscript) for target in statement.targets)


def _can_choose_twice(trace: Trace, at: Occurrence, compound: Occurrence) -> bool:
    """Whether a copy of the headers around a statement would lead to it just as often."""
    around = [above for above in at.enclosing()[1:] if compound.covers(above.start)]
    if isinstance(compound.statement, ast.For):
        return around == [compound] and can_walk_twice(trace, compound)
    return compound in around and all(
        isinstance(above.statement, ast.If) and _can_ask_twice(trace, above) and _reads_older(trace, above, compound)
        for above in around
    )


def can_test_again(trace: Trace, compound: Occurrence, statement: ast.If) -> bool:
    """Whether an `if` and its `elif`s would go the same way again after their blocks."""
    tests = clauses_of(statement)[0]
    deciding = [at for test in tests for at, _ in trace.values[test] if compound.covers(at.start)]
    if leaves_early(statement) or len(deciding) < len(tests):
        return False
    return all(_can_ask_twice(trace, at) and _reads_older(trace, at, compound) for at in deciding)


def _split_request(layout: Layout, compound: Occurrence, statement: ast.If) -> SplitBranches | None:
    trace = layout.trace
    if not can_test_again(trace, compound, statement):
        return None
    branches = clauses_of(statement)[1]
    staying = {above.statement for at, _ in trace.anchors for above in at.ancestry()}
    members = [member for branch in branches for member in branch]
    inputs = {node.syntax for node in trace.of_kind(Kind.PLACEHOLDER)}
    others = {dotted_name(target) for member in members if _value(member) not in inputs for target in _targets(member)}
    inputs -= {
        node.syntax for element, nodes in layout.substitutes.items() for node in nodes if outermost(element).source
    }
    renamed = {
        member for member in members if _value(member) in inputs and others & set(map(dotted_name, _targets(member)))
    }
    for branch in branches:
        last = max((index for index, member in enumerate(branch) if member in staying), default=0)
        staying |= set(branch[:last])
        if any(
            _mentions_any(branch[index + 1 : last + 1], _targets(member))
            for index, member in enumerate(branch)
            if member in renamed
        ):
            return None
    if staying.isdisjoint(members) or (not renamed and staying.issuperset(members)):
        return None
    return SplitBranches(compound.module, statement, frozenset(staying.intersection(members)), frozenset(renamed))


def _value(statement: ast.stmt) -> ast.expr | None:
    return statement.value if isinstance(statement, ast.Assign) and len(statement.targets) == 1 else None


def _appends(statement: ast.stmt, value: ast.AST) -> bool:
    match statement:
        case ast.Expr(ast.Call(args=[added])):
            return added is value and bool(list_appended_to(statement))
    return False


def _targets(statement: ast.stmt) -> list[ast.expr]:
    return [part for target in getattr(statement, "targets", ()) for part in getattr(target, "elts", [target])]


def _mentions_any(block: list[ast.stmt], paths: list[ast.expr]) -> bool:
    """Whether the statements may read one of the paths. A method that they call may read any attribute."""
    written = {dotted_name(node) for statement in block for node in nodes_under(statement)}
    calls = (node.func for statement in block for node in nodes_under(statement) if isinstance(node, ast.Call))
    is_hidden = any((dotted_name(callee) or "").startswith("self.") for callee in calls)
    return is_hidden or not written.isdisjoint(map(dotted_name, paths))


def _can_go_first(trace: Trace, compound: Occurrence, at: Occurrence, syntax: ast.AST) -> bool:
    statement, events = at.statement, trace.events[at.start : at.end]
    is_appended = isinstance(compound.statement, ast.For) and _appends(statement, syntax)
    names = [*map(dotted_name, getattr(statement, "targets", ()))]
    is_chained = isinstance(compound.statement, ast.If) and len(names) > 1 and all(names)
    value = vars(statement)["value"] if is_chained else _value(statement)
    is_listed = isinstance(compound.statement, ast.If) and isinstance(value, ast.ListComp) and value.elt is syntax
    if not (is_appended or is_listed or value is syntax) or at.frame is not compound.frame:
        return False
    made = [event.kind for event in events if isinstance(event, Node)]
    stores = [event for event in events if isinstance(event, Store)]
    if is_listed:
        made, stores = [*dict.fromkeys(made)], stores[-1:]
    is_member = isinstance(compound.statement, ast.For) and _fills_member(statement)
    is_named = len(stores) == len(names) and any(names)
    if made != [Kind.PLACEHOLDER] or not (is_named or (is_member and len({store.syntax for store in stores}) == 1)):
        return False
    around = [above for above in at.enclosing()[1:] if compound.covers(above.start)]
    choosing = [above for above in around if not isinstance(above.statement, ast.With)]
    if isinstance(compound.statement, ast.For):
        if any(map(leaves_early, compound.statement.body)):
            return False  # Some passes may never have come as far as the placeholder.
        is_read_in_its_pass = _is_read_only_as_the_last if is_appended else _is_read_only_by_its_key
        if is_member and not is_read_in_its_pass(trace, compound, stores[0]):
            return False
        return choosing == [compound] and can_walk_twice(trace, compound) and _reads_older(trace, at, compound)
    cells = {store.cell for store in stores}
    rivals = (store for cell in cells for store in cell.stores if compound.covers(store.time))
    earlier_reads = (e for e in trace.events[compound.start : at.start] if isinstance(e, Load) and e.cell in cells)
    return (
        all(isinstance(above.statement, ast.If) and _can_ask_twice(trace, above) for above in choosing)
        and all(_reads_older(trace, each, compound) for each in [at, *choosing])
        and all(_makes_a_placeholder(store) for store in rivals)
        and all(load.at.excludes(at) for load in earlier_reads)
    )


def _makes_a_placeholder(store: Store) -> bool:
    made = nodes_in(store.value) if isinstance(store.value, Node | Sequence) else []
    return bool(made) and all(node.at is store.at and node.kind is Kind.PLACEHOLDER for node in made)


def _reads_older(trace: Trace, at: Occurrence, compound: Occurrence) -> bool:
    """Whether a statement, or the header of one, reads nothing that the body of `compound` sets."""
    loads = (event for event in trace.events[at.start : at.end] if isinstance(event, Load) and event.at is at)
    own = [at.statement] if _fills_member(at.statement) else []
    return all(_is_older(load, compound, *own) for load in loads)


def _is_older(load: Load, compound: Occurrence, *excused: ast.stmt) -> bool:
    stores = (store for cells in cells_of(load) for cell in cells for store in cell.stores)
    own = (compound.statement, *excused)
    return not any(compound.covers(store.time) and store.at.statement not in own for store in stores)


def _fills_member(statement: ast.stmt) -> bool:
    return bool(list_appended_to(statement)) or any(isinstance(target, ast.Subscript) for target in _targets(statement))


def _is_read_only_as_the_last(trace: Trace, loop: Occurrence, added: Store) -> bool:
    """Whether a counting loop fills an empty list, and each pass looks only at the member that it has just added."""
    members, statement = added.cell.owner, added.at.statement
    match loop.statement:
        case ast.For(ast.Name(count), ast.Call(ast.Name("range" | "xrange"), [_])) if isinstance(members, Sequence):
            parents, path = parents_in(loop.module.tree), list_appended_to(statement)
            reads = (e for e in trace.events[loop.start : loop.end] if type(e) is Load and e.value is members)
            return (
                added.cell.at(loop.start) == Items((), True)
                and all(store.at.statement is statement for store in added.cell.stores if loop.covers(store.time))
                and all(
                    load.frame is loop.frame
                    and ast.unparse(parents[load.syntax]) in (f"{path}[{count}]", f"{path}[-1]")
                    and load.syntax.lineno > statement.lineno
                    for load in reads
                    if load.at.statement is not statement
                )
            )
    return False


def _is_read_only_by_its_key(trace: Trace, loop: Occurrence, member: Store) -> bool:
    """Whether a pass of the loop looks at no other entry of the dict than the one that it has just set."""
    parents, entry = parents_in(loop.module.tree), ast.unparse(member.syntax)
    reads = (e for e in trace.events[loop.start : loop.end] if type(e) is Load and e.value is member.cell.owner)
    return isinstance(member.cell.owner, Table) and all(
        load.syntax in parents
        and ast.unparse(parents[load.syntax]) == entry
        and load.syntax.lineno >= member.at.statement.lineno
        for load in reads
    )


def _can_ask_twice(trace: Trace, branch: Occurrence) -> bool:
    """Whether the test of an `if` does nothing but read."""
    own = (event for event in trace.events[branch.start : branch.end - 1] if event.at is branch)
    return all(isinstance(event, Load) for event in own) and all(frame.caller is not branch for frame in trace.frames)


def can_walk_twice(trace: Trace, loop: Occurrence) -> bool:
    assert isinstance(loop.statement, ast.For)
    return _gives_the_same_again(trace, loop.statement.iter) and _reads_older(trace, loop, loop)


def _gives_the_same_again(trace: Trace, iterable: ast.expr) -> bool:
    match iterable:
        case ast.Call(ast.Name("range" | "xrange"), bounds):
            return all(last_word(n) == "len" for bound in bounds for n in nodes_under(bound) if type(n) is ast.Call)
        case ast.Call(ast.Name("enumerate" | "zip" | "sorted" | "list" | "reversed"), walked, []):
            return all(_gives_the_same_again(trace, each) for each in walked)
        case ast.Call(ast.Attribute(table, "keys" | "values" | "items"), []):
            return _gives_the_same_again(trace, table)
    is_listing = iterable in trace.store_users and not any(map(has_call, children(iterable)))
    return (is_listing or not has_call(iterable)) and all(
        isinstance(value, Table) or (isinstance(value, Sequence) and not value.is_lazy)
        for _, value in trace.values[iterable]
    )
