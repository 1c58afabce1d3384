"""A meta graph of a model that the script has at hand adds nothing, so importing it only makes a saver."""

from migrator.analysis.meta_graphs import ADVICE, NO_EQUAL, source_of
from migrator.analysis.trace import Blocker
from migrator.analysis.values import Kind, Node, outermost
from migrator.staging.own_sessions import initializers_at
from migrator.staging.restarts import MANAGED
from migrator.staging.rewrite import Rewrite


def apply(rewrite: Rewrite) -> None:
    for saver in rewrite.trace.of_kind(Kind.SAVER):
        if "of_any_file" in saver.details and not _alone_gives_values(rewrite, saver):
            raise Blocker("MG203", saver.at.module, saver.syntax, NO_EQUAL, ADVICE)
        if saver.name == "import_meta_graph" and (
            rewrite.plan.lifetimes.keeps_graphs or _is_used_later(rewrite, saver) or _sees_copies(rewrite, saver)
        ):
            message = "the graph that is imported here has to be kept apart from the one that was saved"
            raise Blocker("MG203", saver.at.module, saver.syntax, message, ADVICE)
    for module, call, _ in rewrite.calls("train.import_meta_graph"):
        rewrite.replaced.add(call)
        rewrite.editor(module).replace(call, f"{rewrite.piece(module, 'Saver')}()")


def _alone_gives_values(rewrite: Rewrite, saver: Node) -> bool:
    """Beside a model, the imported saver restored either that model or the copies. Then running the model raised."""
    trace = rewrite.trace
    calls = (use for uses in trace.methods.values() for use in uses if use.receiver is saver and use.name == "restore")
    restoring = {use.at for use in calls}
    sessions = {each.session and outermost(each.session) for each in trace.transfers if each.at in restoring}
    if not sessions or any(session is None or session.name in MANAGED for session in sessions):
        return False
    starting = {site.session and outermost(site.session) for site in trace.sites if initializers_at(site)}
    loading = {each.session and outermost(each.session) for each in trace.transfers if each.at not in restoring}
    is_selective = any(other.inputs for other in trace.of_kind(Kind.SAVER) if other.graph is saver.graph)
    return not is_selective and (starting | loading).isdisjoint([None, *sessions])


def _sees_copies(rewrite: Rewrite, saver: Node) -> bool:
    """Whether a graph that imported itself goes on to read its collections, which then hold everything twice."""
    later = (node for node in rewrite.trace.nodes if node.time > saver.time and not node.at.speculative)
    is_doubled = saver.graph is not None and source_of(saver.graph) is saver.graph
    return is_doubled and any(node.graph is saver.graph and node.syntax in rewrite.trace.store_users for node in later)


def _is_used_later(rewrite: Rewrite, saver: Node) -> bool:
    """Whether a session that was open before the import goes on with its own values of the variables."""
    sessions = (site.session for site in rewrite.trace.sites if site.time > saver.time and not site.at.speculative)
    return any(session and session.graph is not saver.graph and session.time < saver.time for session in sessions)
