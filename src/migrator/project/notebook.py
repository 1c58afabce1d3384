"""A Jupyter notebook as one module. Only the `source` of a changed cell is ever rewritten."""

import json
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from migrator.errors import LimitError, RenderError, SourceError
from migrator.project import magics
from migrator.project.module import CELL_MARKER
from migrator.project.source import Place, Source, normalized

MARKER_LINE = re.compile(rf"^[ \t]*{re.escape(CELL_MARKER)} (\d+)>\n", re.MULTILINE)
SOURCE_KEY = re.compile(r'"(?:source|input)"\s*:\s*')


@dataclass(frozen=True)
class Notebook(Source):
    cells: tuple[str | list[str] | None, ...]  # Each cell's source, as the JSON holds it.
    places: tuple[Place, ...]  # One for each line of `text`.
    hidden: list[str]

    def place(self, line: int) -> Place:
        return self.places[line - 1] if 0 < line <= len(self.places) else Place(None, line, "")

    def hidden_code(self) -> list[int]:
        return [
            number
            for number, (line, place) in enumerate(zip(self.lines, self.places, strict=True), 1)
            if line != place.text and magics.RUNS_GRAPH_CODE.search(place.text)
        ]

    def render(self, text: str, *, for_tf2: bool = False) -> bytes:
        """`for_tf2` also changes a magic that selects TensorFlow 1."""
        hidden = [magics.VERSION_1.sub(r"\g<1>2.x", line) if for_tf2 else line for line in self.hidden]
        old, new = _split(self.text), _split(text)
        if list(old) != list(new) or sorted(magics.MASK.findall(text)) != sorted(magics.MASK.findall(self.text)):
            raise RenderError("a cell or a magic would be lost")
        document = self.raw.decode()
        decoder = json.JSONDecoder()
        keys = SOURCE_KEY.finditer(document)
        pieces, done = [], 0
        for number, cell in enumerate(self.cells, 1):
            if cell is None:
                continue
            # Metadata and outputs may have keys of the same name, so the value must match too.
            for key in keys:
                value, end = decoder.raw_decode(document, key.end())
                if value == cell:
                    break
            else:
                raise RenderError("a cell's source can't be found in the JSON")
            selects = any(hidden[int(i)] != self.hidden[int(i)] for i in magics.MASK.findall(old.get(number, "")))
            if old.get(number) != new.get(number) or selects:
                code = "\n".join(magics.unmask(new[number].split("\n"), hidden)).rstrip("\n")
                pieces += [document[done : key.end()], _encode(code, cell, document[key.end() : end])]
                done = end
        return "".join([*pieces, document[done:]]).encode(errors="backslashreplace")


def read_notebook(path: Path, raw: bytes) -> Notebook:
    try:
        document = json.loads(raw.decode("utf-8-sig"))
        cells, python = _cells(document), _is_python(document)
        sources = tuple(cell.get("source", cell.get("input")) for cell in cells)
        code = {
            number: normalized("".join(source or ""))
            for number, (cell, source) in enumerate(zip(cells, sources, strict=True), 1)
            if python and cell["cell_type"] == "code"
        }
    except RecursionError as error:
        raise LimitError("the notebook's JSON is nested too deeply") from error
    except ValueError as error:
        raise SourceError(f"the notebook is not valid UTF-8 JSON: {error}") from error
    except (KeyError, TypeError, AttributeError) as error:
        raise SourceError("the file is JSON, but not a Jupyter notebook") from error
    lines: list[str] = []
    places: list[Place] = []
    hidden: list[str] = []
    for number, cell in code.items():
        if magics.is_python(cell):
            shown = cell.split("\n")[:-1]
            lines += [f"{CELL_MARKER} {number}>", *magics.mask(shown, hidden)]
            places += [Place(number, line, text) for line, text in enumerate(["", *shown])]
    return Notebook(path, raw, "".join(f"{line}\n" for line in lines), sources, tuple(places), hidden)


def _cells(document: Any) -> list[Any]:
    if "worksheets" in document:  # Format 3.
        return [cell for sheet in document["worksheets"] for cell in sheet["cells"]]
    return list(document["cells"])


def _is_python(document: Any) -> bool:
    kernel = document.get("metadata", {}).get("kernelspec") or {}
    return str(kernel.get("language", "python")).lower().startswith("python")


def _split(text: str) -> dict[int, str]:
    preamble, *parts = MARKER_LINE.split(text)
    cells = {int(number): code for number, code in zip(parts[::2], parts[1::2], strict=True)}
    if preamble.strip() and cells:
        cells[min(cells)] = preamble + cells[min(cells)]
    return cells


def _encode(code: str, old: str | list[str], spelled: str) -> str:
    """`code` as JSON, laid out like the `old` value that the file has as `spelled`."""
    escape = spelled.isascii() and not "".join(old).isascii()
    if "".join(old).endswith("\n"):
        code += "\n"
    if "\r\n" in "".join(old):
        code = code.replace("\n", "\r\n")
    if isinstance(old, str):
        return json.dumps(code, ensure_ascii=escape)
    inner, outer = spelled[1:-1], spelled[:-1]
    before, after = inner.removesuffix(inner.lstrip()), outer.removeprefix(outer.rstrip())
    items = [json.dumps(line, ensure_ascii=escape) for line in re.findall(r"[^\n]*\n|[^\n]+", code)]
    return f"[{before}{f',{before}'.join(items)}{after}]" if items else "[]"
