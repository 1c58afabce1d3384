"""Writes a function body from pieces of code, giving each value that passes between them a variable."""

import ast
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, field

from migrator.staging.model import Slot
from migrator.staging.names import first_free

Variables = dict[str, str]


@dataclass
class Line:
    """One statement of a body. `write` gets the variables for what it reads and for what it assigns, by key.

    `in_place` statements, such as loops, read and assign a key through the same variable.
    """

    write: Callable[[Variables, Variables], str]
    inputs: dict[str, Hashable] = field(default_factory=dict)
    outputs: dict[str, Hashable] = field(default_factory=dict)
    names: dict[str, str] = field(default_factory=dict)
    initial: dict[str, str] = field(default_factory=dict)
    reserved: set[str] = field(default_factory=set)
    in_place: bool = False
    droppable: bool = False
    statement: ast.stmt | None = None
    unless_given: Hashable | None = None


def call_line(callee: str, arguments: list[Slot | str], results: list[Slot | None]) -> Line:
    """An argument may be given as text. A result that nothing reads is assigned to `_`."""

    def write(reads: Variables, writes: Variables) -> str:
        given = (item if isinstance(item, str) else reads[str(position)] for position, item in enumerate(arguments))
        targets = ", ".join(writes.get(f"={position}", "_") for position in range(len(results)))
        return f"{targets} = " * bool(writes) + f"{callee}({', '.join(given)})"

    inputs = {str(position): item for position, item in enumerate(arguments) if isinstance(item, Slot)}
    outputs = {f"={position}": slot for position, slot in enumerate(results) if slot}
    names = {key: slot.name for key, slot in outputs.items()}
    roots = {text.partition(".")[0].partition("[")[0] for text in [callee, *arguments] if isinstance(text, str)}
    return Line(write, dict(inputs), dict(outputs), names, reserved=roots, droppable=True)


class Body:
    def __init__(self, lines: list[Line], step: str) -> None:
        self.lines, self.step = lines, step
        self.reserved = {name for line in lines for name in line.reserved}
        self.holders: dict[Hashable, str] = {}

    def parameters(self, wanted: Iterable[tuple[Hashable, str]]) -> list[str]:
        for identity, name in wanted:
            self.holders[identity] = first_free(name, self.reserved | set(self.holders.values()))
        return list(self.holders.values())

    def write(self) -> list[str]:
        """The text of each line."""
        last_use = {identity: index for index, line in enumerate(self.lines) for identity in line.inputs.values()}
        texts = []
        for index, line in enumerate(self.lines):
            reads = {key: self.holders[identity] for key, identity in line.inputs.items()}
            given = self.holders.get(line.unless_given)
            self.holders = {
                identity: name for identity, name in self.holders.items() if last_use.get(identity, -1) > index
            }
            prelude: list[str] = []
            writes: Variables = {}
            for key, identity in line.outputs.items():
                if line.droppable and identity not in last_use:
                    continue
                busy = self.reserved | set(self.holders.values()) | set(writes.values())
                busy |= {name for other, name in reads.items() if other != key and (line.in_place or given)}
                busy -= {"_"} if identity not in last_use and "_" not in self.holders.values() else set()
                name = given if given and identity == line.unless_given else first_free(line.names[key], busy)
                start = reads.get(key, line.initial.get(key))
                if (line.in_place or key in line.initial) and start not in (None, name):
                    prelude.append(f"{name} = {start}")
                    reads[key] = name
                writes[key] = self.holders[identity] = name
            text = "\n".join([*prelude, line.write(reads, writes)])
            texts.append(f"if {given} is None:\n{self.step}" + text.replace("\n", "\n" + self.step) if given else text)
        return texts
