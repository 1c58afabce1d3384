"""Hides IPython's syntax from the parser behind numbered comments, line for line, and brings it back."""

import io
import re
import tokenize

from migrator.errors import RenderError

MASK = re.compile(r"# <migrator magic (\d+)>")
MAGIC = re.compile(
    r"(?P<indent>[ \t]*)(?:"
    r"[%!?]"
    r"|(?P<target>[\w, ]+=)\s*[%!]"
    r"|[\w.*]+\?\??\s*$"
    r"|(?:pip3?|conda|ls|cd|cat|mkdir|rm|cp|mv) +(?!in |is |if |or |and )(?:[\w~]|[-./]+\w)[^(\[]*$"
    r")"
)
# The rest of such a cell is Python that runs in the notebook's namespace.
PYTHON_CELL_MAGICS = frozenset({"time", "timeit", "capture", "prun", "memit"})
RUNS_GRAPH_CODE = re.compile(r"%(?:time|timeit|prun|memit)\b.*\(|%run\b")
VERSION_1 = re.compile(r"(%tensorflow_version\s+)1\S*")


def is_python(cell: str) -> bool:
    magic = re.match(r"\s*%%(\w*)", cell)
    return bool(cell.strip()) and (magic is None or magic[1] in PYTHON_CELL_MAGICS)


def mask(lines: list[str], hidden: list[str]) -> list[str]:
    """A cell's lines as Python. What each mask stands for is appended to `hidden`."""
    masked: list[str] = []
    continued = False
    for line in lines:
        magic = MAGIC.match(line)
        if not (continued or (magic and _at_statement_start(masked))):
            masked.append(line)
            continue
        code = ""
        if magic and not continued:
            # A block needs a statement, and an assigned name needs a value that nothing is known about.
            statement = f"{magic['target']} input()  " if magic["target"] else "pass  " if magic["indent"] else ""
            code = magic["indent"] + statement
        masked.append(f"{code}# <migrator magic {len(hidden)}>")
        hidden.append(line)
        continued = line.endswith("\\")
    return masked


def unmask(lines: list[str], hidden: list[str]) -> list[str]:
    restored: list[str] = []
    for line in lines:
        if not (found := MASK.search(line)):
            restored.append(line)
            continue
        original = hidden[int(found[1])]
        if original.lstrip().startswith("%%"):
            restored.insert(0, original)  # A cell magic only works on the first line.
        elif line[: found.start()].strip():
            restored.append(line.removesuffix(line.lstrip()) + original.lstrip())
        elif found.start() == 0:
            restored.append(original)
        else:
            raise RenderError(f"the line `{original}` would move into a block")
    return restored


def _at_statement_start(lines: list[str]) -> bool:
    """False inside brackets and strings, where a line may well begin with % or !=."""
    try:
        for _ in tokenize.generate_tokens(io.StringIO("".join(f"{line}\n" for line in lines)).readline):
            pass
    except (tokenize.TokenError, SyntaxError):
        return False
    return True
