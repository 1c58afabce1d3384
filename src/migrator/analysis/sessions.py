"""Records each run of a session, with what it fetches and feeds."""

import ast
import re
from dataclasses import replace

from migrator.analysis.axes import result_of
from migrator.analysis.loaders import run_loaders
from migrator.analysis.machine import Arguments, Machine
from migrator.analysis.meta_graphs import source_of
from migrator.analysis.syntax import argument, has_call, has_starred, last_word, words
from migrator.analysis.trace import Feed, Fetch, Load, Mark, Note, Site, Store
from migrator.analysis.unset_attributes import class_if_unset, is_never_set
from migrator.analysis.values import (
    NONE,
    Const,
    Container,
    Kind,
    Node,
    Object,
    Role,
    Table,
    Union,
    Value,
    ancestors,
    has_kind,
    has_only_kind,
    has_role,
    is_absent,
    is_opaque,
    is_undecided,
    literal_text,
    may_be_missing,
    nodes_in,
    options,
    outermost,
    walk,
)
from migrator.project.trees import nodes_under, parents_in

SESSION_NAME = re.compile(r"_?(\w+_)?(sess|session)\d?", re.IGNORECASE)
LAST_PART = re.compile(r"/(\w+):0$")
LAYER_VARIABLES = words("kernel bias weights biases gamma beta moving_mean moving_variance")
FAILS_ON_DATA = re.compile(r"read_file|decode_|parse_|to_number|inv(erse)?$|cholesky|solve|check_numerics")
UNTRACED = "what is fetched here can't be traced to the code that builds it"
FETCH_ADVICE = "Fetch the tensors by the variables that hold them."
UNUSED_ADVICE = "Nothing in the program calls this function. Remove it, or call it."


def fetch_items(machine: Machine, expression: ast.expr, graph: Node | None = None) -> list[Fetch]:
    """The members of a literal list, tuple or dict of fetches; any other expression is one fetch.

    A string is the name of a tensor in `graph`, if one is given.
    """
    match expression:
        case ast.List(elts=items) | ast.Tuple(elts=items) if not any(isinstance(i, ast.Starred) for i in items):
            return [fetch for item in items for fetch in fetch_items(machine, item, graph)]
        case ast.Dict(keys=keys, values=items) if all(isinstance(key, ast.Constant) for key in keys):
            return [fetch for item in items for fetch in fetch_items(machine, item, graph)]
    value = machine.value_of(expression)
    if isinstance(expression, ast.Constant) and isinstance(expression.value, str) and graph:
        start = machine.time
        return [Fetch(expression, by_name(machine, graph, Const(expression.value), expression), start, machine.time)]
    return [Fetch(expression, value, *machine.spans.get(expression, (machine.time, machine.time)))]


def by_name(machine: Machine, graph: Node, name: Value, syntax: ast.expr) -> Value:
    text = literal_text(name)
    label = text.removesuffix(":0")
    found = [
        node
        for node in machine.trace.nodes
        if node.given_name and label.endswith(node.given_name)
        if node.kind is not Kind.SCOPE and node.graph is source_of(graph) and node.label == label
    ]
    if not found and isinstance(syntax, ast.Call) and _names_a_variable(machine, name, syntax):
        machine.trace.store_users.append(syntax)
        return machine.node(Kind.VARIABLE, syntax, name="by_name")
    if len(found) != 1:
        reason = "that no single tensor of this graph is given" if text else "that the code does not spell out"
        advice = "Keep the tensor in a variable, and use that."
        return machine.block("MG203", syntax, f"a tensor is looked up by a name {reason}", advice)
    if (found[0].kind is Kind.OPERATION) != (label == text) and not _is_only_run(machine, syntax):
        message = "this name is that of a tensor's operation, or of an operation's tensor"
        return machine.block("MG203", syntax, message, "Keep what you need in a variable, and use that.")
    machine.note_pick(name, syntax, found[0])
    machine.load(None, syntax, found[0])
    assert isinstance(read := machine.events[-1], Load)
    machine.trace.lookups.setdefault(syntax, []).append(read)
    if found[0].kind is Kind.VARIABLE:
        machine.trace.store_users.append(syntax)
    return found[0]


def _is_only_run(machine: Machine, fetch: ast.expr) -> bool:
    """Whether the running statement fetches this, and throws its value away."""
    match machine.at.statement:
        case ast.Expr(ast.Call(ast.Attribute(attr="run"), [given, *_])):
            return fetch in (given, *getattr(given, "elts", ()))
        case ast.Assign([ast.Tuple(targets)], ast.Call(ast.Attribute(attr="run"), [ast.List(given), *_])):
            return any(one is fetch and last_word(target) == "_" for one, target in zip(given, targets, strict=False))
    return False


def _is_assigned_to(machine: Machine, found: ast.expr) -> bool:
    match parents_in(machine.frame.module.tree)[found]:
        case ast.Attribute(attr="assign" | "load"):
            return True
        case ast.Call(callee, [target, _, *_]):
            return target is found and last_word(callee) == "assign"
        case ast.Assign([ast.Name(name) as holder]) if isinstance(found, ast.Call):
            uses = [node for node in nodes_under(machine.frame.syntax) if type(node) is ast.Name and node.id == name]
            is_steady = all(use is holder or isinstance(use.ctx, ast.Load) for use in uses)
            return is_steady and any(_is_assigned_to(machine, use) for use in uses)
    return False


def _names_a_variable(machine: Machine, name: Value, lookup: ast.Call) -> bool:
    """Whether a name is a variable's own, is assigned to, or ends in what only variables are called."""
    if _is_assigned_to(machine, lookup):
        return True
    if all(isinstance(each, Object) and each.role is Role.VARIABLE_NAME for each in options(name)):
        return True
    text = literal_text(name)
    literals = (node.value for node in nodes_under(lookup) if isinstance(node, ast.Constant))
    endings = {found[1] for part in [text, *literals] if isinstance(part, str) and (found := LAST_PART.search(part))}
    kinds = {node.kind for node in machine.trace.nodes if node.given_name in endings}
    return len(endings) == 1 and (kinds == {Kind.VARIABLE} or (not kinds and endings <= LAYER_VARIABLES))


def run(
    machine: Machine, session: Node | None, syntax: ast.AST, fetch: ast.expr | None, feed: ast.expr | None
) -> Value:
    if not isinstance(syntax, ast.Call) or fetch is None or has_starred(syntax):
        return machine.block("MG204", syntax, "the arguments of this run can't be followed", "Spell them out.")
    machine.anchor(syntax)
    graph = (session and outermost(session).graph) or machine.graph
    site = Site(
        machine.at, machine.frame, syntax, machine.time, fetch, fetch_items(machine, fetch, graph), session, feed
    )
    keys = feed.keys if isinstance(feed, ast.Dict) else []
    parts = [*(item.syntax for item in site.fetches), *filter(None, keys)]
    # An attribute that nothing sets raises an error, before the run can ask for one that is only set later.
    never_set = {item.syntax for item in site.fetches if is_never_set(machine, item.syntax)}
    is_stale = any(type(each) is ast.Attribute for each in never_set)
    is_early = any(_is_premature(machine, part) for part in parts) or any(map(_is_empty_sum, site.fetches))
    if not machine.speculating and not is_stale and is_early:
        # The run would raise an error, so the program comes here only once the model is built.
        machine.premature_runs.append(machine.blocker("MG204", fetch, UNTRACED, FETCH_ADVICE))
        return Object()
    for item in site.fetches:
        held = [found for found in walk(item.value) if not isinstance(found, Container) and found is not NONE]
        held = [found for found in held if not (item.nodes and has_role(found, Role.UNSET))]
        # A sum that starts from 0 is a number only if its loop is never entered.
        held = [found for found in held if not (item.nodes and isinstance(found, Const) and found.value == 0)]
        # What a loop over layers is given comes back only if there are none, and running that raised an error.
        held = [found for found in held if not (item.nodes and _is_handed_in(machine, found, item.syntax))]
        names_variables = all(isinstance(found, Object) and found.role is Role.VARIABLE_NAME for found in held)
        is_unset = item.syntax in never_set or (is_stale and class_if_unset(machine, item.syntax))
        held = [] if names_variables or is_unset else held
        # With nothing fed, what an unused function is given to evaluate can only be a variable or a constant.
        if not all(isinstance(found, Node) for found in held) and not (
            machine.speculating and feed is None and not item.nodes
        ):
            if (
                machine.speculating
                and item.syntax is fetch
                and (_is_lacking(machine, fetch) or all(map(is_absent, held)))
            ):
                machine.premature_runs.append(machine.blocker("MG204", fetch, UNTRACED, UNUSED_ADVICE))
                return Object()
            return machine.block("MG204", item.syntax, UNTRACED, UNUSED_ADVICE if machine.speculating else FETCH_ADVICE)
    if machine.settings.direct_loads and (loaded := run_loaders(machine, site)):
        return loaded
    if feed is not None:
        _read_feeds(machine, site, feed, graph)
    _raise_in_the_run(machine, site)
    machine.trace.sites.append(site)
    return result_of(machine, fetch)


def _is_handed_in(machine: Machine, value: Value, fetch: ast.expr) -> bool:
    given = fetch.args if type(fetch) is ast.Call and is_opaque(value) else []
    return any(value in options(machine.value_of(each)) for each in given)


def _is_lacking(machine: Machine, fetch: ast.expr) -> bool:
    """Whether this is an attribute that the running method's object never got, as a subclass that builds others."""
    model = machine.frame.receiver
    if not (isinstance(fetch, ast.Attribute) and model and machine.value_of(fetch.value) is model):
        return False
    return fetch.attr not in model.fields or not model.fields[fetch.attr].stores


def _is_premature(machine: Machine, part: ast.expr) -> bool:
    """Whether a fetch, or a key of a feed, needs an attribute that its object does not have yet."""
    if class_if_unset(machine, part):
        return not is_never_set(machine, part)
    held = (found for found in walk(machine.value_of(part)) if type(found) is Object)
    return type(machine.value_of(part)) is not Union and any(found.role is Role.UNBUILT for found in held)


def _is_empty_sum(fetch: Fetch) -> bool:
    """Whether this is an attribute that starts from 0, and has had no tensor added to it yet."""
    return type(fetch.syntax) is ast.Attribute and type(fetch.value) is Const and fetch.value.value == 0


def _read_feeds(machine: Machine, site: Site, feed: ast.expr, graph: Node) -> None:
    if isinstance(feed, ast.Dict) and None not in feed.keys:
        pairs = zip(filter(None, feed.keys), feed.values, strict=True)
        site.feeds = [_literal_feed(machine, key, value) for key, value in pairs]
    else:
        site.literal_feed = False
        choices = options(machine.value_of(feed))
        tables = [choice for choice in choices if isinstance(choice, Table)]
        if any(not isinstance(choice, Table) and choice is not NONE for choice in choices) and not machine.speculating:
            site.feeds.append(Feed(Object(), False))
        for table in tables:
            is_whole = len(choices) == 1 and not _may_leave_out(table.syntax)
            entries = [(key, cell.value) for key, cell in table.entries.items() if options(cell.value)]
            site.feeds += [Feed(key, is_whole and not may_be_missing(value)) for key, value in entries]
    # A run with None or a number for a key raised an error, so the program does not get here with these values.
    site.feeds = [feed for feed in site.feeds if not isinstance(feed.key, Const) or isinstance(feed.key.value, str)]
    site.feeds = [entry for entry in site.feeds if not _is_stale(machine, site, entry.key_syntax)]
    for entry in site.feeds:
        if has_only_kind(entry.key, Kind.VARIABLE):
            (site.overrides if entry.key_syntax else site.keyed_overrides).append(entry)
    site.feeds = [entry for entry in site.feeds if entry not in site.overrides + site.keyed_overrides]
    for index, entry in enumerate(site.feeds):
        if isinstance(entry.key, Const) and entry.key is not NONE:
            named = by_name(machine, graph, entry.key, entry.key_syntax or feed)
            site.feeds[index] = replace(entry, key=named)
        elif not nodes_in(entry.key) or any(map(_may_be_any_input, walk(entry.key))):
            advice = UNUSED_ADVICE if machine.speculating else "Key the feed dict by the placeholders themselves."
            machine.block(
                "MG204", entry.key_syntax or feed, "what is fed here can't be traced to its placeholder", advice
            )


def _may_be_any_input(key: Value) -> bool:
    return is_opaque(key) or (type(key) is Node and outermost(key).name == "get_collection")


def _raise_in_the_run(machine: Machine, site: Site) -> None:
    """Constants are computed where they are built. What a `try` around their run is there for has to wait for it."""
    tries = [at for at in machine.at.enclosing() if getattr(at.statement, "handlers", None)]
    for node in ancestors(node for fetch in site.fetches for node in fetch.nodes) if tries else ():
        node.root |= node.kind is Kind.TENSOR and node.time < tries[0].start and bool(FAILS_ON_DATA.search(node.name))


def _is_stale(machine: Machine, site: Site, key: ast.expr | None) -> bool:
    """Leaving out a feed under an undefined name would hide the mistake, unless a fetch raises that error too."""
    if key is None or not is_never_set(machine, key):
        return False
    is_harmless = machine.speculating or not isinstance(key, ast.Name)
    return is_harmless or any(is_never_set(machine, fetch.syntax) for fetch in site.fetches)


def _literal_feed(machine: Machine, key: ast.expr, value: ast.expr) -> Feed:
    keyed, events = machine.value_of(key), machine.events[slice(*machine.spans[value])]
    enters = any(event.at.frame is not machine.at.frame for event in events)
    is_either = has_kind(keyed, Kind.PLACEHOLDER) and has_kind(keyed, Kind.TENSOR) and is_undecided(keyed)
    stores = (event for event in events if type(event) is Store and event.cell.born < machine.at.start)
    acts = any(stores) or any(type(event) is Note and event.mark is Mark.IMPURE for event in events)
    return Feed(keyed, not is_either, key, value, enters or has_call(value), acts)


def _may_leave_out(table: ast.AST) -> bool:
    match table:
        case ast.DictComp(generators=clauses):
            return any(clause.ifs for clause in clauses)
        case ast.Call(args=[ast.Call(ast.Name("zip"), columns)]):
            return len({len(each.elts) if isinstance(each, ast.List | ast.Tuple) else each for each in columns}) > 1
    return False


def run_call(machine: Machine, session: Node | None, syntax: ast.AST) -> Value:
    if not isinstance(syntax, ast.Call) or not isinstance(syntax.func, ast.Attribute) or syntax.func.attr != "run":
        return machine.block("MG204", syntax, "`run` is called through another name", "Call it on the session.")
    return run(machine, session, syntax, argument(syntax, 0, "fetches"), argument(syntax, 1, "feed_dict"))


def evaluate_call(machine: Machine, arguments: Arguments, syntax: ast.AST, *, takes_feeds: bool = True) -> Value:
    """`tensor.eval(...)` and `operation.run(...)`."""
    if not isinstance(syntax, ast.Call) or not isinstance(syntax.func, ast.Attribute):
        return run(machine, None, syntax, None, None)
    given = nodes_in(arguments.get(int(takes_feeds), "session") or NONE) or machine.sessions[-1:]
    return run(
        machine,
        given[0] if given else None,
        syntax,
        syntax.func.value,
        argument(syntax, 0, "feed_dict") if takes_feeds else None,
    )


def unknown_receiver(machine: Machine, syntax: ast.Call, arguments: Arguments) -> Value | None:
    """A run on a session that the analysis did not see being made. None if this is some other call."""
    assert isinstance(syntax.func, ast.Attribute)
    method, keywords = syntax.func.attr, arguments.keywords
    if method == "run" and (SESSION_NAME.fullmatch(last_word(syntax.func.value)) or arguments.nodes()):
        return run_call(machine, None, syntax)
    evaluates = method == "eval" and ("torch" not in machine.frame.module.text) and not arguments.positional
    if evaluates or (method in ("run", "eval") and ("feed_dict" in keywords or "session" in keywords)):
        return evaluate_call(machine, arguments, syntax)
    return None
