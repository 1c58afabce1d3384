"""Finds the plain lists that graph code makes among its tensors, and that other code then fills."""

from migrator.analysis.syntax import text_of
from migrator.analysis.trace import Load
from migrator.analysis.values import (
    Container,
    Object,
)
from migrator.staging.links import Links
from migrator.staging.model import Code, Run
from migrator.staging.plain_containers import changes_to
from migrator.staging.requests import cannot_split


def is_filled_outside_the_steps(links: Links, code: Code, load: Load) -> bool:
    """A plain list among tensors is made anew with their dict or object, and lacks what the build's was given."""
    held, holder = load.value, load.cell.owner if load.cell else None
    if not (isinstance(held, Container) and isinstance(holder, Container | Object) and links.layout.bears(holder)):
        return False
    maker, changes = links.unit_of(held.born, held.born.end - 1), changes_to(links.layout, held, code.start)
    return maker is not None and any(
        each.time < load.time and not links.unit_of(each.at, each.time) for each in changes
    )


def require_no_stale_members(links: Links, runs: list[Run]) -> None:
    """A fetch has no build, at which it could put such a list aside."""
    for code in (code for run in runs if not run.is_eager for _, code in run.items):
        for load in [*code.fixed_reads, *code.helper_reads]:
            if is_filled_outside_the_steps(links, code, load):
                message = f"`{text_of(load.syntax)}` is made by graph code, and filled by other code"
                raise cannot_split(load.at, load.syntax, message, "Build this fetch before the run, under a name.")
