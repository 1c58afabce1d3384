"""Follows lists and dicts without tensors. A replay that makes one anew lacks the changes that were made only once."""

from migrator.analysis.trace import Store
from migrator.analysis.values import CONTENT, Container, Object, Value, content_cells, options
from migrator.staging.layout import Layout


def changes_to(layout: Layout, value: Value, older_than: int) -> list[Store]:
    """All that changes a plain container or array in place, if that was made before some time."""
    cells = [cell for each in options(value) if isinstance(each, Container) for cell in content_cells(each)]
    cells += [each.fields[CONTENT] for each in options(value) if type(each) is Object and CONTENT in each.fields]
    stores = [store for cell in cells if cell.born < older_than for store in cell.stores if not store.at.speculative]
    return [] if not stores or layout.bears(value) else stores
