"""A change as a unified diff that `git apply` and `patch -p1` accept."""

import difflib
import io
import os
from collections.abc import Iterator

from migrator.project.writing import Change
from migrator.report.words import Paint, printable, relative

LINE_COLORS = {"+": "green", "-": "red", "@": "cyan"}


def unified(change: Change) -> bytes:
    """The diff, in the file's own encoding and line ends."""
    name = relative(change.path).lstrip("/")
    old = b"/dev/null" if change.before is None else _label(f"a/{name}")
    # Latin-1 gives each byte a character of its own. `difflib.diff_bytes` would convert line by line.
    labels = old.decode("latin-1"), _label(f"b/{name}").decode("latin-1")
    lines = difflib.unified_diff(_lines(change.before or b""), _lines(change.after), *labels)
    ended = [line if line[-1] == "\n" else line + "\n\\ No newline at end of file\n" for line in lines]
    return "".join(ended).encode("latin-1")


def _lines(raw: bytes) -> list[str]:
    return io.StringIO(raw.decode("latin-1"), newline="\n").readlines()


def for_terminal(change: Change, paint: Paint) -> Iterator[str]:
    """The diff for reading, with control characters spelled out."""
    for line in unified(change).decode(errors="backslashreplace").split("\n")[:-1]:
        text = printable(line.removesuffix("\r"))
        yield paint(text, LINE_COLORS[text[0]]) if text[:1] in LINE_COLORS else text


def _label(name: str) -> bytes:
    """As git spells it: quoted if it has special characters, ended by a tab if it has spaces."""
    raw = os.fsencode(name)
    special = {*range(32), 127, ord('"'), ord("\\")}
    if special.isdisjoint(raw):
        return raw + b"\t" if b" " in raw else raw
    return b'"' + b"".join(b"\\%03o" % byte if byte in special else bytes([byte]) for byte in raw) + b'"'
