"""A file as text, and the way back to bytes in the file's own conventions."""

import difflib
import io
import re
import tokenize
from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from migrator.errors import RenderError, SourceError

LINE_END = re.compile(r"\r\n?|\n")


@dataclass(frozen=True)
class Place:
    """A line as the user sees it. Cells count from 1, and a notebook's lines count within their cell."""

    cell: int | None
    line: int
    text: str


@dataclass(frozen=True)
class Source:
    """`text` is `raw` decoded, with "\\n" line ends and a final newline."""

    path: Path
    raw: bytes
    text: str

    @cached_property
    def lines(self) -> list[str]:
        # Not splitlines(): form feeds and U+2028 don't end a line of Python.
        return self.text.split("\n")[:-1]

    def place(self, line: int) -> Place:
        return Place(None, line, self.lines[line - 1] if 0 < line <= len(self.lines) else "")

    def hidden_code(self) -> list[int]:
        """The lines that stand for Python which `text` doesn't show."""
        return []

    def render(self, text: str, *, for_tf2: bool = False) -> bytes:
        """The bytes for a new `text`; lines that didn't change keep theirs."""
        encoding = _encoding(self.raw)
        original = self.raw.decode(encoding)
        ends = LINE_END.findall(original)
        counts = Counter(ends)
        lines = text.removesuffix("\n").split("\n")
        new_ends = [max(counts, key=counts.__getitem__, default="\n")] * len(lines)
        if len(counts) > 1:
            matcher = difflib.SequenceMatcher(None, self.lines[: len(ends)], lines, autojunk=False)
            for old, new, size in matcher.get_matching_blocks():
                new_ends[new : new + size] = ends[old : old + size]
        if not original.endswith(("\n", "\r")):
            new_ends[-1] = ""
        try:
            return "".join(map(str.__add__, lines, new_ends)).encode(encoding)
        except UnicodeEncodeError as error:
            raise RenderError(f"the new text can't be written as {encoding}") from error


def read_script(path: Path, raw: bytes) -> Source:
    try:
        text = raw.decode(_encoding(raw))
    except UnicodeDecodeError as error:
        message = f"the file is not valid {error.encoding}; re-save it as UTF-8 or add a coding line"
        raise SourceError(message, raw.count(b"\n", 0, error.start) + 1) from error
    except (SyntaxError, LookupError, UnicodeError) as error:
        raise SourceError(f"the file can't be decoded ({error}); re-save it as UTF-8") from error
    return Source(path, raw, normalized(text))


def normalized(text: str) -> str:
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    return text if text.endswith("\n") else text + "\n"


def _encoding(raw: bytes) -> str:
    return tokenize.detect_encoding(io.BytesIO(raw).readline)[0]
