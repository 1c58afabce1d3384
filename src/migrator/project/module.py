"""A parsed module, as every later stage sees it."""

import ast
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

# A notebook reaches the engine as one module; a comment line that starts like this opens each cell.
CELL_MARKER = "# <migrator cell"


@dataclass(frozen=True, eq=False)
class Module:
    """`text` is decoded Python 3 with "\\n" line ends and a final newline; `tree` is its parse."""

    path: Path
    text: str
    tree: ast.Module

    @cached_property
    def lines(self) -> list[str]:
        return self.text.split("\n")

    def is_on_elif_line(self, statement: ast.stmt) -> bool:
        """No statement can be put before such a line. The tree shows an `elif` as it shows an `if` in an `else`."""
        return self.lines[statement.lineno - 1].lstrip().startswith("elif")
