"""Ways in which planning asks to start again. Requests never change; freezing so many would slow every start."""

import ast
from dataclasses import dataclass, field

from migrator.analysis.trace import Blocker, Occurrence
from migrator.project.module import Module

SPLIT_ADVICE = "Build this part of the graph in a function that takes its tensors as arguments and returns its results."


@dataclass(repr=False, unsafe_hash=True)
class Hoist:
    """Give an expression a statement and a name of its own."""

    module: Module
    syntax: ast.expr
    name: str
    members: int = 0


@dataclass(repr=False, unsafe_hash=True)
class Separate:
    """Give a statement lines of its own."""

    module: Module
    syntax: ast.stmt


@dataclass(repr=False, unsafe_hash=True)
class Reshape:
    """Turn `x.set_shape(s)` into an assignment, so that the shape travels with the value."""

    module: Module
    syntax: ast.Call
    members: ast.expr | None = None  # The list, where a loop does this to each `x` in it.


@dataclass(repr=False, unsafe_hash=True)
class RunTogether:
    """Turn a loop that runs each of a list of updates into one run of the list."""

    module: Module
    syntax: ast.For


@dataclass(repr=False, unsafe_hash=True)
class RunApart:
    """Run the initializers among a run's fetches in a statement of their own, first."""

    module: Module
    syntax: ast.stmt
    run: ast.expr
    initializers: tuple[ast.expr, ...]


@dataclass(repr=False, unsafe_hash=True)
class RunPerFlag:
    """Write a statement twice, under `if flag:` and `else:`, so that each of its runs can have a step of its own."""

    module: Module
    syntax: ast.stmt
    flag: str


@dataclass(repr=False, unsafe_hash=True)
class AssignApart:
    """Turn `a, b = x, y` into a statement for each name."""

    module: Module
    syntax: ast.Assign


@dataclass(repr=False, unsafe_hash=True)
class SpellOut:
    """Turn `a *= b` into `a = a * b`."""

    module: Module
    syntax: ast.AugAssign


@dataclass(repr=False, unsafe_hash=True)
class UnpackLater:
    """Give a part of an assignment's target a name, and assign that to it in the next statement."""

    module: Module
    syntax: ast.expr


@dataclass(repr=False, unsafe_hash=True)
class Unchain:
    """Turn an `elif` into an `if` under an `else`, so that it can move without the test before it."""

    module: Module
    syntax: ast.If


@dataclass(repr=False, unsafe_hash=True)
class InputsFirst:
    """Make the placeholders of a branch or loop in statements before it."""

    module: Module
    syntax: ast.If | ast.For
    inputs: tuple[ast.Assign | ast.Expr, ...]


@dataclass(repr=False, unsafe_hash=True)
class SplitBranches:
    """Test twice: the branches run as far as `staying` under the first `if`, and go on under the second.

    The `renamed` placeholders get their names under the second.
    """

    module: Module
    syntax: ast.If
    staying: frozenset[ast.stmt]
    renamed: frozenset[ast.stmt]


@dataclass(repr=False, unsafe_hash=True)
class SplitControls:
    """End a block of control dependencies before its statement at `index`, and start it again."""

    module: Module
    syntax: ast.With
    index: int


@dataclass(repr=False, unsafe_hash=True)
class SplitLoop:
    """Loop twice, the second time for `member` alone. An iterable that may not last is `listed` under this name."""

    module: Module
    syntax: ast.For
    member: ast.stmt
    listed: str


@dataclass(repr=False, unsafe_hash=True)
class MoveAhead:
    """Put a statement that is the same at every pass before its loop."""

    module: Module
    syntax: ast.Assign
    loop: ast.stmt


@dataclass(repr=False, unsafe_hash=True)
class CallOnce:
    """Turn two branches that make the same call with different arguments into one call that chooses them."""

    module: Module
    syntax: ast.If
    arguments: tuple[tuple[str, ast.expr, ast.expr], ...]  # A keyword or "", and what each branch gives.


@dataclass(repr=False, unsafe_hash=True)
class FetchByIndex:
    """Fetch a loop's members by their position, or by `key`, and not by the loop's names for them."""

    module: Module
    syntax: ast.For
    reads: tuple[tuple[ast.Name, str, str], ...]  # Each with its container, and its subscript in a row.
    key: str


@dataclass(repr=False, unsafe_hash=True)
class Declare:
    """Set a name to None before the branch that may give it a value."""

    module: Module
    syntax: ast.stmt
    target: str


@dataclass(repr=False, unsafe_hash=True)
class StartEmpty:
    """Start a variable from zeros, and name the update that gives it the placeholder's value."""

    module: Module
    syntax: ast.Assign
    placeholder: ast.expr


@dataclass(repr=False, unsafe_hash=True)
class LoadLater:
    """Move a feed from the run of an initializer to a run of that update."""

    module: Module
    syntax: ast.Call
    key: ast.expr


@dataclass(repr=False, unsafe_hash=True)
class ListNow:
    """Make a plain list of the global variables, or hand one to a saver, so that it stands for no later slots."""

    module: Module
    syntax: ast.Call
    is_saver: bool


@dataclass(repr=False, unsafe_hash=True)
class CallFunction:
    """Call TensorFlow's function in place of the default graph's method of that name."""

    module: Module
    syntax: ast.Call


@dataclass(repr=False, unsafe_hash=True)
class ReadInGraph:
    """Read another graph's collection ahead of the statement, with that graph as the default."""

    module: Module
    syntax: ast.Call


@dataclass(repr=False, unsafe_hash=True)
class GroupOne:
    """Turn `x.op` into `tf.group(x)`, which a run also gives None for."""

    module: Module
    syntax: ast.Attribute


@dataclass(repr=False, unsafe_hash=True)
class PassDefault:
    """Spell out in a call the argument that it leaves to a default."""

    module: Module
    syntax: ast.Call
    parameter: str
    value: str


InputRequest = InputsFirst | SplitBranches | Declare | StartEmpty | LoadLater
RunRequest = FetchByIndex | RunTogether | RunApart | RunPerFlag
CallRequest = CallOnce | CallFunction | ReadInGraph | GroupOne | Reshape | ListNow | PassDefault
StatementRequest = (
    SplitControls | SplitLoop | MoveAhead | Unchain | UnpackLater | AssignApart | SpellOut | Hoist | Separate
)
Preparation = InputRequest | RunRequest | CallRequest | StatementRequest


class Prepare(Exception):
    """The source has to be rearranged, with no change in meaning, and analysed again."""

    def __init__(self, requests: list[Preparation], last_resort_for: Blocker | None = None) -> None:
        super().__init__()
        self.requests, self.last_resort_for = requests, last_resort_for


class NeedsPruning(Blocker):
    """A step would be given a read or a check that its run didn't need. Its trace could leave that out."""


class Replan(Exception):
    """`Choices` has changed, so the plan has to be made again from the same analysis."""


@dataclass
class Choices:
    """What the planner has learned so far. With `split`, it takes apart the calls and branches that it can."""

    split: bool
    may_prune: bool = False
    opened: set[ast.AST] = field(default_factory=set)
    cuts: dict[ast.AST, int] = field(default_factory=dict)  # For an opened branch, the time of what had to be apart.
    closed: set[ast.AST] = field(default_factory=set)
    promoted: set[ast.stmt] = field(default_factory=set)
    resident: set[ast.AST] = field(default_factory=set)
    still_global: set[ast.AST] = field(default_factory=set)  # Targets in moved code whose values helpers read.
    deferred: set[ast.AST] = field(default_factory=set)
    in_place: set[ast.AST] = field(default_factory=set)  # Deferred updates that need no step.
    awaited: set[ast.AST] = field(default_factory=set)  # Updates that a trace keeps only if something waits for them.


def cannot_split(at: Occurrence, syntax: ast.AST, message: str, advice: str = SPLIT_ADVICE) -> Blocker:
    return Blocker("MG205", at.module, syntax, message, advice)
