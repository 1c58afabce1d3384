"""The report of `verify`."""

import textwrap
from collections.abc import Iterator
from itertools import zip_longest

from migrator.report.words import Paint, printable
from migrator.verify.trial import Report, Verdict

HEADINGS = {
    Verdict.AGREE: ("They agree", "green"),
    Verdict.DIFFER: ("They differ", "red"),
    Verdict.NO_EVIDENCE: ("No evidence", "yellow"),
}
MAX_ROWS = 12


def lines(report: Report, paint: Paint, width: int) -> Iterator[str]:
    yield f"{paint(*HEADINGS[report.verdict])}: {printable(report.message)}."
    if difference := report.difference:
        column = max(20, (width - 5) // 2)
        yield f"First at {printable(difference.where)}:"
        yield paint(f"  {'original':{column}} | port", "bold")
        texts = (difference.original, difference.port)
        sides = (textwrap.wrap(printable(" ".join(text.split())), column, max_lines=MAX_ROWS) for text in texts)
        for left, right in zip_longest(*sides, fillvalue=""):
            yield f"  {left:{column}} | {right}"
    for detail in report.details:
        yield f"  {printable(detail)}"
