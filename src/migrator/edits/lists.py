"""Drops and adds members of comma-separated lists: arguments, parameters, tuples."""

import ast
from dataclasses import dataclass, field

from migrator.edits.spans import Spans, Text, resolve

Listing = ast.Call | ast.FunctionDef | ast.AsyncFunctionDef | ast.Tuple | ast.List


@dataclass
class ListChange:
    dropped: set[ast.AST] = field(default_factory=set)
    added: list[Text] = field(default_factory=list)


def members(spans: Spans, listing: Listing) -> tuple[list[tuple[ast.AST, int, int]], int]:
    """Each member with its span, parentheses included, and the offset just inside the list's opening bracket."""
    text = spans.text
    found: list[tuple[ast.AST, int, int]]
    if isinstance(listing, ast.Call):
        opening = text.index("(", spans.span(listing.func)[1]) + 1
        found = [(node, *spans.span(node)) for node in [*listing.args, *listing.keywords]]
    elif isinstance(listing, ast.Tuple | ast.List):
        opening = spans.span(listing)[0]
        found = [(node, *spans.span(node)) for node in listing.elts]
        opening += isinstance(listing, ast.List) or (
            text[opening] == "(" and _closes_at(text, opening) == spans.span(listing)[1]
        )
    else:
        opening = text.index("(", spans.span(listing)[0]) + 1
        found = _parameters(spans, listing.args)
    found.sort(key=lambda member: member[1])
    widened, low = [], opening
    for node, start, end in found:
        if isinstance(node, ast.GeneratorExp) and start < opening:
            start, end = start + 1, end - 1
        while (before := text[low:start].rstrip()).endswith("(") and "#" not in before:
            start = low + len(before) - 1
            end = _closes_at(text, start)
        if isinstance(node, ast.arg):
            end += text[start:end].count("(") - text[start:end].count(")") if "'" not in text[start:end] else 0
        widened.append((node, start, end))
        low = end
    return widened, opening


def _closes_at(text: str, opening: int) -> int:
    depth = 0
    for position in range(opening, len(text)):
        depth += (text[position] == "(") - (text[position] == ")")
        if not depth:
            return position + 1
    return len(text)


def _parameters(spans: Spans, arguments: ast.arguments) -> list[tuple[ast.AST, int, int]]:
    positional = [*arguments.posonlyargs, *arguments.args]
    defaults = dict(zip(positional[::-1], arguments.defaults[::-1], strict=False))
    defaults |= {name: value for name, value in zip(arguments.kwonlyargs, arguments.kw_defaults, strict=True) if value}
    found: list[tuple[ast.AST, int, int]] = [
        (name, spans.span(name)[0], spans.span(defaults.get(name, name))[1])
        for name in [*positional, *arguments.kwonlyargs]
    ]
    for name, stars in ((arguments.vararg, "*"), (arguments.kwarg, "**")):
        if name:
            found.append((name, spans.text.rindex(stars, 0, spans.span(name)[0]), spans.span(name)[1]))
    return found


def joined(spans: Spans, listing: Listing, texts: list[str | None]) -> str:
    """`texts` in the places of the list's members, with the author's line breaks. None drops a member."""
    found, _ = members(spans, listing)
    gaps = [spans.text[before[2] : after[1]] for before, after in zip(found, found[1:], strict=False)]
    result = ""
    for index, text in enumerate(texts):
        if text is not None:
            result += (gaps[index - 1] if 0 < index <= len(gaps) else ", ") * bool(result) + text
    return result


def apply(spans: Spans, listing: Listing, change: ListChange) -> None:
    found, opening = members(spans, listing)
    if not found:
        spans.replace_span(
            opening - 1, opening, lambda: spans.text[opening - 1] + ", ".join(map(resolve, change.added))
        )
        return
    last = found[-1][0]
    ends_with_rest = (
        last is listing.args.kwarg if isinstance(listing, ast.FunctionDef | ast.AsyncFunctionDef) else False
    )

    def text() -> str:
        texts = [None if node in change.dropped else spans.render_span(start, end) for node, start, end in found]
        added: list[str | None] = [resolve(extra) for extra in change.added]
        return joined(spans, listing, texts[:-1] + added + texts[-1:] if ends_with_rest else texts + added)

    end = found[-1][2]
    if len(change.dropped) == len(found) and not change.added and spans.text[end:].lstrip().startswith(","):
        end = spans.text.index(",", end) + 1
    spans.replace_span(found[0][1], end, text)
