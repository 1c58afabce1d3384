"""Models `variable.assign(placeholder)` as a loader: a pair that code may make, store and pick as it likes.

That is a last resort, for programs whose updates can't be steps: made on demand, or run one at a time from a list.
"""

import ast

from migrator.analysis.machine import Arguments, Machine
from migrator.analysis.syntax import has_starred, last_word
from migrator.analysis.trace import Site
from migrator.analysis.values import NONE, Kind, Node, Object, Value, has_only_kind, nodes_in, options

UPDATES = ("assign", "assign_add", "assign_sub")
ADVICE = "Give these variables their values with `load`."


def loader(machine: Machine, arguments: Arguments, syntax: ast.AST) -> Node | None:
    """None for any other update, and unless the settings ask for loaders."""
    is_plain = isinstance(syntax, ast.Call) and last_word(syntax) in UPDATES and not has_starred(syntax)
    target, value = arguments.get(0, "ref") or NONE, arguments.get(1, "value") or arguments.get(1, "delta") or NONE
    if not is_plain or machine.controls or len(arguments.all()) - ("name" in arguments.keywords) != 2:
        return None
    is_variable = has_only_kind(target, Kind.VARIABLE)
    if not is_variable or not all(type(each) is Node and each.name == "placeholder" for each in options(value)):
        return None
    machine.trace.assigns_placeholders = True
    if not machine.settings.direct_loads:
        return None
    machine.anchor(syntax)
    made = machine.node(Kind.LOADER, syntax, name=last_word(syntax))
    made.details["value"] = value
    return made


def run_loaders(machine: Machine, site: Site) -> Value | None:
    """None for a run of other things."""
    kinds = {node.kind for fetch in site.fetches for node in nodes_in(fetch.value)}
    if Kind.LOADER not in kinds:
        return None
    if len(kinds) > 1 or site.feed_syntax is None:
        return machine.block("MG205", site.syntax, "variables are loaded in a run that does more than that", ADVICE)
    site.literal_feed = False
    machine.trace.loader_runs.append(site)
    machine.trace.loads.append(machine.at)
    return Object()
