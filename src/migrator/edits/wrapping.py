"""Wraps the long lists of names that steps and sections get: parameters, specs, arguments and results."""

import re
import textwrap

NARROWEST, WIDEST = 100, 120
MEMBER = r"\*{0,2}[\w.]+(?:\[(?:\d+|'\w+'|\"\w+\")\])*(?:=[\w.]+)?"
NAMES = rf"{MEMBER}(?:, {MEMBER})+"
BRACKETED = re.compile(rf"(?P<head>\)?[\w.,=:@( ]*[(\[])(?P<names>{NAMES})(?P<tail>[)\]]+:?)")
UNPACKED = re.compile(rf"(?P<names>{NAMES})(?P<tail> = [\w.]+\(.*)")
RETURNED = re.compile(rf"return (?P<names>{NAMES})")


def wrapped(text: str, original: str, step: str) -> str:
    """A line may be as long as the author's are, within bounds. One that was too long before stays as it is."""
    lines, old = text.split("\n"), original.split("\n")
    width = min(max(NARROWEST, *map(len, old)), WIDEST)
    starts = {line.strip()[:24] for line in old if len(line) > width}
    return "\n".join(
        line if len(line) <= width or line.strip()[:24] in starts else _wrap(line, width, step) for line in lines
    )


def _wrap(line: str, width: int, step: str) -> str:
    code = line.lstrip()
    margin = line.removesuffix(code)
    if len(line) <= width:
        return line
    if (found := BRACKETED.fullmatch(code)) and len(margin + found["head"]) <= width:
        head, tail = found["head"], found["tail"]
    elif (found := UNPACKED.fullmatch(code)) and len(found["names"]) > width // 2:
        head, tail = "(", ")" + found["tail"]
    elif found := RETURNED.fullmatch(code):
        head, tail = "return (", ")"
    else:
        return line
    inner = margin + step
    rows = textwrap.wrap(found["names"] + ",", width - len(inner), break_long_words=False)
    return "\n".join([margin + head, *(inner + row for row in rows), _wrap(margin + tail, width, step)])
