"""The closing words of `check` and `fix`."""

from collections import Counter
from collections.abc import Iterator, Sequence

from migrator import catalog
from migrator.report.text import concise
from migrator.report.words import Paint, count, name, printable, relative, where
from migrator.results import Diagnostic, Program, Result, Status

BLOCKERS_SHOWN = 3


def totals(result: Result, known: int) -> Iterator[str]:
    hidden = f" The baseline holds {known} more." if known else ""
    if not result.diagnostics:
        yield f"No {'new ' if known else ''}findings in {count(result.file_count, 'file')}.{hidden}"
        return
    yield f"Found {count(len(result.diagnostics), 'finding')} in {count(result.file_count, 'file')} checked.{hidden}"
    if fixable := sum(diagnostic.fixable for diagnostic in result.diagnostics):
        yield f"[*] {fixable} fixable with `migrator fix --write`."


def plan(result: Result, paint: Paint) -> Iterator[str]:
    """The programs, which of them `fix` converts, and what holds up the rest."""
    if not result.programs:
        return
    native, left = result.having(Status.NATIVE), result.having(Status.LEFT)
    yield ""
    yield paint(f"Plan: {count(len(result.programs), 'TensorFlow 1 program')}; `fix` converts {len(native)}.", "bold")
    for program in native:
        yield f"  {paint('converts', 'green')}  {name(program)}"
    for program in left:
        first = program.blockers[0]
        yield f"  {paint('blocked ', 'yellow')}  {name(program)}: {first.code} at {where(first)}"
    if left:
        yield paint("Blockers, by the programs that each holds up:", "bold")
    for code, number in rank_blockers(left):
        yield f"  {number:>4}  {paint(code, 'red')}  {catalog.rule(code).title}"


def rank_blockers(programs: Sequence[Program]) -> list[tuple[str, int]]:
    codes = (code for program in programs for code in sorted({blocker.code for blocker in program.blockers}))
    return Counter(codes).most_common()


def fix_summary(result: Result, paint: Paint, *, written: bool) -> Iterator[str]:
    native, compat, left = map(result.having, (Status.NATIVE, Status.COMPAT, Status.LEFT))
    for program in native:
        yield f"{paint('converted' if written else 'converts', 'green')}  {name(program)}"
    for program in compat:
        yield f"{paint('compat.v1', 'cyan')}  {name(program)}: not native; it runs with TensorFlow 2 behaviour off"
        yield from _blockers(program.blockers, paint)
    for program in left:
        partly = "; only edits that suit both versions apply" if program.changes else ""
        yield f"{paint('left', 'yellow')}  {name(program)}{partly}"
        yield from _blockers(program.blockers, paint)
    shown = {blocker for program in left for blocker in program.blockers[:BLOCKERS_SHOWN]}
    for diagnostic in result.diagnostics:
        worth_saying = diagnostic.is_error or (diagnostic.code in ("MG112", "MG309") and not diagnostic.fixable)
        if worth_saying and diagnostic not in shown:
            yield concise(diagnostic, paint)
    for change in result.pin_changes:
        yield f"{printable(relative(change.path))}: TensorFlow pin raised; the pins beside it may need raising too"
    if packages := sorted({package for program in compat for package in program.packages}):
        yield f"The compat.v1 programs need: pip install {' '.join(packages)}"
    through = f", {len(compat)} through compat.v1 (not native)" if compat else ""
    files = count(len(result.changes), "file")
    effect = f"{files} changed" if written else f"{files} would change" + "; apply with --write" * bool(result.changes)
    converted = f"{count(len(native), 'program')} {'converted' if written else 'to convert'}"
    yield paint(f"{converted}{through}, {len(left)} left; {effect}.", "bold")


def _blockers(blockers: Sequence[Diagnostic], paint: Paint) -> Iterator[str]:
    for blocker in blockers[:BLOCKERS_SHOWN]:
        yield f"    {concise(blocker, paint)}"
        if blocker.source:
            yield f"      | {printable(blocker.source.strip()[:160])}"
        yield f"      {printable(blocker.advice or f'See `migrator explain {blocker.code}`.')}"
    if len(blockers) > BLOCKERS_SHOWN:
        yield f"    and {len(blockers) - BLOCKERS_SHOWN} more, which `migrator check` lists"
