"""How the interpreter follows a program. Each attempt at a conversion has its own settings."""

import ast
from dataclasses import dataclass
from enum import IntEnum, auto
from pathlib import Path

# A test by its file, function and text, which outlast a rearrangement of the source.
Switch = tuple[Path, str, str]


class Folds(IntEnum):
    """Which tests with a known outcome have only that branch followed."""

    EVEN_GLOBAL = auto()
    ALL = auto()  # But for those that read a global, which a user is likely to change.
    SHARED = auto()  # Not those that one model of a class passes and another fails.
    NONE = auto()


@dataclass(frozen=True)
class Settings:
    """`explored` holds the tests with a branch that is never taken, and has to be looked at all the same.

    `unfolded` holds the tests that `Folds.SHARED` leaves open, and `switches` those that a user may want to change.
    With `direct_loads`, an assignment of a placeholder to a variable needs no step.
    With `iterators_in_steps`, a loop that makes iterators can move into steps, as one that builds towers has to.
    With `run_per_model`, a run is followed once for each model that a name in it may hold.
    With `guess_tensors`, an unused function's parameter may be taken for the tensor of the same name.
    """

    fuse_returns: bool = True
    direct_loads: bool = False
    iterators_in_steps: bool = False
    run_per_model: bool = True
    guess_tensors: bool = True
    folds: Folds = Folds.ALL
    max_events: int = 1_500_000
    unfolded: frozenset[ast.AST] = frozenset()
    switches: frozenset[Switch] = frozenset()
    explored: frozenset[ast.AST] = frozenset()
