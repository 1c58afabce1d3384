"""A meta graph that the script itself saved is the model that it still has, so importing it only makes a saver."""

from migrator.analysis.meta_graphs import ADVICE, source_of
from migrator.analysis.trace import Blocker
from migrator.analysis.values import Kind, Node
from migrator.staging.rewrite import Rewrite


def apply(rewrite: Rewrite) -> None:
    for saver in rewrite.trace.of_kind(Kind.SAVER):
        if saver.name == "import_meta_graph" and (
            rewrite.plan.lifetimes.keeps_graphs or _is_used_later(rewrite, saver) or _sees_copies(rewrite, saver)
        ):
            message = "the graph that is imported here has to be kept apart from the one that was saved"
            raise Blocker("MG203", saver.at.module, saver.syntax, message, ADVICE)
    for module, call, _ in rewrite.calls("train.import_meta_graph"):
        rewrite.replaced.add(call)
        rewrite.editor(module).replace(call, f"{rewrite.piece(module, 'Saver')}()")


def _sees_copies(rewrite: Rewrite, saver: Node) -> bool:
    """Whether a graph that imported itself goes on to read its collections, which then hold everything twice."""
    later = (node for node in rewrite.trace.nodes if node.time > saver.time and not node.at.speculative)
    is_doubled = saver.graph is not None and source_of(saver.graph) is saver.graph
    return is_doubled and any(node.graph is saver.graph and node.syntax in rewrite.trace.store_users for node in later)


def _is_used_later(rewrite: Rewrite, saver: Node) -> bool:
    """Whether a session that was open before the import goes on with its own values of the variables."""
    sessions = (site.session for site in rewrite.trace.sites if site.time > saver.time and not site.at.speculative)
    return any(session and session.graph is not saver.graph and session.time < saver.time for session in sessions)
