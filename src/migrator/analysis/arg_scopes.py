"""Gives the program's own functions the keywords that slim's `arg_scope` holds for them."""

from dataclasses import replace

from migrator.analysis.kept_containers import note_kept
from migrator.analysis.machine import Arguments, Machine
from migrator.analysis.syntax import last_word
from migrator.analysis.values import NONE, Function, Items, Node, Partial, nodes_in, walk


def note_keywords(machine: Machine, scope: Node, arguments: Arguments) -> None:
    """A scope holds those of the scopes around it too, and can be entered again elsewhere."""
    listed = arguments.get(0, "list_ops_or_scope") or NONE
    own = [Partial(each, (), tuple(arguments.keywords.items())) for each in walk(listed) if type(each) is Function]
    scope.details["defaults"] = Items((*_defaults_in(nodes_in(listed) or machine.open_scopes), *own), True)
    is_named = any(item.optional_vars for item in getattr(machine.at.statement, "items", ()))
    for value in [value for keyword, value in arguments.keywords.items() if keyword.endswith("_params")]:
        note_kept(machine, value, scope.syntax, only_while_open=not is_named)


def with_scoped_keywords(machine: Machine, function: Function, arguments: Arguments) -> Arguments:
    if not any(last_word(each) == "add_arg_scope" for each in getattr(function.syntax, "decorator_list", ())):
        return arguments
    defaults = _defaults_in(machine.open_scopes)
    scoped = {name: value for each in defaults if each.callee is function for name, value in each.keywords}
    return replace(arguments, keywords=scoped | arguments.keywords)


def _defaults_in(scopes: list[Node]) -> list[Partial]:
    """Those of the innermost argument scope."""
    held = [scope.details["defaults"] for scope in scopes if "defaults" in scope.details]
    return [each for each in held[-1].values if type(each) is Partial] if held and type(held[-1]) is Items else []
