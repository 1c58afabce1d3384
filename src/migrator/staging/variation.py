"""Finds the TensorFlow objects whose value can differ from one run to the next. Needs only the trace."""

from collections import defaultdict

from migrator.analysis.trace import Blocker, Trace
from migrator.analysis.values import STATE_KINDS, Kind, Node, ancestors, are_opposite, nodes_in, outermost
from migrator.staging.fed_variables import loads_for
from migrator.staging.requests import Prepare

FIXED_KINDS = frozenset(
    {Kind.VARIABLE, Kind.METRIC, Kind.INITIALIZER, Kind.SESSION, Kind.GRAPH, Kind.CONFIG, Kind.SAVER, Kind.WRITER}
)
READERS_OF_VARIABLES = frozenset({Kind.TENSOR, Kind.OPERATION, Kind.DISTRIBUTION})


def varying_nodes(trace: Trace, traced: frozenset[Node] = frozenset()) -> frozenset[Node]:
    """`traced` constants count too."""
    fed = {outermost(node) for site in trace.sites for feed in site.feeds for node in nodes_in(feed.key)}
    initial = _initial_values(trace, fed)
    varying: set[Node] = set()
    states = set(trace.of_kind(*STATE_KINDS))
    for node in trace.nodes:
        has_varying_input = not varying.isdisjoint(node.inputs)
        if has_varying_input and node.kind is Kind.VARIABLE:
            if requests := loads_for(trace, node):
                raise Prepare(requests)
            message = "this variable starts from a tensor that depends on a feed, or that is also fetched"
            raise Blocker(
                "MG205", node.at.module, node.syntax, message, "Start it from a fixed value and assign to it."
            )
        if node.kind in FIXED_KINDS or node.inside_dataset or (node in initial and node not in traced):
            continue
        reads = node.kind in READERS_OF_VARIABLES and not states.isdisjoint(node.inputs)
        if has_varying_input or node.root or reads or node in fed or node in traced:
            varying.add(node)
    return frozenset(varying)


def _initial_values(trace: Trace, fed: set[Node]) -> set[Node]:
    """Tensors that serve only to start variables are computed once, even the random ones."""
    candidates = ancestors(given for variable in trace.of_kind(Kind.VARIABLE) for given in variable.inputs)
    fetched = {node for site in trace.sites for fetch in site.fetches for node in fetch.nodes}
    used = fetched.union(*(node.inputs for node in trace.nodes))  # A shape may be made only to be printed.
    consumers = defaultdict(list)
    for node in trace.nodes:
        for given in node.inputs if node.name != "set_shape" else ():
            if given in candidates and (node.name != "shape" or node in used):
                consumers[given].append(node)
    initial: set[Node] = set()
    for node in sorted(candidates, key=lambda node: -node.time):
        excluded = node.kind is Kind.PLACEHOLDER or node.pulls or node.effect or node in fetched or node in fed
        if not excluded and all(user.kind is Kind.VARIABLE or user in initial for user in consumers[node]):
            initial.add(node)
    return initial


def of_rival_models(one: Node, other: Node) -> bool:
    """Whether the two belong to models of which a real run makes only one."""
    mine, theirs = ({at.frame.receiver for at in node.at.ancestry()} for node in (one, other))
    return any(first and second and are_opposite(first.sides, second.sides) for first in mine for second in theirs)
