"""TensorFlow 1 kept the very list or dict that it was given, and saw later changes. The support code can't."""

import ast

from migrator.analysis.machine import Machine
from migrator.analysis.trace import Blocker
from migrator.analysis.values import Value, content_cells, options


def note_kept(machine: Machine, given: Value, syntax: ast.AST, *, only_while_open: bool = False) -> None:
    for container in () if machine.speculating else filter(content_cells, options(given)):
        message = "a list or dict changes after TensorFlow was given it to keep"
        blocker = machine.blocker("MG205", syntax, message, "Finish it first, or give a new one.")
        machine.kept_containers.append((container, machine.time, machine.at if only_while_open else None, blocker))


def changed_while_kept(machine: Machine) -> list[Blocker]:
    return [
        blocker
        for container, since, block, blocker in machine.kept_containers
        if any(
            since < store.time and not store.at.speculative and (block is None or store.time < block.end)
            for cell in content_cells(container)
            for store in cell.stores
        )
    ]
