"""Writes the parameters, arguments, attributes and imports that carry steps to the code that calls them."""

from migrator.analysis.syntax import FUNCTIONS, scope_of
from migrator.staging.rewrite import Rewrite


def apply(rewrite: Rewrite) -> None:
    wiring = rewrite.wiring
    for function, added in wiring.parameters.items():
        for name in added.values():
            rewrite.editor(wiring.modules[function]).append(function, f"{name}=None")
    for call, arguments in wiring.arguments.items():
        for name, given in arguments.items():
            rewrite.editor(wiring.modules[call]).append(call, f"{name}={given}")
    for statement, kept in wiring.attributes.items():
        module = wiring.modules[statement]
        method = scope_of(module.tree, statement)
        assert isinstance(method, FUNCTIONS)
        own = method.args.args[0].arg
        rewrite.editor(module).change(wiring.moved_down.get(statement, statement)).after.extend(
            f"{own}.{attribute} = {name}" for name, attribute in kept.items()
        )
    for statement, names in wiring.imports.items():
        editor = rewrite.editor(wiring.modules[statement])
        editor.replace(statement.names[-1], ", ".join([editor.original(statement.names[-1]), *sorted(names)]))
