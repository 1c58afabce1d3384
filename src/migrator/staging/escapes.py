"""A tensor could leave its branch of a `cond` by a side door. In TensorFlow 2 only the branch's result leaves it."""

from migrator.analysis.trace import Load, Trace
from migrator.analysis.values import Kind, Node
from migrator.staging.requests import cannot_split


def require_none_escaping(trace: Trace) -> None:
    for load in trace.reads if trace.branch_ends else ():
        inner = load.value
        if type(inner) is not Node or inner.kind is not Kind.TENSOR or inner not in trace.branch_ends:
            continue
        is_outside = load.time >= trace.branch_ends[inner] and not load.at.speculative and _gives_the_tensor(load)
        if is_outside and any(inner in node.inputs for node in trace.nodes if node.time > load.time):
            message = "a tensor from inside a branch of a `cond` is used outside it"
            raise cannot_split(load.at, load.syntax, message, "Return it from the branch, and use the cond's result.")


def _gives_the_tensor(load: Load) -> bool:
    """In the graph's other collections, a layer only stands for the penalties and updates that it may add."""
    return load.cell is None or not isinstance(load.cell.owner, Node) or load.cell.name == "losses"
