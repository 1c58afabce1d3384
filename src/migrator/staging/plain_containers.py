"""Follows lists and objects without tensors. A replay that makes one anew lacks the changes that were made once."""

from migrator.analysis.trace import Store
from migrator.analysis.values import (
    Container,
    Object,
    Value,
    cells_changed_in_place,
    content_cells,
    nodes_in,
    options,
    walk,
)
from migrator.staging.layout import Layout


def changes_to(layout: Layout, value: Value, older_than: int) -> list[Store]:
    """All that changes a plain container or array in place, if that was made before some time."""
    cells = cells_changed_in_place(value)
    stores = [store for cell in cells if cell.born < older_than for store in cell.stores if not store.at.speculative]
    return [] if not stores or layout.bears(value) else stores


def is_changed_within(layout: Layout, value: Value, since: int) -> bool:
    """Whether an attribute of a plain object is set, or a container in another is changed, from some time on."""
    fields = [cell for each in options(value) if type(each) is Object for cell in each.fields.values()]
    tops = [value, *(store.value for cell in fields for store in cell.stores)]
    held = [member for top in tops for member in _with_members(top)]
    fields += [cell for each in held if type(each) is Object and each.cls for cell in each.fields.values()]
    stores = [store for cell in fields for store in cell.stores if not store.at.speculative]
    stores += [store for each in held for store in changes_to(layout, each, since)]
    is_plain = not any(nodes_in(each, ever=True) for each in held)
    return is_plain and any(store.time >= since for store in stores)


def _with_members(value: Value) -> list[Value]:
    """With the containers in it at any depth, whenever they were put there."""
    cells = (cell for each in options(value) for cell in content_cells(each))
    members = (member for cell in cells for member in walk(cell.value, ever=True))
    return [*options(value), *(member for member in members if isinstance(member, Container | Object))]
