"""Makes units of the leaves that compute what varies, and lists what each one defines."""

import ast
from collections import defaultdict
from collections.abc import Collection

from migrator.analysis.syntax import last_word, names_in, path_root, text_of
from migrator.analysis.trace import Blocker, Occurrence, Source, Store
from migrator.analysis.values import Const, Function, Kind, Node, Sequence, Table, options
from migrator.project.trees import nodes_under, parents_in
from migrator.staging.acting_calls import session_getters
from migrator.staging.branch_cuts import request_cut_of_chain
from migrator.staging.fetch_actions import actions_in_fetches
from migrator.staging.layout import Layout
from migrator.staging.model import Slot, Unit
from migrator.staging.requests import Hoist, Preparation, Prepare, Replan, Reshape, Unchain, cannot_split


def contains(outer: ast.AST, inner: ast.AST, tree: ast.Module) -> bool:
    parents: dict[ast.AST, ast.AST] = parents_in(tree)
    current: ast.AST | None = inner
    while current is not None and current is not outer:
        current = parents.get(current)
    return current is outer


def find_units(layout: Layout) -> dict[Occurrence, Unit]:
    _require_own_statements(layout)
    units = {}
    for leaf in layout.leaves():
        if layout.is_unit(leaf):
            if isinstance(leaf.frame.syntax, ast.ClassDef) or isinstance(
                leaf.statement, ast.ClassDef | ast.FunctionDef
            ):
                raise cannot_split(leaf, leaf.statement, "graph code runs while a class or function is being defined")
            statement = leaf.statement
            if isinstance(statement, ast.If) and leaf.module.is_on_elif_line(statement):
                request_cut_of_chain(layout, leaf)
                raise Prepare([Unchain(leaf.module, statement)])
            units[leaf] = Unit(leaf, leaf.frame, leaf.statement, leaf.start, leaf.end)
    for source in layout.trace.sources:
        if isinstance(source.at.statement, ast.Assign) and not (source.joined or source.is_iterator):
            units[source.at] = Unit(
                source.at, source.at.frame, source.at.statement, source.time, source.at.end, source=source
            )
    for unit in units.values():
        _find_outputs(layout, unit)
    _share_outputs(layout, units.values())
    return units


def _share_outputs(layout: Layout, units: Collection[Unit]) -> None:
    """An attribute that is a local variable for one execution of a branch is one where it gets a constant, too."""
    keys: dict[ast.stmt, set[str]] = defaultdict(set)
    for unit in units:
        if isinstance(unit.statement, ast.If):
            keys[unit.statement].update(unit.outputs)
    for unit in units:
        missing = keys.get(unit.statement, set()) - unit.outputs.keys()
        for store in layout.trace.events[unit.start : unit.end] if missing else ():
            if type(store) is not Store or store.frame is not unit.frame or type(store.value) is not Const:
                continue
            if isinstance(store.syntax, ast.Attribute) and text_of(store.syntax) in missing:
                _add_output(unit, store)


def _add_output(unit: Unit, store: Store) -> None:
    key = text_of(store.syntax)
    unit.mentions[store.syntax] = key
    unit.outputs[key] = Slot(last_word(store.syntax), store.cell.at(unit.end - 1), unit, key, store.cell)


def _find_outputs(layout: Layout, unit: Unit) -> None:
    for store in layout.trace.events[unit.start : unit.end]:
        if type(store) is Store and store.frame is unit.frame and _is_output(layout, unit, store):
            _add_output(unit, store)
    functions = (held for slot in unit.outputs.values() for held in options(slot.value) if type(held) is Function)
    for name in [name for function in functions for name in layout.captured_by(function) if name.id in unit.outputs]:
        unit.mentions[name], unit.has_closure = name.id, True


def _is_output(layout: Layout, unit: Unit, store: Store) -> bool:
    """Outputs become local variables. Other stores stay as they are, and reach their readers through the object."""
    if isinstance(store.syntax, ast.Name):
        return store.syntax not in layout.choices.still_global
    root = path_root(store.syntax)
    if (
        root is None
        or store.syntax in layout.choices.resident
        or not any(layout.bears(other.value) for other in store.cell.stores)
    ):
        return False
    loops = (at.statement for at in store.at.enclosing() if at.start >= unit.start)
    if any(type(loop) is ast.For and root.id in names_in(loop.target) for loop in loops):
        return False  # Each pass sets the attribute of another object.
    owner = store.cell.owner
    if isinstance(owner, Sequence) or (
        isinstance(owner, Table) and not isinstance(getattr(store.syntax, "slice", None), ast.Constant)
    ):
        return False
    born = getattr(owner, "born", None)
    return not (isinstance(born, Occurrence) and layout.is_unit(layout.level(born)))


def _require_own_statements(layout: Layout) -> None:
    """Asks for graph code that is mixed into an open statement to be moved to a statement of its own."""
    trace = layout.trace
    spans = [(fetch.start, fetch.end, site.at) for site in trace.sites for fetch in site.fetches]
    fetched = {node for start, end, _ in spans for node in layout.computed_in(start, end)}
    anchored = {syntax for _, syntax in trace.anchors}
    anchored |= {frame.call for frame in trace.frames if frame.syntax in layout.builders and frame.call}
    requests: list[Preparation] = []
    for node in layout.computed:
        level = layout.level(node.at)
        if layout.is_open(level) and node not in fetched and level.parent:
            _open_overrides(layout, level, node)
            requests.append(_hoist(level, _expression_in(level, node), anchored))
        elif node.name == "set_shape" and (reshape := _reshaping(node, level)):
            requests.append(reshape)
    requests += [request for source in trace.sources if (request := _misplaced(source, layout))]
    requests = requests or _fetches_that_open_inputs(layout) or actions_in_fetches(trace)
    if requests := requests or [*session_getters(trace, layout.acting_calls, layout.followed_calls)]:
        raise Prepare(requests)


def _open_overrides(layout: Layout, level: Occurrence, node: Node) -> None:
    """A call that makes placeholders for one class stays in place, so every class's method has to be taken apart."""
    call = level.statement.value if isinstance(level.statement, ast.Expr | ast.Assign) else None
    frames = (frame for frame in layout.called_by[level] if frame.call is call and frame.start <= node.time < frame.end)
    methods = {frame.syntax for frame in frames if frame.direct and frame.receiver} - layout.choices.opened
    if methods and any(other.syntax in layout.builders for other in layout.frames_at[call]):
        layout.choices.opened |= methods
        raise Replan


def _fetches_that_open_inputs(layout: Layout) -> list[Preparation]:
    """A step can't call a function that opens a pipeline, as each call would start that anew."""
    fetches = ((site, fetch) for site in layout.trace.sites if not site.stage for fetch in site.fetches)
    openings = [source.time for source in layout.trace.sources]
    openings += [node.time for node in layout.trace.of_kind(Kind.ITERATOR) if node.at.frame.function]
    return [
        Hoist(site.at.module, fetch.syntax, suggest_name(site.at, fetch.syntax))
        for site, fetch in fetches
        if any(fetch.start <= time < fetch.end for time in openings)
    ]


def _reshaping(node: Node, level: Occurrence) -> Reshape | None:
    assert isinstance(node.syntax, ast.Call)
    owner = ast.unparse(getattr(node.syntax.func, "value", node.syntax))
    match level.statement:
        case ast.Expr(ast.ListComp(call, [ast.comprehension(ast.Name(member), members, [])])) | ast.For(
            ast.Name(member), members, [ast.Expr(call)], []
        ) if call is node.syntax and member == owner and path_root(members):
            return Reshape(level.module, node.syntax, members)
        case ast.Expr(call) if call is node.syntax:
            return Reshape(level.module, node.syntax)
    return None


def _expression_in(level: Occurrence, node: Node) -> ast.AST:
    """The part of an open statement whose evaluation built `node`."""
    syntax = node.syntax
    for occurrence in node.at.ancestry():
        if occurrence is level:
            break
        syntax = occurrence.frame.call or syntax
    if not contains(level.statement, syntax, level.module.tree):
        raise cannot_split(
            node.at, node.syntax, "a lambda builds graph code in a statement that also creates inputs or runs"
        )
    return syntax


def _hoist(level: Occurrence, syntax: ast.AST, anchored: set[ast.AST]) -> Hoist:
    def holds_anchor(expression: ast.AST) -> ast.AST | None:
        return next((inner for inner in nodes_under(expression) if inner in anchored and inner is not expression), None)

    parents = parents_in(level.module.tree)
    inner = holds_anchor(syntax)
    if inner is None and syntax not in anchored:
        while isinstance(parent := parents[syntax], ast.expr) and parent not in anchored and not holds_anchor(parent):
            if isinstance(parent, ast.Tuple | ast.Dict | ast.List | ast.Starred):
                break
            syntax = parent
    chosen = inner or syntax
    is_whole = isinstance(level.statement, ast.Assign | ast.Expr) and chosen is level.statement.value
    if not isinstance(chosen, ast.expr) or is_whole:
        raise cannot_split(level, syntax, "graph code can't be separated from the inputs or runs in this statement")
    return Hoist(level.module, chosen, suggest_name(level, chosen))


def suggest_name(at: Occurrence, expression: ast.expr) -> str:
    parent = parents_in(at.module.tree)[expression]
    if isinstance(parent, ast.keyword) and parent.arg:
        return parent.arg
    if isinstance(parent, ast.Dict) and expression in parent.values:
        key = parent.keys[parent.values.index(expression)]
        if isinstance(key, ast.Constant) and isinstance(key.value, str) and key.value.isidentifier():
            return key.value
    word = last_word(expression)
    if word in ("reshape", "cast") and isinstance(expression, ast.Call) and expression.args:
        return last_word(expression.args[0])
    named = {"minimize": "train_op", "apply_gradients": "train_op", "get_next": "element", "placeholder": "inputs"}
    return named.get(word) or ("iterator" if word.endswith("iterator") else f"{word.strip('_').lower()}_result")


def _misplaced(source: Source, layout: Layout) -> Hoist | None:
    statement = source.at.statement
    is_of_unused_function = source.at.parent is None
    if (
        source.joined
        or is_of_unused_function
        or (isinstance(statement, ast.Assign) and statement.value is source.syntax and len(statement.targets) == 1)
    ):
        return None
    passed_on = any(site.fetch is source.syntax and site.at is source.at and site.stage for site in layout.trace.sites)
    if passed_on and isinstance(statement, ast.Return) and statement.value is source.syntax:
        return None
    if (
        source.frame is not source.at.frame
        or isinstance(statement, ast.Expr | ast.Assign)
        and statement.value is source.syntax
    ):
        message = "this input stage is not assigned to a name of its own"
        raise Blocker("MG206", source.at.module, source.syntax, message, "Assign its result in a plain statement.")
    is_spread = isinstance(parents_in(source.at.module.tree)[source.syntax], ast.Starred)
    members = (
        len(source.element.items.values)
        if is_spread and isinstance(source.element, Sequence) and source.element.items.exact
        else 0
    )
    return Hoist(source.at.module, source.syntax, "batch" if "batch" in source.name else "element", members)
