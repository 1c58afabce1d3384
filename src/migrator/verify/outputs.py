"""Compares what two programs printed: words exactly, numbers within a tolerance, times not at all."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal
from itertools import zip_longest

ANY = "<*>"  # Matches any one token. Recordings use it for what differs from run to run.
NUMBER = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"
TOKEN = re.compile(rf"<\*>|(?P<number>{NUMBER})|[^\W\d]+|\S")
TIMES = re.compile(
    "|".join(
        [
            r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(?:[.,]\d+)?",
            r"\b\d+:\d\d:\d\d(?:\.\d+)?",
            r"\b0x[0-9a-f]{8,}\b",
            r"(?<![\w.])1\d{9}(?:\.\d+)?\b",  # Seconds since 1970.
            # `3.2 s` is a duration, but not the 3.2 in `loss 3.2 s = 4`.
            rf"(?<![\d.]){NUMBER}(?= ?(?:(?:[mnuµ]?s|secs?|seconds?|mins|minutes?)\b(?! ?[=:])|\w+ ?/ ?s(?:ec)?\b))",
            rf"(?P<label>\b(?:\w+_)?(?:time|elapsed|took|duration|eta)(?: (?:taken|used|cost|elapsed|usage))?[ =:]*)"
            rf"(?=\S*\.\d){NUMBER}",
        ]
    ),
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Tolerance:
    relative: float = 1e-3
    absolute: float = 1e-5


@dataclass(frozen=True)
class Difference:
    where: str
    original: str
    port: str


def first_difference(original: str, port: str, tolerance: Tolerance) -> Difference | None:
    """Spacing and line breaks don't count: NumPy pads and wraps arrays by the digits in them."""
    for left, right in zip_longest(_tokens(original), _tokens(port)):
        if left is None or right is None or not same_token(left[1], right[1], tolerance):
            line = (left or right)[0]
            return Difference(f"line {line + 1} of the output", _line(original, left), _line(port, right))
    return None


def count_numbers(output: str) -> int:
    return sum(bool(token["number"]) for token in TOKEN.finditer(without_times(output)))


def without_times(output: str) -> str:
    return TIMES.sub(lambda found: (found["label"] or "") + ANY, output)


def same_token(left: str, right: str, tolerance: Tolerance) -> bool:
    if left == right or ANY in (left, right):
        return True
    if not (re.fullmatch(NUMBER, left) and re.fullmatch(NUMBER, right)):
        return False
    if left.lstrip("+-").isdigit() and right.lstrip("+-").isdigit():
        return Decimal(left) == Decimal(right)
    # Values that are within the tolerance can still round apart in the last digit printed.
    places = min(len(text.partition(".")[2]) if "e" not in text.lower() else 0 for text in (left, right))
    rounding = 1.01 * 10.0**-places if places >= 3 and tolerance.relative else 0.0
    return math.isclose(
        float(left), float(right), rel_tol=tolerance.relative, abs_tol=max(tolerance.absolute, rounding)
    )


def _tokens(output: str) -> Iterator[tuple[int, str]]:
    for index, line in enumerate(output.split("\n")):
        for token in TOKEN.finditer(without_times(line)):
            yield index, token[0]


def _line(output: str, token: tuple[int, str] | None) -> str:
    return output.split("\n")[token[0]] if token else "(nothing more)"
